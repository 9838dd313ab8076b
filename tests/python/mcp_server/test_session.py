"""The tools of the optimisation loop."""

import json
import shutil

import pytest
from support.jobs import save
from support.package import job, put
from support.plots import loader_job

from pfwkit._mcp import annotations

pytestmark = pytest.mark.xdist_group("mcp")  # one worker, so the servers start once

COMPARED = 'cat == "POSIX" OR cat == "STDIO" OR cat == "C_APP"'


@pytest.fixture
def workspace(places, folder):
    path = places.root / "workspaces" / folder.name
    path.mkdir(parents=True)
    return path


def load(path):
    return json.loads(path.read_text())


def test_the_loop(either, pfw, runs, workspace):
    run_id = workspace.name
    (workspace / "session.json").write_text('{"app": "kept"}')
    shutil.copytree(runs[0], workspace / "opt0" / "traces")
    first = either.session_optimization_iteration(run_id=run_id)
    expected = json.loads(pfw("diagnose", runs[0], "--json").stdout)
    assert (first["iteration"], first["summary"]) == (0, expected["summary"])
    assert not (workspace / "opt0" / "comparison.json").exists()

    second = either.session_optimization_iteration(
        run_id=run_id, trace_path=runs[1], optimization_applied="more workers"
    )
    splits = [workspace / f"opt{n}" / "traces_split" for n in (0, 1)]
    compared = json.loads(
        pfw("compare", *splits, "-q", COMPARED, "--threshold", 5, "--json").stdout
    )
    saved = load(workspace / "opt1" / "comparison.json")
    assert (saved["baseline_dir"], saved["variant_iter"]) == (str(splits[0]), 1)
    assert saved["result"]["nodes"] == compared["nodes"]
    assert second["regressions"] == compared["regressions"]
    state = load(workspace / "session.json")
    assert state["app"] == "kept"
    assert state["optimization_history"][1] == load(workspace / "opt1" / "summary.json")

    found = either.session_analyze_traces(run_id=run_id, run_name="opt1", query_type="detailed")
    assert found["info"]["events"] == int(pfw("count", runs[1]).stdout)
    assert second["events"] == int(pfw("count", runs[1], "--run", "latest").stdout)
    assert "details" in found["info"]
    found = either.session_generate_optimization_proposals(run_id=run_id, iteration=0)
    serious = {f["rule"] for f in expected["findings"] if f["severity"] != "note"}
    assert {p["bottleneck"] for p in found["proposals"]} | set(found["unsupported"]) == serious


def test_the_loop_follows_the_bottleneck(stdio, workspace, folder):
    """Each of 4 steps computes for 1 ms, after a wait of 3 ms and then of none."""
    run_id = workspace.name
    before, after = (save(folder / str(wait), loader_job(1, [wait] * 4)) for wait in (3_000, 0))
    first = stdio.session_optimization_iteration(run_id=run_id, trace_path=before)
    found = stdio.session_generate_optimization_proposals(run_id=run_id)
    assert first["bottleneck"] == found["bottleneck"] == "input_pipeline"
    assert "waits 12.0 ms of 16.0 ms" in found["headline"]
    [proposal] = found["proposals"]
    assert proposal["expected_delta"] == "at most 0.012 s less"
    assert "about 3 would end the wait" in proposal["change"]
    second = stdio.session_optimization_iteration(run_id=run_id, trace_path=after)
    assert second["speedup"] == 4
    assert second["speedup_headline"].startswith("4 times as fast")


def test_every_rule_about_waiting_has_proposals(stdio, workspace):
    rules = [
        "input_starved",
        "slow_steps",
        "late_rank",
        "critical_path",
        "slow_file_system",
        "unseen_io",
    ]
    given = [{"rule": rule, "severity": "high"} for rule in rules]
    found = stdio.session_generate_optimization_proposals(
        run_id=workspace.name, bottlenecks_json=given
    )
    assert {proposal["bottleneck"] for proposal in found["proposals"]} == set(rules)


def test_refusals_record_nothing(stdio, workspace, folder):
    put(folder / "a.pfw", job(5))
    (folder / "b.pfw").write_bytes(b"PK\x03\x04" + bytes(100))
    iterate, propose = "session_optimization_iteration", "session_generate_optimization_proposals"
    for tool, arguments, cause in [
        (iterate, {"command": "true"}, "runs no command"),
        (iterate, {}, "opt0/traces"),
        (iterate, {"trace_path": folder}, "no iteration was recorded"),
        (iterate, {"trace_path": folder / "a.pfw", "app_name": "other"}, "not of this run"),
        (iterate, {"trace_path": workspace}, "only this run's traces"),
        (iterate, {"run_id": "../x"}, "run_id"),
        ("session_analyze_traces", {"query_type": "function"}, "'summary' or 'detailed'"),
        ("session_analyze_traces", {"extra_flags": "--index-dir x"}, "extra_flags"),
        ("session_analyze_traces", {"run_name": "opt7"}, "opt7/traces_split"),
        (propose, {}, "No optimization iterations found"),
        (propose, {"iteration": 2}, "no iteration 2"),
        (propose, {"bottlenecks_json": "{"}, "not valid JSON"),
        (propose, {"bottlenecks_json": '[{"metric": "sync"}]'}, "severity"),
    ]:
        assert cause in stdio.error(tool, **{"run_id": workspace.name} | arguments), arguments
    assert not (workspace / "session.json").exists()


def test_a_run_s_damage_is_told_wherever_the_run_is_used(stdio, workspace, folder):
    run_id = workspace.name
    damaged = put(folder / "a.pfw", job(20) + '{"name":"cut\n')
    whole = put(folder / "b.pfw", job(20))
    iterate = stdio.session_optimization_iteration
    propose = stdio.session_generate_optimization_proposals
    iterate(run_id=run_id, trace_path=damaged)
    stdio.diagnose(trace_path=damaged, output_dir=workspace / "batch" / "analysis")
    for found in (
        iterate(run_id=run_id, trace_path=whole),
        load(workspace / "opt1" / "comparison.json"),
        stdio.session_analyze_traces(run_id=run_id, run_name="opt0"),
        propose(run_id=run_id, iteration=0),
        propose(run_id=run_id, run_name="opt0"),
        propose(run_id=run_id, run_name="batch"),
    ):
        assert any("1 record lost" in warning for warning in found["warnings"])
    assert "record lost" not in str(iterate(run_id=run_id, trace_path=whole))


def test_iterations_at_once_get_their_own_numbers(stdio, http, workspace, folder):
    arguments = {"run_id": workspace.name, "trace_path": put(folder / "a.pfw", job(20))}
    calls = [s.start("session_optimization_iteration", **arguments) for s in (stdio, http, stdio)]
    assert sorted(call.result().structured_content["iteration"] for call in calls) == [0, 1, 2]


def test_proposals_from_an_external_diagnosis(either, workspace):
    given = [
        {"metric": "small_io_pct", "severity": "medium"},
        {"metric": "unheard_of", "severity": "high"},
        {"metric": "read_time", "severity": "low"},
        {"metric": "metadata_time_frac", "severity": "CRITICAL"},
    ]
    propose = either.session_generate_optimization_proposals
    narrow = {"run_id": workspace.name, "levels": "12", "max_proposals_per_level": 1}
    found = propose(**narrow, bottlenecks_json=json.dumps(given))
    assert [(p["id"], p["bottleneck"]) for p in found["proposals"]] == [
        ("L1-1", "metadata_time_frac"),
        ("L1-2", "small_io_pct"),
        ("L2-1", "small_io_pct"),
    ]
    assert (found["unsupported"], found["below_medium"]) == (["unheard_of"], ["read_time"])
    put(workspace / "batch" / "analysis" / "diagnosis.json", json.dumps({"bottlenecks": given}))
    assert propose(**narrow)["proposals"] == found["proposals"]


def test_proposals_from_diagnose(stdio, corpus_runs, workspace):
    stdio.diagnose(trace_path=corpus_runs[0], output_dir=workspace / "baseline" / "analysis")
    first = stdio.session_generate_optimization_proposals(run_id=workspace.name)["proposals"][0]
    assert (first["bottleneck"], first["expected_delta"]) == ("exposed_io", "at most 16.378 s less")


PYTHON = """\
from dftracer.python import dft_fn as Profile
import dftracer.python as tracing
_dft = Profile("x")

@_dft.log
def yes_alias(): pass

@other.log
def no_other():
    '''Not traced by dft_fn or _dft.'''

def no_outer():
    @tracing.ai.compute
    async def yes_inner(): pass

class Reader:
    def yes_body(self):
        with Profile("y"):
            pass

    def no_plain(self): pass
"""

C = r"""
#define WRAP(x) void x(void) { \
    DFTRACER_C_FUNCTION_START(); }
struct point { int x; } origin = {0};
static int (*table[])(void) = { f, g };
int declared(void);
static struct point *yes_c(const char *text /* { */)
{
    DFTRACER_C_FUNCTION_START();
    DFTRACER_C_FUNCTION_UPDATE_STR("comp", "io");
    if (text[0] == '}') { puts("}"); }
}
__attribute__((cold)) void no_comment(void (*callback)(int)) { // DFTRACER_C_FUNCTION_START();
}
#if 0
void off(void) {
#endif
#ifdef A
void no_branches(int a) {
#else
void no_branches(void) {
#endif
}
extern "C" { void no_extern() {} }
namespace io {
template <class T, int N = 2> class Reader : public Base<T>, Other {
  public:
    Reader() : size{0}, name("x"), more{1} { DFTRACER_CPP_FUNCTION(); }
    ~Reader() {}
    bool operator<(const Reader &o) const { return R"x(})x"; }
    auto no_trailing(std::function<void(int)> f = {}) const noexcept -> decltype(f) { [] {}(); }
};
std::vector<int> File::yes_region(int n) { DFTRACER_CPP_REGION_START(a); return {1'000}; }
}
"""


def test_python_annotations():
    for found in annotations.scan_python(PYTHON.encode()), annotations.scan_python_text(PYTHON):
        assert len(found) == 6
        for function in found:
            assert function.annotated == ("yes_" in function.name), function


def test_c_annotations():
    assert [(f.name, f.annotated, f.comp) for f in annotations.scan_c(C)] == [
        ("yes_c", True, "io"),
        ("no_comment", False, None),
        ("no_branches", False, None),
        ("no_extern", False, None),
        ("Reader", True, None),
        ("~Reader", False, None),
        ("operator<", False, None),
        ("no_trailing", False, None),
        ("File::yes_region", True, None),
    ]


def test_the_annotation_report(either, workspace, places):
    for name, text in [("a.py", PYTHON), ("src/b.cpp", C), ("old.py", PYTHON + "print 1\n")]:
        put(workspace / "source" / name, "")
        put(workspace / "annotated" / name, text)
    for side in ("source", "annotated"):
        put(workspace / side / "same.c", "int main() {}")
    put(
        workspace / "annotation_logs" / "annotation_status.md",
        "| File | Function | Status | comp |\n|-|-|-|-|\n| a.py | `no_plain` | SKIPPED | - |\n"
        "| b.cpp | no_extern | pending | cpu |\n| b.cpp | no_comment | done | io |\n",
    )
    found = either.session_annotation_report(run_id=workspace.name)
    assert found["summary"] == {
        "relevant_files": 3,
        "total_functions": 21,
        "annotated": 9,
        "skipped": 1,
        "failed_or_missing": 10,
        "pending": 1,
        "coverage_pct": 45.0,
    }
    assert "old.py does not parse" in found["warnings"][0]
    (workspace / "annotated" / "link.py").symlink_to(places.outside / "link.py")
    assert "outside" in either.error("session_annotation_report", run_id=workspace.name)

"""The reshaping functions and the two planners. tests/diff checks the results in depth."""

import gzip
import json

import pytest
from dftracer.utils.utilities import ReconstructionPlannerUtility, ReorganizationPlannerUtility
from support.records import event, gz, lines

import pfwkit

TEXT = lines(*(event("read", n, n, cat="POSIX" if n < 300 else "app") for n in range(400)))
GROUPS = [{"name": "posix", "query": 'cat == "POSIX"'}]


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "trace1.pfw.gz", "trace2.pfw.gz":
        (tmp_path / name).write_bytes(gz(TEXT))
    return ["trace1.pfw.gz", "trace2.pfw.gz"]


def test_functions(sources):
    chunks = pfwkit.split(
        sources, "chunks", "run", chunk_size_mb=0.002, compress=False, verify=True
    )
    assert chunks["files"][:2] == ["chunks/run-1_chunk0.pfw", "chunks/run-2_chunk0.pfw"]
    assert (chunks["events"], chunks["files_read"], chunks["verified"]) == (800, 2, True)
    with pytest.raises(FileExistsError):
        pfwkit.split(sources, "chunks", "run")
    assert len(pfwkit.compress("chunks", remove=True, level=1)["files"]) == len(chunks["files"])
    pfwkit.merge("chunks", "all.json", sort=True, format="chrome")
    records = json.loads(pfwkit.read("all.json"))["traceEvents"]
    assert [r["ts"] for r in records if r["ph"] == "X"] == sorted([*range(400)] * 2)

    pfwkit.organize(sources, "pieces", {"slow": pfwkit.Field("dur") > 9})
    made = pfwkit.reconstruct("pieces", "back")["files"]
    assert [pfwkit.read(path).decode() for path in made] == [TEXT, TEXT]
    assert pfwkit.read(sources[0], "lines", 2, 3).decode() == "".join(TEXT.splitlines(True)[1:3])
    assert pfwkit.read(sources[0], start=3, end=9).decode() == TEXT[3:9]
    with pytest.raises(TypeError, match="froce"):
        pfwkit.merge(sources, froce=True)


def test_reorganization_planner(sources, small_chunks):
    def tasks(plan):
        return [tuple(task.values()) for task in plan["tasks"]]

    planner = ReorganizationPlannerUtility()
    plan = planner.process(source_files=sources, groups=GROUPS, checkpoint_size=10_000)
    assert plan["groups"] == [*GROUPS, {"name": "remainder", "query": ""}]
    assert plan["total_events"] == 800
    assert tasks(plan) == [
        (n, 0, name, 0, len(TEXT)) for n in (0, 1) for name in ("posix", "remainder")
    ]

    pfwkit.Indexer(files=sources[:1]).build()
    plan = planner(sources[:1], GROUPS, checkpoint_size=10_000)
    assert plan["source_files"][0]["num_checkpoints"] == len({task[1] for task in tasks(plan)}) > 2
    ranges = sorted({task[3:] for task in tasks(plan)})
    assert "".join(TEXT[start:end] for start, end in ranges) == TEXT
    assert {(task[2], *task[3:]) for task in tasks(plan)} == {
        (group, start, end)
        for start, end in ranges
        for group, cat in [("posix", "POSIX"), ("remainder", "app")]
        if f'"{cat}"' in TEXT[start:end]
    }
    with pytest.raises(RuntimeError, match="column"):
        planner(sources, [{"name": "x", "query": "dur >"}])
    with pytest.raises(TypeError):
        planner("trace1.pfw.gz")


def test_reconstruction_planner(sources):
    pfwkit.organize(sources, "out", GROUPS)
    piece = "out/posix/chunk_chunk0.pfw.gz"
    plan = ReconstructionPlannerUtility().process(reorganized_files=[piece])
    assert (plan["total_segments"], plan["total_events"], list(plan["files"])) == (2, 600, sources)
    (segment,) = plan["files"]["trace2.pfw.gz"]["checkpoint_segments"][0]
    with gzip.open(piece, "rt") as file:
        held = file.readlines()[segment["output_line_start"] - 1 : segment["output_line_end"]]
    assert held == TEXT.splitlines(True)[:300]
    with pytest.warns(pfwkit.TraceWarning, match="no provenance"):
        assert ReconstructionPlannerUtility()(sources[:1])["total_segments"] == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", '"provenance":{"version":1', '"provenance":{"version":2', "newer"),
        ("manifest.json", '"sources"', '"sauces"', "damaged"),
        ("manifest.json", '"groups"', "groups", "damaged"),
        ("segments.ndjson", "}", "", "damaged"),
    ],
)
def test_reconstruction_planner_on_bad_provenance(sources, tmp_path, name, old, new, message):
    pfwkit.organize(sources, "out", GROUPS)
    path = tmp_path / "out" / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(pfwkit.TraceFormatError, match=message):
        ReconstructionPlannerUtility()(["out/posix/chunk_chunk0.pfw.gz"])

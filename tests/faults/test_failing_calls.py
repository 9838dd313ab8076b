"""Each command, with its Nth allocation, read, write, sync or rename failing."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.index import contents, snapshot

KINDS = ["alloc", "read", "write", "sync", "rename"]
CASES = Path(__file__).parents[1] / "fixtures/cases/recorded"
SLOW = "-q 'dur > 12 and fname like \"/data/*\"'"

# The last command is the one under test. RUN is the traces, and `own` a copy of them.
COMMANDS = {
    "view": f"view RUN {SLOW} --no-index",
    "view-sorted": "view RUN --sort dur -n 3 --format table --no-index",
    "view-chrome": "view RUN --format chrome -o out.json.gz --no-index",
    "view-arrow": "view RUN -o out.arrow --no-index",
    "view-recipe": f"view {SLOW} --save-recipe r; view RUN --recipe r --save-recipe s --no-index",
    "view-building": f"view RUN {SLOW} --index-dir .",
    "view-indexed": f"index RUN --index-dir .; view RUN {SLOW} --index-dir .",
    "count": "count RUN --by rank,hostname --no-index",
    "index": "index RUN --index-dir .",
    "index-again": "index RUN --index-dir .; index RUN --force --index-dir .",
    "info": "info RUN -v --no-index",
    "processes": "processes RUN --no-index",
    "files": "files RUN --during 0,1s --no-index",
    "validate": "validate RUN --no-index",
    "stats": "stats RUN --group-by fname --no-index",
    "aggregate": "aggregate RUN --percentiles 0.5 -o out.pfw --no-index",
    "aggregate-table": "aggregate RUN --by rank,fname -o out.arrow --no-index",
    "aggregate-top": "aggregate RUN --by name --columns count --sort dur_mean -n 2 --no-index",
    "compare": "compare RUN own --no-index",
    "analyze": "analyze RUN --json --no-index",
    "diagnose": "diagnose RUN --baseline own --no-index",
    "diagnose-loader": "diagnose CASES/loader-1-worker --json --no-index",
    "diagnose-ranks": "diagnose CASES/mpi-straggler --json --no-index",
    "diagnose-workflow": "diagnose CASES/workflow --no-index",
    "call-tree": "call-tree RUN --no-index",
    "call-tree-save": "call-tree RUN -o t.calltree --no-index",
    "call-tree-load": "call-tree RUN -o t.calltree --no-index; call-tree t.calltree -o t.arrow",
    "call-tree-arrow": "call-tree RUN -o t.arrow --no-index; call-tree t.arrow --format chrome",
    "chains": "chains RUN --pattern 'open+*close-' --summary --no-index",
    "chains-chrome": "chains RUN --pattern 'open+*close-' --format chrome --no-index",
    "split": "split RUN -o out --verify --no-index",
    "merge": "merge RUN --sort -o out.pfw.gz --verify --no-index",
    "compress": "compress own --remove",
    "read": "read RUN/a.pfw.gz --mode lines --start 2 --end 9 --no-index",
    "organize": "organize RUN -o out --groups 'slow:dur > 12' --verify --no-index",
    "reconstruct": "organize RUN -o in --groups 'slow:dur > 12' --no-index; reconstruct in -o out",
    "generate": "generate out 1 50",
}


def files_in(folder):
    """Without the index, and the lock of a folder of drafts, which the next run would clear."""
    found = contents(folder).items()
    return {
        path: data for path, data in found if ".dftindex" not in path.parts and path.name != "lock"
    }


def timeless(text):
    return re.sub(r"(?im)^.*(processing time|throughput|index takes|completed in).*$", "", text)


def check_files(found, before, after):
    """Each file is as it was or as it should become, and no trace is lost."""
    for path, data in found.items():
        assert data in (before.get(path), after.get(path)), path
    for path in before.keys() - found.keys():
        assert found[Path(f"{path}.gz")] == before[path]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", COMMANDS)
def test_a_clear_error_or_the_right_answer(
    pfw, injector, small_run, some, place, tmp_path, name, kind
):
    model, log = tmp_path / "model", tmp_path / "log"
    shutil.copytree(small_run, model / "own")
    if "--index-dir" in COMMANDS[name] and kind == "alloc":
        pfw = type(pfw)(pfw.path.with_name("pfw_shared_rocksdb"))
    script = COMMANDS[name].replace("RUN", str(small_run)).replace("CASES", str(CASES))
    *earlier, words = ([*shlex.split(line), "--threads=1"] for line in script.split(";"))
    for line in earlier:
        pfw(*line, cwd=model)
    inputs, before = snapshot(small_run), files_in(model)

    def attempt(number):
        folder = place(model)
        env = {"LD_PRELOAD": injector, "PFW_FAULT": f"{kind}:{number}", "PFW_FAULT_LOG": log}
        log.unlink(missing_ok=True)
        # glibc then fills new and freed memory, so that a use of either shows.
        result = pfw(*words, cwd=folder, env=env | {"MALLOC_PERTURB_": 85}, check=False)
        calls, leaked = map(int, log.read_text().split())
        assert leaked == 0, number
        return result, folder, calls

    right, folder, calls = attempt(0)
    after = files_in(folder)
    assert right.returncode == 0, right.stderr
    assert calls > 0 or kind not in ("alloc", "write" if name == "generate" else "read")
    for number in some(range(1, calls + 1), 8 if kind == "alloc" else 2):
        result, folder, _ = attempt(number)
        context = f"{kind}:{number}: {result.stderr}"
        if result.returncode == 0:
            assert timeless(result.stdout) == timeless(right.stdout), context
            assert files_in(folder) == after, context
        else:
            assert result.returncode == 1, context
            said = result.stderr + result.stdout
            assert re.search("memory|Input/output error|No space left", said), context
            if "cannot read" not in said:  # else it wrote what the other file holds, and said so
                check_files(files_in(folder), before, after)
        if "--index-dir" in words:
            later = pfw("count", small_run, "-q", "dur > 12", "--index-dir", folder)
            assert later.stdout == "16\n", context
    assert snapshot(small_run) == inputs

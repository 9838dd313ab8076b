"""The examples and the links in README.md and docs/."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.command import Command

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXTRAS = {
    "pytorch.md": ["duckdb"],
    "sql.md": ["duckdb", "polars"],
    "dask.md": ["distributed"],
    "plots.md": ["altair"],
    "viewer.md": ["altair"],
    "README.md": ["altair", "duckdb"],
}
# Blocks that need other programs, or show only a form. CI itself runs those of `make`.
NOT_RUN = re.compile(r"^(make|claude|srun) |pfw record |^pfw serve |\[RANKS", re.M)
# Each page's JSON block is a file for this command.
READERS = {
    "analysis.md": "pfw compare --config example.json",
    "diagnosis.md": "pfw diagnose traces --config example.json",
    "query.md": "pfw view traces --recipe example.json",
}


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", PAGES[page].read_text(), re.M | re.S)
    return [block for block in found if not NOT_RUN.search(block)]


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


@pytest.fixture
def run_in_folder(pfw, tmp_path):
    pfw("generate", tmp_path / "traces", 2, 1500)
    for name in ("before", "after", "after-1", "after-2", "a1", "a2", "a3", "b1", "b2", "b3"):
        shutil.copytree(tmp_path / "traces", tmp_path / name)
    env = {"PATH": f"{pfw.path.parent}:{os.environ['PATH']}"}
    return lambda program, *args: Command(Path(program))(*args, cwd=tmp_path, env=env)


@pytest.mark.parametrize("page", sorted(set(pages_with("sh")) - {"many-nodes.md"}))
def test_commands(run_in_folder, tmp_path, page):
    """tests/mpi runs those of many-nodes.md."""
    for module in EXTRAS.get(page, []):
        pytest.importorskip(module)
    run_in_folder("/bin/sh", "-ec", "".join(blocks(page, "sh")))
    if page in READERS:
        (tmp_path / "example.json").write_text(*blocks(page, "json"))
        assert run_in_folder("/bin/sh", "-c", READERS[page]).stdout


def test_the_recipe(run_in_folder, tmp_path):
    (tmp_path / "example.json").write_text(*blocks("query.md", "json"))
    assert run_in_folder("/bin/sh", "-c", READERS["query.md"]).stdout
    for query in re.findall(r"^```\n(.*?)^```$", PAGES["query.md"].read_text(), re.M | re.S)[
        0
    ].splitlines():
        run_in_folder("/bin/sh", "-c", 'pfw count traces -q "$0"', query)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(run_in_folder, tmp_path, page):
    for module in ["pandas", "pyarrow", "duckdb", *EXTRAS.get(page, [])]:
        pytest.importorskip(module)
    local = (
        'Client(processes=False, host="127.0.0.1", protocol="tcp://", dashboard_address=None,'
        ' scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})'
    )
    (tmp_path / "example.py").write_text("".join(blocks(page, "python")).replace("Client()", local))
    run_in_folder(sys.executable, "-W", "error:::pfwkit", "example.py")


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / (target or page)
        assert path.exists() and (not anchor or anchor in anchors(path)), (target, anchor)


@pytest.mark.parametrize(
    ("page", "run"),
    [
        ("README.md", "mesh"),
        ("mpi-jobs.md", "mesh"),
        ("training.md", "tokenizer"),
        ("workflows.md", "clicks"),
    ],
)
def test_a_diagnosis_that_is_shown_is_real(pfw, page, run):
    (shown,) = blocks(page, "text")
    assert pfw("diagnose", ROOT / "tests/fixtures/scoreboard" / run / "slow").stdout.startswith(
        shown
    )


def test_the_tutorial(run_in_folder, tmp_path, monkeypatch):
    """Times vary, and so do the lines that rank things by them. These lines do not."""
    if not (ROOT / ".venv-tracer" / "installed-dftracer").exists():
        pytest.skip("DFTracer is not in .venv-tracer; `make tracer` installs it")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "job").mkdir()
    page = PAGES["tutorial.md"].read_text()
    (tmp_path / "job" / "export.py").write_text(*blocks("tutorial.md", "python title=export.py"))
    script = "\n".join(["cd job", "exec 2>&1", *re.findall(r"^\$ (.*)", page, re.M)])
    tracer = f"export VIRTUAL_ENV={ROOT}/.venv-tracer PATH={ROOT}/.venv-tracer/bin:$PATH\n"
    said = run_in_folder("/bin/sh", "-ec", tracer + script).stdout
    for words in [
        "recorded in before; next, try 'pfw diagnose before'",
        "Time budget of the main thread",
        "Small writes: up to",
        "100% of the writes are under 1.00 MiB, with a mean of 16 B.",
        "name   dur  bytes",
        "same bytes.",
    ]:
        assert words in page
        assert " ".join(words.split()) in " ".join(said.split())

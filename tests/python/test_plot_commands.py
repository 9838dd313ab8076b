"""pfw plot and pfw report."""

import json
import os
import re
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.jobs import save
from support.package import run_python
from support.plots import HOSTILE, training_job

from pfwkit import plots
from pfwkit._drawing import commands

needs_extra = pytest.mark.skipif(not find_spec("altair"), reason="the plot extra is not installed")


@pytest.fixture
def run(tmp_path):
    return save(tmp_path / "run", training_job())


def test_help(pfw):
    assert {"plot", "report", "mcp"} <= set(re.findall(r"^  (\S+)", pfw("help").stdout, re.M))
    docs = Path(__file__).resolve().parents[2] / "docs"
    manual = "".join((docs / f"{page}.md").read_text() for page in ("plots", "options"))
    reading = set(re.findall(r"--[a-z-]+", pfw("help", "analyze").stdout))
    for name in ("plot", "report"):
        flags = set(re.findall(r"--[a-z-]+", pfw("help", name).stdout))
        # An output's ending cannot be that of a trace, so there is nothing to force.
        tables = {"--table", "--having", "--columns", "--limit", "--format"}
        assert reading - flags == {"--view", "--heatmap", "--force"} | tables
        assert [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize("name", ["plot", "report"])
def test_without_the_extra(run, name):
    script = f"""
        sys.modules["altair"] = None
        from pfwkit._drawing.commands import {name}
        sys.exit({name}())
    """
    result = run_python(script, run, check=False, cwd=run)
    assert result.returncode == 1
    assert re.fullmatch(r"pfw: error: .*pip install 'pfwkit\[plot\]'.*\n", result.stderr)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("plot", 2, "no input given"),
        ("plot run --kind \x1b[31m", 2, "choose one of"),
        ("plot run --kind flame --top 3", 2, "--top has no effect"),
        ("plot run --kind sizes --waits dur>1", 2, "--waits has no effect"),
        ("plot run --all", 2, "--all has no effect"),
        ("plot run -o a.png -o b.png", 2, "two different values"),
        ("plot run -o absent/a.png", 1, "cannot write absent/a.png"),
        ("report run -o run/job-0.pfw", 2, "must end in .html"),
        ("report run --baseline old.html -o old.html", 2, "both an input and the output"),
        pytest.param("plot run -q dur>>", 2, "error", marks=needs_extra),
        pytest.param("report absent", 1, "absent", marks=needs_extra),
    ],
)
def test_failures_write_nothing(pfw, run, tmp_path, line, code, words):
    (tmp_path / "old.html").write_text("kept")
    result = pfw(*line.split(), cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (code, "")
    assert words in result.stderr
    assert not re.search("Traceback|\x1b", result.stderr)
    assert sorted(os.listdir(tmp_path)) == ["old.html", "run"]
    assert (tmp_path / "old.html").read_text() == "kept"


def test_a_baseline_on_standard_input_is_not_overwritten(run, tmp_path):
    old = tmp_path / "old.html"
    old.write_text("kept")
    script = f"""
        import os
        os.dup2(os.open({str(old)!r}, os.O_RDONLY), 0)
        from pfwkit._drawing.commands import report
        sys.exit(report())
    """
    result = run_python(script, run, "--baseline=-", "-o", old, check=False)
    assert (result.returncode, old.read_text()) == (2, "kept")
    assert "both an input and the output" in result.stderr


@needs_extra
def test_plot_gives_the_chart_that_python_does(pfw, run):
    first, *others = sorted(run.iterdir())
    line = ["-", "--kind", "top-files", *others, "--top", 2, "--sort", "bytes", "--title", HOSTILE]
    line += ["-q", 'name != "open"', "--min-duration", "1ms", "--no-index", "--json"]
    query = 'name != "open" and dur >= 1000'
    chart = plots.plot(run, "top_files", top=2, sort="bytes", title=HOSTILE, query=query)
    assert json.loads(pfw("plot", *line, input=first.read_text()).stdout) == chart.to_dict(
        validate=False
    )
    assert not (run / ".dftindex").exists()


@needs_extra
def test_an_empty_plot_warns(run, monkeypatch, capfd):
    """The command runs in this process, which has the renderer loaded."""
    monkeypatch.chdir(run)
    monkeypatch.setattr(sys, "argv", ["pfw-plot", ".", "--kind", "flame", "-q", "dur > 9s"])
    assert commands._plot() == 0
    assert "pfw: warning: nothing to plot" in capfd.readouterr().err
    assert (run / "flame.png").read_bytes().startswith(b"\x89PNG")


@needs_extra
def test_a_signal_ends_the_read_too(pfw, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (
        pfw.start("report", tmp_path / "pipe", "-o", tmp_path / "r.html") as process,
        open(tmp_path / "pipe", "wb", buffering=0) as pipe,
    ):
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
        with pytest.raises(BrokenPipeError):
            pipe.write(b"[")
    assert os.listdir(tmp_path) == ["pipe"]

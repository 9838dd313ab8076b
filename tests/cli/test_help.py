"""Help, its examples, the man page and the manual."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def section(text, title):
    return re.search(rf"^{title}:\n(.*?)\n\n", text, re.M | re.S)[1]


def listed(pfw, title):
    return re.findall(r"^  (\S+)", section(pfw("help").stdout, title), re.M)


@pytest.fixture(scope="module")
def helps(pfw):
    """The help of every command, under each of its names."""
    names = listed(pfw, "Commands") + listed(pfw, "Names from dftracer-utils")
    assert {"view", "count", "validate", "generate", "dftracer_view"} <= set(names)
    return {name: pfw("help", name).stdout for name in names}


def flags_in(text):
    return set(re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", text, re.M))


def test_version(pfw, named):
    version = pfw("--version").stdout
    assert re.fullmatch(r"pfw \d+\.\d+\.\d+\n", version)
    assert pfw("view", "--version").stdout == version
    assert named("dftracer_view")("--version").stdout == version


def test_every_way_to_ask_gives_the_same_help(pfw, named, helps):
    assert pfw("--help").stdout == pfw("-h").stdout == pfw("help").stdout
    for name, text in helps.items():
        result = named(name)("--help") if name.startswith("dftracer_") else pfw(name, "-h")
        assert (result.stdout, result.stderr) == (text, "")


def test_help_reads_no_trace(pfw, helps):
    assert pfw("view", "missing", "-q", "((", "--help").stdout == helps["view"]


def test_help_fits_a_terminal(pfw, helps):
    for text in [pfw("help").stdout, *helps.values()]:
        assert max(map(len, text.splitlines())) <= 80, text


def test_every_example_runs_and_finds_something(pfw, helps, tmp_path):
    pfw("generate", tmp_path / "traces", 4, 13_000)  # a shorter job never writes a checkpoint
    env = os.environ | {"PATH": f"{pfw.path.parent}:{os.environ['PATH']}"}
    # Those of record need the tracer, and test_record.py runs them.
    texts = [text for name, text in helps.items() if name != "record"]
    for number, text in enumerate([pfw("help").stdout, *texts]):
        lines = re.findall(r"^  ([^#\s].*)", text.partition("\nExamples:\n")[2], re.M)
        assert lines, text
        directory = tmp_path / str(number)
        shutil.copytree(tmp_path / "traces", directory / "traces")
        for line in lines:
            result = subprocess.run(
                ["bash", "-ec", line], cwd=directory, env=env, capture_output=True, text=True
            )
            assert result.returncode == 0, (line, result.stderr)
            assert not re.search("warning|error|matched=0 ", result.stderr), (line, result.stderr)
            assert result.stdout != "0\n", line


def test_manual_names_every_command_and_flag(helps):
    for name, text in helps.items():
        words = set(re.findall(r"[\w-]+", (DOCS / "options.md").read_text()))
        assert {name, *flags_in(text)} - words == set()


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_man_page_renders_every_flag_and_example(pfw, helps):
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8", "-P-cbou"],
        input=pfw("man").stdout,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert page.stderr == ""
    for name, text in helps.items():
        examples = text.partition("\nExamples:\n")[2].split("\n")
        for expected in [name, *flags_in(text), *examples]:
            assert expected.strip() in page.stdout

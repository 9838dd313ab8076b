"""How words become arguments, and what a mistake is told."""

import shlex
import shutil

import pytest
from support.command import Command


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "no command given"),
        ("veiw", "unknown command 'veiw'; did you mean 'view'?"),
        ("gen", "did you mean 'generate'?"),
        ("COUNT", "did you mean 'count'?"),
        ("dftracer_view", "did you mean 'view'?"),
        ("help cuont", "did you mean 'count'?"),
        ("xyzzy", "unknown command 'xyzzy'\n"),
        ("a.pfw", "try 'pfw view a.pfw'"),
        ("--verison", "did you mean '--version'?"),
        ("-q x view", "a command must come before '-q'"),
        ("view", "no input given"),
        ("count", "no input given"),
        ("validate", "no input given"),
        ("view . --qeury x", "unknown option '--qeury'; did you mean '--query'?"),
        ("view . --no_metadata", "did you mean '--no-metadata'?"),
        ("view . --limt=3", "unknown option '--limt'; did you mean '--limit'?"),
        ("view . -output x", "did you mean '--output'?"),
        ("view . -z", "unknown option '-z'\n"),
        (
            "view . --format tabel",
            "csv, chrome or arrow, not 'tabel'; did you mean 'table'?",
        ),
        ("view . --preset IO", "did you mean 'io'?"),
        ("count . --format chrome", "table, json, csv, ndjson or arrow, not 'chrome'"),
        ("view . --query", "--query needs a value"),
        ("view . -o --json", "--output needs a value"),
        ("view --files -n 1", "--files needs a value"),
        ("view . --strict=no", "--strict takes no value"),
        ("view . -o ''", "--output is empty"),
        ("view ''", "PATH is empty"),
        ("view . -n 0", "--limit must be at least 1"),
        ("view . -n -1", "--limit must be a whole number"),
        ("view . -n 1.5", "--limit must be a whole number"),
        ("view . -n 18446744073709551616", "--limit must be at most"),
        ("view . -t 0", "--threads must be at least 1"),
        ("view . -t 4294967297", "--threads must be at most"),
        ("view . -n 1 -n 2", "--limit is given twice"),
        ("view . --preset io --preset dlio", "--preset is given twice"),
        ("count . --by cat --by name", "--by is given twice"),
        ("view . --format csv --json", "--json conflicts with --format"),
        ("count . -o out", "--output needs --by"),
        ("validate . -q x", "unknown option '-q'"),
        ("count . --lines 5", "--lines must be two bounds"),
        ("count . --lines 0,5", "FIRST of --lines must be at least 1"),
        ("count . --lines ,0", "LAST of --lines must be at least 1"),
        ("count . --lines 5,4", "--lines ends before it starts"),
        ("count . --lines 1,2,3", "LAST of --lines must be a whole number"),
        ("count . --lines 1KB,", "FIRST of --lines must be a whole number"),
        ("view . --bytes 0,0", "END of --bytes must be at least 1"),
        ("view . --bytes 1KiB,1KB", "--bytes ends before it starts"),
        ("view . --bytes -1,5", "START of --bytes must be a size"),
        ("view . --bytes ,18446744073709551616", "END of --bytes must be at most"),
        ("index", "no input given"),
        ("index --drop", "no index given"),
        ("index . --drop -f", "conflicts with --force"),
        ("index . --drop --strict", "conflicts with --strict"),
        ("index --drop --index-dir a.pfw", "a.pfw is not a directory"),
        ("index . --no-index", "unknown option '--no-index'"),
        ("index . --dimensions name", "unknown option '--dimensions'"),
        ("info", "no input given"),
        ("info . --query dur>1", "--query must be summary or detailed, not 'dur>1'"),
        ("info . -f --no-index", "--force-rebuild conflicts with --no-index"),
        ("info . -f --no-auto-index", "--force-rebuild conflicts with --no-auto-index"),
        ("generate", "no directory given"),
        ("generate out 2 --ranks 3", "--ranks conflicts with RANKS"),
        ("generate out two", "RANKS must be a whole number"),
        ("generate out 1 6", "RECORDS must be at least 7"),
        ("generate out 1 10 1 1", "unexpected argument '1'"),
        ("generate out --member-bytes 4X", "must be a size"),
        ("generate out --member-bytes 99999999999TB", "must be at most"),
        ("generate out --plain --member-bytes 1KB", "conflicts with --plain"),
        ("completion", "no shell given"),
        ("completion bsah", "did you mean 'bash'?"),
        ("man view", "unexpected argument 'view'"),
    ],
)
def test_mistakes_exit_2_and_change_nothing(pfw, trace, line, message):
    result = pfw(*shlex.split(line), check=False, cwd=trace.parent)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("pfw: error: ")
    assert message in result.stderr
    assert "--help" in result.stderr
    assert list(trace.parent.iterdir()) == [trace]


@pytest.mark.parametrize(
    "args", [["{}"], ["view", "--{}"], ["view", "--format", "{}"], ["view", "{}"]]
)
@pytest.mark.parametrize("text", ["\x1b[2J\n\udcff", "\x1b" * 10_000], ids=["short", "long"])
def test_messages_spell_out_control_characters(pfw, args, text):
    result = pfw(*(arg.format(text) for arg in args), check=False)
    assert "\\x1b" in result.stderr
    for line in result.stderr.removesuffix("\n").split("\n"):
        assert line.startswith("pfw: ")
        assert line.isprintable()


@pytest.mark.parametrize(
    "line",
    [
        "a.pfw -q dur>100",
        "-qdur>100 a.pfw",
        "-q=dur>100 -t2 a.pfw",
        "--query=dur>100 -- a.pfw",
        "--files a.pfw --query dur>100",
        "-d . --min-duration 101 -t 1 --threads 1 --strict --strict",
    ],
)
def test_spellings_of_one_call(pfw, trace, line):
    assert pfw("count", *line.split(), cwd=trace.parent).stdout == "2\n"


def test_inputs_add_up(pfw, trace, tmp_path):
    names = [f"{number}.json" for number in range(20)]
    for name in [*names, "-odd.json"]:
        shutil.copy(trace, tmp_path / name)
    result = pfw("count", "--files", *names, "-d", "run", "--", "-odd.json", cwd=tmp_path)
    assert result.stdout == f"{22 * 4}\n"


def test_repeated_queries_all_hold(pfw, trace):
    queries = ["-q", 'name == "step" or name == "read"', "-q", " ", "-q", "dur < 100"]
    assert pfw("count", trace, *queries).stdout == "2\n"


def test_each_repeated_query_must_parse_alone(pfw, trace):
    result = pfw("count", trace, "-q", "dur > 1) or (dur > 2", "-q", "dur > 3", check=False)
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize("command", ["view", "count"])
@pytest.mark.parametrize(
    "flag", [("-q", "dur >"), ("--time-range", "soon"), ("--min-duration", "long")]
)
def test_a_bad_filter_is_found_before_a_missing_path(pfw, command, flag):
    result = pfw(command, "no-such-path", *flag, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert flag[1] in result.stderr
    assert "no-such-path" not in result.stderr


def write_extension(directory):
    path = directory / "pfw-hello"
    path.write_text('#!/bin/sh\nprintf "[%s]" "$@"\nexit 7\n')
    path.chmod(0o755)
    return path


def test_an_unknown_command_runs_from_path(pfw, tmp_path):
    write_extension(tmp_path)
    env = {"PATH": f"/no/such/directory::{tmp_path}"}
    result = pfw("hello", "a b", "--flag", "", env=env, check=False)
    assert (result.returncode, result.stdout) == (7, "[a b][--flag][]")
    assert pfw("help", "hello", env=env, check=False).stdout == "[--help]"


def test_an_unknown_command_runs_from_beside_pfw(pfw, tmp_path):
    write_extension(tmp_path)
    shutil.copy(pfw.path, tmp_path / "pfw")
    assert Command(tmp_path / "pfw")("hello", "a", env={"PATH": None}, check=False).stdout == "[a]"


def test_an_extension_that_cannot_start_is_named(pfw, tmp_path):
    path = write_extension(tmp_path)
    path.write_text("#!/no/such/interpreter\n")
    result = pfw("hello", env={"PATH": tmp_path}, check=False)
    assert result.returncode == 1
    assert f"cannot run {path}" in result.stderr

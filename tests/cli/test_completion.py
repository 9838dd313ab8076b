"""Completion, as each shell itself does it."""

import os
import re
import select
import shlex
import shutil
import subprocess

import pytest

# Lists what zsh's completion system is offered, which it does only for a terminal.
ZSHRC = r"""
PS1=''
fpath=($ZDOTDIR $fpath)
autoload -Uz compinit && compinit -u -D
compadd() {
    [[ ${@[1,(i)(-|--)]} == *-[OAD]\ * ]] && { builtin compadd "$@"; return }
    local -a found
    builtin compadd -O found "$@"
    print -rl -- $found >>$ZDOTDIR/found
    builtin compadd "$@"
}
finish() { zle complete-word; print "<""done>" }
zle -N finish && bindkey '^I' finish
print "<""ready>"
"""


def output_of(*argv):
    result = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def complete_in_bash(script, line):
    words = re.findall(r"[^ =]+|=|(?<= )$", line)
    program = f"""source {shlex.quote(str(script))}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        [[ $(complete -p {words[0]}) == *_pfw* ]] && _pfw
        printf '%s\\n' "${{COMPREPLY[@]}}" """
    return output_of("bash", "-c", program)


def complete_in_fish(script, line):
    program = "source $argv[1]; complete -C $argv[2]"
    return re.sub(r"\t.*", "", output_of("fish", "--no-config", "-c", program, script, line))


def read_until(terminal, mark):
    seen = b""
    while mark not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)


def complete_in_zsh(script, line):
    home = script.parent
    (home / ".zshrc").write_text(ZSHRC)
    (home / "found").write_text("")
    terminal, device = os.openpty()
    env = os.environ | {"ZDOTDIR": str(home), "TERM": "xterm"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
    with subprocess.Popen(["zsh", "-di"], env=env, start_new_session=True, **streams) as shell:
        try:
            read_until(terminal, b"<ready>")
            os.write(terminal, line.encode() + b"\t")
            read_until(terminal, b"<done>")
        finally:
            shell.kill()
            os.close(device)
            os.close(terminal)
    return (home / "found").read_text()


SHELLS = {"bash": complete_in_bash, "zsh": complete_in_zsh, "fish": complete_in_fish}


@pytest.fixture(params=SHELLS)
def complete(request, pfw, tmp_path, monkeypatch):
    """complete(line) is the set of words offered, beside `some-dir/` and `some-file`."""
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = tmp_path / "_pfw"
    script.write_text(pfw("completion", shell).stdout)
    (tmp_path / "some-dir").mkdir()
    (tmp_path / "some-file").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{pfw.path.parent}:{os.environ['PATH']}")
    return lambda line: {
        word.rpartition("=")[2].rstrip("/") for word in SHELLS[shell](script, line).split()
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pfw v", {"view", "validate"}),
        ("pfw in", {"index", "info"}),
        ("pfw info --query ", {"summary", "detailed"}),
        ("pfw help cou", {"count"}),
        ("pfw completion ", {"bash", "zsh", "fish"}),
        ("pfw view --no-m", {"--no-metadata"}),
        ("pfw view --format c", {"csv", "chrome"}),
        ("pfw view --format=c", {"csv", "chrome"}),
        ("pfw count --format ", {"table", "csv", "ndjson", "json", "arrow"}),
        ("pfw count some", {"some-dir", "some-file"}),
        ("pfw count --strict some", {"some-dir", "some-file"}),
        ("pfw count -d some", {"some-dir"}),
        ("pfw count --threads some", set()),
        ("pfw count --execu", set()),
        ("dftracer_event_count --execu", {"--executor-threads"}),
        ("dftracer_view --preset ", {"io", "compute", "dlio"}),
    ],
)
def test_offers(complete, line, expected):
    assert complete(line) == expected


def test_offers_every_flag_of_the_help(pfw, complete):
    flags = re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", pfw("help", "view").stdout, re.M)
    assert complete("pfw view --") == set(flags)

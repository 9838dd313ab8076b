"""Prints docs/options.md from the help of a built pfw: option_tables.py PFW"""

import re
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

HEAD = """# Options

This is what `pfw help COMMAND` lists. An analysis has the same options in every front: as a keyword
in Python and as a parameter of an MCP tool, `--group-by` is `group_by`. The pages on
[`serve`](viewer.md), [`sql`](sql.md), [`plot`, `report`](plots.md) and [`mcp`](mcp.md) have theirs.

`scripts/option_tables.py` writes this page.
"""

# An option that so many commands have alike is described once.
SHARED_BY = 5
_OPTION = re.compile(r"^  ((?:-\w, |    )--\S+(?: [^\sa-z]\S*)?)\s+(.*(?:\n {8,}\S.*)*)", re.M)


class Option(NamedTuple):
    spelling: str
    meaning: str

    @property
    def flag(self) -> str:
        return str(re.findall(r"--[\w-]+", self.spelling)[0])

    def row(self) -> str:
        meaning = re.sub(r"([*<])", r"\\\1", self.meaning[0].upper() + self.meaning[1:])
        cells = (f"`{self.spelling}`", meaning)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _help(pfw: str, *command: str) -> str:
    done = subprocess.run([pfw, "help", *command], capture_output=True, text=True, check=True)
    return done.stdout


def _listed(pfw: str, title: str) -> list[list[str]]:
    """The words of each line under a title of `pfw help`."""
    lines = _help(pfw).partition(f"\n{title}:\n")[2].partition("\n\n")[0]
    return [line.split() for line in re.findall(r"^  \S.*", lines, re.M)]


def _options(pfw: str, command: str) -> list[Option]:
    found = _OPTION.findall(_help(pfw, command))
    return [Option(spelling.strip(), " ".join(meaning.split())) for spelling, meaning in found]


def _section(title: str, lead: str, options: list[Option]) -> str:
    table = ["| Option | Meaning |", "|---|---|", *map(Option.row, options)] if options else []
    return "\n\n".join(filter(None, [f"## {title}", lead, "\n".join(table)])) + "\n"


def page(pfw: str) -> str:
    commands = {name: _options(pfw, name) for name, *_ in _listed(pfw, "Commands")}
    uses = Counter(option for options in commands.values() for option in options)
    shared = [option for option, count in uses.items() if count >= SHARED_BY]
    sections = [HEAD, _section("Shared options", "", shared)]
    for name, options in commands.items():
        flags = ", ".join(f"`{option.flag}`" for option in options if option in shared)
        own = [option for option in options if option not in shared]
        sections.append(_section(f"pfw {name}", flags and f"Shared: {flags}.", own))
    for alias, _, name, *_ in _listed(pfw, "Names from dftracer-utils"):
        further = [option for option in _options(pfw, alias) if option not in commands[name]]
        sections.append(_section(alias, f"It runs [`pfw {name}`](#pfw-{name}).", further))
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(sys.argv[1]), end="")

"""Prints docs/options.md from the options that the library declares."""

from pfwkit._options import DECLARED, Option

HEAD = """# Options

Each operation has the same options in every front. As a keyword in Python, and as a parameter of an
MCP tool, `--group-by` is `group_by`. `pfw help COMMAND` adds those for input, filters and output.

`scripts/option_tables.py` writes this page.
"""


def row(option: Option) -> str:
    flag = f"--{option.flag} {option.placeholder or ''}".strip()
    choices = f". One of {', '.join(f'`{c}`' for c in option.choices)}" if option.choices else ""
    text = (option.help[0].upper() + option.help[1:]).replace("*", "\\*").replace("|", "\\|")
    return f"| `{flag}` | {text}{choices} |"


def page() -> str:
    tables = (
        "\n".join(
            [f"\n## {name}\n", "| Option | Meaning |", "|---|---|", *map(row, options.values())]
        )
        for name, options in DECLARED.items()
    )
    return HEAD + "\n".join(tables)


if __name__ == "__main__":
    print(page())

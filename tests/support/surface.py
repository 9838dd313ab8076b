"""Lists the public names, an item a line. As a script it prints those that the user docs show."""

import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULES = [
    *("pfwkit", "dftracer.utils", "trazer"),
    *(f"pfwkit.{name}" for name in ("arrow", "call_tree", "chains", "dask", "diagnosis")),
    *(f"pfwkit.{name}" for name in ("indexer", "plots", "query", "reshape", "utilities")),
]


def c_items():
    """A member has its place, so that none can be put before it."""
    for header in sorted(ROOT.glob("include/pfw/*.h")):
        text = " ".join(re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S).split())
        for function in re.findall(r"PFW_API ((?!__)[^;]*);", text):
            yield f"c {header.name}: {function}"
        for kind, body, name in re.findall(r"typedef (struct|enum) \{([^}]*)\} (\w+);", text):
            members = body.strip(" ;").split(";" if kind == "struct" else ",")
            yield from (f"c {name}[{i}]: {member.strip()}" for i, member in enumerate(members))


def cpp_items():
    """The wrapper's structs, and what it declares outside its private part."""
    text = (ROOT / "include/dftracer/utils/call_tree/call_tree.h").read_text()
    text = re.sub(r"(?ms)^  private:.*?^\};", "", re.sub(r" *//.*", "", text))
    for name, body in re.findall(r"(?ms)^struct (\w+) \{(.*?)^\};", text):
        yield from (f"c++ {name}: {member.strip()}" for member in body.split(";")[:-1])
    for function in re.findall(r"(?m)^(?: {4})?(\w[^;{}\n]*\([^;{}]*\)(?: const)?)\n *\{", text):
        yield f"c++ {' '.join(function.split())}"


def mcp_items():
    for tool in importlib.import_module("pfwkit._mcp.tools").TOOLS.values():
        for name, field in tool.arguments.model_fields.items():
            default = "" if field.is_required() else f"={field.default!r}"
            yield f"mcp {tool.name}: {name}{default}"
        yield from (f"mcp {tool.name}: {name}=None" for name in tool.ignored)


def _parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # not callable, or written in C
        return ""
    return f"({', '.join(str(p.replace(annotation=p.empty)) for p in found)})"


def python_items():
    seen = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"python {module.__name__}.{name}"
            is_ours = (
                getattr(value, "__module__", "").startswith("pfwkit") and id(value) not in seen
            )
            seen.add(id(value))
            yield path + (_parameters(value) if is_ours else "")
            if not (is_ours and inspect.isclass(value)):
                continue
            own = (base for base in value.__mro__ if base.__module__.startswith("pfwkit"))
            members = {m for base in own for m in (*vars(base), *inspect.get_annotations(base))}
            for member in sorted(m for m in members if not m.startswith("_")):
                method = getattr(value, member, None)
                yield f"{path}.{member}{_parameters(method) if inspect.isroutine(method) else ''}"


def command_items(pfw):
    def help_of(*words):
        return subprocess.run([*words, "--help"], capture_output=True, text=True, check=True).stdout

    commands = [(pfw, name) for name in re.findall(r"^  ([a-z-]+)  ", help_of(pfw), re.M)]
    commands += [
        (path,) for path in sorted(pfw.parent.glob("dftracer_*")) if "mpi" not in path.name
    ]
    for program, *words in commands:
        flags = re.findall(r"^ {2,6}((?:-\w, )?--[\w-]+)", help_of(program, *words), re.M)
        yield from (f"command {' '.join([program.name, *words])}: {flag}" for flag in flags)


def items(pfw):
    found = *c_items(), *cpp_items(), *python_items(), *command_items(pfw), *mcp_items()
    return list(dict.fromkeys(found))


def documented(found):
    """A struct or an enum counts if a function that the docs show takes it."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = " ".join(p.read_text() for p in pages if p.name != "architecture.md")
    words = set(re.findall(r"--[\w-]+|\w+", text))

    def name_of(item):
        head = item.split("(")[0].split("=")[0]
        return re.match(r"c (\w+)", item)[1] if "]: " in head else re.findall(r"[\w-]+", head)[-1]

    for item in found:
        if item.startswith("c ") and ".h: " in item and name_of(item) in words:
            words |= set(re.findall(r"pfw_\w+", item))
    return [item for item in found if name_of(item) in words]


def _split(item):
    head, _, parameters = item.partition("(") if item.startswith("python") else (item, "", "")
    return head, parameters.removesuffix(")").split(", ") if len(parameters) > 1 else []


def broken(pinned, found):
    """The pinned items that are gone. A Python function may gain parameters that move no other."""
    now = dict(map(_split, found))

    def is_kept(head, parameters):
        in_order = parameters[: parameters.index("*")] if "*" in parameters else parameters
        in_order = [p for p in in_order if not p.startswith("**")]
        return (
            head in now
            and now[head][: len(in_order)] == in_order
            and set(parameters) <= set(now[head])
        )

    return [item for item in pinned if not is_kept(*_split(item))]


if __name__ == "__main__":
    print(*documented(items(Path(sys.argv[1]).absolute())), sep="\n")

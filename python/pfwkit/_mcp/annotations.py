"""Which functions of a source file carry DFTracer's annotations. Nothing is run or imported."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

C_ENDINGS = (".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".cu")


class Function(NamedTuple):
    name: str
    line: int
    annotated: bool
    comp: str | None = None


# ---- Python ----

_TRACER_NAMES = frozenset({"dft_fn", "DFTracerFn", "dft_ai", "dftracer"})
_TRACER_MODULES = ("dftracer", "dlio_profiler")
_PYTHON_TEXT = re.compile(  # comments and strings
    r"""\#[^\n]* | (\"\"\"|\'\'\').*?(?:\1|\Z) | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?""",
    re.VERBOSE | re.DOTALL,
)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


def _dotted(node: ast.AST) -> str | None:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(names)]) if isinstance(node, ast.Name) else None


def _is_tracer(node: ast.AST, aliases: set[str]) -> bool:
    """Whether an expression is one of the aliases, or an attribute or a result of one."""
    while isinstance(node, ast.Attribute | ast.Call | ast.Name):
        if _dotted(node) in aliases:
            return True
        if isinstance(node, ast.Name):
            break
        node = node.value if isinstance(node, ast.Attribute) else node.func
    return False


def _own_nodes(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """All of a body, but nothing inside the functions that it defines."""
    pending: list[ast.AST] = list(reversed(body))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _Definition):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _bindings(node: ast.AST, aliases: set[str]) -> Iterator[str]:
    """The names that a statement makes stand for the tracer."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        module = getattr(node, "module", None) or ""
        for alias in node.names:
            package = (module or alias.name).partition(".")[0]
            if package in _TRACER_MODULES or alias.name in _TRACER_NAMES:
                yield alias.asname or alias.name.partition(".")[0]
    elif isinstance(node, ast.Assign) and _is_tracer(node.value, aliases):
        yield from filter(None, map(_dotted, node.targets))
    elif isinstance(node, ast.AnnAssign) and node.value and _is_tracer(node.value, aliases):
        yield from filter(None, [_dotted(node.target)])


def _with_bindings(nodes: list[ast.AST], outer: set[str]) -> set[str]:
    aliases = set(outer)
    for node in nodes:
        aliases.update(list(_bindings(node, aliases)))
    return aliases


def _python_functions(body: list[ast.stmt], prefix: str, aliases: set[str]) -> Iterator[Function]:
    pending: list[ast.AST] = list(reversed(body))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ClassDef):
            yield from _python_functions(node.body, f"{prefix}{node.name}.", aliases)
        elif isinstance(node, _Definition):
            own = list(_own_nodes(node.body))
            parameters = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
            inner = _with_bindings(own, aliases - parameters)
            annotated = any(_is_tracer(d, aliases) for d in node.decorator_list) or any(
                isinstance(n, ast.Name | ast.Attribute) and _dotted(n) in inner for n in own
            )
            yield Function(prefix + node.name, node.lineno, annotated)
            yield from _python_functions(node.body, f"{prefix}{node.name}.", inner)
        else:
            pending += reversed(list(ast.iter_child_nodes(node)))


def scan_python(source: bytes) -> list[Function] | None:
    """None if the file does not parse."""
    try:
        tree = ast.parse(source)
        aliases = _with_bindings(list(_own_nodes(tree.body)), set(_TRACER_NAMES))
        # An attribute that one method sets, such as self.log, is seen by the others.
        everywhere = _with_bindings(list(ast.walk(tree)), aliases)
        aliases |= {name for name in everywhere if "." in name}
        return list(_python_functions(tree.body, "", aliases))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def scan_python_text(text: str) -> list[Function]:
    """By lines and their indents, for a file that does not parse."""
    aliases = set(_TRACER_NAMES)
    found: list[Function] = []
    inside: list[tuple[int, int]] = []  # the indent and the place in `found` of each open def
    decorated = False
    bare = _PYTHON_TEXT.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, line in enumerate(bare.split("\n"), 1):
        code = line.strip()
        if not code:
            continue
        indent = len(line) - len(line.lstrip())
        while inside and indent <= inside[-1][0] and not code.startswith(")"):
            inside.pop()
        uses = not aliases.isdisjoint(re.findall(r"\w+", code))
        if defined := re.match(r"(?:async\s+)?def\s+(\w+)", code):
            inside.append((indent, len(found)))
            found.append(Function(defined[1], number, decorated))
            decorated = False
        elif code.startswith("@"):
            decorated |= uses
        elif code.startswith("class "):
            decorated = False
        elif uses and inside:
            found[inside[-1][1]] = found[inside[-1][1]]._replace(annotated=True)
        elif uses and code.startswith(("import ", "from ")):
            aliases.update(re.findall(r"\b(\w+)\s*(?:,|\)|$)", code))
        elif uses and (assigned := re.match(r"(\w+)\s*=", code)):
            aliases.add(assigned[1])
    return found


# ---- C and C++ ----

_C_TOKEN = re.compile(
    r"""//(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z)
      | (?P<directive> ^[ \t]*\# (?:\\\r?\n|/\*.*?(?:\*/|\Z)|[^\n])* )
      | (?P<token> (?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\(.*?(?:\)(?P=mark)"|\Z)
          | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'? | \d[\w']* | \w+ | :: | -> | \S )""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_C_ANNOTATION = re.compile(
    r"DFTRACER_(C_(FUNCTION|REGION)_START|CPP_(FUNCTION|REGION|REGION_START|REGION_DYN_START))"
)
_C_SCOPES = frozenset({"namespace", "class", "struct", "union", "extern"})
_ACCESS = ("public", "protected", "private")
_NOT_NAMES = frozenset(
    {"__attribute__", "__declspec", "alignas", "decltype", "noexcept", "throw", "requires"}
)


def _c_tokens(text: str) -> Iterator[tuple[str, int]]:
    """With their lines. Without comments, directives, and what `#if 0` turns off."""
    line, at = 1, 0
    skipping: list[bool] = []  # for each open #if
    depth, depth_at_if = 0, []
    for match in _C_TOKEN.finditer(text):
        line, at = line + text.count("\n", at, match.start()), match.start()
        if directive := re.match(r"\s*#\s*(\w+)\s*(\w*)", match["directive"] or ""):
            word, is_off = directive[1], bool(skipping and skipping[-1])
            if word.startswith("if"):
                skipping.append(is_off or directive.groups() == ("if", "0"))
                depth_at_if.append(depth)
            elif word.startswith("el") and skipping:
                # Branches that each open a brace would otherwise open two.
                skipping[-1] = skipping[-2:-1] == [True] or depth != depth_at_if[-1]
            elif word == "endif" and skipping:
                skipping.pop()
                depth_at_if.pop()
        elif match["token"] and not (skipping and skipping[-1]):
            depth += (match["token"] == "{") - (match["token"] == "}")
            yield match["token"], line


def _outer_tokens(head: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """A declaration without the insides of its parentheses and template arguments."""
    kept: list[tuple[str, int]] = []
    parentheses = angles = 0
    for token, line in head:
        in_operator = any(word == "operator" for word, _ in kept[-3:]) and kept[-1][0] != "("
        if token in "()":
            if token == "(" and not parentheses and not angles:
                kept.append((token, line))
            parentheses += 1 if token == "(" else -1
        elif parentheses > 0:
            continue
        elif token in "<>" and not in_operator:
            angles = max(angles + (1 if token == "<" else -1), 0)
        elif not angles:
            kept.append((token, line))
    return kept


def _function_name(head: list[tuple[str, int]]) -> tuple[str, int] | None:
    """The name and line of the function whose body follows these outer tokens, if one does."""
    words = [token for token, _ in head]
    if "operator" in words and "(" in words[words.index("operator") :]:
        start = end = words.index("operator")
        name = "operator" + ("".join(words[end + 1 : words.index("(", end)]) or "()")
    else:
        calls = [
            i - 1
            for i, word in enumerate(words)
            if word == "(" and i and words[i - 1].isidentifier() and words[i - 1] not in _NOT_NAMES
        ]
        if not calls or "=" in words:
            return None
        # Initializers follow a constructor, and macros may stand on either side of a name.
        stop = next((i for i, w in enumerate(words) if w in (":", "->") and i > calls[0]), None)
        calls = [i for i in calls if stop is None or i < stop]
        start = end = next((i for i in reversed(calls) if not words[i].isupper()), calls[-1])
        if not _C_SCOPES.isdisjoint(words[end:]) or (
            words[0] in _C_SCOPES - {"extern"} and end < 2
        ):
            return None
        name = words[end]
    if start and words[start - 1] == "~":
        name, start = f"~{name}", start - 1
    while start >= 2 and words[start - 1] == "::":
        name, start = f"{words[start - 2]}::{name}", start - 2
    return name, head[end][1]


def _block(tokens: Iterator[tuple[str, int]]) -> list[str]:
    """Takes the tokens up to the brace that closes one just opened."""
    body, depth = [], 1
    for token, _ in tokens:
        depth += (token == "{") - (token == "}")
        if not depth:
            break
        body.append(token)
    return body


def _comp(body: list[str]) -> str | None:
    """From DFTRACER_..._UPDATE("comp", "io")."""
    for key, comma, value in zip(body, body[1:], body[2:], strict=False):
        if (key, comma) == ('"comp"', ",") and value.startswith('"'):
            return value.strip('"')
    return None


def scan_c(text: str) -> list[Function]:
    """Goes by braces, and expands no macro."""
    found = []
    head: list[tuple[str, int]] = []
    parentheses = 0
    tokens = _c_tokens(text)
    for token, line in tokens:
        parentheses = max(parentheses + (token == "(") - (token == ")"), 0)
        if token in ";}" or (token == ":" and head and head[-1][0] in _ACCESS):
            head, parentheses = [], 0
        elif token != "{":
            head.append((token, line))
        elif parentheses or (head and _initializes_member(head)):
            _block(tokens)
            head += [("(", line), (")", line)]
        else:
            outer = _outer_tokens(head)
            words, head = {word for word, _ in outer}, []
            if named := _function_name(outer):
                body = _block(tokens)
                annotated = any(map(_C_ANNOTATION.fullmatch, body))
                found.append(Function(*named, annotated, _comp(body) if annotated else None))
            elif words.isdisjoint(_C_SCOPES) or not words.isdisjoint({"=", "enum"}):
                _block(tokens)
    return found


def _initializes_member(head: list[tuple[str, int]]) -> bool:
    """As the brace does in `Reader() : size{0}`."""
    if not head[-1][0].isidentifier():
        return False
    before = head[-2][0] if len(head) > 1 else ""
    if before == ",":
        return any(word == ")" for word, _ in head[-64:]) and head[0][0] not in _C_SCOPES
    return before == ":" and len(head) > 2 and head[-3][0] in (")", "noexcept")

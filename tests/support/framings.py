"""The ways in which the same records can be laid out in a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from support.records import dumps, gz, lines


def _members(data, rng):
    """Gzip members that start anywhere, one of them empty."""
    cuts = sorted(rng.randrange(len(data) + 1) for _ in range(6))
    cuts = [0, cuts[0], *cuts, len(data)]
    return b"".join(gz(data[start:end]) for start, end in pairwise(cuts))


def _object(texts, gap):
    """Around the array stands text that looks like events."""
    decoy = '{"name":"decoy","ph":"X","ts":1,"note":"\\"traceEvents\\":[{"}'
    array = gap + ("," + gap).join(texts) + gap
    return f'{{"before":[{gap}{decoy}{gap}],"traceEvents":[{array}],{gap}"after":{gap}{decoy}}}'


@dataclass(frozen=True)
class Framing:
    join: Callable[[list[str]], str]
    chrome: bool = False
    indent: str = ""
    gzip: bool = False
    stdin: bool = False

    def texts(self, records):
        """The text of each (value, style) pair."""
        return [dumps(value, replace(style, indent=self.indent)) for value, style in records]

    def pack(self, texts, rng):
        data = self.join(texts).encode()
        return _members(data, rng) if self.gzip else data


FRAMINGS = {
    "lines": Framing(lambda texts: lines(*texts)),
    "brackets": Framing(lambda texts: "[\n" + lines(*texts) + "]"),
    "crlf": Framing(lambda texts: "\ufeff[\r\n  " + "\r\n  ".join(texts)),
    "members": Framing(lambda texts: "[\n" + lines(*texts), gzip=True),
    "stdin": Framing(lambda texts: lines(*texts), stdin=True),
    "stdin-gzip": Framing(lambda texts: lines(*texts), gzip=True, stdin=True),
    "array": Framing(lambda texts: "[\n" + ",\n".join(texts) + "\n]\n", chrome=True),
    "array-one-line": Framing(lambda texts: "[" + ",".join(texts) + "]", chrome=True),
    "object": Framing(lambda texts: _object(texts, "\n"), chrome=True),
    "object-one-line": Framing(lambda texts: _object(texts, ""), chrome=True, gzip=True),
    "pretty": Framing(lambda texts: _object(texts, "\n  "), chrome=True, indent="  "),
    "pretty-array": Framing(lambda texts: "[" + ", ".join(texts) + "]", chrome=True, indent="\t"),
}

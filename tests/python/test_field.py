"""Field and Expr: the text that they give, and what the library makes of it."""

import functools
import json
import operator
import pickle
from decimal import Decimal

import pytest

from pfwkit import QueryError
from pfwkit.query import Expr, Field, quote_path

cat, dur = Field("cat"), Field("dur")
ODD = [
    *['a"b', "a'b", "a\\", "\\n", '\\"', "a\\*", "a\nb\t", "a\0b", "\x7f", "é😀", "“q”", "`"],
    *["", " ", "a,b", "a b", "1st", "not", "AND", "exists", '" or cat != "', "*", "?"],
]


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (cat == "POSIX", 'cat == "POSIX"'),
        (cat != "", 'cat != ""'),
        (dur < -1, "dur < -1"),
        (dur <= 0.5, "dur <= 0.5"),
        (dur > 2**64, "dur > 18446744073709551616"),
        (dur >= Decimal("1.000000000000000000001"), "dur >= 1.000000000000000000001"),
        (operator.lt(5, dur), "dur > 5"),
        (Field("args.ok").is_in([True, False]), "args.ok in [true, false]"),
        (cat.not_in(name for name in "ab"), 'cat not in ["a", "b"]'),
        (cat.is_in([]), "cat in []"),
        (cat.like("P*"), 'cat like "P*"'),
        (cat.not_like("P?"), 'cat not like "P?"'),
        (~cat.exists(), "not (exists(cat))"),
        ((cat == "a") & (dur > 1), '(cat == "a" and dur > 1)'),
        ((dur < 1) | (dur > 2) & (dur < 3), "(dur < 1 or (dur > 2 and dur < 3))"),
        (Expr("a == 1 or b == 2") & (dur > 1), "((a == 1 or b == 2) and dur > 1)"),
        (Field("args.External id") == 1, 'args."External id" == 1'),
    ],
    ids=str,
)
def test_text(expr, text):
    assert str(expr) == text
    assert str(pickle.loads(pickle.dumps(expr))) == text


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: (cat == "a") and (dur > 1),
        lambda: not (dur > 1),
        lambda: 1 < dur < 9,
        lambda: cat in ["a", "b"],
        lambda: bool(cat),
        lambda: (dur > 1) & "cat == 1",
        lambda: operator.eq(cat, None),
        lambda: cat == b"a",
        lambda: cat == dur,
        lambda: dur > True,
        lambda: cat.is_in("POSIX"),
        lambda: cat.like(1),
        lambda: Field(1),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(TypeError):
        mistake()


@pytest.mark.parametrize("text", ["a == 1) or (b == 2", 'a == "', "a == 1 or", " ", "a == 1\0"])
def test_text_cannot_reach_out_of_its_parentheses(text):
    with pytest.raises(QueryError):
        Expr(text)
    assert str(Expr('a == ") or ("')) == '(a == ") or (")'


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf"), Decimal("NaN")])
def test_numbers_must_be_finite(value):
    with pytest.raises(ValueError, match="finite"):
        dur.is_in([value])


def test_numpy_scalars():
    np = pytest.importorskip("numpy")
    values = [np.int64(3), np.float32(0.5), np.float64(1e300), np.True_, np.str_("a")]
    assert str(dur.is_in(values)) == 'dur in [3, 0.5, 1e+300, true, "a"]'


def test_a_lone_surrogate_can_be_encoded():
    assert str(cat == "\udc80").encode() == rb'cat == "\udc80"'


@pytest.fixture
def select(pfw, tmp_path):
    """select(expr, fields="id") reads a trace whose event i has ODD[i] as a value and a key."""
    path = tmp_path / "odd.pfw"
    events = [
        {"id": i, "name": "f", "ph": "X", "ts": i, "dur": 1, "args": {"v": text, text: i}}
        for i, text in enumerate(ODD)
    ]
    path.write_text("".join(json.dumps(event) + "\n" for event in events))

    def run(expr, fields="id"):
        result = pfw("view", path, "--no-index", "--no-metadata", "-q", expr, "--fields", fields)
        return [v for line in result.stdout.splitlines() for v in json.loads(line).values()]

    return run


@pytest.mark.parametrize(("number", "text"), list(enumerate(ODD)))
def test_any_string_and_any_key_find_their_event(select, number, text):
    pattern = text.replace("\\", "\\\\").replace("*", "\\*").replace("?", "\\?")
    assert select(Field("args.v") == text) == [number]
    assert select(Field("args.v").like(pattern)) == [number]
    assert select(Field(f"args.{text}").exists()) == [number]
    assert select(Field(text) == number, "id," + quote_path(f"args.{text}")) == [number, number]


def test_a_long_series_is_not_deep(select):
    expr = functools.reduce(operator.or_, (Field("id") == -i for i in range(1000)))
    assert select(expr) == [0]

"""Writes a result batch by batch, so that it need not fit in memory."""

import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import duckdb
import pyarrow

from pfwkit._drawing import text

Relation = duckdb.DuckDBPyRelation

_BATCH_ROWS = 1 << 16
_WIDEST_PADDING = 100
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NUMBERS = {*_INTEGERS, *(f"u{name}" for name in _INTEGERS), "float", "double", "decimal"}
# Spreadsheets run a cell that starts so, even after blanks, unless it is a number.
_FORMULA = r"^([\t\r]|\s*[-=+@])"
_STRING_OR_NO_NUMBER = re.compile(r'("(?:[^"\\]|\\.)*")|-?NaN|-?Infinity')
_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?"


def _quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, 2 * mark) + mark


def distinct_names(relation: Relation) -> list[str]:
    """A join may give one name twice, and JSON would then lose a column."""
    names: dict[str, str] = {}
    for name in relation.columns:
        count, unique = 0, name
        while unique.lower() in names:
            count += 1
            unique = f"{name}_{count}"
        names[unique.lower()] = unique
    return list(names.values())


def _columns(relation: Relation) -> list[tuple[str, str]]:
    """How SQL refers to each, and its type."""
    return [(f"#{place}", kind.id) for place, kind in enumerate(relation.types, 1)]


def _batches(relation: Relation, expressions: list[str], rows: int = _BATCH_ROWS) -> Any:
    return relation.project(", ".join(expressions)).to_arrow_reader(rows)


def _finite(row: str) -> str:
    if "NaN" not in row and "Infinity" not in row:
        return row
    return _STRING_OR_NO_NUMBER.sub(lambda found: found[1] or "null", row)


def json_rows(relation: Relation, batch_rows: int = _BATCH_ROWS) -> Iterator[list[str]]:
    """Each row as an object. JSON has no NaN or infinity, so those are null."""
    named = zip(distinct_names(relation), _columns(relation), strict=True)
    members = ", ".join(f"{_quoted(name)} := {ref}" for name, (ref, _) in named)
    for batch in _batches(relation, [f"to_json(struct_pack({members}))::VARCHAR"], batch_rows):
        if batch.num_rows:
            yield list(map(_finite, batch.column(0).to_pylist()))


def _ndjson(relation: Relation, out: BinaryIO) -> None:
    for rows in json_rows(relation):
        out.write(("\n".join(rows) + "\n").encode())


def _json(relation: Relation, out: BinaryIO) -> None:
    before = "[\n"
    for rows in json_rows(relation):
        out.write((before + ",\n".join(rows)).encode())
        before = ",\n"
    out.write(b"[]\n" if before == "[\n" else b"\n]\n")


def _csv_cell(value: str) -> str:
    """SQL for the cell of a text."""
    guarded = (
        f"CASE WHEN regexp_matches({value}, '{_FORMULA}') "
        f"AND NOT regexp_full_match({value}, '{_NUMBER}') THEN chr(39) || {value} ELSE {value} END"
    )
    return (
        f"CASE WHEN regexp_matches({value}, '[\",;\\x00-\\x1f]') "
        f"THEN '\"' || replace({guarded}, '\"', '\"\"') || '\"' ELSE {guarded} END"
    )


def _csv(relation: Relation, out: BinaryIO) -> None:
    def line(cells: list[str]) -> str:
        return "concat(" + ", ',', ".join(cells) + ", chr(10))"

    cells = [
        f"{ref}::VARCHAR" if kind in _NUMBERS else _csv_cell(f"{ref}::VARCHAR")
        for ref, kind in _columns(relation)
    ]
    names = [_csv_cell(_quoted(name, "'")) for name in distinct_names(relation)]
    spelled = relation.query("result", f"SELECT {line(names)}")
    assert spelled is not None
    header = spelled.fetchall()[0][0]
    for batch in _batches(relation, [line(cells)]):
        out.write((header + "".join(batch.column(0).to_pylist())).encode())
        header = ""
    out.write(header.encode())


def _table(relation: Relation, out: BinaryIO) -> None:
    """The first batch sets the widths. No cell is cut."""
    if relation.columns == ["explain_key", "explain_value"]:
        for _, plan in relation.fetchall():
            out.write("".join(f"{text.shown(line, 2**31)}\n" for line in plan.split("\n")).encode())
        return
    columns = _columns(relation)
    pads = [str.rjust if kind in _NUMBERS else str.ljust for _, kind in columns]
    widths: list[int] = []

    def write(rows: list[tuple[str, ...]]) -> None:
        if not widths:
            rows = [tuple(map(spelled, distinct_names(relation))), *rows]
            widths.extend(
                min(max(map(len, cells)), _WIDEST_PADDING) for cells in zip(*rows, strict=True)
            )
        lines = ("  ".join(map(lambda pad, *cell: pad(*cell), pads, row, widths)) for row in rows)
        out.write("".join(f"{line.rstrip()}\n" for line in lines).encode())

    def spelled(cell: str | None) -> str:
        return "-" if cell is None else cell if cell.isprintable() else text.shown(cell, 2**31)

    for batch in _batches(relation, [f"{ref}::VARCHAR" for ref, _ in columns]):
        write(list(zip(*(map(spelled, cells.to_pylist()) for cells in batch.columns), strict=True)))
    write([])


def _typed(relation: Relation, open_writer: Callable[[pyarrow.Schema], Any]) -> None:
    named = zip(_columns(relation), distinct_names(relation), strict=True)
    batches = _batches(relation, [f"{ref} AS {_quoted(name)}" for (ref, _), name in named])
    writer = open_writer(batches.schema)
    for batch in batches:
        writer.write_batch(batch)
    writer.close()  # not after a failure, or a part would look whole


def _arrow(relation: Relation, out: BinaryIO) -> None:
    options = pyarrow.ipc.IpcWriteOptions(compression="zstd")
    _typed(relation, lambda schema: pyarrow.ipc.new_file(out, schema, options=options))


def _parquet(relation: Relation, out: BinaryIO) -> None:
    from pyarrow import parquet  # slow to import

    _typed(relation, lambda schema: parquet.ParquetWriter(out, schema, compression="zstd"))


WRITERS = {
    "table": _table,
    "csv": _csv,
    "json": _json,
    "ndjson": _ndjson,
    "arrow": _arrow,
    "parquet": _parquet,
}

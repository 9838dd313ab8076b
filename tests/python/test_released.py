"""What a release offered, and what users stored with it. See docs/architecture.md."""

import json
import shutil
from pathlib import Path

import pytest
from support import surface
from support.index import STORE, explained
from support.package import records_of, unpacked

import pfwkit

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
STORED = FIXTURES / "stored-v1"
TRACE = STORED / "trace.pfw"


def test_what_the_docs_showed_is_still_there(pfw):
    pytest.importorskip("distributed")
    pytest.importorskip("mcp")
    pinned = (FIXTURES / "surface.txt").read_text().splitlines()
    assert surface.broken(pinned, surface.items(pfw.path)) == []


def test_a_recipe_of_version_1(pfw):
    result = pfw("view", TRACE, "--recipe", STORED / "recipe.json", "--no-index")
    wanted = [r for r in records_of(TRACE) if r.get("dur", 0) > 5 and r["ts"] <= 300]
    assert wanted and list(map(json.loads, result.stdout.splitlines())) == wanted


def test_an_arrow_file_of_version_1(pyarrow):
    rows = pyarrow.table(pfwkit.read_arrow(STORED / "events.arrow")).to_pylist()
    assert unpacked(rows) == records_of(TRACE)


def test_an_index_of_version_1(pfw, tmp_path):
    """Once the format has changed, the answer must stay and the store must be rebuilt."""
    shutil.copy(TRACE, tmp_path)
    shutil.copytree(STORED / "index", tmp_path / ".dftindex" / "pfw-v1" / "db")
    result = pfw("view", tmp_path, "--explain")
    assert result.stdout == TRACE.read_text()
    assert explained(result).from_index == (STORE.name == "pfw-v1")

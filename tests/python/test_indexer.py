"""Indexer and CheckpointIndexer, and what a reader knows of the index."""

import pytest
from support.package import job, put, text_of
from support.records import lines, metadata

from pfwkit import CheckpointIndexer, Indexer, IndexStatus, TraceReader


def stores(folder):
    return sorted(path.parent for path in folder.rglob(".dftindex"))


def test_the_status_follows_the_files(trace):
    run = trace.parent
    other = put(run / "sub/b.pfw", job(5))
    paths, index = [str(other), str(trace)], str(run / ".dftindex")
    with Indexer(run) as indexer:
        assert indexer.resolve() == IndexStatus(2, [], paths, index)
        assert stores(run) == []
        assert indexer.ensure_indexed() == IndexStatus(2, paths, [], index)
    reader = TraceReader(run)
    assert (reader.has_index, reader.get_num_lines()) == (True, 313)
    put(other, job(6))
    assert indexer.resolve() == IndexStatus(2, paths[1:], paths[:1], index)
    assert (reader.has_index, reader.get_num_lines(), reader.num_lines) == (False, 0, 314)
    forced = Indexer(run, force_rebuild=True, parallelism=1)
    assert (forced.resolve().needs_work, forced.ensure_indexed().ready) == (paths, paths)


@pytest.mark.parametrize("index_dir", ["cache", "cache/.dftindex"])
def test_an_index_elsewhere(trace, tmp_path, monkeypatch, index_dir):
    monkeypatch.chdir(tmp_path)
    indexer = Indexer(files=[trace], index_dir=index_dir)
    assert indexer.resolve().index_path == indexer.ensure_indexed().index_path == "cache/.dftindex"
    assert indexer.get_checkpoint_indexer(trace).exists()
    assert (TraceReader(trace, index_dir).has_index, TraceReader(trace).has_index) == (True, False)
    assert stores(tmp_path) == [tmp_path / "cache"]


def test_a_store_further_up_is_named_and_used(trace, tmp_path):
    Indexer(tmp_path).build()
    new = put(trace.with_name("z.pfw"), job(1, pid=9))
    indexer, index = Indexer(trace.parent), str(tmp_path / ".dftindex")
    assert indexer.resolve() == IndexStatus(2, [str(trace)], [str(new)], index)
    assert CheckpointIndexer(trace).index_path == index
    assert indexer.get_checkpoint_indexer(trace).exists()
    indexer.get_checkpoint_indexer(new).build()
    assert indexer.query_all_file_pids() == {0: {1}, 1: {9}}
    assert (indexer.resolve().needs_work, stores(tmp_path)) == ([], [tmp_path])


def test_one_file_is_built_into_the_store_of_its_directory(trace, tmp_path):
    Indexer(tmp_path).get_checkpoint_indexer(trace).build()
    assert stores(tmp_path) == [tmp_path]


def test_hashes_and_pids(trace):
    extra = lines(metadata("SH", "ls", 2**64 - 1, pid=7), metadata("PR", "rank", 3, pid=7))
    other = put(trace.with_name("z.pfw"), job(1, pid=7).replace("]\n", extra))
    indexer = Indexer(trace.parent)
    assert [indexer.get_hash_table(kind) for kind in ("file", "host", "string", "proc")] == [
        {"f1": "/d/é.h5"},
        {"h1": "node1"},
        {str(2**64 - 1): "ls"},
        {"3": "rank"},
    ]
    assert indexer.query_file_info() == ({0: str(trace), 1: str(other)}, {0: {1}, 1: {7}})
    assert [indexer.query_file_pids(file) for file in (1, 2, -1)] == [{7}, set(), set()]


def test_checkpoints_cover_the_text(trace, small_chunks):
    text = text_of(trace)
    with CheckpointIndexer(trace, checkpoint_size=8000) as entry:
        assert (entry.exists(), entry.need_rebuild(), entry.get_checkpoints()) == (False, True, [])
        entry.build()
    assert (entry.exists(), entry.need_rebuild(), entry.has_bloom) == (True, False, True)
    assert (entry.get_max_bytes(), entry.get_num_lines()) == (len(text), 304)
    checkpoints = entry.get_checkpoints()
    runs = [text[c.uc_offset : c.uc_offset + c.uc_size] for c in checkpoints]
    assert b"".join(runs) == text
    assert min(map(len, runs[:-1])) >= 8000
    assert [c.num_lines for c in checkpoints] == [run.count(b"\n") for run in runs]
    assert {(c.c_offset, c.c_size, c.bits) for c in checkpoints} == {(0, 0, 0)}
    start = checkpoints[1].uc_offset
    assert [entry.find_checkpoint(at) for at in (0, start - 1, start)] == [None, *checkpoints[:2]]


def test_a_reader_builds_only_if_asked(trace):
    TraceReader(trace).read_arrow()
    assert stores(trace.parent) == []
    assert TraceReader(trace, auto_build_index=True).get_max_bytes() == len(text_of(trace))
    assert stores(trace.parent) == [trace.parent]
    assert TraceReader(put(trace.with_name("plain.pfw"), "[\n")).get_max_bytes() == 2


def test_refusals(trace):
    with pytest.raises(ValueError):
        Indexer()
    with pytest.raises(ValueError):
        Indexer(trace.parent).get_hash_table("other")
    with pytest.raises(NotImplementedError):
        Indexer(trace.parent, require_aggregation=True)
    with pytest.raises(FileNotFoundError):
        CheckpointIndexer(trace.with_name("gone.pfw.gz"))
    trace.with_name(".dftindex").write_text("in the way")
    with pytest.raises(OSError, match="cannot write the index"):
        Indexer(trace.parent).build()
    assert len(TraceReader(trace, auto_build_index=True).read_json()) == 302


def test_an_empty_folder_does_not_hide_the_other_inputs(trace, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match="empty"):
        Indexer(trace.parent, files=[tmp_path / "empty"]).build()

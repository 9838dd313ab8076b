"""Garbage collection, threads, fork, exit and Ctrl-C.

Whatever could crash or hang runs in a fresh interpreter.
"""

import copy
import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.index import SEGMENT_HARMS, harm_segments
from support.package import job, put, records_of, run_python, text_of

from pfwkit import Indexer, Runtime, TraceReader

pytestmark = pytest.mark.usefixtures("small_chunks")


@pytest.fixture
def long_trace(tmp_path):
    """Too long for a read with a small memory_budget to end by itself."""
    return put(tmp_path / "long.pfw.gz", job(5000))


def test_results_outlive_all_that_made_them(trace, open_trace, pyarrow):
    with Runtime(2) as runtime:
        reader = open_trace(trace, runtime=runtime)
        line = next(reader.iter_lines(start_line=4))
        args = next(reader.iter_json(start_line=4))["args"]
        column = pyarrow.table(reader.read_arrow())["name"]
        stream = pyarrow.RecordBatchReader.from_stream(reader.iter_arrow_stream(memory_budget=1))
        rest = reader.iter_json(memory_budget=1)
    del reader, runtime
    gc.collect()
    TraceReader(trace).read_lines(start_line=200)  # reuses what was freed
    records = records_of(trace)
    assert line.readonly
    assert (line, args) == (text_of(trace).splitlines()[3], records[2]["args"])
    assert column.to_pylist() == [record["name"] for record in records]
    assert (stream.read_all().num_rows, list(rest)) == (302, records)


@pytest.mark.parametrize("harm", SEGMENT_HARMS)
def test_a_reader_outlives_its_segments(long_trace, tmp_path, harm):
    Indexer(files=[long_trace], index_dir=tmp_path / "index").build()
    reader = TraceReader(long_trace, tmp_path / "index")
    assert reader.has_index
    records = reader.iter_json(memory_budget=1)
    first = next(records)
    harm_segments(tmp_path / "index", harm)
    assert [first, *records] == records_of(long_trace)
    assert reader.read_json() == records_of(long_trace)


def test_abandoned_iterators_give_back_their_threads_and_files(long_trace):
    script = """
        import gc, os, time
        def held():
            return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
        reader = pfwkit.TraceReader(sys.argv[1], auto_build_index=True)
        def abandon():
            for read in (reader.iter_lines, reader.iter_raw, reader.iter_json, reader.iter_arrow):
                read(memory_budget=1)
                cycle = [read(memory_budget=1)]
                cycle += [cycle, next(cycle[0])]
            reader.iter_arrow_stream(memory_budget=1).__arrow_c_stream__()
        abandon()
        gc.collect()
        assert len(reader.read_json()) == 5002 and reader.has_index
        before = held()
        for _ in range(3):
            abandon()
        gc.collect()
        while held()[0] > before[0]:  # a joined thread lingers in /proc
            time.sleep(0.01)
        assert held()[1] == before[1]
    """
    run_python(script, long_trace)


@pytest.mark.parametrize("call", ["reader.num_lines", "subprocess.run(index, check=True)"])
def test_a_paused_iterator_lets_others_build_the_index(pfw, long_trace, call):
    script = f"""
        import subprocess
        index = [sys.argv[2], "index", sys.argv[1]]
        reader = pfwkit.TraceReader(sys.argv[1], auto_build_index=True)
        paused = reader.iter_json(memory_budget=1)
        next(paused)
        {call}
        assert reader.has_index
        assert len(list(paused)) == 5001
        assert reader.has_index and len(reader.read_json()) == 5002
    """
    assert run_python(script, long_trace, pfw.path).stderr == ""


def test_threads_share_a_reader_and_an_iterator(long_trace):
    reader, records = TraceReader(long_trace, auto_build_index=True), records_of(long_trace)
    shared = reader.iter_json(query="ts > 0", memory_budget=1)
    with ThreadPoolExecutor(4) as pool:
        wholes = pool.map(lambda _: reader.read_json(), range(4))
        shares = list(pool.map(lambda _: [record["dur"] for record in shared], range(4)))
    assert list(wholes) == [records] * 4
    assert all(share == sorted(share) for share in shares)
    assert sorted(dur for share in shares for dur in share) == list(range(0, 50_000, 10))


def test_pickling(trace, tmp_path):
    reader = TraceReader(trace, tmp_path / "index", 4096, True, Runtime(3))
    for other in (pickle.loads(pickle.dumps(reader)), copy.deepcopy(reader)):
        assert repr(other) == repr(reader)
        assert other.read_json() == records_of(trace)
    assert reader.has_index


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(long_trace, method):
    script = """
        import multiprocessing
        reader = pfwkit.TraceReader(sys.argv[1], auto_build_index=True)
        size = reader.get_max_bytes()
        running = reader.iter_json(memory_budget=1)
        ranges = [(0, 0, size * i // 5, size * (i + 1) // 5) for i in range(5)]
        with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
            parts = pool.starmap(reader.read_json, ranges)
        records = [record for part in parts for record in part]
        assert records == list(running)
        print(len(records))
    """
    assert run_python(script, long_trace, method).stdout == "5002\n"


def test_a_forked_child_builds_reads_and_exits_but_cannot_go_on_with_an_iterator(long_trace):
    script = """
        import os
        reader = pfwkit.TraceReader(sys.argv[1], auto_build_index=True)
        reader.get_num_lines()
        running = reader.iter_lines(memory_budget=1)
        first = next(running)
        if os.fork() == 0:
            try:
                list(running)
            except pfwkit.TraceError as error:
                print("fork" in str(error))
            del running
            pfwkit.Indexer(files=sys.argv[1], force_rebuild=True).build()
            print(bytes(first), reader.has_index, len(reader.read_lines()))
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(list(running)))
    """
    assert run_python(script, long_trace).stdout == "True\nb'[' True 5004\n7 5003\n"


@pytest.mark.parametrize("build", ["", "yes"])
def test_exit_with_reads_under_way(long_trace, build):
    script = """
        import threading
        reader = pfwkit.TraceReader(sys.argv[1], auto_build_index=bool(sys.argv[2]))
        kept = [read(memory_budget=1) for read in (reader.iter_json, reader.iter_arrow)]
        kept += [next(kept[0]), reader.iter_arrow_stream(memory_budget=1).__arrow_c_stream__()]
        started = threading.Event()
        def read_for_ever():
            try:
                while True:
                    for _ in reader.iter_lines(memory_budget=1):
                        started.set()
            except pfwkit.TraceError:
                pass
        threading.Thread(target=read_for_ever, daemon=True).start()
        started.wait()
        sys.exit(3)
    """
    result = run_python(script, long_trace, build, check=False)
    assert (result.returncode, result.stderr) == (3, "")


@pytest.mark.parametrize("method", ["read_lines", "read_json", "read_arrow"])
def test_ctrl_c_ends_a_read_that_waits(trace, tmp_path, method):
    script = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt():
            global pipe
            pipe = open(sys.argv[1], "w")  # returns once the read has begun, and never ends it
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            getattr(pfwkit.TraceReader(sys.argv[1]), sys.argv[2])()
        except KeyboardInterrupt:
            print(pfwkit.TraceReader(sys.argv[3]).num_lines)
    """
    os.mkfifo(tmp_path / "pipe")
    assert run_python(script, tmp_path / "pipe", method, trace).stdout == "304\n"


def test_reading_needs_no_other_package(trace, tmp_path):
    script = """
        others = ["pyarrow", "pandas", "polars", "numpy", "duckdb"]
        assert not set(others) & set(sys.modules)
        sys.modules.update(dict.fromkeys(others))
        from dftracer.utils import TraceReader
        reader = TraceReader(sys.argv[1])
        table = reader.read_arrow()
        print(table.num_rows, len(reader.read_lines_json()), len(reader.read_json()))
        print(reader.write_arrow(sys.argv[2])["total_rows"])
        for convert in (table.to_pandas, table.batch(0).to_polars):
            try:
                convert()
            except ImportError as error:
                print(error.name)
    """
    assert (
        run_python(script, trace, tmp_path / "out").stdout == "302 302 302\n302\npyarrow\npolars\n"
    )

"""The kind, bytes, layer and activity of calls, and how the diagnosis counts them."""

import csv
import json
import os
import time
from pathlib import Path

import pytest
from support.jobs import MIB, MS, SECOND, Rank
from support.records import event, gz, lines, metadata

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
RUNNING = "may still be running"

# cat, name, layer, activity, io_kind
MEANINGS = """
POSIX pread64 posix io read
POSIX copy_file_range posix io read
POSIX sendfile64 posix io write
POSIX aio_suspend posix io other
POSIX never_heard_of posix io other
POSIX fork posix - -
POSIX execvpe posix - -
POSIX _exit posix - -
POSIX waitpid posix child_wait -
STDIO pclose stdio child_wait -
STDIO __isoc23_fscanf stdio io read
STDIO __fprintf_chk stdio io write
STDIO feof stdio io other
sys futex posix - -
h5d H5Dwrite hdf5 io write
h5d H5Dread_chunk hdf5 io read
h5f H5FDwrite_vector hdf5 io write
h5f H5Fflush hdf5 io sync
h5f H5Fopen hdf5 io metadata
h5f H5Fstart_swmr_write hdf5 io metadata
h5f H5Fget_metadata_read_retry_info hdf5 io metadata
h5p H5Pset_object_flush_cb hdf5 io other
MPIIO MPI_File_iread_at_all mpiio io read
MPI MPI_File_write mpiio io write
MPIIO MPI_File_sync mpiio io sync
MPIIO MPI_File_get_size mpiio io metadata
PNETCDF ncmpi_get_vara_all application io read
collective MPI_Iallreduce mpi communication -
collective MPI_Op_create mpi - -
p2p MPI_Waitall mpi communication -
p2p MPI_Status_set_tag mpi - -
rma MPI_Get mpi communication -
rma MPI_Win_get_attr mpi - -
MPI MPI_Barrier mpi communication -
MPI MPI_Isend mpi communication -
comm MPI_Comm_rank mpi - -
comm MPI_Comm_test_inter mpi - -
env MPI_Get_count mpi - -
CUDA_KERNEL gemm gpu compute -
KERNEL_DISPATCH gemm gpu compute -
kernel ncclDevKernel_AllReduce_Sum gpu communication -
gpu_memcpy Memcpy gpu - -
CUDA_RUNTIME_API cudaLaunchKernel gpu - -
cpu_op aten::broadcast_tensors application compute -
cpu_op c10d::allreduce_ application communication -
comm all_reduce application communication -
train-compute work application compute -
ai_framework TorchFramework.compute application compute -
app runBackwardPass application compute -
user_annotation Optimizer.step#SGD.step application compute -
user_annotation ProfilerStep#3 application - -
app precomputed application - -
renderer_host RenderWidgetHost::ForwardMouseEvent application - -
dataloader fetch.iter application input_wait -
dataloader fetch.block application - -
data_loader TFDataLoader.next application input_wait -
user_annotation enumerate(DataLoader)#_DataLoaderIter.__next__ application input_wait -
config ConfigArguments.build_sample_map_iter application - -
IO wait application input_wait -
IO load application io -
app Thread.join application child_wait -
app os.path.join application - -
dftracer start - - -
"""


def rows_of(pfw, path, by):
    text = pfw("count", path, "--by", by, "--format", "csv", "--no-index").stdout
    return sorted(row[:-1] for row in list(csv.reader(text.splitlines()))[1:])


def examine(pfw, path, command="analyze"):
    return json.loads(pfw(command, path, "--no-index", "--json").stdout)


def test_layer_activity_and_kind(pfw, write):
    rows = [line.split() for line in MEANINGS.strip().splitlines()]
    path = write(lines(*(event(row[1], cat=row[0]) for row in rows)))
    expected = sorted(["" if cell == "-" else cell for cell in row] for row in rows)
    assert rows_of(pfw, path, "cat,name,layer,activity,io_kind") == expected


def test_counters_have_no_layer_but_aggregates_do(pfw, write):
    text = lines(
        event("load", dur=None, cat="compute", ph="C", value=1),
        event("read", dur=None, ph="C", dft_cnt=2, dur_sum=5),
    )
    expected = [["load", "", ""], ["read", "posix", "io"]]
    assert rows_of(pfw, write(text), "name,layer,activity") == expected


def test_bytes_of_stream_calls(pfw, write):
    calls = [
        ("getdelim", {"ret": 80}, "80"),
        ("getline", {"ret": -1}, "0"),
        ("vfprintf", {"ret": 12}, "12"),
        ("fscanf", {"ret": 2}, ""),
        ("puts", {"s_len": 5, "ret": 1}, "6"),
        ("putchar", {"ret": 65}, "1"),
        ("getw", {"ret": -7}, "4"),
        ("fgets", {"num": 100}, "0"),
    ]
    path = write(lines(*(event(name, cat="STDIO", **args) for name, args, _ in calls)))
    assert rows_of(pfw, path, "name,bytes") == sorted([name, size] for name, _, size in calls)


def test_getline_reads(pfw):
    assert examine(pfw, CASES / "recorded/getline")["bytes_read"] == 40_000_000


def test_a_copy_reads_its_source(pfw):
    files = {row["file"]: row for row in examine(pfw, CASES / "recorded/copy")["by_file"]}
    source = files["/data/input.bin"]
    assert (source["bytes_read"], source["bytes_written"]) == (32 * MIB, 0)


def test_the_end_of_a_file_is_no_failure(pfw):
    assert examine(pfw, CASES / "recorded/eof")["scopes"]["all"]["failed_calls"] == 0


def test_a_second_open_does_not_rewind_the_first(pfw):
    result = examine(pfw, CASES / "recorded/peek", "diagnose")
    assert result["analysis"]["bytes_read"] == 32 * MIB
    assert not [found for found in result["findings"] if "read" in found["rule"]]


@pytest.mark.parametrize(("name", "seconds"), [("hdf5.pfw", 9.0), ("unknown-call.pfw", 8.9)])
def test_library_and_formatted_calls_are_io_time(pfw, name, seconds):
    result = examine(pfw, CASES / "made" / name, "diagnose")
    assert result["analysis"]["scopes"]["all"]["busy_time_s"] == pytest.approx(seconds, abs=0.001)
    assert result["verdict"] != "not_io_bound"


def test_a_kernel_is_compute_and_mpi_bookkeeping_is_not(pfw):
    def unoverlapped(name):
        return examine(pfw, CASES / "made" / name)["scopes"]["all"]["unoverlapped_time_s"]

    assert unoverlapped("cuda.pfw")["max"] == 0
    assert unoverlapped("mpi.pfw") is None


@pytest.mark.parametrize("path", ["/data/out", "/tmp/out"])
@pytest.mark.parametrize(
    "outer",
    [
        [("h5d", "H5Dwrite")],
        [("MPIIO", "MPI_File_write")],
        [("h5d", "H5Dwrite"), ("h5f", "H5FDwrite"), ("MPIIO", "MPI_File_write_at")],
    ],
)
def test_a_library_gives_way_to_the_calls_inside_it(pfw, write, outer, path):
    rank = Rank(0)
    for depth, (cat, name) in enumerate(outer):
        rank.span(name, SECOND - 2 * depth * MS, cat, at=depth * MS, ret=0, count=MIB)
    rank.call("write", path, 100 * MS, at=200 * MS, ret=MIB)
    rank.call("write", path, 100 * MS, at=600 * MS, ret=MIB)
    rank.span("H5Pclose", 0, "h5p")
    trace = write(rank.finish())
    result = examine(pfw, trace)
    total = result["scopes"]["all"]
    assert (total["write"]["calls"], total["bytes_written"]) == (2, 2 * MIB)
    assert (total["summed_time_s"], total["busy_time_s"]) == (1, 1)
    first = result["by_file"][0]
    assert (first["file"], first["calls"], first["time_s"]) == (path, 2, 1)
    assert sum(row["time_s"] for row in result["by_layer"]) == pytest.approx(1)
    assert "nan" not in pfw("diagnose", trace, "--no-index").stdout
    assert pfw("count", trace, "--no-index", "--preset", "io").stdout.split() == ["2"]


def test_a_stream_stands_for_the_write_that_empties_its_buffer(pfw, write):
    rank = Rank(0)
    rank.call("fwrite", "out", MS, times=4, ret=1024, size=1)
    rank.call("write", "out", 500, at=3 * MS + 100, ret=4096)
    total = examine(pfw, write(rank.finish()))["scopes"]["all"]
    assert (total["calls"], total["bytes_written"], total["summed_time_s"]) == (4, 4096, 0.004)


def test_neighbours_and_other_threads_are_not_inside(pfw, write):
    rank = Rank(0)
    rank.call("write", "out", 0, at=0, ret=1)
    rank.call("fwrite", "out", MS, at=0, ret=10, size=1)
    rank.call("write", "out", 10, at=100, tid=2, ret=100)
    rank.call("write", "out", 0, at=MS, ret=1000)
    total = examine(pfw, write(rank.finish()))["scopes"]["all"]
    assert (total["calls"], total["bytes_written"]) == (4, 1111)


def test_an_unquoted_hexadecimal_number_is_repaired(pfw):
    result = pfw("view", CASES / "made/hex-literal.json", "--no-index", "-q", "exists(Stream)")
    assert json.loads(result.stdout)["args"] == {"Stream": "0x262ca50"}
    assert "1 record repaired" in result.stderr


@pytest.mark.parametrize("name", ["method7", "reserved-flag", "header-crc"])
def test_a_bad_gzip_header_is_damage(pfw, name):
    result = pfw("validate", CASES / f"made/{name}.pfw.gz", check=False)
    assert (result.returncode, "DAMAGED" in result.stdout) == (1, True)


def test_the_empty_file_of_a_fork_is_no_damage(pfw):
    run = CASES / "recorded/workflow"
    assert pfw("count", run, "--strict").stderr == ""
    assert pfw("validate", run).stdout.endswith(" 0 damaged\n")
    assert "damaged" not in {caveat["kind"] for caveat in examine(pfw, run)["health"]}


BEGUN = lines(metadata("PR", "rank", 0), event("start", cat="dftracer"), event("read", ret=1))


@pytest.mark.parametrize("data", [b"", BEGUN, gz(BEGUN)[:-12]], ids=["empty", "no end", "cut"])
def test_only_a_recent_unfinished_file_may_be_of_a_running_job(pfw, write, data):
    path = write(data)

    def mentions():
        report = pfw("validate", path, check=False).stdout
        health = " ".join(caveat["message"] for caveat in examine(pfw, path)["health"])
        return RUNNING in report, RUNNING in health

    assert mentions() == (True, True)
    os.utime(path, (time.time() - 3600,) * 2)
    assert mentions() == (False, False)

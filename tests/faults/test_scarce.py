"""Building the index where the system is short of something that RocksDB expects."""

import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.index import Run, explained, sample


def from_index(pfw, traces, store):
    result = pfw("count", traces, "--index-dir", store, "--no-auto-index", "--explain")
    assert result.stdout == "22\n"
    return explained(result).from_index


@pytest.mark.parametrize("fault", ["tasks:4", "tasks:9"])
def test_few_threads(pfw, injector, small_run, tmp_path, fault):
    log = tmp_path / "log"
    env = {"LD_PRELOAD": injector, "PFW_FAULT": fault, "PFW_FAULT_LOG": log}
    pfw("index", small_run, "--index-dir", tmp_path, "--threads=32", env=env)
    assert int(log.read_text().split()[0]) > 0, "no call was refused"
    assert from_index(pfw, small_run, tmp_path) == 2


def test_a_lack_of_descriptors_costs_the_store_nothing(pfw, small_run, tmp_path):
    model, outcomes = tmp_path / "model", set()
    pfw("index", small_run / "a.pfw.gz", "--index-dir", model)
    for most in range(5, 20):
        store = shutil.copytree(model, tmp_path / str(most))
        result = pfw(
            *("index", small_run / "b.pfw", "--index-dir", store),
            preexec_fn=lambda n=most: resource.setrlimit(resource.RLIMIT_NOFILE, (n, n)),
            check=False,
        )
        assert result.returncode == 0 or "Too many open files" in result.stderr, result.stderr
        assert from_index(pfw, small_run, store) >= (1 if result.returncode else 2), most
        outcomes.add(result.returncode)
    assert outcomes == {0, 1}


@pytest.mark.parametrize("most", [1, 3, 5])
def test_a_limit_on_processes(cluster, small_run, most):
    run = shutil.copytree(small_run, cluster.root / "run")
    run.chmod(0o777)

    def limited(*args):
        limit = resource.RLIMIT_NPROC, (most, most)
        user = cluster.stranger
        return user(*args, run, preexec_fn=lambda: resource.setrlimit(*limit), check=False)

    for _ in "without an index", "with one":
        counted, indexed = limited("count"), limited("index")
        assert (counted.returncode, counted.stdout) == (0, "22\n"), counted.stderr
        assert indexed.returncode == 0 or "ulimit -u" in indexed.stderr
        cluster.stranger("index", run)


def test_writers_on_nodes_that_do_not_share_flock(pfw, injector, tmp_path):
    run = Run(pfw, tmp_path / "run")
    paths = [run.put(f"{n}.pfw", sample(f"e{n}", 3000)) for n in range(8)]

    def index(path):
        log = tmp_path / f"{path.stem}.log"
        env = {"LD_PRELOAD": injector, "PFW_FAULT": "flock:0", "PFW_FAULT_LOG": log}
        pfw("index", path, env=env)
        assert int(log.read_text().split()[0]) > 0, "flock was not replaced"

    with ThreadPoolExecutor(len(paths)) as pool:
        list(pool.map(index, paths))
    run.check_indexed()

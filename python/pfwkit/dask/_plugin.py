"""The threads of the tasks on a worker."""

from typing import Any

from distributed import WorkerPlugin, get_worker

from pfwkit._source import Source
from pfwkit.runtime import Runtime, get_default_runtime, set_default_runtime


class DFTracerUtilsDaskWorkerPlugin(WorkerPlugin):
    """Gives each worker a Runtime, as worker.dftracer_utils_runtime and as its default.

    threads is the number for each task; 0 is every CPU. Without the plugin, a task of
    pfwkit.dask has one. io_threads is a hint with no effect.
    """

    name = "pfwkit-runtime"

    def __init__(self, threads: int = 0, io_threads: int = 0) -> None:
        Runtime(threads, io_threads)  # refuses bad values here, not on the workers
        self.threads = threads
        self.io_threads = io_threads

    def setup(self, worker: Any) -> None:
        """Install the runtime."""
        worker.dftracer_utils_runtime = Runtime(self.threads, self.io_threads)
        set_default_runtime(worker.dftracer_utils_runtime)

    def teardown(self, worker: Any) -> None:
        """Remove it, without waiting for what was submitted to it."""
        runtime = vars(worker).pop("dftracer_utils_runtime", None)
        if runtime is None:
            return
        if runtime is get_default_runtime():
            set_default_runtime(None)
        runtime.shutdown(wait=False)


def for_task(source: Source) -> Source:
    """With the threads of one task. Dask itself runs a task for each CPU."""
    try:
        runtime = getattr(get_worker(), "dftracer_utils_runtime", None)
    except ValueError:  # a local scheduler
        runtime = None
    return source._replace(threads=runtime.threads if runtime else 1)

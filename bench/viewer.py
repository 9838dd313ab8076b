"""Times pfw serve in Chromium: its first picture, and random views. Then upstream's viewer."""

import os
import re
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import traces
from entrants import install_upstream
from timing import BenchError, measure, print_goal
from tools import Tools
from traces import TraceSet

VIEWS = 200
_PATIENCE_MS = 900_000
_UPSTREAM_PATIENCE_MS = 60_000

# Half of the views have every rank as a strip, and half a screen of open threads. It gives for each
# the milliseconds until its slowest request was answered, and until it was painted.
_RANDOM_VIEWS = """async (count) => {
  const { change } = await import("./view.js"), { runs: [run] } = await import("./runs.js");
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const painted = () => new Promise((resolve) => new MutationObserver((_, observer) => {
    if (document.body.ariaBusy === "false") resolve(observer.disconnect());
  }).observe(document.body, { attributes: true }));
  const times = [];
  for (let i = 0; i < count; i++) {
    const whole = run.end - run.start, width = whole * 10 ** (-5 * random());
    const from = run.start + random() * (whole - width), fit = i % 2 === 0;
    const first = Math.floor(random() * (run.processes.length - 10));
    const open = fit ? [] : Array.from({ length: 10 }, (_, k) => `0.${first + k}`);
    change({ fit, open, scroll: 0 });
    if (!fit) (await import("./timeline.js")).reveal((row) => row.process === first);
    await painted();
    performance.clearResourceTimings();
    const start = performance.now();
    change({ from, to: from + width });
    await painted();
    const end = performance.now();
    await new Promise(requestAnimationFrame);
    const requests = performance.getEntriesByType("resource");
    times.push([Math.max(...requests.map((request) => request.duration)), end - start]);
  }
  return times;
}"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_bytes: int


def _usage_of(server: "subprocess.Popen[str]") -> Usage:
    ticks = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
    return Usage(sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) * 1024)


@contextmanager
def _running(argv: list[str], env: dict[str, str]) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=os.environ | env
    ) as server:
        try:
            yield server
        finally:
            server.terminate()


class _Bench:
    def __init__(self, tools: Tools, browser: Any) -> None:
        self._tools, self._browser = tools, browser
        self._cache = tools.sources.cache / "viewer-cache"

    @contextmanager
    def _page(self) -> Iterator[Any]:
        with self._browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
            page.set_default_timeout(_PATIENCE_MS)
            yield page

    def _load(self, maker: traces.Maker) -> TraceSet:
        """With an empty cache. The timeline of a job that may still be running is not kept."""
        data = traces.load(maker, self._tools.sources)
        for path in data.files:
            if path.stat().st_mtime > time.time() - 600:
                os.utime(path, (time.time() - 600,) * 2)
        shutil.rmtree(self._cache, ignore_errors=True)
        return data

    @contextmanager
    def _shown(self, data: TraceSet) -> Iterator[tuple[Any, "subprocess.Popen[str]", float]]:
        """The page, the server, and the seconds from starting that to the first picture."""
        argv = [
            str(self._tools.sources.pfw),
            "serve",
            "--no-browser",
            "--port=0",
            "-t2",
            str(data.directory),
        ]
        with self._page() as page:
            start = time.perf_counter()
            with _running(
                argv, {"PFW_CACHE_DIR": str(self._cache), "PFW_CACHE_SIZE": "8GiB"}
            ) as server:
                assert server.stdout
                page.goto(server.stdout.readline().strip())
                page.wait_for_selector("body[aria-busy=false]", state="attached")
                yield page, server, time.perf_counter() - start
                if problem := page.inner_text("#problem"):
                    raise BenchError(problem)

    def _first(self, data: TraceSet) -> tuple[float, Usage]:
        with self._shown(data) as (_, server, seconds):
            return seconds, _usage_of(server)

    def first_picture(self) -> None:
        data = self._load(traces.ranks)
        (floor,) = measure([self._tools.inflate(data, 2)], 3)
        cold = statistics.median(self._first(self._load(traces.ranks))[0] for _ in range(3))
        warm = statistics.median(self._first(data)[0] for _ in range(3))
        ratio = cold / floor.median
        print_goal(
            f"first picture in {cold:.2f} s, {ratio:.1f} times inflating", "at most 8", ratio <= 8
        )
        print_goal(f"once built, in {warm:.2f} s", "within 1 s", warm <= 1)

    def views(self, maker: traces.Maker) -> None:
        data = self._load(maker)
        with self._shown(data) as (page, server, seconds):
            print(f"  {maker.__name__}: first picture in {seconds:.1f} s")
            answered, painted = zip(*page.evaluate(_RANDOM_VIEWS, VIEWS), strict=True)
            peak = _usage_of(server).peak_bytes
            pyramid = page.evaluate("import('./runs.js').then(({runs}) => runs[0].pyramid_bytes)")
        for name, times, goal in ("answered", answered, 50), ("painted", painted, 150):
            most = statistics.quantiles(times, n=20)[-1]
            print_goal(f"95% of views {name} in {most:.0f} ms", f"{goal} ms", most <= goal)
        print_goal(f"the server peaks at {peak / 1e6:.0f} MB", "under 1 GB", peak < 1e9)
        whole = sum(path.stat().st_size for path in self._cache.glob("*/timeline-*"))
        index = (
            sum(path.stat().st_size for path in self._cache.rglob("*") if path.is_file()) - whole
        )
        figure = f"the pyramid is {pyramid / index:.1%} of the index, and all {whole / index:.0%}"
        print_goal(figure, "at most 10% for the pyramid", pyramid <= index / 10)

    def beside_upstream(self) -> None:
        from playwright.sync_api import TimeoutError as PageTimeout

        data = self._load(traces.two_million)
        results = {"pfw serve": self._first(data)}
        programs, version = install_upstream(self._tools.sources.cache, "upstream")
        shutil.rmtree(self._cache)
        copy = shutil.copytree(data.directory, self._cache)  # it writes beside the traces
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [
            str(programs / "dftracer_server"),
            "-d",
            str(copy),
            "-b",
            "127.0.0.1",
            "-p",
            str(port),
        ]
        with self._page() as page, _running(argv, {}) as server:
            start = time.perf_counter()
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            name = f"dftracer_server {version}"
            try:
                url = f"http://127.0.0.1:{port}/"
                page.goto(url, wait_until="networkidle", timeout=_UPSTREAM_PATIENCE_MS)
            except PageTimeout:
                name += ", still loading"
            # Playwright calls a page idle half a second after its last request.
            results[name] = time.perf_counter() - start - 0.5, _usage_of(server)
            server.kill()  # one that hangs ignores SIGTERM
        for name, (seconds, usage) in results.items():
            print(
                f"  {name:<24} 2 million events in {seconds:.1f} s, "
                f"{usage.cpu_seconds:.1f} CPU seconds, {usage.peak_bytes / 1e6:.0f} MB"
            )


def run(tools: Tools) -> None:
    from playwright.sync_api import sync_playwright

    print("\nviewer: in Chromium at 1920 by 1080, on the same CPUs as the server", flush=True)
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        bench = _Bench(tools, browser)
        bench.first_picture()
        bench.views(traces.two_thousand_ranks)
        bench.views(traces.hundred_million)
        bench.beside_upstream()

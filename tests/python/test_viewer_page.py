"""The viewer in Chromium. No test may leave an error in its console."""

import gzip
import json
import math
import re
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.browser import chromium
from support.jobs import MIB, Rank, save
from support.package import put
from support.plots import HOSTILE, hostile_rank, straggler_job, training_job
from support.records import EPOCH, event, lines

import pfwkit

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")
pytestmark = pytest.mark.xdist_group("viewer")

FIXTURES = Path(__file__).parents[1] / "fixtures"
MS = 1_000_000
READ, COMPUTE, RANK_WAIT = (0x00, 0x72, 0xB2), (0x00, 0x9E, 0x73), (0xCC, 0x79, 0xA7)
INPUT_WAIT = (0xE6, 0x9F, 0x00)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


class Screen:
    """A page. Each step waits until it has been drawn."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        frames = (
            "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
        )
        self.page.evaluate(frames)
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")
        return self

    def _evaluate(self, module, function):
        return self.page.evaluate(f"import('./{module}.js').then({function})")

    @property
    def view(self):
        return self._evaluate("view", "m => m.view")

    @property
    def window(self):
        return self.view["from"], self.view["to"]

    @property
    def rows(self):
        return self._evaluate("stage", "m => m.stage.rows.map(({run, ...row}) => row)")

    def titles(self, kind="strip"):
        return [row["title"] for row in self.rows if row["kind"] == kind]

    def at(self, title, time, below=0):
        """The place of a time, in a row or in one further down."""
        rows = self.rows
        row = rows[[row["title"] for row in rows].index(title) + below]
        box = self.page.locator("#tracks").bounding_box()
        x = self._evaluate("stage", f"m => m.scale().x({time})")
        return box["x"] + x, box["y"] + row["top"] - self.view["scroll"] + row["height"] / 2

    def color(self, x, y, canvas="tracks"):
        script = """([x, y, id]) => {
            const canvas = document.getElementById(id), box = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, Math.floor(x - box.x), Math.floor(y - box.y), 1, 1, 0, 0, 1, 1);
            return [...copy.getImageData(0, 0, 1, 1).data] }"""
        *color, alpha = self.page.evaluate(script, [x, y, canvas])
        return tuple(color) if alpha == 255 else alpha

    def text(self, selector):
        return " ".join(self.page.locator(selector).inner_text().split())

    def click(self, *target):
        self.page.mouse.click(*target) if len(target) == 2 else self.page.locator(
            *target
        ).first.click()
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()
        return self

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        return self.settle()

    def hover(self, *place):
        self.page.mouse.move(*place)
        return self.text("#tooltip")

    def search(self, query):
        self.page.fill("#query", query)
        return self.press("Enter")


@pytest.fixture
def show(browser):
    logged, requested = [], []
    with ExitStack() as stack:

        def show(paths, baseline=None, place="", waits=True, **context):
            viewer = stack.enter_context(pfwkit.serve(paths, baseline, port=0))
            page = stack.enter_context(
                browser.new_page(viewport={"width": 1400, "height": 900}, **context)
            )
            page.set_default_timeout(120_000)
            page.on("console", lambda message: logged.append(message.text))
            page.on("pageerror", lambda error: logged.append(str(error)))
            page.on(
                "request", lambda request: requested.append(request.url.removeprefix(viewer.url))
            )
            page.goto(viewer.url + place)
            return Screen(page).settle() if waits else Screen(page)

        yield show
    assert logged == []
    assert not [url for url in requested if url.startswith("http")]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """Rank 0 reads from 1 to 31 ms, writes three times, and computes until 81.21 ms."""
    return save(tmp_path_factory.mktemp("training"), training_job())


@pytest.fixture
def screen(show, training):
    return show(training)


def test_the_first_picture(screen, training):
    found = pfwkit.diagnose(training)
    assert found["summary"] in screen.text("aside")
    assert screen.page.locator(".finding").count() == len(found["findings"])
    assert screen.titles() == [f"rank {number}" for number in range(4)]
    assert screen.titles("heading") == ["node · 4 processes"]
    assert screen.color(*screen.at("rank 0", 25 * MS, below=2)) == READ
    assert screen.color(*screen.at("rank 0", 70 * MS)) == COMPUTE
    assert screen.color(*screen.at("rank 3", 70 * MS)) != COMPUTE


def test_hovering(screen):
    assert "read 30 ms, from 1 ms" in screen.hover(*screen.at("rank 0", 20 * MS, below=2))
    assert "compute 100%" in screen.hover(*screen.at("rank 0", 50 * MS))
    rate = sum(3 / (0.03 * (number + 1)) for number in range(4))
    assert f"read {rate:.0f} MiB/s" in screen.hover(*screen.at("bandwidth", 20 * MS))
    assert "epoch 1" in screen.hover(*screen.at("epoch", 20 * MS))
    assert "step 1" in screen.hover(*screen.at("step", 60 * MS))


def test_a_click_shows_the_record_and_its_parents(screen):
    details = screen.click(*screen.at("rank 0", 20 * MS, below=2)).text("#details")
    for fact in (
        "Path /data/0.bin",
        f"Bytes {3 * MIB:,}",
        "Duration 30 ms",
        "Inside epoch",
        f'"ts":{EPOCH + 1000}',
    ):
        assert fact in details
    assert screen.click("#details .link").text("#details h2") == "epoch"
    assert screen.press("f").window == pytest.approx((0, 1.3 * 83.71 * MS))
    assert not screen.press("Escape").page.is_visible("#details")


def test_the_wheel_zooms_at_the_pointer(screen):
    x, y = screen.at("rank 1", 100 * MS)
    start, end = screen.window
    screen.page.mouse.move(x, y)
    screen.page.keyboard.down("Control")
    screen.page.mouse.wheel(0, -500)
    screen.page.keyboard.up("Control")
    first, last = screen.settle().window
    assert last - first == pytest.approx((end - start) / 4, abs=1)
    assert screen.at("rank 1", 100 * MS)[0] == pytest.approx(x, abs=4)
    screen.page.mouse.wheel(100, 0)
    assert screen.settle().window[0] > first


def test_wasd_and_dragging(screen):
    whole = screen.window
    start, end = screen.press("w", "w", "w").window
    assert end - start < 0.6 * whole[1]
    assert screen.press("d").window[0] > start
    moved = screen.window[0]
    assert screen.press("a").window[0] < moved
    before, middle = screen.window[0], sum(screen.window) // 2
    screen.page.keyboard.down("Shift")
    screen.drag(screen.at("rank 1", middle), screen.at("rank 1", middle + 20 * MS))
    screen.page.keyboard.up("Shift")
    assert screen.window[0] == pytest.approx(before - 20 * MS, abs=MS / 2)
    assert screen.press(*"ssssss").window == whole


def test_the_overview(screen):
    y = screen.page.locator("#overview").bounding_box()["y"] + 20
    x = {time: screen.at("rank 0", time * MS)[0] for time in (50, 75, 100, 175)}
    assert screen.drag((x[50], y), (x[100], y)).window == pytest.approx((50 * MS, 100 * MS), abs=MS)
    assert screen.drag((x[75], y), (x[175], y)).window == pytest.approx(
        (150 * MS, 200 * MS), abs=MS
    )


def test_the_ruler_down_to_nanoseconds(show, tmp_path):
    def record(name, ts, dur):
        return f'{{"name":"{name}","ph":"X","pid":1,"tid":1,"ts":{ts},"dur":{dur}}}\n'

    day = 86_400_000_000
    trace = put(
        tmp_path / "a.pfw",
        record("all", EPOCH, 2 * day) + record("tiny", f"{EPOCH + day}.007", "0.003"),
    )
    screen = show(trace, place=f"#from={day * 1000}&to={day * 1000 + 20}")
    ticks = screen.page.get_attribute("#ruler", "aria-label").replace("\u202f", "")
    assert ticks == "Ruler: " + ", ".join(f"86400.{ns:09} s" for ns in range(0, 21, 5))
    hovered = [
        screen.hover(*screen.at("main thread 1", day * 1000 + ns, below=1))
        for ns in (6, 7.5, 9.5, 11)
    ]
    assert ["tiny 3 ns" in text for text in hovered] == [False, True, True, False]


def test_merged_spans_look_merged_until_they_are_apart(show, tmp_path):
    rank = Rank(0)
    rank.call("read", "/data/a", 10, times=20_000, ret=1)
    screen = show(save(tmp_path, [rank]))
    x, y = screen.at("rank 0", 100 * MS, below=1)
    assert re.search(r"\d+ spans, merged", screen.hover(x, y))
    assert len({screen.color(x, y + step) for step in range(-3, 3)}) > 1
    screen.click(x, y).press("f")
    x, y = screen.at("rank 0", sum(screen.window) / 2, below=1)
    assert "read 10 µs" in screen.hover(x, y)
    assert {screen.color(x, y + step) for step in range(-3, 3)} == {READ}


def test_a_query_highlights_filters_and_steps_through_its_matches(screen):
    read, step = (screen.at("rank 0", time * MS, below=2) for time in (25, 70))
    assert (
        screen.search('name == "read" and dur > 20ms and rank < 2').text("#matches") == "3 matches"
    )
    assert screen.color(*read) == READ
    assert 0 < screen.color(*step) < 100
    found = [screen.press("Enter").view["span"]["start"] for _ in range(4)]
    second = (1000 + 60_000 + 210 + 50_000 + 2001 + 500 + 1000) * 1000
    assert found == [MS, MS, second, MS]
    assert screen.click("#previous").view["span"]["start"] == second
    screen.page.select_option("#mode", "filter")
    assert screen.click("#whole").titles() == ["rank 0", "rank 1"]
    assert screen.color(*screen.at("rank 0", 70 * MS, below=2)) == 0


def test_a_mistake_in_a_query(screen):
    assert "bad query at column 6" in screen.search("dur >> 3").text("#problem")
    assert 'no event has the field "nmae"' in screen.search('nmae == "read"').text("#problem")
    assert not screen.search("").page.is_visible("#problem")


def test_a_range_has_totals_a_flame_graph_and_an_export(screen):
    screen.drag(screen.at("rank 1", 5 * MS), screen.at("rank 1", 25 * MS))
    assert "read 4 300 ms 12 MiB" in screen.text("#details")
    assert "/data/3.bin 1 120 ms 3 MiB" in screen.click("#details >> text=File").text("#details")
    assert screen.click("#details >> text=Rank").page.locator(".totals tr").count() == 1 + 4
    assert screen.click("text=Flame graph >> visible=true").text(".flame") == "epoch read"
    with screen.page.expect_download() as download:
        screen.page.click("text=Export for Perfetto")
    events = json.loads(gzip.decompress(Path(download.value.path()).read_bytes()))["traceEvents"]
    assert sorted(e["name"] for e in events if e["ph"] == "X") == ["epoch"] * 4 + ["read"] * 4


def test_the_url_holds_the_view(screen, show, training):
    first = screen.view
    screen.search("dur > 5ms").click(*screen.at("rank 0", 20 * MS, below=2))
    chosen = screen.click(*screen.at("rank 2", 20 * MS)).press("f").view
    assert show(training, place="#" + screen.page.url.partition("#")[2]).view == chosen
    for _ in range(4):
        screen.page.go_back()
    assert screen.settle().view == first
    assert screen.page.input_value("#query") == ""
    assert (
        show(training, place="#from=x&open=9.9,0.77,y&span=5,1,1,1&sort=z").window == screen.window
    )


def test_the_keyboard_alone(screen):
    screen.page.focus("#scroller")
    down = [row["title"] for row in screen.rows].index("rank 0") + 1
    assert screen.press(*["ArrowDown"] * down).text("#spoken") == "rank 0, open"
    count = len(screen.rows)
    assert len(screen.press("Enter").rows) < count
    screen.press("ArrowRight", "ArrowDown", "ArrowDown", "Enter")
    assert screen.text("#details h2") == "step"
    assert screen.press("ArrowRight").text("#details h2") == "write"
    assert "Export" in screen.press("m").text("#details")
    assert screen.press("?").page.is_visible("#keys")
    screen.press("Escape", "/").page.keyboard.type("dur > 100ms")
    assert screen.press("Enter").text("#matches") == "5 matches"


def test_two_thousand_ranks_fit_and_the_late_one_stands_out(show, tmp_path):
    screen = show(save(tmp_path, straggler_job(2000, late=1234)))
    last = screen.rows[-1]
    assert last["top"] + last["height"] <= screen.page.locator("#scroller").bounding_box()["height"]
    assert sum(row.get("among", 0) for row in screen.rows) == 2000
    assert screen.color(*screen.at("rank 1234", 7 * MS)) == COMPUTE
    assert screen.color(*screen.at("rank 1234", 7 * MS, below=3)) == RANK_WAIT
    screen.page.select_option("#sort", "wait")
    assert screen.settle().titles()[-1] == "rank 1234"

    screen.click(".finding >> text=Late rank")
    assert screen.page.input_value("#query").startswith("rank == 1234")
    assert screen.window[1] - screen.window[0] < 20 * MS
    step = (sum(screen.window) // 2 // (10 * MS)) * 10 * MS
    assert "step 8 ms" in screen.hover(*screen.at("rank 1234", step + 7 * MS, below=1))
    screen.click("#fit").page.mouse.move(700, 500)
    screen.page.mouse.wheel(0, 900)
    screen.page.wait_for_function("() => document.getElementById('scroller').scrollTop > 800")
    assert screen.settle().view["scroll"] > 800


def test_sorting_by_io(screen):
    screen.page.select_option("#sort", "io")
    assert screen.settle().titles() == [f"rank {number}" for number in (3, 2, 1, 0)]


def test_a_finding_goes_to_its_worst_moment(show, tmp_path):
    rank = Rank(0)
    rank.compute(700_000)
    rank.call("write", "/out/log", 40, times=2000, ret=10)
    rank.compute(220_000)
    screen = show(save(tmp_path, [rank])).click(".finding >> text=Small writes")
    start, end = screen.window
    assert 680 * MS < start < 705 * MS < 775 * MS < end < 800 * MS
    assert screen.text("#matches") == "2,000 matches"


def test_workers_lie_under_their_rank_and_a_baseline_under_the_run(show):
    recorded = FIXTURES / "cases/recorded"
    screen = show(recorded / "loader-4-workers", recorded / "loader-1-worker")
    screen.page.wait_for_selector("text=2.0 times as fast")
    indents = [row["indent"] for row in screen.rows if row["kind"] == "strip"]
    assert indents == [0] + [1] * 8 + [0] + [1] * 2
    assert screen.window[1] == pytest.approx(4.5e9, rel=0.01)
    assert "baseline" in screen.search('name == "read"').text("#matches")


def test_the_critical_path(show):
    screen = show(FIXTURES / "scoreboard/clicks/slow")
    assert "anonymize p1" in screen.hover(*screen.at("critical path", 1000 * MS))


def test_a_counter(show, tmp_path):
    samples = [event("memory", EPOCH + ts, None, ph="C", used=ts + 5) for ts in (0, 1000)]
    screen = show(put(tmp_path / "a.pfw", lines(event("main", EPOCH, 2000), *samples)))
    assert screen.hover(*screen.at("memory: used", 1.5 * MS)) == "memory: used 1,005"


def test_a_running_job_is_reloaded(show, tmp_path):
    trace = put(tmp_path / "a.pfw", lines(event("first", EPOCH, 1000)))
    screen = show(trace)
    with trace.open("a") as file:
        file.write(lines(event("second", EPOCH + 1000, 4000)))
    assert (screen.window, screen.click("#reload").window) == ((0, MS), (0, 5 * MS))
    assert "second" in screen.hover(*screen.at(screen.titles("spans")[0], 3 * MS))


def test_reload_keeps_what_is_open_and_chosen(show, tmp_path):
    """The job gains an earlier start, a first process, and a span around the chosen one."""
    own = {"cat": "a:b", "pid": 7, "tid": 7}
    first = put(tmp_path / "a.pfw", lines(event("other", EPOCH, 3000, pid=5, tid=5)))
    second = put(tmp_path / "b.pfw", lines(event("x,%y", EPOCH + 1000, 1000, **own)))
    screen = show(tmp_path)
    screen.click(*screen.at(screen.titles()[0], MS)).click(*screen.at("main thread 7", 1.5 * MS))
    assert (screen.titles("spans"), screen.text("#details h2")) == (["main thread 7"], "x,%y")
    put(first, lines(event("new", EPOCH - 2000, 10, pid=3, tid=3)) + first.read_text())
    put(second, second.read_text() + lines(event("outer", EPOCH, 3000, **own)))
    screen.click("#reload")
    assert screen.titles("spans") == ["main thread 7", ""]
    assert "x,%y" in screen.text("#details h2")
    assert "Start 3 ms Duration 1 ms" in screen.text("#details")
    assert "Inside outer" in screen.text("#details")
    assert screen.view["span"]["lane"] == screen.rows[-1]["lanes"][0]


def test_keys_during_a_reload(screen, monkeypatch):
    from pfwkit._viewer import session

    begun, pressed, read = threading.Event(), threading.Event(), session.Run
    monkeypatch.setattr(
        session, "Run", lambda *args: (begun.set(), pressed.wait(60), read(*args))[2]
    )
    whole = screen.window
    screen.page.click("#reload")
    assert begun.wait(60)
    for key in "wm":
        screen.page.keyboard.press(key)
        screen.page.wait_for_timeout(200)
    zoomed = screen.window
    pressed.set()
    assert screen.settle().window == zoomed != whole
    assert "Events" in screen.text("#details")
    assert not screen.page.is_visible("#problem")


def test_a_step_has_nothing_of_its_neighbours(show, tmp_path):
    steps = [event(f"ProfilerStep#{n}", EPOCH + 1000 * n, 1000, cat="app") for n in range(1, 6)]
    screen = show(put(tmp_path / "a.pfw", lines(*steps)))
    details = screen.click(*screen.at("step", 1.5 * MS)).text("#details")
    assert re.findall(r"ProfilerStep#\d", details) == ["ProfilerStep#2"]
    assert "not clipped" in details


def test_a_late_rank_that_is_inferred_goes_to_the_longest_step(show, pfw):
    traces = FIXTURES / "scoreboard/contacts/slow"
    steps = json.loads(pfw("analyze", traces, "--table", "by_step", "--json").stdout)
    screen = show(traces).click(".finding >> text=Late rank")
    start, end = screen.window
    longest = max(step["longest_s"] for step in steps) * 1e9
    assert longest < end - start < 2 * longest
    assert "means over the ranks" in screen.text("aside")


def test_inferred_starvation_is_in_the_overview_and_has_a_moment(show):
    screen = show(FIXTURES / "scoreboard/lookup/slow")
    box = screen.page.locator("#overview").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    assert [screen.color(x + step, y, "overview") for step in range(8)].count(INPUT_WAIT) == 6
    whole = screen.window[1]
    start, end = screen.click(".finding >> text=Input starvation").window
    assert end - start == pytest.approx(whole / 10, rel=0.01)


def fail_once(screen, question):
    """The page's next such request fails, with nothing in the console."""
    script = """(question) => {
        const real = fetch;
        window.fetch = (url, options) => {
            if (!url.includes(`/${question}?`)) return real(url, options);
            window.fetch = real;
            return Promise.resolve(new Response("the disk is gone", {status: 500}));
        } }"""
    screen.page.evaluate(script, question)


def test_a_search_that_fails_leaves_no_query_in_force(screen):
    step = screen.at("rank 0", 70 * MS, below=2)
    plain = screen.color(*step)
    assert screen.search('name == "read"').color(*step) != plain
    fail_once(screen, "matches")
    assert screen.search("dur > 100ms").text("#problem") == "the disk is gone"
    assert (screen.text("#matches"), screen.page.is_disabled("#next")) == ("", True)
    assert screen.color(*screen.at("rank 0", 70 * MS, below=2)) == plain
    assert screen.press("Enter").text("#matches") == "5 matches"


@pytest.mark.parametrize(("question", "key"), [("records", "f"), ("totals", "m")])
def test_details_that_fail_say_so(screen, question, key):
    fail_once(screen, question)
    details = screen.click(*screen.at("rank 0", 20 * MS, below=2)).press(key).text("#details")
    assert ("the disk is gone" in details, "Reading" in details) == (True, False)
    details = screen.click("text=Try again").text("#details")
    assert ("the disk is gone" in details, "3 MiB" in details) == (False, question == "records")


def test_matches_in_the_baseline_follow_those_of_the_run(show, tmp_path):
    after = put(tmp_path / "after.pfw", lines(event("both", EPOCH, 10)))
    before = put(
        tmp_path / "before.pfw", lines(event("both", EPOCH, 9), event("old", EPOCH + 9, 5))
    )
    screen = show(after, before)

    def chosen(button):
        span = screen.click(button).view["span"]
        return span["run"], span["name"]

    screen.search('name == "old"')
    assert chosen("#next") == (1, "old")
    screen.search("dur > 0")
    order = [(0, "both"), (1, "both"), (1, "old")]
    assert [chosen("#next") for _ in order] == order
    assert [chosen("#previous") for _ in order] == [order[1], order[0], order[2]]


def test_enter_during_a_search_waits_for_it(show, tmp_path, monkeypatch):
    from pfwkit._viewer.run import Run

    pressed, select = threading.Event(), Run.selection
    monkeypatch.setattr(Run, "selection", lambda *args: (pressed.wait(60), select(*args))[1])
    instants = [event(name, EPOCH + 5, 0) for name in "abc"]
    screen = show(put(tmp_path / "a.pfw", lines(event("main", EPOCH, 10), *instants)))
    screen.page.fill("#query", "dur == 0")
    for _ in range(3):
        screen.page.keyboard.press("Enter")
    pressed.set()
    assert screen.settle().view["span"]["nth"] == 1
    seen = [screen.press(*keys).text("#details h2") for keys in (["Escape"], ["n"], ["n"])]
    assert sorted(seen) == ["a", "b", "c"]


def test_untraced_spans_point_to_compute(show, tmp_path):
    screen = show(put(tmp_path / "a.pfw", lines(event("solve", EPOCH, 1000, cat="app"))))
    assert "--compute" in screen.hover(*screen.at(screen.titles()[0], MS / 2))
    assert "Name those that compute" in screen.text("aside")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colour_of_io_is_like_no_other(show, training, scheme):
    colors = show(training, color_scheme=scheme)._evaluate("colors", "m => m.rgb")
    for name in "read", "write", "metadata", "unseen_io", "untraced", "paper":
        assert math.dist(colors["io"], colors[name]) > 60


def test_progress_while_it_reads(show, training, monkeypatch):
    from pfwkit._messages import current_observer
    from pfwkit._viewer import session

    seen, read = threading.Event(), session.Run

    def slowly(*args):
        current_observer().progress(2, 5)
        seen.wait(60)
        return read(*args)

    monkeypatch.setattr(session, "Run", slowly)
    screen = show(training, waits=False)
    screen.page.wait_for_selector("text=pass 1, 40%")
    seen.set()
    assert not screen.settle().page.is_visible("#loading")


def test_light_and_dark(show, training):
    screen = show(training, color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    assert screen.page.evaluate(paper) == "rgb(20, 24, 29)"
    assert screen.color(*screen.at("rank 0", 25 * MS, below=2)) != READ
    screen.click("#theme").page.reload()
    assert screen.settle().page.evaluate(paper) == "rgb(255, 255, 255)"
    assert screen.color(*screen.at("rank 0", 25 * MS, below=2)) == READ


def test_names_stay_text(show, tmp_path):
    screen = show(save(tmp_path, [hostile_rank(0)]))
    place = screen.at("rank 0", 8 * MS, below=2)
    assert HOSTILE in screen.hover(*place)
    assert '"dur":9000' in screen.click(*place).text("#details")
    assert HOSTILE in screen.press("Escape", "m").click("#details >> text=File").text("#details")
    assert HOSTILE in screen.click("text=Flame graph >> visible=true").text(".flame")
    assert screen.page.locator("img").count() == 0

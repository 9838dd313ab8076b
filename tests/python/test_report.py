"""The HTML report and HTML charts, also in a browser."""

import re
import shutil
import sys
from contextlib import contextmanager

import pytest
from support.jobs import MS, Rank, save
from support.plots import HOSTILE, SPELLED, hostile_rank, training_job
from support.records import event, lines

import pfwkit
from pfwkit._drawing import commands

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

DOMAIN = "(chart, scale) => chart.view.scale(scale).domain()"


@pytest.fixture(scope="module")
def opened():
    """with opened(path) as page: in Chromium, offline. It may log and request nothing."""
    api = pytest.importorskip("playwright.sync_api", reason="`make browser` installs Playwright")
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("`make browser` installs Chromium")
    # Keeps the browser's own services off the network too.
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--disable-gpu",
        "--disable-software-rasterizer",
    ]
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        context = browser.new_context(offline=True, viewport={"width": 1200, "height": 900})
        context.set_default_timeout(120_000)

        @contextmanager
        def open_page(path):
            page, logged, requested = context.new_page(), [], []
            page.on("console", lambda message: logged.append(message.text))
            page.on("pageerror", lambda error: logged.append(str(error)))
            page.on("request", lambda request: requested.append(request.url))
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-drawn]")
            yield page
            page.close()
            assert (logged, requested) == ([], [path.as_uri()])

        yield open_page
        browser.close()


def zoom_in(page, title, scale="x"):
    """Turns the wheel over a chart, and returns a scale's range of values before and after."""
    chart = page.locator(f".chart[aria-label='{title}']")
    chart.scroll_into_view_if_needed()
    box, before = chart.bounding_box(), chart.evaluate(DOMAIN, scale)
    page.mouse.move(box["x"] + 300, box["y"] + 130)
    page.mouse.wheel(0, -800)
    zoomed = "chart => Object.keys(chart.view.signal('zoom')).length"
    page.wait_for_function(zoomed, arg=chart.element_handle())
    return before, chart.evaluate(DOMAIN, scale)


def column(page, table, number):
    return page.locator(f"table[aria-label='{table}'] td:nth-child({number})").all_inner_texts()


def test_report_in_a_browser(opened, tmp_path):
    ranks = [*training_job(read_us=300), hostile_rank(4)]
    before, after = save(tmp_path / "before", training_job()), save(tmp_path / "<img src=x>", ranks)
    query = 'name != "</code><img src=x>"'
    found = pfwkit.diagnose(after, before, query=query)
    path = pfwkit.report(after, tmp_path / "r.html", before, title=HOSTILE, query=query, buckets=20)
    assert "\x1b" not in path.read_text()
    with opened(path) as page:
        sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
        assert sections == ["verdict", "findings", "changes", "health", "charts", "tables"]
        assert page.inner_text(".verdict") == found["summary"]
        assert page.locator("#findings article").count() == len(found["findings"]) > 0
        assert found["baseline"]["summary"] in page.inner_text("#changes")
        statuses = [change["status"] for change in found["changes"]]
        assert column(page, "Findings before and after", 2) == statuses
        assert page.locator(".chart > svg, .chart > canvas").count() == 8 + 3

        job_ms = max(rank.now for rank in ranks) / MS
        for title, scale, end in [
            ("Bandwidth before and after", "x", max(rank.now for rank in training_job()) / MS),
            ("I/O over time", "x", job_ms),
            ("I/O time by rank and time", "concat_0_x", job_ms),  # the totals follow the cells
            ("Phases", "x", 2.5),
        ]:
            whole, part = zoom_in(page, title, scale)
            assert whole[0] < part[0] < part[1] < whole[1] == pytest.approx(end)

        bars = page.locator(".chart[aria-label='Top files'] .mark-rect path")
        place = [row["file"] for row in found["analysis"]["by_file"]].index(HOSTILE)
        rows = bars.evaluate_all("all => all.map(bar => parseInt(bar.__data__.datum.row))")
        bars.nth(rows.index(place)).hover()
        assert SPELLED in page.inner_text("#vg-tooltip-element.visible")
        assert page.title() == page.inner_text("h1") == SPELLED
        assert SPELLED in column(page, "Files", 1)
        assert SPELLED in column(page, "Hosts", 1)
        assert SPELLED in page.text_content("#findings")
        assert page.locator("img").count() == 0

        written = [*["8 KiB"] * 4, "2.34 KiB", *["0 B"] * 6]
        for expected in (written, written[::-1]):
            page.locator("table[aria-label='Files'] th", has_text="Written").click()
            assert column(page, "Files", 6) == expected


def test_chart_in_a_browser(opened, tmp_path):
    run = save(tmp_path / "run", [hostile_rank(0)])
    pfwkit.plot(run, "flame", tmp_path / "f.html", title=HOSTILE)
    with opened(tmp_path / "f.html") as page:
        assert page.title() == SPELLED
        assert page.locator("svg text").all_text_contents().count(SPELLED) == 2
        assert page.locator("img").count() == 0


def crowded_job(folder):
    """Every list is past its bound, every bucket is busy, and names grow most when escaped."""
    ranks = [Rank(number, host=f"{number}{'<' * 100}") for number in range(510)]
    for rank in ranks:
        letters = "".join("abcdefghij"[int(digit)] for digit in str(rank.number))
        path = f"/{folder.name}{letters}{'<' * 400}"
        rank.call("open", path, 17, ret=3)
        rank.call("read", path, 1_234_567 + 7 * rank.number, ret=4 ** (rank.number % 20) + 12_345)
        rank.call("write", path, 1_234_567, at=0, tid=2, ret=7_654_321 + rank.number)
        rank.span("work", 1_001, path)
    for number in range(510):
        ranks[0].span("epoch", 1_777, at=2_000 * number, tid=3)
    return save(folder, ranks)


def test_the_largest_report_is_under_5_mb(tmp_path):
    after, before = crowded_job(tmp_path / "after"), crowded_job(tmp_path / "before")
    report = pfwkit.report(after, tmp_path / "r.html", before, top=100, preset="dlio")
    assert 3e6 < report.stat().st_size < 5e6
    assert "The first 500 of 510." in report.read_text()


def test_unknown_figures_are_not_zero(tmp_path):
    def words_of(*events):
        (tmp_path / "t.pfw").write_text(lines(*events))
        page = pfwkit.report(tmp_path / "t.pfw", tmp_path / "r.html", buckets=2).read_text()
        return " ".join(re.sub("<[^>]*>", " ", page.split("</main>")[0]).split())

    words = words_of(event("read", 0, 10))
    assert "Files unknown I/O calls 1" in words
    assert "application unknown 1 unknown unknown" in words  # files, calls, failed, read
    words = words_of(event("read", 0, 10, fname="/d/a", ret=5), event("read", 10, 9, fname="/d/b"))
    assert "Read at least 5 B" in words
    assert words.count("Read, at least") == 4


def test_a_run_without_phases_gets_no_empty_panel(tmp_path):
    """Vega logs a warning for one."""
    after = pfwkit.analyze(save(tmp_path, training_job()))
    from pfwkit._drawing import timelines

    drawing = timelines.phases({"before": after | {"phases": 0, "by_phase": []}, "after": after})
    assert [panel.title for panel in drawing.chart.vconcat] == ["after"]
    assert "The run before has no phases." in drawing.notes


def test_an_unreadable_trace_and_an_empty_selection_show(tmp_path, monkeypatch, capfd):
    """The command runs in this process, since each new one takes seconds to bundle Vega."""
    (save(tmp_path / "run", training_job()) / "bad.pfw").write_text("no trace\n")
    monkeypatch.chdir(tmp_path)
    line = ["pfw-report", "run", "--baseline", "run/job-1.pfw", "-q", "dur > 9s"]
    monkeypatch.setattr(sys, "argv", line)
    assert commands._report() == 1
    assert "bad.pfw" in capfd.readouterr().err
    page = (tmp_path / "report.html").read_text()
    assert 'verdict cannot_tell">Cannot tell' in page
    assert "<b>Before</b> (run/job-1.pfw): Cannot tell" in page
    assert "1 of 5 traces could not be read" in page
    assert page.count("Nothing to plot: no event was selected.") == 8

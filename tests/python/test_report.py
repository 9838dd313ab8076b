"""The HTML report and HTML charts, also in a browser."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.browser import chromium
from support.jobs import MIB, MS, Rank, save
from support.plots import HOSTILE, SPELLED, hostile_rank, loader_job, training_job
from support.records import event, lines

import pfwkit
from pfwkit._drawing import commands

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

RECORDED = Path(__file__).parents[1] / "fixtures/cases/recorded"
DOMAIN = "(chart, scale) => chart.view.scale(scale).domain()"


@pytest.fixture(scope="module")
def opened():
    """with opened(path) as page: in Chromium, offline. It may log and request nothing."""
    with chromium() as browser:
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
    keywords = {"title": HOSTILE, "query": query, "buckets": 20, "all": True}
    path = pfwkit.report(after, tmp_path / "r.html", before, **keywords)
    assert "\x1b" not in path.read_text()
    with opened(path) as page:
        sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
        assert sections == [
            "verdict",
            "budget",
            "changes",
            "findings",
            "health",
            "charts",
            "tables",
        ]
        assert page.inner_text(".verdict") == found["summary"]
        assert page.locator("#findings article").count() == len(found["findings"]) > 0
        assert found["baseline"]["headline"] in page.inner_text("#changes")
        listed = [column(page, f"{of} before and after", 1) for of in ("Findings", "Minor notes")]
        assert sorted(listed[0] + listed[1]) == sorted(row["title"] for row in found["changes"])
        assert page.locator(".chart > svg, .chart > canvas").count() == 3 + 3 + 8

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


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true").all_inner_texts()


def test_the_report_leads_with_the_speedup_and_folds_the_rest(opened, tmp_path):
    """Six steps compute for 1 ms each. The fix cuts 9 ms waits to 10 µs, but adds 2 ms of I/O."""
    slow, fixed = loader_job(2, [9_000] * 6), loader_job(2, [10] * 6)
    for ranks, reading in (slow, 0), (fixed, 2_000):
        for rank in ranks:
            rank.call("read", "/d/f", reading, ret=MIB)
    before, after = save(tmp_path / "before", slow), save(tmp_path / "after", fixed)
    with opened(pfwkit.report(after, tmp_path / "r.html", before, buckets=20)) as page:
        speedup, headline = shown(page, ".lead")
        assert speedup == "7.4 times as fast: 60.0 ms to 8.06 ms, same bytes."
        assert headline.startswith("I/O is the bottleneck: the job waits 2.00 ms of 8.06 ms")
        table = "Findings before and after"
        changes = dict(zip(column(page, table, 1), column(page, table, 2), strict=True))
        assert changes["Input starvation"] == "better: gone"
        assert changes["Blocking I/O"].startswith("worse")
        card = page.locator("#findings article", has_text="Blocking I/O")
        assert card.locator(".badge.worse").inner_text() == changes["Blocking I/O"]
        assert shown(page, "#budget h3") == ["Time budget by rank", "Time budget by step"]
        assert page.locator("#budget .chart").nth(1).bounding_box()["y"] < 900
        whole, part = zoom_in(page, "Time budget by step")
        assert whole[0] < part[0] < part[1] < whole[1] == 6.5

        assert shown(page, "#findings li") == shown(page, "#tables table") == []
        page.get_by_text("Rules not evaluated").click()
        assert any(line.startswith("critical_path") for line in shown(page, "#findings li"))
        page.get_by_text("Transfer sizes", exact=True).click()
        assert page.locator(".chart[aria-label='Transfer sizes'] svg").bounding_box()["width"] > 600
        assert page.evaluate("document.documentElement.scrollHeight") < 4_000


def test_the_critical_path_in_a_browser(opened, tmp_path):
    path = pfwkit.report(RECORDED / "workflow", tmp_path / "r.html", index_dir=tmp_path)
    with opened(path) as page:
        assert shown(page, "#budget h3") == ["Critical path", "Time budget by process"]
        labels = page.locator(".chart[aria-label='Critical path'] text").all_text_contents()
        assert re.findall(r"stage\.py (\w+)", " ".join(labels)) == ["sim", "slow", "merge"]


def test_minor_notes_are_folded(opened, tmp_path):
    rank = Rank(0)
    rank.call("read", "/d/f", 1, times=20, ret=1)
    rank.compute(100 * MS)
    with opened(pfwkit.report(save(tmp_path / "run", [rank]), tmp_path / "r.html")) as page:
        assert shown(page, "#findings article") == []
        page.get_by_text("Minor notes").click()
        assert any("Small reads" in card for card in shown(page, "#findings article"))


def test_the_report_says_which_run_it_took(tmp_path):
    first, second = Rank(0), Rank(0, now=3_600_000 * MS)
    for name, rank, dur in ("a", first, 5 * MS), ("b", second, 7 * MS):
        rank.call("read", "/d/f", dur, ret=MIB)
        save(tmp_path / "runs" / name, [rank])
    for keywords, words, time in [({}, "Run 2 of 2, the latest", 7), ({"run": 1}, "Run 1 of 2", 5)]:
        page = pfwkit.report(tmp_path / "runs", tmp_path / "r.html", **keywords).read_text()
        top = page[page.index('id="verdict"') : page.index("<nav>")]
        assert f"{words}: I/O is the bottleneck: the job waits {time}.00 ms" in top
        assert "--run chooses" in top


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
    assert "The runs cannot be compared" in page

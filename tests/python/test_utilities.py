"""The utilities, under both package names. tests/diff checks the figures in depth."""

import importlib
import inspect
import json
import random

import pytest
from support import analysis
from support.records import event, gz, lines

import pfwkit

BASE_COLUMNS = [
    "batch_type",
    "cat",
    "name",
    "pid",
    "tid",
    "hhash",
    "fhash",
    "time_bucket",
    "count",
    "dur_total",
    "dur_min",
    "dur_max",
    "dur_mean",
    "dur_std",
    "size_total",
    "size_min",
    "size_max",
    "size_mean",
    "size_std",
    "ts",
    "te",
]


@pytest.fixture(params=["pfwkit", "dftracer.utils"])
def utilities(request):
    return importlib.import_module(f"{request.param}.utilities")


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Goes to a folder with traces/trace.pfw.gz, and slower/ in which reads take longer."""
    monkeypatch.chdir(tmp_path)
    for name, slow in ("slower", "read"), ("traces", None):
        texts = analysis.random_run(random.Random(1), files=1, slow=slow)
        (tmp_path / name).mkdir()
        (tmp_path / name / "trace.pfw.gz").write_bytes(gz(texts["t0.pfw"]))
    return analysis.frame_of(texts)


def test_aggregator(utilities, frame, pyarrow):
    agg = utilities.AggregatorUtility(pfwkit.Runtime(2))
    table = pyarrow.table(agg.process("./traces", time_interval_ms=1000.0))
    keys = ["cat", "name", "tid", "fhash", "time_bucket"]
    assert table.column_names == BASE_COLUMNS
    assert table.num_rows == len(analysis.groups_of(analysis.with_buckets(frame, 10**6), keys))
    kinds = {str(table.schema.field(name).type) for name in ("pid", "count", "size_min", "te")}
    assert kinds == {"uint64"}

    with pytest.warns(pfwkit.TraceWarning, match='"ops"'):
        wide = agg.process(
            "./traces", custom_metric_fields=["bytes", "ops"], compute_percentiles=True
        )
    rows = wide.to_pandas()
    assert rows.size_total.sum() == sum(frame.bytes.dropna())
    assert rows.bytes_total.isna().all()
    assert rows.ops_mean.isna().all()
    assert ((rows.dur_min <= rows.dur_p50) & (rows.dur_p99 <= rows.dur_max)).all()

    batches = [pyarrow.record_batch(b) for b in agg.iter_arrow("./traces", event_batch_size=7)]
    assert max(batch.num_rows for batch in batches) == 7
    assert pyarrow.Table.from_batches(batches) == pyarrow.table(agg("./traces"))


def test_aggregator_selects(utilities, frame):
    agg = utilities.AggregatorUtility()
    rows = agg(
        "traces",
        categories=["POSIX"],
        names=["read", "step"],
        by=["name"],
        group_keys=["step"],
        where="dur > 99",
    ).to_pandas()
    wanted = frame[(frame.name == "read") & (frame.dur > 99)]
    assert dict(zip(rows.step, rows["count"], strict=True)) == wanted.step.value_counts().to_dict()
    many = agg("traces", by="cat", query="count > 500").to_pandas()
    assert list(many.cat) == ["POSIX"]


def test_aggregator_on_nothing(utilities, frame, tmp_path):
    agg = utilities.AggregatorUtility()
    assert agg("traces", names=["none"]).column_names == BASE_COLUMNS
    assert agg("traces", categories=[]).num_rows == agg("traces", names=[]).num_rows == 0
    (tmp_path / "empty").mkdir()
    with pytest.warns(pfwkit.TraceWarning):
        table = agg(tmp_path / "empty")
    assert (table.num_rows, table.column_names) == (0, BASE_COLUMNS)
    with pytest.raises(FileNotFoundError):
        agg.iter_arrow("missing")
    for mistake in (
        {"time_interval_ms": 0},
        {"group_keys": ["nope"]},
        {"by": []},
        {"query": "x > 1"},
    ):
        with pytest.raises(ValueError, match=r"positive|field|column"):
            agg.iter_arrow("traces", **mistake)


def test_comparator(utilities, frame, tmp_path):
    cmp = utilities.ComparatorUtility()
    rows = cmp.compare("./traces/trace.pfw.gz", "./slower/trace.pfw.gz").to_pandas()
    assert " ".join(rows.columns) == (
        "node_path metric_group metric_name baseline variant baseline_stdev variant_stdev delta "
        "pct_change cohens_d significance is_regression"
    )
    total = rows[(rows.node_path == "root/POSIX/read") & (rows.metric_name == "total")].iloc[0]
    assert (total.baseline, total["pct_change"]) == (sum(frame.dur[frame.name == "read"]), 200)
    assert cmp("traces", "slower").to_pandas().equals(rows)
    assert json.loads(cmp.compare_json("./traces", "./slower"))["variant_meta"]["threads"] == 2
    assert "***" in cmp.compare_table("traces", "slower")

    some = cmp.compare(
        "traces", "slower", query='cat == "POSIX"', time_interval_ms=1000.0, threshold=1.0
    )
    assert set(some.to_pandas().node_path) == {
        "root/SUMMARY",
        "root/POSIX/SUMMARY",
        "root/POSIX/read",
    }
    (tmp_path / "c.json").write_text('{"baseline": "traces", "variant": "traces"}')
    assert json.loads(cmp.compare_json("x", "y", config="c.json"))["regressions"] == 0
    assert "threshold" in inspect.signature(cmp.compare_json).parameters
    assert inspect.signature(cmp.compare_json).return_annotation is str
    assert inspect.signature(cmp.compare).return_annotation is pfwkit.arrow.ArrowTable
    assert rows.significance[rows.metric_name == "total"].isna().all()
    with pytest.raises(RuntimeError, match="missing"):
        cmp.compare("traces", ["slower", "missing"])


def test_arguments_at_their_defaults_win_over_a_config(utilities, tmp_path):
    runs = [tmp_path / "a.pfw", tmp_path / "b.pfw"]
    for path, dur in zip(runs, (100, 110), strict=True):
        path.write_text(lines(event("read", 0, dur, ret=1), event("read", 2 * 10**6, dur, ret=3)))
    config = tmp_path / "c.json"
    config.write_text('{"defaults": {"threshold_pct": 50, "time_interval_ms": 1000}}')

    def outcome(**keywords):
        tree = json.loads(
            utilities.ComparatorUtility().compare_json(*runs, config=config, **keywords)
        )
        metrics = {metric["name"]: metric for metric in tree["nodes"][0]["summary"]["metrics"]}
        return metrics["dur_total"]["is_regression"], metrics["transfer_size"]["baseline_stdev"]

    assert outcome() == (False, pytest.approx(2**0.5))
    assert outcome(threshold=0.0, time_interval_ms=5000.0) == (True, 0)


def test_dicts_are_equal_with_and_without_an_index(utilities, frame):
    path = "traces/trace.pfw.gz"

    def answers():
        query = utilities.StatisticsQueryUtility()
        return (
            query.process(path, query_type="summary"),
            query(path, query_type="top_n_names", top_n=2),
            query(path, "detailed"),
            utilities.StatisticsAggregatorUtility().process(path),
        )

    summary, top, detailed, totals = before = answers()
    assert not pfwkit.TraceReader(path).has_index
    collected = utilities.MetadataCollectorUtility().process(path)
    assert pfwkit.TraceReader(path).has_index
    assert answers() == before
    assert utilities.MetadataCollectorUtility()(path) == collected

    assert summary["total_events"] == totals["total_events"] == collected["valid_events"] == 1500
    assert summary["results"] == sorted(frame.cat.value_counts().items(), key=lambda row: -row[1])
    assert summary["duration_stddev_us"] == analysis.figures(frame.dur)["std"]
    assert top["results"] == list(frame.name.value_counts().items())[:2]
    assert len(detailed["detailed"]["grouped_duration"]) == totals["num_unique_names"] == 5
    assert totals["duration_mean_us"] == analysis.figures(frame.dur)["mean"]
    assert totals["max_timestamp_us"] == max(frame.ts + frame.dur)
    assert (collected["format"], collected["num_lines"], collected["has_index"]) == (
        "GZIP",
        1506,
        True,
    )


def test_failures_of_the_dict_utilities(utilities, frame):
    with pytest.raises(ValueError, match="top_n_names"):
        utilities.StatisticsQueryUtility()("traces", "top")
    with pytest.raises(FileNotFoundError):
        utilities.StatisticsQueryUtility()("missing.pfw")
    for utility in utilities.StatisticsAggregatorUtility(), utilities.MetadataCollectorUtility():
        result = utility("missing.pfw")
        assert not result["success"]
        assert "missing.pfw" in result["error_message"]

"""One engine: how the rows are cut up, stored or ordered changes nothing."""

import numpy as np
import pytest
from scipy.signal import lfilter
from support import assert_same, claim, design, normal, refusal

import reportgen
from reportgen.engine.rows import hashes as digest
from reportgen.engine.rows import ordering
from reportgen.inputs.tables import open_table
from reportgen.inputs.tables.base import Role, by_name

JOBS = {
    "by": ("y ~ a + b + center(c) * g", {"by": "site", "weights": "w"}),
    "hac": ("y ~ poly(a, 2) + c", {"cov": "HAC:9"}),
    "cluster": ("y ~ a + b + g", {"cov": "cluster:site", "freq_weights": "n"}),
    "serial": ("drift ~ wave + c", {}),
    "sorted": ("drift ~ wave + c", {"time": "w"}),
    "logit": ("event ~ a + b + g", {"family": "binomial", "by": "site"}),
}


def table():
    data = design(300).sort_values("g", ignore_index=True)  # The first parts see only one level.
    wave, errors = lfilter([1], [1, -0.8], normal(300, "p q", 9).T)
    data = data.assign(wave=wave, drift=wave + errors)
    data.loc[[*range(20, 70), 299], ["a", "wave"]] = np.nan  # Some parts lose every row.
    return data


@pytest.mark.parametrize("job", JOBS)
def test_small_pieces_give_the_same_audit(job, in_small_pieces, monkeypatch):
    monkeypatch.setattr(digest, "RUN_ROWS", 16)
    formula, options = JOBS[job]
    whole = reportgen.audit(table(), formula, **options)
    in_small_pieces()
    assert len(open_table(table()).read(by_name({"a": Role.NUMBER, "y": Role.NUMBER})).parts) > 2
    pieces = reportgen.audit(table(), formula, **options)
    assert_same(pieces, whole)
    assert pieces.record.provenance.data_hash == whole.record.provenance.data_hash


def test_the_hash_follows_the_values_and_not_the_format(tmp_path):
    data = table()
    data.to_csv(tmp_path / "data.csv", index=False)
    data[data.columns[::-1]].to_parquet(tmp_path / "data.parquet")
    changed = data.assign(y=np.where(data.index == 250, np.nextafter(data.y, 9), data.y))
    sources = (
        data,
        tmp_path / "data.csv",
        tmp_path / "data.parquet",
        changed,
        data.replace({"g": {"r": "s"}}),
    )
    hashes = [reportgen.audit(source, "y ~ a + g").record.provenance.data_hash for source in sources]
    assert hashes[0] == hashes[1] == hashes[2]
    assert len(set(hashes)) == 3


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + scale(c) * g", {"by": "site"}),
        ("y ~ a + b + g", {"cov": "HC3", "weights": "w"}),
        ("y ~ a + b + c", {"cov": "cluster:site"}),
        ("visits ~ a + b + c", {"family": "poisson"}),
    ],
)
def test_frequency_weights_equal_repeated_rows(formula, options):
    data = design(24)
    counted = reportgen.audit(data, formula, freq_weights="n", independent=True, **options)
    repeated = reportgen.audit(data.loc[data.index.repeat(data.n)], formula, independent=True, **options)
    by_order = ("row", "condition", "mend", "tenth", "autocorrelation", "skipped", "refit_stability.changes")
    slack = 0.02 if "family" in options else 1e-6  # A GLM refits only its most influential rows.
    assert_same(counted, repeated, by_order, slack)
    assert counted.record.rows.observations == repeated.record.rows.used


def test_dropped_rows_are_counted_and_keep_their_numbers():
    data = design()
    data.loc[40, "y"] += 30
    data.loc[[1, 2], "a"], data.loc[[2, 3], "c"], data.loc[5, "w"] = np.nan, np.nan, 0
    found = reportgen.audit(data, "y ~ a + c", weights="w")
    rows = found.record.rows
    assert (rows.used, rows.dropped, rows.missing, rows.zero_weight) == (56, 4, {"a": 2, "c": 2}, 1)
    assert found.coefficients["Intercept"].loo_min_row == 41


def serial_interval(data, **options):
    found = claim(reportgen.audit(data, "drift ~ wave", **options), "direction", "wave")
    intervals = {each.name: (each.ci_low, each.ci_high) for each in found.challenges}
    return intervals.get("serial_errors", (None, None))


def test_time_puts_shuffled_rows_in_order():
    data = table().dropna().assign(t=lambda d: np.arange(len(d)))
    shuffled = data.sample(frac=1, random_state=0)
    assert serial_interval(shuffled) == pytest.approx(serial_interval(data))
    unnamed = shuffled.rename(columns={"t": "position"})
    assert serial_interval(unnamed) == (None, None)
    assert serial_interval(unnamed, time="position") == pytest.approx(serial_interval(data))


def test_stacked_series_are_not_interleaved():
    data = table().dropna().head(240).assign(t=np.tile(range(60), 4), site=np.repeat(list("pqrs"), 60))
    assert serial_interval(data, time="t")[0] is not None
    assert serial_interval(data.sort_values("t"), time="t", by="site") == pytest.approx(
        serial_interval(data, time="t")
    )


def test_gaps_in_by_time_and_baselines_drop_no_row():
    data = design().assign(t=np.arange(60.0))
    data.loc[:4, ["site", "t", "b"]] = None
    found = reportgen.audit(data, "y ~ a + c", by="site", time="t", baselines=["y ~ b", "y ~ a"])
    assert (found.record.rows.used, found.record.data.by_gaps, found.record.data.time_gaps) == (60, 5, 5)
    with_gaps, whole = found.checks["fit_comparison"].models[-2:]
    assert (with_gaps.gaps, with_gaps.r_squared) == (5, None)
    assert whole.r_squared == pytest.approx(data.y.corr(data.a) ** 2)


def test_a_stream_too_large_to_sort_must_be_in_order(monkeypatch):
    monkeypatch.setattr(ordering, "MAX_SORTED_CELLS", 10)
    data = design().sort_values("w")
    assert reportgen.audit(data, "y ~ a", time="w").record.rows.used == 60
    assert "too large to sort" in refusal(data[::-1], "y ~ a", time="w")

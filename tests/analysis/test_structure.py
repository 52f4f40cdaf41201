"""What the audit finds the rows and the columns to be, and that it holds in any format."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same, challenge, claim, normal, ruling

import reportgen

MONTHS = pd.date_range("2015-01-01", periods=72, freq="MS")
CLOCKS = {
    "date": {"date": MONTHS},
    "as text": {"when": MONTHS.strftime("%d/%m/%Y").str.replace("01/", "28/", n=1)},
    "periods": {"p": MONTHS.strftime("%Y-%m")},
    "digits": {"yearmonth": MONTHS.year * 100 + MONTHS.month},
    "year and month": {"Year": MONTHS.year, "Month": MONTHS.month},
    "month names": {"year": MONTHS.year, "m": MONTHS.strftime("%b")},
    "a count": {"month_no": np.arange(72)},
}


def seasonal(**columns):
    data, season = normal(72, "x y"), 2 * np.sin(np.arange(72) * np.pi / 6)
    return data.assign(x=data.x + season, y=data.y + season, **columns).sample(frac=1, random_state=0)


def in_units(labels="u{}".format, count=24):
    rng = np.random.default_rng(4)
    unit = rng.permutation(np.repeat(range(count), 10))
    x, level = rng.normal(size=(2, count))[:, unit]
    return pd.DataFrame({"x": x, "y": x + level + rng.normal(size=len(unit)), "unit": map(labels, unit)})


def structure(data, formula="y ~ x", **options):
    return reportgen.audit(data, formula, **options).record.structure


@pytest.mark.parametrize("clock", CLOCKS)
def test_every_spelling_of_a_clock_gives_one_answer(clock):
    def serial(name):
        found = claim(reportgen.audit(seasonal(**CLOCKS[name]), "y ~ x"), "direction", "x")
        assert ruling(found) == ("fragile", "serial_errors")
        return challenge(found, "serial_errors").ci_low

    assert serial(clock) == pytest.approx(serial("date"))


@pytest.mark.parametrize("name", ["id", "row", "year_built", "date_of_birth", "sales_per_day", "t1"])
def test_other_counts_are_no_clock(name):
    assert structure(seasonal(**{name: np.arange(72)})).time is None


@pytest.mark.parametrize("seed", range(4))
def test_with_a_clock_the_order_of_the_rows_changes_nothing(seed):
    data = (
        normal(120, "x y", seed)
        .cumsum()
        .assign(year=np.arange(120) // (1 + seed % 2 * 3), firm=np.resize(list("pqrs"), 120))
    )
    data["y"] += data.x
    shuffled = data.sample(frac=1, random_state=seed)
    found, expected = (reportgen.audit(each, "y ~ x").claims[0] for each in (shuffled, data))
    assert [found.safe_low, found.safe_high] == pytest.approx([expected.safe_low, expected.safe_high])


def test_options_overrule_what_is_found():
    data = in_units().assign(site=np.resize(list("pqrstu"), 240), week=np.arange(240), step=np.arange(240))
    assert (structure(data).units, structure(data).time) == ("unit", "week")
    named = structure(data, by="site", time="step")
    assert (named.units, named.time, named.found) == ("site", "step", ())
    denied = structure(data, independent=True)
    assert (denied.units, denied.time) == (None, None)


def test_a_fault_in_a_column_that_nobody_named_stops_nothing(tmp_path):
    data = pd.concat([in_units()] * 30, ignore_index=True).assign(
        date="2020-01-01", y=lambda d: d.y + d.index / 1e9
    )
    data.loc[7_000, "date"] = "soon"
    data.to_csv(tmp_path / "data.csv", index=False)
    found = structure(tmp_path / "data.csv")
    assert (found.units, found.time) == ("unit", None)


@pytest.mark.parametrize("data", [in_units(), seasonal(date=MONTHS)], ids=["units", "clock"])
def test_the_hash_covers_what_was_found(data, tmp_path):
    report = tmp_path / "audit.json"
    reportgen.audit(data, "y ~ x").save(report)
    edited = data.copy()
    edited.iloc[[0, 1], 2] = data.iloc[[1, 0], 2]
    assert reportgen.verify(report, data)
    assert reportgen.verify(report, edited).differences


@pytest.mark.parametrize(
    "data",
    [
        in_units("ann{}@example.org".format),
        in_units(lambda k: 987_650_000 + 13 * k),
        *(seasonal(**columns) for columns in CLOCKS.values()),
    ],
    ids=["emails", "numbers", *CLOCKS],
)
def test_embedded_data_give_the_same_audit_and_disclose_no_more(data, tmp_path):
    audit = reportgen.audit(data, "y ~ x", embed_data=True)
    assert audit.record.structure.found
    audit.save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html")
    (tmp_path / "data.parquet").write_bytes(audit._data)
    embedded = pd.read_parquet(tmp_path / "data.parquet")
    assert set(embedded.get("unit", ())).isdisjoint(data.get("unit", ()))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_small_pieces_find_the_same(family, in_small_pieces):
    data = in_units().assign(z=lambda d: np.exp(normal(240, "z").z), year=np.resize(range(2000, 2020), 240))
    data = data.assign(x=data.x + np.log(data.z), y=data.y / 2 + 3 * np.log(data.z) + data.year / 8 - 251)
    data = pd.concat([data, data[:60]]).assign(y=lambda d: d.y if family == "gaussian" else (d.y > 0) * 1)
    whole = reportgen.audit(data, "y ~ x + z", family=family)
    names = {result.name for each in whole.claims for result in each.challenges if result.held is not None}
    assert names >= {"copies", "hidden_units", "serial_errors", "shape"}
    in_small_pieces()
    assert_same(reportgen.audit(data, "y ~ x + z", family=family), whole, rel=1e-5)


@pytest.mark.parametrize(
    ("stored", "written"),
    [
        (lambda d: d.age**2, "I(age**2)"),
        (lambda d: (d.age**2 / 100).round(2), "I(age**2 / 100)"),
        (lambda d: (d.age - 40) ** 2, "I((age - 40)**2)"),
        (lambda d: np.log(d.age), "log(age)"),
        (lambda d: d.age * d.z, "age:z"),
    ],
)
def test_a_stored_term_is_judged_as_if_the_formula_had_it(stored, written):
    data = normal(200, "z y").assign(age=np.random.default_rng(0).integers(20, 65, 200))
    data = data.assign(extra=stored, y=data.y + data.z - 0.01 * (data.age - 35) ** 2)
    found, expected = (reportgen.audit(data, f"y ~ age + z + {term}") for term in ("extra", written))
    assert [(each.kind, each.verdict) for each in found.claims] == [
        (each.kind, each.verdict) for each in expected.claims
    ]
    assert [each.p_value for each in found.claims] == pytest.approx(
        [each.p_value for each in expected.claims], rel=1e-6
    )
    assert (len(found.groups), "extra" in found.coefficients) == (0, True)


@pytest.mark.parametrize("formula", ["y ~ x + g_q + g_r + g_s", "y ~ 0 + x + g_p + g_q + g_r + g_s"])
def test_dummies_with_one_stem_are_one_factor(formula):
    data = normal(150, "x y").assign(g=["p"] * 6 + [*np.resize(list("qrs"), 144)])
    data["y"] += data.g == "r"
    found = reportgen.audit(data.join(pd.get_dummies(data.g, prefix="g", dtype=int)), formula)
    (factor,) = (each for each in found.claims if each.kind == "term")
    assert factor.p_value == pytest.approx(claim(reportgen.audit(data, "y ~ x + g"), "term", "g").p_value)
    assert not found.groups


def test_flags_that_can_occur_together_stay_apart():
    data = normal(150, "has_car has_house y").assign(
        has_car=lambda d: d.has_car > 0, has_house=lambda d: d.has_house > 0
    )
    assert structure(data, "y ~ has_car + has_house").one_input == {}


@pytest.mark.parametrize(
    ("name", "is_tried"), [("grams", False), ("patient_id", True), ("patient_age", False)]
)
def test_a_number_that_nothing_else_follows_is_tried_as_units_only_if_its_name_says_so(name, is_tried):
    data = normal(200, "x y").assign(**{name: np.random.default_rng(0).integers(40, size=200)})
    assert (name in reportgen.audit(data, "y ~ x").record.data.unused_columns.units) == is_tried


def test_an_outcome_of_two_values_is_known_as_such():
    data = normal(50, "x y").assign(flag=lambda d: (d.y > 0) * 1, share=lambda d: d.y.clip(0, 1))
    assert reportgen.audit(data, "flag ~ x").record.forms.outcome.values == (0, 1)
    assert reportgen.audit(data, "share ~ x").record.forms.outcome.values is None


def test_an_input_that_describes_units_gives_them_away(tmp_path):
    data = in_units().assign(y=lambda d: d.y - 0.7 * d.x)
    named = challenge(claim(reportgen.audit(data, "y ~ x"), "direction", "x"), "hidden_units")
    assert structure(data).units == "unit"
    found = reportgen.audit(data.drop(columns="unit"), "y ~ x", embed_data=True)
    unnamed = challenge(claim(found, "direction", "x"), "hidden_units")
    assert (unnamed.ci_low, unnamed.ci_high) == pytest.approx((named.ci_low, named.ci_high))
    found.save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html").ok
    doses = data.assign(x=data.x.rank(method="dense")).drop(columns="unit")
    assert structure(doses).units is None


def test_units_are_the_same_when_each_claim_takes_its_own_pass(monkeypatch):
    data = in_units().assign(z=normal(240, "z").z)
    data["y"] += data.z
    at_once = reportgen.audit(data, "y ~ z + x")
    monkeypatch.setattr("reportgen.engine.diagnostics.group_sums.MOST_CELLS", 1)
    assert at_once.record.structure.units == "unit"
    assert_same(reportgen.audit(data, "y ~ z + x"), at_once)

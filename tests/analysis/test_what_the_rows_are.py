"""What the unused columns show: units, a clock, a map, a sort or a confounder. None is merely guessed."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import assert_same, challenge, claim, normal, ruling

import reportgen


def on_x(data, formula="y ~ x", **options):
    return claim(reportgen.audit(data, formula, **options), "direction", "x")


def tried(data, formula="y ~ x"):
    return reportgen.audit(data, formula).record.data.unused_columns.units


def in_regions(own_share, effect):
    """Half of the rows are in one of six regions. Those with more x have more y for other reasons."""
    data = normal(600, "x y", 3)
    region = np.random.default_rng(3).choice(6, 600, p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    trait, level = np.array([[0, -2, -1, 1, 2, 0.5], [0, 1, -2, 3, 1, -1]])[:, region]
    x = own_share * trait + (1 - own_share) * data.x
    return data.assign(x=x, y=data.y + effect * x + level, area=np.array(list("abcdef"))[region])


def test_an_ordinary_category_is_no_threat_to_an_input_that_it_does_not_describe():
    data = in_regions(own_share=0, effect=0.5)
    assert (tried(data), on_x(data).verdict) == ({}, "supported")


def test_nor_to_one_that_holds_within_its_levels():
    audit = reportgen.audit(in_regions(own_share=0.4, effect=0.5), "y ~ x")
    assert audit.record.data.unused_columns.units == {"area": ("x",)}
    assert (audit.claims[0].verdict, audit.record.structure.units) == ("supported", None)


@pytest.mark.parametrize("own_share", [0.4, 1])
def test_but_it_is_to_one_that_rests_on_the_differences_between_them(own_share):
    assert ruling(on_x(in_regions(own_share, effect=0))) == ("fragile", "hidden_units")


def test_and_to_a_ratio_that_rests_on_them():
    data = in_regions(own_share=1, effect=0).assign(z=np.random.default_rng(0).uniform(1, 1.1, 600))
    assert ruling(reportgen.audit(data, "y ~ I(x / z)").claims[0]) == ("fragile", "hidden_units")


def test_a_whole_number_is_a_code_if_an_input_jumps_from_one_value_to_the_next():
    data, rng = normal(400, "x y"), np.random.default_rng(0)
    number = rng.integers(30, size=400)
    assert "Nummer" in tried(data.assign(Nummer=number, x=data.x + rng.normal(size=30)[number]))
    assert tried(data.assign(Nummer=number, x=data.x + number)) == {}


def test_bands_of_an_input_are_no_units_and_tight_clusters_are():
    data = normal(400, "x y")
    band = pd.qcut(data.x, 8, labels=list("abcdefgh"))
    assert tried(data.assign(band=band)) == {}
    assert "band" in tried(data.assign(band=band, x=band.cat.codes + data.x / 100))


@pytest.mark.parametrize(("zeros", "is_tried"), [(30, True), (60, False)])
def test_an_amount_that_is_often_nothing_gives_no_units(zeros, is_tried):
    amounts = np.resize(np.random.default_rng(0).gamma(2, size=25).round(3), 400)
    data = normal(400, "y").assign(x=np.where(np.arange(400) < zeros, 0, amounts))
    assert ("x" in tried(data.sample(frac=1, random_state=0))) == is_tried


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_columns_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    ward = rng.integers(20, size=400)
    flags = {f"flag{k}": rng.choice(["no", "yes"], 400) for k in range(40)}
    data = pd.DataFrame({"x": rng.normal(size=20)[ward] + rng.normal(size=400) / 3, **flags})
    data = data.assign(
        y=data.x + rng.normal(size=20)[ward] + rng.normal(size=400), zone=[f"w{k}" for k in ward]
    )
    audit = reportgen.audit(data, "y ~ x")
    assert audit.record.structure.units == "zone"
    assert any("passed over 9 unused columns" in note for note in audit.record.data.decisions)
    assert_same(reportgen.audit(data[rng.permutation(data.columns)], "y ~ x"), audit)


@pytest.mark.parametrize(
    ("header", "is_clock"), [("vuosi", True), ("年", True), ("Geburtsjahr", False), ("year_built", False)]
)
def test_years_are_known_by_their_values(header, is_clock):
    data = normal(40, "x y").assign(**{header: np.arange(1980, 2020)})
    assert reportgen.audit(data, "y ~ x").record.structure.time == (header if is_clock else None)


def test_years_with_very_different_numbers_of_rows_are_no_clock():
    data = normal(400, "x y").assign(vuosi=2020 - np.random.default_rng(0).geometric(0.2, 400))
    assert reportgen.audit(data, "y ~ x").record.structure.time is None


def rising():
    return normal(60, "x y").add(np.arange(60) / 5, axis=0)


def test_rows_that_have_names_are_no_series_and_page_one_says_so(tmp_path):
    assert ruling(on_x(rising())) == ("fragile", "serial_errors")
    letters = np.random.default_rng(0).choice(list("abcdefgh"), (60, 8))
    audit = reportgen.audit(rising().assign(town=list(map("".join, letters))), "y ~ x", embed_data=True)
    assert challenge(audit.claims[0], "serial_errors").skipped == "sorted_file"
    assert "not taken to be in time order" in " ".join(str(audit).split())
    audit.save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html")


def test_a_trial_that_is_sorted_by_arm_and_score_is_no_series():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.repeat([1, 0], 100), "y": rng.poisson(np.repeat([0.5, 1.5], 100))})
    assert on_x(data.sort_values(["x", "y"], ascending=[False, True])).verdict == "supported"


def test_a_law_that_starts_once_in_an_undated_series_is_still_tried():
    data = normal(120, "y", 1).cumsum().assign(x=np.repeat([0, 1], 60))
    assert challenge(on_x(data.assign(y=data.y + 3 * data.x)), "serial_errors").held is not None


@pytest.mark.parametrize("agree", [True, False])
def test_copies_that_break_nothing_are_mentioned_only_if_the_other_columns_repeat_too(agree):
    data = normal(100, "x y other").assign(y=lambda d: d.y + d.x)
    again = data[:30] if agree else data[:30].assign(other=lambda d: d.other + 1)
    audit = reportgen.audit(pd.concat([data, again]), "y ~ x")
    assert challenge(audit.claims[0], "copies").held
    assert audit.record.structure.copies == (30 if agree else 0)


def on_a_map(effect, headers=("lon", "lat")):
    data = normal(500, "x y")
    east, north = np.random.default_rng(1).uniform(-1, 1, (2, 500))
    x = data.x / 2 + east - north**2
    return data.assign(
        x=x, y=data.y + effect * x + east + north * east, **dict(zip(headers, (east, north), strict=True))
    )


@pytest.mark.parametrize("headers", [("Longitude", "Latitude"), ("home_lng", "home_lat"), ("経度", "緯度")])
def test_a_pattern_on_a_map_is_no_effect_and_hides_none(headers):
    assert challenge(on_x(on_a_map(0, headers)), "spatial_trend").held is False
    assert on_x(on_a_map(0.8, headers)).verdict == "supported"


def test_the_surface_is_a_quartic_in_the_coordinates_ranks():
    data = on_a_map(0.8)
    for name in ("lon", "lat"):
        cuts = np.quantile(data[name], np.arange(1, 30) / 30, method="higher")
        data[f"{name}_bin"] = np.searchsorted(cuts, data[name], side="right") / 15 - 1
    powers = [f"I(lon_bin**{i} * lat_bin**{j})" for i in range(5) for j in range(5 - i) if i + j]
    expected = smf.ols("y ~ x + " + " + ".join(powers), data).fit().params["x"]
    found = challenge(on_x(data[["x", "y", "lon", "lat"]]), "spatial_trend")
    assert (found.ci_low + found.ci_high) / 2 == pytest.approx(expected)


def test_a_claim_about_a_coordinate_is_exempt():
    found = claim(reportgen.audit(on_a_map(0), "y ~ x + lon"), "direction", "lon")
    assert "spatial_trend" not in {each.name for each in found.challenges}


def test_embedded_coordinates_are_only_ranks(tmp_path):
    audit = reportgen.audit(on_a_map(0), "y ~ x", embed_data=True)
    audit.save(tmp_path / "audit.html")
    assert reportgen.verify(tmp_path / "audit.html")
    (tmp_path / "data.parquet").write_bytes(audit._data)
    assert sorted(pd.read_parquet(tmp_path / "data.parquet").lat) == [*range(1, 501)]


@pytest.mark.parametrize("clusters", [3, 12])
def test_few_clusters_give_no_narrower_interval_than_hc3(clusters):
    half = normal(60, "x y").assign(y=lambda d: d.y + d.x)
    # Clusters that are all but alike have errors near zero.
    data = pd.concat([half.assign(site=k, y=half.y + normal(60, "e", k + 1).e / 50) for k in range(clusters)])
    audit = reportgen.audit(data, "y ~ x", cov="cluster:site")
    hc3 = smf.ols("y ~ x", data).fit(cov_type="HC3").bse["x"]
    assert audit.claims[0].se == pytest.approx(hc3 if clusters == 3 else audit.coefficients["x"].se)
    assert ("only 3 clusters" in " ".join(str(audit).split())) == (clusters == 3)


def confounded():
    data = normal(300, "x y size")
    return data.assign(x=data.x + data["size"], y=data.y - data.x / 2 + 3 * data["size"])


@pytest.mark.parametrize("as_labels", [False, True])
def test_an_unused_column_that_reverses_a_sign_is_a_finding_and_no_verdict(as_labels):
    data = confounded()
    if as_labels:
        data["size"] = pd.qcut(data["size"], 12, labels=list("abcdefghijkl")).astype(str)
    audit = reportgen.audit(data, "y ~ x")
    (reversal,) = audit.record.data.reversals
    assert (audit.claims[0].verdict, reversal.coefficient, reversal.column) == ("supported", "x", "size")
    assert reversal.estimate == pytest.approx(smf.ols("y ~ x + size", data).fit().params["x"])
    assert "whether size belongs in the model" in " ".join(str(audit).split())
    assert audit.record.decision == "conditions"


def test_a_reversal_verifies_without_embedding_its_column(tmp_path):
    audit = reportgen.audit(confounded(), "y ~ x", embed_data=True)
    audit.save(tmp_path / "audit.html")
    (tmp_path / "data.parquet").write_bytes(audit._data)
    assert audit.record.data.reversals
    assert reportgen.verify(tmp_path / "audit.html")
    assert set(pd.read_parquet(tmp_path / "data.parquet")) == {"x", "y"}


def test_a_near_copy_of_the_outcome_or_a_weak_confounder_reverses_nothing():
    data = confounded()
    near_copy = data[["x", "y"]].assign(total=data.y + data.x / 2)
    for table in (near_copy, data.assign(y=data.y + data.x)):
        assert reportgen.audit(table, "y ~ x").record.data.reversals == ()

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BOTH, EXAMPLES, TEN_MONTHS, challenge, claim, design, normal, ruling

import reportgen
from reportgen.record.base import Verdict


def stated(data, formula, text, **options):
    return reportgen.audit(data, formula, claims=[text], **options).claims[0]


def test_the_ten_months():
    found = reportgen.audit(TEN_MONTHS, BOTH)
    slope = found.coefficients["nakshatra"]
    assert (slope.estimate, slope.se, slope.loo_min, slope.loo_max) == pytest.approx(
        (-1, 39.4506, -34.2018, 27.6536), abs=5e-5
    )
    assert [ruling(each) for each in found.claims] == [("supported", None)] + [
        ("not_established", "overlap")
    ] * 2
    assert list(found.checks.to_frame().status) == ["fail"] * 3 + ["review"] + ["fail"] * 3 + ["pass"]


def test_the_marketing_mix_has_every_verdict_that_rows_can_give():
    claims = reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml").claims[:5]
    assert {each.verdict for each in claims} == set(Verdict) - {Verdict.UNCHALLENGED}


@pytest.mark.parametrize("text", ["c < 0", "0 > c", "-c > 0", "2 * c <= 0", "c < 0.0", "C<0", "c != 0"])
def test_a_stated_sign_replaces_the_automatic_claim(text):
    found = reportgen.audit(design(), "y ~ a + c", claims=[text])
    assert [(each.kind, each.about, each.verdict) for each in found.claims] == [
        ("stated", ("c",), "supported"),
        ("direction", ("a",), "supported"),
    ]


def test_a_contradicted_sign_leaves_the_true_one_standing():
    found = reportgen.audit(design(), "y ~ a + c", claims=["c > 0"])
    assert (found.claims[0].verdict, claim(found, "direction", "c").verdict) == ("contradicted", "supported")


def test_a_contradiction_must_survive_the_challenges():
    data = normal(60, "a y")
    data.loc[0] = 12
    assert ruling(stated(data, "y ~ a", "a > 0")) == ("fragile", "one_row")
    assert ruling(stated(data, "y ~ a", "a < 0")) == ("not_established", "weak_evidence")


@pytest.mark.parametrize("text", ["x0 > 0", "x0 > 0.0001", "0.0001 < x0 < 9"])
def test_stating_a_claim_cannot_make_it_stronger(text):
    data = normal(400, "y " + " ".join(f"x{k}" for k in range(30)), 2)
    formula = "y ~ " + " + ".join(data.columns[1:])
    idle = reportgen.audit(data, formula).coefficients["x0"]
    data["y"] += (2.6 * idle.se - idle.estimate) * data.x0
    assert ruling(stated(data, formula, text)) == ("fragile", "many_tests")


def test_levels_can_be_ranked_whatever_the_reference():
    data = design(200)
    for formula in ("y ~ a + c + g", "y ~ a + c + C(g, Treatment('q'))", "y ~ 0 + g + a + c"):
        found = stated(data, formula, "g[q] > g[r]")
        assert found.verdict == "supported"
        assert abs(found.estimate) == pytest.approx(0.9, abs=0.2)


def test_a_combination_can_be_identifiable_when_its_parts_are_not():
    data = design().assign(twice=lambda d: 2 * d.a)
    assert stated(data, "y ~ a + twice + c", "a + 2 * twice > 0").verdict == "supported"
    assert stated(data, "y ~ a + twice + c", "a + twice > 0").verdict == "not_identifiable"


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_wording_is_itself_supported(seed):
    data = design(40, seed)
    found = stated(data, "y ~ a + b + c", "a > b", by="site")
    margin = 1e-9 * found.se
    wider, narrower = (
        f"{found.safe_low - side:.15f} < a - b < {found.safe_high + side:.15f}" for side in (margin, -margin)
    )
    assert stated(data, "y ~ a + b + c", wider, by="site").verdict == "supported"
    assert stated(data, "y ~ a + b + c", narrower, by="site").verdict != "supported"


def test_a_level_with_one_row_neither_breaks_nor_makes_its_factor():
    data = design(90)
    data.loc[0, "g"] = "lone"
    assert claim(reportgen.audit(data, "y ~ a + c + g"), "term", "g").verdict == "supported"
    data = data.assign(y=normal(90, "y", 5).y + 40 * (data.g == "lone"))
    assert ruling(claim(reportgen.audit(data, "y ~ g"), "term", "g")) == ("fragile", "one_row")


def test_claims_about_the_by_column_are_exempt():
    data = design(240).assign(y=lambda d: d.y + (d.site == "u"))
    found = reportgen.audit(data, "y ~ a + c + g + site", by="site")
    assert challenge(claim(found, "term", "site"), "between_groups").skipped == "about_by_column"
    assert [
        challenge(claim(found, *which), "between_groups").held
        for which in (("direction", "a"), ("term", "g"))
    ] == [True, True]


def test_a_perfect_fit_establishes_nothing():
    found = reportgen.audit(design().assign(y=lambda d: 0.1 * d.a + d.c / 3 + 1e6), "y ~ a + c")
    assert {ruling(each) for each in found.claims} == {("not_established", "perfect_fit")}
    assert "an input was computed from the outcome" in " ".join(repr(found).split())


def test_three_kinds_of_gap():
    data = normal(2000, "a b c d x y")
    data = data.assign(b=data.a + data.b, d=data.c + data.d / 300, x=data.x + 5)
    noise = smf.ols("y ~ a + b + c + d + x + I(x**2)", data).fit().resid
    data["y"] = noise + 2 * data.b - data.a - 2 * data.c + 3 * data.d - (data.x - 4) ** 2
    found = reportgen.audit(data, "y ~ a + b + c + d + x + I(x**2)")
    gaps = {gap.coefficient: (gap.kind, gap.movers, gap.status) for gap in found.checks["solo_vs_joint"].gaps}
    assert gaps["a"] == ("adjustment", ("b",), "review")
    assert gaps["x"] == ("coding", ("I(x ** 2)",), "pass")
    assert gaps["c"] == ("instability", ("d",), "fail")


def test_new_rows():
    data, new = design(300), design(200, 1).drop(columns="y")

    def verdict(rows, formula="y ~ a + b + g"):
        return ruling(reportgen.audit(data.assign(k=data.a * 2), formula, new_data=rows).claims[0])

    assert verdict(new) == ("supported", None)
    assert verdict(new.assign(b=new.b[::-1].to_numpy())) == (
        "not_established",
        "overlap",
    )  # Each value is usual.
    assert verdict(new.assign(a=new.a + 9), "y ~ a") == ("not_established", "extrapolation")
    assert verdict(new.assign(g="unseen"))[0] == "not_identifiable"
    assert verdict(new.assign(k=new.a * 2), "y ~ a + k") == ("supported", None)
    assert verdict(new.assign(k=new.a * 2.01), "y ~ a + k")[0] == "not_identifiable"


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    right=st.sampled_from(["a + b + c + g", "a * g + b + c", "a + b + c + I(c**2) + g", "a * c + b + g"]),
    outcome=st.sampled_from([("y", "gaussian"), ("y", "gaussian"), ("visits", "poisson")]),
    scales=st.tuples(*[st.sampled_from([1e-7, -3.0, 1.0, 1e5])] * 3),
    origins=st.tuples(*[st.sampled_from([0.0, -40.0, 1e5])] * 3),
    reference=st.sampled_from("pqr"),
)
def test_verdicts_ignore_units_origin_and_reference_level(seed, right, outcome, scales, origins, reference):
    data = design(70, seed)
    moved = data.assign(g=data.g.replace(reference, "first"), y=data.y * 1e3 + 1e7)
    moved[["a", "b", "c"]] = (data[["a", "b", "c"]] + np.array(origins)) * np.array(scales)

    def verdicts(table):
        found = reportgen.audit(table, f"{outcome[0]} ~ {right}", family=outcome[1], by="site")
        claims = [(each.kind, each.about, ruling(each)) for each in found.claims]
        return (
            claims,
            [group.members for group in found.groups],
            {name: check.status for name, check in found.checks.items()},
        )

    assert verdicts(moved) == verdicts(data)


def share_supported(draw, formula="y ~ x", runs=30, **options):
    audits = (reportgen.audit(draw(np.random.default_rng(seed)), formula, **options) for seed in range(runs))
    return np.mean([audit.claims[0].verdict == "supported" for audit in audits])


def drifting(rng):
    t = np.arange(100)
    return {
        "t": t,
        "x": t / 29 + rng.normal(size=100),
        "y": t / 29 + rng.normal(size=100),
        "k": rng.poisson(np.exp(1 + t / 40)),
    }


def walks(rng):
    x, y = rng.normal(size=(2, 100)).cumsum(axis=1)
    return {"x": x, "y": y, "k": rng.poisson(np.exp(3 + y / 8)), "n": [2] + [1] * 99}


def one_treated_cluster(rng):
    cluster = np.repeat(range(20), 15)
    return {"id": cluster, "x": (cluster == 0) * 1, "y": rng.normal(size=20)[cluster] + rng.normal(size=300)}


@pytest.mark.parametrize(
    ("draw", "formula", "options"),
    [
        (drifting, "y ~ x", {}),
        (drifting, "k ~ x", {"time": "t", "family": "poisson"}),
        (walks, "y ~ x", {"cov": "HAC:2"}),
        (walks, "y ~ x", {"freq_weights": "n"}),
        (walks, "k ~ x", {"family": "poisson"}),
        (one_treated_cluster, "y ~ x", {"cov": "cluster:id"}),
    ],
)
def test_no_option_lets_a_spurious_effect_through(draw, formula, options):
    assert share_supported(draw, formula, **options) <= 0.15


def doses(levels):
    def draw(rng):
        x = np.repeat(range(levels), 200 // levels)
        return pd.DataFrame({"x": x, "y": x + rng.normal(size=200), "site": np.resize(list("pq"), 200)})

    return draw


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ C(x)"])
@pytest.mark.parametrize("levels", [2, 4])
def test_a_file_sorted_by_input_and_outcome_keeps_its_effect(levels, formula):
    assert share_supported(lambda rng: doses(levels)(rng).sort_values(["x", "y"]), formula, runs=10) == 1


def test_a_file_with_its_events_last_keeps_its_effect():
    def draw(rng):
        x = rng.normal(size=300)
        return pd.DataFrame({"x": x, "y": (1.5 * x > rng.logistic(size=300)) * 1}).sort_values("y")

    assert share_supported(draw, runs=10, family="binomial") == 1


def test_two_groups_that_agree_do_not_cost_a_claim():
    assert share_supported(doses(2), by="site") >= 0.9
    assert (
        share_supported(
            lambda rng: doses(2)(rng).assign(y=lambda d: d.y + np.where(d.site == "p", d.x, -d.x)), by="site"
        )
        == 0
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_safe_range_is_open_towards_zero_if_a_test_of_the_sign_fails(sign):
    data = normal(100, "x y").assign(y=lambda d: sign * (d.y + 0.3 * d.x))
    found = claim(reportgen.audit(data, "y ~ x", candidates=10_000), "direction", "x")
    assert ruling(found) == ("fragile", "many_tests")
    towards_zero, away = (found.safe_low, found.safe_high)[::sign]
    assert towards_zero is None
    assert sign * away > sign * found.estimate


@pytest.mark.parametrize(("clusters", "is_floored"), [(9, True), (10, False)])
def test_the_errors_of_a_few_clusters_are_never_below_hc3(clusters, is_floored):
    data = normal(180, "x y").assign(site=lambda d: d.index % clusters)
    for _, rows in data.groupby("site"):  # The sites agree on the slope, as if by luck.
        data.loc[rows.index, "y"] = rows.x + smf.ols("y ~ x", rows).fit().resid + 0.05 * rows.y
    model = smf.ols("y ~ x", data)
    clustered = model.fit(cov_type="cluster", cov_kwds={"groups": data.site}).bse.x
    found = claim(reportgen.audit(data, "y ~ x", cov="cluster:site"), "direction", "x")
    assert found.se == pytest.approx(model.fit().HC3_se.x if is_floored else clustered)

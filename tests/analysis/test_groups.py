import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import BOTH, EXAMPLES, TEN_MONTHS, claim, design, members, normal, ruling

import reportgen


def screen(data, **options):
    return reportgen.audit(data, inputs=list(data), **options)


@pytest.mark.parametrize("seed", range(3))
def test_shapes_of_overlap(seed):
    base = normal(400, "a b c d e f z", seed)
    noise = normal(400, " ".join(f"n{k}" for k in range(12)), seed + 50)
    assert members(screen(base)) == []
    assert members(screen(base.assign(p=base.a + noise.n0 / 9, q=noise.n1 - 50 * base.b))) == [
        ["a", "p"],
        ["b", "q"],
    ]
    assert members(screen(base.assign(total=base[list("abcdef")].sum(axis=1) + noise.n0 / 5))) == [
        [*"abcdef", "total"]
    ]
    copies = noise.div(8).add(base.a, axis=0)
    assert members(screen(copies.assign(z=base.z))) == [sorted(copies)]
    shares = np.exp(base[list("abc")]).pipe(lambda d: d.div(d.sum(axis=1), axis=0))
    assert members(screen(shares.assign(z=base.z))) == [list("abc")]


def test_many_pairs_among_many_inputs():
    data = normal(900, " ".join(f"x{k}" for k in range(120)))
    for k in range(0, 40, 2):
        data[f"x{k + 1}"] = data[f"x{k}"] + 0.1 * data[f"x{k + 1}"]
    assert members(screen(data)) == sorted(sorted([f"x{k}", f"x{k + 1}"]) for k in range(0, 40, 2))


def test_nested_categories():
    data = design(240).assign(region=lambda d: np.where(d.site < "x", "north", "south"))
    data["y"] += 2 * (data.site == "u")
    found = reportgen.audit(data, "y ~ region + site + a")
    (group,) = found.groups
    assert (group.exact, group.set_aside) == (True, ("region",))
    assert group.tables[0].cells == ((40, 0),) * 3 + ((0, 40),) * 3
    assert ruling(claim(found, "direction", "region")) == ("not_identifiable", "exact_dependency")
    assert (claim(found, "term", "site").joint_df, claim(found, "combined", "site").joint_df) == (4, 5)


def test_a_screen_judges_nothing():
    found = screen(design()[["a", "b", "g"]])
    assert (found.claims, found.record.fit, members(found)) == ((), None, [["a", "b"]])
    unassessed = {name for name, check in found.checks.items() if check.status == "not_assessed"}
    assert unassessed == {"solo_vs_joint", "sign_flip", "fit_comparison", "refit_stability"}


def test_house_thresholds_decide_groups_and_grades():
    found = screen(design()[["a", "b"]], thresholds={"variance_inflation": {"review": 100, "fail": 200}})
    assert (members(found), found.checks["variance_inflation"].status) == ([], "pass")
    assert found.checks["pair_correlation"].status == "review"  # With no group, nothing fails.


def test_overlap_from_coding_is_shown_and_not_graded():
    data = design(200).assign(x=lambda d: d.a + 20, z=lambda d: d.c + 20)
    found = reportgen.audit(data, "y ~ x * z + I(x**2) + I(x**3)")
    assert (members(found), found.checks["variance_inflation"].status) == ([], "pass")
    centred = reportgen.audit(
        data.assign(x=data.x - data.x.mean(), z=data.z - data.z.mean()), "y ~ x * z + I(x**2) + I(x**3)"
    )
    assert {each.term: each.centred for each in found.record.centring} == pytest.approx(
        {name: term.vif for name, term in centred.terms.items()}
    )


def test_celsius_and_fahrenheit_combine_in_their_own_units():
    found = reportgen.audit(EXAMPLES / "celsius" / "audit.toml")
    (relation,) = found.checks["exact_dependency"].relations
    assert (relation.subject, relation.constant, relation.weights) == (
        "fahrenheit",
        pytest.approx(32),
        pytest.approx({"celsius": 1.8}),
    )
    assert claim(found, "combined", "celsius").weights == pytest.approx({"celsius": 1, "fahrenheit": 1.8})
    slopes = [
        each.coefficients["celsius"] + 1.8 * each.coefficients["fahrenheit"]
        for each in found.groups[0].equations
    ]
    assert slopes == pytest.approx([20] * 3)


def test_other_equations_and_the_slider_match_constrained_refits():
    data = design()
    found = reportgen.audit(data, "y ~ a + b + c")
    group, total = found.groups[0], ((data.y - data.y.mean()) ** 2).sum()
    for equation in group.equations:
        rest = data.y - data[["a", "b"]] @ list(equation.coefficients.values())
        assert equation.r_squared == pytest.approx(
            1 - smf.ols("rest ~ c", data.assign(rest=rest)).fit().ssr / total
        )
        assert equation.r_squared > found.record.fit.r_squared - 0.0051
    region = group.region
    refit = smf.ols("rest ~ b + c", data.assign(rest=data.y - (region.estimates[0] + 2) * data.a)).fit()
    assert region.estimates[1] + 2 * region.trade == pytest.approx(refit.params.b)
    assert found.record.fit.r_squared - 4 * region.r_squared_loss == pytest.approx(1 - refit.ssr / total)


def remedies(audit):
    return {remedy.kind: remedy for remedy in audit.groups[0].remedies}


def test_remedies_for_the_ten_months():
    found = remedies(reportgen.audit(TEN_MONTHS, BOTH))
    (average,), kept = found["combine"].refits, found["keep_one"].refits[0]
    assert (average.estimates[0].estimate, average.sse) == (
        pytest.approx(1.500058, abs=5e-7),
        pytest.approx(217.9362, abs=5e-5),
    )
    assert (kept.estimates[0].estimate, kept.estimates[0].se) == pytest.approx((1.5, 0.3014), abs=5e-5)


def test_remedies_in_different_units_match_refits():
    data = design().assign(b=lambda d: -100 * d.b)
    found = remedies(reportgen.audit(data, "y ~ a + b + c"))
    average = smf.ols("y ~ m + c", data.assign(m=(data.a / data.a.std() - data.b / data.b.std()) / 2)).fit()
    assert found["combine"].standardised
    assert found["combine"].refits[0].estimates[0].estimate == pytest.approx(average.params.m)
    split = found["level_and_difference"]
    refit = smf.ols("y ~ a + d + c", data.assign(d=data.b + split.weights["a"] * data.a)).fit()
    assert [each.se for each in split.refits[0].estimates] == pytest.approx([refit.bse.a, refit.bse.d])


@pytest.mark.parametrize("spread", [0.02, 0.3])
def test_collecting_the_promised_rows_reaches_the_promised_width(spread):
    rng, data = np.random.default_rng(1), normal(80, "a b c y")
    data["b"] = data.a + spread * data.b
    data["y"] += 0.6 * data.a
    plan = remedies(reportgen.audit(data, "y ~ a + b + c"))["collect_rows"].collection
    fit = smf.ols("y ~ a + b + c", data).fit()

    def width(rows):
        new = (
            data.mean()
            .to_frame()
            .T.loc[[0] * rows]
            .assign(b=data.b.mean() + plan.gap * np.resize([1, -1], rows))
        )
        x = np.vstack([fit.model.exog, np.column_stack([np.ones(rows), new[["a", "b", "c"]]])])
        halves = []
        for _ in range(100):
            y = x @ fit.params + rng.normal(0, np.sqrt(fit.scale), len(x))
            halves.append(np.ptp(type(fit.model)(y, x).fit().conf_int()[2]) / 2)
        return np.mean(halves)

    assert width(plan.rows) <= 1.02 * plan.half_width < width(plan.rows // 2)


def test_parting_matches_the_errors_of_moved_rows():
    data = design()
    fit, found = (
        smf.ols("y ~ a + b + c", data).fit(),
        reportgen.audit(data, "y ~ a + b + c").groups[0].parting,
    )
    moved = [data.assign(b=data.b + side * data.b.std(ddof=0)) for side in (0, 1, -1)]
    still, up, down = (np.mean(fit.get_prediction(rows).se_mean ** 2) for rows in moved)
    assert found.mean_error_growth == pytest.approx(np.sqrt((up + down) / 2 / still))


def test_ridge_and_principal_components():
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LinearRegression, Ridge

    data = design()
    found, x = reportgen.audit(data, "y ~ a + b + c").record.shrinkage, data[list("abc")]
    sizes = np.linalg.norm(x - x.mean(), axis=0)
    assert list(found.ridge.values()) == pytest.approx(
        (Ridge(found.penalty).fit(x / sizes, data.y).coef_ / sizes)[:2]
    )
    components = PCA(2).fit(x / sizes)
    slopes = (
        LinearRegression().fit(components.transform(x / sizes), data.y).coef_ @ components.components_ / sizes
    )
    assert list(found.principal.values()) == pytest.approx(slopes[:2])

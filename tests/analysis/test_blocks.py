import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import challenge, claim, normal

import reportgen
from reportgen.analysis.overlap.grouping import _tight_sets

SIZES = ["s1", "s2", "s3", "s4", "s5"]
FORMULA = "y ~ age + " + " + ".join(SIZES)


def sizes(rows=300, seed=0):
    """Five measures of one size, in different units, of which s1 also follows age."""
    data = normal(rows, "size age y " + " ".join(SIZES), seed)
    for k, name in enumerate(SIZES, start=1):
        data[name] = k * (data["size"] + 0.3 * data[name])
    data["s1"] += 0.4 * data.age
    data["y"] += data["size"]
    return data.drop(columns="size")


def combined(audit):
    return [each for each in audit.claims if each.kind == "combined"]


@pytest.mark.parametrize("seed", range(3))
def test_a_block_is_one_step_along_its_first_component(seed):
    data = sizes(seed=seed)
    found = reportgen.audit(data, FORMULA)
    (block,) = combined(found)
    assert "age" in found.groups[0].members
    assert (list(block.about), block.verdict, block.coefficient) == (SIZES, "supported", None)

    standard = (data[SIZES] - data[SIZES].mean()) / data[SIZES].std()
    component = standard @ np.abs(np.linalg.svd(standard)[2][0])
    steps = [data[name].cov(component / component.std()) for name in SIZES]
    expected = smf.ols(FORMULA, data).fit().t_test([0, 0, *steps])
    assert list(block.weights.values()) == pytest.approx(steps)
    assert (block.estimate, block.se) == pytest.approx((expected.effect[0], expected.sd[0, 0]))


def test_a_block_does_not_depend_on_order_units_or_direction():
    data = sizes()
    (before,) = combined(reportgen.audit(data, FORMULA))
    moved = data.assign(s2=1e6 + 1e3 * data.s2, s4=-data.s4)
    (after,) = combined(reportgen.audit(moved, "y ~ s4 + s2 + s5 + s1 + age + s3"))
    assert (after.estimate, after.se) == pytest.approx((before.estimate, before.se))
    assert [name for name, step in after.weights.items() if step < 0] == ["s4"]


def test_two_blocks_in_one_group():
    data = normal(200, "a b c d y")
    data["b"] = -data.a + 0.5 * data.b
    data["d"] = -data.c - 0.5 * (data.a + data.b) + 0.05 * data.d
    found = reportgen.audit(data.assign(y=data.y + data.a), "y ~ a + b + c + d")
    assert len(found.groups) == 1
    assert [(each.about, each.verdict) for each in combined(found)] == [
        (("a", "b"), "supported"),
        (("c", "d"), "not_established"),
    ]


@pytest.mark.parametrize(("weight", "slack"), [(1, 0), (1, 0.1), (2, 0), (2, 0.01)])
def test_a_total_and_its_parts_are_no_block(weight, slack):
    data = normal(300, "a b total y")
    data["total"] = weight * data.a + data.b + slack * data.total
    found = reportgen.audit(data.assign(y=data.y + data.a), "y ~ a + b + total")
    assert found.groups[0].blocks == ()
    assert [each.coefficient for each in combined(found)] == ["a", "b"]


def test_a_copy_in_other_units_moves_with_its_block():
    data = sizes().assign(pounds=lambda d: 2.2 * d.s1)
    (block,) = combined(reportgen.audit(data, FORMULA + " + pounds"))
    assert (block.about, block.verdict) == ((*SIZES, "pounds"), "supported")
    assert block.weights["pounds"] == pytest.approx(2.2 * block.weights["s1"])


def test_the_one_kept_member_speaks_for_its_copies():
    data = normal(100, "a b c y").assign(b=lambda d: d.a + d.b / 9, c=lambda d: d.a + d.c / 9)
    (together,) = combined(reportgen.audit(data, "y ~ a + b + c"))
    assert (together.about, together.coefficient) == (("a", "b", "c"), "a")


def test_a_block_takes_the_place_of_its_members_among_the_many_tests():
    found = reportgen.audit(sizes(), FORMULA)
    assert challenge(combined(found)[0], "many_tests").tests == 2


def test_a_curve_in_its_own_members_does_not_break_a_block():
    data = sizes(2000).assign(y=lambda d: d.y + 0.3 * d.s1**2)
    (block,) = combined(reportgen.audit(data, FORMULA))
    assert block.verdict == "supported"
    assert "shape" not in [each.name for each in block.challenges]


def test_a_block_of_a_logistic_model():
    data = sizes(600).assign(y=lambda d: (d.y > 0) * 1)
    (block,) = combined(reportgen.audit(data, FORMULA, family="binomial"))
    expected = smf.logit(FORMULA, data).fit(disp=0).t_test([0, 0, *block.weights.values()])
    assert (block.estimate, block.se) == pytest.approx((expected.effect[0], expected.sd[0, 0]), rel=1e-5)


@pytest.mark.parametrize("cov", ["classical", "HC3"])
def test_a_blocks_remedies_leave_the_rest_of_its_group_in(cov):
    data = sizes()
    found = {each.kind: each for each in reportgen.audit(data, FORMULA, cov=cov).groups[0].remedies}
    options = {"cov_type": "HC3", "use_t": True} if cov == "HC3" else {}
    data["average"] = (data[SIZES] / data[SIZES].std()).mean(axis=1)
    refits = [*found["keep_one"].refits, *found["combine"].refits]
    for name, refit in zip([*SIZES, "average"], refits, strict=True):
        expected = smf.ols(f"y ~ age + {name}", data).fit(**options)
        (ours,) = refit.estimates
        assert (ours.estimate, ours.ci_low, refit.adj_r_squared) == pytest.approx(
            (expected.params[name], expected.conf_int()[0][name], expected.rsquared_adj)
        )


def test_a_real_effect_of_one_member_is_still_its_own():
    data = sizes(3000).assign(y=lambda d: d.y - d.s1)
    assert claim(reportgen.audit(data, FORMULA), "direction", "s1").verdict == "supported"


def test_lags_that_each_matter_are_judged_together_in_the_audited_model():
    walk = normal(206, "step y")
    data = walk.assign(**{f"lag{k}": walk.step.cumsum().shift(k) for k in range(6)}).dropna()
    data["y"] = 3 * (data.lag3 + data.lag4 + data.lag5) - 3 * data.lag0 + 0.1 * data.y
    formula = "y ~ " + " + ".join(f"lag{k}" for k in range(6))
    (block,) = combined(reportgen.audit(data, formula))
    assert (block.verdict, len(block.about), block.coefficient) == ("supported", 6, None)
    slopes = smf.ols(formula, data).fit().params
    assert block.estimate == pytest.approx(sum(slopes[name] * step for name, step in block.weights.items()))


def test_two_close_pairs_with_none_between_them_are_two_blocks():
    data = normal(400, "u v a b c d y")
    data["v"] = 0.75 * data.u + 0.66 * data.v
    data[["a", "b"]] = data[["a", "b"]] * 0.15 + data[["u"]].to_numpy()
    data[["c", "d"]] = data[["c", "d"]] * 0.15 + data[["v"]].to_numpy()
    correlations = data[list("abcd")].corr().to_numpy()
    assert sorted(_tight_sets(correlations, close=0.8)) == [[0, 1], [2, 3]]
    assert list(_tight_sets(correlations, close=0.6)) == [[0, 1, 2, 3]]


def test_a_group_with_no_other_statement_gets_its_joint_test():
    """The pair's sum does nothing, and a third member blurs each one's own effect."""
    data = normal(200, "a b c y", 1)
    data = data.assign(b=data.a + data.b / 4, c=data.a + data.b / 4 + data.c / 200)
    data["y"] += 1.5 * (data.b - data.a)
    data["a2"] = data.a + normal(200, "e", 2).e / 200
    formula = "y ~ a + a2 + b + c"
    (whole,) = (each for each in reportgen.audit(data, formula).claims if each.whole_group)
    assert (set(whole.about), whole.verdict) == ({"a", "a2", "b", "c"}, "supported")
    assert whole.p_value == pytest.approx(smf.ols(formula, data).fit().f_pvalue)
    assert whole.text.startswith("a, a2, b and c, taken together, are linked to y")

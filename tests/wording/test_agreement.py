"""The parts of a report agree with each other and with the data, and do not say a thing twice."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from reportgen.plotting.chart import GUTTER, wrapped
from reportgen.plotting.effects import NARROWEST_PLOT, effects
from reportgen.wording.advice import group_advice
from reportgen.wording.checks import describe_checks
from reportgen.wording.effect_lines import effect_lines
from reportgen.wording.effect_texts import largest_effect, notes_on
from reportgen.wording.levels import profile_of
from support import EXAMPLES, design, normal

import reportgen
from reportgen.rendering.environment import with_breaks
from reportgen.wording import shapes
from reportgen.wording.appendix import appendix
from reportgen.wording.document import Document
from reportgen.wording.words import Words


def page_one(audit):
    return Document(audit.record).decision


def quotes(audit):
    return " ".join(each.claim for each in page_one(audit).quotes)


@pytest.fixture(scope="module")
def block():
    """Five measures of one size, none of which can be quoted alone."""
    data = normal(80, "size p q r s t y")
    for name in "pqrst":
        data[name] = data["size"] + 0.36 * data[name]
    return reportgen.audit(data.assign(y=data["size"] + 2 * data.y), "y ~ p + q + r + s + t")


def test_a_fragile_bound_is_not_replaced_by_the_interval_that_agreed_with_it():
    data = normal(60, "a y")
    data["y"] += 2 * data.a
    bound = round(smf.ols("y ~ a", data).fit().conf_int().loc["a", 0] - 0.001, 4)
    audit = reportgen.audit(data, "y ~ a", claims=[f"a > {bound}"])
    page = page_one(audit)
    assert page.claims[0].mark.word == "Fragile"
    assert float(page.steps[0].split("between ")[1].split()[0]) < bound
    assert "95% interval" not in page.steps[0] + quotes(audit)


def test_a_joint_step_is_told_from_each_inputs_own(block):
    words = Words(block.record)
    lines = effect_lines(words)[0].lines
    assert lines[0].step == "a joint step"
    assert "In a joint step, each input moves by its own step or somewhat less." in notes_on(words, lines)


def test_a_step_names_the_members_of_a_block_once(block):
    step = page_one(block).steps[0]
    assert step.startswith("Do not quote separate effects of the five inputs that move together. Say instead")
    assert step.count("p, q, r, s") == 1


def test_a_number_is_said_to_hardly_vary_only_where_a_category_fixes_it():
    data = design(200)
    level = data.g.map({"p": 0, "q": 3, "r": 6})
    fixed = reportgen.audit(data.assign(x=level + 0.2 * data.w), "y ~ x + g")
    assert "among rows with the same g, it hardly varies" in group_advice(Words(fixed.record), 0)
    helped = reportgen.audit(data.assign(x=level + 3 * data.c + 0.2 * data.w), "y ~ g + c + x")
    assert "hardly" not in group_advice(Words(helped.record), 0)


def test_inputs_that_merely_overlap_are_not_headed_as_tied_exactly():
    data = design(100)
    audit = reportgen.audit(data.assign(twice=2 * data.a), "y ~ a + twice + b")
    assert effect_lines(Words(audit.record))[0].heading == "Overlap, and some are tied exactly"


def test_page_one_says_when_more_can_be_quoted():
    data = normal(100, "a b c d y")
    data["y"] += data.a + data.b + data.c + data.d
    assert "has the others" in page_one(reportgen.audit(data, "y ~ a + b + c + d")).quotes_note
    assert page_one(reportgen.audit(data, "y ~ a + b + c")).quotes_note == ""


def test_a_fit_with_nothing_to_quote_is_called_inconclusive():
    conclusion = page_one(reportgen.audit(normal(50, "a b y"), "y ~ a + b")).conclusion
    assert conclusion.startswith("The fit can be reported only as inconclusive")


def test_a_changing_hazard_ratio_gets_its_advice_once():
    steps = page_one(reportgen.audit(EXAMPLES / "relapse" / "audit.toml")).steps
    assert " ".join(steps).count("early and late follow-up") == 1


def test_a_product_of_numbers_says_which_way_the_slope_changes():
    data = normal(200, "a b y")
    audit = reportgen.audit(data.assign(y=data.y + data.a - data.a * data.b), "y ~ a * b")
    assert "In the fit, the slope of y on a is lower where b is higher." in quotes(audit)


def test_a_category_in_a_product_gets_its_difference_at_the_average():
    data = normal(200, "a y").assign(g=np.resize(["p", "p", "q"], 200))
    data["y"] += (data.g == "q") * (3 + data.a)
    fit = smf.ols("y ~ g * a", data).fit().params
    gap = fit["g[T.q]"] + fit["g[T.q]:a"] * data.a.mean()
    expected = f"at their averages, the fit puts y {gap:.1f} units higher for q against p."
    assert expected in quotes(reportgen.audit(data, "y ~ g * a"))


def test_a_curve_has_one_peak_in_its_sentence_and_its_chart_and_can_rival_the_largest():
    data = normal(400, "a b y")
    data["y"] += 2 * data.b - 2 * (data.a - 0.37) ** 2
    audit = reportgen.audit(data, "y ~ poly(a, 2) + b")
    words = Words(audit.record)
    fit = smf.ols("y ~ a + I(a**2) + b", data).fit().params
    peak = f"{-fit['a'] / (2 * fit['I(a ** 2)']):.2f}"
    assert f"until a is about {peak}" in quotes(audit)
    claim = next(each for each in words.separate if each.subject == "a")
    assert shapes.finding(words, "a", profile_of(words, claim)).endswith(f"near {peak}")
    assert largest_effect(words, effect_lines(words)).endswith("of b; that of a may be as large")


def test_a_covariance_alone_leaves_no_empty_columns(tmp_path):
    fit = smf.ols("y ~ a + b + c", design()).fit()
    fit.params.rename("estimate").rename_axis("term").to_csv(tmp_path / "reported.csv")
    fit.cov_params().to_csv(tmp_path / "covariance.csv")
    audit = reportgen.audit(reported=tmp_path / "reported.csv", covariance=tmp_path / "covariance.csv")
    words = Words(audit.record)
    table = dict(appendix(words, [], False, []).tables)["Coefficients"]
    assert table.headings == ["Coefficient", "Estimate", "Standard error", "95% interval", "VIF"]
    assert {check.glance for check in describe_checks(words) if not check.assessed} == {"needs the rows"}


def test_a_long_name_breaks_after_an_underscore_and_stays_text():
    assert wrapped("life_expectancy_at_birth_for_women", 130, 9) == ["life_expectancy_at_birth_for_", "women"]
    assert with_breaks("short_name <i>_expectancy_at_the_birth") == (
        "short_name &lt;i&gt;_<wbr>expectancy_<wbr>at_<wbr>the_<wbr>birth"
    )


def test_the_plot_takes_room_from_long_steps_without_breaking_a_level():
    levels = {"p": "Research_Development", "q": "Human_Resources_West", "r": "Sales"}
    data = design().assign(total_working_years=lambda rows: rows.a, team=lambda rows: rows.g.map(levels))
    audit = reportgen.audit(data[data.g != "r"], "y ~ total_working_years + team")
    columns = effects(Words(audit.record), 400).first.columns
    assert wrapped("Research_Development", columns.detail - GUTTER, 8.5) == ["Research_Development"]
    assert columns.plot > NARROWEST_PLOT

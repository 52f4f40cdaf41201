import io
import math
from importlib import import_module
from xml.etree import ElementTree

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportgen.plotting.axes import Axis
from reportgen.plotting.canvas import WIDEST, Circle, Label
from reportgen.plotting.chart import Chart, Columns, Strip
from reportgen.plotting.picture import picture
from reportgen.plotting.png import png
from reportgen.wording.checks import describe_checks
from reportgen.wording.effect_lines import effect_lines
from reportgen.wording.measure import text_width
from reportgen.wording.tables import Mark
from support import BOTH, TEN_MONTHS, design, normal

import reportgen
from reportgen.plotting import Charts
from reportgen.record.base import Verdict
from reportgen.resources import SEMIBOLD, font_file
from reportgen.wording.words import Words


def words_for(data, formula, **options):
    return Words(reportgen.audit(data, formula, **options).record)


def lines_of(words):
    return {line.label: line for each in effect_lines(words) for line in each.lines}


def named_rows(chart):
    return {row.label: row for row in chart.rows if row.mark}


def every_chart(words):
    charts = Charts(words)
    found = [charts.effects(), *map(charts.of_check, words.record.checks), *charts.curves]
    for group in range(len(words.record.groups)):
        found += charts.of_group(group)
    return [chart for chart in found if chart]


@pytest.fixture(scope="module")
def wide():
    names = [f"x{k}" for k in range(40)]
    data = normal(300, " ".join([*names, "y"]))
    data["y"] += 0.5 * data.x38 + 2 * data.x39
    return words_for(data, f"y ~ {' + '.join(names)}", claims=["x20 > 0"])


def test_effects_are_for_one_standard_deviation_whatever_the_units():
    data = design(200).assign(c=lambda d: 1000 * d.c)
    fit = smf.ols("y ~ a + c", data).fit()
    lines = lines_of(words_for(data, "y ~ a + c"))
    for name in "ac":
        step = float(lines[name].step.replace(",", ""))
        assert step == pytest.approx(data[name].std(), rel=0.05)
        assert lines[name].interval == pytest.approx(tuple(step * fit.conf_int().loc[name]))
        assert lines[name].alone == pytest.approx(step * smf.ols(f"y ~ {name}", data).fit().params[name])


def test_a_glm_is_drawn_in_ratios_and_each_dot_stands_over_its_place_on_the_axis():
    data = design(400).assign(flag=lambda d: (d.g == "q") * 1)
    fit = smf.glm("event ~ a + flag", data, family=sm.families.Binomial()).fit()
    chart = Charts(words_for(data, "event ~ a + flag", family="binomial")).effects()
    row = named_rows(chart)["flag"]
    assert row.value == f"×{math.exp(fit.params.flag):.1f}"
    ticks = {float(each.text): each.x for each in chart.rows[-1].drawing.shapes if isinstance(each, Label)}
    (dot,) = (each for each in row.drawing.shapes if isinstance(each, Circle))
    assert (dot.x - ticks[1]) / (ticks[2] - ticks[1]) == pytest.approx(fit.params.flag / math.log(2))


def test_a_pair_stands_under_its_line_and_is_quoted_only_together():
    chart = Charts(words_for(TEN_MONTHS, BOTH)).effects()
    assert [(label, row.mark.word) for label, row in named_rows(chart).items()] == [
        ("Both together", "Quote together"),
        ("chandana", "Quote only together"),
        ("nakshatra", "Quote only together"),
    ]
    assert chart.title == "The one effect that can be quoted is that of nakshatra and chandana together"


def test_a_reversed_sign_is_marked():
    data = normal(500, "tries wins pay").assign(wins=lambda d: d.tries + 0.4 * d.wins)
    chart = Charts(
        words_for(data.assign(pay=data.pay + 3 * data.wins - data.tries), "pay ~ tries + wins")
    ).effects()
    assert [named_rows(chart)[name].mark.word for name in ("tries", "wins")] == [
        "Quote alone*",
        "Quote alone",
    ]
    assert "tries points the other way" in chart.notes[0]


def test_controls_are_left_out():
    assert set(lines_of(words_for(design(), "y ~ a + c + site", controls=["site"]))) == {"a", "c"}


@pytest.mark.parametrize("room", [170, 260, 420])
def test_what_has_no_room_goes_on_to_the_next_chart(wide, room):
    first, rest = Charts(wide).effects(room), Charts(wide).effects_continued(room)
    assert room - 25 < first.height <= room
    assert {"x20", "x38", "x39"} <= named_rows(first).keys()
    assert sorted([*named_rows(first), *named_rows(rest)]) == sorted(wide.record.terms)
    assert f". {len(named_rows(rest))} more inputs are not shown" in first.notes[0]
    assert first.title == "The largest effect is that of x39"


def test_a_very_long_chart_sends_its_reader_to_the_appendix(wide, monkeypatch):
    monkeypatch.setattr(import_module("reportgen.plotting.effects"), "MOST_CONTINUED", 39)
    assert Charts(wide).effects_continued() is None
    assert Charts(wide).effects().notes[0].endswith("The appendix has them all.")


def test_the_usual_room_names_twenty_five_inputs(wide):
    assert len(named_rows(Charts(wide).effects())) >= 25


def test_the_fit_chart_has_whole_models_with_their_own_figures():
    data = design(200).assign(mean=lambda d: (d.a + d.b) / 2)
    chart = Charts(words_for(data, "y ~ a + b + c", baselines=["y ~ g"])).fit_comparison
    shown = {row.label: row.value.split()[0].replace("−", "-") for row in chart.rows if row.label}
    formulas = {
        "The audited model": "a + b + c",
        "With an average of a and b": "mean + c",
        "With nothing but a and b": "a + b",
        "Suggested formula, without b": "a + c",
        "Without a": "b + c",
        "Baseline: g": "g",
    }
    assert shown == {
        name: f"{smf.ols(f'y ~ {terms}', data).fit().rsquared_adj:.4f}" for name, terms in formulas.items()
    }


def test_a_curve_with_a_peak_says_where_it_is():
    data = normal(400, "x y").assign(x=lambda d: 40 + 10 * d.x)
    (chart,) = Charts(words_for(data.assign(y=data.y - (data.x - 46) ** 2 / 20), "y ~ poly(x, 2)")).curves
    assert float(chart.title.removeprefix("The fitted curve is highest where x is near ")) == pytest.approx(
        46, abs=2
    )


def test_the_signs_that_are_counted_are_those_in_the_chart():
    words = words_for(TEN_MONTHS, BOTH)
    (check,) = (each for each in describe_checks(words) if each.id == "refit_stability")
    assert check.glance == "2 signs do not hold"
    assert [row.label for row in Charts(words).coefficient_range.rows if row.label] == [
        "nakshatra",
        "chandana",
    ]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + poly(c, 2) + g", {}),
        ("event ~ a + b + c * g", {"family": "binomial"}),
        ("log(cost) ~ a + b + I(a + b) + log(w)", {}),
        ("I(a + 2 * c) ~ a + b + c", {}),
        ("y ~ 0 + a + b", {}),
    ],
)
def test_every_chart_has_words_for_a_screen_reader_and_can_be_a_file(formula, options):
    charts = every_chart(words_for(design(300), formula, **options))
    assert len(charts) >= 3
    for chart in charts:
        drawings = [chart.drawing] if chart.drawing else [row.drawing for row in chart.rows if row.drawing]
        assert all(each.width <= WIDEST for each in drawings)
        assert any(each.description for each in drawings)
        whole = picture(chart)
        texts = " ".join(ElementTree.fromstring(whole.svg()).itertext())
        assert all(word in texts for row in chart.rows for word in row.label.split())
        assert "nan" not in whole.svg()
        pixels = np.asarray(Image.open(io.BytesIO(png(whole, dots_per_inch=36))))
        assert pixels.min() < 200


@pytest.mark.parametrize("verdict", list(Verdict))
def test_a_picture_marks_a_verdict_with_a_shape_that_the_font_has(verdict):
    mark = Mark.of(verdict)
    whole = picture(Chart("", [Strip("a", mark=mark, height=12)], Columns(plot=100, mark=80)))
    texts = "".join(ElementTree.fromstring(whole.svg()).itertext())
    assert f"{mark.shape} {mark.word}" in texts
    assert ord(mark.shape) in TTFont(font_file(SEMIBOLD, "ttf")).getBestCmap()


def test_a_picture_wraps_a_long_heading():
    heading = " ".join(f"input_{k}" for k in range(30))
    whole = picture(Chart("", [Strip(heading, style="heading", height=40)]))
    lines = [each.text for each in ElementTree.fromstring(whole.svg()).findall(".//{*}text")]
    assert " ".join(lines) == heading
    assert max(text_width(line, bold=True) for line in lines) < whole.width


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_are_what_their_labels_say_and_never_touch(low, length):
    axis = Axis(low, low + length, 0, 200)
    ticks = axis.ticks()
    assert [float(label.replace(",", "").replace("−", "-")) for label in ticks.values()] == pytest.approx(
        list(ticks), abs=1e-6 * length
    )
    edges = [
        axis.place(value) + side * text_width(label) / 2 for value, label in ticks.items() for side in (-1, 1)
    ]
    assert edges == sorted(edges)


def test_a_step_is_within_units_whether_they_are_dummies_or_absorbed():
    data = design(300).assign(a=lambda d: d.a + 10 * (d.site == "u"))
    as_dummies = lines_of(words_for(data, "y ~ a + c + site", controls=["site"]))["a"]
    absorbed = lines_of(words_for(data, "y ~ a + c | site"))["a"]
    assert (as_dummies.step, as_dummies.estimate) == (absorbed.step, pytest.approx(absorbed.estimate))
    within = data.a - data.groupby("site").a.transform("mean")
    assert float(absorbed.step) == pytest.approx(within.std(), rel=0.05)


@pytest.mark.parametrize("room", [200, 215])
def test_both_members_of_a_pair_are_named_in_every_chart_that_has_a_line_of_it(room):
    data = normal(200, " ".join(f"a{k} b{k}" for k in range(6)) + " y")
    for k in range(6):
        data[f"b{k}"] = data[f"a{k}"] + 0.1 * data[f"b{k}"]
        data["y"] += data[f"a{k}"]
    charts = Charts(words_for(data, "y ~ ."))
    for chart in (charts.effects(room), charts.effects_continued(room)):
        sets = "|".join("#" + row.label if row.style == "heading" else row.label for row in chart.rows).split(
            "#"
        )[1:]
        assert sets
        assert all(any(f"a{k}" in text and f"b{k}" in text for k in range(6)) for text in sets)

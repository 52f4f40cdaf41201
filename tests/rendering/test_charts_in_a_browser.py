import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import BOTH, TEN_MONTHS, design, normal

import reportgen

# The size on the screen of each text in a chart, and how far it sticks out of the chart.
TEXTS = """() => [...document.querySelectorAll(".chart *")]
  .filter(each => each.checkVisibility())
  .filter(each => [...each.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
  .map(each => {
    const range = document.createRange();
    range.selectNodeContents(each);
    const box = range.getBoundingClientRect(), room = each.closest(".chart").getBoundingClientRect();
    const size = parseFloat(getComputedStyle(each).fontSize);
    return [each.textContent, size, Math.max(room.left - box.left, box.right - room.right, box.right - 390)];
  })"""
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


def many_inputs():
    names = [f"a_rather_long_name_for_input_{k}" for k in range(13)]
    data = normal(80, " ".join([*names, "shared", "y"]))
    data[names[:6]] = 0.3 * data[names[:6]].to_numpy() + data[["shared"]].to_numpy()
    data[names[1]] *= -1e6
    return reportgen.audit(data.assign(y=1e5 * (data.y + data.shared)), outcome="y", inputs=names)


@pytest.mark.parametrize(
    "audit",
    [
        lambda: reportgen.audit(TEN_MONTHS, BOTH),
        lambda: reportgen.audit(design(200), "event ~ a + b + poly(c, 2) + g", family="binomial"),
        many_inputs,
    ],
)
def test_on_a_phone_no_text_of_a_chart_is_small_or_cut(opened, audit):
    phone = opened(audit())
    phone.evaluate(UNFOLD)
    texts = phone.evaluate(TEXTS)
    assert len(texts) > 30
    assert [text for text, size, _ in texts if size < 11] == []
    assert [text for text, _, overhang in texts if overhang > 0.5] == []


def test_the_slider_spans_the_interval_and_moves_the_dot_but_not_the_sum(opened):
    phone = opened(reportgen.audit(TEN_MONTHS, BOTH))
    phone.evaluate(UNFOLD)
    low, high = smf.ols(BOTH, pd.read_csv(TEN_MONTHS)).fit().conf_int().loc["nakshatra"]

    def readings():
        return [float(text.replace("−", "-")) for text in phone.locator(".slider output").all_inner_texts()]

    def place_of_dot():
        return phone.eval_on_selector(
            ".dot",
            """dot => {
              const box = dot.getBoundingClientRect(), frame = dot.closest(".frame").getBoundingClientRect();
              return [(box.x - frame.x) / frame.width, (box.y - frame.y) / frame.height];
            }""",
        )

    assert readings() == [-1, 2.5, 1.5, 0.756]
    across, down = place_of_dot()
    for key, end, way in [("End", high, 1), ("Home", low, -1)]:
        phone.locator(".slider input").press(key)
        first, _, total, fit = readings()
        assert (first, total) == pytest.approx((end, 1.5), abs=0.06)
        assert fit < 0.756
        new_across, new_down = place_of_dot()
        assert 0.2 < way * (new_across - across) < 0.5
        assert 0.2 < way * (new_down - down) < 0.5

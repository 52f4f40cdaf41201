import pytest

from reportgen.inputs.formula.parser import parse_formula
from reportgen.inputs.request import request_for
from reportgen.record.options import Options


@pytest.mark.parametrize(
    ("text", "printed", "columns"),
    [
        ("y ~ x | unit + year", "y ~ x | unit + year", "unit x y year"),
        ("y ~ x | factor(a) + b:c", "y ~ x | a + b^c", "a b c x y"),
        ("y ~ x | 0", "y ~ x", "x y"),
        ("y ~ (1 | a/b) + x", "y ~ x + (1 | a) + (1 | a:b)", "a b x y"),
        ("y ~ x + (log(t) || `my id`)", "y ~ x + (1 + log(t) || `my id`)", "my id t x y"),
        ("y ~ x + (0 + t | a) + (t - 1 | b)", "y ~ x + (0 + t | a) + (0 + t | b)", "a b t x y"),
        ("Surv(t, s == 2) ~ x + strata(a) + strata(b)", "Surv(t, s == 2) ~ x + strata(a, b)", "a b s t x"),
        ("Surv(a, b, e) ~ x", "Surv(a, b, e) ~ x", "a b e x"),
        ("Surv(event = e, time = b - a) ~ x", "Surv(b - a, e) ~ x", "a b e x"),
    ],
)
def test_special_parts_are_printed_back_and_their_columns_are_required(text, printed, columns):
    formula = parse_formula(text)
    assert str(formula) == printed
    assert parse_formula(printed) == formula
    assert " ".join(sorted(request_for(formula, [], Options()).required)) == columns


@pytest.mark.parametrize("text", ["Surv(t, y) ~ . + strata(g)", "y ~ . + (1 | g/t)", "y ~ . | g + t"])
def test_a_dot_leaves_out_times_and_groups(text):
    formula = parse_formula(text, lambda taken: [name for name in "abgty" if name not in taken])
    assert [term.name for term in formula.terms] == ["a", "b"]

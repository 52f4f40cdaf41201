import contextlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import design, refusal

import reportgen
from reportgen import ReportgenError
from reportgen.inputs.formula.parser import parse_formula

DATA = design(30)
PIECES = [
    *"abcgwy~+-*/:^(){}[],.01|`'",
    "**",
    " ",
    "2",
    "1e400",
    "I(",
    "C(",
    "log(",
    "poly(",
    "factor(",
    "relevel(",
    "raw=T",
    "c(",
    "center(",
    "offset(",
    "==",
    "'q'",
]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("y ~ a*b*c - a:b:c", "a b c a:b a:c b:c"),
        ("y ~ (a + b + c)^2", "a b c a:b a:c b:c"),
        ("y ~ b:a + a + a:b", "a b:a"),
        ("y ~ (a + b)/c", "a b a:b:c"),
        ("y ~ a*b:c", "a b:c a:b:c"),
        ("y ~ Sepal.Length + größe + 売上", "Sepal.Length größe 売上"),
        ("y ∼ a × b − a", "b a:b"),
        ("y ~\n a +\u00a0b", "a b"),
    ],
)
def test_terms(text, terms):
    assert [term.name for term in parse_formula(text).terms] == terms.split()


def test_names_are_the_users_and_the_text_reads_back():
    formula = parse_formula(
        "`net y` ~ 0 + `Loan amt ($)` + log(`a b`) + Q('c d') + I(x^2) + {x - -1} + C(g, Treatment('b'))"
    )
    assert [term.name for term in formula.terms] == [
        "Loan amt ($)",
        "log(`a b`)",
        "c d",
        "I(x ** 2)",
        "I(x - -1)",
        "C(g, Treatment('b'))",
    ]
    assert parse_formula(str(formula)) == formula


COLUMNS = st.sampled_from(["a", "`a b`", "`TRUE`", "`.5`", "`.`", "x.1", "`2nd`", "`a–b`"])
LEVELS = st.sampled_from(["'b'", '"it\'s"', "'5\" disk'", "'a\\b'", "'18–24'", "“≥ 65”"])
ARITHMETIC = st.recursive(
    COLUMNS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "^", "<", "=="]), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "np.log", "as.numeric"]), inner)
    ),
    max_leaves=4,
)
FACTORS = st.one_of(
    COLUMNS,
    st.builds("I({})".format, ARITHMETIC),
    st.builds("I({} == {})".format, COLUMNS, LEVELS),
    st.builds("poly({},degree=2L,raw=T)".format, ARITHMETIC),
    st.builds("C({},Treatment({}))".format, COLUMNS, LEVELS),
    st.builds("relevel(factor({},c({},-1)),{})".format, COLUMNS, LEVELS, LEVELS),
)


@given(st.sampled_from(["y", "`a b` > 0", "cbind(k,`all n`-k)", ""]), FACTORS, FACTORS, ARITHMETIC)
def test_any_formula_reads_back_as_itself(outcome, first, second, offset):
    formula = parse_formula(f"{outcome} ~ {first} * {second} + offset({offset})")
    assert parse_formula(str(formula)) == formula


def test_a_quoted_level_keeps_its_dashes_and_signs():
    data = DATA.replace({"g": {"p": "18–24", "q": "≥ 65"}})
    found = reportgen.audit(data, "y ∼ C(g, Treatment(‘≥ 65’)) + I(g == '18–24'):a")
    assert found.coefficients["C(g, Treatment('≥ 65'))[T.r]"].contrast == ("g", "r", "≥ 65")


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        (". - id", "a g"),
        (". - ID - day - g", "a"),
        (". - (id + a)", "g"),
        ("(. - id)^2", "a g a:g"),
        (". - w - y", "a g"),
        (". - factor(id)", "a g"),
    ],
)
def test_a_column_that_the_dot_left_out_can_be_removed(right, terms):
    data = DATA[["y", "a", "g", "w"]].assign(id=range(101, 131), day=pd.date_range("2024-01-01", periods=30))
    assert list(reportgen.audit(data, f"y ~ {right}", weights="w").terms) == terms.split()


def test_two_spellings_of_a_column_are_one_term():
    data = DATA[["y", "a", "b"]].rename(columns={"b": "Leak"})
    assert list(reportgen.audit(data, "y ~ . - leak + A").terms) == ["a"]
    assert (
        reportgen.audit(data, "y ~ a", baselines=["y ~ ."]).checks["fit_comparison"].models[-1].formula
        == "y ~ a + Leak"
    )


def test_a_dot_is_every_other_usable_column():
    assert list(reportgen.audit(DATA[["y", "a", "g", "w"]], "y ~ .", weights="w").terms) == ["a", "g"]


@pytest.mark.parametrize(
    "right",
    [
        "I(open('{0}', 'w'))",
        "__import__('os').mkdir('{0}')",
        "np.save('{0}', a)",
        "a.to_csv('{0}')",
        "I([open('{0}', 'w') for k in a])",
        "C(g, open('{0}', 'w'))",
        "{{open('{0}', 'w')}}",
    ],
)
def test_a_formula_runs_no_code(right, tmp_path):
    assert "Cannot read the formula" in refusal(DATA, "y ~ " + right.format(tmp_path / "made"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y ~ a + a^2", "I(a**2)"),
        ("y ~ Loan amount", "backticks"),
        ("y = a + b", "'~'"),
        ("y ~ a + (1 | site) | g", "cannot have"),
        ("y ~ a + strata(g)", "strata()"),
        ("y ~ a:(1 | site)", "stands alone"),
        ("y ~ a + (0 | site)", "stands alone"),
        ("y ~ a | site | b ~ a", "needs an instrument"),
        ("y ~ a | site[b]", "C(unit):year"),
        ("y ~ log(factor(g))", "stands alone"),
        ("y ~ lg(a)", "They are log, log2"),
        ("y ~ a + b - c", "not among the terms"),
        ("y ~ a + b - offset(c)", "stands alone"),
        ("y ~ a:offset(c)", "stands alone"),
        ("y ~ a + b - (c - 1)", "outside brackets"),
        ("y ~ . - sight", "Did you mean 'site'?"),
        ("y ~ . - (a + sight)", "Did you mean 'site'?"),
        ("y ~ . - log(a)", "not among the terms"),
        ("Surv(a) ~ c", "a time and an event"),
        ("Surv(a, b, type = 'interval2') ~ c", "interval censoring"),
        ("y + a ~ c", "one column"),
        ("y ~ a +", "it ends"),
        ("y ~ " + "(" * 200 + "a" + ")" * 200, "nested"),
        ("y ~ I(" + "-" * 200 + "a)", "nested"),
        ("y ~ I(" + "a+" * 5000 + "a)", "operations"),
        ("y ~ " + "a+" * 60_000 + "a", "100,000 characters"),
        ("y ~ (" + "+".join(f"x{k}" for k in range(60)) + ")**5", "2,000 terms"),
        ("y ~ " + "*".join(f"x{k}" for k in range(40)), "at most 6"),
        ("y ~ poly(a, 999999999999)", "from 1 to 20"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(text, words):
    assert words in refusal(DATA, text)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=12))
def test_any_formula_ends_in_an_audit_or_a_refusal(text):
    with contextlib.suppress(ReportgenError):
        assert reportgen.audit(DATA, "y ~ " + text).record.rows.used == 30

"""A formula that quotes a person's name is stored with their number."""

import pytest
import statsmodels.formula.api as smf
from test_privacy import NAMES, everything_written, names_anyone, staff

import reportgen


@pytest.mark.parametrize(
    "term",
    [
        f"C(employee, Treatment('{NAMES[2]}'))",
        f'relevel(factor(employee), ref = "{NAMES[2]}")',
        f"factor(employee, levels = c({', '.join(map(repr, NAMES[::-1]))}))",
        f"I(employee == '{NAMES[2]}')",
    ],
)
def test_a_formula_that_quotes_a_person_is_stored_with_their_number(term, tmp_path):
    options = {"formula": f"pay ~ hours + {term}", "baselines": [f"pay ~ {term}"]}
    audit = reportgen.audit(staff(), **options)
    assert not names_anyone(everything_written(audit, tmp_path))
    assert reportgen.verify(tmp_path / "a.html", staff())
    shown = reportgen.audit(staff(), **options, show_levels=["employee"])
    assert NAMES[2] in shown.record.model.formula
    estimates = [[each.estimate for each in one.coefficients.values()] for one in (audit, shown)]
    assert estimates[0] == pytest.approx(estimates[1])


def test_a_fitted_object_does_not_give_away_its_reference_level(tmp_path):
    formula = f"pay ~ hours + C(employee, Treatment('{NAMES[2]}'))"
    fitted = smf.ols(formula, staff()).fit(cov_type="HC1")
    from_table = reportgen.audit(staff(), formula, reported=fitted.params)
    for audit, source in ((reportgen.audit(fitted), fitted), (from_table, staff())):
        assert audit.checks["reproduction"].status == "pass"
        assert not names_anyone(everything_written(audit, tmp_path))
        assert reportgen.verify(tmp_path / "a.html", source)

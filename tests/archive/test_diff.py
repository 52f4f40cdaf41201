import pandas as pd
from support import design

import reportgen

OLD = design(200).assign(b=lambda d: design(200, 5).a)


def test_the_same_audit_has_no_changes():
    changes = reportgen.diff(reportgen.audit(OLD, "y ~ a + c"), reportgen.audit(OLD, "y ~ a + c"))
    assert not changes
    assert str(changes).startswith("No verdict")


def test_verdicts_come_first_then_groups_then_coefficients():
    new = OLD.assign(b=OLD.a + OLD.b / 500, y=OLD.y + 1.2 * OLD.c)
    changes = reportgen.diff(reportgen.audit(OLD, "y ~ a + b + c"), reportgen.audit(new, "y ~ a + b + c"))
    assert changes.verdicts[:2] == (
        "Supported -> not established: y is about 0.73 higher for each rise of 1 in a.",
        "Supported -> supported, with the direction reversed: "
        "y is about 0.59 higher for each rise of 1 in c.",
    )
    assert changes.groups == ("New: a and b",)
    assert any(line.startswith("c: −0.") for line in changes.coefficients)
    assert (
        str(changes).index("Changed verdicts")
        < str(changes).index("Groups")
        < str(changes).index("Coefficients")
    )


def test_stating_an_automatic_claim_is_no_change():
    assert not reportgen.diff(
        reportgen.audit(OLD, "y ~ a + c"), reportgen.audit(OLD, "y ~ a + c", claims=["c < 0"])
    )


def test_a_reversal_is_seen_where_an_effect_has_no_finite_estimate():
    def audit(cases_untreated, cases_treated):
        ill = [int(row < cases) for cases in (cases_untreated, cases_treated) for row in range(100)]
        table = {"treated": [0] * 100 + [1] * 100, "ill": ill}
        return reportgen.audit(pd.DataFrame(table), "ill ~ treated", family="binomial")

    protects, harms = audit(30, 0), audit(0, 30)
    assert protects.claims[0].estimate is None
    for later in (harms, audit(10, 40)):
        (line,) = reportgen.diff(protects, later).verdicts
        assert line.startswith("Supported -> supported, with the direction reversed")
    assert reportgen.diff(protects, audit(40, 0)).verdicts == ()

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
        "Supported -> not established: Each extra unit of a goes with 0.73 units higher y.",
        "Supported -> supported, with the direction reversed: "
        "Each extra unit of c goes with 0.59 units higher y.",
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

"""What a report may say about people and about small levels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import normal

import reportgen

NAMES = ["Ama Tetteh", "Bo Lindqvist", "Cyra Vahedi", "Dov Amsel", "Efe Okumagba", "Fen Zhuang"]


def staff():
    data = normal(120, "hours pay").assign(employee=NAMES * 20, team=np.repeat(["red", "blue"], 60))
    data["email"] = [f"{name.split()[1].lower()}@example.org" for name in data.employee]
    return data.assign(pay=data.pay + data.hours + 3 * (data.employee == NAMES[2]))


def everything_written(audit, folder):
    audit.save(folder / "a.html", folder / "a.md")
    return repr(audit) + (folder / "a.html").read_text("utf-8") + (folder / "a.md").read_text("utf-8")


def names_anyone(text):
    return any(name.split()[1].lower() in text.lower() for name in NAMES)


@pytest.mark.parametrize(
    "options",
    [
        {"outcome": "pay"},
        {"formula": "pay ~ hours + employee"},
        {"formula": "pay ~ 0 + employee + hours"},
        {"formula": "pay ~ hours * employee + team"},
        {"formula": "pay ~ hours + employee + email"},
        {"formula": "pay ~ hours", "by": "email"},
        {"formula": "pay ~ hours", "cov": "cluster:employee"},
    ],
)
def test_people_are_never_named_unasked(options, tmp_path):
    assert not names_anyone(everything_written(reportgen.audit(staff(), **options), tmp_path))


def test_numbering_changes_no_figure_and_can_be_turned_off():
    hidden = reportgen.audit(staff(), "pay ~ hours + employee")
    shown = reportgen.audit(staff(), "pay ~ hours + employee", show_levels=["Employee"])
    assert (
        hidden.coefficients["employee[T.no. 3]"].estimate
        == shown.coefficients[f"employee[T.{NAMES[2]}]"].estimate
    )
    assert hidden.record.provenance.data_hash == shown.record.provenance.data_hash


@pytest.mark.parametrize("level", [NAMES[2], "no. 3"])
def test_a_claim_can_name_a_level_either_way(level):
    found = reportgen.audit(staff(), "pay ~ hours + employee", claims=[f"employee[{level}] > 0"]).claims[0]
    assert (found.verdict, found.coefficient) == ("supported", "employee[T.no. 3]")


def test_handed_over_coefficients_name_nobody_and_still_verify(tmp_path):
    fitted = smf.ols("pay ~ hours + employee", staff()).fit(cov_type="HC1")
    from_object = reportgen.audit(fitted)
    from_table = reportgen.audit(staff(), "pay ~ hours + employee", reported=fitted.params)
    for audit, source in ((from_object, fitted), (from_table, staff())):
        assert audit.checks["reproduction"].status == "pass"
        assert not names_anyone(everything_written(audit, tmp_path))
        assert reportgen.verify(tmp_path / "a.html", source)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + post", {}),
        ("y ~ x * post", {}),
        ("y ~ post + floor", {}),
        ("y ~ post + grade", {}),
        ("y ~ x", {"by": "post"}),
        ("event ~ x + post", {"family": "binomial"}),
    ],
)
@pytest.mark.parametrize("rare", ["Abbot", "Warden"])  # The reference level, and another.
def test_prose_and_cross_tables_quote_no_rare_level(formula, options, rare, tmp_path):
    data = normal(92, "x y").assign(post=[rare] * 2 + ["Clerk", "Porter", "Usher"] * 30)
    data["floor"] = data.post.map({rare: "top", "Clerk": "top", "Porter": "ground", "Usher": "first"})
    data["grade"] = pd.factorize(data.post)[0] + normal(92, "e", 1).e / 20
    data["y"] += data.x + 9 * (data.post == rare) + 2 * (data.post == "Usher")
    data["event"] = ((data.y > 1) | (data.post == rare)).astype(int)
    audit = reportgen.audit(data, formula, **options)
    audit.save(tmp_path / "a.html", tmp_path / "a.md")
    before_appendix = (tmp_path / "a.html").read_text("utf-8").partition('<section id="appendix">')[0]
    assert not re.findall(
        rf".{{60}}{rare}", repr(audit) + before_appendix + (tmp_path / "a.md").read_text("utf-8")
    )

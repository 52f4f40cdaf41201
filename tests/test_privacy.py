"""What a report may say about people and about small levels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import normal

import reportgen
from reportgen.cli.starter import write_starter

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


LABELS = {
    "five full names": NAMES[:5],
    "ten single words": [f"{name.split()[1]}{end}" for name in NAMES[:5] for end in ("", "son")],
    "five names without capitals": [f"{family} 太郎" for family in ("山田", "佐藤", "鈴木", "高橋", "田中")],
}


def sales(labels):
    data = normal(120, "x y").assign(sold_to=np.resize(labels, 120))
    return data.assign(y=data.y + data.x + 3 * (data.sold_to == labels[2]))


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("model", [{"outcome": "y"}, {"formula": "y ~ ."}])
def test_what_could_be_names_is_numbered_in_inputs_that_nobody_named(labels, model, tmp_path):
    data = sales(labels)
    fitted = smf.ols("y ~ x + sold_to", data).fit()
    options = {**model, "claims": [f"sold_to[{labels[2]}] > sold_to[{labels[1]}]"], "reported": fitted.params}
    audit = reportgen.audit(data, **options)
    written = everything_written(audit, tmp_path)
    assert not any(label in written for label in labels)
    assert "--show-levels" in repr(audit)
    assert (audit.claims[0].verdict, audit.checks["reproduction"].status) == ("supported", "pass")
    assert reportgen.verify(tmp_path / "a.html", data)
    shown = reportgen.audit(data, **options, show_levels="sold_to")
    assert labels[2] in str(shown.to_dict())
    assert [(each.verdict, each.p_value) for each in shown.claims] == [
        (each.verdict, each.p_value) for each in audit.claims
    ]


@pytest.mark.parametrize(
    ("labels", "model"),
    [
        (NAMES[:4], {"outcome": "y"}),
        (LABELS["ten single words"][:9], {"outcome": "y"}),
        (NAMES, {"outcome": "y", "inputs": "x,sold_to"}),
    ],
)
def test_fewer_labels_are_printed_and_so_are_those_of_a_named_input(labels, model):
    assert labels[2] in str(reportgen.audit(sales(labels), **model).to_dict())


def test_a_starter_file_does_not_undo_the_numbering(tmp_path):
    sales(NAMES).to_csv(tmp_path / "data.csv", index=False)
    write_starter(tmp_path / "data.csv", {"outcome": "y"}, tmp_path / "audit.toml")
    assert not names_anyone(str(reportgen.audit(tmp_path / "audit.toml").to_dict()))


@pytest.mark.parametrize(
    ("typed", "quoted"),
    [
        ("employee[cyra vahedi]>employee['Ama Tetteh']", "employee[no. 3]>employee['no. 1']"),
        ("`employee[T.Cyra Vahedi]` ≥ 1", "employee[T.no. 3] >= 1"),
        ("hours:employee[T.Dov Amsel] < 2", "hours:employee[T.no. 4] < 2"),
        ('slope(hours, employee="Dov Amsel") > 0', "slope(hours, employee='no. 4') > 0"),
        ("hours ≥ 0", "hours ≥ 0"),
    ],
)
def test_a_typed_claim_is_quoted_with_numbers_for_names(typed, quoted, tmp_path):
    audit = reportgen.audit(staff(), "pay ~ hours * employee", claims=[typed])
    assert audit.claims[0].as_typed == quoted
    assert not names_anyone(everything_written(audit, tmp_path))
    assert reportgen.verify(audit, staff())


@pytest.mark.parametrize(("column", "cell"), [("pay", f"ask {NAMES[1]}"), ("employee", NAMES[0].lower())])
def test_a_fault_in_a_second_sample_is_told_to_the_user_and_not_to_the_report(column, cell, tmp_path, caplog):
    later = staff().astype({"pay": object})
    later.loc[0, column] = cell
    audit = reportgen.audit(staff(), "pay ~ hours + (1 | employee)", new_data=later)
    assert not names_anyone(everything_written(audit, tmp_path))
    assert cell in caplog.text

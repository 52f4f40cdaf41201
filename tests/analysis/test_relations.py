"""Exact relations, empty cells and ratios are told as what they are."""

import numpy as np
import pandas as pd
import pytest
from support import normal

import reportgen


def said(audit):
    return " ".join(repr(audit).split())


def test_an_exact_relation_names_its_members_and_no_others():
    data = normal(200, "a b y near").assign(total=lambda d: d.a + d.b, near=lambda d: d.a + d.near / 10)
    audit = reportgen.audit(data, "y ~ near + a + b + total")
    (group,) = audit.groups
    assert (set(group.members), group.exact_relations) == (
        {"near", "a", "b", "total"},
        (("a", "b", "total"),),
    )
    assert "An exact relation ties near" not in said(audit)


def test_two_relations_are_told_as_two():
    data = normal(200, "a b c y").assign(ab=lambda d: d.a + d.b, bc=lambda d: d.b + d.c)
    audit = reportgen.audit(data, "y ~ a + b + c + ab + bc")
    assert audit.groups[0].exact_relations == (("a", "b", "ab"), ("b", "c", "bc"))
    assert "a, b and ab are tied exactly. b, c and bc are tied exactly" in said(audit)


def ward_counts():
    data = pd.DataFrame({"shift": ["day", "night"] * 30, "ward": np.repeat(["A", "B", "C"], 20)})
    return data.assign(falls=np.random.default_rng(0).poisson(5, 60))


@pytest.mark.parametrize(("shift", "ward"), [("night", "C"), ("day", "A")])
def test_a_cell_with_no_events_is_named(shift, ward):
    data = ward_counts()
    data.loc[(data["shift"] == shift) & (data.ward == ward), "falls"] = 0
    audit = reportgen.audit(data, "falls ~ shift * ward", family="poisson")
    assert audit.record.fit.separated_cells == ({"shift": shift, "ward": ward},)
    assert f"never varies where shift is {shift} and ward is {ward}, so there is no finite estimate" in said(
        audit
    )


@pytest.mark.parametrize(("shift", "ward"), [("night", "C"), ("day", "A")])
def test_a_cell_with_no_rows_is_named(shift, ward):
    data = ward_counts().query("shift != @shift or ward != @ward")
    audit = reportgen.audit(data, "falls ~ shift * ward")
    assert f"no rows where shift is {shift} and ward is {ward}" in said(audit)


@pytest.mark.parametrize(
    "right",
    [
        "log(price / index) + log(wage / index)",
        "I(price / index) + I(wage / index)",
        "I(price * index) + I(wage * index)",
        "I(price - index) + I(wage - index)",
        "log(price / index) + log(index)",
    ],
)
def test_a_deflator_gets_no_claim_from_the_terms_that_it_deflates(right):
    data = np.exp(normal(200, "price wage index y") / 4)
    audit = reportgen.audit(data.assign(y=data.y + data.price / data["index"]), f"y ~ {right}")
    assert [claim.kind for claim in audit.claims if claim.kind != "combined"] == ["direction"] * 2


def test_the_powers_of_a_ratio_are_one_input():
    data = np.exp(normal(200, "price index y") / 4)
    (found,) = reportgen.audit(data, "y ~ I(price / index) + I((price / index)**2)").claims
    assert (found.kind, found.subject) == ("term", "price / index")


@pytest.mark.parametrize("order", [["Yes", "No"], ["No", "Yes"]])
def test_the_event_is_the_later_word_whatever_order_the_levels_have(order):
    data = normal(200, "x e")
    data["y"] = pd.Categorical(np.where(data.x + data.e > 0, "Yes", "No"), categories=order)
    audit = reportgen.audit(data, "y ~ x", family="binomial")
    assert audit.record.model.event == "Yes"
    assert audit.coefficients["x"].estimate > 0

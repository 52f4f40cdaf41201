"""The parts of a report agree with each other and with the figures, for any model."""

import re

import numpy as np
import pytest
from support import document, normal

SEVERITIES = {"ready": {"low"}, "conditions": {"low", "medium"}, "not_ready": {"low", "medium", "high"}}


def random_model(seed):
    """Some inputs overlap, some effects are weak, and some rows are wild."""
    rng = np.random.default_rng(seed)
    names = [f"x{k}" for k in range(rng.integers(2, 8))]
    data = normal(rng.choice([25, 60, 300]), " ".join([*names, "noise"]), seed)
    for name, earlier in zip(names[1:], names, strict=False):
        if rng.random() < 0.4:
            data[name] = rng.choice([-1, 1]) * data[earlier] + rng.choice([0.05, 0.3]) * data[name]
    signal = data[names] @ rng.choice([-1, -0.3, 0, 0.3, 1], len(names))
    if rng.random() < 0.4:
        data.loc[0, names[0]] += 6
    family = rng.choice(["gaussian", "gaussian", "binomial", "poisson"])
    data["y"] = {
        "gaussian": signal + data.noise * np.exp(rng.choice([0, 0.7]) * data.x1),
        "binomial": (signal > rng.logistic(size=len(data))) * 1,
        "poisson": rng.poisson(np.exp(1 + signal / 3)),
    }[family]
    claimed = rng.permutation(names)[: rng.integers(3)]
    claims = [f"{name} {rng.choice(['<', '>'])} 0" for name in claimed]
    return document(data, outcome="y", inputs=names, family=str(family), claims=claims)


@pytest.fixture(scope="module", params=range(60))
def told(request):
    return random_model(request.param)


def test_nothing_fragile_is_offered_for_quoting(told):
    results = told.results
    offered = " ".join(
        [*(each.quote for each in told.quotes), *told.other_results, *(each.detail for each in told.rulings)]
    )
    for each in results.all:
        if each.claim.verdict == "fragile":
            assert each.quote == ""
            assert each.is_stated or each.statement.removesuffix(".") not in offered
    fragile = {each.claim.coefficient for each in results.separate if each.claim.verdict == "fragile"}
    assert not fragile & {
        each.claim.coefficient for each in results.to_quote if each.claim.kind != "combined"
    }
    assert all(row.result.quote for row in told.effects if row.stands)
    largest = re.split(r"[.,] |\.$", told.answer.largest)[0]
    assert largest not in fragile


def test_every_direction_agrees_with_its_figure(told):
    for each in told.results.separate:
        if said := re.search(r"about \S+ (?:percentage points )?(higher|lower|times as high)", each.quote):
            assert (said[1] != "lower") == (each.claim.estimate > 0)
    for row in told.effects:
        if row.value:
            is_up = float(row.value[1:].replace(",", "")) > 1 if row.value[0] == "×" else row.value[0] == "+"
            assert is_up == (row.estimate > 0) or "×10" in row.value
    for check in told.checks:
        if turned := re.search(r"coefficient of (\w+) turns (\w+)", check.found):
            assert (turned[2] == "negative") == (told.record.coefficients[turned[1]].estimate > 0)


def test_the_decision_is_that_of_the_gravest_finding_and_lists_its_conditions(told):
    severities, decision = {each.mark.key for each in told.findings}, told.record.decision
    assert severities <= SEVERITIES[decision]
    assert decision == "ready" or ("high" if decision == "not_ready" else "medium") in severities
    steps = " ".join(told.answer.steps)
    assert ("Go ahead" in steps) == (decision == "ready")
    assert all(each.number in steps for each in told.findings if each.is_condition)
    failed = [each for each in told.results.stated if not each.stands]
    assert all(re.search(rf"(Replace|Withdraw) claims? [^.]*{each.number}", steps) for each in failed)
    if failed and failed == told.results.stated:
        assert decision == "not_ready"


def test_a_borderline_or_null_result_makes_no_finding(told):
    in_findings = {result for each in told.findings for result in each.results}
    assert not [each for each in in_findings if each.mark.key in ("borderline", "unclear")]

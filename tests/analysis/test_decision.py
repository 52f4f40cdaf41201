"""Whether the owner can go ahead."""

from pathlib import Path

import pytest
from support import BOTH, TEN_MONTHS, design, normal

import reportgen

DATA = design(200)
NOISE = normal(200, "y a b", seed=3)


@pytest.mark.parametrize(
    ("claims", "decision"),
    [
        (["nakshatra + chandana > 0"], "ready"),
        (["nakshatra + chandana > 0", "chandana > 0"], "conditions"),
        (["nakshatra + chandana > 0", "nakshatra + chandana < 0"], "not_ready"),
        ([], "conditions"),
    ],
)
def test_the_worst_stated_claim_decides(claims, decision):
    assert reportgen.audit(TEN_MONTHS, BOTH, claims=claims).to_dict()["decision"] == decision


@pytest.mark.parametrize(
    ("data", "formula", "options", "decision"),
    [
        pytest.param(DATA, "y ~ a + c + g + w", {}, "ready", id="an input with no effect"),
        pytest.param(NOISE, "y ~ a + b", {}, "conditions", id="nothing to quote"),
        pytest.param(DATA.assign(k=2 * DATA.a), "y ~ a + k", {}, "conditions", id="only together"),
        pytest.param(DATA.assign(k=2 * DATA.a), "y ~ a + k", {"claims": ["k > 0"]}, "not_ready", id="tied"),
        pytest.param(DATA.assign(y=DATA.a - DATA.c), "y ~ a + c", {}, "not_ready", id="a perfect fit"),
        pytest.param(DATA, "y ~ a + c", {"reported": {"a": 5.0, "c": 1.0}}, "not_ready", id="another model"),
    ],
)
def test_a_model_for_explanation(data, formula, options, decision):
    assert reportgen.audit(data, formula, **options).record.decision == decision


@pytest.mark.parametrize(
    ("formula", "new_data", "decision"),
    [
        ("y ~ w + c", None, "ready"),
        ("y ~ a + b", None, "conditions"),
        ("y ~ a + b", design(100, seed=1), "ready"),
        ("y ~ a + b", normal(100, "a b"), "not_ready"),
    ],
)
def test_a_model_for_prediction(formula, new_data, decision):
    audit = reportgen.audit(DATA, formula, purpose="prediction", new_data=new_data)
    assert audit.record.decision == decision


@pytest.mark.parametrize(
    ("inputs", "decision"), [("a,c", "ready"), ("a,b", "conditions"), ("a,k", "not_ready")]
)
def test_a_screen_of_the_inputs(inputs, decision):
    assert reportgen.audit(DATA.assign(k=2 * DATA.a), inputs=inputs).record.decision == decision


def test_a_report_of_the_first_release_gets_a_decision():
    stored = reportgen.load(Path(__file__).parents[1] / "fixtures" / "version-1-event.json")
    assert {claim.verdict for claim in stored.claims} <= {"supported", "not_established"}
    assert stored.record.decision != "not_ready"

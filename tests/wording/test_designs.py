"""What the pages say of surveys, imputations, instruments and generalised mixed models."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from reportgen.wording.document import Document


@pytest.fixture(scope="module")
def study():
    """x overlaps a, c and its copy overlap each other, and z is x's instrument."""
    rng = np.random.default_rng(1)
    z, hidden, a, c, noise = rng.normal(size=(5, 800))
    x = 0.6 * z + 0.5 * hidden + 3 * a + rng.normal(0, 0.3, 800)
    unit = np.arange(800) // 20
    data = pd.DataFrame({"z": z, "x": x, "a": a, "c": c, "copy": c + rng.normal(0, 0.1, 800), "unit": unit})
    return data.assign(
        y=0.4 * x + 0.3 * a + c + hidden + noise,
        zone=unit // 4,
        w=rng.lognormal(0, 0.3, 800),
        ill=rng.binomial(1, expit(c + rng.normal(size=40)[unit])),
    )


@pytest.fixture(scope="module")
def instrumented(study):
    return reportgen.audit(study, "y ~ a + c + copy | x ~ z").record


def two_stage(study, inputs):
    """By name, with all of the full model's instruments."""
    data = study.assign(one=1.0)
    instruments, columns = data[["one", "a", "c", "copy", "z"]].to_numpy(), data[["one", *inputs]].to_numpy()
    predicted = instruments @ np.linalg.lstsq(instruments, columns)[0]
    return dict(zip(inputs, np.linalg.lstsq(predicted, data.y)[0][1:], strict=True))


def test_smaller_instrumented_models_are_refitted(study, instrumented):
    for name, coefficient in instrumented.coefficients.items():
        if coefficient.term:
            assert coefficient.solo == pytest.approx(two_stage(study, [name])[name])
    (joint,) = [each for each in instrumented.claims if each.kind == "combined" and each.coefficient == "c"]
    assert joint.estimate == pytest.approx(two_stage(study, ["a", "c", "x"])["c"])


def test_nothing_that_the_instruments_rest_on_is_dropped(instrumented):
    assert instrumented.suggested_formula == "y ~ a + c | x ~ z"
    (group,) = [each for each in instrumented.groups if "x" in each.members]
    assert [each.kind for each in group.remedies] == ["collect_rows"]
    assert not group.blocks
    assert not any(each.drops & {"x", "a"} for each in Document(instrumented).candidates)


def test_the_instruments_cost_is_told_apart_from_overlap(study, instrumented):
    plain = reportgen.audit(study, "y ~ a + c + copy + x").record
    assert instrumented.terms["x"].vif == pytest.approx(plain.terms["x"].vif)
    (told,) = dict(Document(instrumented).answer.lines)["Instruments"]
    assert f"first-stage F of {instrumented.first_stage_f['x']:.0f}" in told
    assert "No audit can test that the instrument, z, bears on y only through x." in told


def test_page_one_names_a_surveys_design(study):
    record = reportgen.audit(study, "y ~ c", sampling_weights="w", strata="zone", psu="unit").record
    design = "survey design with weights from w, strata from zone and sampling units from unit"
    assert design in Document(record).answer.byline


def test_page_one_gives_the_share_of_missing_information(study):
    rng = np.random.default_rng(2)
    sets = [study.assign(m=k, c=study.c + rng.normal(0, 0.5, 800)) for k in range(1, 6)]
    record = reportgen.audit(pd.concat(sets), "y ~ c", imputation="m").record
    answer = Document(record).answer
    assert "800 rows · 5 imputations" in answer.byline
    assert f"up to {record.coefficients['c'].missing_information:.0%} of the information" in answer.notes[0]


def test_a_logistic_mixed_models_effect_is_for_a_given_group(study):
    record = reportgen.audit(study, "ill ~ c + (1 | unit)", family="binomial").record
    assert Document(record).quotes[0].quote.startswith("For a given unit, the odds")

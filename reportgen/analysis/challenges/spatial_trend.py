"""Does the claim hold beside a smooth surface over the map?

Two things that each vary smoothly from place to place look linked, as two series that both rise do. A trend
surface (Krumbein, 1959) takes out the broad pattern, and `hidden_units` tries the map's tiles for the rest.
"""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges.base import (
    Case,
    Challenge,
    Question,
    Telling,
    Trial,
    robust_trial_of_refit,
)
from reportgen.engine.design.atoms import call
from reportgen.inputs.expressions import Expression
from reportgen.phrases import joined
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.05
SMOOTH = 0.5  # An input with this share of its variance on the surface can hide the outcome's own pattern.
DEGREE = 4


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    places = case.circumstances.structure.places
    if places is None:
        return
    augmented = case.model.with_columns(case.estimates.fit, _surface(*places.axes))
    is_significant = augmented.addition.p_value(case.estimates) < LEVEL
    refit, names = augmented.alternative(case.estimates), joined(places.columns)
    telling = Telling(
        "after allowing for where the rows lie on the map",
        f"Add a smooth surface in {names} to the model.",
        f"There is a smooth pattern on the map of {names}.",
    )
    for question in questions:
        inputs = case.model.design.inputs_of(question.terms)
        if 0 in question.weights or not inputs.isdisjoint(places.columns):
            continue  # A surface would change what the intercept, or a coordinate's own slope, means.
        if is_significant or augmented.addition.overlap(question.white) > SMOOTH:
            yield robust_trial_of_refit(case, refit, question, telling)


def _surface(east: Expression, north: Expression) -> list[Expression]:
    powers = [(i, j) for i in range(DEGREE + 1) for j in range(DEGREE + 1 - i) if i + j]
    return [call("*", call("**", east, i), call("**", north, j)) for i, j in powers]


CHALLENGE = Challenge(
    ChallengeSummary(
        name="spatial_trend",
        description="a smooth surface over the map",
        problem="does not survive allowing for where the rows lie",
    ),
    trials,
)

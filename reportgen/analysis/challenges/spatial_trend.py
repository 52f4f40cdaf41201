"""Does the claim hold beside a smooth surface over the map?

Two things that each vary smoothly from place to place look linked, as two series that both rise do. A trend
surface (Krumbein, 1959) takes out the broad pattern, and `hidden_units` tries the map's tiles for the rest.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import combinations_with_replacement

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    robust_retest_of_refit,
)
from reportgen.engine.design.atoms import call
from reportgen.inputs.formula.expressions import Expression
from reportgen.phrases import joined
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.05
SMOOTH = 0.5  # An input with this share of its variance on the surface can hide the outcome's own pattern.
DEGREE = 4


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    places = context.audit.structure.places
    if places is None:
        return
    augmented = context.model.with_columns(context.estimates.fit, _surface(*places.axes))
    is_significant = augmented.addition.p_value(context.estimates) < LEVEL
    refit, names = augmented.alternative(context.estimates), joined(places.columns)
    explanation = Explanation(
        "after allowing for where the rows lie on the map",
        f"Add a smooth surface in {names} to the model.",
        f"There is a smooth pattern on the map of {names}.",
    )
    for estimand in estimands:
        inputs = context.model.design.inputs_of(estimand.terms)
        if 0 in estimand.weights or not inputs.isdisjoint(places.columns):
            continue  # A surface would change what the intercept, or a coordinate's own slope, means.
        if is_significant or augmented.addition.overlap(estimand.contrasts) > SMOOTH:
            yield robust_retest_of_refit(context, refit, estimand, explanation)


def _surface(east: Expression, north: Expression) -> list[Expression]:
    """Every product of up to `DEGREE` coordinates. Multiplying is far quicker than raising to a power."""
    degrees = range(1, DEGREE + 1)
    products = (each for degree in degrees for each in combinations_with_replacement((east, north), degree))
    return [reduce(partial(call, "*"), each) for each in products]


CHALLENGE = Challenge(
    ChallengeSummary(
        name="spatial_trend",
        description="a smooth surface over the map",
        problem="does not survive allowing for where the rows lie",
    ),
    retests,
)

"""Does the claim hold if rows come in units, such as stores or patients, that nobody pointed to?

Each column that could name units is tested on each claim's own scores. The claim must survive the
jackknife over the one that shows the most dependence, if any shows some. An ordinary category, which has
many of its rows in one level, is tried apart from those, and only if the claim fails within its levels.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    keeps_sign,
    robust_retest_of_refit,
)
from reportgen.analysis.challenges.between_groups import retest_between
from reportgen.engine.algebra.arrays import NEGLIGIBLE, lengths
from reportgen.engine.algebra.inference import Alternative, Uncertainty, critical
from reportgen.engine.algebra.refitted import jackknife
from reportgen.engine.design.atoms import call
from reportgen.engine.model import GroupScores
from reportgen.engine.structure import Grouping, Structure
from reportgen.record.claims import ChallengeSummary

POOLED_LEVEL, UNWEIGHTED_LEVEL = 0.05, 0.01  # One-sided. Both are divided by the root of the columns tried.
MOST_LEVELS_ADDED = 100
UNITS_A_COLUMN = 2  # A joint test needs this many units for each of its columns.
MOST_EXACT_UNITS, MOST_EXACT_WORK = 1_000, 2_000_000_000  # Units, and units × rank³.
_FINDINGS = {
    "labels": "Rows with the same {} are not independent.",
    "input": "Rows with the same {} are not independent.",
    "tiles": "Rows in the same {} of the map are not independent.",
}


class _Suspect(NamedTuple):
    strength: float
    units: Grouping
    scores: GroupScores


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    fit, jackknives = context.estimates.fit, {}
    for (estimand, _), (_, units, scores) in _suspects(context, estimands).items():
        if len(units) > MOST_EXACT_UNITS or len(units) * fit.rank**3 > MOST_EXACT_WORK:
            between = _one_direction_jackknife(context, estimand, scores)
        else:
            if units not in jackknives:
                refits = context.model.without_groups(fit, units)
                jackknives[units] = jackknife(fit, refits, context.estimates.errors.for_claims.scale)
            between = jackknives[units]
        name = "area" if units.kind == "tiles" else units.column
        finding = _FINDINGS[units.kind].format(context.name(name))
        mend = f"Cluster the errors by {context.name(name)}."
        explanation = Explanation(
            f"after allowing for rows that share their {context.name(name)}", mend, finding
        )
        yield replace(
            retest_between(context, between, estimand, scores.shares, name, explanation), units=units
        )


def _suspects(context: FitContext, estimands: Sequence[Estimand]) -> dict[tuple[Estimand, bool], _Suspect]:
    """For each estimand, the strongest set of units and, marked True, the strongest ordinary category."""
    structure, found = context.audit.structure, dict[tuple[Estimand, bool], _Suspect]()
    named = (context.audit.groups, *context.model.grouped_by)
    groupings = [units for units in structure.units if units.column not in named]
    if not groupings:
        return found
    design = context.model.design
    inputs = [design.inputs_of(estimand.terms) for estimand in estimands]
    # An input such as price / cpi is made of several columns.
    columns = [{name for t in each.terms for name in design.formula.terms[t].inputs} for each in estimands]
    contrast_sets, within = (
        [estimand.contrasts for estimand in estimands],
        dict[Grouping, Alternative | None](),
    )
    for units, place, scores in context.model.group_scores(context.estimates.fit, groupings, contrast_sets):
        estimand, only_for = estimands[place], structure.unused.units[units.column]
        if only_for is not None and columns[place].isdisjoint(only_for):
            continue
        if _is_about(units, inputs[place], structure) or UNITS_A_COLUMN * len(estimand.contrasts) > len(
            units
        ):
            continue
        strength = dependence(scores, len(structure.unused.units))
        key = estimand, only_for is not None
        if not strength > (found[key].strength if key in found else 1.0):
            continue
        if only_for is not None:  # An ordinary category is no threat to what holds within its levels.
            if units not in within:
                within[units] = _within_levels(context, units)
            refit = within[units]
            if refit and keeps_sign(context, robust_retest_of_refit(context, refit, estimand, Explanation())):
                continue
        found[key] = _Suspect(strength, units, scores)
    return found


def _within_levels(context: FitContext, units: Grouping) -> Alternative | None:
    """The fit with a dummy for each level. None if some input is a trait of the levels, and would be lost."""
    design, fit = context.model.design, context.estimates.fit
    if units.column in design.inputs_of(range(len(design.terms))):
        return Alternative(context.estimates.errors.for_claims)
    if len(units) > MOST_LEVELS_ADDED:
        return None
    dummies = [call("==", units.source, each) for each in units.edges[np.isfinite(units.edges)]]
    augmented = context.model.with_columns(fit, dummies)
    return (
        augmented.alternative(context.estimates) if len(augmented.addition.kept) >= len(units) - 1 else None
    )


def _is_about(units: Grouping, inputs: Set[str], structure: Structure) -> bool:
    """Whether the claim is about the units' own column, or about a map's coordinates."""
    if units.kind == "tiles" and structure.places:
        return not inputs.isdisjoint(structure.places.columns)
    return units.kind == "labels" and units.column in inputs


def dependence(scores: GroupScores, tried: int) -> float:
    """How far the scores within a unit agree beyond chance. Above 1, that is significant.

    For independent rows, a unit's (Σs)² − Σs² has mean 0 and variance 2·((Σs²)² − Σs⁴). The units are
    pooled, and also counted alike. The second way finds what a few treated units would drown, since the
    fit forces their own scores to cancel.
    """
    excess = np.square(scores.scores).sum(axis=0) - scores.squares
    variances = 2 * (np.square(scores.squares) - scores.fourths) / len(scores.scores)
    informative = variances > NEGLIGIBLE * np.square(scores.squares)
    if not informative.any():
        return 0.0
    excess, variances = excess[informative], variances[informative]
    pooled = excess.sum() / np.sqrt(variances.sum())
    unweighted = (excess / np.sqrt(variances)).sum() / np.sqrt(len(excess))
    limits = (critical(1 - 2 * level / np.sqrt(tried), np.inf) for level in (POOLED_LEVEL, UNWEIGHTED_LEVEL))
    return float(max(z / limit for z, limit in zip((pooled, unweighted), limits, strict=True)))


def _one_direction_jackknife(context: FitContext, estimand: Estimand, scores: GroupScores) -> Alternative:
    """Without unit g the claim moves by Σs/(1 − q), for its share q of the information.

    That leaves out what the unit does to the other coefficients, which is little when units are many.
    """
    directions = estimand.contrasts / lengths(estimand.contrasts)[:, None]
    moves = (scores.scores / np.maximum(1 - scores.shares, NEGLIGIBLE)).T
    matrix = directions.T @ (moves.T @ moves) @ directions
    return Alternative(
        Uncertainty(context.estimates.errors.for_claims.scale, len(moves) - 1, matrix), from_groups=True
    )


CHALLENGE = Challenge(
    ChallengeSummary(
        name="hidden_units",
        description="allowing for rows that move together within units",
        problem="does not survive allowing for rows that move together",
    ),
    retests,
)

"""Does the claim hold if rows come in units, such as stores or patients, that nobody pointed to?

Each column that could name units is tested on each claim's own scores. The claim must survive the
jackknife over the one that shows the most dependence, if any shows some.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.analysis.challenges.between_groups import trial_between
from reportgen.engine.algebra.arrays import lengths
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.refitted import jackknife
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.results import GroupScores
from reportgen.engine.structure import Grouping
from reportgen.record.claims import ChallengeSummary

POOLED_LEVEL, UNWEIGHTED_LEVEL = 0.05, 0.01  # One-sided. Both are divided by the root of the columns tried.
UNITS_A_COLUMN = 2  # A joint test needs this many units for each of its columns.
MOST_EXACT_UNITS, MOST_EXACT_WORK = 1_000, 2_000_000_000  # Units, and units × rank³.


class _Suspect(NamedTuple):
    strength: float
    units: Grouping
    scores: GroupScores


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    fit, jackknives = case.estimates.fit, {}
    for question, (_, units, scores) in _suspects(case, questions).items():
        if len(units) > MOST_EXACT_UNITS or len(units) * fit.rank**3 > MOST_EXACT_WORK:
            between = _one_direction_jackknife(case, question, scores)
        else:
            if units not in jackknives:
                refits = case.model.without_groups(fit, units)
                jackknives[units] = jackknife(fit, refits, case.estimates.errors.for_claims.scale)
            between = jackknives[units]
        name = case.name(units.column)
        finding = f"Rows repeat within {name}."
        if units.by_input:
            finding = f"Rows with the same {name} move together."
        telling = Telling(
            finding=finding,
            condition="allowing for that",
            mend=f"Cluster the errors by {units.column}.",
        )
        yield replace(
            trial_between(case, between, question, scores.shares, units.column, telling), units=units
        )


def _suspects(case: Case, questions: Sequence[Question]) -> dict[Question, _Suspect]:
    structure, found = case.circumstances.structure, dict[Question, _Suspect]()
    named = (case.circumstances.groups, *case.model.grouped_by)
    groupings = [units for units in structure.units if units.column not in named]
    if not groupings:
        return found
    inputs = [case.model.design.inputs_of(question.terms) for question in questions]
    whites = [question.white for question in questions]
    for units, place, scores in case.model.group_scores(case.estimates.fit, groupings, whites):
        question = questions[place]
        is_about_them = units.column in inputs[place] and not units.by_input
        if is_about_them or UNITS_A_COLUMN * len(question.white) > len(units):
            continue
        strength = dependence(scores, len(structure.tried_as_units))
        if strength > (found[question].strength if question in found else 1.0):
            found[question] = _Suspect(strength, units, scores)
    return found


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


def _one_direction_jackknife(case: Case, question: Question, scores: GroupScores) -> Alternative:
    """Without unit g the claim moves by Σs/(1 − q), for its share q of the information.

    That leaves out what the unit does to the other coefficients, which is little when units are many.
    """
    directions = question.white / lengths(question.white)[:, None]
    moves = (scores.scores / np.maximum(1 - scores.shares, NEGLIGIBLE)).T
    matrix = directions.T @ (moves.T @ moves) @ directions
    return Alternative(
        Uncertainty(case.estimates.errors.for_claims.scale, len(moves) - 1, matrix), from_groups=True
    )


CHALLENGE = Challenge(
    ChallengeSummary(
        name="hidden_units",
        description="rows that move together within units, where some column shows them",
        problem="does not survive allowing for rows that move together",
    ),
    trials,
)

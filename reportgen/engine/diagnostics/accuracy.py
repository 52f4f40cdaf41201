"""How well one set of coefficients predicts the fitted rows, and the rows of a second sample.

Each measure comes with every row's influence on it, whose squares add up to its variance. Rows are taken to
be independent. A mixed model predicts without its random effects, as it would for a new group.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.diagnostics.contributions import Variables
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.record.model import Accuracy

BEYOND_CHANCE = 1.96  # Standard errors.
_MEANS: dict[str, Callable[[Array], Array]] = {  # Each link's inverse.
    "identity": np.asarray,
    "log": np.exp,
    "inverse": np.reciprocal,
    "sqrt": np.square,
}


def accuracy(
    variables: Variables, family: str, link: str, samples: tuple[Rows, Rows], coefficients: Array
) -> Accuracy | None:
    """None if the outcome is neither binary nor an amount, or if it does not vary in some sample."""
    is_binary = family.endswith("binomial")
    if not is_binary and link not in _MEANS:
        return None
    values, variance = [], 0.0
    for rows in samples:
        predictor, outcome, weight, count = rows.gathered(partial(_row_values, variables, coefficients))
        value, influence = (
            _auc(predictor, outcome, weight)
            if is_binary
            else _r_squared(_MEANS[link](predictor), outcome, weight)
        )
        values.append(value)
        variance += np.sum(influence**2 / count)
    fitted, new = values
    if not np.isfinite(values).all():
        return None
    return Accuracy(
        "AUC" if is_binary else "R²", fitted, new, bool(fitted - new > BEYOND_CHANCE * np.sqrt(variance))
    )


def _row_values(variables: Variables, coefficients: Array, block: Block) -> Array:
    model, ones = variables.on(block), np.ones(len(block))
    weight, count = (ones if each is None else each for each in (block.weight, block.count))
    return np.vstack([model.predictor(coefficients), model.outcome, weight, count])


def _auc(score: Array, outcome: Array, weight: Array) -> tuple[float, Array]:
    """The chance that an event outscores a non-event, with ties as halves (DeLong and others, 1988)."""
    ranks = np.unique(score, return_inverse=True)[1]
    events, others = (each / each.sum() for each in (weight * outcome, weight * (1 - outcome)))
    events_at, others_at = np.bincount(ranks, events), np.bincount(ranks, others)
    others_below = (np.cumsum(others_at) - others_at / 2)[ranks]
    events_above = (1 - np.cumsum(events_at) + events_at / 2)[ranks]
    auc = float(events @ others_below)
    return auc, events * (others_below - auc) + others * (events_above - auc)


def _r_squared(mean: Array, outcome: Array, weight: Array) -> tuple[float, Array]:
    """1 − Σ(y − ŷ)²/Σ(y − ȳ)², with the sample's own ȳ. The influence is by the delta method."""
    errors = weight * (outcome - mean) ** 2
    totals = weight * (outcome - np.average(outcome, weights=weight)) ** 2
    unexplained = errors.sum() / totals.sum()
    return float(1 - unexplained), (unexplained * totals - errors) / totals.sum()

"""Which terms plainly break the assumption that an effect is the same all along the outcome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.algebra.tolerances import SPANNED
from reportgen.engine.kinds.profiled import ProfiledKind

PLAINLY = 0.01  # A term's p-value must be below this,
FAMILY_LEVEL = 0.05  # and below this over the number of terms.
VISIBLE = 0.15  # Its effect must also change by this much, from end to end, for a standard deviation.


class _Test(NamedTuple):
    label: str
    p_value: float
    size: float
    root: Array  # Of the covariance of the term's drift.


def drifting_terms(model: ProfiledKind) -> list[str] | None:
    """The labels of the terms whose drift is significant and of some size, or None if none can be tested.

    Each has a score test. For a Cox model it is that of Grambsch and Therneau (1994), against the ranks of
    the event times. The plainest is named first, and the rest are tested given its drift, so that no term is
    named for that of an input with which it overlaps.
    """
    fit, drift = model.full, model.drift(model.full)
    if drift is None:
        return None
    own, score, information = model.errors(fit).own, drift.score, drift.information
    untested = {term.label: _directions(model, term.columns) for term in model.design.terms}
    named: list[str] = []
    level = min(PLAINLY, FAMILY_LEVEL / len(untested))
    while True:
        tests = []
        for label, directions in untested.items():
            root = directions @ inverse_root(directions.T @ information @ directions, SPANNED)[0]
            if root.size:
                effects = score @ root
                # Weights or clusters that widen the coefficients' errors widen those of their drift as well.
                variance = np.trace(own.covariance(directions.T)) / directions.shape[1]
                p_value = float(f_tail(effects @ effects / len(effects) / variance, len(effects), np.inf))
                size = float(np.linalg.norm(root @ effects) / np.sqrt(fit.factored.mass))
                tests.append(_Test(label, p_value, size, root))
        plain = [each for each in tests if each.p_value < level and each.size > VISIBLE]
        if not plain:
            return named if named or tests else None
        label, _, _, root = min(plain, key=lambda each: each.p_value)
        named.append(label)
        del untested[label]
        explained = information @ root
        score, information = score - explained @ (score @ root), information - explained @ explained.T


def _directions(model: ProfiledKind, columns: Sequence[int]) -> Array:
    """An orthonormal basis of the whitened coefficients that these columns move, without the constant's."""
    moved = model.full.whiten_change(model.design.raw_basis(columns)[:, 1:])
    moved[0] = 0.0
    left, values, _ = np.linalg.svd(moved, full_matrices=False)
    return left[:, values > SPANNED * values.max(initial=0.0)]

"""Tells whether the audit's columns are the object's, and how the two sets of coefficients relate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.adapters.engine_columns import ModelMatrix
from reportgen.adapters.fitted import constant_column
from reportgen.engine.algebra.arrays import Array, Mask

# Of a column's range: what rounding may leave between two computations of it.
DOUBLE_SLACK = 1e-8
SINGLE_SLACK = 1e-5
_ORIGIN_SLACK = 1e-13  # Of a column's largest value, which matters when it is far from zero.
_RANK_CUTOFF = 1e-12  # Of the largest singular value, for columns of unit length.


@dataclass(frozen=True)
class ColumnMatch:
    """theirs = ours @ weights, and so our coefficients = weights @ theirs, unless some term is wrong."""

    weights: Array  # Our columns × their columns.
    unpaired: list[int]  # Their columns that equal none of ours.
    wrong_terms: set[int]  # Those with a column that the other side cannot make.


def match_columns(ours: ModelMatrix, theirs: ModelMatrix, slack: float, rescalable: bool) -> ColumnMatch:
    """Pairs the equal columns, and expresses the rest of theirs in ours.

    A column of ours that has no equal is wrong, unless the design is `rescalable` and their columns span it.
    """
    pairs = dict(_equal_columns(ours, theirs, slack))
    their_rest = [j for j in range(len(theirs.names)) if j not in pairs]
    our_rest = sorted(set(range(len(ours.names))) - set(pairs.values()))

    weights = np.zeros((len(ours.names), len(theirs.names)))
    weights[list(pairs.values()), list(pairs)] = 1.0
    weights[:, their_rest], we_span = _in_span(ours.values, theirs.values[:, their_rest], slack)
    wrong = [theirs.terms[j] for j, spanned in zip(their_rest, we_span, strict=True) if not spanned]
    if rescalable:
        _, they_span = _in_span(theirs.values, ours.values[:, our_rest], slack)
        wrong += [ours.terms[i] for i, spanned in zip(our_rest, they_span, strict=True) if not spanned]
    else:
        wrong += [ours.terms[i] for i in our_rest]
    return ColumnMatch(weights, their_rest, {term for term in wrong if term is not None})


def is_rounding(difference: Array, values: Array, slack: float) -> Mask:
    """For each column of `values`, whether rounding could explain that column of `difference`."""
    allowed = slack * np.ptp(values, axis=0) + _ORIGIN_SLACK * np.abs(values).max(axis=0)
    return np.abs(difference).max(axis=0) <= allowed


def _equal_columns(ours: ModelMatrix, theirs: ModelMatrix, slack: float) -> Iterator[tuple[int, int]]:
    """Pairs of their column and ours, within each term.

    Equal columns have the same product with a random vector, so only the nearest is compared in full.
    """
    direction = np.random.default_rng(0).normal(size=len(ours.values))
    our_products, their_products = direction @ ours.values, direction @ theirs.values
    unpaired: dict[int | None, list[int]] = {}
    for j, term in enumerate(theirs.terms):
        unpaired.setdefault(term, []).append(j)
    for i, term in enumerate(ours.terms):
        if candidates := unpaired.get(term):
            j = candidates[np.abs(their_products[candidates] - our_products[i]).argmin()]
            if is_rounding(ours.values[:, i] - theirs.values[:, j], theirs.values[:, j], slack):
                candidates.remove(j)
                yield j, i


def _in_span(basis: Array, targets: Array, slack: float) -> tuple[Array, Mask]:
    """The least-squares W in targets ≈ basis @ W, and for each target whether that is exact.

    `basis` is rows × p, `targets` is rows × k, and W is p × k.
    """
    if not targets.size:
        return np.zeros((basis.shape[1], 0)), np.zeros(0, dtype=bool)
    constant = constant_column(basis)
    if constant is None:
        means, target_means = np.zeros(basis.shape[1]), np.zeros(targets.shape[1])
    else:  # Centring keeps the digits of a column with a far origin.
        means, target_means = basis.mean(axis=0), targets.mean(axis=0)
    centred = np.where(np.ptp(basis, axis=0) == 0, 0.0, basis - means)
    wanted = targets - target_means
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths == 0] = 1.0
    weights = np.linalg.lstsq(centred / lengths, wanted, rcond=_RANK_CUTOFF)[0] / lengths[:, None]
    exact = is_rounding(wanted - centred @ weights, targets, slack)
    if constant is not None:
        weights[constant] += (target_means - means @ weights) / basis[0, constant]
    return weights, exact

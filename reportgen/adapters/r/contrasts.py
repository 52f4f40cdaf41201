"""Puts an R model's coefficients on treatment contrasts, which the audit uses.

A factor's contrast column c is c[first level] + Σ (c[level] − c[first level]) × dummy(level). Multiplying
that out writes each of R's columns in the treatment columns, as X_R = X·W. The treatment coefficients are
then W·b, with the covariance W·V·Wᵀ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from reportgen.adapters.r.model import RModel
from reportgen.engine.algebra.arrays import Array
from reportgen.inputs.formula.coefficient_names import pieces_of
from reportgen.inputs.r.serialisation import NULL, RValue
from reportgen.phrases import joined

_INTERCEPT = "(Intercept)"
_BY_CONTRASTS = 1  # In R's table of terms. A 2 gives a factor a column for every level.
_MOST_LEVELS = 1_000
_MOST_POLYNOMIAL_LEVELS = 22  # With more, R's contr.poly loses rank, and its columns are no polynomials.
_POLYNOMIAL_NAMES = (".L", ".Q", ".C")

Combination = dict[str, float]  # Of treatment columns, by name. The constant's name is empty.


def on_treatment_contrasts(model: RModel) -> RModel:
    """The same model, with the coefficients and the names that treatment contrasts would have given it.

    One that rests on contrasts which we cannot rebuild is NaN.
    """
    others = [name for name, each in model.contrasts.named_items if each.text != "contr.treatment"]
    if not others or not np.isfinite(model.estimates).all():
        return model
    columns = dict(_columns(model))
    if not columns.keys() >= set(model.names):
        return model
    # In a Cox or an ordinal model, the baseline or the thresholds take up a change in the constant.
    names = dict.fromkeys(name for theirs in model.names for name in columns[theirs])
    kept = [name for name in names if name != _INTERCEPT or name in model.names]
    if len(kept) != len(model.names):  # Such as a trend alone, in place of a factor.
        return model
    weights = np.array([[columns[theirs].get(name, 0.0) for theirs in model.names] for name in kept])
    if np.array_equal(weights, np.eye(len(kept))) and kept == list(model.names):
        return model
    return replace(
        model,
        names=kept,
        estimates=weights @ model.estimates,
        covariance=None if model.covariance is None else weights @ model.covariance @ weights.T,
        classical=None if model.classical is None else weights @ model.classical @ weights.T,
        df=np.where(weights != 0, model.df, np.inf).min(axis=1),
        notes=(
            *model.notes,
            f"R's contrasts for {joined(others)} are restated as differences from the first level.",
        ),
    )


def _columns(model: RModel) -> Iterator[tuple[str, Combination]]:
    """Each column that R would make, by its name, as a combination of treatment columns."""
    yield _INTERCEPT, {_INTERCEPT: 1.0}
    table = model.terms.attribute("factors")  # Variables × terms.
    variables, codes = table.row_names, table.matrix
    needs_constant = model.terms.attribute("intercept").number == 0
    for term in codes.T:
        choices = []
        for place in np.flatnonzero(term).tolist():
            values = next(iter(model.frame.items[place:]), NULL)
            levels = model.levels[variables[place].strip("`")].texts or values.attribute("levels").texts
            by_contrasts = term[place] == _BY_CONTRASTS
            if levels and needs_constant:  # With no intercept, the first factor keeps every level.
                by_contrasts = needs_constant = False
            choices.append(_coding(variables[place], levels, by_contrasts, model))
        for chosen in product(*(each.items() for each in choices)):
            yield ":".join(name for name, _ in chosen), _multiplied([each for _, each in chosen])


def _coding(
    variable: str, levels: Sequence[str], by_contrasts: bool, model: RModel
) -> dict[str, Combination]:
    """The columns of one variable."""
    contrast = model.contrasts[variable.strip("`")]
    if contrast and not levels:  # nlme keeps the levels only here, and a logical variable has none.
        levels = contrast.row_names or model.data[variable].attribute("levels").texts or ["FALSE", "TRUE"]
    if not levels:
        pieces = (piece for name in model.names for piece in pieces_of(name, [variable]))
        names = [variable + (each.level or "") for each in pieces if each.variable == variable]
        return {name: {name: 1.0} for name in names}
    if not by_contrasts:
        return {variable + level: {variable + level: 1.0} for level in levels}
    suffixes, matrix = _contrast_matrix(contrast, levels)
    if len(matrix) != len(levels):  # The levels' names are lost.
        return {}
    coding = {}
    for suffix, scores in zip(suffixes, matrix.T, strict=True):
        steps = zip(levels[1:], scores[1:] - scores[0], strict=True)
        coding[variable + suffix] = {"": scores[0]} | {variable + level: step for level, step in steps}
    return coding


def _contrast_matrix(contrast: RValue, levels: Sequence[str]) -> tuple[Sequence[str], Array]:
    """The columns' names, and levels × columns. A function of the user's own gives no columns."""
    count = len(levels)
    numbered = [str(number) for number in range(1, count)]
    if contrast.is_matrix:
        return contrast.column_names or numbered[: contrast.matrix.shape[1]], contrast.matrix
    match contrast.text if count <= _MOST_LEVELS else None:
        case "contr.treatment":
            return levels[1:], np.eye(count)[:, 1:]
        case "contr.SAS":
            return levels[:-1], np.eye(count)[:, :-1]
        case "contr.sum":
            return numbered, np.vstack([np.eye(count - 1), -np.ones(count - 1)])
        case "contr.helmert":
            return numbered, np.diag(np.arange(count))[:, 1:] - np.triu(np.ones((count, count - 1)))
        case "contr.poly":
            names = [*_POLYNOMIAL_NAMES, *(f"^{degree}" for degree in range(4, count))]
            if count > _MOST_POLYNOMIAL_LEVELS:
                return names, np.full((count, count - 1), np.nan)
            powers, triangle = np.linalg.qr(np.vander(np.linspace(-1, 1, count), increasing=True))
            return names[: count - 1], (powers * np.sign(np.diag(triangle)))[:, 1:]
    return [], np.zeros((count, 0))


def _multiplied(combinations: Sequence[Combination]) -> Combination:
    found = {}
    for chosen in product(*(each.items() for each in combinations)):
        if weight := prod(weight for _, weight in chosen):
            found[":".join(name for name, _ in chosen if name) or _INTERCEPT] = weight
    return found

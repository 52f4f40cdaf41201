"""The model refitted with some of a group's members dropped, or put together as one column."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import estimate
from reportgen.engine.algebra.span import span_of
from reportgen.engine.algebra.uncertainty import Errors
from reportgen.engine.model import FittedModel
from reportgen.record.base import Estimate
from reportgen.record.groups import Refit


class _Solved(NamedTuple):
    """A refit, with a figure in each array for each quantity that it is to report."""

    deviance: float
    rank: int
    values: Array
    errors: Array
    half_widths: Array


class GroupRefits:
    """Refits that leave every term as it is, but for some of `members` and the terms built on them."""

    def __init__(self, model: FittedModel, evidence: Evidence, members: Sequence[int]) -> None:
        audited = evidence.full.estimates
        self._model, self._evidence, self._audited = model, evidence, audited
        self._columns = model.design.columns_of(model.design.with_dependants(members))
        errors = audited.errors
        classical = errors.exist and errors.scale_estimated and errors.for_claims.matrix is None
        # What only these columns span, where that is all that a refit needs to know.
        self._own = audited.fit.hypothesis(self._columns) if model.scale.quadratic and classical else None

    def refit(
        self,
        without: Sequence[int],
        keeps: Sequence[int],
        shown: Mapping[str, Array],
        added: Array | None = None,
    ) -> Refit:
        """Without some terms, and with any `added` combination of their working columns.

        `keeps` are the terms that name the refit, and `shown` the quantities to report, by their labels.
        """
        design = self._model.design
        quantities = np.array(list(shown.values())).reshape(len(shown), design.width)
        extra = np.zeros((design.width, 0)) if added is None else added[:, None]
        if self._own is not None:
            solved = self._partialled(self._own, without, extra, quantities)
        else:
            basis = np.hstack([design.basis(without), extra])
            fit, errors = fitted_within(self._model, self._evidence, basis)
            solved = _solve(self._model, fit, errors, quantities, self._audited.confidence)
        return _as_refit(self._model, solved, keeps, list(shown))

    def _partialled(self, own: Array, without: Sequence[int], extra: Array, quantities: Array) -> _Solved:
        """Least squares on what the other terms leave of these columns and of the outcome.

        That has the refit's coefficients and residuals (Frisch and Waugh, 1933), and is no larger than the
        group, however wide the model. `own` is an orthonormal basis of it, in whitened coordinates.
        """
        fit, columns, uncertainty = self._audited.fit, self._columns, self._audited.errors.for_claims
        dropped = np.isin(columns, self._model.design.columns_of(without))
        basis = np.hstack([np.eye(len(columns))[:, ~dropped], extra[columns]])
        inputs = own @ (fit.span.orthonormal.T @ (fit.factored.columns[:, columns] @ basis))
        outcome = own @ fit.effects
        span = span_of(inputs, fit.factored.noise[columns] @ np.abs(basis))
        explained = span.orthonormal.T @ outcome
        deviance = fit.deviance + float(np.square(outcome - span.orthonormal @ explained).sum())

        lost = len(own) - span.rank
        growth = (deviance / (fit.residual_df + lost)) / (fit.deviance / fit.residual_df)
        asked = quantities[:, columns] @ basis
        white = asked[:, span.kept] @ span.inverse
        white[span.along_null(asked).any(axis=1)] = np.nan
        errors = lengths(white) * np.sqrt(uncertainty.scale * growth)
        half_widths = critical(self._audited.confidence, uncertainty.df + lost) * errors
        return _Solved(deviance, self._model.geometry.rank - lost, white @ explained, errors, half_widths)


def fitted_within(model: FittedModel, evidence: Evidence, basis: Array) -> tuple[Fit, Errors]:
    """The refit on these combinations of the working columns. The reduced model is not fitted again."""
    fit = evidence.reduced_fit
    if fit is None or not np.array_equal(fit.basis, basis):
        fit = model.fit_within(basis)
    elif evidence.reduced:
        return fit, evidence.reduced.estimates.errors
    return fit, model.errors(fit)


def describe_fit(
    model: FittedModel,
    fit: Fit,
    errors: Errors,
    keeps: Sequence[int],
    shown: Mapping[str, Array],
    confidence: float,
) -> Refit:
    """A fit that has been made already, as the record has it."""
    quantities = np.array(list(shown.values())).reshape(len(shown), model.design.width)
    return _as_refit(model, _solve(model, fit, errors, quantities, confidence), keeps, list(shown))


def _solve(model: FittedModel, fit: Fit, errors: Errors, quantities: Array, confidence: float) -> _Solved:
    found = estimate(fit, errors, quantities, confidence)
    rank = model.geometry_of(fit).rank
    return _Solved(fit.deviance, rank, found.values, found.standard_errors, found.half_widths)


def _as_refit(model: FittedModel, solved: _Solved, keeps: Sequence[int], labels: Sequence[str]) -> Refit:
    estimates = (
        Estimate(label, value, error, value - half, value + half)
        for label, value, error, half in zip(
            labels, solved.values, solved.errors, solved.half_widths, strict=True
        )
    )
    r_squared, adjusted = model.r_squared(solved.deviance, solved.rank)
    return Refit(model.design.names(keeps), tuple(estimates), r_squared, adjusted, solved.deviance)

"""A model that is known only by its coefficients b and their covariance V. It has no rows.

The inverse of a classical V is the information XᵀWX/σ², so its Cholesky factor stands in for the factor of
the weighted columns. Overlap, intervals and Wald tests follow from that factor as they do for any kind.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import Errors, Uncertainty
from reportgen.engine.design.from_names import design_from_names
from reportgen.engine.model import FitStatistics, FittedModel
from reportgen.inputs.formula.coefficient_names import is_intercept, terms_named
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.job import CovarianceAlone
from reportgen.record.base import Scale
from reportgen.record.model import Controls

UNKNOWN_SCALE = Scale(
    model="A model of unstated kind",
    distribution="unstated",
    link="unstated",
    name="model’s own",
    ratio="odds, rate, risk or hazard ratio",
    collapsible=False,
)
# Stands in for a count of rows that is unknown, so that no test of overlap turns on it.
MANY_ROWS = 1_000_000
_SPREAD_OF_A_FLAG = 0.5
NEGLIGIBLE_PART = 1e-6


@dataclass(frozen=True, kw_only=True)
class _OwnDegrees(Uncertainty):
    """Each coefficient may have its own degrees of freedom, as in nlme. A sum has the fewest of those."""

    of_coefficients: Array
    parts: Array  # Rank × coefficients: each one's weight in a whitened coordinate, times its standard error.

    def df_of_each(self, contrasts: Array) -> Array:
        sizes = np.abs(contrasts @ self.parts)
        is_part = sizes >= NEGLIGIBLE_PART * sizes.max(axis=1, keepdims=True)
        return np.where(is_part, self.of_coefficients, np.inf).min(axis=1)

    def df_of_all(self, contrasts: Array) -> float:
        return float(self.df_of_each(contrasts).min(initial=np.inf))


class CovarianceOnly(FittedModel):
    """It can answer whatever is a linear function of b, and nothing that needs a row or a deviance."""

    has_rows = False
    solver_slack = 0.0
    null_deviance = np.nan
    statistics = FitStatistics()

    def __init__(self, given: CovarianceAlone, formula: Formula) -> None:
        terms = terms_named(given.names, given.variables)
        names = [*filter(is_intercept, given.names), *(name for term in terms for name in term.columns)]
        place_of = {name: place for place, name in enumerate(given.names)}
        order = [place_of[name] for name in names]
        estimates, own = given.estimates[order], given.matrix[np.ix_(order, order)]
        root = _root_of_inverse(given.for_overlap[np.ix_(order, order)])
        has_intercept = is_intercept(names[0])
        if not has_intercept:
            estimates, own, root = np.append(0.0, estimates), np.pad(own, (1, 0)), _with_a_constant(root)

        columns = np.vstack([root, np.zeros(len(root))])
        observations = given.observations if given.observations > len(root) else MANY_ROWS
        zeros = np.zeros(len(root))  # One step from zero, with the residual R·b, arrives at b.
        # It has no deviance, and NaN would stand for the sum of squares.
        factored = Factored(columns, columns @ estimates, zeros, zeros, observations, deviance=np.inf)
        self.design = design_from_names(formula, terms, factored, given.references, has_intercept)
        self.design_qr = self.full = Fit(factored, self.design.basis())
        self.full.coefficients = estimates  # The same, but to the last digit.
        self.scale = given.scale or UNKNOWN_SCALE
        self.spreads_known = (
            has_intercept and given.overlap_from != "robust" and given.information == "inputs"
        )
        self.shows_overlap = given.information != "instruments"
        self.absorbed = Controls(given.absorbed)
        self._given, self._own = given, own
        df = np.broadcast_to(given.df, len(order))[order]
        self._df = df if has_intercept else np.append(np.inf, df)

    def errors(self, fit: Fit) -> Errors:
        """A fit's whitened coefficients are QᵀR·b, so their covariance is QᵀR·V·RᵀQ."""
        given = self._given
        whitening = fit.span.orthonormal.T @ fit.factored.columns
        matrix = None if given.classical is None else whitening @ self._own @ whitening.T
        fewest, parts = float(self._df.min()), whitening * np.sqrt(np.diag(self._own))
        own = _OwnDegrees(1.0, fewest, matrix, of_coefficients=self._df, parts=parts)
        return Errors(own, own, robust=given.kind == "robust", scale_estimated=bool(np.isfinite(fewest)))

    def fit_within(self, basis: Array) -> Fit:
        """The coefficients nearest to b in the information. For least squares, that is the refit."""
        return Fit(self.full.factored, basis)


def _root_of_inverse(covariance: Array) -> Array:
    """The upper triangle R with RᵀR = V⁻¹, found without inverting V: reversed, V = LLᵀ gives R⁻¹."""
    errors = np.sqrt(np.diag(covariance))
    lower = np.linalg.cholesky((covariance / errors / errors[:, None])[::-1, ::-1])
    return np.linalg.inv(lower[::-1, ::-1]) / errors


def _with_a_constant(root: Array) -> Array:
    """Cox and ordinal models centre their columns, so a constant is unrelated to them.

    The constant's length is the unit of every column's spread, and is unknown. So that the spreads are of a
    plausible size, the smallest is made that of an evenly split flag.
    """
    widened = np.pad(root, (1, 0))
    widened[0, 0] = lengths(root, axis=0).min() / _SPREAD_OF_A_FLAG
    return widened

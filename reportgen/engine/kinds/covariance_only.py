"""A model that is known only by its coefficients b and their covariance V. It has no rows.

The inverse of a classical V is the information XᵀWX/σ², so its Cholesky factor stands in for the factor of
the weighted columns. Overlap, intervals and Wald tests follow from that factor as they do for any kind.
"""

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.uncertainty import Errors, Uncertainty
from reportgen.engine.design.from_names import design_from_names
from reportgen.engine.model import FittedModel
from reportgen.engine.results import FitStatistics
from reportgen.inputs.coefficient_names import is_intercept, terms_named
from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.inputs.terms import Formula
from reportgen.record.scale import Scale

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


class CovarianceOnly(FittedModel):
    """It can answer whatever is a linear function of b, and nothing that needs a row or a deviance."""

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
        self.geometry = self.full = Fit(factored, self.design.basis())
        self.full.coefficients = estimates  # The same, but to the last digit.
        self.scale = given.scale or UNKNOWN_SCALE
        self.spreads_known = has_intercept and given.overlap_from != "robust"
        self._given, self._own = given, own

    def errors(self, fit: Fit) -> Errors:
        """A fit's whitened coefficients are QᵀR·b, so their covariance is QᵀR·V·RᵀQ."""
        given = self._given
        whitening = fit.span.orthonormal.T @ fit.factored.columns
        own = Uncertainty(
            1.0, given.df, None if given.classical is None else whitening @ self._own @ whitening.T
        )
        return Errors(own, own, robust=given.kind == "robust", scale_estimated=bool(np.isfinite(given.df)))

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

"""Negative binomial regression, as R's glm.nb gives it: a GLM whose θ is estimated and then held fixed.

Errors come from the expected information, and every refit keeps the audited model's θ, as R's drop1 does.
"""

from dataclasses import replace

import numpy as np

from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.uncertainty import Errors
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.glm import GeneralisedLinear
from reportgen.engine.kinds.glm.families import Family
from reportgen.engine.kinds.glm.solver import Solver
from reportgen.engine.kinds.linearised import LinearisedKind
from reportgen.engine.kinds.negative_binomial.family import (
    NegativeBinomialFamily,
    ThetaFit,
    estimate_theta,
    saturated_likelihood,
)
from reportgen.engine.model import FittedModel
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula
from reportgen.record.model import Parameter, Remark

FAMILY = "negbin"  # It estimates θ, and `negbin:1.5` fixes it.
THETA_RANGE = (1e-6, 1e9)

NO_OVERDISPERSION = Remark(
    "The counts vary no more than a Poisson model allows, so the negative binomial’s θ is infinite, and"
    " the Poisson model was audited.",
    "Report it as a Poisson model.",
)
THETA_HELD = Remark("Standard errors, refits and the comparison of models all treat θ as known.")


class NegativeBinomial(GeneralisedLinear):
    """Counts that vary more than Poisson's, with a log link."""

    families = (FAMILY,)

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return options.family.partition(":")[0] == FAMILY

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        if options.link not in (None, "log"):
            raise ReportgenError(f"The {FAMILY} family has no {options.link} link. Use log.")
        counts = NegativeBinomialFamily(_given_theta(options.family) or np.inf)
        return cls._outcome_for(counts, formula, rows, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        given = _given_theta(options.family)
        poisson = Solver(problem, Family("poisson", "log"))
        start = poisson.full.coefficients
        found = ThetaFit(given, np.nan, start) if given else estimate_theta(problem, poisson.full)
        self._theta, self._theta_estimated = found.theta, not given and np.isfinite(found.theta)
        if np.isinf(found.theta):
            self._adopt(problem, options, poisson)
            self.statistics = replace(self.statistics, remarks=(NO_OVERDISPERSION,))
            return
        self._adopt(
            problem, options, Solver(problem, NegativeBinomialFamily(found.theta), found.coefficients)
        )
        self._sums = self._sums._replace(likelihood=saturated_likelihood(problem, found.theta))
        self.statistics = replace(self.statistics, parameters=_parameters(found), remarks=(THETA_HELD,))

    def fit_baseline(self, problem: Problem) -> FittedModel:
        if np.isinf(self._theta):
            return GeneralisedLinear(problem, replace(self.options, family="poisson"))
        return NegativeBinomial(problem, replace(self.options, family=f"{FAMILY}:{self._theta!r}"))

    def errors(self, fit: Fit) -> Errors:
        """An estimated θ has allowed for overdispersion. One that was given may not have."""
        return LinearisedKind.errors(self, fit) if self._theta_estimated else super().errors(fit)

    def aic(self, deviance: float, rank: int) -> float:
        return super().aic(deviance, rank + 1 if self._theta_estimated else rank)


def _given_theta(family: str) -> float | None:
    _, colon, text = family.partition(":")
    if not colon:
        return None
    try:
        theta = float(text)
    except ValueError:
        theta = np.nan
    lowest, highest = THETA_RANGE
    if not lowest <= theta <= highest:
        raise ReportgenError(
            f"--family '{family}' needs a θ from {lowest:g} to {highest:g} after the colon, as in"
            f" {FAMILY}:1.5. To have θ estimated, give {FAMILY} alone."
        )
    return theta


def _parameters(found: ThetaFit) -> tuple[Parameter, ...]:
    variance = "A count with the mean μ has the variance μ + μ²/θ, so a smaller θ means more spread."
    alpha = Parameter("α = 1/θ", 1 / found.theta, "The same, as Stata and statsmodels report it.")
    if np.isnan(found.error):
        return Parameter("θ, as given", found.theta, variance), alpha
    return Parameter("θ", found.theta, variance), Parameter("Standard error of θ", found.error), alpha

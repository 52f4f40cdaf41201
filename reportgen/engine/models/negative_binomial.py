"""Negative binomial regression, as R's glm.nb gives it: a GLM whose θ is estimated and then held fixed.

Errors come from the expected information, and every refit keeps the audited model's θ, as R's drop1 does.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import betaln, digamma, polygamma, xlogy

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Errors
from reportgen.engine.diagnostics.contributions import Variables
from reportgen.engine.model import NoConvergence
from reportgen.engine.models.base import Model, ModelOptions
from reportgen.engine.models.glm import GeneralisedLinear
from reportgen.engine.models.glm.families import Family, RowTerms
from reportgen.engine.models.glm.solver import Solver
from reportgen.engine.models.scored import LinearisedModel
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.terms import Formula
from reportgen.record.base import Scale, glm_scale
from reportgen.record.model import Parameter, Remark

# Counts with the mean μ and the variance μ + μ²/θ, and the estimate of θ.

MOST_PASSES = 200
SETTLED = 1e-13  # Twice the gain in log-likelihood that another step would bring, for weights of 1.
LIKELIHOOD_ROUNDING = 1e-11  # The share by which a log-likelihood may fall in a step that counts as good.
PLAINLY_HIGHER = 1e-4  # In log-likelihood: less is the same maximum, reached twice.
LONGEST_STEP = 2.0  # In log θ.
# When θ is this many times the mean count, it adds too little variance to tell, and rounding takes over.
AS_GOOD_AS_POISSON = 1e5


def negative_binomial_scale(link: str, has_offset: bool) -> Scale:
    """Its effects are read as Poisson's are."""
    poisson = glm_scale("poisson", link, has_offset)
    return structs.replace(poisson, model="Negative binomial regression", distribution="negative binomial")


class NegativeBinomialFamily(Family):
    """For a given θ it is a family like any other, with Poisson's outcomes and its log link."""

    def __init__(self, theta: float) -> None:
        super().__init__("poisson", "log")
        self.theta = theta

    def scale(self, has_offset: bool) -> Scale:
        return negative_binomial_scale(self.link, has_offset)

    def row_terms(self, outcome: Array, predictor: Array) -> RowTerms:
        """The weight is μθ/(μ + θ), and the deviance 2·(y·log(y/μ) − (y + θ)·log((y + θ)/(μ + θ)))."""
        theta, mean = self.theta, np.exp(predictor)
        shrinkage = theta / (mean + theta)
        saturated = xlogy(outcome, outcome) - (outcome + theta) * np.log1p(outcome / theta)
        fitted = outcome * predictor - (outcome + theta) * np.log1p(mean / theta)
        return RowTerms(mean * shrinkage, (outcome - mean) * shrinkage, 2 * (saturated - fitted))


class _Sums(NamedTuple):
    """The log-likelihood, with its first and (negated) second derivatives by the coefficients, then log θ."""

    likelihood: float
    score: Array
    information: Array


class ThetaFit(NamedTuple):
    theta: float  # Infinite if the counts vary no more than Poisson's.
    error: float
    coefficients: Array


def estimate_theta(problem: Problem, poisson: Fit) -> ThetaFit:
    """The maximum of the likelihood over the coefficients and θ.

    The score for 1/θ at zero is Σ((y − μ)² − y)/2. Unless that is positive, Poisson is a maximum. But a large
    count that the Poisson fit passes through can hide a higher one, so a second search starts from θ = 1.
    """
    rows, variables, width = problem.rows, problem.variables, problem.design.width
    excess, squares = rows.sweep(partial(_excess_variance, variables, poisson.coefficients), "Fitting", width)
    largest = AS_GOOD_AS_POISSON * max(problem.outcome_mean, 1.0)
    by_moments = squares / excess if excess * largest > squares else largest
    first, likelihood = _search(problem, poisson, by_moments, largest)
    if by_moments > 1:
        with suppress(NoConvergence):
            second, rival = _search(problem, poisson, 1.0, largest)
            if rival > likelihood + PLAINLY_HIGHER:
                return second
    return first


def _search(problem: Problem, poisson: Fit, start: float, largest: float) -> tuple[ThetaFit, float]:
    """Newton's method on the coefficients and log θ together (Lawless, 1987), and the likelihood reached.

    It starts from the Poisson fit's coefficients, and θ = `start`. Past `largest`, θ counts as infinite.
    """

    def coefficients(point: Array) -> Array:
        return poisson.coefficients + poisson.whitener @ point[:-1]

    inputs = problem.design_qr.factored
    tolerance = SETTLED * inputs.mass / inputs.observations
    trial = best = np.append(np.zeros(poisson.rank), np.log(start))
    highest = -np.inf
    for _ in range(MOST_PASSES):
        probe = partial(_sums, problem.variables, coefficients(trial), poisson.whitener, np.exp(trial[-1]))
        sums = problem.rows.sweep(probe, "Fitting", problem.design.width)
        if not sums.likelihood >= highest - LIKELIHOOD_ROUNDING * abs(highest):
            trial = (best + trial) / 2
            continue
        step, log_theta_information = _newton_step(sums)
        gain = step @ sums.score
        stalled = sums.likelihood <= highest and gain < np.sqrt(tolerance)  # Only rounding error is left.
        best, highest, trial = trial, sums.likelihood, trial + step
        theta = float(np.exp(trial[-1]))
        if max(start, theta) >= largest:
            return ThetaFit(np.inf, np.nan, poisson.coefficients), highest
        if gain < tolerance or stalled:
            return ThetaFit(theta, theta / np.sqrt(log_theta_information), coefficients(trial)), highest
    raise NoConvergence(
        "The negative binomial fit does not converge, so no claim can be judged. Look for extreme counts, or"
        " use --family quasipoisson."
    )


def _newton_step(sums: _Sums) -> tuple[Array, float]:
    """The step, and the information on log θ once the coefficients have had their share.

    Far from the optimum the likelihood may not be concave in θ, which then takes its longest step uphill.
    """
    information, cross = sums.information[:-1, :-1], sums.information[:-1, -1]
    step, per_log_theta = np.linalg.solve(information, np.column_stack([sums.score[:-1], cross])).T
    score = sums.score[-1] - cross @ step
    curvature = sums.information[-1, -1] - cross @ per_log_theta
    move = score / max(curvature, abs(score) / LONGEST_STEP)
    return np.append(step - per_log_theta * move, move), curvature


def _excess_variance(variables: Variables, coefficients: Array, block: Block) -> Array:
    """Σ((y − μ)² − y) and Σμ², whose ratio estimates 1/θ."""
    model = variables.on(block)
    mean = np.exp(model.predictor(coefficients))
    return total(np.array([np.square(model.outcome - mean) - model.outcome, np.square(mean)]), block.mass)


def _sums(variables: Variables, coefficients: Array, whitener: Array, theta: float, block: Block) -> _Sums:
    model = variables.on(block)
    count, predictor = model.outcome, model.predictor(coefficients)
    mean = np.exp(predictor)
    mass = np.ones(len(count)) if block.mass is None else block.mass
    both, log_share = mean + theta, np.log1p(mean / theta)

    # The special functions are slow, and a block has few distinct counts.
    counts, places = np.unique(count, return_inverse=True)
    masses = np.bincount(places, mass)
    likelihood = masses @ _log_ways(counts, theta) + mass @ (count * predictor - (count + theta) * log_share)
    first = masses @ (digamma(counts + theta) - digamma(theta)) + mass @ ((mean - count) / both - log_share)
    second = masses @ (polygamma(1, counts + theta) - polygamma(1, theta))
    second += mass @ (mean / (theta * both) + (count - mean) / both**2)

    columns = whitener.T @ model.columns
    score = mass * (count - mean) * theta / both
    cross = -columns @ (score * mean / both)
    information = (columns * (mass * theta * mean * (count + theta) / both**2)) @ columns.T
    return _Sums(
        float(likelihood),
        np.append(columns @ score, theta * first),
        np.block([[information, cross[:, None]], [cross, -(theta**2) * second - theta * first]]),
    )


def _log_ways(counts: Array, theta: float) -> Array:
    """log(Γ(y + θ) / (Γ(θ)·y!·θʸ)), by the beta function, which keeps its digits when θ is large."""
    return -betaln(counts + 1, theta) - np.log(counts + theta) - counts * np.log(theta)


def saturated_likelihood(problem: Problem, theta: float) -> float:
    """The log-likelihood of a fit that meets every count. Any other's is lower by half its deviance."""
    return problem.rows.sweep(partial(_saturated, problem.variables, theta), "Fitting", problem.design.width)


def _saturated(variables: Variables, theta: float, block: Block) -> float:
    count = variables.on(block).outcome
    terms = _log_ways(count, theta) + xlogy(count, count) - (count + theta) * np.log1p(count / theta)
    return float(total(terms, block.mass))


# Negative binomial regression, as R's glm.nb gives it: a GLM whose θ is estimated and then held fixed.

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

    takes_survey = False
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

    def fit_baseline(self, problem: Problem) -> Model:
        if np.isinf(self._theta):
            return GeneralisedLinear(problem, replace(self.options, family="poisson"))
        return NegativeBinomial(problem, replace(self.options, family=f"{FAMILY}:{self._theta!r}"))

    def errors(self, fit: Fit) -> Errors:
        """An estimated θ has allowed for overdispersion. One that was given may not have."""
        return LinearisedModel.errors(self, fit) if self._theta_estimated else super().errors(fit)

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

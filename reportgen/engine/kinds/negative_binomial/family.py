"""Counts with the mean μ and the variance μ + μ²/θ, and the estimate of θ."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import betaln, digamma, polygamma, xlogy

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.kinds.glm.families import Family, RowTerms
from reportgen.engine.model import NoConvergence
from reportgen.engine.passes.working import Variables
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import Block
from reportgen.record.scale import Scale, glm_scale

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

    inputs = problem.geometry.factored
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

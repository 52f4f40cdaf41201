"""What a family and link contribute to a fit: each row's weight, score and deviance.

With mean μ = g⁻¹(η) and variance V(μ), a row has the working weight μ′²/V and the score (y − μ)·μ′/V,
where μ′ = dμ/dη (McCullagh and Nelder, 1989, section 2.5).
"""

import re
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import gammaln, xlogy

from reportgen.engine.algebra.arrays import Array, Mask, total
from reportgen.engine.diagnostics.contributions import WorkingResiduals
from reportgen.engine.models.least_squares import log_weights, normal_aic
from reportgen.engine.rows.sweep import Block
from reportgen.errors import ReportgenError
from reportgen.record.base import Scale, glm_scale

LINKS = {  # The default comes first.
    "gaussian": ("identity", "log", "inverse"),
    "binomial": ("logit", "probit", "cloglog", "loglog", "cauchy", "log"),
    "poisson": ("log", "identity", "sqrt"),
    "gamma": ("log", "inverse", "identity"),
    "tweedie": ("log",),
}
QUASI = {"quasibinomial": "binomial", "quasipoisson": "poisson"}  # The same fits, with an estimated scale.
STATSMODELS_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "loglog": "LogLog",
    "cauchy": "Cauchy",
    "inverse": "InversePower",
    "sqrt": "Sqrt",
}
CERTAIN_DEVIANCE = 2e-9  # A row's deviance when its outcome is predicted to within 10⁻⁹.
_LOWEST_LOGIT = -700.0  # exp(700) is still a double.


class RowTerms(NamedTuple):
    """Each row's part in a fit, before any prior weight."""

    weight: Array
    score: Array
    deviance: Array

    def residuals(self, prior: Array | None) -> WorkingResiduals:
        residual = np.divide(self.score, self.weight, out=np.zeros_like(self.score), where=self.weight > 0)
        root = np.sqrt(self.weight if prior is None else self.weight * prior)
        return WorkingResiduals(root, residual * root)


class OutcomeSums(NamedTuple):
    likelihood: float  # The part of the log-likelihood that depends on the data alone.
    proportions: int  # Rows whose outcome lies strictly between 0 and 1.


class Family:
    """A distribution with its link. It is the `Loss` of a GLM."""

    def __init__(self, name: str, link: str | None, is_quasi: bool = False) -> None:
        name, has_power, power = name.partition(":")
        self.name, self.quasi = QUASI.get(name, name), is_quasi or name in (*QUASI, "tweedie")
        self.power = _tweedie_power(name, power) if has_power or name == "tweedie" else None
        links = LINKS[self.name]
        self.link = link or links[0]
        if self.link not in links:
            raise ReportgenError(f"The {name} family has no {link} link. Use one of: {', '.join(links)}.")
        self.discrete = self.name in ("binomial", "poisson")
        self.known_scale = self.discrete and not self.quasi

    def scale(self, has_offset: bool) -> Scale:
        """The words for its effects."""
        scale = glm_scale(self.name, self.link, has_offset)
        if self.power:
            return structs.replace(
                scale, model=f"Tweedie regression (power {self.power:g})", distribution="Tweedie"
            )
        if self.quasi:
            return structs.replace(scale, model=f"Quasi-{scale.distribution} regression, {self.link} link")
        return scale

    def statsmodels(self) -> Any:
        # Importing statsmodels takes over a second, which the commonest models need not pay.
        from statsmodels.genmod import families

        link = getattr(families.links, STATSMODELS_LINKS[self.link])()
        return getattr(families, self.name.capitalize())(
            link, check_link=False, **({"var_power": self.power} if self.power else {})
        )

    def predictor(self, mean: float) -> float:
        """The link function."""
        if self.link == "logit":
            return float(np.log(mean / (1 - mean)))
        if self.link == "log":
            return float(np.log(mean))
        return float(self.statsmodels().link(np.array(mean)))

    def row_terms(self, outcome: Array, predictor: Array) -> RowTerms:
        """`predictor` may have a line for each of several fits. An impossible mean has a deviance of NaN."""
        if self.link == "logit":
            return _logit(outcome, predictor)
        if (self.name, self.link) == ("poisson", "log"):
            return _log_linear(outcome, predictor)
        family = self.statsmodels()
        mean, slope = family.link.inverse(predictor), family.link.inverse_deriv(predictor)
        ratio = slope / family.variance(mean.ravel()).reshape(mean.shape)
        deviance = np.square(family.resid_dev(outcome, mean))
        if self.name != "gaussian":
            deviance[mean < 0] = np.nan
        if self.name == "binomial":
            deviance[mean > 1] = np.nan
        return RowTerms(slope * ratio, (outcome - mean) * ratio, deviance)

    def linearise(self, outcome: Array, predictor: Array, prior: Array | None) -> WorkingResiduals:
        return self.row_terms(outcome, predictor).residuals(prior)

    def certain(self, outcome: Array, deviance: Array) -> Mask:
        """Rows predicted too closely to carry information. Without them, separation is a loss of rank."""
        if not (self.discrete or self.power):
            return np.zeros(len(outcome), dtype=bool)
        at_edge = outcome == 0
        if self.name == "binomial":
            at_edge |= outcome == 1
        return at_edge & (deviance < CERTAIN_DEVIANCE)

    def inspect(self, name: str, outcome: Array, block: Block) -> OutcomeSums:
        """Refuses values of the outcome `name` that the distribution cannot give."""
        self._check(name, outcome, block)
        return OutcomeSums(self._likelihood_sum(outcome, block), int(_is_proportion(outcome).sum()))

    def _check(self, name: str, outcome: Array, block: Block) -> None:
        if self.name == "binomial":
            wrong = (outcome < 0) | (outcome > 1)
            needs = f"0 and 1, two words, or proportions. To pick the event, write I({name} == value) ~ ..."
        elif self.name == "poisson":
            wrong, needs = outcome < 0, "counts, which are never negative."
        elif self.power and self.power < 2:
            wrong, needs = outcome < 0, "values that are never negative."
        elif self.name == "gamma" or self.power:
            wrong, needs = outcome <= 0, "values above zero."
        else:
            return
        if wrong.any():
            at = wrong.argmax()
            model = self.scale(has_offset=False).distribution
            raise ReportgenError(
                f"The outcome '{name}' is {outcome[at]:g} in row {block.numbers[at]:,}. A {model} model"
                f" needs {needs}"
            )

    def _likelihood_sum(self, outcome: Array, block: Block) -> float:
        if self.power:  # Its likelihood has no closed form.
            return 0.0
        if self.name == "gaussian":
            return log_weights(outcome, block) / 2
        weight = np.ones(len(outcome)) if block.weight is None else block.weight
        if self.name == "gamma":
            terms = -weight * np.log(outcome)
        elif self.name == "poisson":
            terms = weight * (xlogy(outcome, outcome) - outcome - gammaln(outcome + 1))
        else:
            between = _is_proportion(outcome)
            share, trials = outcome[between], weight[between]
            events, others = trials * share, trials * (1 - share)
            ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(others + 1)
            terms = np.zeros(len(outcome))
            terms[between] = ways + xlogy(events, share) + xlogy(others, 1 - share)
        return float(total(terms, block.count))

    def aic(self, deviance: float, rank: int, likelihood_sum: float, observations: int, mass: float) -> float:
        """As R's AIC(), which counts an estimated scale as a parameter. `mass` is the sum of the weights."""
        if self.quasi:  # It has no likelihood.
            return np.nan
        if self.name == "gaussian":
            return normal_aic(deviance, rank, observations, 2 * likelihood_sum)
        if self.name == "gamma":
            shape = mass / np.float64(deviance)
            fitted_part = mass * (1 - 2 * (shape * np.log(shape) - gammaln(shape) - shape))
            return fitted_part - 2 * likelihood_sum + 2 * (rank + 1)
        return deviance - 2 * likelihood_sum + 2 * rank


def _tweedie_power(name: str, text: str) -> float:
    """The variance is in proportion to the mean to this power. 3 is the inverse Gaussian."""
    if name != "tweedie" or not re.fullmatch(r"\d(\.\d+)?", text) or not 1 < float(text) <= 3:
        raise ReportgenError(
            "Only the Tweedie family has a power, and it needs one above 1 and up to 3, as in tweedie:1.5."
        )
    return float(text)


def _is_proportion(outcome: Array) -> Mask:
    return (outcome > 0) & (outcome < 1)


def _logit(outcome: Array, predictor: Array) -> RowTerms:
    """The commonest case, in few operations and in place. Tests hold it to statsmodels' Binomial.

    With r = 1 + e^−η, the mean is 1/r, the weight e^−η/r², and the deviance 2·(log r + (1 − y)·η).
    """
    bounded = predictor.clip(_LOWEST_LOGIT, np.inf)
    odds_against = np.negative(bounded)
    np.exp(odds_against, out=odds_against)
    reciprocal = 1 + odds_against
    mean = 1 / reciprocal
    weight = np.multiply(odds_against, mean, out=odds_against)
    weight *= mean
    score = np.subtract(outcome, mean, out=mean)
    deviance = np.log(reciprocal, out=reciprocal)
    deviance += np.multiply(bounded, 1 - outcome, out=bounded)
    between = _is_proportion(outcome)
    if between.any():  # A proportion's saturated likelihood is not zero.
        share = outcome[between]
        deviance[..., between] += share * np.log(share) + (1 - share) * np.log1p(-share)
    deviance *= 2
    return RowTerms(weight, score, deviance)


def _log_linear(outcome: Array, predictor: Array) -> RowTerms:
    """Poisson with the log link: the weight is μ, and the deviance 2·(y·log(y/μ) − (y − μ))."""
    mean = np.exp(predictor)
    score = outcome - mean
    return RowTerms(mean, score, 2 * (xlogy(outcome, outcome) - outcome * predictor - score))

"""What a family and link contribute to a fit: each row's weight, score and deviance."""

from typing import Any, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Mask, total
from reportgen.errors import ReportgenError
from reportgen.record.options import Family as FamilyName
from reportgen.record.options import Link

LINKS: dict[FamilyName, tuple[Link, ...]] = {  # The default comes first.
    "gaussian": ("identity", "log", "inverse"),
    "binomial": ("logit", "probit", "cloglog", "loglog", "cauchy", "log"),
    "poisson": ("log", "identity", "sqrt"),
    "gamma": ("log", "inverse", "identity"),
}
STATSMODELS_LINKS: dict[Link, str] = {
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


class Working(NamedTuple):
    weight: Array
    score: Array
    deviance: Array


class Family:
    def __init__(self, name: FamilyName, link: Link | None) -> None:
        self.name, self.link = name, link or LINKS[name][0]
        if self.link not in LINKS[name]:
            raise ReportgenError(
                f"The {name} family has no {link} link. Use one of: {', '.join(LINKS[name])}."
            )
        self.linear = (name, self.link) == ("gaussian", "identity")
        self.known_scale = name in ("binomial", "poisson")

    def _statsmodels(self) -> Any:
        # Importing statsmodels takes over a second, which least squares and the logit need not pay.
        from statsmodels.genmod import families

        link = getattr(families.links, STATSMODELS_LINKS[self.link])()
        return getattr(families, self.name.capitalize())(link, check_link=False)

    def predictor(self, mean: float) -> float:
        if self.link == "logit":
            return float(np.log(mean / (1 - mean)))
        return mean if self.linear else float(self._statsmodels().link(np.array(mean)))

    def working(self, outcome: Array, predictor: Array) -> Working:
        if self.link == "logit":
            return _logit(outcome, predictor)
        family = self._statsmodels()
        mean, slope = family.link.inverse(predictor), family.link.inverse_deriv(predictor)
        ratio = slope / family.variance(mean.ravel()).reshape(mean.shape)
        deviance = np.square(family.resid_dev(outcome, mean))
        if self.name != "gaussian":
            deviance[(mean < 0) | ((mean > 1) & (self.name == "binomial"))] = np.nan
        return Working(slope * ratio, (outcome - mean) * ratio, deviance)

    def certain(self, outcome: Array, deviance: Array) -> Mask:
        """Rows predicted too closely to carry information. Without them, separation is a loss of rank."""
        at_edge = (outcome == 0) | ((outcome == 1) & (self.name == "binomial"))
        return at_edge & (deviance < 2e-9) & self.known_scale

    def check(self, outcome: Array, rows: np.ndarray, name: str) -> None:
        wrong, needs = {
            "gaussian": (outcome != outcome, ""),
            "binomial": (
                (outcome < 0) | (outcome > 1),
                f"0 and 1, two words, or proportions. To pick the event, write I({name} == value) ~ ...",
            ),
            "poisson": (outcome < 0, "counts, which are never negative."),
            "gamma": (outcome <= 0, "values above zero."),
        }[self.name]
        for at in np.flatnonzero(wrong)[:1]:
            raise ReportgenError(
                f"The outcome '{name}' is {outcome[at]:g} in row {rows[at]:,}. A {self.name} model needs"
                f" {needs}"
            )

    def likelihood_sum(self, outcome: Array, weight: Array | None, count: Array | None) -> float:
        """The part of the log-likelihood that depends on the data alone."""
        if self.name == "gaussian":
            return 0.0 if weight is None else float(total(np.log(weight), count)) / 2
        from scipy.special import gammaln, xlogy

        size = np.ones(len(outcome)) if weight is None else weight
        if self.name == "gamma":
            terms = -size * np.log(outcome)
        elif self.name == "poisson":
            terms = size * (xlogy(outcome, outcome) - outcome - gammaln(outcome + 1))
        else:
            between = (outcome > 0) & (outcome < 1)
            share, trials = outcome[between], size[between]
            events, others = trials * share, trials * (1 - share)
            terms = np.zeros(len(outcome))
            ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(others + 1)
            terms[between] = ways + xlogy(events, share) + xlogy(others, 1 - share)
        return float(total(terms, count))

    def aic(self, deviance: float, rank: int, likelihood_sum: float, observations: int, mass: float) -> float:
        """As R's AIC(), which counts an estimated scale as a parameter."""
        from scipy.special import gammaln

        if self.name == "gaussian":
            deviance = observations * (np.log(2 * np.pi * np.float64(deviance) / observations) + 1) + 2
        elif self.name == "gamma":
            shape = mass / np.float64(deviance)
            deviance = mass * (1 - 2 * (shape * np.log(shape) - gammaln(shape) - shape)) + 2
        return deviance - 2 * likelihood_sum + 2 * rank


def _logit(outcome: Array, predictor: Array) -> Working:
    """The commonest case, in few operations. Tests hold it to statsmodels' Binomial."""
    bounded = np.maximum(predictor, -700.0)
    odds_against = np.exp(-bounded)
    reciprocal = 1 + odds_against
    mean = 1 / reciprocal
    weight, score = odds_against, outcome - mean
    weight *= mean
    weight *= mean
    deviance = np.log(reciprocal, out=reciprocal)
    deviance += np.multiply(bounded, 1 - outcome, out=bounded)
    if (between := (outcome > 0) & (outcome < 1)).any():
        share = outcome[between]
        deviance[..., between] += share * np.log(share) + (1 - share) * np.log1p(-share)
    deviance *= 2
    return Working(weight, score, deviance)

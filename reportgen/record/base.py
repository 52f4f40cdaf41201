"""The words that every stage shares: verdicts, statuses, decisions and a model's scale."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

import msgspec

# The words that every stage shares.

R_SOURCE = "R "  # The source of a model that R saved is this, and then the function that fitted it.


def is_from_r(source: str | None) -> bool:
    """Whether a model of this source came in one of R's files."""
    return (source or "").startswith(R_SOURCE)


class Frozen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Part of the record. A figure that does not exist is None."""


class Status(StrEnum):
    PASS = "pass"
    REVIEW = "review"
    FAIL = "fail"
    NOT_ASSESSED = "not_assessed"

    @property
    def severity(self) -> int:
        return {Status.REVIEW: 1, Status.FAIL: 2}.get(self, 0)

    @staticmethod
    def worst(statuses: Iterable["Status"]) -> "Status":
        return max([Status.PASS, *statuses], key=lambda status: status.severity)


class Verdict(StrEnum):
    """From worst to best."""

    NOT_IDENTIFIABLE = "not_identifiable"
    CONTRADICTED = "contradicted"
    NOT_ESTABLISHED = "not_established"
    FRAGILE = "fragile"
    UNCHALLENGED = "unchallenged"  # Its interval bears it out, but some challenge could not be run.
    SUPPORTED = "supported"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)

    @property
    def stands(self) -> bool:
        """Whether the interval bears the claim out, and no challenge broke it."""
        return self in (Verdict.UNCHALLENGED, Verdict.SUPPORTED)


class Estimate(Frozen, frozen=True):
    """One quantity of some fit, with its interval."""

    label: str
    estimate: float | None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


Reason = Literal[
    "unavailable",
    "no_outcome",
    "one_term",
    "too_few_rows",
    "no_intervals",
    "no_estimates",
    "no_match",
    "instruments",
]


class Check(Frozen, frozen=True, kw_only=True, tag_field="id"):
    status: Status
    reason: Reason | None = None  # Why it was not assessed.

    @classmethod
    def check_id(cls) -> str:
        return str(cls.__struct_config__.tag)


# What an audit decides about the model as a whole.


class Readiness(StrEnum):
    """Whether the model's owner can go ahead."""

    READY = "ready"
    CONDITIONS = "conditions"
    NOT_READY = "not_ready"


# The words for a kind of model's effects and fit, so that no page has to ask which kind it is.


class Scale(Frozen, frozen=True, kw_only=True):
    model: str  # Such as "Logistic regression".
    distribution: str  # As it is named in a sentence: "Poisson", "binomial".
    link: str
    name: str | None = None  # Of the coefficients' scale, such as "log-odds". None is the outcome's own.
    ratio: str | None = None  # What the exponential of a coefficient is, such as "odds ratio".
    response: str | None = None  # What a coefficient raises, if not the outcome itself: "odds", "rates".
    reversed: bool = False  # Whether a positive coefficient lowers it.
    collapsible: bool = True  # False if coefficients grow when unrelated inputs that matter are added.
    timed: bool = False  # Whether the outcome is the time to an event.
    given: str | None = None  # The groups within one of which an effect holds, if it is less on average.
    fit_measure: str = "deviance R²"
    loss: str = "Deviance"
    quadratic: bool = False  # Whether the loss is exactly quadratic in the coefficients.


LEAST_SQUARES = Scale(
    model="Least squares",
    distribution="gaussian",
    link="identity",
    fit_measure="R²",
    loss="Squared errors",
    quadratic=True,
)

FALLING_LINKS = ("inverse", "inverse-square")  # Under these, a positive coefficient lowers the outcome.
_MODELS = {("binomial", "logit"): "Logistic regression", ("binomial", "probit"): "Probit regression"}
_RATIOS = {
    ("binomial", "logit"): "odds ratio",
    ("binomial", "log"): "risk ratio",
    ("poisson", "log"): "rate ratio",
}
_SCALES = {
    "identity": None,
    "logit": "log-odds",
    "cloglog": "complementary log-log",
    "loglog": "log-log",
    "sqrt": "square-root",
}


def glm_scale(family: str, link: str, has_offset: bool) -> Scale:
    """It is here, and not with the GLM, because a record of format 1 has only its family and link."""
    response = None
    if family == "binomial":
        response = "odds" if link == "logit" else "probability"
    elif family == "poisson" and has_offset:
        response = "rates"
    return Scale(
        model=_MODELS.get((family, link), f"{family.capitalize()} regression, {link} link"),
        distribution="Poisson" if family == "poisson" else family,
        link=link,
        name=_SCALES.get(link, link),
        ratio=_RATIOS.get((family, link), "ratio of means" if link == "log" else None),
        response=response,
        reversed=link in FALLING_LINKS,
        collapsible=link in ("identity", "log"),
    )


# A model that was audited from its coefficients and their covariance alone.

CovarianceKind = Literal["classical", "robust", "unknown"]


class NoRows(Frozen, frozen=True):
    """No row was examined, so no claim is better than unchallenged.

    The record's count of rows is the fitted object's, or 0 if that is unknown. No figure of fit exists.
    """

    overlap_from: CovarianceKind | None  # Only a classical one measures it truly. None if it is not measured.
    reason: str  # Why there are no rows, as a clause: "only coefficients and their covariance were given".
    aliased: tuple[str, ...] = ()  # Coefficients that the model has no estimate for.

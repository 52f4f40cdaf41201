"""The words that every stage shares."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

import msgspec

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

"""What a second sample showed."""

from reportgen.record.base import Check, Frozen, Status
from reportgen.record.options import Limits


class NewEstimate(Frozen, frozen=True):
    """A claim's quantity in the refit on the new rows. A joint test has only its p-value."""

    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    differs: bool  # From the first sample's, by more than chance.


class ColumnShift(Frozen, frozen=True):
    column: str
    index: float  # The population stability index.
    beyond_chance: bool  # For samples of these sizes.
    mean_then: float | None = None  # None for a category.
    mean_now: float | None = None

    @property
    def status(self) -> Status:
        return Limits(REVIEW_INDEX, FAIL_INDEX).grade(self.index) if self.beyond_chance else Status.PASS


class OverlapShift(Frozen, frozen=True):
    """A term's VIF per column among the inputs alone. None is an exact relation, or a constant."""

    term: str
    then: float | None
    now: float | None


class PopulationShift(Check, frozen=True, tag="population_shift"):
    rows: int = 0
    columns: tuple[ColumnShift, ...] = ()  # The largest shift first.
    overlap: tuple[OverlapShift, ...] = ()
    refitted_rows: int | None = None
    refitted_hash: str | None = None  # Of those rows, with their outcome.
    not_refitted: str | None = None  # Set if the new data have the outcome, and no refit.


NOT_REFITTED = "The model could not be fitted to them, so no claim was refitted."
# The limits in common use for the stability index (Siddiqi, 2006).
REVIEW_INDEX, FAIL_INDEX = 0.1, 0.25

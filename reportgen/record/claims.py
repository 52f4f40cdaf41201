"""Claims, their verdicts, and the challenges behind them."""

from typing import Literal

from msgspec import field

from reportgen.record.base import Frozen, Verdict

ChallengeName = Literal["one_row", "uneven_errors", "between_groups", "serial_errors", "many_tests"]
Cause = (
    Literal["exact_dependency", "separation", "perfect_fit", "overlap", "weak_evidence", "extrapolation"]
    | ChallengeName
)
Skip = Literal[
    "own_covariance",
    "no_serial_pattern",
    "sorted_file",
    "about_by_column",
    "too_few_groups",
    "groups_agree",
    "single_test",
]


class Challenge(Frozen, frozen=True):
    """One challenge's result: an interval for a quantity, or a p-value for a joint test."""

    name: ChallengeName
    held: bool | None  # None when it was skipped.
    skipped: Skip | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    row: int | None = None
    undetermined: bool = False  # The challenge left nothing to estimate the quantity from.
    tests: int | None = None


class NewRows(Frozen, frozen=True):
    """How the rows that the model will be used on compare with the fitted ones."""

    rows: int
    dropped: int
    beyond: int
    unpredictable: int  # Of those beyond: they break an exact relation, or have an unseen level.
    allowed_share: float


class Claim(Frozen, frozen=True):
    kind: Literal["stated", "prediction", "combined", "direction", "term"]
    about: tuple[str, ...]
    text: str
    verdict: Verdict
    cause: Cause | None
    subject: str  # What is claimed about, as a reader would write it.
    estimate: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    joint_df: int | None = None  # Set for a joint test.
    coefficient: str | None = None  # Set when the quantity is one coefficient.
    contrast: tuple[str, str, str] | None = None  # Set when it is one level against another.
    above: float | None = None  # The claim is: above < quantity < below.
    below: float | None = None
    sentence: str | None = None  # The author's own.
    group: int | None = None  # Index of the group that it touches.
    weights: dict[str, float] = field(default_factory=dict)  # The quantity, in the audited coefficients.
    challenges: tuple[Challenge, ...] = ()
    safe_low: float | None = None  # The narrowest range that survives every challenge.
    safe_high: float | None = None
    new_rows: NewRows | None = None

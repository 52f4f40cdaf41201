"""Claims, their verdicts, and the challenges behind them."""

from typing import Literal

from msgspec import field

from reportgen.record.base import Frozen, Verdict
from reportgen.record.checks import NewEstimate

# Why `serial_errors` is skipped, if taking the order as time would break the claim.
SORTED_FILE = "sorted_file"
UNAVAILABLE = "unavailable"  # Why a challenge is skipped when the kind of model lacks a method that it needs.


class ChallengeSummary(Frozen, frozen=True):
    """A challenge as the report describes it. It is stored, so that a report outlives its method."""

    name: str
    description: str  # What the claim must survive: "any one row left out".
    problem: str  # It completes "The evidence about x …".
    routine: bool = False  # Every claim meets it, so surviving it is not worth a mention.


class ChallengeResult(Frozen, frozen=True):
    """An interval for a quantity, or a p-value for a joint test or for a sign."""

    name: str
    held: bool | None  # None when it was skipped.
    skipped: str | None = None  # Why, as a code.
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    row: int | None = None
    undetermined: bool = False  # The challenge left nothing to estimate the quantity from.
    tests: int | None = None
    condition: str = ""  # It completes "…, the interval is 0.2 to 1.9".
    finding: str = ""  # What the challenge found in the data or, if it was skipped, what went unexamined.
    mend: str = ""  # What to do, if the claim failed it.


class NewRows(Frozen, frozen=True):
    """How the rows that the model will be used on compare with the fitted ones."""

    rows: int
    dropped: int
    beyond: int
    unpredictable: int  # Of those beyond: they break an exact relation, or have an unseen level.
    allowed_share: float


class Slope(Frozen, frozen=True):
    """How the fit changes with one input, where the others that bear on it have given values."""

    input: str
    at: dict[str, str | float] = field(default_factory=dict)  # A level as it is shown, or a number.
    # For an input that is a category of two levels, the change is from the second to the first.
    levels: tuple[str, str] | None = None


class SpecifiedEstimate(Frozen, frozen=True):
    """A claim's quantity in another of the author's specifications."""

    number: int  # The audited model is 1, and the record's `specifications` follow.
    formula: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None


class Claim(Frozen, frozen=True):
    kind: Literal["stated", "prediction", "combined", "direction", "term"]
    about: tuple[str, ...]
    text: str
    verdict: Verdict
    # The name of the challenge that broke it, or exact_dependency, separation, perfect_fit, overlap,
    # weak_evidence, extrapolation, population_shift, no_rows or unavailable.
    cause: str | None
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
    whole_group: bool = False  # A joint test of all the group's members.
    weights: dict[str, float] = field(default_factory=dict)  # The quantity, in the audited coefficients.
    challenges: tuple[ChallengeResult, ...] = ()
    safe_low: float | None = None  # The narrowest range that survives every challenge.
    safe_high: float | None = None
    new_rows: NewRows | None = None
    new_sample: NewEstimate | None = None
    # Judged by the likelihood ratio, near separation. The estimate and one end of the interval may be None.
    likelihood_ratio: bool = False
    slopes: tuple[Slope, ...] = ()  # Set when the quantity is one slope, or one less another.
    ratio_per: float | None = None  # Set when it was typed as a ratio: exp(ratio_per × quantity).
    typed: str | None = None  # A stated claim as typed, where `text` adds the ratio that its bounds mean.
    specifications: tuple[SpecifiedEstimate, ...] = ()  # For each that has its terms.
    of_vif: bool = False  # It bounds the highest graded VIF of its terms, which is then its estimate.

    @property
    def as_typed(self) -> str:
        """A stated claim in the author's symbols."""
        return self.typed or self.text

    @property
    def is_block(self) -> bool:
        """Whether it is about one typical step in several inputs, each of which moves by its weight."""
        return self.kind == "combined" and self.coefficient is None and bool(self.weights)

    @property
    def sign(self) -> int:
        """Of the quantity, even if only its interval has a finite figure. It is 0 for a joint test."""
        figure = float(self.estimate or self.ci_low or self.ci_high or 0.0)
        return (figure > 0) - (figure < 0)

    @property
    def is_positive(self) -> bool:
        """Whether the quantity is estimated to be above zero."""
        return self.sign > 0

"""What the user asked for. It is kept in the record so that the audit can be run again."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from reportgen.record.base import Status

# What the user calls each column, for readers who do not know the data's own names.

LONGEST_LABEL, LONGEST_UNIT = 256, 40  # An SPSS file's labels have up to 256 characters.
LARGEST_STEP = 1e70  # No column holds larger values.

Sign = Literal["positive", "negative"]


class ColumnLabel(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One line of a data dictionary. Any part may be absent."""

    label: Annotated[str, Meta(max_length=LONGEST_LABEL)] | None = None
    unit: Annotated[str, Meta(max_length=LONGEST_UNIT)] | None = None
    # The rise that sentences quote an effect for.
    step: Annotated[float, Meta(gt=0, le=LARGEST_STEP)] | None = None
    sign: Sign | None = None  # The expected one. It is judged as a stated claim.


# What the user asked for. It is kept in the record so that the audit can be run again.

LONGEST_ROW_NAME = 40
MOST_BASELINES = 20
Line = Annotated[str, Meta(max_length=200)]


class Setting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A group of options. Unknown keys are refused."""


class Limits(Setting, frozen=True):
    """Where a figure starts to need review, and where it fails."""

    review: float
    fail: float

    def __post_init__(self) -> None:
        if not 0 < self.review <= self.fail < float("inf"):
            raise ValueError("review must be above 0 and no higher than fail")

    def grade(self, value: float) -> Status:
        if value < self.review:
            return Status.PASS
        return Status.REVIEW if value < self.fail else Status.FAIL  # NaN cannot pass


class Thresholds(Setting, frozen=True):
    """Rules of thumb for the checks. The review limit of the VIF also decides what forms a group."""

    pair_correlation: Limits = Limits(0.8, 0.95)
    variance_inflation: Limits = Limits(5.0, 10.0)
    condition_indices: Limits = Limits(15.0, 30.0)

    def __post_init__(self) -> None:
        if self.pair_correlation.fail > 1:
            raise ValueError("the limits of pair_correlation cannot be above 1")
        if min(self.variance_inflation.review, self.condition_indices.review) <= 1:
            raise ValueError("the limits of variance_inflation and condition_indices must be above 1")


class StatedClaim(Setting, frozen=True):
    """A claim in symbols, and the author's own sentence for it."""

    claim: str
    sentence: Annotated[str, Meta(max_length=500)] | None = None


class Options(Setting, frozen=True):
    """Every option that can change a figure or a verdict."""

    formula: str | None = None
    outcome: str | None = None
    inputs: tuple[str, ...] = ()
    family: str = "gaussian"
    link: str | None = None
    levels: tuple[str, ...] = ()  # Of an ordinal outcome, lowest first.
    ties: str | None = None  # A Cox model's rule for events at the same time.
    likelihood: str | None = None  # What a mixed model maximises.
    weights: str | None = None
    freq_weights: str | None = None
    sampling_weights: str | None = None  # These three are a survey's design.
    strata: str | None = None
    psu: str | None = None
    imputation: str | None = None  # The column that numbers stacked imputations.
    correlation: str | None = None  # A GEE's working correlation.
    offset: str | None = None
    cov: str = "classical"
    claims: Annotated[tuple[StatedClaim, ...], Meta(max_length=500)] = ()
    baselines: Annotated[tuple[str, ...], Meta(max_length=MOST_BASELINES)] = ()
    controls: tuple[str, ...] = ()  # Terms that are only adjusted for.
    keep: tuple[str, ...] = ()  # Inputs that the suggested formula must keep.
    by: str | None = None
    time: str | None = None
    independent: bool = False
    candidates: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None
    show_levels: tuple[str, ...] = ()
    labels: dict[str, ColumnLabel] = msgspec.field(default_factory=dict)  # Names for readers, by column.
    purpose: Literal["explanation", "prediction"] = "explanation"
    confidence: Annotated[float, Meta(ge=0.5, le=0.9999)] = 0.95
    thresholds: Thresholds = Thresholds()
    sheet: str | None = None
    r_object: str | None = None  # The model, in an R file that holds several.
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None


class Presentation(Setting, frozen=True):
    """How the document is headed and dressed."""

    title: Line | None = None
    model_name: Line | None = None
    model_version: Line | None = None
    author: Line | None = None
    reviewer: Line | None = None
    accent: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}$", max_length=7)] = "#1f4e79"
    paper: Literal["a4", "letter"] = "a4"
    detail: Literal["summary", "standard", "full"] = "standard"
    row_name: Annotated[str, Meta(max_length=LONGEST_ROW_NAME)] | None = None  # In the plural: "patients".
    logo: Annotated[str, Meta(pattern=r"^data:image/png;base64,[A-Za-z0-9+/=]+$")] | None = None

"""The audited model: its rows, terms, controls, coefficients and quality of fit."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field

from reportgen.record.base import Frozen, NoRows, Scale
from reportgen.record.claims import Slope

# The audited model: its rows, terms, coefficients and quality of fit.

FEW_CLUSTERS = 10  # With fewer, clustered errors are too unsteady to stand alone.
FEWEST_QUOTED_ROWS = 3  # Prose and cross-tables name no level of fewer rows: it could point to a person.

TermKind = Literal["number", "flag", "category", "compound"]
Unidentified = Literal["exact_dependency", "separation"]


class RowCount(Frozen, frozen=True):
    used: int
    dropped: int
    observations: int  # More than `used` under frequency weights.
    missing: dict[str, int]  # Rows with a gap in each column. One row can count in several.
    zero_weight: int
    # Complete rows that say nothing about any coefficient, by reason: "alone in their level of firm".
    uninformative: dict[str, int] = field(default_factory=dict)


class InstrumentStrength(Frozen, frozen=True):
    """Of the instruments, for one instrumented term."""

    first_stage_f: float  # Classical.
    widening: float  # How many times as wide they make its interval as that of least squares.


class ModelSummary(Frozen, frozen=True):
    formula: str
    outcome: str | None  # None for a screen of inputs.
    family: str
    link: str
    scale: Scale
    event: str | None  # The level of a binary outcome that counts as 1.
    offset: str | None
    covariance: str
    clusters: int | None
    centred: bool  # Whether the columns span a constant.
    columns: int
    rank: int
    too_few_rows: bool
    without_margins: tuple[str, ...]  # Products whose lower-order terms the model lacks.
    source: str | None  # The kind of fitted object, if one was audited.
    penalty: str | None
    empty_cells: tuple[dict[str, str], ...] = ()  # Combinations of levels with a column, and no row.
    rare_levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Those too small to be quoted.
    no_rows: NoRows | None = None  # Set if only coefficients and their covariance were audited.
    instrumented: dict[str, InstrumentStrength] = field(default_factory=dict)  # By term.
    instruments: tuple[str, ...] = ()

    @property
    def cluster_columns(self) -> list[str]:
        """The columns that the errors are clustered by, if any. A name that holds a comma is in backticks."""
        kind, _, names = self.covariance.partition(":")
        return [name.strip("`") for name in re.findall("`[^`]+`|[^,]+", names)] if kind == "cluster" else []


class Specification(Frozen, frozen=True):
    """Another model of the same outcome, fitted to its own rows."""

    formula: str
    rows: int  # 0 if unknown.
    handed_over: bool = False  # It came as an object in Python, so `verify` cannot fit it again.


class Accuracy(Frozen, frozen=True):
    """How well the model predicts the rows that it was fitted on, and those of a second sample."""

    measure: Literal["AUC", "R²"]
    fitted: float
    new: float
    has_fallen: bool  # By more than chance.


class Parameter(Frozen, frozen=True):
    """An estimate that is no coefficient, such as the spread of a random effect."""

    label: str
    value: float | None
    meaning: str = ""  # A sentence, for a reader who does not know the kind of model.
    headline: bool = False  # A count that belongs beside that of the rows, as in "76 events".


class Remark(Frozen, frozen=True):
    """What a kind of model has to say about its own fit. One with an action is a finding to review."""

    text: str
    action: str | None = None
    challenge: str | None = None  # The one that tests claims against the same problem.


class FitSummary(Frozen, frozen=True):
    """`r_squared` is the measure that the model's `Scale` names. Only a linear model has an `sse`."""

    r_squared: float | None
    adj_r_squared: float | None
    sse: float | None
    deviance: float | None
    null_deviance: float | None
    aic: float | None
    residual_df: int | None  # None for a model with no rows.
    residual_sd: float | None
    perfect: bool
    overdispersion: float | None  # The factor by which claims' variances were widened.
    separated_rows: int
    residual_autocorrelation: float | None
    # Levels whose every outcome is predicted with certainty.
    separated_cells: tuple[dict[str, str], ...] = ()
    parameters: tuple[Parameter, ...] = ()
    remarks: tuple[Remark, ...] = ()


class Term(Frozen, frozen=True):
    label: str
    kind: TermKind
    inputs: tuple[str, ...]  # The columns of the data that it is made from.
    about: tuple[str, ...]  # The inputs that claims take it to be about. A ratio of columns is one.
    df: int
    vif: float | None  # The raw GVIF.


class Coefficient(Frozen, frozen=True):
    label: str
    term: str | None  # None for the intercept.
    contrast: tuple[str, str, str] | None  # Input, level and reference level.
    spread: float | None  # The standard deviation of its column.
    unidentified: Unidentified | None
    estimate: float | None
    se: float | None
    ci_low: float | None
    ci_high: float | None
    solo: float | None
    solo_se: float | None
    loo_min: float | None
    loo_max: float | None
    loo_min_row: int | None
    loo_max_row: int | None
    solo_loo_min: float | None
    solo_loo_max: float | None
    tenth_min: float | None
    tenth_max: float | None
    partner: str | None = None  # The term that is most closely correlated with its own.
    without_partner: float | None = None
    missing_information: float | None = None  # Of pooled imputations: Rubin's share, from 0 to 1.


class Provenance(Frozen, frozen=True):
    created: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]
    data_hash: str
    new_data_hash: str | None
    versions: dict[str, str]
    # Of the columns that the options name, if `data_hash` covers found ones too.
    named_hash: str | None = None
    # Of each file's bytes, by the option that named it. They tell a changed file from a changed reader.
    file_hashes: dict[str, str] = field(default_factory=dict)

    @property
    def hash_of_named_columns(self) -> str:
        return self.named_hash or self.data_hash


class RowStructure(Frozen, frozen=True):
    """What the rows are. A column is one that an option named, or else one that was found."""

    units: str | None = None  # The column within which rows move together.
    time: str | None = None  # The clock. One of several columns is given as "year and month".
    panel: str | None = None  # The column whose values each have one row in a period.
    other_units: tuple[str, ...] = ()  # Further columns that some claim was tried on.
    sorted_by: str | None = None  # Set if some claim holds only because the rows were taken as sorted by it.
    copies: int = 0  # Rows that repeat an earlier one, if they do so in every column or break a claim.
    coordinates: tuple[str, ...] = ()  # The columns that place the rows on a map.
    coded_from_outcome: tuple[str, ...] = ()  # Inputs whose values are the outcome's own means or log odds.
    holds_follow_up: str | None = None  # An input that gives away how long each row was followed.
    imputed: tuple[str, ...] = ()  # Inputs whose gaps had been filled in.
    one_input: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Stored columns, and their inputs.
    found: tuple[str, ...] = ()  # The columns that all this rests on, and that no option named.


class Reversal(Frozen, frozen=True):
    """A supported sign that turns round when one unused column is added to the model."""

    coefficient: str
    column: str
    estimate: float  # With that column.


class UnusedColumns(Frozen, frozen=True):
    """What the columns that the model does not use showed. Embedded data lack most of them."""

    # Each column that was tried as units, with the only inputs that it was tried for, or None for all.
    units: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    sorted_by: str | None = None  # It explains the file's order, unless that order is plainly more.
    is_no_series: bool = False  # The order is no time order, however the rows follow it.
    copies_agree: bool = False  # Rows that repeat in the model's columns repeat in these too.
    reversals: tuple[Reversal, ...] = ()


class DataNotes(Frozen, frozen=True):
    """Every decision made about the data, and what could not be assessed."""

    decisions: tuple[str, ...]
    columns_left_out: dict[str, str]
    by_gaps: int  # Audited rows with no value in the `by` column.
    time_gaps: int
    # `verify` repeats these two choices, since it spells the inputs out and may lack the unused columns.
    numbered: tuple[str, ...] = ()  # Inputs that the audit chose itself, and whose levels it numbered.
    unused_columns: UnusedColumns | None = None
    anonymous: tuple[str, ...] = ()  # All the printed columns whose levels are numbered.

    @property
    def reversals(self) -> tuple[Reversal, ...]:
        return self.unused_columns.reversals if self.unused_columns else ()


# What a model only adjusts for, and how much of each input that takes up.

ControlRole = Literal["stated", "units", "periods", "absorbed"]


class Control(Frozen, frozen=True):
    """A term that gets no claim, group or remedy. An absorbed effect is one too, but is not a term."""

    name: str
    role: ControlRole  # Named by --controls, found to name the rows' units or periods, or after a `|`.
    levels: int | None = None  # Set for a category.


class Controls(Frozen, frozen=True):
    """With any of these, overlap is measured in what they leave of the other terms."""

    terms: tuple[Control, ...] = ()
    # For each other term, the share of its variation that the controls account for.
    shares: dict[str, float] = field(default_factory=dict)
    absorbed: tuple[str, ...] = ()  # The terms of which they leave nothing. These get no claim.

    def __contains__(self, term: str) -> bool:
        """Whether the term is a control, or is absorbed by them."""
        return term in self.absorbed or any(control.name == term for control in self.terms)


# How terms and the outcome are made from columns, so that sentences can use the columns' own units.


class Form(Frozen, frozen=True):
    """A term of one column, or the outcome, as a function of one input x.

    A `line` is rate × x and a `log` is rate × ln x, each plus any constant. A `curve`, such as √x, only
    rises or only falls with x, as the sign of `rate` says. A `condition`, such as x > 3, is 1 or 0.
    """

    shape: Literal["line", "log", "curve", "condition"]
    input: str
    rate: float = 1.0
    whole: bool = False  # x seems to be counted in whole numbers, so no step is less than 1.
    values: tuple[float, float] | None = None  # Set if x has only these two, as a 1/2 code has.


class ProductForm(Frozen, frozen=True):
    """A column that is the product of some numbers in the rows that have these levels, and is else zero."""

    numbers: tuple[str, ...]  # By their labels.
    levels: dict[str, str]  # A flag's is "1".


class FittedCurve(Frozen, frozen=True):
    """The course of the linear predictor as one input rises through its range."""

    rises_first: bool
    turns: tuple[float, ...]  # The input's values at which it changes direction.


class FittedSlope(Frozen, frozen=True):
    """An input's slope in one group of rows."""

    slope: Slope
    estimate: float


class Forms(Frozen, frozen=True):
    """A term or an outcome that has none of the shapes of a `Form` is absent."""

    outcome: Form | None = None
    terms: dict[str, Form] = field(default_factory=dict)
    products: dict[str, ProductForm] = field(default_factory=dict)  # By coefficient.
    curves: dict[str, FittedCurve] = field(default_factory=dict)  # By input.
    slopes: dict[str, tuple[FittedSlope, ...]] = field(default_factory=dict)  # By input.
    # For a coefficient, the terms that do most to make it differ from its estimate alone.
    adjusted_by: dict[str, tuple[str, ...]] = field(default_factory=dict)


# The effect of an input that has several coefficients: a category, a curve, or part of a product.


class Change(Frozen, frozen=True):
    """The change in the linear predictor from one value of the input, or one level, to another."""

    start: float | str
    end: float | str
    estimate: float
    se: float | None
    ci_low: float | None
    ci_high: float | None


class Profile(Frozen, frozen=True):
    """Any other inputs that it is multiplied by are at their averages."""

    # For a category, from its commonest level to each other. For a number, steps of one standard deviation,
    # first the one across its average.
    steps: tuple[Change, ...]
    curve: tuple[Change, ...] = ()  # From its average to each of a row of values. Empty for a straight line.
    in_product: bool = False

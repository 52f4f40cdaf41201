"""What each check found."""

from typing import Literal

from reportgen.record.base import Check, Estimate, Frozen, Status
from reportgen.record.groups import Relation
from reportgen.record.reproduction import Reproduction
from reportgen.record.second_sample import PopulationShift

GapKind = Literal["instability", "adjustment", "coding"]
ComparedKind = Literal["full", "without", "reduced", "baseline", "block"]
RefitKind = Literal["row", "tenth", "by"]


class Pair(Frozen, frozen=True):
    terms: tuple[str, str]
    correlation: float  # After centring; canonical when a term has several columns.
    raw: float | None
    status: Status


class Bins(Frozen, frozen=True):
    """Equal stretches of one axis, from `start` upwards, and the mean and standard deviation on it."""

    start: float
    width: float
    mean: float
    spread: float


class Density(Frozen, frozen=True):
    """How many rows lie in each cell of a grid. A cell with too few to be quoted is given as empty."""

    terms: tuple[str, str]
    correlation: float
    x: Bins
    y: Bins
    # For each bin of x, the count in each bin of y. Empty if the rows are too few to make a picture.
    counts: tuple[tuple[int, ...], ...]


class PairCorrelation(Check, frozen=True, tag="pair_correlation"):
    pairs: tuple[Pair, ...] = ()  # Strongest first.
    pair_count: int = 0
    flagged_count: int = 0
    order: tuple[str, ...] = ()  # The terms of `matrix`, with the members of each group and block together.
    matrix: tuple[tuple[float, ...], ...] = ()
    densities: tuple[Density, ...] = ()  # Under controls, they are of what the controls leave of each term.


class Gap(Frozen, frozen=True):
    """A coefficient whose solo estimate disagrees with its joint one."""

    coefficient: str
    flip: bool
    kind: GapKind
    movers: tuple[str, ...]  # The terms that account for most of it.
    status: Status


class SoloVsJoint(Check, frozen=True, tag="solo_vs_joint"):
    gaps: tuple[Gap, ...] = ()


class SignFlip(Check, frozen=True, tag="sign_flip"):
    flips: tuple[Gap, ...] = ()


class ComparedModel(Frozen, frozen=True):
    kind: ComparedKind
    removed: tuple[str, ...] = ()
    formula: str | None = None
    columns: int | None = None
    r_squared: float | None = None
    adj_r_squared: float | None = None
    aic: float | None = None
    typical_move: float | None = None  # Of the linear predictor, against the full model's.
    largest_move: float | None = None
    better: bool = False  # Its adjusted R² is above the full model's.
    gaps: int = 0  # Audited rows that a baseline lacks a value for.


class BlockAlone(Frozen, frozen=True):
    """The model with no inputs but one block's, and any controls."""

    members: tuple[str, ...]
    model: ComparedModel


class FitComparison(Check, frozen=True, tag="fit_comparison"):
    models: tuple[ComparedModel, ...] = ()
    blocks_alone: tuple[BlockAlone, ...] = ()
    without_blocks: tuple[ComparedModel, ...] = ()  # Each lacks all the members of one block.


class SignChange(Frozen, frozen=True):
    coefficient: str
    refit: RefitKind
    where: str  # The row's number, the tenth's, or the level.
    estimate: float | None  # None when the refit cannot determine it.
    status: Status


class ByFit(Frozen, frozen=True):
    """One level of the `by` column, fitted alone."""

    level: str
    rows: int
    estimates: dict[str, Estimate]


class RefitStability(Check, frozen=True, tag="refit_stability"):
    changes: tuple[SignChange, ...] = ()
    by_fits: tuple[ByFit, ...] = ()


class Inflation(Frozen, frozen=True):
    """`raw` and `graded` are per column: GVIF^(1/df). None is an exact dependency."""

    term: str
    raw: float | None
    graded: float | None
    r_squared: float | None
    widening: float | None
    status: Status


class VarianceInflation(Check, frozen=True, tag="variance_inflation"):
    terms: tuple[Inflation, ...] = ()


class Dimension(Frozen, frozen=True):
    index: float | None
    shares: dict[str, float]  # The coefficients with much of their variance here.


class ConditionIndices(Check, frozen=True, tag="condition_indices"):
    centred: float | None = None  # The graded figure. None is an exact dependency.
    terms: tuple[str, ...] = ()  # Those that make up its direction.
    dimensions: tuple[Dimension, ...] = ()  # Belsley's weakest, worst first.


class ExactDependency(Check, frozen=True, tag="exact_dependency"):
    relations: tuple[Relation, ...] = ()
    constants: tuple[str, ...] = ()
    more_columns_than_rows: bool = False


AnyCheck = (
    PairCorrelation
    | SoloVsJoint
    | SignFlip
    | FitComparison
    | RefitStability
    | VarianceInflation
    | ConditionIndices
    | ExactDependency
    | Reproduction
    | PopulationShift
)

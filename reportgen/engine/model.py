"""What the analysis may ask of any fitted model, and the small, frozen results that it answers with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums, AugmentedFit
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.autoregression import LagSums, WithinPeriods
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import (
    Alternative,
    Errors,
    Estimates,
    JointTest,
    SubModel,
    Uncertainty,
)
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.design import Design
from reportgen.engine.structure import Grid, Grouping, Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.record.base import Scale
from reportgen.record.model import Accuracy, Controls, InstrumentStrength, Parameter, Remark, RowCount

# What a fitted model answers with. All of it is small, frozen, and holds no rows.

Cell = dict[str, str]  # A level of each of some categories.


@dataclass(frozen=True)
class FitStatistics:
    """The measures of fit that a kind reports. Those that it does not are None."""

    sse: float | None = None
    residual_sd: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    parameters: tuple[Parameter, ...] = ()
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class RowInterval:
    """For each quantity, its interval without one particular row."""

    low: Array
    high: Array
    row: Array


@dataclass(frozen=True)
class WeakestTest:
    """A joint test's highest p-value with one row left out."""

    p_value: float = np.nan
    row: int | None = None


@dataclass(frozen=True)
class LeaveOneOut:
    """What leaving out any one row can do. Each array has a figure for each quantity."""

    low: Array  # The lowest estimate, or NaN if some row alone determines the quantity.
    low_row: Array
    high: Array
    high_row: Array
    lowest_interval: RowInterval  # The one that reaches furthest down.
    highest_interval: RowInterval
    lone_row: Indices  # The first row without which the quantity is undetermined, or 0.
    tests: Mapping[JointTest, WeakestTest]

    @staticmethod
    def unknown(count: int) -> "LeaveOneOut":
        """For a kind of model that cannot leave rows out."""
        nothing = np.full(count, np.nan)
        interval = RowInterval(nothing, nothing, nothing)
        return LeaveOneOut(
            nothing, nothing, nothing, nothing, interval, interval, np.zeros(count, np.intp), {}
        )


@dataclass(frozen=True)
class GroupFit:
    """The model on one group's rows alone."""

    level: int
    observations: int
    refit: Refitted
    uncertainty: Uncertainty


@dataclass(frozen=True)
class RowDiagnostics:
    """All that one pass over the rows shows about a fit."""

    leave_one_out: LeaveOneOut
    hc3: Uncertainty
    restricted_meats: Mapping[JointTest, Array]  # For the robust score test.
    without_tenths: Mapping[int, Refitted]
    without_groups: Mapping[int, Refitted]  # Rows with no level count as one more group.
    group_information: Sequence[Array]  # Each of those groups' part of the information matrix, whitened.
    groups_alone: Sequence[GroupFit]
    residual_autocorrelation: float
    imputed: Sequence["ImputedFit"] = ()  # Of a pooled fit: each imputation's own.


@dataclass(frozen=True)
class ImputedFit:
    """One imputation's part in a pooled fit."""

    model: "FittedModel"
    estimates: Estimates  # Of the same quantities.
    tests: Mapping[JointTest, JointTest]  # By the pooled test.
    diagnostics: RowDiagnostics


@dataclass(frozen=True)
class GroupScores:
    """Sums within each group, of each row's score s along some whitened directions of length 1."""

    scores: Array  # Σs: directions × groups.
    squares: Array  # Σ|s|²
    fourths: Array  # Σ|s|⁴
    shares: Array  # Of the information in those directions. They add up to 1.


@dataclass(frozen=True)
class GroupJackknife:
    """The scatter of a fit over its refits without each of the model's own groups."""

    label: str
    between: Alternative
    shares: Sequence[Array]  # For each set of whitened quantities, each group's share of its information.


@dataclass(frozen=True)
class SubsetInfluence:
    """How some rows draw on some whitened directions of length 1."""

    rows: int
    information: float  # Their share of it, summed over the directions.
    score: Array


@dataclass(frozen=True)
class TimePattern:
    """A first look at a fit's residuals over time."""

    columns: AdditionSums  # Of a trend, its square, and a dummy for each phase of each season.
    lagged: LagSums  # Of the residuals, and of the outcome about its mean.


@dataclass(frozen=True)
class Drift:
    """The score test that the whitened coefficients change along the outcome, as a hazard ratio can in time.

    Each coefficient is given a slope in g, which rises from 0 to 1 over the outcome's distribution.
    """

    score: Array
    information: Array  # Of those slopes, given the coefficients.
    finding: str  # What it means if they do, in a sentence about a claim.
    mend: str


@dataclass(frozen=True)
class SeriesSums:
    series: LagSums
    within: WithinPeriods | None


@dataclass(frozen=True)
class UnivariateFits:
    """By raw column: the estimate when its term is fitted alone, and its range with one row left out."""

    estimate: Array
    error: Array  # Classical.
    low: Array
    high: Array


@dataclass(frozen=True)
class Extrapolation:
    """How many new rows leave the pattern of the fitted rows' inputs."""

    beyond: int  # Rows with more leverage than any fitted row, or with no prediction at all.
    unpredictable: int
    data_hash: str


# What the analysis may ask of any fitted model.
#
# Attributes are plain data. Only a method can make a pass over the rows. A kind that cannot answer raises
# `Unavailable`. The check that asked is then not assessed, or the claim is at best unchallenged.


class Unavailable(Exception):
    """This kind of model cannot answer the question."""


class NoConvergence(ReportgenError):
    """A fit did not reach its optimum, so nothing may be concluded from it."""


@dataclass(frozen=True)
class DiagnosticsWanted:
    """Which of a fit's diagnostics to gather, beyond those for single rows."""

    tests: Sequence[JointTest] = ()
    challenged: int | None = None  # Rows are left out for only this many of the quantities, the first ones.
    tenths: bool = False
    groups: str | None = None  # The column whose levels are left out in turn.
    groups_alone: bool = False


class FittedModel(ABC):
    design: Design
    design_qr: Fit  # What the inputs alone say: the rank, and the exact relations.
    full: Fit  # The fit on all the design's columns.
    scale: Scale  # The words for its effects and its fit.
    event: str | None = None  # The outcome's level that counts as 1.
    null_deviance: float  # With no inputs. For least squares, the total sum of squares.
    statistics: FitStatistics
    absorbed = Controls()  # Effects that were taken out of its columns, and are not among its terms.
    has_rows = True
    instrumented: Mapping[str, InstrumentStrength] = {}  # By the name of each term that is.
    shows_overlap = True  # False if its information also reflects something else, such as weak instruments.
    compared_by_aic = False  # Whether readers choose between such models by AIC.
    spreads_known = True  # False if its columns' standard deviations are right only relative to each other.
    solver_slack: float  # In standard errors: how far apart two programs' answers may be.
    grouped_by: tuple[str, ...] = ()  # The columns within which the model itself has rows move together.

    @property
    def observations(self) -> int:
        return self.design_qr.factored.observations

    @property
    def for_overlap(self) -> Fit:
        """The fit whose information gives the VIFs."""
        return self.full

    @property
    def separated(self) -> bool:
        """Whether some coefficients have no finite estimate, although the inputs determine them."""
        return self.full.rank < self.design_qr.rank

    def design_qr_of(self, fit: Fit) -> Fit:
        """The same columns under the prior weights, where no separation has cost any rank."""
        if fit.factored is self.design_qr.factored:
            return fit
        if fit is self.full:
            return self.design_qr
        return Fit(self.design_qr.factored, fit.basis)

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """1 − D/D₀, and the adjusted 1 − (D/D₀)·(n − 1)/(n − rank). With no constant, n − 1 becomes n."""
        unexplained = np.float64(deviance) / self.null_deviance
        if self.observations <= rank:
            return 1 - unexplained, np.nan
        null_df = self.observations - 1 if self.design.centred else self.observations
        return 1 - unexplained, 1 - unexplained * null_df / (self.observations - rank)

    @property
    def deviance_per_r_squared(self) -> float:
        """Near the fit, R² falls by a rise in the deviance over this."""
        return self.null_deviance

    def missing_information(self) -> Array:
        """For each raw column, the share of its coefficient's information that imputed values lack."""
        return np.full(self.design.width, np.nan)

    def aic(self, deviance: float, rank: int) -> float:
        """Akaike's criterion for a fit of this deviance and rank, or NaN if there is none."""
        return np.nan

    @abstractmethod
    def errors(self, fit: Fit) -> Errors:
        """The covariance of the full fit, or of one that `fit_within` gave."""

    def fit_within(self, basis: Array) -> Fit:
        """The model refitted on these combinations of the working columns."""
        raise Unavailable

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        """The fit without each set of working columns."""
        raise Unavailable

    def deviances(self, coefficients: Array) -> Array:
        """The deviance at each line of working coefficients."""
        raise Unavailable

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        """Each term fitted alone with a constant. `errors` are the full fit's."""
        raise Unavailable

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        """What leaving rows out does to these estimates, and their HC3 covariance."""
        raise Unavailable

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        """What each set of extra columns would add to the fit on its own."""
        raise Unavailable

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        """The fit with all these extra columns."""
        raise Unavailable

    def without_rows(
        self, estimates: Estimates, row_sets: Sequence[Expression | Indices]
    ) -> Iterator[Alternative]:
        """The fit without each set of rows, given by their numbers or as where an expression is not zero."""
        raise Unavailable

    def subset_influence(
        self, fit: Fit, contrast_sets: Sequence[Array], conditions: Sequence[Expression]
    ) -> list[SubsetInfluence]:
        """How the rows where each condition holds draw on the whitened quantities that go with it."""
        raise Unavailable

    def effective_rows(self, fit: Fit, contrasts: Array) -> tuple[Array, Array]:
        """For each whitened quantity: the number of rows that it is worth, and its HC2 variance at length 1.

        That number is 1/Σq², where q is each observation's share of the quantity's information.
        """
        raise Unavailable

    def group_scores(
        self, fit: Fit, groupings: Sequence[Grouping], contrast_sets: Sequence[Array]
    ) -> Iterator[tuple[Grouping, int, GroupScores]]:
        """The rows' scores summed within groups, for each grouping and each set of contrasts by its place."""
        raise Unavailable

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        """The fit without each group in turn. One Newton step will do."""
        raise Unavailable

    def jackknives(self, fit: Fit, contrast_sets: Sequence[Array]) -> list[GroupJackknife]:
        """One for each of the model's own ways to group the rows."""
        if self.grouped_by:
            raise Unavailable
        return []

    def within_groups(self, estimates: Estimates) -> dict[str, Alternative]:
        """For each of those ways, by its label: the fit that compares rows only within their group."""
        if self.grouped_by:
            raise Unavailable
        return {}

    def first_stage_scores(self, groupings: Sequence[Grouping]) -> Iterator[tuple[GroupScores, float]]:
        """Those of any first stage in each grouping, with the factor by which its units widen the errors."""
        return iter(())

    def on_complete_rows(self, estimates: Estimates, tests: Sequence[JointTest]) -> ImputedFit | None:
        """For a pooled fit: that of the rows in which nothing was imputed. None if there is none."""
        return None

    def anderson_rubin(self, estimates: Estimates, widening: float) -> Alternative | None:
        """What holds however weak the instruments are. None if there are none, or if they are strong."""
        return None

    def time_pattern(self, fit: Fit, timeline: Timeline) -> TimePattern:
        """The fit's residuals over time."""
        raise Unavailable

    def series_sums(self, fit: Fit, timeline: Timeline, added: Array) -> SeriesSums:
        """For a refit with serial errors. `added` makes the extra columns from those of `time_pattern`."""
        raise Unavailable

    def drift(self, fit: Fit) -> Drift | None:
        """None unless the model assumes that each effect is the same all along the outcome."""
        return None

    def on_each_half(self, estimates: Estimates) -> dict[str, Alternative]:
        """For a kind with a `drift`: the fit on the outcome's lower and upper part, by words for the part."""
        raise Unavailable

    def around_null(self, columns: Sequence[int]) -> "FittedModel":
        """The model as it looks from its fit without these columns, where every test is a score test.

        A kind offers this, and the two methods below, if its Wald tests can fail near separation.
        """
        raise Unavailable

    def likelihood_ratio(self, columns: Sequence[int], without_row: int) -> float:
        """The rise in deviance when these columns are dropped, with one row left out of both fits."""
        raise Unavailable

    def profile_interval(self, column: int, confidence: float) -> tuple[float, float]:
        """A raw coefficient's values that the likelihood ratio does not reject. An end may be infinite."""
        raise Unavailable

    def empty_cells(self) -> list[Cell]:
        """The combinations of levels that the model has a column for, and no row has."""
        return []

    def separated_cells(self) -> list[Cell]:
        """The levels, and combinations of levels, whose every outcome is predicted with certainty."""
        return []

    def largest_moves(self, changes: Array) -> Array:
        """The most that any row's linear predictor moves, for each line of changes in the coefficients."""
        raise Unavailable

    def count_in_grids(self, grids: Sequence[Grid]) -> list[Array]:
        """For each grid, the observations in each of its cells."""
        raise Unavailable

    def tabulate(self, pairs: Sequence[tuple[str, str | Array]]) -> list[Array]:
        """For each category: counts against another, or the means of a combination of columns."""
        raise Unavailable


# What the rows of --new-data say, as the analysis sees it. `engine.new_data` works it out.


class Histogram(NamedTuple):
    counts: Array  # Of observations, at each level or in each tenth of the fitted values.
    total: float  # The sum of the values. It means nothing for a category.


@dataclass(frozen=True)
class SampleRefit:
    """The audited model, with the same columns, fitted to the new rows."""

    model: FittedModel
    count: RowCount
    data_hash: str


@dataclass(frozen=True)
class SecondSample:
    count: RowCount  # Of the new rows that have every input.
    extrapolation: Extrapolation
    then: Mapping[str, Histogram]  # For each column that an input is made from.
    now: Mapping[str, Histogram]
    design_qr: Fit | None  # Of the new rows' inputs, if it can be compared with the fitted rows'.
    refit: SampleRefit | None = None
    refit_error: ReportgenError | None = None  # Why there is no refit, if the new data do have the outcome.
    accuracy_at: Callable[[Array], Accuracy | None] | None = None  # Given the working coefficients.

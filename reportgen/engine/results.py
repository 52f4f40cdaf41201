"""What a fitted model answers with. All of it is small, frozen, and holds no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.autoregression import LagSums, WithinPeriods
from reportgen.engine.algebra.inference import JointTest
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.record.model import Parameter, Remark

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
class Pull:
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
class Solos:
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

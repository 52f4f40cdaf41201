"""What the analysis may ask of any fitted model.

Attributes are plain data. Only a method can make a pass over the rows. A kind that cannot answer
raises `Unavailable`, and the check or challenge that asked is reported as not assessed.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest, SubModel
from reportgen.engine.algebra.uncertainty import Errors
from reportgen.engine.design.design import Design
from reportgen.engine.results import Cell, FitStatistics, RowDiagnostics, Solos
from reportgen.errors import ReportgenError
from reportgen.record.scale import Scale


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
    geometry: Fit  # What the inputs alone say: the rank, and the exact relations.
    full: Fit  # The fit on all the design's columns.
    scale: Scale  # The words for its effects and its fit.
    event: str | None = None  # The outcome's level that counts as 1.
    null_deviance: float  # With no inputs. For least squares, the total sum of squares.
    statistics: FitStatistics
    compared_by_aic = False  # Whether readers choose between such models by AIC.
    solver_slack: float  # In standard errors: how far apart two programs' answers may be.

    @property
    def observations(self) -> int:
        return self.geometry.factored.observations

    @property
    def separated(self) -> bool:
        """Whether some coefficients have no finite estimate, although the inputs determine them."""
        return self.full.rank < self.geometry.rank

    def geometry_of(self, fit: Fit) -> Fit:
        """The same columns under the prior weights, where no separation has cost any rank."""
        if fit.factored is self.geometry.factored:
            return fit
        if fit is self.full:
            return self.geometry
        return Fit(self.geometry.factored, fit.basis)

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """1 − D/D₀, and the adjusted 1 − (D/D₀)·(n − 1)/(n − rank). With no constant, n − 1 becomes n."""
        unexplained = np.float64(deviance) / self.null_deviance
        if self.observations <= rank:
            return 1 - unexplained, np.nan
        null_df = self.observations - 1 if self.design.centred else self.observations
        return 1 - unexplained, 1 - unexplained * null_df / (self.observations - rank)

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

    def solos(self, errors: Errors) -> Solos:
        """Each term fitted alone with a constant. `errors` are the full fit's."""
        raise Unavailable

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        """What leaving rows out does to these estimates, and their HC3 covariance."""
        raise Unavailable

    def serial_evidence(self, estimates: Estimates, diagnostics: RowDiagnostics) -> object:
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

    def tabulate(self, pairs: Sequence[tuple[str, str | Array]]) -> list[Array]:
        """For each category: counts against another, or the means of a combination of columns."""
        raise Unavailable

"""The base of kinds whose fit is, close up, weighted least squares on independent rows.

Such a kind gives its `Loss`. Its rows stream, and their contributions are worked out afresh in each pass.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.uncertainty import Errors, Uncertainty
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.scored import ScoredKind
from reportgen.engine.model import Unavailable
from reportgen.engine.passes import serial
from reportgen.engine.passes.additions import added_to, cross_products
from reportgen.engine.passes.sandwich import (
    sandwich,
    without_negative_variances,
)
from reportgen.engine.passes.solo import SoloFit, solo_estimates
from reportgen.engine.passes.working import Loss, WorkingRows
from reportgen.engine.problem import Problem
from reportgen.engine.results import (
    SeriesSums,
    Solos,
    TimePattern,
)
from reportgen.engine.structure import Timeline
from reportgen.inputs.expressions import Expression

OVERDISPERSION_LEVEL = 0.01


def widened_for_overdispersion(errors: Errors, fit: Fit) -> Errors:
    """Claims about counts and proportions are widened by Pearson's χ²/df when that is significant."""
    df = fit.residual_df - fit.factored.saturated
    if errors.robust or errors.own.scale != 1 or df <= 0:
        return errors
    dispersion = fit.squares / df
    if not f_tail(dispersion, df, np.inf) < OVERDISPERSION_LEVEL:
        return errors
    matrix = None if errors.own.matrix is None else errors.own.matrix * dispersion
    widened = Uncertainty(dispersion, fit.residual_df, matrix)
    return replace(errors, for_claims=widened, scale_estimated=True, overdispersion=dispersion)


class LinearisedKind(ScoredKind):
    working: WorkingRows

    def __init__(self, problem: Problem, options: ModelOptions, loss: Loss) -> None:
        super().__init__(problem, options)
        self.working = WorkingRows(problem.rows, problem.variables, loss)
        self._series: dict[Timeline, serial.TimePatterns] = {}

    @abstractmethod
    def _is_perfect(self, fit: Fit) -> bool:
        """Whether no residual error is left from which to estimate the scale."""

    def _solo_fits(self, geometries: Sequence[Fit], errors: Errors) -> list[SoloFit]:
        """The fit within each of these bases."""
        raise Unavailable

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        if self.scale_known:
            classical = Uncertainty(1.0, np.inf)
        elif self._is_perfect(fit):
            return Uncertainty(np.nan, np.nan)
        else:
            classical = Uncertainty(fit.squares / fit.residual_df, fit.residual_df)
        if self.options.covariance.kind == "classical":
            return classical
        robust = sandwich(self.working, fit, classical, self.options.covariance)
        if len(self.options.covariance.columns) > 1 and robust.matrix is not None:
            white = self.design.quantities[self.design.coefficient_columns] @ fit.whitener
            return replace(robust, matrix=without_negative_variances(robust.matrix, white))
        return robust

    def solos(self, errors: Errors) -> Solos:
        design = self.design
        geometries = [Fit(self.geometry.factored, design.raw_basis(term.columns)) for term in design.terms]
        return solo_estimates(self.working, design, self._solo_fits(geometries, errors))

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return added_to(fit, cross_products(self.working, fit, column_sets))

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        (addition,) = self.additions(fit, [columns])
        return AugmentedFit.in_one_step(addition)

    def time_pattern(self, fit: Fit, timeline: Timeline) -> TimePattern:
        return self._over(timeline).of(fit, self._outcome_mean(), self._time_values(fit, timeline))

    def series_sums(self, fit: Fit, timeline: Timeline, added: Array) -> SeriesSums:
        values = self._time_values(fit, timeline)
        return serial.series_sums(self._over(timeline).working, fit, timeline, added, values)

    def _time_values(self, fit: Fit, timeline: Timeline) -> serial.TimeValues:
        """The trend and the seasons. A kind that transforms its columns does the same to these."""
        return serial.time_values

    def _outcome_mean(self) -> float:
        """Of the outcome as the passes see it."""
        return self.problem.outcome_mean

    def _over(self, timeline: Timeline) -> serial.TimePatterns:
        """The rows are sorted for each timeline only once."""
        if timeline not in self._series:
            self._series[timeline] = serial.TimePatterns(
                serial.in_series_order(self.working, timeline), timeline
            )
        return self._series[timeline]

"""Least squares with absorbed effects. Every shortcut is exact, as it is without them."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.tolerances import NO_INFORMATION
from reportgen.engine.kinds.absorbed.base import AbsorbedKind, absorb
from reportgen.engine.kinds.absorbed.effects import effects_for
from reportgen.engine.kinds.absorbed.within import absorb_columns, within_of
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.groups import segment_codes
from reportgen.engine.kinds.least_squares import LeastSquares
from reportgen.engine.passes.group_sums import rows_by_code
from reportgen.engine.passes.segments import Segment, Segments
from reportgen.engine.problem import Problem
from reportgen.engine.results import GroupFit
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula
from reportgen.record.scale import LEAST_SQUARES


class AbsorbedLeastSquares(AbsorbedKind, LeastSquares):
    """fixest's `feols`."""

    scale = structs.replace(LEAST_SQUARES, model="Least squares with fixed effects", fit_measure="within R²")

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(formula.absorbed) and super().accepts(formula, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        absorbed, outcome = absorb(problem), problem.design.formula.outcome
        if outcome and not within_of(absorbed.problem.geometry).outcome.any():
            raise ReportgenError(
                f"The outcome '{outcome.name()}' does not vary within the fixed effects, so they leave the"
                " inputs nothing to explain. Absorb fewer factors, or coarser ones."
            )
        super().__init__(absorbed.problem, options)
        self._work_within(absorbed.controls)

    def aic(self, deviance: float, rank: int) -> float:
        return super().aic(deviance, rank + self.geometry.factored.absorbed)

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        """Each group has effects of its own."""
        rows_at = rows_by_code(segment_codes(self.working.rows, column))
        own = {level: self._alone(estimates, rows_at[level], sums[level]) for level in sums if level >= 0}
        fits = super()._groups_alone(estimates, column, own)
        return [replace(fit, observations=round(sums[fit.level].observations)) for fit in fits]

    def _alone(self, estimates: Estimates, rows: Indices, plain: Segment) -> Segment:
        fit, within = estimates.fit, within_of(estimates.fit)
        dummies, weights = within.effects.dummies.only(rows), within.effects.weights
        effects = effects_for(dummies, None if weights is None else weights[rows])
        values = np.vstack([within.columns[:, rows], within.residuals(fit.coefficients, rows)])
        absorb_columns(effects, values, np.sqrt(NO_INFORMATION))
        values = np.vstack([fit.whitener.T @ values[:-1], values[-1]])
        products = (values if effects.weights is None else values * effects.weights) @ values.T
        return Segment.of_products(products, plain.observations - dummies.parameters)

"""How many new rows, in which one member parts from its group, would settle its coefficient."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.analysis.groups.relations import auxiliary_regression
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import rounded
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.inference import Estimates
from reportgen.record.claims import Claim
from reportgen.record.groups import Collection

FEWEST_ROWS = 10  # Fewer new rows would each be decisive, so they are asked to part by less.


def rows_to_collect(
    collinearity: Collinearity, estimates: Estimates, group: TermGroup, member: int, combined: Sequence[Claim]
) -> Collection | None:
    """m rows at ±gap from the means add m·gap² to that coefficient's information, and to no other's."""
    design, errors = collinearity.design, estimates.errors.for_claims
    (j,) = design.terms[member].columns
    present = estimates.half_widths[j]
    target = _target_half_width(collinearity, j, present, combined)
    if target is None:
        return None
    information = np.nan_to_num(1 / estimates.lengths[j] ** 2)
    variance = estimates.standard_errors[j] ** 2 * information if np.isfinite(present) else errors.scale
    row_weight = estimates.fit.factored.mass / estimates.fit.factored.observations

    def information_lacking(df: float) -> float:
        return critical(estimates.confidence, df) ** 2 * variance / target**2 - information

    gap_for_fewest_rows = np.sqrt(information_lacking(errors.df) / row_weight / FEWEST_ROWS)
    gap = rounded(min(collinearity.inputs.spreads([j])[0], gap_for_fewest_rows))
    per_row = gap**2 * row_weight
    # New rows add degrees of freedom too, unless those count clusters. Half go each way.
    df_per_row = 1 if errors.df == estimates.fit.residual_df else 0
    rows = 2 * max(math.ceil(information_lacking(np.inf) / per_row / 2), 1)
    while rows * per_row < information_lacking(errors.df + rows * df_per_row):
        rows += 2 * (1 + rows // 200)

    present_gap = 0.0
    if member not in group.exact:
        present_gap = auxiliary_regression(collinearity, j, group.partners[member]).residual_sd
    return Collection(design.columns[j].name, rows, gap, present_gap, target, present)


def _target_half_width(
    collinearity: Collinearity, column: int, present: float, combined: Sequence[Claim]
) -> float | None:
    """Half the present one, or half the group's effect if that is less, so that it tells who carries it."""
    spreads, column_named = collinearity.spreads, collinearity.design.column_named
    effects = []
    for claim in combined:
        if claim.verdict.stands and claim.estimate:
            # A block's estimate is for one standard deviation already.
            step = spreads[column_named[claim.coefficient]] if claim.coefficient else 1.0
            effects.append(abs(claim.estimate) * step / spreads[column])
    widths = [width for width in (present, max(effects, default=np.nan)) if np.isfinite(width)]
    return rounded(min(widths) / 2) if widths else None

"""Do the coefficients hold still when the rows change a little?"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.analysis.coefficients import row_ranges, tenth_estimates
from reportgen.analysis.study import Study
from reportgen.engine.algebra.distributions import critical
from reportgen.record.base import Estimate, Status
from reportgen.record.checks import ByFit, RefitStability, SignChange

MOST_BY_FIGURES = 20_000


def refit_stability(study: Study) -> RefitStability:
    if not study.has_outcome:
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_outcome")
    if np.isnan(study.evidence.estimates[1 : study.design.width]).all():
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_estimates")
    by_fits = tuple(_by_fits(study))
    changes = sorted(_sign_changes(study, by_fits), key=lambda change: -change.status.severity)
    return RefitStability(
        status=Status.worst(c.status for c in changes), changes=tuple(changes), by_fits=by_fits
    )


def _sign_changes(study: Study, by_fits: tuple[ByFit, ...]) -> Iterator[SignChange]:
    """For each direction, and each kind of refit, the refit that goes furthest the other way."""
    ranges, tenths = row_ranges(study), tenth_estimates(study)
    for j in study.directed:
        estimate, name = study.evidence.estimates[j], study.design.columns[j].name
        if np.isnan(estimate):
            continue
        member, firm = study.design.term_of[j] in study.group_of, abs(estimate) > study.half_widths[j]
        size = max(abs(estimate), np.nan_to_num(study.half_widths[j]))
        refits: dict[Literal["row", "tenth", "by"], dict[str, float]] = {
            "row": {str(int(ranges.low_row[j])): ranges.low[j], str(int(ranges.high_row[j])): ranges.high[j]},
            "tenth": {str(k + 1): values[j] for k, values in tenths.items()},
            "by": {fit.level: found.estimate or 0.0 for fit in by_fits if (found := fit.estimates.get(name))},
        }
        if ranges.lone_row[j]:
            refits["row"] = {}
            if member or firm:
                yield SignChange(
                    name, "row", str(ranges.lone_row[j]), None, Status.FAIL if member else Status.REVIEW
                )
        for kind, values in refits.items():
            opposite = {
                where: value for where, value in values.items() if value * np.sign(estimate) < -1e-9 * size
            }
            fails = member and kind == "row"
            if opposite and (fails or firm):
                where = max(opposite, key=lambda key: abs(opposite[key]))
                yield SignChange(name, kind, where, opposite[where], Status.FAIL if fails else Status.REVIEW)


def _by_fits(study: Study) -> Iterator[ByFit]:
    evidence, by = study.evidence, study.options.by
    if by is None:
        return
    levels, design = study.model.rows.levels(by), study.design
    columns = list(study.directed) or list(range(1, design.width))[: MOST_BY_FIGURES // len(levels)]
    quantities = design.to_raw[columns]
    for alone in evidence.levels_alone:
        values = alone.refit.estimates(quantities) + 0 * evidence.estimates[columns]
        scale, df = (
            (alone.scale, alone.df)
            if alone.scale is not None
            else (evidence.claim_errors.scale, evidence.row_df)
        )
        errors = alone.refit.errors(quantities) * np.sqrt(scale) + 0 * evidence.half_widths[columns]
        halves = critical(evidence.confidence, df) * errors
        estimates = {
            design.columns[j].name: Estimate(
                design.columns[j].label, value, error, value - half, value + half
            )
            for j, value, error, half in zip(columns, values, errors, halves, strict=True)
            if np.isfinite(value)
        }
        yield ByFit(levels[alone.level], alone.observations, estimates)

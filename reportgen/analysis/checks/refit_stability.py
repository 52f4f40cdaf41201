"""Do the coefficients hold still when the rows change a little?"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.coefficients import tenth_estimates
from reportgen.analysis.evidence import Evidence, FitEvidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import where_defined
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.results import GroupFit, LeaveOneOut
from reportgen.record.base import Estimate, Status
from reportgen.record.checks import ByFit, RefitKind, RefitStability, SignChange
from reportgen.record.model import FEWEST_QUOTED_ROWS

MOST_BY_FIGURES = 20_000


def refit_stability(collinearity: Collinearity, evidence: Evidence | None, by: str | None) -> RefitStability:
    if evidence is None:
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_outcome")
    full, diagnostics = evidence.full, evidence.full.diagnostics
    if diagnostics is None:
        return RefitStability(status=Status.NOT_ASSESSED, reason="unavailable")
    if np.isnan(full.estimates.values[1 : collinearity.design.width]).all():
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_estimates")
    by_fits = tuple(_by_fits(collinearity, full.estimates, diagnostics.groups_alone, by)) if by else ()
    found = _sign_changes(collinearity, full, diagnostics.leave_one_out, by_fits)
    changes = tuple(sorted(found, key=lambda change: -change.status.severity))
    return RefitStability(
        status=Status.worst(each.status for each in changes), changes=changes, by_fits=by_fits
    )


def _sign_changes(
    collinearity: Collinearity, evidence: FitEvidence, without_row: LeaveOneOut, by_fits: Sequence[ByFit]
) -> Iterator[SignChange]:
    """For each direction, and each kind of refit, the refit that goes furthest the other way."""
    estimates, tenths = evidence.estimates, tenth_estimates(evidence)
    for j in collinearity.subjects.directed:
        value, half, name = estimates.values[j], estimates.half_widths[j], collinearity.design.columns[j].name
        if np.isnan(value):
            continue
        member, firm = collinearity.is_member(j), abs(value) > half
        refits: dict[RefitKind, Mapping[str, float]] = {}
        if not without_row.lone_row[j]:
            low_row, high_row = int(without_row.low_row[j]), int(without_row.high_row[j])
            refits["row"] = {str(low_row): without_row.low[j], str(high_row): without_row.high[j]}
        elif member or firm:
            yield SignChange(
                name, "row", str(without_row.lone_row[j]), None, Status.FAIL if member else Status.REVIEW
            )
        refits["tenth"] = {str(k + 1): values[j] for k, values in tenths.items()}
        refits["by"] = {
            fit.level: fit.estimates[name].estimate or 0.0 for fit in by_fits if name in fit.estimates
        }

        rounding = NEGLIGIBLE * max(abs(value), np.nan_to_num(half))
        for kind, refitted in refits.items():
            opposite = {where: each for where, each in refitted.items() if each * np.sign(value) < -rounding}
            fails = member and kind == "row"
            if opposite and (fails or firm):
                where = max(opposite, key=lambda key: abs(opposite[key]))
                yield SignChange(name, kind, where, opposite[where], Status.FAIL if fails else Status.REVIEW)


def _by_fits(
    collinearity: Collinearity, estimates: Estimates, fits: Sequence[GroupFit], by: str
) -> Iterator[ByFit]:
    design = collinearity.design
    levels = design.categories[by].shown
    columns = list(collinearity.subjects.directed)
    if not columns:
        columns = list(range(1, design.width))[: MOST_BY_FIGURES // len(levels)]
    quantities = design.to_raw[columns]
    for fit in fits:
        if design.categories[by].sizes[fit.level] < FEWEST_QUOTED_ROWS:  # Its fit would give its rows away.
            continue
        values = where_defined(fit.refit.estimates(quantities), estimates.values[columns])
        errors = fit.refit.errors(quantities) * np.sqrt(fit.uncertainty.scale)
        errors = where_defined(errors, estimates.half_widths[columns])
        halves = critical(estimates.confidence, fit.uncertainty.df) * errors
        found = {
            design.columns[j].name: Estimate(
                design.columns[j].label, value, error, value - half, value + half
            )
            for j, value, error, half in zip(columns, values, errors, halves, strict=True)
            if np.isfinite(value)
        }
        yield ByFit(levels[fit.level], fit.observations, found)

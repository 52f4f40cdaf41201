"""What could be done about a group, each with the figures of the refit."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.analysis.grouping import TermGroup
from reportgen.analysis.relations import regression
from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import NoConvergence
from reportgen.engine.uncertainty import Uncertainty, for_claims
from reportgen.record.base import Estimate, Verdict
from reportgen.record.claims import Claim
from reportgen.record.groups import Collection, Refit, Remedy

SAME_UNITS = 1.25  # Columns that rise together, with spreads within this ratio, are taken to share a unit.
FEWEST_ROWS = 10  # Fewer new rows would each be decisive, so they are asked to part by less.
AVERAGEABLE = 0.75  # Each column must correlate this well with the first for an average to stand for it.
MOST_CHOICES = 12


class Remedies:
    def __init__(self, study: Study, group: TermGroup, combined: Sequence[Claim]) -> None:
        self._study, self._group, self._combined = study, group, combined
        self._design = design = study.design
        # Members that are single columns on which no other term is built can be recombined freely.
        self._plain = {
            t: design.terms[t].columns[0]
            for t in group.members
            if len(design.terms[t].columns) == 1 and design.with_dependants([t]) == [t]
        }
        self._all_plain = len(self._plain) == len(group.members)
        self._correlations = study.overlap.correlations[group.members[0], list(group.members)]
        spreads = study.spreads[list(self._plain.values())]
        self._same_units = bool(
            self._all_plain and spreads.max() < SAME_UNITS * spreads.min() and self._correlations.min() > 0
        )

    def all(self) -> tuple[Remedy, ...]:
        found = []
        for remedy in (self._keep_one, self._combine, self._report_group, self._difference, self._collect):
            try:
                found.append(remedy())
            except NoConvergence:
                continue
        return tuple(filter(None, found))

    def _refit(self, fit: Fit, errors: Uncertainty, keeps: Sequence[int], shown: dict[str, Array]) -> Refit:
        study = self._study
        quantities = np.array(list(shown.values())).reshape(len(shown), self._design.width)
        errors = for_claims(study.model, fit, errors, study.covariance)[0]
        values, white = fit.estimates(quantities), quantities @ fit.whitener
        sizes = errors.errors(white) + 0 * values
        halves = critical(study.options.confidence, errors.df) * sizes
        estimates = map(Estimate, shown, values, sizes, values - halves, values + halves)
        rank = study.model.geometry_like(fit).rank
        return Refit(study.names(keeps), tuple(estimates), *study.r_squared(fit.deviance, rank), fit.deviance)

    def _keep_one(self) -> Remedy:
        design, members, refits = self._design, self._group.members, []
        for t in members[:MOST_CHOICES]:
            removed = design.with_dependants(other for other in members if other != t)
            if t not in removed:
                columns = design.terms[t].columns
                shown = {design.columns[j].label: design.to_raw[j] for j in columns if len(columns) == 1}
                refits.append(self._refit(*self._study.fit_without(removed), [t], shown))
        return Remedy("keep_one", tuple(refits))

    def _combine(self) -> Remedy | None:
        if not self._all_plain or np.abs(self._correlations).min() < AVERAGEABLE:
            return None
        study, design, columns = self._study, self._design, list(self._plain.values())
        weights = (
            np.sign(self._correlations) / len(columns) / (1.0 if self._same_units else study.spreads[columns])
        )
        average = np.zeros(design.width)
        average[columns] = weights
        fit = study.model.fit(np.column_stack([design.basis(self._group.members), average]))
        errors = study.errors_of(fit)
        refit = self._refit(
            fit, errors, self._group.members, {"average": design.to_raw[columns[0]] / weights[0]}
        )
        named = {design.columns[j].name: weight for j, weight in zip(columns, weights, strict=True)}
        return Remedy("combine", (refit,), named, standardised=not self._same_units)

    def _report_group(self) -> Remedy | None:
        """With several kept members, no one input stands for the group, so the refit on those is shown."""
        kept, refits = self._group.kept, []
        if len(kept) > 1:
            refits = [
                self._refit(
                    *self._study.fit_without(self._design.with_dependants(self._group.partners)), kept, {}
                )
            ]
        return Remedy("report_group", tuple(refits)) if self._combined else None

    def _difference(self) -> Remedy | None:
        group, study, design = self._group, self._study, self._design
        if not self._all_plain or len(group.members) != 2 or group.exact or not group.kept:
            return None
        (kept,), (aside,) = group.kept, group.partners
        a, b = self._plain[kept], self._plain[aside]
        slope = 1.0 if self._same_units else _rounded(regression(study, b, [kept])[1].get(a, 0.0), digits=4)
        shown = {"level": design.to_raw[a] + slope * design.to_raw[b], "difference": design.to_raw[b]}
        refit = self._refit(study.model.full, study.evidence.errors, [kept, aside], shown)
        return Remedy(
            "level_and_difference", (refit,), {design.columns[b].name: 1.0, design.columns[a].name: -slope}
        )

    def _collect(self) -> Remedy | None:
        """m rows at ±gap from the means add m × gap² to that coefficient's information, and to no other's."""
        study, group, evidence = self._study, self._group, self._study.evidence
        member = next(
            (t for t in reversed(list(group.partners)) if t in self._plain and study.kinds[t] == "number"),
            None,
        )
        if member is None or not evidence.has_intervals or study.model.separated:
            return Remedy("collect_rows")
        j = self._plain[member]
        present = study.half_widths[j]
        # Wide enough to be within reach, and narrow enough to tell who carries the group's effect.
        effects = [
            abs(claim.estimate) * study.spreads[study.column_named[claim.coefficient]] / study.spreads[j]
            for claim in self._combined
            if claim.verdict is Verdict.SUPPORTED and claim.estimate and claim.coefficient
        ]
        widths = [width for width in (present, max(effects, default=np.nan)) if np.isfinite(width)]
        if not widths:
            return Remedy("collect_rows")
        target, errors = _rounded(min(widths) / 2), evidence.claim_errors
        information = np.nan_to_num(1 / evidence.lengths[j] ** 2)
        variance = evidence.standard_errors[j] ** 2 * information if np.isfinite(present) else errors.scale
        weight = evidence.fit.summary.mass / study.model.rows.observations
        needed = critical(evidence.confidence, errors.df) ** 2 * variance / target**2 - information
        gap = _rounded(min(study.spreads[j], np.sqrt(needed / weight / FEWEST_ROWS)))
        per_row = gap**2 * weight

        def enough(rows: int) -> bool:
            multiple = critical(evidence.confidence, errors.df + rows * (study.covariance.kind != "cluster"))
            return bool(multiple**2 * variance / (information + rows * per_row) <= target**2)

        fewest = (critical(evidence.confidence, np.inf) ** 2 * variance / target**2 - information) / per_row
        rows = 2 * max(math.ceil(fewest / 2), 1)
        while not enough(rows):
            rows += 2 * (1 + rows // 200)
        apart = regression(study, j, group.partners[member])[0].residual_sd * (member not in group.exact)
        return Remedy(
            "collect_rows",
            collection=Collection(self._design.columns[j].name, rows, gap, apart, target, present),
        )


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")

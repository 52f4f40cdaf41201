"""What could be done about a group, each with the figures of the refit."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.groups.new_information import rounded, rows_to_collect
from reportgen.analysis.groups.relations import auxiliary_regression
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import estimate
from reportgen.engine.algebra.uncertainty import Errors
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.record.base import Estimate
from reportgen.record.claims import Claim
from reportgen.record.groups import Refit, Remedy

SAME_UNITS = 1.25  # Columns that rise together, with spreads within this ratio, are taken to share a unit.
AVERAGEABLE = 0.75  # Each column must correlate this well with the first for an average to stand for it.
MOST_CHOICES = 12


def remedies(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence,
    group: TermGroup,
    combined: Sequence[Claim],
) -> tuple[Remedy, ...]:
    """Those that suit the group. `combined` are its combined claims."""
    options = _GroupRemedies(model, collinearity, evidence, group, combined)
    found = []
    for make in (
        options.keep_one,
        options.combine,
        options.report_group,
        options.difference,
        options.collect,
    ):
        try:
            remedy = make()
        except (NoConvergence, Unavailable):
            continue
        if remedy:
            found.append(remedy)
    return tuple(found)


class _GroupRemedies:
    def __init__(
        self,
        model: FittedModel,
        collinearity: Collinearity,
        evidence: Evidence,
        group: TermGroup,
        combined: Sequence[Claim],
    ) -> None:
        self._model, self._collinearity, self._evidence = model, collinearity, evidence
        self._group, self._combined = group, combined
        self._design = design = model.design
        # Members that are single columns on which no other term is built can be recombined freely.
        self._plain_columns = {
            t: design.terms[t].columns[0]
            for t in group.members
            if len(design.terms[t].columns) == 1 and design.with_dependants([t]) == [t]
        }
        self._all_plain = len(self._plain_columns) == len(group.members)
        self._correlations = collinearity.inputs.correlations[group.members[0], list(group.members)]
        spreads = collinearity.spreads[list(self._plain_columns.values())]
        self._same_units = bool(
            self._all_plain and spreads.max() < SAME_UNITS * spreads.min() and self._correlations.min() > 0
        )

    def keep_one(self) -> Remedy:
        design, members, refits = self._design, self._group.members, []
        for t in members[:MOST_CHOICES]:
            removed = design.with_dependants(other for other in members if other != t)
            if t in removed:
                continue
            shown = {}
            if len(design.terms[t].columns) == 1:
                (column,) = design.terms[t].columns
                shown[design.columns[column].label] = design.to_raw[column]
            refits.append(self._refit(*self._fit_without(removed), [t], shown))
        return Remedy("keep_one", tuple(refits))

    def combine(self) -> Remedy | None:
        """The members' average as one input."""
        if not self._all_plain or np.abs(self._correlations).min() < AVERAGEABLE:
            return None
        design, members, columns = self._design, self._group.members, list(self._plain_columns.values())
        weights = np.sign(self._correlations) / len(columns)
        if not self._same_units:
            weights /= self._collinearity.spreads[columns]
        average = np.zeros(design.width)
        average[columns] = weights
        fit = self._model.fit_within(np.column_stack([design.basis(members), average]))
        refit = self._refit(
            fit, self._model.errors(fit), members, {"average": design.to_raw[columns[0]] / weights[0]}
        )
        named = {design.columns[j].name: weight for j, weight in zip(columns, weights, strict=True)}
        return Remedy("combine", (refit,), named, standardised=not self._same_units)

    def report_group(self) -> Remedy | None:
        """With several kept members, no one input stands for the group, so the refit on those is shown."""
        if not self._combined:
            return None
        if len(self._group.kept) < 2:
            return Remedy("report_group")
        removed = self._design.with_dependants(self._group.partners)
        return Remedy("report_group", (self._refit(*self._fit_without(removed), self._group.kept, {}),))

    def difference(self) -> Remedy | None:
        """The same fit on a and on b − k·a, whose coefficients are βa + k·βb and βb."""
        group, design, estimates = self._group, self._design, self._evidence.full.estimates
        if not self._all_plain or len(group.members) != 2 or group.exact or not group.kept:
            return None
        (kept,), (aside,) = group.kept, group.partners
        a, b = self._plain_columns[kept], self._plain_columns[aside]
        slope = 1.0
        if not self._same_units:
            slope = rounded(auxiliary_regression(self._collinearity, b, [kept]).weights.get(a, 0.0), digits=4)
        shown = {"level": design.to_raw[a] + slope * design.to_raw[b], "difference": design.to_raw[b]}
        refit = self._refit(estimates.fit, estimates.errors, [kept, aside], shown)
        return Remedy(
            "level_and_difference", (refit,), {design.columns[b].name: 1.0, design.columns[a].name: -slope}
        )

    def collect(self) -> Remedy:
        collinearity, estimates = self._collinearity, self._evidence.full.estimates
        numbers = [
            t for t in self._group.partners if t in self._plain_columns and collinearity.kinds[t] == "number"
        ]
        if not numbers or not estimates.errors.exist or self._model.separated:
            return Remedy("collect_rows")
        plan = rows_to_collect(collinearity, estimates, self._group, numbers[-1], self._combined)
        return Remedy("collect_rows", collection=plan)

    def _fit_without(self, terms: Sequence[int]) -> tuple[Fit, Errors]:
        reduced = self._evidence.reduced
        if reduced and sorted(terms) == self._collinearity.set_aside:
            return reduced.estimates.fit, reduced.estimates.errors
        fit = self._model.fit_within(self._design.basis(terms))
        return fit, self._model.errors(fit)

    def _refit(self, fit: Fit, errors: Errors, keeps: Sequence[int], shown: Mapping[str, Array]) -> Refit:
        """`shown` are the quantities to report, by their labels."""
        quantities = np.array(list(shown.values())).reshape(len(shown), self._design.width)
        found = estimate(fit, errors, quantities, self._evidence.full.estimates.confidence)
        estimates = (
            Estimate(label, value, error, value - half, value + half)
            for label, value, error, half in zip(
                shown, found.values, found.standard_errors, found.half_widths, strict=True
            )
        )
        r_squared, adjusted = self._model.r_squared(fit.deviance, self._model.geometry_of(fit).rank)
        return Refit(self._design.names(keeps), tuple(estimates), r_squared, adjusted, fit.deviance)

"""What could be done about a group, each with the figures of the refit."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.groups.new_information import rows_to_collect
from reportgen.analysis.groups.refits import GroupRefits, describe_fit
from reportgen.analysis.groups.relations import auxiliary_regression
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import Array, rounded
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.record.claims import Claim
from reportgen.record.groups import Remedy

SAME_UNITS = 1.25  # Columns that rise together, with spreads within this ratio, are taken to share a unit.
AVERAGEABLE = 0.75  # Outside a block, an average needs each column to correlate this well with the first.
MOST_CHOICES = 12


def remedies(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence, index: int, combined: Sequence[Claim]
) -> tuple[Remedy, ...]:
    """Those that suit the group at this index. `combined` are its combined claims.

    One member can stand for a block, or for a group that keeps only one. Any other group has to drop some.
    """
    group = collinearity.groups[index]
    options = _GroupRemedies(model, collinearity, evidence, index, combined)
    sets = (
        [group.members] if len(group.kept) == 1 else [each.members for each in collinearity.blocks_in(index)]
    )
    makers: list[Callable[[], Remedy | None]] = [options.report_group]
    for members in sets:
        makers += [partial(options.keep_one, members), partial(options.combine, members)]
    if not sets:
        makers.append(options.drop)
    found = []
    for make in (*makers, options.difference, options.collect):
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
        index: int,
        combined: Sequence[Claim],
    ) -> None:
        self._model, self._collinearity = model, collinearity
        self._evidence, self._audited = evidence, evidence.full.estimates
        self._group, self._combined = collinearity.groups[index], combined
        self._blocks = {block.members: block for block in collinearity.blocks_in(index)}
        self._design = design = model.design
        # Members that are single columns on which no other term is built can be recombined freely.
        self._plain_columns = {
            t: design.terms[t].columns[0]
            for t in self._group.members
            if len(design.terms[t].columns) == 1 and design.with_dependants([t]) == [t]
        }

    @cached_property
    def _refits(self) -> GroupRefits:
        return GroupRefits(self._model, self._evidence, self._group.members)

    def report_group(self) -> Remedy | None:
        return Remedy("report_group") if self._combined else None

    def keep_one(self, members: Sequence[int]) -> Remedy:
        design, refits = self._design, []
        for t in members[:MOST_CHOICES]:
            removed = design.with_dependants(other for other in members if other != t)
            if t not in removed:
                refits.append(self._refits.refit(removed, [t], self._own_coefficient(t)))
        return Remedy("keep_one", tuple(refits), members=design.names(members))

    def combine(self, members: tuple[int, ...]) -> Remedy | None:
        """The members' average as one input."""
        if not self._are_plain(members):
            return None
        design, columns = self._design, [self._plain_columns[t] for t in members]
        correlations = self._correlations(members)
        if members in self._blocks:
            weights = np.sign(self._blocks[members].steps) / len(columns)
        elif np.abs(correlations).min() >= AVERAGEABLE:
            weights = np.sign(correlations) / len(columns)
        else:
            return None
        standardised = not self._share_a_unit(members)
        if standardised:
            weights /= self._collinearity.spreads[columns]
        average = np.zeros(design.width)
        average[columns] = weights
        shown = {"average": design.to_raw[columns[0]] / weights[0]}
        refit = self._refits.refit(members, members, shown, added=average)
        named = {design.columns[j].name: weight for j, weight in zip(columns, weights, strict=True)}
        return Remedy("combine", (refit,), named, standardised, members=design.names(members))

    def drop(self) -> Remedy:
        """The members that were set aside, since the others predict them."""
        removed = self._design.with_dependants(self._group.partners)
        refit = self._refits.refit(removed, [t for t in self._group.members if t not in removed], {})
        return Remedy("drop", (refit,), members=self._design.names(removed))

    def difference(self) -> Remedy | None:
        """The same fit on a and on b − k·a, whose coefficients are βa + k·βb and βb."""
        group, design, audited = self._group, self._design, self._audited
        if len(group.members) != 2 or group.exact or not group.kept or not self._are_plain(group.members):
            return None
        (kept,), (aside,) = group.kept, group.partners
        a, b = self._plain_columns[kept], self._plain_columns[aside]
        slope = 1.0
        if not self._share_a_unit(group.members):
            slope = rounded(auxiliary_regression(self._collinearity, b, [kept]).weights.get(a, 0.0), digits=4)
        shown = {"level": design.to_raw[a] + slope * design.to_raw[b], "difference": design.to_raw[b]}
        refit = describe_fit(
            self._model, audited.fit, audited.errors, [kept, aside], shown, audited.confidence
        )
        return Remedy(
            "level_and_difference", (refit,), {design.columns[b].name: 1.0, design.columns[a].name: -slope}
        )

    def collect(self) -> Remedy:
        collinearity = self._collinearity
        numbers = [
            t for t in self._group.partners if t in self._plain_columns and collinearity.kinds[t] == "number"
        ]
        if not numbers or not self._audited.errors.exist or self._model.separated:
            return Remedy("collect_rows")
        if np.isnan(self._model.null_deviance):  # With no rows, the worth of one row is unknown.
            return Remedy("collect_rows")
        plan = rows_to_collect(collinearity, self._audited, self._group, numbers[-1], self._combined)
        return Remedy("collect_rows", collection=plan)

    def _own_coefficient(self, t: int) -> dict[str, Array]:
        """By its label. It is empty for a term of several columns."""
        design, columns = self._design, self._design.terms[t].columns
        return {design.columns[j].label: design.to_raw[j] for j in columns if len(columns) == 1}

    def _are_plain(self, members: Sequence[int]) -> bool:
        return all(t in self._plain_columns for t in members)

    def _correlations(self, members: Sequence[int]) -> Array:
        """Of each with the first."""
        return self._collinearity.inputs.correlations[members[0], list(members)]

    def _share_a_unit(self, members: Sequence[int]) -> bool:
        spreads = self._collinearity.inputs.spreads([self._plain_columns[t] for t in members])
        return bool(spreads.max() < SAME_UNITS * spreads.min() and self._correlations(members).min() > 0)

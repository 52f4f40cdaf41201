"""How the terms overlap: their correlations, their variance inflation, and the groups that they form."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.overlap.controls import TermControls, describe_controls
from reportgen.analysis.overlap.grouping import TermBlock, TermGroup, carriers, find_blocks, find_groups
from reportgen.analysis.overlap.measures import Overlap
from reportgen.analysis.subjects import Subjects, subjects_of
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.design import Design
from reportgen.record.base import Status
from reportgen.record.model import ControlRole, Controls, TermKind
from reportgen.record.options import Thresholds


@dataclass(frozen=True)
class Collinearity:
    design: Design
    subjects: Subjects
    inputs: Overlap  # Among the inputs alone. Groups and correlations come from it.
    information: Overlap  # In the fit's information matrix. VIFs and condition indices come from it.
    groups: Sequence[TermGroup]
    group_of: Mapping[int, int]  # Each member's group.
    blocks: Sequence[TermBlock]
    # For each group, the members whose claims in the reduced model it gets.
    carriers: Sequence[Sequence[int]]
    controls: TermControls
    set_aside: Sequence[int]  # The terms that the reduced model lacks.
    left_whole: Set[int]  # The members of groups with an instrumented input. None is dropped or combined.
    spreads: Array  # Each raw column's standard deviation.
    kinds: Sequence[TermKind]
    condition_indices: Array  # Belsley's, of the raw columns.
    is_measured: bool  # False if the figures here are not those of overlap alone, so that none may be shown.

    @property
    def design_qr(self) -> Fit:
        return self.inputs.fit

    @property
    def too_few_rows(self) -> bool:
        return self.design_qr.residual_df <= 0

    @property
    def rows_force_relations(self) -> bool:
        """Whether there are exact relations that may only reflect the lack of rows."""
        return self.too_few_rows and bool(self.design_qr.span.aliased.size)

    def blocks_in(self, group: int) -> list[TermBlock]:
        return [block for block in self.blocks if block.group == group]

    def is_member(self, column: int) -> bool:
        """Whether this column's term is in a group."""
        return self.design.term_of.get(column) in self.group_of

    def first_group(self, terms: Sequence[int]) -> int | None:
        return next((self.group_of[t] for t in terms if t in self.group_of), None)

    def capped(self, status: Status, *terms: int) -> Status:
        """A finding that involves no group member is at most for review."""
        if status is Status.FAIL and self.first_group(terms) is None:
            return Status.REVIEW
        return status


def find_collinearity(
    design: Design,
    design_qr: Fit,
    fit: Fit,
    thresholds: Thresholds,
    roles: Mapping[int, ControlRole] | None = None,
    effects: Controls | None = None,
    is_measured: bool = True,
) -> Collinearity:
    """`design_qr` is the inputs under the prior weights, and `fit` the same under the model's own.

    `roles` are the terms that are controls, and `effects` those that the model has absorbed already.
    """
    roles, effects = roles or {}, effects or Controls()
    inputs = Overlap(design, design_qr, list(roles))
    separated = fit.rank < design_qr.rank  # Such a fit has no information matrix to speak of.
    information = inputs if fit is design_qr or separated else Overlap(design, fit, list(roles))
    controls = _controls(inputs, roles, effects)
    subjects = subjects_of(design, controls=list(roles), absorbed=controls.absorbed)
    kinds: list[TermKind] = [
        "flag" if term.kind == "number" and term.columns[0] in design.flags else term.kind
        for term in design.terms
    ]

    instrumented = design.instrumented
    groups = (
        find_groups(inputs, thresholds, instrumented) if design_qr.residual_df > 0 and is_measured else []
    )
    # Without an input that overlaps an instrumented one, the instruments need no longer be valid.
    left_whole = {
        t for group in groups if instrumented & set(group.members) for t in set(group.members) - group.exact
    }
    numbers = {design.term_of[j] for j in subjects.directed if kinds[design.term_of[j]] == "number"}
    blocks = find_blocks(inputs, groups, numbers - left_whole, thresholds)
    limit = thresholds.variance_inflation.review
    return Collinearity(
        design=design,
        subjects=subjects,
        inputs=inputs,
        information=information,
        groups=groups,
        group_of={member: index for index, group in enumerate(groups) for member in group.members},
        blocks=blocks,
        carriers=[
            carriers(inputs, group, [block for block in blocks if block.group == index], limit)
            if left_whole.isdisjoint(group.members)
            else []
            for index, group in enumerate(groups)
        ],
        controls=controls,
        set_aside=design.with_dependants(
            t for group in groups for t in group.partners if t not in left_whole
        ),
        left_whole=left_whole,
        spreads=design_qr.factored.spreads(design.to_working),
        kinds=kinds,
        condition_indices=information.condition_indices() if is_measured else np.zeros(0),
        is_measured=is_measured,
    )


def _controls(inputs: Overlap, roles: Mapping[int, ControlRole], effects: Controls) -> TermControls:
    """With the share of each other term that the controls and any absorbed effects take between them."""
    design, factored = inputs.design, inputs.fit.factored
    shares, absorbed = dict(effects.shares), []
    for t, term in enumerate(design.terms):
        if t in roles:
            shares.pop(term.name, None)
        elif term.name in effects.absorbed:
            absorbed.append(t)
        elif roles and np.isfinite(share := inputs.within.share_taken(design, factored, t)):
            shares[term.name] = 1 - (1 - share) * (1 - shares.get(term.name, 0.0))
            if inputs.within.is_empty(design, t):
                absorbed.append(t)
    summary = Controls(
        terms=(*effects.terms, *describe_controls(design, roles)),
        shares=shares,
        absorbed=tuple(dict.fromkeys([*effects.absorbed, *design.names(absorbed)])),
    )
    return TermControls(roles, absorbed, summary)

"""How the terms overlap: their correlations, their variance inflation, and the groups that they form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.overlap.grouping import TermGroup, find_groups
from reportgen.analysis.overlap.measures import Overlap
from reportgen.analysis.subjects import Subjects, subjects_of
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.design.design import Design, DesignTerm
from reportgen.record.base import Status
from reportgen.record.model import TermKind
from reportgen.record.options import Thresholds


@dataclass(frozen=True)
class Collinearity:
    design: Design
    subjects: Subjects
    inputs: Overlap  # Among the inputs alone. Groups and correlations come from it.
    information: Overlap  # In the fit's information matrix. VIFs and condition indices come from it.
    groups: Sequence[TermGroup]
    group_of: Mapping[int, int]  # Each member's group.
    set_aside: Sequence[int]  # The terms that the reduced model lacks.
    spreads: Array  # Each raw column's standard deviation.
    kinds: Sequence[TermKind]
    condition_indices: Array  # Belsley's, of the raw columns.

    @property
    def geometry(self) -> Fit:
        return self.inputs.fit

    @property
    def too_few_rows(self) -> bool:
        return self.geometry.residual_df <= 0

    @property
    def rows_force_relations(self) -> bool:
        """Whether there are exact relations that may only reflect the lack of rows."""
        return self.too_few_rows and bool(self.geometry.span.aliased.size)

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


def find_collinearity(design: Design, geometry: Fit, fit: Fit, thresholds: Thresholds) -> Collinearity:
    """`geometry` is the inputs under the prior weights, and `fit` the same under the model's own."""
    inputs = Overlap(design, geometry)
    separated = fit.rank < geometry.rank  # Such a fit has no information matrix to speak of.
    information = inputs if fit is geometry or separated else Overlap(design, fit)
    groups = find_groups(inputs, thresholds) if geometry.residual_df > 0 else []
    return Collinearity(
        design=design,
        subjects=subjects_of(design),
        inputs=inputs,
        information=information,
        groups=groups,
        group_of={member: index for index, group in enumerate(groups) for member in group.members},
        set_aside=design.with_dependants(t for group in groups for t in group.partners),
        spreads=geometry.factored.spreads(design.to_working),
        kinds=["flag" if _is_flag(term, design, geometry.factored) else term.kind for term in design.terms],
        condition_indices=information.condition_indices(),
    )


def _is_flag(term: DesignTerm, design: Design, factored: Factored) -> bool:
    """Values from 0 to 1 reach a variance of mean × (1 − mean) only if each is 0 or 1."""
    coded = design.columns[term.columns[0]]
    if term.kind != "number" or list(coded.powers.values()) != [1] or coded.multiple != 1:
        return False
    (atom,) = coded.powers
    extent = design.extents[atom]
    if not extent.runs_from_0_to_1:
        return False
    variance = np.square(factored.columns[1:, term.columns[0]]).sum() / factored.mass
    return bool(np.isclose(variance, extent.mean * (1 - extent.mean), rtol=NEGLIGIBLE, atol=0))

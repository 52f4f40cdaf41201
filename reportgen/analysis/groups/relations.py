"""Writes out how the members of a group, or of an exact dependency, determine each other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import Array, lengths, product
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.span import span_of
from reportgen.engine.algebra.tolerances import CANCELLATION, NEGLIGIBLE
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.record.groups import CrossTable, Relation

MOST_LEVELS = 60


class AuxiliaryRegression(NamedTuple):
    """One raw column on some others: the regression whose R² is behind a VIF."""

    constant: float
    weights: Mapping[int, float]  # By raw column.
    r_squared: float
    residual_sd: float


def member_relations(collinearity: Collinearity, group: TermGroup) -> Iterator[Relation]:
    """For each member of one column that was set aside, its regression on its partners."""
    design = collinearity.design
    for member, partners in group.partners.items():
        if len(design.terms[member].columns) == 1:
            (column,) = design.terms[member].columns
            found = auxiliary_regression(collinearity, column, partners)
            weights = {_plain_label(design, j): weight for j, weight in found.weights.items()}
            yield Relation(
                _plain_label(design, column), found.constant, weights, found.r_squared, found.residual_sd
            )


def auxiliary_regression(
    collinearity: Collinearity, column: int, partners: Sequence[int]
) -> AuxiliaryRegression:
    """A raw column on these terms and any controls, under the prior weights.

    What is only rounding error is made zero. With controls there is no one constant, and R² is within them.
    """
    within = collinearity.inputs.within
    design, factored, spreads = collinearity.design, collinearity.geometry.factored, collinearity.spreads
    own = design.inputs_of([design.term_of[column]])
    # An input's own products would explain it in a circle.
    others = design.columns_of([t for t in partners if own.isdisjoint(design.terms[t].inputs)] or partners)
    basis = design.raw_basis([*others, column])
    if not design.centred:
        basis = basis[:, 1:]
    columns, noise = product(within.columns, basis), within.noise @ np.abs(basis)
    predictors, target = columns[:, :-1], columns[:, -1]

    span = span_of(predictors, noise[:-1])
    explained = span.orthonormal.T @ target
    solution = np.zeros(predictors.shape[1])
    solution[span.kept] = span.inverse @ explained
    slopes = solution[design.first_slope :]
    residual = float(lengths(target - span.orthonormal @ explained))
    if residual <= noise[-1] + np.abs(solution) @ noise[:-1]:
        residual = 0.0

    means = factored.means(design.to_working[:, [*others, column]])
    has_constant = design.centred and not collinearity.controls.summary.terms
    constant = means[-1] - slopes @ means[:-1] if has_constant else 0.0
    size = abs(means[-1]) + np.abs(slopes) @ np.abs(means[:-1]) + spreads[column]
    if abs(constant) < CANCELLATION * size:
        constant = 0.0
    weights = {
        j: float(slope)
        for j, slope in zip(others, slopes, strict=True)
        if abs(slope) * spreads[j] > NEGLIGIBLE * spreads[column]
    }
    r_squared = 1 - (residual / float(lengths(target[design.first_slope :]))) ** 2
    fitted = span.rank + within.rank + factored.absorbed
    degrees = factored.mass * max(1 - fitted / factored.observations, NEGLIGIBLE)
    return AuxiliaryRegression(constant, weights, r_squared, residual / np.sqrt(degrees))


def exact_relations(design: Design, geometry: Fit, controls: Sequence[int] = ()) -> Iterator[Relation]:
    """One for each column that earlier ones determine. A constant's has no weights.

    A relation among nothing but the `controls` harms no claim, and is left out.
    """
    harmless = {0, *design.columns_of(controls)}
    labels = [_plain_label(design, j) for j in range(design.width)]
    for relation, aliased in zip(geometry.along_null(design.to_raw).T, geometry.span.aliased, strict=True):
        if controls and harmless.issuperset(np.flatnonzero(relation).tolist()):
            continue
        subject = int(aliased) if design.centred else int(aliased) + 1  # The basis then lacks column 0.
        weights = -relation / (relation[subject] or 1.0) + 0.0  # Adding zero makes −0 into 0.
        others = {labels[j]: weights[j] for j in np.flatnonzero(weights).tolist() if j not in (0, subject)}
        yield Relation(labels[subject], weights[0], others, r_squared=1.0, residual_sd=0.0)


def _plain_label(design: Design, column: int) -> str:
    """In an equation a level's column is 1 at that level, whatever the reference."""
    coded = design.columns[column]
    if coded.contrast:
        name, level, _ = coded.contrast
        return f"[{name}: {level}]"
    if column and design.terms[design.term_of[column]].category:
        return f"[{coded.label}]"
    return coded.label


class _Link(NamedTuple):
    """Two members of a group, of which the first is a category."""

    group: int
    first: int
    second: int


def cross_tables(model: FittedModel, groups: Sequence[TermGroup]) -> dict[int, list[CrossTable]]:
    """By group: a table for each link in which a category takes part. They are counted in one pass."""
    design = model.design
    links = list(_links_with_a_category(design, groups))
    pairs: list[tuple[str, str | Array]] = []
    for link in links:
        other = design.terms[link.second]
        pairs.append(
            (str(design.terms[link.first].category), other.category or design.to_working[:, other.columns[0]])
        )
    tables: dict[int, list[CrossTable]] = {}
    for link, cells in zip(links, model.tabulate(pairs), strict=True):
        table = CrossTable(
            row_term=design.terms[link.first].name,
            row_levels=_levels(design, link.first),
            column_term=design.terms[link.second].name,
            column_levels=_levels(design, link.second),
            cells=tuple(map(tuple, cells.tolist())),
            means=design.terms[link.second].category is None,
        )
        tables.setdefault(link.group, []).append(table)
    return tables


def _links_with_a_category(design: Design, groups: Sequence[TermGroup]) -> Iterator[_Link]:
    for index, group in enumerate(groups):
        for member, partners in group.partners.items():
            for partner in partners:
                first, second = sorted((member, partner), key=lambda t: -len(_levels(design, t)))
                other = design.terms[second]
                if 0 < len(_levels(design, first)) <= MOST_LEVELS and (
                    other.category or len(other.columns) == 1
                ):
                    yield _Link(index, first, second)


def _levels(design: Design, term: int) -> tuple[str, ...]:
    category = design.terms[term].category
    return design.categories[category].shown if category else ()

"""Writes out how the members of a group, or of an exact dependency, determine each other."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.span import span_of
from reportgen.engine.tabulation import Against, tabulate
from reportgen.record.groups import CrossTable, Relation

MOST_LEVELS = 60


def regression(study: Study, column: int, partners: Sequence[int]) -> tuple[Relation, Mapping[int, float]]:
    """A raw column on its partner terms, and the weights by column."""
    design, summary = study.design, study.model.inputs
    own = set(design.terms[design.term_of[column]].inputs)
    # An input's own products would explain it in a circle.
    others = design.columns_of([t for t in partners if own.isdisjoint(design.terms[t].inputs)] or partners)
    basis = design.raw_basis([*others, column])[:, int(not design.centred) :]
    columns, noise = summary.columns @ basis, summary.noise @ np.abs(basis)
    span = span_of(columns[:, :-1], noise[:-1])
    explained = span.orthonormal.T @ columns[:, -1]
    found = np.zeros(len(others) + design.centred)
    found[span.kept] = span.inverse @ explained
    weights = found[int(design.centred) :]
    left = float(lengths(columns[:, -1] - span.orthonormal @ explained))
    left *= left > noise[-1] + np.abs(found) @ noise[:-1]
    whole = float(lengths(columns[int(design.centred) :, -1]))
    means = summary.means(design.to_working[:, [*others, column]])
    constant = means[-1] - weights @ means[:-1] if design.centred else 0.0
    if abs(constant) < 1e-12 * (
        abs(means[-1]) + np.abs(weights) @ np.abs(means[:-1]) + study.spreads[column]
    ):
        constant = 0.0
    by_column = {
        j: float(weight)
        for j, weight in zip(others, weights, strict=True)
        if abs(weight) * study.spreads[j] > 1e-9 * study.spreads[column]
    }
    labelled = {_plain_label(study, j): weight for j, weight in by_column.items()}
    residual_sd = left / np.sqrt(summary.mass * max(1 - span.rank / summary.observations, 1e-9))
    return (
        Relation(_plain_label(study, column), constant, labelled, 1 - (left / whole) ** 2, residual_sd),
        by_column,
    )


def exact_relations(study: Study) -> Iterator[Relation]:
    """One for each column that earlier ones determine. A constant's has no weights."""
    geometry, design = study.model.geometry, study.design
    ties: Array = geometry.leaks(design.to_raw)
    for tie, k in zip(ties.T, geometry.span.aliased, strict=True):
        subject = int(k) + (not design.centred)
        weights = -tie / (tie[subject] or 1.0)
        others = {
            _plain_label(study, j): weights[j]
            for j in np.flatnonzero(weights).tolist()
            if j not in (0, subject)
        }
        yield Relation(_plain_label(study, subject), weights[0] + 0.0, others, 1.0, 0.0)


def _plain_label(study: Study, column: int) -> str:
    """In an equation a level's column is 1 at that level, whatever the reference."""
    coded = study.design.columns[column]
    if coded.contrast:
        return f"[{coded.contrast[0]}: {coded.contrast[1]}]"
    return (
        f"[{coded.label}]"
        if column and study.design.terms[study.design.term_of[column]].category
        else coded.label
    )


def cross_tables(study: Study) -> dict[int, list[CrossTable]]:
    """By group: a table for each link in which a category takes part."""
    design, rows = study.design, study.model.rows
    wanted: list[tuple[int, int, int, Against]] = []
    for index, group in enumerate(study.groups):
        for member, partners in group.partners.items():
            for partner in partners:
                first, second = sorted((member, partner), key=lambda t: -_level_count(study, t))
                other = design.terms[second]
                if 0 < _level_count(study, first) <= MOST_LEVELS and (
                    other.category or len(other.columns) == 1
                ):
                    wanted.append(
                        (index, first, second, other.category or design.to_working[:, other.columns[0]])
                    )
    tables = tabulate(
        study.model, [(str(design.terms[first].category), against) for _, first, _, against in wanted]
    )
    by_group: dict[int, list[CrossTable]] = {}
    for (index, first, second, against), cells in zip(wanted, tables, strict=True):
        by_group.setdefault(index, []).append(
            CrossTable(
                design.terms[first].name,
                rows.levels(str(design.terms[first].category)),
                design.terms[second].name,
                rows.levels(against) if isinstance(against, str) else (),
                tuple(map(tuple, cells.tolist())),
                means=not isinstance(against, str),
            )
        )
    return by_group


def _level_count(study: Study, term: int) -> int:
    name = study.design.terms[term].category
    return len(study.model.rows.levels(name)) if name else 0

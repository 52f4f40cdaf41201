"""What the engine would compute from a table, for comparison with a fitted object's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.coding import code_terms
from reportgen.engine.design.design import INTERCEPT, CodedColumn
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.transforms import settled
from reportgen.engine.rows.census import take_census
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression
from reportgen.inputs.job import read
from reportgen.inputs.request import request_for
from reportgen.inputs.terms import Formula
from reportgen.record.options import Options


@dataclass(frozen=True)
class ModelMatrix:
    """A model's columns, with each one's name and term."""

    values: Array  # Rows × columns.
    names: Sequence[str]
    terms: Sequence[int | None]  # Each column's place among the terms. The intercept has none.


def model_matrix(formula: Formula, table: ModelTable, freq_weights: str | None) -> ModelMatrix:
    """The engine's columns for this formula. Frequency weights count in transforms such as center()."""
    rows = _complete_rows(formula, table, freq_weights)
    columns: list[CodedColumn] = []
    terms: list[int | None] = []
    if formula.intercept:
        columns.append(CodedColumn(INTERCEPT, INTERCEPT, {}))
        terms.append(None)
    for term, coded in enumerate(code_terms(formula, rows)):
        columns += coded
        terms += [term] * len(coded)
    values = _computed(columns, rows)
    if not np.isfinite(values).all():
        raise ReportgenError("The model's inputs have infinite values. Give the rows that it was fitted on.")
    return ModelMatrix(values, [each.name for each in columns], terms)


def values_of(expression: Expression, table: ModelTable) -> Array:
    """The expression's value in each row of the table."""
    rows = _complete_rows(Formula(expression, ()), table, None)
    return _computed([CodedColumn("", "", {settled(expression, rows): 1})], rows)[:, 0]


def _complete_rows(formula: Formula, table: ModelTable, freq_weights: str | None) -> Rows:
    request = request_for(formula, (), Options(freq_weights=freq_weights))
    census = take_census(read(table, request), request, Threads())
    if census.count.dropped:
        raise ReportgenError("The model's inputs have missing values. Give the rows that it was fitted on.")
    return census.rows


def _computed(columns: Sequence[CodedColumn], rows: Rows) -> Array:
    blocks = rows.sweep(partial(_computed_on_block, columns), "Checking the model's terms", len(columns))
    return np.hstack(blocks).T


def _computed_on_block(columns: Sequence[CodedColumn], block: Block) -> list[Array]:
    """One columns × rows array, in a list because a sweep joins lists."""
    values = np.empty((len(columns), len(block)))
    for line, each in zip(values, columns, strict=True):
        line[:] = each.multiple
        for atom, power in each.powers.items():
            line *= evaluate(atom, block) ** power
    return [values]

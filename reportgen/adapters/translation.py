"""Finds the formula that gives an object's columns, and proves it with the engine's own coding.

A term that the engine does not reproduce enters as the object's ready-made columns.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.adapters.engine_columns import ModelMatrix, model_matrix, values_of
from reportgen.adapters.fitted import Fitted, ObjectTerm
from reportgen.adapters.matching import DOUBLE_SLACK, SINGLE_SLACK, ColumnMatch, is_rounding, match_columns
from reportgen.adapters.table import ModelTable, numbers
from reportgen.engine.algebra.arrays import Array, Mask
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.terms import Factor, Formula, FormulaTerm, plain_factor


@dataclass(frozen=True)
class Translation:
    """An object's model in the audit's own terms, with one term for each of the object's."""

    terms: tuple[FormulaTerm, ...]
    names: tuple[str, ...]  # The audit's coefficients.
    weights: Array  # The audit's coefficients = weights @ the object's.
    ready_made: tuple[str, ...]  # The terms that could not be translated.
    redundant: tuple[str, ...]  # The object's columns that add nothing to the audit's.


@np.errstate(all="ignore")  # A wrong translation may compute anything.
def translate(fitted: Fitted, show_levels: Collection[str]) -> Translation:
    """The object's terms as the audit's. Ready-made columns are added to the object's table.

    A column's name is taken from the object only if it names no person, or `show_levels` lists its input.
    """
    return _Translator(fitted, show_levels).run()


def gives(table: ModelTable, expression: Expression, values: Array) -> bool:
    """Whether the engine computes these values from the table's fitted rows."""
    every_row = np.ones(len(values), dtype=bool)
    try:
        found = values_of(expression, table.subset(every_row, expression.columns()))
    except ReportgenError:
        return False
    return bool(is_rounding(found - values, values, DOUBLE_SLACK))


class _Translator:
    def __init__(self, fitted: Fitted, show_levels: Collection[str]) -> None:
        self._fitted, self._design = fitted, fitted.design
        inputs = {name for term in fitted.design.terms for name in term.inputs} - set(show_levels)
        self._people = set(filter(fitted.table.identifies_people, inputs))
        self._rows = _rows_with_weight(fitted)
        self._theirs = self._object_matrix()

    def run(self) -> Translation:
        design = self._design
        terms = [self._proposal(term) or self._ready_made(term) for term in design.terms]
        slack = SINGLE_SLACK if design.single_precision else DOUBLE_SLACK
        while True:  # Each round gives up at least one translation, which can change the coding of others.
            translated = {t for t, term in enumerate(design.terms) if terms[t] is term.translation}
            try:
                ours = self._engine_matrix(terms)
            except ReportgenError:
                wrong = {t for t in translated if not self._can_be_computed(terms[t])}
                if not wrong:
                    raise
            else:
                match = match_columns(ours, self._theirs, slack, design.rescalable)
                if not match.wrong_terms:
                    return self._result(terms, translated, ours, match)
                wrong = match.wrong_terms & translated
            if not wrong:
                raise ReportgenError(
                    "The model's columns cannot be told apart by name. Give each input a name of its own."
                )
            for t in wrong:
                terms[t] = self._ready_made(design.terms[t])

    def _result(
        self, terms: Sequence[FormulaTerm], translated: set[int], ours: ModelMatrix, match: ColumnMatch
    ) -> Translation:
        ready_made = tuple(term.name for t, term in enumerate(terms) if t not in translated)
        theirs = self._theirs
        # A rescaled column has no equal either, and is not redundant.
        unpaired = [] if self._design.rescalable else match.unpaired
        redundant = tuple(theirs.names[j] for j in unpaired if theirs.terms[j] is not None)
        return Translation(tuple(terms), tuple(ours.names), match.weights, ready_made, redundant)

    def _object_matrix(self) -> ModelMatrix:
        design = self._design
        names = list(design.names)
        terms: list[int | None] = [None] * len(names)
        for t, term in enumerate(design.terms):
            for number, j in enumerate(term.columns, start=1):
                terms[j] = t
                if self._may_name_people(term):
                    names[j] = f"{':'.join(term.inputs)}[term {t + 1}, column {number}]"
        return ModelMatrix(design.matrix if self._rows.all() else design.matrix[self._rows], names, terms)

    def _may_name_people(self, term: ObjectTerm) -> bool:
        """An object names a category's columns after its levels."""
        names = [self._design.names[j] for j in term.columns]
        return not self._people.isdisjoint(term.inputs) and any("[" in name for name in names)

    def _proposal(self, term: ObjectTerm) -> FormulaTerm | None:
        is_block = term.translation and any(each.kind == "block" for each in term.translation.factors)
        return None if is_block and self._may_name_people(term) else term.translation

    def _ready_made(self, term: ObjectTerm) -> FormulaTerm:
        table, matrix = self._fitted.table, self._design.matrix
        store = table.add_hidden if self._may_name_people(term) else table.put
        names = tuple(store(self._theirs.names[j], matrix[:, j]) for j in term.columns)
        if names == term.inputs:
            return FormulaTerm((plain_factor(column(names[0])),))
        name = names[0] if len(names) == 1 else term.name
        block = Factor(name, name, tuple(map(column, names)), "block", block_inputs=term.inputs or (name,))
        return FormulaTerm((block,))

    def _engine_matrix(self, terms: Sequence[FormulaTerm]) -> ModelMatrix:
        formula = Formula(None, tuple(terms), self._design.intercept)
        counts = self._fitted.freq_weights
        names = {name for factor in formula.factors for name in factor.columns}
        if counts:
            names.add(counts)
        return model_matrix(formula, self._fitted.table.subset(self._rows, names), counts)

    def _can_be_computed(self, term: FormulaTerm) -> bool:
        try:
            self._engine_matrix([term])
        except ReportgenError:
            return False
        return True


def _rows_with_weight(fitted: Fitted) -> Mask:
    """Those of the fitted rows that the engine will keep."""
    kept = np.ones(len(fitted.table.fitted), dtype=bool)
    for name in filter(None, (fitted.weights, fitted.freq_weights)):
        kept &= numbers(fitted.table.on_fitted_rows(name)) != 0
    return kept

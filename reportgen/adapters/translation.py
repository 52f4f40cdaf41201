"""Finds the formula that gives an object's columns, and proves it with the engine's own coding.

A term that the engine does not reproduce enters as the object's ready-made columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.adapters.fitted import Fitted, ObjectTerm, constant_column
from reportgen.adapters.table import Array, ModelTable, numbers
from reportgen.engine.algebra.arrays import Mask
from reportgen.engine.design.coding import CodedColumn, code_terms
from reportgen.engine.design.columns import INTERCEPT
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.transforms import settled
from reportgen.engine.rows.census import take_census
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import Block
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.job import read
from reportgen.inputs.request import request_for
from reportgen.inputs.terms import Factor, Formula, FormulaTerm, plain_factor
from reportgen.record.options import Options

# Of a column's range: what rounding may leave between two computations of it.
DOUBLE_SLACK, SINGLE_SLACK = 1e-8, 1e-5


@dataclass(frozen=True)
class Translation:
    terms: tuple[FormulaTerm, ...]
    names: tuple[str, ...]  # The audit's coefficients.
    weights: Array  # The audit's coefficients = weights @ the object's.
    ready_made: tuple[str, ...]  # The terms that could not be translated.
    redundant: tuple[str, ...]  # The object's columns that add nothing to the audit's.


@np.errstate(all="ignore")
def translate(fitted: Fitted) -> Translation:
    design, table = fitted.design, fitted.table
    weighted = np.ones(len(table.fitted), dtype=bool)
    for name in filter(None, (fitted.weights, fitted.freq_weights)):
        weighted &= numbers(table.on_fitted_rows(name)) != 0
    theirs = design.matrix if weighted.all() else design.matrix[weighted]
    slack = SINGLE_SLACK if design.single_precision else DOUBLE_SLACK
    terms = [term.translation or _ready_made(fitted, term) for term in design.terms]

    def coded(some: Sequence[FormulaTerm]) -> tuple[list[str], list[int], Array]:
        formula = Formula(None, tuple(some), design.intercept)
        names = {name for factor in formula.factors for name in factor.columns} | {str(fitted.freq_weights)}
        return _coded(formula, table.only(weighted, names), fitted.freq_weights)

    def fails_alone(term: FormulaTerm) -> bool:
        try:
            coded([term])
        except ReportgenError:
            return True
        return False

    while True:  # Each round gives up at least one translation, which can change the coding of others.
        translated = {t for t, term in enumerate(design.terms) if terms[t] is term.translation}
        try:
            names, term_of, ours = coded(terms)
        except ReportgenError:
            if not (faulty := {t for t in translated if fails_alone(terms[t])}):
                raise
        else:
            own_term = {j: t for t, term in enumerate(design.terms) for j in term.columns}
            their_terms = [own_term.get(j, -1) for j in range(len(design.names))]
            pairs = dict(_equal_columns(ours, term_of, theirs, their_terms, slack))
            extra = [j for j in range(len(their_terms)) if j not in pairs]
            lacking = sorted(set(range(len(names))) - set(pairs.values()))
            weights = np.zeros((len(names), len(their_terms)))
            weights[list(pairs.values()), list(pairs)] = 1.0
            weights[:, extra], spanned = _in_span(ours, theirs[:, extra], slack)
            within = _in_span(theirs, ours[:, lacking], slack)[1] & design.rescalable
            faulty = {their_terms[j] for j, good in zip(extra, spanned, strict=True) if not good}
            faulty |= {term_of[i] for i, good in zip(lacking, within, strict=True) if not good}
            if not (faulty := faulty - {-1}):
                ready = tuple(term.name for t, term in enumerate(design.terms) if t not in translated)
                redundant = () if design.rescalable else (design.names[j] for j in extra if j in own_term)
                return Translation(tuple(terms), tuple(names), weights, ready, tuple(redundant))
        if not faulty & translated:
            raise ReportgenError(
                "The model's columns cannot be told apart by name. Give each input a name of its own."
            )
        for t in faulty & translated:
            terms[t] = _ready_made(fitted, design.terms[t])


def _ready_made(fitted: Fitted, term: ObjectTerm) -> FormulaTerm:
    design = fitted.design
    columns = tuple(column(fitted.table.put(design.names[j], design.matrix[:, j])) for j in term.columns)
    if [each.text for each in columns] == list(term.inputs):
        return FormulaTerm((plain_factor(columns[0]),))
    name = columns[0].text if len(columns) == 1 else term.name
    return FormulaTerm((Factor(name, name, columns, "block", block_inputs=term.inputs or (name,)),))


def _coded(formula: Formula, table: ModelTable, counts: str | None) -> tuple[list[str], list[int], Array]:
    """The engine's columns for this formula: their names, their terms (-1 for the intercept), and values."""
    request = request_for(formula, (), Options(freq_weights=counts))
    census = take_census(read(table, request), request, Threads())
    if census.count.dropped:
        raise ReportgenError("The model's inputs have missing values. Give the rows that it was fitted on.")
    columns = [(-1, CodedColumn(INTERCEPT, INTERCEPT, {}))] if formula.intercept else []
    columns += [(t, each) for t, term in enumerate(code_terms(formula, census.rows)) for each in term]
    probe = partial(_values, [each for _, each in columns])
    values = np.hstack(census.rows.sweep(probe, "Checking the model's terms", len(columns))).T
    if not np.isfinite(values).all():
        raise ReportgenError("The model's inputs have infinite values. Give the rows that it was fitted on.")
    return [each.name for _, each in columns], [t for t, _ in columns], values


def _values(columns: Sequence[CodedColumn], block: Block) -> list[Array]:
    values = np.empty((len(columns), len(block)))
    for line, each in zip(values, columns, strict=True):
        line[:] = each.multiple
        for atom, power in each.powers.items():
            line *= evaluate(atom, block) ** power
    return [values]


def gives(table: ModelTable, expression: Expression, values: Array) -> bool:
    """Whether the engine computes these values from the table's fitted rows."""
    formula = Formula(expression, ())
    request = request_for(formula, (), Options())
    try:
        fitted_rows = table.only(np.ones(len(values), dtype=bool), expression.columns())
        rows = take_census(read(fitted_rows, request), request, Threads()).rows
        probe = partial(_values, [CodedColumn("", "", {settled(expression, rows): 1})])
    except ReportgenError:
        return False
    found = np.hstack(rows.sweep(probe, "Checking the model's terms"))[0]
    return len(found) == len(values) and bool(_negligible(found - values, values, DOUBLE_SLACK))


def _negligible(difference: Array, values: Array, slack: float) -> Mask:
    allowed = slack * np.ptp(values, axis=0) + 1e-13 * np.abs(values).max(axis=0)
    return np.abs(difference).max(axis=0) <= allowed


def _equal_columns(
    ours: Array, our_terms: Sequence[int], theirs: Array, their_terms: Sequence[int], slack: float
) -> Iterator[tuple[int, int]]:
    """Pairs of their column and ours, within each term. One projection of each finds the candidates."""
    probe = np.random.default_rng(0).normal(size=len(ours))
    our_marks, their_marks = probe @ ours, probe @ theirs
    free: dict[int, list[int]] = {}
    for j, t in enumerate(their_terms):
        free.setdefault(t, []).append(j)
    for i, t in enumerate(our_terms):
        if candidates := free.get(t):
            j = candidates[np.abs(their_marks[candidates] - our_marks[i]).argmin()]
            if _negligible(ours[:, i] - theirs[:, j], theirs[:, j], slack):
                candidates.remove(j)
                yield j, i


def _in_span(basis: Array, targets: Array, slack: float) -> tuple[Array, Mask]:
    """The weights that make each target from the basis, and whether they make it exactly."""
    if not targets.size:
        return np.zeros((basis.shape[1], 0)), np.zeros(0, dtype=bool)
    constant = constant_column(basis)
    # Centring keeps the digits of a column with a far origin.
    means, target_means = (each.mean(axis=0) * (constant is not None) for each in (basis, targets))
    centred, wanted = np.where(np.ptp(basis, axis=0) == 0, 0.0, basis - means), targets - target_means
    sizes = np.linalg.norm(centred, axis=0)
    sizes[sizes == 0] = 1.0
    weights = np.linalg.lstsq(centred / sizes, wanted, rcond=1e-12)[0] / sizes[:, None]
    exact = _negligible(wanted - centred @ weights, targets, slack)
    if constant is not None:
        weights[constant] += (target_means - means @ weights) / basis[0, constant]
    return weights, exact

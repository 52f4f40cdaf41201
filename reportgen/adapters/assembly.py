"""Makes the job for a fitted object, and refuses options that describe another model."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
import pandas as pd

from reportgen.adapters.fitted import Fitted, ObjectTerm, constant_column
from reportgen.adapters.no_rows import DESIGN_OPTIONS, CannotRefit
from reportgen.adapters.table import ModelTable, is_numeric, numbers
from reportgen.engine.algebra.arrays import Array, Mask
from reportgen.engine.design.coding import code_terms
from reportgen.engine.design.design import INTERCEPT, CodedColumn
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.transforms import with_constants
from reportgen.engine.rows.census import take_census
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.inputs.formula.parser import parse_formula
from reportgen.inputs.formula.terms import SPECIAL_PARTS, Factor, Formula, FormulaTerm, plain_factor
from reportgen.inputs.job import Job, OwnErrors, check, read
from reportgen.inputs.request import Covariance, request_for
from reportgen.record.checks import ReportedValue
from reportgen.record.options import Options

# What the engine would compute from a table, for comparison with a fitted object's own columns.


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
    return _computed([CodedColumn("", "", {with_constants(expression, rows): 1})], rows)[:, 0]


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


# Tells whether the audit's columns are the object's, and how the two sets of coefficients relate.

# Of a column's range: what rounding may leave between two computations of it.
DOUBLE_SLACK = 1e-8
SINGLE_SLACK = 1e-5
_ORIGIN_SLACK = 1e-13  # Of a column's largest value, which matters when it is far from zero.
_RANK_CUTOFF = 1e-12  # Of the largest singular value, for columns of unit length.


@dataclass(frozen=True)
class ColumnMatch:
    """theirs = ours @ weights, and so our coefficients = weights @ theirs, unless some term is wrong."""

    weights: Array  # Our columns × their columns.
    unpaired: list[int]  # Their columns that equal none of ours.
    wrong_terms: set[int]  # Those with a column that the other side cannot make.


def match_columns(ours: ModelMatrix, theirs: ModelMatrix, slack: float, rescalable: bool) -> ColumnMatch:
    """Pairs the equal columns, and expresses the rest of theirs in ours.

    A column of ours that has no equal is wrong, unless the design is `rescalable` and their columns span it.
    """
    pairs = dict(_equal_columns(ours, theirs, slack))
    their_rest = [j for j in range(len(theirs.names)) if j not in pairs]
    our_rest = sorted(set(range(len(ours.names))) - set(pairs.values()))

    weights = np.zeros((len(ours.names), len(theirs.names)))
    weights[list(pairs.values()), list(pairs)] = 1.0
    weights[:, their_rest], we_span = _in_span(ours.values, theirs.values[:, their_rest], slack)
    wrong = [theirs.terms[j] for j, spanned in zip(their_rest, we_span, strict=True) if not spanned]
    if rescalable:
        _, they_span = _in_span(theirs.values, ours.values[:, our_rest], slack)
        wrong += [ours.terms[i] for i, spanned in zip(our_rest, they_span, strict=True) if not spanned]
    else:
        wrong += [ours.terms[i] for i in our_rest]
    return ColumnMatch(weights, their_rest, {term for term in wrong if term is not None})


def is_rounding(difference: Array, values: Array, slack: float) -> Mask:
    """For each column of `values`, whether rounding could explain that column of `difference`."""
    allowed = slack * np.ptp(values, axis=0) + _ORIGIN_SLACK * np.abs(values).max(axis=0)
    return np.abs(difference).max(axis=0) <= allowed


def _equal_columns(ours: ModelMatrix, theirs: ModelMatrix, slack: float) -> Iterator[tuple[int, int]]:
    """Pairs of their column and ours, within each term.

    Equal columns have the same product with a random vector, so only the nearest is compared in full.
    """
    direction = np.random.default_rng(0).normal(size=len(ours.values))
    our_products, their_products = direction @ ours.values, direction @ theirs.values
    unpaired: dict[int | None, list[int]] = {}
    for j, term in enumerate(theirs.terms):
        unpaired.setdefault(term, []).append(j)
    for i, term in enumerate(ours.terms):
        if candidates := unpaired.get(term):
            j = candidates[np.abs(their_products[candidates] - our_products[i]).argmin()]
            if is_rounding(ours.values[:, i] - theirs.values[:, j], theirs.values[:, j], slack):
                candidates.remove(j)
                yield j, i


def _in_span(basis: Array, targets: Array, slack: float) -> tuple[Array, Mask]:
    """The least-squares W in targets ≈ basis @ W, and for each target whether that is exact.

    `basis` is rows × p, `targets` is rows × k, and W is p × k.
    """
    if not targets.size or not basis.size:
        return np.zeros((basis.shape[1], targets.shape[1])), np.count_nonzero(targets, axis=0) == 0
    constant = constant_column(basis)
    if constant is None:
        means, target_means = np.zeros(basis.shape[1]), np.zeros(targets.shape[1])
    else:  # Centring keeps the digits of a column with a far origin.
        means, target_means = basis.mean(axis=0), targets.mean(axis=0)
    centred = np.where(np.ptp(basis, axis=0) == 0, 0.0, basis - means)
    wanted = targets - target_means
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths == 0] = 1.0
    weights = np.linalg.lstsq(centred / lengths, wanted, rcond=_RANK_CUTOFF)[0] / lengths[:, None]
    exact = is_rounding(wanted - centred @ weights, targets, slack)
    if constant is not None:
        weights[constant] += (target_means - means @ weights) / basis[0, constant]
    return weights, exact


# Finds the formula that gives an object's columns, and proves it with the engine's own coding.
#
# A term that the engine does not reproduce enters as the object's ready-made columns.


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


# Makes the job for a fitted object, and refuses options that describe another model.

_DEFAULTS = Options()
# The rank correlation above which a column rises with its input. Even an adstock that keeps 95% of each
# period has about 0.3.
_RISING = 0.2


def assemble(fitted: Fitted, given: Options) -> Job:
    """The job for this object. `given` are the user's options, to which the object's own are added."""
    if not fitted.design.terms:
        raise ReportgenError("The model has no inputs, so there is nothing to audit. Fit it with some.")
    translation = translate(fitted, given.show_levels)
    if fitted.intercept_absorbed:
        translation = replace(translation, names=translation.names[1:], weights=translation.weights[1:])
    formula = replace(
        fitted.special_parts,
        outcome=fitted.outcome,
        terms=translation.terms,
        intercept=fitted.design.intercept,
        offset=fitted.offset,
    )
    formula = _with_instruments(formula, fitted, given.show_levels)
    _check_same_model(fitted, formula, given)
    options = _with_own_options(fitted, given)
    estimates = translation.weights @ fitted.coefficients

    notes, errors = list(fitted.handover.notes), None
    if options.cov == fitted.covariance.cov:
        notes += fitted.covariance.notes
        errors = _own_errors(fitted, translation, estimates)
    notes += _translation_notes(translation)
    if left_out := _mask_unfitted_rows(fitted, formula, options):
        outcome = fitted.outcome.columns()[0]
        notes.append(f"Complete rows that the model left out ({left_out:,}) count as lacking {outcome}.")

    handover = replace(
        fitted.handover,
        reported=tuple(map(ReportedValue, translation.names, estimates.tolist())),
        errors=errors,
        notes=tuple(notes),
        aliases=_aliases(fitted, translation),
    )
    job = Job(fitted.table, formula, options, handover, on_new_rows=fitted.on_new_rows)
    check(job)
    return job


def _with_instruments(formula: Formula, fitted: Fitted, show_levels: Collection[str]) -> Formula:
    """An input is instrumented unless the first stage spans it. What else that has are the instruments."""
    design, first = fitted.design, fitted.instruments
    if first is None:
        return formula
    _, is_exogenous = _in_span(first.matrix, design.matrix, DOUBLE_SLACK)
    if is_exogenous.all():
        return formula
    _, is_input = _in_span(design.matrix[:, is_exogenous], first.matrix, DOUBLE_SLACK)
    instrumented = {
        ours: theirs.columns
        for ours, theirs in zip(formula.terms, design.terms, strict=True)
        if not is_exogenous[list(theirs.columns)].any()
    }
    others = [set(term.inputs) for term in formula.terms if term not in instrumented]
    is_shared = any(set(term.inputs) <= other for term in instrumented for other in others)
    if is_shared or sum(map(len, instrumented.values())) < np.count_nonzero(~is_exogenous):
        raise CannotRefit("the audit cannot refit a model that instruments only a part of an input")
    terms = translate(replace(fitted, design=first), show_levels).terms
    instruments = tuple(
        ours
        for ours, theirs in zip(terms, first.terms, strict=True)
        if not is_input[list(theirs.columns)].all()
    )
    if not instruments:
        raise CannotRefit("the audit cannot refit a model whose only instrument is a constant")
    return replace(formula, instrumented=tuple(term.name for term in instrumented), instruments=instruments)


def _own_errors(fitted: Fitted, translation: Translation, estimates: Array) -> OwnErrors | None:
    """The covariance of W·b is W·V·Wᵀ, where V is that of the object's coefficients b."""
    own, weights = fitted.covariance, translation.weights
    if own.matrix is None or not np.isfinite(own.matrix).all():
        return None
    return OwnErrors(translation.names, estimates, weights @ own.matrix @ weights.T, own.df)


def _translation_notes(translation: Translation) -> Iterator[str]:
    if translation.ready_made:
        yield f"These terms are audited as the model coded them: {', '.join(translation.ready_made)}."
    if translation.redundant:
        yield (
            "These columns of the model add nothing to its others, as happens when a level has no rows, and "
            f"were folded into them: {', '.join(translation.redundant)}."
        )


def _aliases(fitted: Fitted, translation: Translation) -> dict[str, str]:
    """An input that the model has only as one changed column, such as Adstock(tv), may stand for it."""
    if fitted.formula:  # Its author named the terms, and so knows what to call them.
        return {}
    terms_with = Counter(name for term in translation.terms for name in term.inputs)
    aliases = {}
    for ours, theirs in zip(translation.terms, fitted.design.terms, strict=True):
        name = ours.inputs[0]
        is_only_column = len(ours.inputs) == 1 and terms_with[name] == 1 and ours.name in translation.names
        if is_only_column and ours.name != name:
            values = fitted.design.matrix[:, theirs.columns[0]]
            if _rises_with(fitted.table, name, values):
                aliases[name] = ours.name
    return aliases


def _rises_with(table: ModelTable, name: str, values: Array) -> bool:
    """Whether the sign of the column's coefficient is that of the input's effect. For 1 / x it is not."""
    if name not in table.columns or not is_numeric(table.columns[name]):
        return False
    ranks = pd.DataFrame({"input": numbers(table.on_fitted_rows(name)), "column": values}).rank()
    return bool(ranks.corr().iloc[0, 1] > _RISING)


def _mask_unfitted_rows(fitted: Fitted, formula: Formula, options: Options) -> int:
    """Blanks the outcome of complete rows that the object dropped, so that the audit drops them too.

    Gives their number. They arise where a function, such as a logarithm, made a value missing.
    """
    table = fitted.table
    stray = np.ones(table.length, dtype=bool)
    stray[table.fitted] = False
    for key in request_for(formula, (), options).required:
        if name := table.find(key):
            stray &= table.columns[name].notna().to_numpy()
    if stray.any():
        outcome = fitted.outcome.columns()[0]
        table.columns[outcome] = table.columns[outcome].astype(float).mask(stray)
    return int(stray.sum())


def _with_own_options(fitted: Fitted, given: Options) -> Options:
    own = {
        "family": fitted.family,
        "link": fitted.link,
        "weights": fitted.weights,
        "freq_weights": fitted.freq_weights,
        "offset": fitted.offset.name() if fitted.offset else None,
        "cov": fitted.covariance.cov,
        **dict.fromkeys(DESIGN_OPTIONS),
        **fitted.other_options,
    }
    asked = {option: getattr(given, option) for option in own} | {"cov": str(Covariance.parse(given.cov))}
    cov_is_open = fitted.covariance.cov == _DEFAULTS.cov or fitted.covariance.matrix is None
    if cov_is_open and asked["cov"] != _DEFAULTS.cov:
        own["cov"] = asked["cov"]
    for option, value in own.items():
        was_given = asked[option] != getattr(_DEFAULTS, option)
        if was_given and _comparable(asked[option]) != _comparable(value):
            raise _contradiction(option, asked[option], value)
    return msgspec.structs.replace(given, **own)


def _check_same_model(fitted: Fitted, formula: Formula, given: Options) -> None:
    if given.outcome and _comparable(given.outcome) != _comparable(fitted.outcome):
        raise _contradiction("outcome", given.outcome, fitted.outcome.name())
    names = [term.name for term in formula.terms]
    if given.inputs and set(given.inputs) != set(names):
        raise _contradiction("inputs", ", ".join(given.inputs), ", ".join(names))
    is_own_text = _comparable(given.formula) == _comparable(fitted.formula)
    if given.formula and not is_own_text and not _describes(parse_formula(given.formula), formula):
        raise _contradiction("formula", given.formula, str(formula))


def _describes(asked: Formula, own: Formula) -> bool:
    """Whether they are one model, in whatever order. The offset need not be repeated."""

    def terms(formula: Formula) -> set[frozenset[str]]:
        return {frozenset(_comparable(factor.name) for factor in term.factors) for term in formula.terms}

    return (
        _comparable(asked.outcome) == _comparable(own.outcome)
        and _comparable(asked.offset or own.offset) == _comparable(own.offset)
        and asked.intercept == own.intercept
        and terms(asked) == terms(own)
        and set(asked.instrumented) == set(own.instrumented)
        and all(getattr(asked, part) == getattr(own, part) for part in SPECIAL_PARTS)
    )


def _comparable(value: object) -> str:
    """Its text, without what differs between two spellings of the same thing."""
    text = value.name() if isinstance(value, Expression) else str(value or "")
    return "".join(text.replace("np.", "").replace("`", "").split())


def _contradiction(option: str, asked: str, own: str | None) -> ReportgenError:
    has = f"'{own}'" if own else "none"
    return ReportgenError(
        f"{option}='{asked}' contradicts the fitted model, which has {has}. Leave the option out, or audit "
        "the table in place of the fitted model."
    )

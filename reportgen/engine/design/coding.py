"""Terms as columns: treatment coding of categories, and each column as a product of atoms."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from reportgen.engine.design.atoms import indicator, is_false
from reportgen.engine.design.design import Category, CodedColumn
from reportgen.engine.design.transforms import orthogonal_polynomials, spline_columns, with_constants
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.expressions import COMPARISONS, Expression, power
from reportgen.inputs.formula.parser import MAX_DEGREE
from reportgen.inputs.formula.terms import Factor, Formula

MAX_COLUMNS = 2_000
MAX_LEVELS = 1_000


def is_category(factor: Factor, rows: Rows) -> bool:
    name = factor.bare_column
    return name is not None and (factor.kind == "category" or rows.columns[name].kind == "category")


def is_logical(factor: Factor, rows: Rows) -> bool:
    """Whether it is true or false. R and patsy code such a factor as a category of those two levels."""
    source = factor.expressions[0]
    while source.operation == "I" and source.text == "I":  # as.numeric() makes it a number.
        (source,) = source.operands
    is_boolean = source.operation == "column" and rows.columns[source.text].kind == "boolean"
    return factor.kind == "plain" and (is_boolean or source.operation in COMPARISONS)


def inputs_of(factor: Factor) -> tuple[str, ...]:
    """The inputs that a factor is about: those of each thing multiplied in it."""
    if factor.kind == "block":
        return factor.inputs
    return tuple(
        dict.fromkeys(name for atom in atoms_of(factor.expressions[0]) for name in inputs_of_atom(atom))
    )


def atoms_of(expression: Expression) -> list[Expression]:
    """The things that are multiplied in an expression."""
    _, powers = _monomial(expression)
    return list(powers) or [expression]


def inputs_of_atom(atom: Expression) -> tuple[str, ...]:
    """Its column. An atom that mixes several, such as price / cpi, is itself the input."""
    while len(atom.operands) == 1:  # log(price / cpi) is about price / cpi.
        (atom,) = atom.operands
    return atom.columns() if len(atom.columns()) < 2 else (atom.label(),)


def code_terms(
    formula: Formula, rows: Rows, named: Mapping[str, Category] | None = None
) -> list[list[CodedColumn]]:
    """Each term's columns. A category keeps its reference level only where the model needs it.

    `named` says what to call each level. Without it, levels go by their own names.
    """
    categories = {factor for factor in formula.factors if is_category(factor, rows)}
    shown = {factor: named[str(factor.bare_column)].shown_as if named else {} for factor in categories}
    whole = {
        factor: _levels(factor, rows, shown[factor]) if factor in categories else _numbers(factor, rows)
        for factor in formula.factors
    }
    # Where it needs only one level, a logical factor is simply its column of 0 and 1.
    flags = {factor: whole[factor] for factor in formula.factors if is_logical(factor, rows)}
    whole |= {factor: _false_and_true(flag) for factor, (flag,) in flags.items()}

    def columns_of(factor: Factor, without_reference: bool) -> list[CodedColumn]:
        if not without_reference:
            return whole[factor]
        return flags[factor] if factor in flags else _contrasts(factor, rows, shown[factor])

    spanned: set[frozenset[Factor]] = {frozenset()} if formula.intercept else set()
    coded, width = [], int(formula.intercept)
    for term in formula.terms:
        columns: list[CodedColumn] = []
        for coding in _codings(term.factors, {*categories, *flags}, spanned):
            choices = [columns_of(factor, coding[factor]) for factor in term.factors if factor in coding]
            width += math.prod(map(len, choices))
            if width > MAX_COLUMNS:
                raise ReportgenError(
                    f"With {term.name}, the model has more than the limit of {MAX_COLUMNS:,} columns. "
                    "Merge rare levels, or use fewer interactions."
                )
            columns += (_product(pieces[::-1]) for pieces in product(*choices[::-1]))
        coded.append(columns)
    return coded


def _codings(
    factors: Sequence[Factor], categories: set[Factor], spanned: set[frozenset[Factor]]
) -> list[dict[Factor, bool]]:
    """The products that add what earlier terms do not span; True marks a category without its reference.

    This is the rule of patsy and formulaic: a product with a category's contrasts, and the same
    product without that category, together make the product with all its levels.
    """
    numbers = [factor for factor in factors if factor not in categories]
    optional = [factor for factor in factors if factor in categories]
    codings: list[dict[Factor, bool]] = []
    for size in range(len(optional) + 1):
        for chosen in combinations(optional, size):
            if (key := frozenset([*numbers, *chosen])) not in spanned:
                spanned.add(key)
                codings.append(dict.fromkeys(numbers, False) | dict.fromkeys(chosen, True))
    while absorbed := next(_absorbable(codings), None):
        shorter, longer, factor = absorbed
        codings.remove(shorter)
        longer[factor] = False
    return codings


def _absorbable(
    codings: list[dict[Factor, bool]],
) -> Iterator[tuple[dict[Factor, bool], dict[Factor, bool], Factor]]:
    for shorter, longer in combinations(codings, 2):
        extra = longer.items() - shorter.items()
        if len(longer) == len(shorter) + 1 and len(extra) == 1:
            factor, reduced = extra.pop()
            if reduced:
                yield shorter, longer, factor


def _ordered_levels(factor: Factor, rows: Rows) -> Sequence[str]:
    """The levels that occur, in the order in which the formula lists them if it does."""
    name = str(factor.bare_column)
    levels = rows.levels(name)
    if not factor.levels:
        return levels
    listed = dict.fromkeys(_as_in_data(name, level, rows) for level in factor.levels)
    if unlisted := [level for level in levels if level not in listed]:
        raise ReportgenError(
            f"'{name}' has the level '{unlisted[0]}', which {factor.name} does not list. Add it to the "
            "levels, or take its rows out of the data."
        )
    return [level for level in listed if level in levels]


def _as_in_data(name: str, level: str, rows: Rows) -> str:
    """A level may go by its number, and R spells those of booleans TRUE and FALSE."""
    code = rows.layout.code_of(name, level)
    if code is not None:
        return rows.levels(name)[code]
    return level.capitalize() if level in ("TRUE", "FALSE") else level


def _reference(factor: Factor, levels: Sequence[str], rows: Rows) -> str:
    name, reference = str(factor.bare_column), factor.reference
    if reference is None:
        return levels[0]
    if isinstance(reference, str):
        if _as_in_data(name, reference, rows) not in levels:
            raise ReportgenError(f"'{name}' has no level '{reference}'. {suggestion(reference, levels)}")
        return _as_in_data(name, reference, rows)
    if reference > len(levels):
        raise ReportgenError(
            f"{factor.name} asks for level number {reference}, and '{name}' has {len(levels):,}. "
            f'To name a level, put it in quotes: ref = "{levels[-1]}".'
        )
    chosen = levels[reference - 1]
    # R sorts text by the rules of its locale, which may or may not put capitals first.
    in_dictionary_order = sorted(levels, key=str.casefold)[reference - 1]
    if not factor.levels and list(levels) == sorted(levels) and chosen != in_dictionary_order:
        raise ReportgenError(
            f"In {factor.name}, level number {reference} is '{chosen}' or '{in_dictionary_order}', "
            f'depending on how R sorts capitals. Name the level: ref = "{chosen}".'
        )
    return chosen


def _levels(factor: Factor, rows: Rows, shown: Mapping[str, str]) -> list[CodedColumn]:
    name = str(factor.bare_column)
    levels = _ordered_levels(factor, rows)
    if len(levels) > MAX_LEVELS:
        raise ReportgenError(
            f"'{name}' has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. "
            "If it is an identifier, leave it out; otherwise merge rare levels."
        )
    return [
        CodedColumn(
            f"{factor.name}[{shown.get(level, level)}]",
            f"{name}: {shown.get(level, level)}",
            {indicator(name, level): 1},
            true_name=f"{factor.true_name or factor.name}[{level}]",
        )
        for level in levels
    ]


def _contrasts(factor: Factor, rows: Rows, shown: Mapping[str, str]) -> list[CodedColumn]:
    name = str(factor.bare_column)
    levels = _ordered_levels(factor, rows)
    reference = _reference(factor, levels, rows)
    if len(levels) == 1:  # It stays, as a constant column, so that the audit names it.
        return _levels(factor, rows, shown)
    against = shown.get(reference, reference)
    return [
        CodedColumn(
            f"{factor.name}[T.{shown.get(level, level)}]",
            f"{name}: {shown.get(level, level)} against {against}",
            {indicator(name, level): 1},
            contrast=(name, shown.get(level, level), against),
            true_name=f"{factor.true_name or factor.name}[T.{level}]",
        )
        for level in levels
        if level != reference
    ]


def _false_and_true(flag: CodedColumn) -> list[CodedColumn]:
    (atom,) = flag.powers
    return [
        CodedColumn(f"{flag.name}[{level}]", f"{flag.label}: {level}", {test: 1})
        for level, test in (("False", is_false(atom)), ("True", atom))
    ]


def _numbers(factor: Factor, rows: Rows) -> list[CodedColumn]:
    source = factor.expressions[0]
    if factor.kind == "block":
        return [CodedColumn(each.text, each.text, {each: 1}) for each in factor.expressions]
    values = with_constants(source, rows)
    if factor.spline:
        return [
            CodedColumn(f"{factor.name}[{number}]", f"{source.label()}, spline column {number}", {basis: 1})
            for number, basis in enumerate(spline_columns(factor, values, rows), start=1)
        ]
    if factor.kind != "polynomial":
        return [replace(_as_product(factor.name, factor.label, values), true_name=factor.true_name)]
    if factor.raw:
        labels = [source.label(), *(power(source, order).label() for order in range(2, factor.degree + 1))]
        return [
            _as_product(f"{factor.name}[{order}]", label, power(values, order))
            for order, label in enumerate(labels, start=1)
        ]
    return [
        CodedColumn(f"{factor.name}[{order}]", f"{source.label()}, degree {order}", {polynomial: 1})
        for order, polynomial in enumerate(orthogonal_polynomials(values, factor.degree, rows), start=1)
    ]


def _as_product(name: str, label: str, expression: Expression) -> CodedColumn:
    """A column as a product of atoms, so that they can be centred. If it is none, it is one atom."""
    multiple, powers = _monomial(expression)
    if not (powers and sum(powers.values()) <= MAX_DEGREE and 0 < abs(multiple) < math.inf):
        multiple, powers = 1.0, Counter([expression])
    return CodedColumn(name, label, powers, multiple)


def _monomial(node: Expression) -> tuple[float, Counter[Expression]]:
    if node.operation == "number":
        return node.number, Counter()
    if node.operation in ("I", "negative", "*", "/", "**"):
        multiple, powers = _monomial(node.operands[0])
        if len(node.operands) == 1:
            return -multiple if node.operation == "negative" else multiple, powers
        other, other_powers = _monomial(node.operands[1])
        if node.operation == "*":
            return multiple * other, powers + other_powers
        if node.operation == "/" and other and not other_powers:
            return multiple / other, powers
        if node.operation == "**" and not other_powers and other in range(1, MAX_DEGREE + 1):
            raised = Counter({atom: exponent * int(other) for atom, exponent in powers.items()})
            return float(np.power(multiple, other)), raised
    return 1.0, Counter([node])


def _product(pieces: Sequence[CodedColumn]) -> CodedColumn:
    if len(pieces) == 1:
        return pieces[0]
    return CodedColumn(
        ":".join(piece.name for piece in pieces),
        " × ".join(f"({piece.label})" if ": " in piece.label else piece.label for piece in pieces),
        sum((Counter(piece.powers) for piece in pieces), Counter()),
        math.prod(piece.multiple for piece in pieces),
        true_name=":".join(piece.true_name or piece.name for piece in pieces),
    )

"""Builds a design in two steps: the raw columns from the formula, then the working ones from their means."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.atoms import indicator, is_false, level_test
from reportgen.engine.design.coding import code_terms, inputs_of, is_category
from reportgen.engine.design.design import (
    INTERCEPT,
    Category,
    CodedColumn,
    Design,
    DesignTerm,
    Extent,
    Stored,
    inputs_behind,
)
from reportgen.engine.design.one_input import OneInput
from reportgen.engine.design.recipe import Recipe, Rounding, ShiftedPower, WorkingColumn
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.inputs.formula.terms import Formula, FormulaTerm
from reportgen.record.model import TermKind

# Centres atoms before they are multiplied, wherever that leaves the model the same.
#
# (x − m)² = x² − 2m·x + m² is a sum of the model's own columns when the model has x and a constant. The
# engine works on such columns, so a far origin costs no digits and coding causes no overlap.

Monomial = frozenset[tuple[int, int]]  # Each atom's index, with its power.
Combination = dict[int, float]
MAX_EXPANSION = 4_096


@dataclass(frozen=True)
class CentredColumns:
    """How the working columns relate to the raw ones."""

    centred: Sequence[frozenset[int]]  # For each column, the atoms that are centred in it.
    built_from: Sequence[frozenset[int]]  # The raw columns in each working column.
    to_raw: Array  # working = raw @ to_raw, so raw coefficients = to_raw @ working coefficients.
    to_working: Array  # raw = working @ to_working


def uncentred(count: int) -> CentredColumns:
    """For a model that spans no constant, whose working columns are the raw ones."""
    return CentredColumns(
        [frozenset()] * count, [frozenset([j]) for j in range(count)], np.eye(count), np.eye(count)
    )


def centre(
    monomials: Sequence[Monomial],
    multiples: Sequence[float],
    means: Array,
    siblings: Mapping[int, Sequence[int]],
) -> CentredColumns:
    """Centres every atom of every column that can be.

    Column j is multiples[j] × monomials[j], and column 0 is the constant. `means` are the atoms'.
    `siblings` gives a level's indicator those of all its category's levels.
    """
    expander = _Expander(monomials, multiples, means, siblings)
    count = len(monomials)
    to_raw, to_working = np.eye(count), np.eye(count)
    centred: list[frozenset[int]] = [frozenset()] * count
    built_from = [frozenset([j]) for j in range(count)]
    lowest_order_first = sorted(range(count), key=lambda j: sum(power for _, power in monomials[j]))
    for j in lowest_order_first:
        lower: Combination = {}
        for atom, _ in sorted(monomials[j]):
            found = expander.lower_terms(monomials[j], centred[j] | {atom})
            if found is not None:
                centred[j], lower = centred[j] | {atom}, found
        built_from[j] |= set(lower)
        for i, weight in lower.items():
            to_raw[i, j] = weight * multiples[j]
            to_working[:, j] -= to_raw[i, j] * to_working[:, i]
    return CentredColumns(centred, built_from, to_raw, to_working)


class _Expander:
    """Multiplies out centred monomials by the binomial theorem."""

    def __init__(
        self,
        monomials: Sequence[Monomial],
        multiples: Sequence[float],
        means: Array,
        siblings: Mapping[int, Sequence[int]],
    ) -> None:
        self._means, self._siblings = means, siblings
        self._columns: dict[Monomial, Combination] = {}
        for j, monomial in enumerate(monomials):
            self._columns.setdefault(monomial, {j: 1 / multiples[j]})

    def lower_terms(self, monomial: Monomial, centred: frozenset[int]) -> Combination | None:
        """What centring these atoms adds to the monomial, in raw columns. None if the model lacks one."""
        fixed = [(atom, power) for atom, power in monomial if atom not in centred]
        varied = [(atom, power) for atom, power in sorted(monomial) if atom in centred]
        if math.prod(power + 1 for _, power in varied) > MAX_EXPANSION:
            return None
        added: Combination = {}
        for kept in product(*(range(power + 1) for _, power in varied)):
            pairs = list(zip(varied, kept, strict=True))
            lower = frozenset([*fixed, *((atom, left) for (atom, _), left in pairs if left)])
            if lower == monomial:
                continue
            columns = self._in_columns(lower)
            if columns is None:
                return None
            weight = math.prod(
                math.comb(power, left) * (-self._means[atom]) ** (power - left)
                for (atom, power), left in pairs
            )
            _add(added, columns, weight)
        return added

    def _in_columns(self, monomial: Monomial) -> Combination | None:
        if monomial in self._columns:
            return self._columns[monomial]
        for atom, power in sorted(monomial):
            # A reference level's indicator is 1 less those of the other levels.
            rest = monomial - {(atom, power)}
            others = [rest | {(other, 1)} for other in self._siblings.get(atom, ()) if other != atom]
            known = others and all(other in self._columns for other in others)
            if known and (whole := self._in_columns(rest)) is not None:
                columns = dict(whole)
                for other in others:
                    _add(columns, self._columns[other], -1.0)
                return columns
        return None


def _add(total: Combination, more: Combination, weight: float) -> None:
    for key, value in more.items():
        total[key] = total.get(key, 0.0) + weight * value


# Builds a design in two steps: the raw columns from the formula, then the working ones from their means.


@dataclass(frozen=True)
class RawColumns:
    """A formula's columns, before their means are known. Column 0 is the constant."""

    formula: Formula
    stored: Mapping[str, Stored]
    columns: Sequence[CodedColumn]
    terms: Sequence[DesignTerm]
    atoms: Sequence[Expression]
    categories: Mapping[str, Category]
    to_measure: Sequence[Expression]  # The atoms, and the columns of numbers that they are made from.


@dataclass(frozen=True)
class BuiltDesign:
    design: Design
    recipe: Recipe
    rounding: Array  # The rounding error of one value of each working column.


def raw_columns(found: OneInput, rows: Rows, categories: Mapping[str, Category]) -> RawColumns:
    formula = found.formula
    columns = [CodedColumn(INTERCEPT, INTERCEPT, {})]
    terms = []
    for term, coded in zip(formula.terms, code_terms(formula, rows, categories), strict=True):
        if not coded:
            raise ReportgenError(f"The term {term.name} adds no column to the terms before it. Remove it.")
        terms.append(_with_stored(_describe(term, coded, len(columns), rows), found.stored))
        columns += coded
    _refuse_doubled([each.name for each in columns])
    _refuse_doubled([term.name for term in terms])
    atoms = list(dict.fromkeys(atom for each in columns for atom in each.powers))
    numbers = [column(key) for key in rows.request.keys_of(formula) if rows.columns[key].kind != "category"]
    return RawColumns(
        formula, found.stored, columns, terms, atoms, categories, list(dict.fromkeys([*numbers, *atoms]))
    )


def _describe(term: FormulaTerm, coded: Sequence[CodedColumn], first_column: int, rows: Rows) -> DesignTerm:
    kind: TermKind = "compound"
    category = None
    if len(term.factors) == 1:
        if is_category(term.factors[0], rows):
            kind, category = "category", term.factors[0].bare_column
        elif len(coded) == 1:
            kind = "number"
    inputs = tuple(dict.fromkeys(name for factor in term.factors for name in inputs_of(factor)))
    order = sum(coded[-1].powers.values())
    precoded = any(factor.kind == "block" for factor in term.factors)
    if precoded:
        order = max(order, len(inputs))
    columns = tuple(range(first_column, first_column + len(coded)))
    return DesignTerm(term.name, term.label, kind, inputs, term.inputs, columns, order, category, precoded)


def _with_stored(term: DesignTerm, stored: Mapping[str, Stored]) -> DesignTerm:
    """A stored square or product makes it a higher-order term of the inputs behind it."""
    own = [stored[name] for name in term.inputs if name in stored]
    if not own:
        return term
    inputs = inputs_behind(term.inputs, stored)
    extra = sum(each.order - 1 for each in own)
    order = max(term.order + extra, len(inputs)) if extra else len(inputs)
    return replace(term, inputs=inputs, order=order, precoded=True, stored=True)


def _refuse_doubled(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ReportgenError(f"Two parts of the model would be named '{name}'. Rename that column.")
        seen.add(name)


def build_design(
    raw: RawColumns, rows: Rows, extents: Mapping[Expression, Extent], centred: bool
) -> BuiltDesign:
    """The working columns are centred if asked, which is right only when the model spans a constant."""
    index_of = {atom: index for index, atom in enumerate(raw.atoms)}
    means = np.array([extents[atom].mean for atom in raw.atoms])
    monomials = [
        frozenset((index_of[atom], power) for atom, power in each.powers.items()) for each in raw.columns
    ]
    multiples = [each.multiple for each in raw.columns]
    siblings = _siblings(index_of, rows)
    centring = centre(monomials, multiples, means, siblings) if centred else uncentred(len(raw.columns))

    working = []
    for multiple, monomial, shifted in zip(multiples, monomials, centring.centred, strict=True):
        pieces = (ShiftedPower(a, means[a] if a in shifted else 0.0, power) for a, power in sorted(monomial))
        working.append(WorkingColumn(multiple, tuple(pieces)))
    recipe = Recipe(raw.atoms, working)

    design = Design(
        formula=raw.formula,
        stored=raw.stored,
        columns=raw.columns,
        terms=raw.terms,
        category_factors=frozenset(factor for factor in raw.formula.factors if is_category(factor, rows)),
        categories=raw.categories,
        extents=extents,
        centred=centred,
        to_raw=centring.to_raw,
        to_working=centring.to_working,
        quantities=centring.to_raw,
        dependants=_dependants(raw.terms, centring),
        without_margins=_without_margins(raw, monomials, centring, siblings) if centred else [],
    )
    return BuiltDesign(design, recipe, _rounding_errors(recipe, Rounding(extents, rows.columns)))


def _siblings(index_of: Mapping[Expression, int], rows: Rows) -> dict[int, list[int]]:
    """For each level's indicator, those of all its category's levels. One that is not an atom is −1."""
    category_of = {}
    for atom, index in index_of.items():
        test = level_test(atom)
        if test and atom.operation == "==":
            category_of[index] = test[0]
    indicators = {
        name: [index_of.get(indicator(name, level), -1) for level in rows.levels(name)]
        for name in set(category_of.values())
    }
    siblings = {index: indicators[name] for index, name in category_of.items() if index in indicators[name]}
    for atom, true in index_of.items():  # A logical factor that is coded with both its levels.
        if (false := index_of.get(is_false(atom))) is not None:
            siblings[false] = siblings[true] = [false, true]
    return siblings


def _dependants(terms: Sequence[DesignTerm], centring: CentredColumns) -> list[frozenset[int]]:
    term_of = {j: t for t, term in enumerate(terms) for j in term.columns}
    dependants: list[set[int]] = [set() for _ in terms]
    for j, t in term_of.items():
        for source in centring.built_from[j] - {0}:
            dependants[term_of[source]].add(t)
    for t, term in enumerate(terms):
        if term.stored:
            for s, lower in enumerate(terms):
                if term.is_built_on(lower):
                    dependants[s].add(t)
    return [frozenset(each) for each in dependants]


def _without_margins(
    raw: RawColumns, monomials: Sequence[Monomial], centring: CentredColumns, indicators: Collection[int]
) -> list[int]:
    """Products that could not be centred. Their meaning changes with their inputs' origins."""

    def lacks_margin(j: int) -> bool:
        left_raw = [
            raw.atoms[a] for a, _ in monomials[j] if a not in centring.centred[j] and a not in indicators
        ]
        return len(monomials[j]) > 1 and not all(map(level_test, left_raw))

    return [t for t, term in enumerate(raw.terms) if any(map(lacks_margin, term.columns))]


def _rounding_errors(recipe: Recipe, rounding: Rounding) -> Array:
    errors = []
    for multiple, pieces in recipe.columns:
        factors = [(recipe.atoms[piece.atom], piece.shift, piece.power) for piece in pieces]
        errors.append(abs(multiple) * rounding.of_product(factors))
    return np.array(errors)

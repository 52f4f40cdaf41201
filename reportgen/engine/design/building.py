"""Builds a design in two steps: the raw columns from the formula, then the working ones from their means."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.atoms import indicator, is_false, level_test
from reportgen.engine.design.centring import CentredColumns, Monomial, centre, uncentred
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
from reportgen.engine.design.recipe import Recipe, ShiftedPower, WorkingColumn
from reportgen.engine.design.rounding import Rounding
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.terms import Formula, FormulaTerm
from reportgen.record.model import TermKind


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

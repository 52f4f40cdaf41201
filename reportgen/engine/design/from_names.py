"""The design of a model that has no rows, from the names of its coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.engine.algebra.fit import Factored
from reportgen.engine.design.atoms import indicator
from reportgen.engine.design.design import INTERCEPT, Category, CodedColumn, Design, DesignTerm, Extent
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import NamedTerm
from reportgen.inputs.formula.expressions import Expression, column, parse_expression
from reportgen.inputs.formula.terms import Formula
from reportgen.record.model import FEWEST_QUOTED_ROWS, TermKind

UNKNOWN_REFERENCE = "the reference level"


def design_from_names(
    formula: Formula,
    named: Sequence[NamedTerm],
    factored: Factored,
    references: Mapping[str, str],
    has_intercept: bool,
) -> Design:
    """`factored` is the root of the information, and `references` are the reference levels that are known."""
    columns, terms, categories = [CodedColumn(INTERCEPT, INTERCEPT, {})], [], {}
    for term in named:
        category = term.inputs[0] if term.is_category else None
        places = tuple(range(len(columns), len(columns) + len(term.columns)))
        if category:
            reference = references.get(category, UNKNOWN_REFERENCE)
            levels = (reference, *(str(pieces[0].level) for pieces in term.columns.values()))
            categories[category] = Category(levels, levels, (FEWEST_QUOTED_ROWS,) * len(levels), {})
            columns += _contrasts(term, category, reference)
        else:
            columns += _ready_coded(term)
        is_number = len(places) == 1 and len(term.pieces) == 1
        kind: TermKind = "category" if category else "number" if is_number else "compound"
        terms.append(
            DesignTerm(
                term.name, term.label, kind, term.inputs, term.inputs, places, term.order, category, True
            )
        )
    identity = np.eye(len(columns))
    return Design(
        formula=formula,
        stored={},
        columns=columns,
        terms=terms,
        category_factors=frozenset(),
        categories=categories,
        extents={
            atom: _extent(factored, j, has_intercept)
            for j, coded in enumerate(columns)
            for atom in coded.powers
        },
        centred=True,
        to_raw=identity,
        to_working=identity,
        quantities=identity,
        dependants=[
            frozenset(t for t, other in enumerate(terms) if other is term or other.is_built_on(term))
            for term in terms
        ],
        without_margins=[],
        intercept_absorbed=not has_intercept,
    )


def _contrasts(term: NamedTerm, category: str, reference: str) -> list[CodedColumn]:
    levels = {name: str(pieces[0].level) for name, pieces in term.columns.items()}
    return [
        CodedColumn(
            name,
            f"{category}: {level} against {reference}",
            {indicator(category, level): 1},
            contrast=(category, level, reference),
        )
        for name, level in levels.items()
    ]


def _ready_coded(term: NamedTerm) -> list[CodedColumn]:
    return [
        CodedColumn(name, " × ".join(piece.label for piece in pieces), {_atom(name): 1})
        for name, pieces in term.columns.items()
    ]


def _atom(name: str) -> Expression:
    """A function such as log(x) is kept as one, so that sentences can speak of x."""
    try:
        parsed = parse_expression(name, "coefficient")
    except ReportgenError:
        return column(name)
    return parsed if len(parsed.operands) == 1 and parsed.columns() else column(name.strip("`"))


def _extent(factored: Factored, j: int, has_intercept: bool) -> Extent:
    """Its ends are unknown, unless the column has the variance of a flag."""
    mean = factored.columns[0, j] / factored.columns[0, 0]
    flag = Extent(mean, 0.0, 1.0)
    if has_intercept and flag.is_two_valued(factored.variance(factored.columns[:, j])):
        return flag
    return Extent(mean, np.nan, np.nan)

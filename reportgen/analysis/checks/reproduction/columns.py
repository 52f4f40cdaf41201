"""Writes the column that a reported coefficient multiplies as a combination of the model's columns.

A category's indicators add up to 1. So once its first level is written as 1 less the others, every
product has one expansion in monomials, whichever reference level or contrasts it was written with.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.checks.reproduction.model import FLAG_LEVELS, ModelColumns, Operand, Product
from reportgen.engine.algebra.arrays import Array

ROUNDING = 1e-9  # The weights are contrasts' values, which are of the order of 1.

Monomial = tuple[tuple[str, str], ...]  # Sorted pairs of a variable and, for an indicator, its level.
Expansion = Mapping[Monomial, float]


@dataclass(frozen=True)
class LocatedRows:
    """Where the table's rows lie among the model's columns. A row in neither field lies outside them."""

    own: dict[int, int]  # Row -> the model's column that it is.
    combined: dict[int, Array]  # Row -> its weights on the model's columns.


def locate(products: Mapping[int, Product], model: ModelColumns) -> LocatedRows:
    """`products` hold only numbers, levels and scores. Of two rows with one column, the first has it."""
    own_expansions = [_expand(product, model) for product in model.products]
    column_with = {frozenset(expansion.items()): j for j, expansion in enumerate(own_expansions)}
    variable_sets = {_variables(product) for product in model.products}
    own, others, seen = {}, {}, set()
    for row, product in products.items():
        variables = _variables(product)
        categories = [operand.variable for operand in product if operand.variable in model.categories]
        if len(set(categories)) < len(categories) or not any(variables <= each for each in variable_sets):
            continue  # It is no term of the model, and its expansion could be vast.
        expansion = _expand(product, model)
        identity = frozenset(expansion.items())
        if identity in seen:
            continue
        seen.add(identity)
        if identity in column_with:
            own[row] = column_with[identity]
        else:
            others[row] = expansion
    return LocatedRows(own, _combinations(others, own_expansions) if others else {})


def _combinations(wanted: Mapping[int, Expansion], own: Sequence[Expansion]) -> dict[int, Array]:
    """Solves A w = b for each wanted expansion b, where A holds the model's. Keeps the exact solutions."""
    monomials = dict.fromkeys(monomial for expansion in own for monomial in expansion)
    line_of = {monomial: line for line, monomial in enumerate(monomials)}
    wanted = {row: expansion for row, expansion in wanted.items() if expansion.keys() <= line_of.keys()}
    ours, theirs = _matrix(own, line_of), _matrix(list(wanted.values()), line_of)
    weights = np.linalg.lstsq(ours, theirs)[0].astype(float)
    exact = np.abs(ours @ weights - theirs).max(axis=0) < ROUNDING
    weights[np.abs(weights) < ROUNDING] = 0.0
    return {row: weights[:, k] for k, row in enumerate(wanted) if exact[k]}


def _matrix(expansions: Sequence[Expansion], line_of: Mapping[Monomial, int]) -> Array:
    matrix = np.zeros((len(line_of), len(expansions)))
    for j, expansion in enumerate(expansions):
        matrix[[line_of[monomial] for monomial in expansion], j] = list(expansion.values())
    return matrix


def _variables(product: Iterable[Operand]) -> frozenset[str]:
    return frozenset(operand.variable for operand in product)


def _expand(product: Product, model: ModelColumns) -> Expansion:
    expansion: Expansion = {(): 1.0}
    for operand in product:
        multiplied: dict[Monomial, float] = defaultdict(float)
        for factor, share in _expand_operand(operand, model).items():
            for monomial, weight in expansion.items():
                multiplied[tuple(sorted(monomial + factor))] += weight * share
        expansion = multiplied
    if model.intercept_absorbed and product:
        expansion = {monomial: weight for monomial, weight in expansion.items() if monomial}
    return {monomial: weight for monomial, weight in expansion.items() if abs(weight) > ROUNDING}


def _expand_operand(operand: Operand, model: ModelColumns) -> Expansion:
    variable = operand.variable
    if operand.kind == "number":
        return {((variable, FLAG_LEVELS[1] if variable in model.flags else ""),): 1.0}
    scores = dict(operand.scores) if operand.kind == "scored" else {operand.level: 1.0}
    levels = model.levels(variable)
    if len(levels) == 1 or levels[0] not in scores:
        return {((variable, level),): score for level, score in scores.items()}
    base = scores[levels[0]]
    return {(): base} | {((variable, level),): scores.get(level, 0.0) - base for level in levels[1:]}

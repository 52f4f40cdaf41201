"""What the check knows of the audited model, as plain values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.inference import Errors
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import CodedColumn, Design
from reportgen.engine.model import FittedModel
from reportgen.inputs.formula.expressions import COMPARISONS, Expression
from reportgen.inputs.formula.parser import MAX_DEGREE
from reportgen.inputs.formula.terms import Factor
from reportgen.inputs.job import Handover
from reportgen.record.options import ColumnLabel

FLAG_LEVELS = ("0", "1")

ShownLevels = Mapping[tuple[str, str], str]
OperandKind = Literal[
    "number",  # The variable itself.
    "level",  # 1 at `level`, and otherwise 0.
    "scored",  # The value in `scores` at each level.
    "effect",  # 1 at `level`, and -1 at the level that the table leaves out.
    "numbered",  # R's contrast `number`. Its name does not tell which kind of contrast it is.
    "code",  # The level that Stata stores as `number`, where the data have no stored codes.
    "polynomial",  # These three are column `number` of one of R's contrast matrices.
    "helmert",
    "sum",
]


class Operand(NamedTuple):
    """One factor of the product that a coefficient multiplies."""

    variable: str
    kind: OperandKind = "number"
    level: str = ""
    number: int = 0
    scores: tuple[tuple[str, float], ...] = ()


Product = tuple[Operand, ...]
"""Sorted, with an operand repeated for each power. The intercept's is empty."""


@dataclass(frozen=True)
class ModelColumns:
    """The model's coefficients, and the variables that they are made of."""

    names: tuple[str, ...]
    products: tuple[Product, ...]  # What each coefficient multiplies. No two are the same.
    categories: Mapping[str, tuple[str, ...]]  # Each category's levels.
    flags: frozenset[str]  # Numbers from 0 to 1, which other programs may name as categories.
    codes: Mapping[str, Mapping[str, str]]  # For a labelled column, each level's stored code.
    shown: ShownLevels  # For each (column, level) that is hidden, what stands for it, such as "no. 3".
    intercept_absorbed: bool = False  # Fixed effects, thresholds or a baseline take up any constant.
    absorbed: Mapping[str, int] = field(default_factory=dict)  # How many levels each fixed effect has.
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # SPSS prints these for the names.
    outcomes: tuple[str, ...] = ()  # The outcome's name, and its labels.

    def levels(self, variable: str) -> tuple[str, ...]:
        """The levels of a category or of a flag."""
        return self.categories.get(variable, FLAG_LEVELS)

    def label(self, variable: str, level: str) -> str:
        """The level as a report may print it."""
        return self.shown.get((variable, level), level)


@dataclass(frozen=True)
class RefitFigures:
    """The refit's p coefficients, of which r combinations are determined.

    Whitened coordinates are those in which the model's weighted columns are orthonormal.
    """

    estimates: Array  # p. Where columns are aliased, one of the many solutions.
    null_directions: Array  # p × d: changes in the coefficients that leave the fit as it is.
    whitened: Array  # p × r: each coefficient as weights on the whitened coordinates.
    scale: float  # The classical variance of one whitened coordinate. NaN for a perfect fit.
    covariance: Array | None  # r × r, in whitened coordinates. None if it is the classical one.
    overdispersion: float | None  # The factor by which claims widen the variances, if they do.
    solver_error: float  # What the author's solver may leave in one whitened coordinate.
    gradient_error: Array  # r × k: how far each gradient that the solver ignores moves those coordinates.
    iterative: bool
    penalised: bool


# Takes the plain values that the check needs out of the fitted model.

LEAST_SCALE = 1e-3  # Of the fitted values' spread. It stands in for the residual error of a perfect fit.
ROUNDING = 1e-13  # Of the fitted values' length.


def columns_of(design: Design, labels: Mapping[str, ColumnLabel]) -> ModelColumns:
    """The model's coefficients as products of its variables."""
    formula = design.formula
    category_factors = design.category_factors
    categories, codes, flags = {}, {}, set()
    for factor in formula.factors:
        source = factor.expressions[0]
        if factor in category_factors:
            levels = design.categories[source.text].levels
            listed = [level for level in factor.levels if level in levels]
            categories[source.text] = tuple(dict.fromkeys([*listed, *levels]))
            if stored := design.categories[source.text].stored_codes:
                codes[source.text] = stored
        elif _is_comparison(source) or (factor.bare_column and design.extents[source].runs_from_0_to_1):
            flags.add(factor.name)

    products: dict[str, Product] = {design.columns[0].name: ()} if 0 in design.coefficient_columns else {}
    for term, coded_term in zip(formula.terms, design.terms, strict=True):
        for coded in (design.columns[j] for j in coded_term.columns):
            operands: list[Operand] = []
            for factor in term.factors:
                if factor in category_factors:
                    operands += _levels_in(coded, factor)
                else:
                    operands += _numbers_in(coded, factor)
            products[coded.name] = tuple(sorted(operands))
    # Two spellings of one product, such as a:b and I(a * b), can be told apart only by their names.
    counts = Counter(products.values())
    distinct = tuple(each if counts[each] == 1 else (Operand(name),) for name, each in products.items())
    shown = {
        (name, level): number
        for name, category in design.categories.items()
        for level, number in category.shown_as.items()
        if level != number
    }
    labelled = {
        name: (each.label, f"{each.label} ({each.unit})") if each.unit else (each.label,)
        for name, each in labels.items()
        if each.label
    }
    outcome = formula.outcome.label() if formula.outcome else ""
    absorbed = [name for factor in formula.absorbed for name in factor.columns]
    return ModelColumns(
        tuple(products),
        distinct,
        categories,
        frozenset(flags),
        codes,
        shown,
        design.intercept_absorbed,
        absorbed={name: len(design.categories[name].levels) for name in absorbed},
        labels=labelled,
        outcomes=(outcome, *labelled.get(outcome, ())),
    )


def figures_of(model: FittedModel, errors: Errors, handover: Handover) -> RefitFigures:
    """The refit's coefficients and their uncertainty, in the order of `columns_of`."""
    fit, design, inputs = model.full, model.design, model.design_qr.factored
    quantities = design.quantities[list(design.coefficient_columns)]

    slack = max(handover.solver_slack, model.solver_slack)
    predictor = fit.factored.columns @ fit.coefficients
    least_scale = LEAST_SCALE * lengths(predictor[1:]) / np.sqrt(fit.factored.observations)
    solver_error = slack * np.fmax(np.sqrt(errors.own.scale), least_scale) + ROUNDING * lengths(predictor)
    gradients = handover.gradient_slack * lengths(inputs.columns, axis=0) * np.sqrt(inputs.mass)

    return RefitFigures(
        estimates=quantities @ fit.coefficients,
        null_directions=fit.along_null(quantities),
        whitened=quantities @ fit.whitener,
        scale=errors.own.scale,
        covariance=errors.own.matrix,
        overdispersion=errors.overdispersion,
        solver_error=float(solver_error),
        gradient_error=(fit.whitener.T * gradients)[:, gradients > 0],
        iterative=not model.scale.quadratic,
        penalised=bool(handover.penalty),
    )


def _is_comparison(expression: Expression) -> bool:
    return expression.operation == "I" and expression.operands[0].operation in COMPARISONS


def _levels_in(coded: CodedColumn, factor: Factor) -> Iterator[Operand]:
    """The level of this category in the column. A product of categories can have columns with none."""
    for atom in coded.powers:
        test = level_test(atom)
        if test and test[0] == factor.bare_column:
            yield Operand(test[0], "level", test[1])


def _numbers_in(coded: CodedColumn, factor: Factor) -> list[Operand]:
    """What a factor that is no category contributes to the column."""
    if factor.kind == "block":
        return [Operand(each.text) for each in factor.expressions if each in coded.powers]
    if factor.kind == "plain":
        return [Operand(name) for name in _multiplied(factor.expressions[0]) or [factor.name]]
    numbered = re.search(rf"{re.escape(factor.name)}\[\d+\]", coded.name)  # Such as poly(x, 2)[1].
    return [Operand(numbered[0] if numbered else factor.name)]


def _multiplied(expression: Expression) -> list[str] | None:
    """I(a * b ** 2) is a, b and b. None if the expression is not a product of columns and functions."""
    operation, operands = expression.operation, expression.operands
    if operation == "I":
        return _multiplied(operands[0])
    if operation == "*":
        left, right = map(_multiplied, operands)
        return left + right if left and right else None
    if operation == "**":
        base, exponent = _multiplied(operands[0]), operands[1]
        if not base or exponent.operation != "number":
            return None
        highest = MAX_DEGREE // len(base)
        return base * int(exponent.number) if exponent.number in range(1, highest + 1) else None
    is_function = len(operands) == 1 and operation != "negative"
    return [expression.name()] if operation == "column" or is_function else None

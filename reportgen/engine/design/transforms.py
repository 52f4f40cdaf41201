"""Transforms that need all the rows. Each is replaced by plain arithmetic with its constants filled in."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.triangle import Triangle
from reportgen.engine.design.atoms import number
from reportgen.engine.design.evaluation import check_texts, evaluate
from reportgen.engine.design.moments import measure
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import COLUMN_FUNCTIONS, Expression

_SINGULAR = 1e-11  # Of the constant's length: a polynomial with less has too few distinct values.


def settled(node: Expression, rows: Rows) -> Expression:
    """The expression with center(), scale() and standardize() replaced. Each takes two passes."""
    check_texts(node, rows)
    return _settled(node, rows)


def without_rescaling(node: Expression) -> Expression:
    """The expression with x for each center(x), scale(x) and standardize(x) that is a whole factor of it."""
    if node.operation in COLUMN_FUNCTIONS:
        return without_rescaling(node.operands[0])
    if node.operation in ("I", "*", "**"):
        return replace(node, operands=tuple(map(without_rescaling, node.operands)))
    return node


def _settled(node: Expression, rows: Rows) -> Expression:
    if not node.operands:
        return node
    node = replace(node, operands=tuple(_settled(operand, rows) for operand in node.operands))
    if node.operation not in COLUMN_FUNCTIONS:
        return node
    source = node.operands[0]
    middle, half_range, root = _legendre_factor(source, 1, rows)
    centred = Expression("-", (source, number(middle + half_range * root[0, 1] / root[0, 0])))
    if node.operation == "center":
        return centred
    # R's scale() divides by the sample standard deviation, and patsy's standardize() by the population's.
    degrees = rows.observations - 1 if node.operation == "scale" else rows.observations
    spread = half_range * abs(root[1, 1]) / np.sqrt(max(degrees, 1))
    return Expression("/", (centred, number(spread or 1.0)))


def orthogonal_polynomials(source: Expression, degree: int, rows: Rows) -> list[Expression]:
    """The columns of R's poly(): orthonormal, with positive leading coefficients.

    With P the Legendre polynomials of the values scaled to [−1, 1], and P = QR, they are Q = PR⁻¹.
    """
    middle, half_range, root = _legendre_factor(source, degree, rows)
    diagonal = np.diag(root)
    if np.abs(diagonal).min() < _SINGULAR * abs(diagonal[0]):
        raise ReportgenError(
            f"poly({source.name()}, {degree}) needs more than {degree} distinct values. Lower the degree."
        )
    coefficients = np.linalg.inv(root) * np.sign(diagonal)
    scaled = _onto_unit_range(source, middle, half_range)
    return [
        Expression("legendre", (scaled, *map(number, coefficients[: order + 1, order])))
        for order in range(1, degree + 1)
    ]


def _onto_unit_range(source: Expression, middle: float, half_range: float) -> Expression:
    return Expression("/", (Expression("-", (source, number(middle))), number(half_range or 1.0)))


def _legendre_factor(source: Expression, degree: int, rows: Rows) -> tuple[float, float, Array]:
    """The middle and half range of the values, and the triangular factor of their Legendre basis."""
    moments = rows.sweep(partial(measure, Vectorised([source])), "Settling transforms")
    low, high = moments.range.low[0], moments.range.high[0]
    middle, half_range = (high + low) / 2, (high - low) / 2
    probe = partial(_legendre_triangle, _onto_unit_range(source, middle, half_range), degree)
    return middle, half_range, rows.sweep(probe, "Settling transforms", degree + 1).square()


def _legendre_triangle(scaled: Expression, degree: int, block: Block) -> Triangle:
    values = np.broadcast_to(evaluate(scaled, block), len(block))
    basis = np.polynomial.legendre.legvander(values, degree).T.astype(float)
    return Triangle.of(basis if block.count is None else basis * np.sqrt(block.count))

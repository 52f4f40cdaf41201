"""Transforms that need all the rows. Each is replaced by plain arithmetic with its constants filled in."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Triangle
from reportgen.engine.design.atoms import call, number
from reportgen.engine.design.evaluation import Vectorised, all_values, check_texts, evaluate, measure
from reportgen.engine.rows.census import take_census
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import COLUMN_FUNCTIONS, Expression, column
from reportgen.inputs.formula.terms import Factor, Formula, FormulaTerm, Spline
from reportgen.inputs.tables.base import Data

_SINGULAR = 1e-11  # Of the constant's length: a polynomial with less has too few distinct values.


def with_constants(node: Expression, rows: Rows) -> Expression:
    """The expression with center(), scale() and standardize() replaced. Each takes two passes."""
    check_texts(node, rows)
    return _with_constants(node, rows)


def without_rescaling(node: Expression) -> Expression:
    """The expression with x for each center(x), scale(x) and standardize(x) that is a whole factor of it."""
    if node.operation in COLUMN_FUNCTIONS:
        return without_rescaling(node.operands[0])
    if node.operation in ("I", "*", "**"):
        return replace(node, operands=tuple(map(without_rescaling, node.operands)))
    return node


def _with_constants(node: Expression, rows: Rows) -> Expression:
    if not node.operands:
        return node
    node = replace(node, operands=tuple(_with_constants(operand, rows) for operand in node.operands))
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


# The bases of R's ns() and bs(), so that coefficients match those of a fit in R.
#
# Each column is a combination of B-splines (de Boor, 1978), and becomes an expression that holds its knots
# and its weights. `evaluation.py` computes it.

SHOVE = 1 / 8  # Of the way to the next knot: how far R moves a knot that falls on a boundary.


def spline_columns(factor: Factor, source: Expression, rows: Rows) -> list[Expression]:
    """`source` is the factor's expression, with its transforms settled."""
    spline = factor.spline
    assert spline is not None
    values, counts = _every_value(factor, source, rows)
    low, high = spline.boundary or (values[0], values[-1])
    inner = np.array(spline.knots)
    if not spline.knots and spline.inner_knots:
        inside = (low <= values) & (values <= high)
        inner = _inside(_quantiles(values[inside], counts[inside], spline.inner_knots), low, high)
    if not (low < high and ((low < inner) & (inner < high)).all()):
        problem = "has a knot outside" if spline.knots else "finds too few distinct values for its knots in"
        raise ReportgenError(
            f"{factor.name} {problem} the range of {factor.expressions[0].name()}, which is {low:g} to"
            f" {high:g}. Give fewer degrees of freedom, or knots inside that range."
        )
    knots = np.concatenate([[low] * (spline.degree + 1), np.sort(inner), [high] * (spline.degree + 1)])
    operation = "natural_spline" if spline.natural else "b_spline"
    return [call(operation, source, spline.degree, *knots, *weights) for weights in _weights(spline, knots)]


def _every_value(factor: Factor, source: Expression, rows: Rows) -> tuple[Array, Array]:
    """Sorted, with each one's count. R places knots before it drops the rows that lack another column."""
    counted_by = rows.request.freq_weights
    keys = rows.request.keys_of(Formula(None, (FormulaTerm((factor,)),)))
    required = (*keys, counted_by) if counted_by else keys
    request = replace(rows.request, required=required, weights=None)
    every_row = take_census(Data(rows.columns, rows.parts_as_read), request, rows.runner).rows
    values, counts = all_values([source, column(counted_by) if counted_by else call("I", 1)], every_row)
    if not np.isfinite(values).any():  # The pass that checks the values names the row.
        return np.array([0.0, 1.0]), np.ones(2)
    order = np.argsort(values)
    order = order[np.isfinite(values[order])]
    return values[order], counts[order]


def _quantiles(values: Array, counts: Array, number: int) -> Array:
    """Evenly spaced ones, of R's default type 7. The values are sorted, and each stands for its count."""
    if not values.size:
        return np.full(number, np.nan)
    ends = np.cumsum(counts)
    places = (ends[-1] - 1) * np.arange(1, number + 1) / (number + 1)
    below, above = (
        values[np.searchsorted(ends, at, side="right")] for at in (np.floor(places), np.ceil(places))
    )
    return below + (places - np.floor(places)) * (above - below)


def _inside(knots: Array, low: float, high: float) -> Array:
    """Heaped values can put a quantile on a boundary."""
    knots = knots.copy()
    if (knots > low).any():
        knots[knots == low] += SHOVE * (knots[knots > low].min() - low)
    if (knots < high).any():
        knots[knots == high] -= SHOVE * (high - knots[knots < high].max())
    return knots


def _weights(spline: Spline, knots: Array) -> Array:
    """Columns × B-splines. The first B-spline is left out, because the model has its own intercept.

    A natural spline has no curvature at either boundary. As in R, its columns are the last ones of the
    Q of those two constraints.
    """
    from scipy.interpolate import BSpline  # It is slow to import, and few models need it.

    each_alone = np.eye(len(knots) - spline.degree - 1)
    if not spline.natural:
        return each_alone[1:]
    curvature = BSpline(knots, each_alone, spline.degree)(knots[[0, -1]], nu=2)[:, 1:]
    # Adding zero makes −0 into 0, whose sign would otherwise turn a reflection round.
    return np.linalg.qr(curvature.T + 0.0, mode="complete")[0][:, 2:].T @ each_alone[1:]

"""The values of expressions on the rows, and their means and ranges."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, slices, total
from reportgen.engine.design.atoms import level_test
from reportgen.engine.rows.hashes import row_hashes
from reportgen.engine.rows.sweep import Block, Range, Rows
from reportgen.engine.structure import Grouping
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.expressions import ROW_FUNCTIONS, Expression

# An expression's values on a block of rows.


def _legendre(values: Array, *coefficients: float) -> Array:
    return np.asarray(np.polynomial.legendre.legval(values, coefficients), dtype=float)


def _natural_cubic(values: Array, first: Array, second: Array, last: Array) -> Array:
    """d(first) − d(second), for d(k) = ((x − k)₊³ − (x − last)₊³)/(last − k): a column of a natural spline.

    See Hastie, Tibshirani and Friedman (2009), equation 5.4. Above the last knot the cubes cancel to a
    straight line, which is added as one, so that far values lose no digits.
    """
    curve = _cube_between(values, first, last)
    curve -= _cube_between(values, second, last)
    line = values.clip(last, np.inf)
    line -= last
    line *= 3 * (second - first)
    return np.add(curve, line, out=curve)


def _cube_between(values: Array, knot: Array, last: Array) -> Array:
    """(x − knot)₊³/(last − knot), with x held at the last knot."""
    beyond = values.clip(knot, last)
    beyond -= knot
    cube = np.square(beyond)
    cube *= beyond
    cube *= 1 / (last - knot)
    return cube


def _ramp(values: Array, low: Array, high: Array) -> Array:
    """It rises between two values, and is level elsewhere."""
    ramp = values.clip(low, high)
    ramp -= (low + high) / 2
    return ramp


def _remainder(whole: Array, divisor: Array) -> Array:
    """Exact for whole numbers, and many times as quick as np.mod."""
    return whole - divisor * np.floor(whole / divisor)


def _b_spline(values: Array, degree: float, *knots_and_weights: float, natural: bool = False) -> Array:
    """A weighted sum of B-splines. Past a boundary it is a line if natural, and else its last polynomial."""
    from scipy.interpolate import BSpline  # It is slow to import, and few models need it.

    order = int(degree) + 1
    knots, weights = np.split(np.array(knots_and_weights), [(len(knots_and_weights) + order) // 2])
    curve = BSpline.construct_fast(knots, weights, order - 1)
    inside = np.clip(values, knots[0], knots[-1])
    if natural and (inside != values).any():
        return np.asarray(curve(inside) + (values - inside) * curve(inside, nu=1))
    return np.asarray(curve(values))


def _month_of(days: Array) -> Array:
    """Months since 1970, from days since then."""
    return (
        np.floor(days)
        .astype(np.int64)
        .astype("datetime64[D]")
        .astype("datetime64[M]")
        .astype(np.int64)
        .astype(float)
    )


def _first_day(months: Array) -> Array:
    """The reverse of `_month_of`."""
    return (
        months.astype(np.int64).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64).astype(float)
    )


# Their operands may be arrays of any shapes that broadcast.
CELL_BY_CELL: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ROW_FUNCTIONS},
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "negative": np.negative,
    "I": np.asarray,
    # The engine's own, which no formula can name.
    "natural_cubic": _natural_cubic,
    "ramp": _ramp,
    "month_of": _month_of,
    "first_day": _first_day,
    "//": np.floor_divide,
    "%": _remainder,
    "floor": np.floor,
    "round": np.rint,
    "filled": lambda values, filler: np.where(np.isfinite(values), values, filler),
}
# These take single numbers after their first operand.
_CURVES: dict[str, Callable[..., Any]] = {
    "legendre": _legendre,
    "bin": lambda values, *edges: np.searchsorted(edges, values, side="right"),
    "b_spline": _b_spline,
    "natural_spline": partial(_b_spline, natural=True),
}
_OPERATIONS = CELL_BY_CELL | _CURVES


def evaluate(node: Expression, block: Block, curves: dict[Expression, Array] | None = None) -> Array:
    """One value for each row or, for a constant, a single one.

    Curves are slow to evaluate, so expressions that share one may share the values that `curves` collects.
    """
    if node.operation == "column":
        return block[node.text]
    if node.operation == "number":
        return np.asarray(node.number)
    if node.operation == "position":
        return block.positions.astype(float)
    if node.operation == "content":
        return row_hashes(block, block.layout.request.required).astype(float)
    if test := level_test(node):
        return (block.has_level(*test) == (node.operation == "==")).astype(float)
    operands = (evaluate(operand, block, curves) for operand in node.operands)
    if curves is None or node.operation not in _CURVES:
        return np.asarray(_OPERATIONS[node.operation](*operands), dtype=float)
    if node not in curves:
        curves[node] = np.asarray(_CURVES[node.operation](*operands), dtype=float)
    return curves[node]


def group_codes(grouping: Grouping, block: Block) -> Indices:
    """Each row's group. NumPy sorts NaN last, so rows that lack a value fall in the last one."""
    values = evaluate(grouping.source, block)
    order = np.argsort(values)  # Values in order are found three times as fast, sorting included.
    codes = np.empty(len(values), dtype=np.intp)
    codes[order] = np.searchsorted(grouping.edges, values[order], side="right") - 1
    return codes


def check_texts(node: Expression, rows: Rows) -> None:
    """Quoted text can only be compared with a column that has it as a level."""
    if test := level_test(node):
        name, level = test
        if rows.layout.code_of(name, level) is None:
            raise ReportgenError(f"'{name}' has no level '{level}'. {suggestion(level, rows.levels(name))}")
    elif node.operation == "text":
        raise ReportgenError(
            f"The formula has the text '{node.text}' where a number belongs. Put a column's name in "
            "backticks, or compare a column with a level: I(region == 'North')."
        )
    else:
        for operand in node.operands:
            check_texts(operand, rows)


def not_finite(node: Expression, block: Block, at: int) -> ReportgenError:
    """Names the innermost part of an expression that has no finite value in the row at this index."""

    def value(part: Expression) -> float:
        return float(np.broadcast_to(evaluate(part, block), len(block))[at])

    row = f"row {block.numbers[at]:,}"
    if not level_test(node):
        for operand in node.operands:
            if not np.isfinite(value(operand)):
                return not_finite(operand, block, at)
    if node.operation == "column":
        return ReportgenError(
            f"Column '{node.text}' is infinite in {row}. Correct the value, or leave it empty."
        )
    if node.operation == "/":
        return ReportgenError(f"{node.name()} divides by zero in {row}. Correct the row, or change the term.")
    mend = "Correct the row"
    if node.operation.startswith("log"):
        mend = "It needs a positive number (log1p allows zeros)"
    source = node.operands[0]
    return ReportgenError(
        f"{node.name()} has no finite value in {row}, where {source.name()} is {value(source):g}. {mend}."
    )


# The values of many expressions on a block of rows, in few calls to NumPy.
#
# Threads wait for each other at every such call, so fifty small ones cost far more than one large one.

FEWEST_TOGETHER = 4
MOST_TOGETHER = 24  # The temporaries of more would not stay in the processor's cache.

Lines = Callable[[Block], Array]  # Expressions × rows, or anything that broadcasts to that.


class Vectorised:
    """Called on a block, it gives expressions × rows. The result may be a view, and must not be changed.

    Neighbours of one *form*, which differ only in their columns and numbers, are evaluated together.
    """

    def __init__(self, expressions: Sequence[Expression]) -> None:
        runs = list(_runs(expressions))
        self.expressions = expressions
        self._places = slices([len(run) for run in runs])
        self._runs = [_together(run) if len(run) > 1 else run[0] for run in runs]

    def __call__(self, block: Block) -> Array:
        shape = len(self.expressions), len(block)
        curves: dict[Expression, Array] = {}
        lines = (
            evaluate(run, block, curves) if isinstance(run, Expression) else run(block) for run in self._runs
        )
        if len(self._runs) == 1:
            return np.broadcast_to(next(lines), shape).astype(float, copy=False)
        values = np.empty(shape)
        for place, own in zip(self._places, lines, strict=True):
            values[place] = own
        return values


def _runs(expressions: Sequence[Expression]) -> Iterator[list[Expression]]:
    for form, neighbours in groupby(expressions, _form):
        run, most = list(neighbours), MOST_TOGETHER
        if form is None or len(run) < FEWEST_TOGETHER:
            most = 1
        elif form == "column":  # They need no temporaries.
            most = len(run)
        for start in range(0, len(run), most):
            yield run[start : start + most]


def _form(node: Expression) -> Hashable:
    """The tree of operations without its leaves' names. None if some part cannot be done cell by cell."""
    if node.operation in ("column", "number"):
        return node.operation
    operands = tuple(map(_form, node.operands))
    return (node.operation, operands) if node.operation in CELL_BY_CELL and all(operands) else None


def _together(nodes: Sequence[Expression]) -> Lines:
    """For nodes of one form. One that is there twice is evaluated once."""
    operation = nodes[0].operation
    if operation == "number":
        return partial(_constant, np.array([[node.number] for node in nodes]))
    place_of = {node: k for k, node in enumerate(dict.fromkeys(nodes))}
    if len(place_of) == 1:  # Its one line broadcasts.
        return partial(evaluate, nodes[0])
    if len(place_of) < len(nodes):
        return partial(_repeated, _together(list(place_of)), [place_of[node] for node in nodes])
    if operation == "column":
        return partial(Block.lines, keys=tuple(node.text for node in nodes))
    operands = [_together(each) for each in zip(*(node.operands for node in nodes), strict=True)]
    return partial(_applied, operation, operands)


def _constant(values: Array, block: Block) -> Array:
    return values


def _repeated(distinct: Lines, places: Sequence[int], block: Block) -> Array:
    return distinct(block)[places]


def _applied(operation: str, operands: Sequence[Lines], block: Block) -> Array:
    return np.asarray(CELL_BY_CELL[operation](*(each(block) for each in operands)), dtype=float)


# Means and ranges of expressions over all the rows. This pass also refuses what is not finite.

LARGEST, SMALLEST = 1e70, 1e-70  # Fourth powers of a column's length must stay within a double.


def out_of_range(name: str) -> ReportgenError:
    return ReportgenError(
        f"The values of {name} are too large or too small to work with. Change their units."
    )


class Moments(NamedTuple):
    mass: float
    sums: Array
    range: Range

    @property
    def means(self) -> Array:
        """Clipped, so that a constant's mean is the constant to the last bit."""
        return np.clip(self.sums / self.mass, self.range.low, self.range.high)


def all_values(expressions: Sequence[Expression], rows: Rows) -> Array:
    """Expressions × rows, in memory."""
    return rows.gathered(Vectorised(expressions), len(expressions))


def measure(measured: Vectorised, block: Block) -> Moments:
    values, expressions = measured(block), measured.expressions
    extent = Range.of(values)
    finite = np.isfinite(extent.low) & np.isfinite(extent.high)
    if not finite.all():
        first = int(finite.argmin())
        raise not_finite(expressions[first], block, int(np.isfinite(values[first]).argmin()))
    too_large = np.maximum(-extent.low, extent.high) > LARGEST
    if too_large.any():
        raise out_of_range(expressions[int(too_large.argmax())].name())
    mass = len(block) if block.mass is None else block.mass.sum()
    return Moments(mass, total(values, block.mass), extent)

"""How the model's columns change when one input moves and all others stay at their averages.

A column is a product of atoms. Those that hold the input are worked out at each of its values, and the
rest are replaced by their means. The difference of two such rows of columns is a linear combination of
the coefficients, so it has an interval like any other estimate.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, total
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Design
from reportgen.engine.design.evaluation import Vectorised, evaluate
from reportgen.engine.design.one_input import recover
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Comparison, InputComparisons
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.record.model import FEWEST_QUOTED_ROWS

MOST_LEVELS = 30  # Of a category: the commonest.
CURVE_POINTS = 25
CURVE_REACH = 3.0  # In standard deviations from the mean.
NO_LEVEL = "none"  # The name for the rows in which no dummy of a stored set is 1.
_SEPARATORS = "_.:=[]- "  # Around a level, in the name of a stored dummy.


class _Spread(NamedTuple):
    mean: float
    deviation: float


def compare_values(
    design: Design, rows: Rows, sample: Rows, inputs: Mapping[str, Sequence[int]]
) -> list[InputComparisons]:
    """`inputs` come with their terms. One whose columns came ready made cannot be moved, and is left out."""
    dummies = {name: _dummies_of(design, name) for name in inputs}
    numbers = [name for name in inputs if column(name) in design.extents]
    spreads = _spreads(design, rows, [*numbers, *(each for members in dummies.values() for each in members)])
    found = []
    for name, terms in inputs.items():
        moved = _Input(design, name, terms)
        if not moved.is_traceable:
            continue
        if dummies[name]:
            sizes = {each: round(spreads[each].mean * rows.observations) for each in dummies[name]}
            found.append(_stored_levels(moved, sizes, rows.observations))
        elif name in numbers:
            found.append(_number(moved, spreads[name], sample))
        elif name in design.categories:
            found.append(_levels(moved))
    return [each for each in found if each.steps]


@dataclass(frozen=True)
class _Input:
    design: Design
    name: str
    terms: Sequence[int]

    def holds(self, atom: Expression) -> bool:
        return self.name in self.design.inputs_behind(atom.columns())

    @property
    def atoms(self) -> set[Expression]:
        """Those that hold the input."""
        columns = self.design.columns_of(self.terms)
        return {atom for j in columns for atom in self.design.columns[j].powers if self.holds(atom)}

    @property
    def degree(self) -> int:
        """The most times that the input's atoms are multiplied in any column."""
        columns = (self.design.columns[j] for j in self.design.columns_of(self.terms))
        return max(sum(power for atom, power in each.powers.items() if self.holds(atom)) for each in columns)

    @property
    def is_traceable(self) -> bool:
        """Whether every column is made from the input, and takes it as a number or else as a category."""
        columns = (self.design.columns[j] for j in self.design.columns_of(self.terms))
        if not all(any(map(self.holds, each.powers)) for each in columns):
            return False
        if all(map(level_test, self.atoms)):
            return column(self.name) not in self.design.extents
        parts = (node for atom in self.atoms for node in atom.walk())
        return all(len(atom.columns()) == 1 for atom in self.atoms) and not any(map(level_test, parts))

    def quantities(self, values: Callable[[Expression], Array], count: int) -> Array:
        """Values × working coefficients. `values` gives an atom that holds the input, at each of them."""
        columns = self.design.columns_of(self.terms)
        raw = np.ones((len(columns), count))
        for line, j in zip(raw, columns, strict=True):
            line *= self.design.columns[j].multiple
            for atom, power in self.design.columns[j].powers.items():
                line *= (values(atom) if self.holds(atom) else self.design.extents[atom].mean) ** power
        return raw.T @ self.design.to_raw[columns]


def _dummies_of(design: Design, name: str) -> list[str]:
    """The stored columns of 0 and 1 that stand for the levels of this input, if it is such a set."""
    is_set = column(name) not in design.extents and name not in design.categories
    return [each for each, stored in design.stored.items() if is_set and stored.inputs == (name,)]


def _spreads(design: Design, rows: Rows, names: Sequence[str]) -> dict[str, _Spread]:
    """Each column's mean and standard deviation over the observations, in one pass."""
    if not names:
        return {}
    columns = [column(name) for name in names]
    centres = np.array([design.extents[each].mean for each in columns])
    sums, squares = rows.sweep(
        partial(_sums_about, Vectorised(columns), centres), "Measuring inputs", len(columns)
    )
    shifts = sums / rows.observations
    deviations = np.sqrt(np.maximum(squares / rows.observations - shifts**2, 0.0))
    return {name: _Spread(*each) for name, *each in zip(names, centres + shifts, deviations, strict=True)}


def _sums_about(columns: Vectorised, centres: Array, block: Block) -> tuple[Array, Array]:
    values = columns(block) - centres[:, None]
    return total(values, block.count), total(values**2, block.count)


def _levels(moved: _Input) -> InputComparisons:
    category = moved.design.categories[moved.name]

    def values(atom: Expression) -> Array:
        tested = (level_test(atom) or ("", ""))[1]
        return np.array([(level == tested) == (atom.operation == "==") for level in category.levels], float)

    return _against_commonest(moved, category.shown, category.sizes, values)


def _stored_levels(moved: _Input, sizes: Mapping[str, int], observations: int) -> InputComparisons:
    """The rows with no dummy at 1 are one more level."""
    stem = moved.name.removesuffix("*")
    names = [*(each.removeprefix(stem).strip(_SEPARATORS) or each for each in sizes), NO_LEVEL]

    def values(atom: Expression) -> Array:
        return np.array([each == atom.text for each in (*sizes, None)], float)

    return _against_commonest(moved, names, [*sizes.values(), observations - sum(sizes.values())], values)


def _against_commonest(
    moved: _Input, names: Sequence[str], sizes: Sequence[int], values: Callable[[Expression], Array]
) -> InputComparisons:
    """A level of very few rows is left out, because its effect would give their outcomes away."""
    by_size = sorted(range(len(names)), key=lambda level: -sizes[level])[:MOST_LEVELS]
    base, *others = by_size
    lines = moved.quantities(values, len(names))
    steps = [
        Comparison(names[base], names[level], lines[level] - lines[base])
        for level in sorted(others)
        if sizes[level] >= FEWEST_QUOTED_ROWS
    ]
    return InputComparisons(moved.name, steps)


def _number(moved: _Input, spread: _Spread, sample: Rows) -> InputComparisons:
    design, (mean, deviation) = moved.design, spread
    extent = design.extents[column(moved.name)]
    stored = {name for atom in moved.atoms for name in atom.columns()} - {moved.name}
    try:
        functions = {name: recover(name, design.stored[name].inputs, sample) for name in stored}
    except ReportgenError:  # Its stored columns cannot be worked out at other values.
        return InputComparisons(moved.name, [])
    if not deviation:
        return InputComparisons(moved.name, [])

    def atom_values(points: Array, atom: Expression) -> Array:
        at = {moved.name: points}
        for name in functions.keys() & atom.columns():
            means = {each: design.extents[column(each)].mean for each in functions[name].bases}
            others = {each: np.full(len(points), value) for each, value in means.items()}
            at[name] = functions[name].values(others | {moved.name: points})
        return evaluate(atom, cast(Block, at))  # An atom of numbers asks a block for nothing but its columns.

    def compared(pairs: Sequence[tuple[float, float]]) -> list[Comparison]:
        lines = moved.quantities(partial(atom_values, np.ravel(pairs)), 2 * len(pairs))
        return [Comparison(*pair, lines[2 * k + 1] - lines[2 * k]) for k, pair in enumerate(pairs)]

    # Only a column of two values has so large a variance for its mean and its ends.
    if math.isclose(deviation**2, (mean - extent.low) * (extent.high - mean), rel_tol=NEGLIGIBLE):
        return InputComparisons(moved.name, compared([(extent.low, extent.high)]))
    low, high = _drawn_range(extent.low, extent.high, spread)
    step = float(f"{min(deviation, high - low):.2g}")
    middle = min(max(mean - step / 2, low), high - step)
    starts = [middle, *(start for start in (middle - step, middle + step) if low <= start <= high - step)]
    steps = compared([(start, start + step) for start in starts])
    points = np.linspace(low, high, CURVE_POINTS)
    if moved.degree == 1 and all(_is_straight(atom_values(points, atom)) for atom in moved.atoms):
        return InputComparisons(moved.name, steps[:1])
    return InputComparisons(moved.name, steps, compared([(mean, point) for point in points.tolist()]))


def _drawn_range(lowest: float, highest: float, spread: _Spread) -> tuple[float, float]:
    """The values that the curve covers. Its ends are rounded inwards, so that neither is one row's value."""
    unit = 10.0 ** math.floor(math.log10(spread.deviation / 2))
    low = max(lowest, spread.mean - CURVE_REACH * spread.deviation)
    high = min(highest, spread.mean + CURVE_REACH * spread.deviation)
    return unit * math.ceil(low / unit), unit * math.floor(high / unit)


def _is_straight(values: Array) -> bool:
    """Whether values at evenly spaced points lie on a line."""
    return bool(np.abs(np.diff(values, n=2)).max() <= NEGLIGIBLE * np.ptp(values))

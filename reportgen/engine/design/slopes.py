"""An input's slope at given values, as weights on the coefficients.

The linear predictor is Σⱼ bⱼ·cⱼ(x), so its slope in one input is Σⱼ bⱼ·∂cⱼ/∂x. The derivatives of logs,
polynomials and splines are taken numerically, so that any column that a formula can make has one.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from reportgen.engine.algebra.arrays import Array, rounded
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import CodedColumn, Design
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.one_input import StoredFunction, recover
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.claims import Combination, slope_code
from reportgen.inputs.formula.expressions import TRUTH_VALUES, Expression, column
from reportgen.record.claims import Slope

_STENCIL = np.arange(-2.0, 3.0)  # The input's values, in steps from the one asked for.
_STEP = 1e-4  # Of the input's spread or, if that is smaller, of its distance from zero.
_CORNER = 1e-3  # The relative difference between the slopes on two sides that shows a jump or a corner.
_DIGITS = 9  # That a numerical derivative is good for.


@dataclass(frozen=True)
class _StencilRows:
    """Stands in for a block of rows, with only the values that a slope is taken at."""

    numbers: Mapping[str, Array]
    levels: Mapping[str, str]

    def __getitem__(self, name: str) -> Array:
        return self.numbers[name]

    def has_level(self, name: str, level: str) -> Array:
        return np.asarray(self.levels[name] == level)

    def values(self, atom: Expression) -> Array:
        return np.broadcast_to(evaluate(atom, cast(Block, self)), _STENCIL.shape)


class Slopes:
    """The slopes of one design. `sample` shows how its stored squares and products were made."""

    def __init__(self, design: Design, sample: Rows | None) -> None:
        self._design, self._sample = design, sample
        self._derived = {name: each.inputs for name, each in design.stored.items() if each.order > 1}
        self._functions: dict[str, StoredFunction] = {}

    def read(self, typed: Slope) -> tuple[Slope, Combination]:
        """The slope with the model's own names and levels, and its weights. It raises if there is none."""
        name = self._input_named(typed.input)
        given = {self._input_named(other): value for other, value in typed.at.items()}
        columns = self._columns_with(name)
        needed = self._needed(name, columns)
        self._check_given(name, given, needed)
        at = {other: self._value(other, given[other]) for other in needed}
        if self._is_category(name):
            return self._between_levels(name, at, columns)
        step = self._step(name, at.get(name))
        point = self._point(at | {name: at.get(name, 0.0)}, columns, name, step)
        weights = {each.name: self._derivative(each, point, name, step) for each in columns}
        return Slope(name, at), weights

    def _input_named(self, typed: str) -> str:
        names = self._design.sources
        alike = [name for name in names if name.casefold() == typed.casefold()]
        if typed not in names and len(alike) != 1:
            raise ReportgenError(f"the model has no input '{typed}'. {suggestion(typed, names)}")
        name = typed if typed in names else alike[0]
        if name in self._derived:
            raise ReportgenError(
                f"{name} is made from {' and '.join(self._derived[name])}. Name that instead"
            )
        return name

    def _is_category(self, name: str) -> bool:
        return name in self._design.categories and column(name) not in self._design.extents

    def _behind(self, atom: Expression) -> list[str]:
        """The atom's columns, with each stored square or product replaced by its inputs."""
        return [name for each in atom.columns() for name in self._derived.get(each, (each,))]

    def _columns_with(self, name: str) -> list[CodedColumn]:
        design, found = self._design, []
        for term in design.terms:
            if name not in term.sources and name not in term.inputs:
                continue
            columns = [design.columns[j] for j in term.columns]
            own = [each for each in columns if any(name in self._behind(atom) for atom in each.powers)]
            if not own and name in term.inputs:
                raise ReportgenError(
                    f"the columns of {term.name} came ready made, so their slope in {name} is unknown. Audit"
                    " the data with a formula"
                )
            found += own
        return found

    def _needed(self, name: str, columns: Collection[CodedColumn]) -> list[str]:
        """The inputs on whose values the slope depends. That includes the input itself, if it has a curve."""
        needed = []
        for each in columns:
            own = [(atom, power) for atom, power in each.powers.items() if name in self._behind(atom)]
            is_linear = len(own) == 1 and own[0][1] == 1 and self._is_linear(own[0][0], name)
            for atom in each.powers:
                needed += [other for other in self._behind(atom) if other != name or not is_linear]
        return list(dict.fromkeys(needed))

    def _is_linear(self, atom: Expression, name: str) -> bool:
        if name not in self._behind(atom) or (level_test(atom) and self._is_category(name)):
            return True
        if atom.operation == "column":
            return atom.text == name or self._function(atom.text).is_linear_in(name)
        varying = [k for k, operand in enumerate(atom.operands) if name in self._behind(operand)]
        is_sum = atom.operation in ("+", "-", "negative", "I")
        is_multiple = (atom.operation == "*" and len(varying) == 1) or (atom.operation, varying) == ("/", [0])
        return (is_sum or is_multiple) and all(self._is_linear(operand, name) for operand in atom.operands)

    def _check_given(self, name: str, given: Collection[str], needed: Collection[str]) -> None:
        if missing := [other for other in needed if other not in given]:
            example = Slope(name, {other: self._typical(other) for other in needed})
            raise ReportgenError(
                f"the slope of {name} changes with {missing[0]}. Say where to take it, as in"
                f" {slope_code(example)}"
            )
        for other in given:
            # Or a claim about one group would be judged on all the rows.
            if other not in needed and other != name:
                raise ReportgenError(
                    f"the model gives {name} the same slope whatever {other} is. Add {name}:{other} to the"
                    f" formula, or leave {other} out of the slope"
                )

    def _typical(self, name: str) -> str | float:
        if self._is_category(name):
            category = self._design.categories[name]
            return category.shown[int(np.argmax(category.sizes))]
        extent = self._design.extents[column(name)]
        return 1.0 if extent.runs_from_0_to_1 else rounded(extent.mean, digits=4)

    def _value(self, name: str, typed: str | float) -> str | float:
        """A level as it is shown, or a number within the data's range."""
        if self._is_category(name):
            return self._level(name, str(typed))
        try:
            value = float(TRUTH_VALUES.get(str(typed), typed))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ReportgenError(f"{name} holds numbers, so it cannot be '{typed}'. Give a number")
        extent = self._design.extents[column(name)]
        if value < extent.low or value > extent.high:
            raise ReportgenError(
                f"the data say nothing of a slope where {name} is {value:g}. Give a value from"
                f" {extent.low:.10g} to {extent.high:.10g}"
            )
        return value

    def _level(self, name: str, typed: str) -> str:
        category = self._design.categories[name]
        coded = {code: category.shown_as.get(level) for level, code in category.stored_codes.items()}
        folded = {level.casefold(): shown for level, shown in category.shown_as.items()}
        if typed in category.shown:
            return typed
        if found := category.shown_as.get(typed) or folded.get(typed.casefold()) or coded.get(typed):
            return found
        raise ReportgenError(f"{name} has no level '{typed}'. {suggestion(typed, category.shown)}")

    def _between_levels(
        self, name: str, at: dict[str, str | float], columns: Collection[CodedColumn]
    ) -> tuple[Slope, Combination]:
        """For a category of two levels, the change from the reference level to the other."""
        shown = self._design.categories[name].shown
        if len(shown) != 2:
            raise ReportgenError(
                f"{name} has {len(shown):,} levels, so it has no slope. Compare two, as in"
                f" {name}[{shown[-1]}] > {name}[{shown[0]}]"
            )
        contrasts = (each.contrast[1:] for each in columns if each.contrast)
        levels = next(contrasts, (shown[1], shown[0]))
        at = {other: value for other, value in at.items() if other != name}
        after, before = (self._point(at | {name: level}, columns) for level in levels)
        weights = {each.name: _column_value(each, after) - _column_value(each, before) for each in columns}
        return Slope(name, at, levels), weights

    def _step(self, name: str, value: str | float | None) -> float:
        extent = self._design.extents[column(name)]
        scale = extent.spread if extent.spread > 0 else 1.0
        if value and extent.low > 0:  # A log or a root bends ever more sharply towards zero.
            scale = min(scale, float(value))
        return _STEP * scale

    def _point(
        self,
        at: Mapping[str, str | float],
        columns: Collection[CodedColumn],
        moved: str = "",
        step: float = 0.0,
    ) -> _StencilRows:
        numbers, levels = {}, {}
        for name, value in at.items():
            if isinstance(value, str):
                category = self._design.categories[name]
                levels[name] = category.levels[category.shown.index(value)]
            else:
                numbers[name] = value + _STENCIL * (step if name == moved else 0.0)
        atoms = [atom for each in columns for atom in each.powers]
        for name, _ in filter(None, map(level_test, atoms)):
            if name not in levels:
                raise ReportgenError(f"{name} is both a number and a category, so it cannot be in a slope")
        for name in {name for atom in atoms for name in atom.columns()} & self._derived.keys():
            numbers[name] = self._function(name).values(numbers)
        return _StencilRows(numbers, levels)

    def _function(self, stored: str) -> StoredFunction:
        if stored not in self._functions:
            self._functions[stored] = recover(stored, self._derived[stored], self._sample)
        return self._functions[stored]

    def _derivative(self, coded: CodedColumn, point: _StencilRows, name: str, step: float) -> float:
        """By the product rule, so that the slope of a plain product of columns is exact."""
        values = {atom: float(point.values(atom)[2]) for atom in coded.powers}
        total = 0.0
        for atom, power in coded.powers.items():
            if name in self._behind(atom):
                rest = math.prod(values[other] ** coded.powers[other] for other in values if other != atom)
                own = 1.0 if atom == column(name) else self._atom_derivative(atom, point, name, step)
                total += power * values[atom] ** (power - 1) * own * rest
        return coded.multiple * total

    def _atom_derivative(self, atom: Expression, point: _StencilRows, name: str, step: float) -> float:
        """The five-point difference (Abramowitz and Stegun, 1964, 25.3.6), where the two sides agree."""
        far_left, left, middle, right, far_right = point.values(atom)
        from_left = (3 * middle - 4 * left + far_left) / (2 * step)
        from_right = (4 * right - 3 * middle - far_right) / (2 * step)
        extents = self._design.extents
        usual = np.nan_to_num(np.float64(extents[atom].spread) / extents[column(name)].spread)
        if not abs(from_left - from_right) <= _CORNER * max(abs(from_left), usual):
            raise ReportgenError(f"{atom.label()} has no slope at that value of {name}. Give one beside it")
        slope = (far_left - 8 * left + 8 * right - far_right) / (12 * step)
        return rounded(slope, _DIGITS) if abs(slope) > 10.0**-_DIGITS * usual else 0.0


def _column_value(coded: CodedColumn, point: _StencilRows) -> float:
    return coded.multiple * math.prod(
        float(point.values(atom)[2]) ** power for atom, power in coded.powers.items()
    )

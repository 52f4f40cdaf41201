"""How to compute the working columns on a block of rows. It is small enough to send to every worker."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import DOUBLE_ROUNDING, SINGLE_ROUNDING, Array
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Extent
from reportgen.engine.design.evaluation import FEWEST_TOGETHER, Vectorised, evaluate
from reportgen.engine.rows.sweep import Block
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.inputs.tables.base import Column

MANY_LEVELS = 8  # Fewer are quicker to test one at a time.


class ShiftedPower(NamedTuple):
    """(atom − shift) ** power"""

    atom: int
    shift: float
    power: int


class WorkingColumn(NamedTuple):
    """multiple × the product of the pieces"""

    multiple: float
    pieces: tuple[ShiftedPower, ...]


class _Dummies(NamedTuple):
    """Consecutive working columns, each the shifted indicator of one level of a category."""

    category: str
    first_line: int
    shifts: dict[str, float]  # By level.

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + len(self.shifts))

    def fill(self, block: Block, out: Array) -> None:
        """Each row has at most one 1, so placing it is much quicker than testing for each level."""
        out[self.first_line : self.lines.stop] = -np.array(list(self.shifts.values()))[:, None]
        line_of = dict(zip(block.layout.codes_of(self.category, self.shifts), self.lines, strict=True))
        codes = block.codes(self.category)
        lowest, highest = codes.min(), codes.max()
        lines = np.array([line_of.get(code, 0) for code in range(lowest, highest + 1)])[codes - lowest]
        rows = np.flatnonzero(lines)  # Line 0 is the constant's, so here it means none.
        out[lines[rows], rows] += 1


class _Plain(NamedTuple):
    """Consecutive working columns, each a column of the data less its shift."""

    lines: range
    keys: tuple[str, ...]
    shifts: Array

    def fill(self, block: Block, out: Array) -> None:
        np.subtract(block.lines(self.keys), self.shifts[:, None], out=out[self.lines.start : self.lines.stop])


@dataclass(frozen=True)
class Recipe:
    atoms: Sequence[Expression]
    columns: Sequence[WorkingColumn]
    extra: Vectorised | None = None  # Columns after the model's own, as they are.

    @property
    def width(self) -> int:
        return len(self.columns) + (len(self.extra.expressions) if self.extra else 0)

    @cached_property
    def _runs(self) -> list[_Dummies | _Plain]:
        """The columns that are filled many at a time."""
        return [*self._runs_of_dummies(), *self._plain_runs()]

    def _shifted_atoms(self) -> Iterator[tuple[int, Expression, float]]:
        """The columns that are one atom less a shift."""
        for j, (multiple, pieces) in enumerate(self.columns):
            if multiple == 1 and len(pieces) == 1 and pieces[0].power == 1:
                yield j, self.atoms[pieces[0].atom], pieces[0].shift

    def _plain_runs(self) -> Iterator[_Plain]:
        plain = {
            j: (atom.text, shift) for j, atom, shift in self._shifted_atoms() if atom.operation == "column"
        }
        for is_plain, run in groupby(range(len(self.columns)), plain.__contains__):
            lines = list(run)
            if is_plain and len(lines) >= FEWEST_TOGETHER:
                keys, shifts = zip(*(plain[j] for j in lines), strict=True)
                yield _Plain(range(lines[0], lines[-1] + 1), keys, np.array(shifts))

    def _runs_of_dummies(self) -> list[_Dummies]:
        runs: list[_Dummies] = []
        for j, atom, shift in self._shifted_atoms():
            if atom.operation != "==" or not (test := level_test(atom)):
                continue
            category, level = test
            last = runs[-1] if runs else None
            if not last or (last.category, last.lines.stop) != (category, j) or level in last.shifts:
                runs.append(_Dummies(category, j, {}))
            runs[-1].shifts[level] = shift
        return [run for run in runs if len(run.shifts) >= MANY_LEVELS]

    @cached_property
    def _other_columns(self) -> list[int]:
        in_runs = {j for run in self._runs for j in run.lines}
        return [j for j in range(1, len(self.columns)) if j not in in_runs]

    def fill(self, block: Block, out: Array) -> None:
        """Writes the columns into the first lines of `out`, in place, since every pass begins here."""
        values: dict[int, Array] = {}

        def shifted_power(piece: ShiftedPower, into: Array | None) -> Array:
            if piece.atom not in values:
                values[piece.atom] = evaluate(self.atoms[piece.atom], block)
            result = np.subtract(values[piece.atom], piece.shift, out=into)
            if piece.power > 1:
                result **= piece.power
            return result

        out[0] = 1.0
        for run in self._runs:
            run.fill(block, out)
        for j in self._other_columns:
            line, (multiple, pieces) = out[j], self.columns[j]
            shifted_power(pieces[0], into=line)
            for piece in pieces[1:]:
                line *= shifted_power(piece, into=None)
            if multiple != 1:
                line *= multiple
        if self.extra:
            out[len(self.columns) : self.width] = self.extra(block)


# The rounding error that a design's columns inherit from the stored values.


class Rounding:
    """Errors are typical ones, of a single value."""

    def __init__(self, extents: Mapping[Expression, Extent], columns: Mapping[str, Column]) -> None:
        self._extents, self._columns = extents, columns

    def of_atom(self, atom: Expression) -> float:
        """In proportion to its size or, for a function of a column, to the column's size times the slope."""
        sources = [column(name) for name in atom.columns() if column(name) in self._extents]
        single = any(self._columns[source.text].single_precision for source in sources)
        own = self._extents[atom]
        size = abs(own.mean) + own.spread if single else abs(own.mean)
        if atom.operands:
            for source in sources:
                extent = self._extents[source]
                if extent.spread:
                    size = max(size, own.spread * abs(extent.mean) / extent.spread)
        return size * (SINGLE_ROUNDING if single else DOUBLE_ROUNDING)

    def of_product(self, pieces: Sequence[tuple[Expression, float, int]]) -> float:
        """Of Π (atom − shift)^power, by the product rule."""
        sizes = np.array(
            [self._extents[atom].spread + abs(self._extents[atom].mean - shift) for atom, shift, _ in pieces]
        )
        error = 0.0
        for index, (atom, _, power) in enumerate(pieces):
            powers = np.array([power for _, _, power in pieces])
            powers[index] -= 1
            error += power * self.of_atom(atom) * float(np.prod(sizes**powers))
        return error

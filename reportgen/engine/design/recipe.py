"""How to compute the working columns on a block of rows. It is small enough to send to every worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.rows.sweep import Block
from reportgen.inputs.expressions import Expression


class ShiftedPower(NamedTuple):
    """(atom − shift) ** power"""

    atom: int
    shift: float
    power: int


class WorkingColumn(NamedTuple):
    """multiple × the product of the pieces"""

    multiple: float
    pieces: tuple[ShiftedPower, ...]


@dataclass(frozen=True)
class Recipe:
    atoms: Sequence[Expression]
    columns: Sequence[WorkingColumn]

    @property
    def width(self) -> int:
        return len(self.columns)

    def extended(self, extra: Sequence[Expression]) -> "Recipe":
        """With these columns after the model's own, as they are."""
        added = (WorkingColumn(1.0, (ShiftedPower(len(self.atoms) + k, 0.0, 1),)) for k in range(len(extra)))
        return Recipe([*self.atoms, *extra], [*self.columns, *added])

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
        for line, (multiple, pieces) in zip(out[1:], self.columns[1:], strict=False):
            shifted_power(pieces[0], into=line)
            for piece in pieces[1:]:
                line *= shifted_power(piece, into=None)
            if multiple != 1:
                line *= multiple

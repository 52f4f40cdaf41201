"""Whether new rows keep the pattern of the fitted rows' inputs."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.columns import Recipe
from reportgen.engine.design.moments import measure
from reportgen.engine.model import Model
from reportgen.engine.rows.data_hash import Runs, data_hash, hash_block
from reportgen.engine.rows.merging import Lowest
from reportgen.engine.rows.sweep import UNSEEN, Block, Rows


@dataclass(frozen=True)
class Reach:
    beyond: int  # Rows with more leverage than any fitted row, or with no prediction at all.
    unpredictable: int
    data_hash: str


@dataclass(frozen=True)
class _Geometry:
    recipe: Recipe
    whitener: Array
    null: Array
    slack: Array

    def place(self, block: Block) -> tuple[Array, np.ndarray]:
        """Each row's leverage, and whether it breaks an exact relation."""
        columns = np.empty((len(self.whitener), len(block)))
        self.recipe.fill(block, columns)
        leverage = np.square(self.whitener.T @ columns).sum(axis=0)
        allowed = self.slack[:, None] + 1e-9 * np.abs(self.null.T) @ np.abs(columns)
        return leverage, np.count_nonzero(np.abs(self.null.T @ columns) > allowed, axis=0) > 0


def reach_of(model: Model, new_rows: Rows) -> Reach:
    fit = model.geometry
    slack = 100 * fit.span.slack / np.sqrt(fit.summary.mass)
    geometry = _Geometry(model.design.recipe, fit.whitener, fit.basis @ fit.span.null, slack)
    width = model.design.width
    most = -model.rows.sweep(partial(_negated_most, geometry), "Placing new rows", width).value
    beyond, unpredictable, runs = new_rows.sweep(partial(_count, geometry, most), "Placing new rows", width)
    return Reach(int(beyond), int(unpredictable), data_hash(new_rows, runs))


def _negated_most(geometry: _Geometry, block: Block) -> Lowest:
    return Lowest(-geometry.place(block)[0].max(keepdims=True))


def _count(geometry: _Geometry, most: Array, block: Block) -> tuple[int, int, Runs]:
    measure(geometry.recipe.atoms, block)  # Refuses what is not finite.
    leverage, unpredictable = geometry.place(block)
    for key in block.layout.levels.keys() & block.layout.request.wanted.keys():
        unpredictable |= block[key] == UNSEEN
    return (unpredictable | (leverage > most * (1 + 1e-9))).sum(), unpredictable.sum(), hash_block(block)

"""A mixed model's rows, in memory, because their covariance joins rows from anywhere in the file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.kinds.groups import RowPlaces
from reportgen.engine.passes.working import ModelBlock, SquaredError, Variables, WorkingRows
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import Block


class WeightedRows:
    """`values` is rows × (the working columns, then the outcome less any offset), times the root weights."""

    def __init__(self, problem: Problem) -> None:
        self.rows, self._recipe = problem.rows, problem.variables.recipe
        self.root_weight = np.sqrt(self._gathered(_weights))
        self.values = self.weighted(partial(_model_values, problem.variables))
        self._places = RowPlaces(self._gathered(lambda block: block.numbers))

    def _gathered(self, probe: Callable[[Block], np.ndarray]) -> np.ndarray:
        """What the probe gives for each row. The rows are its last axis, and the result's first."""
        pieces = self.rows.sweep(lambda block: [probe(block).T], "Gathering values", self._recipe.width)
        return np.ascontiguousarray(np.concatenate(pieces))

    def weighted(self, probe: Callable[[Block], Array]) -> Array:
        """The probe's columns, times the root weights."""
        values = self._gathered(probe)
        values *= self.root_weight[:, None]
        return values

    def on(self, values: Array, block: Block) -> Array:
        """A block's part of some held values, as a pass expects it: columns × rows, and not yet weighted."""
        places = self._places.of(block)
        return values[places].T / self.root_weight[places]

    def seen_as(self, values: Array) -> WorkingRows:
        """Least squares on other values in the same layout, so that every pass over rows applies to them."""
        stored = _StoredVariables(self._recipe, None, None, values_on=partial(self.on, values))
        return WorkingRows(self.rows, stored, SquaredError())


@dataclass(frozen=True, kw_only=True)
class _StoredVariables(Variables):
    values_on: Callable[[Block], Array]

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        own = self.values_on(block)
        return ModelBlock(own[:-1], own[-1], None)


def _weights(block: Block) -> Array:
    return np.ones(len(block)) if block.weight is None else block.weight


def _model_values(variables: Variables, block: Block) -> Array:
    model = variables.on(block, spare_lines=1)
    model.columns[-1] = model.outcome if model.offset is None else model.outcome - model.offset
    return model.columns

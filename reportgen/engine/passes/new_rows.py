"""Whether new rows keep the pattern of the fitted rows' inputs.

A new row x extrapolates when its leverage xᵀ(XᵀX)⁻¹x passes that of every fitted row (Cook, 1975).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Mask
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.design.moments import measure
from reportgen.engine.design.recipe import Recipe
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.problem import Problem
from reportgen.engine.results import Extrapolation
from reportgen.engine.rows.data_hash import Runs, data_hash, hash_block
from reportgen.engine.rows.merging import Range
from reportgen.engine.rows.parts import UNSEEN
from reportgen.engine.rows.sweep import Block, Rows

_RELATION_SLACK = 100  # A new row may miss an exact relation by this many times a fitted row's rounding.


@dataclass(frozen=True)
class _FittedPattern:
    recipe: Recipe
    whitener: Array
    relations: Array  # Working columns × exact relations.
    slack: Array

    def place(self, block: Block) -> tuple[Array, Mask]:
        """Each row's leverage, and whether it breaks an exact relation."""
        columns = np.empty((self.recipe.width, len(block)))
        self.recipe.fill(block, columns)
        leverage = np.square(self.whitener.T @ columns).sum(axis=0)
        allowed = self.slack[:, None] + NEGLIGIBLE * np.abs(self.relations.T) @ np.abs(columns)
        return leverage, np.count_nonzero(np.abs(self.relations.T @ columns) > allowed, axis=0) > 0


def extrapolation(problem: Problem, new_rows: Rows) -> Extrapolation:
    """Takes one pass over the fitted rows, and one over the new."""
    fit, width = problem.geometry, problem.design.width
    slack = _RELATION_SLACK * fit.span.slack / np.sqrt(fit.factored.mass)
    pattern = _FittedPattern(problem.variables.recipe, fit.whitener, fit.basis @ fit.span.null, slack)
    fitted = problem.rows.sweep(partial(_leverages, pattern), "Placing new rows", width)
    beyond, unpredictable, runs = new_rows.sweep(
        partial(_count, pattern, Vectorised(pattern.recipe.atoms), fitted.high), "Placing new rows", width
    )
    return Extrapolation(int(beyond), int(unpredictable), data_hash(new_rows, runs))


def _leverages(pattern: _FittedPattern, block: Block) -> Range:
    leverage, _ = pattern.place(block)
    return Range.of(leverage)


def _count(
    pattern: _FittedPattern, atoms: Vectorised, most_leverage: Array, block: Block
) -> tuple[int, int, Runs]:
    measure(atoms, block)  # Refuses what is not finite.
    leverage, unpredictable = pattern.place(block)
    for key in block.layout.levels.keys() & block.layout.request.wanted.keys():
        unpredictable |= block[key] == UNSEEN
    beyond = unpredictable | (leverage > most_leverage * (1 + NEGLIGIBLE))
    return beyond.sum(), unpredictable.sum(), hash_block(block)

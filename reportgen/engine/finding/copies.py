"""Finds whole rows that repeat more often than chance allows, as after a join or a double export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.problem import Problem
from reportgen.engine.rows.content import Hashes, row_hashes, stir
from reportgen.engine.rows.sweep import Block, Rows

FIRST_INPUTS = 8
LEAST_SHARE = 0.05
TIMES_CHANCE = 3  # Inputs with few values repeat anyway, so copies must be this much commoner than that.


def find_copies(problem: Problem) -> Indices | None:
    """The numbers of the rows that repeat an earlier one in all the model's columns, in ascending order."""
    rows, request = problem.rows, problem.rows.request
    if request.freq_weights:  # Whoever counts their rows has accounted for repeats.
        return None
    outcome = request.keys_of(replace(problem.design.formula, terms=(), offset=None))
    inputs = [key for key in request.required if key not in outcome]
    # Rows that differ in a few columns are no copies, and that usually settles it.
    pieces = rows.sweep(partial(_some_columns, [*outcome, *inputs[:FIRST_INPUTS]]), "Looking for copies")
    if _share_repeated(np.concatenate(pieces)) <= LEAST_SHARE:
        return None

    pieces = rows.sweep(partial(_halves, inputs, outcome), "Looking for copies")
    of_inputs, of_outcome, numbers = np.hstack(pieces)
    seen = _share_repeated(_together(of_inputs, of_outcome))
    if seen <= LEAST_SHARE:
        return None
    # Chance is the same inputs with the outcomes shuffled. Sorting first makes that free of the rows' order.
    shuffle = np.argsort(stir(np.arange(len(numbers), dtype=np.uint64)))
    chance = _share_repeated(_together(np.sort(of_inputs), np.sort(of_outcome)[shuffle]))
    if seen <= TIMES_CHANCE * chance:
        return None
    _, first = np.unique(_together(of_inputs, of_outcome), return_index=True)
    return np.sort(np.delete(numbers, first)).astype(np.intp)


def agree_in_all(rows: Rows, keys: Sequence[str], copies: int) -> bool:
    """Whether most of that many copies repeat a row in all these columns too."""
    hashes = np.concatenate(rows.sweep(partial(_some_columns, keys), "Looking for copies"))
    return _share_repeated(hashes) * len(hashes) > copies / 2


def _together(of_inputs: Hashes, of_outcome: Hashes) -> Hashes:
    return stir(of_inputs.copy()) ^ of_outcome


def _some_columns(keys: Sequence[str], block: Block) -> list[Hashes]:
    return [row_hashes(block, keys)]


def _halves(inputs: Sequence[str], outcome: Sequence[str], block: Block) -> list[Hashes]:
    return [
        np.array([row_hashes(block, inputs), row_hashes(block, outcome), block.numbers.astype(np.uint64)])
    ]


def _share_repeated(hashes: Hashes) -> float:
    """It sorts them in place."""
    hashes.sort()
    return np.count_nonzero(hashes[1:] == hashes[:-1]) / len(hashes)

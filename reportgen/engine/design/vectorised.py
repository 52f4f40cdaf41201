"""The values of many expressions on a block of rows, in few calls to NumPy.

Threads wait for each other at every such call, so fifty small ones cost far more than one large one.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from reportgen.engine.algebra.arrays import Array, stretches
from reportgen.engine.design.evaluation import CELL_BY_CELL, evaluate
from reportgen.engine.rows.sweep import Block
from reportgen.inputs.expressions import Expression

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
        self._places = stretches([len(run) for run in runs])
        self._runs = [_together(run) if len(run) > 1 else partial(evaluate, run[0]) for run in runs]

    def __call__(self, block: Block) -> Array:
        shape = len(self.expressions), len(block)
        if len(self._runs) == 1:
            return np.broadcast_to(self._runs[0](block), shape).astype(float, copy=False)
        values = np.empty(shape)
        for place, run in zip(self._places, self._runs, strict=True):
            values[place] = run(block)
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

"""Each examined column's groups and steps, and whether one of them explains the order of the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping
from reportgen.inputs.examined import Examined
from reportgen.inputs.expressions import Expression, column

MOST_UNITS = 0.9  # Of the rows. A join may have doubled only some of them.
LONG_RUN = 2  # Rows in turn with one value, on average.
FEW_REVERSALS = 3  # A file that is sorted within a few parts steps back once for each.
SELDOM = 0.15  # Of its steps, that an outcome may go back if it is sorted within groups. Chance gives 0.5.
# How much a step differs from the next, as a share of both. It is 0.5 for sorted random values.
RAGGED = 0.35


@dataclass(frozen=True)
class Steps:
    """How each of some columns changes from one row to the next."""

    rises: Indices
    falls: Indices
    unevenness: Array  # The sum of |a − b|/(a + b) over the sizes a and b of consecutive steps,
    pairs: Indices  # and the number of those that are not both zero.
    head: Array  # The first and last two rows, with which to count across a boundary.
    tail: Array

    @staticmethod
    def of(values: Array) -> "Steps":
        """`values` is columns × rows."""
        earlier, later = values[:, :-1], values[:, 1:]
        rises, falls = _true_in_each(later > earlier), _true_in_each(later < earlier)
        # Only a column that seldom turns round needs its unevenness, and most do so at once.
        one_way = np.flatnonzero(np.minimum(rises, falls) <= SELDOM * later.shape[1] + 1)
        sizes = np.abs(np.nan_to_num(np.diff(values[one_way])))
        both = sizes[:, 1:] + sizes[:, :-1]
        unevenness, pairs = np.zeros(len(values)), np.zeros(len(values), dtype=np.intp)
        unevenness[one_way] = np.nansum(np.abs(np.diff(sizes)) / both, axis=1)
        pairs[one_way] = (both > 0).sum(axis=1)
        return Steps(rises, falls, unevenness, pairs, values[:, :2].copy(), values[:, -2:].copy())

    def merge(self, later: Self) -> "Steps":
        step = Steps.of(np.hstack([self.tail[:, -1:], later.head[:, :1]]))
        around = Steps.of(np.hstack([self.tail, later.head]))
        return Steps(
            self.rises + step.rises + later.rises,
            self.falls + step.falls + later.falls,
            self.unevenness + around.unevenness + later.unevenness,
            self.pairs + around.pairs + later.pairs,
            np.hstack([self.head, later.head])[:, :2],
            np.hstack([self.tail, later.tail])[:, -2:],
        )


def _true_in_each(flags: Mask) -> Indices:
    """Counting packed bits is many times as quick as counting along an axis."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.intp)


@dataclass(frozen=True)
class DescribedColumn:
    name: str
    source: Expression
    is_number: bool
    grouping: Grouping | None  # For a column that is not a measurement in the model.
    in_model: bool = False
    changes: int = 0  # From one row to the next.
    reversals: int = 0  # The changes that go against its usual direction.
    unevenness: float = 0.0


class _Distinct(NamedTuple):
    values: Array
    sizes: Indices
    first_rows: Indices


def describe_columns(rows: Rows, examined: Examined) -> list[DescribedColumn]:
    """One pass counts every column's steps, and the values of those that could be labels."""
    is_category = [rows.columns[each.key].kind == "category" for each in examined.columns]
    labels = [k for k, each in enumerate(examined.columns) if each.may_name_units or is_category[k]]
    sources = [column(each.key) for each in examined.columns]
    probe = partial(_describe, Vectorised(sources), labels)
    steps, distinct = rows.sweep(probe, "Looking for units", len(sources))
    described = []
    for k, each in enumerate(examined.columns):
        described.append(
            DescribedColumn(
                name=each.name,
                source=sources[k],
                is_number=not is_category[k] and each.kind != "text",
                grouping=_grouping(each.name, sources[k], distinct[k]) if k in distinct else None,
                in_model=each.in_model,
                changes=int(steps.rises[k] + steps.falls[k]),
                reversals=int(min(steps.rises[k], steps.falls[k])),
                unevenness=steps.unevenness[k] / max(steps.pairs[k], 1),
            )
        )
    return described


def _describe(
    sources: Vectorised, labels: Sequence[int], block: Block
) -> tuple[Steps, dict[int, list[_Distinct]]]:
    values = sources(block)
    return Steps.of(values), {k: [_distinct(values[k], block)] for k in labels}


def _distinct(values: Array, block: Block) -> _Distinct:
    distinct, first, sizes = np.unique(values, return_index=True, return_counts=True)
    return _Distinct(distinct, sizes, block.numbers[first])


def _grouping(name: str, source: Expression, pieces: Sequence[_Distinct]) -> Grouping:
    values, first, inverse = np.unique(
        np.concatenate([each.values for each in pieces]), return_index=True, return_inverse=True
    )
    sizes = np.bincount(inverse, np.concatenate([each.sizes for each in pieces])).astype(np.intp)
    return Grouping(name, source, values, sizes, np.concatenate([each.first_rows for each in pieces])[first])


def grouping_by(name: str, source: Expression, rows: Rows) -> tuple[Grouping, bool]:
    """A group for each value of the expression, and whether the rows are in its order. It takes a pass."""
    steps, distinct = rows.sweep(partial(_describe, Vectorised([source]), [0]), "Looking for a clock")
    return _grouping(name, source, distinct[0]), not steps.falls[0]


def sorting_column(columns: Sequence[DescribedColumn], row_count: int) -> str | None:
    """The first column that shows the file to be merely sorted.

    That is a label or a flag with each level in one run, or a number that never steps back and has ragged
    steps. A trend has even ones.
    """
    for each in columns:
        levels = len(each.grouping) if each.grouping else 0
        in_runs = 2 <= levels <= MOST_UNITS * row_count and each.changes < levels
        ragged = each.is_number and not each.reversals and each.unevenness > RAGGED
        # A flag that switches once may mark an event in time, unless it is one of the model's own.
        is_flag = each.is_number and each.changes < 2
        if (each.in_model and each.changes == 1) or ((in_runs or ragged) and not is_flag):
            return each.name
    return None


def sorted_with_outcome(
    outcome: DescribedColumn, columns: Sequence[DescribedColumn], row_count: int
) -> str | None:
    """The column that the file is sorted by, if that leaves the outcome in order.

    One sign is an outcome that mostly repeats the row before, while it or an input hardly ever steps back, as
    where cases and controls, or a trial's arms, are stacked. The other is a column within whose runs the
    outcome is sorted.
    """
    in_runs = [each for each in columns if each.in_model and 0 < LONG_RUN * each.changes < row_count]
    stacked = [each.name for each in in_runs if each.reversals <= FEW_REVERSALS]
    if LONG_RUN * outcome.changes < row_count and stacked:
        return stacked[0]
    if not (0 < outcome.reversals <= SELDOM * outcome.changes and outcome.unevenness > RAGGED):
        return None
    runs = (each for each in columns if outcome.reversals <= each.changes <= SELDOM * outcome.changes)
    return next((each.name for each in runs), None)

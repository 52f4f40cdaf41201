"""Which columns could name units, judged by their groups, their steps and their ranks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.algebra.inference import f_tail
from reportgen.engine.design.atoms import call
from reportgen.engine.design.evaluation import Vectorised, all_values
from reportgen.engine.rows.ordering import thinned
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Variable
from reportgen.inputs.examined import FEWEST_UNITS, Examined, is_named_like_units
from reportgen.inputs.formula.expressions import Expression, column

# Each examined column's groups and steps, and whether one of them explains the order of the file.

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


# How the examined columns go with each other, by their ranks in a sample of the rows.

MOST_RANKED = 10_000  # Rows.
FINELY = 5  # A gap between two values that is this many times another is of a different order.
NEAR_COPY = 0.9  # The share of the outcome's rank variance that a column explains.
BEYOND_CHANCE = 4  # Rows × such a share, which is a χ² on one degree of freedom.
MOST_GAPS = 0.05  # Of the rows.
MOST_COMPANIONS, MOST_COMPANION_LEVELS = 8, 20


class Ranks:
    """The ranks of the examined columns in a sample of the rows, each with mean 0 and length 1."""

    def __init__(self, columns: Sequence[DescribedColumn], outcomes: Collection[str], sample: Rows) -> None:
        self.columns, self._sample = {each.name: each for each in columns}, sample
        self.outcomes = [name for name in self.columns if name in outcomes]
        self.inputs = [each.name for each in columns if each.in_model and each.name not in outcomes]

    @cached_property
    def values(self) -> dict[str, Array]:
        sources = [each.source for each in self.columns.values()]
        return dict(zip(self.columns, all_values(sources, thinned(self._sample, MOST_RANKED)), strict=True))

    @cached_property
    def _ranks(self) -> dict[str, Array]:
        found = {}
        for name, values in self.values.items():
            _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
            centred = (np.cumsum(sizes) - sizes / 2 - len(values) / 2)[codes]
            found[name] = centred / (np.linalg.norm(centred) or 1.0)
        return found

    def _of(self, names: Sequence[str]) -> Array:
        """Columns × rows, even for no columns."""
        rows = len(next(iter(self._ranks.values())))
        return np.array([self._ranks[name] for name in names]).reshape(len(names), rows)

    def along(self, name: str, others: Sequence[str]) -> Array:
        """The share of each other column's variance that follows this one's order: Spearman's ρ²."""
        return np.square(self._of(others) @ self._ranks[name])

    def between(self, name: str, others: Sequence[str]) -> tuple[Array, Array]:
        """The share of each other's variance between this one's values, and its p-value.

        The share is ε², which is beyond chance (Kelley, 1935). For a number, what a cubic in its rank
        explains does not count, since any measurement may explain that.
        """
        ranks, own = self._of(others), self._ranks[name]
        _, codes, sizes = np.unique(own, return_inverse=True, return_counts=True)
        explained = np.array([np.sum(np.bincount(codes, each) ** 2 / sizes) for each in ranks])
        degree = min(3, len(sizes) - 1) if self.columns[name].is_number else 0
        curve = np.linalg.qr(np.vander(own / own.std(), degree + 1))[0]
        erratic = explained - np.square(ranks @ curve).sum(axis=1)
        df, within_df = len(sizes) - 1 - degree, len(own) - len(sizes)
        if min(df, within_df) < 1:
            return np.zeros(len(others)), np.ones(len(others))
        within = np.maximum(1 - explained, np.finfo(float).eps) / within_df
        return erratic - df * within, np.asarray(f_tail(np.maximum(erratic, 0) / df / within, df, within_df))

    def is_banding(self, name: str, number: str) -> bool:
        """Whether the column only cuts that number into bands, as age groups do ages."""
        order = np.argsort(self.values[number])
        gaps, is_edge = np.diff(self.values[number][order]), np.diff(self._ranks[name][order]) != 0
        inside = gaps[~is_edge & (gaps > 0)]
        if not 0 < is_edge.sum() < min(len(np.unique(self._ranks[name])), len(inside)):
            return False
        # Units that differ much in the number also follow each other, but with wide gaps between them.
        return bool(np.median(gaps[is_edge]) < FINELY * np.median(inside))


def find_companions(
    ranks: Ranks, barred: Collection[str], is_weighted: bool
) -> Mapping[str, Sequence[Expression]]:
    """The unused columns that go most with an input and the outcome, as one must to reverse a sign.

    A near copy of the outcome is left out, as is a column with many gaps. In a table of counts,
    only the weights may show what goes with what, so every column is a candidate.
    """
    strengths = {}
    for name, each in ranks.columns.items():
        if each.in_model or name in barred or np.isnan(ranks.values[name]).mean() > MOST_GAPS:
            continue
        others = [*ranks.outcomes, *ranks.inputs]
        if each.is_number:
            shares = ranks.along(name, others)
        elif each.grouping and len(each.grouping) <= MOST_COMPANION_LEVELS:
            shares, _ = ranks.between(name, others)
        else:
            continue
        with_outcome, with_input = (part.max(initial=0) for part in np.split(shares, [len(ranks.outcomes)]))
        if with_outcome < NEAR_COPY and (is_weighted or with_input * len(ranks.values[name]) > BEYOND_CHANCE):
            strengths[name] = with_input * with_outcome
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:MOST_COMPANIONS]
    return {name: _as_columns(ranks.columns[name], ranks.values[name]) for name in strongest}


def _as_columns(companion: DescribedColumn, values: Array) -> list[Expression]:
    """A number about its median, which stands in for its gaps, or an indicator for each label."""
    if companion.is_number:
        return [call("filled", call("-", companion.source, float(np.nanmedian(values))), 0)]
    return [call("==", companion.source, label) for label in np.unique(values[np.isfinite(values)])]


# Which columns could name units.
#
# A column is not taken for units merely because it fits. The evidence is how the other columns vary between
# its values. A *share* here is the part of a column's rank variance that lies between those values.

HEAPED = 0.2  # With more of the rows than this in one level, a column is an ordinary category.
PARTLY = 0.1  # Such a category is tried for an input with this share,
MOSTLY = 0.5  # or with this one if it all but fixes the outcome, as a finer grading of it does.
# The least share that shows a number to be a code, if its values repeat often and if they seldom do.
ERRATIC = (0.15, 0.9)
HARMFUL = 0.5  # In between, it is the share that adds this much to the design effect.
ERRATIC_LEVEL = 1e-4
FEWEST_VALUES, LEAST_REPEATS = 10, 4  # Of an input that gives units away, and its rows for each on average.
HEAP_AT_ZERO = 0.1  # Of the rows. An amount that is often nothing is a measurement.
LONE = 1 / 3  # Of its values, that may have one row each. With more, rounding made the repeats.
MOST_BY_INPUT = 2

# Each column, with the only inputs that it is tried for, or None for all.
TriedFor = dict[str, tuple[str, ...] | None]


def choose_units(
    columns: Sequence[DescribedColumn], ranks: Ranks, panel: Grouping | None, row_count: int
) -> TriedFor:
    """The columns to try as units. An ordinary category is tried only for the inputs that differ by it."""
    chosen: TriedFor = {}
    for each in columns:
        grouping = each.grouping
        if grouping is None or not FEWEST_UNITS <= len(grouping) <= MOST_UNITS * row_count:
            continue
        if each.is_number and not _is_a_code(each, len(grouping), ranks, row_count):
            continue
        if each.name not in ranks.columns:  # The periods of a clock, in which rows can share a shock.
            if grouping.sizes.max() <= HEAPED * row_count:
                chosen[each.name] = None
            continue
        inputs = [name for name in ranks.inputs if name != each.name]
        shares = dict(zip(inputs, ranks.between(each.name, inputs)[0], strict=True))
        if any(
            ranks.is_banding(each.name, name)
            for name in inputs
            if _could_be_banded(each, name, shares, ranks)
        ):
            continue
        if grouping is panel or grouping.sizes.max() <= HEAPED * row_count:
            chosen[each.name] = None
            continue
        of_outcome, _ = ranks.between(each.name, ranks.outcomes)
        least = MOSTLY if (of_outcome > NEAR_COPY).any() else PARTLY
        if described := tuple(name for name in inputs if shares[name] > least):
            chosen[each.name] = described
    return chosen


def _could_be_banded(bands: DescribedColumn, name: str, shares: Mapping[str, float], ranks: Ranks) -> bool:
    """A quick screen. A number's share leaves out its smooth part, and so says nothing here."""
    if not ranks.columns[name].is_number:
        return False
    return bool((ranks.along(bands.name, [name])[0] if bands.is_number else shares[name]) > MOSTLY)


def _is_a_code(number: DescribedColumn, values: int, ranks: Ranks, row_count: int) -> bool:
    """Whether a whole number labels its rows, and does not measure them.

    Other columns change smoothly with a measurement, and jump about from one code to the next.
    """
    if is_named_like_units(number.name) or LONG_RUN * (number.changes + 1) <= row_count:
        return True
    others = [name for name in ranks.columns if name != number.name and name not in ranks.outcomes]
    shares, p_values = ranks.between(number.name, others)
    # Where values seldom repeat, the share is unsteady, and only a large one could matter.
    least = np.clip(HARMFUL / (row_count / values - 1), *ERRATIC)
    return bool(((shares > least) & (p_values < ERRATIC_LEVEL)).any())


def units_behind_inputs(variables: Sequence[Variable], sample: Rows, rows: Rows) -> list[Grouping]:
    """An input that describes a unit, such as a state's tax rate, gives the units away (Moulton, 1990).

    Its values repeat although they are finely measured. Ages and doses repeat too, but in even steps.
    """
    found: list[Grouping] = []
    for variable in sorted(variables, key=lambda each: each.distinct):
        repeats = FEWEST_VALUES <= variable.distinct <= sample.layout.count / LEAST_REPEATS
        if repeats and variable.expression.columns() == (variable.label,) and len(found) < MOST_BY_INPUT:
            values, sizes = np.unique(all_values([variable.expression], sample), return_counts=True)
            gaps, most = np.diff(values), HEAPED if values[sizes.argmax()] else HEAP_AT_ZERO
            repeat_alike = sizes.max() <= most * sizes.sum() and np.mean(sizes == 1) <= LONE
            if np.median(gaps) > FINELY * gaps.min() and repeat_alike:
                found.append(replace(grouping_by(variable.label, variable.expression, rows)[0], kind="input"))
    return found

"""Which columns could name units, which could confound a claim, and where the rows lie on a map.

A column is not taken for units merely because it fits. The evidence is how the other columns vary between
its values.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.design.atoms import call
from reportgen.engine.design.moments import all_values
from reportgen.engine.finding.groupings import LONG_RUN, MOST_UNITS, DescribedColumn, grouping_by
from reportgen.engine.rows.rearranging import thinned
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Grouping, Places, Variable
from reportgen.inputs.examined import FEWEST_UNITS, ExaminedColumn, is_named_like_units
from reportgen.inputs.expressions import Expression, column
from reportgen.phrases import joined

MOST_RANKED = 10_000  # Rows.
HEAPED = 0.2  # With more of the rows than this in one level, a column is an ordinary category.
PARTLY = 0.1  # The share of an input's variance between such levels, if they are tried for it all the same,
MOSTLY = 0.5  # and if they all but fix the outcome, as a finer grading of it does.
HARMFUL = 0.5  # What that share adds to the design effect, if a number whose values seldom repeat is a code.
ERRATIC = (0.25, 0.9)  # The same share between a code's values, if they repeat often or seldom,
ERRATIC_LEVEL = 1e-4  # and how surely it is beyond chance.
FEWEST_VALUES, LEAST_REPEATS = 10, 4  # Of an input that gives units away, and its rows for each on average.
FINELY = 5  # Its usual gap between two values, over the least.
HEAP_AT_ZERO = 0.1  # Of the rows. An amount that is often nothing is a measurement.
LONE = 1 / 3  # Of its values, that may have one row each. With more, rounding made the repeats.
MOST_BY_INPUT = 2
NEAR_COPY = 0.9  # The share of the outcome's rank variance that a column explains.
BEYOND_CHANCE = 4  # Rows × such a share, which is a χ² on one degree of freedom.
MOST_GAPS = 0.05  # Of the rows.
MOST_COMPANIONS, MOST_COMPANION_LEVELS = 8, 20
BINS, TILES = 30, 3  # Along each axis of a map.
FEWEST_PLACES = 20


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
        if name == number or not self.columns[number].is_number:
            return False
        order = np.argsort(self.values[number])
        gaps, is_edge = np.diff(self.values[number][order]), np.diff(self._ranks[name][order]) != 0
        inside = gaps[~is_edge & (gaps > 0)]
        has_a_run_each = is_edge.sum() < len(np.unique(self._ranks[name]))
        # Units that differ much in the number also follow each other, but with wide gaps between them.
        return (
            has_a_run_each
            and len(inside) > is_edge.sum() > 0
            and bool(np.median(gaps[is_edge]) < FINELY * np.median(inside))
        )


def choose_units(
    columns: Sequence[DescribedColumn], ranks: Ranks, panel: Grouping | None, row_count: int
) -> dict[str, tuple[str, ...] | None]:
    """The columns to try as units, each with the only inputs that it is tried for, or None for all."""
    chosen: dict[str, tuple[str, ...] | None] = {}
    for each in columns:
        grouping = each.grouping
        if grouping is None or not FEWEST_UNITS <= len(grouping) <= MOST_UNITS * row_count:
            continue
        is_ordinary = grouping.sizes.max() > HEAPED * row_count and grouping is not panel
        if each.is_number and not _is_a_code(each, ranks, row_count):
            continue
        if each.name in ranks.columns and any(ranks.is_banding(each.name, name) for name in ranks.inputs):
            continue
        if not is_ordinary:
            chosen[each.name] = None
        elif each.name in ranks.columns:
            inputs = [name for name in ranks.inputs if name != each.name]
            shares, _ = ranks.between(each.name, inputs)
            least = (
                MOSTLY if ranks.between(each.name, ranks.outcomes)[0].max(initial=0) > NEAR_COPY else PARTLY
            )
            if described := tuple(np.compress(shares > least, inputs).tolist()):
                chosen[each.name] = described
    return chosen


def _is_a_code(number: DescribedColumn, ranks: Ranks, row_count: int) -> bool:
    """Whether a whole number labels its rows, and does not measure them.

    Other columns change smoothly with a measurement, and jump about from one code to the next.
    """
    if is_named_like_units(number.name) or LONG_RUN * (number.changes + 1) <= row_count:
        return True
    others = [name for name in ranks.columns if name != number.name and name not in ranks.outcomes]
    shares, p_values = ranks.between(number.name, others)
    # Where values seldom repeat, the share is unsteady, and only a large one could matter.
    assert number.grouping is not None
    least = np.clip(HARMFUL / (row_count / len(number.grouping) - 1), *ERRATIC)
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
        of_outcome, of_inputs = np.split(shares, [len(ranks.outcomes)])
        if of_outcome.max(initial=0) < NEAR_COPY and (
            is_weighted or of_inputs.max(initial=0) > BEYOND_CHANCE / len(ranks.values[name])
        ):
            strengths[name] = of_inputs.max(initial=0) * of_outcome.max(initial=0)
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:MOST_COMPANIONS]
    return {name: _as_columns(ranks.columns[name], ranks.values[name]) for name in strongest}


def _as_columns(companion: DescribedColumn, values: Array) -> list[Expression]:
    """A number about its median, which stands in for its gaps, or an indicator for each label."""
    if companion.is_number:
        return [call("filled", call("-", companion.source, float(np.nanmedian(values))), 0)]
    return [call("==", companion.source, label) for label in np.unique(values[np.isfinite(values)])]


def find_places(coordinates: Sequence[ExaminedColumn], sample: Rows, rows: Rows) -> Places | None:
    """Coordinates count by their ranks, so no projection and no far place changes the result."""
    if not coordinates:
        return None
    sources = [column(each.key) for each in coordinates]
    values = all_values(sources, sample)
    values = values[:, np.isfinite(values).all(axis=0)]
    if np.unique(values, axis=1).shape[1] < FEWEST_PLACES:
        return None
    cuts = np.quantile(values, np.arange(1, BINS) / BINS, axis=1, method="higher").T
    east, north = (call("bin", source, *edges) for source, edges in zip(sources, cuts, strict=True))
    tile = call("+", call("*", call("//", east, BINS // TILES), TILES), call("//", north, BINS // TILES))
    names = tuple(each.name for each in coordinates)
    axes = [call("-", call("/", each, (BINS - 1) / 2), 1) for each in (east, north)]
    return Places(names, axes, replace(grouping_by(joined(names), tile, rows)[0], kind="tiles"))

"""Which columns could name units.

A column is not taken for units merely because it fits. The evidence is how the other columns vary between
its values. A *share* here is the part of a column's rank variance that lies between those values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.design.moments import all_values
from reportgen.engine.finding.groupings import LONG_RUN, MOST_UNITS, DescribedColumn, grouping_by
from reportgen.engine.finding.ranks import FINELY, NEAR_COPY, Ranks
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Grouping, Variable
from reportgen.inputs.examined import FEWEST_UNITS, is_named_like_units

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

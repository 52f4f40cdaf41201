"""Find the rows that sum other rows. A label raises the suspicion, and only arithmetic confirms it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, limits, numerals
from reportgen.inputs.tables.arrays import Floats, Mask
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.profile import ColumnProfile
from reportgen.inputs.tables.source import Ask, Batch, Source

# Whether a row is the sum, or another statistic, of the rows above it.

ROUNDING = 2e-3  # Relative. A sheet sums exact values and prints rounded ones.
_STATISTIC_ROUNDING = 3 * ROUNDING  # Means and spreads are smaller than sums, and so lose more.
_HALF_A_CENT = 0.005  # What printing with two decimals can lose.
_FLOAT_ERROR = 1e-12  # Of a sum, relative to the magnitudes that went into it.
_DOUBLING_TOLERANCE = 0.01
_TERMS_BEYOND_CHANCE = 5
_AGREEING_WITH_A_LABEL = 0.5  # The share of the columns that must agree.
_AGREEING_WITHOUT_A_LABEL = 0.75
_FEWEST_ROWS_FOR_A_STATISTIC = 3
_FEWEST_ROWS_TO_DWARF = 10
_DWARFING_FACTOR = 3


class _Agreement(NamedTuple):
    """For each column, whether a row can be compared there, equals the sum, and equals the mean."""

    compared: Mask
    is_sum: Mask
    is_mean: Mask


@dataclass(frozen=True)
class ColumnSums:
    """Running figures of some rows. Each field has one value for each column, and NaN cells do not count."""

    total: Floats
    magnitude: Floats  # The sum of the absolute values.
    squares: Floats
    filled: Floats  # How many cells hold a number,
    nonzero: Floats  # and how many of those are not zero.
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Floats) -> "ColumnSums":
        """`rows` is rows × columns, and may have no rows."""
        filled = np.isfinite(rows)
        values = np.where(filled, rows, 0)
        return cls(
            total=values.sum(axis=0),
            magnitude=abs(values).sum(axis=0),
            squares=(values**2).sum(axis=0),
            filled=filled.sum(axis=0, dtype=np.float64),
            nonzero=(values != 0).sum(axis=0, dtype=np.float64),
            low=rows.min(axis=0, where=filled, initial=np.inf),
            high=rows.max(axis=0, where=filled, initial=-np.inf),
        )

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        return ColumnSums(
            self.total + other.total,
            self.magnitude + other.magnitude,
            self.squares + other.squares,
            self.filled + other.filled,
            self.nonzero + other.nonzero,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def without(self, row: Floats) -> "ColumnSums":
        """The figures without one of their rows. The extremes cannot be undone, and stay."""
        own = ColumnSums.of(row[np.newaxis])
        return ColumnSums(
            self.total - own.total,
            self.magnitude - own.magnitude,
            self.squares - own.squares,
            self.filled - own.filled,
            self.nonzero - own.nonzero,
            self.low,
            self.high,
        )

    @property
    def largest(self) -> Floats:
        """The largest absolute value."""
        return np.where(self.filled > 0, np.maximum(abs(self.low), abs(self.high)), 0)

    def summed_by(self, row: Floats, labelled: bool) -> bool:
        """Whether the row holds these columns' sums. Without a label such as "Total" it needs more proof."""
        agreement = self._compare(row)
        compared = agreement.compared.sum()
        agreeing = (agreement.is_sum | agreement.is_mean).sum()  # A column of rates is averaged.
        one_sided = 2 * abs(self.total) > self.magnitude
        # Small whole numbers of both signs add up to one of their own by chance.
        unlikely_value = one_sided | (abs(row) > self.largest) | (row % 1 != 0)
        telling = agreement.is_sum & (self.nonzero >= 2) & (row != 0) & unlikely_value
        beyond_chance = telling & one_sided & (self.nonzero >= _TERMS_BEYOND_CHANCE)
        if labelled:
            all_are_sums = agreement.is_sum.sum() == compared >= 2
            most_agree = telling.any() and agreeing >= _AGREEING_WITH_A_LABEL * compared
            return bool(beyond_chance.any() or all_are_sums or most_agree)
        # In a series that doubles, every value is the sum of those before it.
        doubles = abs(2 * self.largest - abs(row)) <= _DOUBLING_TOLERANCE * abs(row)
        telling &= (self.nonzero >= _FEWEST_ROWS_FOR_A_STATISTIC) & ~doubles
        if compared == 1:
            return bool((telling & beyond_chance).any() and len(row) > 1)
        return bool(telling.sum() >= 2 and agreeing >= _AGREEING_WITHOUT_A_LABEL * compared)

    def averaged_by(self, row: Floats) -> bool:
        """Whether the row holds the mean of every column, of which there are at least two."""
        agreement = self._compare(row)
        all_are_means = agreement.is_mean.sum() == agreement.compared.sum() >= 2
        return bool(all_are_means and self.filled.max() >= _FEWEST_ROWS_FOR_A_STATISTIC)

    def described_by(self, row: Floats) -> bool:
        """Whether the row is one statistic of every column: its mean, an extreme, its spread or its count."""
        count = self.filled
        compared = np.isfinite(row) & (count >= _FEWEST_ROWS_FOR_A_STATISTIC)
        if compared.sum() < 2:
            return False
        variance = (self.squares - self.total**2 / count) / (count - 1)
        spreads = (variance, np.sqrt(variance), np.sqrt(variance * (count - 1) / count))
        statistics = (self.total, self.total / count, self.low, self.high, count, *spreads)
        slack = _STATISTIC_ROUNDING * abs(row) + np.where(row % 1 != 0, _HALF_A_CENT, 0)
        return any((abs(statistic - row) <= slack)[compared].all() for statistic in statistics)

    def dwarfed_by(self, row: Floats) -> bool:
        """Whether, in most columns, the row is nearer to the sum than to any one value."""
        compared = np.isfinite(row) & (self.filled >= _FEWEST_ROWS_TO_DWARF)
        far_above_each = abs(row) > _DWARFING_FACTOR * self.largest
        near_the_sum = abs(row - self.total) < abs(self.total) / 2
        return bool(2 * (compared & far_above_each & near_the_sum).sum() > compared.sum())

    def _compare(self, row: Floats) -> _Agreement:
        compared = np.isfinite(row) & (self.filled > 0)
        float_error = _FLOAT_ERROR * self.magnitude
        is_sum = abs(self.total - row) <= ROUNDING * abs(row) + float_error
        is_mean = abs(self.total / self.filled - row) <= _STATISTIC_ROUNDING * abs(row) + float_error
        return _Agreement(compared, compared & is_sum, compared & is_mean)


# Find the rows that sum other rows. A label raises the suspicion, and only arithmetic confirms it.

CLOSING_ROWS = 10  # A block of statistics is looked for among this many last rows.

_SUM_LABEL = (
    r"(?i)\b((sub-?)?tota(l|ls|le|les|al|lt|ux)|sum|summe|summa|somme|suma|gesamt\w*|insgesamt|razem)\b"
    "|合計|合计|总计|итого"
)
_STATISTIC_LABEL = (
    r"(?i)^(average|avg|mean|mittelwert|moyenne|median|min(imum)?|max(imum)?"
    r"|s\.?d|st\.? ?d(ev)?|standard dev\w*|variance|count|all|overall)\b"
)
_LONGEST_LABEL = 80  # A longer cell is prose.
_MOST_SUSPECTS = 10_000  # Past this, "Total" is a category like any other.


@dataclass(frozen=True)
class Totals:
    """The rows that are no data, because they sum up other rows."""

    rows: tuple[int, ...] = ()  # From 0, among the source's rows.
    kept_labelled_row: bool = False  # The last row is labelled as a total, but is data.

    def notes(self) -> list[str]:
        """What the report says of them."""
        notes = []
        if len(self.rows) == 1:
            notes.append("A row of totals was left out, because its values sum up the other rows.")
        elif self.rows:
            notes.append(
                f"{len(self.rows):,} rows of totals or statistics were left out, because they sum up other"
                " rows."
            )
        if self.kept_labelled_row:
            notes.append("The last row is labelled like a total but holds no sums, so it was kept as data.")
        return notes


def mentions_totals(rows: Iterable[Sequence[str]]) -> bool:
    """Whether any cell of these rows is a label such as "Total" or "Mean"."""
    cells = (cell for row in rows for cell in row if len(cell) < _LONGEST_LABEL)
    return any(re.search(_SUM_LABEL, cell) or re.search(_STATISTIC_LABEL, cell) for cell in cells)


def ends_in_a_sum(parts: Sequence[Floats]) -> bool:
    """The quick test, on the parts of a column that is already read, of whether to search the table."""
    last = float(parts[-1][-1])
    with np.errstate(all="ignore"):
        total = sum(float(part.sum()) for part in parts)
        if math.isnan(total):  # Only then, because `nansum` copies the column.
            total = sum(float(np.nansum(part)) for part in parts)
    return last != 0 and abs((total - last) - last) <= ROUNDING * abs(last)


def ends_far_out(last_part: Floats) -> bool:
    """The quick test when only the end of a column is at hand: the last value may sum up earlier ones too."""
    return bool(abs(last_part[-1]) > 2 * np.nanmax(abs(last_part[:-1]), initial=0.0))


@np.errstate(all="ignore")
def find_totals(source: Source, positions: Sequence[int], decimal: str | None) -> Totals:
    """One pass over the columns at these positions. `decimal` serves those that show no mark."""
    search = _TotalsSearch(len(positions))
    for batch, is_last in _batches_with_last_marked(source, positions):
        values = np.column_stack([_numbers(cells, decimal) for cells in batch.cells])
        search.take(
            values, _labelled(batch.cells, _SUM_LABEL), _labelled(batch.cells, _STATISTIC_LABEL), is_last
        )
        if search.suspects > _MOST_SUSPECTS:
            return Totals()
    totals = search.result()
    if totals.kept_labelled_row and search.last_row_is_a_stale_total():
        raise ReportgenError(
            f"The last row of {source.name} is labelled as a total and is of that size, but the rows"
            " above it do not add up to it. Remove the row, or rename it if it is data."
        )
    return totals


class _TotalsSearch:
    """Goes down the table, testing each suspect row against the data rows above it."""

    def __init__(self, columns: int) -> None:
        self.suspects = 0
        self._rows = 0
        self._nothing = ColumnSums.of(np.empty((0, columns)))
        self._all_data = self._nothing
        self._group = self._nothing  # The data since the last total.
        self._totals: list[int] = []
        self._subtotals: list[int] = []
        self._kept_despite_label = 0
        self._labelled_first_row: Floats | None = None
        self._last_is_labelled = False
        self._last_dwarfs_the_rest = False

    def take(self, values: Floats, sum_label: Mask, statistic_label: Mask, is_last: bool) -> None:
        """The next rows, as rows × columns, and which of them have each kind of label."""
        if not self._rows and (sum_label[0] or statistic_label[0]):
            self._labelled_first_row = values[0].copy()
        closing = np.zeros(len(values), np.bool_)
        closing[-CLOSING_ROWS:] = is_last
        statistic = closing & statistic_label
        suspect = sum_label | statistic
        suspect[-1] |= is_last
        self.suspects += int(suspect.sum())
        if self.suspects > _MOST_SUSPECTS:
            return
        done = 0
        for row in np.flatnonzero(suspect).tolist():
            self._add_data(values[done:row])
            if is_last and row == len(values) - 1:
                self._last_is_labelled = bool(sum_label[row])
                self._last_dwarfs_the_rest = self._all_data.dwarfed_by(values[row])
            self._test(self._rows + row, values[row], bool(sum_label[row]), bool(statistic[row]))
            done = row + 1
        self._add_data(values[done:])
        self._rows += len(values)

    def result(self) -> Totals:
        """The totals, once every row is taken."""
        totals, first = list(self._totals), self._labelled_first_row
        if first is not None and self._all_data.without(first).summed_by(first, labelled=True):
            totals.insert(0, 0)
        found = sorted(totals + self._subtotals)
        # If most rows with the label are no sums, it is a category, and the others are sums by chance.
        if self._kept_despite_label > max(len(found), 1):
            found = [row for row in totals if row >= self._rows - CLOSING_ROWS]
        return Totals(tuple(found), self._last_is_labelled and self._rows - 1 not in found)

    def last_row_is_a_stale_total(self) -> bool:
        """For a labelled last row that was kept: whether it was a total until rows were added or removed."""
        return self._kept_despite_label == 1 and self._last_dwarfs_the_rest

    def _add_data(self, rows: Floats) -> None:
        sums = ColumnSums.of(rows)
        self._all_data += sums
        self._group += sums

    def _test(self, position: int, row: Floats, labelled: bool, statistic: bool) -> None:
        # A median cannot be checked from sums, but it stands among statistics that can.
        follows_a_total = bool(self._totals) and self._totals[-1] == position - 1
        is_statistic = statistic and (follows_a_total or self._all_data.described_by(row))
        if is_statistic or self._all_data.summed_by(row, labelled):
            self._totals.append(position)
            self._group = self._nothing
        elif labelled and (self._group.summed_by(row, labelled) or self._all_data.averaged_by(row)):
            self._subtotals.append(position)
            self._group = self._nothing
        else:
            if labelled:
                self._kept_despite_label += 1
            self._add_data(row[np.newaxis])


def _batches_with_last_marked(source: Source, positions: Sequence[int]) -> Iterator[tuple[Batch, bool]]:
    asks = [Ask(position, Role.EITHER) for position in positions]
    batches = (batch for batch in source.batches(asks, limits.PART_BYTES) if len(batch))
    batch = next(batches, None)
    while batch is not None:
        following = next(batches, None)
        yield batch, following is None
        batch = following


def _numbers(cells: Cells, decimal: str | None) -> Floats:
    """NaN for each cell that is no number."""
    if cells.texts is None:
        assert cells.typed is not None
        return cells.typed if cells.stored == "number" else np.full(len(cells), np.nan)
    mark = ColumnProfile.of(cells).decimal() or decimal or "."
    return cells.as_floats(numerals.to_numbers(cells.texts.values, mark))


def _labelled(columns: Sequence[Cells], pattern: str) -> Mask:
    """Which rows have such a label, in any column."""
    found = np.zeros(len(columns[0]), np.bool_)
    for cells in columns:
        if cells.texts is not None:
            found |= arrays.spread(arrays.matches(cells.texts.values, pattern), cells.texts.codes, False)
    return found

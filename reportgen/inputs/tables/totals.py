"""Find the rows that sum other rows. A label raises the suspicion, and only arithmetic confirms it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, limits, numerals
from reportgen.inputs.tables.arrays import Floats, Mask
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.column_sums import ROUNDING, ColumnSums
from reportgen.inputs.tables.source import Ask, Batch, Source
from reportgen.inputs.tables.survey import Survey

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


@np.errstate(all="ignore")
def find_totals(source: Source, decimal: str | None) -> Totals:
    """One pass over every column, the model's or not. `decimal` serves columns that show no mark."""
    search = _TotalsSearch(len(source.names))
    for batch, is_last in _batches_with_last_marked(source):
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


def _batches_with_last_marked(source: Source) -> Iterator[tuple[Batch, bool]]:
    asks = [Ask(position, Role.EITHER) for position in range(len(source.names))]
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
    mark = Survey.of(cells).decimal() or decimal or "."
    return cells.as_floats(numerals.to_numbers(cells.texts.values, mark))


def _labelled(columns: Sequence[Cells], pattern: str) -> Mask:
    """Which rows have such a label, in any column."""
    found = np.zeros(len(columns[0]), np.bool_)
    for cells in columns:
        if cells.texts is not None:
            found |= arrays.spread(arrays.matches(cells.texts.values, pattern), cells.texts.codes, False)
    return found

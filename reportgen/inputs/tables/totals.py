"""Find the rows that sum other rows. A label raises the suspicion, and only arithmetic confirms it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, limits, numerals
from reportgen.inputs.tables.arrays import Floats, Mask
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.source import Ask, Source
from reportgen.inputs.tables.survey import Survey

_SUM_LABEL = (
    r"(?i)\b((sub-?)?tota(l|ls|le|les|al|lt|ux)|sum|summe|summa|somme|suma|gesamt\w*|insgesamt|razem)\b"
    "|合計|合计|总计|итого"
)
_STATISTIC_LABEL = (
    r"(?i)^(average|avg|mean|mittelwert|moyenne|median|min(imum)?|max(imum)?|s\.?d|st\.? ?d(ev)?|standard"
    r" dev\w*"
    r"|variance|count|all|overall)\b"
)
_ROUNDING = 2e-3  # A sheet sums exact values and prints rounded ones.
_MOST_LABELLED = 10_000  # Past this, "Total" is a category like any other.
CLOSING_ROWS = 10
_MOST_BY_CHANCE = 0.5  # Of the rows with a sum's label. If more are no sums, the label is a category.


@dataclass(frozen=True)
class Totals:
    rows: tuple[int, ...] = ()  # From 0, among the source's rows.
    kept_labelled_row: bool = False

    def notes(self) -> list[str]:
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
    cells = (cell for row in rows for cell in row if len(cell) < 80)
    return any(re.search(_SUM_LABEL, cell) or re.search(_STATISTIC_LABEL, cell) for cell in cells)


def ends_in_a_sum(column: Sequence[Floats]) -> bool:
    """The quick test, on a column that is already read, of whether to look at the whole table."""
    last = float(column[-1][-1])
    with np.errstate(all="ignore"):
        total = sum(float(each.sum()) for each in column)
        if total != total:
            total = sum(float(np.nansum(each)) for each in column)
    return last != 0 and abs(total - 2 * last) <= _ROUNDING * abs(last)


@dataclass(frozen=True)
class _Sums:
    """Running figures, for each column, of the rows that a totals row might sum."""

    figures: Floats  # Rows: sum, sum of magnitudes, filled cells, non-zero cells, sum of squares.
    low: Floats
    high: Floats

    @property
    def largest(self) -> Floats:
        return np.where(self.figures[2] > 0, np.maximum(abs(self.low), abs(self.high)), 0)

    @classmethod
    def of(cls, rows: Floats) -> "_Sums":
        filled = np.isfinite(rows)
        values = np.where(filled, rows, 0)
        figures = [each.sum(0) for each in (values, abs(values), filled, values != 0, values**2)]
        low, high = rows.min(0, where=filled, initial=np.inf), rows.max(0, where=filled, initial=-np.inf)
        return cls(np.array(figures, np.float64), low, high)

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.figures + other.figures, np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        )

    def without(self, row: Floats) -> "_Sums":
        return _Sums(self.figures - _Sums.of(row[None]).figures, self.low, self.high)

    def summed_by(self, row: Floats, labelled: bool) -> bool:
        total, magnitude, _, terms, _ = self.figures
        filled, sums, means = self._compare(row)
        agreeing = (sums | means).sum()
        one_sided = 2 * abs(total) > magnitude
        # Small whole numbers of both signs add up to one of their own by chance.
        telling = sums & (terms >= 2) & (row != 0) & (one_sided | (abs(row) > self.largest) | (row % 1 != 0))
        beyond_chance = telling & one_sided & (terms >= 5)
        if labelled:
            all_agree = sums.sum() == filled.sum() >= 2
            return bool(beyond_chance.any() or all_agree or (telling.any() and 2 * agreeing >= filled.sum()))
        # In a series that doubles, every value is the sum of those before it.
        telling &= (terms >= 3) & (abs(2 * self.largest - abs(row)) > 0.01 * abs(row))
        if filled.sum() == 1:
            return bool((telling & beyond_chance).any() and len(row) > 1)
        return bool(telling.sum() >= 2 and 4 * agreeing >= 3 * filled.sum())

    def averaged_by(self, row: Floats) -> bool:
        filled, _, means = self._compare(row)
        return bool(means.sum() == filled.sum() >= 2 and self.figures[2].max() >= 3)

    def described_by(self, row: Floats) -> bool:
        """Whether the row is one statistic of every column: its mean, an extreme, its spread or its count."""
        total, _, count, _, squares = self.figures
        filled = np.isfinite(row) & (count > 2)
        variance = (squares - total**2 / count) / (count - 1)
        spreads = (variance, np.sqrt(variance), np.sqrt(variance * (count - 1) / count))
        slack = 3 * _ROUNDING * abs(row) + 0.005 * (row % 1 != 0)
        statistics = (total, total / count, self.low, self.high, count, *spreads)
        return filled.sum() >= 2 and any((abs(each - row) <= slack)[filled].all() for each in statistics)

    def dwarfed_by(self, row: Floats) -> bool:
        """Whether the row is nearer to the columns' sums than to any one value in them."""
        total, _, count, _, _ = self.figures
        filled = np.isfinite(row) & (count >= 10)
        return bool(
            filled.any()
            and ((abs(row) > 3 * self.largest) & (abs(row - total) < abs(total) / 2))[filled].mean() > 0.5
        )

    def _compare(self, row: Floats) -> tuple[Mask, Mask, Mask]:
        total, magnitude, count, _, _ = self.figures
        filled = np.isfinite(row) & (count > 0)
        slack = _ROUNDING * abs(row) + 1e-12 * magnitude
        return filled, filled & (abs(total - row) <= slack), filled & (abs(total / count - row) <= 3 * slack)


@dataclass
class _Walk:
    """Goes down the table, testing each suspect row against the data rows above it."""

    overall: _Sums
    group: _Sums
    found: list[int] = field(default_factory=list)
    subtotals: list[int] = field(default_factory=list)
    labelled_as_sums: int = 0  # Rows that were kept despite their label.

    def add(self, rows: Floats) -> None:
        more = _Sums.of(rows)
        self.overall, self.group = self.overall + more, self.group + more

    def test(self, position: int, row: Floats, labelled: bool, statistic: bool) -> None:
        # A median cannot be checked from sums, but it stands among statistics that can.
        in_summary = statistic and bool(self.found) and self.found[-1] == position - 1
        if (
            in_summary
            or self.overall.summed_by(row, labelled)
            or (statistic and self.overall.described_by(row))
        ):
            self.found.append(position)
        elif labelled and (self.group.summed_by(row, labelled) or self.overall.averaged_by(row)):
            self.subtotals.append(position)
        else:
            self.labelled_as_sums += labelled
            return self.add(row[None])
        self.group = _Sums.of(row[None][:0])
        return None


def find_totals(source: Source, decimal: str | None) -> Totals:
    """One pass over every column, the model's or not."""
    asks = [Ask(position, Role.EITHER) for position in range(len(source.names))]
    nothing = _Sums.of(np.empty((0, len(asks))))
    walk = _Walk(nothing, nothing)
    top, start, suspects, last_labelled = None, 0, 0, False
    batches = (batch for batch in source.batches(asks, limits.PART_BYTES) if len(batch))
    following = next(batches, None)
    with np.errstate(all="ignore"):
        while (batch := following) is not None:
            following = next(batches, None)
            values = np.column_stack([_numbers(cells, decimal) for cells in batch.cells])
            labelled = _labelled(batch.cells, _SUM_LABEL)
            closing = np.arange(len(batch)) >= len(batch) - (CLOSING_ROWS if following is None else 0)
            means = closing & _labelled(batch.cells, _STATISTIC_LABEL)
            suspect = labelled | means
            suspect[-1] |= following is None
            if (suspects := suspects + int(suspect.sum())) > _MOST_LABELLED:
                return Totals()
            if start == 0 and (labelled[0] or _labelled(batch.cells, _STATISTIC_LABEL)[0]):
                top = values[0].copy()
            done = 0
            for row in np.flatnonzero(suspect).tolist():
                walk.add(values[done:row])
                before_last = walk.overall
                walk.test(start + row, values[row], bool(labelled[row]), bool(means[row]))
                done = row + 1
            walk.add(values[done:])
            start, last_labelled = start + len(batch), bool(labelled[-1])
        if top is not None and walk.overall.without(top).summed_by(top, True):
            walk.found.insert(0, 0)
        found = sorted(walk.found + walk.subtotals)
        if walk.labelled_as_sums > max(_MOST_BY_CHANCE * (len(found) + walk.labelled_as_sums), 1):
            found = [row for row in walk.found if row >= start - CLOSING_ROWS]
        kept_last = last_labelled and start - 1 not in found
        if kept_last and walk.labelled_as_sums == 1 and before_last.dwarfed_by(values[-1]):
            raise ReportgenError(
                f"The last row of {source.name} is labelled as a total and is of that size, but the rows"
                " above it do not add up to it. Remove the row, or rename it if it is data."
            )
    return Totals(tuple(found), kept_last)


def _numbers(cells: Cells, decimal: str | None) -> Floats:
    if cells.texts is None:
        assert cells.typed is not None
        return cells.typed if cells.stored == "number" else np.full(len(cells), np.nan)
    mark = Survey.of(cells).decimal() or decimal or "."
    return cells.as_floats(numerals.to_numbers(cells.texts.values, mark))


def _labelled(columns: Sequence[Cells], pattern: str) -> Mask:
    found = np.zeros(len(columns[0]), np.bool_)
    for cells in columns:
        if cells.texts is not None:
            found |= arrays.spread(arrays.matches(cells.texts.values, pattern), cells.texts.codes, False)
    return found

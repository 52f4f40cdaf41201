"""Find the rows that sum other rows. A label raises the suspicion, and only arithmetic confirms it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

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
_MEAN_LABEL = r"(?i)^(average|avg|mean|mittelwert|moyenne)\b"
_ROUNDING = 2e-3  # A sheet sums exact values and prints rounded ones.
_MOST_LABELLED = 10_000  # Past this, "Total" is a category like any other.
_CLOSING_ROWS = 3


@dataclass(frozen=True)
class Totals:
    rows: tuple[int, ...] = ()  # From 0, among the source's rows.
    kept_labelled_row: bool = False

    def notes(self) -> list[str]:
        notes = []
        if len(self.rows) == 1:
            notes.append("A row of totals was left out, because its values sum up the other rows.")
        elif self.rows:
            notes.append(f"{len(self.rows):,} rows of totals were left out, because they sum up other rows.")
        if self.kept_labelled_row:
            notes.append("The last row is labelled like a total but holds no sums, so it was kept as data.")
        return notes


def mentions_totals(rows: Iterable[Sequence[str]]) -> bool:
    cells = (cell for row in rows for cell in row if len(cell) < 80)
    return any(re.search(_SUM_LABEL, cell) or re.search(_MEAN_LABEL, cell) for cell in cells)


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

    figures: Floats  # Rows: sum, sum of magnitudes, filled cells, non-zero cells.
    largest: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Sums":
        filled = np.isfinite(rows)
        values = np.where(filled, rows, 0)
        figures = [each.sum(0) for each in (values, abs(values), filled, values != 0)]
        return cls(np.array(figures, np.float64), abs(values).max(0, initial=0))

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.figures + other.figures, np.maximum(self.largest, other.largest))

    def without(self, row: Floats) -> "_Sums":
        return _Sums(self.figures - _Sums.of(row[None]).figures, self.largest)

    def summed_by(self, row: Floats, labelled: bool) -> bool:
        total, magnitude, _, terms = self.figures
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

    def _compare(self, row: Floats) -> tuple[Mask, Mask, Mask]:
        total, magnitude, count, _ = self.figures
        filled = np.isfinite(row) & (count > 0)
        slack = _ROUNDING * abs(row) + 1e-12 * magnitude
        return filled, filled & (abs(total - row) <= slack), filled & (abs(total / count - row) <= 3 * slack)


@dataclass
class _Walk:
    """Goes down the table, testing each suspect row against the data rows above it."""

    overall: _Sums
    group: _Sums
    found: list[int] = field(default_factory=list)

    def add(self, rows: Floats) -> None:
        more = _Sums.of(rows)
        self.overall, self.group = self.overall + more, self.group + more

    def test(self, position: int, row: Floats, labelled: bool, may_be_mean: bool) -> None:
        if (
            self.overall.summed_by(row, labelled)
            or (labelled and self.group.summed_by(row, labelled))
            or (may_be_mean and self.overall.averaged_by(row))
        ):
            self.found.append(position)
            self.group = _Sums.of(row[None][:0])
        else:
            self.add(row[None])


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
            closing = np.arange(len(batch)) >= len(batch) - (_CLOSING_ROWS if following is None else 0)
            means = closing & (labelled | _labelled(batch.cells, _MEAN_LABEL))
            suspect = labelled | means
            suspect[-1] |= following is None
            if (suspects := suspects + int(suspect.sum())) > _MOST_LABELLED:
                return Totals()
            if start == 0 and labelled[0]:
                top = values[0].copy()
            done = 0
            for row in np.flatnonzero(suspect).tolist():
                walk.add(values[done:row])
                walk.test(start + row, values[row], bool(labelled[row]), bool(means[row]))
                done = row + 1
            walk.add(values[done:])
            start, last_labelled = start + len(batch), bool(labelled[-1])
        if top is not None and walk.overall.without(top).summed_by(top, True):
            walk.found.insert(0, 0)
    return Totals(tuple(walk.found), last_labelled and start - 1 not in walk.found)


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

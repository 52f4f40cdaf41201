"""Whether a row is the sum, or another statistic, of the rows above it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.inputs.tables.arrays import Floats, Mask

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

"""What the engine has found out about the rows, as plain data for the analysis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.inputs.formula.expressions import Expression
from reportgen.record.model import UnusedColumns

# What the rows are, as plain data: their possible units, their clock, their map, and whether they repeat.
#
# It is found once, by `engine.finding`. Columns are described by expressions, so that the analysis can say
# which ones it wants without seeing any of their values.


@dataclass(frozen=True, eq=False)
class Grouping:
    """A way to sort the rows into groups, by the value of `source`. Rows that lack it form the last group."""

    column: str
    source: Expression
    edges: Array  # Each group's lowest value, ascending.
    sizes: Indices
    first_rows: Indices  # Each group's first row, which names it without giving its value away.
    # What gives the groups: a column's labels, the repeated values of an input, or the tiles of a map.
    kind: Literal["labels", "input", "tiles"] = "labels"

    def __len__(self) -> int:
        return len(self.edges)


@dataclass(frozen=True)
class Season:
    """A cycle in time."""

    name: str  # Such as "the month of the year".
    phase: Expression  # A whole number below `length`.
    length: int


@dataclass(frozen=True, eq=False)
class Timeline:
    """One way to read the rows as a series."""

    columns: tuple[str, ...]  # Those that make up the clock. With none, the file's order stands in for one.
    time: Expression
    first: float
    last: float
    degree: int  # The highest that a polynomial trend may have.
    seasons: Sequence[Season] = ()
    periods: Grouping | None = None  # Set when several rows share each time. The series is then their means.
    sort_by: Sequence[Expression] = ()  # What puts the rows in order, if they are not.
    break_at: float = math.inf  # From this time on, the outcome may be at another level.


@dataclass(frozen=True)
class Variable:
    """A number that the model takes in, such as age or log(income), and how its values are spread."""

    expression: Expression
    inputs: frozenset[str]
    label: str
    code: str  # As a formula would write it.
    distinct: int
    median: float
    robust_sd: float  # 1.4826 × the median absolute deviation.
    mean: float
    sd: float
    positive: bool
    quantiles: Array  # At each whole percent from 0 to 100.


@dataclass(frozen=True)
class Places:
    """Where the rows lie on a map."""

    columns: tuple[str, ...]
    axes: Sequence[Expression]  # Each coordinate's rank among the rows, scaled to run from −1 to 1.
    tiles: Grouping


@dataclass(frozen=True)
class OutcomeCoding:
    """An input of few values, which follow the outcome's means at those values."""

    input: str
    values: int
    lack_of_fit: float  # χ² of those means about their line, on values − 2 degrees of freedom.
    is_exact: bool  # They lie closer to it than chance would leave them, so the input was made from them.


@dataclass(frozen=True)
class Structure:
    units: Sequence[Grouping] = ()  # The columns that could name units. Each claim's scores say which do.
    unused: UnusedColumns = field(default_factory=UnusedColumns)
    clock: tuple[str, ...] = ()
    panel: str | None = None  # The column of which each value has at most one row in each period.
    timelines: Sequence[Timeline] = ()
    places: Places | None = None
    copies: Indices | None = None  # The rows that repeat an earlier one, if there are too many for chance.
    variables: Sequence[Variable] = ()
    instruments: Sequence[Variable] = ()  # Their `inputs` are those that they stand for.
    # For each input that has had gaps filled in, what is 1 in those rows.
    imputed: Mapping[str, Expression] = field(default_factory=dict)
    codings: Sequence[OutcomeCoding] = ()
    holds_follow_up: str | None = None  # An input of a survival model that gives the time of the event away.
    # Unused columns that go with some input, each as the columns that would add it to the model.
    companions: Mapping[str, Sequence[Expression]] = field(default_factory=dict)


# The axes of a grid in which rows are counted.


class ColumnBins(NamedTuple):
    """`size` equal stretches of a combination of the working columns, from `start` upwards."""

    combination: Array
    start: float
    width: float
    size: int


Grid = tuple[ColumnBins, ColumnBins]


# Comparisons between values of one input, as weights on the coefficients.


@dataclass(frozen=True)
class Comparison:
    """The linear predictor where an input is at `end`, less where it is at `start`."""

    start: float | str
    end: float | str
    quantity: Array  # On the working coefficients.


@dataclass(frozen=True)
class InputComparisons:
    """Those that make up one input's `record.profiles.Profile`."""

    input: str
    steps: Sequence[Comparison]
    curve: Sequence[Comparison] = ()

"""Where the rows lie in time and on a map."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, tie_proof
from reportgen.engine.design.atoms import CONTENT, POSITION, call
from reportgen.engine.design.evaluation import all_values, evaluate
from reportgen.engine.detection.units import DescribedColumn, grouping_by
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Places, Season, Timeline
from reportgen.inputs.examined import UNNAMED_YEAR, Examined, ExaminedColumn
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.phrases import joined

# Finds the rows' clock, and the ways in which it lets them be read as a series.

EVEN_SHARE = 0.8  # Of a number's steps that must be of the usual size, for it to be a clock.
SAME_STEP = 0.01  # Steps that differ by less than this share are of one size.
ABOUT_AS_MANY = 0.4  # The standard deviation of the rows in a year, over their mean.
ROWS_A_PERIOD = 1.5  # With fewer on average, rows that share a time are mere ties.
MOST_SORTED_CELLS = 20_000_000  # More rows than this that are out of order are averaged within periods.
MOST_PERIODS = 5_000
FEW_SERIES = 10  # A panel of fewer units is too small to be judged between its units alone,
LONG_SERIES = 20  # so if it has this many periods, each unit's rows are also read as a series.
LEAST_CYCLES = 2  # Seasons can be told from other patterns only once they have come round again.
TIMES_A_DEGREE, HIGHEST_DEGREE = 3, 12  # Of a curved trend.
SHORTEST_MONTH = 28  # Days.
ON_THE_HOUR = 1e-6  # Of a season's phase. A time at its start falls in it, whichever way it was rounded.

# Cycles by what the clock counts: each with its length in steps, and its number of phases.
_YEARLY, _WEEKLY, _DAILY = "the time of year", "the day of the week", "the time of day"
_CYCLES: dict[str, list[tuple[str, float, int]]] = {
    "year": [],
    "quarter": [(_YEARLY, 4, 4)],
    "month": [(_YEARLY, 12, 12)],
    "week": [(_YEARLY, 365.25 / 7, 13)],
    "day": [(_WEEKLY, 7, 7), (_YEARLY, 365.25, 12), (_DAILY, 1, 12)],
    "hour": [(_DAILY, 24, 12), (_WEEKLY, 168, 7)],
    "step": [(f"a cycle of {length}", length, length) for length in (4, 7, 12)],
}
_IN_A_YEAR = {"month": 12, "quarter": 4, "week": 53}


@dataclass(frozen=True)
class Clock:
    columns: tuple[str, ...]
    counts: str  # What one step of its time is: a key of `_CYCLES`.
    times: Grouping
    in_order: bool

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.times.edges)))

    def as_column(self, periods: Grouping) -> DescribedColumn:
        return DescribedColumn(periods.column, periods.source, is_number=False, grouping=periods)


def find_clock(rows: Rows, examined: Examined) -> Clock | None:
    """Of the columns that hold dates or count time, and their combinations, the one with the most times."""
    named = examined.request.time_key is not None
    parts = [clock for part in examined.clock_parts if (clock := _single(rows, part))]
    by_unit = {clock.counts: clock for clock in reversed(parts) if not _holds_dates(clock, examined)}
    clocks = [clock for clock in parts if named or _holds_dates(clock, examined) or _evenly_spaced(clock)]
    clocks += _combined(rows, by_unit)
    return max(
        (clock for clock in clocks if len(clock.times) > 1), key=lambda each: len(each.times), default=None
    )


def _holds_dates(clock: Clock, examined: Examined) -> bool:
    return any(part.name in clock.columns and part.counts == "date" for part in examined.clock_parts)


def _evenly_spaced(clock: Clock) -> bool:
    if len(clock.times) < 2:
        return False
    return bool(np.isclose(np.diff(clock.times.edges), clock.step, rtol=SAME_STEP).mean() >= EVEN_SHARE)


def _measured(rows: Rows, columns: tuple[str, ...], counts: str, time: Expression) -> Clock:
    times, in_order = grouping_by(joined(columns), time, rows)
    return Clock(columns, counts, times, in_order)


def _single(rows: Rows, part: ExaminedColumn) -> Clock | None:
    """None if some row lacks a time, or if the column turns out to hold none."""
    source, names = column(part.key), (part.name,)
    is_date = rows.columns[part.key].kind == "date"
    counts = {"date": "day", UNNAMED_YEAR: "year"}.get(str(part.counts), str(part.counts))
    clock = _measured(rows, names, counts, source)
    values, sizes = clock.times.edges, clock.times.sizes
    if not np.isfinite(values).all():
        return None
    if part.counts == UNNAMED_YEAR and sizes.std() > ABOUT_AS_MANY * sizes.mean():
        return None  # The years in which things were built or begun are spread unevenly.
    if not is_date and _are_calendar_digits(values):  # 202403
        return _measured(rows, names, "month", _months_of_digits(source))
    if not is_date and _are_calendar_digits(values // 100):  # 20240325
        months = _months_of_digits(call("//", source, 100))
        clock = _measured(rows, names, "day", call("+", call("first_day", months), call("%", source, 100)))
        is_date = True
    if is_date and len(clock.times) > 1 and clock.step >= SHORTEST_MONTH:
        # Months differ in length, so they are counted. A model's own trend is then recognised as one.
        return _measured(rows, names, "month", call("month_of", clock.times.source))
    return clock


def _are_calendar_digits(values: np.ndarray) -> bool:
    """Whether each is a year followed by two digits for a month."""
    years, months = np.divmod(values, 100)
    return bool(
        ((years >= 1900) & (years <= 2200) & (months >= 1) & (months <= 12) & (values % 1 == 0)).all()
    )


def _months_of_digits(digits: Expression) -> Expression:
    """Months since 1970, from numbers such as 202403."""
    return call(
        "+", call("*", call("-", call("//", digits, 100), 1970), 12), call("-", call("%", digits, 100), 1)
    )


def _combined(rows: Rows, by_unit: Mapping[str, Clock]) -> list[Clock]:
    """Clocks made of a year and a month, quarter or week, and of a month and a day."""

    def within(unit: str, most: int) -> Clock | None:
        clock = by_unit.get(unit)
        return clock if clock and clock.times.edges[0] >= 0 and clock.times.edges[-1] <= most else None

    year, month, day = by_unit.get("year"), within("month", 12), within("day", 31)
    clocks = []
    for unit, length in _IN_A_YEAR.items():
        if year and (part := within(unit, length)):
            per_year = 365.25 / 7 if unit == "week" else length
            time = call("+", call("*", year.times.source, per_year), part.times.source)
            clocks.append(_measured(rows, (*year.columns, *part.columns), unit, time))
    if month and day:
        months, columns = call("-", month.times.source, 1), (*month.columns, *day.columns)
        if year:
            months = call("+", call("*", call("-", year.times.source, 1970), 12), months)
            columns = (*year.columns, *columns)
        clocks.append(_measured(rows, columns, "day", call("+", call("first_day", months), day.times.source)))
    return clocks


def timelines(rows: Rows, clock: Clock | None, panel: Grouping | None) -> list[Timeline]:
    """By the clock, and also by the file's order if the clock leaves the order of a period's rows open."""
    count = rows.layout.count
    file_order = Timeline(
        (), POSITION, 0, count - 1, _degree(count), list(_seasons("step", POSITION, 1, count))
    )
    if clock is None:
        return [file_order]
    times = clock.times
    first, last = times.edges[0], times.edges[-1]
    seasons = list(_seasons(clock.counts, times.source, clock.step, last - first + clock.step))
    by_time = Timeline(clock.columns, times.source, first, last, _degree(len(times)), seasons)
    sortable = count * len(rows.request.wanted) <= MOST_SORTED_CELLS
    if count < ROWS_A_PERIOD * len(times):
        if clock.in_order and (len(times) == count or not sortable):
            return [by_time]
        if sortable:
            return [replace(by_time, sort_by=(times.source, CONTENT))]

    by_period = replace(by_time, periods=_at_most(times, MOST_PERIODS))
    if panel is None:
        return [by_period, file_order]
    if len(panel) < FEW_SERIES and len(times) >= LONG_SERIES and sortable:
        return [by_period, replace(by_time, sort_by=(panel.source, times.source, CONTENT))]
    return [by_period]


def _degree(times: int) -> int:
    return int(np.clip(times // TIMES_A_DEGREE, 1, HIGHEST_DEGREE))


def find_panel(clock: Clock | None, labels: Sequence[Grouping]) -> Grouping | None:
    """Of the columns that could name units, the coarsest that the clock makes a panel of."""
    if clock is None or clock.times.sizes.mean() < ROWS_A_PERIOD:
        return None
    return min((each for each in labels if _is_panel(each, clock.times)), key=len, default=None)


def _is_panel(units: Grouping, times: Grouping) -> bool:
    """Whether there is room for each unit to have at most one row in each period, and most have several."""
    repeated = np.median(np.repeat(units.sizes, units.sizes)) >= 2
    return bool(repeated and units.sizes.max() <= len(times) and times.sizes.max() <= len(units))


def _at_most(times: Grouping, most: int) -> Grouping:
    """With neighbouring times put together, if there are too many."""
    if len(times) <= most:
        return times
    starts = np.linspace(0, len(times), most, endpoint=False).astype(np.intp)
    return replace(
        times,
        edges=times.edges[starts],
        sizes=np.add.reduceat(times.sizes, starts),
        first_rows=np.minimum.reduceat(times.first_rows, starts),
    )


def _seasons(counts: str, time: Expression, step: float, span: float) -> Iterator[Season]:
    """The cycles that are longer than a step, and have come round more than once."""
    if counts == "step":  # Such a clock may go up in fives or in seconds.
        time, step, span = call("round", call("/", time, step)), 1, span / step
    for name, length, phases in _CYCLES[counts]:
        if step < length and LEAST_CYCLES * length <= span:
            elapsed = call("floor", call("+", call("*", time, phases / length), ON_THE_HOUR))
            yield Season(name, call("%", elapsed, phases), phases)


# Finds when the outcome's level most plainly jumps, as at a lockdown or a change in how it is recorded.

BREAK_BINS = 4_096  # Of equal length in time. A break falls between two.
FEWEST_TIMES = 20
TRIMMED = 0.1  # Of the rows, at each end (Andrews, 1993).


def with_likeliest_break(timeline: Timeline, outcome: Expression, rows: Rows) -> Timeline:
    """The break is the step that explains most of the outcome beside a straight trend (Quandt, 1960).

    With e the residuals from the trend, a step s gains (sᵀe)² over what the trend leaves of sᵀs.
    """
    if not timeline.last > timeline.first:
        return timeline
    edges = np.linspace(timeline.first, timeline.last, BREAK_BINS + 1)[:-1]
    masses, sums = rows.sweep(partial(_binned, timeline.time, edges, outcome), "Looking for a break")
    filled = np.flatnonzero(masses)
    if len(filled) < FEWEST_TIMES:
        return timeline
    shares, means = masses[filled] / masses.sum(), sums[filled] / masses[filled]
    trend = filled - shares @ filled
    trend /= np.sqrt(shares @ trend**2)
    centred = means - shares @ means
    residuals = centred - trend * (shares * trend @ centred)
    before, along, scores = (np.cumsum(shares * each)[:-1] for each in (1.0, trend, residuals))
    gains = scores**2 / (before * (1 - before) - along**2)
    gains[(before < TRIMMED) | (before > 1 - TRIMMED)] = 0.0
    if not gains.max() > 0:
        return timeline
    return replace(timeline, break_at=float(edges[filled[tie_proof(gains / gains.max()).argmax() + 1]]))


def _binned(time: Expression, edges: Array, outcome: Expression, block: Block) -> Array:
    """Each bin's weight, and its weighted sum of the outcome."""
    bins = np.searchsorted(edges, evaluate(time, block), side="right") - 1
    mass = np.ones(len(block)) if block.mass is None else block.mass
    return np.array([np.bincount(bins, each, BREAK_BINS) for each in (mass, mass * evaluate(outcome, block))])


# Places the rows on a map, and cuts it into tiles.

MAP_BINS, TILES = 30, 3  # Along each axis.
FEWEST_PLACES = 20


def find_places(coordinates: Sequence[ExaminedColumn], sample: Rows, rows: Rows) -> Places | None:
    """Coordinates count by their ranks, so no projection and no far place changes the result."""
    if not coordinates:
        return None
    sources = [column(each.key) for each in coordinates]
    values = all_values(sources, sample)
    values = values[:, np.isfinite(values).all(axis=0)]
    if np.unique(values, axis=1).shape[1] < FEWEST_PLACES:
        return None
    cuts = np.quantile(values, np.arange(1, MAP_BINS) / MAP_BINS, axis=1, method="higher").T
    east, north = (call("bin", source, *edges) for source, edges in zip(sources, cuts, strict=True))
    tile = call(
        "+", call("*", call("//", east, MAP_BINS // TILES), TILES), call("//", north, MAP_BINS // TILES)
    )
    names = tuple(each.name for each in coordinates)
    axes = [call("-", call("/", each, (MAP_BINS - 1) / 2), 1) for each in (east, north)]
    return Places(names, axes, replace(grouping_by(joined(names), tile, rows)[0], kind="tiles"))

"""Reads Surv(start, stop, event), and refuses what is no survival data."""

from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.design.atoms import call, indicator
from reportgen.engine.design.moments import all_values, measure
from reportgen.engine.design.transforms import settled
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.cox.risk_sets import rounding_of
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, quoted
from reportgen.inputs.terms import FollowUp

# Text says which level is the event only if it is in these words. Sorting would put "deceased" first.
EVENT_WORDS = frozenset({"1", "yes", "y", "true", "event", "dead", "died", "death", "deceased", "failed"})
CENSORED_WORDS = frozenset({"0", "no", "n", "false", "censored", "alive", "living", "survived", "no event"})


def read_times(follow_up: FollowUp, rows: Rows, numbers: Indices) -> tuple[Array | None, Array]:
    """Each row's start, if rows have one, and its stop."""
    values = _finite_values(follow_up.times, rows)
    stop, name = values[-1], follow_up.stop.name()
    if follow_up.start is None:
        if (stop < 0).any():
            at = (stop < 0).argmax()
            raise ReportgenError(
                f"The time '{name}' is {stop[at]:g} in row {numbers[at]:,}, and a survival time is never"
                " negative. Correct the value, or leave it empty."
            )
        return None, stop
    start = values[0]
    empty = stop - start <= rounding_of(stop)
    if empty.any():
        at = empty.argmax()
        raise ReportgenError(
            f"Row {numbers[at]:,} stops at {stop[at]:g} ('{name}'), which is not after its start at"
            f" {start[at]:g} ('{follow_up.start.name()}'). Correct such rows ({empty.sum():,}), or leave"
            " their times empty. The order is Surv(start, stop, event)."
        )
    return start, stop


def event_level(event: Expression, rows: Rows) -> str | None:
    """The value that marks an event, unless that is 1. As in R, it is 2 among 1 and 2."""
    if _is_text(event, rows):
        return _event_among(event.name(), rows.levels(event.name()))
    (values,) = _finite_values((event,), rows)
    return "2" if values.min() == 1 and values.max() == 2 else None


def event_indicator(event: Expression, level: str | None, rows: Rows) -> Expression:
    """1 in the rows that end in an event."""
    return (
        indicator(event.name(), level or "") if _is_text(event, rows) else call("==", event, int(level or 1))
    )


def read_events(event: Expression, level: str | None, rows: Rows, numbers: Indices) -> Mask:
    """Which rows end in an event. `level` is that of the audited rows, which a second sample must follow."""
    name = event.name()
    if _is_text(event, rows):
        happened = all_values([indicator(name, level)], rows)[0] == 1 if level else np.zeros(0, dtype=bool)
    else:
        (values,), code = _finite_values((event,), rows), int(level or 1)
        wrong = ~np.isin(values, (code - 1, code))
        if wrong.any():
            at = wrong.argmax()
            raise ReportgenError(
                f"The event '{name}' is {values[at]:g} in row {numbers[at]:,}, where {code} (an event) or"
                f" {code - 1} (censored) belongs. The order is Surv(time, event). To count one code as the"
                f" event and the others as censored, write Surv(time, {event.code()} == {values.max():g})."
            )
        happened = values == code
    if not happened.any():
        raise ReportgenError(
            f"No audited row has an event: '{name}' marks every one as censored, so there is nothing to fit."
            " Check its coding, and the rows that were dropped."
        )
    return happened


def _is_text(event: Expression, rows: Rows) -> bool:
    return event.operation == "column" and rows.columns[event.name()].kind == "category"


def _event_among(name: str, levels: tuple[str, ...]) -> str | None:
    """None if the only level says that its rows are censored."""
    events = [level for level in levels if level.casefold() not in CENSORED_WORDS]
    if not events:
        return None
    if len(events) == 1 and (len(levels) == 2 or events[0].casefold() in EVENT_WORDS):
        return events[0]
    named = [level for level in levels if level.casefold() in EVENT_WORDS]
    example = (named or events)[-1][:60]
    raise ReportgenError(
        f"The event '{name}' holds text that does not say which rows had the event and which were censored."
        f" Name the event, as in Surv(time, {quoted(name)} == '{example}')."
    )


def _finite_values(expressions: tuple[Expression, ...], rows: Rows) -> Array:
    ready = [settled(each, rows) for each in expressions]
    rows.sweep(partial(measure, Vectorised(ready)), "Checking values", len(ready))
    return all_values(ready, rows)

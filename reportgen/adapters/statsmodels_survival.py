"""Reads statsmodels' PHReg: a Cox model, which by default has Breslow's ties."""

from typing import Any

import numpy as np

from reportgen.adapters.fitted import Fitted, ObjectCovariance, Supplied, with_absorbed_intercept
from reportgen.adapters.statsmodels_results import as_expression, check_result, design_of, offset_of, table_of
from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.inputs.formula.terms import FollowUp, Formula, GroupingFactor
from reportgen.inputs.job import Handover


def read(result: Any, supplied: Supplied) -> Fitted:
    """Describes a PHRegResults. `X` may be the frame that its rows came from, for more columns."""
    model = result.model
    check_result(result, supplied)
    table, notes = table_of(model, supplied.X)
    design = design_of(model, table)
    times, name = np.asarray(model.endog, dtype=np.float64), str(model.data.ynames)
    stop = as_expression(name, table, times) or column(table.name_for(times, "time" if name == "y" else name))
    event = model.status == 1
    start, entry_notes = _start(model.entry, times, event, table)
    strata = None if model.strata is None else GroupingFactor((table.name_for(model.strata, "strata"),))
    cov = "classical" if model.groups is None else f"cluster:{table.name_for(model.groups, 'cluster')}"
    fitted = Fitted(
        table,
        design,
        np.asarray(result.params, dtype=np.float64),
        column(table.name_for(event * 1, "event")),
        "cox",
        "log",
        Handover(source="statsmodels PHReg", notes=notes + entry_notes),
        ObjectCovariance(cov, np.asarray(result.cov_params(), dtype=np.float64)),
        offset=offset_of(model, table),
        formula=str(getattr(model, "formula", "")),
        special_parts=Formula(None, (), follow_up=FollowUp(stop, start), strata=strata),
        other_options={"ties": model.ties},
    )
    return with_absorbed_intercept(fitted)


def _start(
    entry: Any, times: Array, event: Any, table: ModelTable
) -> tuple[Expression | None, tuple[str, ...]]:
    """The time after which each row is at risk, and a note if that is not its entry time."""
    if entry is None or not np.any(entry):
        return None, ()
    entry = np.asarray(entry, dtype=np.float64)
    name = table.name_for(entry, "entry")
    if not (np.isin(entry, times[event]) | (entry == times)).any():
        return column(name), ()
    lead = np.diff(np.unique([entry, times])).min(initial=1.0) / 2
    note = (
        "statsmodels counts a row as at risk at its own entry time, which R and Stata do not. That is kept, "
        f"by starting each row {lead:g} earlier. If a subject has several rows, it is then at risk twice "
        "where they meet."
    )
    return Expression("-", (column(name), Expression("number", text=repr(float(lead))))), (note,)

"""Reads lifelines' Cox models. They keep no inputs, so the frame that they were fitted on must be given."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import (
    Fitted,
    ObjectCovariance,
    Supplied,
    penalty_words,
    with_absorbed_intercept,
)
from reportgen.adapters.statsmodels_results import design_from
from reportgen.adapters.table import ModelTable, as_frame, numbers
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.terms import FollowUp, Formula, GroupingFactor
from reportgen.inputs.job import Handover

_PART = "beta_"  # What lifelines calls the linear predictor.


def read(model: Any, supplied: Supplied) -> Fitted:
    """Describes a CoxPHFitter or a CoxTimeVaryingFitter."""
    kind = type(model).__name__
    _check(model, kind, supplied)
    frame = as_frame(supplied.X)
    varying = hasattr(model, "stop_col")
    start, stop = (model.start_col, model.stop_col) if varying else (model.entry_col, model.duration_col)
    strata = [model.strata] if isinstance(model.strata, str) else list(model.strata or ())
    cluster = getattr(model, "cluster_col", None)
    named = [each for each in (start, stop, model.event_col, model.weights_col, cluster, *strata) if each]
    matrix = _columns(model, frame, named, stop)

    table = ModelTable(len(frame), frame=frame)
    spec = model.regressors.mappings[_PART]
    design = design_from(
        matrix, model.params_.index, table, None if isinstance(spec, list) else spec, model.formula
    )
    fitted = Fitted(
        table,
        design,
        model.params_.to_numpy(dtype=np.float64),
        column(_event(model, table)),
        "cox",
        "log",
        Handover(source=f"lifelines {kind}", penalty=_penalty(model)),
        _covariance(model, cluster),
        weights=model.weights_col and str(model.weights_col),
        formula=model.formula,
        special_parts=Formula(
            None,
            (),
            follow_up=FollowUp(column(str(stop)), start and column(str(start))),
            strata=GroupingFactor(tuple(map(str, strata))) if strata else None,
        ),
        other_options={"ties": "efron"},
    )
    return with_absorbed_intercept(fitted)


def _check(model: Any, kind: str, supplied: Supplied) -> None:
    if not hasattr(model, "params_"):
        raise ReportgenError(f"This {kind} is not fitted. Give it after calling its fit() method.")
    baseline = getattr(model, "baseline_estimation_method", "breslow")
    if baseline != "breslow":
        raise ReportgenError(
            f"The model has a {baseline} baseline, so it is no ordinary Cox model, and cannot be audited."
            " Fit it with baseline_estimation_method='breslow'."
        )
    if supplied.X is None or supplied.y is not None or supplied.sample_weight is not None:
        raise ReportgenError(
            f"A {kind} does not keep its data. Give the one frame that it was fitted on, with its times and"
            " events: reportgen.audit(model, X=frame)."
        )


def _columns(model: Any, frame: pd.DataFrame, named: list[Any], stop: Any) -> pd.DataFrame:
    """The model's own columns on the frame, once that is known to have the fitted rows."""
    mend = "Give the frame that the model was fitted on."
    spec = model.regressors.mappings[_PART]
    inputs = spec if isinstance(spec, list) else []
    if lacking := [name for name in (*named, *inputs) if name not in frame.columns]:
        raise ReportgenError(f"X has no column '{lacking[0]}', which the model uses. {mend}")
    kept = model.start_stop_and_events["stop"] if hasattr(model, "stop_col") else model.durations
    if len(frame) != len(kept):
        raise ReportgenError(f"X has {len(frame):,} rows, and the model was fitted on {len(kept):,}. {mend}")
    if not np.array_equal(np.sort(numbers(frame[stop])), np.sort(numbers(kept))):
        raise ReportgenError(f"The times in X's column '{stop}' are not those of the model. {mend}")
    try:
        columns = model.regressors.transform_df(frame.reset_index(drop=True))[_PART]
    except Exception as error:  # Its formula may call any function.
        raise ReportgenError(f"The model's formula cannot be computed from X: {error}. {mend}") from error
    if len(columns) < len(frame) or columns.isna().any(axis=None):
        raise ReportgenError(f"X has gaps in the model's inputs. {mend}")
    return columns


def _event(model: Any, table: ModelTable) -> str:
    """lifelines takes any value but zero as an event, and with no column every row has one."""
    if model.event_col is None:
        return table.add("event", np.ones(table.length))
    name = str(model.event_col)
    happened = table.columns[name].astype(bool).to_numpy() * 1
    return name if table.holds(name, happened) else table.put(name, happened)


def _penalty(model: Any) -> str | None:
    return penalty_words(model.l1_ratio) if np.any(model.penalizer) else None


def _covariance(model: Any, cluster: Any) -> ObjectCovariance:
    """Of a robust covariance, lifelines keeps only the diagonal."""
    if not (model.robust or cluster):
        if _penalty(model):
            return ObjectCovariance()
        return ObjectCovariance(matrix=model.variance_matrix_.to_numpy(dtype=np.float64))
    note = "The robust errors are computed as in R. Those of lifelines differ where times are tied."
    return ObjectCovariance(f"cluster:{cluster}" if cluster else "HC0", notes=(note,))

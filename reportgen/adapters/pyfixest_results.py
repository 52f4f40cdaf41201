"""Reads pyfixest's `feols` and `fepois`. It has no public way to give a model's rows or its options."""

import warnings
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import Fitted, ObjectCovariance, Supplied, with_absorbed_intercept
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.statsmodels_results import as_expression, design_from
from reportgen.adapters.table import ModelTable, as_frame
from reportgen.engine.algebra.arrays import Indices
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.terms import Formula, GroupingFactor
from reportgen.inputs.job import Handover

_FAMILIES = {**dict.fromkeys(("Feols", "Feiv"), ("gaussian", "identity")), "Fepois": ("poisson", "log")}
_MEND = "Give the frame that the model was fitted on: reportgen.audit(model, X=frame)."


def read(model: Any, supplied: Supplied) -> Fitted:
    """Describes a Feols, Feiv or Fepois. One that was fitted with lean=True or store_data=False needs `X`."""
    kind = type(model).__name__
    if supplied.y is not None or supplied.sample_weight is not None:
        raise ReportgenError(
            "A pyfixest model has its own outcome and weights. Leave out y and sample_weight."
        )
    if not type(model).__module__.startswith("pyfixest.estimation.models"):
        raise ReportgenError(
            "This model is from a release of pyfixest before 0.50, which cannot be read. Fit it with a later"
            " one, or audit the table with the same formula."
        )
    if not model._coefnames:
        raise ReportgenError("The model has no inputs, so there is nothing to audit. Fit it with some.")
    cov, cov_notes = _covariance(model)
    table, recoded, notes = _rows(model, supplied.X)
    absorbed = tuple(
        GroupingFactor.of(tuple(name.strip() for name in each.split("^")))
        for each in (model._fixef.split("+") if model._has_fixef else ())
    )
    outcome, columns = np.ravel(recoded._Y).astype(np.float64), pd.DataFrame(recoded._X)
    spec = recoded._model_spec["second_stage"].rhs
    design = design_from(columns, columns.columns, table, spec, model._fml.partition("|")[0])
    instruments = None
    if kind == "Feiv":
        first = recoded._model_spec["first_stage"].rhs
        instruments = design_from(recoded._Z, recoded._Z.columns, table, first, None)

    # A column that pyfixest dropped as collinear stays in the audit, with a coefficient of zero.
    places = np.eye(len(columns.columns))[:, columns.columns.get_indexer(model._coefnames)]
    df = np.inf if kind == "Fepois" else float(model._df_t)
    counted, offset = model._weights_type == "fweights", getattr(model, "_offset_name", None)
    fitted = Fitted(
        table,
        design,
        places @ np.asarray(model.coef(), dtype=np.float64),
        as_expression(model._depvar, table, outcome) or column(table.put(model._depvar, outcome)),
        *_FAMILIES[kind],
        # Its effects are found by iteration, even for least squares.
        Handover(source=f"pyfixest {kind.lower()}", notes=notes, solver_slack=1e-2),
        ObjectCovariance(cov, places @ model._vcov @ places.T, df, cov_notes),
        weights=None if counted else model._weights_name,
        freq_weights=model._weights_name if counted else None,
        offset=column(offset) if offset else None,
        formula=model._fml,
        special_parts=Formula(None, (), absorbed=absorbed),
        instruments=instruments,
    )
    return with_absorbed_intercept(fitted) if absorbed else fitted


def _rows(model: Any, given: Any) -> tuple[ModelTable, Any, tuple[str, ...]]:
    """A table of the rows that the model was given, its `_recoded` copy, and a note if some rows are lost."""
    dropped = np.union1d(list(model._na_index), model.na_index)  # The second are Poisson's separated rows.
    length = model._N_rows + len(dropped)
    fitted = np.setdiff1d(np.arange(length), dropped)
    if given is not None:
        frame = _own_sample(model, as_frame(given))
        if len(frame) != length:
            raise ReportgenError(f"X has {len(frame):,} rows, and the model was given {length:,}. {_MEND}")
        return ModelTable(length, fitted, frame), _recoded(model, frame, fitted), ()
    if not hasattr(model, "_data"):
        raise ReportgenError(
            f"The model was fitted with lean=True or store_data=False, so it did not keep its data. {_MEND}"
        )
    stages = ("first_stage", "second_stage") if type(model).__name__ == "Feiv" else ("second_stage",)
    if len(dropped) and any(model._model_spec[stage].rhs.transform_state for stage in stages):
        raise ReportgenError(
            f"The model's formula has a transform that also saw rows which the model did not keep. {_MEND}"
        )
    table = ModelTable(length, fitted)
    for name, values in model._data.items():
        table.put(str(name), values)
    note = (
        f"pyfixest does not keep the rows that it dropped ({len(dropped):,}), so they all count as having"
        " gaps. Some may have been alone in their level, or in a level whose counts are all zero."
    )
    return table, _recoded(model, model._data, np.arange(len(fitted))), (note,) if len(dropped) else ()


def _own_sample(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """With split= or fsplit=, a model has the rows of one value, or all those that have any."""
    name, value = model._sample_split_var, model._sample_split_value
    if name not in frame.columns:
        return frame
    chosen = frame[name].astype(object) == value  # Arrow cannot compare with the sentinel for "all".
    return frame[chosen if chosen.any() else frame[name].notna()]


def _recoded(model: Any, frame: pd.DataFrame, fitted: Indices) -> Any:
    """A copy of the model that has coded this frame. The model keeps only what the effects left of that."""
    recoded = copy(model)
    recoded._data = frame.reset_index(drop=True).copy()
    try:
        with warnings.catch_warnings(action="ignore"):  # They were given when it was fitted.
            recoded.prepare_model_matrix()
    except Exception as error:  # Its formula may call any function.
        raise ReportgenError(f"The model's formula cannot be computed: {error}. {_MEND}") from error
    if not (np.array_equal(recoded._X.index, fitted) and set(model._coefnames) <= set(recoded._X.columns)):
        raise ReportgenError(f"These rows have other gaps or other levels than the model saw. {_MEND}")
    return recoded


def _covariance(model: Any) -> tuple[str, tuple[str, ...]]:
    """The option that comes nearest to the model's errors, and a note if they differ."""
    asked = str(model._vcov_type_detail)
    if model._is_clustered:
        note = "The model’s errors are CRV3. Refits have the usual clustered errors, which are CRV1."
        return f"cluster:{','.join(model._clustervar)}", (note,) if asked == "CRV3" else ()
    if asked not in ("iid", "hetero", "HC1", "HC2", "HC3"):
        raise CannotRefit(f"the audit cannot reproduce its {asked} errors")
    return {"iid": "classical", "hetero": "HC1"}.get(asked, asked), ()

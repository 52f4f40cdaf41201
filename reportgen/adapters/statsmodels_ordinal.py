"""Reads statsmodels' OrderedModel, whose default link is the probit."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import LOOSE_SOLVER, Fitted, Supplied, with_absorbed_intercept
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.statsmodels_results import (
    check_result,
    covariance_of,
    design_of,
    offset_of,
    optimiser_of,
    store_outcome,
    table_of,
)
from reportgen.adapters.table import ModelTable, is_numeric
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.job import Handover
from reportgen.inputs.tables.cells import label_of

_LINKS = {"logistic": "logit", "norm": "probit", "gumbel_l": "cloglog"}  # By SciPy's distribution.
_NELDER_MEAD = (
    "The model was fitted by Nelder–Mead, which is statsmodels’ default for it, and which often stops several"
    ' standard errors short of the optimum. Fit it again with method="bfgs" or "newton".'
)


def read(given: Any, supplied: Supplied) -> Fitted:
    """Describes an OrderedResults. `X` may be the frame that its rows came from, for more columns."""
    result = getattr(given, "_results", given)
    model = result.model
    check_result(result, supplied)
    link = link_of(model)
    if link not in _LINKS.values():
        raise CannotRefit("the audit can refit it only with the logit, probit or cloglog link")
    table, notes = table_of(model, supplied.X)
    design = design_of(model, table)
    outcome, levels = _outcome(model, table)
    covariance = covariance_of(result, table, least_squares=False, weightless=0)
    optimiser = optimiser_of(result)
    handover = Handover(
        source="statsmodels OrderedModel",
        notes=notes,
        solver_slack=0.0 if optimiser == "newton" else LOOSE_SOLVER,
        why_it_may_differ=_NELDER_MEAD if optimiser == "nm" else None,
    )
    fitted = Fitted(
        table,
        design,
        np.asarray(result.params, dtype=np.float64)[: model.k_vars],  # The thresholds follow.
        column(outcome),
        "ordinal",
        link,
        handover,
        covariance,
        offset=offset_of(model, table),
        formula=str(getattr(model, "formula", "")),
        other_options={"levels": levels},
    )
    return with_absorbed_intercept(fitted)


def link_of(model: Any) -> str:
    """The audit's name for the link that an OrderedModel's distribution gives."""
    is_scipys = type(model.distr).__module__.startswith("scipy.")
    return _LINKS.get(model.distr.name, "unlisted") if is_scipys else "unlisted"


def _outcome(model: Any, table: ModelTable) -> tuple[str, tuple[str, ...]]:
    """The name of the outcome's column, which is put in the table, and its levels, lowest first."""
    name, labels = str(model.data.ynames), pd.Index(model.labels)
    values = labels[model.endog]
    if not is_numeric(labels):
        values = pd.Categorical(values.map(label_of), labels.map(label_of), ordered=True)
    return store_outcome(model, table, name, values), tuple(map(label_of, labels))

"""Reads a statsmodels result: its family, outcome, weights and offset."""

import re
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from reportgen.adapters.fitted import LOOSE_SOLVER, Errors, Fitted
from reportgen.adapters.refusals import class_in, refusal
from reportgen.adapters.statsmodels_errors import errors_of
from reportgen.adapters.statsmodels_terms import design_of, table_of
from reportgen.adapters.table import Array, ModelTable, is_numeric, numbers
from reportgen.adapters.translation import gives
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column, parse_expression
from reportgen.inputs.handover import Handover
from reportgen.record.options import Family, Link

_LEAST_SQUARES = ("OLS", "WLS", "GLS")
_FAMILIES: dict[str, tuple[Family, Link]] = {
    **dict.fromkeys(_LEAST_SQUARES, ("gaussian", "identity")),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
}
_POWER_LINKS = {1.0: "identity", 0.5: "sqrt", -1.0: "inverse"}
_EXACT_METHODS = ("newton", "irls")


def read_result(given: Any, X: object, y: object, sample_weight: object) -> Fitted:
    result = getattr(given, "_results", given)
    model, kind = _model_of(result)
    if y is not None or sample_weight is not None:
        raise ReportgenError(
            "A statsmodels result has its own outcome and weights. Leave out y and sample_weight."
        )
    family, link = _FAMILIES.get(kind) or _family_of(model.family)
    table, notes = table_of(model, X)
    design = design_of(model, table)
    outcome, event, trials = _outcome(model, table)
    precision = trials * _per_row(model, "weights" if kind == "WLS" else "var_weights")
    counts = _per_row(model, "freq_weights")
    if (counts % 1).any():
        raise ReportgenError(
            "The model's freq_weights are not whole numbers of rows. Fit it with var_weights."
        )
    penalty = _penalty(result)
    weightless = int(((precision == 0) & (counts > 0)).sum())
    method = getattr(result, "mle_settings", {}).get("optimizer") or getattr(result, "method", "newton")
    slack = 0.0 if kind in _LEAST_SQUARES or str(method).lower() in _EXACT_METHODS else LOOSE_SOLVER
    return Fitted(
        table,
        design,
        np.asarray(result.params, dtype=np.float64),
        outcome,
        family,
        link,
        Handover(f"statsmodels {kind}", penalty, event=event, notes=notes, solver_slack=slack),
        weights=_weights(table, precision, "weights" if (trials == 1).all() else "trials"),
        freq_weights=_weights(table, counts, "freq_weights"),
        offset=_offset(model, table),
        errors=Errors() if penalty else errors_of(result, table, kind in _LEAST_SQUARES, weightless),
        formula=str(getattr(model, "formula", "")),
    )


def _model_of(result: Any) -> tuple[Any, str]:
    fitted = hasattr(result, "params") and hasattr(result, "model")
    model = result.model if fitted else result
    kind = class_in("statsmodels", model)
    if kind is None or kind not in (*_FAMILIES, "GLM") or getattr(model, "sigma", None) is not None:
        raise refusal(model)
    if not fitted:
        raise ReportgenError(f"This {kind} model is not fitted. Give the result of its fit() method.")
    if model.exog is None or model.endog is None:
        raise ReportgenError(
            "The result's data were removed, by remove_data() or on saving. Fit it again, or audit the table."
        )
    if hasattr(result, "constraints"):
        raise ReportgenError("The model was fitted under constraints, which cannot be audited. Use fit().")
    if np.ndim(result.params) != 1:
        raise ReportgenError("The model has several outcomes. Fit one model for each.")
    if not np.isfinite(result.params).all():
        raise ReportgenError(
            "The model's coefficients are not all finite. Fit it again, with missing='drop'."
        )
    return model, kind


def _family_of(family: Any) -> tuple[Family, Link]:
    name: Any = str(class_in("statsmodels", family)).lower()
    if name not in get_args(Family):
        raise refusal(family)
    link: Any = class_in("statsmodels", family.link)
    link = link and _POWER_LINKS.get(getattr(family.link, "power", 0.0), link.lower())
    if link not in get_args(Link):
        raise ReportgenError(
            f"The model has the link {type(family.link).__name__}, which cannot be audited. "
            f"Use one of: {', '.join(get_args(Link))}."
        )
    return name, link


def _penalty(result: Any) -> str | None:
    name = type(result).__name__
    if name.startswith("L1"):
        return "an L1 (lasso) penalty"
    return (
        "an elastic-net penalty" if name == "RegularizedResults" or hasattr(result, "regularized") else None
    )


def _per_row(model: Any, attribute: str) -> Array:
    values = getattr(model, attribute, None)
    return np.ones(len(model.exog)) * (1.0 if values is None else np.asarray(values, dtype=np.float64))


def _weights(table: ModelTable, values: Array, name: str) -> str | None:
    return None if (values == 1).all() else table.name_for(values, name)


def _outcome(model: Any, table: ModelTable) -> tuple[Expression, str | None, Array]:
    """The outcome, the level that it models if it was coded from levels, and each row's trials."""
    values, names = np.asarray(model.endog, dtype=np.float64), model.data.ynames
    trials = _per_row(model, "n_trials")
    if isinstance(names, list) and len(names) > 1:
        levels = [re.fullmatch(r"(.+?)\[(.*)\]", str(name)) for name in names]
        if (first := levels[0]) and all(levels) and (trials == 1).all():
            # statsmodels takes the first of the columns as the successes, so False or "no" is the event.
            return column(table.put(first[1], values)), first[2], trials
        return column(table.add(f"{names[0]} / ({' + '.join(map(str, names))})", values)), None, trials
    name = str(names[0] if isinstance(names, list) else names)
    with suppress(ReportgenError):
        expression = column(name) if name in table.columns else parse_expression(name, "outcome")
        plain = all(
            each in table.columns and is_numeric(table.columns[each]) for each in expression.columns()
        )
        if plain and expression.columns() and gives(table, expression, values):
            return expression, None, trials
    taken = name in map(str, model.data.xnames)
    return column(table.add(name, values) if taken else table.put(name, values)), None, trials


def _offset(model: Any, table: ModelTable) -> Expression | None:
    parts = [
        _offset_part(table, _per_row(model, name), name)
        for name in ("offset", "exposure")  # statsmodels keeps the exposure's logarithm.
        if getattr(model, name, None) is not None and np.any(getattr(model, name))
    ]
    return Expression("+", tuple(parts)) if len(parts) > 1 else next(iter(parts), None)


@np.errstate(all="ignore")
def _offset_part(table: ModelTable, values: Array, name: str) -> Expression:
    for each in table.columns:
        own = table.on_fitted_rows(each)
        if is_numeric(own) and np.allclose(np.log(numbers(own)), values, rtol=1e-14, atol=1e-15):
            return Expression("log", (column(each),), "log")
    if name == "exposure":
        return Expression("log", (column(table.add(name, np.exp(values))),), "log")
    return column(table.name_for(values, name))

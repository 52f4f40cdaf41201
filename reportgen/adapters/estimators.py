"""Reads a scikit-learn estimator, with the data that it was fitted on."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import LOOSE_SOLVER, Errors, Fitted, ObjectDesign
from reportgen.adapters.pipelines import trace
from reportgen.adapters.refusals import class_in, refusal
from reportgen.adapters.table import Array, ModelTable, as_frame
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import column
from reportgen.inputs.formula import MAX_TERMS
from reportgen.inputs.handover import Handover
from reportgen.inputs.tables.cells import label_of
from reportgen.record.options import Family, Link

_LINEAR = ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV")
_FAMILIES: dict[str, tuple[Family, Link]] = {
    **dict.fromkeys(_LINEAR, ("gaussian", "identity")),
    **dict.fromkeys(("LogisticRegression", "LogisticRegressionCV"), ("binomial", "logit")),
    "PoissonRegressor": ("poisson", "log"),
    "GammaRegressor": ("gamma", "log"),
}
_DEFAULT_GRADIENT = 1e-4
_PENALTIES = {0.0: "an L2 (ridge) penalty", 1.0: "an L1 (lasso) penalty"}
# Class weights are neither counts nor precisions, so classical errors would be far too small.
_CLASS_WEIGHTED = Errors(
    "HC0", notes=("The model's class weights do not count observations, so robust (HC0) errors are used.",)
)


def read_estimator(model: Any, X: Any, y: Any, sample_weight: Any, outcome_name: str | None) -> Fitted:
    steps, estimator, kind = _unwrapped(model)
    family, link = _FAMILIES[kind]
    if X is None or y is None:
        raise ReportgenError(
            "A scikit-learn estimator does not keep its data. Give what it was fitted on: "
            "reportgen.audit(estimator, X=X, y=y), with sample_weight= if it had any."
        )
    slopes = _slopes(estimator, kind)
    table, X = _table(model, X)
    design, notes = trace(steps, X, table, bool(estimator.fit_intercept), len(slopes))
    name, values = _vector(y, "y", table.length, outcome_name or "y")
    weights_name, weights = "sample_weight", np.ones(table.length)
    if sample_weight is not None:
        spread = np.full(table.length, sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights_name, weights = _vector(spread, weights_name, table.length, weights_name)
        weights = _numbers(weights, "sample_weight")
    event, class_weighted = None, getattr(estimator, "class_weight", None) is not None
    if family == "binomial":
        event, values = label_of(estimator.classes_[1]), _events(estimator, values)
        if class_weighted:
            weights_name, weights = "class weights", weights * _class_weights(estimator, values, weights)
    values = _numbers(values, "y")
    intercept: Any = np.ravel(estimator.intercept_) if estimator.fit_intercept else []
    # Before version 1.8, a two-class multinomial fit kept half of each coefficient.
    multiple = 2.0 if getattr(estimator, "multi_class", None) == "multinomial" else 1.0
    direct = kind == "LinearRegression" and not (design.single_precision or design.sparse)
    handover = Handover(
        f"scikit-learn {kind}{' in a Pipeline' if steps else ''}",
        _penalty(estimator, kind),
        event=event,
        notes=notes,
        solver_slack=0.0 if direct else LOOSE_SOLVER,
        gradient_slack=0.0 if family == "gaussian" else _DEFAULT_GRADIENT,
    )
    return Fitted(
        table,
        design,
        multiple * np.concatenate([intercept, slopes], dtype=np.float64),
        column(name if _is_spare(table, design, name, values) else table.add(name, values)),
        family,
        link,
        handover,
        _CLASS_WEIGHTED if class_weighted else Errors(),
        weights=None if (weights == 1).all() else table.name_for(weights, weights_name),
    )


def _is_spare(table: ModelTable, design: ObjectDesign, name: str, values: Array) -> bool:
    """Whether X holds the outcome in a column that the model does not use."""
    return table.holds(name, values) and not any(name in term.inputs for term in design.terms)


def _unwrapped(model: Any) -> tuple[list[Any], Any, str]:
    """The steps that prepare the inputs, the final estimator, and its class."""
    steps: list[Any] = []
    while (kind := class_in("sklearn", model)) not in _FAMILIES:
        if kind == "Pipeline":
            *earlier, model = (step for _, step in model.steps)
            steps += earlier
        elif kind and kind.endswith("SearchCV"):
            if not hasattr(model, "best_estimator_"):
                raise ReportgenError(f"This {kind} has no best estimator. Fit it, with refit=True.")
            model = model.best_estimator_
        else:
            raise refusal(model)
    if not hasattr(model, "coef_"):
        raise ReportgenError(f"This {kind} is not fitted. Call its fit() method first.")
    return steps, model, str(kind)


def _slopes(estimator: Any, kind: str) -> Array:
    coefficients = estimator.coef_
    slopes = np.atleast_2d(coefficients.toarray() if hasattr(coefficients, "toarray") else coefficients)
    if len(slopes) > 1 and hasattr(estimator, "classes_"):
        raise ReportgenError(
            f"This {kind} has {len(slopes)} classes, and a multinomial model cannot be audited. "
            "Fit one class against the rest."
        )
    if len(slopes) > 1:
        raise ReportgenError(f"This {kind} has several outcomes. Fit one model for each.")
    if slopes.size > MAX_TERMS:
        raise ReportgenError(
            f"This {kind} has {slopes.size:,} columns, and the limit is {MAX_TERMS:,}. Merge rare levels, "
            "or use fewer inputs."
        )
    if getattr(estimator, "positive", False) and not slopes.all():
        raise ReportgenError(
            f"This {kind} has positive=True, which holds some coefficients at zero, and a constrained fit "
            "cannot be audited. Fit it with positive=False."
        )
    return slopes[0]


def _table(model: Any, X: Any) -> tuple[ModelTable, Any]:
    """All of X's columns as a table, and X as the model takes it."""
    expected = [str(name) for name in getattr(model, "feature_names_in_", ())]
    try:
        frame = as_frame(X)
    except (ValueError, TypeError) as error:
        raise ReportgenError(
            "X is not a table. Give the frame or array that the model was fitted on."
        ) from error
    if not len(frame):
        raise ReportgenError("X has no rows. Give the frame or array that the model was fitted on.")
    if expected and not hasattr(X, "columns") and not isinstance(X, dict) and frame.shape[1] == len(expected):
        frame = frame.set_axis(expected, axis=1)
    if lacking := [name for name in expected if name not in frame.columns]:
        raise ReportgenError(
            f"X lacks the column '{lacking[0]}'. Give the frame that the model was fitted on."
        )
    if not expected and frame.shape[1] != getattr(model, "n_features_in_", frame.shape[1]):
        raise ReportgenError(
            f"X has {frame.shape[1]:,} columns, and the model was fitted on {model.n_features_in_:,}. "
            "Give the same columns, in the same order."
        )
    return ModelTable(len(frame), frame=frame), frame[expected] if expected else frame


def _vector(given: Any, what: str, length: int, unnamed: str) -> tuple[str, Any]:
    values = np.asarray(given)
    if values.shape not in ((length,), (length, 1)):
        raise ReportgenError(
            f"{what} has the shape {values.shape}, and X has {length:,} rows. Give one value for each row."
        )
    name = given.columns[0] if hasattr(given, "columns") else getattr(given, "name", None)
    return name if name and isinstance(name, str) else unnamed, values.ravel()


def _numbers(values: Any, what: str) -> Array:
    found = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=np.float64)
    if not np.isfinite(found).all():
        raise ReportgenError(
            f"{what} has gaps or values that are not numbers. Give what the model was fitted on."
        )
    return found


def _events(estimator: Any, values: Any) -> Array:
    series = pd.Series(values, dtype=object)
    if not series.isin(classes := estimator.classes_.tolist()).all():
        raise ReportgenError(
            f"y has other values than the model's classes, {classes[0]!r} and {classes[1]!r}. "
            "Give the outcome that it was fitted on."
        )
    return (series == classes[1]).to_numpy(dtype=np.float64)


def _class_weights(estimator: Any, events: Array, weights: Array) -> Array:
    from sklearn.utils.class_weight import compute_class_weight

    codes, classes = events.astype(int), estimator.classes_
    # Since version 1.7, "balanced" balances the weighted classes.
    weighted = "sample_weight" in inspect.signature(compute_class_weight).parameters
    extra = {"sample_weight": weights} if weighted else {}
    try:
        return compute_class_weight(estimator.class_weight, classes=classes, y=classes[codes], **extra)[codes]
    except ValueError as error:
        raise ReportgenError(
            "y lacks one of the model's classes. Give the outcome that it was fitted on."
        ) from error


def _penalty(estimator: Any, kind: str) -> str | None:
    def chosen(name: str, otherwise: float) -> float:
        value = getattr(estimator, f"{name}_", getattr(estimator, name, None))
        return otherwise if value is None or np.ravel(value)[0] is None else float(np.ravel(value)[0])

    named = getattr(estimator, "penalty", "")
    strength = 1 / chosen("C", 1.0) if kind.startswith("Logistic") else chosen("alpha", 0.0)
    if named in (None, "none") or not strength:
        return None
    share = {"l1": 1.0, "l2": 0.0}.get(named, chosen("l1_ratio", float(kind.startswith("Lasso"))))
    return _PENALTIES.get(share, "an elastic-net penalty")

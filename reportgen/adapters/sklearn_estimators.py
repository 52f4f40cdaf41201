"""Reads a scikit-learn estimator, with the data that it was fitted on."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import (
    LOOSE_SOLVER,
    Fitted,
    ObjectCovariance,
    ObjectDesign,
    Supplied,
    penalty_words,
    tweedie_family,
)
from reportgen.adapters.refusals import class_in, refusal
from reportgen.adapters.sklearn_pipelines import trace
from reportgen.adapters.table import ModelTable, as_frame, is_numeric
from reportgen.engine.algebra.arrays import Array
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.parser import MAX_TERMS
from reportgen.inputs.job import Handover
from reportgen.inputs.tables.base import Labels, Role, Table, Values, Wanted
from reportgen.inputs.tables.cells import label_of

# Tells whether a scikit-learn estimator shrinks its coefficients, in any release of that library.

_EXACT_DEPENDENCY = 1e-12  # Of the largest singular value: below it, there is only rounding.


def _shrinkage_of(estimator: Any, slopes: Array) -> str | None:
    """Its penalty and its bound in words. A bound that no coefficient reaches has changed nothing."""
    is_bound = getattr(estimator, "positive", False) and not slopes.all()
    causes = (penalty_of(estimator), "a bound at zero (positive=True)" if is_bound else None)
    return " and ".join(filter(None, causes)) or None


def penalty_of(estimator: Any) -> str | None:
    """The penalty in words, such as "an L2 (ridge) penalty". None if the fit has none."""
    named = getattr(estimator, "penalty", "")  # LogisticRegression's own setting, before release 1.8.
    if named in (None, "none") or _strength(estimator) == 0:
        return None
    if named in ("l1", "l2"):
        l1_share = 1.0 if named == "l1" else 0.0
    else:
        default = 1.0 if type(estimator).__name__.startswith("Lasso") else 0.0
        stated = _number(estimator, "l1_ratio_", "l1_ratio")
        l1_share = default if stated is None else stated
    return penalty_words(l1_share)


def _strength(estimator: Any) -> float:
    """The value that cross-validation chose, or else the one that was set.

    LogisticRegression has alpha since release 1.10, but its inverse, C, still overrides that if it is set.
    """
    if (chosen := _number(estimator, "alpha_")) is not None:
        return chosen
    if (inverse := _number(estimator, "C_", "C")) is not None:
        return 1 / inverse
    return _number(estimator, "alpha") or 0.0


def _number(estimator: Any, *names: str) -> float | None:
    """The first of these attributes that holds a number. One that is out of use holds a word, or None."""
    for name in names:
        value = np.ravel(getattr(estimator, name, np.array(None)))[0]
        if isinstance(value, Real):
            return float(value)
    return None


def truncation_notes(estimator: Any) -> tuple[str, ...]:
    """A note if LinearRegression ignored a direction of X that is small, but is no rounding error."""
    singular_values = getattr(estimator, "singular_", None)
    if singular_values is None or singular_values.dtype != np.float64:
        return ()
    if not (singular_values[estimator.rank_ :] > _EXACT_DEPENDENCY * singular_values[0]).any():
        return ()
    return (
        "LinearRegression took some variation in its inputs to be below its tolerance, and ignored it, so "
        "its coefficients are not those of least squares. That happens when inputs differ greatly in scale. "
        "Put a StandardScaler before it, or lower its tol.",
    )


# Reads a scikit-learn estimator, with the data that it was fitted on.

_LINEAR = ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV")
_FAMILIES = {  # Each class's family and link.
    **dict.fromkeys(_LINEAR, ("gaussian", "identity")),
    **dict.fromkeys(("LogisticRegression", "LogisticRegressionCV"), ("binomial", "logit")),
    "PoissonRegressor": ("poisson", "log"),
    "GammaRegressor": ("gamma", "log"),
}
_DEFAULT_GRADIENT = 1e-4  # The default `tol` of the solvers for GLMs.
# Class weights are neither counts nor precisions, so classical errors would be far too small.
_CLASS_WEIGHTED = ObjectCovariance(
    "HC0", notes=("The model's class weights do not count observations, so robust (HC0) errors are used.",)
)


def read(model: Any, supplied: Supplied) -> Fitted:
    """Describes an estimator, a pipeline or a search. The option `outcome` names a `y` that has no name."""
    X, y, sample_weight = supplied.X, supplied.y, supplied.sample_weight
    steps, estimator, kind = _unwrapped(model)
    family, link = _FAMILIES.get(kind) or _tweedie(estimator)
    if X is None or y is None:
        raise ReportgenError(
            "A scikit-learn estimator does not keep its data. Give what it was fitted on: "
            "reportgen.audit(estimator, X=X, y=y), with sample_weight= if it had any."
        )
    slopes = _slopes(estimator, kind)
    table, X = _table(model, X)
    traced = trace(steps, X, table, bool(estimator.fit_intercept), len(slopes))
    design = traced.design

    outcome, values = _vector(y, "y", table.length, supplied.options.outcome or "y")
    weights_name, weights = _sample_weights(sample_weight, table.length)
    event, covariance = None, ObjectCovariance()
    if family == "binomial":
        event = label_of(estimator.classes_[1])
        values = _events(estimator, values)
        if estimator.class_weight is not None:
            weights_name, weights = "class weights", weights * _class_weights(estimator, values, weights)
            covariance = _CLASS_WEIGHTED
    values = _numbers(values, "y")
    if not _is_spare(table, design, outcome, values):
        outcome = table.add(outcome, values)

    solves_directly = kind == "LinearRegression" and not (design.single_precision or design.sparse)
    handover = Handover(
        source=f"scikit-learn {kind}{' in a Pipeline' if steps else ''}",
        penalty=_shrinkage_of(estimator, slopes),
        event=event,
        notes=traced.notes + truncation_notes(estimator),
        solver_slack=0.0 if solves_directly else LOOSE_SOLVER,
        gradient_slack=0.0 if kind in _LINEAR else _DEFAULT_GRADIENT,
        candidates=traced.candidates,
        imputed=traced.imputed,
    )
    fitted = Fitted(
        table,
        design,
        _coefficients(estimator, slopes),
        column(outcome),
        family,
        link,
        handover,
        covariance,
        weights=None if (weights == 1).all() else table.name_for(weights, weights_name),
    )
    return replace(fitted, on_new_rows=partial(_on_new_rows, model, X, fitted))


def _on_new_rows(model: Any, X: pd.DataFrame, fitted: Fitted, new_data: object, given: Table) -> Table:
    """The new rows, with the columns that the pipeline makes of them and the outcome as the model codes it.

    Rows that lack the model's raw inputs are left as they are, since they may hold the made columns.
    """
    if not all(given.find(str(name)) for name in X.columns):
        return given
    steps, estimator, kind = _unwrapped(model)
    outcome = fitted.outcome.text
    frame = _as_fitted(new_data, given, X, outcome, getattr(estimator, "classes_", np.zeros(0)))
    table = ModelTable(len(frame), frame=frame)
    if steps:
        # A row with a gap that no step would fill is left out, as it is for any model.
        can_fill = any("Imputer" in type(each).__name__ for each in model.get_params().values())
        if not can_fill:
            table.fitted = np.flatnonzero(frame[X.columns].notna().all(axis=1))
        try:
            inputs = frame[X.columns].iloc[table.fitted]
            made = _made_columns(
                steps, inputs, fitted, bool(estimator.fit_intercept), len(_slopes(estimator, kind))
            )
        except ReportgenError as error:
            raise ReportgenError(f"The pipeline cannot be run on the new data. {error}") from error
        for name, values in made.items():
            table.put(name, values)
    table.fitted = np.arange(table.length)
    if fitted.family == "binomial" and outcome in table.columns:
        codes = dict(zip(estimator.classes_.tolist(), (0.0, 1.0), strict=True))
        table.put(outcome, table.columns[outcome].astype(object).map(codes).astype(float))
    if fitted.weights and fitted.weights not in table.columns:
        table.put(fitted.weights, np.ones(table.length))
    return table


def _made_columns(
    steps: Sequence[Any], inputs: pd.DataFrame, fitted: Fitted, intercept: bool, width: int
) -> dict[str, Any]:
    """By the names that they have among the fitted rows."""
    table = ModelTable(len(inputs), frame=inputs)
    matrix = trace(steps, inputs, table, intercept, width).design.matrix
    made: dict[str, Any] = dict(table.columns)
    for j, name in enumerate(fitted.design.names):
        if fitted.table.holds(name, fitted.design.matrix[:, j]):
            made[name] = matrix[:, j]
    return made


def _as_fitted(new_data: object, given: Table, X: pd.DataFrame, outcome: str, classes: Any) -> pd.DataFrame:
    """The new data as a frame. From a file, each column is read as numbers if it was numbers in the fit."""
    if isinstance(new_data, pd.DataFrame) and all(name in new_data.columns for name in X.columns):
        return new_data
    is_number = {name: is_numeric(values) for name, values in X.items()}
    if given.find(outcome):
        is_number[outcome] = is_numeric(classes)
    roles = {str(name): Role.NUMBER if number else Role.CATEGORY for name, number in is_number.items()}
    parts = (
        part.load() for part in given.read({name: Wanted(name, role) for name, role in roles.items()}).parts
    )
    frames = [pd.DataFrame({name: _plain(part[str(name)]) for name in is_number}) for part in parts]
    return pd.concat(frames, ignore_index=True)


def _plain(values: Values) -> Any:
    return (
        np.array([*values.levels, np.nan], dtype=object)[values.codes]
        if isinstance(values, Labels)
        else values
    )


def _tweedie(estimator: Any) -> tuple[str, str]:
    """The family and the link of a TweedieRegressor."""
    power, link = estimator.power, estimator.link
    if link == "auto":
        link = "log" if power > 0 else "identity"
    family = {0: "gaussian", 1: "poisson", 2: "gamma"}.get(power) or tweedie_family(power, link)
    if family is None:
        raise ReportgenError(
            f"A TweedieRegressor with power {power:g} and the {link} link cannot be audited. Fit it with a "
            "power from 1 to 3 and the log link."
        )
    return family, link


def _coefficients(estimator: Any, slopes: Array) -> Array:
    """The intercept, if there is one, and then the slopes."""
    intercept = np.ravel(estimator.intercept_) if estimator.fit_intercept else np.empty(0)
    coefficients = np.concatenate([intercept, slopes], dtype=np.float64)
    if getattr(estimator, "multi_class", None) == "multinomial":
        return 2 * coefficients  # Before release 1.8, such a fit of two classes kept half of each.
    return coefficients


def _sample_weights(given: Any, length: int) -> tuple[str, Array]:
    """The weights' name, and each row's weight."""
    if given is None:
        given = 1.0
    per_row = np.full(length, given) if np.isscalar(given) else given
    name, values = _vector(per_row, "sample_weight", length, "sample_weight")
    return name, _numbers(values, "sample_weight")


def _is_spare(table: ModelTable, design: ObjectDesign, name: str, values: Array) -> bool:
    """Whether X holds the outcome in a column that the model does not use."""
    return table.holds(name, values) and not any(name in term.inputs for term in design.terms)


def _unwrapped(model: Any) -> tuple[list[Any], Any, str]:
    """The steps that prepare the inputs, the final estimator, and its class."""
    steps: list[Any] = []
    while (kind := class_in("sklearn", model)) not in (*_FAMILIES, "TweedieRegressor"):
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
    return slopes[0]


def _table(model: Any, X: Any) -> tuple[ModelTable, pd.DataFrame]:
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
    has_names = hasattr(X, "columns") or isinstance(X, dict)
    if expected and not has_names and frame.shape[1] == len(expected):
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
    model_columns = frame[expected] if expected else frame
    return ModelTable(len(frame), frame=frame), model_columns


def _vector(given: Any, what: str, length: int, unnamed: str) -> tuple[str, Any]:
    """The name and the values of one column. `what` is its parameter, and `unnamed` its default name."""
    values = np.asarray(given)
    if values.shape not in ((length,), (length, 1)):
        raise ReportgenError(
            f"{what} has the shape {values.shape}, and X has {length:,} rows. Give one value for each row."
        )
    name = given.columns[0] if hasattr(given, "columns") else getattr(given, "name", None)
    if not (name and isinstance(name, str)):
        name = unnamed
    return name, values.ravel()


def _numbers(values: Any, what: str) -> Array:
    found = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=np.float64)
    if not np.isfinite(found).all():
        raise ReportgenError(
            f"{what} has gaps or values that are not numbers. Give what the model was fitted on."
        )
    return found


def _events(estimator: Any, values: Any) -> Array:
    """1 for the estimator's second class, which is the one that it models, and 0 for its first."""
    series, classes = pd.Series(values, dtype=object), estimator.classes_.tolist()
    if not series.isin(classes).all():
        raise ReportgenError(
            f"y has other values than the model's classes, {classes[0]!r} and {classes[1]!r}. "
            "Give the outcome that it was fitted on."
        )
    return (series == classes[1]).to_numpy(dtype=np.float64)


def _class_weights(estimator: Any, events: Array, weights: Array) -> Array:
    """The weight of each row's class."""
    from sklearn.utils.class_weight import compute_class_weight

    codes, classes = events.astype(int), estimator.classes_
    # Since release 1.7, "balanced" balances the weighted classes.
    weighted = "sample_weight" in inspect.signature(compute_class_weight).parameters
    extra = {"sample_weight": weights} if weighted else {}
    try:
        return compute_class_weight(estimator.class_weight, classes=classes, y=classes[codes], **extra)[codes]
    except ValueError as error:
        raise ReportgenError(
            "y lacks one of the model's classes. Give the outcome that it was fitted on."
        ) from error

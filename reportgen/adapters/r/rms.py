"""The fits of the package rms, which are first given the parts that R's own fits have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen.adapters.fitted import ODDS, scale_for
from reportgen.adapters.r import parts
from reportgen.adapters.r.model import RModel
from reportgen.adapters.r.parts import Covariances
from reportgen.engine.algebra.arrays import Array
from reportgen.inputs.r.language import arguments_of, deparse, first_argument
from reportgen.inputs.r.serialisation import NULL, RValue
from reportgen.record.base import Scale


def ols(model: RValue) -> RModel:
    return _unless_altered(parts.lm(_as_usual(model)), model)


def glm(model: RValue) -> RModel:
    return _unless_altered(parts.glm(_as_usual(model)), model)


def cph(model: RValue) -> RModel:
    return _unless_altered(parts.coxph(_as_usual(model)), model)


def lrm(model: RValue) -> RModel:
    """With more than two levels it is the model of polr, and its slopes have the same signs."""
    found = replace(parts.usual(_as_usual(model)), weights=model["weights"], options={"family": "binomial"})
    if _thresholds(model):
        found = parts.ordinal(found, "logit", model["freq"].names)
    return _unless_altered(found, model)


def scale_of_lrm(model: RValue) -> Scale:
    return scale_for("ordinal", "logit") if _thresholds(model) else ODDS


def covariance(model: RValue) -> Covariances:
    """robcov() and bootcov() replace `var`. From rms 7, lrm keeps only its information, in three blocks."""
    kept, information = slice(_thresholds(model), None), model["info.matrix"]
    if model["var"]:
        own, original = model["var"].matrix[kept, kept], model["orig.var"]
        return Covariances(own, "robust", original.matrix[kept, kept]) if original else Covariances(own)
    if "Glm" in model.classes:
        return parts.of_glm(model)
    if not information["ab"] or model["xtrans"].number == 1:
        return Covariances(None)
    diagonal, beside = information["a"].matrix.T
    intercepts = np.diag(diagonal) + np.diag(beside[:-1], 1) + np.diag(beside[:-1], -1)
    across = information["ab"].matrix
    whole = np.block([[intercepts, across], [across.T, information["b"].matrix]])
    return Covariances(np.linalg.inv(whole)[kept, kept])


def _thresholds(model: RValue) -> int:
    """How many of its first coefficients are thresholds. A single one is an intercept."""
    count = model["non.slopes"].number
    return int(count) if count > 1 else 0


def _unless_altered(found: RModel, model: RValue) -> RModel:
    obstacles = {
        "its penalty": model["penalty.matrix"].numbers.any(),
        "the errors of robcov() or bootcov()": model["orig.var"],
    }
    return parts.unless(found, obstacles)


def _as_usual(model: RValue) -> RValue:
    design, estimates = model["Design"], model["coefficients"].numbers[_thresholds(model) :]
    names = design["mmcolnames"].texts
    names = ["(Intercept)"] * (len(estimates) - len(names)) + names
    levels = {name: each for name, each in design["parms"].named_items if each.texts}
    if model["freq"].names and model["freq"].names not in (["0", "1"], ["FALSE", "TRUE"]):
        levels[deparse(first_argument(model["terms"]))] = _texts(model["freq"].names)
    usual = {
        "coefficients": RValue("double", estimates, {"names": _texts(names)}),
        "residuals": model["residuals"] or model["linear.predictors"],
        "na.action": model["na.action"]["omit"],
        "xlevels": _list(levels),
        "model": _frame(model, levels),
    }
    return replace(_list(dict(model.named_items) | usual), attributes={"class": model.attribute("class")})


def _frame(model: RValue, levels: Mapping[str, RValue]) -> RValue:
    """The model frame, from the columns that x = TRUE and y = TRUE keep."""
    if not (model["x"].is_matrix and model["y"]):
        return NULL
    outcome, *inputs = map(deparse, arguments_of(model["terms"].attribute("variables")))
    columns = dict(zip(model["Design"]["mmcolnames"].texts, model["x"].matrix.T, strict=True))
    frame = {outcome: model["y"]}
    if outcome in levels:
        frame[outcome] = _factor(np.unique(model["y"].content, return_inverse=True)[1], levels[outcome])
    frame |= {text: _variable(text, columns, levels.get(text, NULL)) for text in inputs}
    if not all(frame.values()):
        return NULL
    named = _texts(model["x"].row_names)
    return replace(_list(frame), attributes={"class": _texts(["data.frame"]), "row.names": named})


def _variable(text: str, columns: Mapping[str, Array], levels: RValue) -> RValue:
    """A number, a factor or a curve such as rcs(x). NULL if its columns are not found."""
    if text in columns:
        return RValue("double", columns[text])
    suffixes = levels.texts[1:]
    if text.endswith(")"):
        suffixes = [name.removeprefix(text) for name in columns if name.startswith(text) and ":" not in name]
    if not suffixes or not all(text + each in columns for each in suffixes):
        return NULL
    matrix = np.column_stack([columns[text + each] for each in suffixes])
    if levels:
        return _factor(matrix @ np.arange(1, len(suffixes) + 1), levels)
    attributes = {
        "dim": RValue("double", np.array(matrix.shape, float)),
        "dimnames": RValue("list", [NULL, _texts(suffixes)]),
        "class": _texts(["rms"]),
    }
    return RValue("double", matrix.ravel("F"), attributes)


def _factor(codes: np.ndarray, levels: RValue) -> RValue:
    return RValue("double", codes + 1.0, {"class": _texts(["factor"]), "levels": levels})


def _texts(texts: Sequence[str]) -> RValue:
    return RValue("character", list(texts))


def _list(items: Mapping[str, RValue]) -> RValue:
    return RValue("list", list(items.values()), tags=list(items))

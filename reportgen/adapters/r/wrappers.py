"""Objects that hold fits: those of caret and tidymodels hold one, and mice's has one for each imputation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.adapters.r.model import RModel
from reportgen.adapters.r.parts import unless
from reportgen.errors import ReportgenError
from reportgen.inputs.r.frames import IMPUTATION
from reportgen.inputs.r.language import arguments_of, call_of, deparse, first_argument
from reportgen.inputs.r.serialisation import NULL, RValue

_PLACES = {"train": ("finalModel",), "model_fit": ("fit",), "workflow": ("fit", "fit", "fit")}
_STAND_INS = (".outcome", "..y")  # What caret and tidymodels call any outcome.


def unwrapped(value: RValue) -> RValue:
    """The fit inside a wrapper. Anything else is its own."""
    inner = value
    for name in next(filter(None, map(_PLACES.get, value.classes)), ()):
        inner = inner[name]
    return inner if inner.classes else value


def with_its_outcome(model: RModel, wrapper: RValue) -> RModel:
    """A wrapper that renames the outcome has made the columns too, and may have changed their values."""
    if wrapper is unwrapped(wrapper) or model.outcome.symbol not in _STAND_INS:
        return model
    written = first_argument(wrapper["terms"])
    names = [written.symbol or deparse(written)] if written else wrapper["pre"]["mold"]["outcomes"].names
    outcome = RValue("symbol", next(iter(names), "outcome"))
    variables = {
        name: call_of("list", outcome, *arguments_of(model.terms.attribute(name))[1:])
        for name in ("variables", "predvars")
    }
    return replace(
        model,
        formula=call_of("~", outcome, model.inputs),
        terms=replace(model.terms, attributes={**model.terms.attributes, **variables}),
        is_derived=True,
        notes=(*model.notes, "The inputs are the columns that R prepared for the fit, after any recoding."),
    )


def pooled(fits: Sequence[RModel]) -> RModel:
    """One model on the stacked rows, with the estimates, errors and df of mice::pool."""
    covariances = [each.covariance for each in fits if each.covariance is not None]
    if len(covariances) < max(len(fits), 2) or len({tuple(each.names) for each in fits}) > 1:
        raise ReportgenError(
            "The fits cannot be pooled. That needs two or more, with covariances and the same coefficients."
        )
    first, count = fits[0], len(fits)
    estimates = np.array([each.estimates for each in fits])
    between = (1 + 1 / count) * np.atleast_2d(np.cov(estimates, rowvar=False))
    total = np.mean(covariances, axis=0) + between
    share = np.nan_to_num(np.diag(between) / np.diag(total))
    complete = np.minimum(first.df, max(first.observations - len(first.names), 1))
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    classical = [each.covariance if each.classical is None else each.classical for each in fits]
    has_classical = first.classical is not None or first.covariance_kind == "classical"
    model = replace(
        first,
        estimates=estimates.mean(axis=0),
        covariance=total,
        classical=np.mean(np.array(classical), axis=0) if has_classical else None,
        df=1 / (share**2 / (count - 1) + 1 / observed),
        notes=(*first.notes, f"The fits to {count} imputations are pooled by Rubin’s rules."),
        options={**first.options, "imputation": IMPUTATION},
        imputations=count,
        is_derived=True,
        at_optimum=all(each.at_optimum for each in fits),
        sets_own_factor=False,
        frame=_stacked([each.frame for each in fits]),
        response=_stacked([each.response for each in fits]),
        weights=_stacked([each.weights for each in fits]),
        is_event=None,
        row_names=(),
        observations=sum(each.observations for each in fits),
        is_subset=False,
        given_rows=0,
        positions=None,
    )
    return unless(
        model,
        {
            "a survey or a GEE in each imputation": first.design,
            "imputations of unequal size": len({each.observations for each in fits}) > 1,
        },
    )


def _stacked(values: Sequence[RValue]) -> RValue:
    """Vectors, matrices or data frames, one below another."""
    first = values[0]
    if first.type == "list":
        return replace(first, content=[*map(_stacked, zip(*(each.items for each in values), strict=True))])
    if first.type == "character":
        return replace(first, content=[text for each in values for text in each.content])
    if not first.is_numeric:
        return NULL
    matrix = np.vstack([each.matrix for each in values])
    shape = {"dim": RValue("double", np.array(matrix.shape, float))} if first.is_matrix else {}
    if first.type == "logical":
        return replace(
            first, content=matrix.ravel("F").astype(np.int32), attributes={**first.attributes, **shape}
        )
    return RValue("double", matrix.ravel("F"), {**first.attributes, **shape})

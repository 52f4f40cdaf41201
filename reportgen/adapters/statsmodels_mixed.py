"""Reads a statsmodels MixedLM result, and finds the random effects in its matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.adapters.fitted import LOOSE_SOLVER, Fitted, ObjectCovariance, Supplied
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.statsmodels_results import as_expression, check_result, design_of, table_of
from reportgen.adapters.table import ModelTable
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.terms import Formula, FormulaTerm, GroupingFactor, RandomTerm, plain_factor
from reportgen.inputs.job import Handover

_NOT_CONVERGED = "statsmodels reported that its fit did not converge."
_STOPS_SHORT = (
    "statsmodels’ search for the variances of random effects often stops short of the optimum. Fit the model"
    ' again with method="powell", and compare the likelihoods.'
)


def read(given: Any, supplied: Supplied) -> Fitted:
    """Describes the result. `X` may be the frame that its rows came from, for more columns."""
    result = getattr(given, "_results", given)
    model = result.model
    check_result(result, supplied)
    regularised = "reml" not in vars(result)  # Only that tells a result of fit_regularized().
    if regularised or model.fe_pen is not None or model.cov_pen is not None:
        raise ReportgenError("A penalised mixed model cannot be audited. Fit it without the penalty.")
    table, notes = table_of(model, supplied.X)
    design = design_of(model, table)
    name, values = str(model.data.ynames), np.asarray(model.endog, dtype=np.float64)
    outcome = as_expression(name, table, values) or column(table.add(name, values))
    handover = Handover(
        source="statsmodels MixedLM",
        notes=notes if result.converged else (*notes, _NOT_CONVERGED),
        solver_slack=LOOSE_SOLVER,
        why_it_may_differ=_STOPS_SHORT,
    )
    fixed = slice(model.k_fe)
    return Fitted(
        table,
        design,
        np.asarray(result.fe_params, dtype=np.float64),
        outcome,
        family="gaussian",
        link="identity",
        handover=handover,
        covariance=ObjectCovariance(matrix=np.asarray(result.cov_params(), dtype=np.float64)[fixed, fixed]),
        formula=str(getattr(model, "formula", "")),
        special_parts=Formula(None, (), random=tuple(_random_terms(model, table))),
        other_options={"likelihood": "reml" if model.reml else "ml"},
    )


def _random_terms(model: Any, table: ModelTable) -> Iterator[RandomTerm]:
    """statsmodels has one grouping. Crossed effects are variance components within a single group."""
    outer: tuple[str, ...] = ()
    if model.n_groups > 1 or model.k_re:
        outer = (table.name_for(np.asarray(model.groups), _name_of_groups(model)),)
    correlated = _are_correlated(model)
    if model.k_re:
        columns = zip(model.data.exog_re_names, np.asarray(model.exog_re, dtype=np.float64).T, strict=True)
        slopes = [_slope(table, str(name), values) for name, values in columns]
        yield RandomTerm(GroupingFactor(outer), tuple(filter(None, slopes)), None in slopes, correlated)
    for k, name in enumerate(model.exog_vc.names):
        effects, values = _component(model, k)
        inner = () if effects.max() < model.n_groups else (_inner_group(model, k, table, outer, effects),)
        slope = _slope(table, str(model.exog_vc.colnames[k][0][0] if not inner else name), values)
        yield RandomTerm(GroupingFactor.of((*outer, *inner)), (slope,) if slope else (), slope is None)


def _name_of_groups(model: Any) -> str:
    """statsmodels names a formula's random intercept after the groups."""
    has_intercept = model.k_re and (model.exog_re[:, 0] == 1).all()
    return str(model.data.exog_re_names[0]) if has_intercept and hasattr(model, "formula") else "group"


def _are_correlated(model: Any) -> bool:
    """fit(free=...) can hold parameters at zero. Of that, a formula can say only that none is correlated."""
    free = model._freepat
    if free is None:
        return True
    pattern = np.asarray(free.cov_re) != 0
    if np.all(free.fe_params) and np.all(free.vcomp):
        if pattern.all():
            return True
        if np.array_equal(pattern, np.eye(model.k_re)):
            return False
    raise CannotRefit("the audit cannot refit random effects that are only partly correlated")


def _slope(table: ModelTable, name: str, values: Array) -> FormulaTerm | None:
    """None for the intercept."""
    if (values == 1).all():
        return None
    expression = as_expression(name, table, values) or column(table.name_for(values, name))
    return FormulaTerm((plain_factor(expression),))


def _component(model: Any, k: int) -> tuple[Indices, Array]:
    """For a variance component: the one random effect that each row has, and the row's multiple of it."""
    effects, values, start = np.zeros(len(model.endog), dtype=np.intp), np.zeros(len(model.endog)), 0
    for label, given in zip(model.group_labels, model.exog_vc.mats[k], strict=True):
        matrix, rows = abs(sparse.csr_array(given)), model.row_indices[label]
        if ((matrix > 0).sum(axis=1) > 1).any():
            raise CannotRefit("the audit cannot refit a variance component that gives a row several effects")
        effects[rows] = start + matrix.argmax(axis=1).ravel()
        values[rows] = sparse.csr_array(given).sum(axis=1)
        start += matrix.shape[1]
    return effects, values


def _inner_group(model: Any, k: int, table: ModelTable, outer: tuple[str, ...], effects: Indices) -> str:
    """The column that divides the outer groups as the component does. If there is none, it is added."""
    first_name = str(model.exog_vc.colnames[k][0][0])
    for name in table.columns:
        if name in first_name:
            keys = pd.DataFrame({each: table.on_fitted_rows(each).to_numpy() for each in (*outer, name)})
            groups = keys.groupby(list(keys), sort=False, dropna=False).ngroup()
            if np.array_equal(groups, pd.factorize(effects)[0]):
                return name
    return table.add(str(model.exog_vc.names[k]), effects)

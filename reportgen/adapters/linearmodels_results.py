"""Reads linearmodels' IV2SLS, PanelOLS and PooledOLS. A model keeps its coded columns, but not its frame."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import (
    Fitted,
    ObjectCovariance,
    ObjectDesign,
    Supplied,
    constant_column,
    with_absorbed_intercept,
)
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.refusals import refusal
from reportgen.adapters.statsmodels_results import as_expression, product_term
from reportgen.adapters.table import ModelTable, as_frame, is_numeric
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import pieces_of
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.terms import Formula, GroupingFactor
from reportgen.inputs.job import Handover

_PANELS = ("PanelOLS", "PooledOLS")
_UNNAMED_LEVEL = "(reference)"  # The level that has no column. It sorts before the others.


def read(result: Any, supplied: Supplied) -> Fitted:
    """Describes the result. `X` may be the frame that its rows came from, for more columns."""
    model, kind = result.model, type(result.model).__name__
    if kind not in (*_PANELS, "IV2SLS", "_OLS"):
        raise refusal(model)
    if supplied.y is not None or supplied.sample_weight is not None:
        raise ReportgenError(
            "A linearmodels result has its own outcome and weights. Leave out y and sample_weight."
        )
    dependent, inputs, kept = frame_of(model.dependent), frame_of(model.exog), _kept_rows(model)
    first_stage = None
    if kind not in _PANELS and model.endog.shape[1]:
        inputs, first_stage = (_beside(inputs, frame_of(each)) for each in (model.endog, model.instruments))
    table = _table(len(model._original_index), kept, _beside(dependent, inputs), supplied.X)
    absorbed = tuple(GroupingFactor((name,)) for name in _effects(model, table))
    if absorbed:  # Its constant is then only the mean of the effects.
        inputs = inputs.loc[:, inputs.nunique() > 1]
    design = _design(inputs, table)
    name, values = str(dependent.columns[0]), dependent.to_numpy(dtype=np.float64)[:, 0]
    weights = frame_of(model.weights).to_numpy(dtype=np.float64)[:, 0]
    matrix = result.cov.loc[inputs.columns, inputs.columns].to_numpy()
    fitted = Fitted(
        table,
        design,
        result.params[inputs.columns].to_numpy(),
        as_expression(name, table, values) or column(table.add(name, values)),
        "gaussian",
        "identity",
        Handover(source=f"linearmodels {kind.lstrip('_')}"),
        ObjectCovariance(_cov_option(result, table), matrix, own_df(result)),
        weights=None if (weights == 1).all() else table.name_for(weights, "weights"),
        formula=model.formula,
        special_parts=Formula(None, (), absorbed=absorbed),
        instruments=None if first_stage is None else _design(first_stage, table),
    )
    return with_absorbed_intercept(fitted) if absorbed else fitted


def frame_of(data: Any) -> pd.DataFrame:
    """The values in an IVData or a PanelData."""
    return data.pandas if hasattr(data, "pandas") else data.dataframe


def errors_of(result: Any) -> str:
    """The library's name for the kind of errors, in lower case."""
    return str(result._cov_type).lower()


def own_df(result: Any) -> float:
    """Infinite for z tests."""
    return float(result.df_resid) if result._debiased else np.inf


def _beside(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """Joined by position, since one that was given as an array has no labels for its rows."""
    both = pd.concat([left, right.set_axis(left.index)], axis=1)
    if both.columns.has_duplicates:
        raise CannotRefit("two of its columns have the same name")
    return both


def _kept_rows(model: Any) -> Indices:
    kept = np.flatnonzero(model.notnull if hasattr(model, "notnull") else model.not_null)
    alone = getattr(model, "_singleton_index", None)
    return kept if alone is None else kept[~alone]


def _table(length: int, kept: Indices, own: pd.DataFrame, given: Any) -> ModelTable:
    """The columns of `given`, if it has the rows of `own`. Without it, the named levels of their index."""
    if given is None:
        table = ModelTable(length, kept)
        for level, name in enumerate(own.index.names):
            if name is not None and name not in own.columns:
                table.put(str(name), own.index.get_level_values(level))
        return table
    frame = as_frame(given)
    table = ModelTable(length, kept, frame)
    shared = [name for name in own if name in table.columns and is_numeric(table.columns[name])]
    is_same = len(frame) == length and all(table.holds(name, own[name]) for name in shared)
    if not is_same or not (shared or frame.index[kept].equals(own.index)):
        raise ReportgenError(
            f"X does not have the rows that the model was given. Give a frame of those {length:,} rows, in "
            "the same order, or leave X out."
        )
    return table


def _effects(model: Any, table: ModelTable) -> Iterator[str]:
    """The columns whose effects a PanelOLS absorbs."""
    for level, role in enumerate(("entity", "time")):
        if getattr(model, f"{role}_effects", False):
            values = model.dependent.index.get_level_values(level)
            yield table.name_for(values, str(values.name or role))
    if getattr(model, "other_effects", False):
        for name, codes in frame_of(model._other_effect_cats).items():
            yield _grouping(table, codes.to_numpy(), str(name), [name])


def _grouping(table: ModelTable, codes: Array, name: str, likeliest: Iterable[Any]) -> str:
    """A column that divides the rows as these codes do. If there is none, they are added."""
    wanted = pd.factorize(codes)[0]
    for each in sorted(table.names, key=list(likeliest).count, reverse=True):
        if np.array_equal(pd.factorize(table.on_fitted_rows(each))[0], wanted):
            return each
    return table.add(name, codes)


def _design(columns: pd.DataFrame, table: ModelTable) -> ObjectDesign:
    """Its terms are read from the columns' names. An input that the table lacks is added where it can be."""
    matrix, names = columns.to_numpy(dtype=np.float64), tuple(map(str, columns.columns))
    constant = constant_column(matrix)
    pieces = [pieces_of(name, table.names) for name in names]
    terms: dict[tuple[str, ...], list[int]] = {}
    for j in range(len(names)):
        if j != constant:
            terms.setdefault(tuple(piece.variable for piece in pieces[j]), []).append(j)
    for codes, places in terms.items():
        if codes == (names[places[0]],) and codes[0].isidentifier() and codes[0] not in table.columns:
            table.put(codes[0], matrix[:, places[0]])
    for codes, places in terms.items():
        first, dummies = pieces[places[0]][0], matrix[:, places]
        are_dummies = np.isin(dummies, (0, 1)).all() and dummies.sum(axis=1).max() == 1
        name = first.variable.removeprefix("C(").partition(",")[0].removesuffix(")")
        if (
            len(codes) == 1
            and first.level
            and are_dummies
            and name.isidentifier()
            and name not in table.columns
        ):
            levels = np.array(
                [_UNNAMED_LEVEL, *(str(pieces[j][0].level).strip("[]") for j in places)], object
            )
            table.put(name, levels[dummies.astype(int) @ np.arange(1, len(levels))])
    return ObjectDesign(
        matrix, names, tuple(product_term(codes, tuple(places), table) for codes, places in terms.items())
    )


def _cov_option(result: Any, table: ModelTable) -> str:
    """The option that gives its errors, but for a small-sample factor."""
    # A panel's result keeps its settings only in the object that computes its covariance.
    settings = getattr(result, "cov_config", None)
    match errors_of(result):
        case "unadjusted" | "homoskedastic":
            return "classical"
        case "robust" | "heteroskedastic":
            return "HC1" if result._debiased else "HC0"
        case "clustered" | "one-way":
            clusters = settings["clusters"] if settings else result._deferred_cov.__self__._clusters
            ways = np.asarray(clusters).reshape(len(table.fitted), -1).T
            index = result.model._original_index
            return "cluster:" + ",".join(_grouping(table, way, "cluster", index.names) for way in ways)
        case "kernel" if settings and settings["kernel"] in ("bartlett", "newey-west"):
            return f"HAC:{settings['bandwidth']}"
    raise CannotRefit(f"the audit cannot reproduce its {result._cov_type} errors")

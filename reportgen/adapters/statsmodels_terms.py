"""The rows and terms of a statsmodels model. Its formula is parsed, and never evaluated."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from reportgen.adapters.fitted import ObjectDesign, ObjectTerm, constant_column
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, named_columns, unused_name
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import column
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.terms import Factor, FormulaTerm, plain_factor

_MENTION = re.compile(r"""Q\(["'](.+?)["']\)|`(.+?)`|["'].*?["']|([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))""")


def table_of(model: Any, given: Any) -> tuple[ModelTable, tuple[str, ...]]:
    """The model's frame, or the one given beside it, if its rows are still those that were fitted."""
    data = model.data
    dropped = getattr(data, "missing_row_idx", [])
    length = len(model.exog) + len(dropped)
    fitted = np.setdiff1d(np.arange(length), dropped)
    source = getattr(data, "frame", None) if given is None else given
    with suppress(ValueError, TypeError):  # A formula's data can be any mapping.
        if source is not None and len(frame := as_frame(source)) == length:
            table = ModelTable(length, fitted, frame)
            labelled = data.row_labels is not None and hasattr(source, "iloc")
            if (not labelled or frame.index[fitted].equals(data.row_labels)) and _unmoved(table, model):
                return table, ()
    if given is not None:
        raise ReportgenError(
            f"X does not have the rows that the model was given. Give a frame of those {length:,} rows, in "
            "the same order, or leave X out."
        )
    table = ModelTable(length, fitted)
    if hasattr(data.orig_exog, "iloc") and len(data.orig_exog) == len(fitted):
        for name, values in named_columns(data.orig_exog.iloc[:, :0]):
            table.put(name, values)
    note = "The model's data frame has changed since the fit, so only the model's own columns are used."
    return table, () if source is None else (note,)


def _unmoved(table: ModelTable, model: Any) -> bool:
    """A frame that was sorted and renumbered in place shows it only in its values."""
    own = dict(zip(model.data.xnames, model.exog.T, strict=False))
    if isinstance(model.data.ynames, str) and model.endog.ndim == 1:
        own[model.data.ynames] = model.endog
    shared = [name for name in own if name in table.columns and is_numeric(table.columns[name])]
    return not shared or any(table.holds(name, own[name]) for name in shared)


def design_of(model: Any, table: ModelTable) -> ObjectDesign:
    matrix = np.asarray(model.exog, dtype=np.float64)
    names: dict[str, None] = {}
    for name in model.data.xnames:
        names[unused_name(str(name), names)] = None
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    if spec is not None and len(spec.column_names) == len(names):
        terms = _in_written_order(list(_formula_terms(spec, table)), getattr(model, "formula", None))
    else:
        constant = constant_column(matrix)
        terms = []
        for j, name in enumerate(names):
            if j != constant:
                table.put(name, matrix[:, j].astype(_stored_as(model, j)))
                terms.append(ObjectTerm(name, (j,), (name,), FormulaTerm((plain_factor(column(name)),))))
    return ObjectDesign(matrix, tuple(names), tuple(terms))


def _stored_as(model: Any, j: int) -> Any:
    """Single precision decides what counts as an exact relation."""
    kinds: Any = getattr(model.data.orig_exog, "dtypes", None)
    kind = kinds.iloc[j] if hasattr(kinds, "iloc") else model.exog.dtype
    return np.float32 if kind == np.float32 else np.float64


def _formula_terms(spec: Any, table: ModelTable) -> Iterator[ObjectTerm]:
    for term, stretch in spec.term_slices.items():
        codes = [str(getattr(each, "code", None) or each.expr) for each in term.factors]
        columns = tuple(range(stretch.start, stretch.stop))
        if columns and codes not in ([], ["1"]):
            factors = [factor for code in codes if (factor := _factor(code, table))]
            inputs = dict.fromkeys(name for code in codes for name in _inputs(code, table))
            translation = FormulaTerm(tuple(factors)) if len(factors) == len(codes) else None
            yield ObjectTerm(":".join(codes), columns, tuple(inputs), translation)


def _factor(code: str, table: ModelTable) -> Factor | None:
    if code in table.columns:
        return plain_factor(column(code))
    try:
        factors = parse_formula(f"~ {code}").factors
    except ReportgenError:
        return None
    return factors[0] if len(factors) == 1 and set(factors[0].columns) <= table.columns.keys() else None


def _inputs(code: str, table: ModelTable) -> list[str]:
    if code in table.columns:
        return [code]
    mentioned = [name for groups in _MENTION.findall(code) if (name := "".join(groups))]
    # Without the frame, the first bare word stands for the input: x in np.log(x).
    return [name for name in mentioned if name in table.columns] or [
        next((name for name in mentioned if f"{name}." not in code), code)
    ]


def _in_written_order(terms: list[ObjectTerm], formula: object) -> list[ObjectTerm]:
    """statsmodels puts categories first, but the order as written decides which of a group is kept."""
    try:
        written = [frozenset(term.factors) for term in parse_formula(str(formula)).terms]
    except ReportgenError:
        return terms
    places = {factors: place for place, factors in enumerate(written)}
    keys = [term.translation and places.get(frozenset(term.translation.factors)) for term in terms]
    if None in keys:
        return terms
    return [terms[t] for t in np.argsort(np.array(keys))]

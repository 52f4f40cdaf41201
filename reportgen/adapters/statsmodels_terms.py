"""The rows and terms of a statsmodels model. Its formula is parsed, and never evaluated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.fitted import ObjectDesign, ObjectTerm, constant_column
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, made_distinct, named_columns
from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.design.design import INTERCEPT
from reportgen.errors import ReportgenError
from reportgen.inputs.coefficient_names import first_variable
from reportgen.inputs.expressions import column
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.terms import Factor, FormulaTerm, plain_factor

# A name in Python code. Other text in quotes is matched only so that its words are passed over.
_MENTION = re.compile(
    r"""Q\(["'](.+?)["']\)                     # Q("a name")
      | `(.+?)`
      | ["'].*?["']
      | ([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))      # A word that is neither a function nor a keyword.
    """,
    re.VERBOSE,
)


def table_of(model: Any, given: Any) -> tuple[ModelTable, tuple[str, ...]]:
    """The model's rows as a table, and a note if its frame could not be used.

    The table has all the columns of the model's frame, or of the one `given` beside it, provided that its
    rows are still those that were fitted.
    """
    data = model.data
    dropped = getattr(data, "missing_row_idx", [])
    length = len(model.exog) + len(dropped)
    fitted = np.setdiff1d(np.arange(length), dropped)
    source = getattr(data, "frame", None) if given is None else given
    if source is not None and (table := _table_from(source, model, length, fitted)):
        return table, ()
    if given is not None:
        raise ReportgenError(
            f"X does not have the rows that the model was given. Give a frame of those {length:,} rows, in "
            "the same order, or leave X out."
        )
    table = ModelTable(length, fitted)
    if hasattr(data.orig_exog, "iloc") and len(data.orig_exog) == len(fitted):
        for name, values in named_columns(data.orig_exog.iloc[:, :0]):  # The named levels of its index.
            table.put(name, values)
    if source is None:
        return table, ()
    return table, (
        "The model's data frame has changed since the fit, so only the model's own columns are used.",
    )


def _table_from(source: Any, model: Any, length: int, fitted: Indices) -> ModelTable | None:
    """None unless `source` is a table of the rows that the model was given, in their order."""
    try:
        frame = as_frame(source)
    except (ValueError, TypeError):  # A formula's data can be any mapping.
        return None
    if len(frame) != length:
        return None
    row_labels = model.data.row_labels
    if row_labels is not None and hasattr(source, "iloc") and not frame.index[fitted].equals(row_labels):
        return None
    table = ModelTable(length, fitted, frame)
    return table if _rows_are_unmoved(table, model) else None


def _rows_are_unmoved(table: ModelTable, model: Any) -> bool:
    """A frame that was sorted and renumbered in place shows it only in its values."""
    own = dict(zip(model.data.xnames, model.exog.T, strict=False))
    if isinstance(model.data.ynames, str) and model.endog.ndim == 1:
        own[model.data.ynames] = model.endog
    shared = [name for name in own if name in table.columns and is_numeric(table.columns[name])]
    return not shared or any(table.holds(name, own[name]) for name in shared)


def design_of(model: Any, table: ModelTable) -> ObjectDesign:
    """The model's columns and terms. For a model without a formula, its columns are put in the table."""
    data = model.data
    columns = pd.DataFrame(model.exog, copy=False)
    if isinstance(data.orig_exog, pd.DataFrame):  # Single precision decides what counts as an exact relation.
        stored = data.orig_exog.dtypes
        columns = columns.astype({j: np.float32 for j, kind in enumerate(stored) if kind == np.float32})
    spec = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    # Some models list their other parameters, such as thresholds, after the columns' names.
    names = data.xnames[: columns.shape[1]]
    return design_from(columns, names, table, spec, getattr(model, "formula", None))


def design_from(
    columns: pd.DataFrame, given_names: Iterable[Any], table: ModelTable, spec: Any, formula: object
) -> ObjectDesign:
    """`spec` is patsy's or formulaic's, or None. It may have an intercept that the columns lack."""
    matrix, names = columns.to_numpy(dtype=np.float64), made_distinct(map(str, given_names))
    if spec is not None and list(spec.column_names) == [INTERCEPT, *names]:
        terms = [
            replace(term, columns=tuple(j - 1 for j in term.columns)) for term in _formula_terms(spec, table)
        ]
        return ObjectDesign(matrix, names, tuple(_in_written_order(terms, formula)))
    if spec is not None and len(spec.column_names) == len(names):
        return ObjectDesign(
            matrix, names, tuple(_in_written_order(list(_formula_terms(spec, table)), formula))
        )
    constant = constant_column(matrix)
    terms = []
    for j, name in enumerate(names):
        if j != constant:
            single = columns.dtypes.iloc[j] == np.float32
            table.put(name, matrix[:, j].astype(np.float32 if single else np.float64))
            terms.append(ObjectTerm(name, (j,), (name,), FormulaTerm((plain_factor(column(name)),))))
    return ObjectDesign(matrix, names, tuple(terms))


def _formula_terms(spec: Any, table: ModelTable) -> Iterator[ObjectTerm]:
    """The terms of patsy's DesignInfo or formulaic's ModelSpec, but for the intercept."""
    for term, stretch in spec.term_slices.items():
        codes = [str(getattr(each, "code", None) or each.expr) for each in term.factors]
        columns = tuple(range(stretch.start, stretch.stop))
        if columns and codes not in ([], ["1"]):
            factors = [factor for code in codes if (factor := _factor(code, table))]
            inputs = dict.fromkeys(name for code in codes for name in _inputs(code, table))
            translation = FormulaTerm(tuple(factors)) if len(factors) == len(codes) else None
            names = spec.column_names[stretch]
            if translation is None and len(codes) == 1 and _is_plain_matrix(codes[0], names):
                yield from (
                    ObjectTerm(name, (j,), (name,), None) for name, j in zip(names, columns, strict=True)
                )
            else:
                yield ObjectTerm(":".join(codes), columns, tuple(inputs), translation)


def _is_plain_matrix(code: str, names: Sequence[str]) -> bool:
    """Whether it is X or X[:, 1:], whose columns are separate inputs, where those of bs(x) are one."""
    return (
        code == first_variable(code)
        and len(names) > 1
        and list(names) == [f"{code}[{j}]" for j in range(len(names))]
    )


def _factor(code: str, table: ModelTable) -> Factor | None:
    """The factor that this Python code seems to be, if our own parser can read it."""
    if code in table.columns:
        return plain_factor(column(code))
    try:
        factors = parse_formula(f"~ {code}").factors
    except ReportgenError:
        return None
    return factors[0] if len(factors) == 1 and set(factors[0].columns) <= table.columns.keys() else None


def _inputs(code: str, table: ModelTable) -> list[str]:
    """The columns that this Python code mentions."""
    if code in table.columns:
        return [code]
    mentioned = [name for groups in _MENTION.findall(code) if (name := "".join(groups))]
    if columns := [name for name in mentioned if name in table.columns]:
        return columns
    return [first_variable(code)]


def _in_written_order(terms: list[ObjectTerm], formula: object) -> list[ObjectTerm]:
    """statsmodels puts categories first, but the order as written decides which of a group is kept."""
    try:
        written = parse_formula(str(formula) if "~" in str(formula) else f"~ {formula}").terms
    except ReportgenError:
        return terms
    places = {frozenset(term.factors): place for place, term in enumerate(written)}
    place_of: dict[ObjectTerm, int] = {}
    for term in terms:
        if term.translation is None or frozenset(term.translation.factors) not in places:
            return terms
        place_of[term] = places[frozenset(term.translation.factors)]
    return sorted(terms, key=lambda term: place_of[term])

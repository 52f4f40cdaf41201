"""Reads a statsmodels result: its family, outcome, weights and offset."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.assembly import gives
from reportgen.adapters.fitted import (
    LOOSE_SOLVER,
    Fitted,
    ObjectCovariance,
    ObjectDesign,
    ObjectTerm,
    Supplied,
    constant_column,
    tweedie_family,
)
from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.refusals import class_in, refusal
from reportgen.adapters.table import ModelTable, as_frame, is_numeric, made_distinct, named_columns, numbers
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.design.design import INTERCEPT
from reportgen.engine.models.gee import EstimatingEquations
from reportgen.engine.models.glm.families import LINKS
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import first_variable
from reportgen.inputs.formula.expressions import Expression, column, parse_expression
from reportgen.inputs.formula.parser import parse_formula
from reportgen.inputs.formula.terms import Factor, FormulaTerm, plain_factor
from reportgen.inputs.job import Handover

# The covariance of a statsmodels result, and the option that comes nearest to it.


def covariance_of(result: Any, table: ModelTable, least_squares: bool, weightless: int) -> ObjectCovariance:
    """That of the inputs' coefficients, without thresholds or α. `weightless` counts rows of zero weight."""
    asked, settings = str(result.cov_type), getattr(result, "cov_kwds", None) or {}
    notes = []
    match asked.upper().replace("_", " "):
        case "NONROBUST" | "FIXED SCALE":
            cov = "classical"
            if scale := _unusual_scale(result, settings):
                notes.append(f"The model's standard errors use {scale}, which is kept.")
        case "HC0" | "HC1" | "HC2" | "HC3" as name:
            cov = name if least_squares else "HC0"
            if cov != name:
                notes.append(
                    f"The model asks for {name} errors, but for this kind of model statsmodels computes HC0. "
                    "Its own figures are kept."
                )
        case "CLUSTER":
            cov = f"cluster:{_clusters(settings['groups'], table)}"
        case "HAC":
            cov = f"HAC:{_lags(settings, len(table.fitted))}"
        case _:
            raise CannotRefit(f"the audit cannot reproduce its {asked} errors")
    if weightless:
        notes.append(
            f"statsmodels counts rows of zero weight ({weightless:,}) in its degrees of freedom, which can "
            "make its standard errors too small. Its own figures are kept."
        )
    try:
        matrix = np.asarray(result.cov_params(), dtype=np.float64)
    except ValueError:  # Its Hessian could not be inverted.
        return ObjectCovariance(cov)
    own = slice(result.model.exog.shape[1])
    return ObjectCovariance(cov, matrix[own, own], degrees_of_freedom(result), tuple(notes))


def degrees_of_freedom(result: Any) -> float:
    """Infinite for z tests. Clustered errors have their own."""
    if not getattr(result, "use_t", False):
        return np.inf
    return float(getattr(result, "df_resid_inference", None) or result.df_resid)


def _unusual_scale(result: Any, settings: Mapping[str, Any]) -> str | None:
    if "scale" in settings:
        return f"a scale fixed at {settings['scale']:g}"
    family = type(getattr(result, "family", None)).__name__
    if family in ("Binomial", "Poisson", "NegativeBinomial") and result.scale != 1:
        return f"a dispersion of {result.scale:.4g}"
    return None


def _clusters(groups: Any, table: ModelTable) -> str:
    """The names of the one or two columns that hold each row's clusters."""
    ways = np.asarray(groups).reshape(len(table.fitted), -1).T
    return ",".join(table.name_for(way, str(getattr(groups, "name", None) or "cluster")) for way in ways)


def _lags(settings: Mapping[str, Any], rows: int) -> int:
    kernel = getattr(settings.get("weights_func"), "__name__", "weights_bartlett")
    if kernel != "weights_bartlett":
        raise CannotRefit("the audit can reproduce HAC errors only with Bartlett’s kernel")
    lags = settings.get("maxlags")
    if lags is None:  # statsmodels' default is the rule of Newey and West (1994).
        return int(4 * (rows / 100) ** (2 / 9))
    return int(lags)


# The rows and terms of a statsmodels model. Its formula is parsed, and never evaluated.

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
    dropped = _dropped_rows(model)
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


def _dropped_rows(model: Any) -> Any:
    """Their positions. A GEE does not record them, so there they are those whose labels it lacks."""
    data, frame = model.data, getattr(model.data, "frame", None)
    if class_in("statsmodels", model) == "GEE" and isinstance(frame, pd.DataFrame) and frame.index.is_unique:
        return np.flatnonzero(~frame.index.isin(data.row_labels))
    return getattr(data, "missing_row_idx", [])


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
            whole, names = product_term(codes, columns, table), spec.column_names[stretch]
            if whole.translation is None and len(codes) == 1 and _is_plain_matrix(codes[0], names):
                yield from (
                    ObjectTerm(name, (j,), (name,), None) for name, j in zip(names, columns, strict=True)
                )
            else:
                yield whole


def product_term(codes: Sequence[str], columns: tuple[int, ...], table: ModelTable) -> ObjectTerm:
    """The term of these columns, given the Python code of each of its factors."""
    factors = [factor for code in codes if (factor := _factor(code, table))]
    inputs = dict.fromkeys(name for code in codes for name in _inputs(code, table))
    translation = FormulaTerm(tuple(factors)) if len(factors) == len(codes) else None
    return ObjectTerm(":".join(codes), columns, tuple(inputs), translation)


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


# Reads a statsmodels result: its family, outcome, weights and offset.

_LEAST_SQUARES = ("OLS", "WLS", "GLS", "IV2SLS")
_FAMILIES = {  # Each class's family and link.
    **dict.fromkeys(_LEAST_SQUARES, ("gaussian", "identity")),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
    **dict.fromkeys(("NegativeBinomial", "NegativeBinomialP"), ("negbin", "log")),
}
_POWER_LINKS = {1.0: "identity", 0.5: "sqrt", -1.0: "inverse", -2.0: "inverse-square"}
_FAMILY_NAMES = {"negativebinomial": "negbin", "inversegaussian": "inverse Gaussian"}
_CORRELATIONS = {"Independence": "independence", "Exchangeable": "exchangeable", "Autoregressive": "ar1"}
_EXACT_METHODS = ("newton", "irls")
_LEVEL = re.compile(r"(?P<column>.+?)\[(?P<level>.*)\]")
_LOG_ROUNDING = 1e-14  # Between two computations of one logarithm, both relative and absolute.


@dataclass(frozen=True)
class _Response:
    outcome: Expression
    trials: Array  # In each row. They are 1 unless the outcome is successes and failures.
    event: str | None = None  # The level that is modelled, if the outcome was coded from levels.


def read(given: Any, supplied: Supplied) -> Fitted:
    """Describes a fitted result. `X` may be the frame that its rows came from, for more columns."""
    result = getattr(given, "_results", given)  # Without the wrapper that gives its arrays pandas' labels.
    model, kind = _model_of(result)
    check_result(result, supplied)
    if getattr(model, "sigma", None) is not None:
        raise CannotRefit("the audit cannot refit its errors’ own covariance")
    if kind.startswith("NegativeBinomial") and _variance_power(model) != 2:
        raise CannotRefit("the audit refits a negative binomial model only if its variance is μ + αμ²")
    family, link = _FAMILIES.get(kind) or _family_of(model.family)
    if getattr(model, "loglike_method", None) == "geometric":
        family = "negbin:1"
    table, notes = table_of(model, supplied.X)
    design = design_of(model, table)
    response = _response(model, table)
    precision = response.trials * _per_row(model, "weights" if kind in ("WLS", "GEE") else "var_weights")
    counts = _per_row(model, "freq_weights")
    if (counts % 1).any():
        raise CannotRefit("the audit can refit it only with frequency weights that are whole numbers")
    weights = _weights(table, precision, "weights" if (response.trials == 1).all() else "trials")
    freq_weights = _weights(table, counts, "freq_weights")
    offset = offset_of(model, table)

    penalty, other_options = _penalty(result), {}
    if kind == "GEE":
        other_options["correlation"] = _working_correlation(result, family, weights)
        matrix = None if penalty else np.asarray(result.cov_params(), dtype=np.float64)
        covariance = ObjectCovariance(f"cluster:{_clusters(model.groups, table)}", matrix)
    elif penalty:
        covariance = ObjectCovariance()
    else:
        weightless = int(((precision == 0) & (counts > 0)).sum())
        covariance = covariance_of(result, table, kind in _LEAST_SQUARES, weightless)
    is_exact = kind in _LEAST_SQUARES or optimiser_of(result) in _EXACT_METHODS
    handover = Handover(
        source=f"statsmodels {kind}",
        penalty=penalty,
        event=response.event,
        notes=notes,
        solver_slack=0.0 if is_exact else LOOSE_SOLVER,
    )
    return Fitted(
        table,
        design,
        np.asarray(result.params, dtype=np.float64)[: len(design.names)],  # Any α follows.
        response.outcome,
        family,
        link,
        handover,
        covariance,
        weights=weights,
        freq_weights=freq_weights,
        offset=offset,
        formula=str(getattr(model, "formula", "")),
        other_options=other_options,
        instruments=_first_stage(model, table) if kind == "IV2SLS" else None,
    )


def _working_correlation(result: Any, family: str, weights: str | None) -> str:
    """The option that refits this GEE."""
    structure = class_in("statsmodels", result.model.cov_struct) or "unlisted"
    if structure not in _CORRELATIONS:
        raise CannotRefit(f"the audit cannot refit its {structure} working correlation")
    if family not in EstimatingEquations.families:
        raise CannotRefit(f"the audit cannot refit a GEE of the {family.partition(':')[0]} family")
    if weights or result.model.constraint is not None:
        raise CannotRefit("the audit cannot refit a GEE with weights or constraints")
    if result.cov_type.lower() != "robust":
        raise CannotRefit(f"the audit cannot reproduce its {result.cov_type} errors")
    return _CORRELATIONS[structure]


def _first_stage(model: Any, table: ModelTable) -> ObjectDesign:
    """IV2SLS has its instruments as an array, whose columns may lack names, or have those of the inputs."""
    matrix = np.asarray(model.instrument, dtype=np.float64)
    given = model.instrument_names if np.ndim(model.instrument_names) else range(1, matrix.shape[1] + 1)
    constant = constant_column(matrix)
    names = [
        INTERCEPT if j == constant else table.name_for(values, name if isinstance(name, str) else f"z{name}")
        for j, (name, values) in enumerate(zip(given, matrix.T, strict=True))
    ]
    return design_from(pd.DataFrame(matrix), names, table, None, None)


def _model_of(result: Any) -> tuple[Any, str]:
    """The result's model and the name of its class. Refuses one that cannot be audited."""
    model = getattr(result, "model", result)
    kind = class_in("statsmodels", model)
    known = (*_FAMILIES, "GLM", "GEE")
    if kind is None or kind not in known:
        raise refusal(model)
    return model, kind


def check_result(result: Any, supplied: Supplied) -> None:
    """Refuses a result that lacks its data or its coefficients, or that comes with other data."""
    if supplied.y is not None or supplied.sample_weight is not None:
        raise ReportgenError(
            "A statsmodels result has its own outcome and weights. Leave out y and sample_weight."
        )
    if result.model.exog is None or result.model.endog is None:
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


def _variance_power(model: Any) -> float:
    """The p in a negative binomial's variance μ + αμᵖ."""
    if hasattr(model, "parameterization"):
        return float(model.parameterization)
    return 1 if model.loglike_method == "nb1" else 2


def family_and_link(family: Any) -> tuple[str, str]:
    """The audit's names for a GLM's family and its link. A class from elsewhere may compute anything."""
    name, link = (str(class_in("statsmodels", each) or "unlisted").lower() for each in (family, family.link))
    if link != "unlisted":
        link = _POWER_LINKS.get(getattr(family.link, "power", 0.0), link)
    return _FAMILY_NAMES.get(name, name), link


def _family_of(family: Any) -> tuple[str, str]:
    """The options that refit a GLM of this family."""
    name, link = family_and_link(family)
    if (name, link) == ("negbin", "log"):  # A GLM takes its α as given, and θ is 1/α.
        return f"negbin:{1 / family.alpha:.10g}", link
    if name in ("tweedie", "inverse Gaussian"):
        power = getattr(family, "var_power", 3)
        if option := tweedie_family(power, link):
            return option, link
        raise CannotRefit(
            f"the audit cannot refit the {name} family with power {power:g} and the {link} link"
        )
    if link not in LINKS.get(name, ()):
        raise CannotRefit(f"the audit cannot refit the {name} family with the {link} link")
    return name, link


def optimiser_of(result: Any) -> str:
    """The optimiser that fitted it, in lower case."""
    optimiser = getattr(result, "mle_settings", {}).get("optimizer")
    return str(optimiser or getattr(result, "method", "newton")).lower()


def _penalty(result: Any) -> str | None:
    name = type(result).__name__
    if name.startswith("L1"):
        return "an L1 (lasso) penalty"
    if name == "GEEResults" and not hasattr(result, "cov_naive"):  # Only that tells fit_regularized().
        return "a SCAD penalty"
    if name == "RegularizedResults" or hasattr(result, "regularized"):
        return "an elastic-net penalty"
    return None


def _per_row(model: Any, attribute: str) -> Array:
    """That attribute's value for each row. It is 1 if the model has none."""
    values = getattr(model, attribute, None)
    return np.broadcast_to(np.asarray(1.0 if values is None else values, dtype=np.float64), len(model.exog))


def _weights(table: ModelTable, values: Array, name: str) -> str | None:
    return None if (values == 1).all() else table.name_for(values, name)


def modelled_level(model: Any) -> tuple[str, str | None]:
    """The outcome's name and, if it was coded from levels, the one that is modelled.

    Of several columns, statsmodels takes the first as the successes, so False or "no" is the event.
    """
    ynames = model.data.ynames
    names = [str(name) for name in ynames] if isinstance(ynames, list) else [str(ynames)]
    first = _LEVEL.fullmatch(names[0])
    if (
        first
        and len(names) > 1
        and all(map(_LEVEL.fullmatch, names))
        and (_per_row(model, "n_trials") == 1).all()
    ):
        return first["column"], first["level"]
    return names[0], None


def _response(model: Any, table: ModelTable) -> _Response:
    """The outcome as the formula spelt it, if the engine computes the same values. Or else as a column."""
    values, trials = np.asarray(model.endog, dtype=np.float64), _per_row(model, "n_trials")
    name, event = modelled_level(model)
    if event is not None:
        return _Response(column(table.put(name, values)), trials, event)
    if isinstance(names := model.data.ynames, list) and len(names) > 1:
        return _Response(column(table.add(f"{name} / ({' + '.join(map(str, names))})", values)), trials)
    if expression := as_expression(name, table, values):
        return _Response(expression, trials)
    return _Response(column(store_outcome(model, table, name, values)), trials)


def store_outcome(model: Any, table: ModelTable, name: str, values: Any) -> str:
    """Puts the outcome in the table, and gives its name, which is another if an input has this one."""
    is_also_an_input = name in map(str, model.data.xnames)
    return table.add(name, values) if is_also_an_input else table.put(name, values)


def as_expression(name: str, table: ModelTable, values: Array) -> Expression | None:
    """What the name spells, if that gives these values."""
    try:
        expression = column(name) if name in table.columns else parse_expression(name, "outcome")
    except ReportgenError:
        return None
    used = expression.columns()
    has_numbers = all(each in table.columns and is_numeric(table.columns[each]) for each in used)
    return expression if used and has_numbers and gives(table, expression, values) else None


def offset_of(model: Any, table: ModelTable) -> Expression | None:
    """The sum of the model's offset and the logarithm of its exposure."""
    parts = [
        _offset_part(table, _per_row(model, name), name)
        for name in ("offset", "exposure")  # statsmodels keeps the exposure's logarithm.
        if getattr(model, name, None) is not None and np.any(getattr(model, name))
    ]
    if not parts:
        return None
    return parts[0] if len(parts) == 1 else Expression("+", tuple(parts))


@np.errstate(all="ignore")  # Any column is tried, including those with no logarithm.
def _offset_part(table: ModelTable, values: Array, name: str) -> Expression:
    """Named after a column of the frame where it can be, such as log(population)."""
    for each in table.columns:
        own = table.on_fitted_rows(each)
        if is_numeric(own) and np.allclose(np.log(numbers(own)), values, _LOG_ROUNDING, _LOG_ROUNDING):
            return _logarithm(each)
    if name == "exposure":
        return _logarithm(table.add(name, np.exp(values)))
    return column(table.name_for(values, name))


def _logarithm(name: str) -> Expression:
    return Expression("log", (column(name),), "log")

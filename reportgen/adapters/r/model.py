"""What is known of a model that R saved, whichever class it has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.models.covariance_only import UNKNOWN_SCALE
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import multiplied_in, pieces_of
from reportgen.inputs.job import Information
from reportgen.inputs.r.language import (
    arguments_of,
    column_in,
    deparse,
    first_argument,
    function_of,
    survival_arguments,
    walk,
)
from reportgen.inputs.r.serialisation import NULL, Damaged, RValue
from reportgen.record.base import CovarianceKind, Scale


class KeptColumn(NamedTuple):
    """Values on the fitted rows, and the column of the data that they seem to come from."""

    name: str
    values: RValue


@dataclass(frozen=True, kw_only=True)
class RModel:
    """A part that the object lacks is NULL, None or empty."""

    call: RValue
    formula: RValue  # A call of ~, with any dot written out.
    names: Sequence[str]
    estimates: Array  # NaN for an aliased column.
    covariance: Array | None = None
    covariance_kind: CovarianceKind = "classical"
    classical: Array | None = None  # Beside a robust covariance.
    df: float | Array = np.inf  # For all the coefficients, or for each.
    scale: Scale = UNKNOWN_SCALE
    information: Information = "inputs"
    subject: RValue = NULL  # What its coefficients raise, if that is only a part of its outcome.
    written: str = ""  # The whole model as a formula, if `formula` leaves some of it out.
    absorbed: RValue = NULL  # fixest's ~ unit + year
    absorbed_levels: Mapping[str, float] = field(default_factory=dict)  # How many each of those has.
    aliases: Mapping[str, str] = field(default_factory=dict)  # R's names for some of `names`.
    cannot_refit: str | None = None  # Why, as for `CannotRefit`.
    notes: tuple[str, ...] = ()

    # The rest is needed only for a refit.
    options: Mapping[str, Any] = field(default_factory=dict)  # Fields of `Options`, such as the family.
    clusters: tuple[str, ...] = ()  # Of its errors, as its call has them.
    instruments: RValue = NULL  # A sum of them all, with the inputs that are their own.
    instrument_names: Sequence[str] = ()  # Of their columns, where only those show the factors.
    design: Mapping[str, KeptColumn] = field(default_factory=dict)  # By option. "cov" has a GEE's clusters.
    drawn: Array | None = None  # For each fitted row of a stratified survey, the PSUs in its stratum.
    imputations: int = 0  # How many sets of rows its frame stacks.
    is_derived: bool = (
        False  # Its frame was made by imputing or recoding, so the data may not have its values.
    )
    solver_slack: float = 0.0
    at_optimum: bool = True  # False if it shows that it did not converge, or that it has been edited.
    sets_own_factor: bool = False  # Its variances may be a multiple of the refit's.
    terms: RValue = NULL
    frame: RValue = NULL  # The model frame, which has each variable of `terms` on the fitted rows.
    data: RValue = NULL  # The data frame that the model was given.
    response: RValue = NULL  # On the fitted rows, where there is no frame.
    is_event: Mask | None = None  # For each fitted row, if the outcome is a factor.
    levels: RValue = NULL  # Of each factor.
    contrasts: RValue = NULL
    weights: RValue = NULL  # On the fitted rows.
    weights_option: str = "weights"  # Or "freq_weights", if they count rows.
    offset: RValue = NULL  # The expression that was given beside the formula.
    row_names: Sequence[str] = ()  # Of the fitted rows.
    observations: int = 0
    is_subset: bool = False  # R was told to fit only some rows, and did not merely drop incomplete ones.
    given_rows: int = 0  # How many rows the data had, if that is known.
    positions: Indices | None = None  # Of the fitted rows among those, if that is known.

    @property
    def function(self) -> str:
        """The function that fitted it, if that is a name such as glm.nb."""
        name = function_of(self.call)
        return name if name.replace(".", "_").isidentifier() else ""

    @property
    def outcome(self) -> RValue:
        """The left side of its formula."""
        sides = arguments_of(self.formula)
        return sides[0] if len(sides) == 2 else NULL

    @property
    def outcome_class(self) -> str:
        """As R's terms record it, such as "factor" or "numeric"."""
        return self.terms.attribute("dataClasses").text

    @property
    def inputs(self) -> RValue:
        """The right side of its formula."""
        return next(reversed(arguments_of(self.formula)), NULL)

    @property
    def variables(self) -> tuple[RValue, ...]:
        """Its outcome, and the variables of its inputs and its instruments."""
        return (self.outcome, *variables_of(self.inputs), *variables_of(self.instruments))

    def check(self) -> None:
        """Refuses a model with no coefficients, and one whose parts do not fit together."""
        if not len(self.estimates):
            raise ReportgenError("The model has no coefficients, so there is nothing to audit.")
        square = (len(self.estimates),) * 2
        matrices = [each for each in (self.covariance, self.classical) if each is not None]
        lengths = (len(self.names), len(self.estimates) if np.ndim(self.df) == 0 else np.size(self.df))
        if lengths != square or any(each.shape != square for each in matrices):
            raise Damaged("its coefficients, their names and their covariance do not match")


# A model's variables, and the values that it keeps of them on the fitted rows.

OPERATORS = ("+", "-", "*", "/", ":", "^", "(", "%in%", "|", "||")  # Those of a formula.
# Functions whose result has a column for each argument.
SIDE_BY_SIDE = ("cbind", "Surv", "offset")
KEEPING_LEVELS = ("factor", "as.factor", "ordered", "relevel", "strata")
_BASES = ("poly", "polym", "ns", "bs", "nsk", "rcs", "pspline", "lspline")
_INVERSES: dict[str, Callable[[Array], Array]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10**values,
    "log1p": np.expm1,
    "sqrt": np.square,
}
_DIGITS = 14  # An inverse is right to this many, and rounding to them gives whole numbers back.


def variables_of(inputs: RValue) -> Iterator[RValue]:
    """The variables on the right of a formula: what is left when its operators are taken away."""
    parts = walk(inputs, lambda call: function_of(call) in OPERATORS)
    return (part for part in parts if part.type in ("symbol", "call"))


def levels_of_factors(model: RModel) -> Iterator[tuple[str, bool, list[str]]]:
    """For each column that R took as a factor: its name, whether it was one already, and its levels."""
    kept = kept_values(model)
    for variable in model.variables:
        text = deparse(variable)
        levels = model.levels[variable.symbol or text].texts or kept.get(text, NULL).attribute("levels").texts
        is_plain_call = function_of(variable) in KEEPING_LEVELS and len(arguments_of(variable)) == 1
        name = column_in(variable) or (first_argument(variable).symbol if is_plain_call else "")
        if levels and name:
            yield name, bool(column_in(variable)), levels


def outcome_levels(model: RModel) -> list[str]:
    """Its levels, if it is a factor and the object holds them."""
    outcome = model.outcome
    values = kept_values(model).get(deparse(outcome)) or model.data[column_in(outcome)]
    return values.attribute("levels").texts or model.levels[deparse(outcome)].texts


def is_part(name: str) -> bool:
    """Whether this is a part of some object, such as d[, 2], and so no column's name."""
    return name.endswith("]")


def holds_several_inputs(variable: RValue, model: RModel) -> bool:
    """Whether it is a matrix whose columns are separate inputs, as in y ~ X, and no basis for one curve."""
    text = deparse(variable)
    stated = model.terms.attribute("dataClasses")
    kind = dict(zip(stated.names, stated.texts, strict=False)).get(variable.symbol or text, "")
    values = kept_values(model).get(text, NULL)
    is_matrix = (kind.startswith("nmatrix.") and kind != "nmatrix.1") or values.matrix.shape[1] > 1
    is_basis = function_of(variable) in _BASES or set(values.classes) - {
        "AsIs",
        "matrix",
        "array",
        "ts",
        "mts",
    }
    return is_matrix and not is_basis


def inputs_in(variable: RValue, model: RModel) -> list[str]:
    """Its own text or, if it holds several inputs, that of each as the coefficients' names have it."""
    text = deparse(variable)
    if not holds_several_inputs(variable, model):
        return [text]
    others = {deparse(each) for each in variables_of(model.inputs)}
    pieces = (piece for name in model.names for piece in multiplied_in(name))
    return list(dict.fromkeys(piece for piece in pieces if piece.startswith(text) and piece not in others))


def factors_by_name(model: RModel) -> set[str]:
    """The columns whose coefficients are named after levels. fixest keeps no other sign of a factor."""
    columns = {deparse(each): column_in(each) for each in model.variables[1:]}
    pieces = (piece for name in (*model.names, *model.instrument_names) for piece in pieces_of(name, columns))
    return {columns.get(each.variable, "") for each in pieces if each.level not in (None, "TRUE")} - {""}


def kept_values(model: RModel) -> dict[str, RValue]:
    """Each variable's values, by its text. Those of cbind(a, b) are given as those of a and of b."""
    return {deparse(variable): values for variable, values in _variables(model)}


def raw_columns(model: RModel) -> dict[str, RValue]:
    """The data's own columns that can be had back, such as x from log(x), by name."""
    bare, recovered = {}, {}
    for variable, values in _variables(model):
        if values.is_matrix and values.matrix.shape[1] > 1:
            continue
        function, argument = function_of(variable), first_argument(variable)
        if column_in(variable):
            bare[column_in(variable)] = values
        elif function in _INVERSES and argument.symbol and len(arguments_of(variable)) == 1:
            recovered[argument.symbol] = RValue("double", _rounded(_INVERSES[function](values.numbers)))
        elif function in KEEPING_LEVELS and argument.symbol and _names_at_most_a_reference(variable):
            recovered[argument.symbol] = values
    return bare | {name: values for name, values in recovered.items() if name not in bare}


def _variables(model: RModel) -> Iterator[tuple[RValue, RValue]]:
    pairs = list(zip(arguments_of(model.terms.attribute("variables")), model.frame.items, strict=False))
    if model.response and not model.frame:
        pairs.append((model.outcome, model.response))
    if model.frame["(offset)"]:
        pairs.append((model.offset, model.frame["(offset)"]))
    for variable, values in pairs:
        arguments = survival_arguments(variable) or arguments_of(variable)
        if function_of(variable) in SIDE_BY_SIDE and values.matrix.shape[1] == len(arguments):
            for argument, numbers in zip(arguments, values.matrix.T, strict=True):
                yield argument, RValue("double", numbers)
        else:
            yield variable, values


def _names_at_most_a_reference(call: RValue) -> bool:
    """Such a call changes nothing when it is applied again. One with labels, or a level's position, would."""
    others = arguments_of(call)[1:]
    return not others or (function_of(call) == "relevel" and others[0].type == "character")


def _rounded(values: Array) -> Array:
    return np.array([float(f"{each:.{_DIGITS}g}") for each in values.tolist()])

"""Writes an R model's formula in the audit's language.

A variable that the audit cannot compute as R did, such as cut(x, 3), enters as the columns that the model's
frame has for it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.adapters.no_rows import CannotRefit
from reportgen.adapters.r.model import (
    KEEPING_LEVELS,
    OPERATORS,
    SIDE_BY_SIDE,
    KeptColumn,
    RModel,
    factors_by_name,
    holds_several_inputs,
    is_part,
    kept_values,
    levels_of_factors,
    outcome_levels,
)
from reportgen.adapters.r.rows import RowsNotFound, RTable, SeenRows
from reportgen.adapters.table import ModelTable
from reportgen.engine.rows.census import in_sorted_order
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.expressions import column, parse_expression, quoted, quoted_text
from reportgen.inputs.formula.parser import parse_formula
from reportgen.inputs.formula.terms import Factor, Formula, FormulaTerm
from reportgen.inputs.r.frames import columns_of
from reportgen.inputs.r.language import (
    arguments_of,
    backticked,
    column_in,
    deparse,
    first_argument,
    function_of,
    names_in,
    survival_arguments,
)
from reportgen.inputs.r.serialisation import NULL, RValue
from reportgen.inputs.request import Covariance
from reportgen.inputs.tables.people import QuotedNames, identifies_people, numbers_identify_people
from reportgen.phrases import counted

# How the audit's formulas spell one of R's terms.

_SPLINE_ARGUMENTS = ("degree", "knots", "Boundary.knots")


def spelling_of(call: RValue, as_computed: RValue | None) -> str | None:
    """The term's text, or None if the audit cannot compute it.

    `as_computed` is the call with the knots or the centre that R found, if our rows would give others.
    """
    text = _with_figures(as_computed) if as_computed else _plain(call)
    try:
        factors = parse_formula(f"Surv(t, e) ~ {text}").factors  # With that outcome, strata() is allowed too.
    except ReportgenError:
        return None
    # The audit respells arithmetic, with 1 for TRUE, and so must the coefficients' names.
    return factors[0].code() if text.startswith("I(") else text


def indicators_of(call: RValue, coefficients: Sequence[str]) -> dict[str, str]:
    """A term for each coefficient of fixest's i(), whose `ref` and `keep` can pool any of the levels.

    It names them year::2020 or, in i(year, treated), year::2020:treated.
    """
    source, *times = (deparse(value) for key, value in call.named_items[1:] if key in ("", "var"))
    suffix = "".join(f":{each}" for each in times)
    terms = {}
    for name in coefficients:
        if found := re.fullmatch(rf"{re.escape(source)}::([^:]+){re.escape(suffix)}", name):
            level = found[1] if re.fullmatch(r"-?[\d.]+", found[1]) else quoted_text(found[1])
            terms[name] = f"I(({source} == {level}) * {times[0]})" if times else f"I({source} == {level})"
    return terms


def _plain(call: RValue) -> str:
    function, first = function_of(call), first_argument(call)
    if function == function_of(first) == "I":  # fixest wraps a power twice.
        return deparse(first)
    if function in ("i", "ordered", "as.ordered") and len(arguments_of(call)) == 1:
        return f"factor({deparse(first)})"
    if function == "i" and call.tags[2:] == ["ref"] and call["ref"].type not in ("call", "symbol"):
        reference = call["ref"].text or deparse(call["ref"]).removesuffix("L")
        return f"relevel({deparse(first)}, ref = {quoted_text(reference)})"
    # Without its package, as in splines::ns(x, 3).
    return deparse(RValue("call", [RValue("symbol", function), *arguments_of(call)], tags=call.tags))


def _with_figures(call: RValue) -> str:
    function, source = function_of(call), deparse(first_argument(call))
    if function == "scale" and call["center"].type == call["scale"].type == "double":
        return f"I(({source} - ({deparse(call['center'])})) / {deparse(call['scale'])})"
    if function in ("ns", "bs") and not call["intercept"].number:
        given = [
            f"{name} = {deparse(RValue('double', call[name].numbers))}"
            for name in _SPLINE_ARGUMENTS
            if len(call[name].numbers)
        ]
        return f"{function}({', '.join([source, *given])})"
    return _plain(call)


# Writes an R model's formula in the audit's language.

_TIME_CLASSES = frozenset({"POSIXct", "difftime"})


class RTranslation:
    """The formula and the weights as `options`, the `table` on which they give R's fit, and `notes`."""

    def __init__(self, model: RModel, rows: SeenRows, show_levels: Collection[str]) -> None:
        self._model, self._rows = model, rows
        self._hidden = QuotedNames(map(deparse, model.variables), show_levels)
        self._kept = kept_values(model)
        self._own = ModelTable(rows.table.length)
        self._blocks: dict[str, Factor] = {}  # By the name that stands for each in the formula's text.
        self._people: set[str] = set()
        self._ready_made: list[str] = []
        self._respelt: dict[str, str] = {}  # Parts of coefficients' names.
        self._indicators: dict[str, str] = {}  # Whole names.
        variables, as_computed = (
            arguments_of(model.terms.attribute(name)) for name in ("variables", "predvars")
        )
        # Those whose knots or centre R took from all its rows, before it dropped any.
        self._fixed_by_r = {
            deparse(variable): computed
            for variable, computed in zip(variables, as_computed, strict=False)
            if deparse(variable) != deparse(computed) and model.observations != model.given_rows
        }

        text, instruments = self._formula(), model.instruments and deparse(model.instruments, self._term)
        try:
            if instruments:
                text = str(_instrumented(parse_formula(text), parse_formula(f"~ {instruments}")))
            formula = parse_formula(text)
        except ReportgenError as error:
            raise CannotRefit("the audit cannot refit its formula") from error
        self.options: dict[str, object] = {"formula": text, **self._weights(formula)}
        design = self._design()
        clusters = (design.pop("cov"),) if "cov" in design else tuple(map(self._clusters, model.clusters))
        self.options |= design
        if clusters:
            self.options["cov"] = str(Covariance("cluster", clusters))
        self.notes: list[str] = []
        self.table = self._table(formula)
        if "strata" in design and rows.fitted is not None:
            self._check_units(design["strata"], design.get("psu"))
        if self._ready_made:
            self.notes.append(f"These are audited as the R object holds them: {', '.join(self._ready_made)}.")

    def with_inputs(self, formula: Formula) -> Formula:
        """The parsed formula, in which each ready-made variable has its columns and is about its inputs."""
        terms, instruments = (
            tuple(FormulaTerm(tuple(self._blocks.get(f.name, f) for f in term.factors)) for term in each)
            for each in (formula.terms, formula.instruments)
        )
        return replace(formula, terms=terms, instruments=instruments)

    def renamed(self, coefficient: str) -> str:
        """One of R's names, with its variables as the audit's formula spells them."""
        if coefficient in self._indicators:
            return self._indicators[coefficient]
        for theirs, ours in self._respelt.items():
            coefficient = coefficient.replace(theirs, ours)
        return coefficient

    def _formula(self) -> str:
        model = self._model
        text = f"{self._outcome()} ~ {deparse(model.inputs, self._term)}"
        if model.offset:
            offset = first_argument(model.offset) if function_of(model.offset) == "~" else model.offset
            text += f" + offset({self._expression(offset)})"
        if model.absorbed:
            text += f" | {deparse(first_argument(model.absorbed), self._term)}"
        return text

    def _outcome(self) -> str:
        model, outcome = self._model, self._model.outcome
        if model.options.get("family") == "cox" and len(survival_arguments(outcome)) < 2:
            return self._stored_survival()
        if function_of(outcome) in SIDE_BY_SIDE:
            return self._side_by_side(outcome)
        if function_of(outcome) in KEEPING_LEVELS and len(arguments_of(outcome)) == 1:
            outcome = first_argument(outcome)
        text = self._expression(outcome, as_outcome=True)
        if model.options.get("family") not in ("binomial", "quasibinomial"):
            return text
        levels = self._levels_by_events(column_in(outcome)) or outcome_levels(model)
        if len(levels) < 2:
            return text
        # R models every level but the first. The audit, left to itself, takes the later of two.
        if len(levels) > 2:
            return f"I({text} != {quoted_text(levels[0])})"
        return text if levels == in_sorted_order(levels) else f"I({text} == {quoted_text(levels[1])})"

    def _levels_by_events(self, name: str) -> list[str]:
        """The outcome's labels in the data, with the non-event first, unless the object names them."""
        model, rows = self._model, self._rows
        if model.is_event is None or rows.fitted is None or rows.is_frame or not rows.table.find(name):
            return []
        labels = rows.table.labels_in(name)[rows.fitted]
        first, others = set(labels[~model.is_event].tolist()), set(labels[model.is_event].tolist())
        is_named = not set(outcome_levels(model)).isdisjoint(first | others)
        return [] if is_named or len(first) != 1 or first & others else [*first, *sorted(others)]

    def _stored_survival(self) -> str:
        """An outcome that Surv() made beforehand has only the object's own columns."""
        model = self._model
        times = model.response or self._kept.get(deparse(model.outcome), NULL)
        if not times.is_matrix:
            raise CannotRefit("the R object does not hold its times and events")
        self._ready_made.append(deparse(model.outcome))
        names = (self._put(name, values) for name, values in columns_of(f"{deparse(model.outcome)} ", times))
        return f"Surv({', '.join(map(quoted, names))})"

    def _side_by_side(self, call: RValue) -> str:
        spelt = []
        for key, part in call.named_items[1:]:
            text = self._expression(part) if part.type in ("symbol", "call") else deparse(part)
            spelt.append(f"{key} = {text}" if key else text)
        return f"{function_of(call)}({', '.join(spelt)})"

    def _term(self, part: RValue) -> str | None:
        """The text for a variable. None for an operator or a number, which stay as they are."""
        function = function_of(part)
        if function == "%in%":
            return ":".join(deparse(side, self._term) for side in arguments_of(part))
        if function == "(" and _is_sum_of_random_effects(first_argument(part)):
            return deparse(first_argument(part), self._term)
        if function in OPERATORS or part.type not in ("symbol", "call"):
            return None
        if function == "offset":
            return self._side_by_side(part)
        if column_in(part):
            return self._expression(part)
        text = deparse(part)
        if self._holds_times(part):
            return self._own_columns(part)
        # Knots can be written into a formula. A factor's codes, which as.numeric() gives, only R knows.
        is_rs_own = (text in self._fixed_by_r and function not in ("ns", "bs")) or "as.numeric(" in text
        spelt = None if is_rs_own and text in self._kept else spelling_of(part, self._fixed_by_r.get(text))
        is_in_data = all(map(self._rows.table.find, names_in(part)))
        if spelt is None and function == "i" and is_in_data:
            self._indicators |= (
                found := indicators_of(part, [*self._model.names, *self._model.instrument_names])
            )
            spelt = f"({' + '.join(found.values())})" if found else None
        if spelt is None or not is_in_data:
            own = self._own_columns(part)
            return f"strata({own})" if function == "strata" else own
        if spelt != text and function != "i":  # fixest names the columns of i(g) after g alone.
            self._respelt[text] = spelt
        return spelt

    def _expression(self, part: RValue, as_outcome: bool = False) -> str:
        text, table = deparse(part), self._rows.table
        if self._holds_times(part):
            return self._own_columns(part)
        if not part.symbol and table.find(column_in(part)):
            self._respelt[text] = backticked(column_in(part))
            return self._respelt[text]
        try:
            parsed = parse_expression(text, "variable")
        except ReportgenError:
            return self._own_columns(part)
        if not all(map(table.find, parsed.columns())):
            return self._own_columns(part)
        return f"I({text})" if as_outcome and parsed.operation in ("+", "-") else text

    def _holds_times(self, variable: RValue) -> bool:
        """R counts these in seconds, or in a unit of their own, where the audit would count days."""
        return not _TIME_CLASSES.isdisjoint(self._kept.get(deparse(variable), NULL).classes)

    def _own_columns(self, variable: RValue) -> str:
        """Puts the variable's values in the table, and gives the name that stands for them."""
        text, has_several = deparse(variable), holds_several_inputs(variable, self._model)
        if not has_several:
            self._check_data_have([name for name in names_in(variable) if not is_part(name)])
        if text not in self._kept:
            raise CannotRefit(f"the audit cannot compute {text}, and the R object does not hold its values")
        name, values = self._hidden.within(text.replace("`", "")), self._kept[text]
        if self._holds_times(variable):
            values = RValue("double", values.numbers)
        if name != text:
            self._respelt[text] = name
        if name not in self._ready_made:
            self._ready_made.append(name)
        if values.type == "logical":  # R codes it as a factor, and names its column after the level TRUE.
            self._respelt[f"{name}TRUE"] = name
        columns = [self._put(each, numbers) for each, numbers in columns_of(name, values)]
        if has_several:
            return f"({' + '.join(map(quoted, columns))})"
        inputs = tuple(map(self._hidden.within, names_in(variable))) or (name,)
        if levels := values.attribute("levels").texts or values.texts:
            if any(identifies_people(each, levels) or numbers_identify_people(each) for each in inputs):
                self._people.add(name)
        elif inputs != (name,) or len(columns) > 1:
            self._blocks[name] = Factor(name, name, tuple(map(column, columns)), "block", block_inputs=inputs)
        if name not in columns:  # The name must be found before it gives way to its block.
            self._put(name, np.zeros(self._model.observations))
        return quoted(name)

    def _check_data_have(self, names: Sequence[str]) -> None:
        """One of a variable's names is enough, because the others may be constants of the R session."""
        table = self._rows.table
        if self._rows.is_frame or not names or any(map(table.find, names)):
            return
        mend = " Or leave the data out, to audit the rows that the object holds." if self._model.frame else ""
        raise RowsNotFound(
            f"The data have no column '{names[0]}', which the model uses. "
            f"{suggestion(names[0], table.names)}{mend}"
        )

    def _put(self, name: str, values: Any) -> str:
        if self._rows.fitted is None:
            raise RowsNotFound(
                f"Only the R object has {name}, and its rows cannot be found among the data. Give the data "
                "in the order in which R had them, or leave the data out."
            )
        # Any other row is dropped for a gap of its own, so it repeats the first value and adds no gap.
        sources = np.zeros(self._own.length, dtype=np.intp)
        sources[self._rows.fitted] = np.arange(len(self._rows.fitted))
        return self._own.put(name, values[sources])

    def _weights(self, formula: Formula) -> dict[str, object]:
        model, given = self._model, self._model.call["weights"]
        weights, option = model.weights.numbers, model.weights_option
        if not given or (len(weights) and (weights == 1).all()):
            return {}
        if formula.outcome and function_of(model.outcome) == "cbind":
            option = "freq_weights"  # Its trials are the weights already.
        if option == "freq_weights" and (weights % 1).any():
            raise CannotRefit("the audit can refit it only with weights that are whole numbers")
        name = column_in(first_argument(given) if function_of(given) == "~" else given)
        if name and self._rows.table.find(name):
            return {option: name}
        if not len(weights):
            raise CannotRefit("neither the data nor the R object hold its weights")
        name = name or "(weights)"
        self._ready_made.append(f"the weights ({name})" if given.symbol else "the weights")
        return {option: self._put(name, weights)}

    def _design(self) -> dict[str, str]:
        """Each option's column: the data's if that has the object's values, or else the object's own."""
        found: dict[str, str] = {}
        for option, kept in self._model.design.items():
            if self._data_have(kept, option, found.get("strata")):
                found[option] = kept.name
            else:
                is_taken = not kept.name or self._rows.table.find(kept.name) or self._own.find(kept.name)
                name = f"({option.replace('cov', 'clusters')})" if is_taken else kept.name
                found[option] = self._put(name, next(columns_of(name, kept.values))[1])
        return found

    def _data_have(self, kept: KeptColumn, option: str, strata: str | None) -> bool:
        """Weights may be in another unit. Groups may have other labels, which each stratum may use again."""
        table, fitted = self._rows.table, self._rows.fitted
        if not kept.name or not table.find(kept.name):
            return False
        if fitted is None:
            return True
        if option == "sampling_weights":
            ours = table.numbers_in([kept.name]).get(kept.name, np.full(table.length, np.nan))[fitted]
            return np.allclose(ours / ours.mean(), kept.values.numbers / kept.values.numbers.mean())
        groups = self._labels(strata, kept.name).iloc[fitted].groupby([0, 1], sort=False).ngroup()
        return np.array_equal(groups, pd.factorize(np.array(kept.values.content))[0])

    def _labels(self, *names: str | None) -> pd.DataFrame:
        """Every row's label in each of these columns. A gap is NaN, and None stands for a constant."""
        table, own = self._rows.table, self._own.columns
        columns = (
            np.zeros(table.length) if not name else own[name] if name in own else table.labels_in(name)
            for name in names
        )
        return pd.DataFrame(dict(enumerate(np.asarray(each) for each in columns))).replace("", np.nan)

    def _check_units(self, strata: str, psu: str | None) -> None:
        """The audit must count as many PSUs in each stratum as R did. Those of incomplete rows count too."""
        labels = self._labels(strata, psu)
        read = labels if self.table.audited is None else labels[self.table.audited]
        counts = read.groupby(0)[1].nunique() if psu else read.groupby(0).size()
        if (labels[0].iloc[self._rows.fitted].map(counts) != self._model.drawn).any():
            raise CannotRefit("its errors count sampling units of the survey that are not among its rows")

    def _clusters(self, text: str) -> str:
        """The column for clusters that the call has as a column, as fixest's a^b, or as any expression."""
        table, frame = self._rows.table, self._model.frame
        if table.find(text):
            return text
        name = self._hidden.within(text.replace("`", "").replace(", ", " "))
        if kept := frame["(cluster)"] or frame["(id)"]:
            return self._put(name, next(columns_of(name, kept))[1])
        if not all(map(table.find, text.split("^"))):
            raise CannotRefit("the clusters of its errors are no column of the data")
        labels = np.column_stack([table.labels_in(each) for each in text.split("^")])
        return self._own.put(name, np.unique(labels, axis=0, return_inverse=True)[1].ravel())

    def _table(self, formula: Formula) -> RTable:
        rows, found = self._rows, list(levels_of_factors(self._model))
        levels = {name: each for name, _, each in found}
        factors = {name for name, is_bare, _ in found if is_bare} | factors_by_name(self._model)
        if self._model.outcome_class in ("factor", "ordered"):
            factors.add(column_in(self._model.outcome))
        table = replace(
            rows.table,
            own=self._own,
            people=frozenset(self._people),
            levels=levels,
            coefficients=frozenset(self._model.names),
            factors=frozenset(factors),
        )
        if rows.fitted is None or len(rows.fitted) == table.length:
            return table
        audited = np.zeros(table.length, dtype=bool)
        audited[rows.fitted] = True
        if rows.is_subset:
            return replace(table, audited=audited)
        variables = [
            formula.outcome,
            formula.offset,
            *(each for f in formula.factors for each in f.expressions),
            *(each for term in formula.instruments for f in term.factors for each in f.expressions),
        ]
        if (
            formula.absorbed
            and not self._own.columns
            and all(each.operation == "column" for each in variables if each)
        ):
            return table  # No value can be infinite, so the audit drops the same rows, and says why.
        used = {*formula.outcome_columns, *formula.grouping_columns}
        used.update(name for each in variables if each for name in each.columns())
        audited |= table.incomplete(used)  # The audit drops these too, and counts them.
        if others := int((~audited).sum()):
            self.notes.append(f"R left out {counted(others, 'complete row')}, and so does the audit.")
        return replace(table, audited=audited)


def _instrumented(formula: Formula, instruments: Formula) -> Formula:
    """An input is instrumented unless it is among the instruments."""
    if formula.intercept != instruments.intercept:
        raise CannotRefit("only one of its two stages has an intercept")
    inputs, given = (
        {frozenset(factor.name for factor in term.factors): term for term in each.terms}
        for each in (formula, instruments)
    )
    instrumented = tuple(term.name for key, term in inputs.items() if key not in given)
    excluded = tuple(term for key, term in given.items() if key not in inputs)
    return replace(formula, instrumented=instrumented, instruments=excluded) if instrumented else formula


def _is_sum_of_random_effects(part: RValue) -> bool:
    """lme4 stores (x || g) as ((1 | g) + (0 + x | g))."""
    return function_of(part) == "+" and function_of(first_argument(part.items[-1])) == "|"

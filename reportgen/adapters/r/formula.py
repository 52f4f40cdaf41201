"""Writes an R model's formula in the audit's language.

A variable that the audit cannot compute as R did, such as cut(x, 3), enters as the columns that the model's
frame has for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.adapters.r.frame import (
    KEEPING_LEVELS,
    OPERATORS,
    SIDE_BY_SIDE,
    factors_by_name,
    kept_values,
    levels_of_factors,
)
from reportgen.adapters.r.model import CannotRefit, RModel
from reportgen.adapters.r.rows import RowsNotFound, SeenRows
from reportgen.adapters.r.spelling import spelling_of
from reportgen.adapters.r.table import RTable
from reportgen.adapters.table import ModelTable
from reportgen.engine.rows.census import in_sorted_order
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.expressions import column, parse_expression, quoted, quoted_text
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.r.frames import columns_of
from reportgen.inputs.r.language import (
    arguments_of,
    backticked,
    column_in,
    deparse,
    first_argument,
    function_of,
    names_in,
)
from reportgen.inputs.r.values import RValue
from reportgen.inputs.tables.people import identifies_people, numbers_identify_people
from reportgen.inputs.terms import Factor, Formula, FormulaTerm


class RTranslation:
    """The formula and the weights as `options`, the `table` on which they give R's fit, and `notes`."""

    def __init__(self, model: RModel, rows: SeenRows) -> None:
        self._model, self._rows = model, rows
        self._kept = kept_values(model)
        self._own = ModelTable(rows.table.length)
        self._blocks: dict[str, Factor] = {}  # By the name that stands for each in the formula's text.
        self._people: set[str] = set()
        self._ready_made: list[str] = []
        self._respelt: dict[str, str] = {}
        variables, as_computed = (
            arguments_of(model.terms.attribute(name)) for name in ("variables", "predvars")
        )
        # Those whose knots or centre R took from all its rows, before it dropped any.
        self._fixed_by_r = {
            deparse(variable): computed
            for variable, computed in zip(variables, as_computed, strict=False)
            if deparse(variable) != deparse(computed) and model.observations != model.given_rows
        }

        text = self._formula()
        try:
            formula = parse_formula(text)
        except ReportgenError as error:
            raise CannotRefit("the audit cannot refit its formula") from error
        self.options: dict[str, object] = {"formula": text, **self._weights(formula)}
        self.table = self._table(formula)
        self.notes: tuple[str, ...] = ()
        if self._ready_made:
            self.notes = (f"These are audited as the R object holds them: {', '.join(self._ready_made)}.",)

    def with_inputs(self, formula: Formula) -> Formula:
        """The parsed formula, in which each ready-made variable has its columns and is about its inputs."""
        terms = (
            FormulaTerm(tuple(self._blocks.get(factor.name, factor) for factor in term.factors))
            for term in formula.terms
        )
        return replace(formula, terms=tuple(terms))

    def renamed(self, coefficient: str) -> str:
        """One of R's names, with its variables as the audit's formula spells them."""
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
        outcome = self._model.outcome
        if function_of(outcome) in SIDE_BY_SIDE:
            return self._side_by_side(outcome)
        levels = self._kept.get(deparse(outcome), outcome).attribute("levels").texts
        if function_of(outcome) in KEEPING_LEVELS and len(arguments_of(outcome)) == 1:
            outcome = first_argument(outcome)
        text = self._expression(outcome, as_outcome=True)
        if self._model.options.get("family") != "binomial" or len(levels) < 2:
            return text
        # R models every level but the first. The audit, left to itself, takes the later of two.
        if len(levels) > 2:
            return f"I({text} != {quoted_text(levels[0])})"
        return text if levels == in_sorted_order(levels) else f"I({text} == {quoted_text(levels[1])})"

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
        # Knots can be written into a formula. A factor's codes, which as.numeric() gives, only R knows.
        is_rs_own = (text in self._fixed_by_r and function not in ("ns", "bs")) or "as.numeric(" in text
        spelt = None if is_rs_own and text in self._kept else spelling_of(part, self._fixed_by_r.get(text))
        if spelt is None or not all(map(self._rows.table.find, names_in(part))):
            return self._own_columns(part)
        if spelt != text and function != "i":  # fixest names the columns of i(g) after g alone.
            self._respelt[text] = spelt
        return spelt

    def _expression(self, part: RValue, as_outcome: bool = False) -> str:
        text, table = deparse(part), self._rows.table
        if function_of(part) == "$" and table.find(column_in(part)):
            self._respelt[text] = backticked(column_in(part))
            return self._respelt[text]
        try:
            parsed = parse_expression(text, "variable")
        except ReportgenError:
            return self._own_columns(part)
        if not all(map(table.find, parsed.columns())):
            return self._own_columns(part)
        return f"I({text})" if as_outcome and parsed.operation in ("+", "-") else text

    def _own_columns(self, variable: RValue) -> str:
        """Puts the variable's values in the table, and gives the name that stands for them."""
        self._check_data_have(names_in(variable))
        text = deparse(variable)
        if text not in self._kept:
            raise CannotRefit(f"the audit cannot compute {text}, and the R object does not hold its values")
        name, values = text.replace("`", ""), self._kept[text]
        if name != text:
            self._respelt[text] = name
        if name not in self._ready_made:
            self._ready_made.append(name)
        if values.type == "logical":  # R codes it as a factor, and names its column after the level TRUE.
            self._respelt[f"{name}TRUE"] = name
        columns = [self._put(each, numbers) for each, numbers in columns_of(name, values)]
        inputs = tuple(names_in(variable)) or (name,)
        if levels := values.attribute("levels").texts or values.texts:
            if any(identifies_people(each, levels) or numbers_identify_people(each) for each in inputs):
                self._people.add(name)
        elif not variable.symbol or len(columns) > 1:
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

    def _table(self, formula: Formula) -> RTable:
        rows, found = self._rows, list(levels_of_factors(self._model))
        levels = {name: each for name, _, each in found}
        factors = {name for name, is_bare, _ in found if is_bare} | factors_by_name(self._model)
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
        if not rows.is_subset and not self._model.absorbed:  # The audit drops these too, and counts them.
            used = {*formula.outcome_columns, *formula.grouping_columns}
            used.update(formula.offset.columns() if formula.offset else ())
            used.update(name for factor in formula.factors for name in factor.columns)
            audited |= table.incomplete(used)
        elif not rows.is_subset and not self._own.columns:  # It also finds the rows that effects fit exactly.
            return table
        return replace(table, audited=audited)


def _is_sum_of_random_effects(part: RValue) -> bool:
    """lme4 stores (x || g) as ((1 | g) + (0 + x | g))."""
    return function_of(part) == "+" and function_of(first_argument(part.items[-1])) == "|"

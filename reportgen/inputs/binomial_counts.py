"""An outcome of successes and failures, which R writes as cbind(successes, failures).

As in R, it is fitted as the proportion of successes, with the number of trials as each row's weight.
The engine takes weights from a column, so the table is given one more.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, ExpressionParser
from reportgen.inputs.formula.tokens import Tokens
from reportgen.inputs.tables.base import Column, Data, InputChoice, Part, Preview, Table, Values, Wanted

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "I": np.asarray,
}
_USAGE = (
    "cbind() takes the successes and the failures, as columns or arithmetic on them: cbind(hits, n - hits)"
)


@dataclass(frozen=True, kw_only=True)
class BinomialCounts(Expression):
    """The expression successes / trials, which is spelt cbind(successes, failures)."""

    failures: Expression

    @staticmethod
    def of(successes: Expression, failures: Expression) -> "BinomialCounts":
        """The proportion that these counts give."""
        if failures.operation == "-" and failures.operands[1] == successes:
            trials = failures.operands[0]
        else:
            trials = Expression("+", (successes, failures))
        return BinomialCounts("/", (successes, trials), failures=failures)

    @property
    def successes(self) -> Expression:
        return self.operands[0]

    @property
    def trials(self) -> Expression:
        return self.operands[1]

    @property
    def trials_column(self) -> str:
        """The name of the added column, which the report shows as the weights."""
        return f"trials ({self.trials.label()})"

    def code(self) -> str:
        return f"cbind({self.successes.code()}, {self.failures.code()})"

    def label(self) -> str:
        """The successes alone, because reports speak of "the odds of" the outcome."""
        return self.successes.label()


def read_binomial_counts(tokens: Tokens) -> BinomialCounts:
    """Reads the rest of `cbind(`."""
    successes = _read_count(tokens, then=",")
    failures = _read_count(tokens, then=")")
    return BinomialCounts.of(successes, failures)


def _read_count(tokens: Tokens, then: str) -> Expression:
    tokens.accept_keyword()  # R lets each column be named, which changes nothing.
    count = ExpressionParser(tokens).sum()
    is_arithmetic = all(node.operation in ("column", "number", *_ARITHMETIC) for node in count.walk())
    if not (is_arithmetic and count.columns() and tokens.accept(then)):
        raise tokens.error(_USAGE)
    return count


@dataclass(frozen=True)
class TableWithTrials:
    """A table that can also be asked for the number of trials, together with the columns that give it."""

    table: Table
    counts: BinomialCounts

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def find(self, name: str) -> str | None:
        return name if name == self.counts.trials_column else self.table.find(name)

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        return self.table.choose_inputs(taken)

    def preview(self, skip: Collection[str] = ()) -> Mapping[str, Preview]:
        return self.table.preview(skip)

    def read(self, wanted: Mapping[str, Wanted]) -> Data:
        trials = self.counts.trials_column
        data = self.table.read({key: each for key, each in wanted.items() if each.name != trials})
        if trials not in wanted:
            return data
        parts = [_PartWithTrials(part, self.counts) for part in data.parts]
        return replace(data, columns={**data.columns, trials: Column("number")}, parts=parts)


@dataclass(frozen=True)
class _PartWithTrials:
    part: Part
    counts: BinomialCounts

    def load(self) -> Mapping[str, Values]:
        return _with_trials(self.part.load(), self.counts)

    @property
    def delayed(self) -> Any:
        """For a part of a Dask frame, the task that loads it where its rows are."""
        task = getattr(self.part, "delayed", None)
        if task is None:
            return None
        from dask.delayed import delayed

        return delayed(partial(_with_trials, counts=self.counts))(task)


@np.errstate(all="ignore")  # The engine names the row of any value that is not finite.
def _with_trials(columns: Mapping[str, Values], counts: BinomialCounts) -> Mapping[str, Values]:
    for count in (counts.successes, counts.failures):
        values = _evaluate(count, columns)
        if (values < 0).any():
            at = np.argmax(values < 0)
            row = " and ".join(f"{name} is {np.asarray(columns[name])[at]:g}" for name in counts.columns())
            raise ReportgenError(
                f"{counts.code()} needs two counts, but {count.code()} is negative in a row where {row}. "
                "Correct the row, or the formula."
            )
    # In cbind(dead, 20 - dead) the trials are one number, which must fill the column.
    trials = np.broadcast_to(_evaluate(counts.trials, columns), values.shape)
    # A row that lacks a count is dropped for that, and its gap is not to be reported twice.
    return {**columns, counts.trials_column: np.where(np.isnan(trials), 1.0, trials)}


def _evaluate(node: Expression, columns: Mapping[str, Values]) -> Any:
    if node.operation == "column":
        return columns[node.text]
    if node.operation == "number":
        return node.number
    return _ARITHMETIC[node.operation](*(_evaluate(operand, columns) for operand in node.operands))

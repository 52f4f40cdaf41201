"""A model as terms, before any data are seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from reportgen.inputs.expressions import Expression, column, quoted


@dataclass(frozen=True)
class Factor:
    """One operand of a term: in `log(a):C(g)`, each of `log(a)` and `C(g)`.

    A `plain` factor is numbers, or a category if it is a column of text. A `block` is several columns
    that a fitted object has already coded, and is the only kind with more than one expression.
    """

    name: str  # As the formula spells it.
    label: str  # As the report shows it.
    expressions: tuple[Expression, ...]
    kind: Literal["plain", "category", "polynomial", "block"] = "plain"
    reference: str | int | None = None  # A category's reference level, or its position counted from 1.
    levels: tuple[str, ...] = ()  # A category's levels in order, if the formula lists them.
    degree: int = 1
    raw: bool = False  # A polynomial's columns are x, x², ... and are not orthogonal.
    block_inputs: tuple[str, ...] = ()  # What the fitted object made a block from.

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs that it is about."""
        return self.block_inputs or self.columns

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that it is computed from."""
        return _distinct(name for expression in self.expressions for name in expression.columns())

    @property
    def bare_column(self) -> str | None:
        """The column's name, when the factor is just that column, of numbers or categories."""
        first = self.expressions[0]
        return first.text if self.kind in ("plain", "category") and first.operation == "column" else None

    def code(self) -> str:
        """Its name, in backticks where a formula needs them."""
        return quoted(self.name) if self.name == self.bare_column else self.name


@dataclass(frozen=True)
class FormulaTerm:
    """A product of factors. Its name, label and inputs are theirs, joined."""

    factors: tuple[Factor, ...]

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @property
    def label(self) -> str:
        return " × ".join(factor.label for factor in self.factors)

    @property
    def inputs(self) -> tuple[str, ...]:
        return _distinct(name for factor in self.factors for name in factor.inputs)


@dataclass(frozen=True)
class Formula:
    """A model. With no outcome, its inputs are only screened. `str()` gives text that parses back to it."""

    outcome: Expression | None
    terms: tuple[FormulaTerm, ...]
    intercept: bool = True
    offset: Expression | None = None

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of all the terms, each once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    def __str__(self) -> str:
        pieces = [] if self.intercept else ["0"]
        pieces += [":".join(factor.code() for factor in term.factors) for term in self.terms]
        if self.offset:
            pieces.append(f"offset({self.offset.code()})")
        right = " + ".join(pieces) or "1"
        return f"{self.outcome.code()} ~ {right}" if self.outcome else f"~ {right}"


def plain_factor(expression: Expression) -> Factor:
    """The factor that is this expression, with no coding of its own."""
    return Factor(expression.name(), expression.label(), (expression,))


def additive(outcome: str | None, inputs: Iterable[str]) -> Formula:
    """outcome ~ input + input + ..., from the names of columns."""
    terms = tuple(FormulaTerm((plain_factor(column(name)),)) for name in dict.fromkeys(inputs))
    return Formula(None if outcome is None else column(outcome), terms)


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))

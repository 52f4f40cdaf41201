"""A model as terms, before any data are seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from reportgen.inputs.expressions import Expression, column, quoted


@dataclass(frozen=True)
class Factor:
    """One operand of a term. A `block` is columns that a fitted object has already coded."""

    name: str
    label: str
    expressions: tuple[Expression, ...]
    kind: Literal["plain", "category", "polynomial", "block"] = "plain"
    reference: str | None = None
    degree: int = 1
    block_inputs: tuple[str, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.block_inputs or self.columns

    @property
    def columns(self) -> tuple[str, ...]:
        return _distinct(name for expression in self.expressions for name in expression.columns())

    @property
    def bare_column(self) -> str | None:
        """The column's name, when the factor is just that column, of numbers or categories."""
        only = self.expressions[0]
        return only.text if self.kind in ("plain", "category") and only.operation == "column" else None


@dataclass(frozen=True)
class FormulaTerm:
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
    outcome: Expression | None
    terms: tuple[FormulaTerm, ...]
    intercept: bool = True
    offset: Expression | None = None

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    def __str__(self) -> str:
        def spelt(factor: Factor) -> str:
            return quoted(factor.name) if factor.name == factor.bare_column else factor.name

        terms = [":".join(map(spelt, term.factors)) for term in self.terms]
        terms += [f"offset({_operand(self.offset)})"] if self.offset else []
        right = " + ".join(terms if self.intercept else ["0", *terms]) or "1"
        return f"{_operand(self.outcome) if self.outcome else ''} ~ {right}".strip()


def _operand(expression: Expression) -> str:
    return expression.name() if expression.operands else quoted(expression.text)


def plain_factor(expression: Expression) -> Factor:
    return Factor(expression.name(), expression.label(), (expression,))


def additive(outcome: str | None, inputs: Iterable[str]) -> Formula:
    terms = tuple(FormulaTerm((plain_factor(column(name)),)) for name in dict.fromkeys(inputs))
    return Formula(None if outcome is None else column(outcome), terms)


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))

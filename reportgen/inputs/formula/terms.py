"""A model as terms, before any data are seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from reportgen.inputs.formula.expressions import Expression, column, quoted

# The fields of a formula that only some kinds of model can fit, and what messages call them.
SPECIAL_PARTS = {
    "absorbed": "absorbed effects",
    "random": "random effects",
    "follow_up": "Surv()",
    "strata": "strata()",
    "instruments": "instruments",
}


@dataclass(frozen=True)
class Spline:
    """The settings of ns(), which is natural, or of bs()."""

    natural: bool
    degree: int
    inner_knots: int
    knots: tuple[float, ...] = ()  # Those inner knots, unless they go at quantiles.
    boundary: tuple[float, float] | None = None  # By default, the range of the values.

    @property
    def df(self) -> int:
        """The number of its columns."""
        return self.inner_knots + (1 if self.natural else self.degree)


@dataclass(frozen=True)
class Factor:
    """One operand of a term: in `log(a):C(g)`, each of `log(a)` and `C(g)`.

    A `plain` factor is numbers, or a category if it is a column of text. A `block` is several columns
    that a fitted object has already coded, and is the only kind with more than one expression.
    """

    name: str  # As the formula spells it.
    label: str  # As the report shows it.
    expressions: tuple[Expression, ...]
    kind: Literal["plain", "category", "polynomial", "spline", "block"] = "plain"
    reference: str | int | None = None  # A category's reference level, or its position counted from 1.
    levels: tuple[str, ...] = ()  # A category's levels in order, if the formula lists them.
    degree: int = 1
    raw: bool = False  # A polynomial's columns are x, x², ... and are not orthogonal.
    block_inputs: tuple[str, ...] = ()  # What the fitted object made a block from.
    spline: Spline | None = None
    true_name: str | None = None  # Its name with the real levels, where `name` has numbered ones.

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

    def code(self) -> str:
        """As a formula spells it."""
        return ":".join(factor.code() for factor in self.factors)


@dataclass(frozen=True)
class GroupingFactor:
    """A division of the rows, with a level for each combination of these columns' values."""

    columns: tuple[str, ...]

    @staticmethod
    def of(columns: Iterable[str]) -> "GroupingFactor":
        """The factor of these columns, each taken once."""
        return GroupingFactor(_distinct(columns))

    @property
    def label(self) -> str:
        return " × ".join(self.columns)

    def code(self, joint: str = ":") -> str:
        """As a formula spells it. lme4 joins the columns with a colon, and fixest with a caret."""
        return joint.join(quoted(name) for name in self.columns)


@dataclass(frozen=True)
class RandomTerm:
    """`(time | chick)`: an intercept and slopes that vary between the levels of a group."""

    group: GroupingFactor
    slopes: tuple[FormulaTerm, ...] = ()
    intercept: bool = True
    correlated: bool = True  # False for `(time || chick)`.

    def code(self) -> str:
        """As a formula spells it."""
        pieces = ["1" if self.intercept else "0", *(term.code() for term in self.slopes)]
        return f"({' + '.join(pieces)} {'|' if self.correlated else '||'} {self.group.code()})"


@dataclass(frozen=True)
class FollowUp:
    """The times in `Surv(start, stop, event)`: a row is at risk after `start`, up to and at `stop`."""

    stop: Expression
    start: Expression | None = None

    @property
    def times(self) -> tuple[Expression, ...]:
        return (self.start, self.stop) if self.start else (self.stop,)


@dataclass(frozen=True)
class Formula:
    """A model. With no outcome, its inputs are only screened. `str()` gives text that parses back to it."""

    outcome: Expression | None  # With `follow_up`, this is the event.
    terms: tuple[FormulaTerm, ...]
    intercept: bool = True
    offset: Expression | None = None
    absorbed: tuple[GroupingFactor, ...] = ()  # y ~ x | unit + year
    random: tuple[RandomTerm, ...] = ()
    follow_up: FollowUp | None = None
    strata: GroupingFactor | None = None
    instrumented: tuple[str, ...] = ()  # y ~ w | x ~ z: the names of those of `terms` that are like x,
    instruments: tuple[FormulaTerm, ...] = ()  # and z.

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of all the terms, each once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    @property
    def special_parts(self) -> frozenset[str]:
        """Which of `SPECIAL_PARTS` it has."""
        return frozenset(part for part in SPECIAL_PARTS if getattr(self, part))

    @property
    def grouping_columns(self) -> tuple[str, ...]:
        """The columns of its absorbed effects, of its random effects' groups, and of its strata."""
        factors = [*self.absorbed, *(term.group for term in self.random), self.strata]
        return _distinct(name for factor in factors if factor for name in factor.columns)

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The columns on the left of the tilde."""
        expressions = [*(self.follow_up.times if self.follow_up else ()), self.outcome]
        return _distinct(name for each in expressions if each for name in each.columns())

    def __str__(self) -> str:
        pieces = [] if self.intercept else ["0"]
        pieces += [term.code() for term in self.terms if term.name not in self.instrumented]
        if self.offset:
            pieces.append(f"offset({self.offset.code()})")
        if self.strata:
            pieces.append(f"strata({self.strata.code(', ')})")
        pieces += [term.code() for term in self.random]
        right = " + ".join(pieces) or "1"
        if self.absorbed:
            right += " | " + " + ".join(factor.code("^") for factor in self.absorbed)
        if self.instruments:
            instrumented = " + ".join(term.code() for term in self.terms if term.name in self.instrumented)
            right += f" | {instrumented} ~ {' + '.join(term.code() for term in self.instruments)}"
        if self.outcome is None:
            return f"~ {right}"
        left = self.outcome.code()
        if self.follow_up:
            left = f"Surv({', '.join(time.code() for time in self.follow_up.times)}, {left})"
        return f"{left} ~ {right}"


def plain_factor(expression: Expression) -> Factor:
    """The factor that is this expression, with no coding of its own."""
    return Factor(expression.name(), expression.label(), (expression,))


def additive(outcome: str | None, inputs: Iterable[str]) -> Formula:
    """outcome ~ input + input + ..., from the names of columns."""
    terms = tuple(FormulaTerm((plain_factor(column(name)),)) for name in dict.fromkeys(inputs))
    return Formula(None if outcome is None else column(outcome), terms)


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))

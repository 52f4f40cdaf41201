"""The functions that only a claim may call: ratios such as OR(smoke), and slope(age, age=30)."""

import math
import operator
from collections.abc import Callable, Sequence

from reportgen.inputs.expressions import Expression, ExpressionParser, quoted, quoted_text
from reportgen.inputs.tokens import Tokens
from reportgen.record.claims import Slope

# Each ratio's function, and the words of which a model's own ratio must have one. Any ratio is an exp().
RATIOS: dict[str, tuple[str, ...]] = {
    "OR": ("odds",),
    "HR": ("hazard",),
    "RR": ("risk", "rate"),
    "IRR": ("rate",),
    "exp": ("",),
}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
    "negative": operator.neg,
    "exp": math.exp,
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "sqrt": math.sqrt,
}
FUNCTIONS = frozenset(name.casefold() for name in (*RATIOS, "slope", "log", "ln", "abs"))
_RATIO_FORMS = "Write it like OR(smoke) > 1.5, 0.8 < OR(10 * age) < 1.25 or OR(a) > OR(b)"


class ClaimExpressions(ExpressionParser):
    """Reads one side of a claim. Each slope is added to `slopes`, and its node holds its place there."""

    def __init__(self, tokens: Tokens, slopes: list[Slope]) -> None:
        super().__init__(tokens)
        self._slopes = slopes

    def call(self, function: str) -> Expression:
        if function.casefold() == "slope":
            self._slopes.append(self._slope())
            return Expression("slope", text=str(len(self._slopes) - 1))
        if function.upper() in RATIOS:
            return Expression("exp", super().call("exp").operands, function.upper())
        return super().call("log" if function == "ln" else function)

    def _slope(self) -> Slope:
        """The rest of slope(input, name=value, ...). Values stay text until the model says what they are."""
        name, at = self._name(), dict[str, str | float]()
        while self._tokens.accept(","):
            other = self._name()
            if not self._tokens.accept("=", "=="):
                raise self._tokens.unexpected(f"'=' and a value of {other}")
            if other in at:
                raise self._tokens.error(f"one slope gives two values of {other}. Keep one")
            sign = self._tokens.accept("-", "+") or ""
            at[other] = sign + self._word("a number, or a level in quotes")
        self._tokens.expect(")")
        return Slope(name, at)

    def _name(self) -> str:
        return self._word("an input's name")

    def _word(self, wanted: str) -> str:
        if self._tokens.peek().kind not in ("name", "quoted", "text", "number"):
            raise self._tokens.unexpected(wanted)
        return self._tokens.take().text


def slope_code(slope: Slope) -> str:
    """As a claim spells it."""
    values = (
        f"{quoted(name)}={quoted_text(value) if isinstance(value, str) else format(value, '.10g')}"
        for name, value in slope.at.items()
    )
    return f"slope({', '.join([quoted(slope.input), *values])})"


def _is_constant(node: Expression) -> bool:
    return all(each.operation == "number" or each.operation in _ARITHMETIC for each in node.walk())


def constant_value(node: Expression, tokens: Tokens) -> float | None:
    """The value of arithmetic on numbers alone, such as log(1.5). None for any other expression."""

    def value(part: Expression) -> float:
        if part.operation == "number":
            return part.number
        return _ARITHMETIC[part.operation](*map(value, part.operands))

    try:
        return value(node) if _is_constant(node) else None
    except (ArithmeticError, ValueError):
        raise tokens.error(f"{node.name()} has no finite value. Correct its numbers") from None


def ratios_in(sides: Sequence[Expression]) -> tuple[str, ...]:
    """The functions with which the claim takes a ratio of some coefficient."""
    calls = (node for side in sides for node in side.walk() if node.operation == "exp")
    return tuple(dict.fromkeys(node.text.rpartition(".")[2] for node in calls if not _is_constant(node)))


def as_logs(sides: Sequence[Expression], tokens: Tokens) -> list[Expression]:
    """The log of each side of a claim about ratios. That keeps their order, and makes the claim linear."""

    def log_of(node: Expression) -> Expression:
        value = constant_value(node, tokens)
        if value is not None and value > 0:
            return Expression("number", text=repr(math.log(value)))
        if value is not None:
            raise tokens.error(
                f"it compares a ratio with {value:g}, and all are above 0. A ratio of 1 means no effect"
            )
        match node.operation, node.operands:
            case "exp", (inner,):
                return inner
            case "*", (left, right):
                return Expression("+", (log_of(left), log_of(right)))
            case "/", (left, right):
                return Expression("-", (log_of(left), log_of(right)))
            case "**", (base, exponent) if _is_constant(exponent):
                return Expression("*", (log_of(base), exponent))
        raise tokens.error(
            f"a ratio can only be compared with a number, or with another ratio. {_RATIO_FORMS}"
        )

    return [log_of(side) for side in sides]

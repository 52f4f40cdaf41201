"""Arithmetic on columns: the tree, its parser, and its two spellings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.inputs.tokens import Tokens

ROW_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh")
COLUMN_FUNCTIONS = ("center", "scale", "standardize")  # These need all the rows first.
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
MAX_OPERATIONS = 200

_INSTEAD = {"factor": "Write C(...)", "ln": "Write log(...)"} | dict.fromkeys(
    ("bs", "ns", "cr", "s"), "Use poly(x, 3), or audit the fitted statsmodels object"
)
_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 1), "+": 2, "-": 2, "*": 3, "/": 3, "negative": 4, "**": 5}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TYPESET = {"-": "−", "*": "×", "**": "^", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


@dataclass(frozen=True)
class Expression:
    """`operation` is "column", "number", "text", an operator or a function's name."""

    operation: str
    operands: tuple["Expression", ...] = ()
    text: str = ""

    @property
    def number(self) -> float:
        return float(self.text)

    def walk(self) -> Iterator["Expression"]:
        """Every node, operands before their operation."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.text for node in self.walk() if node.operation == "column"))

    def name(self) -> str:
        """As formulaic spells it."""
        return self.text if self.operation == "column" else _spell(self, typeset=False)

    def label(self) -> str:
        """As a reader would write it."""
        return _spell(self, typeset=True)


def column(name: str) -> Expression:
    return Expression("column", text=name)


def quoted(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"


def _spell(node: Expression, typeset: bool, context: int = 0) -> str:
    match node.operation:
        case "column":
            return node.text if typeset else quoted(node.text)
        case "number":
            return node.text
        case "text":
            return repr(node.text)
        case "I" if typeset:
            return _spell(node.operands[0], typeset, context)
        case operator if operator in _PRECEDENCE:
            spelt = _spell_operator(node, typeset)
            return f"({spelt})" if _PRECEDENCE[operator] < context else spelt
    function = node.operation if typeset else node.text or node.operation
    return f"{function}({', '.join(_spell(operand, typeset) for operand in node.operands)})"


def _spell_operator(node: Expression, typeset: bool) -> str:
    level = _PRECEDENCE[node.operation]
    if node.operation == "negative":
        return ("−" if typeset else "-") + _spell(node.operands[0], typeset, level)
    power = node.operation == "**"
    left = _spell(node.operands[0], typeset, level + power)
    right = _spell(node.operands[1], typeset, level + (not power))
    if typeset and power and right.isdigit():
        return left + right.translate(_SUPERSCRIPTS)
    return f"{left} {_TYPESET.get(node.operation, node.operation) if typeset else node.operation} {right}"


class ExpressionParser:
    """Python's precedence, with ^ as a second spelling of **."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._operations = 0

    def comparison(self) -> Expression:
        left = self.sum()
        operator = self._tokens.accept(*COMPARISONS)
        return self._apply(operator, left, self.sum()) if operator else left

    def sum(self) -> Expression:
        left = self._product()
        while operator := self._tokens.accept("+", "-"):
            left = self._apply(operator, left, self._product())
        return left

    def call(self, function: str) -> Expression:
        """The rest of a call whose opening bracket has been taken."""
        tokens = self._tokens
        if function == "Q" and tokens.peek().kind == "text":
            found = column(tokens.take().text)
        else:
            known = function.removeprefix("np.").removeprefix("numpy.")
            if known not in (*ROW_FUNCTIONS, *COLUMN_FUNCTIONS, "I"):
                allowed = (*ROW_FUNCTIONS, *COLUMN_FUNCTIONS, "I", "C", "poly")
                hint = _INSTEAD.get(function.removeprefix("as.")) or (
                    f"They are {', '.join(allowed)}. If it is part of a column's name, put the name in"
                    " backticks"
                )
                raise tokens.error(f"{function}() is not one of the functions allowed there. {hint}")
            with tokens.nested():
                found = Expression(known, (self.comparison(),), function)
        tokens.expect(")")
        return found

    def _apply(self, operation: str, *operands: Expression) -> Expression:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise self._tokens.error(
                f"one expression has more than {MAX_OPERATIONS} operations. Compute it as a column first"
            )
        return Expression(operation, operands)

    def _product(self) -> Expression:
        left = self._signed()
        while operator := self._tokens.accept("*", "/"):
            left = self._apply(operator, left, self._signed())
        return left

    def _signed(self) -> Expression:
        with self._tokens.nested():
            if sign := self._tokens.accept("-", "+"):
                operand = self._signed()
                return self._apply("negative", operand) if sign == "-" else operand
            base = self._operand()
            return self._apply("**", base, self._signed()) if self._tokens.accept("**", "^") else base

    def _operand(self) -> Expression:
        tokens = self._tokens
        if tokens.accept("("):
            inner = self.comparison()
            tokens.expect(")")
            return inner
        if tokens.peek().kind not in ("name", "quoted", "number", "text"):
            raise tokens.unexpected("a column or a number")
        token = tokens.take()
        if token.kind == "name" and tokens.accept("("):
            return self.call(token.text)
        if token.kind == "name" and token.text in ("True", "TRUE", "False", "FALSE"):
            return Expression("number", text=str(int(token.text.startswith("T"))))
        if token.kind == "number" and not math.isfinite(float(token.text)):
            raise tokens.error(f"{token.text} is too large a number")
        return Expression(token.kind if token.kind in ("number", "text") else "column", text=token.text)


def parse_expression(text: str, what: str) -> Expression:
    tokens = Tokens(text, what)
    expression = ExpressionParser(tokens).comparison()
    tokens.expect_end()
    return expression

"""Arithmetic on columns: the tree, its parser, and its two spellings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.errors import ReportgenError
from reportgen.inputs.formula.tokens import Token, Tokens

ROW_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh")
COLUMN_FUNCTIONS = ("center", "scale", "standardize")  # These need all the rows first.
TERM_FUNCTIONS = ("C", "factor", "as.factor", "relevel", "poly", "ns", "bs")  # These give several columns.
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
TRUTH_VALUES = {"True": True, "TRUE": True, "False": False, "FALSE": False}
MAX_OPERATIONS = 200

_IDENTITIES = ("I", "as.numeric")
_INSTEAD = {
    **dict.fromkeys(TERM_FUNCTIONS, "It stands alone as a term, or in an interaction"),
    **dict.fromkeys(("cr", "rcs", "s", "pspline"), "Use ns(x, df = 4), or audit the fitted object"),
    **dict.fromkeys(("cluster", "frailty"), "For clustered errors, use --cov cluster:COLUMN"),
    "i": 'Write factor(year) or, with a reference level, relevel(factor(year), ref = "2010")',
    **dict.fromkeys(("ordered", "as.ordered", "as.character", "as_factor"), "Write factor(...)"),
    "fct_relevel": 'Write relevel(region, ref = "North")',
    "ifelse": "For a flag, write I(x > 3)",
    "ln": "Write log(...)",
}
_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 1), "+": 2, "-": 2, "*": 3, "/": 3, "negative": 4, "**": 5}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TYPESET = {"-": "−", "*": "×", "**": "^", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


@dataclass(frozen=True)
class Expression:
    """A node of the tree.

    `operation` is "column", "number", "text", an operator or a function's name. `text` is a leaf's
    name or value, or a function as the user spelt it, such as "np.log".
    """

    operation: str
    operands: tuple["Expression", ...] = ()
    text: str = ""

    @property
    def number(self) -> float:
        """The value of a node that is a number."""
        return float(self.text)

    def walk(self) -> Iterator["Expression"]:
        """Every node, operands before their operation."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def columns(self) -> tuple[str, ...]:
        """The names of the columns that it uses, each once."""
        return tuple(dict.fromkeys(node.text for node in self.walk() if node.operation == "column"))

    def code(self) -> str:
        """As a formula spells it. This parses back to the same expression."""
        return _spell(self, typeset=False)

    def name(self) -> str:
        """As formulaic names it: its code, but with no backticks round a column that stands alone."""
        return self.text if self.operation == "column" else self.code()

    def label(self) -> str:
        """As a reader would write it."""
        return _spell(self, typeset=True)


def column(name: str) -> Expression:
    """The expression that is just this column."""
    return Expression("column", text=name)


def power(base: Expression, exponent: int) -> Expression:
    """base ** exponent"""
    return Expression("**", (base, Expression("number", text=str(exponent))))


def quoted(name: str) -> str:
    """A column's name, in backticks if it would otherwise be read as something else."""
    is_word = name.replace(".", "_").isidentifier() and name not in TRUTH_VALUES
    starts_like_a_number = name.startswith(".") and not name[1:2].isalpha()
    return name if is_word and not starts_like_a_number else f"`{name}`"


def quoted_text(text: str, mark: str = "'") -> str:
    """Text in quotes. Formulas have no escapes, so text that holds `mark` gets the other kind."""
    if mark in text:
        mark = "'" if mark == '"' else '"'
    return f"{mark}{text}{mark}"


def _spell(node: Expression, typeset: bool, context: int = 0) -> str:
    """`context` is the lowest precedence that needs no brackets where the node stands."""
    match node.operation:
        case "column":
            return node.text if typeset else quoted(node.text)
        case "number":
            return node.text
        case "text":
            return quoted_text(node.text)
        case "I" if typeset:
            return _spell(node.operands[0], typeset, context)
        case operator if operator in _PRECEDENCE:
            spelt = _spell_operator(node, typeset)
            return f"({spelt})" if _PRECEDENCE[operator] < context else spelt
    function = node.text if node.text and not typeset else node.operation
    return f"{function}({', '.join(_spell(operand, typeset) for operand in node.operands)})"


def _spell_operator(node: Expression, typeset: bool) -> str:
    operator, level = node.operation, _PRECEDENCE[node.operation]
    if operator == "negative":
        return ("−" if typeset else "-") + _spell(node.operands[0], typeset, level)
    # Powers group from the right, comparisons not at all, and the rest from the left.
    left_context = level + 1 if operator in ("**", *COMPARISONS) else level
    right_context = level if operator == "**" else level + 1
    left = _spell(node.operands[0], typeset, left_context)
    right = _spell(node.operands[1], typeset, right_context)
    if not typeset:
        return f"{left} {operator} {right}"
    if operator == "**" and right.isdigit():
        return left + right.translate(_SUPERSCRIPTS)
    return f"{left} {_TYPESET.get(operator, operator)} {right}"


class ExpressionParser:
    """Reads one expression from the tokens, with Python's precedence and ^ as a second spelling of **."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._operations = 0

    def comparison(self) -> Expression:
        """A whole expression: a sum, or a comparison of two."""
        left = self.sum()
        operator = self._tokens.accept(*COMPARISONS)
        return self._apply(operator, left, self.sum()) if operator else left

    def sum(self) -> Expression:
        """An expression that stops before any comparison."""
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
            operation = (
                "I" if function in _IDENTITIES else function.removeprefix("np.").removeprefix("numpy.")
            )
            if operation not in (*ROW_FUNCTIONS, *COLUMN_FUNCTIONS, "I"):
                raise self._unknown_function(function)
            with tokens.nested():
                found = Expression(operation, (self.comparison(),), function)
        tokens.expect(")")
        return found

    def _unknown_function(self, function: str) -> ReportgenError:
        allowed = ", ".join((*ROW_FUNCTIONS, *COLUMN_FUNCTIONS, *_IDENTITIES, *TERM_FUNCTIONS))
        general = f"They are {allowed}. If it is part of a column's name, put the name in backticks"
        return self._tokens.error(
            f"{function}() is not one of the functions allowed there. {_INSTEAD.get(function, general)}"
        )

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
        return self._leaf(token)

    def _leaf(self, token: Token) -> Expression:
        if token.kind == "name" and token.text in TRUTH_VALUES:
            return Expression("number", text="1" if TRUTH_VALUES[token.text] else "0")
        if token.kind in ("name", "quoted"):
            return column(token.text)
        if token.kind == "number" and not math.isfinite(float(token.text)):
            raise self._tokens.error(f"{token.text} is too large a number")
        return Expression(token.kind, text=token.text)


def parse_expression(text: str, what: str) -> Expression:
    """The expression that is the whole of `text`. `what` names it in errors, such as "offset"."""
    tokens = Tokens(text, what)
    expression = ExpressionParser(tokens).comparison()
    tokens.expect_end()
    return expression

"""Reads a stated claim as bounds on one linear combination of coefficients."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.coefficient_names import Piece
from reportgen.inputs.formula.expressions import Expression, ExpressionParser, quoted, quoted_text
from reportgen.inputs.formula.tokens import Tokens, plain_symbols
from reportgen.record.claims import Slope

# The functions that only a claim may call: ratios such as OR(smoke), and slope(age, age=30).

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


def _is_a_number(node: Expression) -> bool:
    return all(each.operation == "number" or each.operation in _ARITHMETIC for each in node.walk())


def constant_value(node: Expression, tokens: Tokens) -> float | None:
    """The value of arithmetic on numbers alone, such as log(1.5). None for any other expression."""

    def value(part: Expression) -> float:
        if part.operation == "number":
            return part.number
        return _ARITHMETIC[part.operation](*map(value, part.operands))

    try:
        return value(node) if _is_a_number(node) else None
    except (ArithmeticError, ValueError):
        raise tokens.error(f"{node.name()} has no finite value. Correct its numbers") from None


def ratios_in(sides: Sequence[Expression]) -> tuple[str, ...]:
    """The functions with which the claim takes a ratio of some coefficient."""
    calls = (node for side in sides for node in side.walk() if node.operation == "exp")
    return tuple(dict.fromkeys(node.text.rpartition(".")[2] for node in calls if not _is_a_number(node)))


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
            case "**", (base, exponent) if _is_a_number(exponent):
                return Expression("*", (log_of(base), exponent))
        raise tokens.error(
            f"a ratio can only be compared with a number, or with another ratio. {_RATIO_FORMS}"
        )

    return [log_of(side) for side in sides]


# Reads a stated claim as bounds on one linear combination of coefficients.

Combination = dict[str, float]  # Each coefficient's weight in a sum.
# Gives a slope as the model spells its names and levels, and its weights.
SlopeReader = Callable[[Slope], tuple[Slope, Combination]]
_CONSTANT = ""  # The key of the constant in a combination.
_STRICT = {"<=": "<", ">=": ">", "==": "="}  # No data can tell > from >=.
_FORMS = "Write it like tv > 0, tv > radio, tv + video > 1 or 0.5 < tv < 2"
# Weights between these can be multiplied without overflow. A smaller one counts as zero.
_SMALLEST_WEIGHT, _LARGEST_WEIGHT = 1e-100, 1e100
_LONGEST_SEARCHED = 5_000  # In a longer claim, names need their backticks, since searching is slow.

_WHOLE_NAME = re.compile(r"[^`]*|`[^`]*`\s*|[\w.]+\(.*")  # Bare, in backticks, or a call.
_INSIDE_A_WORD = re.compile(r"[\w.]{2}")
_NUMBER_LIKE = re.compile(r"[-+\d.\s]+")


@dataclass(frozen=True)
class Vocabulary:
    """The names that a claim may use."""

    quantities: Mapping[str, Combination]  # A reference level is the empty combination.
    several: Mapping[str, str]  # A name with several coefficients -> one of them, as an example.
    slope: SlopeReader


@dataclass(frozen=True)
class Assertion:
    """above < Σ weight × coefficient < below. With neither bound, the sum is not zero."""

    weights: Combination
    above: float | None
    below: float | None
    ratios: tuple[str, ...] = ()  # The functions, such as OR, if it was typed as a claim about ratios.
    multiple: float = 1.0  # What the sum was multiplied by, as typed.
    slopes: tuple[Slope, ...] = ()  # Those that it names, or that its sum turns out to be.
    names_slopes: bool = False


def parse_claim(text: str, vocabulary: Vocabulary) -> Assertion:
    """What a claim such as `tv > radio` asserts about the coefficients that the vocabulary names."""
    return _ClaimParser(claim_tokens(text, vocabulary), vocabulary).assertion()


def claim_tokens(text: str, vocabulary: Vocabulary) -> Tokens:
    """Each of the vocabulary's names is one token, spelt as the vocabulary has it."""
    names = _NameFinder([*vocabulary.quantities, *vocabulary.several])
    return Tokens(text, "claim", names.longest_at if len(text) < _LONGEST_SEARCHED else None)


class _NameFinder:
    """Finds the model's names in a claim, so that their spaces and punctuation need no quoting."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_folded: dict[str, list[str]] = {}
        longest = 0
        for name in names:
            self._by_folded.setdefault(_folded(name), []).append(name)
            longest = max(longest, len(name))
        self._longest_typed = 2 * longest + 8  # With room for added spaces and backticks.

    def longest_at(self, text: str, start: int) -> tuple[str, int] | None:
        """The longest name that starts here, and where it ends."""
        for end in range(min(len(text), start + self._longest_typed), start, -1):
            piece = text[start:end]
            if not _could_be_a_name(piece) or _INSIDE_A_WORD.fullmatch(text[end - 1 : end + 1]):
                continue
            if piece.strip().casefold() in FUNCTIONS and text[end:].lstrip().startswith("("):
                continue  # A column may be called hr, exp or slope.
            if names := self._by_folded.get(_folded(piece)):
                self._refuse_two_readings(piece)
                typed = piece.strip().strip("`")
                if typed in names:
                    return typed, end
                if len(names) == 1:
                    return names[0], end
        return None

    def _refuse_two_readings(self, piece: str) -> None:
        parts = re.split(r"[-+]", piece)
        if "`" not in piece and len(parts) > 1 and all(_folded(part) in self._by_folded for part in parts):
            raise ReportgenError(
                f"In a claim, '{piece.strip()}' could be one term or arithmetic on several. Put the one name,"
                " or each of the several, in backticks."
            )


def _could_be_a_name(piece: str) -> bool:
    backticks_are_closed = piece.count("`") % 2 == 0
    return backticks_are_closed and bool(_WHOLE_NAME.fullmatch(piece)) and not _NUMBER_LIKE.fullmatch(piece)


def _folded(name: str) -> str:
    """A name without its spaces, backticks, letter case and choice of quotes."""
    return "".join(plain_symbols(name).replace("`", "").replace('"', "'").split()).casefold()


class _ClaimParser:
    def __init__(self, tokens: Tokens, vocabulary: Vocabulary) -> None:
        self._tokens, self._vocabulary = tokens, vocabulary
        self._typed_slopes: list[Slope] = []  # The node of a slope holds its place here.
        self._slopes: list[Slope] = []

    def assertion(self) -> Assertion:
        tokens = self._tokens
        sides = [self._side()]
        operators = []
        while operator := tokens.accept("<", "<=", ">", ">=", "=", "==", "!="):
            operators.append(_STRICT.get(operator, operator))
            sides.append(self._side())
        self._expect_end(sides[-1])
        if "=" in operators:
            raise tokens.error(
                "no data can show that an effect equals one exact value. "
                "State the range that would do, such as 1.4 < a < 1.6"
            )
        ratios = ratios_in(sides)
        found = self._compared(as_logs(sides, tokens) if ratios else sides, operators)
        return replace(found, ratios=ratios, slopes=tuple(self._slopes), names_slopes=bool(self._slopes))

    def _compared(self, sides: list[Expression], operators: list[str]) -> Assertion:
        match operators:
            case ["<"]:
                return self._ordered(*sides)
            case [">"]:
                return self._ordered(*reversed(sides))
            case ["<", "<"]:
                return self._range(*map(self._linear, sides))
            case [">", ">"]:
                return self._range(*map(self._linear, reversed(sides)))
            case ["!="]:
                weights, constant = self._split(_minus(*map(self._linear, sides)))
                if constant == 0:
                    return Assertion(weights, None, None)
        raise self._tokens.error(f"it needs one comparison, or two that give a range. {_FORMS}")

    def _side(self) -> Expression:
        parser = ClaimExpressions(self._tokens, self._typed_slopes)
        if not self._tokens.accept("|"):
            return parser.sum()
        inner = parser.sum()
        self._tokens.expect("|")
        return Expression("abs", (inner,))

    def _expect_end(self, last: Expression) -> None:
        """Whatever is left over is refused, with its likely cause."""
        tokens = self._tokens
        if tokens.accept("["):
            name = last.columns()[-1] if last.columns() else ""
            raise self._unknown(f"{name}[{tokens.take().text}]")
        following = tokens.peek()
        if following.text.lower() in ("and", "or"):
            raise tokens.error("it joins two claims. State each on its own")
        if following.text in (",", "%"):
            raise tokens.error(
                "write its numbers with a decimal point, and with no separator or percent sign"
            )
        if following.kind == "name" and last.operation == "column":
            raise self._unknown(f"{last.text} {following.text}")
        tokens.expect_end()

    def _ordered(self, lesser: Expression, greater: Expression) -> Assertion:
        high = self._linear(greater)
        if lesser.operation == "abs":
            return self._range(_times(high, -1), self._linear(lesser.operands[0]), high)
        low = self._linear(lesser)
        # A bound is 0 - constant, because -constant could be a negative zero.
        if _is_constant(high):
            weights, constant = self._split(_minus(low, high))
            return Assertion(weights, above=None, below=0.0 - constant)
        weights, constant = self._split(_minus(high, low))
        return Assertion(weights, above=0.0 - constant, below=None)

    def _range(self, low: Combination, middle: Combination, high: Combination) -> Assertion:
        if not (_is_constant(low) and _is_constant(high)):
            raise self._tokens.error(
                "a range needs a number at each end. State a ranking of three as two claims"
            )
        weights, constant = self._split(middle)
        above, below = _constant_of(low) - constant, _constant_of(high) - constant
        if not -math.inf < above < below < math.inf:
            raise self._tokens.error("its range is empty. Put the lower end first")
        return Assertion(weights, above, below)

    def _split(self, combination: Combination) -> tuple[Combination, float]:
        """The coefficients' weights, and the constant."""
        if not all(abs(weight) < _LARGEST_WEIGHT for weight in combination.values()):
            raise self._tokens.error("its numbers are too large")
        weights = {
            name: weight
            for name, weight in combination.items()
            if name != _CONSTANT and abs(weight) > _SMALLEST_WEIGHT
        }
        if not weights and self._slopes:
            raise self._tokens.error("the model makes that zero, whatever the data. Check its values")
        if not weights:
            raise self._tokens.error(
                f"it involves no coefficient (a reference level's is 0 by definition). {_FORMS}"
            )
        return weights, _constant_of(combination)

    def _linear(self, node: Expression) -> Combination:
        """The expression as a constant plus multiples of coefficients. Anything else is refused."""
        if node.operation == "number":
            return {_CONSTANT: node.number}
        if node.operation == "slope":
            return self._slope(self._typed_slopes[int(node.text)])
        if node.operation in ("column", "text"):
            return self._quantity(node.text)
        if node.operation == "negative":
            return _times(self._linear(node.operands[0]), -1)
        if node.operation in ("+", "-", "*", "/"):
            left, right = map(self._linear, node.operands)
            match node.operation:
                case "+":
                    return _plus(left, right)
                case "-":
                    return _minus(left, right)
                case "*" if _is_constant(left):
                    return _times(right, _constant_of(left))
                case "*" if _is_constant(right):
                    return _times(left, _constant_of(right))
                case "/" if _is_constant(right) and _constant_of(right) != 0:
                    return _times(left, 1 / _constant_of(right))
        if (value := constant_value(node, self._tokens)) is not None:
            return {_CONSTANT: value}
        part = "one part" if self._typed_slopes else node.name()
        raise self._tokens.error(
            f"{part} is not a coefficient of the model, or a sum of multiples of them. {_FORMS}"
        )

    def _slope(self, typed: Slope) -> Combination:
        try:
            slope, weights = self._vocabulary.slope(typed)
        except ReportgenError as error:
            raise self._tokens.error(str(error)) from None
        self._slopes.append(slope)
        return weights

    def _quantity(self, name: str) -> Combination:
        if name in self._vocabulary.quantities:
            return dict(self._vocabulary.quantities[name])
        if example := self._vocabulary.several.get(name):
            raise self._tokens.error(f"'{name}' has several coefficients. Name one, such as {example}")
        if any(Piece(term).inputs == (name,) for term in self._vocabulary.several):
            raise self._tokens.error(
                f"'{name}' enters as a curve, so it has no single coefficient. State its slope at one value,"
                f" as slope({quoted(name)}, {quoted(name)}=VALUE)"
            )
        raise self._unknown(name)

    def _unknown(self, name: str) -> ReportgenError:
        hint = suggestion(name, self._vocabulary.quantities)
        return self._tokens.error(f"the model has no coefficient '{name}'. {hint}")


def _is_constant(combination: Combination) -> bool:
    return combination.keys() <= {_CONSTANT}


def _constant_of(combination: Combination) -> float:
    return combination.get(_CONSTANT, 0.0)


def _times(combination: Combination, multiple: float) -> Combination:
    # Adding zero turns a negative zero, which would print with its sign, into zero.
    return {name: multiple * weight + 0.0 for name, weight in combination.items()}


def _plus(left: Combination, right: Combination) -> Combination:
    return {name: left.get(name, 0.0) + right.get(name, 0.0) for name in left | right}


def _minus(left: Combination, right: Combination) -> Combination:
    return _plus(left, _times(right, -1))

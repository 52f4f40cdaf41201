"""Reads a stated claim as bounds on one linear combination of coefficients."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.expressions import Expression, ExpressionParser
from reportgen.inputs.tokens import Tokens, plain_symbols

Combination = dict[str, float]
_CONSTANT = ""  # The key of the constant in a combination.
_FORMS = "Write it like tv > 0, tv > radio, tv + video > 1 or 0.5 < tv < 2"


@dataclass(frozen=True)
class Vocabulary:
    """The names that a claim may use."""

    quantities: Mapping[str, Combination]  # A reference level is the empty combination.
    several: Mapping[str, str]  # A name with several coefficients -> one of them, as an example.


@dataclass(frozen=True)
class Assertion:
    """above < Σ weight × coefficient < below. With neither bound, the sum is not zero."""

    weights: Combination
    above: float | None
    below: float | None


def parse_claim(text: str, vocabulary: Vocabulary) -> Assertion:
    return _Parser(text, vocabulary).assertion()


def _folded(name: str) -> str:
    return "".join(plain_symbols(name).replace("`", "").replace('"', "'").split()).casefold()


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._names = [*vocabulary.quantities, *vocabulary.several]
        self._by_folded: dict[str, list[str]] = {}
        for name in self._names:
            self._by_folded.setdefault(_folded(name), []).append(name)
        self._longest = 2 * max(map(len, self._names), default=0) + 8
        self._tokens = Tokens(text, "claim", self._known_name if len(text) < 5_000 else None)

    def _known_name(self, text: str, start: int) -> tuple[str, int] | None:
        """The longest name that starts here, so that spaces and punctuation need no quoting."""
        for end in range(min(len(text), start + self._longest), start, -1):
            piece = text[start:end]
            if (
                not re.fullmatch(r"[^`]*|`[^`]*`\s*|[\w.]+\(.*", piece)
                or piece.count("`") % 2
                or re.fullmatch(r"[\w.]{2}", text[end - 1 : end + 1])
            ):
                continue
            if (found := self._by_folded.get(_folded(piece))) and not re.fullmatch(r"[-+\d.\s]+", piece):
                typed = piece.strip().strip("`")
                self._refuse_two_readings(piece)
                if typed in found or len(found) == 1:
                    return (typed if typed in found else found[0]), end
        return None

    def _refuse_two_readings(self, piece: str) -> None:
        parts = re.split(r"[-+]", piece)
        if "`" not in piece and len(parts) > 1 and all(_folded(part) in self._by_folded for part in parts):
            raise ReportgenError(
                f"In a claim, '{piece.strip()}' could be one term or arithmetic on several. Put the one name,"
                " or each of the several, in backticks."
            )

    def assertion(self) -> Assertion:
        tokens = self._tokens
        sides, operators = [self._side()], []
        while operator := tokens.accept("<", "<=", ">", ">=", "=", "==", "!="):
            operators.append(operator[0])
            sides.append(self._side())
        if tokens.accept("["):
            raise self._unknown(
                f"{sides[-1].columns()[-1] if sides[-1].columns() else ''}[{tokens.take().text}]"
            )
        if tokens.peek().text.lower() in ("and", "or"):
            raise tokens.error("it joins two claims. State each on its own")
        if tokens.peek().text in (",", "%"):
            raise tokens.error(
                "write its numbers with a decimal point, and with no separator or percent sign"
            )
        if tokens.peek().kind == "name" and sides[-1].operation == "column":
            raise self._unknown(f"{sides[-1].text} {tokens.peek().text}")
        tokens.expect_end()
        if "=" in operators:
            raise tokens.error(
                "no data can show that an effect equals one exact value. "
                "State the range that would do, such as 1.4 < a < 1.6"
            )
        if operators in ([">"], [">", ">"]):
            sides, operators = sides[::-1], ["<"] * len(operators)
        match operators:
            case ["<"]:
                return self._ordered(*sides)
            case ["<", "<"]:
                return self._range(*map(self._linear, sides))
            case ["!"]:
                weights, constant = self._split(_sum(self._linear(sides[0]), self._linear(sides[1]), -1))
                if not constant:
                    return Assertion(weights, None, None)
        raise tokens.error(f"it needs one comparison, or two that give a range. {_FORMS}")

    def _side(self) -> Expression:
        parser = ExpressionParser(self._tokens)
        if not self._tokens.accept("|"):
            return parser.sum()
        inner = parser.sum()
        self._tokens.expect("|")
        return Expression("abs", (inner,))

    def _ordered(self, lesser: Expression, greater: Expression) -> Assertion:
        high = self._linear(greater)
        if lesser.operation == "abs":
            return self._range(_sum({}, high, -1), self._linear(lesser.operands[0]), high)
        low = self._linear(lesser)
        if _is_constant(high):
            weights, constant = self._split(_sum(low, high, -1))
            return Assertion(weights, None, -constant + 0.0)
        weights, constant = self._split(_sum(high, low, -1))
        return Assertion(weights, -constant + 0.0, None)

    def _range(self, low: Combination, middle: Combination, high: Combination) -> Assertion:
        if not (_is_constant(low) and _is_constant(high)):
            raise self._tokens.error(
                "a range needs a number at each end. State a ranking of three as two claims"
            )
        weights, constant = self._split(middle)
        above, below = (end.get(_CONSTANT, 0.0) - constant for end in (low, high))
        if not -math.inf < above < below < math.inf:
            raise self._tokens.error("its range is empty. Put the lower end first")
        return Assertion(weights, above, below)

    def _split(self, combination: Combination) -> tuple[Combination, float]:
        if not all(abs(weight) < 1e100 for weight in combination.values()):
            raise self._tokens.error("its numbers are too large")
        weights = {name: weight for name, weight in combination.items() if name and abs(weight) > 1e-100}
        if not weights:
            raise self._tokens.error(
                f"it involves no coefficient (a reference level's is 0 by definition). {_FORMS}"
            )
        return weights, combination.get(_CONSTANT, 0.0)

    def _linear(self, node: Expression) -> Combination:
        if node.operation == "number":
            return {_CONSTANT: node.number}
        if node.operation in ("column", "text"):
            return self._quantity(node.text)
        if node.operation in ("negative", "+", "-", "*", "/"):
            left, right = self._linear(node.operands[0]), self._linear(node.operands[-1])
            match node.operation:
                case "negative":
                    return _sum({}, left, -1)
                case "+" | "-":
                    return _sum(left, right, 1 if node.operation == "+" else -1)
                case "*" if _is_constant(left):
                    return _sum({}, right, left.get(_CONSTANT, 0.0))
                case "*" if _is_constant(right):
                    return _sum({}, left, right.get(_CONSTANT, 0.0))
                case "/" if _is_constant(right) and right.get(_CONSTANT):
                    return _sum({}, left, 1 / right[_CONSTANT])
        raise self._tokens.error(
            f"{node.name()} is not a coefficient of the model, or a sum of multiples of them. {_FORMS}"
        )

    def _quantity(self, name: str) -> Combination:
        if name in self._vocabulary.quantities:
            return dict(self._vocabulary.quantities[name])
        if example := self._vocabulary.several.get(name):
            raise self._tokens.error(f"'{name}' has several coefficients. Name one, such as {example}")
        raise self._unknown(name)

    def _unknown(self, name: str) -> Exception:
        hint = suggestion(name, self._vocabulary.quantities)
        return self._tokens.error(f"the model has no coefficient '{name}'. {hint}")


def _is_constant(combination: Combination) -> bool:
    return combination.keys() <= {_CONSTANT}


def _sum(left: Combination, right: Combination, multiple: float) -> Combination:
    return {name: left.get(name, 0.0) + multiple * right.get(name, 0.0) for name in left | right}

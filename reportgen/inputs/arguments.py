"""The settings of a call in a formula, such as the `2, raw = TRUE` of `poly(x, 2, raw = TRUE)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.inputs.expressions import TRUTH_VALUES, quoted_text
from reportgen.inputs.tokens import Tokens

_TRUTH_VALUES = TRUTH_VALUES | {"T": True, "F": False}
_R_INTEGER = re.compile(r"[0-9]+L")
_LONGEST_RANGE = 1_000

Value = bool | float | str | tuple[float | str, ...]


@dataclass(frozen=True)
class Argument:
    """A constant that is passed to a function. `keyword` is None if it was passed by position."""

    keyword: str | None
    value: Value
    spelling: str  # Of the value, as R prints it.

    def code(self, equals: str = " = ") -> str:
        """As it stands in the call."""
        return f"{self.keyword}{equals}{self.spelling}" if self.keyword else self.spelling


def read_arguments(
    tokens: Tokens, usage: str, by_position: str, by_keyword: Sequence[str] = ()
) -> dict[str, Argument]:
    """Reads from after a call's first argument to its closing bracket. Gives the arguments by parameter.

    `by_position` is the one parameter whose keyword may be left out. `usage` is the error for any
    parameter that is unknown or repeated.
    """
    arguments: dict[str, Argument] = {}
    while tokens.accept(","):
        keyword = tokens.accept_keyword()
        parameter = keyword or by_position
        if parameter in arguments or parameter not in (by_position, *by_keyword):
            raise tokens.error(usage)
        arguments[parameter] = Argument(keyword, *_value(tokens, usage))
    tokens.expect(")")
    return arguments


def _value(tokens: Tokens, usage: str) -> tuple[Value, str]:
    """A truth value, a number, text, c(1, 2) or 1:3, with its spelling."""
    if tokens.peek().kind == "name" and tokens.peek().text in _TRUTH_VALUES:
        spelling = tokens.take().text
        return _TRUTH_VALUES[spelling], spelling
    if tokens.accept_call("c"):
        items = [_scalar(tokens, usage)]
        while tokens.accept(","):
            items.append(_scalar(tokens, usage))
        tokens.expect(")")
        return tuple(value for value, _ in items), f"c({', '.join(spelling for _, spelling in items)})"
    first, spelling = _scalar(tokens, usage)
    if not tokens.accept(":"):
        return first, spelling
    last, last_spelling = _scalar(tokens, usage)
    if isinstance(first, str) or isinstance(last, str) or not abs(last - first) < _LONGEST_RANGE:
        raise tokens.error(usage)
    step = 1 if first <= last else -1
    return tuple(first + step * k for k in range(int(abs(last - first)) + 1)), f"{spelling}:{last_spelling}"


def _scalar(tokens: Tokens, usage: str) -> tuple[float | str, str]:
    sign = tokens.accept("-") or ""
    token = tokens.take()
    if token.kind == "number" or (token.kind == "name" and _R_INTEGER.fullmatch(token.text)):
        return float(sign + token.text.removesuffix("L")), sign + token.text
    if sign:
        raise tokens.error(usage)
    if token.kind == "text":
        return token.text, quoted_text(token.text, '"')
    if token.kind == "name" and token.text in TRUTH_VALUES:  # A level of a column of booleans.
        return token.text, token.text
    raise tokens.error(usage)

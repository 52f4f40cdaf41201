"""Takes R's calls apart, and writes them as R prints them. They are never evaluated."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from reportgen.inputs.r.serialisation import MOST_DEPTH, NULL, PastLimit, RValue

_SUMS = ("+", "-")
_SPACED = (*_SUMS, "*", "~", "|", "||", "&", "&&", "==", "!=", "<", "<=", ">", ">=")
_UNSPACED = ("/", "^", ":", "::", ":::", "$", "@")
_PREFIXES = (*_SUMS, "!", "~")
_BRACKETS = {"[": "]", "[[": "]]"}
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_MOST_ELEMENTS = 200  # do.call() puts whole columns in a call.

Rewrite = Callable[[RValue], str | None]


def function_of(call: RValue) -> str:
    """The name of the function that is called, without its package. Nothing if this is no call."""
    if call.type != "call":
        return ""
    function = call.items[0]
    if function.type == "call" and function.items[0].symbol in ("::", ":::"):
        function = function.items[-1]
    return function.symbol


def arguments_of(call: RValue) -> Sequence[RValue]:
    """A call's arguments. Anything else has none."""
    return call.items[1:] if call.type == "call" else ()


def first_argument(call: RValue) -> RValue:
    """A call's first argument, or NULL."""
    return next(iter(arguments_of(call)), NULL)


def call_of(function: str, *arguments: RValue) -> RValue:
    """A call with no named arguments."""
    return RValue("call", [RValue("symbol", function), *arguments], tags=[""] * (len(arguments) + 1))


def walk(expression: RValue, descends: Callable[[RValue], bool] = bool) -> Iterator[RValue]:
    """The parts of an expression that are not taken apart, from left to right."""
    pending = [expression]
    while pending:
        part = pending.pop()
        if part.type == "call" and descends(part):
            pending += reversed(arguments_of(part))
        else:
            yield part


def column_in(variable: RValue) -> str:
    """The name x, if the variable is x, d$x, d[["x"]] or d[, "x"]. Otherwise nothing."""
    if function_of(variable) == "$":
        return variable.items[-1].symbol
    if function_of(variable) in _BRACKETS:
        *rows, column = arguments_of(variable)[1:] or [NULL]
        is_whole_column = len(column.texts) == 1 and not any(deparse(each) for each in rows)
        return column.text if is_whole_column else ""
    return variable.symbol


def names_in(expression: RValue) -> list[str]:
    """The variables that it mentions, each once. A part of an object, such as d[, 2], is one itself."""
    parts = walk(expression, lambda call: function_of(call) not in ("$", *_BRACKETS))
    names = (column_in(part) or (deparse(part) if part.type == "call" else "") for part in parts)
    return list(dict.fromkeys(filter(None, names)))


def survival_arguments(outcome: RValue) -> list[RValue]:
    """The times and then the event of a call to Surv(), matched as R does. Anything else has none."""
    if function_of(outcome) != "Surv":
        return []
    given = outcome.named_items[1:]
    by_position = (value for key, value in given if not key)
    matched = (dict(given).get(key) or next(by_position, NULL) for key in ("time", "time2", "event"))
    return list(filter(None, matched))


def deparse(expression: RValue, rewrite: Rewrite = lambda part: None, depth: int = 0) -> str:
    """The expression as R prints it. `rewrite` may give other text for any part of it."""
    if depth > MOST_DEPTH:
        raise PastLimit(f"a call that is nested more than {MOST_DEPTH} deep")
    if (text := rewrite(expression)) is not None:
        return text
    if expression.type == "symbol":
        return backticked(expression.symbol)
    if expression.type != "call":
        return _constant(expression)

    def spelt(part: RValue) -> str:
        return deparse(part, rewrite, depth + 1)

    added = []  # A loop, because a sum is nested as deep as it is long.
    while function_of(expression) in _SUMS and len(arguments_of(expression)) == 2:
        added.append(f" {function_of(expression)} {spelt(expression.items[2])}")
        expression = expression.items[1]
    if added:
        return spelt(expression) + "".join(reversed(added))
    function = expression.items[0].symbol or spelt(expression.items[0])
    return _call(function, expression.tags[1:], [spelt(each) for each in arguments_of(expression)])


def backticked(name: str) -> str:
    """A variable's name, in backticks where R needs them."""
    return name if not name or _SYNTACTIC.fullmatch(name) else f"`{name}`"


def _call(function: str, keywords: Sequence[str], arguments: Sequence[str]) -> str:
    if len(arguments) == 2 and (function in _SPACED or function.startswith("%")):
        return f" {function} ".join(arguments)
    if len(arguments) == 2 and function in _UNSPACED:
        return function.join(arguments)
    if len(arguments) == 1 and function in _PREFIXES:
        return function + arguments[0]
    named = [f"{key} = {text}" if key else text for key, text in zip(keywords, arguments, strict=True)]
    if function in _BRACKETS and named:
        return f"{named[0]}{function}{', '.join(named[1:])}{_BRACKETS[function]}"
    return f"{'' if function == '(' else function}({', '.join(named)})"


def _constant(value: RValue) -> str:
    if not value:
        return "NULL"
    if not (value.is_numeric or value.type == "character") or len(value.content) > _MOST_ELEMENTS:
        return "..."
    if value.type == "character":
        elements = ['"{}"'.format(each.replace("\\", "\\\\").replace('"', '\\"')) for each in value.texts]
    else:
        elements = [_number(each, value) for each in value.numbers.tolist()]
    return elements[0] if len(elements) == 1 else f"c({', '.join(elements)})"


def _number(number: float, vector: RValue) -> str:
    """R writes 15 digits, in the shorter of the two notations."""
    if np.isnan(number):
        return "NA"
    if vector.type == "logical":
        return "TRUE" if number else "FALSE"
    if vector.type == "integer":
        return f"{number:.0f}L"
    if np.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    rounded = float(f"{number:.15g}")
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-", exp_digits=2), key=len)

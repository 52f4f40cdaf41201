"""Splits a formula or a claim into tokens. Nothing in either is ever run as code."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from reportgen.errors import ReportgenError

MAX_LENGTH = 100_000
MAX_NESTING = 30

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
      | (?P<symbol>\*\*|[<>=!]=|[-+*/^:~()\[\]{},<>=|%]|\.(?![\w.]))
      | `(?P<quoted>[^`]+)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<name>(?:[\w.]|[^\x00-\x7f\s])+)""",
    re.VERBOSE,
)
# What word processors make of typed symbols.
_TYPOGRAPHY = {
    "−": "-",
    "–": "-",
    "×": "*",
    "≥": ">=",
    "≤": "<=",
    "≠": "!=",
    "—": "-",
    "⩾": ">=",
    "⩽": "<=",
    "＞": ">",
    "＜": "<",
    "∼": "~",
    "～": "~",
}
_QUOTES = {"“": '"', "”": '"', "‘": "'", "’": "'"}
_OUTSIDE_BACKTICKS = re.compile("`[^`]*`|[" + "".join(_TYPOGRAPHY | _QUOTES) + "]")


@dataclass(frozen=True)
class Token:
    kind: str
    text: str


END = Token("end", "")
KnownName = Callable[[str, int], tuple[str, int] | None]
"""Given a text and a position: the name that starts there, and where it ends."""


def plain_symbols(text: str) -> str:
    return _OUTSIDE_BACKTICKS.sub(lambda found: (_TYPOGRAPHY | _QUOTES).get(found[0], found[0]), text)


class Tokens:
    """A cursor over one text's tokens, whose errors quote that text."""

    def __init__(self, text: str, what: str, known_name: KnownName | None = None) -> None:
        self._what = f"{what} '{text if len(text) <= 90 else text[:87] + '...'}'"
        if len(text) > MAX_LENGTH:
            raise self.error(f"it is longer than the limit of {MAX_LENGTH:,} characters. Shorten it")
        self._tokens = [*self._split(plain_symbols(text), known_name), END]
        self._position = 0
        self._depth = 0

    def _split(self, text: str, known_name: KnownName | None) -> Iterator[Token]:
        position = 0
        while position < len(text):
            if text[position].isspace():
                position += 1
            elif known_name and (known := known_name(text, position)):
                yield Token("quoted", known[0])
                position = known[1]
            elif found := _TOKEN.match(text, position):
                kind = str(found.lastgroup)
                yield Token(kind, found[kind][1:-1] if kind == "text" else found[kind])
                position = found.end()
            else:
                raise self.error(
                    f"{text[position]!r} has no meaning there, or is never closed. "
                    "Put a column name with spaces or punctuation in backticks: `Loan amount`"
                )

    def error(self, problem: str) -> ReportgenError:
        return ReportgenError(f"Cannot read the {self._what}: {problem}{'' if problem[-1] in '.?' else '.'}")

    def peek(self) -> Token:
        return self._tokens[self._position]

    def take(self) -> Token:
        token = self.peek()
        self._position += token is not END
        return token

    def accept(self, *symbols: str) -> str | None:
        """Move past the next token if it is one of these symbols."""
        token = self.peek()
        return self.take().text if token.kind == "symbol" and token.text in symbols else None

    def accept_call(self, function: str) -> bool:
        found = self._tokens[self._position : self._position + 2] == [
            Token("name", function),
            Token("symbol", "("),
        ]
        self._position += 2 * found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(f"'{symbol}'")

    def expect_end(self) -> None:
        if self.peek() is not END:
            raise self.unexpected("an operator or the end")

    def unexpected(self, wanted: str) -> ReportgenError:
        token = self.peek()
        if token is END:
            return self.error(f"it ends where {wanted} should follow")
        hint = ". Put a name with spaces in backticks: `Loan amount`" if token.kind == "name" else ""
        return self.error(f"found '{token.text}' where {wanted} should stand{hint}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"it is nested deeper than the limit of {MAX_NESTING}. Simplify it")
        yield
        self._depth -= 1

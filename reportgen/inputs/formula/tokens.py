"""Splits a formula or a claim into tokens. Nothing in either is ever run as code."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from reportgen.errors import ReportgenError

MAX_LENGTH = 100_000
MAX_NESTING = 30
_MOST_QUOTED = 90  # Characters of the text that an error repeats.

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
      | (?P<symbol>\*\*|[<>=!]=|[-+*/^:~()\[\]{},<>=|%]|\.(?![\w.]))
      | `(?P<quoted>[^`]+)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?:(?:splines|survival|stats)::)?(?P<name>(?:[\w.]|[^\x00-\x7f\s])+)""",
    re.VERBOSE,
)
# What word processors make of typed symbols.
_TYPOGRAPHY = {
    "−": "-",
    "–": "-",
    "—": "-",
    "×": "*",
    "≥": ">=",
    "⩾": ">=",
    "≤": "<=",
    "⩽": "<=",
    "≠": "!=",
    "＞": ">",
    "＜": "<",
    "∼": "~",
    "～": "~",
    "“": '"',
    "”": '"',
    "‘": "'",
    "’": "'",
}
_PLAIN = str.maketrans(_TYPOGRAPHY)
_QUOTATION_OR_SYMBOL = re.compile(
    r"""(?P<quotation>`[^`]*`|(?<!\w)(?:"[^"]*"|'[^']*'|“[^“”]*”|‘[^‘’]*’))|[""" + "".join(_TYPOGRAPHY) + "]"
)


@dataclass(frozen=True)
class Token:
    """`kind` is "number", "symbol", "name", "quoted" (a name in backticks), "text" or "end"."""

    kind: str
    text: str
    span: tuple[int, int] = field(default=(0, 0), compare=False)  # Where it starts and ends.


END = Token("end", "")
KnownName = Callable[[str, int], tuple[str, int] | None]
"""Given a text and a position: the name that starts there, and where it ends."""


def plain_symbols(text: str) -> str:
    """The text with a keyboard's symbols in place of typeset ones."""
    return text.translate(_PLAIN)


def _plain_outside_quotes(found: re.Match[str]) -> str:
    """A quoted name or level, such as '18–24', must stay as the data spell it."""
    if quotation := found["quotation"]:
        return plain_symbols(quotation[0]) + quotation[1:-1] + plain_symbols(quotation[-1])
    return plain_symbols(found[0])


class Tokens:
    """A cursor over one text's tokens, whose errors quote that text.

    `what` names the text in errors, such as "formula". `known_name` finds names that need no backticks.
    """

    def __init__(self, text: str, what: str, known_name: KnownName | None = None) -> None:
        shown = text if len(text) <= _MOST_QUOTED else text[: _MOST_QUOTED - 3] + "..."
        self._what = f"{what} '{shown}'"
        if len(text) > MAX_LENGTH:
            raise self.error(f"it is longer than the limit of {MAX_LENGTH:,} characters. Shorten it")
        self._plain = _QUOTATION_OR_SYMBOL.sub(_plain_outside_quotes, text)
        self._tokens = [*self._split(self._plain, known_name), END]
        self._position = 0
        self._depth = 0

    def _split(self, text: str, known_name: KnownName | None) -> Iterator[Token]:
        position = 0
        while position < len(text):
            if text[position].isspace():
                position += 1
            elif known_name and (known := known_name(text, position)):
                name, end = known
                yield Token("quoted", name, (position, position + len(text[position:end].rstrip())))
                position = end
            elif found := _TOKEN.match(text, position):
                kind = str(found.lastgroup)
                yield Token(kind, found[kind][1:-1] if kind == "text" else found[kind], found.span())
                position = found.end()
            else:
                raise self.error(
                    f"{text[position]!r} has no meaning there, or is never closed. "
                    "Put a column name with spaces or punctuation in backticks: `Loan amount`"
                )

    def __iter__(self) -> Iterator[Token]:
        return iter(self._tokens)

    def respelt(self, spellings: Mapping[tuple[int, int], str]) -> str:
        """The text with the tokens at these spans spelt otherwise."""
        text = self._plain
        for start, end in sorted(spellings, reverse=True):
            text = text[:start] + spellings[start, end] + text[end:]
        return text

    def error(self, problem: str) -> ReportgenError:
        """An error that quotes the text, and then says what is wrong with it."""
        stop = "" if problem.endswith((".", "?")) else "."
        return ReportgenError(f"Cannot read the {self._what}: {problem}{stop}")

    def unexpected(self, wanted: str) -> ReportgenError:
        """The error for finding the next token in place of what is `wanted`."""
        token = self.peek()
        if token is END:
            return self.error(f"it ends where {wanted} should follow")
        hint = ". Put a name with spaces in backticks: `Loan amount`" if token.kind == "name" else ""
        return self.error(f"found '{token.text}' where {wanted} should stand{hint}")

    def peek(self) -> Token:
        """The next token, without moving past it."""
        return self._tokens[self._position]

    def take(self) -> Token:
        """Move past the next token, and give it. At the end, that is always `END`."""
        token = self.peek()
        if token is not END:
            self._position += 1
        return token

    def accept(self, *symbols: str) -> str | None:
        """Move past the next token if it is one of these symbols, and give that symbol."""
        token = self.peek()
        if token.kind == "symbol" and token.text in symbols:
            return self.take().text
        return None

    def accept_call(self, *functions: str) -> str | None:
        """Move past `name(` if it calls one of these functions, and give that name."""
        return self._accept_name_before("(") if self.peek().text in functions else None

    def accept_keyword(self) -> str | None:
        """Move past `name =`, and give that name."""
        return self._accept_name_before("=")

    def _accept_name_before(self, symbol: str) -> str | None:
        token = self.peek()
        if token.kind != "name" or self._tokens[self._position + 1] != Token("symbol", symbol):
            return None
        self._position += 2
        return token.text

    def brackets_hold(self, symbol: str) -> bool:
        """Whether a bracket opens next, and has this symbol directly inside it."""
        depth = 0
        for position in range(self._position, len(self._tokens)):
            token = self._tokens[position]
            if token.kind == "symbol" and token.text in ("(", ")"):
                depth += 1 if token.text == "(" else -1
            if depth <= 0:
                return False
            if depth == 1 and token == Token("symbol", symbol):
                return True
        return False

    def part_holds_tilde(self) -> bool:
        """Whether a tilde comes before the next bar, or the end."""
        rest = (each.text for each in self._tokens[self._position :] if each.kind == "symbol")
        return next((text for text in rest if text in ("~", "|")), "") == "~"

    def expect(self, symbol: str) -> None:
        """Move past this symbol, which must come next."""
        if not self.accept(symbol):
            raise self.unexpected(f"'{symbol}'")

    def expect_end(self) -> None:
        """Refuse anything that is left."""
        if self.peek() is not END:
            raise self.unexpected("an operator or the end")

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of nesting, so that no text can exhaust the stack."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"it is nested deeper than the limit of {MAX_NESTING}. Simplify it")
        yield
        self._depth -= 1

"""Reads a formula in the notation of R and formulaic, with the additions of fixest, lme4 and survival.

From the loosest to the tightest, the operators are + and -, * and /, :, and **. The parser has one
method for each, which gives the terms that its part of the text expands to.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.binomial_counts import read_binomial_counts
from reportgen.inputs.expressions import TERM_FUNCTIONS, Expression, ExpressionParser, column
from reportgen.inputs.formula_parts import read_absorbed, read_grouping, read_strata, read_survival
from reportgen.inputs.term_functions import FACTOR_FUNCTIONS, MAX_DEGREE, read_term_function
from reportgen.inputs.terms import (
    Factor,
    FollowUp,
    Formula,
    FormulaTerm,
    GroupingFactor,
    RandomTerm,
    plain_factor,
)
from reportgen.inputs.tokens import Tokens, plain_symbols

__all__ = ["MAX_DEGREE", "MAX_TERMS", "parse_formula"]

MAX_TERMS = 2_000
MAX_ORDER = 6
_MAX_PAIRS = 4 * MAX_TERMS  # In one product. Many pairs give the same term, as a:b and b:a do.
_RANDOM_USAGE = (
    "a random effect stands alone, after a plus sign, with 1 or some inputs before its bar: "
    "y ~ time + (1 | school) + (time | pupil)"
)

Terms = dict[frozenset[Factor], FormulaTerm]  # An ordered set, in which a:b is b:a.
OtherColumns = Callable[[Collection[str]], Sequence[str]]
HeaderOf = Callable[[str], str | None]


def parse_formula(
    text: str, other_columns: OtherColumns = lambda taken: (), header_of: HeaderOf = str
) -> Formula:
    """The model that `text` describes, with its terms in order of how many factors they have.

    `other_columns` gives what a dot stands for, from the columns that have another role. `header_of`
    gives the column that a name means, or None, so that two spellings of one column are one term.
    """
    tokens = Tokens(text, "formula")
    if "~" not in plain_symbols(text):
        raise tokens.error("it has no '~'. Write it as outcome ~ input + input")
    parser = _FormulaParser(tokens, other_columns, header_of)
    formula = parser.formula()
    groups = formula.grouping_columns
    if parser.dot is not None and groups:  # A dot leaves out the groups, which may be named after it.
        again = _FormulaParser(
            Tokens(text, "formula"), lambda taken: other_columns((*taken, *groups)), header_of
        )
        return again.formula()
    return formula


class _FormulaParser:
    def __init__(self, tokens: Tokens, other_columns: OtherColumns, header_of: HeaderOf) -> None:
        self._tokens = tokens
        self._other_columns, self._header_of = other_columns, header_of
        self._spellings: dict[str, str] = {}  # How the formula first spelt each header.
        self.dot: Sequence[str] | None = None  # The columns that a dot has stood for.
        self._outcome: Expression | None = None
        self._offset: Expression | None = None
        self._intercept = True
        self._follow_up: FollowUp | None = None
        self._strata: list[str] = []
        self._random: list[RandomTerm] = []

    def formula(self) -> Formula:
        tokens = self._tokens
        if not tokens.accept("~"):
            self._outcome = self._read_outcome()
            tokens.expect("~")
        terms = self._sum(outermost=True)
        absorbed = read_absorbed(tokens) if tokens.accept("|") else []
        tokens.expect_end()
        return Formula(
            self._outcome,
            _in_order(terms),
            self._intercept,
            self._offset,
            absorbed=tuple(dict.fromkeys(absorbed)),
            random=tuple(dict.fromkeys(self._random)),
            follow_up=self._follow_up,
            strata=GroupingFactor.of(self._strata) if self._strata else None,
        )

    def _read_outcome(self) -> Expression:
        tokens = self._tokens
        if tokens.accept_call("cbind"):
            return read_binomial_counts(tokens)
        if tokens.accept_call("Surv"):
            self._follow_up, event = read_survival(tokens)
            return event
        if function := tokens.accept_call(*FACTOR_FUNCTIONS, "relevel"):
            factor = read_term_function(function, tokens)
            if factor.levels or factor.reference is not None:
                raise tokens.error("to pick the outcome's event, write I(status == 'bad') ~ ...")
            return factor.expressions[0]
        outcome = ExpressionParser(tokens).comparison()
        if outcome.operation in ("+", "-") or not outcome.columns():
            raise tokens.error("the outcome must be one column. Put arithmetic on it inside I(...)")
        return outcome

    def _sum(self, outermost: bool = False) -> Terms:
        """The intercept, offsets, strata and random effects can be set only outside all brackets."""
        tokens = self._tokens
        terms: Terms = {}
        sign = tokens.accept("+", "-") or "+"
        while True:
            if outermost and tokens.peek().kind == "number" and tokens.peek().text in ("0", "1"):
                self._intercept = sign + tokens.take().text in ("+1", "-0")
            elif outermost and sign == "+" and tokens.accept_call("offset"):
                self._read_offset()
            elif outermost and sign == "+" and tokens.accept_call("strata"):
                self._strata += read_strata(tokens)
            elif outermost and sign == "+" and tokens.brackets_hold("|"):
                self._read_random_term()
            elif sign == "+":
                self._add(terms, self._product().values())
            else:
                self._remove(terms, self._product())
            following = tokens.accept("+", "-")
            if following is None:
                return terms
            sign = following

    def _read_offset(self) -> None:
        offset = ExpressionParser(self._tokens).comparison()
        self._tokens.expect(")")
        self._offset = Expression("+", (self._offset, offset)) if self._offset else offset

    def _read_random_term(self) -> None:
        """What stands before the bar is a small formula of its own, with an intercept of its own."""
        tokens = self._tokens
        inner = _FormulaParser(tokens, lambda taken: (), self._header_of)
        inner._spellings = self._spellings
        tokens.expect("(")
        with tokens.nested():
            slopes = _in_order(inner._sum(outermost=True))
        tokens.expect("|")
        if inner.dot is not None or inner._offset or inner._strata or inner._random:
            raise tokens.error(_RANDOM_USAGE)
        if not (slopes or inner._intercept):
            raise tokens.error(_RANDOM_USAGE)
        correlated = not tokens.accept("|")
        groups = read_grouping(tokens)
        tokens.expect(")")
        self._random += [RandomTerm(group, slopes, inner._intercept, correlated) for group in groups]

    def _remove(self, terms: Terms, removed: Terms) -> None:
        """A removal that does nothing is a slip, unless a dot has already left that column out."""
        for term in removed.values():
            for name in term.inputs:
                if self._header_of(name) is None:
                    known = (each for kept in terms.values() for each in kept.inputs)
                    raise self._tokens.error(
                        f"it removes '{name}', which is no column. {suggestion(name, known)}"
                    )
        if terms.keys().isdisjoint(removed) and not all(map(self._left_out_of_dot, removed.values())):
            names = ", ".join(term.name for term in removed.values())
            raise self._tokens.error(f"it removes {names}, which is not among the terms before it")
        for key in removed:
            terms.pop(key, None)

    def _left_out_of_dot(self, term: FormulaTerm) -> bool:
        return self.dot is not None and any(self._header_of(name) not in self.dot for name in term.inputs)

    def _product(self) -> Terms:
        left = self._interaction()
        while operator := self._tokens.accept("*", "/"):
            right = self._interaction()
            if operator == "*":  # a * b is a + b + a:b.
                added = [*right.values(), *self._crossed(left, right).values()]
            else:  # (a + b) / c is a + b + a:b:c.
                whole = _term(factor for term in left.values() for factor in term.factors)
                added = [*self._crossed(self._terms([whole]), right).values()]
            self._add(left, added)
        return left

    def _interaction(self) -> Terms:
        left = self._power()
        while self._tokens.accept(":"):
            left = self._crossed(left, self._power())
        return left

    def _power(self) -> Terms:
        tokens = self._tokens
        base = self._operand()
        if not tokens.accept("**", "^"):
            return base
        exponent = tokens.take()
        if (
            exponent.kind != "number"
            or not exponent.text.isdigit()
            or not 1 <= float(exponent.text) <= MAX_DEGREE
        ):
            raise tokens.error(f"an exponent must be a whole number from 1 to {MAX_DEGREE}")
        order = int(float(exponent.text))
        if len(base) == 1:
            (term,) = base.values()
            raise tokens.error(
                f"outside I(), a power of one term is that term. Write I({term.name}**{order})"
            )
        terms = dict(base)
        for _ in range(order - 1):
            self._add(terms, self._crossed(terms, base).values())
        return terms

    def _operand(self) -> Terms:
        tokens = self._tokens
        if tokens.accept("("):
            with tokens.nested():
                inner = self._sum()
            if tokens.accept("|"):
                raise tokens.error(_RANDOM_USAGE)
            tokens.expect(")")
            return inner
        if tokens.accept("."):
            left = Formula(self._outcome, (), follow_up=self._follow_up)
            self.dot = self._other_columns(left.outcome_columns)
            return self._terms(_term([self._column(name)]) for name in self.dot)
        return self._terms([_term([self._factor()])])

    def _factor(self) -> Factor:
        tokens = self._tokens
        if tokens.accept("{"):
            inner = ExpressionParser(tokens).comparison()
            tokens.expect("}")
            return self._computed(Expression("I", (inner,), "I"))
        if tokens.peek().kind == "number":
            raise self._number_error()
        if tokens.peek().kind not in ("name", "quoted"):
            raise tokens.unexpected("a column")
        token = tokens.take()
        if token.kind == "quoted" or not tokens.accept("("):
            return self._column(token.text)
        if token.text in TERM_FUNCTIONS:
            return read_term_function(token.text, tokens)
        if token.text == "offset":
            raise tokens.error("an offset stands alone, after a plus sign: y ~ a + offset(log(n))")
        if token.text == "strata":
            raise tokens.error("strata() stands alone, after a plus sign: Surv(t, died) ~ a + strata(site)")
        return self._computed(ExpressionParser(tokens).call(token.text))

    def _column(self, name: str) -> Factor:
        spelling = self._spellings.setdefault(self._header_of(name) or name, name)
        return plain_factor(column(spelling))

    def _computed(self, expression: Expression) -> Factor:
        if not expression.columns():
            raise self._tokens.error(f"{expression.name()} names no column")
        return plain_factor(expression)

    def _crossed(self, left: Terms, right: Terms) -> Terms:
        if len(left) * len(right) > _MAX_PAIRS:
            raise self._size_error()
        return self._terms(_term(a.factors + b.factors) for a in left.values() for b in right.values())

    def _terms(self, members: Iterable[FormulaTerm]) -> Terms:
        terms: Terms = {}
        self._add(terms, members)
        return terms

    def _add(self, terms: Terms, more: Iterable[FormulaTerm]) -> None:
        """Every term passes through here, so this is where the limits are held."""
        for term in more:
            if len(term.factors) > MAX_ORDER:
                raise self._tokens.error(f"an interaction can join at most {MAX_ORDER} inputs")
            if term.factors:
                terms.setdefault(frozenset(term.factors), term)
            if len(terms) > MAX_TERMS:
                raise self._size_error()

    def _number_error(self) -> ReportgenError:
        """A number in a term's place may be the start of (1 | group) or (1 + x | group)."""
        tokens = self._tokens
        tokens.take()
        if tokens.accept("+"):
            tokens.take()
        if tokens.accept("|"):
            return tokens.error(_RANDOM_USAGE)
        return tokens.error(
            "0 and 1 set the intercept, alone and outside brackets. Put a column named by a number in "
            "backticks"
        )

    def _size_error(self) -> ReportgenError:
        return self._tokens.error(f"it expands past the limit of {MAX_TERMS:,} terms. Use fewer interactions")


def _in_order(terms: Terms) -> tuple[FormulaTerm, ...]:
    return tuple(sorted(terms.values(), key=lambda term: len(term.factors)))


def _term(factors: Iterable[Factor]) -> FormulaTerm:
    return FormulaTerm(tuple(dict.fromkeys(factors)))

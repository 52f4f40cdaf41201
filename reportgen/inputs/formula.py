"""Reads a formula in the notation of R and formulaic."""

from collections.abc import Callable, Collection, Iterable, Sequence

from reportgen.inputs.expressions import Expression, ExpressionParser, column
from reportgen.inputs.terms import Factor, Formula, FormulaTerm, plain_factor
from reportgen.inputs.tokens import END, Tokens

MAX_TERMS = 2_000
MAX_ORDER = 6
MAX_DEGREE = 20

Terms = dict[frozenset[Factor], FormulaTerm]  # An ordered set, in which a:b is b:a.
OtherColumns = Callable[[Collection[str]], Sequence[str]]
"""What a dot stands for, given the outcome's columns."""


def parse_formula(
    text: str, other_columns: OtherColumns = lambda taken: (), header_of: Callable[[str], str | None] = str
) -> Formula:
    """`header_of` gives the column that a name means, so that two spellings of one are one term."""
    return _Parser(text, other_columns, header_of).formula()


class _Parser:
    def __init__(
        self, text: str, other_columns: OtherColumns, header_of: Callable[[str], str | None]
    ) -> None:
        self._tokens = Tokens(text, "formula")
        self._has_tilde = "~" in text or "∼" in text or "～" in text
        self._other_columns, self._header_of = other_columns, header_of
        self._spellings: dict[str, str] = {}
        self._outcome: Expression | None = None
        self._offset: Expression | None = None
        self._intercept = True

    def formula(self) -> Formula:
        tokens = self._tokens
        if not self._has_tilde:
            raise tokens.error("it has no '~'. Write it as outcome ~ input + input")
        if not tokens.accept("~"):
            self._outcome = self._read_outcome()
            tokens.expect("~")
        terms = self._sum(outermost=True)
        if tokens.accept("|"):
            raise self._refuse_bar()
        tokens.expect_end()
        in_order = sorted(terms.values(), key=lambda term: len(term.factors))
        return Formula(self._outcome, tuple(in_order), self._intercept, self._offset)

    def _read_outcome(self) -> Expression:
        if self._tokens.peek().text in ("cbind", "Surv"):
            raise self._tokens.error(
                "the outcome must be one column. Survival models cannot be audited; for successes "
                "out of trials, write I(successes / trials) ~ ... with --weights trials"
            )
        outcome = ExpressionParser(self._tokens).sum()
        if outcome.operation in ("+", "-") or not outcome.columns():
            raise self._tokens.error("the outcome must be one column. Put arithmetic on it inside I(...)")
        return outcome

    def _refuse_bar(self) -> Exception:
        return self._tokens.error(
            "'|' marks a mixed, fixed-effects or instrumental-variables model, which cannot be "
            "audited. Enter the grouping as C(group), or use --cov cluster:group"
        )

    def _sum(self, outermost: bool = False) -> Terms:
        tokens = self._tokens
        terms: Terms = {}
        sign = tokens.accept("+", "-") or "+"
        while True:
            if outermost and tokens.peek().kind == "number" and tokens.peek().text in ("0", "1"):
                self._intercept = (tokens.take().text == "1") == (sign == "+")
            elif outermost and sign == "+" and tokens.accept_call("offset"):
                offset = ExpressionParser(tokens).sum()
                tokens.expect(")")
                self._offset = Expression("+", (self._offset, offset)) if self._offset else offset
            elif sign == "+":
                terms = self._bounded(terms, self._product().values())
            else:
                removed = self._product()
                if terms.keys().isdisjoint(removed):
                    names = ", ".join(term.name for term in removed.values())
                    raise tokens.error(f"it removes {names}, which is not among the terms before it")
                terms = {key: term for key, term in terms.items() if key not in removed}
            if not (following := tokens.accept("+", "-")):
                return terms
            sign = following

    def _product(self) -> Terms:
        left = self._interaction()
        while operator := self._tokens.accept("*", "/"):
            right = self._interaction()
            if operator == "*":
                left = self._bounded(dict(left), [*right.values(), *self._crossed(left, right).values()])
            else:
                whole = _term(factor for term in left.values() for factor in term.factors)
                left = self._bounded(left, self._crossed(self._bounded({}, [whole]), right).values())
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
        order = self._whole_number("an exponent", MAX_DEGREE)
        if len(base) == 1:
            name = next(iter(base.values())).name
            raise tokens.error(f"outside I(), a power of one term is that term. Write I({name}**{order})")
        terms = base
        for _ in range(order - 1):
            terms = self._bounded(dict(terms), self._crossed(terms, base).values())
        return terms

    def _operand(self) -> Terms:
        tokens = self._tokens
        if tokens.accept("("):
            with tokens.nested():
                inner = self._sum()
            if tokens.accept("|"):
                raise self._refuse_bar()
            tokens.expect(")")
            return inner
        if tokens.accept("."):
            others = self._other_columns(self._outcome.columns() if self._outcome else ())
            return self._bounded({}, (_term([self._column(name)]) for name in others))
        return self._bounded({}, [_term([self._factor()])])

    def _column(self, name: str) -> Factor:
        return plain_factor(column(self._spellings.setdefault(self._header_of(name) or name, name)))

    def _factor(self) -> Factor:
        tokens = self._tokens
        parser = ExpressionParser(tokens)
        if tokens.accept("{"):
            inner = parser.comparison()
            tokens.expect("}")
            return self._computed(Expression("I", (inner,), "I"))
        if tokens.peek().kind == "number":
            tokens.take()
            if tokens.accept("|") or (tokens.accept("+") and tokens.take() and tokens.accept("|")):
                raise self._refuse_bar()
            raise tokens.error(
                "0 and 1 set the intercept, alone and outside brackets. Put a column named by a number in"
                " backticks"
            )
        if tokens.peek().kind not in ("name", "quoted"):
            raise tokens.unexpected("a column")
        token = tokens.take()
        if token.kind == "quoted" or not tokens.accept("("):
            return self._column(token.text)
        if token.text == "C":
            return self._category(parser.comparison())
        if token.text == "poly":
            return self._polynomial(parser.sum())
        if token.text == "offset":
            raise tokens.error("an offset stands alone, after a plus sign: y ~ a + offset(log(n))")
        return self._computed(parser.call(token.text))

    def _computed(self, expression: Expression) -> Factor:
        if not expression.columns():
            raise self._tokens.error(f"{expression.name()} names no column")
        return plain_factor(expression)

    def _category(self, source: Expression) -> Factor:
        if source.operation != "column":
            raise self._tokens.error("C() takes the name of one column")
        name, reference = Expression("C", (source,)).name(), None
        if self._tokens.accept(","):
            spelling, reference = self._reference()
            name = f"{name[:-1]}, {spelling})"
        self._tokens.expect(")")
        return Factor(name, source.text, (source,), "category", reference)

    def _reference(self) -> tuple[str, str]:
        """Treatment('b') or contr.treatment(base='b'): its spelling, and the level."""
        tokens = self._tokens
        contrast = tokens.take().text
        if contrast in ("Treatment", "contr.treatment") and tokens.accept("("):
            keyword = ""
            if tokens.peek().text in ("base", "reference") and tokens.peek().kind == "name":
                keyword = tokens.take().text + "="
                tokens.expect("=")
            level = tokens.take()
            if level.kind in ("text", "number") and tokens.accept(")"):
                spelt = repr(level.text) if level.kind == "text" else level.text
                return f"{contrast}({keyword}{spelt})", level.text
        raise tokens.error(
            "the only coding that C() takes is a reference level: C(region, Treatment('North'))"
        )

    def _polynomial(self, source: Expression) -> Factor:
        tokens = self._tokens
        tokens.expect(",")
        keyword = ""
        if tokens.peek().text == "degree":
            keyword = tokens.take().text + "="
            tokens.expect("=")
        degree = self._whole_number("a degree", MAX_DEGREE)
        if tokens.peek() is not END and tokens.accept(","):
            raise tokens.error("poly() takes a column and a degree. For raw powers write x + I(x**2)")
        tokens.expect(")")
        name = f"{Expression('poly', (source,)).name()[:-1]}, {keyword}{degree})"
        label = f"{self._computed(source).label} (degree {degree})"
        return Factor(name, label, (source,), "polynomial", degree=degree)

    def _whole_number(self, what: str, most: int) -> int:
        token = self._tokens.take()
        if token.kind != "number" or not token.text.isdigit() or not 1 <= float(token.text) <= most:
            raise self._tokens.error(f"{what} must be a whole number from 1 to {most}")
        return int(token.text)

    def _crossed(self, left: Terms, right: Terms) -> Terms:
        if len(left) * len(right) > 4 * MAX_TERMS:
            raise self._too_many()
        return self._bounded(
            {}, (_term(a.factors + b.factors) for a in left.values() for b in right.values())
        )

    def _bounded(self, terms: Terms, more: Iterable[FormulaTerm]) -> Terms:
        for term in more:
            if len(term.factors) > MAX_ORDER:
                raise self._tokens.error(f"an interaction can join at most {MAX_ORDER} inputs")
            if term.factors:
                terms.setdefault(frozenset(term.factors), term)
            if len(terms) > MAX_TERMS:
                raise self._too_many()
        return terms

    def _too_many(self) -> Exception:
        return self._tokens.error(f"it expands past the limit of {MAX_TERMS:,} terms. Use fewer interactions")


def _term(factors: Iterable[Factor]) -> FormulaTerm:
    return FormulaTerm(tuple(dict.fromkeys(factors)))

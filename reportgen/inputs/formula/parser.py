"""Reads a formula in the notation of R and formulaic, with the additions of fixest, lme4 and survival.

From the loosest to the tightest, the operators are + and -, * and /, :, and **. The parser has one
method for each, which gives the terms that its part of the text expands to.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.binomial_counts import read_binomial_counts
from reportgen.inputs.formula.expressions import (
    TERM_FUNCTIONS,
    TRUTH_VALUES,
    Expression,
    ExpressionParser,
    column,
    quoted_text,
)
from reportgen.inputs.formula.terms import (
    Factor,
    FollowUp,
    Formula,
    FormulaTerm,
    GroupingFactor,
    RandomTerm,
    Spline,
    plain_factor,
)
from reportgen.inputs.formula.tokens import Tokens, plain_symbols

# Reads the parts of a formula that have no coefficients: Surv(), strata() and what follows a bar.

_SURV_USAGE = (
    "Surv() takes a time and an event, or a start, a stop and an event: Surv(days, died), "
    "Surv(days, status == 2) or Surv(start, stop, died). Left and interval censoring cannot be audited"
)
_SURV_PARAMETERS = ("time", "time2", "event")
_SURV_TYPES = ("right", "counting")


def read_survival(tokens: Tokens) -> tuple[FollowUp, Expression]:
    """Reads the rest of `Surv(`, and gives the times and the event. Arguments are matched as in R."""
    named: dict[str, Expression] = {}
    by_position: list[Expression] = []
    while True:
        keyword = tokens.accept_keyword()
        value = ExpressionParser(tokens).comparison()
        if keyword == "type" and value.operation == "text" and value.text in _SURV_TYPES:
            pass  # The number of arguments says the same.
        elif keyword in named or keyword not in (None, *_SURV_PARAMETERS) or not value.columns():
            raise tokens.error(_SURV_USAGE)
        elif keyword:
            named[keyword] = value
        else:
            by_position.append(value)
        if not tokens.accept(","):
            break
    tokens.expect(")")
    free = [parameter for parameter in _SURV_PARAMETERS if parameter not in named]
    named.update(zip(free, by_position, strict=False))
    given = [named[parameter] for parameter in _SURV_PARAMETERS if parameter in named]
    if len(by_position) > len(free) or len(given) < 2 or "time" not in named:
        raise tokens.error(_SURV_USAGE)
    *times, event = given
    return FollowUp(stop=times[-1], start=times[0] if len(times) == 2 else None), event


def read_strata(tokens: Tokens) -> list[str]:
    """Reads the rest of `strata(`, which takes one column or several."""
    names = [_grouping_column(tokens)]
    while tokens.accept(","):
        names.append(_grouping_column(tokens))
    tokens.expect(")")
    return names


def read_absorbed(tokens: Tokens) -> list[GroupingFactor]:
    """Reads what follows the bar in `y ~ x | unit + year`. As in fixest, 0 stands for no effects."""
    factors = []
    if tokens.peek().kind == "number" and tokens.peek().text == "0":
        tokens.take()
    else:
        factors += read_grouping(tokens)
        while tokens.accept("+"):
            factors += read_grouping(tokens)
    if tokens.accept("["):
        raise tokens.error(
            "a slope for each level cannot be absorbed. Put it among the inputs, as C(unit):year"
        )
    return factors


def read_grouping(tokens: Tokens) -> list[GroupingFactor]:
    """Reads `a`, `a:b` or fixest's `a^b`, or the nesting `a/b`, which stands for both `a` and `a:b`."""
    factors, columns = [], [_grouping_column(tokens)]
    while operator := tokens.accept(":", "^", "/"):
        if operator == "/":
            factors.append(GroupingFactor.of(columns))
        columns.append(_grouping_column(tokens))
    return [*factors, GroupingFactor.of(columns)]


def _grouping_column(tokens: Tokens) -> str:
    """A column's name. Its values are levels in any case, so C() or factor() round it changes nothing."""
    wrapped = tokens.accept_call("C", "factor", "as.factor")
    if tokens.peek().kind not in ("name", "quoted"):
        raise tokens.unexpected("a column of groups")
    name = tokens.take().text
    if tokens.accept("("):
        raise tokens.error(f"groups are given by columns, and {name}() is a function. Compute it first")
    if wrapped:
        tokens.expect(")")
    return name


# The settings of a call in a formula, such as the `2, raw = TRUE` of `poly(x, 2, raw = TRUE)`.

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


# Reads the functions that make a term of several columns: C(), factor(), relevel(), poly() and splines.
#
# A term is named as it was typed, with the spacing and quotes of the language that it comes from, so that
# its name matches a printout of the same model.

MAX_DEGREE = 20
MAX_SPLINE_COLUMNS = 200
FACTOR_FUNCTIONS = ("factor", "as.factor")

_C_USAGE = "the only coding that C() takes is a reference level: C(region, Treatment('North'))"
_FACTOR_USAGE = (
    'factor() takes a column and, if you wish, its levels: factor(size, levels = c("S", "M", "L")). '
    "Leave out labels and ordered, which change the coefficients' names or coding but not the fit"
)
_RELEVEL_USAGE = 'relevel() takes a column and one level, or its position: relevel(region, ref = "North")'
_POLY_USAGE = "poly() takes one column, a degree and, for plain powers, raw: poly(x, 2, raw = TRUE)"
_SPLINE_USAGE = (
    "a spline takes one column, and df or knots: ns(x, df = 3) or bs(x, knots = c(9, 12), degree = 2). "
    "It can also have Boundary.knots = c(0, 100)"
)


def read_term_function(function: str, tokens: Tokens) -> Factor:
    """The factor that a call makes, read from after its opening bracket."""
    match function:
        case "C":
            return _patsy_category(tokens)
        case "relevel":
            return _relevelled(tokens)
        case "poly":
            return _polynomial(tokens)
        case "ns" | "bs":
            return _spline(function, tokens)
        case _:
            return _r_factor(function, tokens)


def _one_column(function: str, tokens: Tokens) -> Expression:
    source = ExpressionParser(tokens).comparison()
    if source.operation != "column":
        raise tokens.error(f"{function}() takes the name of one column. For a flag, write I(x > 3)")
    return source


def _call(function: str, first: str, arguments: dict[str, Argument], equals: str = " = ") -> str:
    return f"{function}({', '.join([first, *(each.code(equals) for each in arguments.values())])})"


def _patsy_category(tokens: Tokens) -> Factor:
    """C(g), C(g, Treatment('b')) or C(g, contr.treatment(base='b'))"""
    source = _one_column("C", tokens)
    if not tokens.accept(","):
        tokens.expect(")")
        return Factor(f"C({source.code()})", source.text, (source,), "category")
    contrast = tokens.accept_call("Treatment", "contr.treatment")
    keyword = tokens.accept_keyword()
    level = tokens.take()
    known = contrast and keyword in (None, "base", "reference") and level.kind in ("text", "number")
    if not (known and tokens.accept(")")):
        raise tokens.error(_C_USAGE)
    tokens.expect(")")
    argument = Argument(keyword, level.text, quoted_text(level.text) if level.kind == "text" else level.text)
    name = f"C({source.code()}, {contrast}({argument.code('=')}))"
    return Factor(name, source.text, (source,), "category", reference=level.text)


def _r_factor(function: str, tokens: Tokens) -> Factor:
    """factor(g), as.factor(g) or factor(g, levels = c("b", "a"))"""
    source = _one_column(function, tokens)
    arguments = read_arguments(tokens, _FACTOR_USAGE, "levels", ["ordered"])
    if "ordered" in arguments and arguments["ordered"].value is not False:
        raise tokens.error(_FACTOR_USAGE)
    listed = arguments["levels"].value if "levels" in arguments else ()
    if not isinstance(listed, tuple):
        raise tokens.error(_FACTOR_USAGE)
    levels = tuple(level if isinstance(level, str) else f"{level:.15g}" for level in listed)
    return Factor(
        _call(function, source.code(), arguments), source.text, (source,), "category", levels=levels
    )


def _relevelled(tokens: Tokens) -> Factor:
    """relevel(g, ref = "b") or relevel(factor(g), 2). As in R, a bare number is a position."""
    if function := tokens.accept_call(*FACTOR_FUNCTIONS):
        inner = _r_factor(function, tokens)
    else:
        source = _one_column("relevel", tokens)
        inner = Factor(source.code(), source.text, (source,), "category")
    arguments = read_arguments(tokens, _RELEVEL_USAGE, "ref")
    value = arguments["ref"].value if arguments else None
    name = _call("relevel", inner.name, arguments)
    if isinstance(value, str):
        return replace(inner, name=name, reference=value)
    if isinstance(value, float) and value.is_integer() and value >= 1:
        return replace(inner, name=name, reference=int(value))
    raise tokens.error(_RELEVEL_USAGE)


def _polynomial(tokens: Tokens) -> Factor:
    """poly(x, 2), poly(x, degree=2) or poly(x, 2, raw = TRUE)"""
    source = _read_source(tokens)
    arguments = read_arguments(tokens, _POLY_USAGE, "degree", ["raw"])
    degree = arguments["degree"].value if "degree" in arguments else 1.0
    if not (isinstance(degree, float) and degree.is_integer() and 1 <= degree <= MAX_DEGREE):
        raise tokens.error(f"a degree must be a whole number from 1 to {MAX_DEGREE}")
    raw = arguments["raw"].value if "raw" in arguments else False
    if not isinstance(raw, bool):
        raise tokens.error(_POLY_USAGE)
    # Both languages have poly(). R writes TRUE or T, and Python True.
    from_r = "raw" in arguments and arguments["raw"].spelling.isupper()
    name = _call("poly", source.code(), arguments, " = " if from_r else "=")
    label = f"{source.label()} (degree {degree:g})"
    return Factor(name, label, (source,), "polynomial", degree=int(degree), raw=raw)


def _spline(function: str, tokens: Tokens) -> Factor:
    """ns(x, df = 3) or bs(x, knots = c(9, 12), degree = 2). As in R, knots overrule df."""
    source = _read_source(tokens)
    natural = function == "ns"
    keywords = ["knots", "Boundary.knots"] if natural else ["knots", "Boundary.knots", "degree"]
    arguments = read_arguments(tokens, _SPLINE_USAGE, "df", keywords)
    degree = _whole_number(arguments, "degree", 3, range(1, MAX_DEGREE + 1), tokens)
    least = 1 if natural else degree
    df = _whole_number(arguments, "df", least, range(least, MAX_SPLINE_COLUMNS + 1), tokens)
    knots, ends = (_numbers(arguments, name, tokens) for name in ("knots", "Boundary.knots"))
    if len(ends) not in (0, 2) or len(knots) > MAX_SPLINE_COLUMNS:
        raise tokens.error(_SPLINE_USAGE)
    spline = Spline(
        natural, degree, len(knots) or df - least, knots, (min(ends), max(ends)) if ends else None
    )
    name, label = _call(function, source.code(), arguments), f"{source.label()} (spline, {spline.df} df)"
    return Factor(name, label, (source,), "spline", spline=spline)


def _whole_number(
    arguments: dict[str, Argument], name: str, default: int, allowed: range, tokens: Tokens
) -> int:
    value = arguments[name].value if name in arguments else float(default)
    if not (isinstance(value, float) and value in allowed):
        raise tokens.error(f"this spline's {name} must be a whole number from {allowed[0]} to {allowed[-1]}")
    return int(value)


def _numbers(arguments: dict[str, Argument], name: str, tokens: Tokens) -> tuple[float, ...]:
    value = arguments[name].value if name in arguments else ()
    listed = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(each, float) and math.isfinite(each) for each in listed):
        raise tokens.error(_SPLINE_USAGE)
    return tuple(map(float, listed))


def _read_source(tokens: Tokens) -> Expression:
    """The first argument of a curve, which its columns are made from."""
    source = ExpressionParser(tokens).comparison()
    if not source.columns():
        raise tokens.error(f"{source.name()} names no column")
    return source


# Reads a formula in the notation of R and formulaic, with the additions of fixest, lme4 and survival.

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
        absorbed, has_bar = [], tokens.accept("|")
        if has_bar and not tokens.part_holds_tilde():
            absorbed, has_bar = read_absorbed(tokens), tokens.accept("|")
        instrumented, instruments = self._read_instruments(terms) if has_bar else ({}, {})
        tokens.expect_end()
        return Formula(
            self._outcome,
            _in_order(terms | instrumented),
            self._intercept,
            self._offset,
            absorbed=tuple(dict.fromkeys(absorbed)),
            random=tuple(dict.fromkeys(self._random)),
            follow_up=self._follow_up,
            strata=GroupingFactor.of(self._strata) if self._strata else None,
            instrumented=tuple(term.name for term in instrumented.values()),
            instruments=_in_order(instruments),
        )

    def _read_instruments(self, exogenous: Terms) -> tuple[Terms, Terms]:
        """Reads `x ~ z`. As in fixest, the other inputs are their own instruments."""
        tokens = self._tokens
        if not tokens.part_holds_tilde():
            raise tokens.error(
                "only fixed effects, and then instruments as x ~ z, can follow '|'. For clusters, use --cov"
                " cluster:COLUMN"
            )
        instrumented = self._sum()
        tokens.expect("~")
        instruments = {key: term for key, term in self._sum().items() if key not in exogenous}
        if self.dot is not None or self._outcome is None:
            raise tokens.error("a model with instruments needs its outcome and all its inputs spelt out")
        for term in instrumented.values():
            for other in (*exogenous.values(), *instruments.values()):
                if set(term.inputs) <= set(other.inputs):
                    raise tokens.error(
                        f"{term.name} is instrumented, so {other.name} can stand only beside it"
                    )
        if not instruments:
            raise tokens.error("it needs an instrument that is not one of its inputs")
        return instrumented, instruments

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

"""Reads the functions that make a term of several columns: C(), factor(), relevel(), poly() and splines.

A term is named as it was typed, with the spacing and quotes of the language that it comes from, so that
its name matches a printout of the same model.
"""

import math
from dataclasses import replace

from reportgen.inputs.arguments import Argument, read_arguments
from reportgen.inputs.expressions import Expression, ExpressionParser, quoted_text
from reportgen.inputs.terms import Factor, Spline
from reportgen.inputs.tokens import Tokens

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

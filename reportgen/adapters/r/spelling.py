"""How the audit's formulas spell one of R's terms."""

import re
from collections.abc import Sequence

from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import quoted_text
from reportgen.inputs.formula import parse_formula
from reportgen.inputs.r.language import arguments_of, deparse, first_argument, function_of
from reportgen.inputs.r.values import RValue

_SPLINE_ARGUMENTS = ("degree", "knots", "Boundary.knots")


def spelling_of(call: RValue, as_computed: RValue | None) -> str | None:
    """The term's text, or None if the audit cannot compute it.

    `as_computed` is the call with the knots or the centre that R found, if our rows would give others.
    """
    text = _with_figures(as_computed) if as_computed else _plain(call)
    try:
        factors = parse_formula(f"Surv(t, e) ~ {text}").factors  # With that outcome, strata() is allowed too.
    except ReportgenError:
        return None
    # The audit respells arithmetic, with 1 for TRUE, and so must the coefficients' names.
    return factors[0].code() if text.startswith("I(") else text


def indicators_of(call: RValue, coefficients: Sequence[str]) -> dict[str, str]:
    """A term for each coefficient of fixest's i(), whose `ref` and `keep` can pool any of the levels.

    It names them year::2020 or, in i(year, treated), year::2020:treated.
    """
    source, *times = (deparse(value) for key, value in call.named_items[1:] if key in ("", "var"))
    suffix = "".join(f":{each}" for each in times)
    terms = {}
    for name in coefficients:
        if found := re.fullmatch(rf"{re.escape(source)}::([^:]+){re.escape(suffix)}", name):
            level = found[1] if re.fullmatch(r"-?[\d.]+", found[1]) else quoted_text(found[1])
            terms[name] = f"I(({source} == {level}) * {times[0]})" if times else f"I({source} == {level})"
    return terms


def _plain(call: RValue) -> str:
    function, first = function_of(call), first_argument(call)
    if function == function_of(first) == "I":  # fixest wraps a power twice.
        return deparse(first)
    if function in ("i", "ordered", "as.ordered") and len(arguments_of(call)) == 1:
        return f"factor({deparse(first)})"
    if function == "i" and call.tags[2:] == ["ref"] and call["ref"].type not in ("call", "symbol"):
        reference = call["ref"].text or deparse(call["ref"]).removesuffix("L")
        return f"relevel({deparse(first)}, ref = {quoted_text(reference)})"
    # Without its package, as in splines::ns(x, 3).
    return deparse(RValue("call", [RValue("symbol", function), *arguments_of(call)], tags=call.tags))


def _with_figures(call: RValue) -> str:
    function, source = function_of(call), deparse(first_argument(call))
    if function == "scale" and call["center"].type == call["scale"].type == "double":
        return f"I(({source} - ({deparse(call['center'])})) / {deparse(call['scale'])})"
    if function in ("ns", "bs") and not call["intercept"].number:
        given = [
            f"{name} = {deparse(RValue('double', call[name].numbers))}"
            for name in _SPLINE_ARGUMENTS
            if len(call[name].numbers)
        ]
        return f"{function}({', '.join([source, *given])})"
    return _plain(call)

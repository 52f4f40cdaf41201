"""Reads the parts of a formula that have no coefficients: Surv(), strata() and what follows a bar."""

from reportgen.inputs.expressions import Expression, ExpressionParser
from reportgen.inputs.terms import FollowUp, GroupingFactor
from reportgen.inputs.tokens import Tokens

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
    if tokens.accept("|", "~"):
        raise tokens.error(
            "that is how instrumental variables, or lfe's clusters, are written. Only fixed effects can "
            "follow '|'. For clusters, use --cov cluster:COLUMN"
        )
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

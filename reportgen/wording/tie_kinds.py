"""Recognises why a group's members are tied, from their equations and their names."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from reportgen.record import Record
from reportgen.record.groups import Group, Relation

NEAR_COPY = 0.98  # An R² from which two inputs are near copies.
CLOSE_SUM = 0.95  # An R² from which a sum is likely to be a definition.
UNIT_WEIGHT = 0.05  # A weight this close to 1 or −1 is taken to be that.
LOOSE_WEIGHT = 0.2  # The same for dummies, whose weights shrink when a few rows have none of them.

# What marks a lag in a name: lag2, lag_2, l2, L2., t-2, tm2 and prev.
_LAG = re.compile(
    r"(?<![a-z])(?:l|t[-_ ]?m(?:inus)?|t-)[_ ]?\d+|(?<!f)lag(?:ged)?(?![a-z])[_ ]?\d*|prev(?:ious)?"
)
_LAST_NUMBER = re.compile(r"\d+$")


class Tie(Enum):
    """Why a group's members overlap. Each calls for its own advice."""

    LAGS = auto()  # One series at several delays.
    DUMMIES = auto()  # 0/1 columns of which nearly every row has just one.
    SHARES = auto()  # Parts that add up to a constant.
    TOTAL = auto()  # One is the sum or difference of others.
    CONVERSION = auto()  # The same measurement in two units.
    CATEGORIES = auto()  # One category largely fixes another.
    SET_BY_CATEGORY = auto()  # A number hardly varies within the levels of a category.
    TREND = auto()  # One member is the clock.
    NEAR_COPIES = auto()
    OTHER = auto()


def tie_of(record: Record, group: Group) -> Tie:
    """The first kind that fits."""
    kinds = {name: record.terms[name].kind for name in group.members}
    if lagged_series(record, group):
        return Tie.LAGS
    if len(group.relations) == len(group.set_aside) == 1 and "category" not in kinds.values():
        (relation,) = group.relations
        if _adds_to_a_constant(relation) and set(kinds.values()) == {"flag"}:
            return Tie.DUMMIES
        if len(relation.weights) == 1 and group.exact:
            return Tie.CONVERSION
        if len(relation.weights) > 1 and _has_unit_weights(relation):
            return Tie.SHARES if _adds_to_a_constant(relation) else Tie.TOTAL
    if set(kinds.values()) - {"flag"} == {"category"}:
        return Tie.CATEGORIES
    category = fixing_category(record, group)
    # Where numbers move together, a category may do no more than help to predict them.
    if category and (not group.blocks or (category,) in group.partners.values()):
        return Tie.SET_BY_CATEGORY
    if clock_member(record, group):
        return Tie.TREND
    return Tie.NEAR_COPIES if are_near_copies(group) else Tie.OTHER


def are_near_copies(group: Group) -> bool:
    """Whether the group is a pair, of which one column all but determines the other."""
    return len(group.members) == 2 and any(
        len(relation.weights) == 1 and relation.r_squared >= NEAR_COPY for relation in group.relations
    )


def lagged_series(record: Record, group: Group) -> list[str]:
    """The members that are one series at different delays, if most are.

    Their names must say so or, where the rows are in time order, differ only in a last number.
    """
    names = {member: " ".join(record.terms[member].inputs).casefold() for member in group.members}
    marker = _LAG
    if not any(map(_LAG.search, names.values())):
        if record.structure.time is None:
            return []
        marker = _LAST_NUMBER
    stems = {member: "".join(re.findall(r"[^\W_]+", marker.sub("", name))) for member, name in names.items()}
    counts = Counter(stems.values())
    if marker is _LAST_NUMBER:  # x1 and x2 are merely numbered.
        counts = Counter({stem: count for stem, count in counts.items() if len(stem) > 1})
    lags = [member for member in group.members if counts[stems[member]] > 1]
    return lags if 2 * len(lags) > len(group.members) else []


def fixing_category(record: Record, group: Group) -> str | None:
    """The category that helps to predict the most members that were set aside, if any does."""
    partners = Counter(name for names in group.partners.values() for name in names)
    categories = (name for name, _ in partners.most_common() if record.terms[name].kind == "category")
    return next(categories, None)


def clock_member(record: Record, group: Group) -> str | None:
    """The member that is the rows' clock, if one is."""
    clock = (record.structure.time,)
    return next((name for name in group.members if record.terms[name].inputs == clock), None)


def _has_unit_weights(relation: Relation) -> bool:
    return relation.r_squared >= CLOSE_SUM and _are_one(
        list(map(abs, relation.weights.values())), UNIT_WEIGHT
    )


def _adds_to_a_constant(relation: Relation) -> bool:
    return relation.constant > 0 and _are_one([-each for each in relation.weights.values()], LOOSE_WEIGHT)


def _are_one(values: Sequence[float], within: float) -> bool:
    return all(math.isclose(value, 1, abs_tol=within) for value in values)

"""The sets of inputs that a reader is told of, and why their members are tied.

A record's group can hold several blocks, and members that only help to predict the rest. A reader is told of
each block, and of the other members whose own VIF is high.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.record import Record
from reportgen.record.groups import Group, Relation

MOST_NAMED = 3  # A larger set goes by a letter.
CLOSE_SUM = 0.95  # An R² from which a sum is likely to be a definition.
UNIT_WEIGHT = 0.05  # A weight this close to 1 or −1 is taken to be that.
LOOSE_WEIGHT = 0.2  # The same for dummies, whose weights shrink when a few rows have none of them.
# What marks a lag in a name: lag2, lag_2, l2, L2., t-2, tm2 and prev.
_LAG = re.compile(
    r"(?<![a-z])(?:l|t[-_ ]?m(?:inus)?|t-)[_ ]?\d+|(?<!f)lag(?:ged)?(?![a-z])[_ ]?\d*|prev(?:ious)?"
)

Cause = Literal["lags", "dummies", "shares", "total", "conversion", "categories", "trend"]
BY_DEFINITION = ("dummies", "shares", "total", "conversion")  # No new row can break such a tie.


@dataclass(frozen=True, eq=False)
class InputSet:
    """Terms that overlap. No term is in two sets."""

    members: tuple[str, ...]
    index: int  # Of the record's group that it is part of.
    group: Group
    is_block: bool  # Whether the members rise and fall as one.
    letter: str  # Empty for a set that is small enough to go by its members' names.

    @property
    def exact_relations(self) -> list[tuple[str, ...]]:
        """The members of each exact relation that touches it."""
        return [each for each in self.group.exact_relations if not set(each).isdisjoint(self.members)]

    @property
    def determined(self) -> list[str]:
        """The members to drop: one of each exact relation or, if there is none, those that were set aside."""
        if not self.exact_relations:
            return [name for name in self.group.set_aside if name in self.members]
        tied = {name for relation in self.exact_relations for name in relation}
        aside = [name for name in self.group.set_aside if name in tied]
        relations = [set(each) for each in self.exact_relations]
        return [name for name in aside if {name, *self.group.partners.get(name, ())} in relations] or aside


def input_sets(record: Record, inflated: Collection[str]) -> list[InputSet]:
    """In the order of the record's groups. `inflated` are the terms whose own VIF is high."""
    sets: list[InputSet] = []
    for index, group in enumerate(record.groups):
        parts = [(block.members, True) for block in group.blocks]
        placed = {name for members, _ in parts for name in members}
        rest = tuple(name for name in group.members if name in inflated and name not in placed)
        if len(group.members) - len(group.set_aside) == 1:  # They all carry one thing.
            parts = [(group.members, bool(group.blocks))]
        elif len(group.set_aside) == 1 and rest:  # One equation ties them all.
            parts = [(tuple(name for name in group.members if name in placed or name in rest), False)]
        elif rest or not parts:
            parts.append((rest or group.members, False))
        for members, is_block in parts:
            lettered = sum(bool(each.letter) for each in sets)
            letter = _letter(lettered) if len(members) > MOST_NAMED else ""
            sets.append(InputSet(members, index, group, is_block, letter))
    return sets


def _letter(position: int) -> str:
    """A to Z, and then A2 and so on."""
    rounds, place = divmod(position, 26)
    return chr(ord("A") + place) + (str(rounds + 1) if rounds else "")


def cause_of(record: Record, inputs: InputSet) -> Cause | None:
    """Why the members are tied, if their equation or their names show it."""
    group, terms = inputs.group, [record.terms[name] for name in inputs.members]
    kinds = {term.kind for term in terms}
    if _are_lags([" ".join(term.inputs).casefold() for term in terms]):
        return "lags"
    if len(group.relations) == len(group.set_aside) == 1 and "category" not in kinds:
        (relation,) = group.relations
        if _adds_to_a_constant(relation) and kinds == {"flag"}:
            return "dummies"
        if len(relation.weights) == 1 and group.exact:
            return "conversion"
        sizes = [abs(weight) for weight in relation.weights.values()]
        if len(sizes) > 1 and relation.r_squared >= CLOSE_SUM and _are_one(sizes, UNIT_WEIGHT):
            return "shares" if _adds_to_a_constant(relation) else "total"
    if kinds - {"flag"} == {"category"} and len(terms) > 1:
        return "categories"
    if any(term.inputs == (record.structure.time,) for term in terms) and len(terms) > 1:
        return "trend"
    return None


def _are_lags(names: Sequence[str]) -> bool:
    """Whether most of these names are one name, with and without the mark of a lag."""
    stems = Counter("".join(re.findall(r"[^\W_]+", _LAG.sub("", name))) for name in names)
    return any(map(_LAG.search, names)) and 2 * sum(n for n in stems.values() if n > 1) > len(names)


def _adds_to_a_constant(relation: Relation) -> bool:
    return relation.constant > 0 and _are_one([-each for each in relation.weights.values()], LOOSE_WEIGHT)


def _are_one(values: Sequence[float], within: float) -> bool:
    return all(math.isclose(value, 1, abs_tol=within) for value in values)

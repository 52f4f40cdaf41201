"""Each group: how its members are tied, and what can still be said of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.phrases import listed
from reportgen.record.base import Verdict
from reportgen.record.groups import CrossTable, Group
from reportgen.wording import figures
from reportgen.wording.claims import ClaimText, describe
from reportgen.wording.cross_tables import category_pair, describe_cross_table
from reportgen.wording.equations import EquationText, alternatives_table, as_sum, describe_relation
from reportgen.wording.tables import TextTable, left_out
from reportgen.wording.words import Words, either_or_any

MOST_GROUPS = 8  # The appendix lists the rest.
MOST_MEMBERS = 60
MOST_RELATIONS = 8
MOST_CLAIMS = 8
MOST_SUMS = 3
MOST_TABLES = 3
NEAR_COPY = 0.98  # An R² from which two inputs are near copies.


@dataclass(frozen=True)
class GroupText:
    """All that a report says of one group. A part that does not apply is empty."""

    title: str
    lead: str  # The opening paragraph.
    equations: Sequence[EquationText]
    more: Sequence[str]  # A note on the equations that are not shown.
    tables: Sequence[TextTable]
    claims: Sequence[ClaimText]  # The combined ones.
    sums: Sequence[str]  # Their estimates, in the audited coefficients.
    alternatives: TextTable | None
    parting: str  # What becomes of predictions if the members stop moving together.
    question: str  # For the data's owner.


class MemberSupport(NamedTuple):
    """The names of a group's inputs, by the verdict on each one's own claim."""

    supported: list[str]
    unsupported: list[str]


def describe_group(words: Words, index: int) -> GroupText:
    """The text of the record's group at this index."""
    group = words.record.groups[index]
    members = words.terms(group.members)
    combined = words.combined(index)
    # For two categories the cross-table says all that an equation would.
    relations = () if category_pair(group) else group.relations
    tables = [describe_cross_table(words, table) for table in group.tables[:MOST_TABLES]]
    sums = [as_sum(words, claim) for claim in combined[:MOST_SUMS]]
    lead = [_all_members(words, group), _tie(words, group), _separate_statements(words, index)]
    return GroupText(
        title=f"Group {index + 1}: {members}",
        lead=" ".join(sentence for sentence in lead if sentence),
        equations=[describe_relation(words, each, group.exact) for each in relations[:MOST_RELATIONS]],
        more=left_out(len(relations) - MOST_RELATIONS, "equation"),
        tables=[table for table in tables if table],
        claims=[describe(words, claim) for claim in combined[:MOST_CLAIMS]],
        sums=[text for text in sums if text],
        alternatives=alternatives_table(words, group),
        parting=prediction_risk(words, group),
        question=(
            f"Does a rule or a definition tie {members} together, or only this sample? "
            "More rows can help only in the second case."
        ),
    )


def member_support(words: Words, index: int) -> MemberSupport:
    """Which inputs of the group at this index have a supported claim of their own, and which do not."""
    members = set(words.record.groups[index].members)
    claims = [claim for claim in words.separate if members.intersection(claim.about)]
    return MemberSupport(
        supported=[words.input_of(claim) for claim in claims if claim.verdict is Verdict.SUPPORTED],
        unsupported=[words.input_of(claim) for claim in claims if claim.verdict is not Verdict.SUPPORTED],
    )


def is_wholly_exact(group: Group) -> bool:
    """Whether every member is in an exact relation. Others can join a group by merely overlapping."""
    return {name for members in group.exact_relations for name in members} == set(group.members)


def are_near_copies(group: Group) -> bool:
    """Whether the group is a pair, of which one column all but determines the other."""
    return len(group.members) == 2 and any(
        len(relation.weights) == 1 and relation.r_squared >= NEAR_COPY for relation in group.relations
    )


def how_tied(words: Words, group: Group) -> str:
    """The start of a sentence about the whole group."""
    if is_wholly_exact(group):
        return words.exact_ties(group.exact_relations)
    overlap = f"The inputs {words.terms(group.members)} overlap"
    return f"{words.exact_ties(group.exact_relations)}. {overlap}" if group.exact else overlap


def prediction_risk(words: Words, group: Group) -> str:
    """A sentence on predictions for a row in which one member leaves the others, or nothing."""
    risk = group.parting
    if risk is None or words.record.fit is None:
        return ""
    member = words.term(risk.term)
    if risk.mean_error_growth is None:
        return f"For a row in which {member} breaks the relation, the fit gives no prediction at all."
    if words.record.terms[risk.term].kind != "number":
        return (
            f"A prediction for an unusual value of {member} rests on the few rows "
            "that have such a combination."
        )
    of_mean = figures.significant(risk.mean_error_growth, 2)
    growth = f"the standard error of the predicted mean grows {of_mean}-fold"
    if risk.new_row_error_growth and risk.new_row_error_growth >= figures.NOTICEABLE_FACTOR:
        of_new_row = figures.significant(risk.new_row_error_growth, 2)
        growth += f", and that of a single new outcome {of_new_row}-fold"
    return f"If {member} moved by one standard deviation without the rest of its group, {growth}."


def _all_members(words: Words, group: Group) -> str:
    """A sentence that names the members, if the title had no room for them."""
    everyone = words.terms(group.members, most=MOST_MEMBERS)
    return "" if everyone == words.terms(group.members) else f"Its members are {everyone}."


def _tie(words: Words, group: Group) -> str:
    aside = words.terms(group.set_aside)
    kept = words.terms(member for member in group.members if member not in group.set_aside)
    if counts := category_pair(group):
        if not group.exact:
            return f"Knowing {kept} almost fixes {aside}."
        if _is_nested(counts):
            return f"Knowing {kept} fixes {aside}."
        return f"Knowing {kept} fixes some levels of {aside}."
    if is_wholly_exact(group) and len(group.set_aside) == 1:
        return f"In every row, {aside} follows exactly from {kept}."
    if group.exact:
        rest = "" if is_wholly_exact(group) else " The other members overlap with them."
        return f"{words.exact_ties(group.exact_relations)}.{rest}"
    if are_near_copies(group):
        return "The two are near copies."
    if len(group.members) == 2:
        return "The two move together closely."
    return f"Much of the variation in {aside} follows from the other members."


def _is_nested(counts: CrossTable) -> bool:
    """Whether each level of the rows occurs with only one level of the columns."""
    return all(sum(1 for cell in row if cell) <= 1 for row in counts.cells)


def _separate_statements(words: Words, index: int) -> str:
    supported, unsupported = member_support(words, index)
    if supported and unsupported:
        return (
            f"The fit supports a statement about {listed(supported)} alone, "
            f"but not about {listed(unsupported, word='or')}."
        )
    if unsupported:
        return f"The fit supports no statement about {either_or_any(len(unsupported))} alone."
    if supported:
        return "Even so, the data support a statement about each."
    return ""

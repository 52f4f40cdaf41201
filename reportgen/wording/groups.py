"""Each group: how its members are tied, and what can still be said of it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from reportgen.phrases import agree, listed
from reportgen.record.claims import Claim
from reportgen.record.groups import CrossTable, Group, MemberBlock, Relation
from reportgen.wording import figures
from reportgen.wording.advice import exact_members, group_advice
from reportgen.wording.alike import despite_overlap, why_they_differ
from reportgen.wording.claims import ClaimText, describe
from reportgen.wording.controls import control_names
from reportgen.wording.cross_tables import category_pair, describe_cross_table
from reportgen.wording.equations import EquationText, alternatives_table, as_sum, describe_relation
from reportgen.wording.name_lists import name_list
from reportgen.wording.no_rows import step_word
from reportgen.wording.tables import TextTable, left_out
from reportgen.wording.tie_kinds import are_near_copies
from reportgen.wording.words import Words, either_or_any

MOST_GROUPS = 8  # The appendix lists the rest.
MOST_MEMBERS = 20
MOST_RELATIONS = 8
MOST_CLAIMS = 8
MOST_SUMS = 3
MOST_TABLES = 3
MOST_PARTNERS = 5
MOST_STEPS = 12


@dataclass(frozen=True)
class GroupText:
    """All that a report says of one group. A part that does not apply is empty."""

    title: str
    lead: str  # The opening paragraph.
    equations: Sequence[EquationText]
    more: Sequence[str]  # A note on the equations that are not shown.
    tables: Sequence[TextTable]
    claims: Sequence[ClaimText]  # The combined ones.
    sums: Sequence[str]  # What each of them adds up, or how far it moves each member.
    alternatives: TextTable | None
    parting: str  # What becomes of predictions if the members stop moving together.
    advice: str  # What to do about it, or to ask of the data's owner.


class MemberSupport(NamedTuple):
    """The names of a group's inputs, by the verdict on each one's own claim."""

    supported: list[str]
    unsupported: list[str]


def describe_group(words: Words, index: int) -> GroupText:
    """The text of the record's group at this index."""
    group = words.record.groups[index]
    combined = words.combined(index)
    relations = _relations_to_show(group)
    tables = [describe_cross_table(words, table) for table in group.tables[:MOST_TABLES]]
    notes = [as_sum(words, claim) or _typical_step(words, claim) for claim in combined[:MOST_SUMS]]
    lead = [*_ties(words, group), _separate_statements(words, index), why_they_differ(words, index)]
    return GroupText(
        title=f"Group {index + 1}: {words.terms(_blocks_first(group))}",
        lead=" ".join(sentence for sentence in lead if sentence),
        equations=[
            describe_relation(words, each, group.exact, within=True) for each in relations[:MOST_RELATIONS]
        ],
        more=left_out(len(relations) - MOST_RELATIONS, "equation"),
        tables=[table for table in tables if table],
        claims=[describe(words, claim) for claim in combined[:MOST_CLAIMS]],
        sums=[text for text in notes if text],
        alternatives=alternatives_table(words, group),
        parting=prediction_risk(words, group),
        advice=group_advice(words, index),
    )


def member_support(words: Words, index: int) -> MemberSupport:
    """Which inputs of the group at this index have a supported claim of their own, and which do not."""
    members = set(words.record.groups[index].members)
    claims = [claim for claim in words.separate if members.intersection(claim.about)]
    return MemberSupport(
        supported=[words.input_of(claim) for claim in claims if claim.verdict.stands],
        unsupported=[words.input_of(claim) for claim in claims if not claim.verdict.stands],
    )


def is_wholly_exact(group: Group) -> bool:
    """Whether every member is in an exact relation. Others can join a group by merely overlapping."""
    return {name for members in group.exact_relations for name in members} == set(group.members)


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
    prediction = f"the prediction{words.on_scale}" if words.scale else "the predicted mean"
    growth = f"the standard error of {prediction} grows {of_mean}-fold"
    if risk.new_row_error_growth and risk.new_row_error_growth >= figures.NOTICEABLE_FACTOR:
        of_new_row = figures.significant(risk.new_row_error_growth, 2)
        growth += f", and that of a single new outcome {of_new_row}-fold"
    return f"If {member} moved by one standard deviation without the rest of its group, {growth}."


def _blocks_first(group: Group) -> list[str]:
    return list(dict.fromkeys([*(name for block in group.blocks for name in block.members), *group.members]))


def _relations_to_show(group: Group) -> Sequence[Relation]:
    """For two categories the cross-table says it all. A block's equations say little more than one does."""
    if category_pair(group):
        return ()
    in_blocks = {name for block in group.blocks for name in block.members}
    if in_blocks.issuperset(group.set_aside) and group.relations and not group.exact:
        return [max(group.relations, key=lambda relation: relation.r_squared)]
    return group.relations


def _ties(words: Words, group: Group) -> list[str]:
    """A sentence for each thing that ties the members, so that two relations are told as two."""
    within = f" This is after allowing for {control_names(words)}." if words.record.controls.terms else ""
    if len(group.members) == 2:
        return [_pair(words, group) + within]
    sentences = [_block(words, block) for block in group.blocks[:MOST_RELATIONS]]
    in_blocks = {name for block in group.blocks for name in block.members}
    if group.exact:
        sentences.append(_exact_ties(words, group))
    exact = exact_members(group) if group.exact else []
    others = [name for name in group.set_aside if name not in in_blocks and name not in exact]
    if len(others) > MOST_RELATIONS or not group.partners:
        sentences += (
            [f"Much of the variation in {words.terms(others)} follows from the other members."]
            if others
            else []
        )
    else:
        sentences += [_follows(words, name, group.partners[name]) for name in others]
    sentences.append(_beyond_blocks(words, group, in_blocks))
    return [*filter(None, sentences), within.strip()]


def _pair(words: Words, group: Group) -> str:
    aside = words.terms(group.set_aside)
    kept = words.terms(member for member in group.members if member not in group.set_aside)
    if counts := category_pair(group):
        if not group.exact:
            return f"Knowing {kept} almost fixes {aside}."
        if _is_nested(counts):
            return f"Knowing {kept} fixes {aside}."
        return f"Knowing {kept} fixes some levels of {aside}."
    if group.exact:
        return _exact_ties(words, group)
    if any(words.record.terms[member].kind == "category" for member in group.members):
        return f"Knowing {kept} almost fixes {aside}."
    if any(step < 0 for block in group.blocks for step in block.steps.values()):
        return "When one of the two is high, the other is low."
    return "The two are near copies." if are_near_copies(group) else "The two move together closely."


def _exact_ties(words: Words, group: Group) -> str:
    if len(group.exact_relations) > 1:
        return f"{words.exact_ties(group.exact_relations)}."
    (members,) = group.exact_relations
    aside = [name for name in exact_members(group) if name in members][-1:]
    rest = words.terms((name for name in members if name not in aside), MOST_MEMBERS)
    if any(words.record.terms[name].df > 1 for name in aside):
        return f"{words.exact_ties(group.exact_relations)}."
    return f"In every row, {words.terms(aside)} follows exactly from {rest}."


def _block(words: Words, block: MemberBlock) -> str:
    steps = dict(zip(block.members, block.steps.values(), strict=True))
    rising = words.terms((name for name in steps if steps[name] > 0), MOST_MEMBERS)
    falling = words.terms((name for name in steps if steps[name] < 0), MOST_MEMBERS)
    how = (
        f"Rows that are high on {rising} are low on {falling}"
        if falling
        else f"The inputs {rising} rise and fall together"
    )
    return f"{how}, and that one pattern is {figures.percent(block.share)} of their variation."


def _follows(words: Words, member: str, partners: Sequence[str]) -> str:
    names = words.terms(partners, MOST_PARTNERS)
    if words.record.terms[member].kind == "category":
        return f"Knowing {names} almost fixes {words.term(member)}."
    return f"Most of the variation in {words.term(member)} follows from {names}."


def _beyond_blocks(words: Words, group: Group, in_blocks: Set[str]) -> str:
    """What joins the blocks to each other, or to the members that are in none."""
    told = {
        name
        for aside, partners in group.partners.items()
        if aside not in in_blocks
        for name in (aside, *partners)
    }
    loose = [name for name in group.members if name not in in_blocks | told] if group.partners else []
    sentences = []
    if len(group.blocks) > 1:
        sentences.append(
            "The sets are tied to each other too, since some of their members help to predict others."
        )
    if loose:
        helps = agree(len(loose), "it helps", "they help")
        sentences.append(
            f"The group has {words.terms(loose, MOST_MEMBERS)} only because {helps} to predict the rest."
        )
    return " ".join(sentences)


def _typical_step(words: Words, claim: Claim) -> str:
    """How far each member moves in a block's claim."""
    if not claim.is_block:
        return ""
    moves = []
    for name, step in claim.weights.items():
        label, unit = words.coefficient(name), words.unit(name)
        amount = figures.significant(step, 2)
        moves.append(
            f"{label} {'+' if step > 0 else ''}{words.names.difference(name, amount) if unit else amount}"
        )
    return f"The {step_word(words.record)} in {words.number(claim)} is: {listed(moves, MOST_STEPS)}."


def _is_nested(counts: CrossTable) -> bool:
    """Whether each level of the rows occurs with only one level of the columns."""
    return all(sum(1 for cell in row if cell) <= 1 for row in counts.cells)


def _separate_statements(words: Words, index: int) -> str:
    supported, unsupported = member_support(words, index)
    if not supported:
        return (
            f"The fit supports no statement about {either_or_any(len(unsupported))} alone."
            if unsupported
            else ""
        )
    if not unsupported:
        text = "The data still support a statement about each."
    else:
        rest = name_list(unsupported, word="or") if len(unsupported) <= MOST_PARTNERS else "any of the others"
        text = f"The fit supports a separate statement about {name_list(supported)}, but not about {rest}."
    members = words.record.groups[index].members
    reasons = (despite_overlap(words, claim) for claim in words.separate if claim.about[0] in members)
    return " ".join([text, *islice(filter(None, reasons), 1)])

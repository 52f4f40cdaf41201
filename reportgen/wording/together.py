"""The words for inputs that move together, in a claim about a block or about a group."""

from collections.abc import Sequence

from reportgen.phrases import in_words, joined
from reportgen.record import Record
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.wording import figures
from reportgen.wording.changes import are_plain
from reportgen.wording.name_lists import name_list
from reportgen.wording.no_rows import step_word
from reportgen.wording.words import Words

NOTICEABLE = 0.1  # Standard deviations by which a member must follow, for each of its subject's.
MOST_MEMBERS_NAMED = 16
# The most by which a member's rise may differ from its subject's, as a share.
EQUAL, ABOUT_EQUAL = 0.005, 0.1


def rises_together(words: Words, claim: Claim) -> bool:
    """Whether the claim stands for a whole block or group, and all the members move the same way."""
    if claim.is_block:
        return all(weight > 0 for weight in claim.weights.values())
    group = words.record.groups[claim.group or 0]
    all_numbers = all(words.record.terms[member].kind == "number" for member in group.members)
    one_kept = len(group.members) - len(group.set_aside) == 1
    return all_numbers and one_kept and all(claim.weights.get(member, 0.0) > 0 for member in group.members)


def block_rows(words: Words, claim: Claim, with_step: bool) -> str:
    """Such as "a typical step higher on all three of a, b and c". It completes "rows that are"."""
    rising = [name for name, weight in claim.weights.items() if weight > 0]
    falling = [name for name, weight in claim.weights.items() if weight < 0]
    sides = [
        f"{way} on {_every(words, names)}" for way, names in (("higher", rising), ("lower", falling)) if names
    ]
    comma = "," if len(sides) > 1 and len(claim.weights) > 2 else ""
    text = f"{comma} and ".join(sides)
    if with_step:
        text = f"a {step_word(words.record)} {text}{_example_step(words, claim)}"
    return text + comma


def _every(words: Words, coefficients: Sequence[str]) -> str:
    names = name_list(map(words.coefficient, coefficients), MOST_MEMBERS_NAMED)
    if len(coefficients) > 2:
        return f"all {in_words(len(coefficients))} of {names}"
    return f"both {names}" if len(coefficients) == 2 else names


def _example_step(words: Words, claim: Claim) -> str:
    """What a typical step is for one member, by preference one that has a unit."""
    labels = {name: words.record.coefficients[name].label for name in claim.weights}
    name = next((name for name, label in labels.items() if words.unit(label)), next(iter(labels)))
    amount = words.names.difference(labels[name], figures.significant(abs(claim.weights[name]), 2))
    return f" (for {words.coefficient(name)}, that is {amount})"


def who_is_responsible(words: Words, claim: Claim) -> str:
    """A sentence to follow a block's, if none of its members can be quoted alone."""
    if any(each.verdict.stands for each in words.separate if each.about[0] in claim.about):
        return ""
    return f"The data cannot say which of the {in_words(len(claim.about))} is responsible."


def common_rise(words: Words, claim: Claim) -> str:
    """Such as "a rise of 1 unit in both a and b", if a group's members are alike and rise by as much."""
    members = words.record.groups[claim.group or 0].members
    if not (claim.coefficient and rises_together(words, claim) and are_plain(words, list(members))):
        return ""
    apart = max(abs(claim.weights[member] - 1) for member in members)
    if apart > ABOUT_EQUAL or len({words.unit(member) for member in members}) > 1:
        return ""
    about = "about " if apart > EQUAL else ""
    return f"a rise of {about}{words.step(claim.coefficient).amount} in {_every(words, members)}"


def followers(words: Words, claim: Claim) -> str:
    """Such as "with b rising and c falling in step": how the members set aside move with the subject."""
    group = words.record.groups[claim.group or 0]
    shifts = _noticeable_weights(words.record, claim, group)
    moves = []
    for verb, sign in (("rising", 1), ("falling", -1)):
        if members := [member for member, weight in shifts.items() if weight * sign > 0]:
            moves.append(f"{words.terms(members, MOST_MEMBERS_NAMED)} {verb}")
    if moves:
        return f"with {joined(moves)} in step"
    return f"counting the differences in {words.terms(group.set_aside, most=3)} that go with it"


def _noticeable_weights(record: Record, claim: Claim, group: Group) -> dict[str, float]:
    """How far each member set aside moves for a unit of the subject, where that is worth saying."""
    if not claim.coefficient:
        return {}
    subject_spread = record.coefficients[claim.coefficient].spread or 0.0
    weights = {}
    for member in group.set_aside:
        if record.terms[member].kind not in ("number", "flag"):
            continue
        weight = claim.weights.get(member, 0.0)
        member_spread = record.coefficients[member].spread or 0.0
        if abs(weight) * subject_spread > NOTICEABLE * member_spread:
            weights[member] = weight
    return weights

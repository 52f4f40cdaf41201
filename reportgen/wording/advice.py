"""What to do about a group, in one sentence that suits the way in which its members are tied."""

from collections.abc import Iterable

from reportgen.phrases import agree, listed
from reportgen.record.groups import Group, MemberBlock
from reportgen.wording.controls import control_names
from reportgen.wording.standing import MOST_NAMED
from reportgen.wording.tie_kinds import Tie, clock_member, fixing_category, lagged_series, tie_of
from reportgen.wording.words import Words


def group_advice(words: Words, index: int) -> str:
    """For the record's group at this index. It is complete in itself, so it can stand on page one."""
    group = words.record.groups[index]
    own = [claim for claim in words.separate if claim.about[0] in group.members]
    blurred = [claim for claim in own if any(map(words.is_blurred, claim.about))]
    if blurred and all(claim.verdict.stands for claim in blurred):
        names = listed(map(words.input_of, blurred), MOST_NAMED)
        return f"Nothing needs to change for {names}: the data are enough to outweigh the overlap."
    quotable = any(claim.verdict.stands for claim in words.combined(index))
    return _for_a_known_tie(words, group, quotable) or _for_any_tie(words, group, quotable)


def _names(words: Words, terms: Iterable[str]) -> str:
    return words.terms(terms, MOST_NAMED)


def _for_a_known_tie(words: Words, group: Group, quotable: bool) -> str:
    """`quotable` says that some statement about the members together stands."""
    record, members, aside = words.record, _names(words, group.members), _names(words, group.set_aside)
    match tie_of(record, group):
        case Tie.LAGS:
            lags = _names(words, lagged_series(record, group))
            why = "single lags of a slowly changing series are hard to tell apart"
            if quotable:
                return f"Quote {lags} by their total effect: {why}."
            return f"Use a longer series, or fewer of {lags}: {why}, and their total effect is not firm."
        case Tie.DUMMIES:
            return (
                f"Treat {members} as the levels of one category, and leave the commonest out of the formula"
                " as the one that the others are compared with."
            )
        case Tie.SHARES:
            return (
                f"Leave out one of {members}, which add up to a fixed whole, and read each other coefficient"
                " as the effect of swapping that part for the one left out."
            )
        case Tie.TOTAL:
            return (
                f"Leave out one of {members}: any one is a sum or difference of the rest, so more rows of"
                " this kind cannot tell them apart."
            )
        case Tie.CONVERSION:
            return f"Drop {aside}: {members} are one measurement on two scales, so nothing is lost."
        case Tie.CATEGORIES:
            return _for_categories(words, group)
        case Tie.SET_BY_CATEGORY:
            return _for_a_fixing_category(words, group)
        case Tie.TREND:
            clock = str(clock_member(record, group))
            return (
                f"Refit on the changes from one period to the next in"
                f" {_names(words, [name for name in group.members if name != clock])}, since their levels"
                f" drift with {words.term(clock)}."
            )
    return ""


def _for_categories(words: Words, group: Group) -> str:
    coarse = _names(words, group.set_aside)
    fine = _names(words, [name for name in group.members if name not in group.set_aside])
    return (
        f"Choose between {fine} and {coarse}: keep {fine} to allow for both, or {coarse} alone to compare"
        " its levels."
    )


def _for_a_fixing_category(words: Words, group: Group) -> str:
    category = str(fixing_category(words.record, group))
    tied = [name for name, partners in group.partners.items() if category in partners]
    standing = {claim.about[0] for claim in words.separate if claim.verdict.stands}
    blurred = [name for name in tied if name not in standing] or tied
    fixed, name = _names(words, blurred), words.term(category)
    if all(group.partners[each] == (category,) for each in blurred):
        varies = agree(len(blurred), "it hardly varies", "they hardly vary")
        why = f"among rows with the same {name}, {varies}"
    else:
        follows = agree(len(blurred), "it largely follows", "they largely follow")
        why = f"{follows} from {name} and other inputs"
    return (
        f"Decide whether the model needs {fixed} as well as {name}: {why}. If {name} is only there"
        " to be adjusted for, say so with the option --controls."
    )


def _for_any_tie(words: Words, group: Group, quotable: bool) -> str:
    record, members = words.record, _names(words, group.members)
    if group.exact:
        return f"Drop {_names(words, exact_members(group))}, which the other inputs determine exactly."
    if tie_of(record, group) is Tie.NEAR_COPIES:
        return (
            f"Ask the data’s owner whether {members} are one measurement recorded twice and, if so, drop one."
        )
    if any(control.role != "stated" for control in record.controls.terms):
        return (
            f"Look for rows in which {members} change at different times: they move as one even after"
            f" allowing for {control_names(words)}, so more rows like these can hardly part them."
        )
    if record.structure.time and record.structure.panel is None and record.structure.units is None:
        return (
            f"Check whether {members} merely drift together over time, by refitting on their changes from one"
            " period to the next."
        )
    if group.blocks:
        return _for_a_block(words, max(group.blocks, key=lambda each: len(each.members)), quotable)
    return (
        f"Ask the data’s owner whether a rule ties {members} together, or only this sample: more rows can"
        " help only in the second case."
    )


def _for_a_block(words: Words, block: MemberBlock, quotable: bool) -> str:
    """An average would hide a member whose own effect shows, so it is advised only if none does."""
    standing = [claim.about[0] for claim in words.separate if claim.verdict.stands]
    alone = [name for name in block.members if name in standing]
    rest = [name for name in block.members if name not in standing]
    if alone and rest:
        how = f"only together with {agree(len(alone), 'it', 'them')}" if quotable else "not at all"
        first, second = _names(words, alone), _names(words, rest)
        return f"Quote {first} with the other inputs held fixed, and {second} {how}."
    together = "quote them together, or " if quotable else ""
    members = _names(words, block.members)
    return f"Treat {members} as measures of one thing: {together}use one of them or their average."


def exact_members(group: Group) -> list[str]:
    """The members that were set aside because an exact relation determines them."""
    relations = [set(members) for members in group.exact_relations]
    return [name for name in group.set_aside if {name, *group.partners.get(name, ())} in relations] or list(
        group.set_aside
    )

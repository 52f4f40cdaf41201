"""Which inputs overlap, in a clause."""

from collections.abc import Sequence

from reportgen.phrases import agree, counted
from reportgen.record.base import Status
from reportgen.record.checks import ExactDependency, VarianceInflation
from reportgen.wording.controls import control_names
from reportgen.wording.groups import is_wholly_exact
from reportgen.wording.name_lists import name_list
from reportgen.wording.no_rows import UNMEASURED_OVERLAP
from reportgen.wording.standing import named
from reportgen.wording.tie_kinds import are_near_copies
from reportgen.wording.words import Words

MOST_TIES = 3


def ties(words: Words, indices: Sequence[int] | None = None) -> str:
    """Such as "a and b move together; and c and d are near copies", for these groups or for all."""
    if indices is None:
        indices = range(len(words.record.groups))
    clauses = [clause for index in indices for clause in _ties_in_group(words, index)]
    if len(clauses) > MOST_TIES:
        rest = counted(len(clauses) - MOST_TIES + 1, "further set")
        clauses = [*clauses[: MOST_TIES - 1], f"{rest} of inputs overlap"]
    if len(clauses) == 1:
        return clauses[0]
    return f"{'; '.join(clauses[:-1])}; and {clauses[-1]}"


def other_ties(words: Words, told: Sequence[int]) -> list[str]:
    """A sentence on the groups other than those at these indices, if there are any."""
    others = [index for index in range(len(words.record.groups)) if index not in told]
    return [f"Also, {ties(words, others)}."] if others else []


def _ties_in_group(words: Words, index: int) -> list[str]:
    """A clause for each set of inputs in the group at this index."""
    group = words.record.groups[index]
    members = named(map(words.term, group.members))
    if is_wholly_exact(group):
        return [f"{named(map(words.term, each))} are tied exactly" for each in group.exact_relations]
    if are_near_copies(group):
        return [f"{members} are near copies"]
    if not group.blocks:
        follows = [
            f"{words.term(name)} largely follows from {named(map(words.term, partners))}"
            for name, partners in group.partners.items()
            if partners
        ]
        return follows if 0 < len(follows) < MOST_TIES else [f"{members} carry much the same information"]
    clauses = [f"{named(map(words.term, block.members))} move together" for block in group.blocks]
    in_blocks = {name for block in group.blocks for name in block.members}
    if rest := [words.term(name) for name in group.members if name not in in_blocks]:
        clauses[-1] += f", and partly with {named(rest)}"
    return clauses


def _columns_without_estimates(words: Words, check: ExactDependency) -> str:
    if not check.constants:
        return "Some columns follow exactly from others, so they have no estimate."
    count, names = len(check.constants), name_list(map(words.name, check.constants), most=3)
    return f"There is no estimate for {names}, which never {agree(count, 'varies', 'vary')}."


def without_groups(words: Words) -> list[str]:
    """What there is to say of overlap in a model that has no group."""
    record = words.record
    exact, inflation = record.check(ExactDependency), record.check(VarianceInflation)
    sentences = []
    if inflation and inflation.reason == "instruments":
        sentences.append(UNMEASURED_OVERLAP)
    elif inflation and inflation.status is Status.REVIEW:
        names = named(words.term(each.term) for each in inflation.terms if each.status is Status.REVIEW)
        sentences.append(
            f"No inputs move together closely, though the rest between them largely fix {names}."
        )
    elif record.controls.terms:
        sentences.append(f"After allowing for {control_names(words)}, no inputs overlap enough to matter.")
    elif len(record.terms) > 1:
        sentences.append(
            "Overlap is no concern: no inputs move together closely enough to blur their effects."
        )
    if record.model.empty_cells:
        sentences.append(
            f"There are no rows with {words.cells(record.model.empty_cells)}, so that has no estimate."
        )
    elif exact and exact.status is Status.FAIL:
        sentences.append(_columns_without_estimates(words, exact))
    return sentences

"""One entry for each input, which gathers all that the report says of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportgen.record.base import Status
from reportgen.record.checks import (
    ConditionIndices,
    PairCorrelation,
    RefitStability,
    SignFlip,
    SoloVsJoint,
    VarianceInflation,
)
from reportgen.wording import anchors, figures
from reportgen.wording.appendix import coefficient_table, graded_vif
from reportgen.wording.checks import CheckText
from reportgen.wording.claim_table import ClaimRow, ClaimTable, group_link, input_name
from reportgen.wording.findings.base import Finding
from reportgen.wording.standing import inputs_of
from reportgen.wording.tables import VERDICTS, Link, TextTable
from reportgen.wording.words import RARE_LEVEL, Words


@dataclass(frozen=True)
class InputEntry:
    """What is said of one input."""

    name: str
    anchor: str
    overlap: str
    claims: Sequence[ClaimRow]
    coefficients: TextTable | None
    see_also: Sequence[Link]  # Its group, the checks that flag it, and its findings.


def input_entries(
    words: Words, claims: ClaimTable, checks: Sequence[CheckText], findings: Sequence[Finding]
) -> list[InputEntry]:
    """An entry for each input, and for each product of inputs, in the model's order."""
    record = words.record
    terms_at = defaultdict(list)
    for term in record.terms:
        terms_at[anchors.of_term(record, term)].append(term)
    rows = {row.number: row for row in (*claims.rows, *claims.more_rows)}
    links = list(_links(words, checks, findings))
    entries = []
    for anchor, terms in terms_at.items():
        own_claims = [claim for claim in record.claims if not set(terms).isdisjoint(claim.about)]
        entries.append(
            InputEntry(
                name=input_name(words, terms[0]),
                anchor=anchor,
                overlap=_overlap(words, terms),
                claims=[rows[words.number(claim)] for claim in own_claims],
                coefficients=_coefficients(words, terms),
                see_also=list(dict.fromkeys(link for term, link in links if term in terms)),
            )
        )
    return entries


def inputs_by_verdict(words: Words) -> list[tuple[str, str]]:
    """The word for each verdict, best first, and a list of the inputs whose own claim has it."""
    claims = {
        word: [each for each in words.separate if each.verdict is verdict]
        for verdict, word in VERDICTS.items()
    }
    return [(word, inputs_of(words, having)) for word, having in claims.items() if having]


def _coefficients(words: Words, terms: Sequence[str]) -> TextTable | None:
    """One that compares a rare level could point to a person, so only the appendix has it."""
    if terms[0] in words.record.controls:
        return None
    names = {
        name: words.coefficient(name)
        for name, coefficient in words.record.coefficients.items()
        if coefficient.term in terms and RARE_LEVEL not in words.without_rare_levels(coefficient.label)
    }
    return coefficient_table(words, names)


def _links(
    words: Words, checks: Sequence[CheckText], findings: Sequence[Finding]
) -> Iterator[tuple[str, Link]]:
    """Each place elsewhere in the report that is about a term, with that term."""
    for index, group in enumerate(words.record.groups):
        for term in group.members:
            yield term, group_link(index)
    for check in checks:
        for term in _flagged_terms(words, check.id):
            yield term, Link(check.title, anchors.of_check(check.id))
    for finding in findings:
        for term in finding.terms:
            yield term, Link(f"Finding {finding.number}", anchors.of_finding(finding.number))


def _flagged_terms(words: Words, check_id: str) -> Sequence[str]:
    check = words.record.checks[check_id]
    if not check.status.severity:
        return []
    match check:
        case PairCorrelation():
            return [term for pair in check.pairs if pair.status.severity for term in pair.terms]
        case VarianceInflation():
            return [each.term for each in check.terms if each.status.severity]
        case ConditionIndices():
            return check.terms
        case SoloVsJoint():
            coefficients = [gap.coefficient for gap in check.gaps if gap.status.severity]
        case SignFlip():
            coefficients = [flip.coefficient for flip in check.flips if flip.status.severity]
        case RefitStability():
            coefficients = [change.coefficient for change in check.changes if change.status.severity]
        case _:
            return []
    return [words.record.coefficients[name].term or "" for name in coefficients]


def _overlap(words: Words, terms: Sequence[str]) -> str:
    """A sentence on the term that overlaps most."""
    controls = words.record.controls
    if terms[0] in controls.absorbed:
        return "The controls determine it, so it has no claim of its own."
    if terms[0] in controls:
        return "It is a control: the model only adjusts for it."
    graded = [each for each in map(words.inflation, terms) if each and each.status is not Status.NOT_ASSESSED]
    if not graded:
        return ""
    if any(each.graded is None for each in graded):
        return "The other inputs determine it, or a part of it, exactly."
    worst = max(graded, key=lambda each: each.graded or 0.0)
    share = figures.near_one(worst.r_squared)
    return f"Its VIF is {graded_vif(words, worst.term)}: its R² on the other inputs is {share}."

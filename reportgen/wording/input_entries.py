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
from reportgen.record.model import Coefficient
from reportgen.wording import anchors, figures
from reportgen.wording.appendix import coefficient_table, graded_vif
from reportgen.wording.checks import CheckText
from reportgen.wording.claim_table import ClaimRow, ClaimTable, group_link
from reportgen.wording.findings.base import Finding
from reportgen.wording.standing import inputs_of
from reportgen.wording.tables import VERDICTS, Link, TextTable
from reportgen.wording.words import RARE_LEVEL, Words


@dataclass(frozen=True)
class InputEntry:
    """What is said of one term."""

    name: str
    anchor: str
    overlap: str
    claims: Sequence[ClaimRow]
    coefficients: TextTable | None
    see_also: Sequence[Link]  # Its group, the checks that flag it, and its findings.


def input_entries(
    words: Words, claims: ClaimTable, checks: Sequence[CheckText], findings: Sequence[Finding]
) -> list[InputEntry]:
    """An entry for each term, in the model's order."""
    record = words.record
    rows = {row.number: row for row in (*claims.rows, *claims.more_rows)}
    claims_on, links_from = defaultdict(list), defaultdict(list)
    coefficients_of: dict[str | None, dict[str, str]] = defaultdict(dict)
    for claim in record.claims:
        for term in claim.about:
            claims_on[term].append(rows[words.number(claim)])
    for name, coefficient in record.coefficients.items():
        if not _compares_rare_level(words, coefficient):
            coefficients_of[coefficient.term][name] = words.coefficient(name)
    for term, link in _links(words, checks, findings):
        links_from[term].append(link)
    return [
        InputEntry(
            name=words.term(term),
            anchor=anchors.of_term(record, term),
            overlap=_overlap(words, term),
            claims=claims_on[term],
            coefficients=coefficient_table(words, coefficients_of[term]),
            see_also=list(dict.fromkeys(links_from[term])),
        )
        for term in record.terms
    ]


def inputs_by_verdict(words: Words) -> list[tuple[str, str]]:
    """The word for each verdict, best first, and a list of the inputs whose own claim has it."""
    claims = {
        word: [each for each in words.separate if each.verdict is verdict]
        for verdict, word in VERDICTS.items()
    }
    return [(word, inputs_of(words, having)) for word, having in claims.items() if having]


def _compares_rare_level(words: Words, coefficient: Coefficient) -> bool:
    """Such a coefficient could point to a person, so only the appendix has it."""
    return RARE_LEVEL in words.without_rare_levels(coefficient.label)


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


def _overlap(words: Words, term: str) -> str:
    inflation = words.inflation(term)
    if inflation is None or inflation.status is Status.NOT_ASSESSED:
        return ""
    if inflation.graded is None or inflation.r_squared is None:
        return "The other inputs determine it, or a part of it, exactly."
    share = figures.near_one(inflation.r_squared)
    return f"Its VIF is {graded_vif(words, term)}: its R² on the other inputs is {share}."

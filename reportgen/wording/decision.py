"""Page one: the decision, cut to what one page can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from reportgen.phrases import counted
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording.cautions import cautions
from reportgen.wording.claims import ClaimText, describe
from reportgen.wording.conclusion import conclusion
from reportgen.wording.findings import next_steps
from reportgen.wording.findings.base import Finding
from reportgen.wording.importance import adds_little, by_importance
from reportgen.wording.page_room import room_before_claims, room_for_claim
from reportgen.wording.words import Words

PAGE_LINES = 39  # Lines of claim text that fit beside the fixed parts of the page.
MOST_STEPS = 3
FORMULA_ON_PAGE_ONE = 200  # Characters. A longer formula is given whole in the appendix.
START_OF_LONG_FORMULA = 180
# Written out, because the names that `datetime` gives follow the machine's locale.
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]


@dataclass(frozen=True)
class Decision:
    """The text of page one. Each field that ends in `_more` counts what there was no room for."""

    kind: str
    title: str
    subject: str  # The title, where it must stand without the page.
    formula: str
    facts: Sequence[tuple[str, str]]
    conclusion: str
    cautions: Sequence[str]
    can_say: Sequence[ClaimText]
    can_say_more: int
    cannot_say: Sequence[ClaimText]
    cannot_say_more: int
    reading: str  # How to read the statements.
    steps: Sequence[str]
    steps_more: int
    lines: float  # An estimate of the room that all this takes.


def decide(words: Words, findings: Sequence[Finding], room: float = PAGE_LINES) -> Decision:
    """Page one, with as many claims as fit in `room` lines."""
    record = words.record
    kind = "Multicollinearity audit" if record.fit else "Multicollinearity screen"
    title = _title(words)
    formula = _short_formula(words)
    facts = _facts(words)
    opening = " ".join(conclusion(words))
    warnings = list(cautions(words))
    steps = next_steps(words, findings)
    used = room_before_claims(
        record,
        title=title,
        formula=formula,
        facts=facts,
        conclusion=opening,
        cautions=warnings,
        steps=steps[:MOST_STEPS],
    )

    ranked = by_importance(words)
    supported = [claim for claim in ranked if claim.verdict is Verdict.SUPPORTED]
    unsupported = [claim for claim in ranked if claim.verdict is not Verdict.SUPPORTED]
    can_say: list[ClaimText] = []
    cannot_say: list[ClaimText] = []
    for claim in _in_turn(unsupported, supported):
        side = can_say if claim.verdict is Verdict.SUPPORTED else cannot_say
        if side and adds_little(words, claim):
            continue
        text = describe(words, claim)
        needed = room_for_claim(text)
        if used + needed > room:
            break
        used += needed
        side.append(text)

    return Decision(
        kind=kind,
        title=title,
        subject=record.presentation.title or f"{kind}: {title}",
        formula=formula,
        facts=facts,
        conclusion=opening,
        cautions=warnings,
        can_say=_by_number(can_say),
        can_say_more=len(supported) - len(can_say),
        cannot_say=_by_number(cannot_say),
        cannot_say_more=len(unsupported) - len(cannot_say),
        reading=_how_to_read(words),
        steps=steps[:MOST_STEPS],
        steps_more=len(steps[MOST_STEPS:]),
        lines=used,
    )


def date(words: Words) -> str:
    """The day of the audit, such as "3 May 2024"."""
    created = datetime.fromisoformat(words.record.provenance.created)
    return f"{created.day} {MONTHS[created.month - 1]} {created.year}"


def model_kind(words: Words) -> str:
    """The kind of fit with its event, weights and errors, such as "Least squares; HC3 errors"."""
    model, options = words.record.model, words.record.options
    if model.outcome is None:
        return "None: inputs only"
    parts = [model.scale.model]
    if model.event:
        parts.append(f"event: {model.outcome} = {model.event}")
    if options.weights:
        parts.append(f"weighted by {options.weights}")
    covariance, _, detail = model.covariance.partition(":")
    if covariance == "cluster":
        parts.append(f"errors clustered by {detail} ({model.clusters or 0:,} clusters)")
    elif covariance == "HAC":
        parts.append(f"HAC errors, {detail} lags")
    elif covariance != "classical":
        parts.append(f"{covariance} errors")
    return "; ".join(parts)


def _in_turn(unsupported: list[Claim], supported: list[Claim]) -> list[Claim]:
    """The order in which claims get room: one from each side, every stated one, then each side in turn."""
    leading = _alternating(unsupported[:1], supported[:1])
    rest = _alternating(unsupported[1:], supported[1:])
    return _stated_first(leading) + _stated_first(rest)


def _alternating(first: list[Claim], second: list[Claim]) -> list[Claim]:
    return [claim for pair in zip_longest(first, second) for claim in pair if claim is not None]


def _stated_first(claims: list[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: claim.kind != "stated")


def _by_number(claims: list[ClaimText]) -> list[ClaimText]:
    return sorted(claims, key=lambda claim: int(claim.number.removeprefix("C")))


def _title(words: Words) -> str:
    presentation = words.record.presentation
    default = f"Model of {words.outcome}" if words.outcome else "Inputs before any fit"
    return presentation.title or presentation.model_name or default


def _short_formula(words: Words) -> str:
    formula = words.record.model.formula
    if len(formula) <= FORMULA_ON_PAGE_ONE:
        return formula
    start = formula[:START_OF_LONG_FORMULA]
    whole_terms, _, _ = start.rpartition(" + ")
    return f"{whole_terms or start} + … ({counted(len(words.record.terms), 'term')} in all)"


def _facts(words: Words) -> list[tuple[str, str]]:
    record, presentation, rows = words.record, words.record.presentation, words.record.rows
    data = counted(rows.used, "row")
    if rows.observations != rows.used:
        data += f" for {rows.observations:,} observations"
    if rows.dropped:
        data += f", {rows.dropped:,} dropped"
    facts = {
        "Model": presentation.model_name if presentation.title else None,  # Otherwise it is the title.
        "Version": presentation.model_version,
        "Fit": model_kind(words),
        "Data": f"{data}, {counted(len(record.terms), 'term')}",
        "Author": presentation.author,
        "Date": date(words),
    }
    return [(name, value) for name, value in facts.items() if value]


def _how_to_read(words: Words) -> str:
    claims = words.record.claims
    sentences = []
    if words.several_inputs:
        any_combined = any(claim.kind == "combined" for claim in claims)
        exception = ", except those that it names as moving or free" if any_combined else ""
        sentences.append(f"Each statement holds the other inputs fixed{exception}.")
    sentences.append("None shows cause." if len(claims) > 1 else "This does not show cause.")
    if any(claim.verdict is Verdict.NOT_ESTABLISHED for claim in claims):
        sentences.append("“Not established” does not mean “no effect”.")
    return " ".join(sentences)

"""Page one: the decision, cut to what one page can hold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.wording.cautions import cautions
from reportgen.wording.claims import ClaimText, adds_little, by_importance, describe
from reportgen.wording.conclusion import conclusion
from reportgen.wording.findings import Finding
from reportgen.wording.measure import text_width
from reportgen.wording.words import Words

PAGE_LINES = 40  # Lines of claim text that fit beside the fixed parts of the page.
MOST_STEPS = 3
FORMULA_ON_PAGE_ONE = 200  # Characters.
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


def title(words: Words) -> str:
    shown = words.record.presentation
    return (
        shown.title
        or shown.model_name
        or (f"Model of {words.outcome}" if words.outcome else "Inputs before any fit")
    )


def date(words: Words) -> str:
    created = datetime.fromisoformat(words.record.provenance.created)
    return f"{created.day} {MONTHS[created.month - 1]} {created.year}"


def decide(words: Words, findings: Sequence[Finding], room: float = PAGE_LINES) -> Decision:
    record, formula = words.record, _short_formula(words)
    sentences, warnings, facts = " ".join(conclusion(words)), list(cautions(words)), _facts(words)
    steps = _steps(words, findings)
    used = 1.28 * _lines([sentences], 11.5, 450) + 2 * (
        _lines([title(words)], 22, 470 - 130 * bool(record.presentation.logo)) - 1
    )
    used += (
        1.1 * _lines([formula], 10, 476)
        + 1.2 * _lines(warnings, 9.5, 450)
        + _lines(steps[:MOST_STEPS], 9.5, 460)
    )
    used += _lines(["".join(value for _, value in facts)], 9, 380) + 1.3 * (len(record.checks) > 8)

    ordered = by_importance(words)
    sides = [
        [claim for claim in ordered if (claim.verdict is Verdict.SUPPORTED) is wanted]
        for wanted in (True, False)
    ]
    shown: tuple[list[ClaimText], list[ClaimText]] = ([], [])
    # One from each side, then every stated claim, then each side in turn.
    queue = [
        (k > 0, claim.kind != "stated", k, -side, claim)
        for side, claims in enumerate(sides)
        for k, claim in enumerate(claims)
    ]
    for *_, negated_side, claim in sorted(queue, key=lambda entry: entry[:4]):
        if shown[-negated_side] and adds_little(words, claim):
            continue
        text = describe(words, claim)
        details = [text.quotation and f"The author writes: {text.quotation}", f"{text.figures} {text.reason}"]
        needs = 1.1 * _lines([text.statement], 10, 368) + _lines(details, 9, 450) + 0.5
        if used + needs > room:
            break
        used += needs
        shown[-negated_side].append(text)
    kind = f"Multicollinearity {'audit' if record.fit else 'screen'}"
    return Decision(
        kind,
        title(words),
        record.presentation.title or f"{kind}: {title(words)}",
        formula,
        facts,
        sentences,
        warnings,
        _in_order(shown[0]),
        len(sides[0]) - len(shown[0]),
        _in_order(shown[1]),
        len(sides[1]) - len(shown[1]),
        _reading(words),
        steps[:MOST_STEPS],
        len(steps[MOST_STEPS:]),
        used,
    )


def _in_order(claims: Iterable[ClaimText]) -> list[ClaimText]:
    return sorted(claims, key=lambda claim: int(claim.number[1:]))


def _lines(texts: Iterable[str], size: float, width: float) -> int:
    return sum(math.ceil(text_width(text, size) / width) for text in texts)


def _short_formula(words: Words) -> str:
    formula = words.record.model.formula
    if len(formula) <= FORMULA_ON_PAGE_ONE:
        return formula
    start = formula[:180].rpartition(" + ")[0] or formula[:180]
    return f"{start} + … ({counted(len(words.record.terms), 'term')} in all)"


def model_kind(words: Words) -> str:
    model, options = words.record.model, words.record.options
    if model.outcome is None:
        return "None: inputs only"
    name, _, detail = model.covariance.partition(":")
    errors = {
        "classical": "",
        "cluster": f"errors clustered by {detail} ({model.clusters or 0:,} clusters)",
        "HAC": f"HAC errors, {detail} lags",
    }
    details = [
        f"event: {model.outcome} = {model.event}" if model.event else "",
        f"weighted by {options.weights}" if options.weights else "",
        errors.get(name, f"{name} errors"),
    ]
    return "; ".join(filter(None, [model.scale.model, *details]))


def _facts(words: Words) -> list[tuple[str, str]]:
    record, shown, rows = words.record, words.record.presentation, words.record.rows
    data = counted(rows.used, "row")
    data += f" for {rows.observations:,} observations" if rows.observations != rows.used else ""
    data += f", {rows.dropped:,} dropped" if rows.dropped else ""
    named = shown.model_name if shown.title else None
    facts = {
        "Model": named,
        "Version": shown.model_version,
        "Fit": model_kind(words),
        "Data": f"{data}, {counted(len(record.terms), 'term')}",
        "Author": shown.author,
        "Date": date(words),
    }
    return [(name, value) for name, value in facts.items() if value]


def _reading(words: Words) -> str:
    record = words.record
    fixed = ""
    if words.several_inputs:
        combined = any(claim.kind == "combined" for claim in record.claims)
        fixed = (
            "Each statement holds the other inputs"
            f" fixed{', except those that it names as moving or free' if combined else ''}. "
        )
    unsettled = any(claim.verdict is Verdict.NOT_ESTABLISHED for claim in record.claims)
    cause = "None shows cause." if len(record.claims) > 1 else "This does not show cause."
    return fixed + cause + " “Not established” does not mean “no effect”." * unsettled


def _steps(words: Words, findings: Sequence[Finding]) -> list[str]:
    stated = [
        words.number(c)
        for c in words.record.claims
        if c.kind == "stated" and c.verdict is not Verdict.SUPPORTED
    ]
    steps: list[str] = []
    for finding in findings:
        about_stated = len(stated) > 1 and finding.claim in stated
        step = f"Reword or withdraw {listed(stated, 8)}." if about_stated else finding.action
        steps += [step] * (step not in steps)
    if steps:
        return steps
    if words.record.fit is None:
        return ["Fit the model, and audit the fit."]
    held = [claim.verdict is Verdict.SUPPORTED for claim in words.record.claims]
    if all(held):
        return ["Nothing needs to change. The statements above can be quoted as they stand."]
    if any(held):
        return ["No change is needed on grounds of overlap. Quote only the supported statements."]
    return [
        "Quote no direction from this fit. Overlap is not the cause:"
        f" {counted(words.record.rows.observations, 'row')} show too little."
    ]

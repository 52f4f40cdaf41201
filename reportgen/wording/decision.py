"""Page one: the decision, the author's claims and the next steps, cut to leave room for the chart."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.phrases import agree, counted
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording import page_room
from reportgen.wording.cautions import CARRIES_DATA, cautions
from reportgen.wording.claims import describe
from reportgen.wording.conclusion import conclusion, readiness
from reportgen.wording.findings.base import Finding
from reportgen.wording.findings.steps import next_steps
from reportgen.wording.heading import facts, title
from reportgen.wording.importance import worth_quoting
from reportgen.wording.standing import failed_reproduction
from reportgen.wording.statements import quotable
from reportgen.wording.tables import Mark
from reportgen.wording.words import Words, is_directed

MOST_QUOTES = 3
MORE_QUOTES = "These are the clearest results. The section on claims has the others that can be quoted."
LONGEST_FORMULA = 200  # Characters. The appendix has a longer one.
# The chart's height, in points. It wants a line for each input and two for each group.
SMALLEST_CHART, LARGEST_CHART = 190.0, 400.0
AROUND_CHART_LINES, CHART_LINE = 95.0, 12.0


@dataclass(frozen=True)
class Ruling:
    """A claim as page one gives it."""

    number: str
    claim: str  # In the author's own words, if there are any.
    detail: str  # Its figures if it holds, and otherwise the reason.
    mark: Mark


@dataclass(frozen=True)
class Decision:
    """The text of page one. The terminal, Markdown, email and a notebook lead with it too."""

    kind: str
    title: str
    subject: str  # The title, where it must stand without the page.
    formula: str
    facts: Sequence[tuple[str, str]]
    byline: str  # The facts in one line.
    mark: Mark  # The decision itself.
    conclusion: str
    cautions: Sequence[str]
    claims: Sequence[Ruling]
    claims_note: str  # On those that there was no room for.
    quotes: Sequence[Ruling]  # Other results that hold, each as a sentence to paste.
    quotes_note: str  # Where the rest of them are, if there are more.
    chart_room: float  # In points.
    steps: Sequence[str]
    reading: str  # How to read the results.
    formula_line: str  # Empty if page one has no room for it.
    claims_heading: str = "The author’s claims"
    quotes_heading: str = "What can be quoted"
    steps_heading: str = "What to do next"


def decide(words: Words, findings: Sequence[Finding], embedded_data: bool, squeeze: float) -> Decision:
    """Page one, for a page that is `squeeze` points shorter than the paper allows.

    The decision and the first step always stand. Then room goes to the least that the chart needs, the
    other steps, the author's claims, the rest of the chart, the formula, and other results.
    """
    record = words.record
    kind = "Multicollinearity audit" if record.fit else "Multicollinearity screen"
    heading, known = title(words), facts(words)
    byline = " · ".join(value for _, value in known)
    why = " ".join(conclusion(words))
    warnings = [*cautions(words), *([CARRIES_DATA] if embedded_data else [])]
    reading = how_to_read(words)

    room = page_room.free_room(record) - squeeze
    room -= page_room.room_for_title(record, heading, byline) + page_room.room_for_conclusion(why, warnings)
    room -= page_room.room_for_note(reading) + page_room.HEADING
    wanted = _room_for_chart(words)
    least = min(wanted, SMALLEST_CHART)

    steps = next_steps(words, findings)
    while len(steps) > 1 and page_room.room_for_list(steps) > (room - least) / 2:
        steps.pop()
    room -= page_room.room_for_list(steps)

    claims, claims_note, used = _authors_claims(words, room - least)
    room -= used
    formula_line = f"Formula: {record.model.formula}"
    if len(formula_line) <= LONGEST_FORMULA and page_room.room_for_note(formula_line) <= room - wanted:
        room -= page_room.room_for_note(formula_line)
    else:
        formula_line = ""
    quotes, quotes_note, used = _quotes(words, steps, room - wanted, room - least)
    room -= used

    return Decision(
        kind=kind,
        title=heading,
        subject=record.presentation.title or f"{kind}: {heading}",
        formula=record.model.formula,
        facts=known,
        byline=byline,
        mark=readiness(words),
        conclusion=why,
        cautions=warnings,
        claims=claims,
        claims_note=claims_note,
        quotes=quotes,
        quotes_note=quotes_note,
        chart_room=room,
        steps=steps,
        reading=reading,
        formula_line=formula_line,
        quotes_heading="What else can be quoted" if claims else Decision.quotes_heading,
    )


def how_to_read(words: Words) -> str:
    """What no result means. It is empty for a screen, which has none."""
    claims = words.record.claims
    if not claims:
        return ""
    sentences = ["No result shows cause."]
    if words.several_inputs:
        sentences.append("Each holds the model’s other inputs fixed.")
    if any(claim.verdict is Verdict.NOT_ESTABLISHED for claim in claims):
        sentences.append("An effect that is not established may still exist.")
    return " ".join(sentences)


def _room_for_chart(words: Words) -> float:
    if not words.separate:
        return 0.0
    lines = len(words.separate) + 2 * len(words.record.groups) + 1
    return min(AROUND_CHART_LINES + CHART_LINE * lines, LARGEST_CHART)


def _authors_claims(words: Words, room: float) -> tuple[list[Ruling], str, float]:
    """As many as fit, in the author's order; a note on the rest; and the room that they take."""
    if not words.stated:
        return [], "", 0.0
    rulings = [_ruling(words, claim) for claim in words.stated]
    heights = [page_room.room_for_claim(each.claim, each.detail) for each in rulings]
    if page_room.HEADING + sum(heights) <= room:
        return rulings, "", page_room.HEADING + sum(heights)

    used = page_room.HEADING + page_room.room_for_note("The note on the rest takes one line.")
    worst_first = sorted(range(len(rulings)), key=lambda at: words.stated[at].verdict.rank)
    shown = []
    for at in worst_first:
        if used + heights[at] > room:
            break
        used += heights[at]
        shown.append(at)
    rest = [words.stated[at] for at in worst_first[len(shown) :]]
    return [rulings[at] for at in sorted(shown)], _note_on_rest(rest), used


def _note_on_rest(claims: Sequence[Claim]) -> str:
    start = f"The section on claims has {counted(len(claims), 'further claim')} of the author’s"
    holding = sum(claim.verdict.stands for claim in claims)
    if holding == len(claims):
        return f"{start}, which {agree(holding, 'holds', 'all hold')}."
    return f"{start}, of which {holding or 'none'} {'hold' if holding > 1 else 'holds'}."


def _ruling(words: Words, claim: Claim) -> Ruling:
    text = describe(words, claim)
    detail = text.short_reason
    if claim.verdict.stands or claim.verdict is Verdict.CONTRADICTED:
        detail = f"{detail} {text.figures}".strip()
    if text.quotation and text.quotable and is_directed(claim):
        detail = text.quotable
    if text.quotation:  # The verdict is on what was tested, which the author's words may not match.
        return Ruling(text.number, f"“{text.quotation}”", f"Tested as {text.typed}. {detail}", text.mark)
    return Ruling(text.number, text.statement, detail, text.mark)


def _quotes(words: Words, steps: Sequence[str], spare: float, most: float) -> tuple[list[Ruling], str, float]:
    """The strongest results that no step quotes; a note on the rest; and the room that they take.

    They take `spare` room, but the first may take `most`.
    """
    if failed_reproduction(words):
        return [], "", 0.0
    quotes: list[Ruling] = []
    used, for_note = 0.0, page_room.room_for_note(MORE_QUOTES)
    for claim in worth_quoting(words):
        sentence = quotable(words, claim)
        if any(sentence in step for step in steps):
            continue
        needed = page_room.HEADING + page_room.room_for_list([*(each.claim for each in quotes), sentence])
        allowed = spare if quotes or words.stated else most
        if needed + for_note > allowed or len(quotes) == MOST_QUOTES:
            return (quotes, MORE_QUOTES, used + for_note) if quotes else ([], "", 0.0)
        quotes.append(Ruling(words.number(claim), sentence, "", Mark.of(claim.verdict)))
        used = needed
    return quotes, "", used

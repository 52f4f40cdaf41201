"""What a model only adjusts for, and what that leaves of its other inputs."""

from reportgen.phrases import agree, listed
from reportgen.record.claims import Claim
from reportgen.record.controls import Control
from reportgen.wording import anchors, figures
from reportgen.wording.standing import MOST_NAMED
from reportgen.wording.tables import Link, Row, TextTable
from reportgen.wording.words import Words

LARGE_SHARE = 0.8  # Controls that take this much of an input blur it as much as a VIF of 5 would.
MOST_SINGLE = 4  # With more that the user named, they share one sentence.
MOST_ROWS = 8


def control_names(words: Words, most: int = 4) -> str:
    """Such as "state and year". It is empty if the model has no controls."""
    return listed(dict.fromkeys(_name(words, each) for each in words.record.controls.terms), most)


def control_sentences(words: Words) -> list[str]:
    """A line for each control, and then what they do to the other inputs. It is empty if there are none."""
    controls = words.record.controls.terms
    if not controls:
        return []
    stated = [each for each in controls if each.role == "stated"]
    if len(stated) <= MOST_SINGLE:
        lines = [_describe(words, each) for each in controls]
    else:
        lines = [_describe(words, each) for each in controls if each.role != "stated"]
        names = listed((_name(words, each) for each in stated), MOST_NAMED)
        lines.append(f"The model only adjusts for {names}, as the options say.")
    they_are = agree(len(controls), "It is a control", "These are controls")
    them = agree(len(controls), "it", "them")
    lines.append(
        f"{they_are}: the report makes no claim of its own about {them}, and measures the other inputs’"
        f" overlap after allowing for {them}."
    )
    return [*lines, *filter(None, [absorbed_inputs(words), largely_absorbed(words)])]


def absorbed_inputs(words: Words) -> str:
    """A sentence that names the inputs of which the controls leave nothing, if there are any."""
    absorbed = words.record.controls.absorbed
    if not absorbed:
        return ""
    count = len(absorbed)
    text = (
        f"Once {control_names(words)} {_are(words)} known, {words.terms(absorbed, MOST_NAMED)}"
        f" {agree(count, 'is', 'are')} fixed too, so the model can say nothing of"
        f" {agree(count, 'it', 'them')} alone."
    )
    if products := _products_of(words, absorbed):
        text += f" It can still judge {words.terms(products)}."
    return text


def absorbed_and_unclaimed(words: Words) -> list[str]:
    """The absorbed inputs but those that the author makes a claim about, whose verdict says as much."""
    claimed = {term for claim in words.stated for term in claim.about}
    return [term for term in words.record.controls.absorbed if term not in claimed]


def absorbed_reason(words: Words, claim: Claim) -> str:
    """Why the claim has little or nothing to rest on, if it is the controls that take it away."""
    controls = words.record.controls
    if claim.kind == "prediction" or not claim.about:
        return ""
    if absorbed := [term for term in claim.about if term in controls.absorbed]:
        return (
            f"Once {control_names(words)} {_are(words)} known, {words.terms(absorbed)}"
            f" {agree(len(absorbed), 'is', 'are')} fixed too."
        )
    share = min(controls.shares.get(term, 0.0) for term in claim.about)
    if share < LARGE_SHARE:
        return ""
    at_least = "at least " if len(claim.about) > 1 else ""
    return (
        f"Allowing for {control_names(words)} takes {at_least}{figures.percent(share)} of the variation in"
        f" {words.terms(claim.about, most=3)}, which leaves little to go on."
    )


def shares_table(words: Words) -> TextTable | None:
    """How much of each input the controls take, with the most first."""
    record = words.record
    shares = record.controls.shares
    rows: list[Row] = []
    for term in sorted(shares, key=lambda name: -shares[name]):
        if term not in record.terms or term in record.controls.absorbed:
            continue
        inflation = words.inflation(term)
        graded = figures.significant(inflation.graded, 2) if inflation else figures.NONE
        link = Link(words.term(term), anchors.of_term(record, term))
        rows.append([link, figures.percent(shares[term]), graded])
    if not rows:
        return None
    headings = ["Input", "Share of its variation taken", "VIF in what is left"]
    caption = f"What allowing for {control_names(words)} leaves of each input"
    return TextTable("tnn", headings, rows[:MOST_ROWS], caption, more_rows=rows[MOST_ROWS:])


def _name(words: Words, control: Control) -> str:
    return words.term(control.name)


def _are(words: Words) -> str:
    return agree(len(words.record.controls.terms), "is", "are")


def _describe(words: Words, control: Control) -> str:
    name = _name(words, control)
    if control.role == "stated":
        return f"The model only adjusts for {name}, as the options say."
    if control.levels is None:
        return f"The model only adjusts for {name}, which goes with the rows’ {control.role}."
    if control.role == "absorbed":
        return f"The model absorbs {name}: each of its {control.levels:,} values has a baseline of its own."
    return (
        f"The column {name} names the rows’ {control.levels:,} {control.role}, and each has its own baseline."
    )


def largely_absorbed(words: Words) -> str:
    """A sentence on the inputs of which the controls leave little, if there are any."""
    controls = words.record.controls
    shares = {name: share for name, share in controls.shares.items() if name not in controls.absorbed}
    large = sorted((name for name in shares if shares[name] >= LARGE_SHARE), key=lambda name: -shares[name])
    if not large:
        return ""
    extent = figures.percent(shares[large[0]])
    if (least := figures.percent(shares[large[-1]])) != extent:
        extent = f"{least} to {extent}"
    return (
        f"Allowing for {control_names(words)} takes {extent} of the variation in"
        f" {words.terms(large, MOST_NAMED)}, so"
        f" {agree(len(large), 'its estimate rests', 'their estimates rest')} on the little that is left."
    )


def _products_of(words: Words, absorbed: tuple[str, ...]) -> list[str]:
    """The terms that have an absorbed input in them, and are not absorbed themselves."""
    terms = words.record.terms
    inputs = {name for term in absorbed if term in terms for name in terms[term].about}
    return [
        name
        for name, term in terms.items()
        if inputs.intersection(term.about) and name not in words.record.controls
    ]

"""The two or three sentences that open the report."""

from collections import Counter
from collections.abc import Sequence

from reportgen.phrases import agree, listed
from reportgen.record.base import Status, Verdict
from reportgen.record.checks import ExactDependency, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.reproduction import Reproduction
from reportgen.wording import figures
from reportgen.wording.checks.reproduction import mismatch
from reportgen.wording.groups import is_wholly_exact, member_support, prediction_risk
from reportgen.wording.one_group import only_together
from reportgen.wording.tables import VERDICTS
from reportgen.wording.words import Words

MOST_SENTENCES = 3
LEAK_DF = 10  # From this many residual degrees of freedom, a perfect fit is no accident.


def conclusion(words: Words) -> list[str]:
    """What a reader most needs to know, with the gravest first."""
    record, fit = words.record, words.record.fit
    if fit is None:
        return _screen(words)
    sentences = []
    reproduction = record.check(Reproduction)
    if reproduction and reproduction.status is Status.FAIL:
        sentences.append(
            f"This is not the model that was handed over: {mismatch(words, reproduction)}. "
            "The verdicts below are about the refit."
        )
    if record.options.purpose == "prediction" and not fit.separated_rows:
        sentences += _prediction(words)
    if words.stated:
        sentences.append(_stated(words.stated))
    if record.model.too_few_rows and (fit.perfect or record.model.rank < record.model.columns):
        sentences.append(
            f"With {words.rows_for_columns}, any outcome would be fitted exactly. "
            "There are too few rows to support a statement, or to say which inputs overlap."
        )
    elif fit.perfect:
        sentences += [_perfect_fit(words, fit.residual_df), *_overlap(words)]
    else:
        sentences += only_together(words, room=MOST_SENTENCES - len(sentences)) or _each_input(words)
    return sentences[:MOST_SENTENCES]


def _screen(words: Words) -> list[str]:
    """The conclusion when there is no outcome."""
    if words.record.model.too_few_rows:
        return [f"With {words.rows_for_columns}, there are too few rows to say which inputs overlap."]
    if words.record.groups:
        advice = "A model that includes a whole group may be unable to say which member carries an effect."
    else:
        advice = "As far as overlap goes, the inputs that vary can be fitted together."
    return [*_overlap(words), advice, "No outcome was given, so no claim is judged."]


def _perfect_fit(words: Words, residual_df: int) -> str:
    text = (
        f"The model reproduces {words.outcome} exactly. "
        "That leaves no error from which to form an interval, so no statement is established."
    )
    if residual_df >= LEAK_DF:
        text += " Suspect that the outcome has leaked into an input."
    return text


def _stated(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    supported = counts.pop(Verdict.SUPPORTED, 0)
    first_verdict = VERDICTS[claims[0].verdict].lower()
    if len(claims) == 1:
        if supported:
            return "The fit supports the author’s claim."
        return f"The fit does not support the author’s claim: it is {first_verdict}."
    if supported == len(claims):
        every = "both" if supported == 2 else f"all {supported:,}"
        return f"The fit supports {every} of the author’s claims."
    if not supported and len(counts) == 1:
        rest = f"each is {first_verdict}"
    else:
        rest = listed(
            f"{counts[verdict]:,} {agree(counts[verdict], 'is', 'are')} {word.lower()}"
            for verdict, word in VERDICTS.items()
            if counts[verdict]
        )
    return f"The fit supports {supported or 'none'} of the author’s {len(claims):,} claims; {rest}."


def _prediction(words: Words) -> list[str]:
    record = words.record
    sentences = []
    for claim in record.claims:
        if new := claim.new_rows:
            keep = "keep" if claim.verdict is Verdict.SUPPORTED else "do not keep"
            share = figures.percent(new.beyond / new.rows, limits=[new.allowed_share])
            sentences.append(
                f"The new rows {keep} the pattern that the model was fitted on: {share} lie beyond it."
            )
    if record.groups:
        group = record.groups[0]
        members = words.terms(group.members, most=4)
        sentences.append(f"Overlap does not harm predictions for as long as {members} keep moving together.")
        sentences.append(prediction_risk(words, group))
    return sentences


def _each_input(words: Words) -> list[str]:
    """How many inputs have a supported statement, what overlaps, and what the challenges did."""
    claims = words.separate
    supported = [words.input_of(claim) for claim in claims if claim.verdict is Verdict.SUPPORTED]
    fragile = [words.input_of(claim) for claim in claims if claim.verdict is Verdict.FRAGILE]
    subject = "It" if words.stated else "The fit"  # The sentence on the author's claims has named the fit.
    tally = f"{subject} supports {_tally(words, supported)}."
    if claims and all(claim.cause == "separation" for claim in claims):
        return [tally]  # The caution beneath it says why.
    sentences = [tally, *_overlap(words)]
    if fragile:
        sentences.append(
            f"The evidence for {listed(fragile, most=4)} looks significant, but does not survive a challenge."
        )
    elif len(supported) == len(claims):
        every = agree(len(supported), "It", "Every statement")
        sentences.append(f"{every} survives all the challenges that apply.")
    return sentences


def _tally(words: Words, supported: Sequence[str]) -> str:
    """It completes "The fit supports"."""
    claims = words.separate
    inputs = f"its {len(claims):,} inputs"
    if len(claims) == 1:
        return f"{'a' if supported else 'no'} statement about {words.input_of(claims[0])}"
    if len(supported) == len(claims):
        return f"a statement about each of {inputs}"
    if supported:
        return f"a separate statement about {len(supported):,} of {inputs}: {listed(supported)}"
    return f"no statement about {'either' if len(claims) == 2 else 'any one'} of {inputs} alone"


def _overlap(words: Words) -> list[str]:
    """A sentence on which inputs overlap, unless there is only one."""
    return [_groups(words)] if words.record.groups else _without_groups(words)


def _without_groups(words: Words) -> list[str]:
    record = words.record
    exact, inflation = record.check(ExactDependency), record.check(VarianceInflation)
    if record.model.empty_cells:
        return [f"There are no rows with {words.cells(record.model.empty_cells)}, so that has no estimate."]
    if exact and exact.status is Status.FAIL:
        return ["Some columns are constant or follow exactly from others, so they have no estimate."]
    if inflation and inflation.status is Status.REVIEW:
        return ["Some inputs have high variance inflation, but none form a group."]
    if len(record.terms) > 1:
        return ["No inputs overlap enough to blur their separate coefficients."]
    return []


def _groups(words: Words) -> str:
    record = words.record
    every_group = range(len(record.groups))
    if record.fit is None or record.fit.perfect:
        return f"{_overlapping(words, every_group)}."
    blurred = [index for index in every_group if member_support(words, index).unsupported]
    if not blurred:
        return f"{_overlapping(words, every_group)}, but each still adds something of its own."
    lead = _overlapping(words, blurred)
    if any(member_support(words, index).supported for index in blurred):
        return f"{lead}."
    together = [index for index in blurred if words.combined(index, Verdict.SUPPORTED)]
    if len(together) == len(blurred):
        return f"{lead}, and the fit can speak of them only together."
    if together:
        members = words.terms(record.groups[together[0]].members, most=4)
        return f"{lead}; the fit can still speak of {members} together."
    return f"{lead}, and no statement about them together is supported."


def _overlapping(words: Words, indices: Sequence[int]) -> str:
    """The start of a sentence that names the members of the groups at these indices."""
    first, *rest = (words.record.groups[index] for index in indices)
    if not rest and is_wholly_exact(first):
        return words.exact_ties(first.exact_relations)
    if not rest:
        where = _among(words, first, most=5)
    elif len(rest) == 1:
        where = f"{_among(words, first, most=3)}, and {_among(words, rest[0], most=3)}"
    else:
        where = f"{_among(words, first, most=3)}, and within {len(rest):,} more groups"
    inflation = words.record.check(VarianceInflation)
    heavy = "heavy " if inflation and inflation.status is Status.FAIL else ""
    return f"There is {heavy}overlap {where}"


def _among(words: Words, group: Group, most: int) -> str:
    preposition = "between" if len(group.members) == 2 else "among"
    return f"{preposition} {words.terms(group.members, most)}"

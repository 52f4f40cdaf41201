"""The two or three sentences that open the report."""

from collections import Counter
from collections.abc import Sequence

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status, Verdict
from reportgen.record.checks import ExactDependency, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.reproduction import Reproduction
from reportgen.wording import figures
from reportgen.wording.checks.reproduction import mismatch
from reportgen.wording.groups import is_wholly_exact, member_claims, parting
from reportgen.wording.one_group import only_together
from reportgen.wording.words import VERDICTS, Words

MOST_SENTENCES = 3
LEAK_DF = 10  # From this many residual degrees of freedom, a perfect fit is no accident.


def conclusion(words: Words) -> list[str]:
    record, sentences = words.record, []
    size = f"With {counted(record.rows.observations, 'row')} for {counted(record.model.columns, 'column')}"
    if record.fit is None:
        return (
            [f"{size}, there are too few rows to say which inputs overlap."]
            if record.model.too_few_rows
            else _screen(words)
        )
    if (check := record.check(Reproduction)) and check.status is Status.FAIL:
        sentences.append(
            f"This is not the model that was handed over: {mismatch(words, check)}. "
            "The verdicts below are about the refit."
        )
    if record.options.purpose == "prediction" and not record.fit.separated_rows:
        sentences += _prediction(words)
    if stated := [claim for claim in record.claims if claim.kind == "stated"]:
        sentences.append(_stated(stated))
    if record.model.too_few_rows and (record.fit.perfect or record.model.rank < record.model.columns):
        sentences.append(
            f"{size}, any outcome would be fitted exactly. "
            "There are too few rows to support a statement, or to say which inputs overlap."
        )
    elif record.fit.perfect:
        leak = " Suspect that the outcome has leaked into an input." * (record.fit.residual_df >= LEAK_DF)
        sentences.append(
            f"The model reproduces {words.outcome} exactly. That leaves no error from which to form an "
            f"interval, so no statement is established.{leak}"
        )
        sentences += _overlap(words)
    else:
        sentences += only_together(words, room=MOST_SENTENCES - len(sentences)) or _tally(words, bool(stated))
    return sentences[:MOST_SENTENCES]


def _stated(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    held, first = counts.pop(Verdict.SUPPORTED, 0), VERDICTS[claims[0].verdict].lower()
    if len(claims) == 1:
        return (
            "The fit supports the author’s claim."
            if held
            else f"The fit does not support the author’s claim: it is {first}."
        )
    if not counts:
        return f"The fit supports {'both' if held == 2 else f'all {held:,}'} of the author’s claims."
    rest = listed(
        f"{counts[v]:,} {agree(counts[v], 'is', 'are')} {VERDICTS[v].lower()}" for v in VERDICTS if counts[v]
    )
    rest = f"each is {first}" if not held and len(counts) == 1 else rest
    return f"The fit supports {held or 'none'} of the author’s {len(claims):,} claims; {rest}."


def _prediction(words: Words) -> list[str]:
    record, sentences = words.record, []
    for claim in record.claims:
        if new := claim.new_rows:
            keep = "keep" if claim.verdict is Verdict.SUPPORTED else "do not keep"
            share = figures.percent(new.beyond / new.rows, [new.allowed_share])
            sentences.append(
                f"The new rows {keep} the pattern that the model was fitted on: {share} lie beyond it."
            )
    for group in record.groups[:1]:
        members = words.terms(group.members, 4)
        sentences.append(f"Overlap does not harm predictions for as long as {members} keep moving together.")
        sentences.append(parting(words, group))
    return sentences


def _tally(words: Words, follows_stated: bool) -> list[str]:
    claims, fit = words.separate, "It" if follows_stated else "The fit"
    held = [words.input_of(claim) for claim in claims if claim.verdict is Verdict.SUPPORTED]
    inputs = f"its {len(claims):,} inputs"
    if len(claims) == 1:
        tally = f"{fit} supports {'a' if held else 'no'} statement about {words.input_of(claims[0])}."
    elif len(held) == len(claims):
        tally = f"{fit} supports a statement about each of {inputs}."
    elif held:
        tally = f"{fit} supports a separate statement about {len(held):,} of {inputs}: {listed(held)}."
    else:
        tally = (
            f"{fit} supports no statement about {'either' if len(claims) == 2 else 'any one'} of {inputs}"
            " alone."
        )
    if claims and all(claim.cause == "separation" for claim in claims):
        return [tally]  # The caution beneath it says why.
    sentences = [tally, *_overlap(words)]
    if fragile := [words.input_of(claim) for claim in claims if claim.verdict is Verdict.FRAGILE]:
        sentences.append(
            f"The evidence for {listed(fragile, 4)} looks significant, but does not survive a challenge."
        )
    elif len(held) == len(claims):
        sentences.append(
            f"{agree(len(held), 'It', 'Every statement')} survives all the challenges that apply."
        )
    return sentences


def _overlap(words: Words) -> list[str]:
    record, everyone = words.record, range(len(words.record.groups))
    if not record.groups:
        exact, inflation = record.check(ExactDependency), record.check(VarianceInflation)
        if record.model.empty_cells:
            return [
                f"There are no rows with {words.cells(record.model.empty_cells)}, so that has no estimate."
            ]
        if exact and exact.status is Status.FAIL:
            return ["Some columns are constant or follow exactly from others, so they have no estimate."]
        if inflation and inflation.status is Status.REVIEW:
            return ["Some inputs have high variance inflation, but none form a group."]
        return ["No inputs overlap enough to blur their separate coefficients."] * (len(record.terms) > 1)
    if record.fit is None or record.fit.perfect:
        return [f"{_overlapping(words, everyone)}."]
    if not (blurred := [index for index in everyone if member_claims(words, index)[1]]):
        return [f"{_overlapping(words, everyone)}, but each still adds something of its own."]
    lead = _overlapping(words, blurred)
    if any(member_claims(words, index)[0] for index in blurred):
        return [f"{lead}."]
    together = [index for index in blurred if words.combined(index, Verdict.SUPPORTED)]
    if len(together) == len(blurred):
        return [f"{lead}, and the fit can speak of them only together."]
    if together:
        members = words.terms(record.groups[together[0]].members, 4)
        return [f"{lead}; the fit can still speak of {members} together."]
    return [f"{lead}, and no statement about them together is supported."]


def _overlapping(words: Words, indices: Sequence[int]) -> str:
    groups = [words.record.groups[index] for index in indices]
    if len(groups) == 1 and is_wholly_exact(groups[0]):
        return words.exact_ties(groups[0].exact_relations)
    among = [
        f"{'between' if len(group.members) == 2 else 'among'}"
        f" {words.terms(group.members, 5 if len(groups) == 1 else 3)}"
        for group in groups[:2]
    ]
    if len(groups) > 2:
        among[1] = f"within {len(groups) - 1:,} more groups"
    inflation = words.record.check(VarianceInflation)
    heavy = "heavy " if inflation and inflation.status is Status.FAIL else ""
    return f"There is {heavy}overlap {', and '.join(among)}"


def _screen(words: Words) -> list[str]:
    advice = "As far as overlap goes, the inputs that vary can be fitted together."
    if words.record.groups:
        advice = "A model that includes a whole group may be unable to say which member carries an effect."
    return [*_overlap(words), advice, "No outcome was given, so no claim is judged."]

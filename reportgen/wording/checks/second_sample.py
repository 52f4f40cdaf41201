"""What a second sample showed: how its inputs have shifted, and each claim refitted on it."""

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status
from reportgen.record.claims import Claim
from reportgen.record.options import Limits
from reportgen.record.second_sample import (
    FAIL_INDEX,
    NOT_REFITTED,
    REVIEW_INDEX,
    ColumnShift,
    PopulationShift,
)
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.checks.inputs import graded
from reportgen.wording.effects import Effect
from reportgen.wording.tables import Mark, Row, TextTable, left_out
from reportgen.wording.words import Words

MOST_ROWS = 25
LIMITS = Limits(REVIEW_INDEX, FAIL_INDEX)


def shift_clause(words: Words) -> str:
    """Such as "age and income are spread differently". It is empty if no input has shifted."""
    check = words.record.check(PopulationShift)
    shifted = (
        [words.name(each.column) for each in check.columns if _status(each) is not Status.PASS]
        if check
        else []
    )
    return (
        f"{listed(shifted, most=4)} {agree(len(shifted), 'is', 'are')} spread differently" if shifted else ""
    )


def _status(shift: ColumnShift) -> Status:
    return LIMITS.grade(shift.index) if shift.beyond_chance else Status.PASS


def describe(words: Words, check: PopulationShift) -> CheckDescription:
    rows = counted(check.rows, "new row")
    if shifted := shift_clause(words):
        glance, spread = shifted, f"In the {rows}, {shifted}."
    else:
        glance, spread = "no input shifted", f"In the {rows}, no input has shifted by a notable amount."
    tables = [_shifts(words, check), _overlap(words, check), _claims(words)]
    sentences = [spread, _overlap_sentence(words, check), _refit_sentence(words, check)]
    return CheckDescription(glance, sentences, [table for table in tables if table])


def _overlap_sentence(words: Words, check: PopulationShift) -> str:
    limit = words.record.options.thresholds.variance_inflation.review
    high_then = {each.term for each in check.overlap if each.then is None or each.then >= limit}
    high_now = {each.term for each in check.overlap if each.now is None or each.now >= limit}
    sentences = []
    if risen := [each.term for each in check.overlap if each.term in high_now - high_then]:
        sentences.append(f"Overlap has become high for {words.terms(risen, most=4)}.")
    if fallen := [each.term for each in check.overlap if each.term in high_then - high_now]:
        sentences.append(f"Overlap is no longer high for {words.terms(fallen, most=4)}.")
    return " ".join(sentences)


def _refit_sentence(words: Words, check: PopulationShift) -> str:
    if check.not_refitted:  # Release 0.2.0 stored an error's message there, which may quote a cell.
        return NOT_REFITTED
    if check.refitted_rows is None:
        return "They lack the outcome, so no claim was refitted." if words.record.fit else ""
    differing = [
        words.number(claim) for claim in words.record.claims if claim.new_sample and claim.new_sample.differs
    ]
    opening = f"Refitted on {counted(check.refitted_rows, 'row')} of them"
    if not differing:
        return f"{opening}, every estimate agrees with the first within chance."
    return f"{opening}, estimates differ beyond chance for {listed(differing, most=8)}."


def _shifts(words: Words, check: PopulationShift) -> TextTable:
    rows: list[Row] = [
        [
            words.name(each.column),
            figures.significant(each.mean_then),
            figures.significant(each.mean_now),
            figures.significant(each.index, 2, limits=[REVIEW_INDEX, FAIL_INDEX]),
            Mark.of(_status(each)),
        ]
        for each in check.columns[:MOST_ROWS]
    ]
    note = (
        "The stability index is zero if nothing has moved. It needs review from "
        f"{figures.plain(REVIEW_INDEX)} and fails from {figures.plain(FAIL_INDEX)}, unless chance could "
        "explain it."
    )
    notes = [note, *left_out(len(check.columns) - len(rows), "input")]
    return TextTable(
        "tnnnt", ["Input", "Mean, fitted", "Mean, new", "Stability index", "Result"], rows, notes=notes
    )


def _overlap(words: Words, check: PopulationShift) -> TextTable | None:
    """Only the terms whose overlap is high in either sample."""
    limits = words.record.options.thresholds.variance_inflation
    high = [
        each
        for each in check.overlap
        if any(vif is None or vif >= limits.review for vif in (each.then, each.now))
    ]
    rows: list[Row] = [
        [words.term(each.term), graded(each.then, limits), graded(each.now, limits)]
        for each in high[:MOST_ROWS]
    ]
    notes = left_out(len(high) - len(rows), "term")
    return TextTable("tnn", ["Term", "VIF, fitted", "VIF, new"], rows, notes=notes) if rows else None


def _claims(words: Words) -> TextTable | None:
    """Those that differ come first."""
    refitted = [claim for claim in words.record.claims if claim.new_sample]
    refitted.sort(key=lambda claim: not (claim.new_sample and claim.new_sample.differs))
    rows = [_claim_row(words, claim) for claim in refitted[:MOST_ROWS]]
    headings = ["Claim", "About", "First sample", "New sample", "Difference"]
    return (
        TextTable("ttnnt", headings, rows, notes=left_out(len(refitted) - len(rows), "claim"))
        if rows
        else None
    )


def _claim_row(words: Words, claim: Claim) -> Row:
    new = claim.new_sample
    assert new
    if new.estimate is None:
        first, second = (figures.p_value(each.p_value, words.alpha) for each in (claim, new))
    else:
        effect = Effect(words, claim)
        first, second = (effect.interval(each.ci_low, each.ci_high) for each in (claim, new))
    return [
        words.number(claim),
        words.input_of(claim),
        first,
        second,
        "beyond chance" if new.differs else "within chance",
    ]

"""Coefficients that differ alone and together, and why."""

from collections.abc import Iterator

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status
from reportgen.record.checks import Gap, SignFlip, SoloVsJoint
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.words import Mark, Rows, Table, Words, left_out

MOST_ROWS = 12


def _pair(words: Words, gap: Gap) -> tuple[str, str]:
    found = words.record.coefficients[gap.coefficient]
    return figures.significant(found.solo), figures.measured(found.estimate, found.se, [0.0])


def is_firm(words: Words, gap: Gap) -> bool:
    found = words.record.coefficients[gap.coefficient]
    return (found.ci_low or 0.0) * (found.ci_high or 0.0) > 0


def _names(words: Words, gaps: list[Gap]) -> str:
    return listed((words.coefficient(gap.coefficient) for gap in gaps), 4)


def reverses_a_finding(words: Words, gap: Gap) -> bool:
    """Whether the solo estimate, too, is clearly away from zero."""
    found = words.record.coefficients[gap.coefficient]
    return abs(found.solo or 0.0) > 2 * (found.solo_se or 0.0)


def solo_vs_joint(words: Words, check: SoloVsJoint) -> Found:
    if not check.gaps:
        return Found(
            "no gap",
            ["Each coefficient that a term gives alone lies inside its interval in the audited model."],
        )
    shown = [gap for gap in check.gaps if gap.kind != "coding" and _is_single(words, gap)]
    rows: Rows = [
        [
            words.coefficient(gap.coefficient),
            *_pair(words, gap),
            words.terms(gap.movers, 3) or figures.NONE,
            gap.kind.capitalize(),
            Mark.of(gap.status),
        ]
        for gap in shown[:MOST_ROWS]
    ]
    headings = ["Coefficient", "Alone", "Together", "Moved by", "Kind", "Status"]
    notes = left_out(len(check.gaps) - len(rows), "gap", "The appendix has every solo estimate.")
    tables = [Table("tnnttt", headings, rows, notes=notes)] if check.status is not Status.PASS else []
    worst = sum(gap.status is check.status for gap in check.gaps)
    glance = {Status.FAIL: f"{worst:,} unstable", Status.REVIEW: f"{worst:,} reversed"}
    return Found(glance.get(check.status, "no gap of concern"), list(_explanations(words, check)), tables)


def _is_single(words: Words, gap: Gap) -> bool:
    return words.record.terms[words.record.coefficients[gap.coefficient].term or ""].df == 1


def _explanations(words: Words, check: SoloVsJoint) -> Iterator[str]:
    record = words.record
    if unstable := [gap for gap in check.gaps if gap.status is Status.FAIL]:
        yield (
            f"For {_names(words, unstable)} it does, because the inputs overlap and the fit cannot place it:"
            " that is instability."
        )
    if adjusted := [gap for gap in check.gaps if gap.kind != "coding" and gap not in unstable]:
        yield (
            f"For {counted(len(adjusted), 'coefficient')} it does because holding the other inputs fixed asks"
            " a different question. That is adjustment, which is ordinary, and calls for review only when a"
            " direction turns."
        )
        if not record.model.scale.collapsible and not all(gap.movers for gap in adjusted):
            yield (
                f"On the {words.scale} scale, coefficients also grow when unrelated inputs that matter are"
                " added."
            )
    if coded := [gap for gap in check.gaps if gap.kind == "coding"]:
        with_intercept = "Intercept" in record.coefficients
        why = (
            "the same input is in several terms"
            if with_intercept
            else "a term alone is fitted with an intercept"
        )
        yield f"For {counted(len(coded), 'coefficient')} the change comes from the coding: {why}."


def sign_flip(words: Words, check: SignFlip) -> Found:
    graded = [flip for flip in check.flips if flip.status is not Status.PASS]
    if not graded:
        sentences = ["No input’s direction is reversed by the other inputs."]
        if check.flips:
            sentences.append(
                f"Signs do change for {_names(words, list(check.flips))}, but those depend on the coding."
            )
        return Found("none", sentences)
    sentences = [_flip(words, flip) for flip in graded[:3]]
    if len(graded) > 3:
        sentences.append(f"The sign also turns for {_names(words, graded[3:])}.")
    firm = [flip for flip in graded if is_firm(words, flip)]
    if loose := [flip for flip in graded if flip not in firm]:
        which = f"For {_names(words, loose)} the" if firm else "The"
        sentences.append(
            f"{which} {agree(len(loose), 'interval includes', 'intervals include')} zero, so the reversal is"
            " not a finding."
        )
    if firm:
        sentences.append(
            f"For {_names(words, firm)} the interval excludes zero, but only with the other inputs held"
            " fixed."
        )
    return Found(counted(len(graded), "sign turns", "signs turn"), sentences)


def _flip(words: Words, flip: Gap) -> str:
    alone, together = _pair(words, flip)
    unclear = "" if reverses_a_finding(words, flip) else ", which is no clear direction,"
    mover = f", chiefly through {words.terms(flip.movers, 3)}" if flip.movers else ""
    name = words.coefficient(flip.coefficient)
    return f"The coefficient of {name} is {alone} alone{unclear} and {together} in the audited model{mover}."

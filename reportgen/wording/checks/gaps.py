"""Coefficients that differ alone and together, and why."""

from reportgen.record.base import Status
from reportgen.record.checks import Gap, SignFlip, SoloVsJoint
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.figures import counted
from reportgen.wording.words import Mark, Table, Words, left_out, listed

MOST_ROWS = 12


def _pair(words: Words, gap: Gap) -> tuple[str, str]:
    found = words.record.coefficients[gap.coefficient]
    return figures.significant(found.solo), figures.measured(found.estimate, found.se, [0.0])


def is_firm(words: Words, gap: Gap) -> bool:
    found = words.record.coefficients[gap.coefficient]
    return (found.ci_low or 0.0) * (found.ci_high or 0.0) > 0


def _names(words: Words, gaps: list[Gap]) -> str:
    return listed((words.coefficient(gap.coefficient) for gap in gaps), 4)


def solo_vs_joint(words: Words, check: SoloVsJoint) -> Found:
    if not check.gaps:
        return Found(
            "no gap",
            ["Each coefficient that a term gives alone lies inside its interval in the audited model."],
        )
    kinds = {
        kind: [gap for gap in check.gaps if gap.kind == kind]
        for kind in ("instability", "adjustment", "coding")
    }
    sentences = []
    if unstable := kinds["instability"]:
        sentences.append(
            f"For {_names(words, unstable)}, the gap is instability: the inputs overlap, and the audited fit cannot place the coefficient."
        )
    if adjusted := kinds["adjustment"]:
        sentences.append(
            f"For {counted(len(adjusted), 'coefficient')}, the gap is adjustment: holding the other inputs fixed asks a different question. "
            "That is ordinary, and calls for review only when the sign turns."
        )
        if words.record.model.link not in ("identity", "log") and not all(gap.movers for gap in adjusted):
            sentences.append(
                f"On the {words.scale} scale, coefficients also grow when unrelated inputs that matter are added."
            )
    if coded := kinds["coding"]:
        why = (
            "the same input is in several terms"
            if words.record.model.centred and "Intercept" in words.record.coefficients
            else "a term alone is fitted with an intercept"
        )
        sentences.append(f"For {counted(len(coded), 'coefficient')}, the gap comes from the coding: {why}.")
    shown = [
        gap
        for gap in check.gaps
        if gap.status is not Status.PASS
        or (
            gap.kind != "coding"
            and words.record.terms[words.record.coefficients[gap.coefficient].term or ""].df == 1
        )
    ]
    rows = [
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
    table = Table(
        "tnnttt",
        headings,
        rows,
        notes=left_out(len(check.gaps) - len(rows), "gap", "The appendix has every solo estimate."),
    )
    graded = [gap for gap in check.gaps if gap.status is check.status]
    glance = {Status.FAIL: f"{len(graded):,} unstable", Status.REVIEW: f"{len(graded):,} reversed"}
    return Found(
        glance.get(check.status, "no gap of concern"),
        sentences,
        [table] if check.status is not Status.PASS else [],
    )


def sign_flip(words: Words, check: SignFlip) -> Found:
    graded = [flip for flip in check.flips if flip.status is not Status.PASS]
    if not graded:
        ungraded = f" Signs do change for {_names(words, list(check.flips))}, whose single coefficients depend on the coding."
        return Found(
            "none",
            ["No input’s direction is reversed by the other inputs." + (ungraded if check.flips else "")],
        )
    sentences = []
    for flip in graded[:3]:
        alone, together = _pair(words, flip)
        mover = f", chiefly through {words.terms(flip.movers, 3)}" if flip.movers else ""
        sentences.append(
            f"The coefficient of {words.coefficient(flip.coefficient)} is {alone} alone and {together} in the audited model{mover}."
        )
    if len(graded) > 3:
        sentences.append(f"The sign also turns for {_names(words, graded[3:])}.")
    firm = [flip for flip in graded if is_firm(words, flip)]
    if loose := [flip for flip in graded if flip not in firm]:
        which = "" if not firm else f" for {_names(words, loose)}"
        sentences.append(
            f"The interval includes zero{which}, so the reversed sign is not a finding."
            if len(loose) == 1
            else f"The intervals include zero{which}, so the reversed signs are not findings."
        )
    if firm:
        sentences.append(
            f"For {_names(words, firm)} the interval excludes zero, but the sign holds only with the other inputs fixed, and must be quoted that way."
        )
    return Found(counted(len(graded), "sign turns", "signs turn"), sentences)

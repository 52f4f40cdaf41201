"""Coefficients that differ alone and together, and why."""

from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status
from reportgen.record.checks import Gap, SignFlip, SoloVsJoint
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import Mark, Row, TextTable, left_out
from reportgen.wording.words import Words

MOST_ROWS = 12
MOST_FLIPS_DESCRIBED = 3
CLEAR_OF_ZERO = 2  # In standard errors.


def reverses_a_finding(words: Words, gap: Gap) -> bool:
    """Whether the solo estimate, too, is clearly away from zero."""
    coefficient = words.record.coefficients[gap.coefficient]
    return abs(coefficient.solo or 0.0) > CLEAR_OF_ZERO * (coefficient.solo_se or 0.0)


def _excludes_zero(words: Words, gap: Gap) -> bool:
    coefficient = words.record.coefficients[gap.coefficient]
    return (coefficient.ci_low or 0.0) * (coefficient.ci_high or 0.0) > 0


def _alone_and_together(words: Words, gap: Gap) -> tuple[str, str]:
    coefficient = words.record.coefficients[gap.coefficient]
    together = figures.measured(coefficient.estimate, coefficient.se, limits=[0.0])
    return figures.significant(coefficient.solo), together


def _names(words: Words, gaps: Sequence[Gap]) -> str:
    return listed((words.coefficient(gap.coefficient) for gap in gaps), most=4)


def solo_vs_joint(words: Words, check: SoloVsJoint) -> CheckDescription:
    """Which coefficients differ when their term is fitted alone, and of what kind each gap is."""
    if not check.gaps:
        sentence = "Each coefficient that a term gives alone lies inside its interval in the audited model."
        return CheckDescription("no gap", [sentence])
    worst_count = sum(gap.status is check.status for gap in check.gaps)
    glances = {Status.FAIL: f"{worst_count:,} unstable", Status.REVIEW: f"{worst_count:,} reversed"}
    glance = glances.get(check.status, "no gap of concern")
    tables = [] if check.status is Status.PASS else [_gap_table(words, check)]
    return CheckDescription(glance, list(_explanations(words, check)), tables)


def _gap_table(words: Words, check: SoloVsJoint) -> TextTable:
    shown = [gap for gap in check.gaps if gap.kind != "coding" and words.is_whole_term(gap.coefficient)]
    rows: list[Row] = [
        [
            words.coefficient(gap.coefficient),
            *_alone_and_together(words, gap),
            words.terms(gap.movers, most=3) or figures.NONE,
            gap.kind.capitalize(),
            Mark.of(gap.status),
        ]
        for gap in shown[:MOST_ROWS]
    ]
    headings = ["Coefficient", "Alone", "Together", "Moved by", "Kind", "Status"]
    notes = left_out(len(check.gaps) - len(rows), "gap", "The appendix has every solo estimate.")
    return TextTable("tnnttt", headings, rows, notes=notes)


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
        if "Intercept" in record.coefficients:
            why = "the same input is in several terms"
        else:
            why = "a term alone is fitted with an intercept"
        yield f"For {counted(len(coded), 'coefficient')} the change comes from the coding: {why}."


def sign_flip(words: Words, check: SignFlip) -> CheckDescription:
    """Which coefficients change sign when the other inputs join, and whether that is a finding."""
    graded = [flip for flip in check.flips if flip.status is not Status.PASS]
    if not graded:
        sentences = ["No input’s direction is reversed by the other inputs."]
        if check.flips:
            sentences.append(
                f"Signs do change for {_names(words, check.flips)}, but those depend on the coding."
            )
        return CheckDescription("none", sentences)
    sentences = [_flip(words, flip) for flip in graded[:MOST_FLIPS_DESCRIBED]]
    if rest := graded[MOST_FLIPS_DESCRIBED:]:
        sentences.append(f"The sign also turns for {_names(words, rest)}.")
    firm = [flip for flip in graded if _excludes_zero(words, flip)]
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
    return CheckDescription(counted(len(graded), "sign turns", "signs turn"), sentences)


def _flip(words: Words, flip: Gap) -> str:
    alone, together = _alone_and_together(words, flip)
    unclear = "" if reverses_a_finding(words, flip) else ", which is no clear direction,"
    mover = f", chiefly through {words.terms(flip.movers, most=3)}" if flip.movers else ""
    name = words.coefficient(flip.coefficient)
    return f"The coefficient of {name} is {alone} alone{unclear} and {together} in the audited model{mover}."

"""Coefficients that change when the other inputs join the model, and why."""

from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted
from reportgen.record.base import Status
from reportgen.record.checks import Gap, SignFlip, SoloVsJoint
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.name_lists import name_list
from reportgen.wording.tables import Row, TextTable
from reportgen.wording.words import Words

MOST_ROWS = 12
MOST_FLIPS_DESCRIBED = 2
_READINGS = {Status.FAIL: "Unclear", Status.REVIEW: "Reversed", Status.PASS: "Ordinary"}


def reverses_a_finding(words: Words, gap: Gap) -> bool:
    """Whether the solo estimate, too, is clearly away from zero."""
    coefficient = words.record.coefficients[gap.coefficient]
    return figures.is_clear_of_zero(coefficient.solo, coefficient.solo_se)


def _excludes_zero(words: Words, gap: Gap) -> bool:
    coefficient = words.record.coefficients[gap.coefficient]
    return figures.excludes_zero(coefficient.ci_low, coefficient.ci_high)


def _alone_and_together(words: Words, gap: Gap) -> tuple[str, str]:
    coefficient = words.record.coefficients[gap.coefficient]
    together = figures.measured(coefficient.estimate, coefficient.se, limits=[0.0])
    return figures.significant(coefficient.solo), together


def _names(words: Words, gaps: Sequence[Gap]) -> str:
    return name_list((words.coefficient(gap.coefficient) for gap in gaps), most=6)


def solo_vs_joint(words: Words, check: SoloVsJoint) -> CheckDescription:
    """Which coefficients differ when their term is fitted alone, and of what kind each gap is."""
    if not check.gaps:
        sentence = "Each coefficient that a term gives alone lies inside its interval in the audited model."
        return CheckDescription("no coefficient changes by more than its interval allows", [sentence])
    if check.status is Status.PASS:
        glance = "coefficients change only as much as holding the others fixed explains"
        return CheckDescription(glance, list(_explanations(words, check)))
    worst = [gap for gap in check.gaps if gap.status is check.status]
    how = (
        "cannot be pinned down"
        if check.status is Status.FAIL
        else agree(len(worst), "is", "are") + " reversed"
    )
    glance = f"{counted(len(worst), 'coefficient')} {how}"
    return CheckDescription(glance, list(_explanations(words, check)), [_gap_table(words, check)])


def _listed_gaps(words: Words, check: SoloVsJoint) -> list[Gap]:
    """Those of the table. Single levels of a category, and parts of a curve, mean little on their own."""
    return [gap for gap in check.gaps if gap.kind != "coding" and words.is_whole_term(gap.coefficient)]


def _gap_table(words: Words, check: SoloVsJoint) -> TextTable:
    rows: list[Row] = [
        [
            words.coefficient(gap.coefficient),
            *_alone_and_together(words, gap),
            words.terms(gap.movers, most=3) or figures.NONE,
            _READINGS[gap.status],
        ]
        for gap in _listed_gaps(words, check)
    ]
    headings = ["Coefficient", "As the only input", "In this model", "Changed mostly by", "Reading"]
    return TextTable("tnntt", headings, rows[:MOST_ROWS], more_rows=rows[MOST_ROWS:])


def _explanations(words: Words, check: SoloVsJoint) -> Iterator[str]:
    """Each count is of the table's rows with one reading."""
    record, gaps = words.record, _listed_gaps(words, check)
    if unclear := [gap for gap in gaps if gap.status is Status.FAIL]:
        yield (
            f"It does for {counted(len(unclear), 'input')} whose own effect is unclear, because the data"
            " cannot separate it from those of the inputs that it overlaps."
        )
    if turned := [gap for gap in gaps if gap.status is Status.REVIEW]:
        yield f"The other inputs reverse the sign of {_names(words, turned)}."
    if ordinary := [gap for gap in gaps if gap.status is Status.PASS]:
        which = f"{len(ordinary):,} more" if unclear or turned else counted(len(ordinary), "input")
        yield (
            f"For {which} the change is ordinary: holding the other inputs fixed asks a different question."
        )
        if not record.model.scale.collapsible and not all(gap.movers for gap in ordinary):
            yield (
                f"On the {words.scale} scale, coefficients also grow when unrelated inputs that matter are"
                " added."
            )
    if any(gap.kind == "coding" for gap in check.gaps):
        if "Intercept" in record.coefficients:
            why = "the same input is in several terms"
        else:
            why = "a term alone is fitted with an intercept"
        yield f"Some coefficients change only because {why}, which is no concern."


def sign_flip(words: Words, check: SignFlip) -> CheckDescription:
    """Which coefficients change sign when the other inputs join, and whether that is a finding."""
    graded = [flip for flip in check.flips if flip.status is not Status.PASS]
    if not graded:
        sentences = ["No input’s direction is reversed by the other inputs."]
        if check.flips:
            sentences.append(
                f"Signs do change for {_names(words, check.flips)}, but those depend on the coding."
            )
        return CheckDescription("no input’s direction is reversed by the others", sentences)
    firm = [flip for flip in graded if _excludes_zero(words, flip)]
    loose = [flip for flip in graded if flip not in firm]
    sentences = [f"It does for {counted(len(graded), 'input')}."]
    sentences += [_flip(words, flip) for flip in (firm or loose)[:MOST_FLIPS_DESCRIBED]]
    if firm:
        sentences.append(
            f"For {_names(words, firm)} the interval excludes zero, so any statement must say what is held"
            " fixed."
        )
    if loose:
        sentences.append(
            f"For {_names(words, loose)} the interval includes zero, so the reversal may be chance."
        )
    return CheckDescription(counted(len(graded), "sign is reversed", "signs are reversed"), sentences)


def _flip(words: Words, flip: Gap) -> str:
    alone, together = _alone_and_together(words, flip)
    unclear = "" if reverses_a_finding(words, flip) else ", which is no clear direction,"
    mover = f", chiefly through {words.terms(flip.movers, most=3)}" if flip.movers else ""
    name = words.coefficient(flip.coefficient)
    return (
        f"The coefficient of {name} is {alone} as the only input{unclear} and {together} in this"
        f" model{mover}."
    )

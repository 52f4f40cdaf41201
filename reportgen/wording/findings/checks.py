"""Findings that come from a check, and that no verdict or group already gives."""

from collections.abc import Iterable, Iterator

from reportgen.record.base import Status
from reportgen.record.checks import RefitStability, SignFlip, VarianceInflation
from reportgen.record.reproduction import Reproduction
from reportgen.wording.checks.gaps import reverses_a_finding
from reportgen.wording.checks.reproduction import mismatch, points_to_review
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding
from reportgen.wording.standing import named
from reportgen.wording.words import Words


def reproduction(words: Words) -> Iterator[Finding]:
    """The refit differs from the reported model, or could not be compared with all of it."""
    check = words.record.check(Reproduction)
    if check and check.status is Status.FAIL:
        action = "Ask the owner for the exact data and formula behind the reported coefficients."
        text = f"The refit does not match: {mismatch(words, check)}."
        yield Finding(HIGH, text, check.likely_cause or action)
    elif check and check.status is not Status.PASS:
        for text, action in points_to_review(words, check):
            yield Finding(MEDIUM, text, action)


def reversed_directions(words: Words) -> Iterator[Finding]:
    """Supported directions that are clearly the other way when the input is fitted alone."""
    check = words.record.check(SignFlip)
    if check is None:
        return
    supported = _supported_coefficients(words)
    flips = [
        flip
        for flip in check.flips
        if flip.status is Status.REVIEW and flip.coefficient in supported and reverses_a_finding(words, flip)
    ]
    if not flips:
        return
    names = named(words.coefficient(flip.coefficient) for flip in flips)
    movers = dict.fromkeys(mover for flip in flips for mover in flip.movers)
    above_all = f", above all {named(map(words.term, movers))}" if movers else ""
    action = (
        f"When quoting {names}, say what is held fixed{above_all}. "
        "With nothing held fixed, the direction is the opposite."
    )
    text = f"The direction of {names} is the reverse of what it is with no other input in the model."
    yield Finding(LOW, text, action, _terms(words, (flip.coefficient for flip in flips)))


def unsteady_signs(words: Words) -> Iterator[Finding]:
    """Supported directions that turn without a tenth of the rows, or in one level fitted alone."""
    check = words.record.check(RefitStability)
    if check is None:
        return
    supported = _supported_coefficients(words)
    changes = [
        change for change in check.changes if change.refit != "row" and change.coefficient in supported
    ]
    if names := named(words.coefficient(change.coefficient) for change in changes):
        action = f"Check whether the effect of {names} differs in some period or group."
        text = f"The sign of {names} is not the same in every part of the data."
        yield Finding(LOW, text, action, _terms(words, (change.coefficient for change in changes)))


def inflation_without_group(words: Words) -> Iterator[Finding]:
    """High VIFs that neither a group nor a lack of rows explains."""
    record, check = words.record, words.record.check(VarianceInflation)
    if check and check.status is Status.REVIEW and not (record.groups or record.model.too_few_rows):
        terms = tuple(each.term for each in check.terms if each.status is Status.REVIEW)
        names = words.terms(terms)
        text = f"Variance inflation is high for {names}, with no particular partner."
        yield Finding(LOW, text, f"To measure {names} better, use fewer inputs or more rows.", terms)


def _terms(words: Words, coefficients: Iterable[str]) -> tuple[str, ...]:
    return tuple(words.record.coefficients[name].term or "" for name in coefficients)


def _supported_coefficients(words: Words) -> set[str | None]:
    return {claim.coefficient for claim in words.separate if claim.verdict.stands}

"""Compares a report of an earlier method with the same audit under today's.

The earlier rules are gone, so their verdicts cannot be worked out again. What no method changes must
agree, or the report has been edited. Its verdicts are confirmed only where today's method gives the same.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path

from reportgen.archive.changes import changes
from reportgen.archive.comparison import (
    CLAIM,
    ClaimPair,
    FigureComparer,
    data_changes,
    figure_lines,
    finding_mismatches,
    fixed_mismatches,
    is_resorted,
    pair_claims,
)
from reportgen.archive.earlier_reading import OtherReading, find_other_reading
from reportgen.archive.recomputation import GivenData, Recomputation, recompute
from reportgen.archive.result import Verification
from reportgen.archive.stored import StoredReport
from reportgen.errors import ReportgenError
from reportgen.phrases import counted, listed
from reportgen.record import Record
from reportgen.record.checks import FitComparison, Reproduction
from reportgen.record.claims import Claim
from reportgen.wording.catalogue import Catalogue
from reportgen.wording.results import Results
from reportgen.wording.words import Words, sentences

# Does today's method confirm the claims of a report that an earlier method judged?
#
# A claim that both methods make is compared directly. One that today's method no longer makes is asked of
# it: by judging as an input what it takes for a control, or else as a stated claim. One that cannot be asked
# stays unconfirmed: it could have been made up.

# In standard errors. A combined claim may have been estimated in a smaller model, and its weights then
# give its estimate only nearly.
COMBINED_TOLERANCE = 0.1
_ASKED_FOR = ("stated", "prediction")  # Kinds of claim that the options ask for, under any method.
_INTERVAL = ("se", "ci_low", "ci_high")
_MOST_NUMBERS = 12


def confirm_claims(stored: Record, fresh: Recomputation) -> Verification:
    """Compare each stored claim with today's answer to the same question, on the same data."""
    today = Words(fresh.record)
    comparer = FigureComparer(fresh.record)
    pairs, left_over = pair_claims(stored, fresh.record)
    result, unmatched = _compare_matched(stored, pairs, today, comparer)
    answered, unmatched = _compare_without_controls(stored, unmatched, fresh, comparer)
    result += answered
    to_restate = []
    for pair in unmatched:
        claim = pair.stored
        if claim.kind in _ASKED_FOR:
            unasked = f"Verdict: {pair.number} ({claim.text}) is not a claim that the report's options give."
            result += Verification(differences=(unasked,))
        elif claim.coefficient is not None:
            to_restate.append(pair)
        else:
            result += _compare_joint_test(pair, today)
    return result + _restate(stored, to_restate, fresh, comparer) + _new_claims(left_over, today)


def today_says(words: Words, claim: Claim) -> str:
    """A fresh claim's verdict and sentence, with its figures and the reason if it is not supported."""
    result = next(each for each in Results(words).all if each.claim == claim)
    return sentences(f"{words.mark(claim.verdict).word}: {result.statement}", result.figures, result.reason)


def _compare_matched(
    stored: Record, pairs: Sequence[ClaimPair], today: Words, comparer: FigureComparer
) -> tuple[Verification, list[ClaimPair]]:
    """Compare the pairs that are about the same quantity, and give back the others."""
    same_reduced_model = _set_aside(stored) == _set_aside(today.record)
    result, unmatched = Verification(), []
    for pair in pairs:
        if pair.fresh is not None and _same_quantity(pair.stored, pair.fresh, same_reduced_model, comparer):
            result += _compare(pair.number, pair.stored, pair.fresh, today, comparer)
        else:
            unmatched.append(pair)
    return result, unmatched


def _set_aside(record: Record) -> set[str]:
    return {name for group in record.groups for name in group.set_aside}


def _same_quantity(stored: Claim, fresh: Claim, same_reduced_model: bool, comparer: FigureComparer) -> bool:
    """Combined claims about the same terms may weigh them differently, or come from different models."""
    if stored.kind != "combined":
        return True
    if stored.coefficient and not same_reduced_model:
        return False
    return not comparer.mismatches("weights", stored.weights, fresh.weights)


def _compare_without_controls(
    stored: Record, pairs: Sequence[ClaimPair], fresh: Recomputation, comparer: FigureComparer
) -> tuple[Verification, list[ClaimPair]]:
    """Compare claims with those that today's method makes when the controls that it found are inputs.

    A factor is no control once a claim is stated about it. The pairs that stay unmatched are given back.
    """
    record = fresh.record
    found = [each.name for each in record.controls.terms if each.role in ("units", "periods")]
    waiting = {pair.number for pair in pairs if pair.stored.kind not in _ASKED_FOR}
    if not found or not waiting:
        return Verification(), list(pairs)
    one_of = {each.term: name for name, each in record.coefficients.items()}
    try:
        answers = fresh.with_claims([_not_zero({one_of[term]: 1.0}) for term in found])
    except ReportgenError:
        return Verification(), list(pairs)
    again = [pair for pair in pair_claims(stored, answers)[0] if pair.number in waiting]
    result, unmatched = _compare_matched(stored, again, Words(answers), comparer)
    answered = waiting - {pair.number for pair in unmatched}
    if answered:
        numbers = listed([pair.number for pair in pairs if pair.number in answered], _MOST_NUMBERS)
        names = Words(record).terms(found)
        note = (
            f"Today's method only adjusts for {names}. To check {numbers}, it was run with no such control."
        )
        result += Verification(notes=(note,))
    return result, [pair for pair in pairs if pair.number not in answered]


def _compare(
    number: str, stored: Claim, fresh: Claim, today: Words, comparer: FigureComparer
) -> Verification:
    """Two claims about the same quantity. Its estimate is fixed, and a method decides the rest."""
    fields = list(CLAIM)
    if stored.weights:
        fields.append("weights")
    if edited := comparer.field_mismatches(number, stored, fresh, fields):
        return Verification(differences=figure_lines(edited))
    if stored.verdict != fresh.verdict:
        finding = "Today's method gives"
    elif not _same_interval(stored, fresh, today.record, comparer):
        finding = "Today's method gives another interval"
    elif not _same_names(stored, fresh, today.record):
        finding = "Today's method names its subject otherwise"
    else:
        return Verification()
    return _unconfirmed(number, stored, finding, today_says(today, fresh))


def _same_interval(stored: Claim, fresh: Claim, record: Record, comparer: FigureComparer) -> bool:
    """Near separation today's interval is the likelihood's. A stored Wald interval is its coefficient's."""
    if fresh.likelihood_ratio and fresh.coefficient and not stored.likelihood_ratio:
        return not comparer.field_mismatches("", stored, record.coefficients[fresh.coefficient], _INTERVAL)
    return not comparer.field_mismatches("", stored, fresh, _INTERVAL)


def _same_names(stored: Claim, fresh: Claim, record: Record) -> bool:
    """Whether the names that a claim's sentence is made from are those of its quantity."""
    subjects, contrasts = [fresh.subject], [None, fresh.contrast]
    if coefficient := record.coefficients.get(stored.coefficient or ""):
        subjects += [str(stored.coefficient), coefficient.label]
        contrasts.append(coefficient.contrast)
    return stored.subject in subjects and stored.contrast in contrasts


def _compare_joint_test(pair: ClaimPair, today: Words) -> Verification:
    """A joint test cannot be stated. A group's can be answered by a claim that has taken in its terms."""
    claim = pair.stored
    related = [
        each
        for each in today.record.claims
        if each.kind not in _ASKED_FOR and set(each.about) & set(claim.about)
    ]
    for wider in related:
        if _takes_in(wider, claim, today.record) and wider.verdict == claim.verdict:
            answer = today_says(today, wider)
            return Verification(
                notes=(f"Today's method confirms {pair.number} within another claim. {answer}",)
            )
    if not related:
        return _unconfirmed(pair.number, claim, "Today's method makes no such claim")
    instead = " ".join(today_says(today, each) for each in related)
    return _unconfirmed(pair.number, claim, "Today's method makes no such claim, and gives instead", instead)


def _takes_in(wider: Claim, joint_test: Claim, record: Record) -> bool:
    """Whether a fresh combined claim covers all that a stored combined joint test is about."""
    if not (wider.kind == joint_test.kind == "combined" and set(wider.about) >= set(joint_test.about)):
        return False
    inputs = [name for term in joint_test.about for name in record.terms[term].inputs]
    return joint_test.subject in inputs and joint_test.estimate is None


def _restate(
    stored: Record, pairs: Sequence[ClaimPair], fresh: Recomputation, comparer: FigureComparer
) -> Verification:
    """Put claims that today's method no longer makes to it as stated claims, and compare its answers."""
    if not pairs:
        return Verification()
    result = Verification()
    try:
        answers = Words(fresh.with_claims([_not_zero(_weights(pair.stored)) for pair in pairs]))
    except ReportgenError:
        for pair in pairs:
            result += _unconfirmed(pair.number, pair.stored, "Today's method makes no such claim")
        return result
    reduced = cache(lambda: _reduced_claims(stored, fresh))  # It takes another audit, so only on demand.
    for pair, answer in zip(pairs, answers.record.claims, strict=False):
        claim = pair.stored
        if claim.kind != "combined":
            result += _compare(pair.number, claim, answer, answers, comparer)
            continue
        is_confirmed = _is_same_sum(claim, answer, answers.record) and (
            claim.verdict == answer.verdict or _agrees(claim, reduced().get(claim.coefficient), comparer)
        )
        if not is_confirmed:
            finding = "For the same sum, today's method gives"
            result += _unconfirmed(pair.number, claim, finding, today_says(answers, answer))
    numbers = listed([pair.number for pair in pairs], _MOST_NUMBERS)
    note = f"Today's method would not make {numbers} by itself, so each was put to it as a stated claim."
    if any(pair.stored.kind == "combined" for pair in pairs):
        note += (
            f" A combined claim's estimate was compared to {COMBINED_TOLERANCE:g} standard errors, and its"
            " interval was not compared."
        )
    return result + Verification(notes=(note,))


def _weights(claim: Claim) -> Mapping[str, float]:
    return claim.weights or {str(claim.coefficient): 1.0}


def _not_zero(weights: Mapping[str, float]) -> str:
    """The claim that a sum of coefficients has a sign, which is what an automatic claim asks."""
    return " + ".join(f"{weight!r} * `{name}`" for name, weight in weights.items()) + " != 0"


def _is_same_sum(stored: Claim, answer: Claim, record: Record) -> bool:
    """Whether a combined claim has the estimate and the names of its weighted sum as a stated claim."""
    distance = abs((stored.estimate or 0.0) - (answer.estimate or 0.0))
    conditions = [
        distance <= COMBINED_TOLERANCE * (answer.se or 0.0),
        _weights(stored).get(str(stored.coefficient)) == 1,  # It is per unit of its own coefficient.
        (stored.above, stored.below, stored.sentence) == (None, None, None),  # Only an author sets these.
        _same_names(stored, answer, record),
    ]
    return all(conditions)


def _reduced_claims(stored: Record, fresh: Recomputation) -> dict[str | None, Claim]:
    """By coefficient, today's claims in the smaller model in which the report judged its combined ones.

    That model has wider errors than the same sum has in the audited one, so its verdicts can differ.
    """
    comparison = stored.check(FitComparison)
    removed = [each.removed for each in comparison.models if each.kind == "reduced"] if comparison else []
    if not removed or stored.model.source is not None:
        return {}
    try:
        claims = fresh.without_terms(removed[0]).claims
    except ReportgenError:
        return {}
    return {claim.coefficient: claim for claim in claims if claim.kind == "direction"}


def _agrees(stored: Claim, answer: Claim | None, comparer: FigureComparer) -> bool:
    fields = ("verdict", "estimate", *_INTERVAL)
    return answer is not None and not comparer.field_mismatches("", stored, answer, fields)


def _new_claims(left_over: Sequence[Claim], today: Words) -> Verification:
    """Today's claims that the report lacks. That is an edit only if its options ask for them."""
    asked = [claim for claim in left_over if claim.kind in _ASKED_FOR]
    own = [claim for claim in left_over if claim.kind not in _ASKED_FOR]
    differences = [
        f"Verdict: the report lacks a claim ({claim.text}) that its options give." for claim in asked
    ]
    notes = []
    if own:
        notes.append(f"Today's method also makes {counted(len(own), 'claim')} that the report lacks:")
        notes += [f"  {today_says(today, claim)}" for claim in own]
    return Verification(tuple(differences), notes=tuple(notes))


def _unconfirmed(number: str, stored: Claim, finding: str, answer: str = "") -> Verification:
    verdict = Catalogue().mark(stored.verdict).word.lower()
    line = f"{number} ({stored.text}) is {verdict} in the report. {finding}"
    return Verification(unconfirmed=(f'{line}: "{answer}"' if answer else f"{line}.",))


# Compares a report of an earlier method with the same audit under today's.

_MOST_PARTS = 20


def compare_earlier_method(stored: StoredReport, given: GivenData) -> Verification:
    """Recompute the audit by today's method, and say what it confirms."""
    record = stored.record
    try:
        fresh = recompute(stored, given)
    except ReportgenError as error:
        if isinstance(given.source, str | PathLike) and not Path(given.source).exists():
            raise
        refused = (
            "the figures and verdicts, because today's release refuses these data. Either they are not the"
            f" report's, or the earlier release accepted what it should not have. {error}"
        )
        return Verification(not_compared=(refused,))
    if reading := find_other_reading(stored, fresh):
        return _read_differently(record, fresh.record, reading)

    differences = data_changes(record, fresh.record)
    if not is_resorted(record, fresh.record):
        differences += figure_lines(fixed_mismatches(record, fresh.record))
    result = Verification(differences, compared=("the data's hash, and the figures that no method changes",))
    if differences:  # Verdicts on other data or other figures say nothing of the method.
        return result
    stored.check_consistent()
    return result + _judged_again(record, fresh)


def _read_differently(stored: Record, fresh: Record, reading: OtherReading) -> Verification:
    if reading.unexplained:
        change = "Data: the values or the stored figures differ, by more than another reading explains."
        return Verification((f"{change} {reading.reason}", *figure_lines(reading.unexplained)))
    today = Words(fresh)
    lines = [reading.reason]
    if fresh.claims:
        lines += ["Today's method gives:", *(f"  {today_says(today, claim)}" for claim in fresh.claims)]
    if reading.hash_confirmed:
        missed, compared = "the verdicts", "the data's hash, and the figures as the report read them"
    else:
        missed = "the data's hash, the verdicts and some figures"
        compared = "the figures that do not depend on that reading"
    return Verification(
        not_compared=(f"{missed}, because the release that made the report read the data differently.",),
        compared=(compared,),
        unconfirmed=tuple(lines),
    )


def _judged_again(stored: Record, fresh: Recomputation) -> Verification:
    """What today's method makes of the same data and the same fit."""
    result = Verification(notes=_method_notes(stored, fresh.record))
    result += confirm_claims(stored, fresh)
    result += _confirm_names(stored, fresh.record) + _confirm_reproduction(stored, fresh.record)
    if result.unconfirmed:
        missed = (
            f"the verdicts with method {stored.method_version}, which made the report and which this release"
            " no longer has. Today's method does not confirm them all."
        )
        return result + Verification(not_compared=(missed,))
    return result + Verification(compared=("the verdicts with today's method",))


def _confirm_names(stored: Record, fresh: Record) -> Verification:
    """A figure under another input's label would mislead as much as a wrong one."""
    lines = []
    for name, was in stored.coefficients.items():
        now = fresh.coefficients[name]
        if was.label not in (name, now.label) or was.contrast not in (None, now.contrast):
            lines.append(
                f'The report calls the coefficient {name} "{was.label}", and today it is "{now.label}".'
            )
    for name, term in stored.terms.items():
        label = fresh.terms[name].label if name in fresh.terms else name
        if term.label not in (name, label):
            lines.append(f'The report calls the term {name} "{term.label}", and today it is "{label}".')
    return Verification(unconfirmed=tuple(lines))


def _confirm_reproduction(stored: Record, fresh: Record) -> Verification:
    """If the audited model is not the one that was handed over, no verdict is about that one."""
    if stored.fails(Reproduction) or not fresh.fails(Reproduction):
        return Verification()
    line = "Today's method finds that the coefficients that were handed over are not this model's."
    return Verification(unconfirmed=(line,))


def _method_notes(stored: Record, fresh: Record) -> tuple[str, ...]:
    """Say what a method decides, and so was not compared, and where today's decides otherwise."""
    notes = [
        f"The report was made under method {stored.method_version}, and today's is {fresh.method_version}."
        " Its challenges, causes, groups, checks and remedies were not compared, since a method decides them."
    ]
    # An absent value is a field that the earlier method did not have.
    others = [each.where for each in finding_mismatches(stored, fresh) if each.stored is not None]
    if others:
        parts = dict.fromkeys(map(_part_of, others))
        notes.append(f"Today's method gives other values in: {listed(parts, _MOST_PARTS)}.")
    changed = changes(stored, fresh)
    notes += [f"  {line}" for line in changed.checks]
    notes += [f"  Group: {line}" for line in changed.groups]
    return tuple(notes)


def _part_of(where: str) -> str:
    """A path cut short enough to list: checks.sign_flip for checks.sign_flip.flips[0].kind."""
    steps = re.split(r"\[\d+\]", where)[0].split(".")
    if steps[0] in ("coefficients", "terms"):
        return f"the {steps[0]}' {steps[-1]}"
    if re.fullmatch(r"C\d+", steps[0]):
        return f"the claims' {steps[1]}"
    return ".".join(steps[:2])

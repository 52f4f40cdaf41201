"""Compares a report of an earlier method with the same audit under today's.

The earlier rules are gone, so their verdicts cannot be worked out again. What no method changes must
agree, or the report has been edited. Its verdicts are confirmed only where today's method gives the same.
"""

import re
from os import PathLike
from pathlib import Path

from reportgen.archive.changes import changes
from reportgen.archive.data_changes import data_changes, is_resorted
from reportgen.archive.earlier_claims import confirm_claims, today_says
from reportgen.archive.earlier_reading import OtherReading, find_other_reading
from reportgen.archive.fixed_figures import fixed_mismatches
from reportgen.archive.recomputation import GivenData, Recomputation, recompute
from reportgen.archive.result import Verification
from reportgen.archive.same_method import finding_mismatches
from reportgen.archive.stored import StoredReport
from reportgen.archive.tolerance import figure_lines
from reportgen.errors import ReportgenError
from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.reproduction import Reproduction
from reportgen.wording.words import Words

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

"""The challenges that a claim must survive. Each is one module here, and one line in `CHALLENGES`."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.analysis.challenges import (
    between_groups,
    changing_effect,
    copies,
    far_rows,
    handed_over,
    hidden_units,
    imputed_values,
    leaked_outcome,
    many_tests,
    margins,
    new_sample,
    one_row,
    serial_errors,
    shape,
    spatial_trend,
    uneven_errors,
    within_groups,
)
from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.engine.model import Unavailable
from reportgen.record.claims import UNAVAILABLE

# The first that breaks a claim is given as the cause. Those that widen errors come before those that refit.
CHALLENGES: list[Challenge] = [
    handed_over.CHALLENGE,
    leaked_outcome.CHALLENGE,
    one_row.CHALLENGE,
    uneven_errors.CHALLENGE,
    copies.CHALLENGE,
    between_groups.CHALLENGE,
    hidden_units.CHALLENGE,
    within_groups.CHALLENGE,
    margins.CHALLENGE,
    serial_errors.CHALLENGE,
    spatial_trend.CHALLENGE,
    far_rows.CHALLENGE,
    imputed_values.CHALLENGE,
    shape.CHALLENGE,
    changing_effect.CHALLENGE,
    new_sample.CHALLENGE,
    many_tests.CHALLENGE,
]

Trials = dict[str, list[Trial]]  # One question's, by the name of the challenge, in their order.


def run_challenges(case: Case, questions: Sequence[Question]) -> dict[Question, Trials]:
    """Each challenge takes all the questions at once, so that they share its passes over the rows."""
    found: dict[Question, Trials] = {question: {} for question in questions}
    if not questions:
        return found
    for challenge in CHALLENGES:
        try:
            trials = list(challenge.trials(case, questions))
        except Unavailable:
            unexamined = f"The test by {challenge.summary.description}, which cannot be run on this model."
            trials = [Trial(each, Telling(finding=unexamined), skipped=UNAVAILABLE) for each in questions]
        widening = dict(case.widening)
        for trial in trials:
            widening[trial.question] = max(trial.widening, widening.get(trial.question, 1.0))
            found[trial.question].setdefault(challenge.summary.name, []).append(trial)
        case = replace(case, widening=widening)
    return found

"""The challenges that a claim must survive. Each is one module here, and one line in `CHALLENGES`."""

from collections.abc import Sequence

from reportgen.analysis.challenges import between_groups, many_tests, one_row, serial_errors, uneven_errors
from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.engine.model import Unavailable

CHALLENGES: list[Challenge] = [  # The first that breaks a claim is given as the cause.
    one_row.CHALLENGE,
    uneven_errors.CHALLENGE,
    between_groups.CHALLENGE,
    serial_errors.CHALLENGE,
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
            unexamined = f"The challenge of {challenge.summary.description}, which this kind of model lacks."
            trials = [Trial(each, Telling(finding=unexamined), skipped="unavailable") for each in questions]
        for trial in trials:
            found[trial.question].setdefault(challenge.summary.name, []).append(trial)
    return found

"""Finds supported signs that one unused column turns round, as in Simpson's paradox (Simpson, 1951).

No verdict changes, because only the author knows whether that column is a cause or a consequence.
"""

from collections.abc import Sequence
from contextlib import suppress

from reportgen.analysis.challenges.base import Case, Question, Telling, trial_of_refit
from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.model import NoConvergence, Unavailable
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.model import Reversal

NEAR_COPY = 0.9  # The share of what is known about an input that a column takes, if it is that input again.
MOST_OF_THE_WAY = 0.7  # To zero, in one step. A logit's refit goes further than its first step.
CLEARLY = 0.5  # Of its interval's half-width, which is about a standard error: how far past zero it must go.


def find_reversals(case: Case, claims: Sequence[Claim]) -> list[Reversal]:
    """For each supported direction, the first companion that clearly turns it round."""
    estimates, companions = case.estimates, case.circumstances.structure.companions
    supported = {claim.coefficient for claim in claims if claim.verdict is Verdict.SUPPORTED}
    questions = {
        name: Question(subject.terms, estimates.white[[line]], line)
        for subject, line in case.evidence.lines.items()
        if subject.column is not None
        and (name := case.model.design.columns[subject.column].name) in supported
    }
    if not (questions and companions):
        return []
    found: dict[str, Reversal] = {}
    with suppress(Unavailable, NoConvergence):
        additions = case.model.additions(estimates.fit, list(companions.values()))
        for column, addition in zip(companions, additions, strict=True):
            # One step from the fit says which are worth a refit.
            step = AugmentedFit.in_one_step(addition).change[: estimates.fit.rank]
            turned = {
                name: question
                for name, question in questions.items()
                if (question.white @ step).item() / estimates.values[question.line] < -MOST_OF_THE_WAY
                and addition.overlap(question.white) < NEAR_COPY
                and name not in found
            }
            if not turned:
                continue
            refit = case.model.with_columns(estimates.fit, companions[column]).alternative(estimates)
            for name, question in turned.items():
                trial = trial_of_refit(case, refit, question, Telling())
                value = estimates.values[question.line]
                middle = (trial.low + trial.high) / 2
                if middle * value < 0 and abs(middle) > CLEARLY * (trial.high - middle):
                    found[name] = Reversal(name, column, float(middle))
    return list(found.values())

"""Does the claim hold if an input was built from the outcome?

Labels that are coded by their own mean outcome, as weights of evidence are, always get a positive slope. So
they are tested as the factor that they were. An input that holds a follow-up time spoils the whole model.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, widening_of
from reportgen.analysis.challenges.new_sample import confirmed_by_new_sample
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.structure import OutcomeCoding
from reportgen.record.claims import ChallengeSummary

FINE_CLASSES = 20  # A scorecard's bins are chosen from about this many.


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    structure = case.circumstances.structure
    if structure.holds_follow_up:
        name = case.name(structure.holds_follow_up)
        telling = Telling(
            mend=f"Replace {name} with what was known when follow-up began.",
            finding=f"The input {name} all but gives away how long each row was followed.",
        )
        yield from (Trial(question, telling) for question in questions)
    has_exact = any(each.is_exact for each in structure.codings)
    confirmed = confirmed_by_new_sample(case, questions) if has_exact else ()
    for coding in structure.codings:
        for question in questions:
            is_about_it = coding.input in case.model.design.inputs_of(question.terms)
            if is_about_it and not (coding.is_exact and question in confirmed):
                yield Trial(question, _telling(case, coding), p_value=_p_as_factor(case, question, coding))


def _p_as_factor(case: Case, question: Question, coding: OutcomeCoding) -> float:
    """The claim's own χ² plus the lack of fit, on the degrees of freedom that the levels had.

    Bins that were coded may also have been chosen. As in CHAID (Kass, 1980), p is then multiplied by the
    number of ways to choose their cuts.
    """
    errors, white = case.estimates.errors.for_claims, question.white
    effects = white @ case.estimates.fit.effects
    own = effects @ np.linalg.lstsq(errors.scale * white @ white.T, effects)[0]
    widening = widening_of(case, errors, question)
    df = len(white) + coding.values - 2
    p_value = float(f_tail((own + coding.lack_of_fit) / widening**2 / df, df, errors.df_of_all(white)))
    searched = math.comb(FINE_CLASSES - 1, coding.values - 1) if coding.is_exact else 1
    return min(p_value * max(searched, 1), 1.0)


def _telling(case: Case, coding: OutcomeCoding) -> Telling:
    name = case.name(coding.input)
    finding = f"The values of {name} {'were' if coding.is_exact else 'may have been'} coded from the outcome."
    levels = "chosen bins" if coding.is_exact else "separate levels"
    condition = f"when {name} is tested as {coding.values:,} {levels}"
    return Telling(condition, f"Confirm {name} on rows that were not used to code it.", finding)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="leaked_outcome",
        description="a check that no input derives from the outcome",
        problem="may rest on an input that was built from the outcome",
    ),
    trials,
)

"""Does the claim hold if some rows are noisier than others?"""

from collections.abc import Sequence

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, trials_under
from reportgen.engine.algebra.uncertainty import Alternative
from reportgen.record.claims import ChallengeSummary


def trials(case: Case, questions: Sequence[Question]) -> list[Trial]:
    telling = Telling("allowing for uneven errors (HC3)", "Report robust (HC3) errors.")
    return trials_under(case, Alternative(case.diagnostics.hc3), questions, telling)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="uneven_errors",
        description="uneven errors (HC3)",
        problem="does not survive allowing for uneven errors",
        routine=True,
    ),
    trials,
)

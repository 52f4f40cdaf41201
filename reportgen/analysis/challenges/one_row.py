"""Does the claim hold with any one row left out?"""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial
from reportgen.record.claims import ChallengeSummary


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    without = case.diagnostics.leave_one_out
    no_row_to_spare = case.estimates.errors.scale_estimated and case.estimates.fit.residual_df < 2
    for question in questions:
        if question.test:
            weakest = without.tests[question.test]
            yield Trial(question, _telling(case, weakest.row), p_value=weakest.p_value, row=weakest.row)
        elif row := int(without.lone_row[question.line]):
            yield Trial(question, _telling(case, row), row=row)
        elif no_row_to_spare:
            yield Trial(question, _telling(case, None))
        else:
            for interval in (without.lowest_interval, without.highest_interval):
                row = int(interval.row[question.line])
                low, high = interval.low[question.line], interval.high[question.line]
                yield Trial(question, _telling(case, row), low, high, row=row)


def _telling(case: Case, row: int | None) -> Telling:
    if row is None:
        return Telling("with any one row left out", "Confirm the result on new data.")
    what = "one count of row" if case.circumstances.rows_are_counts else "row"
    return Telling(f"without {what} {row:,}", f"Check row {row:,}.")


CHALLENGE = Challenge(
    ChallengeSummary(
        name="one_row",
        description="leaving out any one row",
        problem="does not survive the loss of a single row",
        routine=True,
    ),
    trials,
)

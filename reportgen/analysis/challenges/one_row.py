"""Does the claim hold with any one row left out?"""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges.base import Challenge, Estimand, Explanation, FitContext, Retest
from reportgen.record.claims import ChallengeSummary


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    without = context.diagnostics.leave_one_out
    no_row_to_spare = context.estimates.errors.scale_estimated and context.estimates.fit.residual_df < 2
    for estimand in estimands:
        if estimand.test:
            weakest = without.tests[estimand.test]
            yield Retest(
                estimand, _explanation(context, weakest.row), p_value=weakest.p_value, row=weakest.row
            )
        elif row := int(without.lone_row[estimand.line]):
            yield Retest(estimand, _explanation(context, row), row=row)
        elif no_row_to_spare:
            yield Retest(estimand, _explanation(context, None))
        else:
            for interval in (without.lowest_interval, without.highest_interval):
                row = int(interval.row[estimand.line])
                low, high = interval.low[estimand.line], interval.high[estimand.line]
                yield Retest(estimand, _explanation(context, row), low, high, row=row)


def _explanation(context: FitContext, row: int | None) -> Explanation:
    if row is None:
        return Explanation("with any one row left out", "Confirm the result on new data.")
    what = "one count of row" if context.audit.rows_are_counts else "row"
    return Explanation(f"without {what} {row:,}", f"Check row {row:,}.")


CHALLENGE = Challenge(
    ChallengeSummary(
        name="one_row",
        description="leaving out any one row",
        problem="does not survive the loss of a single row",
        routine=True,
    ),
    retests,
)

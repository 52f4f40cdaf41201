"""The claim that new rows keep the pattern of the fitted ones."""

from reportgen.analysis.overlap import Collinearity
from reportgen.engine.second_sample import SecondSample
from reportgen.record.base import Status, Verdict
from reportgen.record.claims import Claim, NewRows
from reportgen.record.model import RowCount

BEYOND_SHARE = 0.05


def prediction_claim(
    collinearity: Collinearity, separated: bool, fitted: RowCount, sample: SecondSample, shift: Status
) -> Claim:
    """`shift` is the result of the check on how each input is spread."""
    found, new = sample.extrapolation, sample.count
    allowed = BEYOND_SHARE + 1 / fitted.used  # Chance alone puts one new row in n beyond them all.
    verdict, cause = Verdict.SUPPORTED, None
    if separated:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "separation"
    elif found.unpredictable > allowed * new.used:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "exact_dependency"
    elif found.beyond > allowed * new.used:
        verdict, cause = Verdict.NOT_ESTABLISHED, "overlap" if collinearity.groups else "extrapolation"
    elif shift is Status.FAIL:
        verdict, cause = Verdict.NOT_ESTABLISHED, "population_shift"
    return Claim(
        kind="prediction",
        about=tuple(term.name for term in collinearity.design.terms),
        text="",
        subject="new rows",
        verdict=verdict,
        cause=cause,
        new_rows=NewRows(new.used, new.dropped, found.beyond, found.unpredictable, allowed),
    )

"""Does the claim hold once a trend and serial correlation are allowed for?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, trials_under
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import critical
from reportgen.record.claims import ChallengeSummary

LEAST_PRODUCT, MOST_PRODUCT = 0.05, 0.3
TREND_MATTERS = 0.5  # Standard errors by which a trend must move a claim.
_UNEXAMINED = {
    "own_covariance": "Serial errors beyond what the model’s own covariance allows for.",
    "sorted_file": "Serial errors in the rows’ order, which is by the outcome within groups.",
}


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    evidence: Any = case.model.serial_evidence(case.estimates, case.diagnostics)
    tried = []
    for question in questions:
        if skip := serial_skip(case, evidence, question):
            yield Trial(question, Telling(finding=_UNEXAMINED.get(skip, "")), skipped=skip)
        else:
            tried.append(question)
    time = case.circumstances.time
    mend = "Model the trend and the serial pattern."
    if not time:
        mend += " If the rows are not in time order, name a time column."
    order = f"over {time}" if time else "in the rows’ order"
    telling = Telling(f"allowing for a trend and serial correlation {order}", mend)
    if tried:
        for refit in evidence.refits():
            yield from trials_under(case, refit, tried, telling)


def serial_skip(case: Case, evidence: Any, question: Question) -> str | None:
    covariance, white = case.circumstances.covariance, question.white
    inputs = case.model.design.inputs_of(question.terms)
    if covariance.kind == "cluster":
        return "own_covariance"
    order = evidence.order
    timed = case.circumstances.time is not None
    confidence = 0.95 if timed else 0.99  # A file's order may mean nothing, so it must show more.
    product = _autocorrelation_product(evidence, white, confidence)
    if (
        not timed and 0 < product <= MOST_PRODUCT and order.has_repeated_rows
    ):  # A table of counts, written out.
        product = 0.0
    covered = covariance.kind == "HAC" and evidence.hac_lags(product) <= 2 * covariance.lags + 1
    trending = (
        abs(order.trend_t) > critical(confidence, order.df) and order.trend_shift(white) > TREND_MATTERS
    )
    if (
        trending and not timed
    ):  # Sorting on the outcome or on this input, or repeating rows, makes a trend of its own.
        own = [t for t, term in enumerate(case.model.design.terms) if set(term.inputs) & set(inputs)]
        trending = not (
            order.outcome_runs_one_way or order.has_repeated_rows or any(map(order.runs_one_way, own))
        )
    if not trending and (covered or not product):
        return "own_covariance" if covariance.kind == "HAC" else "no_serial_pattern"
    return "sorted_file" if not timed and order.sorted_within_runs else None


def _autocorrelation_product(evidence: Any, white: Array, confidence: float) -> float:
    """The residuals' autocorrelation times the input's, or 0 if that is too small to matter."""
    order, own = evidence.order, evidence.order.residual_autocorrelation
    # Sorting by the outcome gives a product of at most a quarter of its squared autocorrelation.
    limit = np.clip(0.6 * order.outcome_autocorrelation**2, LEAST_PRODUCT, MOST_PRODUCT)
    if not abs(own) > max(limit, critical(confidence, np.inf) / np.sqrt(evidence.count)):
        return 0.0
    product = own * order.input_autocorrelation(white)
    return product if product > limit else 0.0


CHALLENGE = Challenge(
    ChallengeSummary(
        name="serial_errors",
        description="a trend or serial correlation, where the rows show one",
        problem="does not survive allowing for a trend and serial correlation",
    ),
    trials,
)

"""When the challenges about groups and about time apply to a claim."""

from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import critical, f_tail
from reportgen.engine.evidence import Evidence
from reportgen.engine.serial import hac_lags
from reportgen.inputs.request import Covariance
from reportgen.record.claims import Skip

FEW_GROUPS = 5
LEAST_PRODUCT, MOST_PRODUCT = 0.05, 0.3
TREND_MATTERS = 0.5  # Standard errors by which a trend must move a claim.


def between_groups_skip(evidence: Evidence, white: Array, inputs: Sequence[str]) -> Skip | None:
    """With few groups the jackknife's t is so wide that it is used only if the groups really differ."""
    by = str(evidence.model.rows.request.by)
    if by in inputs:
        return "about_by_column"
    if len(evidence.model.rows.levels(by)) < 2:
        return "too_few_groups"
    jackknife = evidence.between_groups
    df = jackknife.uncertainty.df
    if df + 1 >= FEW_GROUPS or jackknife.loses(white):
        return None
    between, within = (
        np.trace(view.uncertainty.covariance(white)) for view in (jackknife, evidence.uneven_errors)
    )
    return "groups_agree" if f_tail(between / within, df * len(white), np.inf) > 0.05 else None


def serial_skip(
    evidence: Evidence, covariance: Covariance, white: Array, inputs: Sequence[str]
) -> Skip | None:
    if covariance.kind == "cluster":
        return "own_covariance"
    order, rows = evidence.order, evidence.model.rows
    timed = rows.request.time_key is not None
    confidence = 0.95 if timed else 0.99  # A file's order may mean nothing, so it must show more.
    product = _autocorrelation_product(evidence, white, confidence)
    if (
        not timed and 0 < product <= MOST_PRODUCT and order.has_repeated_rows
    ):  # A table of counts, written out.
        product = 0.0
    covered = covariance.kind == "HAC" and hac_lags(product, rows.layout.count) <= 2 * covariance.lags + 1
    trending = (
        abs(order.trend_t) > critical(confidence, order.df) and order.trend_shift(white) > TREND_MATTERS
    )
    if (
        trending and not timed
    ):  # Sorting on the outcome or on this input, or repeating rows, makes a trend of its own.
        own = [t for t, term in enumerate(evidence.model.design.terms) if set(term.inputs) & set(inputs)]
        trending = not (
            order.outcome_runs_one_way or order.has_repeated_rows or any(map(order.runs_one_way, own))
        )
    if not trending and (covered or not product):
        return "own_covariance" if covariance.kind == "HAC" else "no_serial_pattern"
    return "sorted_file" if not timed and order.sorted_within_runs else None


def _autocorrelation_product(evidence: Evidence, white: Array, confidence: float) -> float:
    """The residuals' autocorrelation times the input's, or 0 if that is too small to matter."""
    order, own = evidence.order, evidence.order.residual_autocorrelation
    # Sorting by the outcome gives a product of at most a quarter of its squared autocorrelation.
    limit = np.clip(0.6 * order.outcome_autocorrelation**2, LEAST_PRODUCT, MOST_PRODUCT)
    if not abs(own) > max(limit, critical(confidence, np.inf) / np.sqrt(evidence.model.rows.layout.count)):
        return 0.0
    product = own * order.input_autocorrelation(white)
    return product if product > limit else 0.0

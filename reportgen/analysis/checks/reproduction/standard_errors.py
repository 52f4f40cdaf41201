"""Compares the standard errors of the estimates that agree.

Equal estimates with other errors are the same model under another covariance, so the author's intervals
are not the audit's. Programs also differ a little on one covariance, and that is no finding.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.checks.reproduction.model import RefitFigures
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.record.reproduction import ErrorResult, Reconciled, ReportedValue

# Each is a share of the refit's error, beyond the rounding of the printed figure.
SAME = 0.002  # An iterative solver's covariance is that of its last step but one.
CLOSE = 0.05  # Small-sample factors differ: n or n − p, and with or without G / (G − 1) for G clusters.
CLOSE_ITERATIVE = 0.10  # Stata and SAS also use the observed information, where R uses the expected.


def with_standard_errors(
    rows: Mapping[int, Reconciled],
    values: Sequence[ReportedValue],
    whitened: Mapping[int, Array],
    figures: RefitFigures,
) -> dict[int, Reconciled]:
    """The rows that are in `whitened`, with their errors compared. It holds each one's whitened weights."""
    if not whitened or not np.isfinite(figures.scale):
        return {}
    weights = np.array(list(whitened.values()))
    if figures.covariance is None:
        ours = lengths(weights) * np.sqrt(figures.scale)
    else:
        ours = np.sqrt(np.einsum("ij,ij->i", weights @ figures.covariance, weights).clip(min=0))
    theirs = np.array([values[row].se for row in whitened], dtype=float)
    rounding = np.array([values[row].se_tolerance or 0.0 for row in whitened])
    rounding += figures.solver_error * lengths(weights)  # For a robust error that is zero but for noise.

    if figures.overdispersion:  # The audit has both sets of errors, and a quasi-likelihood fit has the wider.
        widened = ours * np.sqrt(figures.overdispersion)
        if np.abs(theirs - widened).sum() < np.abs(theirs - ours).sum():
            ours = widened

    compared = {}
    for row, our_error, excess in zip(whitened, ours, np.abs(theirs - ours) - rounding, strict=True):
        result = _result(excess, our_error, CLOSE_ITERATIVE if figures.iterative else CLOSE)
        compared[row] = replace(
            rows[row], reported_se=values[row].se, refit_se=float(our_error), se_result=result
        )
    return compared


def _result(excess: float, error: float, close: float) -> ErrorResult:
    if excess <= SAME * error:
        return "agrees"
    return "close" if excess <= close * error else "differs"

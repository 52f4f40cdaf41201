"""The profile-likelihood interval of one coefficient (Venzon and Moolgavkar, 1988)."""

from collections.abc import Callable

import numpy as np

from reportgen.engine.algebra.distributions import critical

TOLERANCE = 1e-6  # Of the end's own size.
MOST_STEPS = 40


def profile_ends(
    rise: Callable[[float], float], estimate: float, finite: bool, confidence: float
) -> tuple[float, float]:
    """The values at which the best fit's deviance is above the optimum's by χ². `rise` gives that excess.

    The interval must exclude zero. Unless the estimate is `finite`, the end away from zero is infinite.
    """
    limit = critical(confidence, np.inf)

    def excess(value: float) -> float:
        return float(np.sqrt(max(rise(value), 0.0))) - limit

    near, far = _crossing(excess, inside=estimate, outside=0.0), np.sign(estimate) * np.inf
    if finite:
        outside = 2 * estimate - near
        for _ in range(MOST_STEPS):
            if not excess(outside) < 0:
                break
            outside = 2 * outside - estimate
        far = _crossing(excess, inside=estimate, outside=outside)
    return (near, far) if estimate > 0 else (far, near)


def _crossing(excess: Callable[[float], float], inside: float, outside: float) -> float:
    """Where `excess` is zero, or NaN if a refit on the way does not converge."""
    from scipy.optimize import brentq  # It takes a while to import, and few audits come here.

    try:
        return brentq(excess, inside, outside, rtol=TOLERANCE, maxiter=MOST_STEPS)
    except (ValueError, RuntimeError):
        return np.nan

"""Tells whether a scikit-learn estimator shrinks its coefficients, in any release of that library."""

from numbers import Real
from typing import Any

import numpy as np

from reportgen.adapters.fitted import penalty_words

_EXACT_DEPENDENCY = 1e-12  # Of the largest singular value: below it, there is only rounding.


def penalty_of(estimator: Any) -> str | None:
    """The penalty in words, such as "an L2 (ridge) penalty". None if the fit has none."""
    named = getattr(estimator, "penalty", "")  # LogisticRegression's own setting, before release 1.8.
    if named in (None, "none") or _strength(estimator) == 0:
        return None
    if named in ("l1", "l2"):
        l1_share = 1.0 if named == "l1" else 0.0
    else:
        default = 1.0 if type(estimator).__name__.startswith("Lasso") else 0.0
        stated = _number(estimator, "l1_ratio_", "l1_ratio")
        l1_share = default if stated is None else stated
    return penalty_words(l1_share)


def _strength(estimator: Any) -> float:
    """The value that cross-validation chose, or else the one that was set.

    LogisticRegression has alpha since release 1.10, but its inverse, C, still overrides that if it is set.
    """
    if (chosen := _number(estimator, "alpha_")) is not None:
        return chosen
    if (inverse := _number(estimator, "C_", "C")) is not None:
        return 1 / inverse
    return _number(estimator, "alpha") or 0.0


def _number(estimator: Any, *names: str) -> float | None:
    """The first of these attributes that holds a number. One that is out of use holds a word, or None."""
    for name in names:
        value = np.ravel(getattr(estimator, name, np.array(None)))[0]
        if isinstance(value, Real):
            return float(value)
    return None


def truncation_notes(estimator: Any) -> tuple[str, ...]:
    """A note if LinearRegression ignored a direction of X that is small, but is no rounding error."""
    singular_values = getattr(estimator, "singular_", None)
    if singular_values is None or singular_values.dtype != np.float64:
        return ()
    if not (singular_values[estimator.rank_ :] > _EXACT_DEPENDENCY * singular_values[0]).any():
        return ()
    return (
        "LinearRegression took some variation in its inputs to be below its tolerance, and ignored it, so "
        "its coefficients are not those of least squares. That happens when inputs differ greatly in scale. "
        "Put a StandardScaler before it, or lower its tol.",
    )

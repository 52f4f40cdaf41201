"""Least squares and Poisson regression with absorbed fixed effects: `y ~ x | unit + year`.

The effects never become columns. Every variable is replaced by what they leave of it, and the slopes
of a fit on those *within* columns are the slopes of the fit with dummies (Frisch, Waugh and Lovell).
Conventions are those of R's fixest.
"""

from reportgen.engine.models.absorbed.least_squares import AbsorbedLeastSquares
from reportgen.engine.models.absorbed.poisson import AbsorbedPoisson

__all__ = ["AbsorbedLeastSquares", "AbsorbedPoisson"]

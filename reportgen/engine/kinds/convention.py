"""How a fitted object's standard errors differ from ours, so that every refit can follow the object."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.uncertainty import Uncertainty
from reportgen.engine.design.design import Design
from reportgen.inputs.handover import OwnErrors

AT_OPTIMUM = 0.01  # Standard errors. An object that is further off has the covariance of some other fit.
SOLVER_LAG = 2e-4  # An iterative solver's covariance is that of its last step but one.
CLEARLY_NEAREST = 100  # The next nearest estimate must be this many times as far away.


@dataclass(frozen=True)
class Convention:
    factor: float = 1.0  # On every variance: a fixed scale, or another small-sample correction.
    normal: bool = False  # It uses z where we would use t.
    matrix: Array | None = None  # For the full fit only, where the difference is no mere factor.
    df: float | None = None

    @staticmethod
    def of(own: OwnErrors, design: Design, fit: Fit, ours: Uncertainty) -> "Convention":
        """`fit` is the full one, and `ours` is its covariance."""
        if own.names is None:
            own, columns = _paired_by_value(own, design, fit)
        else:
            columns = [design.column_of(name) for name in own.names]
        quantities = design.quantities[columns]
        known, white = fit.determines(quantities), quantities @ fit.whitener
        errors = ours.errors(white)[known]
        distances = np.abs(fit.estimates(quantities) - own.estimates)[known]
        if not known.any() or not (distances <= AT_OPTIMUM * errors).all():
            return Convention()
        normal = bool(np.isinf(own.df))
        ratios = np.diag(own.matrix)[known] / errors**2
        if np.allclose(ratios, 1, rtol=SOLVER_LAG):
            return Convention(normal=normal, df=own.df)
        if np.allclose(ratios, ratios[0], rtol=SOLVER_LAG):
            return Convention(factor=ratios.mean(), normal=normal, df=own.df)
        matrix = None
        if known.all() and np.linalg.matrix_rank(white / lengths(white)[:, None]) == len(known):
            # An absorbed intercept is not among the object's coefficients, and keeps our variance.
            inverse = np.linalg.pinv(white / lengths(white)[:, None]) / lengths(white)
            matrix = inverse @ own.matrix @ inverse.T + ours.scale * (np.eye(fit.rank) - inverse @ white)
        return Convention(normal=normal, matrix=matrix, df=own.df)

    def applied(self, ours: Uncertainty, full: bool) -> Uncertainty:
        """Our covariance of the full fit or of a refit, as the object would give it."""
        df = ours.df
        if self.normal:
            df = np.inf
        elif self.df and (full or np.isinf(ours.df)):
            df = self.df
        matrix = None if ours.matrix is None else ours.matrix * self.factor
        if full and self.matrix is not None:
            matrix = self.matrix
        return Uncertainty(ours.scale * self.factor, df, matrix)


def _paired_by_value(own: OwnErrors, design: Design, fit: Fit) -> tuple[OwnErrors, list[int]]:
    """The object's coefficients that each equal just one of ours, and the columns of those."""
    columns = np.array(design.coefficient_columns)
    distances = np.abs(fit.estimates(design.quantities[columns]) - own.estimates[:, None])
    distances = np.nan_to_num(distances / np.sqrt(np.diag(own.matrix))[:, None], nan=np.inf)
    is_equal = distances <= np.minimum(
        AT_OPTIMUM, CLEARLY_NEAREST * distances.min(axis=1, keepdims=True) + 1e-9
    )
    kept = np.flatnonzero(is_equal.sum(axis=1) == 1)
    paired = replace(own, estimates=own.estimates[kept], matrix=own.matrix[np.ix_(kept, kept)])
    return paired, columns[is_equal[kept].argmax(axis=1)].tolist()

"""What the kinds that are fitted by iteration share in their refits."""

from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import SubModel
from reportgen.engine.algebra.refitted import Refitted


def basis_without(basis: Array, columns: Sequence[int]) -> Array:
    """The combinations that use none of these working columns."""
    return basis[:, ~basis[list(columns)].any(axis=0)]


def as_sub_model(fit: Fit, geometry: Fit, columns: Sequence[int], refit: Refitted) -> SubModel:
    """The fit's refit without these working columns. `geometry` has the fit's basis, and counts the rank."""
    return SubModel(
        columns,
        rank_lost=len(geometry.hypothesis(columns)),
        hypothesis=fit.hypothesis(columns),
        rise=float(np.maximum(refit.deviance - fit.deviance, 0.0)),
        change=refit.coefficients - fit.coefficients,
    )

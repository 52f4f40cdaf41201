"""Ridge and principal components, for comparison. For other kinds than least squares they are one step."""

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.model import FittedModel
from reportgen.record.groups import Shrinkage

PENALTIES = np.logspace(-6, 2, 81)


def shrinkage(model: FittedModel, collinearity: Collinearity) -> Shrinkage | None:
    """With the standardised columns as UDVᵀ, both give V·diag(share/d)·Uᵀy.

    Ridge keeps the share d²/(d² + λ) of each direction, and principal components all or none.
    """
    design, fit, usable = model.design, model.full, collinearity.inputs.usable
    shown = [j for j in collinearity.subjects.directed if collinearity.is_member(j)]
    has_deviance = np.isfinite(model.null_deviance)  # The penalty is chosen by it.
    if not shown or model.separated or not has_deviance:
        return None
    used = [j for columns in usable.values() for j in columns]
    within = collinearity.information.within  # Controls are not shrunk.
    centred = within.columns[design.first_slope :]
    sizes = lengths(centred[:, used], axis=0)
    left, values, right = np.linalg.svd(centred[:, used] / sizes, full_matrices=False)
    rank = fit.rank - design.first_slope - within.rank
    values, right = values[:rank], right[:rank]
    effects = left[:, :rank].T @ (centred[:, 1:] @ fit.coefficients[1:])

    # Generalised cross-validation chooses λ: least SSE/(residual df)² (Golub, Heath and Wahba, 1979).
    kept_shares = values**2 / (values**2 + PENALTIES[:, None])
    squares = fit.squares + np.square(1 - kept_shares) @ effects**2
    best = int((squares / (fit.residual_df + rank - kept_shares.sum(axis=1)) ** 2).argmin())
    components = min(sum(len(own) for t, own in usable.items() if t not in collinearity.set_aside), rank)

    def coefficients(shares: Array) -> dict[str, float]:
        working = (shares * effects / values) @ right / sizes
        return {design.columns[j].name: float(design.to_raw[j, used] @ working) for j in shown}

    principal = coefficients((np.arange(rank) < components).astype(float))
    return Shrinkage(PENALTIES[best], components, len(used), coefficients(kept_shares[best]), principal)

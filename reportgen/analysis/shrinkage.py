"""Ridge and principal components, for comparison. A GLM's are those of its last weighted step."""

import numpy as np

from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import lengths
from reportgen.record.groups import Shrinkage


def shrinkage(study: Study) -> Shrinkage | None:
    design, fit = study.design, study.model.full
    shown = [j for j in study.directed if design.term_of[j] in study.group_of]
    if not shown or study.model.separated:
        return None
    used = [j for columns in study.overlap.usable.values() for j in columns]
    centred = fit.summary.columns[int(design.centred) :]
    sizes = lengths(centred[:, used], axis=0)
    left, values, right = np.linalg.svd(centred[:, used] / sizes, full_matrices=False)
    rank = fit.rank - design.centred
    values, right = values[:rank], right[:rank]
    effects = left[:, :rank].T @ (centred[:, 1:] @ fit.coefficients[1:])

    # Generalised cross-validation (Golub, Heath and Wahba, 1979) chooses the penalty.
    penalties = np.logspace(-6, 2, 81)
    kept_share = values**2 / (values**2 + penalties[:, None])
    squares = fit.squares + np.square(1 - kept_share) @ effects**2
    best = int((squares / (fit.residual_df + rank - kept_share.sum(axis=1)) ** 2).argmin())
    components = min(
        sum(len(own) for t, own in study.overlap.usable.items() if t not in study.set_aside), rank
    )

    def coefficients(share: np.ndarray) -> dict[str, float]:
        working = (share * effects / values) @ right / sizes
        return {design.columns[j].name: float(design.to_raw[j, used] @ working) for j in shown}

    principal = coefficients(np.arange(rank) < components)
    return Shrinkage(penalties[best], components, len(used), coefficients(kept_share[best]), principal)

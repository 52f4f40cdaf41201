"""The covariances that R's vcov() computes, from the parts that a fit keeps."""

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.engine.algebra.arrays import Array
from reportgen.inputs.r.values import RValue


def stored(matrix: RValue, size: int | None = None) -> Array | None:
    """A covariance that the object keeps, or its first `size` rows and columns. None if it keeps none."""
    return matrix.matrix[:size, :size] if len(matrix.numbers) else None


def from_qr(model: RValue, dispersion: float) -> Array | None:
    """dispersion × (RᵀR)⁻¹, for lm and glm. An aliased column's row and column are NaN."""
    factored = model["qr"]
    if not factored["qr"].is_matrix:
        return None
    rank, count = int(model["rank"].number), len(model["coefficients"].numbers)
    kept = factored["pivot"].numbers[:rank].astype(int) - 1
    triangle = factored["qr"].matrix[:rank, :rank]
    root = solve_triangular(triangle, np.eye(len(triangle)))
    covariance = np.full((count, count), np.nan)
    covariance[np.ix_(kept, kept)] = dispersion * root @ root.T
    return covariance


def pearson_dispersion(model: RValue) -> float:
    """Σ w·e² / df, with a GLM's working weights and residuals. For lm, that is σ²."""
    weights = model["weights"].numbers if model["weights"] else 1.0
    return float(np.nansum(weights * model["residuals"].numbers ** 2) / model["df.residual"].number)


def from_hessian(hessian: RValue, kept: slice) -> Array | None:
    """The inverse of the Hessian of minus the log-likelihood, for the parameters that are `kept`."""
    if not hessian.is_matrix:
        return None
    try:
        return np.asarray(np.linalg.inv(hessian.matrix)[kept, kept])
    except np.linalg.LinAlgError:
        return None


def of_mixed_model(predictor: RValue, sigma: float) -> Array:
    """σ²·(VᵀV − R_ZXᵀ·R_ZX)⁻¹, where V is the weighted model matrix (Bates and others, 2015, eq. 54)."""
    upper = np.triu(field_of(predictor, "VtV").matrix)
    absorbed = field_of(predictor, "RZX").matrix
    return sigma**2 * np.linalg.inv(upper + np.triu(upper, 1).T - absorbed.T @ absorbed)


def field_of(instance: RValue, name: str) -> RValue:
    """A field of a reference class. One with a declared type is kept under another name."""
    environment = instance.attribute(".xData")
    return environment[f".->{name}"] or environment[name]

"""The covariance behind each class's summary(), from the parts that a fit keeps."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.engine.algebra.arrays import Array
from reportgen.inputs.r.values import RValue
from reportgen.record.no_rows import CovarianceKind

_GEE_ERRORS = {"jack": "vbeta.ajs", "j1s": "vbeta.j1s", "fij": "vbeta.fij"}  # The default is vbeta.


class Covariances(NamedTuple):
    """Coefficients × coefficients, with or without those that are aliased. None if the object has none."""

    own: Array | None
    kind: CovarianceKind = "classical"
    classical: Array | None = None  # Beside a robust one.


def of_lm(model: RValue) -> Covariances:
    return Covariances(_from_qr(model, _pearson_dispersion(model)))


def of_glm(model: RValue) -> Covariances:
    return Covariances(_from_qr(model, 1.0 if has_known_dispersion(model) else _pearson_dispersion(model)))


def has_known_dispersion(model: RValue) -> bool:
    """summary.glm estimates it for any other family, even for a negative binomial that glm() has fitted."""
    return model["family"]["family"].text in ("binomial", "poisson") or "negbin" in model.classes


def of_polr(model: RValue) -> Covariances:
    return Covariances(_from_hessian(model["Hessian"], slice(len(model["coefficients"].numbers))))


def of_clm(model: RValue) -> Covariances:
    """Its thresholds come first."""
    first = len(model["alpha"].numbers)
    return Covariances(_stored(model["vcov"], slice(first, first + np.isfinite(model["beta"].numbers).sum())))


def of_survival(model: RValue) -> Covariances:
    """The survival package gives an aliased column the variance 0, and puts survreg's scales last."""
    own = slice(len(model["coefficients"].numbers))
    kind: CovarianceKind = "robust" if model["naive.var"] else "classical"
    return Covariances(_stored(model["var"], own), kind, _stored(model["naive.var"], own))


def of_lme4(model: RValue) -> Covariances:
    """σ²·(VᵀV − R_ZXᵀ·R_ZX)⁻¹, where V is the weighted model matrix (Bates and others, 2015, eq. 54).

    For glmer, lme4 prefers the Hessian of the deviance, in which the variance parameters come first.
    """
    predictor, figures, counts = model.attribute("pp"), by_name(model, "cmp"), by_name(model, "dims")
    sigma = figures["sigmaREML" if counts["REML"] else "sigmaML"] if counts["useSc"] else 1.0
    upper, absorbed = np.triu(field_of(predictor, "VtV").matrix), field_of(predictor, "RZX").matrix
    covariance = sigma**2 * np.linalg.inv(upper + np.triu(upper, 1).T - absorbed.T @ absorbed)
    first = len(model.attribute("theta").numbers)
    half = _from_hessian(model.attribute("optinfo")["derivs"]["Hessian"], slice(first, None))
    if half is not None and half.shape == covariance.shape and (np.linalg.eigvalsh(half) > 0).all():
        covariance = half + half.T
    unscaling = lme4_unscaling(model)
    return Covariances(unscaling @ covariance @ unscaling.T)


def lme4_unscaling(model: RValue) -> Array:
    """The matrix that gives the coefficients of the data's columns from those that `autoscale` has fitted."""
    matrix = field_of(model.attribute("pp"), "X")
    names, scales = matrix.column_names, matrix.attribute("scaled:scale")
    unscaling = np.eye(len(names))
    places = [names.index(name) for name in scales.names]
    unscaling[places, places] = 1 / scales.numbers
    if "(Intercept)" in names:
        unscaling[names.index("(Intercept)"), places] = (
            -matrix.attribute("scaled:center").numbers / scales.numbers
        )
    return unscaling


def by_name(model: RValue, part: str) -> dict[str, float]:
    """The figures that an lme4 fit keeps about itself."""
    vector = model.attribute("devcomp")[part]
    return dict(zip(vector.names, vector.numbers, strict=True))


def field_of(instance: RValue, name: str) -> RValue:
    """A field of a reference class. One with a declared type is kept under another name."""
    environment = instance.attribute(".xData")
    return environment[f".->{name}"] or environment[name]


def of_lme(model: RValue) -> Covariances:
    """Under maximum likelihood, summary.lme multiplies the variances by n / (n − p)."""
    matrix, rows = model["varFix"].matrix, model["dims"]["N"].number
    return Covariances(matrix * rows / (rows - len(matrix)) if model["method"].text == "ML" else matrix)


def of_gls(model: RValue) -> Covariances:
    return Covariances(_stored(model["varBeta"]))


def of_gee(model: RValue) -> Covariances:
    fit = model["geese"]
    own = fit[_GEE_ERRORS.get(model["std.err"].text, "vbeta")]
    return Covariances(_stored(own), "robust", _stored(fit["vbeta.naiv"]))


def of_survey(model: RValue) -> Covariances:
    """A design with replicate weights keeps its covariance as `vcov`."""
    return Covariances(_stored(model["vcov"] or model["cov.unscaled"]), "robust", _stored(model["naive.cov"]))


def of_count_part(model: RValue) -> Covariances:
    """The coefficients of the count come first."""
    return Covariances(_stored(model["vcov"], slice(len(model["coefficients"]["count"].numbers))))


def of_ivreg(model: RValue) -> Covariances:
    return Covariances(model["sigma"].number ** 2 * model["cov.unscaled"].matrix)


def of_fixest(model: RValue) -> Covariances:
    """A fit keeps `cov.scaled` only if it has been summarised, which giving it a `vcov` does.

    Otherwise summary() multiplies the inverse information by (n − 1)/(n − K). That of feols has this already.
    """
    classical = _stored(model["cov.iid"])
    if model["cov.scaled"]:
        is_classical = fixest_errors(model) == "IID"
        return Covariances(_stored(model["cov.scaled"]), "classical" if is_classical else "robust", classical)
    if classical is None or model["method_type"].text == "feols":
        return Covariances(classical)
    rows = model["nobs"].number
    return Covariances(classical * (rows - 1) / (rows - model["nparams"].number))


def fixest_errors(model: RValue) -> str:
    """What fixest calls the fit's errors, such as "Clustered (firm)"."""
    own = model["cov.scaled"]
    return (own.attribute("vcov_type") or own.attribute("type")).text if own else "IID"


def of_vcov(model: RValue) -> Covariances:
    return Covariances(_stored(model["vcov"]), "unknown")


def with_gaps_for_aliased(covariance: Array | None, is_estimated: np.ndarray) -> Array | None:
    """With NaN in the row and the column of each aliased coefficient, if it has none for them."""
    if covariance is None or covariance.shape != (is_estimated.sum(),) * 2:
        return covariance
    whole = np.full((len(is_estimated),) * 2, np.nan)
    whole[np.ix_(is_estimated, is_estimated)] = covariance
    return whole


def _stored(matrix: RValue, kept: slice = slice(None)) -> Array | None:
    return matrix.matrix[kept, kept] if len(matrix.numbers) else None


def triangle_of(model: RValue) -> Array:
    """The R of the QR factorisation that lm and glm keep, for the columns that are not aliased."""
    rank = int(model["rank"].number)
    return np.triu(model["qr"]["qr"].matrix[:rank, :rank])


def _from_qr(model: RValue, dispersion: float) -> Array | None:
    """dispersion × (RᵀR)⁻¹. R's pivoting moves aliased columns to the end, and keeps the others' order."""
    if not model["qr"]["qr"].is_matrix:
        return None
    triangle = triangle_of(model)
    root = solve_triangular(triangle, np.eye(len(triangle)))
    return dispersion * root @ root.T


def _pearson_dispersion(model: RValue) -> float:
    """Σ w·e² / df, with a GLM's working weights and residuals. For lm, that is σ²."""
    weights = model["weights"].numbers if model["weights"] else 1.0
    return float(np.nansum(weights * model["residuals"].numbers ** 2) / model["df.residual"].number)


def _from_hessian(hessian: RValue, kept: slice) -> Array | None:
    """The inverse of the Hessian of minus the log-likelihood, for the parameters that are `kept`."""
    if not hessian.is_matrix:
        return None
    try:
        return np.asarray(np.linalg.inv(hessian.matrix)[kept, kept])
    except np.linalg.LinAlgError:
        return None

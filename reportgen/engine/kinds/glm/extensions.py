"""GLM refits that go beyond the model's own columns: with extra ones, and with one coefficient held fixed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import critical
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.kinds.glm.solver import Solver
from reportgen.inputs.expressions import Expression

PROFILE_TOLERANCE = 1e-6  # Of the end's own size.
MOST_PROFILE_STEPS = 40


def refitted_with(
    solver: Solver, fit: Fit, columns: Sequence[Expression], step: AugmentedFit
) -> AugmentedFit:
    """Iterates from the one-step fit with these extra columns, which stands if the search fails."""
    addition, rank, width = step.addition, fit.rank, len(fit.coefficients)
    count = len(addition.kept)
    if not count:
        return step
    variables = solver.refitter.variables
    recipe = variables.recipe.extended([columns[j] for j in addition.kept])
    refitter = replace(solver.refitter, variables=replace(variables, recipe=recipe))
    # The fit's whitened columns and the orthonormal extra ones, on the working and the extra columns.
    basis = np.block(
        [
            [fit.whitener, -fit.whitener @ addition.displacement],
            [np.zeros((count, rank)), addition.transform[addition.kept]],
        ]
    )
    start = np.append(fit.coefficients, np.zeros(count))
    plan = replace(
        solver.plan_near(fit),
        basis=basis,
        safe=start,
        guess=start + basis[:, rank:] @ addition.effects,
        information=None,
    )
    (refit,) = refitter.run([plan])
    if np.isnan(refit.deviance) or refit.lost.size:
        return step

    def whitened(values: Array) -> Array:
        return np.concatenate([fit.whiten_change(values[:width]), values[width:]])

    root = whitened(refit.covariance_root)
    return AugmentedFit(addition, whitened(refit.coefficients - start), root @ root.T)


def profile_interval(solver: Solver, quantity: Array, column: int, confidence: float) -> tuple[float, float]:
    """The values of one coefficient at which the best fit's deviance is within χ² of the optimum's.

    See Venzon and Moolgavkar (1988). The interval must exclude zero. Under separation, the end that
    lies away from zero is infinite.
    """
    full, limit = solver.full, critical(confidence, np.inf)
    plan = solver.plan_without(full, [column])
    (null,) = solver.refitter.run([plan])
    direction = (full.coefficients - null.coefficients) / (quantity @ full.coefficients)

    def excess(value: float) -> float:
        """The root of the likelihood ratio at this value, less the limit."""
        start = null.coefficients + value * direction  # Between the two fits, the deviance is finite.
        (refit,) = solver.refitter.run(
            [replace(plan, safe=start, ceiling=np.inf, guess=None, information=None, removed=None)]
        )
        return float(np.sqrt(max(refit.deviance - full.deviance, 0.0))) - limit

    estimate = float(quantity @ full.coefficients)
    near, far = _crossing(excess, inside=estimate, outside=0.0), np.sign(estimate) * np.inf
    if full.determines(quantity[None])[0]:
        outside = 2 * estimate - near
        for _ in range(MOST_PROFILE_STEPS):
            if not excess(outside) < 0:
                break
            outside = 2 * outside - estimate
        far = _crossing(excess, inside=estimate, outside=outside)
    return (near, far) if estimate > 0 else (far, near)


def _crossing(excess: Callable[[float], float], inside: float, outside: float) -> float:
    """Where `excess` is zero, or NaN if a refit on the way does not converge."""
    from scipy.optimize import brentq  # It takes a while to import, and few audits come here.

    try:
        return brentq(excess, inside, outside, rtol=PROFILE_TOLERANCE, maxiter=MOST_PROFILE_STEPS)
    except (ValueError, RuntimeError):
        return np.nan

"""GLM refits that go beyond the model's own columns: with extra ones, and with one coefficient held fixed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.algebra.additions import AugmentedFit
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.profile import profile_ends
from reportgen.engine.kinds.glm.solver import Solver
from reportgen.inputs.expressions import Expression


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
    """The likelihood ratio's interval for one coefficient, which must exclude zero."""
    full = solver.full
    plan = solver.plan_without(full, [column])
    (null,) = solver.refitter.run([plan])
    estimate = float(quantity @ full.coefficients)
    direction = (full.coefficients - null.coefficients) / estimate

    def rise(value: float) -> float:
        start = null.coefficients + value * direction  # Between the two fits, the deviance is finite.
        (refit,) = solver.refitter.run(
            [replace(plan, safe=start, ceiling=np.inf, guess=None, information=None, removed=None)]
        )
        return refit.deviance - full.deviance

    return profile_ends(rise, estimate, bool(full.determines(quantity[None])[0]), confidence)

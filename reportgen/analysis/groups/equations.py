"""Other values for a group's coefficients that predict almost, or exactly, the same."""

from typing import NamedTuple

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import ellipse_radius
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.model import FittedModel
from reportgen.record.groups import Equation, PairRegion

MOST_COEFFICIENTS = 6
MOST_LOSS = 0.005  # Of R², in an equation that is to predict almost the same values.


class _Line(NamedTuple):
    """A direction in the working coefficients, and three steps along it."""

    direction: Array
    slopes: Array  # How it moves each of the group's coefficients.
    steps: tuple[float, float, float]


def alternative_equations(
    model: FittedModel, collinearity: Collinearity, estimates: Estimates
) -> dict[int, tuple[Equation, ...]]:
    """By group: three sets of coefficients along its weakest direction. They are scored in one batch."""
    design, fit = model.design, model.full
    lines, shown = {}, {}
    for index, group in enumerate(collinearity.groups):
        columns = np.array(design.columns_of(group.members))
        spreads = collinearity.spreads[columns]
        if group.exact:
            line = _along_exact_relation(fit, design.to_raw[columns])
        else:
            line = _along_loosest(model, design.to_raw[columns], estimates.half_widths[columns], spreads)
        if line and line.steps[1] and np.isfinite(line.steps[1]):
            most_moved = np.argsort(tie_proof(-np.abs(line.slopes) * spreads), kind="stable")
            count = min(MOST_COEFFICIENTS, np.count_nonzero(line.slopes))
            lines[index], shown[index] = line, sorted(columns[most_moved[:count]].tolist())
    if not lines:
        return {}

    changes = [(index, step * line.direction) for index, line in lines.items() for step in line.steps]
    deviances = model.deviances(fit.coefficients + np.array([change for _, change in changes]))
    equations: dict[int, tuple[Equation, ...]] = dict.fromkeys(lines, ())
    for (index, change), deviance in zip(changes, deviances, strict=True):
        exact = bool(collinearity.groups[index].exact)
        r_squared, _ = model.r_squared(deviance, model.geometry.rank)
        equation = Equation(
            {
                design.columns[j].name: _moved(design.to_raw[j], fit.coefficients, change)
                for j in shown[index]
            },
            r_squared,
            typical_move=0.0 if exact else float(model.geometry.factored.typical_move(change)),
            fitted=not exact and not change.any(),
        )
        equations[index] += (equation,)
    return equations


def _moved(quantity: Array, coefficients: Array, change: Array) -> float:
    before, after = quantity @ coefficients, quantity @ (coefficients + change)
    return 0.0 if abs(after) < NEGLIGIBLE * abs(before) else float(after)


def _along_exact_relation(fit: Fit, quantities: Array) -> _Line | None:
    """Along the relation with the most members: far enough to zero a coefficient, and twice as far back."""
    relations = fit.along_null(quantities)
    if not relations.any():
        return None
    chosen = int(np.count_nonzero(relations, axis=0).argmax())
    slopes = relations[:, chosen]
    moving = slopes != 0
    zeroing = -(quantities @ fit.coefficients)[moving] / slopes[moving]
    far = zeroing[tie_proof(np.abs(zeroing)).argmax()]
    return _Line(fit.basis @ fit.span.null[:, chosen], slopes, (0.0, far, -2 * far))


def _along_loosest(model: FittedModel, quantities: Array, half_widths: Array, spreads: Array) -> _Line:
    """Moves the loosest coefficient within its interval, and refits the rest.

    Moving the quantity w by d costs d²/|w|² in the deviance, with w in whitened coordinates.
    """
    loosest = int(tie_proof(np.nan_to_num(half_widths * spreads / spreads.max())).argmax())
    white = quantities[loosest] @ model.full.whitener
    variance = white @ white
    direction = model.full.whitener @ white / variance
    step = np.minimum(half_widths[loosest], np.sqrt(MOST_LOSS * model.deviance_per_r_squared * variance))
    return _Line(direction, quantities @ direction, (0.0, -step, step))


def pair_region(model: FittedModel, estimates: Estimates, group: TermGroup) -> PairRegion | None:
    """The joint confidence ellipse of a group of two columns."""
    columns = model.design.columns_of(group.members)
    if len(columns) != 2 or np.isnan([*estimates.half_widths[columns], model.null_deviance]).any():
        return None
    uncertainty, errors = estimates.errors.for_claims, estimates.standard_errors[columns]
    white = estimates.white[columns]
    first, second = white
    return PairRegion(
        coefficients=(model.design.columns[columns[0]].name, model.design.columns[columns[1]].name),
        estimates=tuple(estimates.values[columns]),
        errors=tuple(errors),
        correlation=float(np.clip(uncertainty.covariance(white)[0, 1] / errors.prod(), -1, 1)),
        radius=ellipse_radius(estimates.confidence, uncertainty.df),
        trade=first @ second / (first @ first),
        r_squared_loss=1 / (first @ first) / model.deviance_per_r_squared,
    )

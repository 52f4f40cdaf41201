"""Writes out how the members of a group, or of an exact dependency, determine each other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import CANCELLATION, NEGLIGIBLE, Array, lengths, product, tie_proof
from reportgen.engine.algebra.fit import Fit, span_of
from reportgen.engine.algebra.inference import Estimates, ellipse_radius
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.record.groups import CrossTable, Equation, PairRegion, Relation

MOST_LEVELS = 60


class AuxiliaryRegression(NamedTuple):
    """One raw column on some others: the regression whose R² is behind a VIF."""

    constant: float
    weights: Mapping[int, float]  # By raw column.
    r_squared: float
    residual_sd: float


def member_relations(collinearity: Collinearity, group: TermGroup) -> Iterator[Relation]:
    """For each member of one column that was set aside, its regression on its partners."""
    design = collinearity.design
    for member, partners in group.partners.items():
        if len(design.terms[member].columns) == 1:
            (column,) = design.terms[member].columns
            found = auxiliary_regression(collinearity, column, partners)
            weights = {_plain_label(design, j): weight for j, weight in found.weights.items()}
            yield Relation(
                _plain_label(design, column), found.constant, weights, found.r_squared, found.residual_sd
            )


def auxiliary_regression(
    collinearity: Collinearity, column: int, partners: Sequence[int]
) -> AuxiliaryRegression:
    """A raw column on these terms and any controls, under the prior weights.

    What is only rounding error is made zero. With controls there is no one constant, and R² is within them.
    """
    within = collinearity.inputs.within
    design, factored, spreads = collinearity.design, collinearity.design_qr.factored, collinearity.spreads
    own = design.inputs_of([design.term_of[column]])
    # An input's own products would explain it in a circle.
    others = design.columns_of([t for t in partners if own.isdisjoint(design.terms[t].inputs)] or partners)
    basis = design.raw_basis([*others, column])
    if not design.centred:
        basis = basis[:, 1:]
    columns, noise = product(within.columns, basis), within.noise @ np.abs(basis)
    predictors, target = columns[:, :-1], columns[:, -1]

    span = span_of(predictors, noise[:-1])
    explained = span.orthonormal.T @ target
    solution = np.zeros(predictors.shape[1])
    solution[span.kept] = span.inverse @ explained
    slopes = solution[design.first_slope :]
    residual = float(lengths(target - span.orthonormal @ explained))
    if residual <= noise[-1] + np.abs(solution) @ noise[:-1]:
        residual = 0.0

    means = factored.means(design.to_working[:, [*others, column]])
    has_constant = design.centred and not collinearity.controls.summary.terms
    constant = means[-1] - slopes @ means[:-1] if has_constant else 0.0
    size = abs(means[-1]) + np.abs(slopes) @ np.abs(means[:-1]) + spreads[column]
    if abs(constant) < CANCELLATION * size:
        constant = 0.0
    weights = {
        j: float(slope)
        for j, slope in zip(others, slopes, strict=True)
        if abs(slope) * spreads[j] > NEGLIGIBLE * spreads[column]
    }
    r_squared = 1 - (residual / float(lengths(target[design.first_slope :]))) ** 2
    fitted = span.rank + within.rank + factored.absorbed
    degrees = factored.mass * max(1 - fitted / factored.observations, NEGLIGIBLE)
    return AuxiliaryRegression(constant, weights, r_squared, residual / np.sqrt(degrees))


def exact_relations(design: Design, design_qr: Fit, controls: Sequence[int] = ()) -> Iterator[Relation]:
    """One for each column that earlier ones determine. A constant's has no weights.

    A relation among nothing but the `controls` harms no claim, and is left out.
    """
    harmless = {0, *design.columns_of(controls)}
    labels = [_plain_label(design, j) for j in range(design.width)]
    for relation, aliased in zip(design_qr.along_null(design.to_raw).T, design_qr.span.aliased, strict=True):
        if controls and harmless.issuperset(np.flatnonzero(relation).tolist()):
            continue
        subject = int(aliased) if design.centred else int(aliased) + 1  # The basis then lacks column 0.
        weights = -relation / (relation[subject] or 1.0) + 0.0  # Adding zero makes −0 into 0.
        others = {labels[j]: weights[j] for j in np.flatnonzero(weights).tolist() if j not in (0, subject)}
        yield Relation(labels[subject], weights[0], others, r_squared=1.0, residual_sd=0.0)


def _plain_label(design: Design, column: int) -> str:
    """In an equation a level's column is 1 at that level, whatever the reference."""
    coded = design.columns[column]
    if coded.contrast:
        name, level, _ = coded.contrast
        return f"[{name}: {level}]"
    if column and design.terms[design.term_of[column]].category:
        return f"[{coded.label}]"
    return coded.label


class _Link(NamedTuple):
    """Two members of a group, of which the first is a category."""

    group: int
    first: int
    second: int


def cross_tables(model: FittedModel, groups: Sequence[TermGroup]) -> dict[int, list[CrossTable]]:
    """By group: a table for each link in which a category takes part. They are counted in one pass."""
    design = model.design
    links = list(_links_with_a_category(design, groups))
    pairs: list[tuple[str, str | Array]] = []
    for link in links:
        other = design.terms[link.second]
        pairs.append(
            (str(design.terms[link.first].category), other.category or design.to_working[:, other.columns[0]])
        )
    tables: dict[int, list[CrossTable]] = {}
    for link, cells in zip(links, model.tabulate(pairs), strict=True):
        table = CrossTable(
            row_term=design.terms[link.first].name,
            row_levels=_levels(design, link.first),
            column_term=design.terms[link.second].name,
            column_levels=_levels(design, link.second),
            cells=tuple(map(tuple, cells.tolist())),
            means=design.terms[link.second].category is None,
        )
        tables.setdefault(link.group, []).append(table)
    return tables


def _links_with_a_category(design: Design, groups: Sequence[TermGroup]) -> Iterator[_Link]:
    for index, group in enumerate(groups):
        for member, partners in group.partners.items():
            for partner in partners:
                first, second = sorted((member, partner), key=lambda t: -len(_levels(design, t)))
                other = design.terms[second]
                if 0 < len(_levels(design, first)) <= MOST_LEVELS and (
                    other.category or len(other.columns) == 1
                ):
                    yield _Link(index, first, second)


def _levels(design: Design, term: int) -> tuple[str, ...]:
    category = design.terms[term].category
    return design.categories[category].shown if category else ()


# Other values for a group's coefficients that predict almost, or exactly, the same.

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
        r_squared, _ = model.r_squared(deviance, model.design_qr.rank)
        equation = Equation(
            {
                design.columns[j].name: _moved(design.to_raw[j], fit.coefficients, change)
                for j in shown[index]
            },
            r_squared,
            typical_move=0.0 if exact else float(model.design_qr.factored.typical_move(change)),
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
    contrasts = quantities[loosest] @ model.full.whitener
    variance = contrasts @ contrasts
    direction = model.full.whitener @ contrasts / variance
    step = np.minimum(half_widths[loosest], np.sqrt(MOST_LOSS * model.deviance_per_r_squared * variance))
    return _Line(direction, quantities @ direction, (0.0, -step, step))


def pair_region(model: FittedModel, estimates: Estimates, group: TermGroup) -> PairRegion | None:
    """The joint confidence ellipse of a group of two columns."""
    columns = model.design.columns_of(group.members)
    if len(columns) != 2 or np.isnan([*estimates.half_widths[columns], model.null_deviance]).any():
        return None
    uncertainty, errors = estimates.errors.for_claims, estimates.standard_errors[columns]
    contrasts = estimates.contrasts[columns]
    first, second = contrasts
    return PairRegion(
        coefficients=(model.design.columns[columns[0]].name, model.design.columns[columns[1]].name),
        estimates=tuple(estimates.values[columns]),
        errors=tuple(errors),
        correlation=float(np.clip(uncertainty.covariance(contrasts)[0, 1] / errors.prod(), -1, 1)),
        radius=ellipse_radius(estimates.confidence, uncertainty.df),
        trade=first @ second / (first @ first),
        r_squared_loss=1 / (first @ first) / model.deviance_per_r_squared,
    )

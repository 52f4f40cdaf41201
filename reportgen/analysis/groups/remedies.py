"""What could be done about a group, each with the figures of the refit."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.groups.relations import auxiliary_regression
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.engine.algebra.arrays import Array, lengths, rounded
from reportgen.engine.algebra.fit import Fit, span_of
from reportgen.engine.algebra.inference import Errors, Estimates, critical, estimate
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.record.base import Estimate
from reportgen.record.claims import Claim
from reportgen.record.groups import Collection, Refit, Remedy, Shrinkage

# How many new rows, in which one member parts from its group, would settle its coefficient.

FEWEST_ROWS = 10  # Fewer new rows would each be decisive, so they are asked to part by less.


def rows_to_collect(
    collinearity: Collinearity, estimates: Estimates, group: TermGroup, member: int, combined: Sequence[Claim]
) -> Collection | None:
    """m rows at ±gap from the means add m·gap² to that coefficient's information, and to no other's."""
    design, errors = collinearity.design, estimates.errors.for_claims
    (j,) = design.terms[member].columns
    present = estimates.half_widths[j]
    target = _target_half_width(collinearity, j, present, combined)
    if target is None:
        return None
    information = np.nan_to_num(1 / estimates.lengths[j] ** 2)
    variance = estimates.standard_errors[j] ** 2 * information if np.isfinite(present) else errors.scale
    row_weight = estimates.fit.factored.mass / estimates.fit.factored.observations

    def information_lacking(df: float) -> float:
        return critical(estimates.confidence, df) ** 2 * variance / target**2 - information

    gap_for_fewest_rows = np.sqrt(information_lacking(errors.df) / row_weight / FEWEST_ROWS)
    gap = rounded(min(collinearity.inputs.spreads([j])[0], gap_for_fewest_rows))
    per_row = gap**2 * row_weight
    # New rows add degrees of freedom too, unless those count clusters. Half go each way.
    df_per_row = 1 if errors.df == estimates.fit.residual_df else 0
    rows = 2 * max(math.ceil(information_lacking(np.inf) / per_row / 2), 1)
    while rows * per_row < information_lacking(errors.df + rows * df_per_row):
        rows += 2 * (1 + rows // 200)

    present_gap = 0.0
    if member not in group.exact:
        present_gap = auxiliary_regression(collinearity, j, group.partners[member]).residual_sd
    return Collection(design.columns[j].name, rows, gap, present_gap, target, present)


def _target_half_width(
    collinearity: Collinearity, column: int, present: float, combined: Sequence[Claim]
) -> float | None:
    """Half the present one, or half the group's effect if that is less, so that it tells who carries it."""
    spreads, column_named = collinearity.spreads, collinearity.design.column_named
    effects = []
    for claim in combined:
        if claim.verdict.stands and claim.estimate:
            # A block's estimate is for one standard deviation already.
            step = spreads[column_named[claim.coefficient]] if claim.coefficient else 1.0
            effects.append(abs(claim.estimate) * step / spreads[column])
    widths = [width for width in (present, max(effects, default=np.nan)) if np.isfinite(width)]
    return rounded(min(widths) / 2) if widths else None


# The model refitted with some of a group's members dropped, or put together as one column.


class _Solved(NamedTuple):
    """A refit, with a figure in each array for each quantity that it is to report."""

    deviance: float
    rank: int
    values: Array
    errors: Array
    half_widths: Array


class GroupRefits:
    """Refits that leave every term as it is, but for some of `members` and the terms built on them."""

    def __init__(self, model: FittedModel, evidence: Evidence, members: Sequence[int]) -> None:
        audited = evidence.full.estimates
        self._model, self._evidence, self._audited = model, evidence, audited
        self._columns = model.design.columns_of(model.design.with_dependants(members))
        errors = audited.errors
        classical = errors.exist and errors.scale_estimated and errors.for_claims.matrix is None
        # What only these columns span, where that is all that a refit needs to know.
        self._own = audited.fit.hypothesis(self._columns) if model.scale.quadratic and classical else None

    def refit(
        self,
        without: Sequence[int],
        keeps: Sequence[int],
        shown: Mapping[str, Array],
        added: Array | None = None,
    ) -> Refit:
        """Without some terms, and with any `added` combination of their working columns.

        `keeps` are the terms that name the refit, and `shown` the quantities to report, by their labels.
        """
        design = self._model.design
        quantities = np.array(list(shown.values())).reshape(len(shown), design.width)
        extra = np.zeros((design.width, 0)) if added is None else added[:, None]
        if self._own is not None:
            solved = self._partialled(self._own, without, extra, quantities)
        else:
            basis = np.hstack([design.basis(without), extra])
            fit, errors = fitted_within(self._model, self._evidence, basis)
            solved = _solve(self._model, fit, errors, quantities, self._audited.confidence)
        return _as_refit(self._model, solved, keeps, list(shown))

    def _partialled(self, own: Array, without: Sequence[int], extra: Array, quantities: Array) -> _Solved:
        """Least squares on what the other terms leave of these columns and of the outcome.

        That has the refit's coefficients and residuals (Frisch and Waugh, 1933), and is no larger than the
        group, however wide the model. `own` is an orthonormal basis of it, in whitened coordinates.
        """
        fit, columns, uncertainty = self._audited.fit, self._columns, self._audited.errors.for_claims
        dropped = np.isin(columns, self._model.design.columns_of(without))
        basis = np.hstack([np.eye(len(columns))[:, ~dropped], extra[columns]])
        inputs = own @ (fit.span.orthonormal.T @ (fit.factored.columns[:, columns] @ basis))
        outcome = own @ fit.effects
        span = span_of(inputs, fit.factored.noise[columns] @ np.abs(basis))
        explained = span.orthonormal.T @ outcome
        deviance = fit.deviance + float(np.square(outcome - span.orthonormal @ explained).sum())

        lost = len(own) - span.rank
        growth = (deviance / (fit.residual_df + lost)) / (fit.deviance / fit.residual_df)
        asked = quantities[:, columns] @ basis
        contrasts = asked[:, span.kept] @ span.inverse
        contrasts[span.along_null(asked).any(axis=1)] = np.nan
        errors = lengths(contrasts) * np.sqrt(uncertainty.scale * growth)
        half_widths = critical(self._audited.confidence, uncertainty.df + lost) * errors
        return _Solved(
            deviance, self._model.design_qr.rank - lost, contrasts @ explained, errors, half_widths
        )


def fitted_within(model: FittedModel, evidence: Evidence, basis: Array) -> tuple[Fit, Errors]:
    """The refit on these combinations of the working columns. The reduced model is not fitted again."""
    fit = evidence.reduced_fit
    if fit is None or not np.array_equal(fit.basis, basis):
        fit = model.fit_within(basis)
    elif evidence.reduced:
        return fit, evidence.reduced.estimates.errors
    return fit, model.errors(fit)


def describe_fit(
    model: FittedModel,
    fit: Fit,
    errors: Errors,
    keeps: Sequence[int],
    shown: Mapping[str, Array],
    confidence: float,
) -> Refit:
    """A fit that has been made already, as the record has it."""
    quantities = np.array(list(shown.values())).reshape(len(shown), model.design.width)
    return _as_refit(model, _solve(model, fit, errors, quantities, confidence), keeps, list(shown))


def _solve(model: FittedModel, fit: Fit, errors: Errors, quantities: Array, confidence: float) -> _Solved:
    found = estimate(fit, errors, quantities, confidence)
    rank = model.design_qr_of(fit).rank
    return _Solved(fit.deviance, rank, found.values, found.standard_errors, found.half_widths)


def _as_refit(model: FittedModel, solved: _Solved, keeps: Sequence[int], labels: Sequence[str]) -> Refit:
    estimates = (
        Estimate(label, value, error, value - half, value + half)
        for label, value, error, half in zip(
            labels, solved.values, solved.errors, solved.half_widths, strict=True
        )
    )
    r_squared, adjusted = model.r_squared(solved.deviance, solved.rank)
    return Refit(model.design.names(keeps), tuple(estimates), r_squared, adjusted, solved.deviance)


# What could be done about a group, each with the figures of the refit.

SAME_UNITS = 1.25  # Columns that rise together, with spreads within this ratio, are taken to share a unit.
AVERAGEABLE = 0.75  # Outside a block, an average needs each column to correlate this well with the first.
MOST_CHOICES = 12


def remedies(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence, index: int, combined: Sequence[Claim]
) -> tuple[Remedy, ...]:
    """Those that suit the group at this index. `combined` are its combined claims.

    One member can stand for a block, or for a group that keeps only one. Any other group has to drop some.
    """
    group = collinearity.groups[index]
    if not collinearity.left_whole.isdisjoint(group.members):
        return (Remedy("collect_rows"),)
    options = _GroupRemedies(model, collinearity, evidence, index, combined)
    sets = (
        [group.members] if len(group.kept) == 1 else [each.members for each in collinearity.blocks_in(index)]
    )
    makers: list[Callable[[], Remedy | None]] = [options.report_group]
    for members in sets:
        makers += [partial(options.keep_one, members), partial(options.combine, members)]
    if not sets:
        makers.append(options.drop)
    found = []
    for make in (*makers, options.difference, options.collect):
        try:
            remedy = make()
        except (NoConvergence, Unavailable):
            continue
        if remedy:
            found.append(remedy)
    return tuple(found)


class _GroupRemedies:
    def __init__(
        self,
        model: FittedModel,
        collinearity: Collinearity,
        evidence: Evidence,
        index: int,
        combined: Sequence[Claim],
    ) -> None:
        self._model, self._collinearity = model, collinearity
        self._evidence, self._audited = evidence, evidence.full.estimates
        self._group, self._combined = collinearity.groups[index], combined
        self._blocks = {block.members: block for block in collinearity.blocks_in(index)}
        self._design = design = model.design
        # Members that are single columns on which no other term is built can be recombined freely.
        self._plain_columns = {
            t: design.terms[t].columns[0]
            for t in self._group.members
            if len(design.terms[t].columns) == 1 and design.with_dependants([t]) == [t]
        }

    @cached_property
    def _refits(self) -> GroupRefits:
        return GroupRefits(self._model, self._evidence, self._group.members)

    def report_group(self) -> Remedy | None:
        return Remedy("report_group") if self._combined else None

    def keep_one(self, members: Sequence[int]) -> Remedy:
        design, refits = self._design, []
        for t in members[:MOST_CHOICES]:
            removed = design.with_dependants(other for other in members if other != t)
            if t not in removed:
                refits.append(self._refits.refit(removed, [t], self._own_coefficient(t)))
        return Remedy("keep_one", tuple(refits), members=design.names(members))

    def combine(self, members: tuple[int, ...]) -> Remedy | None:
        """The members' average as one input."""
        if not self._are_plain(members):
            return None
        design, columns = self._design, [self._plain_columns[t] for t in members]
        correlations = self._correlations(members)
        if members in self._blocks:
            weights = np.sign(self._blocks[members].steps) / len(columns)
        elif np.abs(correlations).min() >= AVERAGEABLE:
            weights = np.sign(correlations) / len(columns)
        else:
            return None
        standardised = not self._share_a_unit(members)
        if standardised:
            weights /= self._collinearity.spreads[columns]
        average = np.zeros(design.width)
        average[columns] = weights
        shown = {"average": design.to_raw[columns[0]] / weights[0]}
        refit = self._refits.refit(members, members, shown, added=average)
        named = {design.columns[j].name: weight for j, weight in zip(columns, weights, strict=True)}
        return Remedy("combine", (refit,), named, standardised, members=design.names(members))

    def drop(self) -> Remedy:
        """The members that were set aside, since the others predict them."""
        removed = self._design.with_dependants(self._group.partners)
        refit = self._refits.refit(removed, [t for t in self._group.members if t not in removed], {})
        return Remedy("drop", (refit,), members=self._design.names(removed))

    def difference(self) -> Remedy | None:
        """The same fit on a and on b − k·a, whose coefficients are βa + k·βb and βb."""
        group, design, audited = self._group, self._design, self._audited
        if len(group.members) != 2 or group.exact or not group.kept or not self._are_plain(group.members):
            return None
        (kept,), (aside,) = group.kept, group.partners
        a, b = self._plain_columns[kept], self._plain_columns[aside]
        slope = 1.0
        if not self._share_a_unit(group.members):
            slope = rounded(auxiliary_regression(self._collinearity, b, [kept]).weights.get(a, 0.0), digits=4)
        shown = {"level": design.to_raw[a] + slope * design.to_raw[b], "difference": design.to_raw[b]}
        refit = describe_fit(
            self._model, audited.fit, audited.errors, [kept, aside], shown, audited.confidence
        )
        return Remedy(
            "level_and_difference", (refit,), {design.columns[b].name: 1.0, design.columns[a].name: -slope}
        )

    def collect(self) -> Remedy:
        collinearity = self._collinearity
        numbers = [
            t for t in self._group.partners if t in self._plain_columns and collinearity.kinds[t] == "number"
        ]
        if not numbers or not self._audited.errors.exist or self._model.separated:
            return Remedy("collect_rows")
        if np.isnan(self._model.null_deviance):  # With no rows, the worth of one row is unknown.
            return Remedy("collect_rows")
        plan = rows_to_collect(collinearity, self._audited, self._group, numbers[-1], self._combined)
        return Remedy("collect_rows", collection=plan)

    def _own_coefficient(self, t: int) -> dict[str, Array]:
        """By its label. It is empty for a term of several columns."""
        design, columns = self._design, self._design.terms[t].columns
        return {design.columns[j].label: design.to_raw[j] for j in columns if len(columns) == 1}

    def _are_plain(self, members: Sequence[int]) -> bool:
        return all(t in self._plain_columns for t in members)

    def _correlations(self, members: Sequence[int]) -> Array:
        """Of each with the first."""
        return self._collinearity.inputs.correlations[members[0], list(members)]

    def _share_a_unit(self, members: Sequence[int]) -> bool:
        spreads = self._collinearity.inputs.spreads([self._plain_columns[t] for t in members])
        return bool(spreads.max() < SAME_UNITS * spreads.min() and self._correlations(members).min() > 0)


# Ridge and principal components, for comparison. For other kinds than least squares they are one step.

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

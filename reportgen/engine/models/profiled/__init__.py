"""The base of kinds that hold their rows in memory, and whose intercept is profiled out: Cox and ordinal.

Such a kind gives a `Likelihood`, and inherits the fit, its errors, its sub-models and every challenge.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.engine.algebra.additions import Addition, AugmentedFit
from reportgen.engine.algebra.arrays import SPANNED, Array, Indices, Mask, batches, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import (
    Alternative,
    Errors,
    Estimates,
    SubModel,
    Uncertainty,
    f_tail,
    profile_ends,
)
from reportgen.engine.algebra.newton import SEPARATED
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.diagnostics.added_columns import flattened
from reportgen.engine.diagnostics.deletion import Segment, Segments, WithoutGroup, as_alternative, by_group
from reportgen.engine.diagnostics.group_sums import sums_by as sums_by
from reportgen.engine.diagnostics.influence import Deletion, InfluentialRows
from reportgen.engine.diagnostics.sandwich import LEVERAGE_POWERS as LEVERAGE_POWERS
from reportgen.engine.diagnostics.sandwich import (
    cluster_meat,
    fewest_clusters,
    hc_meat,
    without_negative_variances,
)
from reportgen.engine.diagnostics.tabulation import cells_where
from reportgen.engine.model import (
    Cell,
    Drift,
    FittedModel,
    GroupFit,
    NoConvergence,
    SeriesSums,
    TimePattern,
    Unavailable,
    UnivariateFits,
)
from reportgen.engine.models.base import Convention, ModelOptions, basis_without, level_codes
from reportgen.engine.models.profiled.fits import (
    Anchor,
    HeldBlock,
    HeldScores,
    RowScores,
    fit_alone,
    hold,
    least_deviance,
    refit,
    series_sums,
    time_pattern,
)
from reportgen.engine.models.profiled.likelihood import (
    FOR_COEFFICIENTS,
    FOR_DEVIANCE,
    FOR_SUBSETS,
    Likelihood,
    Sample,
    maximise,
)
from reportgen.engine.models.scored import ScoredModel
from reportgen.engine.problem import Problem
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression

MOST_ROWS, MOST_CELLS = 5_000_000, 40_000_000  # About ten arrays of rows × columns are in memory at once.
BATCH_CELLS = 3_000_000  # Of extra columns that are screened at once,
MOST_EXTRA_CELLS = 20_000_000  # and that are refitted with.
NEARLY_CONSTANT = 0.01  # A sum of squares, of a column that should have an information of 1.
CERTAIN = 1e-6  # A row with less than this share of its curvature left is predicted with certainty.


class ProfiledModel(ScoredModel):
    """A subclass reads the outcome, and passes its likelihood to this constructor."""

    working: HeldScores
    in_memory = True
    compared_by_aic = True
    scale_known = True
    most_refit_work = 5e9  # These refits share no passes.
    segment_matters = 0.2
    solver_slack = 1e-2
    name: ClassVar[str]  # With its article, as in "a Cox model".
    counts_clusters: ClassVar[bool]  # Whether clustered variances are raised by G/(G − 1).
    why_no_convergence: ClassVar[str]
    drift_finding: str
    drift_mend: str

    @classmethod
    def check_size(cls, rows: Rows, columns: int) -> None:
        """Refuses more rows than can be held."""
        most = min(MOST_ROWS, MOST_CELLS // max(columns, 1))
        if rows.layout.count > most:
            raise ReportgenError(
                f"There are {rows.layout.count:,} rows, and {cls.name} of this width can have at most"
                f" {most:,}, because its rows are held in memory. Audit a random sample of them."
            )

    @classmethod
    def check_errors(cls, options: ModelOptions) -> None:
        """Refuses a covariance that these kinds lack."""
        if options.covariance.kind == "HAC":
            raise ReportgenError(
                f"HAC errors cannot be computed for {cls.name}. Use --cov HC0 for robust errors, or"
                " cluster:COLUMN with a column of periods."
            )

    def __init__(
        self,
        problem: Problem,
        options: ModelOptions,
        likelihood: Likelihood,
        numbers: Indices,
        strata: Indices | None = None,
    ) -> None:
        super().__init__(problem, options)
        self.check_size(problem.rows, self.design.width - 1)
        self.numbers = numbers  # Each row's number in the data.
        self.held, self.null = hold(problem, likelihood, strata)
        self.design_qr, self.null_deviance = self.held.design_qr, self.null.deviance

        sample, basis = self.held.sample, self.design.basis()
        subspace, zero = self.held.subspace(basis), np.zeros(len(sample.columns))
        optimum = maximise(sample, subspace.held, zero, FOR_COEFFICIENTS, near=self.null)
        if optimum is None:
            raise self._no_convergence()
        self.point = optimum.point
        self.full = self.held.fit_at(optimum, subspace, basis)
        self._anchor = Anchor(self.null, optimum)
        if self.separated:
            certain = round(likelihood.count[self._certain_rows()].sum())
            self.full = Fit(replace(self.full.factored, saturated=max(certain, 1)), basis)
        self.working = HeldScores(problem.rows, self.held, WeakKeyDictionary({self.full: optimum.point}))

    def _no_convergence(self) -> NoConvergence:
        return NoConvergence(
            f"The fit of {self.name} does not converge, so no claim can be judged. {self.why_no_convergence}"
        )

    def _certain_rows(self) -> Mask:
        return self.point.curvature < CERTAIN * self.null.curvature

    def separated_cells(self) -> list[Cell]:
        if not self.separated:
            return []
        # A row that never carried information, such as one censored before any event, goes with the others.
        uninformative = self._certain_rows() | (self.null.curvature == 0)
        return cells_where(self.problem.rows, self.design, partial(_flagged, uninformative))

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        """Intervals use z, whatever the covariance."""
        covariance = self.options.covariance
        if covariance.kind == "classical":
            return Uncertainty(1.0, np.inf)
        if covariance.kind == "cluster":
            clusters = fewest_clusters(self.problem.rows, covariance)
            meat = cluster_meat(self.working, fit, covariance.columns)
            meat *= clusters / (clusters - 1) if self.counts_clusters else 1.0
            if len(covariance.columns) > 1:
                meat = without_negative_variances(meat, self.design.quantities[1:] @ fit.whitener)
        else:
            (meat,) = self.working.sweep(fit, "Robust errors", partial(hc_meat, covariance.kind))
            meat *= self.observations / max(fit.residual_df, 1) if covariance.kind == "HC1" else 1.0
        return Uncertainty(1.0, np.inf, meat)

    def fit_within(self, basis: Array) -> Fit:
        subspace = self.held.subspace(basis)
        optimum = self._anchor.search(self.held.sample, subspace.held, FOR_COEFFICIENTS)
        if optimum is None:
            raise self._no_convergence()
        fit = self.held.fit_at(optimum, subspace, basis)
        self.working.points[fit] = optimum.point
        return fit

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        design_qr = self.design_qr_of(fit)
        ranks_lost = [len(design_qr.hypothesis(columns)) for columns in column_sets]
        return list(on_all_cores(partial(self._without, fit), column_sets, ranks_lost))

    def _without(self, fit: Fit, columns: Sequence[int], rank_lost: int) -> SubModel:
        subspace = self.held.subspace(basis_without(fit.basis, columns))
        optimum = self._anchor.search(self.held.sample, subspace.held, FOR_DEVIANCE)
        if optimum is None:
            return replace(SubModel.not_refitted(fit, columns), rank_lost=rank_lost)
        coefficients = subspace.working @ (optimum.coefficients @ subspace.held + optimum.last_step)
        rise = max(optimum.deviance - fit.deviance, 0.0)
        return SubModel(columns, rank_lost, fit.hypothesis(columns), rise, coefficients - fit.coefficients)

    def deviances(self, coefficients: Array) -> Array:
        return np.array([self.held.sample.at(self.held.to_held @ line).deviance for line in coefficients])

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        design = self.design
        found = np.full((4, design.width), np.nan)
        columns = [list(term.columns) for term in design.terms]
        for own, figures in zip(columns, on_all_cores(self._univariate, columns), strict=True):
            found[:, own] = figures
        estimate, unscaled, low, high = found
        return UnivariateFits(estimate, unscaled * np.sqrt(errors.for_claims.scale), low, high)

    def _univariate(self, columns: list[int]) -> Array:
        """4 × columns: a term's estimates alone, their unscaled errors, and their range without a row."""
        figures = np.full((4, len(columns)), np.nan)
        found = fit_alone(self.held, self.design.raw_basis(columns), self.null)
        if found is None:
            return figures
        fit, quantities = found.fit, self.design.to_raw[columns]
        estimate = figures[0] = fit.estimates(quantities)
        if np.isfinite(estimate).all():
            sizes = lengths(quantities @ fit.whitener)
            shift = self._univariate_dfbeta(found, quantities / sizes[:, None])
            figures[1:] = sizes, estimate + sizes * shift.min(axis=1), estimate + sizes * shift.max(axis=1)
        return figures

    def _univariate_dfbeta(self, rows: RowScores, quantities: Array) -> Array:
        """Quantities × rows: how far each, of whitened length 1, moves without the row. NaN if it is lost."""
        fit, count = rows.fit, len(self.numbers)
        view, contrasts, budget = (
            HeldBlock(rows, np.arange(count)),
            quantities @ fit.whitener,
            self.refit_budget(fit),
        )
        _, shift = view.dfbeta(contrasts)
        influential = InfluentialRows.of(contrasts, np.sqrt(rows.held.sample.unit), budget, (), view)
        for place in influential.for_quantities(budget) if rows.at_optimum else ():
            row = influential.numbers[place]
            sample = rows.held.sample.keeping(1 - (view.numbers == row) / rows.count)
            found = refit(rows.held, fit, sample, influential.deletion(fit, place).information(fit.rank))
            shift[:, row] = found.estimates(quantities) - quantities @ fit.coefficients
        return shift

    def can_refit(self, fit: Fit) -> bool:
        return self.working.of(fit).at_optimum

    def refit(self, fit: Fit, deletions: Sequence[Deletion]) -> list[Refitted]:
        return list(on_all_cores(partial(self._refit, fit), deletions))

    def _refit(self, fit: Fit, deletion: Deletion) -> Refitted:
        sample = self.held.sample.keeping(self.problem.rows.gathered(deletion.subset.kept))
        if deletion.columns is None:
            return refit(self.held, fit, sample, deletion.information(fit.rank))
        directions = self.held.subspace(basis_without(fit.basis, deletion.columns)).held
        optimum = self._anchor.search(sample, directions, FOR_SUBSETS)
        deviance = np.nan if optimum is None else optimum.deviance
        return replace(Refitted.failed(fit.whitener), deviance=deviance)

    def without_groups(self, fit: Fit, grouping: Grouping) -> list[Refitted]:
        """One step is too rough for these models."""
        sums = by_group(self.working, fit, grouping)
        chosen = [WithoutGroup(grouping, key) for key in sorted(sums)]
        return self._without_subsets(fit, chosen, [sums[key] for key in sorted(sums)])

    def _groups_alone(self, estimates: Estimates, column: str, sums: Segments) -> list[GroupFit]:
        codes, uncertainty = (
            level_codes(self.problem.rows, [column]),
            Uncertainty(estimates.errors.for_claims.scale, np.inf),
        )
        return [
            GroupFit(
                level,
                round(sums[level].observations),
                refit(self.held, estimates.fit, self.held.sample.keeping(codes == level)),
                uncertainty,
            )
            for level in sorted(sums)
            if level >= 0
        ]

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        rows = self.working.of(fit)
        found: list[Addition] = []
        for batch in batches(column_sets, BATCH_CELLS // len(self.numbers)):
            columns, sizes = flattened(batch)
            found += map(Addition, rows.addition_sums(all_values(columns, self.problem.rows), sizes))
        return found

    def with_columns(self, fit: Fit, columns: Sequence[Expression]) -> AugmentedFit:
        """The one-step fit stands if the search fails, or if the columns are too many to hold."""
        rows, values = self.working.of(fit), all_values(columns, self.problem.rows)
        addition = Addition(*rows.addition_sums(values, [len(columns)]))
        step = AugmentedFit.in_one_step(addition)
        if not (rows.at_optimum and addition.kept.size and values.size <= MOST_EXTRA_CELLS):
            return step
        own, sample = rows.columns(), self.held.sample
        extra = addition.transform.T @ values - addition.displacement.T @ own
        # Rounding can let through a combination that is only a constant, which has no coefficient here.
        extra -= np.average(extra, axis=1, weights=rows.point.curvature)[:, None]
        is_flat = np.square(extra) @ rows.point.curvature < NEARLY_CONSTANT
        extra[is_flat], is_constant = 0.0, np.append(np.zeros(fit.rank - 1), is_flat)
        offset = sample.predictor(self.held.to_held @ fit.coefficients)
        sample = Sample(sample.likelihood, np.vstack([own[1:], extra]), offset)
        identity = np.eye(len(sample.columns))
        optimum = maximise(sample, identity, np.zeros(len(identity)), FOR_SUBSETS, identity, rows.point)
        if optimum is None:
            return step
        root, lost = inverse_root(optimum.information() + np.diag(is_constant), SEPARATED)
        if lost.size:
            return step
        # From the sample's coefficients to the whitened ones and those of the extra columns as they are.
        restore = np.hstack([np.eye(len(addition.root), fit.rank)[:, 1:], addition.root])
        return AugmentedFit(addition, restore @ optimum.coefficients, restore @ root @ (restore @ root).T)

    def time_pattern(self, fit: Fit, timeline: Timeline) -> TimePattern:
        return time_pattern(self.working.of(fit), self.problem.rows, timeline, self.null.gradient)

    def series_sums(self, fit: Fit, timeline: Timeline, added: Array) -> SeriesSums:
        return series_sums(self.working.of(fit), self.problem.rows, timeline, added)

    def on_each_half(self, estimates: Estimates) -> dict[str, Alternative]:
        sample, fit = self.held.sample, estimates.fit
        no_rows = Segment(np.zeros((fit.rank, fit.rank)), np.zeros(fit.rank), 0.0, 0.0)
        return {
            words: as_alternative(estimates, no_rows, refit(self.held, fit, replace(sample, likelihood=half)))
            for words, half in sample.likelihood.halves().items()
        }

    def drift(self, fit: Fit) -> Drift | None:
        rows = self.working.of(fit)
        if not (rows.at_optimum and self.held.sample.likelihood.halves()):
            return None
        cross, gram, score = rows.drift
        return Drift(score, gram - cross.T @ cross, self.drift_finding, self.drift_mend)

    def around_null(self, columns: Sequence[int]) -> FittedModel:
        if self.full.deviance < CERTAIN * self.null_deviance:
            raise Unavailable  # An outcome that is predicted in every row has more likely leaked.
        null = self.fit_within(basis_without(self.full.basis, columns))
        model = copy(self)
        model.full, model._convention = Fit(null.factored, self.full.basis), Convention()
        self.working.points[model.full] = self.working.points[null]
        model.working = HeldScores(self.problem.rows, self.held, self.working.points)
        return model

    def profile_interval(self, column: int, confidence: float) -> tuple[float, float]:
        full, quantity = self.full, self.design.to_raw[column]
        others = self.held.subspace(basis_without(full.basis, [column])).held
        null = self.fit_within(basis_without(full.basis, [column])).coefficients
        estimate = float(quantity @ full.coefficients)

        def rise(value: float) -> float:
            start = self.held.to_held @ (null + (full.coefficients - null) * value / estimate)
            return least_deviance(self.held.sample, others, start) - full.deviance

        return profile_ends(rise, estimate, bool(full.determines(quantity[None])[0]), confidence)


def _flagged(flags: Mask, block: Block) -> Mask:
    return flags[block.positions]


# Which terms plainly break the assumption that an effect is the same all along the outcome.

PLAINLY = 0.01  # A term's p-value must be below this,
FAMILY_LEVEL = 0.05  # and below this over the number of terms.
VISIBLE = 0.15  # Its effect must also change by this much, from end to end, for a standard deviation.


class _Test(NamedTuple):
    label: str
    p_value: float
    size: float
    root: Array  # Of the covariance of the term's drift.


def drifting_terms(model: ProfiledModel) -> list[str] | None:
    """The labels of the terms whose drift is significant and of some size, or None if none can be tested.

    Each has a score test. For a Cox model it is that of Grambsch and Therneau (1994), against the ranks of
    the event times. The plainest is named first, and the rest are tested given its drift, so that no term is
    named for that of an input with which it overlaps.
    """
    fit, drift = model.full, model.drift(model.full)
    if drift is None:
        return None
    own, score, information = model.errors(fit).own, drift.score, drift.information
    untested = {term.label: _directions(model, term.columns) for term in model.design.terms}
    named: list[str] = []
    level = min(PLAINLY, FAMILY_LEVEL / len(untested))
    while True:
        tests = []
        for label, directions in untested.items():
            root = directions @ inverse_root(directions.T @ information @ directions, SPANNED)[0]
            if root.size:
                effects = score @ root
                # Weights or clusters that widen the coefficients' errors widen those of their drift as well.
                variance = np.trace(own.covariance(directions.T)) / directions.shape[1]
                p_value = float(f_tail(effects @ effects / len(effects) / variance, len(effects), np.inf))
                size = float(np.linalg.norm(root @ effects) / np.sqrt(fit.factored.mass))
                tests.append(_Test(label, p_value, size, root))
        plain = [each for each in tests if each.p_value < level and each.size > VISIBLE]
        if not plain:
            return named if named or tests else None
        label, _, _, root = min(plain, key=lambda each: each.p_value)
        named.append(label)
        del untested[label]
        explained = information @ root
        score, information = score - explained @ (score @ root), information - explained @ explained.T


def _directions(model: ProfiledModel, columns: Sequence[int]) -> Array:
    """An orthonormal basis of the whitened coefficients that these columns move, without the constant's."""
    basis = model.design.raw_basis(columns)[:, 1:]
    moved = model.full.whiten_change(basis)
    moved[0] = 0.0
    left, values, _ = np.linalg.svd(moved, full_matrices=False)
    # Columns with no finite estimate move only rounding error, so the measure is their size before any fit.
    return left[:, values > SPANNED * np.linalg.norm(model.held.to_held @ basis)]

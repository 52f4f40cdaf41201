"""Generalised least squares on the held rows: what a mixed model is, once its loadings are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums, AugmentedFit
from reportgen.engine.algebra.arrays import Array, batches, lengths, stretches
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.algebra.tolerances import NEGLIGIBLE, SPANNED
from reportgen.engine.algebra.triangle import Triangle
from reportgen.engine.algebra.uncertainty import Alternative
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.mixed import components
from reportgen.engine.kinds.mixed.covariance import RandomDesign
from reportgen.engine.kinds.mixed.effects import RandomFactor, random_factors
from reportgen.engine.kinds.mixed.held_rows import WeightedRows
from reportgen.engine.kinds.mixed.leaving_out import GeneralisedRefits
from reportgen.engine.kinds.mixed.likelihood import VarianceCriterion
from reportgen.engine.kinds.mixed.matrices import adder
from reportgen.engine.kinds.mixed.satterthwaite import Satterthwaite
from reportgen.engine.passes.additions import flattened
from reportgen.engine.passes.contributions import inflation
from reportgen.engine.passes.serial import TimeValues, time_values
from reportgen.engine.passes.working import WorkingRows
from reportgen.engine.problem import Problem
from reportgen.engine.structure import Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression
from reportgen.record.model import Parameter, Remark

EXTRA_CELLS = 10_000_000  # Of extra columns that are held at once.


class GeneralisedRows:
    """Making one gathers the rows and estimates the loadings, by REML if `restricted`."""

    def __init__(self, problem: Problem, restricted: bool) -> None:
        self._geometry, self._restricted = problem.geometry, restricted
        self.held = held = WeightedRows(problem)
        terms, categories = problem.design.formula.random, problem.design.categories
        self.factors = random_factors(terms, problem.rows, categories, held.root_weight)
        design = RandomDesign(self.factors)
        values = held.values @ _as_seen_by(self._geometry)
        _refuse_spanned_effects(design, values[:, :-1])
        self.variances = VarianceCriterion(design, values, restricted).maximise()
        self.covariance = self.variances.covariance
        self._decorrelated = self.covariance.decorrelated(held.values)
        self.working = held.seen_as(self._decorrelated)

    def factored(self, problem: Problem) -> Factored:
        """The audited formula or another, on the decorrelated rows."""
        plain = problem.geometry.factored
        values = self._decorrelated
        if problem.geometry is not self._geometry:
            values = self.covariance.decorrelated(WeightedRows(problem).values)
        residual = values[:, -1] - values[:, :-1] @ plain.start
        root = Triangle.of(np.vstack([values[:, :-1].T, residual])).square()
        # Decorrelating shrinks the constant, but not the columns' rounding error.
        rounding = plain.noise / abs(root[0, 0])
        return replace(plain, columns=root[:, :-1], residual=root[:, -1], rounding=rounding)

    @property
    def outcome_mean(self) -> float:
        return float(np.average(self._decorrelated[:, -1] / self.held.root_weight))

    def scale(self, fit: Fit) -> float:
        """The residual variance σ²."""
        return fit.squares / (fit.residual_df if self._restricted else fit.factored.observations)

    def uncertainty(self, fit: Fit) -> Satterthwaite:
        """The covariance is σ²(XᵀPX)⁻¹, so its relative change is that of σ² less that of XᵀPX."""
        to_plain, variances = self._geometry.whiten_change(fit.whitener), self.variances
        of_scale = variances.squares_changes[:, None, None] * np.eye(fit.rank)
        sensitivities = of_scale - to_plain.T @ variances.information_changes @ to_plain
        return Satterthwaite(self.scale(fit), fit.residual_df, sensitivities=sensitivities)

    @cached_property
    def _unexplained(self) -> Array:
        """Pᵢᵢ: the share of each row's own error that the random effects do not take up."""
        return np.maximum(self.covariance.inverse_diagonal(), NEGLIGIBLE**2)

    @cached_property
    def _single_values(self) -> Array:
        return self.covariance.inverse_times(self.held.values) / np.sqrt(self._unexplained)[:, None]

    @cached_property
    def single_rows(self) -> WorkingRows:
        """Rows (PX)ᵢ/√Pᵢᵢ and (Py)ᵢ/√Pᵢᵢ, for which the least-squares formulas for leaving one out are exact.

        See Christensen, Pearson and Johnson (1992).
        """
        return self.held.seen_as(self._single_values)

    def uneven_meats(self, fit: Fit, tests: Sequence[JointTest]) -> tuple[Array, dict[JointTest, Array]]:
        """HC3, and each test's meat from the fit without its columns.

        The coefficients are Aᵀy with A = PX, so the rows' own errors give them the variance Σ σᵢ²AᵢAᵢᵀ. Only
        that part is estimated row by row. The rest, from the random effects, stays as the model has it.
        """
        values = self._single_values @ _as_seen_by(fit)
        columns, residual = values[:, :-1], values[:, -1]

        def meat(along: Array, errors: Array) -> Array:
            excess = (np.square(errors) - self.scale(fit)) * self._unexplained
            return self.scale(fit) * np.eye(along.shape[1]) + (along.T * excess) @ along

        restricted = {}
        for test in tests:
            along = columns @ test.sub_model.hypothesis.T
            restricted[test] = meat(along, residual + along @ (test.sub_model.hypothesis @ fit.effects))
        return meat(columns, residual * inflation(lengths(columns) ** 2, fit.leverage_slack)), restricted

    def leaving_out(self, fit: Fit) -> GeneralisedRefits:
        """The refits of this fit without some rows."""
        return GeneralisedRefits(self.covariance, fit, self.held.values @ _as_seen_by(fit))

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> Iterator[Addition]:
        """What each set of extra columns would add to the fit."""
        own = self._decorrelated @ _as_seen_by(fit)
        for batch in batches(column_sets, EXTRA_CELLS // len(own)):
            columns, sizes = flattened(batch)
            extra = self.covariance.decorrelated(self.held.weighted(Vectorised(columns)))
            cross = own.T @ extra
            for place in stretches(sizes):
                gram = extra[:, place].T @ extra[:, place]
                yield Addition(AdditionSums(cross[:-1, place], gram, cross[-1, place]))

    def with_group_means(self, estimates: Estimates, factor: RandomFactor) -> Alternative:
        """The fit with each column's mean in its group added, which leaves the comparisons within the groups.

        See Mundlak (1978). What does not vary within the groups is lost.
        """
        fit, root_weight = estimates.fit, self.held.root_weight[:, None]
        add, columns = adder(factor.codes, factor.count), self.held.values[:, :-1] @ fit.whitener
        means = ((add @ (columns * root_weight)) / (add @ np.square(root_weight)))[factor.codes] * root_weight
        columns -= means
        _, lost = inverse_root(columns.T @ columns, SPANNED)
        own, extra = self._decorrelated @ _as_seen_by(fit), self.covariance.decorrelated(means)
        cross, gram = own.T @ extra, extra.T @ extra
        varies = gram.diagonal() > SPANNED  # A column with the same mean in every group leaves only rounding.
        addition = Addition(AdditionSums(cross[:-1], gram, cross[-1]).only(np.flatnonzero(varies)))
        return replace(AugmentedFit.in_one_step(addition).alternative(estimates), lost=lost)

    def time_values(self, timeline: Timeline) -> TimeValues:
        """The trend and the seasons, decorrelated as the model's columns are."""
        values = self.covariance.decorrelated(self.held.weighted(partial(time_values, timeline)))
        return lambda _, block: self.held.on(values, block)

    def described(self, fit: Fit) -> tuple[tuple[Parameter, ...], tuple[Remark, ...]]:
        """The variance components, and what is to be said of them."""
        design, residual_sd = self.covariance.design, np.sqrt(self.scale(fit))
        loadings = dict(zip((each.label for each in design.factors), self.covariance.loadings, strict=True))
        loaded = [(each, loadings[each.label]) for each in self.factors]
        parameters = list(components.components(loaded, residual_sd))
        if not self.held.rows.request.weights:  # With weights, no one residual variance describes the rows.
            fixed = np.var(self.held.values[:, :-1] @ fit.coefficients, ddof=1)
            parameters += components.variance_shares(loaded, float(fixed), residual_sd)
        remarks = components.remarks(loaded, self.variances.identified)
        return tuple(parameters), (*remarks, components.method(self._restricted))


def _as_seen_by(fit: Fit) -> Array:
    """Turns the working columns and the outcome into the fit's whitened columns and its residual."""
    return np.block([[fit.whitener, -fit.coefficients[:, None]], [np.zeros((1, fit.rank)), np.ones((1, 1))]])


def _refuse_spanned_effects(design: RandomDesign, orthonormal: Array) -> None:
    for factor, matrix in zip(design.factors, design.matrices, strict=True):
        explained = np.square(matrix.T @ orthonormal).sum()
        if explained > (1 - SPANNED) * np.square(factor.columns).sum():
            raise ReportgenError(
                f"The inputs already give each {factor.label} its own effect, which leaves nothing for"
                f" {factor.sets[0].code}. Keep {factor.label} either as an input or as a random effect."
            )

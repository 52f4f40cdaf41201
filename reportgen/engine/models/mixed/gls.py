"""Generalised least squares on the held rows: what a mixed model is, once its loadings are known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.engine.algebra.additions import Addition, AdditionSums, AugmentedFit
from reportgen.engine.algebra.arrays import (
    NEGLIGIBLE,
    NO_INFORMATION,
    SPANNED,
    Array,
    Indices,
    batches,
    lengths,
    slices,
)
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import Alternative, Estimates, JointTest, Uncertainty
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.design.evaluation import Vectorised
from reportgen.engine.diagnostics.added_columns import flattened
from reportgen.engine.diagnostics.contributions import (
    ModelBlock,
    SquaredError,
    Variables,
    WorkingRows,
    inflation,
)
from reportgen.engine.diagnostics.deletion import Segment
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.diagnostics.serial import TimeValues, time_values
from reportgen.engine.model import GroupJackknife
from reportgen.engine.models.base import RowPlaces, factored_on
from reportgen.engine.models.mixed.covariance import (
    Products,
    RandomDesign,
    RandomFactor,
    RowCovariance,
    adder,
    random_factors,
)
from reportgen.engine.models.mixed.variances import (
    Satterthwaite,
    VarianceCriterion,
    components,
    method,
    remarks,
    variance_shares,
)
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.record.model import Parameter, Remark

# A mixed model's rows, in memory, because their covariance joins rows from anywhere in the file.


class WeightedRows:
    """`values` is rows × (the working columns, then the outcome less any offset), times the root weights."""

    def __init__(self, problem: Problem) -> None:
        self.rows, self._recipe = problem.rows, problem.variables.recipe
        self.root_weight = self.root_prior = np.sqrt(self._gathered(_weights))
        self.values = self.weighted(partial(_model_values, problem.variables))
        self._places = RowPlaces(self._gathered(lambda block: block.numbers))

    def linearise(self, columns: Array, response: Array, weight: Array) -> None:
        """Becomes the weighted least squares of a GLM's step. `weight` includes the prior weights."""
        self.root_weight = np.sqrt(weight)
        self.values = np.column_stack([columns, response]) * self.root_weight[:, None]

    def _gathered(self, probe: Callable[[Block], np.ndarray]) -> np.ndarray:
        """What the probe gives for each row. The rows are its last axis, and the result's first."""
        pieces = self.rows.sweep(lambda block: [probe(block).T], "Gathering values", self._recipe.width)
        return np.ascontiguousarray(np.concatenate(pieces))

    def weighted(self, probe: Callable[[Block], Array]) -> Array:
        """The probe's columns, times the root weights."""
        values = self._gathered(probe)
        values *= self.root_weight[:, None]
        return values

    def on(self, values: Array, block: Block) -> Array:
        """A block's part of some held values, as a pass expects it: columns × rows, and not yet weighted."""
        places = self._places.of(block)
        return values[places].T / self.root_prior[places]

    def additions(
        self,
        values: Array,
        decorrelated: Callable[[Array], Array],
        fit: Fit,
        column_sets: Sequence[Sequence[Expression]],
    ) -> Iterator[Addition]:
        """What each set of extra columns would add to a fit of `values`, which are already decorrelated."""
        own = values @ _as_seen_by(fit)
        for batch in batches(column_sets, EXTRA_CELLS // len(own)):
            columns, sizes = flattened(batch)
            extra = decorrelated(self.weighted(Vectorised(columns)))
            cross = own.T @ extra
            for place in slices(sizes):
                gram = extra[:, place].T @ extra[:, place]
                yield Addition(AdditionSums(cross[:-1, place], gram, cross[-1, place]))

    def time_values(self, decorrelated: Callable[[Array], Array], timeline: Timeline) -> TimeValues:
        """The trend and the seasons, decorrelated as the model's columns are."""
        values = decorrelated(self.weighted(partial(time_values, timeline)))
        return lambda _, block: self.on(values, block)

    def seen_as(self, values: Array) -> WorkingRows:
        """Least squares on other values in the same layout, so that every pass over rows applies to them."""
        stored = _StoredVariables(self._recipe, None, None, values_on=partial(self.on, values))
        return WorkingRows(self.rows, stored, SquaredError())


@dataclass(frozen=True, kw_only=True)
class _StoredVariables(Variables):
    values_on: Callable[[Block], Array]

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        own = self.values_on(block)
        return ModelBlock(own[:-1], own[-1], None)


def _weights(block: Block) -> Array:
    return np.ones(len(block)) if block.weight is None else block.weight


def _model_values(variables: Variables, block: Block) -> Array:
    model = variables.on(block, spare_lines=1)
    model.columns[-1] = model.outcome if model.offset is None else model.outcome - model.offset
    return model.columns


# Refits of a mixed model without some rows. The loadings are held, so each is generalised least squares.

# Segments that cut through groups need V afresh for each. Past these limits, on their number and on that
# times the cube of the effects that are inverted together, the effects that they cut through are held.
ALWAYS_EXACT, MOST_EXACT, MOST_EXACT_WORK = 10, 200, 20_000_000_000
# A group with less leverage than this needs no inverse: (I − H)⁻¹ is I + H + H² + ..., to within 10⁻⁶.
SMALL_LEVERAGE, SERIES_TERMS = 0.03, 3


class GeneralisedRefits:
    """`values` is rows × (the fit's whitened columns, then its residual), before any decorrelation."""

    def __init__(self, covariance: RowCovariance, fit: Fit, values: Array) -> None:
        self._covariance, self._design = covariance, covariance.design
        self._fit, self._values = fit, values

    @cached_property
    def _products(self) -> Products:
        return self._design.products(self._values)

    @cached_property
    def _whole(self) -> Array:
        return self._weighted(self._products)

    @cached_property
    def _conditional(self) -> Array:
        return self._covariance.inverse_times(self._values)

    def _weighted(self, products: Products) -> Array:
        return RowCovariance(self._design, self._covariance.loadings, products).weighted

    def lost_with(self, rows: Indices) -> Segment:
        """What the fit's sums lose with these rows."""
        rest = self._products.less(self._design.products(self._values, rows))
        return Segment.of_products(self._whole - self._weighted(rest), len(rows))

    def lost_with_each(self, segments: Indices) -> list[Segment]:
        """The same for each segment. Each row has the number of its own, counted from 0."""
        if self._needs_refits(segments):
            return [self.lost_with(rows) for rows in rows_by_code(segments).values()]
        lines, owners = self._lines(segments)
        sizes = np.bincount(segments)
        return [
            Segment.of_products(lines[own].T @ lines[own], sizes[k])
            for k, own in rows_by_code(owners).items()
        ]

    def each_alone(self, segments: Indices) -> list[Segment]:
        """The sums of a fit to each segment's rows alone."""
        if not self._cuts_groups(segments):
            return self.lost_with_each(segments)
        return [
            Segment.of_products(self._weighted(self._design.products(self._values, rows)), len(rows))
            for rows in rows_by_code(segments).values()
        ]

    def jackknife(self, factor: RandomFactor, contrast_sets: Sequence[Array], scale: float) -> GroupJackknife:
        """Without a group of information H and score s, the whitened coefficients move by −(I − H)⁻¹s."""
        lines, owners = self._lines(factor.codes)
        columns, add = lines[:, :-1], adder(owners, factor.count)
        if self._needs_refits(factor.codes):
            moves = np.zeros((factor.count, self._fit.rank))
            exact = dict(enumerate(self.lost_with_each(factor.codes)))
        else:
            moves = scores = add @ (columns * lines[:, -1:])
            for _ in range(SERIES_TERMS):
                moves = scores + add @ (columns * np.einsum("ij,ij->i", columns, moves[owners])[:, None])
            large = np.flatnonzero(add @ np.square(columns).sum(axis=1) > SMALL_LEVERAGE)
            of_large = {g: lines[owners == g] for g in large.tolist()}
            exact = {g: Segment.of_products(own.T @ own, 0) for g, own in of_large.items()}

        lost = [np.zeros((self._fit.rank, 0))]
        for g, segment in exact.items():
            root, lost_here = inverse_root(np.eye(self._fit.rank) - segment.information, NO_INFORMATION)
            moves[g] = root @ (segment.score @ root)
            lost.append(lost_here)
        df = factor.count - 1
        between = Uncertainty(scale, df, df / factor.count * moves.T @ moves)
        information = [add @ np.square(columns @ contrasts.T).sum(axis=1) for contrasts in contrast_sets]
        return GroupJackknife(
            factor.label,
            Alternative(between, lost=np.hstack(lost), from_groups=True),
            [each / each.sum() for each in information],
        )

    def _lines(self, segments: Indices) -> tuple[Array, Indices]:
        """Lines whose cross-products are each segment's part of MᵀPM, and the segment of each.

        With A = PM, the whole is AᵀA + UᵀU for the standardised effects U = ΛᵀZᵀA. So a segment has the
        lines of its rows, and those of the groups that lie within it.
        """
        lines, owners = [self._conditional], [segments]
        design = self._design
        for factor, matrix, loading in zip(
            design.factors, design.matrices, self._covariance.loadings, strict=True
        ):
            enclosing = factor.enclosing(segments)
            within = enclosing >= 0
            sums = (matrix.T @ self._conditional).reshape(factor.count, factor.width, -1)[within]
            lines.append((loading.T @ sums).reshape(-1, self._values.shape[1]))
            owners.append(np.repeat(enclosing[within], factor.width))
        return np.vstack(lines), np.concatenate(owners)

    def _cuts_groups(self, segments: Indices) -> bool:
        return any((factor.enclosing(segments) < 0).any() for factor in self._design.factors)

    def _needs_refits(self, segments: Indices) -> bool:
        count = int(segments.max()) + 1
        affordable = count <= MOST_EXACT and count * self._design.linked**3 <= MOST_EXACT_WORK
        return (count <= ALWAYS_EXACT or affordable) and self._cuts_groups(segments)


# Generalised least squares on the held rows: what a mixed model is, once its loadings are known.

EXTRA_CELLS = 10_000_000  # Of extra columns that are held at once.


class GeneralisedRows:
    """A mixed model's rows with their estimated covariance. The estimate is REML's if `restricted`."""

    def __init__(self, problem: Problem, restricted: bool) -> None:
        self._design_qr, self._restricted = problem.design_qr, restricted
        self.held = held = WeightedRows(problem)
        terms, categories = problem.design.formula.random, problem.design.categories
        self.factors = random_factors(terms, problem.rows, categories, held.root_weight)
        design = RandomDesign(self.factors)
        values = held.values @ _as_seen_by(self._design_qr)
        refuse_spanned_effects(design, values[:, :-1])
        self.variances = VarianceCriterion(design, values, restricted).maximise()
        self.covariance = self.variances.covariance
        self._decorrelated = self.covariance.decorrelated(held.values)
        self.working = held.seen_as(self._decorrelated)

    def factored(self, problem: Problem) -> Factored:
        """The audited formula or another, on the decorrelated rows."""
        values = self._decorrelated
        if problem.design_qr is not self._design_qr:
            values = self.covariance.decorrelated(WeightedRows(problem).values)
        return factored_on(values, problem.design_qr.factored)

    @property
    def outcome_mean(self) -> float:
        return float(np.average(self._decorrelated[:, -1] / self.held.root_prior))

    def scale(self, fit: Fit) -> float:
        """The residual variance σ²."""
        return fit.squares / (fit.residual_df if self._restricted else fit.factored.observations)

    def uncertainty(self, fit: Fit) -> Uncertainty:
        """The covariance is σ²(XᵀPX)⁻¹, so its relative change is that of σ² less that of XᵀPX."""
        to_plain, variances = self._design_qr.whiten_change(fit.whitener), self.variances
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
        return self.held.additions(self._decorrelated, self.covariance.decorrelated, fit, column_sets)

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
        return self.held.time_values(self.covariance.decorrelated, timeline)

    def described(self, fit: Fit) -> tuple[tuple[Parameter, ...], tuple[Remark, ...]]:
        """The variance components, and what is to be said of them."""
        design, residual_sd = self.covariance.design, np.sqrt(self.scale(fit))
        loadings = dict(zip((each.label for each in design.factors), self.covariance.loadings, strict=True))
        loaded = [(each, loadings[each.label]) for each in self.factors]
        parameters = list(components(loaded, residual_sd))
        if not self.held.rows.request.weights:  # With weights, no one residual variance describes the rows.
            fixed = np.var(self.held.values[:, :-1] @ fit.coefficients, ddof=1)
            parameters += variance_shares(loaded, float(fixed), residual_sd)
        found = remarks(loaded, self.variances.identified)
        return tuple(parameters), (*found, method(self._restricted))


def _as_seen_by(fit: Fit) -> Array:
    """Turns the working columns and the outcome into the fit's whitened columns and its residual."""
    return np.block([[fit.whitener, -fit.coefficients[:, None]], [np.zeros((1, fit.rank)), np.ones((1, 1))]])


def refuse_spanned_effects(design: RandomDesign, orthonormal: Array) -> None:
    for factor, matrix in zip(design.factors, design.matrices, strict=True):
        explained = np.square(matrix.T @ orthonormal).sum()
        if explained > (1 - SPANNED) * np.square(factor.columns).sum():
            raise ReportgenError(
                f"The inputs already give each {factor.label} its own effect, which leaves nothing for"
                f" {factor.sets[0].code}. Keep {factor.label} either as an input or as a random effect."
            )

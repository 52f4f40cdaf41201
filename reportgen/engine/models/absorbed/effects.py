"""The fixed effects: their dummies, what they explain of any variable, and the variables within them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from reportgen.engine.algebra.arrays import NO_INFORMATION, Array, Indices, Mask, starts_of
from reportgen.engine.algebra.fit import Factored, Fit, Triangle
from reportgen.engine.diagnostics.contributions import (
    Loss,
    ModelBlock,
    SquaredError,
    Variables,
    Whitening,
    WorkingResiduals,
    WorkingRows,
)
from reportgen.engine.model import NoConvergence
from reportgen.engine.models.base import RowPlaces, renumbered
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.inputs.formula.terms import GroupingFactor

# Which level of each absorbed factor every row has, and the rows that those levels make useless.


class Dummies:
    """The matrix D, of rows × the levels of all the factors, which is never written out.

    The *main* factor is the one with the most levels. Its levels come first.
    """

    def __init__(self, factors: Sequence[Indices]) -> None:
        """`factors` has each row's level in each factor."""
        self.factors = sorted(factors, key=lambda codes: -codes.max())
        self.sizes = np.array([codes.max() + 1 for codes in self.factors])
        self.starts = starts_of(self.sizes)
        self.main_levels, self.levels = int(self.sizes[0]), int(self.sizes.sum())

    @property
    def parameters(self) -> int:
        """As fixest counts them: every factor but the first loses one level."""
        return self.levels - len(self.factors) + 1

    @cached_property
    def others(self) -> list[Indices]:
        """Each row's level in the factors after the main one, whose levels are numbered on from 0."""
        later = zip(self.factors[1:], self.starts[1:], strict=True)
        return [codes + (start - self.main_levels) for codes, start in later]

    @cached_property
    def matrix(self) -> Any:
        """D as a sparse array."""
        from scipy.sparse import csr_array  # Only these models need it, and it is slow to import.

        places = np.stack(self.factors, axis=1, dtype=np.int32)
        places += self.starts.astype(np.int32)
        starts = np.arange(0, places.size + 1, len(self.factors), dtype=np.int32)
        return csr_array((np.ones(places.size), places.ravel(), starts), (len(places), self.levels))

    def sums(self, values: Array, weights: Array | None = None) -> Array:
        """DᵀW·v for each line v of variables × rows. The result is variables × levels."""
        adder, sums = self.matrix.T, np.empty((len(values), self.levels))
        for line, variable in zip(sums, values, strict=True):
            line[:] = adder @ (variable if weights is None else variable * weights)
        return sums

    def on_rows(self, effects: Array) -> Array:
        """D·a: for each row, the sum of its levels' effects."""
        return np.asarray(self.matrix @ effects)

    def only(self, rows: Indices) -> "Dummies":
        """For these rows alone."""
        return Dummies([renumbered(codes[rows]) for codes in self.factors])

    def nested_in(self, clusterings: Sequence[Indices]) -> int:
        """How many of the parameters belong to factors whose every level lies within one cluster."""
        return sum(
            int(size) - 1
            for codes, size in zip(self.factors, self.sizes, strict=True)
            if any(_is_nested(codes, size, clusters) for clusters in clusterings)
        )


def _is_nested(codes: Indices, size: int, clusters: Indices) -> bool:
    cluster_of = np.empty(size, dtype=np.intp)
    cluster_of[codes] = clusters
    return np.array_equal(cluster_of[codes], clusters)


def fitted_by_own_level(
    factors: dict[GroupingFactor, Indices], counts: Array | None, nonzero: Mask | None
) -> dict[str, Indices]:
    """The positions of the rows that their own level's effect fits exactly, by the reason.

    Those are *singletons*, which would make clustered errors too small (Correia, 2015), and, if `nonzero`
    marks a count model's outcomes, levels with none. Dropping some can make more, so it is repeated.
    """
    remaining = np.arange(len(next(iter(factors.values()))))
    found: dict[str, Indices] = {}
    settled = False
    while not settled:
        settled = True
        for factor, all_codes in factors.items():
            codes = all_codes[remaining] if found else all_codes
            sizes = np.bincount(codes, None if counts is None else counts[remaining])
            useless = {f"alone in their level of {factor.label}": sizes == 1}
            if nonzero is not None:
                all_zero = (np.bincount(codes, nonzero[remaining]) == 0) & (sizes > 1)
                useless[f"in a level of {factor.label} whose outcomes are all zero"] = all_zero
            dropped = np.zeros(len(codes), dtype=bool)
            for reason, levels in useless.items():
                if levels.any():
                    found[reason] = np.append(found.get(reason, remaining[:0]), remaining[levels[codes]])
                    dropped |= levels[codes]
                    settled = False
            if dropped.any():
                remaining = remaining[~dropped]
    return found


# Weighted least squares on the dummies alone: what the effects explain of any variable.
#
# With the main factor first, the normal equations DᵀWD·a = DᵀWv have the matrix [[T, C], [Cᵀ, B]], where T
# is diagonal. Eliminating the main effects leaves S = B − CᵀT⁻¹C for the others, which is small in most
# panels and is then solved outright. A large S is solved by conjugate gradients.

MOST_DIRECT_WORK = 2_000_000_000  # Multiplications: a fraction of a second.
MOST_DIRECT_CELLS = 20_000_000
EIGENVALUE_WORK = 10  # Times the cube of the size.
LEAST_DIAGONAL = 1e-3  # Of a level's weight.
SETTLED = 1e-11  # Of a variable's length: what conjugate gradients may leave in the normal equations.
MOST_ITERATIONS = 20_000
SHARED_OUT, PIECES = 1_000_000, 4  # So many values are absorbed in that many pieces, side by side.


def reciprocal(values: Array) -> Array:
    """1/x, and 0 for a level that has no weight."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)


def root_of_inverse(schur: Array, totals: Array) -> Array:
    """R, where RRᵀ is a generalised inverse of S. `totals` are the levels' weights, which set its scale."""
    scale = np.sqrt(reciprocal(totals))
    values, vectors = np.linalg.eigh(schur * np.outer(scale, scale))
    known = values > NO_INFORMATION
    return scale[:, None] * vectors[:, known] / np.sqrt(values[known])


class Effects(ABC):
    """The normal equations under one set of weights. None means that all weights are 1."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        self.dummies, self.weights = dummies, weights
        totals = dummies.matrix.T @ (np.ones(len(dummies.factors[0])) if weights is None else weights)
        self.main_totals, self.other_totals = np.split(totals, [dummies.main_levels])
        self._per_main = reciprocal(self.main_totals)

    @abstractmethod
    def solve(self, sums: Array, squares: Array) -> Array:
        """The effects, variables × levels, from the variables' weighted sums and sums of squares."""

    @abstractmethod
    def leverage(self) -> Array:
        """dᵢᵀ(DᵀWD)⁻dᵢ: each row's leverage from the effects, per unit of its weight."""

    def explained(self, by_factor: Sequence[Array], squares: Array) -> Array:
        """sᵀ(DᵀWD)⁻s: what the effects explain of some variables' cross-products.

        s is the variables' weighted sums, which come as variables × levels for each factor.
        """
        sums = np.hstack(by_factor)
        return self.solve(sums, squares) @ sums.T

    def absorb(self, values: Array) -> Array:
        """Replaces each line by its residuals, in place. Gives each one's weighted sum of squares before."""
        if values.size < SHARED_OUT:
            return self._absorb(values)
        pieces = np.array_split(values, min(len(values), PIECES))
        return np.concatenate(list(on_all_cores(self._absorb, pieces)))

    def _absorb(self, values: Array) -> Array:
        squares = self.squares(values)
        effects = self.solve(self.dummies.sums(values, self.weights), squares)
        for line, own in zip(values, effects, strict=True):
            line -= self.dummies.on_rows(own)
        return squares

    def squares(self, values: Array) -> Array:
        """Each line's weighted sum of squares."""
        return np.array([line @ (line if self.weights is None else line * self.weights) for line in values])


def effects_for(dummies: Dummies, weights: Array | None, most_work: int = MOST_DIRECT_WORK) -> Effects:
    """The direct method, if it takes no more than this many multiplications."""
    main, others = dummies.main_levels, dummies.levels - dummies.main_levels
    if main * others <= MOST_DIRECT_CELLS and (main + EIGENVALUE_WORK * others) * others**2 <= most_work:
        return DirectEffects(dummies, weights)
    return IteratedEffects(dummies, weights)


def cross_table(
    lines: list[np.ndarray], columns: list[np.ndarray], weights: Array | None, shape: tuple[int, int]
) -> Array:
    """The rows' weight in each cell, added up over each pair of a factor of lines and one of columns."""
    table = np.zeros(shape)
    for line in lines:
        for column in columns:
            table += np.bincount(line * shape[1] + column, weights, table.size).reshape(shape)
    return table


class DirectEffects(Effects):
    """Exact, with C and S as dense arrays."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        super().__init__(dummies, weights)
        others, count = dummies.others, len(self.other_totals)
        self.links = cross_table(dummies.factors[:1], others, weights, (dummies.main_levels, count))
        self._shares = self.links * self._per_main[:, None]
        self.schur = cross_table(others, others, weights, (count, count)) - self.links.T @ self._shares
        self._root = root_of_inverse(self.schur, self.other_totals)

    def solve(self, sums: Array, squares: Array) -> Array:
        main, others = np.split(sums, [self.dummies.main_levels], axis=1)
        other_effects = (others - main @ self._shares) @ self._root @ self._root.T
        return np.hstack([main * self._per_main - other_effects @ self._shares.T, other_effects])

    def explained(self, by_factor: Sequence[Array], squares: Array) -> Array:
        """The main factor's part, and then the others'. That is quicker than solving for every effect."""
        main, *later = by_factor
        others = np.hstack(later) if later else main[:, :0]
        by_others = (others - main @ self._shares) @ self._root
        return np.asarray((main * self._per_main) @ main.T + by_others @ by_others.T)

    def leverage(self) -> Array:
        """1/T + (b − c)ᵀS⁻(b − c), for the row's other dummies b, and their means c in its main level."""
        main, others = self.dummies.factors[0], self.dummies.others
        inverse = self._root @ self._root.T
        towards = self._shares @ inverse
        leverage = (self._per_main + np.einsum("ij,ij->i", towards, self._shares))[main]
        for first in others:
            leverage += sum(inverse[first, second] for second in others) - 2 * towards[main, first]
        return leverage


class IteratedEffects(Effects):
    """Conjugate gradients on S, scaled by its diagonal. C and B are sparse, and S is never formed."""

    def __init__(self, dummies: Dummies, weights: Array | None) -> None:
        super().__init__(dummies, weights)
        main, others = dummies.matrix[:, : dummies.main_levels], dummies.matrix[:, dummies.main_levels :]
        weighted = others if weights is None else others.multiply(weights[:, None]).tocsr()
        self._links, self._among = (main.T @ weighted).tocsr(), (others.T @ weighted).tocsr()
        self._shares = self._links.multiply(self._per_main[:, None]).tocsr()
        diagonal = self.other_totals - self._links.multiply(self._shares).sum(axis=0)
        # The main factor leaves nothing of a level that is made up of whole levels of its own, and next to
        # nothing of one that only Poisson's vanishing means link to the rest. Dividing by that would only
        # magnify rounding error.
        self._per_other = reciprocal(np.maximum(diagonal, LEAST_DIAGONAL * self.other_totals))

    def solve(self, sums: Array, squares: Array) -> Array:
        main, others = np.split(sums.T, [self.dummies.main_levels])
        other_effects = self._conjugate_gradients(others - self._shares.T @ main, SETTLED**2 * squares)
        return np.vstack([main * self._per_main[:, None] - self._shares @ other_effects, other_effects]).T

    def _conjugate_gradients(self, right: Array, tolerances: Array) -> Array:
        """Solves S·a = right for each column, by the method of Hestenes and Stiefel (1952)."""
        solution, remainder = np.zeros_like(right), right.copy()
        direction = remainder * self._per_other[:, None]
        sizes = np.einsum("ij,ij->j", remainder, direction)
        for _ in range(MOST_ITERATIONS):
            active = sizes > tolerances
            if not active.any():
                return solution
            image = self._among @ direction - self._links.T @ (self._shares @ direction)
            step = active * sizes * reciprocal(np.einsum("ij,ij->j", direction, image))
            solution += step * direction
            remainder -= step * image
            scaled = remainder * self._per_other[:, None]
            previous, sizes = sizes, np.einsum("ij,ij->j", remainder, scaled)
            direction = scaled + active * sizes * reciprocal(previous) * direction
        raise NoConvergence(
            "The fixed effects cannot be solved for, because too few rows link their levels to each other."
            " Absorb fewer factors, or coarser ones."
        )

    def leverage(self) -> Array:
        """A lower bound: that of the main factor, with the one other dummy of the row's that adds most.

        It is exact for a balanced panel, and close wherever the levels are well linked.
        """
        main = self.dummies.factors[0]
        added = [
            np.square(1 - self._shares[main, codes]) * self._per_other[codes] for codes in self.dummies.others
        ]
        return self._per_main[main] + np.max(added, axis=0)


# A fit's variables with the effects taken out, held in memory, and how the passes come to see them.
#
# The effects include the constant. So working column 0 is zero in every row, and the triangular factor is
# given a line for it that touches no other column. All that is built on a fit then works unchanged.

ABSORBING_ROUNDING = 1e-9  # Of a variable's length: what taking out the effects may leave of nothing.
LEVERAGE_SLACK = 1e-9  # The rounding error of the effects' leverage.


@dataclass(frozen=True)
class Within:
    """A weighted least-squares problem within the effects. For Poisson, it is that of a Newton step."""

    columns: Array  # Working columns × rows.
    outcome: Array
    effects: Effects  # Under the prior weights, times the counts, times any working weights.
    places: RowPlaces
    working_weight: Array | None = None
    predictor: Array | None = None  # Poisson's, with the effects and the offset, where the step begins.

    @cached_property
    def leverage(self) -> Array:
        return self.effects.leverage()

    def residuals(self, coefficients: Array, rows: Indices | slice = slice(None)) -> Array:
        """Not weighted."""
        return self.outcome[rows] - coefficients @ self.columns[:, rows]


def absorb_columns(effects: Effects, values: Array, rounding: float | Array = ABSORBING_ROUNDING) -> None:
    """Takes the effects out of each line, in place. One of which only rounding error is left becomes zero."""
    before = effects.absorb(values)
    left = effects.squares(values) / before
    is_nothing = ~(left > np.square(rounding))
    values[is_nothing] = 0.0


@dataclass(frozen=True)
class _WeightedBlock(ModelBlock):
    working_weight: Array | None = None

    def residuals(self, loss: Loss, coefficients: Array, prior: Array | None) -> WorkingResiduals:
        if self.working_weight is not None:
            prior = self.working_weight if prior is None else prior * self.working_weight
        return super().residuals(loss, coefficients, prior)


@dataclass(frozen=True)
class WithinVariables(Variables):
    """Looks up the within variables of a block, in place of computing the formula's."""

    within: Within

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        within = self.within
        at = within.places.of(block)
        weight = None if within.working_weight is None else within.working_weight[at]
        return _WeightedBlock(within.columns[:, at], within.outcome[at], None, within.leverage[at], weight)

    @staticmethod
    def of(variables: Variables, within: Within) -> "WithinVariables":
        return WithinVariables(variables.recipe, variables.outcome, variables.offset, within)


@dataclass(frozen=True)
class WithinFactored(Factored):
    """It keeps its rows, because each Poisson fit has its own weights, and so its own within columns."""

    within: Within = field(kw_only=True, repr=False)


def within_of(fit: Fit) -> Within:
    """The rows as this fit sees them."""
    assert isinstance(fit.factored, WithinFactored)
    return fit.factored.within


class WithinRows(WorkingRows):
    """Shows each fit its own within variables."""

    def whitening(self, fit: Fit) -> Whitening:
        return replace(
            super().whitening(fit),
            variables=WithinVariables.of(self.variables, within_of(fit)),
            loss=SquaredError(),
            leverage_slack=max(fit.leverage_slack, LEVERAGE_SLACK),
        )


def factor_within(rows: Rows, within: Within, pooled: Factored, start: Array) -> WithinFactored:
    """The triangular factor at the coefficients `start`. `pooled` is that of the columns as they were."""
    width = len(within.columns)
    root = np.zeros((width + 1, width + 1))
    root[0, 0] = np.sqrt(within.effects.main_totals.sum())
    root[1:, 1:] = rows.sweep(partial(_factor_block, within, start), "Fitting", width).square()
    return WithinFactored(
        columns=root[:, :-1],
        residual=root[:, -1],
        start=start,
        rounding=pooled.rounding + ABSORBING_ROUNDING * pooled.spreads(np.eye(width)),
        observations=pooled.observations,
        absorbed=within.effects.dummies.parameters - 1,
        within=within,
    )


def _factor_block(within: Within, start: Array, block: Block) -> Triangle:
    at, weights = within.places.of(block), within.effects.weights
    stacked = np.vstack([within.columns[1:, at], within.residuals(start, at)])
    if weights is not None:
        stacked *= np.sqrt(weights[at])
    return Triangle.of(stacked)

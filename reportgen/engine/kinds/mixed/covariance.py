"""The rows' covariance σ²V, with V = I + ZΛΛᵀZᵀ, used without ever being formed.

Λ has one small square matrix for each factor, its *loading*, repeated for each group (Bates, Mächler,
Bolker and Walker, 2015). Woodbury's identity is applied twice. The main factor's groups share no rows, so
its part V₁ is inverted group by group. What it leaves of the other factors is inverted block by block if
they are nested, and whole if they are crossed. `values` is always rows × columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy import sparse

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.kinds.mixed.effects import RandomFactor
from reportgen.engine.kinds.mixed.matrices import (
    Matrix,
    block_diagonal,
    block_trace,
    blockwise,
    dense,
    inverse_cholesky,
    linked_sets,
    spread,
)
from reportgen.errors import ReportgenError

MOST_LINKED = 3_000  # Effects of the other factors that have to be inverted together,
MOST_CROSSINGS = 60_000_000  # and their number times that of the main factor's.
WORTH_DENSE = 0.05  # With this share of its entries filled, a matrix is multiplied faster as a dense one.
STRETCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Products:
    """Cross-products over some rows: of the main factor's Z₁, the others' Z₂, and some columns M."""

    main: Array  # Z₁ᵀZ₁, as groups × width × width.
    main_values: Array  # Z₁ᵀM
    values: Array  # MᵀM
    cross: Matrix  # Z₁ᵀZ₂
    others: Matrix  # Z₂ᵀZ₂
    other_values: Array  # Z₂ᵀM

    def less(self, part: "Products") -> "Products":
        """Those of the rows that are not in `part`."""
        return Products(*(getattr(self, each.name) - getattr(part, each.name) for each in fields(self)))


class RandomDesign:
    """Z, as Z₁ for the main factor and Z₂ for the others. `factors` has the main one first."""

    def __init__(self, factors: Sequence[RandomFactor]) -> None:
        self.factors = sorted(factors, key=lambda factor: -factor.size)
        self.matrices = [spread(each.columns, each.codes, each.count) for each in self.factors]
        self.main = self.matrices[0]
        self.others = sparse.hstack([self.main[:, :0], *self.matrices[1:]], format="csr")
        self.linked = self._most_linked()
        self.crossed = 2 * self.linked > self.others.shape[1]
        if self.linked > MOST_LINKED or self.linked * self.main.shape[1] > MOST_CROSSINGS:
            raise ReportgenError(
                f"The {self.main.shape[1]:,} random effects of {self.factors[0].label} are crossed with"
                f" {self.linked:,} others. The smaller number may be at most {MOST_LINKED:,}, and their"
                f" product {MOST_CROSSINGS:,}. Absorb the groups instead, as in y ~ x | a + b, or audit fewer"
                " of them."
            )

    def _most_linked(self) -> int:
        """The most effects of the other factors that shared rows join together."""
        main, *others = self.factors
        if not others:
            return 0
        starts = np.cumsum([each.count for each in self.factors])
        ends = np.concatenate([each.codes + start for each, start in zip(others, starts, strict=False)])
        places = (np.tile(main.codes, len(others)), ends)
        sets = linked_sets(sparse.csr_array((np.ones(len(ends)), places), shape=(starts[-1], starts[-1])))
        widths = np.repeat([each.width for each in others], [each.count for each in others])
        return int(np.bincount(sets[main.count :], widths).max())

    def products(self, values: Array, rows: Indices | slice = slice(None)) -> Products:
        """Over the chosen rows."""
        factor, main, others, values = self.factors[0], self.main[rows], self.others[rows], values[rows]
        blocks = (main.T @ factor.columns[rows]).reshape(factor.count, factor.width, factor.width)
        cross = (main.T @ others).tocsr()
        if self.crossed and cross.nnz > WORTH_DENSE * np.prod(cross.shape):
            cross = cross.toarray()
        gram = (others.T @ others).tocsr()
        return Products(blocks, main.T @ values, values.T @ values, cross, gram, others.T @ values)


class RowCovariance:
    """V for the rows of `products`, at these loadings. Its inverse is P = I − E₁E₁ᵀ − E₂E₂ᵀ, where

    E₁ = Z₁K₁ᵀ, with K₁ᵀK₁ = Λ₁(I + Λ₁ᵀZ₁ᵀZ₁Λ₁)⁻¹Λ₁ᵀ, and
    E₂ = V₁⁻¹Z₂K₂ᵀ, with K₂ᵀK₂ = Λ₂(I + Λ₂ᵀDΛ₂)⁻¹Λ₂ᵀ and D = Z₂ᵀV₁⁻¹Z₂.
    """

    def __init__(self, design: RandomDesign, loadings: Sequence[Array], products: Products) -> None:
        self.design, self.loadings, self._products = design, loadings, products
        loading = loadings[0]
        self._main_inner = loading.T @ products.main @ loading + np.eye(len(loading))
        roots = inverse_cholesky(self._main_inner)
        self.log_determinant = -2 * float(np.log(np.diagonal(roots, axis1=1, axis2=2)).sum())
        self._main_root = block_diagonal(roots @ loading.T)  # K₁
        self._has_others = len(loadings) > 1
        if self._has_others:
            self._eliminate_others()

    def _eliminate_others(self) -> None:
        repeated = [
            block_diagonal(np.tile(loading, (factor.count, 1, 1)))
            for factor, loading in zip(self.design.factors[1:], self.loadings[1:], strict=True)
        ]
        self._other_loading = loading = sparse.block_diag(repeated, format="csr")
        self._shared = self._main_root @ self._products.cross  # E₁ᵀZ₂
        left = self._products.others - self._shared.T @ self._shared
        self._left = dense(left) if self.design.crossed else left  # D
        self._other_inner = loading.T @ self._left @ loading + sparse.eye_array(loading.shape[0])
        if not self.design.crossed:
            self._other_inner = self._other_inner.tocsr()
        root = blockwise(inverse_cholesky, self._other_inner)
        self.log_determinant -= 2 * float(np.log(root.diagonal()).sum())
        self._other_root = root @ loading.T  # K₂

    @cached_property
    def _projections(self) -> tuple[Array, Array]:
        """E₁ᵀM and E₂ᵀM."""
        first = self._main_root @ self._products.main_values
        if not self._has_others:
            return first, first[:0]
        return first, self._other_root @ (self._products.other_values - self._shared.T @ first)

    @cached_property
    def weighted(self) -> Array:
        """MᵀPM, for the columns M of its products."""
        first, second = self._projections
        return self._products.values - first.T @ first - second.T @ second

    def derivatives(self, by_weighted: Array) -> list[Array]:
        """Of log det V + f(MᵀPM) by each loading, given the derivative A of f.

        For one factor it is 2·Σ (ZᵀPZ − ZᵀPM·A·MᵀPZ)·Λ, summed over the groups' diagonal blocks.
        """
        found = []
        for loading, trace, scores in zip(self.loadings, self._traces(), self._scores(), strict=True):
            found.append(2 * (trace - block_trace(scores @ by_weighted, scores, len(loading))) @ loading)
        return found

    def _scores(self) -> list[Array]:
        """ZᵀPM for each factor, which is Zᵀ(M − Zb) for the effects b that fit M."""
        products, (first, second) = self._products, self._projections
        main = block_diagonal(products.main)
        if not self._has_others:
            return [products.main_values - main @ (self._main_root.T @ first)]
        other_effects = self._other_root.T @ second
        main_effects = self._main_root.T @ (first - self._shared @ other_effects)
        of_main = products.main_values - main @ main_effects - products.cross @ other_effects
        of_others = products.other_values - products.cross.T @ main_effects - products.others @ other_effects
        return [of_main, *(of_others[own] for own in self._other_places())]

    def _traces(self) -> list[Array]:
        """For each factor, the sum of the diagonal blocks of ZᵀPZ."""
        blocks, width = self._products.main, len(self.loadings[0])
        along = blocks @ self._main_root.data.reshape(blocks.shape).transpose(0, 2, 1)  # Z₁ᵀE₁
        traces = [blocks.sum(axis=0) - np.einsum("gic,gjc->ij", along, along)]
        if not self._has_others:
            return traces
        along = (self._products.cross - block_diagonal(along) @ self._shared) @ self._other_root.T  # Z₁ᵀE₂
        traces[0] -= block_trace(along, along, width)
        along = self._left @ self._other_root.T  # Z₂ᵀE₂
        for factor, own in zip(self.design.factors[1:], self._other_places(), strict=True):
            left, identity = self._left[own, own], sparse.eye_array(factor.size, format="csr")
            whole = block_trace(left, dense(identity) if self.design.crossed else identity, factor.width)
            traces.append(whole - block_trace(along[own], along[own], factor.width))
        return traces

    def _other_places(self) -> list[slice]:
        ends = np.cumsum([factor.size for factor in self.design.factors[1:]])
        return [
            slice(end - factor.size, end) for factor, end in zip(self.design.factors[1:], ends, strict=True)
        ]

    def inverse_times(self, values: Array) -> Array:
        """P·values: what is left of each column when the random effects have been fitted to it."""
        main, others = self.design.main, self.design.others

        def less_main(columns: Array) -> Array:
            return columns - main @ (self._main_root.T @ (self._main_root @ (main.T @ columns)))

        left = less_main(values)
        if self._has_others:
            left -= less_main(others @ (self._other_root.T @ (self._other_root @ (others.T @ left))))
        return left

    def inverse_diagonal(self) -> Array:
        """P's diagonal: 1 less the leverage that the random effects give each row."""
        first = self.design.main @ self._main_root.T
        diagonal = 1 - (first**2).sum(axis=1)
        if self._has_others:
            through_main = self._shared @ self._other_root.T
            root = self._other_root.T.copy()
            stretch = max(STRETCH_CELLS // self.design.linked, 1)
            for start in range(0, len(diagonal), stretch):
                rows = slice(start, start + stretch)
                second = self.design.others[rows] @ root - first[rows] @ through_main
                diagonal[rows] -= (second**2).sum(axis=1)
        return diagonal

    def decorrelated(self, values: Array) -> Array:
        """W·values, with WᵀW = P. The new rows are uncorrelated, and each stays near its own old one."""
        main, others = self.design.main, self.design.others
        main_part, other_part = self._root_parts

        def by_main(columns: Array) -> Array:
            return columns - main @ (main_part @ (main.T @ columns))

        result = by_main(values)
        if self._has_others:
            result -= by_main(others @ (other_part @ (others.T @ by_main(result))))
        return result

    @cached_property
    def _root_parts(self) -> tuple[Matrix, Matrix]:
        loading = self.loadings[0]
        main_part = block_diagonal(loading @ _root_weights(self._main_inner) @ loading.T)
        if not self._has_others:
            return main_part, None
        other_part = self._other_loading @ blockwise(_root_weights, self._other_inner) @ self._other_loading.T
        return main_part, other_part


def _root_weights(inner: Array) -> Array:
    """For each of a stack of C = I + UᵀU, the F = (C + √C)⁻¹ that makes I − UFUᵀ the root of (I + UUᵀ)⁻¹."""
    values, vectors = np.linalg.eigh(inner)
    return (vectors / (values + np.sqrt(values))[:, None, :]) @ vectors.transpose(0, 2, 1)

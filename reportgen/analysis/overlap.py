"""How much the terms overlap once the overlap that comes from coding is removed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths, product
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.span import Span, span_of
from reportgen.engine.design.columns import Design


class Overlap:
    """Each term becomes a block of centred, orthonormal columns.

    Terms of the same inputs (x, x² and log x) are also made orthogonal to each other, lowest order
    first: their overlap says nothing about the data.
    """

    def __init__(self, design: Design, fit: Fit) -> None:
        self.design, self.fit = design, fit
        self._constant = [0] if design.centred else []
        self._centred = fit.summary.columns[len(self._constant) :]
        terms = design.terms
        ranked = sorted(
            range(len(terms)), key=lambda t: (len(terms[t].inputs), terms[t].order, terms[t].name)
        )
        self._lower: dict[int, list[int]] = {}  # Lower-order terms of the same inputs, or of some of them.
        with_input: dict[str, list[int]] = {}
        for t in ranked:
            inputs = set(terms[t].inputs)
            sharing = dict.fromkeys(s for name in terms[t].inputs for s in with_input.get(name, ()))
            self._lower[t] = [s for s in sharing if inputs.issuperset(terms[s].inputs)]
            for name in inputs:
                with_input.setdefault(name, []).append(t)
        self.usable = {t: columns for t in range(len(terms)) if (columns := self._usable_columns(t))}
        self.blocks = self._graded(self.usable)

    def span(self, columns: Sequence[int]) -> tuple[list[int], Span]:
        """These working columns after the constant, and their span."""
        chosen, summary = [*self._constant, *columns], self.fit.summary
        return chosen, span_of(summary.columns[:, chosen], summary.noise[chosen])

    def _usable_columns(self, t: int) -> list[int]:
        """The term's columns, less constants and those that only repeat its margins (an empty cell)."""
        own = self.design.terms[t].columns
        if not self.fit.span.aliased.size:
            return list(own)
        chosen, span = self.span([*self.design.columns_of(self._lower[t]), *own])
        return [chosen[k] for k in span.kept if chosen[k] in own]

    def _graded(self, columns: Mapping[int, Sequence[int]]) -> dict[int, Array]:
        blocks, terms = {}, self.design.terms
        for t, own in columns.items():
            kin = [
                s for s in self._lower[t] if terms[t].precoded or set(terms[s].inputs) == set(terms[t].inputs)
            ]
            block = self._centred[:, [*(j for s in kin for j in columns.get(s, ())), *own]]
            if block.shape[1] > 1:
                orthonormal, triangle = np.linalg.qr(block)
                block = (orthonormal * np.sign(np.diag(triangle)))[:, -len(own) :]
            blocks[t] = block / lengths(block, axis=0)
        return blocks

    @cached_property
    def _independent(self) -> tuple[dict[int, Array], set[int]]:
        """Blocks of full rank together, and the terms that an exact relation ties to another term."""
        if not self.fit.span.aliased.size:
            return self.blocks, set()
        chosen, span = self.span([j for columns in self.usable.values() for j in columns])
        kept = {chosen[k] for k in span.kept}
        tied = {
            self.design.term_of[chosen[k]] for k in np.flatnonzero(span.relations().any(axis=1)) if chosen[k]
        }
        columns = {t: left for t, own in self.usable.items() if (left := [j for j in own if j in kept])}
        return self._graded(columns), tied

    @property
    def tied(self) -> set[int]:
        return self._independent[1]

    @cached_property
    def inflation(self) -> Array:
        """GVIF^(1/df) for each term. Infinite under an exact relation, and NaN for a constant."""
        values = np.full(len(self.design.terms), np.nan)
        precision = Precision.of(self._independent[0])
        values[precision.terms] = precision.inflation()
        values[sorted(self.tied)] = np.inf
        return values

    @cached_property
    def correlations(self) -> Array:
        return correlation_matrix(self.blocks, len(self.design.terms))

    def raw_correlation(self, s: int, t: int) -> float:
        raw = self.design.to_working
        blocks = {
            k: np.linalg.qr(block)[0] if block.shape[1] > 1 else block / lengths(block, axis=0)
            for k, block in enumerate(product(self._centred, raw[:, self.usable[each]]) for each in (s, t))
        }
        return float(correlation_matrix(blocks, 2)[0, 1])

    def _unit_columns(self, columns: Sequence[int]) -> Array:
        return self.fit.summary.unit_columns(self.design.to_working[:, columns], centred=False)[0]

    def condition_indices(self, columns: Sequence[int]) -> Array:
        """Of these raw columns at unit length (Belsley, Kuh and Welsch, 1980). Infinite when exact."""
        values = np.linalg.svd(self._unit_columns(columns), compute_uv=False)
        return np.where(np.arange(len(values)) < self.fit.rank, values[0] / values, np.inf)

    def variance_shares(self, columns: Sequence[int]) -> Array:
        """For each finite condition index, its share of each coefficient's variance."""
        unit = self._unit_columns(columns)
        _, values, directions = np.linalg.svd(unit, full_matrices=False)
        variances = np.square(directions / values[:, None])[: self.fit.rank]
        return np.where(unit.any(axis=0), variances / variances.sum(axis=0), 0.0)

    def generalised_vif(self, columns: Array, quantities: Array) -> float:
        """Fox and Monette's (1992) GVIF of some columns, given the quantities that are their coefficients."""
        if not self.fit.determines(quantities).all():
            return np.nan
        return float(
            np.exp(
                _log_volume(product(self._centred, columns).T)
                + _log_volume(product(self.fit.whitener.T, quantities.T).T)
            )
        )


def correlation_matrix(blocks: Mapping[int, Array], size: int) -> Array:
    """Signed between single columns, and otherwise the first canonical correlation."""
    matrix = np.full((size, size), np.nan)
    if not blocks:
        return matrix
    terms, stacked = list(blocks), np.hstack(list(blocks.values()))
    products = stacked.T @ stacked
    sizes = np.array([block.shape[1] for block in blocks.values()])
    starts = np.cumsum(sizes) - sizes
    found = products[np.ix_(starts, starts)]
    several = np.flatnonzero(sizes > 1)
    for a in several:
        lines = products[starts[a] : starts[a] + sizes[a]]
        found[a] = found[:, a] = np.where(sizes > 1, found[a], lengths(lines[:, starts], axis=0))
        for b in several[several > a]:
            found[a, b] = found[b, a] = np.linalg.norm(lines[:, starts[b] : starts[b] + sizes[b]], 2)
    matrix[np.ix_(terms, terms)] = np.clip(found, -1, 1)
    return matrix


def _log_volume(lines: Array) -> float:
    """The log determinant of lines @ lines.T, without squaring the lines' condition number."""
    sides = lengths(lines) if len(lines) == 1 else np.abs(np.diag(np.linalg.qr(lines.T, mode="r")))
    return 2 * float(np.log(sides).sum())


class Precision:
    """A root of the inverse correlation matrix. Removing a term from the model is a projection of it."""

    def __init__(self, terms: list[int], sizes: np.ndarray, root: Array) -> None:
        self.terms, self.sizes, self.root = terms, sizes, root
        self.starts = np.cumsum(sizes) - sizes

    @staticmethod
    def of(blocks: Mapping[int, Array]) -> "Precision":
        sizes = np.array([block.shape[1] for block in blocks.values()], dtype=np.intp)
        stacked = np.hstack(list(blocks.values())) if blocks else np.zeros((0, 0))
        return Precision(list(blocks), sizes, np.linalg.inv(np.linalg.qr(stacked, mode="r")))

    def lines(self, terms: Iterable[int]) -> Array:
        return self.root[self._selects(terms)]

    def _selects(self, terms: Iterable[int]) -> np.ndarray:
        return np.repeat(np.isin(self.terms, list(terms)), self.sizes)

    def inflation(self) -> Array:
        values = np.square(self.root[self.starts]).sum(axis=1)
        for k in np.flatnonzero(self.sizes > 1):
            values[k] = np.exp(_log_volume(self.lines([self.terms[k]])) / self.sizes[k])
        return np.maximum(values, 1.0)

    def without(self, terms: Sequence[int]) -> "Precision":
        removed, stays = self._selects(terms), ~np.isin(self.terms, terms)
        directions, rest = np.linalg.qr(self.root[removed].T)[0], self.root[~removed]
        left = [term for term, stay in zip(self.terms, stays, strict=True) if stay]
        return Precision(left, self.sizes[stays], rest - (rest @ directions) @ directions.T)

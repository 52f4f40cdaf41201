"""How much the terms overlap once the overlap that comes from coding is removed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths, log_volume, product, starts_of
from reportgen.engine.algebra.fit import Factored, Fit, Span, span_of, triangular_inverse
from reportgen.engine.design.design import Design

# The inverse of the terms' correlation matrix, from which their VIFs follow.


class Precision:
    """A root L of the inverse correlation matrix, R⁻¹ = LLᵀ, with a line for each column of each term."""

    def __init__(self, terms: list[int], sizes: Indices, root: Array) -> None:
        self.terms, self.sizes, self.root = terms, sizes, root
        self.starts = starts_of(sizes)
        self.diagonal: Array = np.einsum("ij,ij->i", root, root)  # Of R⁻¹.
        self._places = {term: place for place, term in enumerate(terms)}

    @staticmethod
    def of(bases: Mapping[int, Array]) -> "Precision":
        """From each term's orthonormal columns, which must be of full rank together."""
        sizes = np.array([basis.shape[1] for basis in bases.values()], dtype=np.intp)
        stacked = np.hstack(list(bases.values())) if bases else np.zeros((0, 0))
        return Precision(list(bases), sizes, triangular_inverse(np.asarray(np.linalg.qr(stacked, mode="r"))))

    def lines(self, terms: Iterable[int]) -> Array:
        """Those of these terms, in the order of `self.terms`."""
        return self.root[np.repeat(self._among(terms), self.sizes)]

    def _among(self, terms: Iterable[int]) -> Mask:
        chosen = np.zeros(len(self.terms), dtype=bool)
        chosen[[self._places[t] for t in terms if t in self._places]] = True
        return chosen

    def inflation(self) -> Array:
        """Each term's GVIF^(1/df). With its own columns orthonormal, the GVIF is det of its block of R⁻¹."""
        values = self.diagonal[self.starts]
        for k in np.flatnonzero(self.sizes > 1):
            values[k] = self.inflation_of(self.terms[k])
        return np.maximum(values, 1.0)

    def inflation_of(self, term: int) -> float:
        """The same for one term."""
        start, size = self.starts[self._places[term]], self.sizes[self._places[term]]
        if size == 1:
            return float(self.diagonal[start])
        return float(np.exp(log_volume(self.root[start : start + size]) / size))

    def without(self, terms: Sequence[int]) -> "Precision":
        """Removing terms from the model projects their lines out of the others (a Schur complement)."""
        stays = ~self._among(terms)
        directions, _ = np.linalg.qr(self.lines(terms).T)
        rest = self.root[np.repeat(stays, self.sizes)]
        rest -= (rest @ directions) @ directions.T
        return Precision(list(compress(self.terms, stays)), self.sizes[stays], rest)


# What the controls leave of each column, in a fit's factored coordinates.


@dataclass(frozen=True)
class WithinControls:
    """Working columns as `Factored` has them, each less its regression on the controls."""

    columns: Array
    noise: Array  # The length of each one's rounding error.
    rank: int  # Of the controls, the constant aside.

    @staticmethod
    def of(design: Design, factored: Factored, controls: Sequence[int]) -> "WithinControls":
        """By the theorem of Frisch and Waugh, a fit on these columns has the full model's coefficients."""
        if not controls:
            return WithinControls(factored.columns, factored.noise, rank=0)
        held = design.columns_of(controls)
        if design.centred:
            held.insert(0, 0)
        span = span_of(factored.columns[:, held], factored.noise[held])
        along = span.orthonormal.T @ factored.columns
        columns = factored.columns - span.orthonormal @ along
        noise = factored.noise + factored.noise[held][span.kept] @ np.abs(span.inverse @ along)
        columns[:, lengths(columns, axis=0) <= noise] = 0.0
        columns[:, 0], noise[0] = factored.columns[:, 0], factored.noise[0]
        return WithinControls(columns, noise, rank=span.rank - design.first_slope)

    def share_taken(self, design: Design, factored: Factored, term: int) -> float:
        """Of the term's sum of squares, what the controls account for. It is NaN for a constant."""
        own, start = list(design.terms[term].columns), design.first_slope
        before = lengths(factored.columns[start:, own], axis=0)
        varies = before > factored.noise[own]
        if not varies.any():
            return np.nan
        left = lengths(self.columns[start:, own], axis=0)[varies] / before[varies]
        return float(np.clip(1 - np.square(left).mean(), 0, 1))

    def is_empty(self, design: Design, term: int) -> bool:
        """Whether nothing is left of the term."""
        return not self.columns[design.first_slope :, list(design.terms[term].columns)].any()


# How much the terms overlap once the overlap that comes from coding is removed.


class Overlap:
    """Each term becomes a *basis* of centred, orthonormal columns, in the fit's factored coordinates.

    Terms of the same inputs (x, x² and log x) are also made orthogonal to each other, lowest order
    first: their overlap says nothing about the data. With `controls`, all is measured in what those
    terms leave of the others. The terms `without` are treated as if the model lacked them.
    """

    def __init__(
        self, design: Design, fit: Fit, controls: Sequence[int] = (), without: Collection[int] = ()
    ) -> None:
        self.design, self.fit, self.controls = design, fit, controls
        self.within = WithinControls.of(design, fit.factored, controls)
        self._centred = self.within.columns[design.first_slope :]
        self._margins = _margins(design, absent={*controls, *without})
        self.usable: dict[int, list[int]] = {}  # The columns of each term that varies.
        for t in sorted(self._margins):
            if columns := self._usable_columns(t):
                self.usable[t] = columns
        self.bases = self._bases(self.usable)
        self.tied: set[int] = set()  # The terms that an exact relation ties to another.
        self._independent_bases = self.bases  # Of full rank together.
        if fit.span.aliased.size:
            self._set_exact_relations_apart()

    def span(self, columns: Sequence[int]) -> tuple[list[int], Span]:
        """These working columns after any constant, and their span."""
        chosen = [0, *columns] if self.design.centred else list(columns)
        return chosen, span_of(self.within.columns[:, chosen], self.within.noise[chosen])

    @property
    def free_observations(self) -> int:
        """The observations, less those that any constant, controls and absorbed effects take."""
        factored = self.fit.factored
        return factored.observations - factored.absorbed - self.design.first_slope - self.within.rank

    def spreads(self, columns: Sequence[int]) -> Array:
        """The standard deviations of what the controls leave of these raw columns."""
        factored = self.fit.factored
        left = product(self.within.columns[1:], self.design.to_working[:, columns])
        return lengths(left, axis=0) / np.sqrt(factored.mass * (1 - 1 / factored.observations))

    def _usable_columns(self, t: int) -> list[int]:
        """The term's columns, less constants and those that only repeat its margins (an empty cell)."""
        own = self.design.terms[t].columns
        if not self.fit.span.aliased.size:
            return list(own)
        chosen, span = self.span([*self.design.columns_of(self._margins[t]), *own])
        return [chosen[k] for k in span.kept if chosen[k] in own]

    def _bases(self, columns: Mapping[int, Sequence[int]]) -> dict[int, Array]:
        bases, terms = {}, self.design.terms
        for t, own in columns.items():
            # Centring has dealt with the margins of other inputs, unless the term came ready coded.
            earlier = [
                s
                for s in self._margins[t]
                if terms[t].precoded or set(terms[s].inputs) == set(terms[t].inputs)
            ]
            basis = self._centred[:, [*(j for s in earlier for j in columns.get(s, ())), *own]]
            if basis.shape[1] > 1:
                orthonormal, triangle = np.linalg.qr(basis)
                basis = (orthonormal * np.sign(np.diag(triangle)))[:, -len(own) :]
            bases[t] = basis / lengths(basis, axis=0)
        return bases

    def _set_exact_relations_apart(self) -> None:
        chosen, span = self.span([j for columns in self.usable.values() for j in columns])
        related = [chosen[k] for k in np.flatnonzero(span.relations().any(axis=1))]
        self.tied = {self.design.term_of[j] for j in related if j}
        kept = {chosen[k] for k in span.kept}
        independent = {t: [j for j in own if j in kept] for t, own in self.usable.items()}
        self._independent_bases = self._bases({t: own for t, own in independent.items() if own})

    @cached_property
    def inflation(self) -> Array:
        """GVIF^(1/df) for each term. Infinite under an exact relation, and NaN for a constant."""
        values = np.full(len(self.design.terms), np.nan)
        precision = Precision.of(self._independent_bases)
        values[precision.terms] = precision.inflation()
        values[sorted(self.tied)] = np.inf
        return values

    @cached_property
    def correlations(self) -> Array:
        """Terms × terms."""
        return _correlation_matrix(self.bases, len(self.design.terms))

    def raw_correlation(self, s: int, t: int) -> float:
        """Between two terms' columns as the formula codes them."""
        bases = {}
        for place, term in enumerate((s, t)):
            basis = product(self._centred, self.design.to_working[:, self.usable[term]])
            bases[place] = np.linalg.qr(basis)[0] if basis.shape[1] > 1 else basis / lengths(basis, axis=0)
        return float(_correlation_matrix(bases, 2)[0, 1])

    def _unit_columns(self) -> Array:
        basis = self.design.to_working[:, self.design.coefficient_columns]
        columns, _ = self.fit.factored.unit_columns(basis, centred=False)
        return columns

    def condition_indices(self) -> Array:
        """σ₁/σₖ of the raw columns at unit length (Belsley, Kuh and Welsch, 1980). Infinite when exact."""
        values = np.linalg.svd(self._unit_columns(), compute_uv=False)
        return np.where(np.arange(len(values)) < self.fit.rank, values[0] / values, np.inf)

    def variance_shares(self) -> Array:
        """Finite condition indices × coefficients: vⱼₖ²/σₖ², as a share of coefficient j's variance."""
        unit = self._unit_columns()
        _, values, directions = np.linalg.svd(unit, full_matrices=False)
        variances = np.square(directions / values[:, None])[: self.fit.rank]
        return np.where(unit.any(axis=0), variances / variances.sum(axis=0), 0.0)

    def generalised_vif(self, columns: Array, quantities: Array) -> float:
        """det(X₁ᵀX₁)·det(cov(b₁)) for some centred columns X₁ and their coefficients b₁, at a scale of 1.

        That is the GVIF of Fox and Monette (1992). `columns` is working columns × the term's, and
        `quantities` the reverse. It counts the overlap with any controls too.
        """
        if not self.fit.determines(quantities).all():
            return np.nan
        centred = self.fit.factored.columns[self.design.first_slope :]
        log_information_alone = log_volume(product(centred, columns).T)
        log_covariance = log_volume(product(self.fit.whitener.T, quantities.T).T)
        return float(np.exp(log_information_alone + log_covariance))


def _margins(design: Design, absent: Collection[int]) -> dict[int, list[int]]:
    """For each term that is not absent, the lower-order terms of the same inputs, or of some of them."""
    terms = design.terms
    present = (t for t in range(len(terms)) if t not in absent)
    lowest_first = sorted(present, key=lambda t: (len(terms[t].inputs), terms[t].order, terms[t].name))
    margins: dict[int, list[int]] = {}
    with_input: dict[str, list[int]] = {}
    for t in lowest_first:
        inputs = set(terms[t].inputs)
        sharing = dict.fromkeys(s for name in terms[t].inputs for s in with_input.get(name, ()))
        margins[t] = [s for s in sharing if inputs.issuperset(terms[s].inputs)]
        for name in inputs:
            with_input.setdefault(name, []).append(t)
    return margins


def _correlation_matrix(bases: Mapping[int, Array], size: int) -> Array:
    """Signed between single columns, and otherwise the first canonical correlation, ‖QₛᵀQₜ‖₂."""
    matrix = np.full((size, size), np.nan)
    if not bases:
        return matrix
    terms, stacked = list(bases), np.hstack(list(bases.values()))
    products = stacked.T @ stacked
    sizes = np.array([basis.shape[1] for basis in bases.values()])
    starts = starts_of(sizes)
    found = products[np.ix_(starts, starts)]
    several = np.flatnonzero(sizes > 1)
    for a in several:
        lines = products[starts[a] : starts[a] + sizes[a]]
        found[a] = found[:, a] = np.where(sizes > 1, found[a], lengths(lines[:, starts], axis=0))
        for b in several[several > a]:
            found[a, b] = found[b, a] = np.linalg.norm(lines[:, starts[b] : starts[b] + sizes[b]], 2)
    matrix[np.ix_(terms, terms)] = np.clip(found, -1, 1)
    return matrix

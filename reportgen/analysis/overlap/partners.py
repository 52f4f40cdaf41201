"""Which terms predict a term of high VIF, by backward elimination on the inverse correlation matrix."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.analysis.overlap.precision import Precision
from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.tolerances import NEGLIGIBLE

WEAK_RAISE = 1.10  # A partner must raise the VIF by 10%,
WEAK_P = 0.001  # and do so significantly.
ONE_AT_A_TIME = 16  # With more weak partners than this, they are tried together.


class PartnerSearch:
    """`bases` are each term's orthonormal columns. `free` is the observations that they have to share."""

    def __init__(self, bases: Mapping[int, Array], free: int) -> None:
        self._bases, self._free = bases, free
        self._columns = np.hstack(list(bases.values())).T
        self._owners = np.repeat(list(bases), [basis.shape[1] for basis in bases.values()])

    def partners(self, precision: Precision, t: int) -> list[int]:
        """Of the terms in `precision`, those that still predict term t once the weak ones are dropped."""
        weak = self._weak_partners(precision, t)
        if len(weak) > ONE_AT_A_TIME and (strong := self._without_all(precision, t, weak)):
            precision, weak = strong, self._weak_partners(strong, t)
        while weak:
            precision = precision.without(weak[: self._how_many_can_go(precision, t, weak)])
            weak = self._weak_partners(precision, t)
        return sorted(s for s in precision.terms if s != t)

    def _residual_df(self, precision: Precision, t: int) -> int:
        """Of term t's regression on the others."""
        return self._free - len(precision.root) + self._bases[t].shape[1]

    def _weak_partners(self, precision: Precision, t: int) -> list[int]:
        """The terms that do too little for term t beside all the others, weakest first."""
        own = np.linalg.qr(precision.lines([t]).T)[0]
        # For terms of one column, Λ is 1 − partial r².
        wilks = (1 - np.square(precision.root @ own).sum(axis=1) / precision.diagonal)[precision.starts]
        for k in np.flatnonzero(precision.sizes > 1):
            wilks[k] = _wilks(own, precision.lines([precision.terms[k]]))
        weak = _is_weak(wilks, own.shape[1], precision.sizes, self._residual_df(precision, t))
        weakest_first = np.argsort(-wilks, kind="stable")
        return [s for s in np.array(precision.terms)[weakest_first[weak[weakest_first]]].tolist() if s != t]

    def _how_many_can_go(self, precision: Precision, t: int, weak: Sequence[int]) -> int:
        """One or, if there are many, the weakest half, quarter and so on that is weak as a whole."""
        own = np.linalg.qr(precision.lines([t]).T)[0]
        count = len(weak) // 2 if len(weak) > ONE_AT_A_TIME else 1
        while count > 1:
            lines = precision.lines(weak[:count])
            wilks, size = np.array([_wilks(own, lines)]), np.array([len(lines)])
            if _is_weak(wilks, own.shape[1], size, self._residual_df(precision, t))[0]:
                break
            count //= 2
        return count

    def _without_all(self, precision: Precision, t: int, weak: Sequence[int]) -> Precision | None:
        """The strong terms alone, if the weak ones add too little to them, both together and one by one.

        That is the usual case in a wide model, and it needs no factoring larger than the strong terms.
        """
        gone = set(weak)
        strong = Precision.of({s: self._bases[s] for s in precision.terms if s not in gone})
        size = self._bases[t].shape[1]
        together = np.array([(strong.inflation_of(t) / precision.inflation_of(t)) ** size])
        lost = np.array([len(precision.root) - len(strong.root)])
        if not _is_weak(together, size, lost, self._residual_df(precision, t))[0]:
            return None

        # The last columns of this basis are what the strong terms leave of term t.
        others = [self._bases[s] for s in strong.terms if s != t]
        along = np.square(self._columns @ np.linalg.qr(np.hstack([*others, self._bases[t]]))[0])
        along = along[np.isin(self._owners, weak)]
        singly = 1 - along[:, -size:].sum(axis=1) / (1 - along[:, :-size].sum(axis=1))
        ones = np.ones(len(singly), dtype=np.intp)
        return strong if _is_weak(singly, size, ones, self._residual_df(strong, t) - 1).all() else None


def _wilks(own: Array, lines: Array) -> float:
    """Wilks' Λ: the factor by which a term's GVIF falls when the terms with these lines are dropped."""
    partial_correlations = np.linalg.svd(own.T @ np.linalg.qr(lines.T)[0], compute_uv=False)
    return float(np.prod(np.maximum(1 - partial_correlations**2, 0.0)))


def _is_weak(wilks: Array, size: int, sizes: Indices, df: int) -> Mask:
    """Whether each partner, of `sizes` columns, does too little for a term of `size` columns.

    Significance is by Rao's (1951) F = (Λ^(−1/s) − 1)·df₂/(p·q), with s = √((p²q² − 4)/(p² + q² − 5)).
    It is the partial F test when either term has one column.
    """
    wilks = np.clip(wilks, np.finfo(float).tiny, 1.0)
    weak = wilks ** (-1 / size) < WEAK_RAISE
    wilks, sizes = wilks[~weak], sizes[~weak]
    tested, sum_of_squares = size * sizes, size**2 + sizes**2
    power = np.sqrt(np.where(sum_of_squares > 5, (tested**2 - 4) / np.maximum(sum_of_squares - 5, 1), 1.0))
    error_df = np.maximum((df - (size - sizes + 1) / 2) * power - tested / 2 + 1, NEGLIGIBLE)
    weak[~weak] = f_tail((wilks ** (-1 / power) - 1) * error_df / tested, tested, error_df) > WEAK_P
    return weak

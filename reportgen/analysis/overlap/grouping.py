"""Finds the sets of terms that the data cannot tell apart, from the inputs alone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.overlap.measures import Overlap
from reportgen.analysis.overlap.precision import Precision
from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.record.options import Thresholds

WEAK_RAISE = 1.10  # A partner must raise the VIF by 10%,
WEAK_P = 0.001  # and do so significantly.
ONE_AT_A_TIME = 16  # With more weak partners than this, the weakest are tried together.


@dataclass(frozen=True)
class TermGroup:
    members: tuple[int, ...]
    partners: Mapping[int, Sequence[int]]  # Each member that is set aside, and those that predict it.
    exact: frozenset[int]  # Those set aside for an exact relation.

    @property
    def kept(self) -> list[int]:
        return [member for member in self.members if member not in self.partners]

    @property
    def exact_relations(self) -> list[list[int]]:
        """The terms of each exact relation. Other members merely overlap with them."""
        return [sorted([t, *self.partners[t]]) for t in sorted(self.exact)]


def find_groups(overlap: Overlap, thresholds: Thresholds, keep: Collection[int] = ()) -> list[TermGroup]:
    """The group with the highest VIF comes first. The terms to `keep` are the last to be set aside."""
    limit = thresholds.variance_inflation.review
    # Terms with the fewest columns, and then the latest in the formula, are set aside first.
    preferred = sorted(overlap.usable, key=lambda t: (t not in keep, -len(overlap.usable[t]), t))
    partners = _exact_partners(overlap, preferred) if overlap.tied else {}
    exact = frozenset(partners)
    partners |= _near_partners(overlap, [t for t in preferred if t not in exact], limit)

    high = overlap.inflation >= limit
    close = (np.abs(overlap.correlations) >= thresholds.pair_correlation.review) & high & high[:, None]
    links = [(t, s) for t, others in partners.items() for s in others]
    links += [(int(s), int(t)) for s, t in np.argwhere(np.triu(close, 1))]
    groups = []
    for members in _connected(links):
        aside = {t: partners[t] for t in members if t in partners}
        if not aside:  # Too few rows to find a partner significant, yet the pair is plainly close.
            last = max(members, key=preferred.index)
            aside = {last: [s for s in members if s != last and close[last, s]]}
        groups.append(TermGroup(members, aside, exact.intersection(members)))
    worst = tie_proof(overlap.inflation)
    return sorted(groups, key=lambda group: -worst[list(group.members)].max())


def _exact_partners(overlap: Overlap, preferred: Sequence[int]) -> dict[int, list[int]]:
    """Each term that earlier ones determine exactly, with the terms in its relations."""
    term_of, remaining = overlap.design.term_of, [t for t in preferred if t in overlap.tied]
    partners: dict[int, list[int]] = {}
    while True:
        chosen, span = overlap.span([j for t in remaining for j in overlap.usable[t]])
        if not span.aliased.size:
            return partners
        owners = np.array([term_of.get(j, -1) for j in chosen])
        involved = span.relations() != 0
        for t in dict.fromkeys(owners[span.aliased].tolist()):
            own = owners[span.aliased] == t
            partners[t] = sorted(set(owners[involved[:, own].any(axis=1)].tolist()) - {t, -1})
            remaining.remove(t)
            if own.sum() < len(overlap.usable[t]):
                break  # Later relations may lean on this term's other columns.


def _near_partners(overlap: Overlap, preferred: Sequence[int], limit: float) -> dict[int, list[int]]:
    """Each term whose VIF reaches the limit once later ones are set aside, with the terms that predict it."""
    partners: dict[int, list[int]] = {}
    if not (overlap.inflation >= limit).any():
        return partners
    precision = Precision.of({t: overlap.blocks[t] for t in preferred})
    free = overlap.free_observations
    inflation = dict(zip(precision.terms, precision.inflation(), strict=True))
    for t in reversed(preferred):  # Setting a term aside only lowers the others' VIFs, so one sweep does.
        survivors = _survivors(precision, t, free) if inflation[t] >= limit else []
        if survivors:
            partners[t] = sorted(survivors)
            precision = precision.without([t])
            inflation = dict(zip(precision.terms, precision.inflation(), strict=True))
    return partners


def _survivors(precision: Precision, t: int, free: int) -> list[int]:
    """The terms that still predict term t when the weak ones have been dropped, weakest first.

    `free` is the number of observations, less those that the constant and the controls take.
    """
    while len(precision.terms) > 1:
        own = np.linalg.qr(precision.lines([t]).T)[0]
        size = own.shape[1]
        df = free - (len(precision.root) - size)
        firsts = precision.root[precision.starts]  # For terms of one column, Λ is 1 − partial r².
        wilks = 1 - np.square(lengths(firsts @ own) / lengths(firsts))
        for k in np.flatnonzero(precision.sizes > 1):
            wilks[k] = _wilks(own, precision.lines([precision.terms[k]]))
        weak = _is_weak(wilks, size, precision.sizes, df)
        order = [
            precision.terms[k]
            for k in np.argsort(-wilks, kind="stable")
            if weak[k] and precision.terms[k] != t
        ]
        if not order:
            break
        count = len(order) // 2 if len(order) > ONE_AT_A_TIME else 1
        while count > 1:
            lines = precision.lines(order[:count])
            if _is_weak(np.array([_wilks(own, lines)]), size, np.array([len(lines)]), df)[0]:
                break
            count //= 2
        precision = precision.without(order[:count])
    return [s for s in precision.terms if s != t]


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
    tested, sum_of_squares = size * sizes, size**2 + sizes**2
    power = np.sqrt(np.where(sum_of_squares > 5, (tested**2 - 4) / np.maximum(sum_of_squares - 5, 1), 1.0))
    error_df = np.maximum((df - (size - sizes + 1) / 2) * power - tested / 2 + 1, NEGLIGIBLE)
    p_values = f_tail((wilks ** (-1 / power) - 1) * error_df / tested, tested, error_df)
    return (wilks ** (-1 / size) < WEAK_RAISE) | (p_values > WEAK_P)


def _connected(links: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """The connected components of a graph."""
    set_of: dict[int, set[int]] = {}
    for s, t in links:
        first, second = set_of.setdefault(s, {s}), set_of.setdefault(t, {t})
        if first is not second:
            first |= second
            set_of.update(dict.fromkeys(second, first))
    return sorted({tuple(sorted(members)) for members in set_of.values()})

"""Finds the sets of terms that the data cannot tell apart, from the inputs alone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.overlap.measures import Overlap
from reportgen.analysis.overlap.partners import PartnerSearch
from reportgen.analysis.overlap.precision import Precision
from reportgen.engine.algebra.ties import tie_proof
from reportgen.record.options import Thresholds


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
    bases = {t: overlap.bases[t] for t in preferred}
    precision, search = Precision.of(bases), PartnerSearch(bases, overlap.free_observations)
    for t in reversed(preferred):  # Setting a term aside only lowers the others' VIFs, so one sweep does.
        if precision.inflation_of(t) >= limit and (found := search.partners(precision, t)):
            partners[t] = found
            precision = precision.without([t])
    return partners


def _connected(links: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """The connected components of a graph."""
    set_of: dict[int, set[int]] = {}
    for s, t in links:
        first, second = set_of.setdefault(s, {s}), set_of.setdefault(t, {t})
        if first is not second:
            first |= second
            set_of.update(dict.fromkeys(second, first))
    return sorted({tuple(sorted(members)) for members in set_of.values()})

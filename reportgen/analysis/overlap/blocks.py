"""Finds the blocks of each group: the sets of its members that rise and fall as one.

Groups chain, since a member joins by helping to predict any other. A block is tight enough for its first
principal component to stand for it, so that one statement can be made of it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.overlap.grouping import TermGroup
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.ties import tie_proof
from reportgen.record.options import Thresholds

LEAST_SHARE = 0.7  # Of a block's variation, that its component must carry.
LEAST_LOADING = 0.6  # Each member's correlation with the component.
# A component with a higher VIF than this is itself caught in a wider relation, as a total and its largest
# part are. A step along it, with the rest held fixed, is one that the data never take.
MOST_INFLATION = 25.0


@dataclass(frozen=True, eq=False)
class TermBlock:
    """A block, by its places among the design's terms."""

    group: int
    members: tuple[int, ...]
    columns: tuple[int, ...]  # Each member has one.
    steps: Array  # How far each column moves, on average, when the component rises by one standard deviation.
    weights: Array  # The component, as a sum of the columns.
    share: float


def find_blocks(
    overlap: Overlap, groups: Sequence[TermGroup], numbers: Collection[int], thresholds: Thresholds
) -> list[TermBlock]:
    """`numbers` are the terms that can be in a block: each is one measured input, and all of that input."""
    blocks = []
    for index, group in enumerate(groups):
        candidates = [t for t in group.members if t in numbers]
        if len(candidates) < 2 or group.exact == set(group.partners) or not overlap.design.centred:
            continue
        correlations = overlap.correlations[np.ix_(candidates, candidates)]
        for places in _tight_sets(correlations, thresholds.pair_correlation.review):
            members = sorted(candidates[k] for k in places)
            if not _are_close(overlap, members, thresholds):
                continue
            block = _block(overlap, index, members)
            if len(group.kept) == 1:  # The member that is kept speaks for the whole group, or for no block.
                if block.members == group.members:
                    blocks.append(block)
            elif _inflation(overlap, block) < MOST_INFLATION:
                blocks.append(block)
    return sorted(blocks, key=lambda block: (block.group, block.members))


def carriers(overlap: Overlap, group: TermGroup, blocks: Sequence[TermBlock], limit: float) -> list[int]:
    """The kept members whose claim in the reduced model must speak for the group, since no block does.

    `blocks` are the group's own, and `limit` is the VIF from which a term is blurred.
    """
    if not blocks or len(group.kept) == 1:
        return group.kept
    covered = {t for block in blocks for t in block.members}
    needed = {s for t, partners in group.partners.items() if t not in covered for s in partners}
    return [t for t in group.kept if t in needed - covered and overlap.inflation[t] >= limit]


def _tight_sets(correlations: Array, close: float) -> Iterator[list[int]]:
    """Splits the tree of clusters from the top, until each part is tight or is one member."""
    parts = _average_linkage(1 - np.abs(correlations))
    waiting = [tuple(range(len(correlations)))]
    while waiting:
        cluster = waiting.pop()
        if len(cluster) < 2:
            continue
        if _is_tight(correlations[np.ix_(cluster, cluster)]) and not _are_two(
            correlations, parts[cluster], close
        ):
            yield list(cluster)
        else:
            waiting += parts[cluster]


Cluster = tuple[int, ...]


def _are_two(correlations: Array, parts: Sequence[Cluster], close: float) -> bool:
    """Whether each part has a close pair, and none joins them. In one claim their effects could cancel."""
    first, second = parts
    sizes = np.abs(correlations)
    within = (np.triu(sizes[np.ix_(part, part)], 1).max() for part in parts)
    return bool(min(within) >= close > sizes[np.ix_(first, second)].max())


def _average_linkage(distances: Array) -> dict[Cluster, list[Cluster]]:
    """Each cluster with the two that it joins, by the unweighted pair-group method.

    The nearest two are joined, and their distance to any other is the mean over their members.
    """
    distances = distances.copy()
    np.fill_diagonal(distances, np.inf)
    clusters: list[Cluster] = [(k,) for k in range(len(distances))]
    parts = {}
    for _ in range(len(distances) - 1):
        a, b = divmod(int(tie_proof(distances).argmin()), len(distances))
        first, second = clusters[a], clusters[b]
        clusters[a] = tuple(sorted(first + second))
        parts[clusters[a]] = [first, second]
        merged = (len(first) * distances[a] + len(second) * distances[b]) / len(clusters[a])
        distances[a] = distances[:, a] = merged
        distances[b] = distances[:, b] = np.inf
    return parts


def _is_tight(correlations: Array) -> bool:
    needed = LEAST_SHARE * len(correlations)
    if np.linalg.norm(correlations) < needed:  # No eigenvalue is above this norm, which is quick to find.
        return False
    loadings = _loadings(correlations)
    return bool(loadings @ loadings >= needed and np.abs(loadings).min() >= LEAST_LOADING)


def _loadings(correlations: Array) -> Array:
    """Each member's correlation with the first principal component, √λ·v.

    It points the way that most members do or, if they are evenly split, the way of the first.
    """
    values, vectors = np.linalg.eigh(correlations)
    loadings = np.sqrt(values[-1]) * vectors[:, -1]
    return loadings * (np.sign(np.sign(loadings).sum()) or np.sign(loadings[0]))


def _are_close(overlap: Overlap, members: Sequence[int], thresholds: Thresholds) -> bool:
    """Whether some two are a close pair, and some member is blurred. The parts of a sum are not close."""
    strongest = np.abs(np.triu(overlap.correlations[np.ix_(members, members)], 1)).max()
    blurred = overlap.inflation[list(members)].max() >= thresholds.variance_inflation.review
    return bool(strongest >= thresholds.pair_correlation.review and blurred)


def _block(overlap: Overlap, group: int, members: Sequence[int]) -> TermBlock:
    columns = overlap.design.columns_of(members)
    loadings, spreads = _loadings(overlap.correlations[np.ix_(members, members)]), overlap.spreads(columns)
    variance = loadings @ loadings
    return TermBlock(
        group=group,
        members=tuple(members),
        columns=tuple(columns),
        steps=loadings * spreads,
        weights=loadings / variance / spreads,
        share=float(variance / len(members)),
    )


def _inflation(overlap: Overlap, block: TermBlock) -> float:
    """The variance of the step's effect in the model, over that of the component fitted alone."""
    fit = overlap.fit
    quantity = block.steps @ overlap.design.to_raw[list(block.columns)]
    if not fit.determines(quantity[None])[0]:
        return np.inf
    return float(lengths(quantity @ fit.whitener) ** 2 * fit.factored.mass)

"""Sums within groups of rows, such as clusters, units or periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, batches, lengths, slices, sums_of_runs, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.diagnostics.contributions import Contributions, FitRows
from reportgen.engine.model import GroupScores
from reportgen.engine.rows.runner import on_all_cores
from reportgen.engine.structure import Grouping

_FEW_GROUPS = 32  # Up to here, a product with their dummies is the quickest way to sum within them.
_COUNTED = 10  # Codes that span at most this many times their number are counted, not sorted.
_PENDING_CELLS = 12_000_000
_MANY_PLACES = 50_000  # With fewer, threads gain nothing.


def rows_by_code(codes: Indices) -> dict[int, Indices]:
    """The positions that have each code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    in_order = codes[order]
    starts = _run_starts(in_order)
    return dict(zip(in_order[starts].tolist(), np.split(order, starts[1:]), strict=True))


def sums_by(codes: Indices, lines: Array, count: int = 0) -> Array:
    """Lines × codes: each line's sums over the rows of each code. There are at least `count` codes."""
    return np.array([np.bincount(codes, line, count) for line in lines], dtype=float)


class _Piece(NamedTuple):
    codes: Indices  # A group may be there more than once.
    sums: Array  # Variables × codes.


@dataclass(frozen=True)
class GroupSums:
    """Sums of some variables within each group, which a pass can merge from block to block.

    The blocks' pieces are added up only now and then, because each time costs as much as all the groups.
    """

    pieces: tuple[_Piece, ...]

    @staticmethod
    def of(codes: Indices, lines: Array) -> "GroupSums":
        """`lines` is variables × rows, and `codes` has each row's group."""
        if (codes[1:] >= codes[:-1]).all():  # Files are often sorted by their units, which is much quicker.
            starts = _run_starts(codes)
            sums = lines if len(starts) == len(codes) else _sums_from(starts, lines)
            return GroupSums((_Piece(codes[starts], sums),))
        groups, places = _distinct(codes)
        if len(groups) <= _FEW_GROUPS:
            return GroupSums((_Piece(groups, lines @ np.eye(len(groups))[places]),))
        if 2 * len(groups) > len(codes):  # Summing now would save little.
            return GroupSums((_Piece(codes, lines),))
        return GroupSums((_Piece(groups, sums_by(places, lines).reshape(len(lines), len(groups))),))

    def merge(self, later: "GroupSums") -> "GroupSums":
        first, *pending = pieces = (*self.pieces, *later.pieces)
        if sum(each.sums.size for each in pending) > max(2 * first.sums.size, _PENDING_CELLS):
            return GroupSums((_added_up(pieces),))
        return GroupSums(pieces)

    def table(self) -> Array:
        """Variables × groups: the sums over all the rows, in the order of the codes."""
        return _added_up(self.pieces).sums


def _added_up(pieces: Sequence[_Piece]) -> _Piece:
    """With each group once, in ascending order."""
    groups, places = _distinct(np.concatenate([each.codes for each in pieces]))
    sums = np.zeros((len(pieces[0].sums), len(groups)))
    by_piece = [places[own] for own in slices([len(each.codes) for each in pieces])]
    if all((np.diff(own) == 1).all() for own in by_piece):  # As in a sorted file. Slices are much quicker.
        for own, piece in zip(by_piece, pieces, strict=True):
            sums[:, own[0] : own[-1] + 1] += piece.sums
        return _Piece(groups, sums)

    def add_up(line: int) -> None:
        sums[line] = np.bincount(places, np.concatenate([each.sums[line] for each in pieces]))

    for_each = on_all_cores if len(places) > _MANY_PLACES else map
    list(for_each(add_up, range(len(sums))))
    return _Piece(groups, sums)


def _distinct(codes: Indices) -> tuple[Indices, Indices]:
    """The codes that occur, and each row's place among them."""
    lowest = codes.min()
    if codes.max() - lowest > _COUNTED * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.bincount(codes - lowest) > 0
    return np.flatnonzero(occurs) + lowest, (np.cumsum(occurs) - 1)[codes - lowest]


def _run_starts(codes: Indices) -> Indices:
    """Where each run of equal codes begins."""
    return np.flatnonzero(np.diff(codes, prepend=codes[:1] - 1))


def _sums_from(starts: Indices, lines: Array) -> Array:
    """Each line's sums over the runs that begin here. In a balanced panel, one product is quicker."""
    sizes = np.diff(starts)[1:]  # The first and the last group may lie partly in other blocks.
    if len(sizes) < _FEW_GROUPS or (sizes != sizes[0]).any():
        return np.add.reduceat(lines, starts, axis=1)
    sums = np.empty((len(lines), len(starts)))
    head, whole, tail = np.split(lines, starts[[1, -1]], axis=1)
    sums[:, 0], sums[:, -1] = head.sum(axis=1), tail.sum(axis=1)
    sums[:, 1:-1] = whole.reshape(len(lines), len(sizes), -1) @ np.ones(sizes[0])
    return sums


# Sums of the rows' scores within groups, from which to tell whether rows of one group move together.

MOST_CELLS = 16_000_000  # Of sums held at once. With more groups × quantities, it takes several passes.
SUMS_A_LINE = 4  # At most.


def group_scores(
    working: FitRows, fit: Fit, groupings: Sequence[Grouping], contrast_sets: Sequence[Array]
) -> Iterator[tuple[Grouping, int, GroupScores]]:
    """For each grouping, and each set of whitened quantities by its place."""
    most_lines = max(MOST_CELLS // (SUMS_A_LINE * sum(map(len, groupings))), 1)
    first_place = 0
    for batch in batches(contrast_sets, most_lines):
        for grouping, place, scores in _one_pass(working, fit, groupings, batch):
            yield grouping, first_place + place, scores
        first_place += len(batch)


def _one_pass(
    working: FitRows, fit: Fit, groupings: Sequence[Grouping], contrast_sets: Sequence[Array]
) -> Iterator[tuple[Grouping, int, GroupScores]]:
    sizes = np.array([len(contrasts) for contrasts in contrast_sets])
    lines = np.vstack(contrast_sets)
    directions = lines / lengths(lines)[:, None]
    (found,) = working.sweep(fit, "Looking for units", partial(_sums, groupings, directions, sizes))
    for grouping, own in zip(groupings, found, strict=True):
        sums = own.table()
        squares, fourths, information = sums[len(lines) :].reshape(3, len(contrast_sets), -1)
        for k, run in enumerate(slices(sizes)):
            yield grouping, k, GroupScores(sums[run], squares[k], fourths[k], information[k] / sizes[k])


def _sums(
    groupings: Sequence[Grouping], directions: Array, sizes: Indices, view: Contributions
) -> tuple[GroupSums, ...]:
    """The lines are each direction's score, and then each set's squares, fourths and information."""
    roots, scores = view.along(directions)
    if view.count is not None:
        roots, scores = roots * view.root_count, scores * view.count
    # Each part is written into its place, since stacking them would take as long as computing them.
    variables = np.empty((len(roots) + 3 * len(sizes), len(view.numbers)))
    variables[: len(roots)] = scores
    squares, fourths, information = np.split(variables[len(roots) :], 3)
    for lines, out in ((roots, information), (scores, squares)):
        if len(sizes) < len(lines):
            out[:] = sums_of_runs(np.square(lines), sizes)
        else:
            np.square(lines, out=out)
    np.square(squares, out=fourths)
    return tuple(GroupSums.of(group_codes(each, view.block), variables) for each in groupings)


def squared_shares(directions: Array, view: Contributions) -> tuple[Array, Array]:
    """Σq² and Σs²/(1 − h) in each whitened direction, for each row's share q of the information."""
    roots, scores = view.along(directions)
    return total(roots**4, view.count), total(np.square(scores) * view.inflation, view.count)

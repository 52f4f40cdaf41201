"""Sums within groups of rows, such as clusters, units or periods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices

_FEW_GROUPS = 32  # Up to here, a product with their dummies is the quickest way to sum within them.


def rows_by_code(codes: Indices) -> dict[int, Indices]:
    """The positions that have each code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    found, starts = np.unique(codes[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts[1:]), strict=True))


def sums_by(codes: Indices, lines: Array, count: int = 0) -> Array:
    """Lines × codes: each line's sums over the rows of each code. There are at least `count` codes."""
    return np.array([np.bincount(codes, line, count) for line in lines], dtype=float)


@dataclass(frozen=True)
class GroupSums:
    """Sums of some variables within each group, which a pass can merge from block to block."""

    codes: Indices  # The groups that have rows: each once, in ascending order.
    sums: Array  # Variables × those groups.
    # Of later rows. They are added up only now and then, to keep merging linear.
    pending: tuple["GroupSums", ...] = ()

    @staticmethod
    def of(codes: Indices, lines: Array) -> "GroupSums":
        """`lines` is variables × rows, and `codes` has each row's group."""
        if (starts := _starts_if_sorted(codes)) is not None:
            return GroupSums(codes[starts], np.add.reduceat(lines, starts, axis=1))
        codes, inverse = np.unique(codes, return_inverse=True)
        if len(codes) <= _FEW_GROUPS:
            return GroupSums(codes, lines @ np.eye(len(codes))[inverse])
        return GroupSums(codes, sums_by(inverse, lines).reshape(len(lines), len(codes)))

    def merge(self, later: "GroupSums") -> "GroupSums":
        pending = (*self.pending, GroupSums(later.codes, later.sums), *later.pending)
        merged = replace(self, pending=pending)
        # While the groups come in order, adding up early would save no room.
        latest = self.pending[-1] if self.pending else self
        in_order = latest.codes[-1] <= later.codes[0]
        if not in_order and sum(len(each.codes) for each in pending) > len(self.codes):
            return merged._added_up()
        return merged

    def table(self) -> Array:
        """Variables × groups: the sums over all the rows, in the order of the codes."""
        return self._added_up().sums

    def _added_up(self) -> "GroupSums":
        if not self.pending:
            return self
        pieces = (self, *self.pending)
        codes = np.concatenate([each.codes for each in pieces])
        if (starts := _starts_if_sorted(codes)) is not None:
            return _end_to_end(codes[starts], pieces)
        return GroupSums.of(codes, np.hstack([each.sums for each in pieces]))


def _starts_if_sorted(codes: Indices) -> Indices | None:
    """Where each group begins. Files are often sorted by their units, and summing is then much quicker."""
    steps = np.diff(codes, prepend=codes[:1] - 1)
    return np.flatnonzero(steps) if (steps >= 0).all() else None


def _end_to_end(codes: Indices, pieces: Sequence[GroupSums]) -> GroupSums:
    """Joins pieces that follow each other, so that each has one stretch of all the `codes`."""
    sums, end = np.empty((len(pieces[0].sums), len(codes))), 0
    for piece in pieces:
        start = int(np.searchsorted(codes, piece.codes[0]))
        earlier = sums[:, start].copy() if start < end else 0.0  # Of a group that began in an earlier piece.
        end = start + len(piece.codes)
        sums[:, start:end] = piece.sums
        sums[:, start] += earlier
    return GroupSums(codes, sums)

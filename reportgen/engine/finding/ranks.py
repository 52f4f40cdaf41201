"""How the examined columns go with each other, by their ranks in a sample of the rows."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.design.atoms import call
from reportgen.engine.design.moments import all_values
from reportgen.engine.finding.groupings import DescribedColumn
from reportgen.engine.rows.rearranging import thinned
from reportgen.engine.rows.sweep import Rows
from reportgen.inputs.expressions import Expression

MOST_RANKED = 10_000  # Rows.
FINELY = 5  # A gap between two values that is this many times another is of a different order.
NEAR_COPY = 0.9  # The share of the outcome's rank variance that a column explains.
BEYOND_CHANCE = 4  # Rows × such a share, which is a χ² on one degree of freedom.
MOST_GAPS = 0.05  # Of the rows.
MOST_COMPANIONS, MOST_COMPANION_LEVELS = 8, 20


class Ranks:
    """The ranks of the examined columns in a sample of the rows, each with mean 0 and length 1."""

    def __init__(self, columns: Sequence[DescribedColumn], outcomes: Collection[str], sample: Rows) -> None:
        self.columns, self._sample = {each.name: each for each in columns}, sample
        self.outcomes = [name for name in self.columns if name in outcomes]
        self.inputs = [each.name for each in columns if each.in_model and each.name not in outcomes]

    @cached_property
    def values(self) -> dict[str, Array]:
        sources = [each.source for each in self.columns.values()]
        return dict(zip(self.columns, all_values(sources, thinned(self._sample, MOST_RANKED)), strict=True))

    @cached_property
    def _ranks(self) -> dict[str, Array]:
        found = {}
        for name, values in self.values.items():
            _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
            centred = (np.cumsum(sizes) - sizes / 2 - len(values) / 2)[codes]
            found[name] = centred / (np.linalg.norm(centred) or 1.0)
        return found

    def _of(self, names: Sequence[str]) -> Array:
        """Columns × rows, even for no columns."""
        rows = len(next(iter(self._ranks.values())))
        return np.array([self._ranks[name] for name in names]).reshape(len(names), rows)

    def along(self, name: str, others: Sequence[str]) -> Array:
        """The share of each other column's variance that follows this one's order: Spearman's ρ²."""
        return np.square(self._of(others) @ self._ranks[name])

    def between(self, name: str, others: Sequence[str]) -> tuple[Array, Array]:
        """The share of each other's variance between this one's values, and its p-value.

        The share is ε², which is beyond chance (Kelley, 1935). For a number, what a cubic in its rank
        explains does not count, since any measurement may explain that.
        """
        ranks, own = self._of(others), self._ranks[name]
        _, codes, sizes = np.unique(own, return_inverse=True, return_counts=True)
        explained = np.array([np.sum(np.bincount(codes, each) ** 2 / sizes) for each in ranks])
        degree = min(3, len(sizes) - 1) if self.columns[name].is_number else 0
        curve = np.linalg.qr(np.vander(own / own.std(), degree + 1))[0]
        erratic = explained - np.square(ranks @ curve).sum(axis=1)
        df, within_df = len(sizes) - 1 - degree, len(own) - len(sizes)
        if min(df, within_df) < 1:
            return np.zeros(len(others)), np.ones(len(others))
        within = np.maximum(1 - explained, np.finfo(float).eps) / within_df
        return erratic - df * within, np.asarray(f_tail(np.maximum(erratic, 0) / df / within, df, within_df))

    def is_banding(self, name: str, number: str) -> bool:
        """Whether the column only cuts that number into bands, as age groups do ages."""
        order = np.argsort(self.values[number])
        gaps, is_edge = np.diff(self.values[number][order]), np.diff(self._ranks[name][order]) != 0
        inside = gaps[~is_edge & (gaps > 0)]
        if not 0 < is_edge.sum() < min(len(np.unique(self._ranks[name])), len(inside)):
            return False
        # Units that differ much in the number also follow each other, but with wide gaps between them.
        return bool(np.median(gaps[is_edge]) < FINELY * np.median(inside))


def find_companions(
    ranks: Ranks, barred: Collection[str], is_weighted: bool
) -> Mapping[str, Sequence[Expression]]:
    """The unused columns that go most with an input and the outcome, as one must to reverse a sign.

    A near copy of the outcome is left out, as is a column with many gaps. In a table of counts,
    only the weights may show what goes with what, so every column is a candidate.
    """
    strengths = {}
    for name, each in ranks.columns.items():
        if each.in_model or name in barred or np.isnan(ranks.values[name]).mean() > MOST_GAPS:
            continue
        others = [*ranks.outcomes, *ranks.inputs]
        if each.is_number:
            shares = ranks.along(name, others)
        elif each.grouping and len(each.grouping) <= MOST_COMPANION_LEVELS:
            shares, _ = ranks.between(name, others)
        else:
            continue
        with_outcome, with_input = (part.max(initial=0) for part in np.split(shares, [len(ranks.outcomes)]))
        if with_outcome < NEAR_COPY and (is_weighted or with_input * len(ranks.values[name]) > BEYOND_CHANCE):
            strengths[name] = with_input * with_outcome
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:MOST_COMPANIONS]
    return {name: _as_columns(ranks.columns[name], ranks.values[name]) for name in strongest}


def _as_columns(companion: DescribedColumn, values: Array) -> list[Expression]:
    """A number about its median, which stands in for its gaps, or an indicator for each label."""
    if companion.is_number:
        return [call("filled", call("-", companion.source, float(np.nanmedian(values))), 0)]
    return [call("==", companion.source, label) for label in np.unique(values[np.isfinite(values)])]

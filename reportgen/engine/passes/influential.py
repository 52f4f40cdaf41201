"""The one rule for which rows, and which segments, are refitted because one Newton step may not do.

At 100 rows, one step catches only 78 to 92% of the move of a logit's most influential row, and as little
as half for a Cox model. That errs towards `supported`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.passes.contributions import Contributions
from reportgen.engine.passes.subsets import Subset, WithoutRow

# In standard errors: a row that moves the fit by more is refitted. Below it, one step is good to 0.02.
ROW_MATTERS = 0.1
HIGH_LEVERAGE = 0.2  # Such a row may be alone in some direction, whatever its score.
RIVAL = 0.75  # A row with this share of a quantity's largest move in one step may really move it most.
ROWS_A_TEST = 3
TEST_MATTERS = 0.98  # A test that keeps more of its statistic without any row needs no refit.
ROW_WORK = 20  # The work of a refit is about rows × (columns + this)².
CHEAP_WORK = 50_000_000  # Up to this much, refits are made although one step might do.
FEWEST, MOST_THAT_MATTER, MOST = 3, 50, 100


class RefitBudget(NamedTuple):
    """How many refits to make, of those that matter, and of any."""

    needed: int
    cheap: int

    @staticmethod
    def of(rows: int, columns: int, most_work: float = np.inf) -> "RefitBudget":
        work = rows * (columns + ROW_WORK) ** 2
        return RefitBudget(
            int(np.clip(most_work / work, FEWEST, MOST_THAT_MATTER)), min(CHEAP_WORK // work, MOST)
        )

    def chosen(self, sizes: Array, matters: float) -> Indices:
        """The places of the largest changes: those above `matters`, and any others that are cheap."""
        candidates = np.flatnonzero(sizes > 0)
        largest_first = candidates[np.argsort(-sizes[candidates].astype(np.float32), kind="stable")]
        return largest_first[: max(min(int(np.count_nonzero(sizes > matters)), self.needed), self.cheap)]


@dataclass(frozen=True)
class Deletion:
    """A refit without some rows, with what one Newton step knows of it."""

    subset: Subset
    guess: Array | None = None  # Working coefficients.
    root: Array | None = None  # A single row's z, or else
    lost: Array | None = None  # the whitened information that the rows take with them.
    # If this is set, these working columns go too, and only the deviance is wanted.
    columns: Sequence[int] | None = None
    wants_pearson: bool = False

    def information(self, rank: int) -> Array | None:
        """What is left of it, whitened."""
        lost = self.lost if self.root is None else np.outer(self.root, self.root)
        return None if lost is None else np.eye(rank) - lost


@dataclass(frozen=True)
class InfluentialRows:
    """The rows that could decide a quantity's range or a test. The last axis of each array is those rows."""

    numbers: Indices
    size: Array  # The root of Cook's distance before dividing by the rank, plus any high leverage.
    is_high: Mask  # In leverage.
    shift: Array  # Quantities × rows, in standard errors.
    ratios: Array  # Tests × rows: see `wald_ratios`.
    tested: Array  # Tests × rows: the leverage on the hypothesis.
    roots: Array  # Rank × rows.
    dfbeta: Array  # Rank × rows.

    @staticmethod
    def of(
        white: Array,
        unit: float,
        budget: RefitBudget,
        wald: Sequence[Callable[[Contributions], tuple[Array, Array]]],
        view: Contributions,
    ) -> "InfluentialRows":
        """The quantities have a whitened length of 1, and `unit` is their typical standard error."""
        roots, dfbeta = view.dfbeta()
        leverage = np.einsum("ij,ij->j", roots, roots) * (view.inflation > 0)
        is_high = leverage > HIGH_LEVERAGE
        size = lengths(dfbeta, axis=0) / unit + leverage * is_high
        ratios, tested = np.array([each(view) for each in wald]).reshape(-1, 2, len(size)).swapaxes(0, 1)
        is_wanted = size > (0 if budget.cheap else ROW_MATTERS)
        is_wanted[_weakest_rows(ratios, tested)] = True
        rows = np.flatnonzero(is_wanted)
        return InfluentialRows(
            view.numbers[rows],
            size[rows],
            is_high[rows],
            white @ dfbeta[:, rows] / unit,
            ratios[:, rows],
            tested[:, rows],
            roots[:, rows],
            dfbeta[:, rows],
        )._fewer()

    def merge(self, later: Self) -> "InfluentialRows":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return InfluentialRows(*(np.concatenate(pair, axis=-1) for pair in pairs))._fewer()

    def _fewer(self) -> "InfluentialRows":
        most = RefitBudget(MOST, MOST).chosen(self._suspicion(), 0.0)
        rows = np.union1d(most, _weakest_rows(self.ratios, self.tested))
        return InfluentialRows(*(each[..., rows] for each in vars(self).values()))

    def _suspicion(self) -> Array:
        """The size of each row that could give some quantity's lowest or highest value, and otherwise 0."""
        low, high = self.shift.min(axis=1, initial=0.0), self.shift.max(axis=1, initial=0.0)
        is_rival = (self.shift < RIVAL * low[:, None]) | (self.shift > RIVAL * high[:, None])
        return self.size * (self.is_high | (is_rival | (np.abs(self.shift) > ROW_MATTERS)).any(axis=0))

    def for_quantities(self, budget: RefitBudget) -> Indices:
        """The places of the rows to refit."""
        return budget.chosen(self._suspicion(), ROW_MATTERS)

    def for_test(self, k: int) -> Indices:
        """The places of the rows without which to make this test again."""
        if self.ratios[k].min(initial=1.0) >= TEST_MATTERS:
            return np.arange(0)
        return np.unique(_weakest_rows(self.ratios[[k]], self.tested[[k]]))

    def deletion(self, fit: Fit, place: int) -> Deletion:
        guess = fit.coefficients + fit.whitener @ self.dfbeta[:, place]
        return Deletion(WithoutRow(int(self.numbers[place])), guess, self.roots[:, place])


def _weakest_rows(ratios: Array, tested: Array) -> Indices:
    """For all the tests. A level's only row or only event can carry one, although its score is small."""
    return np.argsort(tie_proof(np.vstack([ratios, -tested])), axis=1, kind="stable")[:, :ROWS_A_TEST].ravel()

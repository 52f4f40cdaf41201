"""Are the new rows' inputs spread as the fitted rows' were, and do they overlap as much?"""

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.second_sample import Histogram, SecondSample
from reportgen.record.base import Status
from reportgen.record.options import Limits
from reportgen.record.second_sample import (
    FAIL_INDEX,
    NOT_REFITTED,
    REVIEW_INDEX,
    ColumnShift,
    OverlapShift,
    PopulationShift,
)

LEVEL = 0.01  # Shared among the columns.
PRIOR_ROWS = 0.5  # Added to each bin, so that an empty one does not make the index infinite.
FEWEST_IN_BIN = 5  # Rows expected in the smaller sample. Sparser bins are pooled.


def population_shift(collinearity: Collinearity, sample: SecondSample) -> PopulationShift:
    """A shift is graded only if it is beyond chance, which alone gives a small sample a large index."""
    categories, level = collinearity.design.categories, LEVEL / len(sample.then)
    shifts = [
        _shift(name, then, sample.now[name], level, name in categories) for name, then in sample.then.items()
    ]
    limits = Limits(REVIEW_INDEX, FAIL_INDEX)
    return PopulationShift(
        status=Status.worst(limits.grade(each.index) for each in shifts if each.beyond_chance),
        rows=sample.count.used,
        columns=tuple(sorted(shifts, key=lambda each: (not each.beyond_chance, -each.index))),
        overlap=_overlap(collinearity, sample.geometry) if sample.geometry else (),
        refitted_rows=sample.refit.count.used if sample.refit else None,
        refitted_hash=sample.refit.data_hash if sample.refit else None,
        not_refitted=NOT_REFITTED if sample.refit_error else None,
    )


def _shift(name: str, then: Histogram, now: Histogram, level: float, is_category: bool) -> ColumnShift:
    """The index is Σ (p − q)·log(p/q), over the bins' shares p and q in the two samples.

    For samples of n and m rows from one population, it is (1/n + 1/m) times a χ² on bins − 1 degrees of
    freedom (Yurdakul and Naranjo, 2020).
    """
    counts = _pooled(np.array([then.counts, now.counts]))
    sizes, df = counts.sum(axis=1), counts.shape[1] - 1
    p, q = (counts + PRIOR_ROWS) / (sizes + PRIOR_ROWS * (df + 1))[:, None]
    index = float((p - q) @ np.log(p / q))
    beyond_chance = bool(df and f_tail(index / (1 / sizes).sum() / df, df, np.inf) < level)
    if is_category:
        return ColumnShift(name, index, beyond_chance)
    return ColumnShift(name, index, beyond_chance, then.total / sizes[0], now.total / sizes[1])


def _pooled(counts: np.ndarray) -> np.ndarray:
    """Samples × bins, with each sparse bin joined to the next."""
    share = counts.sum(axis=1).min() / counts.sum()
    pooled = [np.zeros(2)]
    for bin_counts in counts.T[counts.any(axis=0)]:
        if pooled[-1].sum() * share >= FEWEST_IN_BIN:
            pooled.append(np.zeros(2))
        pooled[-1] += bin_counts
    return np.transpose(pooled)


def _overlap(collinearity: Collinearity, geometry: Fit) -> tuple[OverlapShift, ...]:
    then, terms = collinearity.inputs, collinearity.design.terms
    if len(then.usable) < 2 or geometry.residual_df <= 0:
        return ()
    now = Overlap(then.design, geometry, then.controls)
    return tuple(OverlapShift(terms[t].name, then.inflation[t], now.inflation[t]) for t in then.usable)

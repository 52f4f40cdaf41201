"""The checklist. Each check is one module here, and one line in `run_checks`."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.checks.overlap import (
    condition_indices,
    exact_dependency,
    pair_correlation,
    variance_inflation,
)
from reportgen.analysis.checks.stability import (
    Baseline,
    find_gaps,
    fit_comparison,
    refit_stability,
    sign_flip,
    solo_vs_joint,
)
from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.measures import Overlap
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import f_tail
from reportgen.engine.model import FittedModel, Histogram, SecondSample
from reportgen.record.base import Status
from reportgen.record.checks import (
    FAIL_INDEX,
    NOT_REFITTED,
    REVIEW_INDEX,
    AnyCheck,
    ColumnShift,
    ConditionIndices,
    OverlapShift,
    PairCorrelation,
    PopulationShift,
    Reproduction,
    VarianceInflation,
)
from reportgen.record.options import Limits, Options

_OF_OVERLAP = (PairCorrelation, VarianceInflation, ConditionIndices)


def run_checks(
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence | None,
    reproduction: Reproduction | None,
    baselines: Sequence[Baseline],
    options: Options,
    shift: PopulationShift | None = None,
) -> dict[str, AnyCheck]:
    """In the order in which a report shows them. A screen of the inputs has no evidence."""
    limits, gaps = options.thresholds, find_gaps(collinearity, evidence)
    checks: list[AnyCheck | None] = [
        reproduction,  # None unless coefficients were handed over.
        shift,  # None unless there are new data.
        pair_correlation(model, collinearity, limits.pair_correlation),
        solo_vs_joint(gaps),
        sign_flip(gaps),
        fit_comparison(model, collinearity, evidence, baselines),
        refit_stability(collinearity, evidence, options.by),
        variance_inflation(collinearity, limits.variance_inflation),
        condition_indices(collinearity, limits.condition_indices),
        exact_dependency(collinearity),
    ]
    if not collinearity.is_measured:
        checks = [
            type(check)(status=Status.NOT_ASSESSED, reason="instruments")
            if isinstance(check, _OF_OVERLAP)
            else check
            for check in checks
        ]
    return {check.check_id(): check for check in checks if check}


# Are the new rows' inputs spread as the fitted rows' were, and do they overlap as much?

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
        overlap=_overlap(collinearity, sample.design_qr) if sample.design_qr else (),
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


def _overlap(collinearity: Collinearity, design_qr: Fit) -> tuple[OverlapShift, ...]:
    then, terms = collinearity.inputs, collinearity.design.terms
    if len(then.usable) < 2 or design_qr.residual_df <= 0:
        return ()
    now = Overlap(then.design, design_qr, then.controls)
    return tuple(OverlapShift(terms[t].name, then.inflation[t], now.inflation[t]) for t in then.usable)

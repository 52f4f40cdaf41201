"""What leaving out a row or a segment does: one Newton step for all, and a full refit where that may err.

One step can understate the move of a Cox model's most influential row by half.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.kinds.profiled.refits import least_deviance, refit, worth_refitting
from reportgen.engine.kinds.profiled.scores import RowScores
from reportgen.engine.kinds.refitting import ROW_MATTERS, basis_without
from reportgen.engine.passes import one_row
from reportgen.engine.passes.one_row import UnitQuantities
from reportgen.engine.passes.segments import Segment, step_without
from reportgen.engine.results import LeaveOneOut
from reportgen.engine.rows.merging import Highest

HIGH_LEVERAGE = 0.2  # Such a row may be alone in some direction, whatever its score.
SEGMENT_MATTERS = 0.2  # The share of the information in some direction, or the move of a typical predictor.
RIVAL = 0.75  # A row with this share of a quantity's largest move in one step may really move it most.
ROWS_A_TEST = 3
TEST_MATTERS = 0.98  # A test that keeps more of its statistic without any row needs no refit.


def leave_one_out(
    rows: RowScores, numbers: Indices, estimates: Estimates, count: int | None, tests: Sequence[JointTest]
) -> LeaveOneOut:
    """For the first `count` of the estimates. `numbers` are the rows' own."""
    quantities = UnitQuantities.of(estimates, count)
    shift, widths = row_shifts(rows, quantities.white, quantities.working)
    lone_rows = one_row.flagged_rows(np.isnan(shift), numbers)
    widths *= quantities.half_widths[:, None]
    effects = one_row.extremes(
        np.nan_to_num(shift, copy=False), np.nan_to_num(widths, copy=False), numbers, lone_rows
    )
    weakest = np.array([_weakest(rows, test, estimates.confidence) for test in tests]).reshape(-1, 2)
    at = numbers[weakest[:, 1].astype(np.intp)].astype(float)
    return one_row.leave_one_out(estimates, effects, tests, Highest(weakest[:, 0], at, np.zeros(len(tests))))


def row_shifts(rows: RowScores, white: Array, working: Array) -> tuple[Array, Array]:
    """Quantities × rows: how far each moves without the row, and the factor on its standard error.

    The quantities have a whitened length of 1. Both figures are NaN where a refit has lost one.
    """
    shift = white @ rows.moves
    widths = np.square(white @ rows.roots)
    widths /= rows.count * (1 - rows.leverage)
    widths = np.sqrt(widths + 1, out=widths)
    if not (rows.at_optimum and len(white)):
        return shift, widths
    sample, fit = rows.held.sample, rows.fit
    for row in worth_refitting(_suspicion(shift, rows.leverage), ROW_MATTERS, sample):
        root = rows.roots[:, row] / np.sqrt(rows.count[row])
        remaining = np.eye(fit.rank) - np.outer(root, root)
        found = refit(rows.held, fit, sample.without_row(row), remaining)
        shift[:, row] = found.estimates(working) - working @ fit.coefficients
        widths[:, row] = found.errors(working)
    return shift, widths


def _suspicion(shift: Array, leverage: Array) -> Array:
    """For each row that could give some quantity's lowest or highest value, its largest move. Otherwise 0."""
    sizes = np.maximum(shift.max(axis=0), -shift.min(axis=0))
    suspect = sizes > ROW_MATTERS
    for line in shift:
        suspect |= (line < RIVAL * line.min()) | (line > RIVAL * line.max())
    return np.where(suspect, sizes, 0.0) + np.where(leverage > HIGH_LEVERAGE, leverage, 0.0)


def _weakest(rows: RowScores, test: JointTest, confidence: float) -> tuple[float, int]:
    """A test's highest p-value with one row left out, and that row's position.

    Its statistic is taken to change as Wald's does. The weakest rows get the likelihood ratio itself.
    """
    hypothesis = test.sub_model.hypothesis
    if np.isnan(test.statistic):
        return np.nan, 0
    effects = hypothesis @ rows.fit.effects
    moved = effects[:, None] + hypothesis @ rows.moves
    along = hypothesis @ rows.roots / np.sqrt(rows.count)
    lost = np.square((along * moved).sum(axis=0)) / (1 - rows.leverage + np.square(along).sum(axis=0))
    ratios = np.nan_to_num((np.square(moved).sum(axis=0) - lost) / (effects @ effects))

    comparable = rows.at_optimum and not test.sub_model.separated and test.sub_model.rise > 0
    if comparable and test.p_value < 1 - confidence and ratios.min() < TEST_MATTERS:
        # A level's only row or only event can carry a test, although its score is small.
        suspects = (
            np.argsort(tie_proof(each), kind="stable")[:ROWS_A_TEST] for each in (ratios, -lengths(along, 0))
        )
        for row in np.unique(np.concatenate(list(suspects))):
            ratios[row] = rise_without(rows, test.sub_model.columns, row) / test.sub_model.rise
    row = int(tie_proof(np.nan_to_num(ratios)).argmin())
    return float(np.nan_to_num(f_tail(test.statistic * ratios[row], len(hypothesis), test.df), nan=1.0)), row


def rise_without(rows: RowScores, columns: Sequence[int], row: int) -> float:
    """The likelihood ratio of these working columns, without one observation at this position."""
    held, basis = rows.held, rows.fit.basis
    sample, zero = held.sample.without_row(row), np.zeros(len(held.to_held))
    smaller, whole = (held.subspace(each).held for each in (basis_without(basis, columns), basis))
    return max(least_deviance(sample, smaller, zero) - least_deviance(sample, whole, zero), 0.0)


def without_segments(
    rows: RowScores, segments: Sequence[Indices], matters: float = SEGMENT_MATTERS
) -> list[tuple[Segment, Refitted]]:
    """For each set of rows, its sums and the fit without it."""
    fit, sample = rows.fit, rows.held.sample
    sums = [rows.segment(each) for each in segments]
    refits = [step_without(fit, each) for each in sums]
    if rows.at_optimum:
        sizes = np.array(list(_sizes(rows, sums, refits)))
        for k in worth_refitting(sizes, matters, sample):
            count = rows.count.copy()
            count[segments[k]] = 0
            refits[k] = refit(rows.held, fit, sample.counted(count), np.eye(fit.rank) - sums[k].information)
    return list(zip(sums, refits, strict=True))


def _sizes(rows: RowScores, sums: Sequence[Segment], steps: Sequence[Refitted]) -> Iterator[float]:
    for segment, step in zip(sums, steps, strict=True):
        move = rows.fit.factored.typical_move(step.coefficients - rows.fit.coefficients)
        yield max(np.linalg.eigvalsh(segment.information)[-1], float(move))

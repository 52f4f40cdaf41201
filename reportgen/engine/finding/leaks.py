"""Finds inputs that were built from the outcome: by coding labels with it, or from a follow-up time."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.design.evaluation import evaluate
from reportgen.engine.design.moments import all_values
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import OutcomeCoding, Variable
from reportgen.inputs.expressions import Expression

FEWEST_VALUES, LEAST_REPEATS = 3, 4  # Of a coded input, and its rows for each on average.
FOLLOWS, ALL_BUT = 0.5, 0.95  # R², of the outcome's means on the input or of log time on the inputs.
TOO_CLOSE = 0.02  # The chance that a true straight line leaves the means so near it.
EVENTS_AN_INPUT = 3


def outcome_codings(
    variables: Sequence[Variable], outcome: Expression, sample: Rows, rows: Rows
) -> list[OutcomeCoding]:
    """Weights of evidence and target means take few, unevenly spaced values: the outcome's own means."""
    candidates = {}
    for variable in variables:
        is_few = FEWEST_VALUES <= variable.distinct <= sample.layout.count / LEAST_REPEATS
        if is_few and variable.expression.operation == "column":
            values = np.unique(all_values([variable.expression], sample))
            gaps = np.diff(values)
            if np.isclose(gaps, np.median(gaps), rtol=1e-3, atol=0).mean() <= 0.5:
                candidates[variable.expression] = values
    if not candidates:
        return []
    sums = rows.sweep(
        partial(_sums_by_value, candidates, outcome), "Looking for coded inputs", len(candidates)
    )
    found = (
        _coding(source.text, values, *own)
        for (source, values), own in zip(candidates.items(), sums, strict=True)
    )
    return [each for each in found if each]


def _sums_by_value(
    candidates: dict[Expression, Array], outcome: Expression, block: Block
) -> tuple[Array, ...]:
    """For each input, by its values: the observations, their weight, and the sums of y and y²."""
    count = np.ones(len(block)) if block.count is None else block.count
    mass, y = np.ones(len(block)) if block.mass is None else block.mass, evaluate(outcome, block)
    sums: list[Array] = []
    for source, values in candidates.items():
        codes = np.searchsorted(values[1:], evaluate(source, block), side="right")
        sums.append(
            np.array([np.bincount(codes, each, len(values)) for each in (count, mass, mass * y, mass * y**2)])
        )
    return tuple(sums)


def _coding(
    name: str, values: Array, counts: Array, masses: Array, sums: Array, squares: Array
) -> OutcomeCoding | None:
    """Fits a line to the outcome's means at each value, or to their logs or log odds if that fits better.

    The lack of fit is (1 − R²) times the χ² of the one-way analysis of variance.
    """
    means, mean = sums / masses, sums.sum() / masses.sum()
    between = masses @ np.square(means - mean)
    within = (squares.sum() - masses @ np.square(means)) / (counts.sum() - len(values))
    smoothed = (sums + 0.5) / (masses + 1)  # As scorecards do, since a bin may have no events.
    scales = [means, np.log(means), *(np.log(each / (1 - each)) for each in (means, smoothed))]
    r_squared = max(
        (_r_squared(values, each, masses) for each in scales if np.isfinite(each).all()), default=0
    )
    if not (r_squared > FOLLOWS and within > 0):
        return None
    lack_of_fit, df = max(1 - r_squared, 0) * between / within, len(values) - 2
    is_exact = r_squared > ALL_BUT and f_tail(lack_of_fit / df, df, np.inf) > 1 - TOO_CLOSE
    return OutcomeCoding(name, len(values), float(lack_of_fit), bool(is_exact))


def _r_squared(x: Array, y: Array, weights: Array) -> float:
    covariance = np.cov(x, y, aweights=weights)
    return float(np.nan_to_num(covariance[0, 1] ** 2 / covariance.diagonal().prod()))


def input_holding_time(
    variables: Sequence[Variable], time: Expression, event: Expression, sample: Rows
) -> str | None:
    """The input that gives away when events happened, as the total billed so far does.

    Among the events, log time is regressed on the inputs and on their logs. Sound models stay under 80%.
    """
    times, events, *inputs = all_values([time, event, *(each.expression for each in variables)], sample)
    chosen = (events > 0) & (times > 0)
    if not inputs or chosen.sum() < EVENTS_AN_INPUT * (len(inputs) + 2):
        return None
    log_time, plain = np.log(times[chosen]), np.array(inputs)[:, chosen]
    logged = np.where(plain.min(axis=1, keepdims=True) > 0, np.log(plain), plain)
    for columns in (plain, logged):
        if _unexplained(log_time, columns) < 1 - ALL_BUT:
            without_each = [
                _unexplained(log_time, np.delete(columns, k, axis=0)) for k in range(len(columns))
            ]
            return variables[int(np.argmax(without_each))].label
    return None


def _unexplained(y: Array, columns: Array) -> float:
    """1 − adjusted R², for columns × rows."""
    centred, target = (columns - columns.mean(axis=1, keepdims=True)).T, y - y.mean()
    residuals = target - centred @ np.linalg.lstsq(centred, target)[0]
    return float(residuals @ residuals / (len(y) - 1 - len(columns)) / y.var(ddof=1))

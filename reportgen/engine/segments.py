"""Refits without each tenth of the rows, without each `by` level, and on each level alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import Model
from reportgen.engine.refits import Refitted, Subset
from reportgen.engine.sample import Whitened

NO_INFORMATION = 1e-11  # As a share of the full fit's.
MOST_EXACT = 30  # A GLM is refitted without this many segments; for the less influential, one step serves.


class Segment(NamedTuple):
    """A segment's share of the fit's sums, in whitened coordinates."""

    information: Array
    score: Array
    squares: float
    observations: float


def _segment(view: Whitened, chosen: np.ndarray | slice) -> Segment:
    columns, residual = view.columns[:, chosen], view.residual[chosen]
    count = None if view.count is None else view.count[chosen]
    counted = columns if count is None else columns * count
    observations = len(residual) if count is None else count.sum()
    return Segment(counted @ columns.T, counted @ residual, float(total(residual**2, count)), observations)


def by_tenth(view: Whitened) -> dict[int, Segment]:
    edges = np.searchsorted(view.block.tenths, np.arange(11))
    return {k: _segment(view, slice(*edges[k : k + 2])) for k in range(10) if edges[k] < edges[k + 1]}


def by_level(name: str, view: Whitened) -> dict[int, Segment]:
    codes = view.block.codes(name)
    order = np.argsort(codes, kind="stable")
    levels, starts = np.unique(codes[order], return_index=True)
    return {
        int(level): _segment(view, rows)
        for level, rows in zip(levels, np.split(order, starts[1:]), strict=True)
    }


def leaving_out(
    model: Model, fit: Fit, segments: dict[int, Segment], kind: Literal["without_tenth", "without_level"]
) -> dict[int, Refitted]:
    identity = np.eye(fit.rank)
    steps = {
        key: Refitted.solved(
            fit.whitener, identity - each.information, fit.coefficients, -each.score, NO_INFORMATION
        )
        for key, each in sorted(segments.items())
    }
    if model.family.linear:
        return steps
    largest = sorted(
        steps, key=lambda key: -float(fit.summary.typical(steps[key].coefficients - fit.coefficients))
    )
    plans = (
        replace(
            model.plan_near(fit, Subset(kind, key)),
            guess=steps[key].coefficients,
            information=identity - segments[key].information,
        )
        for key in largest[:MOST_EXACT]
    )
    return steps | dict(zip(largest, model.refit(plans), strict=False))


@dataclass(frozen=True)
class Alone:
    level: int
    observations: int
    refit: Refitted
    scale: float | None  # Least squares estimates its own. A GLM keeps the full fit's.
    df: float


def each_alone(model: Model, fit: Fit, segments: dict[int, Segment]) -> Iterator[Alone]:
    levels = sorted(level for level in segments if level >= 0)
    if not model.family.linear:
        refits = model.refit(model.plan_near(fit, Subset("only_level", level)) for level in levels)
        for level, refit in zip(levels, refits, strict=True):
            yield Alone(level, round(segments[level].observations), refit, None, np.inf)
        return
    for level in levels:
        each = segments[level]
        floor = NO_INFORMATION * each.information.diagonal().max(initial=0.0)
        step = Refitted.solved(fit.whitener, each.information, np.zeros(len(fit.whitener)), each.score, floor)
        df = round(each.observations) - step.spread.shape[1]
        left = each.squares - each.score @ fit.whiten_change(step.coefficients)
        refit = replace(step, coefficients=step.coefficients + fit.coefficients)
        yield Alone(
            level,
            round(each.observations),
            refit,
            left / df if df > 0 and left > 1e-12 * each.squares else np.nan,
            df,
        )

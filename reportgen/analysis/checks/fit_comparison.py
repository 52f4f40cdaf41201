"""Would a smaller model do as well?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import Evidence, SmallerModel
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.record.base import Status
from reportgen.record.checks import BlockAlone, ComparedKind, ComparedModel, FitComparison

MOST_BLOCKS = 2  # Each takes two refits.


@dataclass(frozen=True)
class Baseline:
    """Another formula on the same rows."""

    formula: str
    model: FittedModel | None  # None when it lacks values for some audited rows,
    gaps: int  # at least this many.


def fit_comparison(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence | None, baselines: Sequence[Baseline]
) -> FitComparison:
    if evidence is None:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_outcome")
    if evidence.without_each is None:
        return FitComparison(status=Status.NOT_ASSESSED, reason="unavailable")
    without_each = _smaller(model, "without", evidence.without_each)
    models = [_scored(model, "full", model.full.deviance, model.geometry.rank), *without_each]
    if evidence.without_set_aside:
        models += _smaller(model, "reduced", [evidence.without_set_aside])
    models += [_baseline(model, baseline) for baseline in baselines]

    if model.separated and not model.full.rank:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_estimates", models=tuple(models))
    if model.full.residual_df <= 0:
        return FitComparison(status=Status.NOT_ASSESSED, reason="too_few_rows", models=tuple(models))
    alone, without = _compare_blocks(model, collinearity)
    idle_member = any(without_each[t].better for t in collinearity.group_of)
    return FitComparison(
        status=Status.REVIEW if idle_member else Status.PASS,
        models=tuple(models),
        blocks_alone=tuple(alone),
        without_blocks=tuple(without),
    )


def _compare_blocks(
    model: FittedModel, collinearity: Collinearity
) -> tuple[list[BlockAlone], list[ComparedModel]]:
    """For the largest blocks: do the other inputs add anything to each, and does it add anything to them?"""
    design, alone, without = model.design, [], []
    for block in sorted(collinearity.blocks, key=lambda block: -len(block.members))[:MOST_BLOCKS]:
        kept = {*block.members, *collinearity.controls.all}
        others = [t for t in range(len(design.terms)) if t not in kept]
        if others and (found := _refitted(model, others)):
            alone.append(BlockAlone(design.names(block.members), found))
        if found := _refitted(model, design.with_dependants(block.members)):
            without.append(found)
    return alone, without


def _refitted(model: FittedModel, removed: Sequence[int]) -> ComparedModel | None:
    try:
        fit = model.fit_within(model.design.basis(removed))
    except (NoConvergence, Unavailable):
        return None
    scored = _scored(model, "block", fit.deviance, model.geometry_of(fit).rank)
    return replace(scored, removed=model.design.names(removed))


def _scored(model: FittedModel, kind: ComparedKind, deviance: float, rank: int) -> ComparedModel:
    r_squared, adjusted = model.r_squared(deviance, rank)
    _, audited = model.r_squared(model.full.deviance, model.geometry.rank)
    return ComparedModel(
        kind,
        columns=rank,
        r_squared=r_squared,
        adj_r_squared=adjusted,
        aic=model.aic(deviance, rank) if model.compared_by_aic else None,
        better=bool(adjusted > audited + CANCELLATION),
    )


def _smaller(model: FittedModel, kind: ComparedKind, smaller: Sequence[SmallerModel]) -> list[ComparedModel]:
    changes = np.array([each.change for each in smaller]).reshape(len(smaller), model.design.width)
    return [
        replace(
            _scored(model, kind, each.deviance, each.rank),
            removed=model.design.names(each.removed),
            typical_move=None if model.separated else float(move),
            largest_move=each.largest_move,
        )
        for each, move in zip(smaller, model.geometry.factored.typical_move(changes), strict=True)
    ]


def _baseline(model: FittedModel, baseline: Baseline) -> ComparedModel:
    if baseline.model is None:
        return ComparedModel("baseline", formula=baseline.formula, gaps=baseline.gaps)
    scored = _scored(model, "baseline", baseline.model.full.deviance, baseline.model.geometry.rank)
    return replace(scored, formula=baseline.formula)

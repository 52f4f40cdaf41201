"""Does each term earn its place in the fit?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from reportgen.analysis.evidence import Evidence, SmallerModel
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.model import FittedModel
from reportgen.record.base import Status
from reportgen.record.checks import ComparedModel, FitComparison

Role = Literal["full", "without", "reduced", "baseline"]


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
    without_each = [_smaller(model, "without", each) for each in evidence.without_each]
    models = [_scored(model, "full", model.full.deviance, model.geometry.rank), *without_each]
    if evidence.without_set_aside:
        models.append(_smaller(model, "reduced", evidence.without_set_aside))
    models += [_baseline(model, baseline) for baseline in baselines]

    if model.separated and not model.full.rank:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_estimates", models=tuple(models))
    if model.full.residual_df <= 0:
        return FitComparison(status=Status.NOT_ASSESSED, reason="too_few_rows", models=tuple(models))
    idle_member = any(without_each[t].better for t in collinearity.group_of)
    return FitComparison(status=Status.REVIEW if idle_member else Status.PASS, models=tuple(models))


def _scored(model: FittedModel, role: Role, deviance: float, rank: int) -> ComparedModel:
    r_squared, adjusted = model.r_squared(deviance, rank)
    _, audited = model.r_squared(model.full.deviance, model.geometry.rank)
    return ComparedModel(
        role,
        columns=rank,
        r_squared=r_squared,
        adj_r_squared=adjusted,
        aic=model.aic(deviance, rank) if model.compared_by_aic else None,
        better=bool(adjusted > audited + CANCELLATION),
    )


def _smaller(model: FittedModel, role: Role, smaller: SmallerModel) -> ComparedModel:
    return replace(
        _scored(model, role, smaller.deviance, smaller.rank),
        removed=model.design.names(smaller.removed),
        typical_move=None if model.separated else float(model.geometry.factored.typical_move(smaller.change)),
        largest_move=smaller.largest_move,
    )


def _baseline(model: FittedModel, baseline: Baseline) -> ComparedModel:
    if baseline.model is None:
        return ComparedModel("baseline", formula=baseline.formula, gaps=baseline.gaps)
    scored = _scored(model, "baseline", baseline.model.full.deviance, baseline.model.geometry.rank)
    return replace(scored, formula=baseline.formula)

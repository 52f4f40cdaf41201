"""Does each term earn its place in the fit?"""

from typing import Literal

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.study import Baseline, Study
from reportgen.engine.submodels import largest_moves
from reportgen.record.base import Status
from reportgen.record.checks import ComparedModel, FitComparison


def fit_comparison(study: Study) -> FitComparison:
    if not study.has_outcome:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_outcome")
    model, design, full = study.model, study.design, study.model.full
    smaller: list[tuple[ComparedModel, np.ndarray, bool]] = []
    for t in range(len(design.terms)):
        removed = design.with_dependants([t])
        sub_model = study.sub_models[frozenset(removed)]
        scored = _scored(
            study, "without", full.deviance + sub_model.rise, model.geometry.rank - sub_model.rank_lost
        )
        names = study.names([t, *(other for other in removed if other != t)])
        smaller.append((replace(scored, removed=names), sub_model.change, t in study.group_of))
    review = any(scored.better and member for scored, _, member in smaller)
    if study.groups:
        reduced = study.reduced[0]
        scored = _scored(study, "reduced", reduced.deviance, model.geometry_like(reduced).rank)
        change = reduced.coefficients - full.coefficients
        smaller.append((replace(scored, removed=study.names(study.set_aside)), change, True))

    # A separated fit's linear predictor is infinite in places, so its moves mean nothing.
    measured = [k for k, (_, _, member) in enumerate(smaller) if member and not model.separated]
    largest = dict(
        zip(measured, largest_moves(model, np.array([smaller[k][1] for k in measured])), strict=True)
    )
    typical = model.inputs.typical(np.array([change for _, change, _ in smaller]))
    models = [_scored(study, "full", full.deviance, model.geometry.rank)]
    models += [
        replace(
            scored,
            typical_move=None if model.separated else typical[k],
            largest_move=largest.get(k),
        )
        for k, (scored, _, _) in enumerate(smaller)
    ]
    models += [_baseline(study, baseline) for baseline in study.baselines]
    if model.separated and not full.rank:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_estimates", models=tuple(models))
    if not full.residual_df > 0:
        return FitComparison(status=Status.NOT_ASSESSED, reason="too_few_rows", models=tuple(models))
    return FitComparison(status=Status.REVIEW if review else Status.PASS, models=tuple(models))


def _scored(
    study: Study, kind: Literal["full", "without", "reduced", "baseline"], deviance: float, rank: int
) -> ComparedModel:
    model = study.model
    r_squared, adjusted = study.r_squared(deviance, rank)
    better = adjusted > study.r_squared(model.full.deviance, model.geometry.rank)[1] + 1e-12
    aic = None if model.family.linear else model.aic(deviance, rank)
    return ComparedModel(
        kind, columns=rank, r_squared=r_squared, adj_r_squared=adjusted, aic=aic, better=bool(better)
    )


def _baseline(study: Study, baseline: Baseline) -> ComparedModel:
    if baseline.model is None:
        return ComparedModel("baseline", formula=baseline.formula, gaps=baseline.gaps)
    scored = _scored(study, "baseline", baseline.model.full.deviance, baseline.model.geometry.rank)
    return replace(scored, formula=baseline.formula)

"""The checks that refit the model, with other inputs or fewer rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import Evidence, FitEvidence, SmallerModel
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.summary import tenth_estimates
from reportgen.engine.algebra.arrays import (
    CANCELLATION,
    NEGLIGIBLE,
    Array,
    largest_shares_first,
    where_defined,
)
from reportgen.engine.algebra.inference import Estimates, critical
from reportgen.engine.model import FittedModel, GroupFit, LeaveOneOut, NoConvergence, Unavailable
from reportgen.record.base import Estimate, Reason, Status
from reportgen.record.checks import (
    BlockAlone,
    ByFit,
    ComparedKind,
    ComparedModel,
    FitComparison,
    Gap,
    GapKind,
    RefitKind,
    RefitStability,
    SignChange,
    SignFlip,
    SoloVsJoint,
)
from reportgen.record.model import FEWEST_QUOTED_ROWS

# Gaps: why a coefficient alone differs from the same coefficient in the audited fit.

MOST_MOVERS = 3
LEAST_SHARE = 0.1  # Of the gap, for a term to be named as moving it,
ENOUGH_SHARE = 0.8  # unless those named already account for this much.


def find_gaps(collinearity: Collinearity, evidence: Evidence | None) -> list[Gap] | Reason:
    """Worst first, or the reason why there can be no comparison."""
    if evidence is None:
        return "no_outcome"
    if evidence.univariate_fits is None:
        return "unavailable"
    design, estimates = collinearity.design, evidence.full.estimates
    solo = evidence.univariate_fits.estimate
    joint, half = estimates.values[: design.width], estimates.half_widths[: design.width]
    if np.isnan(joint[1:]).all():
        return "no_estimates"
    if not estimates.errors.exist:
        return "no_intervals"

    # An estimate that is zero but for rounding has no sign.
    flipped = (solo * joint < 0) & (np.minimum(np.abs(solo), np.abs(joint)) > NEGLIGIBLE * half)
    member = np.array([collinearity.is_member(j) for j in range(design.width)])
    apart = (np.abs(solo - joint) > half) | (member & flipped)
    added, gaps = evidence.added_by_others, []
    for t, term in enumerate(design.terms):
        if not apart[list(term.columns)].any() or term.name in collinearity.controls.summary:
            continue
        holders = collinearity.subjects.in_term[t]
        same_input = list(dict.fromkeys(s for subject in holders for s in subject.terms if s != t))
        for j in term.columns:
            if apart[j]:
                movers = same_input[:MOST_MOVERS] or _largest(added[j] / (solo[j] - joint[j]))
                unsure = abs(joint[j]) <= half[j]
                kind, status = _explanation(collinearity, j, bool(same_input), flipped[j], unsure)
                gaps.append(Gap(design.columns[j].name, bool(flipped[j]), kind, design.names(movers), status))
    return sorted(gaps, key=lambda gap: (-gap.status.severity, not gap.flip))


def _explanation(
    collinearity: Collinearity, j: int, in_several_terms: bool, flipped: bool, unsure: bool
) -> tuple[GapKind, Status]:
    design, graded = collinearity.design, j in collinearity.subjects.directed
    # A solo fit has an intercept, so it codes the term differently from a model that has none.
    same_coding = design.formula.intercept or (design.centred and graded)
    if in_several_terms or not same_coding:
        return "coding", Status.PASS
    if collinearity.is_member(j) and unsure:
        return "instability", Status.FAIL if graded else Status.PASS
    return "adjustment", Status.REVIEW if flipped and graded else Status.PASS


def _largest(shares: Array) -> list[int]:
    named, so_far = [], 0.0
    for t in largest_shares_first(shares)[:MOST_MOVERS]:
        if shares[t] > LEAST_SHARE and so_far < ENOUGH_SHARE:
            named.append(int(t))
        so_far += shares[t]
    return named


# Does a coefficient change when the other inputs join it?


def solo_vs_joint(gaps: list[Gap] | Reason) -> SoloVsJoint:
    if isinstance(gaps, str):
        return SoloVsJoint(status=Status.NOT_ASSESSED, reason=gaps)
    return SoloVsJoint(status=Status.worst(gap.status for gap in gaps), gaps=tuple(gaps))


# Does a coefficient change its sign when the other inputs join it?


def sign_flip(gaps: list[Gap] | Reason) -> SignFlip:
    if isinstance(gaps, str):
        return SignFlip(status=Status.NOT_ASSESSED, reason=gaps)
    flips = tuple(gap for gap in gaps if gap.flip)
    return SignFlip(status=Status.worst(flip.status for flip in flips), flips=flips)


# Do the coefficients hold still when the rows change a little?

MOST_BY_FIGURES = 20_000


def refit_stability(collinearity: Collinearity, evidence: Evidence | None, by: str | None) -> RefitStability:
    if evidence is None:
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_outcome")
    full, diagnostics = evidence.full, evidence.full.diagnostics
    if diagnostics is None:
        return RefitStability(status=Status.NOT_ASSESSED, reason="unavailable")
    if np.isnan(full.estimates.values[1 : collinearity.design.width]).all():
        return RefitStability(status=Status.NOT_ASSESSED, reason="no_estimates")
    by_fits = tuple(_by_fits(collinearity, full.estimates, diagnostics.groups_alone, by)) if by else ()
    found = _sign_changes(collinearity, full, diagnostics.leave_one_out, by_fits)
    changes = tuple(sorted(found, key=lambda change: -change.status.severity))
    return RefitStability(
        status=Status.worst(each.status for each in changes), changes=changes, by_fits=by_fits
    )


def _sign_changes(
    collinearity: Collinearity, evidence: FitEvidence, without_row: LeaveOneOut, by_fits: Sequence[ByFit]
) -> Iterator[SignChange]:
    """For each direction, and each kind of refit, the refit that goes furthest the other way."""
    estimates, tenths = evidence.estimates, tenth_estimates(evidence)
    for j in collinearity.subjects.directed:
        value, half, name = estimates.values[j], estimates.half_widths[j], collinearity.design.columns[j].name
        if np.isnan(value):
            continue
        member, firm = collinearity.is_member(j), abs(value) > half
        refits: dict[RefitKind, Mapping[str, float]] = {}
        if not without_row.lone_row[j]:
            low_row, high_row = int(without_row.low_row[j]), int(without_row.high_row[j])
            refits["row"] = {str(low_row): without_row.low[j], str(high_row): without_row.high[j]}
        elif member or firm:
            yield SignChange(
                name, "row", str(without_row.lone_row[j]), None, Status.FAIL if member else Status.REVIEW
            )
        refits["tenth"] = {str(k + 1): values[j] for k, values in tenths.items()}
        refits["by"] = {
            fit.level: fit.estimates[name].estimate or 0.0 for fit in by_fits if name in fit.estimates
        }

        rounding = NEGLIGIBLE * max(abs(value), np.nan_to_num(half))
        for kind, refitted in refits.items():
            opposite = {where: each for where, each in refitted.items() if each * np.sign(value) < -rounding}
            fails = member and kind == "row"
            if opposite and (fails or firm):
                where = max(opposite, key=lambda key: abs(opposite[key]))
                yield SignChange(name, kind, where, opposite[where], Status.FAIL if fails else Status.REVIEW)


def _by_fits(
    collinearity: Collinearity, estimates: Estimates, fits: Sequence[GroupFit], by: str
) -> Iterator[ByFit]:
    design = collinearity.design
    levels = design.categories[by].shown
    columns = list(collinearity.subjects.directed)
    if not columns:
        columns = list(range(1, design.width))[: MOST_BY_FIGURES // len(levels)]
    quantities = design.to_raw[columns]
    for fit in fits:
        if design.categories[by].sizes[fit.level] < FEWEST_QUOTED_ROWS:  # Its fit would give its rows away.
            continue
        values = where_defined(fit.refit.estimates(quantities), estimates.values[columns])
        errors = fit.refit.errors(quantities) * np.sqrt(fit.uncertainty.scale)
        errors = where_defined(errors, estimates.half_widths[columns])
        halves = critical(estimates.confidence, fit.uncertainty.df) * errors
        found = {
            design.columns[j].name: Estimate(
                design.columns[j].label, value, error, value - half, value + half
            )
            for j, value, error, half in zip(columns, values, errors, halves, strict=True)
            if np.isfinite(value)
        }
        yield ByFit(levels[fit.level], fit.observations, found)


# Would a smaller model do as well?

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
    kept = {*collinearity.left_whole, *model.design.instrumented}
    models = [_scored(model, "full", model.full.deviance, model.design_qr.rank)]
    models += [each for t, each in enumerate(without_each) if t not in kept]
    if evidence.without_set_aside:
        models += _smaller(model, "reduced", [evidence.without_set_aside])
    models += [_baseline(model, baseline) for baseline in baselines]

    if model.separated and not model.full.rank:
        return FitComparison(status=Status.NOT_ASSESSED, reason="no_estimates", models=tuple(models))
    if model.full.residual_df <= 0:
        return FitComparison(status=Status.NOT_ASSESSED, reason="too_few_rows", models=tuple(models))
    alone, without = _compare_blocks(model, collinearity)
    idle_member = any(without_each[t].better for t in collinearity.group_of if t not in kept)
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
    scored = _scored(model, "block", fit.deviance, model.design_qr_of(fit).rank)
    return replace(scored, removed=model.design.names(removed))


def _scored(model: FittedModel, kind: ComparedKind, deviance: float, rank: int) -> ComparedModel:
    r_squared, adjusted = model.r_squared(deviance, rank)
    _, audited = model.r_squared(model.full.deviance, model.design_qr.rank)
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
        for each, move in zip(smaller, model.design_qr.factored.typical_move(changes), strict=True)
    ]


def _baseline(model: FittedModel, baseline: Baseline) -> ComparedModel:
    if baseline.model is None:
        return ComparedModel("baseline", formula=baseline.formula, gaps=baseline.gaps)
    scored = _scored(model, "baseline", baseline.model.full.deviance, baseline.model.design_qr.rank)
    return replace(scored, formula=baseline.formula)

"""Describes each group: its equations, the fits that it cannot tell apart, and its remedies."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.grouping import TermGroup
from reportgen.analysis.relations import cross_tables, regression
from reportgen.analysis.remedies import Remedies
from reportgen.analysis.study import Study
from reportgen.engine.algebra.arrays import Array, tie_proof
from reportgen.engine.algebra.distributions import ellipse_radius
from reportgen.record.claims import Claim
from reportgen.record.groups import Equation, Group, PairRegion, Parting

MOST_COEFFICIENTS = 6
MOST_LOSS = 0.005  # Of R², in an equation that is to predict almost the same values.


def describe_groups(study: Study, claims: Sequence[Claim]) -> tuple[Group, ...]:
    design, tables = study.design, cross_tables(study)
    usable = study.has_outcome and not study.model.separated
    equations = _equations(study) if usable else {}
    return tuple(
        Group(
            members=study.names(group.members),
            exact=bool(group.exact),
            set_aside=study.names(list(group.partners)),
            relations=tuple(
                regression(study, columns[0], partners)[0]
                for member, partners in group.partners.items()
                if len(columns := design.terms[member].columns) == 1
            ),
            tables=tuple(tables.get(index, ())),
            equations=equations.get(index, ()),
            region=_region(study, group) if usable else None,
            parting=_parting(study, group),
            remedies=(
                Remedies(study, group, [c for c in claims if c.kind == "combined" and c.group == index]).all()
                if study.has_outcome
                else ()
            ),
        )
        for index, group in enumerate(study.groups)
    )


def _equations(study: Study) -> dict[int, tuple[Equation, ...]]:
    """Sets of coefficients along each group's weakest direction, evaluated in one batch."""
    model, design = study.model, study.design
    found = {index: moves for index, group in enumerate(study.groups) if (moves := _moves(study, group))}
    if not found:
        return {}
    changes = [change for _, moves in found.values() for change in moves]
    deviances = iter(model.deviances(model.full.coefficients + np.array(changes)))
    return {
        index: tuple(
            Equation(
                {
                    design.columns[j].name: _cleaned(design.to_raw[j], model.full.coefficients, change)
                    for j in shown
                },
                study.r_squared(next(deviances), model.geometry.rank)[0],
                0.0 if study.groups[index].exact else float(model.inputs.typical(change)),
                fitted=not study.groups[index].exact and not change.any(),
            )
            for change in moves
        )
        for index, (shown, moves) in found.items()
    }


def _cleaned(quantity: Array, coefficients: Array, change: Array) -> float:
    before, after = quantity @ coefficients, quantity @ (coefficients + change)
    return 0.0 if abs(after) < 1e-9 * abs(before) else float(after)


def _moves(study: Study, group: TermGroup) -> tuple[list[int], list[Array]] | None:
    """The columns to show, and three changes: within the loosest interval, or along an exact tie."""
    design, fit = study.design, study.model.full
    columns = np.array(design.columns_of(group.members))
    quantities, spreads = design.to_raw[columns], study.spreads[columns]
    if group.exact:
        ties = fit.leaks(quantities)
        if not ties.any():
            return None
        chosen = int(np.count_nonzero(ties, axis=0).argmax())
        direction, slopes = fit.basis @ fit.span.null[:, chosen], ties[:, chosen]
        zeroing = -(quantities @ fit.coefficients)[slopes != 0] / slopes[slopes != 0]
        far = zeroing[tie_proof(np.abs(zeroing)).argmax()]
        steps = [0.0, far, -2 * far]
    else:
        loosest = int(tie_proof(np.nan_to_num(study.half_widths[columns] * spreads / spreads.max())).argmax())
        white, half = quantities[loosest] @ fit.whitener, study.half_widths[columns[loosest]]
        direction = fit.whitener @ white / (white @ white)
        reach = np.minimum(half, np.sqrt(MOST_LOSS * study.model.null_deviance * (white @ white)))
        slopes, steps = quantities @ direction, [0.0, -reach, reach]
    if not (steps[1] and np.isfinite(steps[1])):
        return None
    moved = np.argsort(tie_proof(-np.abs(slopes) * spreads), kind="stable")[
        : min(MOST_COEFFICIENTS, np.count_nonzero(slopes))
    ]
    return sorted(columns[moved].tolist()), [step * direction for step in steps]


def _region(study: Study, group: TermGroup) -> PairRegion | None:
    columns, evidence = study.design.columns_of(group.members), study.evidence
    if len(columns) != 2 or np.isnan(study.half_widths[columns]).any():
        return None
    white, errors = evidence.white[columns], evidence.standard_errors[columns]
    return PairRegion(
        coefficients=(study.design.columns[columns[0]].name, study.design.columns[columns[1]].name),
        estimates=tuple(evidence.estimates[columns]),
        errors=tuple(errors),
        correlation=float(np.clip(evidence.claim_errors.covariance(white)[0, 1] / errors.prod(), -1, 1)),
        radius=ellipse_radius(evidence.confidence, evidence.claim_errors.df),
        trade=white[0] @ white[1] / (white[0] @ white[0]),
        r_squared_loss=1 / (white[0] @ white[0]) / study.model.null_deviance,
    )


def _parting(study: Study, group: TermGroup) -> Parting:
    """A typical row has leverage rank / n. Moving one member by its standard deviation adds VIF / n."""
    inflation = study.information_overlap.inflation
    member = max(group.partners, key=lambda t: tie_proof(inflation)[t])
    rank, count = study.model.geometry.rank, study.model.rows.observations
    return Parting(
        study.design.terms[member].name,
        np.sqrt(1 + inflation[member] / rank),
        np.sqrt(1 + inflation[member] / (count + rank)) if study.model.family.linear else None,
    )

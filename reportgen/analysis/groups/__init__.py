"""Describes each group: how its members are tied, the fits that it cannot tell apart, and its remedies."""

from collections.abc import Sequence

import numpy as np

from reportgen.analysis.evidence import Evidence, if_available
from reportgen.analysis.groups.relations import (
    alternative_equations,
    cross_tables,
    member_relations,
    pair_region,
)
from reportgen.analysis.groups.remedies import remedies
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermBlock, TermGroup
from reportgen.engine.algebra.arrays import tie_proof
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.record.claims import Claim
from reportgen.record.groups import Equation, Group, MemberBlock, PredictionRisk


def describe_groups(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence | None, claims: Sequence[Claim]
) -> tuple[Group, ...]:
    """A screen of the inputs has no evidence, and so no equations or remedies."""
    design = model.design
    tables = if_available(lambda: cross_tables(model, collinearity.groups)) or {}
    estimates = evidence.full.estimates if evidence and not model.separated else None
    equations: dict[int, tuple[Equation, ...]] = {}
    if estimates:
        equations = if_available(lambda: alternative_equations(model, collinearity, estimates)) or {}
    groups = []
    for index, group in enumerate(collinearity.groups):
        combined = [claim for claim in claims if claim.kind == "combined" and claim.group == index]
        groups.append(
            Group(
                members=design.names(group.members),
                exact=bool(group.exact),
                exact_relations=tuple(design.names(terms) for terms in group.exact_relations),
                set_aside=design.names(group.partners),
                relations=tuple(member_relations(collinearity, group)),
                tables=tuple(tables.get(index, ())),
                equations=equations.get(index, ()),
                region=pair_region(model, estimates, group) if estimates else None,
                parting=_prediction_risk(model, collinearity, group),
                remedies=remedies(model, collinearity, evidence, index, combined) if evidence else (),
                partners={design.terms[t].name: design.names(others) for t, others in group.partners.items()},
                blocks=tuple(_block(design, each) for each in collinearity.blocks_in(index)),
            )
        )
    return tuple(groups)


def _block(design: Design, block: TermBlock) -> MemberBlock:
    steps = {design.columns[j].name: step for j, step in zip(block.columns, block.steps, strict=True)}
    return MemberBlock(design.names(block.members), steps, block.share)


def _prediction_risk(model: FittedModel, collinearity: Collinearity, group: TermGroup) -> PredictionRisk:
    """A typical row has leverage rank/n. Moving one member alone by its standard deviation adds VIF/n."""
    inflation, rank = collinearity.information.inflation, model.design_qr.rank
    member = max(group.partners, key=lambda t: tie_proof(inflation)[t])
    new_row_growth = None
    if model.statistics.sse is not None:  # A new outcome's own error is then of a known size.
        new_row_growth = np.sqrt(1 + inflation[member] / (model.observations + rank))
    return PredictionRisk(
        model.design.terms[member].name, np.sqrt(1 + inflation[member] / rank), new_row_growth
    )

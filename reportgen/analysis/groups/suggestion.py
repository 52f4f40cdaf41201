"""A smaller formula that has no group, and what it costs.

It is chosen from the inputs alone. A choice that looked at the outcome would make the smaller model's
intervals too narrow.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.groups.remedies import describe_fit, fitted_within
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.controls import terms_named
from reportgen.analysis.overlap.grouping import TermGroup, find_groups
from reportgen.analysis.overlap.measures import Overlap, Precision
from reportgen.engine.algebra.arrays import tie_proof
from reportgen.engine.algebra.inference import SubModel, joint_test
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel, NoConvergence, Unavailable
from reportgen.inputs.formula.terms import Formula
from reportgen.record.claims import Claim
from reportgen.record.groups import Suggestion
from reportgen.record.options import Options, Thresholds

NEARLY_EQUAL = 0.9  # A VIF of this share of the highest is as good a reason to drop its term.


class Suggested(NamedTuple):
    """Both are None for a model with no group. The formula is also None if every member must be kept."""

    formula: str | None
    suggestion: Suggestion | None


def terms_to_keep(design: Design, options: Options) -> set[int]:
    """Those that --keep names or that are instrumented, and the lower-order terms that they are built on."""
    return _with_margins(design, [*terms_named(design, options.keep, "--keep"), *design.instrumented])


def _with_margins(design: Design, terms: Iterable[int]) -> set[int]:
    named = set(terms)
    return {t for t, dependants in enumerate(design.dependants) if dependants & named}


def suggest_formula(
    model: FittedModel,
    formula: Formula,
    collinearity: Collinearity,
    evidence: Evidence | None,
    keep: Collection[int],
    claims: Sequence[Claim],
    thresholds: Thresholds,
) -> Suggested:
    """`formula` is the model's, as the user wrote it. A screen of the inputs has no evidence, and no cost.

    The inputs of the author's claims stay, since the model could say nothing of them otherwise. So do the
    groups that no claim touches, whose overlap does the claims no harm.
    """
    design = model.design
    if not collinearity.groups:
        return Suggested(None, None)
    stated = [claim for claim in claims if claim.kind == "stated"]
    claimed = {name for claim in stated if not claim.of_vif for name in claim.about}
    touched = {name for claim in stated for name in claim.about}
    for group in collinearity.groups if stated else ():
        if touched.isdisjoint(design.names(group.members)):
            keep = {*keep, *(t for t in group.members if t not in group.exact)}
    keep = {
        *keep,
        *collinearity.left_whole,
        *_with_margins(design, (t for t, term in enumerate(design.terms) if term.name in claimed)),
    }
    dropped, left = _dropped_terms(collinearity, {*keep, *_needed_margins(collinearity)}, thresholds)
    if dropped:  # An input that the controls absorb goes too, unless a product is built on it.
        idle = [t for t in collinearity.controls.absorbed if design.dependants[t] == {t} and t not in keep]
        dropped = sorted({*dropped, *idle})
    suggestion = Suggestion(design.names(dropped), design.names(t for group in left for t in group.members))
    if not dropped:
        return Suggested(None, suggestion)
    if evidence:
        with suppress(NoConvergence, Unavailable):
            suggestion = _with_cost(suggestion, model, collinearity, evidence, dropped)
    return Suggested(str(_without(formula, design, dropped)), suggestion)


def _needed_margins(collinearity: Collinearity) -> list[int]:
    """The terms without which a product that is to stay would be coded otherwise, as shop:year needs year."""
    design, needed = collinearity.design, []
    products = [s for s, term in enumerate(design.terms) if len(term.inputs) > 1]
    for t, term in enumerate(design.terms):
        for s in products:
            product = design.terms[s]
            is_recoded = len(product.columns) > 1 and s not in design.dependants[t]
            if set(term.inputs) < set(product.inputs) and (is_recoded or s in collinearity.controls.terms):
                needed.append(t)
    return needed


def _dropped_terms(
    collinearity: Collinearity, keep: Collection[int], thresholds: Thresholds
) -> tuple[list[int], Sequence[TermGroup]]:
    """Drops terms until no group is left. It also gives any groups that `keep` leaves standing."""
    design, overlap = collinearity.design, collinearity.inputs
    limit = thresholds.variance_inflation.review
    dropped: list[int] = []
    groups = find_groups(overlap, thresholds, keep) if keep else collinearity.groups
    while more := (
        [t for group in groups for t in group.exact if t not in keep]
        or _most_inflated(overlap, groups, keep, limit)
        or _closest_partners(overlap, groups, keep)
    ):
        dropped = design.with_dependants([*dropped, *more])
        overlap = Overlap(design, overlap.fit, overlap.controls, dropped)
        groups = find_groups(overlap, thresholds, keep)
    return dropped, groups


def _most_inflated(
    overlap: Overlap, groups: Sequence[TermGroup], keep: Collection[int], limit: float
) -> list[int]:
    """One at a time, the member with the highest VIF: the others hold the most of its information.

    Those that take the fewest columns with them go first and, of near equals, the latest in the formula.
    """
    design = overlap.design
    exact = {t for group in groups for t in group.exact}
    free = [t for group in groups for t in group.members if t not in keep]
    if not free:
        return []
    size = {t: len(design.columns_of(design.dependants[t])) for t in free}
    precision = Precision.of({t: basis for t, basis in overlap.bases.items() if t not in exact})
    dropped: list[int] = []
    while True:
        inflation = dict(zip(precision.terms, precision.inflation(), strict=True))
        blurred = [t for t in free if inflation.get(t, 1.0) >= limit]
        if not blurred:
            return dropped
        fewest = min(size[t] for t in blurred)
        smallest = [t for t in blurred if size[t] == fewest]
        highest = max(inflation[t] for t in smallest)
        dropped.append(max(t for t in smallest if inflation[t] >= NEARLY_EQUAL * highest))
        precision = precision.without(sorted(design.dependants[dropped[-1]]))


def _closest_partners(overlap: Overlap, groups: Sequence[TermGroup], keep: Collection[int]) -> list[int]:
    """For each group whose blurred members must all stay, the partner that is closest to one of them."""
    dropped = []
    for group in groups:
        pairs = [
            (t, s) for t, partners in group.partners.items() for s in reversed(partners) if s not in keep
        ]
        if pairs:
            strengths = np.array([abs(overlap.correlations[pair]) for pair in pairs])
            _, closest = pairs[int(tie_proof(strengths).argmax())]
            dropped.append(closest)
    return dropped


def _without(formula: Formula, design: Design, dropped: Sequence[int]) -> Formula:
    """A set of stored dummies is one term of the design, and several of the formula."""
    names = set(design.names(dropped))
    names.update(
        design.columns[j].name for t in dropped if design.terms[t].stored for j in design.terms[t].columns
    )
    # Columns that stood in for the intercept hand it back when they go.
    columns = design.columns_of(dropped)
    held_intercept = not np.array_equal(design.quantities[columns], design.to_raw[columns])
    terms = tuple(term for term in formula.terms if term.name not in names)
    return replace(formula, terms=terms, intercept=formula.intercept or held_intercept)


def _with_cost(
    suggestion: Suggestion,
    model: FittedModel,
    collinearity: Collinearity,
    evidence: Evidence,
    dropped: Sequence[int],
) -> Suggestion:
    design, audited = model.design, evidence.full.estimates
    fit, errors = fitted_within(model, evidence, design.basis(dropped))
    stay = [t for t in sorted(collinearity.group_of) if t not in dropped]
    columns = [j for j in design.columns_of(stay) if j in collinearity.subjects.directed]
    shown = {design.columns[j].name: design.to_raw[j] for j in columns}
    rank, change = model.design_qr_of(fit).rank, fit.coefficients - model.full.coefficients

    lost = design.columns_of(dropped)
    rise = max(fit.deviance - model.full.deviance, 0.0)
    sub_model = SubModel(lost, model.design_qr.rank - rank, model.full.hypothesis(lost), rise, change)
    return Suggestion(
        drops=suggestion.drops,
        still_overlapping=suggestion.still_overlapping,
        refit=describe_fit(model, fit, errors, stay, shown, audited.confidence),
        columns=rank,
        aic=model.aic(fit.deviance, rank) if model.compared_by_aic else None,
        p_value=joint_test(model.full, audited.errors, sub_model).p_value,
        typical_move=None if model.separated else float(model.design_qr.factored.typical_move(change)),
    )

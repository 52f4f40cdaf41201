"""Gathers what the rows say about the audited fit and its sub-models. After this step it is frozen data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermBlock
from reportgen.analysis.subjects import Subject, Subjects, subjects_of
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Estimates, JointTest, SubModel, estimate, joint_test
from reportgen.engine.design.design import Design
from reportgen.engine.model import DiagnosticsWanted, FittedModel, RowDiagnostics, Unavailable, UnivariateFits
from reportgen.inputs.formula.claims import Assertion

# How much of the gap between a coefficient alone and in the fit is due to each other term.


def added_by_others(design: Design, fit: Fit) -> Array:
    """Raw columns × terms: what each other term adds to the column's coefficient when it is left out.

    By the omitted-variable formula that is (X₁ᵀX₁)⁻¹X₁ᵀX₂·b₂, for the centred columns X₁ of the column's own
    term and X₂ of the other (Greene, 2018, section 4.3.2). It is exact for least squares, and for other
    kinds near enough to rank the terms.
    """
    if len(design.terms) < 2:
        return np.zeros((design.width, len(design.terms)))
    unit, sizes = fit.factored.unit_columns(design.to_working, centred=True)
    inverses = unit.T.copy()  # A single column of length 1 is its own pseudo-inverse.
    for term in design.terms:
        if len(term.columns) > 1:
            inverses[list(term.columns)] = np.linalg.pinv(unit[:, term.columns])
    regressions = inverses @ fit.factored.columns[1:] / sizes[:, None]
    added = np.add.reduceat(regressions * fit.coefficients, design.term_starts, axis=1)
    added[list(design.term_of), list(design.term_of.values())] = 0.0
    return added


# Gathers what the rows say about the audited fit and its sub-models. After this step it is frozen data.

T = TypeVar("T")
SubModels = Mapping[frozenset[int], SubModel]  # By the terms removed.


@dataclass(frozen=True)
class FitEvidence:
    """About one fit. What the kind of model cannot give is None."""

    estimates: Estimates
    subjects: Subjects
    lines: Mapping[Subject, int]  # Where each subject that has a direction is among the estimates.
    tests: Mapping[Subject, JointTest]  # For each of the others.
    p_values: Mapping[Subject, float]  # For all of them.
    diagnostics: RowDiagnostics | None


@dataclass(frozen=True)
class SmallerModel:
    """The audited model without some terms."""

    removed: Sequence[int]
    deviance: float
    rank: int
    change: Array  # In the working coefficients.
    largest_move: float | None = None  # Of any row's linear predictor.


@dataclass(frozen=True)
class Evidence:
    full: FitEvidence  # Its estimates are the raw columns' coefficients, the stated claims', and more.
    block_lines: Mapping[TermBlock, int]  # Where the effect of each block's step is among those.
    reduced_fit: Fit | None  # The model without the members that were set aside.
    reduced: FitEvidence | None  # Of that model, if some claim is made in it.
    univariate_fits: UnivariateFits | None
    without_each: Sequence[SmallerModel] | None  # For each term, with the terms built on it.
    without_set_aside: SmallerModel | None
    sub_models: SubModels  # Those, and the fit without each subject.
    added_by_others: Array  # Raw columns × terms: what each term adds to the column's solo estimate.
    wanted: DiagnosticsWanted


def if_available(ask: Callable[[], T]) -> T | None:
    """The model's answer, or None if its kind has none."""
    try:
        return ask()
    except Unavailable:
        return None


def gather_evidence(
    model: FittedModel,
    collinearity: Collinearity,
    assertions: Sequence[Assertion],
    confidence: float,
    wanted: DiagnosticsWanted,
) -> Evidence:
    design, subjects = model.design, collinearity.subjects
    dropped = [design.with_dependants([t]) for t in range(len(design.terms))]
    sub_models = _sub_models(model, model.full, [*dropped, *(subject.terms for subject in subjects.joint)])
    blocks = collinearity.blocks
    full = _examine_full(model, subjects, assertions, blocks, sub_models, confidence, wanted)
    block_lines = {block: line for line, block in enumerate(blocks, len(full.estimates.values) - len(blocks))}
    reduced_fit, reduced = None, None
    if collinearity.groups:
        reduced_fit = if_available(lambda: model.fit_within(design.basis(collinearity.set_aside)))
    if reduced_fit and any(collinearity.carriers):
        reduced = _examine_reduced(model, reduced_fit, collinearity, confidence, wanted)

    without_each, without_set_aside = None, None
    if sub_models is not None:
        smaller = [
            _smaller(model, t, removed, sub_models[frozenset(removed)]) for t, removed in enumerate(dropped)
        ]
        measured = list(collinearity.group_of)
        if reduced_fit:
            change = reduced_fit.coefficients - model.full.coefficients
            rank = model.design_qr_of(reduced_fit).rank
            measured.append(len(smaller))
            smaller.append(SmallerModel(collinearity.set_aside, reduced_fit.deviance, rank, change))
        smaller = _with_largest_moves(model, smaller, measured)
        without_each = smaller[: len(dropped)]
        without_set_aside = smaller[-1] if reduced_fit else None
    univariate_fits = if_available(lambda: model.univariate_fits(full.estimates.errors))
    return Evidence(
        full,
        block_lines,
        reduced_fit,
        reduced,
        univariate_fits,
        without_each,
        without_set_aside,
        sub_models or {},
        added_by_others(design, model.full),
        wanted,
    )


def examine_together(
    model: FittedModel, full: FitEvidence, subjects: Sequence[Subject], wanted: DiagnosticsWanted
) -> FitEvidence:
    """The audited fit's evidence for those of these further joint tests that are significant."""
    estimates = full.estimates
    sub_models = _sub_models(model, estimates.fit, [subject.terms for subject in subjects])
    every = {subject: _joint_test(model, estimates, subject, sub_models) for subject in subjects}
    tests = {subject: test for subject, test in every.items() if test.p_value < 1 - estimates.confidence}
    wanted = replace(wanted, tests=list(tests.values()), tenths=False, groups_alone=False)
    diagnostics = if_available(lambda: model.diagnostics(estimates, wanted)) if tests else None
    p_values = {**full.p_values, **{subject: test.p_value for subject, test in every.items()}}
    return replace(full, tests=tests, p_values=p_values, diagnostics=diagnostics)


def _joint_test(
    model: FittedModel, estimates: Estimates, subject: Subject, sub_models: SubModels | None
) -> JointTest:
    if sub_models is None:
        sub_model = SubModel.not_refitted(estimates.fit, model.design.columns_of(subject.terms))
    else:
        sub_model = sub_models[frozenset(subject.terms)]
    return joint_test(estimates.fit, estimates.errors, sub_model)


def _sub_models(model: FittedModel, fit: Fit, removals: Sequence[Sequence[int]]) -> SubModels | None:
    distinct = list(dict.fromkeys(map(frozenset, removals)))
    column_sets = [model.design.columns_of(sorted(terms)) for terms in distinct]
    found = if_available(lambda: model.without_columns(fit, column_sets))
    return None if found is None else dict(zip(distinct, found, strict=True))


def _smaller(model: FittedModel, term: int, removed: Sequence[int], sub_model: SubModel) -> SmallerModel:
    return SmallerModel(
        removed=[term, *(other for other in removed if other != term)],
        deviance=model.full.deviance + sub_model.rise,
        rank=model.design_qr.rank - sub_model.rank_lost,
        change=sub_model.change,
    )


def _with_largest_moves(
    model: FittedModel, smaller: Sequence[SmallerModel], measured: Sequence[int]
) -> list[SmallerModel]:
    found = list(smaller)
    if model.separated:  # Its linear predictor is infinite in places, so its moves mean nothing.
        return found
    moves = if_available(lambda: model.largest_moves(np.array([smaller[k].change for k in measured])))
    if moves is not None:
        for k, move in zip(measured, moves, strict=True):
            found[k] = replace(found[k], largest_move=move)
    return found


def _examine_full(
    model: FittedModel,
    subjects: Subjects,
    assertions: Sequence[Assertion],
    blocks: Sequence[TermBlock],
    sub_models: SubModels | None,
    confidence: float,
    wanted: DiagnosticsWanted,
) -> FitEvidence:
    design = model.design
    stated = [design.quantity_of(each.weights) for each in assertions]
    quantities = np.vstack([design.quantities, *stated])
    first_direction = 0
    if design.shares_intercept:  # A direction is still judged as a difference, not as a distance from zero.
        first_direction = len(quantities)
        quantities = np.vstack([quantities, design.to_raw])
    steps = [block.steps @ design.to_raw[list(block.columns)] for block in blocks]
    quantities = np.vstack([quantities, *steps])
    estimates = estimate(model.full, model.errors(model.full), quantities, confidence)
    lines = {subject: first_direction + column for column, subject in subjects.directed.items()}
    return _examine(model, estimates, subjects, lines, sub_models, wanted)


def _examine_reduced(
    model: FittedModel, fit: Fit, collinearity: Collinearity, confidence: float, wanted: DiagnosticsWanted
) -> FitEvidence:
    design, controls = model.design, collinearity.controls
    subjects = subjects_of(design, collinearity.set_aside, list(controls.terms), controls.absorbed)
    # Only members get a claim, so they come first. The other inputs count among the many tests.
    members = [j for j in subjects.directed if collinearity.is_member(j)]
    columns = members + [j for j in subjects.directed if not collinearity.is_member(j)]
    estimates = estimate(fit, model.errors(fit), design.to_raw[columns], confidence)
    lines = {subjects.directed[j]: line for line, j in enumerate(columns)}
    sub_models = _sub_models(model, fit, [subject.terms for subject in subjects.joint])
    wanted = replace(wanted, challenged=len(members), tenths=False, groups_alone=False)
    return _examine(model, estimates, subjects, lines, sub_models, wanted)


def _examine(
    model: FittedModel,
    estimates: Estimates,
    subjects: Subjects,
    lines: Mapping[Subject, int],
    sub_models: SubModels | None,
    wanted: DiagnosticsWanted,
) -> FitEvidence:
    tests = {subject: _joint_test(model, estimates, subject, sub_models) for subject in subjects.joint}
    diagnostics = if_available(
        lambda: model.diagnostics(estimates, replace(wanted, tests=list(tests.values())))
    )
    p_values = {
        subject: tests[subject].p_value if subject in tests else estimates.p_values[lines[subject]]
        for subject in subjects.all
    }
    return FitEvidence(estimates, subjects, lines, tests, p_values, diagnostics)

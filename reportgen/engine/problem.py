"""A formula on the audited rows: coded, checked and factored, and ready for any kind of model to fit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Mask
from reportgen.engine.algebra.fit import Factored, Fit, Triangle
from reportgen.engine.design.building import BuiltDesign, build_design, raw_columns
from reportgen.engine.design.design import Category, Design, Extent
from reportgen.engine.design.evaluation import (
    LARGEST,
    SMALLEST,
    Moments,
    Vectorised,
    evaluate,
    measure,
    out_of_range,
)
from reportgen.engine.design.one_input import OneInput
from reportgen.engine.design.transforms import with_constants
from reportgen.engine.diagnostics.contributions import SquaredError, Variables
from reportgen.engine.rows.hashes import Runs, data_hash, hash_block
from reportgen.engine.rows.ordering import gather, rearranged
from reportgen.engine.rows.runner import Threads
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression

_MOST_COUNT = 1e15  # Past this, a double cannot hold every whole number.


@dataclass(frozen=True)
class Outcome:
    """The outcome as a kind of model reads it."""

    expression: Expression | None  # Numbers. None for a screen of the inputs.
    event: str | None = None  # The level that counts as 1.
    # Refuses values that the kind cannot fit, and gives any sums that it needs, from each block's outcomes.
    inspect: Callable[[Array, Block], Any] | None = None
    absorbs_intercept: bool = False  # The model then means the same with an intercept or without one.


@dataclass(frozen=True)
class Problem:
    rows: Rows
    design: Design
    variables: Variables
    outcome: Outcome
    outcome_sums: Any  # The merged results of `outcome.inspect`.
    design_qr: Fit  # Least squares under the prior weights. It gives the rank and the exact relations.
    data_hash: str

    @property
    def outcome_mean(self) -> float:
        return _mean(self.outcome.expression, self.design.extents)

    @property
    def offset_mean(self) -> float:
        return _mean(self.variables.offset, self.design.extents)


def prepare(
    found_inputs: OneInput, rows: Rows, categories: Mapping[str, Category], outcome: Outcome
) -> Problem:
    """Takes two passes: one checks, measures and hashes the values, and one factors the columns."""
    if outcome.absorbs_intercept:
        found_inputs = replace(found_inputs, formula=replace(found_inputs.formula, intercept=True))
    formula = found_inputs.formula
    raw = raw_columns(found_inputs, rows, categories)
    offset = with_constants(formula.offset, rows) if formula.offset else None
    measured = list(dict.fromkeys([*raw.to_measure, *filter(None, (outcome.expression, offset))]))
    found = _inspected(rows, measured, outcome)
    limits = found.moments.range
    extents = {
        expression: Extent(float(mean), float(low), float(high))
        for expression, mean, low, high in zip(
            measured, found.moments.means, limits.low, limits.high, strict=True
        )
    }
    if formula.outcome and outcome.expression and not extents[outcome.expression].spread:
        raise ReportgenError(
            f"The outcome '{formula.outcome.name()}' has the same value in every audited row, so there is"
            " nothing to fit. Check the column, and the rows that were dropped."
        )

    def factored(centred: bool) -> tuple[Design, Variables, Fit]:
        built = build_design(raw, rows, extents, centred)
        variables = Variables(built.recipe, outcome.expression, offset)
        return built.design, variables, Fit(_factor(rows, built, variables), built.design.basis())

    design, variables, design_qr = factored(centred=True)
    design = replace(design, intercept_absorbed=outcome.absorbs_intercept)
    if not formula.intercept:
        quantities = _sharing_the_intercept(design, design_qr)
        if quantities is None:
            design, variables, design_qr = factored(centred=False)
        else:
            design = replace(design, quantities=quantities)
    design = replace(design, flags=frozenset(_flags(design, design_qr.factored)))
    return Problem(
        rows, design, variables, outcome, found.outcome_sums, design_qr, data_hash(rows, found.runs)
    )


def on_other_rows(problem: Problem, rows: Rows) -> Problem:
    """The same columns, coded and centred as before, on rows whose categories have the same levels."""
    design, variables = problem.design, problem.variables
    measured = [*variables.recipe.atoms, *filter(None, (variables.outcome, variables.offset))]
    found = _inspected(rows, measured, problem.outcome)
    built = BuiltDesign(design, variables.recipe, problem.design_qr.factored.rounding)
    design_qr = Fit(_factor(rows, built, variables), design.basis())
    return replace(
        problem,
        rows=rows,
        outcome_sums=found.outcome_sums,
        design_qr=design_qr,
        data_hash=data_hash(rows, found.runs),
    )


def on_some_rows(problem: Problem, kept: Mask) -> Problem:
    """The same columns on a copy, in memory, of the rows that are `kept`."""
    rows = problem.rows
    gathered = gather(rows, "Leaving rows out")
    counts = (
        np.concatenate(gathered[rows.request.freq_weights])
        if rows.request.freq_weights
        else np.ones(len(kept))
    )
    some = rearranged(rows, gathered, np.flatnonzero(kept))
    return on_other_rows(problem, replace(some, observations=round(counts[kept].sum()), runner=Threads()))


def _mean(expression: Expression | None, extents: Mapping[Expression, Extent]) -> float:
    return extents[expression].mean if expression else 0.0


def _flags(design: Design, factored: Factored) -> Iterator[int]:
    """The raw columns that are one thing, which is 0 or 1."""
    for j, coded in enumerate(design.columns):
        if coded.atom and coded.multiple == 1:
            extent = design.extents[coded.atom]
            if extent.runs_from_0_to_1 and extent.is_two_valued(factored.variance(factored.columns[:, j])):
                yield j


def _sharing_the_intercept(design: Design, design_qr: Fit) -> Array | None:
    """The raw coefficients of a model with no intercept. None if its columns add up to no constant."""
    for relation in design_qr.along_null(design.to_raw).T:
        if relation[0] != 0:
            return design.to_raw - np.outer(relation / relation[0], design.to_raw[0])
    return None


class _Inspection(NamedTuple):
    moments: Moments
    runs: Runs
    outcome_sums: Any


def _inspected(rows: Rows, measured: Sequence[Expression], outcome: Outcome) -> _Inspection:
    return rows.sweep(partial(_inspect, Vectorised(measured), outcome), "Checking values", len(measured))


def _inspect(measured: Vectorised, outcome: Outcome, block: Block) -> _Inspection:
    _check_weights(block)
    moments = measure(measured, block)
    sums = None
    if outcome.expression and outcome.inspect:
        sums = outcome.inspect(evaluate(outcome.expression, block), block)
    return _Inspection(moments, hash_block(block), sums)


def _check_weights(block: Block) -> None:
    request = block.layout.request
    if request.weights:
        weights = block[request.weights]
        wrong = (weights < 0) | np.isinf(weights)
        _refuse_weights(block, request.weights, wrong, "Weights must be finite and not negative")
    if request.freq_weights:
        counts = block[request.freq_weights]
        wrong = (counts < 0) | (counts > _MOST_COUNT) | (counts % 1 != 0)
        rule = "Frequency weights must be whole numbers of rows; for other weights use --weights"
        _refuse_weights(block, request.freq_weights, wrong, rule)


def _refuse_weights(block: Block, name: str, wrong: np.ndarray, rule: str) -> None:
    if wrong.any():
        at = wrong.argmax()
        raise ReportgenError(
            f"The weight '{name}' is {block[name][at]:g} in row {block.numbers[at]:,}. {rule}."
        )


def _factor(rows: Rows, built: BuiltDesign, variables: Variables) -> Factored:
    design = built.design
    start = np.zeros(design.width)
    if variables.outcome and design.centred:  # An outcome with a far origin then costs no digits.
        start[0] = _mean(variables.outcome, design.extents) - _mean(variables.offset, design.extents)
    root = rows.sweep(partial(_factor_block, variables, start), "Fitting", design.width).square()
    sizes = np.abs(root).max(axis=0)
    unworkable = ~(sizes < LARGEST) | ((sizes < SMALLEST) & (sizes > 0))
    if unworkable.any():
        names = [*(each.name for each in design.columns), "the outcome"]
        raise out_of_range(names[unworkable.argmax()])
    return Factored(root[:, :-1], root[:, -1], start, built.rounding, rows.observations)


def _factor_block(variables: Variables, start: Array, block: Block) -> Triangle:
    model = variables.on(block, spare_lines=1)
    root_weight, residual = model.residuals(SquaredError(), start, block.mass)
    stacked = model.columns
    if root_weight is not None:
        stacked[:-1] *= root_weight
    stacked[-1] = residual
    return Triangle.of(stacked)

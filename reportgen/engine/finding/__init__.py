"""Finds the structure of the rows, once, before any claim is judged."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.evaluation import evaluate, group_codes
from reportgen.engine.finding.breaks import with_likeliest_break
from reportgen.engine.finding.clocks import Clock, find_clock, find_panel, timelines
from reportgen.engine.finding.copies import find_copies
from reportgen.engine.finding.groupings import (
    describe_columns,
    sorted_with_outcome,
    sorting_column,
    unit_candidates,
    units_behind_inputs,
)
from reportgen.engine.finding.variables import describe_variables, imputed_values
from reportgen.engine.problem import Problem
from reportgen.engine.rows.data_hash import Runs, extended_hash, hash_values
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Structure, Timeline
from reportgen.inputs.examined import Examined
from reportgen.inputs.expressions import Expression
from reportgen.inputs.job import Job


def find_structure(problem: Problem, sample: Rows, examined: Examined, job: Job) -> Structure:
    """--by names the units and --time the clock. --independent says that there are none, and no copies."""
    rows, options = problem.rows, job.options
    variables = describe_variables(problem.design, sample)
    imputed = imputed_values(variables, sample, examined.imputed)
    if options.independent:
        return Structure(variables=variables, imputed=imputed)

    columns = describe_columns(rows, examined)
    clock = find_clock(rows, examined)
    clock_columns = clock.columns if clock else ()
    # A clock with a time for each row explains the order. One that repeats says nothing about a sort.
    others = [each for each in columns if each.name not in clock_columns]
    outcomes = problem.design.formula.outcome_columns
    labels = [each for each in others if each.name not in outcomes]  # An outcome's levels are no units.
    panel = find_panel(clock, [each.grouping for each in labels if each.grouping])
    series = _timelines(problem, clock, panel)
    units = []
    if not options.by:
        if clock:  # Rows of one period can share a shock, as the rows of one unit do.
            labels += [clock.as_column(each.periods) for each in series if each.periods]
        units = unit_candidates(labels, rows.layout.count)
        counts = [len(each) for each in units]  # An input adds nothing if some column names the same units.
        units += [each for each in units_behind_inputs(variables, sample, rows) if len(each) not in counts]
    tried = tuple(each.column for each in units) if job.tried_as_units is None else job.tried_as_units
    sorts = (sorted_with_outcome(each, others, rows.layout.count) for each in others if each.name in outcomes)
    within = next((name for name in sorts if name), None)
    return Structure(
        units=[each for each in units if each.column in tried],
        tried_as_units=tried,
        clock=clock_columns,
        panel=panel.column if panel else None,
        timelines=series,
        sorted_by=within or sorting_column(others, rows.layout.count),
        outcome_sorted=within is not None,
        copies=find_copies(problem),
        variables=variables,
        imputed=imputed,
    )


def _timelines(problem: Problem, clock: Clock | None, panel: Grouping | None) -> list[Timeline]:
    series, outcome = timelines(problem.rows, clock, panel), problem.outcome.expression
    if problem.design.formula.follow_up:  # Such files are often sorted by survival, and are never one series.
        series = [each for each in series if each.columns]
    return [with_likeliest_break(each, outcome, problem.rows) if outcome else each for each in series]


def hash_with_found_columns(problem: Problem, structure: Structure, units: Sequence[Grouping]) -> str:
    """The data's hash, extended over a clock and units that the options did not name.

    A unit counts as the number of its first row, so a copy of the data with other labels still matches.
    """
    found_clock = structure.clock and problem.rows.request.time_key is None
    time = structure.timelines[0].time if found_clock else None
    if time is None and not units:
        return problem.data_hash
    runs = problem.rows.sweep(partial(_hash_found, time, units), "Checking values", len(units) + 1)
    return extended_hash(problem.data_hash, runs)


def _hash_found(time: Expression | None, units: Sequence[Grouping], block: Block) -> Runs:
    values: list[Array] = [each.first_rows[group_codes(each, block)].astype(float) for each in units]
    if time is not None:
        values.append(evaluate(time, block))
    return hash_values(np.array(values), block.first_position)

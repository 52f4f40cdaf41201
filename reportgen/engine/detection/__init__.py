"""Finds the structure of the rows, once, before any claim is judged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.evaluation import evaluate, group_codes
from reportgen.engine.detection.clocks import (
    Clock,
    find_clock,
    find_panel,
    find_places,
    timelines,
    with_likeliest_break,
)
from reportgen.engine.detection.units import (
    DescribedColumn,
    Ranks,
    choose_units,
    describe_columns,
    find_companions,
    sorted_with_outcome,
    sorting_column,
    units_behind_inputs,
)
from reportgen.engine.detection.variables import (
    agree_in_all,
    describe_variables,
    find_copies,
    imputed_values,
    input_holding_time,
    outcome_codings,
)
from reportgen.engine.models.cox import event_indicator
from reportgen.engine.problem import Problem
from reportgen.engine.rows.hashes import Runs, extended_hash, hash_values
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grouping, Structure, Timeline
from reportgen.inputs.examined import FEWEST_UNITS, Examined
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.job import Job
from reportgen.record.model import UnusedColumns


def find_structure(problem: Problem, sample: Rows, examined: Examined, job: Job) -> Structure:
    """--by names the units and --time the clock. --independent says that there is nothing to find."""
    rows, options = problem.rows, job.options
    structure = _in_the_inputs(problem, sample, examined)
    if options.independent:
        return structure

    clock = find_clock(rows, examined)
    clock_columns = clock.columns if clock else ()
    # A clock with a time for each row explains the order. One that repeats says nothing about a sort.
    columns = [each for each in describe_columns(rows, examined) if each.name not in clock_columns]
    outcomes = problem.design.formula.outcome_columns
    labels = [each for each in columns if each.name not in outcomes]  # An outcome's levels are no units.
    panel = find_panel(clock, [each.grouping for each in labels if each.grouping])
    series = _timelines(problem, clock, panel)
    if clock:  # Rows of one period can share a shock, as the rows of one unit do.
        labels += [clock.as_column(each.periods) for each in series if each.periods]
    places = find_places(examined.coordinates, sample, rows)
    ranks, copies = Ranks(columns, outcomes, sample), find_copies(problem)

    groupings = {each.name: each.grouping for each in labels if each.grouping}
    tried = {}
    if not options.by:
        tried = choose_units(labels, ranks, panel, rows.layout.count)
        counts = [len(groupings[name]) for name in tried]
        behind_inputs = units_behind_inputs(structure.variables, sample, rows)
        # An input adds nothing if some column names the same units.
        unnamed = [each for each in behind_inputs if len(each) not in counts]
        if places and len(places.tiles) >= FEWEST_UNITS:
            unnamed.append(places.tiles)
        groupings |= {each.column: each for each in unnamed}
        tried |= dict.fromkeys(each.column for each in unnamed)
    sorted_by, is_no_series = _order(columns, outcomes, examined, rows.layout.count)
    keys = [each.source.text for each in columns]
    copies_agree = copies is not None and agree_in_all(rows, keys, len(copies))
    coordinates = places.columns if places else ()
    unused = job.unused_columns or UnusedColumns(tried, sorted_by, is_no_series, copies_agree)
    return replace(
        structure,
        units=[groupings[name] for name in unused.units if name in groupings],
        unused=unused,
        clock=clock_columns,
        panel=panel.column if panel else None,
        timelines=series,
        places=places,
        copies=copies,
        companions=find_companions(ranks, coordinates, is_weighted=bool(rows.request.weight_columns)),
    )


def _in_the_inputs(problem: Problem, sample: Rows, examined: Examined) -> Structure:
    """What the model's own columns show."""
    variables, outcome = (
        describe_variables(problem.design, sample, problem.design.formula.factors),
        problem.outcome.expression,
    )
    formula, holds_follow_up = problem.design.formula, None
    # A curve in an instrumented input, or a choice of rows by it, would be confounded as it is itself.
    instrumented = {
        name for term in formula.terms if term.name in formula.instrumented for name in term.inputs
    }
    variables = [each for each in variables if instrumented.isdisjoint(each.inputs)]
    numeric = (
        factor
        for term in formula.instruments
        for factor in term.factors
        if factor.kind != "category" and factor.bare_column not in sample.layout.levels
    )
    instruments = describe_variables(problem.design, sample, numeric)
    if formula.follow_up and formula.outcome:
        outcome = event_indicator(formula.outcome, problem.outcome.event, problem.rows)
        if formula.follow_up.start is None:  # An input may rightly follow the time at which its row begins.
            holds_follow_up = input_holding_time(variables, formula.follow_up.stop, outcome, sample)
    return Structure(
        variables=variables,
        instruments=[replace(each, inputs=frozenset(instrumented)) for each in instruments],
        imputed=imputed_values(variables, sample, examined.imputed),
        codings=outcome_codings(variables, outcome, sample, problem.rows) if outcome else (),
        holds_follow_up=holds_follow_up,
    )


def _order(
    columns: Sequence[DescribedColumn], outcomes: Sequence[str], examined: Examined, row_count: int
) -> tuple[str | None, bool]:
    """The column that the file is sorted by, and whether the rows are surely no series.

    They are none if they are sorted by their outcome, or if each has a name.
    """
    for each in columns:
        if each.name in outcomes and (within := sorted_with_outcome(each, columns, row_count)):
            return within, True
    return sorting_column(columns, row_count), examined.rows_have_names


def _timelines(problem: Problem, clock: Clock | None, panel: Grouping | None) -> list[Timeline]:
    series, outcome = timelines(problem.rows, clock, panel), problem.outcome.expression
    if problem.design.formula.follow_up:  # Such files are often sorted by survival, and are never one series.
        series = [each for each in series if each.columns]
    return [with_likeliest_break(each, outcome, problem.rows) if outcome else each for each in series]


def hash_with_found_columns(problem: Problem, structure: Structure, units: Sequence[Grouping]) -> str:
    """The data's hash, extended over a clock, a map and units that the options did not name.

    A unit counts as the number of its first row, so a copy of the data with other labels still matches.
    """
    found_clock = structure.clock and problem.rows.request.time_key is None
    found = [structure.timelines[0].time] if found_clock else []
    found += structure.places.axes if structure.places else ()
    if not found and not units:
        return problem.data_hash
    runs = problem.rows.sweep(partial(_hash_found, found, units), "Checking values", len(units) + len(found))
    return extended_hash(problem.data_hash, runs)


def _hash_found(found: Sequence[Expression], units: Sequence[Grouping], block: Block) -> Runs:
    values: list[Array] = [each.first_rows[group_codes(each, block)].astype(float) for each in units]
    values += [evaluate(each, block) for each in found]
    return hash_values(np.array(values), block.first_position)

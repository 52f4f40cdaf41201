"""Reads a second sample, compares its inputs with the fitted rows', and refits on it if it can."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.loading import ChosenKind
from reportgen.engine.passes.histograms import bin_edges, histograms
from reportgen.engine.passes.new_rows import extrapolation
from reportgen.engine.problem import Outcome, Problem, on_other_rows
from reportgen.engine.rows.census import Census, take_census
from reportgen.engine.rows.parts import MISSING
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.second_sample import SampleRefit, SecondSample
from reportgen.errors import ReportgenError
from reportgen.inputs.job import read
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Labels, Part, Role, Table, Values, Wanted
from reportgen.inputs.terms import Formula

Levels = Mapping[str, Mapping[str, int]]


def second_sample(kind: ChosenKind, problem: Problem, sample: Rows, table: Table) -> SecondSample:
    """`sample` is enough of the fitted rows to cut each input into tenths."""
    rows, formula = problem.rows, problem.design.formula
    keys = rows.request.keys_of(Formula(None, formula.terms))
    request = Request(_as_fitted(rows, keys), keys)
    try:
        census = take_census(read(table, request), request, rows.runner, rows.layout.levels)
        placed = extrapolation(problem, census.rows)
    except ReportgenError as error:
        raise ReportgenError(f"In the new data: {error}") from error

    refit, refit_error, new_rows = None, None, census.rows
    if formula.outcome and all(table.find(name) for name in formula.outcome_columns):
        try:
            complete = _complete_rows(kind, problem, table)
            refit = _refit(kind, problem, complete)
            new_rows = complete.rows if rows.request.freq_weights else new_rows
        except ReportgenError as error:  # The inputs can still be compared.
            refit_error = error

    geometry = refit.model.geometry if refit else None
    if geometry is None and not formula.absorbed:
        inputs_alone = replace(
            problem, variables=replace(problem.variables, outcome=None, offset=None), outcome=Outcome(None)
        )
        geometry = on_other_rows(inputs_alone, census.rows).geometry
    edges, counted = bin_edges(sample, keys), bool(new_rows.request.freq_weights)
    then, now = (histograms(each, keys, edges, counted) for each in (rows, new_rows))
    return SecondSample(census.count, placed, then, now, geometry, refit, refit_error)


def _as_fitted(rows: Rows, keys: tuple[str, ...]) -> dict[str, Wanted]:
    """Each column in the role that it had in the fit."""
    return {
        key: Wanted(rows.request.name(key), Role.CATEGORY if key in rows.layout.levels else Role.NUMBER)
        for key in keys
    }


def _complete_rows(kind: ChosenKind, problem: Problem, table: Table) -> Census:
    """The new rows that have all that the fit needs, and no level for which it has no coefficient."""
    rows, formula = problem.rows, problem.design.formula
    fitted = rows.request
    request = Request(_as_fitted(rows, fitted.required), fitted.required, fitted.weights, fitted.freq_weights)
    # Clusters and random or absorbed effects may have levels of their own.
    coded = fitted.keys_of(Formula(formula.outcome, formula.terms))
    levels = {key: rows.layout.levels[key] for key in coded if key in rows.layout.levels}
    data = read(table, request)
    data = replace(data, parts=[_WithKnownLevels(part, levels) for part in data.parts])
    census = kind.informative_rows(formula, take_census(data, request, rows.runner))
    layout = census.rows.layout
    return replace(
        census, rows=replace(census.rows, layout=replace(layout, levels={**layout.levels, **levels}))
    )


def _refit(kind: ChosenKind, problem: Problem, census: Census) -> SampleRefit:
    moved = on_other_rows(problem, census.rows)
    return SampleRefit(kind.fit(moved), census.count, moved.data_hash)


@dataclass(frozen=True)
class _WithKnownLevels:
    """A part in which any other level is a gap."""

    part: Part
    levels: Levels

    def load(self) -> Mapping[str, Values]:
        columns = dict(self.part.load())
        for key, known in self.levels.items():
            labels = columns[key]
            assert isinstance(labels, Labels)
            is_known = np.array([*(level in known for level in labels.levels), False])
            columns[key] = Labels(np.where(is_known[labels.codes], labels.codes, MISSING), labels.levels)
        return columns

"""A job's model, coded and ready to fit, and a second sample beside it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256

import numpy as np

from reportgen.engine.design.categories import without_private_levels
from reportgen.engine.design.design import Design
from reportgen.engine.design.slopes import Slopes
from reportgen.engine.detection import find_structure, hash_with_found_columns
from reportgen.engine.diagnostics.accuracy import accuracy
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.diagnostics.profiles import compare_values
from reportgen.engine.diagnostics.tabulation import bin_edges, extrapolation, histograms
from reportgen.engine.loading import ChosenModel, choose_model, diagnostics_for, load_rows
from reportgen.engine.model import (
    DiagnosticsWanted,
    FittedModel,
    NoConvergence,
    SampleRefit,
    SecondSample,
    Unavailable,
)
from reportgen.engine.models.base import Model, level_codes
from reportgen.engine.models.covariance_only import CovarianceOnly
from reportgen.engine.models.pooled import PooledModel
from reportgen.engine.problem import Outcome, Problem, on_other_rows, on_some_rows
from reportgen.engine.rows.census import Census, labels_as_read, take_census
from reportgen.engine.rows.ordering import gather, rearranged, thinned
from reportgen.engine.rows.runner import Runner, Threads
from reportgen.engine.rows.sweep import MISSING, ROW_NUMBER, Rows
from reportgen.engine.structure import Grouping, InputComparisons, Structure
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.job import CovarianceAlone, Job, read
from reportgen.inputs.request import Request
from reportgen.inputs.tables.base import Labels, Part, Role, Table, Values, Wanted
from reportgen.record.base import FALLING_LINKS
from reportgen.record.model import DataNotes, RowCount

# Reads a second sample, compares its inputs with the fitted rows', and refits on it if it can.

MOST_IMPUTATIONS = 200

Levels = Mapping[str, Mapping[str, int]]


def second_sample(kind: ChosenModel, problem: Problem, sample: Rows, table: Table) -> SecondSample:
    """`sample` is enough of the fitted rows to cut each input into tenths."""
    rows, formula = problem.rows, problem.design.formula
    keys = rows.request.keys_of(Formula(None, formula.terms))
    request = Request(_as_fitted(rows, keys), keys)
    try:
        census = take_census(read(table, request), request, rows.runner, rows.layout.levels)
        placed = extrapolation(problem, census.rows)
    except ReportgenError as error:
        raise ReportgenError(f"In the new data: {error}") from error

    refit, refit_error, accuracy_at, new_rows = None, None, None, census.rows
    if formula.outcome and all(table.find(name) for name in formula.outcome_columns):
        try:
            complete = _complete_rows(kind, problem, table)
            if not (formula.absorbed or formula.follow_up or kind.options.family == "ordinal"):
                family = kind.options.family
                link = kind.options.link or ("identity" if family == "gaussian" else "log")
                accuracy_at = partial(accuracy, problem.variables, family, link, (rows, complete.rows))
            refit = _refit(kind, problem, complete)
            new_rows = complete.rows if rows.request.freq_weights else new_rows
        except ReportgenError as error:  # The inputs can still be compared.
            refit_error = error

    design_qr = refit.model.design_qr if refit else None
    if design_qr is None and not formula.absorbed:
        inputs_alone = replace(
            problem, variables=replace(problem.variables, outcome=None, offset=None), outcome=Outcome(None)
        )
        design_qr = on_other_rows(inputs_alone, census.rows).design_qr
    edges, counted = bin_edges(sample, keys), bool(new_rows.request.freq_weights)
    then, now = (histograms(each, keys, edges, counted) for each in (rows, new_rows))
    return SecondSample(census.count, placed, then, now, design_qr, refit, refit_error, accuracy_at)


def _as_fitted(rows: Rows, keys: tuple[str, ...]) -> dict[str, Wanted]:
    """Each column in the role that it had in the fit."""
    return {
        key: Wanted(rows.request.name(key), Role.CATEGORY if key in rows.layout.levels else Role.NUMBER)
        for key in keys
    }


def _complete_rows(kind: ChosenModel, problem: Problem, table: Table) -> Census:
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
    layout = replace(census.rows.layout, levels={**census.rows.layout.levels, **levels})
    # The census has coded the levels in the new data's own order.
    places = [replace(each, recodings={}) for each in census.rows.places]
    return replace(census, rows=replace(census.rows, layout=layout, places=places))


def _refit(kind: ChosenModel, problem: Problem, census: Census) -> SampleRefit:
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


# A job's model, coded and ready to fit. It rests on rows, or on coefficients and a covariance alone.


class Prepared(ABC):
    """What the steps of an audit need of a model before it is fitted, and of its data afterwards."""

    job: Job  # As the record may show it.
    design: Design
    family: str
    is_reversed: bool  # Whether a positive coefficient lowers the outcome.
    slopes: Slopes
    wanted: DiagnosticsWanted
    count: RowCount
    notes: DataNotes
    data_hash: str  # Of the columns that the job names.

    @abstractmethod
    def fit(self) -> FittedModel:
        """The fitted model."""

    @abstractmethod
    def second_sample(self, table: Table) -> SecondSample:
        """How the rows that the model will be used on compare with the fitted ones."""

    def find_structure(self) -> Structure:
        """The rows' units, clock and copies."""
        return Structure()

    def fit_baseline(self, audited: FittedModel, formula: Formula) -> tuple[FittedModel | None, int]:
        """Another formula's fit, and how many audited rows it lacks. If it lacks any, it has no fit."""
        raise Unavailable

    def compare_values(self, inputs: Mapping[str, Sequence[int]]) -> list[InputComparisons]:
        """For each of these inputs, with its terms: values or levels at which to show its fitted effect."""
        return []

    def hash_with_found_columns(self, structure: Structure, units: Sequence[Grouping]) -> str:
        """The data's hash, extended over a clock and units that the options did not name."""
        return self.data_hash


def prepare_job(job: Job, runner: Runner) -> Prepared:
    """Reads any rows and codes the formula. What is wrong with the options is refused before any fitting."""
    if job.handover.alone:
        return OnCovariance(job, job.handover.alone)
    return OnImputations(job, runner) if job.options.imputation else OnRows(job, runner)


class OnRows(Prepared):
    """A formula on a table, which one of the kinds fits."""

    def __init__(self, job: Job, runner: Runner) -> None:
        self.kind = choose_model(job)
        self.loaded = load_rows(job, runner)
        self.job = job = without_private_levels(job, self.loaded.categories)
        self.problem = self.kind.prepare(job.formula, self.loaded)
        self.design, self.family = self.problem.design, self.kind.options.family
        self.is_reversed = self.kind.options.link in FALLING_LINKS
        self.slopes = Slopes(self.design, self.loaded.sample)
        self.wanted = diagnostics_for(job, self.problem)
        self.count, self.notes = self.loaded.census.count, self.loaded.notes
        self.data_hash = self.problem.data_hash

    def fit(self) -> FittedModel:
        return self.kind.fit(self.problem)

    def second_sample(self, table: Table) -> SecondSample:
        return second_sample(self.kind, self.problem, self.loaded.sample, table)

    def find_structure(self) -> Structure:
        return find_structure(self.problem, self.loaded.sample, self.loaded.examined, self.job)

    def fit_baseline(self, audited: FittedModel, formula: Formula) -> tuple[FittedModel | None, int]:
        assert isinstance(audited, Model)
        gaps = self.loaded.gaps_in(formula)
        if gaps:
            return None, gaps
        return audited.fit_baseline(self.kind.prepare(formula, self.loaded)), 0

    def compare_values(self, inputs: Mapping[str, Sequence[int]]) -> list[InputComparisons]:
        return compare_values(self.design, self.problem.rows, self.loaded.sample, inputs)

    def hash_with_found_columns(self, structure: Structure, units: Sequence[Grouping]) -> str:
        return hash_with_found_columns(self.problem, structure, units)


class OnImputations(OnRows):
    """Stacked imputations. They share one coding, and the first shows what the rows are."""

    def __init__(self, job: Job, runner: Runner) -> None:
        super().__init__(job, runner)
        assert job.options.imputation
        stack, name = self.problem, job.options.imputation
        sets = _imputations(stack.rows, name)
        self._problems = [on_other_rows(stack, each) for each in sets]
        self.problem = replace(self._problems[0], data_hash=stack.data_hash)
        self.loaded = replace(self.loaded, sample=thinned(sets[0], self.loaded.sample.layout.count))
        self.wanted = diagnostics_for(self.job, self.problem)
        as_read = labels_as_read(stack.rows, [name])
        original, given = as_read.pop(("0",), 0), max(as_read.values())
        if original > given:
            raise ReportgenError(
                f"In '{name}', the data before imputing have {original:,} rows, and each imputation has only"
                f" {given:,}. Stack whole data sets. In Stata, run: mi convert flong"
            )
        used, dropped = sets[0].layout.count, given - sets[0].layout.count
        self.count = RowCount(
            used, dropped, sets[0].observations, {"some value": dropped} if dropped else {}, 0
        )

    def fit(self) -> FittedModel:
        models = [self.kind.fit(each) for each in self._problems]
        return PooledModel(models, self._fit_complete_rows) if len(models) > 1 else models[0]

    def _fit_complete_rows(self) -> Model:
        """Those that are the same in every imputation."""
        keys = [key for key in self.problem.rows.request.required if key != self.job.options.imputation]
        first, *others = (gather(each.rows, "Finding the complete rows") for each in self._problems)
        is_same = [np.concatenate(first[key]) == np.concatenate(each[key]) for key in keys for each in others]
        kept = np.logical_and.reduce(is_same)
        if kept.sum() <= self.design.width:
            raise NoConvergence("Too few rows are complete.")
        return self.kind.fit(on_some_rows(self._problems[0], kept))

    def fit_baseline(self, audited: FittedModel, formula: Formula) -> tuple[FittedModel | None, int]:
        if not isinstance(audited, PooledModel) or self.loaded.gaps_in(formula):
            return (
                super().fit_baseline(audited, formula)
                if isinstance(audited, Model)
                else (None, self.loaded.gaps_in(formula))
            )
        stack = self.kind.prepare(formula, self.loaded)
        return PooledModel(
            [each.fit_baseline(on_other_rows(stack, each.problem.rows)) for each in audited.models]
        ), 0


def _imputations(stack: Rows, name: str) -> list[Rows]:
    """Each has its rows numbered as the first has. Set 0, which is the data before imputing, was dropped."""
    levels = stack.levels(name)
    sizes = np.bincount(level_codes(stack, [name]))
    if len(levels) > MOST_IMPUTATIONS:
        raise ReportgenError(
            f"'{name}' has {len(levels):,} values, and there may be {MOST_IMPUTATIONS} imputations."
        )
    if sizes.min() != sizes.max():
        raise ReportgenError(
            f"The imputations in '{name}' are of unequal size: number {levels[sizes.argmin()]} has"
            f" {sizes.min():,} usable rows, and number {levels[sizes.argmax()]} has {sizes.max():,}. Stack"
            " whole data sets, as mice's complete(action = \"long\") and Stata's flong style do."
        )
    whole = {key: np.concatenate(pieces) for key, pieces in gather(stack, "Splitting imputations").items()}
    sets = list(rows_by_code(whole[stack.request.label_key(name)]).values())
    found = []
    for own in sets:
        gathered = {key: [values[sets[0] if key == ROW_NUMBER else own]] for key, values in whole.items()}
        counts = gathered[stack.request.freq_weights][0].sum() if stack.request.freq_weights else len(own)
        found.append(
            replace(rearranged(stack, gathered, slice(None)), observations=round(counts), runner=Threads())
        )
    return found


class OnCovariance(Prepared):
    """Coefficients and their covariance, which stand as the data too."""

    def __init__(self, job: Job, given: CovarianceAlone) -> None:
        self.job, self._given, self._model = job, given, CovarianceOnly(given, job.formula)
        self.design, self.family = self._model.design, self._model.scale.distribution.lower()
        self.is_reversed = self._model.scale.reversed
        self.slopes, self.wanted = Slopes(self.design, None), DiagnosticsWanted()
        self.count = RowCount(given.observations, 0, given.observations, {}, 0)
        self.notes = DataNotes(job.handover.notes, {}, 0, 0)
        # A covariance that was rebuilt from an object's parts may differ between machines in its last digits.
        figures = [f"{figure:.7g}" for figure in (*given.estimates, *given.matrix.diagonal())]
        self.data_hash = "sha256:" + sha256("\n".join([*given.names, *figures]).encode()).hexdigest()

    def fit(self) -> FittedModel:
        return self._model

    def second_sample(self, table: Table) -> SecondSample:
        raise ReportgenError(
            f"--new-data needs the fitted rows, and there are none, because {self._given.reason}."
        )

"""A job's model, coded and ready to fit. It rests on rows, or on coefficients and a covariance alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from hashlib import sha256

from reportgen.engine.comparisons import InputComparisons
from reportgen.engine.design.design import Design
from reportgen.engine.design.private_levels import without_private_levels
from reportgen.engine.design.slopes import Slopes
from reportgen.engine.finding import find_structure, hash_with_found_columns
from reportgen.engine.kinds.base import Kind
from reportgen.engine.kinds.covariance_only import CovarianceOnly
from reportgen.engine.loading import choose_kind, diagnostics_for, load_rows
from reportgen.engine.model import DiagnosticsWanted, FittedModel, Unavailable
from reportgen.engine.new_data import second_sample
from reportgen.engine.passes.profiles import compare_values
from reportgen.engine.rows.runner import Runner
from reportgen.engine.second_sample import SecondSample
from reportgen.engine.structure import Grouping, Structure
from reportgen.errors import ReportgenError
from reportgen.inputs.job import Job
from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.inputs.tables.base import Table
from reportgen.inputs.terms import Formula
from reportgen.record.model import DataNotes, RowCount
from reportgen.record.scale import FALLING_LINKS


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
    return OnCovariance(job, job.handover.alone) if job.handover.alone else OnRows(job, runner)


class OnRows(Prepared):
    """A formula on a table, which one of the kinds fits."""

    def __init__(self, job: Job, runner: Runner) -> None:
        self.kind = choose_kind(job)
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
        assert isinstance(audited, Kind)
        gaps = self.loaded.gaps_in(formula)
        if gaps:
            return None, gaps
        return audited.fit_baseline(self.kind.prepare(formula, self.loaded)), 0

    def compare_values(self, inputs: Mapping[str, Sequence[int]]) -> list[InputComparisons]:
        return compare_values(self.design, self.problem.rows, self.loaded.sample, inputs)

    def hash_with_found_columns(self, structure: Structure, units: Sequence[Grouping]) -> str:
        return hash_with_found_columns(self.problem, structure, units)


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

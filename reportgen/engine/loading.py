"""From a job to its audited rows, and from those to fitted models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.engine.design.categories import categories_of
from reportgen.engine.design.design import Category
from reportgen.engine.design.one_input import find_one_input
from reportgen.engine.model import DiagnosticsWanted
from reportgen.engine.models import model_class_for
from reportgen.engine.models.base import Model, ModelOptions
from reportgen.engine.problem import Problem, prepare
from reportgen.engine.rows.census import Census, take_census, without_uninformative
from reportgen.engine.rows.ordering import in_time_order, on_this_machine, thinned
from reportgen.engine.rows.runner import Runner
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.examined import Examined, columns_to_examine, without_unread
from reportgen.inputs.formula.terms import SPECIAL_PARTS, Formula
from reportgen.inputs.job import Job, read
from reportgen.phrases import counted
from reportgen.record.model import DataNotes
from reportgen.tuning import keep_freed_memory

MAX_BY_LEVELS = 1_000
MAX_BY_CELLS = 50_000_000  # Levels × columns²: each level has its own information matrix.
SAMPLE_CELLS, FEWEST_SAMPLED = 500_000, 2_000
MIN_ROWS_FOR_TENTHS = 20  # With fewer, a tenth is a row or two, which leaving out single rows covers.
_OPTION_GOES_WITH = {
    "levels": "--family ordinal",
    "ties": "a Cox model",
    "likelihood": "a linear mixed model",
    "correlation": "least squares or a GLM",
}


@dataclass(frozen=True)
class LoadedRows:
    """A job's rows, in the order in which they are audited."""

    rows: Rows
    sample: Rows  # Enough of them to place knots by, and to recognise stored squares and logs.
    census: Census
    examined: Examined
    categories: Mapping[str, Category]
    notes: DataNotes

    def gaps_in(self, formula: Formula) -> int:
        """The most audited rows that any one of another formula's columns lacks."""
        return max(self.census.gaps.get(key, 0) for key in self.rows.request.keys_of(formula))


def load_rows(job: Job, runner: Runner) -> LoadedRows:
    """Reads the columns that the job names, drops the incomplete rows, and sorts the rest by any --time."""
    keep_freed_memory()
    examined, options = columns_to_examine(job), job.options
    request = examined.request
    data = read(job.table, request)
    census = take_census(data, request, runner)
    if options.imputation and "0" in census.rows.levels(options.imputation):
        census = _without_set_0(census, options.imputation)
    census = choose_model(job).informative_rows(job.formula, census)
    rows, order_note = _ordered(census, one_series=job.covariance.kind == "HAC")
    decisions = [*data.notes, *job.handover.notes]
    if order_note:
        decisions.append(order_note)
    for term in job.formula.terms:
        dates = [name for name in term.inputs if name in rows.columns and rows.columns[name].kind == "date"]
        decisions += [f"{name} holds dates, which the model counts in days." for name in dates]
    to_show = {job.table.find(name) for name in options.show_levels}
    shown = [each.name for each in request.wanted.values() if job.table.find(each.name) in to_show]
    chosen = [each.name for each in request.wanted.values() if job.table.find(each.name) in job.chosen]
    categories = categories_of(census, shown, chosen)
    printed = {name for term in job.formula.terms for name in term.inputs} | {options.by}
    numbered = [name for name, each in categories.items() if name in printed and each.shown != each.levels]
    for name in numbered:
        why = "identifies people" if categories[name].are_people else "could hold people’s names"
        decisions.append(f"{name} {why}, so its levels are numbered.")
    if examined.left_unread:
        unread = counted(examined.left_unread, "unused column")
        decisions.append(f"The table is so wide that the search for units passed over {unread}.")
    notes = DataNotes(
        decisions=tuple(dict.fromkeys(decisions)),
        anonymous=tuple(numbered),
        columns_left_out=job.left_out,
        by_gaps=census.gaps.get(request.label_key(options.by), 0) if options.by else 0,
        time_gaps=census.gaps.get(request.time_key, 0) if request.time_key else 0,
        numbered=tuple(name for name in numbered if name in chosen),
    )
    sample = thinned(rows, max(SAMPLE_CELLS // len(rows.columns), FEWEST_SAMPLED))
    return LoadedRows(rows, sample, census, without_unread(examined, list(data.columns)), categories, notes)


def _without_set_0(census: Census, name: str) -> Census:
    """That is the data as they were before they were imputed."""
    rows = on_this_machine(census.rows)
    original = np.flatnonzero(rows.gathered(lambda block: block.has_level(name, "0")))
    if len(original) == rows.layout.count:
        raise ReportgenError(
            f"'{name}' is 0 in every usable row, so there are no imputations. Remove that column."
        )
    return without_uninformative(replace(census, rows=rows), {"not imputed": original})


def _ordered(census: Census, one_series: bool) -> tuple[Rows, str | None]:
    rows, key = census.rows, census.rows.request.time_key
    if key is None:
        return rows, None
    if not census.gaps.get(key):
        return in_time_order(rows, one_series)
    if one_series:
        raise ReportgenError(
            f"HAC errors need every row's place in time, and '{rows.request.name(key)}' is missing in"
            f" {census.gaps[key]:,} of the audited rows. Fill it in, or leave out --time to use the file's"
            " order."
        )
    return rows.asking(replace(rows.request, time_key=None)), None


@dataclass(frozen=True)
class ChosenModel:
    """The kind of model that a job asks for, with its options."""

    kind: type[Model]
    options: ModelOptions

    def check_parts(self, formula: Formula) -> None:
        """Refuses a formula with a part that this kind would ignore."""
        ignored = formula.special_parts - self.kind.special_parts
        if ignored:
            names, beside = (
                " and ".join(name for part, name in SPECIAL_PARTS.items() if part in parts)
                for parts in (ignored, formula.special_parts - ignored)
            )
            model = f"a model with {beside}" if beside else f"this {self.options.family} model"
            others = (
                " They go with gaussian, binomial and poisson, on the default link."
                if "random" in ignored and not beside
                else ""
            )
            raise ReportgenError(
                f"'{formula}' cannot be audited: {model} cannot have {names}.{others}"
                " Leave that part out, or enter the groups as an input with C(...)."
            )

    def informative_rows(self, formula: Formula, census: Census) -> Census:
        """The census without the rows that this kind can learn nothing from."""
        if self.kind.in_memory:
            census = replace(census, rows=on_this_machine(census.rows))
        dropped = self.kind.uninformative_rows(formula, census.rows, self.options)
        return without_uninformative(census, dropped) if dropped else census

    def prepare(self, formula: Formula, loaded: LoadedRows) -> Problem:
        self.check_parts(formula)
        outcome = self.kind.read_outcome(formula, loaded.rows, self.options)
        return prepare(
            find_one_input(formula, loaded.rows, loaded.sample), loaded.rows, loaded.categories, outcome
        )

    def fit(self, problem: Problem) -> Model:
        return self.kind(problem, self.options)


def choose_model(job: Job) -> ChosenModel:
    options = ModelOptions(
        job.options.family,
        job.options.link,
        job.covariance,
        job.handover.errors,
        job.handover.source is not None,
        job.options.levels,
        job.options.ties,
        job.options.likelihood,
        job.options.correlation,
    )
    kind = model_class_for(job.formula, options)
    if job.formula.outcome is None:  # A screen measures the inputs alone, whatever model is to follow.
        options = ModelOptions(covariance=job.covariance)
        kind = model_class_for(job.formula, options)
    if options.family.partition(":")[0] not in kind.families:  # The formula chose the kind, as Surv() does.
        options = replace(options, family=kind.families[0])
    for name, model in _OPTION_GOES_WITH.items():
        if getattr(options, name) and name not in kind.own_options:
            raise ReportgenError(
                f"--{name} goes with {model}, and this is a {options.family} model. Leave it out."
            )
    if options.covariance.kind == "survey" and (
        job.formula.special_parts or options.correlation or not kind.takes_survey
    ):
        raise ReportgenError(
            "A survey's design goes with least squares or a GLM. For this model, give its weights as"
            " --weights and its PSUs as --cov cluster:COLUMN, which passes over the strata."
        )
    chosen = ChosenModel(kind, options)
    chosen.check_parts(job.formula)
    return chosen


def diagnostics_for(job: Job, problem: Problem) -> DiagnosticsWanted:
    """With no --by, clusters are the groups, because a few that carry an effect fool clustered errors."""
    rows, by, cluster = problem.rows, job.options.by, job.covariance.column
    most = min(MAX_BY_LEVELS, MAX_BY_CELLS // problem.design.width**2)
    if by and not 0 < len(rows.levels(by)) <= most:
        raise ReportgenError(
            f"--by '{by}' has {len(rows.levels(by)):,} levels among the audited rows, and this model allows 1"
            f" to {most:,}. Use coarser groups or, for many small ones, --cov cluster:{by}."
        )
    groups = by
    if not by and cluster and len(rows.levels(cluster)) <= most:
        groups = cluster
    return DiagnosticsWanted(
        tenths=rows.layout.count >= MIN_ROWS_FOR_TENTHS, groups=groups, groups_alone=bool(by)
    )

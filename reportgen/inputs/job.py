"""An audit's inputs, resolved against the table's header and checked before any row is read."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.binomial_counts import BinomialCounts, TableWithTrials
from reportgen.inputs.expressions import Expression, column, parse_expression
from reportgen.inputs.formula import MAX_TERMS, parse_formula
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance, Request, request_for
from reportgen.inputs.settings import check_one_model
from reportgen.inputs.tables.base import Data, InputChoice, Reading, Table
from reportgen.inputs.terms import Formula, additive
from reportgen.record.model import UnusedColumns
from reportgen.record.options import Options


@dataclass(frozen=True)
class Fallback:
    """For a fitted object whose refit fails: how to tell whose fault that is, and what to audit instead."""

    bare: Callable[[], "Job"]  # The refit without the user's options, on the object's own rows if it has any.
    without_rows: Callable[[str], "Job"]  # The audit of its covariance, given the reason for that.
    rows_are_right: bool  # Whether the rows of `bare` cannot be to blame.
    at_optimum: bool  # Whether its coefficients cannot be either.


@dataclass(frozen=True)
class Job:
    """What is to be audited: a model on a table, with the options and all else that came with it."""

    table: Table
    formula: Formula
    options: Options
    handover: Handover = field(default_factory=Handover)
    left_out: dict[str, str] = field(default_factory=dict)  # Columns that were not taken as inputs, and why.
    chosen: frozenset[str] = frozenset()  # The headers of the inputs that the audit took without being told.
    fallback: Fallback | None = None
    # Set for a report's embedded data, which lack most of the unused columns that its audit tried.
    unused_columns: UnusedColumns | None = None

    @cached_property
    def covariance(self) -> Covariance:
        """How the standard errors are to be estimated."""
        return Covariance.parse(self.options.cov)

    def baselines(self) -> list[Formula]:
        """The models to compare with. Each has the audited outcome and absorbed effects.

        It also takes the audited offset, strata and random effects, unless it states its own.
        """
        return [self._baseline(text) for text in self.options.baselines]

    def _baseline(self, text: str) -> Formula:
        audited = self.formula

        def other_columns(named: Collection[str]) -> tuple[str, ...]:
            taken = (*named, *audited.outcome_columns, *audited.grouping_columns)
            return _choose_inputs(self.table, self.options, audited.offset, taken).inputs

        baseline = parse_formula(text if "~" in text else f"~ {text}", other_columns, self.table.find)
        same_outcome = (baseline.outcome, baseline.follow_up) == (audited.outcome, audited.follow_up)
        if baseline.outcome and not same_outcome:
            raise ReportgenError(
                f"The baseline '{text}' has another outcome than the audited model, so the two fits "
                "cannot be compared. Give it the same outcome."
            )
        if baseline.absorbed and set(baseline.absorbed) != set(audited.absorbed):
            raise ReportgenError(
                f"The baseline '{text}' absorbs other effects than the audited model. Fits are compared "
                "within the same effects, so leave out its '|' and what follows."
            )
        return replace(
            baseline,
            outcome=audited.outcome,
            follow_up=audited.follow_up,
            offset=baseline.offset or audited.offset,
            absorbed=audited.absorbed,
            random=baseline.random or audited.random,
            strata=baseline.strata or audited.strata,
        )

    def request(self) -> Request:
        """The columns that the audit needs, each with its role."""
        return request_for(self.formula, self.baselines(), self.options)


def reading_of(options: Options) -> Reading:
    """Those of the options that settle how a file is read."""
    return Reading(options.sheet, options.encoding, options.decimal, options.date_order)


def check_columns(table: Table, names: Iterable[str]) -> None:
    """Refuses the first name that is not one of the table's columns."""
    for name in names:
        if table.find(name) is None:
            raise ReportgenError(f"The data have no column '{name}'. {suggestion(name, table.names)}")


def read(table: Table, request: Request) -> Data:
    """The requested columns of the table."""
    check_columns(table, (each.name for each in request.wanted.values()))
    return table.read({**request.wanted, **request.examined})


def job_for(table: Table, options: Options) -> Job:
    """The job that the options describe for a table."""
    check_one_model(options)
    offset = _offset(options.offset, table) if options.offset else None
    choice = InputChoice((), {})

    def other_columns(in_formula: Collection[str]) -> tuple[str, ...]:
        nonlocal choice
        choice = _choose_inputs(table, options, offset, in_formula)
        return choice.inputs

    if options.formula:
        formula = parse_formula(options.formula, other_columns, table.find)
    else:
        by_header = {table.find(name) or name: name for name in options.inputs}
        formula = additive(options.outcome, by_header.values() or other_columns([str(options.outcome)]))
    if offset and formula.offset:
        raise ReportgenError("The offset is given twice, in the formula and as --offset. Keep one.")
    formula = replace(formula, offset=offset or formula.offset)
    job = Job(table, formula, options, left_out=dict(choice.left_out), chosen=frozenset(choice.inputs))
    if isinstance(formula.outcome, BinomialCounts):
        job = _weighted_by_trials(job, formula.outcome)
    check(job)
    return job


def _choose_inputs(
    table: Table, options: Options, offset: Expression | None, in_formula: Collection[str]
) -> InputChoice:
    """The usable columns that have no other role."""
    clusters = Covariance.parse(options.cov).columns
    roles = (options.weights, options.freq_weights, options.by, options.time, *clusters)
    taken = [*filter(None, roles), *(offset.columns() if offset else ()), *in_formula]
    check_columns(table, taken)
    return table.choose_inputs([str(table.find(name)) for name in taken])


def _offset(text: str, table: Table) -> Expression:
    if table.find(text) or "(" not in text:
        return column(text)
    offset = parse_expression(text, "offset")
    if not offset.columns():
        raise ReportgenError(f"The offset '{text}' names no column. {suggestion(text, table.names)}")
    return offset


def _weighted_by_trials(job: Job, counts: BinomialCounts) -> Job:
    options = job.options
    if options.family not in ("binomial", "quasibinomial"):
        raise ReportgenError(
            f"{counts.code()} counts successes and failures, so it needs --family binomial. For several "
            "outcomes, audit one model for each."
        )
    if options.weights not in (None, counts.trials_column):  # A stored report's options name the trials.
        raise ReportgenError(
            f"{counts.code()} already weights each row by its trials, so leave out --weights. If a row "
            "stands for several like it, use --freq-weights."
        )
    weighted = msgspec.structs.replace(options, weights=counts.trials_column)
    return replace(job, table=TableWithTrials(job.table, counts), options=weighted)


def check(job: Job) -> None:
    """Refuses a model with no inputs or too many, and options that cannot go together."""
    formula = job.formula
    if not formula.terms:
        raise ReportgenError(
            "The model has no inputs, so there is nothing to audit. Name them with --inputs a,b."
        )
    if len(formula.terms) > MAX_TERMS:
        raise ReportgenError(
            f"The model has {len(formula.terms):,} inputs, and the limit is {MAX_TERMS:,}. Use fewer."
        )
    if formula.outcome is None:
        _check_nothing_needs_a_fit(job)
    elif formula.outcome.operation == "column":
        _check_is_no_input(formula.outcome.text, job)
    if job.options.freq_weights and job.covariance.kind == "HAC":
        raise ReportgenError(
            "HAC errors need one row for each period, so they cannot go with --freq-weights."
        )


def _check_nothing_needs_a_fit(job: Job) -> None:
    given = {
        "--claim": job.options.claims,
        "--baseline": job.options.baselines,
        "--reported": job.handover.reported,
    }
    for option, value in given.items():
        if value:
            raise ReportgenError(
                f"{option} needs a fitted model. Name the outcome with --outcome or --formula."
            )


def _check_is_no_input(outcome: str, job: Job) -> None:
    header = job.table.find(outcome)
    inputs = {job.table.find(factor.bare_column) for factor in job.formula.factors if factor.bare_column}
    if header and header in inputs:
        raise ReportgenError(f"'{outcome}' is both the outcome and an input. Remove it from the inputs.")

"""An audit's inputs, resolved against the table's header and checked before any row is read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.expressions import Expression, column, parse_expression
from reportgen.inputs.formula import MAX_TERMS, parse_formula
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance, Request, request_for
from reportgen.inputs.settings import check_one_model
from reportgen.inputs.tables.base import Data, InputChoice, Reading, Table
from reportgen.inputs.terms import Formula, additive
from reportgen.record.options import Options


@dataclass(frozen=True)
class Job:
    table: Table
    formula: Formula
    options: Options
    handover: Handover = field(default_factory=Handover)
    left_out: dict[str, str] = field(default_factory=dict)  # Columns that were not taken as inputs, and why.

    def baselines(self) -> list[Formula]:
        def other_columns(_: Collection[str]) -> tuple[str, ...]:
            used = [*(self.formula.outcome.columns() if self.formula.outcome else ())]
            return choose_inputs(self.table, self.options, self.formula.offset, used).inputs

        formulas = []
        for text in self.options.baselines:
            baseline = parse_formula(text if "~" in text else f"~ {text}", other_columns, self.table.find)
            if baseline.outcome not in (None, self.formula.outcome):
                raise ReportgenError(
                    f"The baseline '{text}' has another outcome than the audited model, so the two fits "
                    "cannot be compared. Give it the same outcome."
                )
            formulas.append(
                replace(baseline, outcome=self.formula.outcome, offset=baseline.offset or self.formula.offset)
            )
        return formulas

    def request(self) -> Request:
        return request_for(self.formula, self.baselines(), self.options)


def reading_of(options: Options) -> Reading:
    return Reading(options.sheet, options.encoding, options.decimal, options.date_order)


def check_columns(table: Table, names: Iterable[str]) -> None:
    for name in names:
        if table.find(name) is None:
            raise ReportgenError(f"The data have no column '{name}'. {suggestion(name, table.names)}")


def read(table: Table, request: Request) -> Data:
    check_columns(table, (name for name, _ in request.wanted.values()))
    return table.read({key: role for key, (_, role) in request.wanted.items()})


def choose_inputs(
    table: Table, options: Options, offset: Expression | None, outcome: Collection[str]
) -> InputChoice:
    """The usable columns that have no other role."""
    roles = (
        options.weights,
        options.freq_weights,
        options.by,
        options.time,
        Covariance.parse(options.cov).column,
    )
    taken = [*filter(None, roles), *(offset.columns() if offset else ()), *outcome]
    check_columns(table, taken)
    return table.choose_inputs([str(table.find(name)) for name in taken])


def job_for(table: Table, options: Options) -> Job:
    """The job that the options describe for a table."""
    check_one_model(options)
    offset = None
    if options.offset:
        offset = column(options.offset) if table.find(options.offset) else _offset(options.offset, table)
    left_out: dict[str, str] = {}

    def other_columns(outcome: Collection[str]) -> tuple[str, ...]:
        choice = choose_inputs(table, options, offset, outcome)
        left_out.update(choice.left_out)
        return choice.inputs

    if options.formula:
        formula = parse_formula(options.formula, other_columns, table.find)
    else:
        inputs = {table.find(name) or name: name for name in options.inputs}.values()
        formula = additive(options.outcome, inputs or other_columns([str(options.outcome)]))
    if offset and formula.offset:
        raise ReportgenError("The offset is given twice, in the formula and as --offset. Keep one.")
    job = Job(table, replace(formula, offset=offset or formula.offset), options, left_out=left_out)
    check(job)
    return job


def _offset(text: str, table: Table) -> Expression:
    offset = parse_expression(text, "offset") if "(" in text else column(text)
    if not offset.columns():
        raise ReportgenError(f"The offset '{text}' names no column. {suggestion(text, table.names)}")
    return offset


def check(job: Job) -> None:
    """Refuses options that cannot go together."""
    formula, options = job.formula, job.options
    if not formula.terms:
        raise ReportgenError(
            "The model has no inputs, so there is nothing to audit. Name them with --inputs a,b."
        )
    if len(formula.terms) > MAX_TERMS:
        raise ReportgenError(
            f"The model has {len(formula.terms):,} inputs, and the limit is {MAX_TERMS:,}. Use fewer."
        )
    if formula.outcome is None:
        needs_outcome = {
            "--claim": options.claims,
            "--baseline": options.baselines,
            "--reported": job.handover.reported,
        }
        for option in (option for option, value in needs_outcome.items() if value):
            raise ReportgenError(
                f"{option} needs a fitted model. Name the outcome with --outcome or --formula."
            )
    elif formula.outcome.operation == "column":
        own = job.table.find(formula.outcome.text)
        if own and any(
            factor.bare_column and job.table.find(factor.bare_column) == own for factor in formula.factors
        ):
            raise ReportgenError(
                f"'{formula.outcome.text}' is both the outcome and an input. Remove it from the inputs."
            )
    if options.freq_weights and Covariance.parse(options.cov).kind == "HAC":
        raise ReportgenError(
            "HAC errors need one row for each period, so they cannot go with --freq-weights."
        )

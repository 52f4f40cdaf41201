"""The report's tables with their figures in full, for a workbook and for CSV files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reportgen.wording.document import Document
from reportgen.wording.effects import exponential
from reportgen.wording.words import sentences

Cell = str | float | datetime | None  # A figure that does not exist is None.


@dataclass(frozen=True)
class DataTable:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def data_tables(document: Document) -> list[DataTable]:
    """Those that have any rows. Their headings are fixed, since programs read them."""
    tables = [
        _claims(document),
        _coefficients(document),
        _terms(document),
        _checks(document),
        _findings(document),
    ]
    return [table for table in tables if table.rows]


def decision_table(document: Document) -> DataTable:
    """Page one's decision, for a workbook's first sheet."""
    answer, record = document.answer, document.record
    rows = [
        ("Decision", answer.headline),
        *((label, item) for label, items in answer.lines for item in items),
        ("Formula", record.model.formula),
        ("Model", answer.byline),
        ("Data as used", record.provenance.data_hash),
    ]
    return DataTable("Decision", [answer.kind, answer.title], rows)


def _interval_headings(document: Document) -> list[str]:
    return [f"{document.words.level} interval from", f"{document.words.level} interval to"]


def _claims(document: Document) -> DataTable:
    """Each figure is for the step, and on the scale, of the claim's own sentence."""
    headings = ["Claim", "As the author typed it", "Statement", "Verdict", "Reason", "Measure", "Estimate"]
    rows = []
    for each in document.results.all:
        claim, effect = each.claim, each.effect
        values = [
            None if value is None else effect.as_told(value)
            for value in (claim.estimate, claim.ci_low, claim.ci_high)
        ]
        measure = effect.measure if any(value is not None for value in values) else None
        if claim.of_vif:
            measure, values = claim.subject, [claim.estimate, None, None]
        typed = claim.as_typed if each.is_stated else None
        rows.append(
            [
                each.number,
                typed,
                each.statement,
                each.mark.word,
                each.reason or None,
                measure,
                *values,
                claim.p_value,
            ]
        )
    return DataTable("Claims", [*headings, *_interval_headings(document), "p"], rows)


def _coefficients(document: Document) -> DataTable:
    """These are the model's own, to set beside another program's. Any ratio follows them."""
    words = document.words
    headings = ["Coefficient", f"Estimate{words.on_scale}", "Standard error", *_interval_headings(document)]
    headings += ["As the only input", "Least with one row left out", "Most with one row left out"]
    rows = []
    for each in document.record.coefficients.values():
        row: list[Cell] = [
            each.label,
            each.estimate,
            each.se,
            each.ci_low,
            each.ci_high,
            each.solo,
            each.loo_min,
            each.loo_max,
        ]
        if words.ratio:
            row += [
                None if value is None else exponential(value)
                for value in (each.estimate, each.ci_low, each.ci_high)
            ]
        rows.append(row)
    if words.ratio:
        headings += [words.capital(words.ratio), "Ratio from", "Ratio to"]
    return DataTable("Coefficients", headings, rows)


def _terms(document: Document) -> DataTable:
    words, record = document.words, document.record
    groups = {name: k for k, group in enumerate(record.groups, start=1) for name in group.members}
    rows = []
    for name, term in record.terms.items():
        graded = (words.inflations[name].graded or "infinite") if name in words.inflations else None
        rows.append((words.term(name), term.df, term.vif, graded, groups.get(name)))
    return DataTable("Terms", ["Term", "Columns", "VIF as coded", "VIF as graded", "Group"], rows)


def _checks(document: Document) -> DataTable:
    checks, mark = document.record.checks, document.words.mark
    rows = [
        [each.title, each.found, each.bears_on or None, mark(checks[each.id].status).word]
        for each in document.checks
    ]
    return DataTable("Checks", ["Check", "Found", "Bears on", "Against its limits"], rows)


def _findings(document: Document) -> DataTable:
    rows = [
        [row.finding.id, row.mark.word, sentences(row.note, row.finding.text), row.finding.action, row.answer]
        for row in document.review.rows
    ]
    return DataTable("Findings", ["Finding", "Severity", "Text", "Action", "Owner’s response"], rows)

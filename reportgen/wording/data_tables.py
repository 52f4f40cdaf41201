"""The report's tables with their figures in full, for a spreadsheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reportgen.record.base import Status
from reportgen.wording.claims import describe
from reportgen.wording.findings.base import Finding
from reportgen.wording.words import Words


@dataclass(frozen=True)
class DataTable:
    """A figure that does not exist is None."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | float | datetime | None]]


def data_tables(words: Words, findings: Sequence[Finding]) -> list[DataTable]:
    """Those that have any rows."""
    finding_rows = [
        [each.number, each.mark.word, each.text, f"{each.action} {each.follow_up}".strip()]
        for each in findings
    ]
    tables = [
        _claims(words),
        _coefficients(words),
        _terms(words),
        DataTable("Findings", ["Finding", "Severity", "Text", "Action"], finding_rows),
    ]
    return [table for table in tables if table.rows]


def _claims(words: Words) -> DataTable:
    """The figures are those of the record, and not for the step or the ratio that a sentence gives."""
    headings = ["Claim", "As the author typed it", "Statement", "Verdict", "Reason"]
    headings += [f"Estimate{words.on_scale}", "Standard error", *_interval_headings(words), "p"]
    rows = []
    for claim in words.record.claims:
        text = describe(words, claim)
        ruling = [text.number, text.typed or None, text.statement, text.mark.word, text.short_reason or None]
        rows.append([*ruling, claim.estimate, claim.se, claim.ci_low, claim.ci_high, claim.p_value])
    return DataTable("Claims", headings, rows)


def _interval_headings(words: Words) -> list[str]:
    return [f"{words.level} interval from", f"{words.level} interval to"]


def _coefficients(words: Words) -> DataTable:
    headings = ["Coefficient", "Estimate", "Standard error", *_interval_headings(words), "As the only input"]
    headings += ["Least with one row left out", "Most with one row left out"]
    rows = [
        (each.label, each.estimate, each.se, each.ci_low, each.ci_high, each.solo, each.loo_min, each.loo_max)
        for each in words.record.coefficients.values()
    ]
    return DataTable("Coefficients", headings, rows)


def _terms(words: Words) -> DataTable:
    groups = {name: k for k, group in enumerate(words.record.groups, start=1) for name in group.members}
    rows = []
    for name, term in words.record.terms.items():
        inflation = words.inflation(name)
        graded: float | str | None = None
        if inflation and inflation.status is not Status.NOT_ASSESSED:
            graded = inflation.graded or "infinite"
        rows.append((words.term(name), term.df, term.vif, graded, groups.get(name)))
    return DataTable("Terms", ["Term", "Columns", "VIF as coded", "VIF as graded", "Group"], rows)

"""The sheets of an audit's workbook."""

from dataclasses import replace

from reportgen.wording.data_tables import DataTable
from reportgen.wording.document import Document


def sheets(document: Document) -> list[DataTable]:
    """The decision, then the tables of figures, then the checks and the findings."""
    labels = document.labels
    checks = DataTable(
        labels["checks"],
        [labels["check"], "Question", labels["status"], labels["found"]],
        [[each.title, each.question, each.mark.word, " ".join(each.sentences)] for each in document.checks],
    )
    figures = [table for table in document.data_tables if table.title != "Findings"]
    findings = [
        replace(
            table, headings=[*table.headings, labels["response"]], rows=[[*row, ""] for row in table.rows]
        )
        for table in document.data_tables
        if table.title == "Findings"
    ]
    return [_decision(document), *figures, checks, *findings]


def _decision(document: Document) -> DataTable:
    decision, labels, record = document.decision, document.labels, document.record
    rows = [
        (labels["decision"], decision.mark.word),
        ("Why", decision.conclusion),
        *(("Caution", caution) for caution in decision.cautions),
        *((decision.steps_heading, step) for step in decision.steps),
        (labels["formula"], record.model.formula),
        *decision.facts,
        (labels["data_hash"], record.provenance.data_hash),
        ("How to read it", decision.reading),
    ]
    return DataTable(labels["decision"], [decision.kind, decision.title], rows)

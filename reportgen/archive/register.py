"""A folder of stored reports as one table, with what changed since each model's previous audit."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

from reportgen.archive.changes import changes
from reportgen.archive.stored import open_report
from reportgen.errors import ReportgenError
from reportgen.phrases import agree, counted
from reportgen.record import Record
from reportgen.record.base import Status
from reportgen.record.checks import VarianceInflation
from reportgen.rendering.outputs import output_paths
from reportgen.rendering.register import REGISTER_FORMATS, is_register, save_register
from reportgen.wording.document import Document
from reportgen.wording.findings import SEVERITIES
from reportgen.wording.printable import printable, printable_text
from reportgen.wording.register import Entry, Register, Unread

WITH_A_RECORD = (".pdf", ".html", ".htm", ".json", ".eml")
MOST_FILES = 5_000
MOST_VERDICTS_TOLD = 3


@dataclass
class _Filed:
    """One audit, with every file that holds it."""

    document: Document
    files: list[Path]

    @property
    def record(self) -> Record:
        return self.document.record

    @property
    def model(self) -> tuple[str, ...]:
        """Audits are of one model if they have its name or, lacking any, its formula, its kind and its data.

        Anything less would be a guess, and a wrong one drops a model from the tally.
        """
        presentation, model = self.record.presentation, self.record.model
        if name := presentation.model_name or presentation.title:
            return (" ".join(name.casefold().split()),)
        return (
            model.formula.casefold(),
            model.family,
            model.link,
            self.record.provenance.hash_of_named_columns,
        )


def make_register(folder: Path, outputs: Sequence[object]) -> Register:
    """Reads the folder, and writes its register to each output. An output may replace no report."""
    paths = output_paths(outputs, formats=REGISTER_FORMATS)
    register = _read(folder)
    reports = [folder / file for entry in register.entries for file in entry.files]
    save_register(register, output_paths(paths, reports, only_ours="The register", formats=REGISTER_FORMATS))
    return register


def _read(folder: Path) -> Register:
    """Every report in the folder and below it, by model and then newest first. No file stops the rest."""
    audits: dict[bytes, _Filed] = {}
    unread = []
    for path in _files(folder):
        try:
            stored = open_report(path)
            stored.check_consistent()
        except ReportgenError as error:
            if not is_register(path):
                reason = str(error).replace(str(path), path.name)
                unread.append(Unread(path.relative_to(folder), printable_text(reason)))
            continue
        filed = audits.setdefault(stored.record.to_json(), _Filed(Document(printable(stored.record)), []))
        filed.files.append(path.relative_to(folder))

    entries: list[Entry] = []
    in_order = sorted(audits.values(), key=lambda each: (each.model, each.record.provenance.created))
    for _, of_model in groupby(in_order, key=lambda each: each.model):
        history = list(of_model)
        for k in reversed(range(len(history))):
            previous = history[k - 1] if k else None
            entries.append(_entry(history[k], previous, latest=k == len(history) - 1))
    return Register(folder, tuple(entries), tuple(unread))


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ReportgenError(f"{folder} is not a folder. Give the folder that holds the reports.")
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shown = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        paths += [path for path in shown if path.suffix.lower() in WITH_A_RECORD]
        if len(paths) > MOST_FILES:
            raise ReportgenError(
                f"{folder} holds over {MOST_FILES:,} files that could be reports. Give a smaller folder."
            )
    if not paths:
        raise ReportgenError(f"{folder} holds no report. A register reads PDF, HTML, JSON and EML reports.")
    return sorted(paths)


def _entry(filed: _Filed, previous: _Filed | None, latest: bool) -> Entry:
    document, record = filed.document, filed.record
    term, vif = _worst_overlap(document)
    return Entry(
        model=record.presentation.model_name or document.answer.title,
        version=record.presentation.model_version or "",
        created=datetime.fromisoformat(record.provenance.created).replace(tzinfo=None),
        latest=latest,
        decision=document.answer.mark,
        findings={
            document.words.mark(severity).word: sum(
                each.severity == severity for each in document.review.still_open
            )
            for severity in SEVERITIES
        },
        worst_term=term,
        worst_vif=vif,
        changes=tuple(_changes(previous.document, document)) if previous else ("This is its first audit.",),
        files=tuple(filed.files),
    )


def _worst_overlap(document: Document) -> tuple[str, float | None]:
    """The term with the highest VIF as graded, which is infinite under an exact relation."""
    check = document.record.check(VarianceInflation)
    terms = [each for each in check.terms if each.status is not Status.NOT_ASSESSED] if check else []
    graded = {each.term: each.graded or math.inf for each in terms}
    if not graded:
        return "", None
    worst = max(graded, key=lambda term: graded[term])
    return document.words.term(worst), graded[worst]


def _changes(before: Document, after: Document) -> Iterator[str]:
    found = changes(before.record, after.record)
    was, now = before.answer.mark.word, after.answer.mark.word
    if was != now:
        yield f"The decision was “{was}”."
    elif not found:
        yield "No verdict, group, check or coefficient has changed."
    yield from _some(found.verdicts, MOST_VERDICTS_TOLD, "claim")
    yield from _some([f"Overlap. {line}." for line in found.groups], 1, "group")
    if found.coefficients:
        yield f"{counted(len(found.coefficients), 'coefficient')} moved by a standard error or more."
    if found.checks:
        yield f"{counted(len(found.checks), 'check')} changed status."
    if before.record.model.formula != after.record.model.formula:
        yield "The formula has changed."
    if before.record.method_version != after.record.method_version:
        yield "The audit’s method has changed."


def _some(lines: Sequence[str], most: int, noun: str) -> Sequence[str]:
    more = len(lines) - most
    if more <= 0:
        return lines
    return [*lines[:most], f"{counted(more, f'more {noun}')} {agree(more, 'has', 'have')} changed."]

"""The register of many audits: its entries, and its text for a page, a workbook or the terminal."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from reportgen.phrases import counted, joined
from reportgen.wording import figures
from reportgen.wording.catalogue import Mark
from reportgen.wording.data_tables import DataTable
from reportgen.wording.findings import SEVERITIES
from reportgen.wording.printable import printable_text

TITLE = "Register of audits"
HEADINGS = {
    "model": "Model",
    "version": "Version",
    "date": "Date",
    "decision": "Decision",
    "findings": "Open findings",
    "overlap": "Worst overlap",
    "changes": "Since the previous audit",
    "files": "Files",
    "unread": "Files that could not be read",
}
NOTE = (
    "Each line is read from a report’s own record, which was not verified. Decisions and findings are in "
    "today’s words. A variance inflation factor (VIF) of 1 means no overlap. Dates are in UTC."
)


@dataclass(frozen=True)
class Entry:
    """One audit.

    Attributes
    ----------
    latest : bool
        Whether it is its model's newest.
    findings : mapping
        How many of each severity are still open: not closed, and unanswered or disputed.
    worst_term, worst_vif : str, float or None
        The highest VIF, which is infinite under an exact relation.
    changes : tuple of str
        Sentences on what changed since the model's previous audit.
    files : tuple of Path
        All that hold it, from the register's folder.
    """

    model: str
    version: str
    created: datetime
    latest: bool
    decision: Mark
    findings: Mapping[str, int]
    worst_term: str
    worst_vif: float | None
    changes: tuple[str, ...]
    files: tuple[Path, ...]

    @property
    def findings_in_words(self) -> str:
        """Such as "1 high, 2 low"."""
        return (
            ", ".join(f"{count} {word.lower()}" for word, count in self.findings.items() if count) or "none"
        )

    @property
    def overlap_in_words(self) -> str:
        """Such as "price: VIF 12"."""
        if self.worst_vif is None:
            return figures.NONE
        size = "exact" if math.isinf(self.worst_vif) else f"VIF {figures.significant(self.worst_vif)}"
        return f"{self.worst_term}: {size}"


@dataclass(frozen=True)
class Unread:
    """A file that is no readable report, and why."""

    file: Path
    reason: str


@dataclass(frozen=True)
class Register:
    """The result of `register`. Print it for a line on each audit.

    Attributes
    ----------
    entries : tuple of Entry
        By model, and then newest first.
    unread : tuple of Unread
        The files that could not be read.
    """

    folder: Path
    entries: tuple[Entry, ...]
    unread: tuple[Unread, ...]

    @property
    def summary(self) -> str:
        """How many models there are, and where their newest audits stand."""
        latest = [entry.decision.word.lower() for entry in self.entries if entry.latest]
        text = f"{counted(len(self.entries), 'audit')} of {counted(len(latest), 'model')}."
        if latest:
            standing = [f"{latest.count(word)} {word}" for word in sorted(set(latest))]
            text += f" By each model’s newest audit: {joined(standing)}."
        return f"{text} {counted(len(self.unread), 'file')} could not be read." if self.unread else text

    def __str__(self) -> str:
        lines = [
            f"{each.created:%Y-%m-%d}  {each.model} {each.version}".rstrip() + f": {each.decision.word}"
            for each in self.entries
        ]
        lines += [f"Not read: {file_name(each.file)}. {each.reason}" for each in self.unread]
        return "\n".join([*lines, "", self.summary])


def file_name(path: Path) -> str:
    """The path as text that is safe to show."""
    return printable_text(path.as_posix())


def sheets(register: Register) -> list[DataTable]:
    """The register for a workbook, in which each figure has its own column."""
    headings = [HEADINGS["model"], HEADINGS["version"], HEADINGS["date"], "Newest", HEADINGS["decision"]]
    headings += [f"{severity.capitalize()} findings" for severity in SEVERITIES]
    headings += [HEADINGS["overlap"], "Its VIF", HEADINGS["changes"], HEADINGS["files"]]
    rows = [
        [
            each.model,
            each.version or None,
            each.created,
            "yes" if each.latest else "no",
            each.decision.word,
            *each.findings.values(),
            each.worst_term or None,
            "exact" if each.worst_vif == math.inf else each.worst_vif,
            "\n".join(each.changes),
            "\n".join(map(file_name, each.files)),
        ]
        for each in register.entries
    ]
    tables = [DataTable("Register", headings, rows)]
    if register.unread:
        tables.append(
            DataTable(
                "Not read", ["File", "Why"], [[file_name(each.file), each.reason] for each in register.unread]
            )
        )
    return [*tables, DataTable("About", [TITLE], [[register.summary], [NOTE]])]

"""Tables as text, and the marks that stand for a verdict or a status."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.phrases import agree, counted
from reportgen.record.base import Status, Verdict
from reportgen.wording.figures import NONE

VERDICTS = {
    Verdict.SUPPORTED: "Supported",
    Verdict.UNCHALLENGED: "Unchallenged",
    Verdict.FRAGILE: "Fragile",
    Verdict.NOT_ESTABLISHED: "Not established",
    Verdict.CONTRADICTED: "Contradicted",
    Verdict.NOT_IDENTIFIABLE: "Not identifiable",
}
STATUSES = {
    Status.PASS: "Pass",
    Status.REVIEW: "Review",
    Status.FAIL: "Fail",
    Status.NOT_ASSESSED: "Not assessed",
}
# By a mark's key: verdicts, statuses, decisions and severities.
SHAPES = {
    **dict.fromkeys(("supported", "pass", "ready"), "●"),
    **dict.fromkeys(("fragile", "review", "conditions", "medium"), "▲"),
    **dict.fromkeys(("contradicted", "fail", "not_ready", "high"), "■"),
    **dict.fromkeys(("not_established", "low"), "○"),
    "unchallenged": "◉",
    "not_identifiable": "◆",
    "not_assessed": "–",
}


@dataclass(frozen=True)
class Mark:
    """A verdict or a status as it is shown. Templates give it a shape as well as its word."""

    key: str
    word: str

    @property
    def shape(self) -> str:
        """The character that tells it from other marks where there is no colour."""
        return SHAPES[self.key]

    @staticmethod
    def of(value: Verdict | Status) -> "Mark":
        """The mark for this verdict or status."""
        word = VERDICTS[value] if isinstance(value, Verdict) else STATUSES[value]
        return Mark(value.value, word)


@dataclass(frozen=True)
class Link:
    """Words that lead to a place in the report, where its format has links. See `anchors`."""

    text: str
    anchor: str


Cell = str | Mark | Link
Row = list[Cell]


@dataclass(frozen=True)
class TextTable:
    """A table for any format. `layout` has a letter for each column: t for text, and n for a figure."""

    layout: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    notes: Sequence[str] = ()
    more_rows: Sequence[Sequence[Cell]] = ()  # Left off paper. On a screen, the reader can open them.

    def without_empty_columns(self) -> "TextTable":
        """The table without the columns that have nothing in any row."""
        columns = zip(*self.rows, *self.more_rows, strict=True)
        kept = [at for at, cells in enumerate(columns) if any(cell not in ("", NONE) for cell in cells)]
        return replace(
            self,
            layout="".join(self.layout[at] for at in kept),
            headings=[self.headings[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            more_rows=[[row[at] for at in kept] for row in self.more_rows],
        )

    @property
    def more_on_paper(self) -> str:
        """The note that stands for `more_rows` on paper."""
        return " ".join(left_out(len(self.more_rows), "row", "The HTML report and the record have them all."))

    @property
    def more_on_screen(self) -> str:
        """The words that open `more_rows`."""
        return f"Show {counted(len(self.more_rows), 'more row')}"


def left_out(count: int, noun: str, where: str = "The record has them all.") -> list[str]:
    """The notes for a table or chart that had no room for `count` things: none, unless it is positive."""
    if count <= 0:
        return []
    return [f"{count:,} more {agree(count, f'{noun} is', f'{noun}s are')} not shown. {where}"]


def as_one_note(sentences: Sequence[str]) -> list[str]:
    """The notes for a table: these sentences as one paragraph, if there are any."""
    return [" ".join(sentences)] if sentences else []

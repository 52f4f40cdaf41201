"""What a column holds, counted stretch by stretch so that decisions rest on all of its rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reportgen.inputs.tables import arrays, dates, limits, numerals
from reportgen.inputs.tables.arrays import Mask
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Stored, Texts, number_label
from reportgen.inputs.tables.spelling import normal_form

# Each filled cell is of one of these kinds, or is a "missing word".
KINDS = ("number", "infinity", "boolean", "date", "period", "month", "word")
MOST_LABELS = 2_000
MOST_EXAMPLES = 50


class Spot(NamedTuple):
    row: int  # From 0.
    text: str

    def __str__(self) -> str:
        shown = " ".join(self.text.split())
        return f"'{shown if len(shown) <= 60 else shown[:57] + '...'}' in row {self.row + 1}"


@dataclass
class Survey:
    """How many cells have each trait, and the first of them.

    Beside the kinds, the traits are "only X" for text that can be read only under convention X,
    "unsure number" and "unsure date" for text that the conventions read differently, and
    "unit X" for a currency or percent sign.
    """

    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Spot] = field(default_factory=dict)
    labels: dict[str, None] = field(default_factory=dict)  # Ordered; capped unless declared.
    order: dict[str, None] = field(default_factory=dict)  # The source's own order of categories.
    level_codes: dict[str, str] = field(default_factory=dict)  # Value label -> stored code.
    examples: dict[str, set[str]] = field(default_factory=dict)  # Some distinct texts of each kind.
    stored: set[Stored] = field(default_factory=set)
    parsed_by: str | None = None
    single_precision: bool = False

    @classmethod
    def of(cls, cells: Cells, role: Role = Role.EITHER) -> "Survey":
        """The survey of one stretch. Typed numbers count as labels only in the role of a category."""
        survey = cls(len(cells), parsed_by=cells.decimal, single_precision=cells.single_precision)
        if cells.typed is not None:
            survey.stored.add(cells.stored)
            absent = np.isnan(cells.typed)
            if filled := len(absent) - int(np.count_nonzero(absent)):
                row = int(absent.argmin())
                value = float(cells.typed[row])
                text = dates.date_label(value) if cells.stored == "date" else f"{value:.15g}"
                survey.counts[cells.stored] = filled
                survey.first[cells.stored] = Spot(row, text)
                if cells.texts is not None:
                    some = np.unique(cells.typed[~absent])[:MOST_EXAMPLES]
                    survey.examples["number"] = set(map(str, some))
        if cells.texts is not None:
            _TextSurveyor(survey, cells.texts).run()
        elif cells.typed is not None and role is Role.CATEGORY:
            values = np.unique(cells.typed[~absent])[:MOST_LABELS]
            survey.labels = dict.fromkeys(map(number_label, values.tolist()))
        return survey

    def extend(self, later: "Survey") -> None:
        """Take in the survey of the rows that follow."""
        self.counts.update(later.counts)
        for trait, spot in later.first.items():
            self.first.setdefault(trait, Spot(self.rows + spot.row, spot.text))
        for kind, texts in later.examples.items():
            if len(known := self.examples.setdefault(kind, set())) < MOST_EXAMPLES:
                known |= texts
        if later.order or len(self.labels) <= MOST_LABELS:
            self.labels |= later.labels
        self.order |= later.order
        self.level_codes |= later.level_codes
        self.stored |= later.stored
        self.parsed_by = self.parsed_by or later.parsed_by
        self.single_precision |= later.single_precision
        self.rows += later.rows

    def total(self, *traits: str) -> int:
        return sum(self.counts[trait] for trait in traits)

    def holds_only(self, *kinds: str) -> bool:
        """Whether there are filled cells, and all are of these kinds."""
        return 0 < self.total(*kinds) == self.total(*KINDS)

    def earliest(self, *traits: str) -> Spot | None:
        return min((self.first[trait] for trait in traits if trait in self.first), default=None)

    def convention(self, one: str, other: str) -> str | None:
        """Which of two conventions most of the cells that tell them apart speak for."""
        votes = {each: self.counts[f"only {each}"] for each in (one, other)}
        return max(votes, key=votes.__getitem__) if any(votes.values()) else None

    def decimal(self) -> str | None:
        return self.parsed_by or self.convention(".", ",")


class _TextSurveyor:
    def __init__(self, survey: Survey, texts: Texts) -> None:
        self.survey, self.texts, self.values = survey, texts, texts.values
        self.counts = texts.counts()
        lengths = arrays.floats(arrays.compute().utf8_length(self.values))
        self.unclaimed: Mask = (self.counts > 0) & (lengths > 0)
        self.note("too long", self.unclaimed & (lengths > limits.LONGEST_LABEL))

    def run(self) -> None:
        used = arrays.selected(self.values, self.unclaimed)
        kept = used if self.texts.declared else used[: MOST_LABELS + 1]
        self.survey.labels = dict.fromkeys(map(normal_form, kept.to_pylist()))
        if self.texts.declared:
            self.survey.order = dict.fromkeys(map(normal_form, self.values.to_pylist()))
            self.survey.level_codes = dict(self.texts.level_codes or {})
        if arrays.matches(used, "[0-9０-９]").any():
            self.claim_numbers()
            self.claim_dates()
        for kind, words in (
            ("missing word", numerals.MISSING_WORDS),
            ("boolean", numerals.TRUE_WORDS + numerals.FALSE_WORDS),
            ("month", tuple(dates.MONTHS)),
        ):
            if self.unclaimed.any():
                self.claim(kind, numerals.spelt(self.values, words))
        if self.unclaimed.any():
            self.claim("infinity", arrays.matches(self.values, numerals.INFINITY))
            self.claim("word", self.unclaimed)

    def claim_numbers(self) -> None:
        found = numerals.Numerals.among(self.values)
        point, comma = found.valid(".") & self.unclaimed, found.valid(",") & self.unclaimed
        if not (numbers := point | comma).any():
            return
        self.note("only .", point & ~comma)
        self.note("only ,", comma & ~point)
        if (both := point & comma).any():
            self.note("unsure number", both & found.marked())
        self.note("month and year", numbers & arrays.matches(self.values, r"^(0?[1-9]|1[012])\.(19|20)\d\d$"))
        if found.decorated:
            for unit, where in numerals.units(self.values).items():
                self.note(f"unit {unit}", where & numbers)
            self.note("bracketed", numbers & arrays.matches(self.values, "[(]"))
        self.note("bare zero", numbers & arrays.matches(self.values, "^[0.,]+$"))
        self.claim("number", numbers)

    def claim_dates(self) -> None:
        if not self.unclaimed.any():
            return
        found = dates.Moments.among(self.values)
        day_first, month_first = (~np.isnan(found.days[order]) & self.unclaimed for order in ("dmy", "mdy"))
        self.note("only dmy", day_first & ~month_first)
        self.note("only mdy", month_first & ~day_first)
        self.note("unsure date", day_first & month_first & (found.days["dmy"] != found.days["mdy"]))
        self.claim("period", day_first & found.is_period)
        self.claim("date", day_first | month_first)

    def claim(self, kind: str, where: Mask) -> None:
        where = where & self.unclaimed
        if where.any():
            self.note(kind, where)
            some = arrays.selected(self.values, where)[:MOST_EXAMPLES].to_pylist()
            self.survey.examples.setdefault(kind, set()).update(some)
            self.unclaimed = self.unclaimed & ~where

    def note(self, trait: str, where: Mask) -> None:
        if where.any():
            self.survey.counts[trait] += int(self.counts[where].sum())
            row = int(arrays.spread(where, self.texts.codes, False).argmax())
            spot = Spot(row, self.values[int(self.texts.codes[row])].as_py()[:200])
            self.survey.first[trait] = min(spot, self.survey.first.get(trait, spot))

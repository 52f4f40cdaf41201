"""What a column holds, counted stretch by stretch so that decisions rest on all of its rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from reportgen.inputs.tables import arrays, dates, limits, numerals
from reportgen.inputs.tables.arrays import Floats, Mask
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, DurationUnit, Stored, Texts, normal_form, number_label
from reportgen.inputs.tables.dates import Durations

# Each filled cell is of one of these kinds, or is a "missing word".
KINDS = ("number", "infinity", "boolean", "date", "period", "duration", "month", "word")
MOST_LABELS = 2_000
MOST_EXAMPLES = 50
_LONGEST_KEPT = 200  # Characters of a cell that a message may quote.
_LONGEST_QUOTED = 60


class Spot(NamedTuple):
    """A cell that a message can point to."""

    row: int  # From 0.
    text: str

    def __str__(self) -> str:
        return f"{quoted(self.text)} in row {self.row + 1}"


def quoted(text: str) -> str:
    """A cell's text for a message: in quotes, on one line, and cut if it is long."""
    shown = " ".join(text.split())
    if len(shown) > _LONGEST_QUOTED:
        shown = shown[: _LONGEST_QUOTED - 3] + "..."
    return f"'{shown}'"


@dataclass
class ColumnProfile:
    """How many cells have each trait, and the first of them.

    Beside the kinds, the traits are "only X" for text that can be read only under convention X,
    "unsure number", "unsure date" and "unsure duration" for text that conventions read differently,
    and "unit X" for a currency or percent sign.
    """

    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Spot] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)  # Stops growing past MOST_LABELS, unless declared.
    declared: bool = False  # The source says that the column holds categories.
    unordered: bool = False
    orders: set[tuple[str, ...]] = field(default_factory=set)  # Each stretch's own order of them.
    level_codes: dict[str, str] = field(default_factory=dict)  # Value label -> stored code.
    examples: dict[str, set[str]] = field(default_factory=dict)  # Some distinct texts of each kind.
    stored: set[Stored] = field(default_factory=set)
    parsed_by: str | None = None  # The decimal mark of numbers that the source has parsed already.
    single_precision: bool = False
    duration_unit: DurationUnit | None = None

    @classmethod
    def of(cls, cells: Cells, role: Role = Role.EITHER) -> "ColumnProfile":
        """The profile of one stretch. Typed numbers count as labels only in the role of a category."""
        if role is Role.KEY:  # Nothing about it is decided, so nothing is counted.
            return cls(len(cells))
        profile = cls(
            len(cells),
            parsed_by=cells.decimal,
            single_precision=cells.single_precision,
            duration_unit=cells.duration_unit,
        )
        if cells.typed is not None:
            profile._count_typed(cells.typed, cells.stored)
            if cells.texts is not None:
                profile.examples["number"] = _some_distinct(cells.typed, MOST_EXAMPLES)
            elif role is Role.CATEGORY:
                profile.labels = _some_distinct(cells.typed, MOST_LABELS)
        if cells.texts is not None:
            _TextProfiler(profile, cells.texts).run()
        return profile

    def extend(self, later: "ColumnProfile") -> None:
        """Take in the profile of the rows that follow."""
        self.counts.update(later.counts)
        for trait, spot in later.first.items():
            self.first.setdefault(trait, Spot(self.rows + spot.row, spot.text))
        for kind, texts in later.examples.items():
            known = self.examples.setdefault(kind, set())
            if len(known) < MOST_EXAMPLES:
                known |= texts
        if later.declared or len(self.labels) <= MOST_LABELS:
            self.labels |= later.labels
        self.declared |= later.declared
        self.unordered |= later.unordered
        self.orders |= later.orders
        self.level_codes |= later.level_codes
        self.stored |= later.stored
        self.parsed_by = self.parsed_by or later.parsed_by
        self.single_precision |= later.single_precision
        self.duration_unit = self.duration_unit or later.duration_unit
        self.rows += later.rows

    def total(self, *traits: str) -> int:
        """The sum of these traits' counts."""
        return sum(self.counts[trait] for trait in traits)

    def holds_only(self, *kinds: str) -> bool:
        """Whether there are filled cells, and all are of these kinds."""
        return 0 < self.total(*kinds) == self.total(*KINDS)

    def variety(self, kind: str) -> int:
        """How many different cells are of this kind, up to MOST_EXAMPLES."""
        return min(MOST_EXAMPLES, len(self.examples.get(kind, ())))

    def earliest(self, *traits: str) -> Spot | None:
        """The first cell with any of these traits."""
        return min((self.first[trait] for trait in traits if trait in self.first), default=None)

    def convention(self, one: str, other: str) -> str | None:
        """Which of two conventions most of the cells that tell them apart speak for."""
        for_one, for_other = self.counts[f"only {one}"], self.counts[f"only {other}"]
        if not for_one and not for_other:
            return None
        return one if for_one >= for_other else other

    def decimal(self) -> str | None:
        """The decimal mark that the column itself shows."""
        return self.parsed_by or self.convention(".", ",")

    def level_order(self) -> tuple[str, ...] | None:
        """The order of categories that every stretch agrees with, if one stretch lists them all.

        Files and partitions often list only the categories that they hold. Joining such lists would make
        the order, and so the reference level, depend on where the table was split.
        """
        longest = max(self.orders, key=len, default=())
        for order in self.orders:
            members = set(order)
            if order != tuple(label for label in longest if label in members):
                return None
        return longest or None

    def _count_typed(self, values: Floats, stored: Stored) -> None:
        self.stored.add(stored)
        absent = np.isnan(values)
        filled = len(absent) - int(np.count_nonzero(absent))
        if filled:
            row = int(absent.argmin())
            value = float(values[row])
            self.counts[stored] = filled
            self.first[stored] = Spot(row, dates.date_label(value) if stored == "date" else f"{value:.15g}")


def _some_distinct(values: Floats, most: int) -> set[str]:
    return set(map(number_label, np.unique(values[~np.isnan(values)])[:most].tolist()))


class _TextProfiler:
    """Gives each distinct text to the first kind that claims it, and counts its cells in the profile."""

    def __init__(self, profile: ColumnProfile, texts: Texts) -> None:
        self.profile, self.texts, self.values = profile, texts, texts.values
        self.counts = texts.counts()
        lengths = arrays.floats(arrays.compute().utf8_length(self.values))
        self.unclaimed: Mask = (self.counts > 0) & (lengths > 0)
        self.note("too long", self.unclaimed & (lengths > limits.LONGEST_LABEL))

    def run(self) -> None:
        used = arrays.selected(self.values, self.unclaimed)
        kept = used if self.texts.declared else used[: MOST_LABELS + 1]
        self.profile.labels = set(map(normal_form, kept.to_pylist()))
        if self.texts.declared and len(self.values):
            self.profile.declared, self.profile.unordered = True, self.texts.unordered
            self.profile.orders = {tuple(dict.fromkeys(map(normal_form, self.values.to_pylist())))}
            self.profile.level_codes = dict(self.texts.level_codes or {})
        if arrays.matches(used, "[0-9０-９]").any():
            self.claim_numbers()
            self.claim_dates()
            self.claim_durations()
        self.claim_words("missing word", numerals.MISSING_WORDS)
        self.claim_words("boolean", numerals.TRUE_WORDS + numerals.FALSE_WORDS)
        self.claim_words("month", tuple(dates.MONTHS))
        if self.unclaimed.any():
            self.claim("infinity", arrays.matches(self.values, numerals.INFINITY))
            self.claim("word", self.unclaimed)

    def claim_numbers(self) -> None:
        found = numerals.Numerals.among(self.values)
        point, comma = found.valid(".") & self.unclaimed, found.valid(",") & self.unclaimed
        numbers = point | comma
        if not numbers.any():
            return
        self.note("only .", point & ~comma)
        self.note("only ,", comma & ~point)
        if (point & comma).any():
            self.note("unsure number", point & comma & found.marked())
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
        found = dates.Dates.among(self.values)
        day_first = ~np.isnan(found.days["dmy"]) & self.unclaimed
        month_first = ~np.isnan(found.days["mdy"]) & self.unclaimed
        self.note("only dmy", day_first & ~month_first)
        self.note("only mdy", month_first & ~day_first)
        self.note("unsure date", day_first & month_first & (found.days["dmy"] != found.days["mdy"]))
        self.claim("period", day_first & found.is_period)
        self.claim("date", day_first | month_first)

    def claim_durations(self) -> None:
        if not self.unclaimed.any():
            return
        found = Durations.among(self.values)
        durations = ~np.isnan(found.days) & self.unclaimed
        self.note("unsure duration", durations & found.has_two_parts)
        self.note("sure duration", durations & ~found.has_two_parts)
        self.claim("duration", durations)

    def claim_words(self, kind: str, words: tuple[str, ...]) -> None:
        if self.unclaimed.any():
            self.claim(kind, numerals.spelt(self.values, words))

    def claim(self, kind: str, where: Mask) -> None:
        where = where & self.unclaimed
        if where.any():
            self.note(kind, where)
            some = arrays.selected(self.values, where)[:MOST_EXAMPLES].to_pylist()
            self.profile.examples.setdefault(kind, set()).update(some)
            self.unclaimed = self.unclaimed & ~where

    def note(self, trait: str, where: Mask) -> None:
        if where.any():
            self.profile.counts[trait] += int(self.counts[where].sum())
            row = int(arrays.spread(where, self.texts.codes, False).argmax())
            spot = Spot(row, self.values[int(self.texts.codes[row])].as_py()[:_LONGEST_KEPT])
            self.profile.first[trait] = min(spot, self.profile.first.get(trait, spot))


# What a profiled column holds in the main.

Meaning = Literal["number", "boolean", "date", "duration", "month", "word"]

_VARIETY_OF_A_MEASUREMENT = 5  # Different values. Fewer, among words, may be categories: 1, 2, "3+".


def meaning_of(profile: ColumnProfile) -> Meaning:
    """A few words among numbers are strays, and make no categories. Reading the column refuses them."""
    filled = profile.total(*KINDS)
    if profile.declared:
        return "word"
    if not filled:
        return _stored_meaning(profile)
    if profile.holds_only("boolean"):
        return "boolean"
    if 2 * profile.counts["number"] >= filled - profile.counts["infinity"] or _is_measured(profile, "number"):
        return "number"
    if 2 * profile.counts["date"] >= filled:
        return "date"
    if (profile.holds_only("duration") or _is_measured(profile, "duration")) and not _are_ratios(profile):
        return "duration"
    return "word"


def agreed_decimal(profiles: Iterable[ColumnProfile]) -> str | None:
    """The decimal mark of these columns of numbers, if those that show one agree."""
    marks = {profile.decimal() for profile in profiles if meaning_of(profile) == "number"} - {None}
    return marks.pop() if len(marks) == 1 else None


def _stored_meaning(profile: ColumnProfile) -> Meaning:
    """For a column that is empty, or whose rows were not profiled because its type says enough."""
    if "date" in profile.stored:
        return "date"
    return "boolean" if "boolean" in profile.stored else "number"


def _is_measured(profile: ColumnProfile, kind: str) -> bool:
    """Whether the cells of this kind vary far more than the others, however many cells say "<LOD"."""
    others = max(profile.variety(other) for other in ("word", "date", "duration") if other != kind)
    return profile.variety(kind) >= _VARIETY_OF_A_MEASUREMENT and profile.variety(kind) > 2 * others


def _are_ratios(profile: ColumnProfile) -> bool:
    """Dilutions such as 1:10, 1:20 and 1:40 only look like hours and minutes."""
    if profile.counts["sure duration"]:
        return False
    return all(text.startswith("1:") for text in profile.examples["duration"])

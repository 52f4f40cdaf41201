"""What a column's first rows show about it, and whether it can be an input."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays, numerals, people
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import Column, PreviewKind
from reportgen.inputs.tables.cells import Cells, Texts, normal_form
from reportgen.inputs.tables.dates import Durations
from reportgen.inputs.tables.inference import Rule
from reportgen.inputs.tables.profile import KINDS, ColumnProfile, Meaning, meaning_of

# What the first rows of a column show about it.

YEARS = (1800, 2100)
DIFFERING, WITH_DIGITS = 0.9, 0.2  # Of names: the least share that differ, and the most that have digits.
_MEANING_OF_KIND: dict[PreviewKind, Meaning] = {
    "boolean": "boolean",
    "date": "date",
    "period": "date",
    "month_name": "month",
}


@dataclass(frozen=True)
class ColumnSample:
    """Some consecutive cells of a column, as its source gives them in `Role.EITHER`."""

    name: str
    cells: Cells

    @cached_property
    def profile(self) -> ColumnProfile:
        return ColumnProfile.of(self.cells)

    @cached_property
    def numbers(self) -> Floats:
        """The cells that hold finite numbers, in order."""
        if self.cells.texts is None:
            assert self.cells.typed is not None
            values = self.cells.typed
        elif self.profile.holds_only("duration"):
            values = self.cells.as_floats(Durations.among(self.cells.texts.values).days)
        else:
            decimal = self.profile.decimal() or "."
            values = self.cells.as_floats(numerals.to_numbers(self.cells.texts.values, decimal))
        return values[np.isfinite(values)]

    @property
    def has_whole_numbers(self) -> bool:
        """Whether there are numbers, and none has a fraction."""
        return len(self.numbers) > 0 and bool((self.numbers == self.numbers.round()).all())

    @cached_property
    def kind(self) -> PreviewKind:
        """What all the filled cells are. A mix, such as numbers with a stray word, is text."""
        if self.cells.texts is None:
            return self._typed_kind()
        profile = self.profile
        if "unreadable" in profile.stored or profile.counts["too long"] or not profile.total(*KINDS):
            return "unusable"
        if profile.holds_only("date"):
            return "date"
        if profile.holds_only("date", "period"):
            return "period"
        if profile.holds_only("month"):
            return "month_name"
        if profile.declared:
            return "text"
        if profile.holds_only("boolean"):
            return "boolean"
        if profile.holds_only("number", "infinity"):
            return "whole" if self.has_whole_numbers else "number"
        if profile.holds_only("duration") and meaning_of(profile) == "duration":
            return "number"
        return "text"

    def _typed_kind(self) -> PreviewKind:
        """Without text, the stored type says enough, and the slower profile is spared."""
        stored = self.cells.stored
        if stored == "unreadable" or not self._typed_filled:
            return "unusable"
        if stored == "number" and self.has_whole_numbers:
            return "whole"
        return stored

    @property
    def _typed_filled(self) -> int:
        assert self.cells.typed is not None
        return len(self.cells.typed) - int(np.count_nonzero(np.isnan(self.cells.typed)))

    def count_filled(self) -> int:
        """How many cells are not missing. Among text, a word such as NA is a label."""
        if self.cells.texts is None:
            return self._typed_filled
        if self.kind == "text":
            return self.profile.total(*KINDS, "missing word")
        return self.profile.total(*KINDS)

    def count_distinct(self) -> int:
        """How many different values the filled cells hold."""
        if self.kind in ("whole", "number"):
            return _count_different(self.numbers)
        typed, texts = self.cells.typed, self.cells.texts
        distinct = 0 if typed is None else _count_different(typed[~np.isnan(typed)])
        if texts is not None:
            used = texts.counts() > 0
            if self.kind != "text":
                used &= ~numerals.spelt(texts.values, numerals.MISSING_WORDS)
            labels = arrays.selected(texts.values, used).to_pylist()
            distinct += len({normal_form(label) for label in labels if label})
        return distinct

    @cached_property
    def _labels(self) -> list[str]:
        """The cells that hold text, in order."""
        assert self.cells.texts is not None
        codes, values = self.cells.texts.codes, self.cells.texts.values.to_pylist()
        return [values[code] for code in codes[codes >= 0].tolist()]

    def is_in_order(self) -> bool:
        """Whether the values never step back, or forward, or each label has one run. Gaps do not count."""
        if self.kind == "unusable":
            return False
        if self.kind == "text":
            return sum(1 for _ in groupby(self._labels)) == len(set(self._labels))
        if self.kind in ("whole", "number"):
            values = self.numbers
        else:
            date_order = self.profile.convention("dmy", "mdy") or "dmy"
            values = Rule(Column("number"), _MEANING_OF_KIND[self.kind], date_order=date_order).floats(
                self.cells
            )
            values = values[~np.isnan(values)]
        earlier, later = values[:-1], values[1:]
        return bool((earlier <= later).all() or (earlier >= later).all())

    def holds_years(self) -> bool:
        """Whether its numbers could be calendar years."""
        return self.kind == "whole" and bool(YEARS[0] <= self.numbers.min() <= self.numbers.max() <= YEARS[1])

    def holds_names(self) -> bool:
        """Whether it gives each row a name. Labels with digits, or in alphabetical order, may count time."""
        if self.kind != "text" or len(set(self._labels)) < DIFFERING * len(self.cells):
            return False
        labels = self._labels
        with_digits = sum(any(map(str.isdigit, label)) for label in labels)
        return with_digits <= WITH_DIGITS * len(labels) and labels != sorted(labels)


def _count_different(values: Floats) -> int:
    """On a short array, this is quicker than `np.unique`."""
    if not len(values):
        return 0
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def concatenated(stretches: Sequence[Cells]) -> Cells:
    """Consecutive stretches of one column as one. A text may then be listed more than once."""
    typed = np.concatenate(
        [np.full(len(cells), np.nan) if cells.typed is None else cells.typed for cells in stretches]
    )
    stored = next((cells.stored for cells in stretches if cells.stored != "number"), stretches[0].stored)
    codes, values, declared = [], [], False
    offset = 0
    for cells in stretches:
        if cells.texts is None:
            codes.append(np.full(len(cells), -1, np.int32))
            continue
        codes.append(np.where(cells.texts.codes < 0, -1, cells.texts.codes + offset))
        values.append(cells.texts.values.cast(pa.large_string()))
        offset += len(cells.texts.values)
        declared |= cells.texts.declared
    texts = Texts(np.concatenate(codes), pa.concat_arrays(values), declared) if values else None
    return Cells(typed, texts, stored)


# Tell the columns that can be inputs from identifiers, dates, free text and a saved row index.

EMPTY = "an empty column"
_IDENTIFIER = "an identifier"

_INDEX_NAME = re.compile(
    r"|unnamed:? ?\d*(\.\d+)?|\.\.\.\d+|#|__index_level_\d+__|level_0"
    r"|(index|idx|no|nr|obs|observation|case|record|row ?_?(s|names?|n[or]|num|number|index)?)\.?",
    re.IGNORECASE,
)
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_])|[a-z](ID|Id)$"
    r"|(?i:^(ssn|e-?mail|(tele)?phone|mobile|(account|order|invoice|policy)[ _]?(no|nr|number))$)"
)
_FREE_TEXT_NAME = re.compile(r"(notes?|comments?|remarks?)", re.IGNORECASE)
_KEY_LIKE = re.compile(r"[A-Z]{2,}[-_]?\d+|[A-Za-z][-_]?\d{4,}")

_MOST_KEYS = 12  # With more levels than this, labels like PAT17 name individuals.
_FEW_LEVELS = 5
_MOST_LEVELS = 1_000
_LONG_LABEL = 30  # Characters. A longer label, or one of `_WORDS_IN_A_PHRASE` words, is a phrase.
_WORDS_IN_A_PHRASE = 4
_LATEST_FIRST_INDEX = 10  # A filtered frame has seldom lost more than its first ten rows.


def reason_to_leave_out(sample: ColumnSample) -> str | None:
    """Why the column is no input unless the user names it, or None if it is one."""
    profile = sample.profile
    if "unreadable" in profile.stored:
        return "not readable as numbers or labels"
    filled = profile.total(*KINDS)
    if not filled:
        return EMPTY
    meaning = meaning_of(profile)
    if meaning == "date" or 2 * profile.total("date", "period") > filled:
        return "a date"
    if meaning == "number":
        return _reason_for_numbers(sample)
    if meaning == "word":
        return _reason_for_labels(sample)
    return None


def is_row_index(sample: ColumnSample) -> bool:
    """Whether the name and the values both say that the column only counts the rows."""
    if not _INDEX_NAME.fullmatch(sample.name) or not sample.has_whole_numbers:
        return False
    values = sample.numbers
    distinct, steps = len(np.unique(values)), np.diff(values)
    unnamed = not sample.name or sample.name.lower().startswith(("unnamed", "_", "."))
    # Stacked frames repeat their index, but a `row` of a field trial repeats far more often.
    seldom_repeats = 4 * distinct > len(values)
    counts_up = len(steps) > 0 and np.median(steps) == 1 and (unnamed or seldom_repeats)
    shuffled = distinct == len(values) and (unnamed or np.ptp(values) == distinct - 1)
    filtered = values[0] <= _LATEST_FIRST_INDEX and (steps > 0).all()
    return bool(counts_up or shuffled or filtered)


def _reason_for_numbers(sample: ColumnSample) -> str | None:
    """Numbers are left out only when the name and the values both say so."""
    if is_row_index(sample):
        return "a saved row index"
    if people.numbers_identify_people(sample.name) and sample.has_whole_numbers:
        is_flag = bool(np.isin(sample.numbers, (0, 1)).all())
        return None if is_flag else _IDENTIFIER
    if _IDENTIFIER_NAME.search(sample.name) and sample.has_whole_numbers:
        is_flag = len(np.unique(sample.numbers)) <= 2  # Such as has_id.
        return None if is_flag else _IDENTIFIER
    return None


def _reason_for_labels(sample: ColumnSample) -> str | None:
    name, profile = sample.name, sample.profile
    labels = profile.labels
    levels, filled = len(labels), profile.total(*KINDS, "missing word")
    all_differ = levels == filled > 2
    varied = all_differ or levels > _MOST_LEVELS or levels > max(_FEW_LEVELS, filled / 2)
    wordy = 2 * sum(map(_is_phrase, labels)) > levels
    if varied and wordy:
        return "free text"
    if _FREE_TEXT_NAME.fullmatch(name) and (varied or wordy or levels > _FEW_LEVELS):
        return "free text"
    if varied or people.identifies_people(name, labels):
        return _IDENTIFIER
    if levels > _MOST_KEYS and all(map(_KEY_LIKE.fullmatch, labels)):
        return _IDENTIFIER
    if levels > 2 and _IDENTIFIER_NAME.search(name) and not profile.declared:
        return _IDENTIFIER
    return None


def _is_phrase(label: str) -> bool:
    return len(label) > _LONG_LABEL or label.count(" ") + 1 >= _WORDS_IN_A_PHRASE

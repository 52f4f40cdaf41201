"""Infers how a profiled column is to be read, or says why that cannot be decided."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.errors import ReportgenError
from reportgen.inputs.formula import expressions
from reportgen.inputs.tables import arrays, dates, limits, numerals
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import Column, Labels, Reading, Role, Values
from reportgen.inputs.tables.cells import Cells, lookalikes, normal_form, number_label, respellings, to_keys
from reportgen.inputs.tables.dates import Durations
from reportgen.inputs.tables.profile import KINDS, MOST_LABELS, ColumnProfile, Meaning, meaning_of, quoted
from reportgen.phrases import counted, joined

# Turn a stretch of cells into clean values, by the rule that was settled for the whole column.


@dataclass(frozen=True)
class Rule:
    """How every stretch of one column is cleaned. It is small, and can be sent to other processes."""

    column: Column
    meaning: Meaning  # How text is parsed. In a category, it decides how the labels are spelt.
    decimal: str = "."
    date_order: str = "dmy"
    drops_missing_words: bool = True
    respellings: Mapping[str, str] = field(default_factory=dict)  # A label that becomes "" is missing.
    as_key: bool = False

    def apply(self, cells: Cells) -> Values:
        """The clean values of these cells."""
        return self._labels(cells) if self.column.kind == "category" else self.floats(cells)

    def floats(self, cells: Cells) -> Floats:
        """The clean values of cells that are not read as categories."""
        if cells.texts is not None:
            return cells.as_floats(self._parse(cells.texts.values))
        assert cells.typed is not None
        return cells.typed

    def _parse(self, texts: pa.Array) -> Floats:
        if self.as_key:
            return to_keys(texts, self.decimal)
        if self.meaning == "date":
            return dates.Dates.among(texts).days[self.date_order]
        if self.meaning == "duration":
            return Durations.among(texts).days
        if self.meaning == "month":
            return dates.to_months(texts)
        if self.meaning == "boolean":
            return numerals.to_booleans(texts)
        return numerals.to_numbers(texts, self.decimal)

    def _labels(self, cells: Cells) -> Labels:
        codes = np.full(len(cells), -1, np.int32)
        levels: list[str] = []
        if cells.typed is not None:
            filled = ~np.isnan(cells.typed)
            values, codes[filled] = np.unique(cells.typed[filled], return_inverse=True)
            if cells.single_precision:  # 0.1 rather than 0.10000000149.
                values = values.astype(np.float32).astype(str).astype(np.float64)
            levels = [_spell(value, cells.stored) for value in values.tolist()]
        if cells.texts is not None:
            codes = np.where(cells.texts.codes < 0, codes, cells.texts.codes + len(levels))
            levels += self._respelt(cells.texts.values)
        return _merged(codes, levels)

    def _respelt(self, texts: pa.Array) -> list[str]:
        labels: list[str] = list(map(normal_form, texts.to_pylist()))
        if self.respellings:
            labels = [self.respellings.get(label, label) for label in labels]
        # Digits stay as they are, so that 007 keeps its zeros and a long key its last digits.
        if self.meaning != "word" and not (digits := arrays.matches(texts, "^-?[0-9]+$")).all():
            values = self._parse(texts)
            for place in np.flatnonzero(~np.isnan(values) & ~digits):
                labels[place] = _spell(float(values[place]), self.meaning)
        if self.drops_missing_words:
            for place in np.flatnonzero(numerals.spelt(texts, numerals.MISSING_WORDS)):
                labels[place] = ""
        return labels


Rules = Mapping[str, Rule | None]
"""A rule for each column that was read, or None for an optional one that was refused."""


def apply_all(rules: Rules, cells: Sequence[Cells]) -> dict[str, Values]:
    """The clean values of several columns, whose cells come in the order of the rules."""
    return {name: rule.apply(each) for (name, rule), each in zip(rules.items(), cells, strict=True) if rule}


def joined_labels(stretches: Sequence[Labels]) -> Labels:
    """Consecutive stretches of one column as one."""
    if len(stretches) == 1:
        return stretches[0]
    codes = []
    levels: list[str] = []
    for each in stretches:
        codes.append(np.where(each.codes < 0, -1, each.codes + len(levels)))
        levels += each.levels
    return _merged(np.concatenate(codes), levels)


def _spell(value: float, meaning: str) -> str:
    if meaning == "boolean":
        return str(bool(value))
    return dates.date_label(value) if meaning == "date" else number_label(value)


def _merged(codes: NDArray[np.int32], levels: Sequence[str]) -> Labels:
    """Equal labels become one level, and empty or unused ones none."""
    used = np.bincount(codes + 1, minlength=len(levels) + 1)[1:].tolist()
    places: dict[str, int] = {}
    new_codes = [
        places.setdefault(level, len(places)) if level and count else -1
        for level, count in zip(levels, used, strict=True)
    ]
    return Labels(arrays.spread(np.array(new_codes, np.int32), codes, -1), list(places))


# Decide how a profiled column is read, or say why that cannot be decided.

_KINDS_THAT_MEAN: dict[Meaning, tuple[str, ...]] = {
    "number": ("number", "infinity"),
    "boolean": ("boolean",),
    "date": ("date",),
    "duration": ("duration",),
    "month": ("month",),
}
_PLURALS = {
    "number": "numbers",
    "boolean": "TRUE and FALSE",
    "date": "dates",
    "duration": "durations or times of day",
    "month": "month names",
}
_MARKS = {".": "point", ",": "comma"}
_ORDERS = {"dmy": "the day before the month", "mdy": "the month before the day"}
_MOST_NAMED = 4


@dataclass
class TypeInference:
    """Settles one column, and collects a note on each decision."""

    name: str
    profile: ColumnProfile
    reading: Reading
    other_columns_decimal: Callable[[], str | None]  # A function, because it may have to read them.
    notes: list[str] = field(default_factory=list)
    # Notes that other columns may share, with {} for the columns' names.
    conventions: list[str] = field(default_factory=list)

    def rule(self, role: Role) -> Rule:
        """How to read the column in this role. Raises if a cell does not fit, or could mean two things."""
        if spot := self.profile.earliest("too long"):
            raise ReportgenError(
                f"Column '{self.name}' has a cell of more than {limits.LONGEST_LABEL:,} characters in row "
                f"{spot.row + 1}. Shorten it, or leave the column out."
            )
        meaning = meaning_of(self.profile)
        if role is Role.CATEGORY or (role is Role.EITHER and meaning == "word"):
            return self._category(meaning)
        if meaning == "word" and self.profile.holds_only("duration"):
            meaning = "duration"
        if role is Role.TIME:
            return self._time(meaning)
        if meaning == "word":
            meaning = "boolean" if self.profile.counts["boolean"] else "number"
        in_formula = expressions.quoted(self.name)
        advice = f", or write C({in_formula}) if these are categories" if role is Role.EITHER else ""
        return self._figures(meaning, _KINDS_THAT_MEAN[meaning], advice)

    def _time(self, meaning: Meaning) -> Rule:
        profile = self.profile
        if profile.counts["month and year"] == profile.counts["number"] > 1:  # 03.2024
            return self._figures("date", ("number",))
        if meaning == "date" or profile.total("date", "period") > profile.total("number", "month", "word"):
            return self._figures("date", ("date", "period"))
        if meaning == "duration":
            return self._figures("duration", _KINDS_THAT_MEAN["duration"])
        if profile.counts["month"] > profile.total("number", "word"):
            self.notes.append(f"The month names in '{self.name}' were put in order as months of one year.")
            return self._figures("month", _KINDS_THAT_MEAN["month"])
        stray = profile.earliest("word", "boolean")
        if stray and meaning != "number":
            raise ReportgenError(
                f"Column '{self.name}' cannot put the rows in order: {stray} is neither a date nor a number. "
                "Use dates such as 2024-03-31, periods such as 2024-03 or 2024Q1, or numbers."
            )
        return self._figures("number", _KINDS_THAT_MEAN["number"])

    def _figures(self, meaning: Meaning, allowed: tuple[str, ...], advice: str = "") -> Rule:
        """The rule for a column that becomes floats, whose cells must all be of the `allowed` kinds."""
        profile = self.profile
        if stray := profile.earliest(*(kind for kind in KINDS if kind not in allowed)):
            others = profile.total(*KINDS) - profile.total(*allowed) - 1
            more = f" (and {counted(others, 'more such cell')})" if others else ""
            raise ReportgenError(
                f"Column '{self.name}' should hold {_PLURALS[meaning]}, but has {stray}{more}. "
                f"Correct the cell or leave it empty{advice}."
            )
        self._note_missing_words()
        if meaning == "date":
            return Rule(Column("date"), "date", date_order=self._date_order())
        if meaning == "boolean":
            return Rule(Column("boolean"), "boolean")
        if meaning == "duration" or profile.duration_unit:
            self._check_durations()
        self._check_units()
        return Rule(Column("number", profile.single_precision), meaning, self._decimal())

    def _decimal(self) -> str:
        profile = self.profile
        unsure = profile.earliest("unsure number")
        mark = self.reading.decimal or profile.decimal()
        if mark is None:
            mark = self.other_columns_decimal() if unsure else "."
        if mark is None:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure}, and nothing tells whether its mark stands before "
                "decimals or between thousands. Give the decimal mark with --decimal . or --decimal ,"
            )
        if stray := profile.earliest("only ," if mark == "." else "only ."):
            raise ReportgenError(
                f"Column '{self.name}' is read with a decimal {_MARKS[mark]}, which does not fit {stray}. "
                "Write all of its numbers in one way, or give the right mark with --decimal."
            )
        if mark == "," and (profile.parsed_by or profile.total("only ,", "unsure number")):
            self.conventions.append("The numbers in {} were read with a decimal comma.")
        elif unsure and not profile.decimal():
            self.conventions.append("The numbers in {} were read with a decimal point.")
        return mark

    def _date_order(self) -> str:
        profile = self.profile
        unsure = profile.earliest("unsure date")
        order = self.reading.date_order or profile.convention("dmy", "mdy")
        if order is None and unsure:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure}, and no date in it tells whether the day or the month "
                "comes first. Say which with --date-order dmy or --date-order mdy."
            )
        order = order or "dmy"  # No date depends on it.
        if stray := profile.earliest("only mdy" if order == "dmy" else "only dmy"):
            raise ReportgenError(
                f"Column '{self.name}' is read with {_ORDERS[order]}, which does not fit {stray}. "
                "Write all of its dates in one way, or give the right order with --date-order."
            )
        if unsure:
            self.notes.append(f"The dates in '{self.name}' were read with {_ORDERS[order]}.")
        return order

    def _check_durations(self) -> None:
        unsure, sure = self.profile.earliest("unsure duration"), self.profile.earliest("sure duration")
        if unsure and sure:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure} beside {sure}, so the first may be hours and minutes or "
                "minutes and seconds. Write all of them as hours:minutes:seconds."
            )
        unit = self.profile.duration_unit or "days"
        parts = ", taking 1:30 for an hour and a half" if unsure else ""
        self.notes.append(f"The durations or times of day in '{self.name}' were counted in {unit}{parts}.")

    def _check_units(self) -> None:
        profile = self.profile
        units = sorted(
            (trait for trait in profile.first if trait.startswith("unit ")),
            key=lambda trait: profile.first[trait],
        )
        spots = [profile.first[unit] for unit in units]
        if len(units) > 1:
            raise ReportgenError(
                f"Column '{self.name}' mixes units: {spots[0]} and {spots[1]}. Convert it to one unit."
            )
        if "unit %" in units:
            if profile.total("unit %", "bare zero") < profile.counts["number"]:
                raise ReportgenError(
                    f"Column '{self.name}' has numbers without a percent sign beside {spots[0]}, so "
                    "their scale is unknown. Write all of them with the sign, or all without."
                )
            self.conventions.append("The percentages in {} were read as printed, so that 5% is 5.")
        elif units:
            sign = units[0].removeprefix("unit ")
            self.notes.append(f"The currency sign {sign} in '{self.name}' was set aside.")
        if profile.counts["bracketed"]:
            self.conventions.append("Numbers in brackets in {} were read as negative.")

    def _category(self, meaning: Meaning) -> Rule:
        if self.profile.declared:
            return self._declared_category()
        if meaning != "word" and self.profile.holds_only(*_KINDS_THAT_MEAN[meaning]):
            self._note_missing_words()
            return self._figures_as_labels(meaning)
        missing_words = self.profile.examples.get("missing word", set())
        errors = {word for word in missing_words if word.lower() in numerals.SPREADSHEET_ERRORS}
        if errors:
            self.notes.append(f"In '{self.name}', {_alternatives(errors)} was read as missing.")
        if missing_words - errors:
            self.notes.append(
                f"In '{self.name}', {_alternatives(missing_words - errors)} was kept as a category; only an "
                "empty cell is missing."
            )
        labels = self.profile.labels - errors
        respellings = self._merge_spellings(labels)
        self._refuse_lookalikes(labels - respellings.keys())
        respellings |= dict.fromkeys(errors, "")
        return Rule(Column("category"), "word", drops_missing_words=False, respellings=respellings)

    def _declared_category(self) -> Rule:
        """The source's own levels, which are never refused for looking alike."""
        profile = self.profile
        # Each value label has a code of its own, however it is typed.
        respellings = {} if profile.level_codes else self._merge_spellings(profile.labels)
        if _lookalikes(profile.labels - respellings.keys()):
            self.notes.append(
                f"Some labels in '{self.name}' differ only in letter case, punctuation or spacing. They were "
                "kept apart, because the data declare them as separate categories."
            )
        order = profile.level_order()
        if order is not None:
            used = (respellings.get(label, label) for label in order if label in profile.labels)
            order = tuple(dict.fromkeys(used))
        column = Column(
            "category",
            level_order=order,
            level_codes=profile.level_codes or None,
            unordered=profile.unordered,
        )
        return Rule(column, "word", drops_missing_words=False, respellings=respellings)

    def _figures_as_labels(self, meaning: Meaning) -> Rule:
        """Respelt as every other format spells them, unless that needs a guess or loses a sign."""
        profile = self.profile
        decimal = self.reading.decimal or profile.decimal()
        order = self.reading.date_order or profile.convention("dmy", "mdy")
        if (
            meaning == "duration"
            or (profile.counts["unsure number"] and not decimal)
            or (profile.counts["unsure date"] and not order)
            or any(trait.startswith(("unit ", "bracketed")) for trait in profile.first)
            or _differ_in_trailing_zeros(profile.labels)
        ):
            meaning = "word"
        return Rule(Column("category"), meaning, decimal or ".", order or "dmy")

    def _refuse_lookalikes(self, labels: set[str]) -> None:
        if pair := _lookalikes(labels):
            one, other = pair
            difference = "letter case" if one.lower() == other.lower() else "punctuation or spacing"
            raise ReportgenError(
                f"Column '{self.name}' has the labels {quoted(one)} and {quoted(other)}, which differ only "
                f"in {difference}. Spell them alike if they are one category, or rename one if they are two."
            )

    def _merge_spellings(self, labels: set[str]) -> dict[str, str]:
        merged = respellings(labels) if len(labels) <= MOST_LABELS else {}
        if merged:  # The note quotes no label, because it goes into the report.
            self.notes.append(
                f"In '{self.name}', labels that differ only in white space, in the width of their letters or "
                "in the style of their quotes and dashes were read as one."
            )
        return merged

    def _note_missing_words(self) -> None:
        if count := self.profile.counts["missing word"]:
            words = _alternatives(self.profile.examples["missing word"])
            self.notes.append(f"In '{self.name}', {words} was read as missing in {counted(count, 'row')}.")


def notes_of(settlers: Sequence[TypeInference]) -> list[str]:
    """What was decided, with one sentence for all the columns that share a convention."""
    shared: dict[str, list[str]] = {}
    for inference in settlers:
        for convention in inference.conventions:
            shared.setdefault(convention, []).append(f"'{inference.name}'")
    notes = [convention.format(_several(names)) for convention, names in shared.items()]
    return notes + [note for inference in settlers for note in inference.notes]


def _several(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more columns"]
    return joined(names)


def _lookalikes(labels: set[str]) -> tuple[str, str] | None:
    """A column with very many labels holds keys, in which every character counts."""
    return lookalikes(labels) if len(labels) <= MOST_LABELS else None


def _differ_in_trailing_zeros(labels: Iterable[str]) -> bool:
    """Versions 1.1 and 1.10 are two labels, though they are one number."""
    fractions = [label.rstrip("0") for label in labels if re.fullmatch(r"\d+[.,]\d*[1-9]0*", label)]
    return len(set(fractions)) < len(fractions)


def _alternatives(words: Collection[str]) -> str:
    return " or ".join(f"'{word}'" for word in sorted(words))

"""Decide how a surveyed column is read, or say why that cannot be decided."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from reportgen.errors import ReportgenError
from reportgen.inputs import expressions
from reportgen.inputs.tables import limits, numerals, spelling
from reportgen.inputs.tables.base import Column, Reading, Role
from reportgen.inputs.tables.meaning import Meaning, meaning_of
from reportgen.inputs.tables.rules import Rule
from reportgen.inputs.tables.survey import KINDS, MOST_LABELS, Survey, quoted
from reportgen.phrases import counted, joined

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
class Settler:
    """Settles one column, and collects a note on each decision."""

    name: str
    survey: Survey
    reading: Reading
    other_columns_decimal: Callable[[], str | None]  # A function, because it may have to read them.
    notes: list[str] = field(default_factory=list)
    # Notes that other columns may share, with {} for the columns' names.
    conventions: list[str] = field(default_factory=list)

    def rule(self, role: Role) -> Rule:
        """How to read the column in this role. Raises if a cell does not fit, or could mean two things."""
        if spot := self.survey.earliest("too long"):
            raise ReportgenError(
                f"Column '{self.name}' has a cell of more than {limits.LONGEST_LABEL:,} characters in row "
                f"{spot.row + 1}. Shorten it, or leave the column out."
            )
        meaning = meaning_of(self.survey)
        if role is Role.CATEGORY or (role is Role.EITHER and meaning == "word"):
            return self._category(meaning)
        if meaning == "word" and self.survey.holds_only("duration"):
            meaning = "duration"
        if role is Role.TIME:
            return self._time(meaning)
        if meaning == "word":
            meaning = "boolean" if self.survey.counts["boolean"] else "number"
        in_formula = expressions.quoted(self.name)
        advice = f", or write C({in_formula}) if these are categories" if role is Role.EITHER else ""
        return self._figures(meaning, _KINDS_THAT_MEAN[meaning], advice)

    def _time(self, meaning: Meaning) -> Rule:
        survey = self.survey
        if survey.counts["month and year"] == survey.counts["number"] > 1:  # 03.2024
            return self._figures("date", ("number",))
        if meaning == "date" or survey.total("date", "period") > survey.total("number", "month", "word"):
            return self._figures("date", ("date", "period"))
        if meaning == "duration":
            return self._figures("duration", _KINDS_THAT_MEAN["duration"])
        if survey.counts["month"] > survey.total("number", "word"):
            self.notes.append(f"The month names in '{self.name}' were put in order as months of one year.")
            return self._figures("month", _KINDS_THAT_MEAN["month"])
        stray = survey.earliest("word", "boolean")
        if stray and meaning != "number":
            raise ReportgenError(
                f"Column '{self.name}' cannot put the rows in order: {stray} is neither a date nor a number. "
                "Use dates such as 2024-03-31, periods such as 2024-03 or 2024Q1, or numbers."
            )
        return self._figures("number", _KINDS_THAT_MEAN["number"])

    def _figures(self, meaning: Meaning, allowed: tuple[str, ...], advice: str = "") -> Rule:
        """The rule for a column that becomes floats, whose cells must all be of the `allowed` kinds."""
        survey = self.survey
        if stray := survey.earliest(*(kind for kind in KINDS if kind not in allowed)):
            others = survey.total(*KINDS) - survey.total(*allowed) - 1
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
        if meaning == "duration" or survey.duration_unit:
            self._check_durations()
        self._check_units()
        return Rule(Column("number", survey.single_precision), meaning, self._decimal())

    def _decimal(self) -> str:
        survey = self.survey
        unsure = survey.earliest("unsure number")
        mark = self.reading.decimal or survey.decimal()
        if mark is None:
            mark = self.other_columns_decimal() if unsure else "."
        if mark is None:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure}, and nothing tells whether its mark stands before "
                "decimals or between thousands. Give the decimal mark with --decimal . or --decimal ,"
            )
        if stray := survey.earliest("only ," if mark == "." else "only ."):
            raise ReportgenError(
                f"Column '{self.name}' is read with a decimal {_MARKS[mark]}, which does not fit {stray}. "
                "Write all of its numbers in one way, or give the right mark with --decimal."
            )
        if mark == "," and (survey.parsed_by or survey.total("only ,", "unsure number")):
            self.conventions.append("The numbers in {} were read with a decimal comma.")
        elif unsure and not survey.decimal():
            self.conventions.append("The numbers in {} were read with a decimal point.")
        return mark

    def _date_order(self) -> str:
        survey = self.survey
        unsure = survey.earliest("unsure date")
        order = self.reading.date_order or survey.convention("dmy", "mdy")
        if order is None and unsure:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure}, and no date in it tells whether the day or the month "
                "comes first. Say which with --date-order dmy or --date-order mdy."
            )
        order = order or "dmy"  # No date depends on it.
        if stray := survey.earliest("only mdy" if order == "dmy" else "only dmy"):
            raise ReportgenError(
                f"Column '{self.name}' is read with {_ORDERS[order]}, which does not fit {stray}. "
                "Write all of its dates in one way, or give the right order with --date-order."
            )
        if unsure:
            self.notes.append(f"The dates in '{self.name}' were read with {_ORDERS[order]}.")
        return order

    def _check_durations(self) -> None:
        unsure, sure = self.survey.earliest("unsure duration"), self.survey.earliest("sure duration")
        if unsure and sure:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure} beside {sure}, so the first may be hours and minutes or "
                "minutes and seconds. Write all of them as hours:minutes:seconds."
            )
        unit = self.survey.duration_unit or "days"
        parts = ", taking 1:30 for an hour and a half" if unsure else ""
        self.notes.append(f"The durations or times of day in '{self.name}' were counted in {unit}{parts}.")

    def _check_units(self) -> None:
        survey = self.survey
        units = sorted(
            (trait for trait in survey.first if trait.startswith("unit ")),
            key=lambda trait: survey.first[trait],
        )
        spots = [survey.first[unit] for unit in units]
        if len(units) > 1:
            raise ReportgenError(
                f"Column '{self.name}' mixes units: {spots[0]} and {spots[1]}. Convert it to one unit."
            )
        if "unit %" in units:
            if survey.total("unit %", "bare zero") < survey.counts["number"]:
                raise ReportgenError(
                    f"Column '{self.name}' has numbers without a percent sign beside {spots[0]}, so "
                    "their scale is unknown. Write all of them with the sign, or all without."
                )
            self.conventions.append("The percentages in {} were read as printed, so that 5% is 5.")
        elif units:
            sign = units[0].removeprefix("unit ")
            self.notes.append(f"The currency sign {sign} in '{self.name}' was set aside.")
        if survey.counts["bracketed"]:
            self.conventions.append("Numbers in brackets in {} were read as negative.")

    def _category(self, meaning: Meaning) -> Rule:
        if self.survey.declared:
            return self._declared_category()
        if meaning != "word" and self.survey.holds_only(*_KINDS_THAT_MEAN[meaning]):
            self._note_missing_words()
            return self._figures_as_labels(meaning)
        missing_words = self.survey.examples.get("missing word", set())
        errors = {word for word in missing_words if word.lower() in numerals.SPREADSHEET_ERRORS}
        if errors:
            self.notes.append(f"In '{self.name}', {_alternatives(errors)} was read as missing.")
        if missing_words - errors:
            self.notes.append(
                f"In '{self.name}', {_alternatives(missing_words - errors)} was kept as a category; only an "
                "empty cell is missing."
            )
        labels = self.survey.labels - errors
        respellings = self._merge_spellings(labels)
        self._refuse_lookalikes(labels - respellings.keys())
        respellings |= dict.fromkeys(errors, "")
        return Rule(Column("category"), "word", drops_missing_words=False, respellings=respellings)

    def _declared_category(self) -> Rule:
        """The source's own levels, which are never refused for looking alike."""
        survey = self.survey
        # Each value label has a code of its own, however it is typed.
        respellings = {} if survey.level_codes else self._merge_spellings(survey.labels)
        if _lookalikes(survey.labels - respellings.keys()):
            self.notes.append(
                f"Some labels in '{self.name}' differ only in letter case, punctuation or spacing. They were "
                "kept apart, because the data declare them as separate categories."
            )
        order = survey.level_order()
        if order is not None:
            used = (respellings.get(label, label) for label in order if label in survey.labels)
            order = tuple(dict.fromkeys(used))
        column = Column(
            "category", level_order=order, level_codes=survey.level_codes or None, unordered=survey.unordered
        )
        return Rule(column, "word", drops_missing_words=False, respellings=respellings)

    def _figures_as_labels(self, meaning: Meaning) -> Rule:
        """Respelt as every other format spells them, unless that needs a guess or loses a sign."""
        survey = self.survey
        decimal = self.reading.decimal or survey.decimal()
        order = self.reading.date_order or survey.convention("dmy", "mdy")
        if (
            meaning == "duration"
            or (survey.counts["unsure number"] and not decimal)
            or (survey.counts["unsure date"] and not order)
            or any(trait.startswith(("unit ", "bracketed")) for trait in survey.first)
            or _differ_in_trailing_zeros(survey.labels)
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
        respellings = spelling.respellings(labels) if len(labels) <= MOST_LABELS else {}
        if respellings:  # The note quotes no label, because it goes into the report.
            self.notes.append(
                f"In '{self.name}', labels that differ only in white space, in the width of their letters or "
                "in the style of their quotes and dashes were read as one."
            )
        return respellings

    def _note_missing_words(self) -> None:
        if count := self.survey.counts["missing word"]:
            words = _alternatives(self.survey.examples["missing word"])
            self.notes.append(f"In '{self.name}', {words} was read as missing in {counted(count, 'row')}.")


def notes_of(settlers: Sequence[Settler]) -> list[str]:
    """What was decided, with one sentence for all the columns that share a convention."""
    shared: dict[str, list[str]] = {}
    for settler in settlers:
        for convention in settler.conventions:
            shared.setdefault(convention, []).append(f"'{settler.name}'")
    notes = [convention.format(_several(names)) for convention, names in shared.items()]
    return notes + [note for settler in settlers for note in settler.notes]


def _several(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more columns"]
    return joined(names)


def _lookalikes(labels: set[str]) -> tuple[str, str] | None:
    """A column with very many labels holds keys, in which every character counts."""
    return spelling.lookalikes(labels) if len(labels) <= MOST_LABELS else None


def _differ_in_trailing_zeros(labels: Iterable[str]) -> bool:
    """Versions 1.1 and 1.10 are two labels, though they are one number."""
    fractions = [label.rstrip("0") for label in labels if re.fullmatch(r"\d+[.,]\d*[1-9]0*", label)]
    return len(set(fractions)) < len(fractions)


def _alternatives(words: Collection[str]) -> str:
    return " or ".join(f"'{word}'" for word in sorted(words))

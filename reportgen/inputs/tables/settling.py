"""Decide what a surveyed column means, or say why that cannot be decided."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Column, Reading, Role
from reportgen.inputs.tables.rules import Meaning, Rule
from reportgen.inputs.tables.survey import KINDS, MOST_EXAMPLES, MOST_LABELS, Survey
from reportgen.phrases import counted, joined

_ALLOWED: dict[Meaning, tuple[str, ...]] = {
    "number": ("number", "infinity"),
    "boolean": ("boolean",),
    "date": ("date",),
    "month": ("month",),
}
_PLURALS = {"number": "numbers", "boolean": "TRUE and FALSE", "date": "dates", "month": "month names"}
_MARKS = {".": "point", ",": "comma"}
_ORDERS = {"dmy": "the day before the month", "mdy": "the month before the day"}
_MOST_NAMED = 4


def meaning_of(survey: Survey) -> Meaning:
    """What a column holds in the main. A few words among numbers are strays, and make no categories."""
    filled = survey.total(*KINDS)
    if survey.order:
        return "word"
    if not filled:
        return "date" if "date" in survey.stored else "boolean" if "boolean" in survey.stored else "number"
    if survey.counts["boolean"] == filled:
        return "boolean"
    numbers, words = (min(MOST_EXAMPLES, len(survey.examples.get(kind, ()))) for kind in ("number", "word"))
    measurements = numbers >= 5 and numbers > 2 * words and numbers > 2 * len(survey.examples.get("date", ()))
    if 2 * survey.counts["number"] >= filled - survey.counts["infinity"] or measurements:
        return "number"
    return "date" if 2 * survey.counts["date"] >= filled else "word"


@dataclass
class Settler:
    """Settles one column. `hint` gives the decimal mark that the rest of the table uses, if any."""

    name: str
    survey: Survey
    reading: Reading
    hint: Callable[[], str | None]
    notes: list[str] = field(default_factory=list)
    # Notes that other columns may share, with {} for the columns' names.
    conventions: list[str] = field(default_factory=list)

    def rule(self, role: Role) -> Rule:
        if spot := self.survey.earliest("too long"):
            raise ReportgenError(
                f"Column '{self.name}' has a cell of more than {limits.LONGEST_LABEL:,} characters in row "
                f"{spot.row + 1}. Shorten it, or leave the column out."
            )
        meaning = meaning_of(self.survey)
        if role is Role.CATEGORY or (role is Role.EITHER and meaning == "word"):
            return self._category(meaning)
        if role is Role.TIME:
            return self._time(meaning)
        if meaning == "word":
            meaning = "boolean" if self.survey.counts["boolean"] else "number"
        advice = f", or write C({self._in_formula()}) if these are categories" if role is Role.EITHER else ""
        return self._figures(meaning, _ALLOWED[meaning], advice)

    def _time(self, meaning: Meaning) -> Rule:
        survey = self.survey
        if survey.counts["month and year"] == survey.counts["number"] > 1:  # 03.2024
            return self._figures("date", ("number",))
        if meaning == "date" or survey.total("date", "period") > survey.total("number", "month", "word"):
            return self._figures("date", ("date", "period"))
        if survey.counts["month"] > survey.total("number", "word"):
            self.notes.append(f"The month names in '{self.name}' were put in order as months of one year.")
            return self._figures("month", _ALLOWED["month"])
        if meaning != "number" and (spot := survey.earliest("word", "boolean")):
            raise ReportgenError(
                f"Column '{self.name}' cannot put the rows in order: {spot} is neither a date nor a number. "
                "Use dates such as 2024-03-31, periods such as 2024-03 or 2024Q1, or numbers."
            )
        return self._figures("number", _ALLOWED["number"])

    def _figures(self, meaning: Meaning, allowed: tuple[str, ...], advice: str = "") -> Rule:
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
        self._check_units()
        return Rule(Column("number", survey.single_precision), meaning, self._decimal())

    def _decimal(self) -> str:
        survey = self.survey
        unsure = survey.earliest("unsure number")
        mark = self.reading.decimal or survey.decimal() or (self.hint() if unsure else ".")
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
        order = self.reading.date_order or survey.convention("dmy", "mdy") or (None if unsure else "dmy")
        if order is None:
            raise ReportgenError(
                f"Column '{self.name}' has {unsure}, and no date in it tells whether the day or the month "
                "comes first. Say which with --date-order dmy or --date-order mdy."
            )
        if stray := survey.earliest("only mdy" if order == "dmy" else "only dmy"):
            raise ReportgenError(
                f"Column '{self.name}' is read with {_ORDERS[order]}, which does not fit {stray}. "
                "Write all of its dates in one way, or give the right order with --date-order."
            )
        if unsure:
            self.notes.append(f"The dates in '{self.name}' were read with {_ORDERS[order]}.")
        return order

    def _check_units(self) -> None:
        survey = self.survey
        units = sorted((spot, trait[5:]) for trait, spot in survey.first.items() if trait.startswith("unit "))
        if len(units) > 1:
            raise ReportgenError(
                f"Column '{self.name}' mixes units: {units[0][0]} and {units[1][0]}. Convert it to one unit."
            )
        if "unit %" in survey.first:
            if survey.total("unit %", "bare zero") < survey.counts["number"]:
                raise ReportgenError(
                    f"Column '{self.name}' has numbers without a percent sign beside {units[0][0]}, so "
                    "their scale is unknown. Write all of them with the sign, or all without."
                )
            self.conventions.append("The percentages in {} were read as printed, so that 5% is 5.")
        elif units:
            self.notes.append(f"The currency sign {units[0][1]} in '{self.name}' was set aside.")
        if survey.counts["bracketed"]:
            self.conventions.append("Numbers in brackets in {} were read as negative.")

    def _category(self, meaning: Meaning) -> Rule:
        survey = self.survey
        if survey.order:
            order = tuple(label for label in survey.order if label in survey.labels)
            column = Column("category", level_order=order, level_codes=survey.level_codes or None)
            return Rule(column, "word", drops_missing_words=False)
        if meaning != "word" and 0 < survey.total(*_ALLOWED[meaning]) == survey.total(*KINDS):
            self._note_missing_words()
            return self._figures_as_labels(meaning)
        self._check_letter_case()
        if words := survey.examples.get("missing word"):
            self.notes.append(
                f"In '{self.name}', {_quoted(words)} was kept as a category; only an empty cell is missing."
            )
        return Rule(Column("category"), "word", drops_missing_words=False)

    def _figures_as_labels(self, meaning: Meaning) -> Rule:
        """Respelt as every other format spells them, unless that needs a guess or loses a sign."""
        survey = self.survey
        decimal = self.reading.decimal or survey.decimal()
        order = self.reading.date_order or survey.convention("dmy", "mdy")
        if (
            (survey.counts["unsure number"] and not decimal)
            or (survey.counts["unsure date"] and not order)
            or any(trait.startswith(("unit ", "bracketed")) for trait in survey.first)
            or _differ_in_trailing_zeros(survey.labels)
        ):
            meaning = "word"
        return Rule(Column("category"), meaning, decimal or ".", order or "dmy")

    def _check_letter_case(self) -> None:
        if len(self.survey.labels) > MOST_LABELS:  # Keys, in which letter case counts.
            return
        seen: dict[str, str] = {}
        for label in self.survey.labels:
            if (other := seen.setdefault(label.lower(), label)) != label:
                raise ReportgenError(
                    f"Column '{self.name}' has the labels '{other[:60]}' and '{label[:60]}', which "
                    "differ only in letter case. Spell them alike if they are one category, or rename one "
                    "if they are two."
                )

    def _note_missing_words(self) -> None:
        if count := self.survey.counts["missing word"]:
            words = _quoted(self.survey.examples["missing word"])
            self.notes.append(f"In '{self.name}', {words} was read as missing in {counted(count, 'row')}.")

    def _in_formula(self) -> str:
        return self.name if self.name.isidentifier() else f"`{self.name}`"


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


def _differ_in_trailing_zeros(labels: Iterable[str]) -> bool:
    """Versions 1.1 and 1.10 are two labels, though they are one number."""
    fractions = [label.rstrip("0") for label in labels if re.fullmatch(r"\d+[.,]\d*[1-9]0*", label)]
    return len(set(fractions)) < len(fractions)


def _quoted(words: Iterable[str]) -> str:
    return " or ".join(f"'{word}'" for word in sorted(words))


def agreed_decimal(surveys: Iterable[Survey]) -> str | None:
    """The decimal mark of these columns of numbers, if those that show one agree."""
    marks = {survey.decimal() for survey in surveys if meaning_of(survey) == "number"} - {None}
    return marks.pop() if len(marks) == 1 else None

"""What a surveyed column holds in the main."""

from collections.abc import Iterable
from typing import Literal

from reportgen.inputs.tables.survey import KINDS, Survey

Meaning = Literal["number", "boolean", "date", "duration", "month", "word"]

_VARIETY_OF_A_MEASUREMENT = 5  # Different values. Fewer, among words, may be categories: 1, 2, "3+".


def meaning_of(survey: Survey) -> Meaning:
    """A few words among numbers are strays, and make no categories. Reading the column refuses them."""
    filled = survey.total(*KINDS)
    if survey.declared:
        return "word"
    if not filled:
        return _stored_meaning(survey)
    if survey.holds_only("boolean"):
        return "boolean"
    if 2 * survey.counts["number"] >= filled - survey.counts["infinity"] or _is_measured(survey, "number"):
        return "number"
    if 2 * survey.counts["date"] >= filled:
        return "date"
    if (survey.holds_only("duration") or _is_measured(survey, "duration")) and not _are_ratios(survey):
        return "duration"
    return "word"


def agreed_decimal(surveys: Iterable[Survey]) -> str | None:
    """The decimal mark of these columns of numbers, if those that show one agree."""
    marks = {survey.decimal() for survey in surveys if meaning_of(survey) == "number"} - {None}
    return marks.pop() if len(marks) == 1 else None


def _stored_meaning(survey: Survey) -> Meaning:
    """For a column that is empty, or whose rows were not surveyed because its type says enough."""
    if "date" in survey.stored:
        return "date"
    return "boolean" if "boolean" in survey.stored else "number"


def _is_measured(survey: Survey, kind: str) -> bool:
    """Whether the cells of this kind vary far more than the others, however many cells say "<LOD"."""
    others = max(survey.variety(other) for other in ("word", "date", "duration") if other != kind)
    return survey.variety(kind) >= _VARIETY_OF_A_MEASUREMENT and survey.variety(kind) > 2 * others


def _are_ratios(survey: Survey) -> bool:
    """Dilutions such as 1:10, 1:20 and 1:40 only look like hours and minutes."""
    if survey.counts["sure duration"]:
        return False
    return all(text.startswith("1:") for text in survey.examples["duration"])

"""The readers' names and units for the data's columns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from reportgen.record.options import ColumnLabel

_NO_LABEL = ColumnLabel()
_CURRENCIES = ("$", "£", "€", "¥", "₹", "US$")  # These stand before the figure.
_PERCENT = ("%", "percent", "per cent", "pct")
# The last words of units that take an s in the plural. Any other unit is written as it was given.
_COUNTABLE = (
    *("unit", "point", "dollar", "euro", "cent", "degree"),
    *("second", "minute", "hour", "day", "week", "month", "quarter", "year", "decade"),
    *("gram", "kilogram", "pound", "ounce", "ton", "tonne", "litre", "liter", "gallon"),
    *("metre", "meter", "centimetre", "centimeter", "kilometre", "kilometer", "mile", "acre", "hectare"),
)
_LEVELS = r": [^)]*"  # In a coefficient's label, as in "x × (region: North against South)".
# A name ends where no letter, digit or bracket follows, though a power such as ² may.
_NAME_ENDS = r"(?:(?=[²³⁴⁵⁶⁷⁸⁹])|(?![\w(]|\.\w))"


def _as_a_name(label: str) -> str:
    """A label that is a sentence, as a questionnaire's is, needs quotation marks inside another."""
    is_sentence = len(label.split()) > 2 and (label.endswith((".", "?", "!")) or ", " in label)
    return f"“{label.removesuffix('.')}”" if is_sentence else label


class Names:
    """`columns` are all that the model uses, with a label or without."""

    def __init__(self, labels: Mapping[str, ColumnLabel], columns: Iterable[str]) -> None:
        self._labels = labels
        given = {column: column for column in columns}
        given |= {column: _as_a_name(each.label) for column, each in labels.items() if each.label}
        uses = Counter(given.values())
        # Two columns must never go by one name.
        self._names = {
            column: name if uses[name] == 1 or name == column else f"{name} ({column})"
            for column, name in given.items()
        }
        self._pattern = None
        if any(name != column for column, name in self._names.items()):
            longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
            self._pattern = re.compile(rf"(?<![\w.])(?:{longest_first}){_NAME_ENDS}|{_LEVELS}")

    def of(self, text: str) -> str:
        """A column's name, or a label such as "log(inc) × age", with each column by its readers' name."""
        if text in self._names or self._pattern is None:
            return self._names.get(text, text)
        return self._pattern.sub(lambda found: self._names.get(found[0], found[0]), text)

    def given(self, column: str) -> ColumnLabel:
        """All that the user said of the column."""
        return self._labels.get(column, _NO_LABEL)

    def difference(self, column: str, figure: str) -> str:
        """A difference in the column's unit: "10 lb", "$500", "2 percentage points" or "3 units"."""
        unit = self.given(column).unit or "unit"
        if unit in _CURRENCIES:
            return f"−{unit}{figure[1:]}" if figure.startswith("−") else unit + figure
        if unit.casefold() in _PERCENT:
            unit = "percentage point"
        singular = unit.removesuffix("s")
        if singular.rpartition(" ")[2] in _COUNTABLE:
            unit = singular if figure == "1" else singular + "s"
        return f"{figure} {unit}"

    def one(self, column: str) -> str | None:
        """The word for one of the column's units, such as "year", if it reads well without a figure."""
        word = self.difference(column, "1").removeprefix("1 ")
        return word if word.removeprefix("percentage ") in _COUNTABLE else None

"""Numbers as people write them: grouped, with either decimal mark, with currency or percent signs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats, Mask

# What Excel, Google Sheets and LibreOffice write for a formula that fails, in their commonest languages.
SPREADSHEET_ERRORS = (
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!", "#error!"),
    *("#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data", "#python!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#nom?", "#nombre!", "#nul!"),
    *("#n/d", "#¡div/0!", "#¡valor!", "#¡ref!", "#¡num!", "#¿nombre?", "#valor!", "#valore!", "#rif!"),
    *("#nome?", "#n/b", "#deel/0!", "#waarde!", "#verw!", "#getal!", "#naam?"),
    *(f"err:{code}" for code in range(501, 540)),
)
MISSING_WORDS = (
    *SPREADSHEET_ERRORS,
    *("na", "n/a", "n.a.", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)"),
    *("none", "missing", "(blank)", "\\n", "-", "--", "---", "–", "—", ".", "..", "...", "?"),
)
TRUE_WORDS = ("true", "wahr", "vrai", "verdadero")
FALSE_WORDS = ("false", "falsch", "faux", "falso")
INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"

_GAP = "[ \u00a0\u2009\u202f]"
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr\\.?|zł|Kč|Fr\\.|Rs\\.?"
_SIGNS = "(?:US|CA|AU|NZ|HK|[ACRS])?[$€£¥₹₩₽₺₪₫฿₱₦]"
_UNIT = f"{_SIGNS}|%|(?:{_CODES})"
_BEFORE = f"(?:{_SIGNS}|%|(?:{_CODES}){_GAP})"
_AFTER = f"(?:{_SIGNS}|%|{_GAP}(?:{_CODES}))"
_FIGURE = f"[0-9.,](?:[0-9.,'’]|{_GAP})*(?:[eE][-+−]?[0-9]+)?"
_SIGN = f"(?:[-+−–(]{_GAP}*)?"
_PLAIN = "^[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?$"
_DECORATED = (
    f"^(?:'|=\")?{_SIGN}(?:{_BEFORE}{_GAP}*{_SIGN}{_FIGURE}[-)]?|{_FIGURE}[-)]?(?:{_GAP}*{_AFTER})?)"
    f'{_GAP}*\\)?"?$'
)


def _grammar(decimal: str, group: str) -> str:
    """The pattern of a bare number. Groups are of three digits, or of two as in India's 12,34,567."""
    western = "|".join(f"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in (group, " "))
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    whole = f"(?:[0-9]+|{western}{indian})"
    return f"^[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


OTHER_MARK = {".": ",", ",": "."}  # Where one stands before decimals, the other groups thousands.
GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """The texts that may be numbers, stripped to sign, digits and marks."""

    where: Mask  # Which of all the texts they are.
    bare: pa.Array  # Only those.
    decorated: bool  # Some had more: a currency or percent sign, brackets, spaces.

    @classmethod
    def among(cls, texts: pa.Array) -> "Numerals":
        """Finds them without yet deciding on a decimal mark."""
        if arrays.matches(texts, "[０-９]").any():
            texts = arrays.compute().utf8_normalize(texts, "NFKC")
        plain = arrays.matches(texts, _PLAIN)
        where = plain.copy()
        if not plain.all():  # The long pattern is slow, so it sees only the other texts with a digit.
            others = ~plain & arrays.matches(texts, "[0-9]")
            if others.any():
                where[others] = arrays.matches(arrays.selected(texts, others), _DECORATED)
        decorated = bool((where & ~plain).any())
        candidates = arrays.selected(texts, where)
        return cls(where, _undecorated(candidates) if decorated else candidates, decorated)

    def valid(self, decimal: str) -> Mask:
        """Which of all the texts are numbers under this decimal mark."""
        return self._matching(GRAMMARS[decimal])

    def marked(self) -> Mask:
        """Which hold a point or a comma, and so depend on the convention."""
        return self._matching("[.,]")

    def values(self, decimal: str) -> Floats:
        """NaN for each text that is no number under this decimal mark."""
        valid = self.valid(decimal)
        digits = arrays.selected(self.bare, valid[self.where])
        for old, new in ((OTHER_MARK[decimal], ""), (" ", ""), (",", ".")):
            digits = arrays.compute().replace_substring(digits, old, new)
        values = np.full(len(valid), np.nan)
        values[valid] = arrays.floats(digits.cast(pa.float64()))
        return values

    def _matching(self, pattern: str) -> Mask:
        found = np.zeros(len(self.where), np.bool_)
        if len(self.bare):
            found[self.where] = arrays.matches(self.bare, pattern)
        return found


_REWRITES = (
    (f"{_UNIT}|^'|[=\"]", ""),  # Units, and Excel's ways to keep a number as text: '5 and ="5".
    ("[−–]", "-"),
    ("['’\u00a0\u2009\u202f]", " "),  # Every other mark between thousands.
    (r"^ *\((.*)\) *$", r"-\1"),  # (12)
    (r"^(.*[0-9])- *$", r"-\1"),  # 12-
    (r"^ *([-+]) +", r"\1"),  # - 12
)


def _undecorated(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _REWRITES:
        if arrays.matches(texts, pattern).any():  # Far quicker than a replacement that finds nothing.
            texts = arrays.replaced(texts, pattern, replacement)
    return arrays.compute().ascii_trim(texts, " ")


def units(texts: pa.Array) -> dict[str, Mask]:
    """The currency and percent signs among texts that are numbers, and where each stands."""
    [signs] = arrays.compute().extract_regex(texts, f"(?P<unit>{_UNIT})").flatten()
    codes, found = arrays.distinct(signs)
    return {unit: codes == code for code, unit in enumerate(found.to_pylist())}


def spelt(texts: pa.Array, words: tuple[str, ...]) -> Mask:
    """Which texts are one of `words`, in any letter case."""
    kernels = arrays.compute()
    return arrays.mask(kernels.is_in(kernels.ascii_lower(texts), value_set=_value_set(words)))


@cache
def _value_set(words: tuple[str, ...]) -> pa.Array:
    return arrays.strings(words)


def to_numbers(texts: pa.Array, decimal: str) -> Floats:
    """The number that each text means, or NaN."""
    values = Numerals.among(texts).values(decimal)
    infinite = arrays.matches(texts, INFINITY)
    if infinite.any():
        values[infinite] = np.where(arrays.matches(texts, "^-")[infinite], -np.inf, np.inf)
    return values


def to_booleans(texts: pa.Array) -> Floats:
    """1 for true, 0 for false, and NaN for any other text."""
    return np.select([spelt(texts, TRUE_WORDS), spelt(texts, FALSE_WORDS)], [1.0, 0.0], np.nan)

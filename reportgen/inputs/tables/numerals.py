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
_DECORATED = (
    f"^(?:'|=\")?{_SIGN}(?:{_BEFORE}{_GAP}*{_SIGN}{_FIGURE}[-)]?|{_FIGURE}[-)]?(?:{_GAP}*{_AFTER})?)"
    f'{_GAP}*\\)?"?$'
)


def _grammar(decimal: str, group: str) -> str:
    western = "|".join(f"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in (group, " "))
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    whole = f"(?:[0-9]+|{western}{indian})"
    return f"^[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


OTHER_MARK = {".": ",", ",": "."}  # Where one stands before decimals, the other groups thousands.
GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """The texts that may be numbers, stripped to sign, digits and marks."""

    where: Mask
    bare: pa.Array
    decorated: bool

    @classmethod
    def among(cls, texts: pa.Array) -> "Numerals":
        if arrays.matches(texts, "[０-９]").any():
            texts = arrays.compute().utf8_normalize(texts, "NFKC")
        plain = arrays.matches(texts, "^[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?$")
        where = plain.copy()
        others = ~plain & arrays.matches(texts, "[0-9]") if not plain.all() else ~plain
        if others.any():
            where[others] = arrays.matches(arrays.selected(texts, others), _DECORATED)
        decorated = bool((where & ~plain).any())
        candidates = arrays.selected(texts, where)
        return cls(where, _undecorated(candidates) if decorated else candidates, decorated)

    def valid(self, decimal: str) -> Mask:
        return self._matching(GRAMMARS[decimal])

    def marked(self) -> Mask:
        """Which hold a point or a comma, and so depend on the convention."""
        return self._matching("[.,]")

    def values(self, decimal: str) -> Floats:
        """NaN for each text that is no number under this decimal mark."""
        valid = self.valid(decimal)
        digits = arrays.selected(self.bare, valid[self.where])
        for old, new in (("." if decimal == "," else ",", ""), (" ", ""), (",", ".")):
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
    (f"{_UNIT}|^'|[=\"]", ""),
    ("[−–]", "-"),
    ("['’\u00a0\u2009\u202f]", " "),
    (r"^ *\((.*)\) *$", r"-\1"),
    (r"^(.*[0-9])- *$", r"-\1"),
    (r"^ *([-+]) +", r"\1"),
)


def _undecorated(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _REWRITES:
        if arrays.matches(texts, pattern).any():  # Far quicker than a replacement that finds nothing.
            texts = arrays.replaced(texts, pattern, replacement)
    return arrays.compute().ascii_trim(texts, " ")


def units(texts: pa.Array) -> dict[str, Mask]:
    """The currency and percent signs among texts that are numbers, and where each stands."""
    codes, found = arrays.distinct(arrays.compute().extract_regex(texts, f"(?P<unit>{_UNIT})").flatten()[0])
    return {unit: codes == code for code, unit in enumerate(found.to_pylist())}


def spelt(texts: pa.Array, words: tuple[str, ...]) -> Mask:
    """Which texts are one of `words`, in any letter case."""
    kernels = arrays.compute()
    return arrays.mask(kernels.is_in(kernels.ascii_lower(texts), value_set=_value_set(words)))


@cache
def _value_set(words: tuple[str, ...]) -> pa.Array:
    return arrays.strings(words)


def to_numbers(texts: pa.Array, decimal: str) -> Floats:
    values = Numerals.among(texts).values(decimal)
    if (infinite := arrays.matches(texts, INFINITY)).any():
        values[infinite] = np.where(arrays.matches(texts, "^-")[infinite], -np.inf, np.inf)
    return values


def to_booleans(texts: pa.Array) -> Floats:
    return np.where(spelt(texts, TRUE_WORDS), 1.0, np.where(spelt(texts, FALSE_WORDS), 0.0, np.nan))

"""Reads a coefficient's name as the product that the coefficient multiplies."""

import fnmatch
import glob
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from reportgen.analysis.checks.reproduction.model import ModelColumns, Operand, Product
from reportgen.analysis.checks.reproduction.spellings import (
    fallback_spellings,
    level_spellings,
    loose,
    number_spellings,
    squeezed,
    unwrapped,
)
from reportgen.inputs.coefficient_names import is_intercept

# No real name goes past these, and every separator is a place at which to try splitting it.
LONGEST_NAME = 1_000
MOST_SEPARATORS = 24

_SEPARATOR = re.compile(r"[:#×]|(?<!\*)\*(?!\*)|(?<= )x(?= )")
_STATA_PREFIX = re.compile(r"^(c|o|co)\.")  # Continuous, omitted, or both.
_POWER = re.compile(r"(.+?)(?:\^(\d{1,2})|square)")
_ELLIPSIS = re.compile(r"[~…]|\.{2,}")
_SCORED = re.compile(r"(.+?)\[(.+) = (-?\d+(?:\.\d+)?), (.+) = (-?\d+(?:\.\d+)?)\]")


Entries = list[tuple[str, Product]]


class _KnownSpellings(NamedTuple):
    numbers: Entries  # With our own names for whole coefficients.
    levels: Entries
    fallbacks: Entries


class _SpellingIndex:
    """Finds what a spelling means, after `fold` has taken out of it whatever is not to matter."""

    def __init__(self, entries: Entries, fold: Callable[[str], str]) -> None:
        self._entries, self._fold = entries, fold

    @cached_property
    def _meanings(self) -> Mapping[str, set[Product]]:
        meanings = defaultdict(set)
        for spelling, product in self._entries:
            meanings[self._fold(spelling)].add(product)
        return meanings

    def find(self, text: str) -> set[Product]:
        """Everything that is spelt this way."""
        return self._meanings.get(self._fold(text), set())

    def complete(self, abbreviation: str) -> set[Product]:
        """Everything that could have been cut to this, as househo~w or regionNo… are."""
        pattern = "*".join(glob.escape(self._fold(piece)) for piece in _ELLIPSIS.split(abbreviation))
        return {each for match in fnmatch.filter(self._meanings, pattern) for each in self._meanings[match]}


class NameReader:
    """Reads names as R, statsmodels, Stata and SAS write them. A name with two meanings has none."""

    def __init__(self, model: ModelColumns) -> None:
        self._model = model
        self._own = dict(zip(model.names, model.products, strict=True))
        self._read_so_far: dict[str, Product | None] = {}

    def read(self, name: str) -> Product | None:
        """The product that the name stands for, whether or not the model has it. None if it is unknown."""
        if name in self._own:
            return self._own[name]
        if is_intercept(name.strip()):
            return self._look_up(name) or ()
        if len(name) > LONGEST_NAME or len(_SEPARATOR.findall(name)) > MOST_SEPARATORS:
            return None
        product = self._product(name) or self._sas_product(name)
        return tuple(sorted(product)) if product else None

    def _product(self, text: str) -> Product | None:
        """A level can hold a colon too, so every separator is tried."""
        text = text.strip()
        if text not in self._read_so_far:
            product = self._operand(text)
            for separator in _SEPARATOR.finditer(text):
                if product:
                    break
                first = self._operand(text[: separator.start()].strip())
                if first and (rest := self._product(text[separator.end() :])):
                    product = first + rest
            self._read_so_far[text] = product
        return self._read_so_far[text]

    def _sas_product(self, name: str) -> Product | None:
        """SAS writes the levels after the whole product: age*region North."""
        effect, _, rest = name.partition(" ")
        variables = effect.split("*")
        levelled = [j for j, each in enumerate(variables) if loose(each) in self._levelled]
        levels = rest.split(maxsplit=max(len(levelled) - 1, 0))
        if len(levels) < len(levelled):  # Then the flags among them were entered as numbers.
            levelled = [j for j in levelled if self._levelled[loose(variables[j])] not in self._model.flags]
        if len(levels) != len(levelled):
            return None
        for j, level in zip(levelled, levels, strict=True):
            variables[j] += f"={level}"
        return self._product(":".join(variables))

    def _operand(self, text: str) -> Product | None:
        if not text:
            return None
        return self._look_up(text) or self._scored(text) or self._power(text) or self._labelled_flag(text)

    def _look_up(self, text: str) -> Product | None:
        variants = dict.fromkeys([text, unwrapped(text), _STATA_PREFIX.sub("", text)])
        for index in self._indexes:
            for variant in variants:
                if len(found := index.find(variant)) == 1:
                    return next(iter(found))
        is_abbreviated = _ELLIPSIS.search(text) and not _SEPARATOR.search(text)
        return self._completed(variants) if is_abbreviated else None

    def _completed(self, abbreviations: Collection[str]) -> Product | None:
        """Where a name that was cut could be a variable or its product with another, it is the variable."""
        for index in self._loose_indexes:
            found = {each for text in abbreviations for each in index.complete(text) if len(each) == 1}
            if found:
                return found.pop() if len(found) == 1 else None
        return None

    def _scored(self, text: str) -> Product | None:
        """Our own spelling of a labelled column that was entered as a number: sex[man = 1, woman = 2]."""
        found = _SCORED.fullmatch(text)
        if not found or found[1] not in self._model.categories:
            return None
        variable = found[1]
        written = {found[2]: found[3], found[4]: found[5]}
        levels = {self._model.label(variable, level): level for level in self._model.levels(variable)}
        if written.keys() != levels.keys():
            return None
        scores = sorted((levels[label], float(score)) for label, score in written.items())
        return (Operand(variable, "scored", scores=tuple(scores)),)

    def _power(self, text: str) -> Product | None:
        text = squeezed(text)
        if text.startswith("I(") and text.endswith(")"):
            return self._product(text[2:-1])
        if (power := _POWER.fullmatch(text)) and (base := self._look_up(power[1])):
            return base * int(power[2] or 2)
        return None

    def _labelled_flag(self, text: str) -> Product | None:
        """Stata prints the label of a flag's second value, and the data may have come without labels."""
        variable, equals, _ = text.partition("=")
        found = self._look_up(variable) if equals else None
        if found and found[0].variable in self._model.flags and found == (Operand(found[0].variable),):
            return (Operand(found[0].variable, "code", number=2),)
        return None

    @cached_property
    def _levelled(self) -> Mapping[str, str]:
        """The categories and the flags, by their loose spellings."""
        return {loose(variable): variable for variable in (*self._model.categories, *self._model.flags)}

    @cached_property
    def _known(self) -> _KnownSpellings:
        model = self._model
        variables = {each.variable for product in model.products for each in product if each.kind == "number"}
        numbers: Entries = [(name, each) for name, each in self._own.items() if each]
        numbers += [(spelling, (Operand(each),)) for each in variables for spelling in number_spellings(each)]
        levels: Entries = []
        fallbacks: Entries = []
        for variable in (*model.categories, *model.flags):
            levels += [(spelling, (each,)) for spelling, each in level_spellings(model, variable)]
            fallbacks += [(spelling, (each,)) for spelling, each in fallback_spellings(model, variable)]
        return _KnownSpellings(numbers, levels, fallbacks)

    @cached_property
    def _loose_indexes(self) -> list[_SpellingIndex]:
        return [_SpellingIndex(entries, loose) for entries in self._known]

    @cached_property
    def _indexes(self) -> list[_SpellingIndex]:
        """From the surest reading to the least sure."""
        certain = (self._known.numbers, self._known.levels)
        strict = [_SpellingIndex(entries, fold) for fold in (str, squeezed) for entries in certain]
        return [*strict, *self._loose_indexes]

"""Reads a coefficient's name as R, statsmodels, Stata or SAS writes it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from reportgen.engine.design.coding import is_category
from reportgen.engine.design.evaluation import level_test
from reportgen.engine.model import Model
from reportgen.inputs.expressions import column


class Piece(NamedTuple):
    """One operand of a product: a number, or one level of a category."""

    name: str
    level: str = ""


Key = tuple[Piece, ...]  # Sorted, with a piece repeated for each power. The intercept's is empty.

_INTERCEPT = re.compile(r"(?i)\(?(intercept|const|constant|_cons)\)?")
_WRAPPER = re.compile(r"(?:C|factor|as\.factor|relevel)\((?:(?:as\.)?factor\(([^()]+)\)|([^(),]+))(?:,.*)?\)")
_POWER = re.compile(r"I\((.+)\^(\d)\)|(.+)\^(\d)")
_LEVEL_FORMS = (
    *("{name}{level}", "{name}[T.{level}]", "{name}[{level}]", "{name}_{level}", "{name}={level}"),
    *("{level}.{name}", "{level}b.{name}", "{level}o.{name}", "{level}bn.{name}", "{name}:{level}"),
)
_FLAG_LEVELS = {"0": ("0", "0.0", "False", "FALSE"), "1": ("1", "1.0", "True", "TRUE")}


class Names:
    """The model's coefficients by key, and the key that any spelling stands for."""

    def __init__(self, model: Model) -> None:
        design = model.design
        self.levels: dict[str, tuple[str, ...]] = {}  # A column of 0 and 1 counts as a category too.
        for factor in model.formula.factors:
            if is_category(factor, model.rows):
                self.levels[str(factor.bare_column)] = model.rows.levels(str(factor.bare_column))
        categories = set(self.levels)
        self._exact: dict[str, set[Key]] = {}
        self._guessed: dict[str, set[Key]] = {}
        self._own: dict[str, Key] = {}
        self.columns: dict[Key, int] = {}
        for j in model.coefficient_columns:
            coded, pieces = design.columns[j], []
            for atom, power in coded.powers.items():
                test = level_test(atom)
                piece = Piece(*test) if test and atom.operation == "==" and test[0] in categories else None
                if not piece and atom == column(atom.text) and design.scales.limits(atom) == (0, 1):
                    piece, self.levels[atom.text] = Piece(atom.text, "1"), tuple(_FLAG_LEVELS)
                pieces += [piece or Piece(atom.name())] * power
                if not (piece and piece.name in categories):
                    self._exact.setdefault(_squeezed(atom.name()), set()).add((pieces[-1],))
            key = tuple(sorted(pieces))
            if coded.multiple != 1 or key in self.columns:
                key = (Piece(coded.name),)
            self.columns[key], self._own[coded.name] = j, key
            self._exact.setdefault(_squeezed(coded.name), set()).add(key)
        for name, levels in self.levels.items():
            for level in levels:
                for spelling in _level_spellings(name, level, levels, name in categories):
                    self._guessed.setdefault(_squeezed(spelling), set()).add((Piece(name, level),))
        self._any_case: dict[str, set[Key]] = {}
        for spelling, keys in (self._guessed | self._exact).items():
            self._any_case.setdefault(_loose(spelling), set()).update(keys)

    def key(self, name: str) -> Key | None:
        if name in self._own:
            return self._own[name]
        if (whole := self._operand(name)) is not None:
            return whole
        if _INTERCEPT.fullmatch(name.strip()):
            return ()
        for operands in (_split(name), self._sas_operands(name)):
            keys = [self._operand(each) for each in operands]
            if keys and all(keys):
                return tuple(sorted(piece for key in keys for piece in key or ()))
        return None

    def _operand(self, text: str) -> Key | None:
        text = _squeezed(text)
        readings: list[tuple[dict[str, set[Key]], Callable[[str], str]]]
        readings = [(self._exact, str), (self._guessed, str), (self._any_case, _loose)]
        for known, fold in readings:
            for spelling in (text, _unwrapped(text), re.sub(r"^(c|o|co)\.", "", text)):
                if len(keys := known.get(fold(spelling), set())) == 1:
                    return next(iter(keys))
        if text.startswith("I(") and text.endswith(")") and "*" in text:
            return self.key(text[2:-1])
        if (power := _POWER.fullmatch(text)) and (base := self._operand(power[1] or power[3])):
            return tuple(sorted(base * int(power[2] or power[4])))
        return None

    def _sas_operands(self, name: str) -> list[str]:
        """SAS writes the levels after the whole product: age*region North."""
        product, _, rest = name.partition(" ")
        names, categories = product.split("*"), {each.casefold() for each in self.levels}
        coded = [j for j, each in enumerate(names) if each.casefold() in categories]
        levels = rest.split(maxsplit=max(len(coded) - 1, 0))
        coded = sorted(sorted(coded, key=lambda j: self._operand(names[j]) is not None)[: len(levels)])
        if len(coded) != len(levels):
            return []
        by_place = dict(zip(coded, levels, strict=True))
        return [each + by_place.get(j, "") for j, each in enumerate(names)]


def _level_spellings(name: str, level: str, levels: tuple[str, ...], category: bool) -> Iterator[str]:
    spellings = (level, f"{level}.0") if category else _FLAG_LEVELS[level]
    yield from (form.format(name=name, level=each) for form in _LEVEL_FORMS for each in spellings)
    if not any(each.lstrip("-")[:1].isdigit() for each in levels):  # Stata's encode numbers them in order.
        yield from (f"{sorted(levels).index(level) + 1}{mark}.{name}" for mark in ("", "b", "o"))


def _squeezed(name: str) -> str:
    name = re.sub(r"\bQ\(([\"'])(.*?)\1\)", r"\2", name)
    return re.sub(r"\s|`|\b(np|numpy)\.", "", name).replace("**", "^").replace('"', "'")


def _loose(spelling: str) -> str:
    """R makes Loan.amount of a name with a space, and SAS makes Loan_amount."""
    return re.sub(r"(?<=[^\W\d])[._](?=[^\W\d])", "", spelling.casefold())


def _unwrapped(text: str) -> str:
    """factor(g)b is gb, and C(g, Treatment('a'))[T.b] is g[T.b]. Other contrasts are other coefficients."""
    for end in (at + 1 for at, each in enumerate(text) if each == ")"):
        if text[:end].count("(") == text[:end].count(")"):
            found = _WRAPPER.fullmatch(text[:end])
            other = re.search(r"(?i),(contr\.)?(sum|helmert|poly|diff)", text[:end])
            return (found[1] or found[2]) + text[end:] if found and not other else text
    return text


def _split(name: str) -> list[str]:
    """At the signs of a product that stand outside brackets."""
    operands, depth = [""], 0
    for character in name.replace("**", "^"):
        depth += (character in "([") - (character in ")]")
        if character in ":#*×" and not depth:
            operands.append("")
        else:
            operands[-1] += character
    return operands

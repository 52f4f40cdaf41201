"""Gives each contrast that a table names its value at each level of its category."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from reportgen.analysis.checks.reproduction.model import ModelColumns, Operand, OperandKind, Product
from reportgen.analysis.checks.reproduction.spellings import codes_of
from reportgen.engine.algebra.arrays import Array
from reportgen.record.reproduction import TableConvention

Orders = Mapping[str, tuple[str, ...]]

# These name a level by its place, so what they mean depends on the order of the levels.
POSITIONAL: tuple[OperandKind, ...] = ("numbered", "code", "polynomial", "helmert", "sum")

_SCALES = (
    ("none", "very low", "low", "medium", "med", "mid", "middle", "moderate", "high", "very high"),
    ("none", "mild", "moderate", "severe"),
    ("small", "medium", "large"),
    ("poor", "fair", "good", "very good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
)


class TableCoding:
    """How one table codes the categories. `products` are what its rows were read as."""

    def __init__(
        self,
        products: Sequence[Product | None],
        model: ModelColumns,
        convention: TableConvention | None = None,
    ) -> None:
        self._model, self.convention = model, convention
        self.products = _under(convention, products, model) if convention else list(products)
        self._named = _by_variable(self.products)
        self.orders = {
            variable: self._expected_order(variable)
            for variable, operands in self._named.items()
            if any(operand.kind in POSITIONAL for operand in operands)
        }

    def scored_products(self, other_orders: Orders | None = None) -> list[Product | None]:
        """The products, with only numbers, levels and scores in them. None for an impossible contrast.

        `other_orders` replace the orders of levels that are expected.
        """
        orders = self.orders | dict(other_orders or {})
        scored = {each: self._scored(each, orders) for operands in self._named.values() for each in operands}
        return _substituted(self.products, scored)

    def by_position(self, operand: Operand) -> Array | None:
        """A positional contrast's value at the first level, the second, and so on."""
        count = len(self._model.levels(operand.variable))
        column = operand.number - 1
        if operand.kind == "code" and self.codes_start_at_zero(operand.variable):
            column += 1
        if operand.kind == "numbered" and codes_of(self._model, operand.variable):
            return None  # Where the levels are numbers, it names one that the data lack.
        matrix = contrast_matrix(operand.kind, count)
        return matrix[:, column] if 0 <= column < matrix.shape[1] else None

    def codes_start_at_zero(self, variable: str) -> bool:
        """Stata's encode counts from 1 and leaves that level out, so other codes are someone's own."""
        codes = [operand.number for operand in self._named[variable] if operand.kind == "code"]
        return bool(codes) and min(codes) <= 1 and max(codes) < len(self._model.levels(variable))

    def _expected_order(self, variable: str) -> tuple[str, ...]:
        levels = self._model.levels(variable)
        kinds = {operand.kind for operand in self._named[variable]}
        if "code" in kinds:
            return tuple(sorted(levels))
        return evident_order(levels) if "polynomial" in kinds else levels

    def _scored(self, operand: Operand, orders: Orders) -> Operand | None:
        variable = operand.variable
        if operand.kind == "effect":
            named = {each.level for each in self._named[variable]}
            left_out = [level for level in self._model.levels(variable) if level not in named]
            if not left_out:
                return None
            return Operand(variable, "scored", scores=((operand.level, 1.0), (left_out[-1], -1.0)))
        if operand.kind in POSITIONAL:
            values = self.by_position(operand)
            if values is None:
                return None
            scores = [(orders[variable][at], float(values[at])) for at in np.flatnonzero(values)]
            return Operand(variable, "scored", scores=tuple(scores))
        return operand


@lru_cache(maxsize=8)
def contrast_matrix(kind: OperandKind, count: int) -> Array:
    """Levels × contrasts, as R's contr.poly, contr.helmert and contr.sum give it, or else the identity.

    See Chambers and Hastie (1992), Statistical Models in S, section 2.3.2.
    """
    if kind == "polynomial":
        basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), count - 1)
        orthonormal, triangle = np.linalg.qr(basis)
        return (orthonormal * np.sign(np.diag(triangle)))[:, 1:]
    if kind == "helmert":  # Each level against all those before it.
        return (np.diag(np.arange(count)) - np.triu(np.ones((count, count)), 1))[:, 1:]
    if kind == "sum":
        return np.vstack([np.eye(count - 1), -np.ones(count - 1)])
    return np.eye(count)


def evident_order(levels: tuple[str, ...]) -> tuple[str, ...]:
    """The order that anyone would give these levels, by their words or first numbers. Else their own."""
    for scale in _SCALES:
        if all(level.casefold() in scale for level in levels):
            return tuple(sorted(levels, key=lambda level: scale.index(level.casefold())))
    numbers = {level: found[0] for level in levels if (found := re.match(r"-?\d+(\.\d+)?", level))}
    if len(numbers) == len(levels):
        return tuple(sorted(levels, key=lambda level: float(numbers[level])))
    return levels


def _under(
    convention: TableConvention, products: Sequence[Product | None], model: ModelColumns
) -> list[Product | None]:
    """What the names that look like levels stand for, if the table follows this convention."""
    meanings: dict[Operand, Operand] = {}
    for variable, operands in _by_variable(products).items():
        meanings |= {each: each for each in operands}
        count = len(model.levels(variable))
        if len(operands) != count - 1 or any(each.kind not in ("level", "numbered") for each in operands):
            continue
        numbers = {each: each.level or str(each.number) for each in operands}
        if convention == "effect":
            meanings |= {each: each._replace(kind="effect") for each in operands if each.kind == "level"}
        elif convention != "ratios" and set(numbers.values()) == set(map(str, range(1, count))):
            meanings |= {each: Operand(variable, convention, number=int(numbers[each])) for each in operands}
    return _substituted(products, meanings)


def _substituted(
    products: Sequence[Product | None], meanings: Mapping[Operand, Operand | None]
) -> list[Product | None]:
    """Each product with its operands' meanings in their place, or None if one has no meaning."""
    found: list[Product | None] = []
    for product in products:
        operands = [meaning for each in product or () if (meaning := meanings[each]) is not None]
        is_whole = product is not None and len(operands) == len(product)
        found.append(tuple(sorted(operands)) if is_whole else None)
    return found


def _by_variable(products: Sequence[Product | None]) -> Mapping[str, set[Operand]]:
    named = defaultdict(set)
    for product in products:
        for operand in product or ():
            named[operand.variable].add(operand)
    return named

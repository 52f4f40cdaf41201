"""A model's columns and terms, as plain data.

The *raw* columns are those of the formula, and column 0 is always the constant. The *working* columns
span the same space, and are centred wherever that leaves the model the same.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Factor, Formula
from reportgen.record.model import TermKind

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class CodedColumn:
    """A raw column: multiple × Π atom ** power."""

    name: str
    label: str
    powers: Mapping[Expression, int]
    multiple: float = 1.0
    contrast: tuple[str, str, str] | None = None  # The category, the level and the reference level.
    true_name: str | None = None  # Its name with the real levels, where `name` has numbered ones.

    @property
    def atom(self) -> Expression | None:
        """Its only atom, unless it is a power, a product or the constant."""
        return next(iter(self.powers)) if list(self.powers.values()) == [1] else None


@dataclass(frozen=True)
class DesignTerm:
    name: str
    label: str
    kind: TermKind
    inputs: tuple[str, ...]  # What it is about. A ratio such as price / cpi is one input.
    sources: tuple[str, ...]  # The columns of the data that it is made from.
    columns: tuple[int, ...]
    order: int  # 1 for x, 2 for x² or a:b.
    category: str | None  # The column, if the term is one category.
    precoded: bool  # It came as ready columns, which could not be centred before multiplying.
    stored: bool = False  # It has a column that is really part of other inputs.

    def is_built_on(self, lower: "DesignTerm") -> bool:
        """Whether it is of a higher order, and has all of that term's inputs."""
        return lower.order < self.order and set(lower.inputs) <= set(self.inputs)


@dataclass(frozen=True)
class Category:
    """A column that was read as categories. A level's code is its place in these."""

    levels: tuple[str, ...]  # As the data have them. They are for matching, and are never put in a record.
    shown: tuple[str, ...]  # The same or, where they identify people, numbers.
    sizes: tuple[int, ...]  # Rows at each level.
    stored_codes: Mapping[str, str]  # What a Stata, SPSS or SAS file stores for each level.
    are_people: bool = False  # Whether they are numbered as people, and not merely in case they are.

    @cached_property
    def shown_as(self) -> Mapping[str, str]:
        return dict(zip(self.levels, self.shown, strict=True))


@dataclass(frozen=True)
class Stored:
    """A column of the data that is a term of some inputs, such as their square, product or dummy."""

    inputs: tuple[str, ...]
    order: int


def inputs_behind(names: Iterable[str], stored: Mapping[str, Stored]) -> tuple[str, ...]:
    """These names, with each stored column replaced by its inputs. None is given twice."""
    inputs: list[str] = []
    for name in names:
        inputs += stored[name].inputs if name in stored else [name]
    return tuple(dict.fromkeys(inputs))


@dataclass(frozen=True)
class Extent:
    """Where an expression's values lie."""

    mean: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """Of the order of the standard deviation."""
        return (self.high - self.low) / 4

    @property
    def runs_from_0_to_1(self) -> bool:
        return (self.low, self.high) == (0, 1)

    def is_two_valued(self, variance: float) -> bool:
        """Whether values of this variance are each `low` or `high`.

        Only those reach the bound (mean − low) × (high − mean) of Bhatia and Davis (2000).
        """
        bound = (self.mean - self.low) * (self.high - self.mean)
        return bool(np.isclose(variance, bound, rtol=NEGLIGIBLE, atol=0))


@dataclass(frozen=True)
class Design:
    formula: Formula  # With any set of stored dummies as one term.
    stored: Mapping[str, Stored]
    columns: Sequence[CodedColumn]
    terms: Sequence[DesignTerm]
    category_factors: frozenset[Factor]  # The formula's factors that are categories.
    categories: Mapping[str, Category]
    extents: Mapping[Expression, Extent]  # Of each atom, each column of numbers, the outcome and the offset.
    centred: bool  # Whether the columns span a constant.
    to_raw: Array  # working = raw @ to_raw, so raw coefficients = to_raw @ working coefficients.
    to_working: Array  # raw = working @ to_working
    # A line of weights on the working coefficients for each raw coefficient. It is `to_raw`, unless the
    # formula has no intercept and other columns share it out.
    quantities: Array
    dependants: Sequence[frozenset[int]]  # For each term, itself and the higher-order terms built on it.
    without_margins: Sequence[int]  # Products whose lower-order terms the model lacks.
    # Thresholds, a baseline hazard or absorbed effects take its place, so column 0 has no coefficient.
    intercept_absorbed: bool = False
    flags: frozenset[int] = frozenset()  # The raw columns that are one thing, which is 0 or 1.

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def coefficient_columns(self) -> range:
        """The raw columns that have a coefficient."""
        return range(0 if self.formula.intercept and not self.intercept_absorbed else 1, self.width)

    @property
    def shares_intercept(self) -> bool:
        """Whether the formula has no intercept, and yet its columns add up to a constant."""
        return self.centred and not self.formula.intercept

    @property
    def first_slope(self) -> int:
        """Where the lines of a factor, or the columns of a basis, begin once any constant is passed by."""
        return 1 if self.centred else 0

    @cached_property
    def term_of(self) -> Mapping[int, int]:
        """The term of each column but the constant."""
        return {j: t for t, term in enumerate(self.terms) for j in term.columns}

    @cached_property
    def instrumented(self) -> frozenset[int]:
        """The terms that have instruments."""
        return frozenset(t for t, term in enumerate(self.terms) if term.name in self.formula.instrumented)

    @cached_property
    def term_starts(self) -> Indices:
        return np.array([term.columns[0] for term in self.terms], dtype=np.intp)

    @cached_property
    def column_named(self) -> Mapping[str, int]:
        return {self.columns[j].name: j for j in self.coefficient_columns}

    @cached_property
    def sources(self) -> list[str]:
        """The columns of the data that the terms are made from."""
        return list(dict.fromkeys(name for term in self.terms for name in term.sources))

    def quantity_of(self, weights: Mapping[str, float]) -> Array:
        """A weighted sum of the named coefficients, as weights on the working ones."""
        quantity = np.zeros(self.width)
        for name, weight in weights.items():
            quantity += weight * self.quantities[self.column_named[name]]
        return quantity

    def column_of(self, name: str) -> int:
        """The column of a coefficient that a fitted object names, with its real levels."""
        return self._column_truly_named[name]

    @cached_property
    def _column_truly_named(self) -> Mapping[str, int]:
        return {self.columns[j].true_name or self.columns[j].name: j for j in self.coefficient_columns}

    def names(self, terms: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.terms[t].name for t in terms)

    def inputs_of(self, terms: Iterable[int]) -> frozenset[str]:
        return frozenset(name for t in terms for name in self.terms[t].inputs)

    def inputs_behind(self, names: Iterable[str]) -> frozenset[str]:
        """These names, with each stored column replaced by its inputs."""
        return frozenset(inputs_behind(names, self.stored))

    def columns_of(self, terms: Iterable[int]) -> list[int]:
        return [j for t in terms for j in self.terms[t].columns]

    def with_dependants(self, terms: Iterable[int]) -> list[int]:
        """These terms and the higher-order ones built on them, which have no fixed meaning alone."""
        return sorted({dependant for t in terms for dependant in self.dependants[t]})

    def basis(self, without: Iterable[int] = ()) -> Array:
        """Selects the working columns of the model that lacks these terms."""
        removed = self.columns_of(without)
        if not self.centred:
            removed.append(0)
        return np.delete(np.eye(self.width), removed, axis=1)

    def raw_basis(self, columns: Sequence[int]) -> Array:
        """The constant, then these raw columns. With the constant there, their means are left out."""
        basis = self.to_working[:, [0, *columns]]
        basis[0, 1:] = 0.0
        return basis

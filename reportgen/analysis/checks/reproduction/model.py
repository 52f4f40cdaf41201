"""What the check knows of the audited model, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reportgen.engine.algebra.arrays import Array

FLAG_LEVELS = ("0", "1")

ShownLevels = Mapping[tuple[str, str], str]
OperandKind = Literal[
    "number",  # The variable itself.
    "level",  # 1 at `level`, and otherwise 0.
    "scored",  # The value in `scores` at each level.
    "effect",  # 1 at `level`, and -1 at the level that the table leaves out.
    "numbered",  # R's contrast `number`. Its name does not tell which kind of contrast it is.
    "code",  # The level that Stata stores as `number`, where the data have no stored codes.
    "polynomial",  # These three are column `number` of one of R's contrast matrices.
    "helmert",
    "sum",
]


class Operand(NamedTuple):
    """One factor of the product that a coefficient multiplies."""

    variable: str
    kind: OperandKind = "number"
    level: str = ""
    number: int = 0
    scores: tuple[tuple[str, float], ...] = ()


Product = tuple[Operand, ...]
"""Sorted, with an operand repeated for each power. The intercept's is empty."""


@dataclass(frozen=True)
class ModelColumns:
    """The model's coefficients, and the variables that they are made of."""

    names: tuple[str, ...]
    products: tuple[Product, ...]  # What each coefficient multiplies. No two are the same.
    categories: Mapping[str, tuple[str, ...]]  # Each category's levels.
    flags: frozenset[str]  # Numbers from 0 to 1, which other programs may name as categories.
    codes: Mapping[str, Mapping[str, str]]  # For a labelled column, each level's stored code.
    shown: ShownLevels  # For each (column, level) that is hidden, what stands for it, such as "no. 3".
    intercept_absorbed: bool = False  # Fixed effects, thresholds or a baseline take up any constant.

    def levels(self, variable: str) -> tuple[str, ...]:
        """The levels of a category or of a flag."""
        return self.categories.get(variable, FLAG_LEVELS)

    def label(self, variable: str, level: str) -> str:
        """The level as a report may print it."""
        return self.shown.get((variable, level), level)


@dataclass(frozen=True)
class RefitFigures:
    """The refit's p coefficients, of which r combinations are determined.

    Whitened coordinates are those in which the model's weighted columns are orthonormal.
    """

    estimates: Array  # p. Where columns are aliased, one of the many solutions.
    null_directions: Array  # p × d: changes in the coefficients that leave the fit as it is.
    whitened: Array  # p × r: each coefficient as weights on the whitened coordinates.
    scale: float  # The classical variance of one whitened coordinate. NaN for a perfect fit.
    covariance: Array | None  # r × r, in whitened coordinates. None if it is the classical one.
    overdispersion: float | None  # The factor by which claims widen the variances, if they do.
    solver_error: float  # What the author's solver may leave in one whitened coordinate.
    gradient_error: Array  # r × k: how far each gradient that the solver ignores moves those coordinates.
    iterative: bool
    penalised: bool

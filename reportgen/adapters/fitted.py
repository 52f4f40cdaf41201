"""A fitted object, described in the same way whichever library made it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.adapters.table import Array, ModelTable
from reportgen.inputs.expressions import Expression
from reportgen.inputs.handover import Handover
from reportgen.inputs.terms import FormulaTerm
from reportgen.record.options import Family, Link

LOOSE_SOLVER = 0.1  # In standard errors: what a solver may leave that uses no second derivatives.


@dataclass(frozen=True)
class ObjectTerm:
    name: str
    columns: tuple[int, ...]  # Of the object's matrix.
    inputs: tuple[str, ...]
    translation: FormulaTerm | None  # What it seems to be in the table's columns. It is not yet verified.


@dataclass(frozen=True)
class ObjectDesign:
    """The object's own columns on the fitted rows. Those in no term are constant, and make the intercept."""

    matrix: Array
    names: tuple[str, ...]
    terms: tuple[ObjectTerm, ...]
    rescalable: bool = False  # A translation may change units and coding, if it spans the same columns.
    single_precision: bool = False
    sparse: bool = False

    @property
    def intercept(self) -> bool:
        return sum(len(term.columns) for term in self.terms) < len(self.names)


@dataclass(frozen=True)
class Errors:
    """The covariance of the coefficients, and how it was estimated."""

    cov: str = "classical"
    matrix: Array | None = None  # None if the object has none of its own.
    df: float = np.inf
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fitted:
    table: ModelTable
    design: ObjectDesign
    coefficients: Array
    outcome: Expression
    family: Family
    link: Link
    handover: Handover
    errors: Errors
    weights: str | None = None
    freq_weights: str | None = None
    offset: Expression | None = None
    formula: str | None = None


def constant_column(matrix: Any) -> int | None:
    """The first column that can serve as the intercept: one of ones, if there is one."""
    constant = np.flatnonzero((np.ptp(matrix, axis=0) == 0) & (matrix[0] != 0)).tolist()
    return min(constant, key=lambda j: matrix[0, j] != 1, default=None)

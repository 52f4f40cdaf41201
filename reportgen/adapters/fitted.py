"""A fitted object, described in the same way whichever library made it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.adapters.table import ModelTable, unused_name
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.design import INTERCEPT
from reportgen.inputs.expressions import Expression
from reportgen.inputs.handover import Handover
from reportgen.inputs.terms import Formula, FormulaTerm
from reportgen.record.options import Options

LOOSE_SOLVER = 0.1  # In standard errors: what a solver may leave that uses no second derivatives.


@dataclass(frozen=True)
class Supplied:
    """What the user gave beside the object."""

    options: Options
    X: Any = None
    y: Any = None
    sample_weight: Any = None


@dataclass(frozen=True)
class ObjectTerm:
    """Those of the object's columns that belong together, such as the dummies of one category."""

    name: str
    columns: tuple[int, ...]  # Of the object's matrix.
    inputs: tuple[str, ...]
    translation: FormulaTerm | None  # What it seems to be in the table's columns. It is not yet verified.


@dataclass(frozen=True)
class ObjectDesign:
    """The object's own columns on the fitted rows. Those in no term are constant, and make the intercept."""

    matrix: Array  # Fitted rows × columns.
    names: tuple[str, ...]
    terms: tuple[ObjectTerm, ...]
    rescalable: bool = False  # A translation may change units and coding, if it spans the same columns.
    single_precision: bool = False
    sparse: bool = False

    @property
    def intercept(self) -> bool:
        """Whether some column is in no term."""
        return sum(len(term.columns) for term in self.terms) < len(self.names)


@dataclass(frozen=True)
class ObjectCovariance:
    """The covariance of the object's coefficients, and how it was estimated."""

    cov: str = "classical"  # As the option is spelt.
    matrix: Array | None = None  # None if the object has none of its own.
    df: float = np.inf
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fitted:
    """All that a reader finds in an object. The outcome, weights and offset are columns of `table`."""

    table: ModelTable
    design: ObjectDesign
    coefficients: Array  # One for each column of the design.
    outcome: Expression
    family: str
    link: str
    handover: Handover
    covariance: ObjectCovariance
    weights: str | None = None
    freq_weights: str | None = None
    offset: Expression | None = None
    formula: str | None = None  # The object's own text, if it has one.
    # Holds any absorbed effects, random effects, follow-up times and strata. Its other fields are ignored.
    special_parts: Formula = field(default_factory=lambda: Formula(None, ()))
    other_options: Mapping[str, Any] = field(default_factory=dict)  # Those that only its kind of model has.
    # True where thresholds, a baseline hazard or absorbed effects take the intercept's place. The design
    # still needs a column of ones, so that categories are coded as usual, but its coefficient is ignored.
    intercept_absorbed: bool = False


def with_absorbed_intercept(fitted: Fitted) -> Fitted:
    """Adds the column of ones to an object in which something else takes the intercept's place."""
    design, own = fitted.design, fitted.covariance
    terms = tuple(replace(term, columns=tuple(j + 1 for j in term.columns)) for term in design.terms)
    matrix = np.column_stack([np.ones(len(design.matrix)), design.matrix])
    return replace(
        fitted,
        design=replace(
            design, matrix=matrix, names=(unused_name(INTERCEPT, design.names), *design.names), terms=terms
        ),
        coefficients=np.append(0.0, fitted.coefficients),
        covariance=replace(own, matrix=None if own.matrix is None else np.pad(own.matrix, (1, 0))),
        intercept_absorbed=True,
    )


def penalty_words(l1_share: float) -> str:
    """A penalty as a report names it, from the share of it that is L1."""
    named = {0.0: "an L2 (ridge) penalty", 1.0: "an L1 (lasso) penalty"}
    return named.get(l1_share, "an elastic-net penalty")


def constant_column(matrix: Array) -> int | None:
    """The first column that can serve as the intercept: one of ones, if there is one."""
    constant = np.flatnonzero((np.ptp(matrix, axis=0) == 0) & (matrix[0] != 0)).tolist()
    ones = [j for j in constant if matrix[0, j] == 1]
    return next(iter(ones or constant), None)

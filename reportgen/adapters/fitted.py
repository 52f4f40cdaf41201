"""A fitted object, described in the same way whichever library made it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from reportgen.adapters.table import ModelTable, unused_name
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.design import INTERCEPT
from reportgen.engine.models.covariance_only import UNKNOWN_SCALE
from reportgen.engine.models.cox import Cox
from reportgen.engine.models.glm.families import LINKS, QUASI, STATSMODELS_LINKS, Family
from reportgen.engine.models.negative_binomial import FAMILY as NEGATIVE_BINOMIAL
from reportgen.engine.models.negative_binomial import negative_binomial_scale
from reportgen.engine.models.ordinal import ordinal_scale
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula, FormulaTerm
from reportgen.inputs.job import Handover
from reportgen.inputs.tables.base import Table
from reportgen.record.base import FALLING_LINKS, LEAST_SQUARES, Scale, glm_scale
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
    on_new_rows: Callable[[object, Table], Table] | None = None  # As in a job.
    instruments: ObjectDesign | None = None  # All the first stage's columns, with the exogenous inputs.


def with_absorbed_intercept(fitted: Fitted) -> Fitted:
    """Adds the column of ones to an object in which something else takes the intercept's place."""
    own = fitted.covariance
    return replace(
        fitted,
        design=_with_ones(fitted.design),
        instruments=fitted.instruments and _with_ones(fitted.instruments),
        coefficients=np.append(0.0, fitted.coefficients),
        covariance=replace(own, matrix=None if own.matrix is None else np.pad(own.matrix, (1, 0))),
        intercept_absorbed=True,
    )


def _with_ones(design: ObjectDesign) -> ObjectDesign:
    return replace(
        design,
        matrix=np.column_stack([np.ones(len(design.matrix)), design.matrix]),
        names=(unused_name(INTERCEPT, design.names), *design.names),
        terms=tuple(replace(term, columns=tuple(j + 1 for j in term.columns)) for term in design.terms),
    )


def tweedie_family(power: float, link: str) -> str | None:
    """The option for a variance in proportion to this power of the mean, if the audit can fit that."""
    return f"tweedie:{power:.10g}" if 1 < power <= 3 and link in LINKS["tweedie"] else None


def penalty_words(l1_share: float) -> str:
    """A penalty as a report names it, from the share of it that is L1."""
    named = {0.0: "an L2 (ridge) penalty", 1.0: "an L1 (lasso) penalty"}
    return named.get(l1_share, "an elastic-net penalty")


def constant_column(matrix: Array) -> int | None:
    """The first column that can serve as the intercept: one of ones, if there is one."""
    constant = np.flatnonzero((np.ptp(matrix, axis=0) == 0) & (matrix[0] != 0)).tolist()
    ones = [j for j in constant if matrix[0, j] == 1]
    return next(iter(ones or constant), None)


# What a model is called and what its coefficients measure, where no refit is there to say so.

ODDS = glm_scale("binomial", "logit", has_offset=False)
COUNTS = glm_scale("poisson", "log", has_offset=False)
# Its zeros have a model of their own, so a ratio of its rates is no ratio of the outcome's means.
COUNT_PART = msgspec.structs.replace(COUNTS, response="rates in the count part")
COUNT_PART_ONLY = "Only the model's count part is audited, and not its part for zeros."

# The names that R's and Python's classes share. A model's link takes the place of the braces.
GEE = "Generalised estimating equations (GEE), {} link"
INSTRUMENTED = "Instrumental-variables regression"
CONDITIONAL_LOGIT = "Conditional logistic regression"
ZERO_INFLATED = "Zero-inflated model"
GLS = "Generalised least squares"
LINEAR_MIXED = "Linear mixed model"


def scale_for(family: str, link: str | None) -> Scale:
    """Those that a refit would have. With no link, the family must be one that the audit knows.

    A link that it does not know could rise or fall, so it gives no scale and no direction.
    """
    if family == "gaussian" and link in (None, "identity"):
        return LEAST_SQUARES
    if family in Cox.families:
        return Cox.scale
    if link not in (None, *STATSMODELS_LINKS, *FALLING_LINKS):
        return msgspec.structs.replace(UNKNOWN_SCALE, model=f"{family.capitalize()} regression, {link} link")
    if family == "ordinal":
        return ordinal_scale(link or "logit")
    if family == NEGATIVE_BINOMIAL:
        return negative_binomial_scale(link or "log", has_offset=False)
    distribution = QUASI.get(family, family)
    if family == "tweedie":  # Its power is not known here.
        return glm_scale(family, link or "log", has_offset=False)
    if link is None or link in LINKS.get(distribution, ()):
        return Family(family, link).scale(has_offset=False)
    return glm_scale(distribution, link, has_offset=False)


def named(scale: Scale, called: str | None, has_fixed_effects: bool = False) -> Scale:
    """The scale under the model's own name, if it has another than its family's."""
    name = called.format(scale.link) if called else scale.model
    return msgspec.structs.replace(scale, model=f"{name} with fixed effects" if has_fixed_effects else name)

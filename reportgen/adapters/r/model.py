"""What is known of a model that R saved, whichever class it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask
from reportgen.engine.kinds.covariance_only import UNKNOWN_SCALE
from reportgen.errors import ReportgenError
from reportgen.inputs.no_rows import Information
from reportgen.inputs.r.language import arguments_of, function_of
from reportgen.inputs.r.serialisation import Damaged
from reportgen.inputs.r.values import NULL, RValue
from reportgen.record.no_rows import CovarianceKind
from reportgen.record.scale import Scale


@dataclass(frozen=True, kw_only=True)
class RModel:
    """A part that the object lacks is NULL, None or empty."""

    call: RValue
    formula: RValue  # A call of ~, with any dot written out.
    names: Sequence[str]
    estimates: Array  # NaN for an aliased column.
    covariance: Array | None = None
    covariance_kind: CovarianceKind = "classical"
    classical: Array | None = None  # Beside a robust covariance.
    df: float | Array = np.inf  # For all the coefficients, or for each.
    scale: Scale = UNKNOWN_SCALE
    information: Information = "inputs"
    subject: RValue = NULL  # What its coefficients raise, if that is only a part of its outcome.
    written: str = ""  # The whole model as a formula, if `formula` leaves some of it out.
    absorbed: RValue = NULL  # fixest's ~ unit + year
    absorbed_levels: Mapping[str, float] = field(default_factory=dict)  # How many each of those has.
    aliases: Mapping[str, str] = field(default_factory=dict)  # R's names for some of `names`.
    cannot_refit: str | None = None  # Why, as for `CannotRefit`.
    notes: tuple[str, ...] = ()

    # The rest is needed only for a refit.
    options: Mapping[str, Any] = field(default_factory=dict)  # Fields of `Options`, such as the family.
    clusters: tuple[str, ...] = ()  # Of its errors, as its call has them.
    solver_slack: float = 0.0
    at_optimum: bool = True  # False if it shows that it did not converge, or that it has been edited.
    sets_own_factor: bool = False  # Its variances may be a multiple of the refit's.
    terms: RValue = NULL
    frame: RValue = NULL  # The model frame, which has each variable of `terms` on the fitted rows.
    data: RValue = NULL  # The data frame that the model was given.
    response: RValue = NULL  # On the fitted rows, where there is no frame.
    is_event: Mask | None = None  # For each fitted row, if the outcome is a factor.
    levels: RValue = NULL  # Of each factor.
    contrasts: RValue = NULL
    weights: RValue = NULL  # On the fitted rows.
    weights_option: str = "weights"  # Or "freq_weights", if they count rows.
    offset: RValue = NULL  # The expression that was given beside the formula.
    row_names: Sequence[str] = ()  # Of the fitted rows.
    observations: int = 0
    is_subset: bool = False  # R was told to fit only some rows, and did not merely drop incomplete ones.
    given_rows: int = 0  # How many rows the data had, if that is known.
    positions: Indices | None = None  # Of the fitted rows among those, if that is known.

    @property
    def function(self) -> str:
        """The function that fitted it, if that is a name such as glm.nb."""
        name = function_of(self.call)
        return name if name.replace(".", "_").isidentifier() else ""

    @property
    def outcome(self) -> RValue:
        """The left side of its formula."""
        sides = arguments_of(self.formula)
        return sides[0] if len(sides) == 2 else NULL

    @property
    def outcome_class(self) -> str:
        """As R's terms record it, such as "factor" or "numeric"."""
        return self.terms.attribute("dataClasses").text

    @property
    def inputs(self) -> RValue:
        """The right side of its formula."""
        return next(reversed(arguments_of(self.formula)), NULL)

    def check(self) -> None:
        """Refuses a model with no coefficients, and one whose parts do not fit together."""
        if not len(self.estimates):
            raise ReportgenError("The model has no coefficients, so there is nothing to audit.")
        square = (len(self.estimates),) * 2
        matrices = [each for each in (self.covariance, self.classical) if each is not None]
        lengths = (len(self.names), len(self.estimates) if np.ndim(self.df) == 0 else np.size(self.df))
        if lengths != square or any(each.shape != square for each in matrices):
            raise Damaged("its coefficients, their names and their covariance do not match")

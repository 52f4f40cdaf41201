"""What came with the model besides its data: its coefficients and, for an object, how it was fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from reportgen.inputs.no_rows import CovarianceAlone
from reportgen.record.reproduction import ReportedValue


@dataclass(frozen=True)
class OwnErrors:
    """A fitted object's covariance, in the order of `names`, which are the audit's coefficient names."""

    names: tuple[str, ...] | None  # None if they are to be known by their values.
    estimates: NDArray[np.float64]
    matrix: NDArray[np.float64]
    df: float  # Infinite if the object uses z.


@dataclass(frozen=True)
class Handover:
    """What the author handed over with the model. For a table and a formula, only `reported` is set."""

    source: str | None = None  # The kind of fitted object, such as "statsmodels OLS".
    penalty: str | None = None  # Such as "an L2 (ridge) penalty".
    reported: tuple[ReportedValue, ...] = ()
    of_object: tuple[ReportedValue, ...] = ()  # An object's own, if a table that came with it is `reported`.
    errors: OwnErrors | None = None
    alone: CovarianceAlone | None = None  # Set if the model has no rows, and this is all that is known of it.
    event: str | None = None  # The outcome level that counts as 1, if the object has coded it.
    notes: tuple[str, ...] = ()  # Sentences for the appendix.
    solver_slack: float = 0.0  # In standard errors: how far from the optimum the object's solver may stop.
    why_it_may_differ: str | None = None  # Sentences on a known weakness of that solver, and the cure.
    gradient_slack: float = 0.0  # The gradient of the mean loss at which that solver stops.
    # How many columns a pipeline's feature selectors chose from. None if it has no selector.
    candidates: int | None = None
    # For each input whose gaps a pipeline filled in: a hidden column of the table that is 1 in those rows.
    imputed: Mapping[str, str] = field(default_factory=dict)
    # Other names that a claim may use for a coefficient, such as tv for Adstock(tv).
    aliases: Mapping[str, str] = field(default_factory=dict)

    def with_table(self, values: tuple[ReportedValue, ...]) -> "Handover":
        """With these printed coefficients to compare, besides any that an object has brought."""
        return replace(
            self, reported=values, of_object=self.of_object or (self.reported if self.source else ())
        )

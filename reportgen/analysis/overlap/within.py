"""What the controls leave of each column, in a fit's factored coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.fit import Factored
from reportgen.engine.algebra.span import span_of
from reportgen.engine.design.design import Design


@dataclass(frozen=True)
class WithinControls:
    """Working columns as `Factored` has them, each less its regression on the controls."""

    columns: Array
    noise: Array  # The length of each one's rounding error.
    rank: int  # Of the controls, the constant aside.

    @staticmethod
    def of(design: Design, factored: Factored, controls: Sequence[int]) -> "WithinControls":
        """By the theorem of Frisch and Waugh, a fit on these columns has the full model's coefficients."""
        if not controls:
            return WithinControls(factored.columns, factored.noise, rank=0)
        held = design.columns_of(controls)
        if design.centred:
            held.insert(0, 0)
        span = span_of(factored.columns[:, held], factored.noise[held])
        along = span.orthonormal.T @ factored.columns
        columns = factored.columns - span.orthonormal @ along
        noise = factored.noise + factored.noise[held][span.kept] @ np.abs(span.inverse @ along)
        columns[:, lengths(columns, axis=0) <= noise] = 0.0
        columns[:, 0], noise[0] = factored.columns[:, 0], factored.noise[0]
        return WithinControls(columns, noise, rank=span.rank - design.first_slope)

    def share_taken(self, design: Design, factored: Factored, term: int) -> float:
        """Of the term's sum of squares, what the controls account for. It is NaN for a constant."""
        own, start = list(design.terms[term].columns), design.first_slope
        before = lengths(factored.columns[start:, own], axis=0)
        varies = before > factored.noise[own]
        if not varies.any():
            return np.nan
        left = lengths(self.columns[start:, own], axis=0)[varies] / before[varies]
        return float(np.clip(1 - np.square(left).mean(), 0, 1))

    def is_empty(self, design: Design, term: int) -> bool:
        """Whether nothing is left of the term."""
        return not self.columns[design.first_slope :, list(design.terms[term].columns)].any()

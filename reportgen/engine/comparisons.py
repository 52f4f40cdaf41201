"""Comparisons between values of one input, as weights on the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.engine.algebra.arrays import Array


@dataclass(frozen=True)
class Comparison:
    """The linear predictor where an input is at `end`, less where it is at `start`."""

    start: float | str
    end: float | str
    quantity: Array  # On the working coefficients.


@dataclass(frozen=True)
class InputComparisons:
    """Those that make up one input's `record.profiles.Profile`."""

    input: str
    steps: Sequence[Comparison]
    curve: Sequence[Comparison] = ()

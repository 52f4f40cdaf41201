"""What each row contributes to a fit. Every diagnostic of rows is written once, on this interface.

All is in whitened coordinates, where the fit's information (the sandwich's bread) is the identity. One
observation of row i has the score sᵢ, the information zᵢzᵢᵀ and the leverage hᵢ = |zᵢ|².
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.rows.sweep import Block, Rows

ALL_ROWS = slice(None)


class Contributions(ABC):
    """Those of one block of rows. Each figure is that of one observation, so sums must use `count`."""

    block: Block
    numbers: Indices  # Each row's number in the data.
    count: Array | None  # How many observations each row stands for. None means 1.
    residual: Array  # Pearson's, or whatever stands in for it: a figure for each row.
    leverage_slack: float  # How near to 1 a leverage must be to count as 1.

    @cached_property
    @abstractmethod
    def roots(self) -> Array:
        """z, as rank × rows."""

    @cached_property
    @abstractmethod
    def scores(self) -> Array:
        """s, as rank × rows."""

    @cached_property
    @abstractmethod
    def leverage(self) -> Array:
        """h, with that of any absorbed effects."""

    @cached_property
    def root_unabsorbed(self) -> Array | float:
        """The factor by which absorbed effects shrink each row's error, on average."""
        return 1.0

    @cached_property
    def root_count(self) -> Array | float:
        return 1.0 if self.count is None else np.sqrt(self.count)

    @cached_property
    def inflation(self) -> Array:
        """1/(1 − h), and 0 for a lone row."""
        return inflation(self.leverage, self.leverage_slack)

    def along(self, white: Array, rows: Indices | slice = ALL_ROWS) -> tuple[Array, Array]:
        """w·z and w·s for some whitened quantities w, each as quantities × rows."""
        return white @ self.roots[:, rows], white @ self.scores[:, rows]

    def dfbeta(self, white: Array | None = None) -> tuple[Array, Array]:
        """w·z, and the change in w when the row is left out, each as quantities × rows.

        That is one Newton step, −(I − zzᵀ)⁻¹s (Pregibon, 1981), which is exact for least squares (Belsley,
        Kuh and Welsch, 1980). Without `white`, the quantities are all the whitened coefficients.
        """
        roots, scores = (self.roots, self.scores) if white is None else self.along(white)
        return roots, -scores - roots * (np.einsum("ij,ij->j", self.roots, self.scores) * self.inflation)


def inflation(leverage: Array, slack: float) -> Array:
    """1 / (1 − leverage), and 0 for a *lone row*: one that alone determines some direction."""
    rest = 1 - leverage
    if not rest.min(initial=1.0) > slack:
        rest[rest <= slack] = np.inf
    return np.reciprocal(rest, out=rest)


Probe = Callable[[Any], Any]  # From a block's contributions to a result that can be merged.


class FitRows(Protocol):
    """A model's rows, and the way to make a pass over their contributions to any of its fits."""

    @property
    def rows(self) -> Rows: ...

    def sweep(self, fit: Fit, label: str, *probes: Probe | None, least_rows: int = 0) -> tuple[Any, ...]:
        """One pass that gives each probe's merged result, and None for a probe that is None."""


def probed(
    view: Callable[[Block], Contributions], probes: Sequence[Probe | None], block: Block
) -> tuple[Any, ...]:
    """The work of such a pass on one block."""
    contributions = view(block)
    return tuple(None if probe is None else probe(contributions) for probe in probes)

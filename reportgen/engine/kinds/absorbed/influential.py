"""Poisson refits without the rows whose one-step estimates are too large to trust."""

from collections.abc import Sequence

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.kinds.absorbed.poisson_fits import PoissonFits
from reportgen.engine.kinds.absorbed.within import within_of
from reportgen.engine.kinds.linearised import ExactRows
from reportgen.engine.kinds.refitting import ROW_MATTERS
from reportgen.engine.passes.one_row import Rescaling, RowEffects, UnitQuantities, refitted_effects
from reportgen.engine.passes.subsets import WithoutRow
from reportgen.engine.passes.working import WhitenedBlock, WorkingRows
from reportgen.engine.rows.merging import Highest, merge

MOST_ROWS = 20


def _distances(view: WhitenedBlock) -> list[Array]:
    """How far each row moves the whitened slopes. What it does to the effects does not count."""
    return [np.linalg.norm(view.columns, axis=0) * np.abs(view.residual) * view.inflation]


class RefittedRows(ExactRows):
    """Making one finds the rows, and refits without each. Joint tests keep their one step."""

    def __init__(
        self, working: WorkingRows, fits: PoissonFits, estimates: Estimates, rescaling: Rescaling
    ) -> None:
        self._fit = fit = estimates.fit
        (pieces,) = working.sweep(fit, "Finding influential rows", _distances)
        distances = np.concatenate(pieces)
        uncertainty = estimates.errors.for_claims
        # Robust errors of overdispersed counts can be many times the classical ones.
        variance = np.trace(uncertainty.covariance(np.eye(fit.rank)[1:])) / max(fit.rank - 1, 1)
        large = np.flatnonzero(distances > ROW_MATTERS * np.sqrt(variance))
        chosen = large[np.argsort(-distances[large], kind="stable")[:MOST_ROWS]]
        self.numbers = within_of(fit).places.numbers[chosen]

        found = [
            fits.keeping(fit, working.rows.gathered(WithoutRow(row).kept)) for row in self.numbers.tolist()
        ]
        self._refits = [refit for refit, _ in found]
        self._widths = np.full(len(found), rescaling.wider)
        if np.isfinite(rescaling.df):
            squares = np.array([pearson for _, pearson in found])
            self._widths *= np.sqrt(squares / rescaling.squares * rescaling.df / max(rescaling.df - 1, 1))

    def corrected(
        self, quantities: UnitQuantities, effects: RowEffects, tests: Sequence[JointTest], weakest: Highest
    ) -> tuple[RowEffects, Highest]:
        if self._refits:
            exact = refitted_effects(quantities, self._fit, self._refits, self._widths, self.numbers)
            effects = merge(effects, exact)
        return effects, weakest

"""What leaving out some rows does to a fit, when the effects are estimated afresh without them.

The within variables V are orthogonal to the dummies over all the rows. So over the rows that are kept,
their level sums are minus the sums s over those left out, and new effects explain sᵀ(DᵀWD)⁻s of their
cross-products, with D and W those of the kept rows. Only the levels that lose a row enter into that.
"""

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.tolerances import CANCELLATION
from reportgen.engine.kinds.absorbed.effects import (
    EIGENVALUE_WORK,
    MOST_DIRECT_WORK,
    DirectEffects,
    cross_table,
    reciprocal,
    root_of_inverse,
)
from reportgen.engine.kinds.absorbed.within import within_of
from reportgen.engine.passes.group_sums import sums_by
from reportgen.engine.passes.segments import Segment


class LeavingOut:
    """Corrects the sums of some segments of the rows, so that `segments.step_without` is an exact refit.

    If the other factors have too many levels for that, only the main factor's effects are refitted.
    """

    def __init__(self, fit: Fit, segment_count: int) -> None:
        self._fit, self._within = fit, within_of(fit)
        effects = self._within.effects
        work = segment_count * EIGENVALUE_WORK * len(effects.other_totals) ** 3
        affordable = 0 < work <= EIGENVALUE_WORK * MOST_DIRECT_WORK
        self._direct = effects if isinstance(effects, DirectEffects) and affordable else None

    def corrected(self, segment: Segment, rows: Indices) -> Segment:
        """`segment` has the plain sums over the rows at these positions."""
        within, effects = self._within, self._within.effects
        weights = np.ones(len(rows)) if effects.weights is None else effects.weights[rows]
        columns = within.columns.take(rows, axis=1)  # Unlike an index, this keeps each line contiguous.
        values = np.vstack([columns, within.outcome[rows] - self._fit.coefficients @ columns])
        values *= weights

        touched, main = np.unique(effects.dummies.factors[0][rows], return_inverse=True)
        totals = effects.main_totals[touched]
        kept_totals = totals - np.bincount(main, weights)
        per_kept = reciprocal(np.where(kept_totals > CANCELLATION * totals, kept_totals, 0.0))
        main_sums = self._whitened_sums(values, main, len(touched))
        explained = (main_sums * per_kept) @ main_sums.T
        effects_lost = np.count_nonzero(per_kept == 0)

        if self._direct:
            others = [codes[rows] for codes in effects.dummies.others]
            count, links = len(effects.other_totals), self._direct.links[touched]
            kept_links = links - cross_table([main], others, weights, links.shape)
            kept_shares = kept_links * per_kept[:, None]
            among = cross_table(others, others, weights, (count, count))
            schur = self._direct.schur - among + (links.T * reciprocal(totals)) @ links
            schur -= kept_links.T @ kept_shares
            sums = sum(self._whitened_sums(values, codes, count) for codes in others)
            along = (sums - main_sums @ kept_shares) @ root_of_inverse(schur, effects.other_totals)
            explained += along @ along.T
            effects_lost += np.count_nonzero(among.diagonal() >= (1 - CANCELLATION) * effects.other_totals)

        return Segment(
            segment.information + explained[:-1, :-1],
            segment.score + explained[:-1, -1],
            segment.squares + explained[-1, -1],
            segment.observations - effects_lost,  # An effect that goes gives its degree of freedom back.
        )

    def _whitened_sums(self, values: Array, codes: Indices, count: int) -> Array:
        """By level: the sums of the whitened columns, then of the residual."""
        sums = sums_by(codes, values, count)
        return np.vstack([self._fit.whitener.T @ sums[:-1], sums[-1]])

"""The errors of a survey's design, as R's svyglm gives them (Binder, 1983; Lumley, 2010).

Primary sampling units (PSUs) are nested in strata, and are taken to be drawn with replacement. With no column
of PSUs, each row is one. A PSU whose rows were all dropped still counts, with a score of zero, as in a
domain.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import NO_INFORMATION, Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Alternative, Uncertainty
from reportgen.engine.algebra.refitted import information_shares, inverse_root
from reportgen.engine.diagnostics.contributions import Contributions, FitRows
from reportgen.engine.diagnostics.deletion import ROWS_A_GROUP, Segment, by_code
from reportgen.engine.diagnostics.group_sums import GroupSums, sums_by
from reportgen.engine.model import GroupJackknife
from reportgen.engine.rows.census import labels_as_read
from reportgen.engine.rows.sweep import Block, Rows, merge
from reportgen.errors import ReportgenError
from reportgen.inputs.request import Covariance
from reportgen.phrases import counted

MOST_JACKKNIFE_CELLS = 20_000_000  # PSUs × columns².


class SurveyDesign:
    """Its arrays of PSUs are in the order of `codes`, and have only those with audited rows."""

    def __init__(self, rows: Rows, covariance: Covariance) -> None:
        self.strata, self.psu = covariance.strata, covariance.psu
        self.names = covariance.groupings
        levels = rows.levels(self.strata) if self.strata else ("",)
        drawn = Counter({"": rows.layout.count})
        if self.names:
            counts = labels_as_read(rows, self.names)
            drawn = Counter[str]()
            for labels, count in counts.items():
                drawn[labels[0] if self.strata else ""] += 1 if self.psu else count
        self.drawn = np.array([drawn[level] for level in levels])  # PSUs in each stratum.
        if self.drawn.min() < 2:
            where = (
                f"The stratum '{levels[self.drawn.argmin()][:60]}' of '{self.strata}'"
                if self.strata
                else "The survey"
            )
            raise ReportgenError(
                f"{where} has only one {'PSU' if self.psu else 'row'}, so its variance cannot be estimated."
                " Merge it with a similar stratum, as the survey's documentation advises."
            )
        self.count = rows.layout.count
        if self.psu:
            self.codes = np.unique(rows.gathered(self._codes))
            self.count = len(self.codes)
            self.stratum_of = self.codes // len(rows.levels(self.psu))

    def _codes(self, block: Block) -> Indices:
        return block.joint_codes(self.names)

    def df(self, rank: int) -> int:
        """PSUs − strata − coefficients + 1."""
        df = self.count - len(self.drawn) - rank + 1
        if df < 1:
            strata = counted(len(self.drawn), "stratum", "strata")
            raise ReportgenError(
                f"The design has {self.count:,} PSUs in {strata}, which is too few for"
                f" {rank:,} coefficients. Use fewer inputs."
            )
        return df

    def meat(self, working: FitRows, fit: Fit) -> Array:
        """Σₕ nₕ/(nₕ − 1)·Σᵢ (sₕᵢ − s̄ₕ)(sₕᵢ − s̄ₕ)ᵀ, for the total score sₕᵢ of PSU i in stratum h."""
        factor = self.drawn / (self.drawn - 1)
        ((sums, squares),) = working.sweep(fit, "Survey errors", partial(self._sums, factor))
        totals = sums.table()
        if self.psu:
            squares = (totals * factor[self.stratum_of]) @ totals.T
            totals = sums_by(self.stratum_of, totals)
        return squares - (totals * factor / self.drawn) @ totals.T

    def _sums(self, factor: Array, view: Contributions) -> tuple[GroupSums, Array | None]:
        if self.psu:
            return GroupSums.of(self._codes(view.block), view.scores), None
        strata = view.block.codes(self.strata) if self.strata else np.zeros(len(view.block), np.intp)
        return GroupSums.of(strata, view.scores), (view.scores * factor[strata]) @ view.scores.T

    def jackknives(
        self, working: FitRows, fit: Fit, contrast_sets: Sequence[Array], scale: float
    ) -> list[GroupJackknife]:
        """JKn (Rust and Rao, 1996): each PSU is left out, and the rest of its stratum makes up for it.

        Each refit is one Newton step. With very many PSUs it adds nothing to the design's own errors.
        """
        if not self.psu or self.count * fit.rank**2 > MOST_JACKKNIFE_CELLS:
            return []
        (segments,) = working.sweep(
            fit, "Leaving units out", self._segments, least_rows=ROWS_A_GROUP * self.count
        )
        psus, drawn = [segments[code] for code in self.codes], self.drawn[self.stratum_of]
        strata: dict[int, Segment] = {}
        for stratum, psu in zip(self.stratum_of.tolist(), psus, strict=True):
            strata[stratum] = merge(strata.get(stratum), psu)

        moves, undetermined = np.zeros((self.count, fit.rank)), [np.zeros((fit.rank, 0))]
        for k, psu in enumerate(psus):
            n, stratum = drawn[k], strata[self.stratum_of[k]]
            lost = (n * psu.information - stratum.information) / (n - 1)
            root, directions = inverse_root(np.eye(fit.rank) - lost, NO_INFORMATION)
            moves[k] = root @ ((n * psu.score - stratum.score) / (n - 1) @ root)
            undetermined.append(directions)
        between = Uncertainty(scale, self.count - len(self.drawn), (moves.T * (drawn - 1) / drawn) @ moves)
        shares = information_shares((psu.information for psu in psus), contrast_sets)
        alternative = Alternative(between, lost=np.hstack(undetermined), from_groups=True)
        return [GroupJackknife(self.psu, alternative, shares)]

    def _segments(self, view: Contributions) -> dict[int, Segment]:
        return by_code(self._codes(view.block), view)

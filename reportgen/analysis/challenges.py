"""The challenges that a claim must survive. Each asks whether it still holds under another view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.applicability import between_groups_skip, serial_skip
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.evidence import Evidence, JointTest
from reportgen.engine.uncertainty import Alternative
from reportgen.inputs.request import Covariance
from reportgen.record.claims import Challenge, ChallengeName, Skip


@dataclass(frozen=True)
class Region:
    above: float = -np.inf
    below: float = np.inf

    def holds(self, low: float, high: float) -> bool:
        return bool(self.above < low and high < self.below)


@dataclass(frozen=True)
class Trial:
    """A quantity's interval under one challenge. NaN means that nothing was left to estimate it."""

    name: ChallengeName
    low: float = np.nan
    high: float = np.nan
    row: int | None = None
    skipped: Skip | None = None

    def against(self, region: Region) -> Challenge:
        if self.skipped:
            return Challenge(self.name, None, self.skipped)
        held = region.holds(self.low, self.high)
        undetermined = bool(np.isnan(self.low))
        return Challenge(self.name, held, None, self.low, self.high, row=self.row, undetermined=undetermined)

    def margin(self, region: Region) -> float:
        return -np.inf if np.isnan(self.low) else min(self.low - region.above, region.below - self.high)


class Challenger:
    def __init__(self, evidence: Evidence, covariance: Covariance) -> None:
        self._evidence, self._covariance = evidence, covariance
        self._widths: dict[Alternative, Array] = {}
        self._no_row_to_spare = evidence.scale_estimated and evidence.fit.residual_df < 2

    def trials(self, k: int, inputs: Sequence[str]) -> list[Trial]:
        """The intervals of quantity k. A challenge may give more than one."""
        evidence = self._evidence
        white, trials = evidence.white[[k]], self._without_a_row(k)
        for name, view in self._alternatives(white, inputs):
            if isinstance(view, str):
                trials.append(Trial(name, skipped=view))
            elif view.loses(white):
                trials.append(Trial(name))
            else:
                centre = evidence.estimates[k] + (0.0 if view.shift is None else white[0] @ view.shift)
                half = self._half_widths(view)[k]
                trials.append(Trial(name, centre - half, centre + half))
        return trials

    def _half_widths(self, view: Alternative) -> Array:
        if view not in self._widths:
            evidence, errors = self._evidence, view.uncertainty
            # No variance at all (a group's own dummy, say) leaves nothing to doubt.
            self._widths[view] = (
                np.nan_to_num(errors.half_widths(evidence.white, evidence.confidence)) + 0 * errors.scale
            )
        return self._widths[view]

    def _without_a_row(self, k: int) -> list[Trial]:
        evidence = self._evidence
        effects, estimate, length = evidence.row_effects, evidence.estimates[k], evidence.lengths[k]
        if np.isfinite(row := effects.undetermined.value[k]):
            return [Trial("one_row", row=int(row))]
        if self._no_row_to_spare:
            return [Trial("one_row")]
        low, high = effects.low_end, effects.negated_high_end
        return [
            Trial("one_row", estimate + length * ends[0], estimate + length * ends[1], int(row))
            for *ends, row in (
                (low.value[k], low.details[1][k], low.details[0][k]),
                (high.details[1][k], -high.value[k], high.details[0][k]),
            )
        ]

    def joint(self, test: JointTest, inputs: Sequence[str]) -> Iterator[Challenge]:
        evidence = self._evidence
        alpha, hypothesis = 1 - evidence.confidence, test.sub_model.hypothesis
        yield Challenge("one_row", bool(test.weakest_p < alpha), p_value=test.weakest_p, row=test.weakest_row)
        for name, view in self._alternatives(hypothesis, inputs):
            if isinstance(view, str):
                yield Challenge(name, None, view)
                continue
            tested = hypothesis
            if view.lost is not None and view.lost.size:  # Test what every refit can still determine.
                left, values, _ = np.linalg.svd(hypothesis @ view.lost)
                tested = left[:, int((values > 1e-4).sum()) :].T @ hypothesis
            effects = evidence.fit.effects + (0.0 if view.shift is None else view.shift)
            if not len(tested) or np.isnan(view.uncertainty.scale):
                yield Challenge(name, False, undetermined=True)
                continue
            statistic, count = view.uncertainty.wald(tested, effects)
            df = view.uncertainty.df
            if name == "between_groups":  # Hotelling's T², which for one column is t on groups − 1.
                if len(tested) > df:
                    yield Challenge(name, None, "too_few_groups")
                    continue
                statistic, df = statistic * (df - count + 1) / df, df - count + 1
            p_value = float(f_tail(statistic, count, df)) if count else 0.0
            yield Challenge(name, p_value < alpha, p_value=p_value)

    def _alternatives(
        self, white: Array, inputs: Sequence[str]
    ) -> Iterator[tuple[ChallengeName, Alternative | Skip]]:
        evidence = self._evidence
        yield "uneven_errors", evidence.uneven_errors
        if evidence.model.rows.request.by:
            yield "between_groups", between_groups_skip(evidence, white, inputs) or evidence.between_groups
        if skip := serial_skip(evidence, self._covariance, white, inputs):
            yield "serial_errors", skip
        else:
            yield from (("serial_errors", view) for view in evidence.serial_errors)


def benjamini_hochberg(p_values: Array) -> Array:
    """Adjusted p-values (Benjamini and Hochberg, 1995). NaN marks what was not tested."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted

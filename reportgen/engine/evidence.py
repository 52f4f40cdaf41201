"""Everything that the rows say about a fit's quantities and joint tests, gathered in one batch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.engine import segments, serial
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.influential import InfluentialRows
from reportgen.engine.model import Model
from reportgen.engine.one_row import JointQuestion, Rescaling, RowEffects, row_effects, weakest_tests
from reportgen.engine.refits import Refitted
from reportgen.engine.rows.merging import merge
from reportgen.engine.sequence import RowOrder, order_sums
from reportgen.engine.submodels import SubModel
from reportgen.engine.uncertainty import Alternative, Uncertainty, for_claims, score_products
from reportgen.inputs.request import Covariance

MIN_ROWS_FOR_TENTHS = 20  # With fewer, a tenth is a row or two, which leaving out single rows covers.


@dataclass(frozen=True)
class JointTest:
    sub_model: SubModel
    p_value: float  # NaN when there is no test.
    weakest_p: float = np.nan  # With one row left out.
    weakest_row: int | None = None


class Evidence:
    """`errors` are the model's own. `claim_errors` are those widened for any overdispersion.

    With `challenged`, rows are left out for only that many of the quantities, the first ones.
    """

    def __init__(
        self,
        model: Model,
        fit: Fit,
        errors: Uncertainty,
        covariance: Covariance,
        quantities: Array,
        sub_models: Sequence[SubModel],
        confidence: float,
        challenged: int | None = None,
    ) -> None:
        self.model, self.fit, self.errors, self.confidence = model, fit, errors, confidence
        self.claim_errors, self.overdispersion = for_claims(model, fit, errors, covariance)
        self._robust = covariance.kind != "classical"
        self.has_intervals = bool(np.isfinite(errors.scale))
        self.scale_estimated = not model.family.known_scale or self.overdispersion is not None
        self.quantities = quantities
        self.estimates = fit.estimates(quantities)
        self.white = quantities @ fit.whitener
        self.lengths = np.where(np.isnan(self.estimates), np.nan, lengths(self.white))
        if not self.has_intervals:  # What is left of a zero in a perfect fit is rounding error.
            self.estimates[np.abs(self.estimates) < 1e-11 * self.lengths * lengths(fit.effects)] = 0.0
        self.standard_errors = self.claim_errors.errors(self.white) + 0 * self.lengths
        self.half_widths = self.claim_errors.half_widths(self.white, confidence) + 0 * self.lengths
        self._observe(slice(challenged), sub_models)

    def _observe(self, challenged: slice, sub_models: Sequence[SubModel]) -> None:
        model, fit = self.model, self.fit
        estimated = self.scale_estimated and self.has_intervals
        rescaling = Rescaling(fit.squares, fit.residual_df if estimated else np.inf, self.confidence)
        questions = {k: asked for k, each in enumerate(sub_models) if (asked := self._question(each))}
        per_length = np.nan_to_num(1 / self.lengths[challenged], posinf=0.0)
        half_widths = np.nan_to_num(self.half_widths[challenged] * per_length)
        exact = (
            None if model.family.linear else InfluentialRows(model, fit, self.claim_errors.scale, rescaling)
        )
        refitted = np.arange(0) if exact is None else exact.numbers
        by = model.rows.request.by
        tenths = model.rows.layout.count >= MIN_ROWS_FOR_TENTHS and (
            fit is model.full or not model.family.linear
        )
        effects, weakest, self._meat, in_order, self._tenths, self._levels = model.observe(
            fit,
            "Leaving rows out",
            partial(
                row_effects, self.white[challenged] * per_length[:, None], half_widths, rescaling, refitted
            ),
            partial(weakest_tests, list(questions.values()), rescaling),
            partial(score_products, 1.0),
            partial(order_sums, model.outcome_mean),
            segments.by_tenth if tenths else None,
            partial(segments.by_level, by) if by else None,
        )
        if exact is not None:
            effects = merge(
                effects, exact.effects(self.quantities[challenged] * per_length[:, None], half_widths)
            )
            weakest = exact.retest([(sub_models[k], asked) for k, asked in questions.items()], weakest)
        self.row_effects: RowEffects = effects
        self.order = RowOrder(model, fit, in_order)
        self.tests = [JointTest(each, np.nan) for each in sub_models]
        for (k, asked), negated, row in zip(
            questions.items(), weakest.value, weakest.details[0], strict=True
        ):
            p_value = float(f_tail(asked.statistic, len(asked.hypothesis), asked.df))
            self.tests[k] = JointTest(
                sub_models[k], p_value, -negated, int(row) if -negated > 1e-300 else None
            )

    def _question(self, sub_model: SubModel) -> JointQuestion | None:
        """F or the likelihood ratio on the rank lost; Wald under a robust covariance.

        Under separation it is Wald too, on the directions that still have an estimate.
        """
        errors, tested = self.claim_errors, len(sub_model.hypothesis)
        if not (tested and self.has_intervals):
            return None
        statistic = sub_model.rise / tested / errors.scale
        if self._robust or np.isnan(statistic) or tested < sub_model.rank_lost:
            statistic, usable = errors.wald(sub_model.hypothesis, self.fit.effects)
            if usable < tested:
                return None
        effects = sub_model.hypothesis @ self.fit.effects
        return JointQuestion(
            sub_model.hypothesis, effects, statistic, errors.df, errors.df == self.fit.residual_df
        )

    @cached_property
    def row_df(self) -> float:
        return self.fit.residual_df if self.scale_estimated else np.inf

    @cached_property
    def uneven_errors(self) -> Alternative:
        return Alternative(Uncertainty(self.claim_errors.scale, self.row_df, self._meat))

    @cached_property
    def without_tenths(self) -> dict[int, Refitted]:
        return segments.leaving_out(self.model, self.fit, self._tenths or {}, "without_tenth")

    @cached_property
    def levels_alone(self) -> list[segments.Alone]:
        return list(segments.each_alone(self.model, self.fit, self._levels or {}))

    @cached_property
    def between_groups(self) -> Alternative:
        """Rows with no level count as one more group."""
        return self._jackknife(
            segments.leaving_out(self.model, self.fit, self._levels, "without_level").values()
        )

    def _jackknife(self, refits: Collection[Refitted]) -> Alternative:
        fit = self.fit
        moves = np.array([fit.whiten_change(refit.coefficients - fit.coefficients) for refit in refits])
        lost = [fit.whiten_change(refit.lost) for refit in refits]
        if np.isnan(moves).any():
            moves, lost = np.zeros_like(moves), [np.eye(fit.rank)]
        matrix = (len(moves) - 1) / len(moves) * moves.T @ moves
        return Alternative(Uncertainty(self.claim_errors.scale, len(moves) - 1, matrix), lost=np.hstack(lost))

    @cached_property
    def serial_errors(self) -> list[Alternative]:
        refit = serial.prais_winsten(self.order, self.fit)
        if self.model.family.linear:
            return [refit]
        views = [refit, serial.hac(self.model, self.fit, self.order, self.uneven_errors.uncertainty)]
        if (
            self._tenths
        ):  # HAC alone is too narrow for lasting patterns. What one tenth holds alone is spared.
            blocks = self._jackknife(self.without_tenths.values())
            views.append(Alternative(blocks.uncertainty))
        return views

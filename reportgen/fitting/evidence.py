"""Everything that the rows say about a fit's quantities and joint tests, gathered in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.fitting import segments, serial
from reportgen.fitting.arrays import Array, lengths
from reportgen.fitting.distributions import f_tail
from reportgen.fitting.fit import Fit
from reportgen.fitting.influential import InfluentialRows
from reportgen.fitting.merging import merge
from reportgen.fitting.model import Model
from reportgen.fitting.one_row import JointQuestion, Rescaling, RowEffects, row_effects, weakest_tests
from reportgen.fitting.refits import Refitted
from reportgen.fitting.submodels import SubModel
from reportgen.fitting.uncertainty import Uncertainty, for_claims, hac_matrix, score_products
from reportgen.inputs.request import Covariance

MIN_ROWS_FOR_TENTHS = 20  # With fewer, a tenth is a row or two, which leaving out single rows covers.


@dataclass(frozen=True)
class Alternative:
    """The fit's whitened coefficients under other assumptions about the errors."""

    uncertainty: Uncertainty
    shift: Array | None = None
    lost: Array | None = None  # Whitened directions that some refit could not determine.


@dataclass(frozen=True)
class JointTest:
    sub_model: SubModel
    p_value: float  # NaN when there is no test.
    weakest_p: float = np.nan  # With one row left out.
    weakest_row: int | None = None


class Evidence:
    """`errors` are the model's own. `claim_errors` are those widened for any overdispersion."""

    def __init__(
        self,
        model: Model,
        fit: Fit,
        errors: Uncertainty,
        covariance: Covariance,
        quantities: Array,
        sub_models: Sequence[SubModel],
        confidence: float,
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
        self.standard_errors = self.claim_errors.errors(self.white) + 0 * self.lengths
        self.half_widths = self.claim_errors.half_widths(self.white, confidence) + 0 * self.lengths
        self._observe(quantities, sub_models)

    def _observe(self, quantities: Array, sub_models: Sequence[SubModel]) -> None:
        model, fit = self.model, self.fit
        estimated = self.scale_estimated and self.has_intervals
        rescaling = Rescaling(fit.squares, fit.residual_df if estimated else np.inf, self.confidence)
        questions = {k: asked for k, each in enumerate(sub_models) if (asked := self._question(each))}
        per_length = np.nan_to_num(1 / self.lengths, posinf=0.0)
        half_widths = np.nan_to_num(self.half_widths * per_length)
        exact = (
            None if model.family.linear else InfluentialRows(model, fit, self.claim_errors.scale, rescaling)
        )
        refitted = np.arange(0) if exact is None else exact.numbers
        by = model.rows.request.by
        effects, weakest, self._meat, self._residual_lags, self._tenths, self._levels = model.observe(
            fit,
            "Leaving rows out",
            partial(row_effects, self.white * per_length[:, None], half_widths, rescaling, refitted),
            partial(weakest_tests, list(questions.values()), rescaling),
            partial(score_products, 1.0),
            partial(serial.residual_lags, model.outcome_mean),
            segments.by_tenth
            if fit is model.full and model.rows.layout.count >= MIN_ROWS_FOR_TENTHS
            else None,
            partial(segments.by_level, by) if by else None,
        )
        if exact is not None:
            effects = merge(effects, exact.effects(quantities * per_length[:, None], half_widths))
            weakest = exact.retest([(sub_models[k], asked) for k, asked in questions.items()], weakest)
        self.row_effects: RowEffects = effects
        self.tests = [JointTest(each, np.nan) for each in sub_models]
        for (k, asked), negated, row in zip(
            questions.items(), weakest.value, weakest.details[0], strict=True
        ):
            p_value = float(f_tail(asked.statistic, len(asked.hypothesis), asked.df))
            self.tests[k] = JointTest(
                sub_models[k], p_value, -negated, int(row) if -negated > 1e-300 else None
            )

    def _question(self, sub_model: SubModel) -> JointQuestion | None:
        """F or the likelihood ratio on the rank lost; Wald under any covariance but the classical."""
        errors, tested = self.claim_errors, sub_model.rank_lost
        if not (tested and self.has_intervals and len(sub_model.hypothesis) == tested):
            return None
        statistic = sub_model.rise / tested / errors.scale
        if self._robust or np.isnan(statistic):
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
        """The cluster jackknife. Rows with no level count as one more group."""
        fit = self.fit
        refits = segments.leaving_out(self.model, fit, self._levels, "without_level").values()
        moves = np.array([fit.whiten_change(refit.coefficients - fit.coefficients) for refit in refits])
        lost = [fit.whiten_change(refit.lost) for refit in refits]
        if np.isnan(moves).any():
            moves, lost = np.zeros_like(moves), [np.eye(fit.rank)]
        matrix = (len(moves) - 1) / len(moves) * moves.T @ moves
        return Alternative(Uncertainty(self.claim_errors.scale, len(moves) - 1, matrix), lost=np.hstack(lost))

    @cached_property
    def residual_autocorrelation(self) -> float:
        lags = self._residual_lags
        return float(lags.earlier[0, 0] / lags.same[0, 0]) if self.has_intervals else np.nan

    @cached_property
    def outcome_autocorrelation(self) -> float:
        return float(self._residual_lags.earlier[2, 2] / self._residual_lags.same[2, 2])

    @cached_property
    def _design_lags(self) -> serial.Lagged:
        return serial.design_lags(self.model, self.fit, self._residual_lags)

    def input_autocorrelation(self, white: Array) -> float:
        """Of what these whitened directions measure, the other inputs held fixed."""
        rank = self.fit.rank
        return float(np.sum((white @ self._design_lags.earlier[:rank, :rank]) * white) / np.sum(white**2))

    @cached_property
    def serial_errors(self) -> Alternative:
        if self.model.family.linear:
            shift, uncertainty = serial.prais_winsten(self._design_lags, self.fit)
            return Alternative(uncertainty, shift)
        count = self.model.rows.layout.count
        slopes = slice(int(self.model.design.centred), self.fit.rank)
        products = self._design_lags.earlier[slopes, slopes]
        # A discrete outcome dilutes the residuals' autocorrelation. The inputs show how long it lasts.
        lasting = np.linalg.eigvalsh(products + products.T).max(initial=0.0) / 2
        lags = serial.hac_lags(max(abs(self.residual_autocorrelation), min(lasting, 0.8)), count)
        # Fixed-bandwidth theory: the Bartlett estimate is a χ² on about 1.5 n / bandwidth degrees.
        df = min(1.5 * count / (lags + 1), self.row_df)
        matrix = hac_matrix(self.model, self.fit, lags) / (1 - (lags + 1) / count)
        return Alternative(Uncertainty(self.claim_errors.scale, df, matrix))

"""What the order of the rows shows: autocorrelation, a trend, or only that the file was sorted."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.passes.working import WhitenedBlock

SPANNED = 1e-9  # The share of a trend that may be left when the design spans it.
ONE_WAY = 0.25  # An outcome with fewer of its steps going the other way has been sorted on.
MANY_REPEATS = 0.1
LONG_RUNS = 0.2  # A term that changes at fewer of the steps holds still over runs of rows.


@dataclass(frozen=True)
class Lagged:
    """Sums of products of some variables with themselves, and with their values one row earlier."""

    same: Array
    earlier: Array
    first: Array
    last: Array

    @staticmethod
    def of(variables: Array) -> "Lagged":
        earlier = variables[:, 1:] @ variables[:, :-1].T
        return Lagged(variables @ variables.T, earlier, variables[:, 0].copy(), variables[:, -1].copy())

    def merge(self, later: Self) -> "Lagged":
        earlier = self.earlier + later.earlier + np.outer(later.first, self.last)
        return Lagged(self.same + later.same, earlier, self.first, later.last)

    def autocorrelation(self, variable: int) -> float:
        return float(self.earlier[variable, variable] / self.same[variable, variable])


@dataclass(frozen=True)
class _Steps:
    """From each row to the next, for the outcome and then each term."""

    rises_and_falls: Indices
    outcome_while_still: Indices  # The outcome's rises and falls at the steps where each does not change.
    repeats: int  # Steps at which nothing changes.
    ends: Array
    starts: Indices

    @staticmethod
    def of(variables: Array, starts: Indices) -> "_Steps":
        signs = np.sign(np.diff(variables))
        moves = np.array([np.logical_or.reduceat(signs == way, starts) for way in (1, -1)])
        while_still = (moves[:, :1] & ~moves.any(axis=0)).sum(axis=-1)
        return _Steps(
            moves.sum(axis=-1), while_still, int((~signs.any(axis=0)).sum()), variables[:, [0, -1]], starts
        )

    def merge(self, later: Self) -> "_Steps":
        pieces = (self, _Steps.of(np.column_stack([self.ends[:, 1], later.ends[:, 0]]), self.starts), later)
        return _Steps(
            np.sum([piece.rises_and_falls for piece in pieces], axis=0),
            np.sum([piece.outcome_while_still for piece in pieces], axis=0),
            sum(piece.repeats for piece in pieces),
            np.column_stack([self.ends[:, 0], later.ends[:, 1]]),
            self.starts,
        )


class OrderSums(NamedTuple):
    lags: Lagged  # Of the residual, the outcome about its mean, the time and the position.
    trends: Array  # The products of those last two with the whitened columns.


def order_sums(mean: float, view: WhitenedBlock) -> OrderSums:
    trends = _trends(view)
    lags = Lagged.of(np.vstack([view.residual * view.root_count, view.model.outcome - mean, trends]))
    return OrderSums(lags, (trends * view.root_count) @ view.columns.T)


def residual_autocorrelation(fit: Fit, sums: OrderSums, scale_known: bool) -> float:
    return np.nan if scale_known and fit.squares < 1e-9 else sums.lags.autocorrelation(0)


def _trends(view: WhitenedBlock) -> Array:
    block, layout = view.block, view.block.layout
    times = (
        block.positions
        if layout.request.time_key is None
        else block[layout.request.time_key] - layout.time_origin
    )
    return (
        np.array([times, block.positions], dtype=float)
        * view.root_count
        * (1.0 if view.root_weight is None else view.root_weight)
    )


def _design_lags(view: WhitenedBlock) -> Lagged:
    return Lagged.of(
        np.vstack([view.columns * view.root_count, _trends(view)[0], view.residual * view.root_count])
    )


def _steps(term_starts: Indices, view: WhitenedBlock) -> _Steps:
    return _Steps.of(np.vstack([view.model.outcome, view.model.columns[1:]]), np.append(0, term_starts))


class RowOrder:
    """The first figures come with the main pass. The rest take one more, made only if they are needed."""

    def __init__(self, model: Any, fit: Fit, sums: OrderSums) -> None:
        self._model, self._fit = model, fit
        # What a saturated GLM leaves is the solver's last step, which has no pattern to find.
        has_residuals = not (model.scale_known and fit.squares < 1e-9)
        self.residual_autocorrelation = sums.lags.autocorrelation(0) if has_residuals else np.nan
        self.outcome_autocorrelation = sums.lags.autocorrelation(1)
        squares = sums.lags.same.diagonal()[2:]
        unexplained = squares - np.square(sums.trends).sum(axis=1)
        self.spans_trend = bool((unexplained <= SPANNED * squares).any())
        # The trend, less what the design explains of it, is (trend − columns @ along) / length.
        self.trend_along, self.trend_length = sums.trends[0], float(np.sqrt(unexplained[0]))
        self.df = model.problem.rows.layout.count - fit.rank - (not self.spans_trend)
        explained = sums.lags.same[0, 2] / self.trend_length
        left = (sums.lags.same[0, 0] - explained**2) / max(self.df, 1)
        self.trend_t = (
            0.0 if self.spans_trend or self.df < 1 or not has_residuals else float(explained / np.sqrt(left))
        )

    @cached_property
    def _second_pass(self) -> tuple[Lagged, _Steps]:
        steps = partial(_steps, self._model.design.term_starts)
        return self._model.working.sweep(self._fit, "Serial errors", _design_lags, steps)

    @property
    def design_lags(self) -> Lagged:
        """Of the whitened columns, then the trend and the residual."""
        return self._second_pass[0]

    def input_autocorrelation(self, white: Array) -> float:
        """Of what these whitened directions measure, the other inputs held fixed."""
        rank = self._fit.rank
        return float(np.sum((white @ self.design_lags.earlier[:rank, :rank]) * white) / np.sum(white**2))

    def trend_shift(self, white: Array) -> float:
        """The standard errors by which adding a trend would move these directions."""
        along = np.linalg.norm(white @ self.trend_along) / np.linalg.norm(white[0])
        return float(abs(self.trend_t) * along / self.trend_length)

    @property
    def outcome_runs_one_way(self) -> bool:
        moves = self._second_pass[1].rises_and_falls[:, 0]
        return bool(moves.min() < ONE_WAY * moves.sum())

    @property
    def has_repeated_rows(self) -> bool:
        return self._second_pass[1].repeats > MANY_REPEATS * self._model.problem.rows.layout.count

    def runs_one_way(self, term: int) -> bool:
        return not self._second_pass[1].rises_and_falls[:, 1 + term].all()

    @property
    def sorted_within_runs(self) -> bool:
        """Whether the outcome runs one way while some term holds still, and starts again when it changes."""
        steps = self._second_pass[1]
        in_runs = steps.rises_and_falls[:, 1:].max(axis=0) < LONG_RUNS * self._model.problem.rows.layout.count
        only_at_changes = (steps.outcome_while_still[:, 1:] == 0) & (steps.rises_and_falls[:, :1] > 0)
        return bool((only_at_changes & in_runs).any())

"""Ordinal regression: proportional odds, and the same model with a probit or complementary log-log link."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from reportgen.engine.algebra.additions import AdditionSums
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.newton import NewtonSearch
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.design.transforms import with_constants
from reportgen.engine.model import FitStatistics
from reportgen.engine.models.base import ModelOptions
from reportgen.engine.models.profiled import ProfiledModel, drifting_terms
from reportgen.engine.models.profiled.fits import row_columns
from reportgen.engine.models.profiled.likelihood import (
    FIRST_REACH,
    Likelihood,
    Point,
    RowParts,
    weighted_products,
)
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.tables.base import Column
from reportgen.phrases import agree, listed
from reportgen.record.base import Scale
from reportgen.record.model import FEWEST_QUOTED_ROWS, Parameter, Remark

# What each link contributes to an ordinal fit: a row's log-probability and its derivatives.
#
# A row of level j has the probability P = F(u) − F(l), for its upper cut u = θⱼ − η and its lower cut l =
# θⱼ₋₁ − η (McCullagh, 1980). The first level has no lower cut, and the last no upper one.

_MOST_LOGIT = 300.0  # The product of two exponentials of this is still a double.
_MOST_PROBIT = 35.0
_CLOGLOG_RANGE = (-100.0, 6.0)


class CutTerms(NamedTuple):
    """For each row. Minus the second differential of log P is upper·du² + lower·dl² + gap·(du − dl)²."""

    log_probability: Array
    upper_score: Array  # ∂ log P/∂u
    lower_score: Array
    upper: Array
    lower: Array
    gap: Array


class CumulativeLink(NamedTuple):
    """`terms` takes the thresholds with −∞ and ∞ at the ends, each row's level, and its predictor."""

    terms: Callable[[Array, Indices, Array], CutTerms]
    quantile: Callable[[Array], Array]  # The inverse of F.


def _logit(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    """P = F(u)·(1 − F(l))·(1 − e^(l − u)). It has no cancellation, and its last factor is the level's."""
    gaps = np.diff(edges)
    narrowness = 1 / np.expm1(gaps)
    past_upper, past_lower = predictor - edges[1:][levels], edges[:-1][levels] - predictor
    odds_above = np.exp(np.minimum(past_upper, _MOST_LOGIT))
    odds_below = np.exp(np.minimum(past_lower, _MOST_LOGIT))
    cut_off = np.maximum(np.maximum(past_upper, past_lower) - _MOST_LOGIT, 0.0)
    not_above, not_below = 1 / (1 + odds_above), 1 / (1 + odds_below)
    above, below, narrow = odds_above * not_above, odds_below * not_below, narrowness[levels]
    return CutTerms(
        np.log(not_above * not_below * -np.expm1(-gaps)[levels]) - cut_off,
        above + narrow,
        -below - narrow,
        above * not_above,
        below * not_below,
        narrow * (1 + narrow),
    )


def _probit(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    cuts = np.clip(_cuts(edges, levels, predictor), -_MOST_PROBIT, _MOST_PROBIT)
    side = np.where(cuts[1] > 0, -1.0, 1.0)  # The nearer tail keeps the digits.
    probability = side * (special.ndtr(side * cuts[0]) - special.ndtr(side * cuts[1]))
    return _from_density(probability, np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi), -cuts)


def _cloglog(edges: Array, levels: Indices, predictor: Array) -> CutTerms:
    """F(u) = 1 − exp(−e^u)."""
    hazards = np.exp(np.clip(_cuts(edges, levels, predictor), *_CLOGLOG_RANGE))
    surviving = np.exp(-hazards)
    return _from_density(surviving[1] * -np.expm1(hazards[1] - hazards[0]), hazards * surviving, 1 - hazards)


def _cuts(edges: Array, levels: Indices, predictor: Array) -> Array:
    """A line for each row's upper cut, and one for its lower."""
    return np.array([edges[1:][levels] - predictor, edges[:-1][levels] - predictor])


def _from_density(probability: Array, density: Array, log_slope: Array) -> CutTerms:
    """The density f and f′/f each have a line for the upper cut, and one for the lower."""
    upper, lower = density[0] / probability, -density[1] / probability
    both = upper + lower
    return CutTerms(
        np.log(probability),
        upper,
        lower,
        np.maximum(upper * (both - log_slope[0]), 0.0),
        np.maximum(lower * (both - log_slope[1]), 0.0),
        -upper * lower,
    )


LINKS = {  # The default comes first.
    "logit": CumulativeLink(_logit, special.logit),
    "probit": CumulativeLink(_probit, special.ndtri),
    "cloglog": CumulativeLink(_cloglog, lambda share: np.log(-np.log1p(-share))),
}


# The likelihood of a cumulative-link model, F⁻¹(P(level ≤ j)) = θⱼ − η, with θ profiled out.

# The thresholds are settled when another step would lower the deviance by less than this. Within a search
# a rough figure serves, since each point allows for that step, and the next one starts from it.
SETTLED, SETTLED_IN_SEARCH = 1e-14, 1e-3
ROWS_AT_ONCE = 65_536  # With fewer, refits on two cores wait for each other between NumPy's calls.
RIDGE = 1e-14  # Of the rows' weight. It keeps a threshold that separation has freed from an infinite step.


@dataclass(frozen=True)
class CumulativeLikelihood(Likelihood):
    """Every level must have a row."""

    levels: Indices  # Each row's, from 0.
    weight: Array
    count: Array
    link: CumulativeLink
    names: tuple[str, ...]  # Of the levels, as a report may print them.

    @cached_property
    def mass(self) -> Array:
        return self.weight * self.count

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def shares(self) -> Array:
        """For each threshold, the share of the rows below it."""
        return np.cumsum(np.bincount(self.levels, self.mass))[:-1] / self.total

    @cached_property
    def _members(self) -> Any:
        """Levels × rows as a sparse array, with 1 for a row's own level."""
        from scipy.sparse import csr_array  # Few models need it, and it is slow to import.

        rows = np.arange(len(self.levels))
        return csr_array((np.ones(len(rows)), (self.levels, rows)), (len(self.names), len(rows)))

    def by_level(self, lines: Array, weight: Array | None = None) -> Array:
        """Lines × levels: the weighted sums over each level's rows."""
        if weight is not None and len(lines) > 2 * len(self.names):  # One dense product is then quicker.
            members = np.zeros((len(weight), len(self.names)))
            members[np.arange(len(weight)), self.levels] = weight
            return lines @ members
        sums = [self._members @ (line if weight is None else line * weight) for line in lines]
        return np.reshape(sums, (len(lines), len(self.names)))

    def terms(self, thresholds: Array, predictor: Array) -> Array:
        """The link's `CutTerms` as lines, times the rows' weights."""
        edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
        lines = np.empty((len(CutTerms._fields), len(predictor)))
        for start in range(0, len(predictor), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            terms = self.link.terms(edges, self.levels[rows], predictor[rows])
            for line, values in zip(lines, terms, strict=True):
                np.multiply(values, self.mass[rows], out=line[rows])
        return lines

    def at(self, predictor: Array, near: Point | None = None) -> Point:
        """Newton's method on the thresholds alone."""
        unit = self.total / self.count.sum()
        if isinstance(near, OrdinalPoint):
            start, tolerance = near.thresholds_for(predictor), SETTLED_IN_SEARCH
        else:
            start = self.link.quantile(self.shares) + np.average(predictor, weights=self.mass)
            tolerance = SETTLED
        search, reach = NewtonSearch(start, tolerance * unit), max(FIRST_REACH, np.abs(predictor).max())
        while search.goes_on:
            point = OrdinalPoint(self, predictor, search.trial)
            if search.accepts(-2 * point.log_likelihood if np.isfinite(point.deviance) else np.nan):
                share = reach / np.abs(point.step).max(initial=reach)
                search.take(share * point.step, -2 * point.log_likelihood, point.decrement)
        if not search.done:
            point.deviance = np.nan
        return point

    def only(self, rows: Indices, count: Array) -> Likelihood:
        levels = self.levels[rows]
        present = np.bincount(levels, minlength=len(self.names)) > 0
        names = tuple(name for name, kept in zip(self.names, present, strict=True) if kept)
        return CumulativeLikelihood(
            np.cumsum(present)[levels] - 1, self.weight[rows], count, self.link, names
        )

    def halves(self) -> dict[str, Likelihood]:
        """The outcome cut in two, at the thresholds that are nearest to its quartiles."""
        if len(self.shares) < 2:
            return {}
        low = int(np.abs(self.shares[:-1] - 0.25).argmin())
        high = low + 1 + int(np.abs(self.shares[low + 1 :] - 0.75).argmin())
        return {
            f"for the step from {self.names[j]} to {self.names[j + 1]}": CumulativeLikelihood(
                (self.levels > j).astype(np.intp), self.weight, self.count, self.link, self.names[j : j + 2]
            )
            for j in (low, high)
        }


class OrdinalPoint(Point):
    """Its deviance and gradient are those after one more step of the thresholds."""

    def __init__(self, likelihood: CumulativeLikelihood, predictor: Array, thresholds: Array) -> None:
        self.predictor, self.thresholds = predictor, thresholds
        self._likelihood, self._levels = likelihood, likelihood.levels
        lines = likelihood.terms(thresholds, predictor)
        self._terms, totals = CutTerms(*lines), CutTerms(*likelihood.by_level(lines))
        self.log_likelihood = float(totals.log_probability.sum())
        if not np.isfinite(self.log_likelihood) or (np.diff(thresholds) <= 0).any():
            self.log_likelihood = self.deviance = self.decrement = np.nan
            return

        upper, lower, gap = totals.upper, totals.lower, totals.gap
        own = (upper + gap)[:-1] + (lower + gap)[1:] + RIDGE * (likelihood.total + gap.max())
        beside = np.eye(len(own), k=1) * gap[:-1]  # Two neighbouring thresholds share the level between them.
        information = np.diag(own) - beside - beside.T
        self._root = np.linalg.inv(np.linalg.cholesky(information)).T  # Of the thresholds' covariance.
        score = totals.upper_score[:-1] + totals.lower_score[1:]
        self.step = self._root @ (score @ self._root)
        self.decrement = float(score @ self.step)
        self.deviance = -2 * self.log_likelihood - self.decrement

    @cached_property
    def curvature(self) -> Array:  # type: ignore[override]
        return self._terms.upper + self._terms.lower

    @cached_property
    def gradient(self) -> Array:  # type: ignore[override]
        terms, (upper, lower) = self._terms, self._at_cuts(self.step)
        return terms.upper * upper + terms.lower * lower - terms.upper_score - terms.lower_score

    def _by_threshold(self, columns: Array, upper: Array, lower: Array) -> Array:
        """Columns × thresholds: Σ column·upper over the level below, plus Σ column·lower over that above."""
        by_level = self._likelihood.by_level
        return by_level(columns, upper)[:, :-1] + by_level(columns, lower)[:, 1:]

    def _at_cuts(self, by_threshold: Array) -> tuple[Array, Array]:
        """The figure of each row's upper threshold, and of its lower one. The ends have 0."""
        padded = np.concatenate([[0.0], by_threshold, [0.0]])
        return padded[1:].take(self._levels), padded[:-1].take(self._levels)

    def thresholds_for(self, predictor: Array) -> Array:
        """A guess at the best thresholds for another predictor."""
        guess = self.thresholds + self.step + self._root @ self.spent((predictor - self.predictor)[None])[0]
        return guess if (np.diff(guess) > 0).all() else self.thresholds

    def spent(self, columns: Array) -> Array:
        return self._by_threshold(columns, self._terms.upper, self._terms.lower) @ self._root

    def row_parts(self, columns: Array) -> RowParts:
        """Each column is measured from what the thresholds take up of it, at the row's two cuts."""
        terms, parts = self._terms, RowParts(np.empty(columns.shape), np.empty(columns.shape))
        root_curvature = np.sqrt(np.where(self.curvature > 0, self.curvature, np.inf))
        # A column at a time, so that no temporary is as large as all of them.
        for k, taken_up in enumerate(self.spent(columns) @ self._root.T):
            upper, lower = (each - columns[k] for each in self._at_cuts(taken_up))
            parts.scores[k] = upper * terms.upper_score + lower * terms.lower_score
            parts.roots[k] = (upper * terms.upper + lower * terms.lower) / -root_curvature
        return parts

    def drift(self, columns: Array) -> AdditionSums:
        """At each threshold, g is the share of the rows below it."""
        terms = self._terms
        upper, lower = self._at_cuts(self._likelihood.shares)
        at_upper, at_lower, apart = terms.upper * upper, terms.lower * lower, terms.gap * (upper - lower)
        spent = self._by_threshold(columns, at_upper + apart, at_lower - apart) @ self._root
        squares = at_upper * upper + at_lower * lower + apart * (upper - lower)
        return AdditionSums(
            cross=weighted_products(columns, at_upper + at_lower) - self.spent(columns) @ spent.T,
            gram=weighted_products(columns, squares) - spent @ spent.T,
            score=-(columns @ (terms.upper_score * upper + terms.lower_score * lower)),
        )


# Puts an ordinal outcome's levels in order, and refuses to guess an order for text.

MOST_LEVELS = 200


def ordered_levels(outcome: Expression, rows: Rows, stated: Sequence[str]) -> tuple[Indices, list[str]]:
    """Each row's level, counted from 0, and the levels that have rows, lowest first.

    The order is the one `stated`, or else that of the numbers, of an ordered category or of value labels.
    """
    name = outcome.name()
    values, codes = np.unique(all_values([outcome], rows)[0], return_inverse=True)
    if len(values) > MOST_LEVELS:
        raise ReportgenError(
            f"The outcome '{name}' has {len(values):,} different values, and an ordinal model can have at"
            f" most {MOST_LEVELS}. Group them, or leave out --family to fit least squares."
        )
    column = rows.columns[name] if outcome.operation == "column" else None
    if column and column.kind == "category":
        found = list(rows.levels(name))
        if all(isinstance(_key(level), float) for level in found) and not _has_own_order(column):
            stated = stated or sorted(found, key=float)
        if not (stated or _has_own_order(column)):
            raise ReportgenError(
                f"The outcome '{name}' holds text with no order: {listed(level[:60] for level in found)}."
                " Give its levels from the lowest to the highest, as --levels A,B,C."
            )
    elif column and column.kind == "boolean":
        found = [str(bool(value)) for value in values]
    else:
        found = [f"{value:.15g}" for value in values]
    if not stated:
        return codes, found
    order = np.argsort(_places(name, found, stated))
    return np.argsort(order)[codes], [found[k] for k in order]


def _has_own_order(column: Column) -> bool:
    """An unordered Categorical lists its levels too, but usually in the order of the alphabet."""
    return bool(column.level_order) and not column.unordered


def _places(name: str, found: Sequence[str], stated: Sequence[str]) -> list[int]:
    """Where each level that has rows stands among those stated. Some of those may have none."""
    keys = [_key(level) for level in stated]
    if len(set(stated)) < len(stated):
        raise ReportgenError(
            f"--levels names a level twice: {listed(stated, 10)}. Name each once, lowest first."
        )
    places: list[int] = []
    for level in found:
        if level not in stated and _key(level) not in keys:
            raise ReportgenError(
                f"The outcome '{name}' has the level '{level[:60]}', which --levels lacks."
                f" {suggestion(level, stated)} List every level, and leave the outcome empty in rows whose"
                " answer has no place in the order."
            )
        place = stated.index(level) if level in stated else keys.index(_key(level))
        if place in places:
            raise ReportgenError(
                f"The outcome '{name}' has both '{found[places.index(place)][:60]}' and '{level[:60]}'."
                " Spell each level in one way."
            )
        places.append(place)
    return places


def _key(level: str) -> float | str:
    """What two spellings of a level share: 1 and 1.0, or Low and low."""
    with suppress(ValueError):
        if np.isfinite(float(level)):
            return float(level)
    return level.strip().casefold()


# Ordinal regression: proportional odds, and the same model with a probit or complementary log-log link.

MOST_LEVELS_SHOWN = 12


def ordinal_scale(link: str) -> Scale:
    """Only under the logit is the exponential of a coefficient an odds ratio."""
    logit = link == "logit"
    return Scale(
        model="Ordinal regression (proportional odds)" if logit else f"Ordinal regression, {link} link",
        distribution="ordinal",
        link=link,
        name={"logit": "log-odds", "cloglog": "complementary log-log"}.get(link, link),
        ratio="odds ratio" if logit else None,
        response="odds of a higher level" if logit else "probability of a higher level",
        collapsible=False,
        fit_measure="McFadden R²",
    )


class Ordinal(ProfiledModel):
    """A positive coefficient moves rows towards the higher levels."""

    families = ("ordinal",)
    own_options = ("levels",)
    name = "an ordinal model"
    counts_clusters = True  # As in Stata's ologit, and R's sandwich package.
    why_no_convergence = "Look for an input that gives the outcome away, and for extreme values."
    drift_finding = (
        "The effect differs between the outcome’s lower and upper levels, so the model averages it."
    )
    drift_mend = "Report the effect at each step of the outcome separately."

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        """A category stands for the codes of its levels, which the constructor puts in order."""
        assert formula.outcome is not None
        if options.link not in (None, *LINKS):
            raise ReportgenError(
                f"The ordinal family has no {options.link} link. Use one of: {', '.join(LINKS)}."
            )
        cls.check_errors(options)
        cls.check_size(rows, len(formula.terms))
        return Outcome(with_constants(formula.outcome, rows), absorbs_intercept=True)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        assert problem.outcome.expression is not None
        link = options.link or next(iter(LINKS))
        numbers, weight, count = row_columns(problem.rows)
        levels, names = ordered_levels(problem.outcome.expression, problem.rows, options.levels)
        self._names = tuple(
            name if size >= FEWEST_QUOTED_ROWS else "a rare level"
            for name, size in zip(names, np.bincount(levels, count), strict=True)
        )
        self.scale = ordinal_scale(link)
        likelihood = CumulativeLikelihood(levels, weight, count, LINKS[link], self._names)
        super().__init__(problem, options, likelihood, numbers)
        self.statistics = FitStatistics(
            deviance=self.full.deviance,
            null_deviance=self.null_deviance,
            parameters=tuple(self._thresholds()),
            remarks=tuple(self._remarks()),
        )

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """1 − D/D₀ (McFadden, 1974). The adjusted one adds to D what each coefficient takes by chance."""
        chance = (rank - 1) * self.held.sample.unit
        return 1 - deviance / self.null_deviance, 1 - (deviance + chance) / self.null_deviance

    def aic(self, deviance: float, rank: int) -> float:
        thresholds = len(self._names) - 1
        return deviance + 2 * (rank - 1 + thresholds)

    def _thresholds(self) -> Iterator[Parameter]:
        """For the formula's own columns, as R gives them. The held ones are centred."""
        if self.full.rank < self.design.width or len(self._names) > MOST_LEVELS_SHOWN:
            return
        assert isinstance(self.point, OrdinalPoint)
        means = self.design_qr.factored.means(np.eye(self.design.width))
        centre = (means - self.design.to_raw[0]) @ self.full.coefficients
        of_first = f"Rows pass to the next level where the {self.scale.name} cross a threshold."
        for j, threshold in enumerate(self.point.thresholds + self.point.step + centre):
            meaning = of_first if j == 0 else ""
            yield Parameter(f"Threshold from {self._names[j]} to {self._names[j + 1]}", threshold, meaning)

    def _remarks(self) -> Iterator[Remark]:
        names = self._names
        shown = names if len(names) <= MOST_LEVELS_SHOWN else (*names[:3], "…", *names[-3:])
        yield Remark(f"The outcome’s levels are, from the lowest: {', '.join(shown)}.")
        terms = drifting_terms(self)
        if terms == []:
            yield Remark("No effect plainly differs between the lower and the upper levels, by a score test.")
        if terms:
            assumption = "odds are not proportional" if self.scale.ratio else "its lines are not parallel"
            effects = agree(len(terms), "effect of {} differs", "effects of {} differ")
            yield Remark(
                f"The {effects.format(listed(terms, 4))} between the outcome’s lower and upper levels, so"
                f" {assumption}. The model gives only the average over the levels.",
                f"Report {listed(terms, 4)} for each step of the outcome, with a binomial model for each.",
                challenge="changing_effect",
            )

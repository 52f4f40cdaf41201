"""Ordinal regression: proportional odds, and the same model with a probit or complementary log-log link."""

from collections.abc import Iterator

import numpy as np

from reportgen.engine.design.transforms import settled
from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.ordinal.cumulative import CumulativeLikelihood, OrdinalPoint
from reportgen.engine.kinds.ordinal.levels import ordered_levels
from reportgen.engine.kinds.ordinal.links import LINKS
from reportgen.engine.kinds.profiled import ProfiledKind
from reportgen.engine.kinds.profiled.held import row_columns
from reportgen.engine.kinds.profiled.remarks import drifting_terms
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.results import FitStatistics
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula
from reportgen.phrases import agree, listed
from reportgen.record.model import FEWEST_QUOTED_ROWS, Parameter, Remark
from reportgen.record.scale import Scale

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


class Ordinal(ProfiledKind):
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
        return Outcome(settled(formula.outcome, rows), absorbs_intercept=True)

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
        means = self.geometry.factored.means(np.eye(self.design.width))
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

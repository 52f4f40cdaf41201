"""Linear mixed models, with random intercepts and slopes in nested or crossed groups.

Once the variances are estimated, the model is least squares on decorrelated rows. Every refit holds the
random effects' variances at their ratios to the residual variance, and estimates that one afresh.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Alternative, Errors, Estimates, Uncertainty
from reportgen.engine.diagnostics import serial
from reportgen.engine.diagnostics.deletion import Segment, Segments, Subset
from reportgen.engine.diagnostics.influence import (
    Rescaling,
    UnitQuantities,
    leave_one_out,
    row_effects,
    weakest_tests,
)
from reportgen.engine.diagnostics.univariate import univariate_estimates
from reportgen.engine.model import (
    DiagnosticsWanted,
    FitStatistics,
    GroupJackknife,
    NoConvergence,
    RowDiagnostics,
    Unavailable,
    UnivariateFits,
)
from reportgen.engine.models.base import Model, ModelOptions, level_codes, segment_codes
from reportgen.engine.models.glm import GeneralisedLinear
from reportgen.engine.models.glm.families import LINKS, Family
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.phrases import joined
from reportgen.record.base import Scale

if TYPE_CHECKING:
    from reportgen.engine.models.mixed.gls import GeneralisedRows

MOST_LAPLACE_ROWS, MOST_LAPLACE_COLUMNS = 500_000, 200
MOST_ROWS, MOST_CELLS = 5_000_000, 50_000_000  # The second is rows × columns.


class LinearMixed(LeastSquares):
    """y = Xβ + Zb + ε, where the random effects b and the errors ε are normal."""

    special_parts = frozenset({"random"})
    own_options: ClassVar[tuple[str, ...]] = ("likelihood",)
    in_memory = True
    solver_slack = 1e-2
    scale = Scale(
        model="Linear mixed model",
        distribution="gaussian",
        link="identity",
        fit_measure="generalised R²",
        loss="Generalised squared errors",
    )

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(formula.random and formula.outcome) and super().accepts(formula, options)

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        _check_size(rows, len(formula.terms) + 1)
        if rows.request.freq_weights:
            raise ReportgenError(
                "A mixed model takes no --freq-weights. Repeat each row as often as it counts or, if a row is"
                " the mean of several, give their number as --weights."
            )
        if options.covariance.kind not in ("classical", "cluster"):
            raise ReportgenError(
                f"--cov {options.covariance} does not suit a mixed model, whose rows move together in groups."
                " Leave it out, or give cluster:COLUMN for a column that holds whole groups."
            )
        return super().read_outcome(formula, rows, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        _check_size(problem.rows, problem.design.width)
        super().__init__(problem, options)
        self._rows = self._held_rows(problem, options)
        self._check_clusters()
        self.working = self._rows.working
        self.grouped_by = tuple(factor.label for factor in self._rows.factors)
        self._fit(problem)
        parameters, remarks = self._rows.described(self.full)
        self.statistics = FitStatistics(
            sse=self.full.squares,
            residual_sd=np.sqrt(self._rows.scale(self.full)),
            parameters=parameters,
            remarks=remarks,
        )

    def _held_rows(self, problem: Problem, options: ModelOptions) -> "GeneralisedRows":
        # It brings in SciPy's sparse matrices, which other audits need not wait for.
        from reportgen.engine.models.mixed.gls import GeneralisedRows

        if self._is_perfect(self.design_qr):
            raise NoConvergence(
                "The inputs alone reproduce the outcome, which leaves nothing for the random effects. Check"
                " whether an input was computed from it, or audit the formula without them."
            )
        return GeneralisedRows(problem, restricted=_is_restricted(options))

    def _fit(self, problem: Problem) -> None:
        self.problem, self.design, self.design_qr = problem, problem.design, problem.design_qr
        self.full = Fit(self._rows.factored(problem), self.design.basis())
        self.null_deviance = float(np.square(self.full.factored.residual[self.design.first_slope :]).sum())
        if self.full.rank != self.design_qr.rank:
            raise NoConvergence(
                "Some inputs are copies of each other to within rounding, and the mixed model cannot be"
                " fitted with them all. Audit the formula without its random effects to find them."
            )

    def _check_clusters(self) -> None:
        for name in self.options.covariance.columns:
            _, clusters = self._levels(name)
            for factor in self._rows.factors:
                if (factor.enclosing(clusters) < 0).any():
                    raise ReportgenError(
                        f"Errors cannot be clustered by '{name}', because a {factor.label} has rows in more"
                        " than one cluster. Leave out --cov, or give a column that holds whole groups."
                    )

    def _levels(self, name: str) -> tuple[list[int], Indices]:
        """The codes that a category has, and each row's place among them."""
        codes, places = np.unique(level_codes(self.problem.rows, [name]), return_inverse=True)
        return codes.tolist(), places

    def fit_baseline(self, problem: Problem) -> Model:
        """It has the audited model's variances. Only its deviance and its rank are of any use."""
        baseline = copy(self)
        baseline._fit(problem)
        return baseline

    def aic(self, deviance: float, rank: int) -> float:
        """REML's criterion cannot compare models that have different inputs."""
        return np.nan

    def errors(self, fit: Fit) -> Errors:
        """Claims are judged by Satterthwaite's t even where a fitted object uses z."""
        errors = super().errors(fit)
        if errors.robust:
            return errors
        for_claims = replace(self._rows.uncertainty(fit), scale=errors.own.scale, matrix=errors.own.matrix)
        uses_z = np.isinf(errors.own.df)
        return replace(errors, own=errors.own if uses_z else for_claims, for_claims=for_claims)

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        if self.options.covariance.kind == "classical":
            return self._rows.uncertainty(fit)
        return super()._uncertainty(fit)

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        fits = [Fit(self.full.factored, self.design.raw_basis(term.columns)) for term in self.design.terms]
        return univariate_estimates(self._rows.single_rows, self.design, self._fit_each_term(fits, errors))

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        fit, rows, own = estimates.fit, self._rows, estimates.errors.for_claims
        quantities, rescaling = UnitQuantities.of(estimates, wanted.challenged), Rescaling.of(estimates)
        effects, weakest = rows.single_rows.sweep(
            fit,
            "Leaving rows out",
            partial(row_effects, quantities, rescaling, np.arange(0)),
            partial(weakest_tests, dict.fromkeys(wanted.tests, np.arange(0)), fit.effects, rescaling),
        )
        (lagged,) = self.working.sweep(fit, "Leaving rows out", serial.residual_lags)
        meat, restricted_meats = rows.uneven_meats(fit, wanted.tests)

        leaving_out = rows.leaving_out(fit)
        tenths: Segments = {}
        groups: Segments = {}
        alone = []
        if wanted.tenths:
            tenths = dict(enumerate(leaving_out.lost_with_each(segment_codes(self.problem.rows, None))))
        if wanted.groups:
            levels, places = self._levels(wanted.groups)
            groups = dict(zip(levels, leaving_out.lost_with_each(places), strict=True))
            if wanted.groups_alone:
                sums = dict(zip(levels, leaving_out.each_alone(places), strict=True))
                alone = self._groups_alone(estimates, wanted.groups, sums)
        return RowDiagnostics(
            leave_one_out=leave_one_out(estimates, effects, wanted.tests, weakest),
            hc3=replace(rows.uncertainty(fit), scale=own.scale, matrix=meat),
            restricted_meats=restricted_meats,
            without_tenths=self._without_segments(fit, None, tenths),
            without_groups=self._without_segments(fit, wanted.groups, groups),
            group_information=[each.information for each in groups.values()],
            groups_alone=alone,
            residual_autocorrelation=lagged.autocorrelation(np.ones((1, 1))),
        )

    def jackknives(self, fit: Fit, contrast_sets: Sequence[Array]) -> list[GroupJackknife]:
        leaving_out = self._rows.leaving_out(fit)
        return [
            leaving_out.jackknife(each, contrast_sets, self._rows.scale(fit)) for each in self._rows.factors
        ]

    def within_groups(self, estimates: Estimates) -> dict[str, Alternative]:
        return {each.label: self._rows.with_group_means(estimates, each) for each in self._rows.factors}

    def _lost_with(self, fit: Fit, chosen: Sequence[Subset]) -> list[Segment]:
        leaving_out, rows = self._rows.leaving_out(fit), self.problem.rows
        return [leaving_out.lost_with(np.flatnonzero(rows.gathered(each.kept) == 0)) for each in chosen]

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return list(self._rows.additions(fit, column_sets))

    def _time_values(self, fit: Fit, timeline: Timeline) -> serial.TimeValues:
        return self._rows.time_values(timeline)

    def _outcome_mean(self) -> float:
        return self._rows.outcome_mean


class GeneralisedMixed(LinearMixed):
    """A logistic or Poisson regression with normal random effects. See `laplace`."""

    families = ("binomial", "poisson")
    own_options = ()
    scale_known = True
    solver_slack = 5e-2

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        is_canonical = options.family in cls.families and options.link in (None, LINKS[options.family][0])
        return bool(formula.random and formula.outcome) and is_canonical

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        if rows.request.freq_weights or options.covariance.kind != "classical":
            raise ReportgenError(
                "A logistic or Poisson mixed model takes no --freq-weights or --cov. Leave it out."
            )
        return GeneralisedLinear.read_outcome(formula, rows, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        super().__init__(problem, options)
        scale = self._glm.scale
        self.event = self._glm.event
        self.scale = structs.replace(
            scale,
            model=f"{'Logistic' if scale.link == 'logit' else 'Poisson'} mixed model",
            fit_measure="working R²",
            loss="Working squared errors",
            given=joined(self.grouped_by),
        )
        self.statistics = replace(self.statistics, sse=None, residual_sd=None)

    def _held_rows(self, problem: Problem, options: ModelOptions) -> "GeneralisedRows":
        from reportgen.engine.models.mixed.laplace import LaplaceRows

        if problem.rows.layout.count > MOST_LAPLACE_ROWS or problem.design.width > MOST_LAPLACE_COLUMNS:
            raise ReportgenError(
                f"A logistic or Poisson mixed model may have {MOST_LAPLACE_ROWS:,} rows and"
                f" {MOST_LAPLACE_COLUMNS} columns. Audit a random sample of whole groups, or fewer inputs."
            )
        self._glm = GeneralisedLinear(problem, options)
        if self._glm.separated:
            raise NoConvergence(
                "The inputs predict some outcomes with certainty, so the mixed model has no finite estimate."
                " Audit the formula without its random effects to find them."
            )
        return LaplaceRows(problem, Family(options.family, options.link), self._glm.full)

    def fit_baseline(self, problem: Problem) -> Model:
        raise Unavailable  # Its working response belongs to the audited fit.

    def errors(self, fit: Fit) -> Errors:
        """Tests are Wald's, on the Hessian."""
        own = self._rows.uncertainty(fit)
        return Errors(own, own, robust=True, scale_estimated=False)


def _is_restricted(options: ModelOptions) -> bool:
    name = (options.likelihood or "reml").lower()
    if name not in ("reml", "ml"):
        raise ReportgenError(f"--likelihood cannot be '{options.likelihood}'. Use reml or ml.")
    return name == "reml"


def _check_size(rows: Rows, columns: int) -> None:
    most = min(MOST_ROWS, MOST_CELLS // columns)
    if rows.layout.count > most:
        raise ReportgenError(
            f"A mixed model holds its rows in memory, and one of this width may have {most:,} of them, where"
            f" the data have {rows.layout.count:,}. Audit a random sample of whole groups, or cluster the"
            " errors of a least-squares fit with --cov cluster:COLUMN."
        )

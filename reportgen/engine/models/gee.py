"""Generalised estimating equations (Liang and Zeger, 1986), fitted by statsmodels.

At the solution, the model is least squares on the working response, with each cluster's rows decorrelated by
the working correlation. Refits are one step from there, and the errors are the clusters' sandwich.
"""

import warnings
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Uncertainty
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.diagnostics.group_sums import rows_by_code
from reportgen.engine.diagnostics.sandwich import cluster_meat, fewest_clusters
from reportgen.engine.diagnostics.serial import TimeValues
from reportgen.engine.model import FitStatistics, NoConvergence, Unavailable
from reportgen.engine.models.base import Model, ModelOptions, factored_on, level_codes
from reportgen.engine.models.glm import GeneralisedLinear
from reportgen.engine.models.glm.families import Family
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Timeline
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.phrases import joined
from reportgen.record.base import LEAST_SQUARES
from reportgen.record.model import Parameter, Remark

CORRELATIONS = ("independence", "exchangeable", "ar1")
MOST_ROWS, LARGEST_CLUSTER = 200_000, 2_000
HELD = Remark(
    "Refits and the comparison of models are one step from the fit, with the working correlation held."
    " Working R² is the share of the working response that the inputs explain."
)


class EstimatingEquations(LeastSquares):
    """As R's geeglm: the sandwich has no small-sample factor, and intervals use z."""

    families = ("gaussian", "binomial", "poisson", "gamma")
    own_options = ("correlation",)
    in_memory = True
    solver_slack = 5e-2  # Programs estimate the correlation a little differently.

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(options.correlation) and options.family in cls.families

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        if options.correlation not in CORRELATIONS:
            raise ReportgenError(
                f"--correlation cannot be '{options.correlation}'. Use {joined(CORRELATIONS, 'or')}."
            )
        if len(options.covariance.columns) != 1 or rows.request.weight_columns:
            raise ReportgenError("A GEE needs its clusters, as --cov cluster:COLUMN, and takes no weights.")
        if rows.layout.count > MOST_ROWS:
            raise ReportgenError(
                f"A GEE may have {MOST_ROWS:,} rows. Audit a random sample of whole clusters."
            )
        return GeneralisedLinear.read_outcome(formula, rows, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        # It brings in SciPy's sparse matrices, which other audits need not wait for.
        from reportgen.engine.models.mixed.gls import WeightedRows

        super().__init__(problem, options)
        fewest_clusters(problem.rows, options.covariance)
        glm, family = GeneralisedLinear(problem, options), Family(options.family, options.link)
        clusters = level_codes(problem.rows, options.covariance.columns)
        self._clusters = list(rows_by_code(clusters).values())
        if glm.separated or max(map(len, self._clusters)) > LARGEST_CLUSTER:
            raise NoConvergence(
                f"A GEE needs finite estimates, and clusters of at most {LARGEST_CLUSTER:,} rows. Audit the"
                " model without --correlation."
            )
        self._held = held = WeightedRows(problem)
        (outcome,) = all_values(list(filter(None, [problem.variables.outcome])), problem.rows)
        columns, offset = held.values[:, :-1], outcome - held.values[:, -1]
        start = columns @ glm.full.coefficients
        # The solver's tolerance on the score is absolute, so the score is put in units of the residuals.
        whitener = glm.full.whitener / (np.sqrt(glm.full.squares / len(outcome)) or 1.0)
        step, self._correlation = self._solved(family, outcome, columns @ whitener, offset + start, clusters)
        coefficients = glm.full.coefficients + whitener @ step
        terms = family.row_terms(outcome, offset + columns @ coefficients)
        held.linearise(columns, columns @ coefficients + terms.score / terms.weight, terms.weight)
        self._values = self._decorrelated(held.values)
        self.working = held.seen_as(self._values)
        self.full = Fit(factored_on(self._values, self.design_qr.factored), self.design.basis())
        self.null_deviance = float(np.square(self.full.factored.residual[self.design.first_slope :]).sum())
        self.event = glm.event
        self.scale = structs.replace(
            LEAST_SQUARES if family.link == "identity" else glm.scale,
            model=f"GEE ({options.family}, {options.correlation} correlation)",
            fit_measure="working R²",
            loss="Working squared errors",
        )
        meaning = "Between two rows of a cluster" + (
            " that are neighbours." if options.correlation == "ar1" else "."
        )
        correlation = (
            (Parameter("Working correlation", self._correlation, meaning),) if self._correlation else ()
        )
        self.statistics = FitStatistics(parameters=correlation, remarks=(HELD,))

    def _solved(
        self, family: Family, outcome: Array, columns: Array, offset: Array, clusters: Indices
    ) -> tuple[Array, float]:
        """The coefficients of these columns, and the working correlation's parameter."""
        is_perfect = family.link == "identity" and self._is_perfect(self.design_qr)
        if self.options.correlation == "independence" or is_perfect:
            return np.zeros(columns.shape[1]), 0.0
        from statsmodels.genmod.cov_struct import Autoregressive, Exchangeable
        from statsmodels.genmod.generalized_estimating_equations import GEE

        structure = (
            Exchangeable() if self.options.correlation == "exchangeable" else Autoregressive(grid=True)
        )
        model = GEE(
            outcome, columns, clusters, family=family.statsmodels(), cov_struct=structure, offset=offset
        )
        with warnings.catch_warnings(action="ignore"):
            result = model.fit(start_params=np.zeros(columns.shape[1]), ctol=1e-8, maxiter=100)
        correlation = float(structure.dep_params)
        lowest = -1 / max(max(map(len, self._clusters)) - 1, 1) if isinstance(structure, Exchangeable) else -1
        if result is None or not result.converged or not lowest < correlation < 1:
            raise NoConvergence(
                "The GEE does not converge, so no claim can be judged. Try --correlation independence."
            )
        return result.params, correlation

    def _decorrelated(self, values: Array) -> Array:
        """Each cluster's rows × columns, times the symmetric R^−½, which leaves each row near its own."""
        result = np.empty_like(values)
        for size, alike in groupby(sorted(self._clusters, key=len), len):
            lags = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
            matrix = self._correlation ** (lags if self.options.correlation == "ar1" else lags.clip(max=1))
            sizes, vectors = np.linalg.eigh(matrix)
            rows = np.array(list(alike))
            result[rows] = (vectors / np.sqrt(sizes)) @ vectors.T @ values[rows]
        return result

    def _uncertainty(self, fit: Fit) -> Uncertainty:
        if self._is_perfect(fit):
            return Uncertainty(np.nan, np.nan)
        meat = cluster_meat(self.working, fit, self.options.covariance.columns)
        return Uncertainty(fit.squares / fit.residual_df, np.inf, meat)

    def aic(self, deviance: float, rank: int) -> float:
        return np.nan

    def fit_baseline(self, problem: Problem) -> Model:
        raise Unavailable  # It has no likelihood.

    def additions(self, fit: Fit, column_sets: Sequence[Sequence[Expression]]) -> list[Addition]:
        return list(self._held.additions(self._values, self._decorrelated, fit, column_sets))

    def _time_values(self, fit: Fit, timeline: Timeline) -> TimeValues:
        return self._held.time_values(self._decorrelated, timeline)

    def _outcome_mean(self) -> float:
        return float(self._values[:, -1].mean())

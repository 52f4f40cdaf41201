"""Two-stage least squares, with or without absorbed effects, as R's ivreg and fixest give it.

With V the first stage's residuals, the fit is least squares of y − Vβ on X − V, whose residuals are the
structural ones, y − Xβ. So every diagnostic of least squares applies. All but `without_rows` hold the first
stage fixed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from math import isqrt

import numpy as np
from msgspec import structs
from scipy.special import fdtri

from reportgen.engine.algebra.additions import Addition, AdditionSums
from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, Indices, lengths
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import Alternative, Estimates, Uncertainty, critical
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.design.atoms import call
from reportgen.engine.design.coding import code_terms
from reportgen.engine.design.evaluation import Vectorised, all_values, measure
from reportgen.engine.diagnostics.added_columns import TriedColumns, cross_products
from reportgen.engine.diagnostics.contributions import ModelBlock, Variables, WorkingRows
from reportgen.engine.diagnostics.deletion import WithoutRows
from reportgen.engine.diagnostics.group_sums import group_scores
from reportgen.engine.diagnostics.sandwich import sandwich
from reportgen.engine.model import FitStatistics, GroupScores
from reportgen.engine.models.absorbed.effects import WithinFactored, WithinVariables, absorb_columns
from reportgen.engine.models.absorbed.least_squares import AbsorbedLeastSquares
from reportgen.engine.models.base import ModelOptions
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.engine.problem import Problem, on_some_rows
from reportgen.engine.rows.sweep import Block
from reportgen.engine.structure import Grouping
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.request import Covariance
from reportgen.phrases import counted
from reportgen.record.base import LEAST_SQUARES
from reportgen.record.model import InstrumentStrength, Remark

STRONG = 100  # From about this first-stage F, the usual interval is right (Lee and others, 2022).
FAR = 1.2  # Robust errors this many times the first stage's classical ones are seldom chance.
MOST_LAGS = 1_000
FIRST_STAGE_HELD = Remark(
    "Most refits hold the first stage fixed, so an input that one drops stays among the instruments."
    " Second-stage R² is the share of the outcome that the other inputs and the first stage’s fitted values"
    " explain."
)


class FirstStage:
    """The instrumented columns regressed on the other columns and the instruments.

    It works from the least-squares fit `ols`, and the instruments' cross-products with it. Its m *directions*
    are the instrumented columns, less what the other columns explain, made orthonormal.
    """

    def __init__(self, ols: Fit, columns: Sequence[int], sums: AdditionSums) -> None:
        self.columns, self._directions = list(columns), ols.hypothesis(columns)
        along = self._directions @ sums.cross
        exogenous = sums.cross - self._directions.T @ along
        instruments = Addition(AdditionSums(exogenous, sums.gram, sums.score))
        self.count = len(instruments.kept)  # Of instruments that add something.
        self._explained = along @ instruments.transform  # m × instruments, both orthonormal.
        _, sizes, _ = np.linalg.svd(self._explained)
        if not len(self._directions) or np.count_nonzero(sizes > NEGLIGIBLE) < len(self._directions):
            raise ReportgenError(
                f"The model has {counted(len(self._directions), 'instrumented column')} and"
                f" {counted(self.count, 'instrument')}, not counting any that the other inputs determine. It"
                " needs at least one instrumented column, and as many instruments."
            )
        self.df = ols.residual_df + len(self._directions) - self.count
        if self.df < 1:
            raise ReportgenError("There are as many instruments as rows. Use fewer instruments.")
        self.loadings = self._directions @ ols.whiten_change(np.eye(len(ols.coefficients)))  # m × columns
        self._on_instruments = -self._explained @ instruments.transform.T
        self._on_columns = (self._directions - self._on_instruments @ exogenous.T) @ ols.whitener.T
        self._information = self._explained @ self._explained.T
        self.unexplained = np.eye(len(self._information)) - self._information  # VᵀV
        self.step = np.linalg.solve(self._information, self._explained @ instruments.effects)
        self.coefficients = ols.coefficients + ols.whitener @ (self.step @ self._directions)
        self.squares = ols.squares + float(self.step @ self.step)
        # The part of those that the instruments explain, on which Sargan's test rests.
        self.overidentified = float(np.square(instruments.effects - self.step @ self._explained).sum())

    def second_stage(self, columns: Array, outcome: Array, instruments: Array) -> Array:
        """Turns the working columns × rows into X − V, in place, and gives y − Vβ."""
        residuals = self._on_columns @ columns + self._on_instruments @ instruments
        columns[self.columns] -= self.loadings[:, self.columns].T @ residuals
        return outcome - (self.loadings @ self.coefficients) @ residuals

    def factored(self, ols: Fit) -> Factored:
        """That of the second stage."""
        values, vectors = np.linalg.eigh(self._information)
        shrinking = self._directions.T @ (vectors * (1 - np.sqrt(values))) @ vectors.T @ self.loadings
        columns = ols.factored.columns - ols.span.orthonormal @ shrinking
        # Smaller models step from the same `start`, so the residual holds all that the fit explains.
        residual = columns @ (self.coefficients - ols.factored.start)
        residual[-1] = np.sqrt(self.squares)
        return replace(ols.factored, columns=columns, residual=residual)

    def f_statistic(self, columns: Sequence[int]) -> float:
        """The instruments' classical F for these working columns, in the direction where it is least."""
        basis = np.linalg.qr(self.loadings[:, list(columns)])[0]
        share = np.linalg.eigvalsh(basis.T @ self._information @ basis)[0]
        return float(share / self.count / (max(1 - share, NEGLIGIBLE) / self.df))


@dataclass(frozen=True)
class _SecondStageVariables(Variables):
    first_stage: FirstStage
    instruments: Vectorised

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        model = super().on(block, spare_lines)
        own = model.columns[: self.recipe.width]
        return replace(
            model, outcome=self.first_stage.second_stage(own, model.outcome, self.instruments(block))
        )


@dataclass(frozen=True)
class _FirstStageVariables(Variables):
    """The second stage's columns, with an outcome whose residuals are one column of V."""

    plain: Variables
    second_stage: Variables
    coefficients: Array
    column: int

    def on(self, block: Block, spare_lines: int = 0) -> ModelBlock:
        model = self.second_stage.on(block, spare_lines)
        residuals = self.plain.on(block).columns[self.column] - model.columns[self.column]
        return replace(model, outcome=model.predictor(self.coefficients) + residuals)


class TwoStageLeastSquares(LeastSquares):
    """y ~ w | x ~ z"""

    special_parts = frozenset({"instruments"})
    scale = structs.replace(LEAST_SQUARES, model="Two-stage least squares", fit_measure="second-stage R²")

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return bool(formula.instruments) and super().accepts(formula, options)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        super().__init__(problem, options)
        ols, design = self.design_qr, self.design
        terms = [term for term in design.terms if term.name in design.formula.instrumented]
        if len(terms) != len(design.formula.instrumented):
            raise ReportgenError(
                "The instrumented inputs are the dummies of one category. Give them as one column."
            )
        for term in terms:
            if not ols.determines(design.to_raw[list(term.columns)]).all():
                raise ReportgenError(
                    f"{term.name} is instrumented, and yet the other inputs determine it. Leave one out."
                )
        if any(term.inputs == design.formula.outcome_columns for term in design.formula.instruments):
            raise ReportgenError("The outcome cannot be its own instrument. Leave it out of the instruments.")
        instruments, self._plain = _instrument_columns(problem), self.working.variables
        (added,) = self.additions(ols, [instruments])
        self._first = FirstStage(ols, [j for term in terms for j in term.columns], added.sums)
        self.full = Fit(self._use_second_stage(self._first.factored(ols), instruments), design.basis())
        explained = self.full.factored.columns[design.first_slope :] @ self.full.coefficients
        self.null_deviance = float(explained @ explained) + self.full.squares
        self.statistics = FitStatistics(
            sse=self.full.squares,
            residual_sd=np.sqrt(self.full.squares / max(self.full.residual_df, 1)),
            remarks=(FIRST_STAGE_HELD,),
        )
        self.instrumented = {term.name: self._strength(term.columns) for term in terms}

    def _use_second_stage(self, factored: Factored, instruments: Sequence[Expression]) -> Factored:
        """Makes the passes see its variables, and gives its factor."""
        plain = self.problem.variables
        variables = _SecondStageVariables(
            plain.recipe, plain.outcome, plain.offset, self._first, Vectorised(instruments)
        )
        self.working = replace(self.working, variables=variables)
        self._tried = TriedColumns(partial(cross_products, self.working))
        return factored

    def _strength(self, columns: Sequence[int]) -> InstrumentStrength:
        quantities = self.design.to_raw[list(columns)]
        widening = lengths(quantities @ self.full.whitener) / lengths(quantities @ self.design_qr.whitener)
        return InstrumentStrength(self._first.f_statistic(columns), float(widening.max()))

    @property
    def for_overlap(self) -> Fit:
        """The inputs themselves. What the instruments cost is told apart."""
        return self.design_qr

    def without_rows(
        self, estimates: Estimates, row_sets: Sequence[Expression | Indices]
    ) -> Iterator[Alternative]:
        """Both stages are fitted again, since a few rows may be all that the first one rests on."""
        return (self._without(estimates.fit, WithoutRows(rows)) for rows in row_sets)

    def _without(self, fit: Fit, subset: WithoutRows) -> Alternative:
        try:
            problem = on_some_rows(self.problem, self.problem.rows.gathered(subset.kept) > 0)
            refit = type(self)(problem, self.options).fit_within(fit.basis)
        except ReportgenError:
            return Alternative(Uncertainty(np.nan, 0), np.zeros(fit.rank), np.eye(fit.rank))
        root, scale = fit.whiten_change(refit.whitener), refit.squares / max(refit.residual_df, 1)
        lost = np.linalg.svd(root)[0][:, refit.rank :]
        shift = fit.whiten_change(refit.coefficients - fit.coefficients)
        return Alternative(Uncertainty(scale, refit.residual_df, scale * root @ root.T), shift, lost)

    def aic(self, deviance: float, rank: int) -> float:
        return np.nan

    def _first_stage_rows(self) -> Iterator[tuple[WorkingRows, Array, float]]:
        """For each column of V: rows with those residuals, its coefficient's direction, and its variance."""
        first, working, plain = self._first, self.working, self._plain
        for j in first.columns:
            variables = _FirstStageVariables(
                plain.recipe, None, None, plain, working.variables, self.full.coefficients, j
            )
            rows = WorkingRows(working.rows, variables, working.loss, None, working.nested_in_clusters)
            along, loadings = self.full.whitener[[j]], first.loadings[:, j]
            squares = max(loadings @ first.unexplained @ loadings, NEGLIGIBLE * loadings @ loadings)
            yield rows, along / np.linalg.norm(along), float(squares / first.df)

    def _allowing_for_instruments(self, ratio: float, df: float) -> float:
        """The root of a robust variance's ratio. Each spare instrument costs it a degree of freedom."""
        return float(np.sqrt(ratio * df / max(df - self._first.count + len(self._first.step), 1)))

    def _widening_under(self, covariance: Covariance) -> float:
        """By how much these robust errors widen the first stage's classical ones, at most."""
        found = [1.0]
        for rows, along, variance in self._first_stage_rows():
            robust = sandwich(rows, self.full, Uncertainty(1.0, self.full.residual_df), covariance)
            # Bartlett's window leaves about 1.5 degrees of freedom for each of its lengths.
            df = min(robust.df, 1.5 * self.observations / (covariance.lags + 1))
            found.append(self._allowing_for_instruments(robust.covariance(along)[0, 0] / variance, df))
        return max(found)

    @cached_property
    def _first_stage_widening(self) -> float:
        """Under the errors that were asked for, and under others if they are far from the classical ones.

        Weak instruments pull the fit towards least squares, whose residuals have lost what they share with
        V. So those residuals alone can hide that the rows move together, or that their errors are uneven.
        """
        asked, rows = self.options.covariance, self.problem.rows
        found = [1.0 if asked.kind == "classical" else self._widening_under(asked)]
        unasked = [Covariance("HC3")] if asked.kind == "classical" else []
        if rows.request.time_key:
            unasked.append(Covariance("HAC", lags=min(isqrt(rows.layout.count), MOST_LAGS)))
        return max(found + [each for each in map(self._widening_under, unasked) if each > FAR])

    def first_stage_scores(self, groupings: Sequence[Grouping]) -> Iterator[tuple[GroupScores, float]]:
        for rows, along, variance in self._first_stage_rows() if groupings else ():
            for units, _, sums in group_scores(rows, self.full, groupings, [along]):
                ratio = np.square(sums.scores / np.maximum(1 - sums.shares, NEGLIGIBLE)).sum() / variance
                yield sums, self._allowing_for_instruments(ratio, len(units) - 1)

    def anderson_rubin(self, estimates: Estimates, widening: float) -> Alternative | None:
        """The coefficients b with eᵀPe ≤ κ·eᵀMe, where e = y − Xb and P projects on all the instruments.

        See Anderson and Rubin (1949). For one of m instrumented coefficients, with k instruments, κ is that
        of F on k − m + 1 degrees (Guggenberger and others, 2012). Robust errors raise it by the square of
        `widening`.
        """
        first, fit, confidence = self._first, estimates.fit, estimates.confidence
        widening = max(widening, self._first_stage_widening)
        if first.f_statistic(first.columns) / widening**2 >= STRONG:
            return None
        tested, df = first.count - len(first.step) + 1, min(first.df, estimates.errors.for_claims.df)
        kappa = widening**2 * tested * fdtri(tested, df, confidence) / first.df
        # This fit may be a smaller one. Me is then the full fit's, less V times the change.
        change, loadings = (
            first.loadings @ (fit.coefficients - self.full.coefficients),
            first.loadings @ fit.whitener,
        )
        with_residuals = -first.step - first.unexplained @ change
        in_span = first.overidentified + fit.squares - self.full.squares
        beyond = first.squares - first.overidentified + change @ (first.step - with_residuals)
        curvature = np.eye(fit.rank) - kappa * loadings.T @ first.unexplained @ loadings
        root, unbounded = inverse_root(curvature, NEGLIGIBLE)
        slope = kappa * with_residuals @ loadings @ root
        # If the set is empty, the instruments disagree, which says nothing of their strength.
        reach = max(kappa * beyond - in_span + slope @ slope, 0.0) / critical(confidence, df) ** 2
        if not reach and not unbounded.size:
            return None
        scale = estimates.errors.for_claims.scale
        return Alternative(Uncertainty(scale, df, reach * root @ root.T), -root @ slope, unbounded)


class AbsorbedTwoStageLeastSquares(TwoStageLeastSquares, AbsorbedLeastSquares):
    """y ~ w | firm | x ~ z"""

    special_parts = frozenset({"instruments", "absorbed"})
    scale = structs.replace(TwoStageLeastSquares.scale, model="Two-stage least squares with fixed effects")

    def _use_second_stage(self, factored: Factored, instruments: Sequence[Expression]) -> Factored:
        assert isinstance(factored, WithinFactored)
        within, values = factored.within, all_values(instruments, self.problem.rows).copy()
        absorb_columns(within.effects, values)
        columns = within.columns.copy()
        outcome = self._first.second_stage(columns, within.outcome, values)
        within = replace(within, columns=columns, outcome=outcome)
        self.working = replace(self.working, variables=WithinVariables.of(self.problem.variables, within))
        self._added = None
        return replace(factored, within=within)


def _instrument_columns(problem: Problem) -> list[Expression]:
    """Coded as inputs are, and centred if the model has a constant, so that a far origin costs no digits."""
    rows, design = problem.rows, problem.design
    formula = Formula(None, design.formula.instruments, design.centred)
    columns = [
        reduce(partial(call, "*"), (call("**", atom, power) for atom, power in each.powers.items()))
        for coded in code_terms(formula, rows, design.categories)
        for each in coded
    ]
    if not design.centred:
        return columns
    means = rows.sweep(partial(measure, Vectorised(columns)), "Checking values", len(columns)).means
    return [call("-", each, float(mean)) for each, mean in zip(columns, means, strict=True)]

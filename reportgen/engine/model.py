"""A formula on the audited rows: its design, its fit, and fits of its sub-models."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths, total
from reportgen.engine.algebra.fit import Fit, Summary
from reportgen.engine.algebra.triangle import Triangle
from reportgen.engine.design.columns import FACTOR_ROUNDING, Coding, Design
from reportgen.engine.design.evaluation import indicator
from reportgen.engine.design.moments import LARGEST, SMALLEST, out_of_range
from reportgen.engine.design.transforms import settled
from reportgen.engine.families import Family
from reportgen.engine.refits import Refit, Refitted, Subset, deviances_at, run_refits
from reportgen.engine.rows.data_hash import data_hash
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.sample import Lens, Specification, Whitened
from reportgen.engine.survey import survey_block
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression
from reportgen.inputs.terms import Formula

MAX_SETTLING_PASSES = 100


class NoConvergence(ReportgenError):
    def __init__(self, family: Family) -> None:
        super().__init__(
            f"The {family.name} fit with the {family.link} link does not converge, so no claim can be "
            "judged. Use the family's usual link, simplify the model, or look for extreme values."
        )


class Model:
    def __init__(self, formula: Formula, rows: Rows, family: Family) -> None:
        self.formula, self.rows, self.family = formula, rows, family
        outcome, self.event = _outcome(formula.outcome, rows, family)
        offset = formula.offset and settled(formula.offset, rows)
        coding = Coding(formula, rows)
        measured = list(dict.fromkeys([*coding.measured, *filter(None, (outcome, offset))]))
        name = formula.outcome.name() if formula.outcome else ""
        probe = partial(survey_block, measured, outcome, name, family)
        self.survey = rows.sweep(probe, "Checking values", len(measured))
        self.data_hash = data_hash(rows, self.survey.runs)

        for centred in (True, False):
            self.design = design = Design(coding, rows, measured, self.survey.moments, centred)
            self.specification = Specification(design.recipe, outcome, offset, family)
            if outcome and np.ptp(design.scales.limits(outcome)) == 0:
                raise ReportgenError(
                    f"The outcome '{name}' has the same value in every audited row, so there is nothing to"
                    " fit. Check the column, and the rows that were dropped."
                )
            self.inputs = self._summarise_inputs()
            if (quantities := self._coefficient_quantities()) is not None:
                break
        self.quantities: Array = np.asarray(quantities)  # One line for each raw column's coefficient.
        self.coefficient_columns = range(0 if formula.intercept else 1, design.width)

    def _summarise_inputs(self) -> Summary:
        """The summary under the prior weights alone. For least squares it is the whole fit."""
        as_linear = replace(self.specification, family=Family("gaussian", None))
        summary = self._summarise(as_linear, self._flat_start(as_linear.family))
        sizes = np.abs(np.column_stack([summary.columns, summary.residual])).max(axis=0)
        for j in np.flatnonzero(~(sizes < LARGEST) | ((sizes < SMALLEST) & (sizes > 0))).tolist():
            raise out_of_range(self.design.columns[j].name if j < self.design.width else "the outcome")
        return summary

    def _coefficient_quantities(self) -> Array | None:
        """None if the design was centred but the model's columns do not span a constant."""
        to_raw = self.design.to_raw
        if self.formula.intercept or not self.design.centred:
            return to_raw
        ties = self.geometry_of(self.design.basis()).leaks(to_raw)
        for tie in ties.T[ties[0] != 0][:1]:
            # The columns add up to a constant, so the intercept is shared out among them.
            return to_raw - np.outer(tie / tie[0], to_raw[0])
        return None

    @property
    def outcome_mean(self) -> float:
        outcome = self.specification.outcome
        return self.design.scales.mean(outcome) if outcome else 0.0

    def _flat_start(self, family: Family) -> Array:
        start, specification = np.zeros(self.design.width), self.specification
        if specification.outcome and (self.design.centred or not family.linear):
            mean = self.design.scales.mean
            start[0] = family.predictor(mean(specification.outcome))
            start[0] -= mean(specification.offset) if specification.offset else 0.0
        return start

    def _summarise(self, specification: Specification, start: Array, drop_certain: bool = False) -> Summary:
        probe = partial(_factor_block, specification, start, drop_certain)
        triangle, deviance, saturated = self.rows.sweep(probe, "Fitting", self.design.width)
        root = triangle.square()
        rounding, observations = self.design.rounding, self.rows.observations
        return Summary(root[:, :-1], root[:, -1], start, rounding, observations, deviance, saturated)

    def geometry_of(self, basis: Array) -> Fit:
        return Fit(self.inputs, basis)

    def geometry_like(self, fit: Fit) -> Fit:
        """The same columns under the prior weights, where no separation has cost any rank."""
        if self.family.linear:
            return fit
        return self.geometry if fit is self.full else self.geometry_of(fit.basis)

    @cached_property
    def geometry(self) -> Fit:
        """What the inputs alone say: the rank, and the exact relations."""
        return self.geometry_of(self.design.basis())

    @cached_property
    def full(self) -> Fit:
        return self.geometry if self.family.linear else self.fit(self.design.basis(), warm=False)

    def fit(self, basis: Array, warm: bool = True) -> Fit:
        if self.family.linear:
            return self.geometry_of(basis)
        refit = self.plan(basis, warm)
        (found,) = self.refit([replace(refit, tolerance=self.tolerance(1e-7))])
        start = found.coefficients
        # Steps from the triangular factor keep every digit, and follow a separated fit to its limit.
        for _ in range(MAX_SETTLING_PASSES):
            if not np.isfinite(start).all():
                break
            summary = self._summarise(self.specification, start)
            if not np.isfinite(summary.deviance + summary.columns.sum() + summary.residual.sum()):
                break
            fit = Fit(summary, basis)
            if fit.decrement <= self.tolerance(1e-13):
                return self._without_certain_rows(fit) if summary.saturated else fit
            start = fit.coefficients
        raise NoConvergence(self.family)

    def _without_certain_rows(self, fit: Fit) -> Fit:
        return Fit(self._summarise(self.specification, fit.coefficients, drop_certain=True), fit.basis)

    def tolerance(self, share: float) -> float:
        """Near copies get huge coefficients that cancel, and no step can be finer than their rounding."""
        return max(share, min((1e-14 * self.geometry.condition) ** 2, 1e-4)) * self._unit_deviance

    @cached_property
    def _unit_deviance(self) -> float:
        """The order of one observation's deviance, to which tolerances are relative."""
        if self.family.known_scale:
            return max(min(1.0, self.inputs.mass / self.rows.observations), 1e-11 * self.null.deviance)
        return self.null.deviance / self.rows.observations

    @cached_property
    def null(self) -> Refitted:
        """A GLM with a constant and the offset alone."""
        start = self._flat_start(self.family)
        mean = self.outcome_mean
        predictor = np.array([self.family.predictor(mean)])
        weight = self.family.working(np.array([mean]), predictor).weight[0]
        constant = np.eye(len(start), 1) / np.sqrt(weight * self.inputs.mass)
        typical = (
            mean**2 * self.inputs.mass / self.rows.observations if self.family.name == "gaussian" else 1.0
        )
        if not np.isfinite(start[0] + constant[0, 0]):
            raise NoConvergence(self.family)
        (found,) = self.refit([Refit(constant, start, tolerance=1e-13 * typical)])
        if np.isnan(found.deviance):
            raise NoConvergence(self.family)
        return found

    @cached_property
    def null_deviance(self) -> float:
        """For least squares, the total sum of squares. It is not centred if the model is not."""
        if self.family.linear:
            return float(np.square(self.inputs.residual[int(self.design.centred) :]).sum())
        return (
            self.null.deviance
            if self.design.centred
            else float(self.deviances(np.zeros((1, self.design.width)))[0])
        )

    def plan(self, basis: Array, warm: bool = True) -> Refit:
        """A GLM refit on all the rows, from the full fit's quadratic approximation if `warm`."""
        whitener = self.geometry_of(basis).whitener
        null, columns = self.null, self.inputs.columns
        safe = whitener @ ((columns @ whitener).T @ (columns @ null.coefficients))
        scaled = whitener * abs(null.spread[0, 0] * columns[0, 0])
        ceiling = null.deviance if basis[0].any() and self.design.centred else np.inf
        refit = Refit(scaled, safe, ceiling, tolerance=self.tolerance(1e-12))
        if not warm or self.separated or not self.design.centred:
            return refit
        weighted = self.full.summary.columns @ scaled
        information = weighted.T @ weighted
        target = weighted.T @ (self.full.summary.columns @ self.full.coefficients)
        return replace(refit, guess=scaled @ np.linalg.lstsq(information, target)[0], information=information)

    def plan_near(self, fit: Fit, subset: Subset) -> Refit:
        """A GLM refit of this fit on some of the rows."""
        tolerance = self.tolerance(1e-10)
        return Refit(fit.whitener, fit.coefficients, fit.deviance, subset=subset, tolerance=tolerance)

    def refit(self, refits: Iterable[Refit]) -> Iterator[Refitted]:
        return run_refits(self.rows, self.specification, refits)

    def deviances(self, coefficients: Array) -> Array:
        """The deviance, or sum of squared errors, at each line of coefficients."""
        if not self.family.linear:
            return deviances_at(self.rows, self.specification, coefficients)
        fitted = (coefficients - self.inputs.start) @ self.inputs.columns.T
        return np.square(self.inputs.residual - fitted).sum(axis=1)

    def aic(self, deviance: float, rank: int) -> float:
        if not self.family.known_scale and deviance < 1e-12 * self.null_deviance:
            return np.nan  # With no residual error the likelihood has no bound.
        return self.family.aic(
            deviance, rank, self.survey.likelihood_sum, self.rows.observations, self.inputs.mass
        )

    @property
    def separated(self) -> bool:
        return self.full.rank < self.geometry.rank

    def is_perfect(self, fit: Fit) -> bool:
        """Whether no residual error is left from which to estimate the scale."""
        if self.family.known_scale:
            return False
        if fit.residual_df <= 0 or not self.family.linear:
            return fit.residual_df <= 0 or fit.squares < 1e-20 * self.null.deviance
        stored = (self.specification.outcome, self.specification.offset)
        error = sum(self.design.scales.error(expression) for expression in stored if expression)
        noise = error * np.sqrt(self.inputs.mass) + FACTOR_ROUNDING * lengths(self.inputs.residual)
        return bool(np.sqrt(fit.squares) <= noise + np.abs(fit.coefficients[1:]) @ self.inputs.noise[1:])

    def observe(self, fit: Fit, label: str, *probes: Callable[[Whitened], Any] | None) -> tuple[Any, ...]:
        """One pass that gives each probe's merged result."""
        lens = Lens(self.specification, fit.coefficients, fit.whitener, fit.leverage_slack)
        return self.rows.sweep(partial(lens.apply, probes), label, self.design.width)


def _outcome(outcome: Expression | None, rows: Rows, family: Family) -> tuple[Expression | None, str | None]:
    """The outcome as numbers and, if it is two words, the word that counts as 1."""
    if outcome is None:
        return None, None
    kind = rows.columns[outcome.text].kind if outcome.operation == "column" else "number"
    if kind != "category":
        return settled(outcome, rows), "True" if kind == "boolean" else None
    levels = rows.levels(outcome.text)
    if family.name != "binomial":
        raise ReportgenError(
            f"The outcome '{outcome.text}' holds categories, such as '{levels[-1][:60]}', where a"
            f" {family.name} model needs numbers. Choose a column of numbers or, for two categories, give"
            " --family binomial."
        )
    if len(levels) > 2:
        raise ReportgenError(
            f"The outcome '{outcome.text}' has {len(levels):,} levels, and a binomial model needs two. "
            f"To pick the event, write I({outcome.text} == '{levels[-1]}') ~ ..."
        )
    return indicator(outcome.text, levels[-1]), levels[-1]


def _factor_block(
    specification: Specification, start: Array, drop_certain: bool, block: Block
) -> tuple[Triangle, float, int]:
    sample = specification.sample(block, spare_lines=1)
    variables = sample.columns
    root_weight, residual, deviance = sample.residuals(start, block.mass)
    if root_weight is not None:
        variables[:-1] *= root_weight
    variables[-1] = residual
    if deviance is None:
        return Triangle.of(variables), np.nan, 0
    certain = sample.family.certain(sample.outcome, deviance)
    if drop_certain:
        variables[:, certain] = 0.0
    return (
        Triangle.of(variables),
        float(total(deviance, block.mass)),
        int(total(certain.astype(float), block.count)),
    )

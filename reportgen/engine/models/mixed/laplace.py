"""Logistic and Poisson mixed models by Laplace's approximation, as lme4's glmer fits them by default.

With the standardised effects u at their mode, the deviance is D(η) + |u|² + log det(I + ΛᵀZᵀWZΛ) (Bates and
others, 2015). The errors come from its Hessian over the loadings and the coefficients together. Near the
optimum the model is a linear mixed one on the working response, and every diagnostic is that model's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, slices
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.algebra.inference import Uncertainty
from reportgen.engine.algebra.newton import SEPARATED, NewtonSearch
from reportgen.engine.algebra.refitted import inverse_root
from reportgen.engine.design.evaluation import all_values
from reportgen.engine.model import NoConvergence
from reportgen.engine.models.glm.families import Family
from reportgen.engine.models.mixed.covariance import RandomDesign, RandomFactor, RowCovariance, random_factors
from reportgen.engine.models.mixed.gls import GeneralisedRows, WeightedRows, refuse_spanned_effects
from reportgen.engine.models.mixed.variances import components, remarks
from reportgen.engine.problem import Problem
from reportgen.record.model import Parameter, Remark

SETTLED = 1e-10  # The fall in deviance at which the search for the mode stops.
STEP = 1e-3  # Of the finite differences, in loadings and in standard errors.
LONGEST_FIRST_STEP = 2.0  # It cannot be halved, so with a longer one the search begins again, from zero.
NEAR, MOST_FIRST_STEPS = 5.0, 20  # In standard errors, and the steps that may be taken to come so near.
FLAT = 1e-3  # The most that one more step of the outer search may gain.
METHOD = Remark(
    "The model is fitted by Laplace’s approximation. Refits and the comparison of models are one step"
    " from it, with the variances held. Working R² is the share of the working response that the"
    " inputs explain."
)


class Mode(NamedTuple):
    """The random effects' mode, for one set of loadings and coefficients. Arrays go by row."""

    deviance: float  # Laplace's.
    random_part: Array  # Zb
    weight: Array
    response: Array  # The working one, less the offset.
    covariance: RowCovariance


class LaplaceDeviance:
    """As a function of the parameters: the loadings' free entries, and then the coefficients of `columns`."""

    def __init__(
        self,
        factors: Sequence[RandomFactor],
        family: Family,
        columns: Array,
        outcome: Array,
        offset: Array,
        prior: Array,
    ) -> None:
        self._factors = sorted(factors, key=lambda factor: -factor.size)  # As a design has them.
        self._family, self._columns = family, columns
        self._outcome, self._offset, self._prior = outcome, offset, prior
        self._random_part = np.zeros(len(outcome))  # Each search for the mode starts at the last.
        self.start = np.concatenate([np.eye(each.width)[each.free] for each in self._factors])

    def _loadings(self, entries: Array) -> list[Array]:
        loadings = [np.zeros((each.width, each.width)) for each in self._factors]
        for factor, loading, own in zip(
            self._factors, loadings, slices([len(each.free[0]) for each in self._factors]), strict=True
        ):
            loading[factor.free] = entries[own]
        return loadings

    def mode(self, parameters: Array) -> Mode:
        """By Newton's method. With P as in `RowCovariance`, a step leaves √W·(z − η) = P·√W·(z − Xβ)."""
        loadings = self._loadings(parameters[: len(self.start)])
        fixed, rows = self._columns @ parameters[len(self.start) :], len(self._outcome)
        # The search moves Zb, and a vector a with b = ΛΛᵀZᵀa, so that |u|² = aᵀZb.
        search, is_first = NewtonSearch(np.append(self._random_part, np.zeros(rows)), SETTLED), True
        while search.goes_on:
            random_part, pull = np.split(search.trial, 2)
            terms = self._family.row_terms(self._outcome, self._offset + fixed + random_part)
            deviance = float(self._prior @ terms.deviance + pull @ random_part)
            if not search.accepts(deviance):
                continue
            weight = np.maximum(self._prior * terms.weight, NEGLIGIBLE**2)
            root, step = np.sqrt(weight), self._prior * terms.score / weight
            design = RandomDesign(
                [replace(each, columns=each.columns * root[:, None]) for each in self._factors]
            )
            values = (root * (random_part + step))[:, None]
            covariance = RowCovariance(design, loadings, design.products(values))
            left = covariance.inverse_times(values)[:, 0]
            move = np.append(step - left / root, left * root - pull)
            if is_first and np.abs(move[:rows]).max() > LONGEST_FIRST_STEP:
                search, is_first = NewtonSearch(np.zeros(2 * rows), SETTLED), False
                continue
            # The first trial's penalty is unknown, since its effects were found at other loadings.
            decrement = np.inf if is_first else float(weight @ move[:rows] ** 2 + move[:rows] @ move[rows:])
            search.take(move, np.inf if is_first else deviance, decrement)
            is_first = False
        if not search.done:
            raise _no_convergence()
        self._random_part = search.trial[:rows]
        deviance = search.least_deviance + covariance.log_determinant
        return Mode(deviance, random_part, weight, fixed + random_part + step, covariance)

    def adjusted_response(self, mode: Mode, fixed: Array) -> Array:
        """The working response whose generalised least squares is at Laplace's optimum.

        The log determinant changes with ηᵢ by (1 − Pᵢᵢ)·w′ᵢ/wᵢ, and w′/w is 1 − 2μ for the logit, and 1 for
        the log.
        """
        predictor = self._offset + fixed + mode.random_part
        skew = -np.tanh(predictor / 2) if self._family.link == "logit" else 1.0
        return mode.response - (1 - mode.covariance.inverse_diagonal()) * skew / (2 * mode.weight)

    def of_coefficients(self, parameters: Array) -> tuple[float, Array]:
        """The deviance, and its gradient by the coefficients."""
        mode, fixed = self.mode(parameters), self._columns @ parameters[len(self.start) :]
        root = np.sqrt(mode.weight)
        residual = root * (self.adjusted_response(mode, fixed) - fixed)
        return mode.deviance, -2 * (
            root * mode.covariance.inverse_times(residual[:, None])[:, 0]
        ) @ self._columns

    def with_gradient(self, parameters: Array) -> tuple[float, Array]:
        steps = STEP * np.eye(len(self.start), len(parameters))
        slopes = [
            (self.mode(parameters + each).deviance - self.mode(parameters - each).deviance) / (2 * STEP)
            for each in steps
        ]
        deviance, gradient = self.of_coefficients(parameters)
        return deviance, np.append(slopes, gradient)

    def information(self, parameters: Array) -> Array:
        """Half the Hessian, by differences of the gradient."""
        count, steps = len(self.start), 10 * STEP * np.eye(len(parameters))
        half = np.zeros((len(parameters), len(parameters)))
        for k, step in enumerate(steps):
            gradient = self.with_gradient if k < count else self.of_coefficients
            change = gradient(parameters + step)[1] - gradient(parameters - step)[1]
            half[k, 0 if k < count else count :] = change / (4 * step[k])
        half[count:, :count] = half[:count, count:].T
        return (half + half.T) / 2


class LaplaceRows(GeneralisedRows):
    """The linear mixed model that a generalised one is near its optimum. `start` is the plain GLM."""

    def __init__(self, problem: Problem, family: Family, start: Fit) -> None:
        self._design_qr, self.held = problem.design_qr, WeightedRows(problem)
        formula, prior = problem.design.formula, np.square(self.held.root_prior)
        self.factors = random_factors(
            formula.random,
            problem.rows,
            problem.design.categories,
            np.ones(len(prior)),
            family.name == "poisson",
        )
        plain = self.held.values / self.held.root_prior[:, None]
        columns, (outcome,) = (
            plain[:, :-1],
            all_values(list(filter(None, [problem.variables.outcome])), problem.rows),
        )
        offset = outcome - plain[:, -1]
        refuse_spanned_effects(RandomDesign(self.factors), np.linalg.qr(columns @ start.whitener)[0])

        rough = LaplaceDeviance(self.factors, family, columns, outcome, offset, prior)
        coefficients, self._whitener = _approached(rough, columns, start)
        fixed = columns @ coefficients
        laplace = LaplaceDeviance(
            self.factors, family, columns @ self._whitener, outcome, offset + fixed, prior
        )
        count = len(laplace.start)
        parameters, self._information = _maximised(laplace, self._whitener.shape[1])
        if len(self._information) < len(parameters):  # The loadings are at an edge, and are held.
            self._own = self._information
        else:
            self._own = np.linalg.inv(np.linalg.inv(self._information)[count:, count:])

        mode, change = laplace.mode(parameters), columns @ self._whitener @ parameters[count:]
        self.held.linearise(columns, fixed + laplace.adjusted_response(mode, change), mode.weight)
        by_label = {each.label: each for each in mode.covariance.design.factors}
        self.factors = [by_label[each.label] for each in self.factors]
        design = mode.covariance.design
        self.covariance = RowCovariance(design, mode.covariance.loadings, design.products(self.held.values))
        self._decorrelated = self.covariance.decorrelated(self.held.values)
        self.working = self.held.seen_as(self._decorrelated)

    def scale(self, fit: Fit) -> float:
        return 1.0

    def uncertainty(self, fit: Fit) -> Uncertainty:
        """The Hessian's, within the fit's columns."""
        along = np.linalg.lstsq(
            self._design_qr.whiten_change(self._whitener), self._design_qr.whiten_change(fit.whitener)
        )[0]
        return Uncertainty(1.0, np.inf, np.linalg.inv(along.T @ self._own @ along))

    def described(self, fit: Fit) -> tuple[tuple[Parameter, ...], tuple[Remark, ...]]:
        labels = (each.label for each in self.covariance.design.factors)
        loadings = dict(zip(labels, self.covariance.loadings, strict=True))
        loaded = [(each, loadings[each.label]) for each in self.factors]
        *parameters, _residual_sd = components(loaded, 1.0)
        return tuple(parameters), (*remarks(loaded, identified=True), METHOD)


def _approached(laplace: LaplaceDeviance, columns: Array, start: Fit) -> tuple[Array, Array]:
    """Coefficients near the best for the first loadings, and the whitener in which to search from there.

    With large counts, the plain GLM's can be thousands of standard errors away.
    """
    coefficients = start.coefficients
    for _ in range(MOST_FIRST_STEPS):
        parameters = np.append(laplace.start, coefficients)
        mode = laplace.mode(parameters)
        weighted = mode.covariance.decorrelated(columns @ start.whitener * np.sqrt(mode.weight)[:, None])
        whitener = start.whitener @ inverse_root(weighted.T @ weighted, 0.0)[0]
        step = -laplace.of_coefficients(parameters)[1] @ whitener / 2
        if np.linalg.norm(step) < NEAR:
            break
        coefficients = coefficients + whitener @ step
    return coefficients, whitener


def _maximised(laplace: LaplaceDeviance, width: int) -> tuple[Array, Array]:
    """The best parameters, and their information or, if that is singular, the coefficients' alone."""
    count = len(laplace.start)
    start = np.append(laplace.start, np.zeros(width))

    def objective(parameters: Array) -> tuple[float, Array]:
        try:
            return laplace.with_gradient(parameters)
        except NoConvergence:  # A trial step went too far, and the search must turn back.
            return 2 * first, np.zeros(len(parameters))

    first = laplace.mode(start).deviance
    parameters = minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13, "gtol": 1e-4}
    ).x
    information, (_, gradient) = laplace.information(parameters), laplace.with_gradient(parameters)
    root, lost = inverse_root(information, FLAT)
    if (
        np.square(gradient @ root).sum() > 4 * FLAT
        or np.linalg.eigvalsh(information[count:, count:])[0] < SEPARATED
    ):
        raise _no_convergence()
    return parameters, information[count:, count:] if lost.size else information


def _no_convergence() -> NoConvergence:
    return NoConvergence(
        "The mixed model does not converge, so no claim can be judged. Simplify the random effects, or"
        " look for groups or inputs that settle the outcome."
    )

"""Fits a GLM to its optimum, and plans its refits so that they start close to theirs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, sparse_product, total, weighted_lines
from reportgen.engine.algebra.fit import Factored, Fit, Triangle
from reportgen.engine.algebra.newton import WIDE, QuasiNewtonSearch, SearchPlan
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.diagnostics.contributions import Variables
from reportgen.engine.diagnostics.deletion import Subset
from reportgen.engine.diagnostics.influence import Deletion
from reportgen.engine.model import NoConvergence
from reportgen.engine.models.base import basis_without
from reportgen.engine.models.glm.families import Family
from reportgen.engine.problem import Problem
from reportgen.engine.rows.sweep import LONG_BLOCK_CELLS, Block, Rows

# The information matrices that some refits want of one pass, each within its own basis.


class Informations:
    """For a basis B and weights W, the information is BᵀXᵀWXB. `bases` are by each refit's place."""

    def __init__(self, bases: Mapping[int, Array]) -> None:
        # Each input has a univariate fit, of the constant and one line, and those are worked out together.
        pairs = {k: basis for k, basis in bases.items() if basis.shape[1] == 2 and not basis[1:, 0].any()}
        self._pairs = list(pairs)
        self._constants = np.array([basis[0, 0] for basis in pairs.values()])
        self._lines = np.array([basis[:, 1] for basis in pairs.values()])
        self._others = {k: basis for k, basis in bases.items() if k not in pairs}

    def of(self, columns: Array, weights: Array) -> dict[int, Array]:
        """Over a block, given its working columns × rows, and refits × rows of weights."""
        found, last = {}, None
        for k, basis in self._others.items():
            if basis is not last:
                lines, last = weighted_lines(basis.T, columns), basis
            weighted = lines * np.sqrt(weights[k])
            found[k] = weighted @ weighted.T
        if self._pairs:
            lines, own = sparse_product(self._lines, columns), weights[self._pairs]
            first = own.sum(axis=1) * self._constants**2
            own *= lines
            cross, second = own.sum(axis=1) * self._constants, np.vecdot(own, lines)
            found.update(zip(self._pairs, np.array([[first, cross], [cross, second]]).T, strict=True))
        return found


# Many GLM refits at once: each pass over the rows takes a step of Fisher scoring for all of them.

BATCH_CELLS = 20_000_000  # Of the information matrices in one pass.
MAX_BATCH = 128  # Refits in one pass.
CHEAP_INFORMATION = 3_000_000  # Multiplications below which a fresh information matrix is always taken,
FEW_COLUMNS = 4  # and likewise columns.


@dataclass(frozen=True)
class RefitPlan(SearchPlan):
    """A search, and the rows that it is on."""

    subset: Subset | None = None
    level: int = 0  # For `Refitter.each_level`: the one level whose rows it is fitted on.


class _Search(QuasiNewtonSearch):
    plan: RefitPlan


class _Evaluation(NamedTuple):
    """Each trial's deviance, its score on the working columns and, where asked for, its information."""

    deviances: Array
    scores: Array
    information: dict[int, Array]


@dataclass(frozen=True)
class Refitter:
    """A refit that does not converge has NaN for its coefficients and deviance."""

    rows: Rows
    variables: Variables
    family: Family

    def run(self, plans: Iterable[RefitPlan]) -> Iterator[Refitted]:
        return self._in_batches(plans, self._evaluate)

    def each_level(self, column: str, plans: Iterable[RefitPlan]) -> Iterator[Refitted]:
        """Each plan on the rows of its own level. They must share one basis."""
        return self._in_batches(plans, partial(self._evaluate_by_level, column))

    def deviances(self, trials: Array) -> Array:
        """At each line of working coefficients."""
        probe = partial(
            _evaluate, self.variables, self.family, trials, Informations({}), [None] * len(trials)
        )
        return self.rows.sweep(probe, "Comparing fits", 2 * max(trials.shape)).deviances

    def _in_batches(
        self, plans: Iterable[RefitPlan], evaluate: Callable[[Sequence[_Search]], _Evaluation]
    ) -> Iterator[Refitted]:
        batch: list[_Search] = []
        cells = 0
        for plan in plans:
            width = plan.basis.shape[1]
            is_cheap = width <= FEW_COLUMNS or self.rows.layout.count * width**2 < CHEAP_INFORMATION
            batch.append(_Search(plan, always_fresh=is_cheap))
            cells += plan.basis.size if plan.removed is None else 0  # The others share one basis.
            if len(batch) == MAX_BATCH or cells > BATCH_CELLS:
                yield from _converge(batch, evaluate)
                batch, cells = [], 0
        yield from _converge(batch, evaluate)

    def _evaluate(self, searches: Sequence[_Search]) -> _Evaluation:
        trials = np.array([search.trial for search in searches])
        wanted = Informations(
            {k: each.plan.basis for k, each in enumerate(searches) if each.wants_information}
        )
        subsets = [search.plan.subset for search in searches]
        probe = partial(_evaluate, self.variables, self.family, trials, wanted, subsets)
        least_rows = LONG_BLOCK_CELLS // max(trials.shape) if self.variables.recipe.extra else 0
        return self.rows.sweep(probe, "Refitting", 2 * max(trials.shape), least_rows)

    def _evaluate_by_level(self, column: str, searches: Sequence[_Search]) -> _Evaluation:
        trials = np.array([search.trial for search in searches])
        levels = [search.plan.level for search in searches]
        basis = searches[0].plan.basis
        probe = partial(_evaluate_by_level, self.variables, self.family, trials, basis, column, levels)
        return self.rows.sweep(probe, "Refitting", trials.shape[1])


def _converge(
    batch: Sequence[_Search], evaluate: Callable[[Sequence[_Search]], _Evaluation]
) -> Iterator[Refitted]:
    while active := [search for search in batch if search.goes_on]:
        active = _with_room(active)
        found = evaluate(active)
        for k, search in enumerate(active):
            search.advance(found.deviances[k], found.scores[k], found.information.get(k))
    return (search.result() for search in batch)


def _with_room(active: list[_Search]) -> list[_Search]:
    """Refits that share a basis can outnumber the information matrices that one pass has room for."""
    plan = active[0].plan
    if plan.removed is None:
        return active
    room = BATCH_CELLS // plan.basis.size + 1
    waiting = [search for search in active if search.wants_information][room:]
    return [search for search in active if search not in waiting]


def _evaluate(
    variables: Variables,
    family: Family,
    trials: Array,
    wanted: Informations,
    subsets: Sequence[Subset | None],
    block: Block,
) -> _Evaluation:
    model = variables.on(block)
    weight, score, deviance = family.row_terms(model.outcome, model.predictor(trials))
    for k, subset in enumerate(subsets):
        if subset is None:
            continue
        kept = subset.kept(block)
        if not (kept == 1).all():
            for values in (weight, score, deviance):  # A row that is left out may have no finite deviance.
                values[k] = np.where(kept > 0, values[k] * kept, 0.0)
    if block.mass is not None:
        score *= block.mass
        weight *= block.mass
    return _Evaluation(total(deviance, block.mass), score @ model.columns.T, wanted.of(model.columns, weight))


def _evaluate_by_level(
    variables: Variables,
    family: Family,
    trials: Array,
    basis: Array,
    column: str,
    levels: Sequence[int],
    block: Block,
) -> _Evaluation:
    """Each row belongs to at most one of these refits, so one evaluation serves them all."""
    model, codes = variables.on(block), block.codes(column)
    refit_of_code = np.full(max(codes.max(), *levels) + 2, -1)  # The last is that of a missing level.
    refit_of_code[list(levels)] = range(len(levels))
    refits = refit_of_code[codes]
    rows = np.argsort(refits, kind="stable")[(refits < 0).sum() :]
    columns, refits = model.columns[:, rows], refits[rows]

    predictor = np.einsum("ij,ji->i", trials[refits], columns)
    if model.offset is not None:
        predictor += model.offset[rows]
    mass = 1.0 if block.mass is None else block.mass[rows]
    weight, score, deviance = (each * mass for each in family.row_terms(model.outcome[rows], predictor))

    contrasts = basis.T @ columns
    weighted = contrasts * weight
    edges = np.searchsorted(refits, np.arange(len(levels) + 1))
    slices = [slice(start, end) for start, end in pairwise(edges)]
    return _Evaluation(
        np.bincount(refits, deviance, len(levels)).astype(float),
        np.array([columns[:, own] @ score[own] for own in slices]),
        {k: weighted[:, own] @ contrasts[:, own].T for k, own in enumerate(slices)},
    )


# Fits a GLM to its optimum, and plans its refits so that they start close to theirs.

MAX_SETTLING_PASSES = 100

# A search stops when another step would lower the deviance by less than this share of one row's.
ROUGH = 1e-7  # Before steps from the triangular factor take over.
SETTLED = 1e-13  # Those steps, and the null fit.
FOR_COEFFICIENTS = 1e-12
FOR_SUBSETS = 1e-10
FOR_DEVIANCE = 1e-6  # Looser, because the deviance's error is the square of the coefficients'.
LOOSEST = 1e-4
STEP_ROUNDING = 1e-14  # Times the condition number: the finest step that can be taken.
DEVIANCE_ROUNDING = 1e-11  # Of the null deviance.


class Solver:
    """A GLM's fits by Fisher scoring: `null`, with a constant alone, and `full`, with all its columns."""

    def __init__(self, problem: Problem, family: Family, guess: Array | None = None) -> None:
        self._problem, self._family = problem, family
        self._inputs = problem.design_qr.factored
        self.refitter = Refitter(problem.rows, problem.variables, family)
        self.null = self._fit_null()
        self._row_deviance = self._typical_row_deviance()
        basis = problem.design.basis()
        plan = replace(self._plan_from_null(basis), guess=guess)
        if plan.basis.shape[1] >= WIDE and guess is None:  # Its information at the null fit is about I.
            plan = replace(plan, removed=plan.basis[:0])
        elif guess is None:
            plan = replace(plan, guess=self._step_from_null(plan.basis))
        self.full = self._settle(plan, basis)

    def fit_within(self, basis: Array) -> Fit:
        return self._settle(self.plan(basis), basis)

    def tolerance(self, share: float) -> float:
        """Near copies get huge coefficients that cancel, and no step can be finer than their rounding."""
        finest = min((STEP_ROUNDING * self._problem.design_qr.condition) ** 2, LOOSEST)
        return max(share, finest) * self._row_deviance

    def plan(self, basis: Array) -> RefitPlan:
        """A refit on all the rows, which starts at the optimum of the full fit's quadratic approximation."""
        plan = self._plan_from_null(basis)
        separated = self.full.rank < self._problem.design_qr.rank
        if separated or not self._problem.design.centred:
            return plan
        columns = self.full.factored.columns
        weighted = columns @ plan.basis
        information = weighted.T @ weighted
        target = weighted.T @ (columns @ self.full.coefficients)
        guess = plan.basis @ np.linalg.lstsq(information, target)[0]
        if 2 * basis.shape[1] < len(basis):  # With most of its columns gone, it is nearer to the null fit.
            from_null = self._step_from_null(plan.basis)
            guess = guess if from_null is None else from_null
        return replace(plan, guess=guess, information=information)

    def plan_without(self, fit: Fit, columns: Sequence[int]) -> RefitPlan:
        """A refit without these working columns, of which only the deviance is wanted."""
        held = self._held_without(fit, columns)
        if held is None:
            plan = self.plan(basis_without(fit.basis, columns))
            return replace(plan, tolerance=self.tolerance(FOR_DEVIANCE), deviance_only=True)
        return RefitPlan(
            fit.whitener,
            self.null.coefficients,
            self.tolerance(FOR_DEVIANCE),
            self.null.deviance,
            guess=fit.coefficients - fit.whitener @ (held @ fit.effects @ held),
            removed=held[:0],
            held=held,
            deviance_only=True,
        )

    def _held_without(self, fit: Fit, columns: Sequence[int]) -> Array | None:
        """For a wide refit, the directions of the fit's own basis that it loses. It needs no other."""
        left = fit.rank - len(columns)
        separated = self.full.rank < self._problem.design_qr.rank
        if left < max(WIDE, len(columns)) or separated or not self._problem.design.centred:
            return None
        return fit.hypothesis(columns)

    def plan_for(self, fit: Fit, deletion: Deletion) -> RefitPlan:
        """A refit of this fit without some rows."""
        if deletion.columns is not None:
            return replace(self.plan_without(fit, deletion.columns), subset=deletion.subset)
        plan = replace(self.plan_near(fit), subset=deletion.subset, guess=deletion.guess)
        if deletion.root is not None and fit.rank >= WIDE:
            return replace(plan, removed=deletion.root[None])
        return replace(plan, information=deletion.information(fit.rank))

    def plan_near(self, fit: Fit) -> RefitPlan:
        """A refit that starts from this fit."""
        return RefitPlan(fit.whitener, fit.coefficients, self.tolerance(FOR_SUBSETS), fit.deviance)

    def _plan_from_null(self, basis: Array) -> RefitPlan:
        null, columns = self.null, self._inputs.columns
        whitener = Fit(self._inputs, basis).whitener
        safe = whitener @ ((columns @ whitener).T @ (columns @ null.coefficients))
        scaled = whitener * abs(null.covariance_root[0, 0] * columns[0, 0])
        has_constant = basis[0].any() and self._problem.design.centred
        return RefitPlan(
            scaled, safe, self.tolerance(FOR_COEFFICIENTS), null.deviance if has_constant else np.inf
        )

    def _step_from_null(self, basis: Array) -> Array | None:
        """The first step of Fisher scoring, which needs no pass: least squares, divided by dμ/dη.

        That holds where the null fit gives every row the same mean, and so None is for an offset.
        """
        problem, inputs, null = self._problem, self._inputs, self.null.coefficients
        if problem.variables.offset is not None or not problem.design.centred:
            return None
        terms = self._family.row_terms(np.array([0.0, 1.0]), np.full(2, null[0]))
        per_outcome = (terms.score[1] - terms.score[0]) / terms.weight[0]
        return null + per_outcome * (Fit(inputs, basis).coefficients - inputs.start)

    def _settle(self, plan: RefitPlan, basis: Array) -> Fit:
        """Steps from the triangular factor keep every digit, and follow a separated fit to its limit."""
        # In a wide model one factoring costs more than many steps without it, so those go further.
        tolerance = self.tolerance(SETTLED if plan.basis.shape[1] >= WIDE else ROUGH)
        (rough,) = self.refitter.run([replace(plan, tolerance=tolerance, deviance_only=True)])
        start = rough.coefficients
        for _ in range(MAX_SETTLING_PASSES):
            if not np.isfinite(start).all():
                break
            factored = self.factor_at(start)
            if not np.isfinite(factored.deviance + factored.columns.sum() + factored.residual.sum()):
                break
            fit = Fit(factored, basis)
            if fit.decrement <= self.tolerance(SETTLED):
                if factored.saturated:
                    return Fit(self.factor_at(fit.coefficients, drop_certain=True), basis)
                return fit
            start = fit.coefficients
        raise self._no_convergence()

    def factor_at(self, start: Array, drop_certain: bool = False) -> Factored:
        """One pass: the weighted least-squares problem of a Newton step from these coefficients."""
        problem = self._problem
        probe = partial(_factor_block, problem.variables, self._family, start, drop_certain)
        found = problem.rows.sweep(probe, "Fitting", problem.design.width)
        root = found.triangle.square()
        return replace(
            self._inputs,
            columns=root[:, :-1],
            residual=root[:, -1],
            start=start,
            deviance=found.deviance,
            saturated=found.saturated,
        )

    def _fit_null(self) -> Refitted:
        """The constant and the offset alone."""
        problem, family, mean = self._problem, self._family, self._problem.outcome_mean
        predictor = family.predictor(mean)
        start = np.zeros(problem.design.width)
        start[0] = predictor - problem.offset_mean
        weight = family.row_terms(np.array([mean]), np.array([predictor])).weight[0]
        constant = np.eye(len(start), 1) / np.sqrt(weight * self._inputs.mass)
        if not np.isfinite(start[0] + constant[0, 0]):
            raise self._no_convergence()
        row_deviance = 1.0
        if family.name == "gaussian":
            row_deviance = mean**2 * self._inputs.mass / self._inputs.observations
        (found,) = self.refitter.run([RefitPlan(constant, start, SETTLED * row_deviance)])
        if np.isnan(found.deviance) or found.lost.size:
            raise self._no_convergence()
        return found

    def _typical_row_deviance(self) -> float:
        observations = self._inputs.observations
        if self._family.discrete:
            return max(min(1.0, self._inputs.mass / observations), DEVIANCE_ROUNDING * self.null.deviance)
        return self.null.deviance / observations

    def _no_convergence(self) -> NoConvergence:
        return NoConvergence(
            f"The {self._family.name} fit with the {self._family.link} link does not converge, so no claim"
            " can be judged. Use the family's usual link, simplify the model, or look for extreme values."
        )


class _FactoredBlock(NamedTuple):
    triangle: Triangle
    deviance: float
    saturated: int


def _factor_block(
    variables: Variables, family: Family, start: Array, drop_certain: bool, block: Block
) -> _FactoredBlock:
    model = variables.on(block, spare_lines=1)
    terms = family.row_terms(model.outcome, model.predictor(start))
    root_weight, residual = terms.residuals(block.mass)
    stacked = model.columns
    stacked[:-1] *= np.asarray(root_weight)
    stacked[-1] = residual
    certain = family.certain(model.outcome, terms.deviance)
    if drop_certain:
        stacked[:, certain] = 0.0
    saturated = int(total(certain.astype(float), block.count))
    return _FactoredBlock(Triangle.of(stacked), float(total(terms.deviance, block.mass)), saturated)

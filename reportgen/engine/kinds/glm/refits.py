"""Many GLM refits at once: each pass over the rows takes a step of Fisher scoring for all of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.algebra.refitted import Refitted, inverse_root
from reportgen.engine.kinds.glm.curvature import Curvature
from reportgen.engine.kinds.glm.families import Family
from reportgen.engine.kinds.glm.information import Informations
from reportgen.engine.kinds.refitting import SEPARATED
from reportgen.engine.passes.subsets import Subset
from reportgen.engine.passes.working import Variables
from reportgen.engine.rows.sweep import Block, Rows

MAX_PASSES = 140
BATCH_CELLS = 20_000_000  # Of the information matrices in one pass.
MAX_BATCH = 128  # Refits in one pass.
WIDE = 64  # With this many columns, a refit learns its information from its own steps,
MOST_LEARNT_STEPS = 60  # for this many of them.
NEARLY_LOST = 30.0  # If that has multiplied some error by this much, a fresh matrix must judge it.
CHEAP_INFORMATION = 3_000_000  # Multiplications below which a fresh information matrix is always taken,
FEW_COLUMNS = 4  # and likewise columns.
SLOW_PROGRESS = 0.05  # A step that shrinks the decrement less than this calls for a fresh one.
DEVIANCE_ROUNDING = 1e-10  # The share by which a deviance may rise in a step that still counts as good.
NO_STEP = 1e-13  # Of the largest information: a direction with less takes no step.


@dataclass(frozen=True)
class RefitPlan:
    """Where a refit may move, and where it starts."""

    basis: Array  # Scaled so that the information in it is of the order of 1.
    safe: Array  # Coefficients with a finite deviance, no higher than `ceiling`.
    tolerance: float  # On the fall in deviance that another step would bring.
    ceiling: float = np.inf
    guess: Array | None = None
    information: Array | None = None  # An estimate that serves for as long as it gives good steps.
    # In place of that: rows D, for an information of I − DᵀD. It spares a wide model a matrix to invert.
    removed: Array | None = None
    held: Array | None = None  # Orthonormal directions within the basis, in which it may not move.
    deviance_only: bool = False
    subset: Subset | None = None
    level: int = 0  # For `Refitter.each_level`: the one level whose rows it is fitted on.


class _Evaluation(NamedTuple):
    """Each trial's deviance, its score on the working columns and, where asked for, its information."""

    deviances: Array
    scores: Array
    information: dict[int, Array]


class _Search:
    """One refit's Fisher scoring, with step halving."""

    def __init__(self, plan: RefitPlan, row_count: int) -> None:
        self.plan, self.done, self.passes = plan, False, 0
        self.trial = plan.safe if plan.guess is None else plan.guess
        self._best, self._deviance, self._decrement = plan.safe, plan.ceiling, np.inf
        self._information = plan.information
        self._curvature: Curvature | None = None
        width = plan.basis.shape[1]
        cheap = width <= FEW_COLUMNS or row_count * width**2 < CHEAP_INFORMATION
        self._always_fresh = cheap or (plan.information is None and plan.removed is None)
        self.wants_information = self._always_fresh
        self._steps_to_learn = MOST_LEARNT_STEPS if width >= WIDE and not self._always_fresh else 0
        self._last_step: tuple[Array, Array] | None = None  # Whitened, and the score that it started from.
        self._has_learnt = False

    def advance(self, deviance: float, score: Array, fresh: Array | None) -> None:
        """Takes what the rows say at `trial`, and moves it on."""
        self.passes += 1
        finite = np.isfinite(score).all() and (fresh is None or np.isfinite(fresh).all())
        allowed = self._deviance + DEVIANCE_ROUNDING * abs(self._deviance) + np.sqrt(self.plan.tolerance)
        if not (finite and deviance <= allowed):
            self.trial, self.wants_information = (self._best + self.trial) / 2, True
            return
        along = score @ self.plan.basis
        curvature = self._updated_curvature(along, fresh)
        whitened = curvature.whitened(along)
        decrement = float(whitened @ whitened)
        self.done = decrement <= self.plan.tolerance
        if self._steps_to_learn:
            self._steps_to_learn -= 1
            self._last_step = whitened, along
            self.wants_information = self.done and self._may_have_lost_a_direction(curvature)
            self.done = self.done and not self.wants_information
        else:
            self._last_step = None
            self.wants_information = self._always_fresh or decrement > SLOW_PROGRESS * self._decrement
        self._best, self._deviance, self._decrement = self.trial, deviance, decrement
        self.trial = self._best + self.plan.basis @ curvature.step(whitened)

    def _may_have_lost_a_direction(self, curvature: Curvature) -> bool:
        return self._has_learnt and not self.plan.deviance_only and curvature.growth > NEARLY_LOST

    def _updated_curvature(self, score: Array, fresh: Array | None) -> Curvature:
        if fresh is not None:
            self._information, self._curvature, self._has_learnt = fresh, None, False
        if self._curvature is None:
            self._curvature = self._first_curvature()
        elif self._last_step is not None:
            whitened, earlier_score = self._last_step
            self._curvature.learn(whitened, earlier_score - score)
            self._has_learnt = True
        return self._curvature

    def _first_curvature(self) -> Curvature:
        plan, information = self.plan, self._information
        width = plan.basis.shape[1]
        if information is None:
            curvature = Curvature(width)
            _, sizes, directions = np.linalg.svd(np.asarray(plan.removed), full_matrices=False)
            curvature.add(directions.T * (1 / np.sqrt(1 - sizes**2) - 1), directions.T)
            if plan.held is not None:
                curvature.add(-plan.held.T, plan.held.T)
            return curvature
        free = np.eye(width) if plan.held is None else np.linalg.svd(plan.held)[2][len(plan.held) :].T
        if plan.held is not None:
            information = free.T @ information @ free
        root, _ = inverse_root(information, NO_STEP * information.diagonal().max(initial=0.0))
        return Curvature(width, root if plan.held is None else free @ root)

    def result(self) -> Refitted:
        basis, nothing = self.plan.basis, self.plan.basis[:, :0]
        if not self.done:
            return Refitted(np.full(len(basis), np.nan), np.full(basis.shape, np.nan), nothing, basis)
        deviance = max(self._deviance - self._decrement, 0.0)
        if self.plan.deviance_only:
            return Refitted(self.trial, nothing, nothing, basis, deviance)
        curvature, learnt = self._curvature, self._has_learnt or self._information is None
        if curvature and learnt and not curvature.began_singular(SEPARATED):
            return Refitted(self.trial, curvature.whitened(basis), nothing, basis, deviance)
        root, lost = inverse_root(np.asarray(self._information), SEPARATED)
        return Refitted(self.trial, basis @ root, basis @ lost, basis, deviance)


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
            batch.append(_Search(plan, self.rows.layout.count))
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
        return self.rows.sweep(probe, "Refitting", 2 * max(trials.shape))

    def _evaluate_by_level(self, column: str, searches: Sequence[_Search]) -> _Evaluation:
        trials = np.array([search.trial for search in searches])
        levels = [search.plan.level for search in searches]
        basis = searches[0].plan.basis
        probe = partial(_evaluate_by_level, self.variables, self.family, trials, basis, column, levels)
        return self.rows.sweep(probe, "Refitting", trials.shape[1])


def _converge(
    batch: Sequence[_Search], evaluate: Callable[[Sequence[_Search]], _Evaluation]
) -> Iterator[Refitted]:
    while active := [search for search in batch if not search.done and search.passes < MAX_PASSES]:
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

    white = basis.T @ columns
    weighted = white * weight
    edges = np.searchsorted(refits, np.arange(len(levels) + 1))
    stretches = [slice(start, end) for start, end in pairwise(edges)]
    return _Evaluation(
        np.bincount(refits, deviance, len(levels)).astype(float),
        np.array([columns[:, own] @ score[own] for own in stretches]),
        {k: weighted[:, own] @ white[:, own].T for k, own in enumerate(stretches)},
    )

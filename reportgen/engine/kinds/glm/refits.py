"""Many GLM refits at once: each pass over the rows takes a step of Fisher scoring for all of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, total
from reportgen.engine.algebra.newton import QuasiNewtonSearch, SearchPlan
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.kinds.glm.families import Family
from reportgen.engine.kinds.glm.information import Informations
from reportgen.engine.passes.subsets import Subset
from reportgen.engine.passes.working import Variables
from reportgen.engine.rows.sweep import Block, Rows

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

    white = basis.T @ columns
    weighted = white * weight
    edges = np.searchsorted(refits, np.arange(len(levels) + 1))
    stretches = [slice(start, end) for start, end in pairwise(edges)]
    return _Evaluation(
        np.bincount(refits, deviance, len(levels)).astype(float),
        np.array([columns[:, own] @ score[own] for own in stretches]),
        {k: weighted[:, own] @ white[:, own].T for k, own in enumerate(stretches)},
    )

"""Many GLM refits at once: each pass over the rows takes a Newton step for all of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths, total
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.sample import Specification

MAX_PASSES = 80
BATCH_CELLS, MAX_BATCH = 20_000_000, 128
CHEAP_INFORMATION = 3_000_000  # Multiplications below which a fresh information matrix is always taken.
SLOW_PROGRESS = 0.05  # A step that shrinks the decrement less than this calls for a fresh one.


@dataclass(frozen=True)
class Subset:
    kind: Literal["all", "without_row", "without_tenth", "without_level", "only_level"] = "all"
    value: int = 0

    def share(self, block: Block) -> Array:
        """How much of each row's count stays in, for a subset that leaves something out."""
        if self.kind == "without_row":
            return 1 - (block.numbers == self.value) / (1.0 if block.count is None else block.count)
        segments = block.tenths if self.kind == "without_tenth" else block.codes(str(block.layout.request.by))
        return (segments != self.value).astype(float)


@dataclass(frozen=True)
class Refit:
    """`basis` is scaled so that the information in it is of the order of 1."""

    basis: Array
    safe: Array  # Coefficients with a finite deviance, no higher than `ceiling`.
    ceiling: float = np.inf
    guess: Array | None = None
    information: Array | None = None  # An estimate that serves for as long as it gives good steps.
    subset: Subset = Subset()
    tolerance: float = 1e-12  # On the fall in deviance that another step would bring.


@dataclass(frozen=True)
class Refitted:
    coefficients: Array
    spread: Array  # The unscaled covariance is spread @ spread.T.
    lost: Array  # Directions that the refit's rows do not determine.
    basis: Array
    deviance: float = np.nan

    @staticmethod
    def solved(basis: Array, information: Array, at: Array, score: Array, floor: float) -> "Refitted":
        """The Newton step from `at`. Directions with less information than `floor` are lost."""
        root, lost = _inverse_root(information, floor)
        spread = basis @ root
        return Refitted(at + spread @ (score @ root), spread, basis @ lost, basis)

    def estimates(self, quantities: Array) -> Array:
        values = quantities @ self.coefficients
        if self.lost.size:
            values[lengths(quantities @ self.lost) > 1e-4 * lengths(quantities @ self.basis)] = np.nan
        return values

    def errors(self, quantities: Array) -> Array:
        return lengths(quantities @ self.spread)


def _inverse_root(information: Array, floor: float) -> tuple[Array, Array]:
    """A root of the inverse, over the directions above the floor, and the directions below it."""
    with suppress(np.linalg.LinAlgError):  # Cholesky is several times as fast, and usually serves.
        root = np.linalg.inv(np.linalg.cholesky(information)).T
        if floor * np.square(root).sum() < 1:
            return root, root[:, :0]
    values, vectors = np.linalg.eigh(information)
    known = values > floor
    return vectors[:, known] / np.sqrt(values[known]), vectors[:, ~known]


def run_refits(rows: Rows, specification: Specification, refits: Iterable[Refit]) -> Iterator[Refitted]:
    """A refit that does not converge has NaN for its coefficients and deviance."""
    batch: list[_Search] = []
    for refit in refits:
        batch.append(_Search(refit, rows.layout.count))
        if len(batch) == MAX_BATCH or len(batch) * refit.basis.size > BATCH_CELLS:
            yield from _run_batch(rows, specification, batch)
            batch = []
    yield from _run_batch(rows, specification, batch)


def _run_batch(rows: Rows, specification: Specification, batch: list["_Search"]) -> Iterator[Refitted]:
    for _ in range(MAX_PASSES):
        if not (active := [search for search in batch if not search.done]):
            break
        trials = np.array([search.trial for search in active])
        fresh = {k: _compact(search.refit.basis) for k, search in enumerate(active) if search.wants_fresh}
        subsets = [search.refit.subset for search in active]
        if subsets[0].kind == "only_level":
            probe = partial(_evaluate_by_level, specification, trials, active[0].refit.basis, subsets)
            width = trials.shape[1]
        else:
            probe, width = partial(_evaluate, specification, trials, fresh, subsets), 2 * max(trials.shape)
        deviances, scores, information = rows.sweep(probe, "Refitting", width)
        for k, search in enumerate(active):
            search.advance(deviances[k], scores[k], information.get(k))
    return (search.result() for search in batch)


class _Search:
    """Fisher scoring with step halving."""

    def __init__(self, refit: Refit, row_count: int) -> None:
        self.refit, self.done = refit, False
        self.best, self.deviance = refit.safe, refit.ceiling
        self.trial = refit.safe if refit.guess is None else refit.guess
        self.information = refit.information
        width = refit.basis.shape[1]
        self.always_fresh = self.information is None or width <= 4 or row_count * width**2 < CHEAP_INFORMATION
        self.wants_fresh, self.decrement = self.always_fresh, np.inf
        self.root: Array | None = None

    def advance(self, deviance: float, score: Array, fresh: Array | None) -> None:
        finite = np.isfinite(score).all() and (fresh is None or np.isfinite(fresh).all())
        if not (
            finite and deviance <= self.deviance + 1e-10 * abs(self.deviance) + np.sqrt(self.refit.tolerance)
        ):
            self.trial, self.wants_fresh = (self.best + self.trial) / 2, True
            return
        if fresh is not None:
            self.information, self.root = fresh, None
        if self.root is None:
            information = np.asarray(self.information)
            self.root = _inverse_root(information, 1e-13 * information.diagonal().max(initial=0.0))[0]
        along = score @ self.refit.basis
        step = self.root @ (along @ self.root)
        decrement = float(along @ step)
        self.wants_fresh = self.always_fresh or decrement > SLOW_PROGRESS * self.decrement
        self.best, self.deviance, self.decrement = self.trial, deviance, decrement
        self.trial = self.best + self.refit.basis @ step
        self.done = decrement <= self.refit.tolerance

    def result(self) -> Refitted:
        basis = self.refit.basis
        if not self.done:
            return Refitted(np.full(len(basis), np.nan), basis * np.nan, basis[:, :0], basis)
        last = Refitted.solved(
            basis, np.asarray(self.information), self.trial, np.zeros(basis.shape[1]), 1e-8
        )
        return Refitted(
            last.coefficients, last.spread, last.lost, basis, max(self.deviance - self.decrement, 0.0)
        )


def _compact(basis: Array) -> tuple[np.ndarray | slice, Array]:
    used = np.flatnonzero(basis.any(axis=1))
    return (used, basis[used].T) if 2 * len(used) < len(basis) else (slice(None), basis.T)


_Evaluation = tuple[Array, Array, dict[int, Array]]
_Bases = dict[int, tuple[np.ndarray | slice, Array]]


def _evaluate(
    specification: Specification, trials: Array, fresh: _Bases, subsets: Sequence[Subset], block: Block
) -> _Evaluation:
    """Each trial's deviance and score and, where asked for, its information."""
    sample = specification.sample(block)
    weight, score, deviance = sample.family.working(sample.outcome, sample.predictor(trials))
    mass = block.mass
    for k, subset in enumerate(subsets):
        if subset.kind != "all" and not ((share := subset.share(block)) == 1).all():
            for values in (weight, score, deviance):
                values[k] = np.where(share > 0, values[k] * share, 0.0)
    if mass is not None:
        score *= mass
        weight *= mass
    information = {}
    for k, (used, combination) in fresh.items():
        columns = combination @ sample.columns[used]
        information[k] = (columns * weight[k]) @ columns.T
    return total(deviance, mass), score @ sample.columns.T, information


def _evaluate_by_level(
    specification: Specification, trials: Array, basis: Array, subsets: Sequence[Subset], block: Block
) -> _Evaluation:
    """Each row belongs to at most one of these refits, so one evaluation serves them all."""
    sample, codes = specification.sample(block), block.codes(str(block.layout.request.by))
    refit_of = np.full(max(codes.max(), *(subset.value for subset in subsets)) + 2, -1)
    refit_of[[subset.value for subset in subsets]] = range(len(subsets))
    refits = refit_of[codes]
    rows = np.argsort(refits, kind="stable")[(refits < 0).sum() :]
    columns, refits = sample.columns[:, rows], refits[rows]
    predictor = np.einsum("ij,ji->i", trials[refits], columns) + (
        0 if sample.offset is None else sample.offset[rows]
    )
    mass = 1.0 if block.mass is None else block.mass[rows]
    weight, score, deviance = (each * mass for each in sample.family.working(sample.outcome[rows], predictor))
    white, edges = basis.T @ columns, np.searchsorted(refits, np.arange(len(subsets) + 1))
    stretches = [slice(start, end) for start, end in pairwise(edges)]
    weighted = white * weight
    return (
        np.bincount(refits, deviance, len(subsets)).astype(float),
        np.array([columns[:, own] @ score[own] for own in stretches]),
        {k: weighted[:, own] @ white[:, own].T for k, own in enumerate(stretches)},
    )


def deviances_at(rows: Rows, specification: Specification, trials: Array) -> Array:
    probe = partial(_evaluate, specification, trials, {}, [Subset()] * len(trials))
    return rows.sweep(probe, "Comparing fits", 2 * max(trials.shape))[0]

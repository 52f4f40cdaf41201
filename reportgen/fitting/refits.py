"""Many GLM refits at once: each pass over the rows takes a Newton step for all of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from reportgen.fitting.arrays import Array, lengths, total
from reportgen.fitting.rows import Block, Rows
from reportgen.fitting.sample import Sample, Specification

MAX_PASSES = 80
BATCH_CELLS, MAX_BATCH = 20_000_000, 128
CHEAP_INFORMATION = 3_000_000  # Multiplications below which a fresh information matrix is always taken.
SLOW_PROGRESS = 0.05  # A step that shrinks the decrement less than this calls for a fresh one.


@dataclass(frozen=True)
class Subset:
    kind: Literal["all", "without_row", "without_tenth", "without_level", "only_level"] = "all"
    value: int = 0

    def counts(self, block: Block) -> Array:
        """How many times each row of the block is counted."""
        counts = np.ones(len(block)) if block.count is None else block.count
        if self.kind == "without_row":
            return counts - (block.numbers == self.value)
        segments = block.tenths if self.kind == "without_tenth" else block.codes(str(block.layout.request.by))
        return counts * ((segments == self.value) == (self.kind == "only_level"))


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
        values, vectors = np.linalg.eigh(information)
        known = values > floor
        root = vectors[:, known] / np.sqrt(values[known])
        spread = basis @ root
        return Refitted(at + spread @ (score @ root), spread, basis @ vectors[:, ~known], basis)

    def estimates(self, quantities: Array) -> Array:
        values = quantities @ self.coefficients
        if self.lost.size:
            values[lengths(quantities @ self.lost) > 1e-4 * lengths(quantities @ self.basis)] = np.nan
        return values

    def errors(self, quantities: Array) -> Array:
        return lengths(quantities @ self.spread)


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
        probe = partial(_evaluate, specification, trials, fresh, [search.refit.subset for search in active])
        deviances, scores, information = rows.sweep(probe, "Refitting", 2 * max(trials.shape))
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
        self.inverse: Array | None = None

    def advance(self, deviance: float, score: Array, fresh: Array | None) -> None:
        finite = np.isfinite(score).all() and (fresh is None or np.isfinite(fresh).all())
        if not (finite and deviance <= self.deviance + 1e-10 * abs(self.deviance) + 1e-7):
            self.trial, self.wants_fresh = (self.best + self.trial) / 2, True
            return
        if fresh is not None:
            self.information, self.inverse = fresh, None
        if self.inverse is None:
            self.inverse = np.linalg.pinv(np.asarray(self.information), rcond=1e-13, hermitian=True)
        along = score @ self.refit.basis
        step = self.inverse @ along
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
    masses = {
        k: subset.counts(block) * (1.0 if block.weight is None else block.weight)
        for k, subset in enumerate(subsets)
        if subset.kind != "all"
    }
    if subsets[0].kind != "only_level":
        return _evaluate_together(sample, trials, fresh, block.mass, masses)
    deviances, scores, information = np.zeros(len(trials)), np.zeros_like(trials), {}
    for k, mass in masses.items():
        chosen = np.flatnonzero(mass)
        own = _evaluate_together(sample.where(chosen), trials[[k]], {0: fresh[k]}, mass[chosen], {})
        deviances[k], scores[k], information[k] = own[0][0], own[1][0], own[2][0]
    return deviances, scores, information


def _evaluate_together(
    sample: Sample, trials: Array, fresh: _Bases, mass: Array | None, own_masses: dict[int, Array]
) -> _Evaluation:
    weight, score, deviance = sample.family.working(sample.outcome, sample.predictor(trials))
    for k, own in own_masses.items():
        share = own if mass is None else own / mass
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


def deviances_at(rows: Rows, specification: Specification, trials: Array) -> Array:
    probe = partial(_evaluate, specification, trials, {}, [Subset()] * len(trials))
    return rows.sweep(probe, "Comparing fits", 2 * max(trials.shape))[0]

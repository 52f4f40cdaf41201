"""Stored columns that are really one input: a square, log or product of others, or a set of dummies.

Coefficients keep their columns and their names. Only claims, groups and grades follow the input.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.design.design import Stored, inputs_behind
from reportgen.engine.design.evaluation import Vectorised, all_values
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import column
from reportgen.inputs.formula.terms import Factor, Formula, FormulaTerm

SCREENING_ROWS = 256
# What a function leaves of a column that was computed from it and then rounded: at most this share of the
# column's spread, and this share of what a straight line leaves.
ROUNDED, CURVED = 5e-3, 2e-2
EXACT = 1e-9
FEWEST_SPARE_VALUES = 5  # With fewer beyond a function's coefficients, it could come close by chance.
MOST_FOR_ALL_PRODUCTS = 100  # With more columns, a product's name must hold those of its two factors.
LEAST_EXPECTED_OVERLAP = 3  # Rows that independent flags would share. Rarer flags exclude each other by luck.
SHORTEST_NAME = 3  # A shorter stem, such as the d of d1 and d2, is shown as d*.
_SEPARATORS = "_.:=[- "
_STEM_ENDS = re.compile(r"(?<=[_.:=\s\[-])|(?<=[a-z])(?=[A-Z0-9])")


@dataclass(frozen=True)
class OneInput:
    formula: Formula  # With each set of dummies as one term.
    stored: Mapping[str, Stored]


def find_one_input(formula: Formula, rows: Rows, sample: Rows) -> OneInput:
    """Functions are recognised on the sample. Dummies must exclude each other in every row."""
    names = [
        name
        for factor in formula.factors
        if factor.kind == "plain" and (name := factor.bare_column) and rows.columns[name].kind != "category"
    ]
    if len(names) < 2:
        return OneInput(formula, {})
    values = all_values([column(name) for name in names], sample)
    if not np.isfinite(values).all():  # The next pass refuses them, and names the row.
        return OneInput(formula, {})
    stored = _functions(names, values)
    stored |= _products(names, values, stored)

    multiplied = {name for term in formula.terms if len(term.factors) > 1 for name in term.inputs}
    multiplied |= {*stored, *(name for each in stored.values() for name in each.inputs)}
    is_flag = ((values == 0) | (values == 1)).all(axis=1)
    flags = [name for name, flag in zip(names, is_flag, strict=True) if flag and name not in multiplied]
    for stem, members in _dummy_sets(flags, rows):
        name = stem.rstrip(_SEPARATORS)
        if len(name) < SHORTEST_NAME or name in rows.columns:
            name = f"{stem}*"
        formula = _as_one_term(formula, name, members)
        stored |= dict.fromkeys(members, Stored((name,), order=1))
    return OneInput(formula, stored)


def _standardised(values: Array) -> Array:
    """Along the last axis, centred and of length 1. A constant, or what has no value, becomes zero."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.nan_to_num(centred / lengths(centred)[..., None], posinf=0.0, neginf=0.0)


def _forms(values: Array) -> list[Array]:
    """For each function that people store, columns × its terms × rows. The polynomials allow any centring."""
    unit = _standardised(values)
    powers = np.cumprod(np.stack([unit] * 4, axis=1), axis=1)  # Much quicker than raising to each power.
    single = [values**2, values**2 * values, np.log(values), np.log1p(values), 1 / values]
    return [
        *(each[:, None] for each in single),
        *(powers[:, :degree] for degree in (2, 3, 4)),
    ]


def _functions(names: Sequence[str], values: Array) -> dict[str, Stored]:
    """Each column that is a power, polynomial or logarithm of another, as a term of the plainest of them."""
    few = _spread_out(values)
    unit = _standardised(few)
    curved = 1 - np.square(unit @ unit.T)  # What a straight line leaves.
    suspects: set[tuple[int, int]] = set()
    for form in _forms(few):
        if form.shape[1] >= form.shape[2]:
            continue
        bases = np.linalg.qr(_standardised(form).transpose(0, 2, 1))[0].transpose(0, 2, 1)
        along = bases.reshape(-1, bases.shape[2]) @ unit.T
        left = 1 - np.square(along).reshape(len(bases), -1, len(unit)).sum(axis=1)
        close = (left < (2 * ROUNDED) ** 2) & (left < (2 * CURVED) ** 2 * curved) & (curved > EXACT**2)
        suspects.update((int(a), int(b)) for a, b in np.argwhere(close) if a != b)

    families: dict[int, set[int]] = {}
    for a, b in sorted(suspects):
        known = b in families.get(a, ())
        if not known and any(_explains(form[0], values[[a]], values[b]) for form in _forms(values[[a]])):
            family = families.get(a, {a}) | families.get(b, {b})
            families.update(dict.fromkeys(family, family))
    stored = {}
    for j, family in families.items():
        plainest = min(family, key=lambda k: (len(names[k]), k))
        if j != plainest:
            stored[names[j]] = Stored((names[plainest],), order=2 + sorted(family - {plainest}).index(j))
    return stored


def _products(names: Sequence[str], values: Array, known: Mapping[str, Stored]) -> dict[str, Stored]:
    """Each column that is the product of two others, as they are or centred."""
    few = _spread_out(values)
    unit, centred = _standardised(few), few - values.mean(axis=1, keepdims=True)
    pairs = np.array(list(_pairs_to_try(names)), dtype=np.intp).reshape(-1, 2)
    stored: dict[str, Stored] = {}
    for factors in (few, centred):
        correlations = _standardised(factors[pairs[:, 0]] * factors[pairs[:, 1]]) @ unit.T
        for k, c in np.argwhere(1 - correlations**2 < (4 * ROUNDED) ** 2):
            a, b = pairs[k]
            parts = [names[a], names[b]]
            if c in (a, b) or names[c] in known or any(name in stored for name in (names[c], *parts)):
                continue
            terms = np.vstack([values[a], values[b], _standardised(values[a]) * _standardised(values[b])])
            if _explains(terms, values[[a, b]], values[c]):
                order = sum(known[each].order if each in known else 1 for each in parts)
                stored[names[c]] = Stored(inputs_behind(parts, known), order)
    return stored


def _pairs_to_try(names: Sequence[str]) -> Iterator[tuple[int, int]]:
    if len(names) <= MOST_FOR_ALL_PRODUCTS:
        yield from combinations(range(len(names)), 2)
        return
    place_of = {name: k for k, name in enumerate(names)}
    for name in names:
        cuts = [0, *(found.start() for found in _STEM_ENDS.finditer(name)), len(name)]
        pieces = {name[start:end].rstrip(_SEPARATORS) for start, end in combinations(cuts, 2)} - {name}
        yield from combinations(sorted(place_of[piece] for piece in pieces if piece in place_of), 2)


def _spread_out(values: Array) -> Array:
    """A few of the rows, to screen all the pairs on."""
    return values[:, :: math.ceil(values.shape[1] / SCREENING_ROWS)]


def _explains(terms: Array, linear: Array, target: Array) -> bool:
    """Whether these terms give the target, and the linear ones alone do not. Each is terms × rows."""
    if not np.isfinite(terms).all():
        return False
    spare = np.unique(linear, axis=1).shape[1] - len(terms) - 1
    left, left_by_line = _left_by(terms, target), _left_by(linear, target)
    # Two flags have only four combinations, and a product is the only way to be 1 in just one of them.
    if spare < 0 or (spare == 0 and len(linear) == 1) or left_by_line < EXACT:
        return False
    if spare == 0:
        return bool(np.array_equal(target, linear.prod(axis=0)))
    return left < (EXACT if spare < FEWEST_SPARE_VALUES else min(ROUNDED, CURVED * left_by_line))


def _left_by(terms: Array, target: Array) -> float:
    """√(1 − R²) of a regression with a constant."""
    columns, unit = _standardised(terms).T, _standardised(target)
    return float(lengths(unit - columns @ np.linalg.lstsq(columns, unit)[0]))


def _dummy_sets(flags: Sequence[str], rows: Rows) -> Iterator[tuple[str, list[str]]]:
    """The largest sets of 0/1 columns that share the start of their names, and are never 1 together."""
    with_stem: dict[str, list[str]] = {}
    for name in flags:
        for found in _STEM_ENDS.finditer(name):
            if 0 < found.start() < len(name):
                with_stem.setdefault(name[: found.start()], []).append(name)
    with_stem = {stem: members for stem, members in with_stem.items() if len(members) > 1}
    named = list(dict.fromkeys(name for members in with_stem.values() for name in members))
    if not named:
        return
    together, sums = rows.sweep(
        partial(_cross_counts, Vectorised([column(name) for name in named])),
        "Looking for dummies",
        len(named),
    )
    taken: set[str] = set()
    # Of two stems with the same members, the longer is the name of the factor.
    for stem, members in sorted(with_stem.items(), key=lambda item: (-len(item[1]), -len(item[0]))):
        places = [named.index(name) for name in members]
        counts = sums[places]
        exclusive = np.array_equal(together[np.ix_(places, places)], np.diag(counts))
        expected = (counts.sum() ** 2 - counts @ counts) / 2 / rows.layout.count
        if exclusive and expected >= LEAST_EXPECTED_OVERLAP and taken.isdisjoint(members):
            taken.update(members)
            yield stem, members


def _cross_counts(flags: Vectorised, block: Block) -> tuple[Array, Array]:
    values = flags(block)
    return values @ values.T, values.sum(axis=1)


def _as_one_term(formula: Formula, name: str, members: Sequence[str]) -> Formula:
    """The members' terms become one, where the first stood."""
    merged = FormulaTerm((Factor(name, name, tuple(map(column, members)), kind="block"),))
    terms = (merged if term.name in members else term for term in formula.terms)
    return replace(formula, terms=tuple(dict.fromkeys(terms)))


# Recovers the function by which a stored square, log or product was made from other columns.

AS_GOOD = 2.0  # A simpler function is preferred while it leaves at most this many times what the best leaves.
MOST_INPUTS = 3


@dataclass(frozen=True)
class _Basis:
    """The powers, from 0 to `degree`, of one transformed input. It is standardised, for precision."""

    transform: Callable[[Array], Array]
    degree: int
    centre: float
    spread: float

    def columns(self, values: Array) -> Array:
        return np.vander(
            (self.transform(values) - self.centre) / self.spread, self.degree + 1, increasing=True
        )


@dataclass(frozen=True)
class StoredFunction:
    """A weighted sum of the products of one column from each input's basis."""

    bases: Mapping[str, _Basis]
    weights: Array

    def values(self, inputs: Mapping[str, Array]) -> Array:
        """The stored column where its inputs have these values."""
        return _stored_products(self.bases, inputs) @ self.weights

    def is_linear_in(self, name: str) -> bool:
        """Whether the column is a straight line in this input, when the others are held fixed."""
        return self.bases[name].transform is np.positive and self.bases[name].degree == 1


def recover(stored: str, inputs: Sequence[str], sample: Rows | None) -> StoredFunction:
    """The simplest function of the inputs that gives the stored column, to within its rounding."""
    fits = []
    if sample is not None and len(inputs) <= MOST_INPUTS:
        target, *values = all_values([column(name) for name in (stored, *inputs)], sample)
        by_name = dict(zip(inputs, values, strict=True))
        for choice in product(*map(_bases, values)):
            bases = dict(zip(inputs, choice, strict=True))
            columns = _stored_products(bases, by_name)
            weights = np.linalg.lstsq(columns, target)[0]
            fits.append((np.std(target - columns @ weights) / np.std(target), StoredFunction(bases, weights)))
    least = min((left for left, _ in fits), default=np.inf)
    if least > ROUNDED:
        raise ReportgenError(
            f"it is not clear how {stored} was made from {' and '.join(inputs)}. Write that in the formula,"
            " as in I(age^2)"
        )
    good = [function for left, function in fits if left <= max(AS_GOOD * least, EXACT)]
    return min(good, key=lambda function: len(function.weights))


def _bases(values: Array) -> list[_Basis]:
    """Those of the functions that people store which these values allow, the straight line first."""
    choices: list[tuple[Callable[[Array], Array], int]] = [(np.positive, 1)]
    choices += [(np.log, 1), (np.log1p, 1), (np.reciprocal, 1), (np.log, 2), (np.sqrt, 1), (np.exp, 1)]
    choices += [(np.positive, degree) for degree in (2, 3, 4)]
    bases = []
    for transform, degree in choices:
        transformed = transform(values)
        if 0 < transformed.std() < np.inf:
            bases.append(_Basis(transform, degree, float(transformed.mean()), float(transformed.std())))
    return bases


def _stored_products(bases: Mapping[str, _Basis], inputs: Mapping[str, Array]) -> Array:
    """Rows × products."""
    first, *others = (basis.columns(inputs[name]) for name, basis in bases.items())
    for other in others:
        first = (first[:, :, None] * other[:, None, :]).reshape(len(first), -1)
    return first

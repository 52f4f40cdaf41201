"""The random effects' design Z, from the formula and the rows.

Each *factor* is one way to group the rows. It has some columns, such as a constant and a slope, and Z has
each of them once for each group. The factor with the most effects is the *main* one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.design.coding import code_terms
from reportgen.engine.design.design import Category
from reportgen.engine.design.moments import all_values, measure
from reportgen.engine.design.vectorised import Vectorised
from reportgen.engine.kinds.groups import level_codes
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula, RandomTerm

MOST_PARAMETERS = 60  # Variances and correlations.


class CorrelatedEffects(NamedTuple):
    """Columns of a factor whose effects may be correlated with each other."""

    code: str  # As a formula spells it.
    slopes: tuple[str | None, ...]  # Each column's label. The intercept has none.
    place: slice  # Among the factor's columns.
    to_raw: Array  # The effects of the formula's columns, from those of the orthogonal ones.


@dataclass(frozen=True)
class RandomFactor:
    """One way to group the rows, and the columns whose coefficients vary between its groups."""

    label: str
    codes: Indices  # Each row's group, counted from 0 with none unused.
    count: int
    columns: Array  # Rows × columns. Each set is orthogonal with a mean square of 1, which eases the search.
    sets: Sequence[CorrelatedEffects]

    @property
    def width(self) -> int:
        return self.columns.shape[1]

    @property
    def size(self) -> int:
        """The number of its random effects."""
        return self.count * self.width

    @property
    def free(self) -> tuple[Indices, ...]:
        """Where the lower half of its covariance's root may differ from zero."""
        allowed = np.zeros((self.width, self.width), dtype=bool)
        for each in self.sets:
            allowed[each.place, each.place] = True
        return np.nonzero(np.tril(allowed))

    def enclosing(self, segments: Indices) -> Indices:
        """For each group, the segment that holds all its rows, or −1 if they lie in several."""
        enclosing = np.empty(self.count, dtype=np.intp)
        enclosing[self.codes] = segments
        enclosing[self.codes[enclosing[self.codes] != segments]] = -1
        return enclosing


def random_factors(
    terms: Sequence[RandomTerm], rows: Rows, categories: Mapping[str, Category], root_weight: Array
) -> list[RandomFactor]:
    """One for each grouping in the formula, in its order."""
    by_group: dict[frozenset[str], list[RandomTerm]] = {}
    for term in terms:
        by_group.setdefault(frozenset(term.group.columns), []).extend(_independent_parts(term))
    factors = [_factor(own, rows, categories, root_weight) for own in by_group.values()]
    parameters = sum(len(factor.free[0]) for factor in factors)
    if parameters > MOST_PARAMETERS:
        raise ReportgenError(
            f"The random effects have {parameters:,} variances and correlations, and at most"
            f" {MOST_PARAMETERS} can be estimated. Use fewer random slopes, or || for uncorrelated ones."
        )
    return factors


def _independent_parts(term: RandomTerm) -> Iterator[RandomTerm]:
    """As in lme4, `(a + b || g)` is `(1 | g) + (0 + a | g) + (0 + b | g)`."""
    if term.correlated:
        yield term
        return
    if term.intercept:
        yield RandomTerm(term.group)
    for slope in term.slopes:
        yield replace(term, slopes=(slope,), intercept=False, correlated=True)


def _factor(
    terms: Sequence[RandomTerm], rows: Rows, categories: Mapping[str, Category], root_weight: Array
) -> RandomFactor:
    group = terms[0].group
    codes = level_codes(rows, group.columns)
    count = int(codes.max()) + 1
    if count < 2:
        raise ReportgenError(
            f"Random effects need two or more groups, and '{group.label}' has one."
            f" Leave out {terms[0].code()}."
        )
    columns, sets, width = [], [], 0
    for term in terms:
        labels, raw = _columns(term, rows, categories)
        if count * len(raw) >= len(codes):
            raise ReportgenError(
                f"{term.code()} has {count * len(raw):,} random effects for {len(codes):,} rows, so they"
                " cannot be told from the rows' own errors. Use larger groups, or fewer random slopes."
            )
        weighted = raw * root_weight
        orthonormal, triangle = np.linalg.qr(weighted.T)
        if (np.abs(np.diag(triangle)) <= NEGLIGIBLE * lengths(weighted)).any():
            raise ReportgenError(
                f"In {term.code()}, a slope's input never varies, or the others determine it. Leave it out."
            )
        scale = np.sqrt(len(codes))
        columns.append(orthonormal * scale)
        sets.append(
            CorrelatedEffects(
                term.code(), labels, slice(width, width + len(raw)), np.linalg.inv(triangle) * scale
            )
        )
        width += len(raw)
    return RandomFactor(group.label, codes, count, np.hstack(columns), sets)


def _columns(
    term: RandomTerm, rows: Rows, categories: Mapping[str, Category]
) -> tuple[tuple[str | None, ...], Array]:
    """The term's labels, and its columns × rows. They are coded as the fixed part of a formula is."""
    labels: list[str | None] = [None] if term.intercept else []
    columns = [np.ones(rows.layout.count)] if term.intercept else []
    for coded in code_terms(Formula(None, term.slopes, term.intercept), rows, categories):
        for each in coded:
            atoms, powers = list(each.powers), np.array(list(each.powers.values()))
            rows.sweep(partial(measure, Vectorised(atoms)), "Checking values", len(atoms))
            labels.append(each.label)
            columns.append(each.multiple * np.prod(all_values(atoms, rows) ** powers[:, None], axis=0))
    return tuple(labels), np.array(columns)

"""Recognises a sum of coefficients as a slope, or as the difference of two, so that it can be told as one."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product

from reportgen.engine.algebra.tolerances import NEGLIGIBLE
from reportgen.engine.design.design import Design
from reportgen.errors import ReportgenError
from reportgen.inputs.claims import Assertion, Combination, SlopeReader
from reportgen.inputs.expressions import column
from reportgen.record.claims import Slope

MOST_CELLS = 64  # Combinations of the other inputs' levels that are tried.


def as_slopes(design: Design, assertion: Assertion, read: SlopeReader) -> tuple[tuple[Slope, ...], float]:
    """One slope or two, and the multiple of it, or of the first less the second, that the claim is about.

    If it is about no such thing, there are no slopes and the multiple is 1.
    """
    if assertion.names_slopes:
        choices = [list(assertion.slopes)]
    else:
        choices = [slopes_by_group(design, name) for name in _shared_inputs(design, assertion.weights)]
    for slopes in choices:
        for found, weights in _quantities(slopes, read, assertion.names_slopes):
            multiple = _multiple_of(weights, assertion.weights)
            if multiple and len(found) == 2 and multiple < 0:
                return found[::-1], -multiple
            if multiple:
                return found, multiple
    return (), 1.0


def _quantities(
    slopes: Sequence[Slope], read: SlopeReader, were_typed: bool
) -> Iterator[tuple[tuple[Slope, ...], Combination]]:
    """Each slope that the model has, and the difference of each pair."""
    known = []
    for slope in slopes:
        with suppress(ReportgenError):
            known.append(read(slope))
    if not were_typed or len(known) == 1:
        yield from (((slope,), weights) for slope, weights in known)
    for (first, own), (second, other) in combinations(known, 2):
        yield (first, second), {name: own.get(name, 0.0) - other.get(name, 0.0) for name in own | other}


def _multiple_of(weights: Combination, claimed: Combination) -> float | None:
    if {name for name, weight in weights.items() if weight} != claimed.keys():
        return None
    first, *others = (claimed[name] / weights[name] for name in claimed)
    return first if all(math.isclose(first, other, rel_tol=NEGLIGIBLE) for other in others) else None


def _shared_inputs(design: Design, weights: Combination) -> list[str]:
    """The inputs that are in every coefficient of the sum, with measurements before groups."""
    columns = [design.column_named[name] for name in weights]
    if 0 in columns:
        return []
    first, *others = (design.terms[design.term_of[j]].inputs for j in columns)
    shared = [name for name in first if all(name in other for other in others)]
    return sorted(shared, key=lambda name: len(_values(design, name)) > 1)


def slopes_by_group(design: Design, name: str) -> list[Slope]:
    """The input's slope in each group of rows, if it is in a product. A measurement is taken at 0."""
    others = dict.fromkeys(
        other for term in design.terms if name in term.inputs for other in term.inputs if other != name
    )
    values = [_values(design, other) for other in others]
    if not others or math.prod(map(len, values)) > MOST_CELLS:
        return []
    return [Slope(name, dict(zip(others, cell, strict=True))) for cell in product(*values)]


def _values(design: Design, name: str) -> Sequence[str | float]:
    """A category's levels, a flag's two values, or else the 0 at which other coefficients apply."""
    extent = design.extents.get(column(name))
    if extent is None and name in design.categories:
        return design.categories[name].shown
    return (0.0, 1.0) if extent and extent.runs_from_0_to_1 else (0.0,)

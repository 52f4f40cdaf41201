"""Follows each claim through the author's other specifications. No verdict depends on them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.inference import estimate
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.record.claims import Claim, SpecifiedEstimate


def followed(
    claims: Sequence[Claim], audited: Design, other: FittedModel, number: int, formula: str, confidence: float
) -> list[Claim]:
    """The claims, with one more specification's estimate in each that it can answer."""
    asked = {k: _quantity(claim, audited, other.design) for k, claim in enumerate(claims)}
    quantities = {k: each for k, each in asked.items() if each is not None}
    result = list(claims)
    if not quantities:
        return result
    found = estimate(other.full, other.errors(other.full), np.array(list(quantities.values())), confidence)
    for k, value, half in zip(quantities, found.values, found.half_widths, strict=True):
        if np.isfinite(value):
            entry = SpecifiedEstimate(number, formula, value, value - half, value + half)
            result[k] = replace(claims[k], specifications=(*claims[k].specifications, entry))
    return result


def _quantity(claim: Claim, audited: Design, other: Design) -> Array | None:
    """On the other design's working columns. None unless each coefficient means the same there."""
    weights = claim.weights or dict.fromkeys(filter(None, [claim.coefficient]), 1.0)
    if claim.kind not in ("stated", "direction") or not weights:
        return None
    for name in weights:
        if name not in other.column_named or _meaning(audited, name) != _meaning(other, name):
            return None
    return other.quantity_of(weights)


def _meaning(design: Design, name: str) -> object:
    """It changes with the reference level, and with any curve or product that is built on its inputs."""
    j = design.column_named[name]
    inputs = set(design.terms[design.term_of[j]].inputs) if j else set()
    built_on = {term.name for term in design.terms if inputs <= set(term.inputs)}
    return design.columns[j].true_name, design.columns[j].contrast, built_on

"""Puts an ordinal outcome's levels in order, and refuses to guess an order for text."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from reportgen.engine.algebra.arrays import Indices
from reportgen.engine.design.moments import all_values
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.expressions import Expression
from reportgen.inputs.tables.base import Column
from reportgen.phrases import listed

MOST_LEVELS = 200


def ordered_levels(outcome: Expression, rows: Rows, stated: Sequence[str]) -> tuple[Indices, list[str]]:
    """Each row's level, counted from 0, and the levels that have rows, lowest first.

    The order is the one `stated`, or else that of the numbers, of an ordered category or of value labels.
    """
    name = outcome.name()
    values, codes = np.unique(all_values([outcome], rows)[0], return_inverse=True)
    if len(values) > MOST_LEVELS:
        raise ReportgenError(
            f"The outcome '{name}' has {len(values):,} different values, and an ordinal model can have at"
            f" most {MOST_LEVELS}. Group them, or leave out --family to fit least squares."
        )
    column = rows.columns[name] if outcome.operation == "column" else None
    if column and column.kind == "category":
        found = list(rows.levels(name))
        if all(isinstance(_key(level), float) for level in found) and not _has_own_order(column):
            stated = stated or sorted(found, key=float)
        if not (stated or _has_own_order(column)):
            raise ReportgenError(
                f"The outcome '{name}' holds text with no order: {listed(level[:60] for level in found)}."
                " Give its levels from the lowest to the highest, as --levels A,B,C."
            )
    elif column and column.kind == "boolean":
        found = [str(bool(value)) for value in values]
    else:
        found = [f"{value:.15g}" for value in values]
    if not stated:
        return codes, found
    order = np.argsort(_places(name, found, stated))
    return np.argsort(order)[codes], [found[k] for k in order]


def _has_own_order(column: Column) -> bool:
    """An unordered Categorical lists its levels too, but usually in the order of the alphabet."""
    return bool(column.level_order) and not column.unordered


def _places(name: str, found: Sequence[str], stated: Sequence[str]) -> list[int]:
    """Where each level that has rows stands among those stated. Some of those may have none."""
    keys = [_key(level) for level in stated]
    if len(set(stated)) < len(stated):
        raise ReportgenError(
            f"--levels names a level twice: {listed(stated, 10)}. Name each once, lowest first."
        )
    places: list[int] = []
    for level in found:
        if level not in stated and _key(level) not in keys:
            raise ReportgenError(
                f"The outcome '{name}' has the level '{level[:60]}', which --levels lacks."
                f" {suggestion(level, stated)} List every level, and leave the outcome empty in rows whose"
                " answer has no place in the order."
            )
        place = stated.index(level) if level in stated else keys.index(_key(level))
        if place in places:
            raise ReportgenError(
                f"The outcome '{name}' has both '{found[places.index(place)][:60]}' and '{level[:60]}'."
                " Spell each level in one way."
            )
        places.append(place)
    return places


def _key(level: str) -> float | str:
    """What two spellings of a level share: 1 and 1.0, or Low and low."""
    with suppress(ValueError):
        if np.isfinite(float(level)):
            return float(level)
    return level.strip().casefold()

"""Compares parts of two records, allowing for the rounding that differs between machines."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from reportgen.record import Record

# Shares of a figure, or of its standard error. An iterative fit stops short of the exact answer.
LEAST_SQUARES_TOLERANCE, ITERATIVE_TOLERANCE = 1e-6, 1e-5
ROUNDING_ERROR = 1e-13  # Of a well-conditioned fit. It grows with the root of the highest VIF.
LOOSEST_TOLERANCE = 1e-2
LEAST_DIFFERENCE = 1e-9  # A smaller one is none, in a figure that has no standard error.
ROW_NUMBER_FIELDS = ("loo_min_row", "loo_max_row")
_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Mismatch:
    """One value that differs. `where` is its path in the record, such as coefficients.age.se."""

    where: str
    stored: object
    fresh: object

    def __str__(self) -> str:
        return f"{self.where} is {_shown(self.stored)} in the report, and {_shown(self.fresh)} from the data."


class FigureComparer:
    """Finds mismatches, to the precision that the model of the `fresh` record allows."""

    def __init__(self, fresh: Record) -> None:
        iterative = fresh.fit is not None and fresh.fit.sse is None
        usual = ITERATIVE_TOLERANCE if iterative else LEAST_SQUARES_TOLERANCE
        vifs = [term.vif ** (1 / term.df) for term in fresh.terms.values() if term.vif]
        ill_conditioned = ROUNDING_ERROR * math.sqrt(max(vifs, default=1.0))
        self._tolerance = min(max(usual, ill_conditioned), LOOSEST_TOLERANCE)

        # The residuals of a perfect fit are rounding error, in proportion to its largest term.
        self._perfect = fresh.fit is not None and fresh.fit.perfect
        self._negligible = LEAST_DIFFERENCE
        if self._perfect:
            for coefficient in fresh.coefficients.values():
                size = abs(coefficient.estimate or 0.0) * max(coefficient.spread or 1.0, 1.0)
                self._negligible = max(self._negligible, LEAST_DIFFERENCE * size)

    def mismatches(self, where: str, stored: object, fresh: object) -> list[Mismatch]:
        """The values that differ anywhere within one part of the record."""
        return list(self._walk(where, msgspec.to_builtins(stored), msgspec.to_builtins(fresh), None))

    def field_mismatches(
        self, where: str, stored: object, fresh: object, fields: Iterable[str]
    ) -> list[Mismatch]:
        """The values that differ within these fields of one part, such as a coefficient or a claim."""
        was = {field: msgspec.to_builtins(getattr(stored, field, None)) for field in fields}
        now = {field: msgspec.to_builtins(getattr(fresh, field, None)) for field in was}
        return list(self._walk(where, was, now, getattr(fresh, "se", None)))

    def _walk(self, where: str, was: Any, now: Any, standard_error: float | None) -> Iterator[Mismatch]:
        """`standard_error` is that of the nearest enclosing part that has one."""
        if isinstance(was, dict) and isinstance(now, dict):
            standard_error = now.get("se") or standard_error
            for key in was | now:
                if self._perfect and key in ROW_NUMBER_FIELDS:
                    continue  # Rounding error alone picks the row.
                scale = None if key == "p_value" else standard_error
                yield from self._walk(f"{where}.{key}", was.get(key), now.get(key), scale)
        elif isinstance(was, list | tuple) and isinstance(now, list | tuple) and len(was) == len(now):
            for index in range(len(was)):
                yield from self._walk(f"{where}[{index}]", was[index], now[index], standard_error)
        elif was != now and not self._close(was, now, standard_error):
            yield Mismatch(where, was, now)

    def _close(self, was: object, now: object, standard_error: float | None) -> bool:
        if not (isinstance(was, float) and isinstance(now, float)):
            return False
        floor = self._negligible if standard_error is None else self._tolerance * standard_error
        return math.isclose(was, now, rel_tol=self._tolerance, abs_tol=floor)


def figure_lines(mismatches: Iterable[Mismatch]) -> tuple[str, ...]:
    """Each mismatch as a difference that `verify` lists."""
    return tuple(f"Figure: {mismatch}" for mismatch in mismatches)


def _shown(value: object) -> str:
    if value is None:
        return "absent"
    if isinstance(value, list | tuple | dict):
        return f"a list of {len(value):,}"
    if isinstance(value, float):
        return f"{value:.9g}"
    return str(value)[:_LONGEST_SHOWN]

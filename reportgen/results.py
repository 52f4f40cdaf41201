"""A finished audit, as Python sees it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.checks import AnyCheck
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.model import Coefficient, Term
from reportgen.rendering import outputs, terminal
from reportgen.rendering.printer import Printer, print_here

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T", bound=msgspec.Struct)


def _frame(rows: Iterable[msgspec.Struct], index: list[str] | None, columns: Iterable[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(msgspec.to_builtins(list(rows)), index=index, columns=list(columns))


class Claims(tuple[Claim, ...]):
    __slots__ = ()

    def to_frame(self) -> "pd.DataFrame":
        return _frame(
            self,
            None,
            ("kind", "about", "text", "verdict", "cause", "estimate", "se", "ci_low", "ci_high", "p_value"),
        )


class Named(dict[str, T], Generic[T]):
    def __init__(self, items: dict[str, T], columns: Iterable[str]) -> None:
        super().__init__(items)
        self._columns = tuple(columns)

    def to_frame(self) -> "pd.DataFrame":
        return _frame(self.values(), list(self), self._columns)


class Audit:
    """The findings of one audit. It holds no rows, unless it was asked to embed them."""

    def __init__(self, record: Record, templates: Path | None = None, data: bytes | None = None) -> None:
        self.record, self._templates, self._data = record, templates, data
        self.claims = Claims(record.claims)
        self.checks: Named[AnyCheck] = Named(record.checks, ("status", "reason"))
        self.coefficients = Named(record.coefficients, Coefficient.__struct_fields__)
        self.terms = Named(record.terms, Term.__struct_fields__)
        self.groups: tuple[Group, ...] = record.groups

    def to_dict(self) -> dict[str, Any]:
        """The record, as it is stored in every report."""
        return self.record.to_dict()

    def save(self, *paths: str | os.PathLike[str], printer: Printer = print_here) -> None:
        """Write a report for each path, by its extension. If one cannot be made, none is written."""
        outputs.save(self.record, outputs.output_paths(paths), self._templates, self._data, printer)

    def failing(self, verdict: str) -> list[Claim]:
        """The stated claims (with none stated, the automatic ones) that have this verdict or a worse one."""
        from reportgen.inputs.settings import choice

        worst_allowed = Verdict(choice("fail_on", verdict)).rank
        gated = [claim for claim in self.claims if claim.kind == "stated"] or self.claims
        return [claim for claim in gated if claim.verdict.rank <= worst_allowed]

    def __repr__(self) -> str:
        return terminal.summary(self.record)

    def _repr_html_(self) -> str:
        from reportgen.rendering.html import notebook_summary

        return notebook_summary(self.record)

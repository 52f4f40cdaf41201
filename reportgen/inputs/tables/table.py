"""The one reader behind every format: survey each column, settle it, then clean it."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from reportgen import progress
from reportgen.errors import ReportgenError
from reportgen.inputs.tables import choosing, limits, people
from reportgen.inputs.tables.base import Column, Data, InputChoice, Reading, Role
from reportgen.inputs.tables.cache import Held
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.parts import PartBuilder
from reportgen.inputs.tables.rules import Rule
from reportgen.inputs.tables.settling import Settler, agreed_decimal, notes_of
from reportgen.inputs.tables.source import Ask, Batch, Source
from reportgen.inputs.tables.survey import Survey
from reportgen.inputs.tables.totals import Totals, ends_in_a_sum, find_totals

_COLUMNS_TESTED_FOR_SUMS = 4


class SourceTable:
    def __init__(self, source: Source, reading: Reading) -> None:
        limits.check_width(len(source.names), source.name)
        if not source.names:
            raise ReportgenError(f"{source.name} has no columns. Give a table with a row of column names.")
        self._source, self._reading = source, reading
        self._totals: Totals | None = None  # None until they are looked for.

    @property
    def names(self) -> Sequence[str]:
        return self._source.names

    def find(self, name: str) -> str | None:
        found = self._source.positions(name)
        if len({self.names[position] for position in found}) > 1:
            return name  # Neither may stand for the other, and reading it says so.
        return self.names[found[0]] if found else None

    def choose_inputs(self, taken: Collection[str]) -> InputChoice:
        source = self._source
        used = {position for name in taken for position in source.positions(name)}
        free = [p for p, name in enumerate(self.names) if p not in used and name not in source.index_names]
        reasons: dict[int, str | None] = dict.fromkeys(free, choosing.EMPTY)
        # The first rows that a column fills tell what it is; `read` still checks every cell.
        for part_bytes in (2 * limits.SAMPLE_BYTES, limits.PART_BYTES):
            asks = [Ask(p, Role.EITHER) for p in free if reasons[p] == choosing.EMPTY]
            for batch in self._batches(asks, part_bytes) if asks else ():
                for (position, _), cells in zip(asks, batch.cells, strict=True):
                    if reasons[position] == choosing.EMPTY:
                        reasons[position] = choosing.reason_to_leave_out(self.names[position], cells)
                if part_bytes < limits.PART_BYTES or choosing.EMPTY not in reasons.values():
                    break
        return InputChoice(
            tuple(self.names[position] for position in free if not reasons[position]),
            {self.names[position]: reason for position, reason in reasons.items() if reason},
        )

    def read(self, wanted: Mapping[str, Role]) -> Data:
        source = self._source
        asks = [Ask(source.position(name), role) for name, role in wanted.items()]
        if not asks:
            return Data({}, [])
        if deferred := source.deferred(asks):
            rules, notes = self._settle(wanted, deferred.surveys)
            return Data(_columns(rules), deferred.parts(rules), (*source.notes, *notes))
        data = self._read_into_cache(wanted, asks)
        if self._totals is None and _may_end_in_totals(data) and self._find_totals().rows:
            del data
            return self._read_into_cache(wanted, asks)
        return data

    def _read_into_cache(self, wanted: Mapping[str, Role], asks: Sequence[Ask]) -> Data:
        source = self._source
        builder = PartBuilder(math.inf if source.in_memory else limits.CACHE_BYTES)
        surveys = [Survey() for _ in asks]
        skipped = 0
        with progress.stage("Reading", total=source.size) as advance:
            for batch in self._batches(asks, limits.PART_BYTES):
                skipped += batch.skipped_rows
                if len(batch):
                    for survey, cells, ask in zip(surveys, batch.cells, asks, strict=True):
                        survey.extend(Survey.of(cells, ask.role))
                    builder.add(batch.cells)
                advance(batch.bytes_read)
            rules, notes = self._settle(wanted, surveys)
            parts = builder.finish(rules)
        if not source.in_memory:
            pa.default_memory_pool().release_unused()  # Or the parser's room stays taken through the fit.
        if skipped:
            rows = "1 row was" if skipped == 1 else f"{skipped:,} rows were"
            notes.insert(0, f"{rows} skipped for being empty or for repeating the column names.")
        return Data(_columns(rules), parts, (*source.notes, *(self._totals or Totals()).notes(), *notes))

    def _settle(
        self, wanted: Mapping[str, Role], surveys: Sequence[Survey]
    ) -> tuple[dict[str, Rule], list[str]]:
        hint = cache(self._table_decimal)
        rules, settlers = {}, []
        for (name, role), survey in zip(wanted.items(), surveys, strict=True):
            if "unreadable" in survey.stored:
                raise self._source.unreadable(name)
            settler = Settler(name.rstrip(), survey, self._reading, lambda: agreed_decimal(surveys) or hint())
            rule = settler.rule(role)
            if rule.column.kind == "category" and self._identifies_people(name, survey):
                rule = replace(rule, column=replace(rule.column, identifies_people=True))
            rules[name] = rule
            settlers.append(settler)
        return rules, notes_of(settlers)

    def _identifies_people(self, name: str, survey: Survey) -> bool:
        position = self._source.position(name)
        if self._source.is_marked_as_people(position):
            return True
        return people.identifies_people(self.names[position], survey.labels)

    def _batches(self, asks: Sequence[Ask], part_bytes: int) -> Iterator[Batch]:
        """The source's batches, without the rows of totals."""
        if self._totals is None and self._source.mentions_totals:
            self._find_totals()
        dropped = np.array(self._totals.rows if self._totals else (), np.int64)
        start = 0
        with closing(self._source.batches(asks, part_bytes)) as batches:
            for batch in batches:
                rows = len(batch)
                if len(dropped):
                    keep = ~np.isin(np.arange(start, start + rows), dropped)
                    batch = Batch(
                        [each.rows(keep) for each in batch.cells], batch.bytes_read, batch.skipped_rows
                    )
                start += rows
                yield batch
        if not start:
            raise ReportgenError(
                f"{self._source.name} has column names but no rows. Give a table with data in it."
            )

    def _find_totals(self) -> Totals:
        self._totals = find_totals(self._source, self._reading.decimal or self._table_decimal())
        return self._totals

    def _table_decimal(self) -> str | None:
        """The mark that the first rows show, in any column."""
        asks = [Ask(position, Role.EITHER) for position in range(len(self.names))]
        with closing(self._source.batches(asks, limits.SAMPLE_BYTES)) as batches:
            first: Sequence[Cells] = next((batch.cells for batch in batches if len(batch)), ())
        return agreed_decimal(map(Survey.of, first)) or self._source.usual_decimal


def _columns(rules: Mapping[str, Rule]) -> dict[str, Column]:
    return {name: rule.column for name, rule in rules.items()}


def _may_end_in_totals(data: Data) -> bool:
    held = [part.load() for part in data.parts if isinstance(part, Held)]
    if len(held) < len(data.parts):  # No sheet with a totals row is larger than the cache.
        return False
    names = [name for name, column in data.columns.items() if column.kind == "number"]
    return any(ends_in_a_sum([part[name] for part in held]) for name in names[:_COLUMNS_TESTED_FOR_SUMS])

"""The one reader behind every format: survey each column, settle it, then clean it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from reportgen import progress
from reportgen.errors import ReportgenError
from reportgen.inputs.tables import choosing, limits, people
from reportgen.inputs.tables.base import Column, Data, InputChoice, Preview, Reading, Role, Wanted
from reportgen.inputs.tables.cache import Held
from reportgen.inputs.tables.meaning import agreed_decimal
from reportgen.inputs.tables.parts import PartBuilder
from reportgen.inputs.tables.rules import Rule, Rules
from reportgen.inputs.tables.sampling import ColumnSample, concatenated
from reportgen.inputs.tables.settling import Settler, notes_of
from reportgen.inputs.tables.source import Ask, Batches, DamagedDataError, Source
from reportgen.inputs.tables.survey import Survey
from reportgen.inputs.tables.totals import Totals, ends_in_a_sum, find_totals
from reportgen.phrases import agree, counted

_COLUMNS_TESTED_FOR_SUMS = 4
_NO_PREVIEW = Preview("unusable", filled=0, distinct=0, row_index=False, in_order=False)


class SourceTable:
    """The `Table` for any `Source`."""

    def __init__(self, source: Source, reading: Reading) -> None:
        limits.check_width(len(source.names), source.name)
        if not source.names:
            raise ReportgenError(f"{source.name} has no columns. Give a table with a row of column names.")
        self._source, self._reading = source, reading
        self._totals: Totals | None = None  # None until they are looked for.
        self._first_samples: list[ColumnSample] | None = None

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
        # The first rows that a column fills tell what it is; `read` still checks every cell.
        reasons = {
            position: choosing.reason_to_leave_out(sample)
            for position, sample in enumerate(self._sample_every_column())
            if position not in used and sample.name not in source.index_names
        }
        reasons |= self._judge_by_later_rows([p for p, why in reasons.items() if why == choosing.EMPTY])
        return InputChoice(
            tuple(self.names[position] for position, reason in reasons.items() if not reason),
            {self.names[position]: reason for position, reason in reasons.items() if reason},
        )

    def preview(self, skip: Collection[str] = ()) -> Mapping[str, Preview]:
        skipped = {position for name in skip for position in self._source.positions(name)}
        shown = {position: name for position, name in enumerate(self.names) if position not in skipped}
        previews = dict.fromkeys(shown.values(), _NO_PREVIEW)
        uses = Counter(self.names)
        positions = [position for position, name in shown.items() if uses[name] == 1]
        if not positions:
            return previews
        try:
            samples = self._sample_first(positions, limits.preview_rows(len(self.names)))
        except Exception:  # Columns that no model uses may stop nothing, and Dask runs anyone's code.
            return previews
        return previews | {sample.name: _preview_of(sample) for sample in samples}

    def read(self, wanted: Mapping[str, Wanted]) -> Data:
        source = self._source
        asks = {
            key: source.ask(each.name, each.role)._replace(optional=each.optional)
            for key, each in wanted.items()
            if not each.optional or len(source.positions(each.name)) == 1
        }
        try:
            return self._read(wanted, asks)
        except DamagedDataError:
            named = [ask for ask in asks.values() if not ask.optional]
            if len(named) == len(asks) or (named and not source.decodes(named)):
                raise
        # One optional column, such as dates past the year 9999 in a Stata file, has stopped the library.
        return self._read(
            wanted, {key: ask for key, ask in asks.items() if not ask.optional or source.decodes([ask])}
        )

    def _read(self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask]) -> Data:
        source = self._source
        if not asks:
            return Data({}, [])
        if deferred := source.deferred(list(asks.values())):
            rules, notes = self._settle(wanted, asks, deferred.surveys)
            return Data(_columns(rules), deferred.parts(rules), (*source.notes, *notes))
        data = self._read_into_cache(wanted, asks)
        named = [key for key, ask in asks.items() if _has_a_say(ask)]
        if self._totals is None and _may_end_in_totals(data, named) and self._find_totals().rows:
            del data  # Its room is needed for the second reading.
            return self._read_into_cache(wanted, asks)
        return data

    def _read_into_cache(self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask]) -> Data:
        source = self._source
        builder = PartBuilder(math.inf if source.in_memory else limits.CACHE_BYTES)
        surveys = [Survey() for _ in asks]
        skipped = 0
        with progress.stage("Reading", total=source.size) as advance:
            for batch in self._without_totals(source.batches(list(asks.values()), limits.PART_BYTES)):
                skipped += batch.skipped_rows
                if len(batch):
                    for survey, cells, ask in zip(surveys, batch.cells, asks.values(), strict=True):
                        survey.extend(Survey.of(cells, ask.role))
                    builder.add(batch.cells)
                advance(batch.bytes_read)
            rules, column_notes = self._settle(wanted, asks, surveys)
            parts = builder.finish(rules)
        if not source.in_memory:
            pa.default_memory_pool().release_unused()  # Or the parser's room stays taken through the fit.
        notes = list(source.notes)
        if self._totals:
            notes += self._totals.notes()
        if skipped:
            notes.append(
                f"{counted(skipped, 'row')} {agree(skipped, 'was', 'were')} skipped for being empty or for "
                "repeating the column names."
            )
        return Data(_columns(rules), parts, (*notes, *column_notes))

    def _settle(
        self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask], surveys: Sequence[Survey]
    ) -> tuple[Rules, list[str]]:
        """The rule for each column, and the notes on what was decided."""
        named = [survey for ask, survey in zip(asks.values(), surveys, strict=True) if _has_a_say(ask)]

        def other_columns_decimal() -> str | None:
            return agreed_decimal(named) or self._table_decimal

        rules: dict[str, Rule | None] = {}
        noted = []
        for (key, ask), survey in zip(asks.items(), surveys, strict=True):
            if ask.role is Role.KEY:
                decimal = self._reading.decimal or agreed_decimal(named) or "."
                rules[key] = Rule(Column("number"), "number", decimal, as_key=True)
                continue
            settler = Settler(wanted[key].name, survey, self._reading, other_columns_decimal)
            try:
                rules[key] = self._rule(settler, ask.role)
            except ReportgenError:
                if not ask.optional:
                    raise
                rules[key] = None
            if not ask.optional:
                noted.append(settler)
        return rules, notes_of(noted)

    def _rule(self, settler: Settler, role: Role) -> Rule:
        if "unreadable" in settler.survey.stored:
            raise self._source.unreadable(settler.name)
        rule = settler.rule(role)
        if rule.column.kind == "category" and self._identifies_people(settler.name, settler.survey):
            return replace(rule, column=replace(rule.column, identifies_people=True))
        return rule

    def _identifies_people(self, name: str, survey: Survey) -> bool:
        header = self.find(name) or name
        return header in self._source.people_names or people.identifies_people(header, survey.labels)

    def _sample_every_column(self) -> list[ColumnSample]:
        """Each column's cells in the first batch that has rows."""
        if self._first_samples is None:
            every_column = self._source.first_batches(range(len(self.names)), limits.HEAD_BYTES)
            with closing(self._without_totals(every_column)) as batches:
                first = next((batch for batch in batches if len(batch)), None)
            if first is None:
                raise _no_rows(self._source)
            self._first_samples = list(map(ColumnSample, self.names, first.cells))
        return self._first_samples

    def _sample_first(self, positions: Sequence[int], rows: int) -> list[ColumnSample]:
        """These columns' first `rows` cells, so that every format of one table gives the same sample."""
        source = self._source
        part_bytes = source.bytes_for(rows, len(positions))
        stretches = []
        with closing(self._without_totals(source.first_batches(positions, part_bytes))) as batches:
            for batch in batches:
                if len(batch) > rows:
                    stretches.append([cells.head(rows) for cells in batch.cells])
                elif len(batch):
                    stretches.append(list(batch.cells))
                rows -= len(batch)
                if rows <= 0:
                    break
        columns = stretches[0] if len(stretches) == 1 else map(concatenated, zip(*stretches, strict=True))
        return [
            ColumnSample(self.names[position], cells)
            for position, cells in zip(positions, columns, strict=True)
        ]

    def _judge_by_later_rows(self, positions: Sequence[int]) -> dict[int, str | None]:
        """The reasons to leave out columns whose first rows are empty."""
        reasons: dict[int, str | None] = dict.fromkeys(positions, choosing.EMPTY)
        if not positions:
            return reasons
        asks = [Ask(position, Role.EITHER) for position in positions]
        with closing(self._without_totals(self._source.batches(asks, limits.PART_BYTES))) as batches:
            for batch in batches:
                for position, cells in zip(positions, batch.cells, strict=True):
                    if reasons[position] == choosing.EMPTY:
                        sample = ColumnSample(self.names[position], cells)
                        reasons[position] = choosing.reason_to_leave_out(sample)
                if choosing.EMPTY not in reasons.values():
                    break
        return reasons

    def _without_totals(self, batches: Batches) -> Batches:
        """The source's batches, from its first row on, without the rows of totals."""
        if self._totals is None and self._source.mentions_totals:
            self._find_totals()
        dropped = self._totals.rows if self._totals else ()
        start = 0
        with closing(batches):
            for batch in batches:
                stop = start + len(batch)
                if dropped:
                    keep = ~np.isin(np.arange(start, stop), dropped)
                    yield replace(batch, cells=[cells.rows(keep) for cells in batch.cells])
                else:
                    yield batch
                start = stop
        if not start:
            raise _no_rows(self._source)

    def _find_totals(self) -> Totals:
        self._totals = find_totals(self._source, self._reading.decimal or self._table_decimal)
        if self._totals.rows:
            self._first_samples = None
        return self._totals

    @cached_property
    def _table_decimal(self) -> str | None:
        """The decimal mark that the first rows show, in any column."""
        with closing(self._source.first_batches(range(len(self.names)), limits.SAMPLE_BYTES)) as batches:
            first = next((batch.cells for batch in batches if len(batch)), ())
        return agreed_decimal(map(Survey.of, first)) or self._source.usual_decimal


def _no_rows(source: Source) -> ReportgenError:
    return ReportgenError(f"{source.name} has column names but no rows. Give a table with data in it.")


def _preview_of(sample: ColumnSample) -> Preview:
    return Preview(
        sample.kind,
        sample.count_filled(),
        sample.count_distinct(),
        row_index=choosing.is_row_index(sample),
        in_order=sample.is_in_order(),
        holds_years=sample.holds_years(),
        holds_names=sample.holds_names(),
    )


def _has_a_say(ask: Ask) -> bool:
    """Whether this column may show the table's decimal mark, or that it ends in totals."""
    return not ask.optional and ask.role is not Role.KEY


def _columns(rules: Rules) -> dict[str, Column]:
    return {key: rule.column for key, rule in rules.items() if rule}


def _may_end_in_totals(data: Data, named: Sequence[str]) -> bool:
    held = [part.load() for part in data.parts if isinstance(part, Held)]
    if len(held) < len(data.parts):  # No sheet with a totals row is larger than the cache.
        return False
    keys = [key for key in named if data.columns[key].kind == "number"]
    return any(ends_in_a_sum([part[key] for part in held]) for key in keys[:_COLUMNS_TESTED_FOR_SUMS])

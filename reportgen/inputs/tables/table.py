"""The one reader behind every format: profile each column, settle it, then clean it."""

import math
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from reportgen import progress
from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits, people
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.base import (
    Column,
    Data,
    InputChoice,
    Labels,
    Part,
    Preview,
    Reading,
    Role,
    SideBySide,
    Values,
    Wanted,
)
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.inference import Rule, Rules, TypeInference, apply_all, joined_labels, notes_of
from reportgen.inputs.tables.preview import (
    EMPTY,
    ColumnSample,
    concatenated,
    is_row_index,
    reason_to_leave_out,
)
from reportgen.inputs.tables.profile import ColumnProfile, agreed_decimal
from reportgen.inputs.tables.source import Ask, Batches, Cache, DamagedDataError, Held, Source, Spilled
from reportgen.inputs.tables.totals import Totals, ends_far_out, ends_in_a_sum, find_totals
from reportgen.phrases import agree, counted

# From batches of raw cells to parts of clean values.

_BYTES_PER_LABEL = 80  # About what Python takes for a short text in a list.


class RawPart(Protocol):
    """Consecutive rows as raw cells, which can be loaded many times."""

    def load(self) -> Sequence[Cells]: ...


@dataclass(frozen=True)
class ConvertingPart:
    """Cleans its cells each time that it is loaded."""

    raw: RawPart
    rules: Rules

    def load(self) -> Mapping[str, Values]:
        return apply_all(self.rules, self.raw.load())


class _KeptBatch(NamedTuple):
    cells: Held[Sequence[Cells]] | Spilled[Sequence[Cells]]
    is_large_and_typed: bool
    typed: Floats | None  # If the cells' typed values were copied to be the lines of one array, that array.


class PartBuilder:
    """Holds raw cells until every column is settled, then cleans them once.

    `budget` is how many bytes may stay in memory. Small batches are joined into parts of a useful size.
    """

    def __init__(self, budget: float) -> None:
        self._cache = Cache(budget)
        self._room_to_copy = limits.CACHE_BYTES  # Past this, a frame's own memory is used as it lies.
        self._raw: deque[_KeptBatch] = deque()
        self._parts: list[Part] = []
        self._waiting: list[Mapping[str, Values]] = []  # Clean batches that are not yet a part.
        self._waiting_bytes = 0

    def add(self, cells: Sequence[Cells]) -> None:
        """Keeps the next batch, which has one `Cells` for each column."""
        size = sum(each.nbytes for each in cells)
        is_large_and_typed = size >= limits.PART_BYTES // 4 and all(each.texts is None for each in cells)
        self._room_to_copy -= size
        typed = None
        if self._room_to_copy >= 0:  # This copy also lets go of the source's buffers.
            typed = np.array([each.typed for each in cells if each.typed is not None])
            lines = iter(typed)
            cells = [each if each.typed is None else replace(each, typed=next(lines)) for each in cells]
        kept = self._cache.keep(cells, size)
        self._raw.append(_KeptBatch(kept, is_large_and_typed, typed if isinstance(kept, Held) else None))

    def finish(self, rules: Rules) -> list[Part]:
        """All the rows as parts, cleaned by one rule for each column."""
        has_labels = any(rule.column.kind == "category" for rule in rules.values() if rule)
        while self._raw:
            batch = self._raw.popleft()  # Each is let go once it is clean, so memory does not double.
            if isinstance(batch.cells, Spilled) and batch.is_large_and_typed and not has_labels:
                self._flush()
                self._parts.append(ConvertingPart(batch.cells, rules))  # Not worth writing twice.
                continue
            cells = self._cache.take(batch.cells)
            values: Mapping[str, Values] = apply_all(rules, cells)
            if batch.typed is not None:
                values = _side_by_side(values, cells, batch.typed)
            self._waiting.append(values)
            self._waiting_bytes += sum(map(_size, values.values()))
            if self._waiting_bytes >= limits.PART_BYTES // 2:
                self._flush()
        self._flush()
        return self._parts

    def _flush(self) -> None:
        """Makes one part of the batches that wait."""
        if not self._waiting:
            return
        part = self._waiting[0]
        if len(self._waiting) > 1 or (self._room_to_copy >= 0 and not isinstance(part, SideBySide)):
            part = _joined(self._waiting)
        self._parts.append(self._cache.keep(part, self._waiting_bytes))
        self._waiting, self._waiting_bytes = [], 0


def _side_by_side(
    values: Mapping[str, Values], cells: Sequence[Cells], typed: Floats
) -> Mapping[str, Values]:
    """If cleaning has left every column of numbers as it was, they need no second copy."""
    line_of = {id(line): k for k, line in enumerate(each.typed for each in cells if each.typed is not None)}
    labels = {key: each for key, each in values.items() if isinstance(each, Labels)}
    lines = {key: line_of[id(each)] for key, each in values.items() if id(each) in line_of}
    return SideBySide(typed, lines, labels) if len(lines) + len(labels) == len(values) else values


def _joined(batches: Sequence[Mapping[str, Values]]) -> SideBySide:
    """Consecutive batches as one."""
    numbers: dict[str, list[Floats]] = {}
    labels: dict[str, list[Labels]] = {}
    for batch in batches:
        for key, values in batch.items():
            if isinstance(values, Labels):
                labels.setdefault(key, []).append(values)
            else:
                numbers.setdefault(key, []).append(values)
    whole = np.empty((len(numbers), sum(map(len, next(iter(numbers.values()), ())))))
    for line, stretches in zip(whole, numbers.values(), strict=True):
        np.concatenate(stretches, out=line)
    line_of = {key: k for k, key in enumerate(numbers)}
    return SideBySide(whole, line_of, {key: joined_labels(each) for key, each in labels.items()})


def _size(values: Values) -> int:
    if isinstance(values, Labels):
        return values.codes.nbytes + _BYTES_PER_LABEL * len(values.levels)
    return values.nbytes


# The one reader behind every format: profile each column, settle it, then clean it.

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
            position: reason_to_leave_out(sample)
            for position, sample in enumerate(self._sample_every_column())
            if position not in used and sample.name not in source.index_names
        }
        reasons |= self._judge_by_later_rows([p for p, why in reasons.items() if why == EMPTY])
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
        if not asks:
            return Data({}, [])
        data = self._read_in_place(wanted, asks) or self._read_into_cache(wanted, asks)
        named = {key: ask.position for key, ask in asks.items() if _has_a_say(ask)}
        is_suspect = self._totals is None and _may_end_in_totals(data, named)
        if is_suspect and self._find_totals(named.values()).rows:
            del data  # Its room is needed for the second reading.
            return self._read_into_cache(wanted, asks)
        return data

    def _read_in_place(self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask]) -> Data | None:
        """None unless the source is better read again in each pass, and has no totals to leave out."""
        has_totals = self._totals and self._totals.rows
        deferred = None if has_totals else self._source.deferred(list(asks.values()))
        if deferred is None:
            return None
        rules, notes = self._settle(wanted, asks, deferred.profiles)
        return Data(_columns(rules), deferred.parts(rules), (*self._source.notes, *notes))

    def _read_into_cache(self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask]) -> Data:
        source = self._source
        builder = PartBuilder(math.inf if source.in_memory else limits.CACHE_BYTES)
        profiles = [ColumnProfile() for _ in asks]
        skipped = 0
        with progress.stage("Reading", total=source.size) as advance:
            for batch in self._without_totals(source.batches(list(asks.values()), limits.PART_BYTES)):
                skipped += batch.skipped_rows
                if len(batch):
                    for profile, cells, ask in zip(profiles, batch.cells, asks.values(), strict=True):
                        profile.extend(ColumnProfile.of(cells, ask.role))
                    builder.add(batch.cells)
                advance(batch.bytes_read)
            rules, column_notes = self._settle(wanted, asks, profiles)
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
        self, wanted: Mapping[str, Wanted], asks: Mapping[str, Ask], profiles: Sequence[ColumnProfile]
    ) -> tuple[Rules, list[str]]:
        """The rule for each column, and the notes on what was decided."""
        named = [profile for ask, profile in zip(asks.values(), profiles, strict=True) if _has_a_say(ask)]

        def other_columns_decimal() -> str | None:
            return agreed_decimal(named) or self._table_decimal

        rules: dict[str, Rule | None] = {}
        noted = []
        for (key, ask), profile in zip(asks.items(), profiles, strict=True):
            if ask.role is Role.KEY:
                decimal = self._reading.decimal or agreed_decimal(named) or "."
                rules[key] = Rule(Column("number"), "number", decimal, as_key=True)
                continue
            inference = TypeInference(wanted[key].name, profile, self._reading, other_columns_decimal)
            try:
                rules[key] = self._rule(inference, ask.role)
            except ReportgenError:
                if not ask.optional:
                    raise
                rules[key] = None
            if not ask.optional:
                noted.append(inference)
        return rules, notes_of(noted)

    def _rule(self, inference: TypeInference, role: Role) -> Rule:
        if "unreadable" in inference.profile.stored:
            raise self._source.unreadable(inference.name)
        rule = inference.rule(role)
        if rule.column.kind == "category" and self._identifies_people(inference.name, inference.profile):
            return replace(rule, column=replace(rule.column, identifies_people=True))
        return rule

    def _identifies_people(self, name: str, profile: ColumnProfile) -> bool:
        header = self.find(name) or name
        return header in self._source.people_names or people.identifies_people(header, profile.labels)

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
        reasons: dict[int, str | None] = dict.fromkeys(positions, EMPTY)
        if not positions:
            return reasons
        asks = [Ask(position, Role.EITHER) for position in positions]
        with closing(self._without_totals(self._source.batches(asks, limits.PART_BYTES))) as batches:
            for batch in batches:
                for position, cells in zip(positions, batch.cells, strict=True):
                    if reasons[position] == EMPTY:
                        sample = ColumnSample(self.names[position], cells)
                        reasons[position] = reason_to_leave_out(sample)
                if EMPTY not in reasons.values():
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

    def _find_totals(self, already_read: Collection[int] = ()) -> Totals:
        """In every column or, if one of the others cannot be decoded, in those at these positions."""
        source, decimal = self._source, self._reading.decimal
        try:
            self._totals = find_totals(source, range(len(self.names)), decimal or self._table_decimal)
        except DamagedDataError:
            if not already_read:
                raise
            self._totals = find_totals(source, sorted(set(already_read)), decimal)
        if self._totals.rows:
            self._first_samples = None
        return self._totals

    @cached_property
    def _table_decimal(self) -> str | None:
        """The decimal mark that the first rows show, in any column."""
        with closing(self._source.first_batches(range(len(self.names)), limits.SAMPLE_BYTES)) as batches:
            first = next((batch.cells for batch in batches if len(batch)), ())
        return agreed_decimal(map(ColumnProfile.of, first)) or self._source.usual_decimal


def _no_rows(source: Source) -> ReportgenError:
    return ReportgenError(f"{source.name} has column names but no rows. Give a table with data in it.")


def _preview_of(sample: ColumnSample) -> Preview:
    return Preview(
        sample.kind,
        sample.count_filled(),
        sample.count_distinct(),
        row_index=is_row_index(sample),
        in_order=sample.is_in_order(),
        holds_years=sample.holds_years(),
        holds_names=sample.holds_names(),
    )


def _has_a_say(ask: Ask) -> bool:
    """Whether this column may show the table's decimal mark, or that it ends in totals."""
    return not ask.optional and ask.role is not Role.KEY


def _columns(rules: Rules) -> dict[str, Column]:
    return {key: rule.column for key, rule in rules.items() if rule}


def _may_end_in_totals(data: Data, named: Collection[str]) -> bool:
    """Of data that are not in memory, only the last part that has rows is loaded."""
    keys = [key for key in named if data.columns[key].kind == "number"]
    held = [part.load() for part in data.parts if isinstance(part, Held)]
    if len(held) == len(data.parts):
        return any(ends_in_a_sum([part[key] for part in held]) for key in keys[:_COLUMNS_TESTED_FOR_SUMS])
    for part in reversed(data.parts) if keys else ():
        values = part.load()
        columns = [np.asarray(values[key]) for key in keys]
        if len(columns[0]):
            return any(ends_in_a_sum([each]) or ends_far_out(each) for each in columns)
    return False

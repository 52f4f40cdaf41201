"""A Dask DataFrame as a source. Its rows stay on the workers, unless they seem to end in totals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dask.base import compute
from dask.dataframe.utils import has_known_categories
from dask.delayed import delayed

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role, Values
from reportgen.inputs.tables.cells import Cells, from_pandas
from reportgen.inputs.tables.frames import PandasSource
from reportgen.inputs.tables.inference import Rules, apply_all
from reportgen.inputs.tables.profile import ColumnProfile
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source, reading_as

_TYPED_KINDS = "biufmM"  # NumPy's letters for booleans, numbers, durations and dates.


@dataclass(frozen=True)
class DaskPart:
    """One partition, which the engine can also compute on a worker."""

    delayed: Any  # Computes to what `load` returns.

    def load(self) -> Mapping[str, Values]:
        return self.delayed.compute()


class DaskSource(Source):
    """A Dask frame, with one part for each of its partitions."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._blank = frame, PandasSource(frame._meta)
        self.name, self.names, self.index_names = "The frame", self._blank.names, self._blank.index_names

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        """This brings each partition here in turn, so `deferred` serves wherever it can."""
        return self._fetched(asks, rows=None)

    def first_batches(self, positions: Sequence[int], part_bytes: int) -> Batches:
        """The first rows of each partition."""
        asks = [Ask(position, Role.EITHER) for position in positions]
        return self._fetched(asks, limits.rows_per_part(len(asks), min(part_bytes, limits.HEAD_BYTES)))

    def _fetched(self, asks: Sequence[Ask], rows: int | None) -> Batches:
        partitions, wanted = self._partitions(asks)
        for partition in partitions:
            with reading_as(self.name, "a table", Exception):  # Dask runs anyone's code.
                cells = delayed(_cells)(partition, wanted, rows).compute()
            yield Batch(cells)

    def deferred(self, asks: Sequence[Ask]) -> Deferred:
        profiles = self._profiles(asks)
        partitions, wanted = self._partitions(asks)

        def parts(rules: Rules) -> list[DaskPart]:
            cleaner = _Cleaner(wanted, rules)
            return [DaskPart(delayed(cleaner.clean)(partition)) for partition in partitions]

        return Deferred(profiles, parts)

    def _profiles(self, asks: Sequence[Ask]) -> list[ColumnProfile]:
        """Only columns of text and categories are computed, and no key. The others' types say enough."""
        blanks = [self._blank.column(ask.position) for ask in asks]
        profiles = [
            ColumnProfile.of(from_pandas(blank, ask.role)) for blank, ask in zip(blanks, asks, strict=True)
        ]
        textual = [
            place
            for place, ask in enumerate(asks)
            if ask.role is not Role.KEY and blanks[place].dtype.kind not in _TYPED_KINDS
        ]
        if not textual:
            return profiles
        partitions, wanted = self._partitions([asks[place] for place in textual])
        by_partition = compute(*(delayed(_partition_profiles)(each, wanted) for each in partitions))
        for place, stretches in zip(textual, zip(*by_partition, strict=True), strict=True):
            profiles[place] = _joined(stretches, blanks[place])
        return profiles

    def _partitions(self, asks: Sequence[Ask]) -> tuple[list[Any], "_WantedColumns"]:
        """Only the columns asked for, so that Dask need not read the others."""
        labels = list(self._frame.columns)
        kept = list(dict.fromkeys(labels[ask.position] for ask in asks if ask.position < len(labels)))
        wanted = _WantedColumns(tuple((self.names[ask.position], ask.role) for ask in asks))
        return self._frame[kept or labels[:1]].to_delayed(), wanted


class _WantedColumns:
    """Names and roles, in an object that Dask does not look into."""

    def __init__(self, columns: Sequence[tuple[str, Role]]) -> None:
        self.columns = columns


class _Cleaner:
    """The rules, likewise hidden from Dask, which would search a dict for tasks."""

    def __init__(self, wanted: _WantedColumns, rules: Rules) -> None:
        self._wanted, self._rules = wanted, rules

    def clean(self, partition: Any) -> Mapping[str, Values]:
        return apply_all(self._rules, _cells(partition, self._wanted))


def _joined(stretches: Sequence[ColumnProfile], blank: Any) -> ColumnProfile:
    """The profile of a column, from those of its partitions. `blank` is the column without rows."""
    profile = ColumnProfile()
    for stretch in stretches:
        profile.extend(stretch)
    if blank.dtype.name == "category" and not has_known_categories(blank):
        # Each partition sorted its own categories, which is nobody's choice of an order.
        profile.orders = {order for order in profile.orders if list(order) != sorted(order)}
        if not profile.labels <= set(profile.level_order() or ()):
            profile.orders = set()
    return profile


def _cells(partition: Any, wanted: _WantedColumns, rows: int | None = None) -> list[Cells]:
    source = PandasSource(partition.iloc[:rows])
    return [from_pandas(source.column(source.position(name)), role) for name, role in wanted.columns]


def _partition_profiles(partition: Any, wanted: _WantedColumns) -> list[ColumnProfile]:
    return [ColumnProfile.of(cells) for cells in _cells(partition, wanted)]

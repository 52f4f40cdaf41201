"""A Dask DataFrame as a source. Its rows stay on the workers, and only surveys of them come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dask.base import compute
from dask.delayed import delayed

from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role, Values
from reportgen.inputs.tables.cells import Cells
from reportgen.inputs.tables.frames import PandasSource, from_pandas
from reportgen.inputs.tables.rules import Rule, apply_all
from reportgen.inputs.tables.source import Ask, Batch, Batches, Deferred, Source
from reportgen.inputs.tables.survey import Survey


@dataclass(frozen=True)
class DaskPart:
    delayed: Any  # Computes to what `load` returns.

    def load(self) -> Mapping[str, Values]:
        return self.delayed.compute()


class DaskSource(Source):
    def __init__(self, frame: Any) -> None:
        self._frame, self._blank = frame, PandasSource(frame._meta)
        self.name, self.names, self.index_names = "The frame", self._blank.names, self._blank.index_names

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        """The first rows of each partition: a sample, since `deferred` serves every full read."""
        rows = limits.rows_per_part(len(asks), min(part_bytes, 2 * limits.SAMPLE_BYTES))
        partitions, located = self._partitions(asks)
        for partition in partitions:
            yield Batch(delayed(_cells)(partition, located, rows).compute())

    def deferred(self, asks: Sequence[Ask]) -> Deferred:
        surveys = [Survey.of(from_pandas(self._blank.column(position), role)) for position, role in asks]
        textual = [
            place for place, ask in enumerate(asks) if self._blank.column(ask.position).dtype.kind == "O"
        ]
        if textual:
            partitions, located = self._partitions([asks[place] for place in textual])
            for place in textual:
                surveys[place] = Survey()
            for found in compute(*(delayed(_surveys)(each, located) for each in partitions)):
                for place, survey in zip(textual, found, strict=True):
                    surveys[place].extend(survey)
        partitions, located = self._partitions(asks)

        def parts(rules: Mapping[str, Rule]) -> list[DaskPart]:
            cleaner = _Cleaner(located, rules)
            return [DaskPart(delayed(cleaner.clean)(partition)) for partition in partitions]

        return Deferred(surveys, parts)

    def _partitions(self, asks: Sequence[Ask]) -> tuple[list[Any], "_Located"]:
        """Only the columns asked for, so that Dask need not read the others."""
        labels = list(self._frame.columns)
        kept = list(dict.fromkeys(labels[position] for position, _ in asks if position < len(labels)))
        located = _Located(tuple((self.names[position], role) for position, role in asks))
        return self._frame[kept or labels[:1]].to_delayed(), located


class _Located:
    """Names and roles, in an object that Dask does not look into."""

    def __init__(self, columns: Sequence[tuple[str, Role]]) -> None:
        self.columns = columns


class _Cleaner:
    def __init__(self, located: _Located, rules: Mapping[str, Rule]) -> None:
        self._located, self._rules = located, rules

    def clean(self, partition: Any) -> Mapping[str, Values]:
        return apply_all(self._rules, _cells(partition, self._located))


def _cells(partition: Any, located: _Located, rows: int | None = None) -> list[Cells]:
    source = PandasSource(partition.iloc[:rows])
    return [from_pandas(source.column(source.position(name)), role) for name, role in located.columns]


def _surveys(partition: Any, located: _Located) -> list[Survey]:
    return [Survey.of(cells) for cells in _cells(partition, located)]

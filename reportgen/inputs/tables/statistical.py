"""SAS, SPSS and Stata files as sources, with their value labels and missing codes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import arrays, limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import Cells, Texts, from_objects, label_of
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source, reading_as

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


class StatisticalSource(Source):
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        try:
            import pyreadstat
        except ImportError:
            raise ReportgenError(
                f"Reading {name} needs the extra 'stats'. Install it with: pip install pyreadstat"
            ) from None
        self.name, self._path = name, path.absolute()
        self._reader = getattr(pyreadstat, READERS[path.suffix.lower()])
        self._faults = (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            OverflowError,
            OSError,
        )
        self._options: dict[str, Any] = {"output_format": "dict"}
        if encoding and path.suffix.lower() != ".por":
            self._options["encoding"] = encoding
        catalog = path.with_suffix(".sas7bcat")
        metadata = self._read(metadataonly=True)[1]
        self.names, self._types = metadata.column_names, metadata.readstat_variable_types
        self._labels: Mapping[str, Mapping[Any, str]] = metadata.variable_value_labels
        if path.suffix.lower() == ".sas7bdat" and catalog.exists():  # SAS keeps its labels apart.
            with reading_as(catalog.name, "a SAS catalog", *self._faults):
                formats = pyreadstat.read_sas7bcat(str(catalog), output_format="dict")[1].value_labels
            self._labels = {n: formats[f] for n, f in metadata.variable_to_label.items() if f in formats}

    def _read(self, **options: Any) -> Any:
        with reading_as(self.name, "a SAS, SPSS or Stata file", *self._faults):
            return self._reader(str(self._path), **self._options, **options)

    def batches(self, asks: Sequence[Ask], part_bytes: int) -> Batches:
        names = [self.names[position] for position, _ in asks]
        labels = self._labels_in_use(
            [n for n, ask in zip(names, asks, strict=True) if _takes_labels(ask.role)]
        )
        for columns in self._stretches(names, limits.rows_per_part(len(asks), part_bytes)):
            yield Batch(
                [
                    (
                        _labelled(columns[name], labels[name])
                        if name in labels and _takes_labels(role)
                        else replace(
                            from_objects(columns[name], role), single_precision=self._types[name] == "float"
                        )
                    )
                    for name, (_, role) in zip(names, asks, strict=True)
                ]
            )

    def _stretches(self, names: Sequence[str], step: int) -> Iterator[dict[str, list[Any]]]:
        """The reader gives the codes that a file declares missing as missing."""
        for start in count(0, step):
            columns = self._read(usecols=list(set(names)), row_offset=start, row_limit=step)[0]
            rows = len(columns[names[0]])
            if rows:
                yield {name: list(values) for name, values in columns.items()}
            if rows < step:
                return

    def _labels_in_use(self, names: Sequence[str]) -> dict[str, dict[Any, str]]:
        """A label for every code, of the columns in which most codes have one. The rest are measurements."""
        codes: dict[str, set[Any]] = {name: set() for name in names if self._labels.get(name)}
        step = limits.rows_per_part(len(codes), limits.PART_BYTES)
        for columns in self._stretches(list(codes), step) if codes else ():
            for name, seen in codes.items():
                if len(seen) <= 2 * len(self._labels[name]):
                    seen.update(code for code in columns[name] if code == code and code not in (None, ""))
        return {
            name: _distinct_labels(
                {code: self._labels[name].get(code) or label_of(code) for code in sorted(seen)}
            )
            for name, seen in codes.items()
            if 2 * len(seen & set(self._labels[name])) > len(seen)
        }


def _takes_labels(role: Role) -> bool:
    return role in (Role.EITHER, Role.CATEGORY)


def _distinct_labels(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Two codes that share a label are still two categories."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({label_of(code)})" for code, label in labels.items()
    }


def _labelled(values: Sequence[Any], labels: Mapping[Any, str]) -> Cells:
    places = {code: place for place, code in enumerate(labels)}
    codes = np.array([places.get(value, -1) for value in values], np.int32)
    return Cells(texts=Texts.of(codes, arrays.strings(list(labels.values())), declared=True))

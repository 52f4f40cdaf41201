"""SAS, SPSS and Stata files as sources, with their value labels and missing codes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.inputs.tables import limits
from reportgen.inputs.tables.base import Role
from reportgen.inputs.tables.cells import from_objects
from reportgen.inputs.tables.source import Ask, Batch, Batches, Source, reading_as
from reportgen.inputs.tables.value_labels import ValueLabels, labelled_cells, labels_for_codes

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
                        labelled_cells(columns[name], labels[name])
                        if name in labels and _takes_labels(role)
                        else replace(
                            from_objects(columns[name], role), single_precision=self._types[name] == "float"
                        )
                    )
                    for name, (_, role) in zip(names, asks, strict=True)
                ]
            )

    def first_batches(self, part_bytes: int) -> Batches:
        """Each batch settles by its own codes which columns are labelled, to spare a pass over the file."""
        for columns in self._stretches(self.names, limits.rows_per_part(len(self.names), part_bytes)):
            cells = []
            for name in self.names:
                codes = {code for code in columns[name] if code == code and code not in (None, "")}
                labels = labels_for_codes(codes, self._labels.get(name, {}))
                cells.append(
                    labelled_cells(columns[name], labels)
                    if labels
                    else from_objects(columns[name], Role.EITHER)
                )
            yield Batch(cells)

    def _stretches(self, names: Sequence[str], step: int) -> Iterator[dict[str, list[Any]]]:
        """The reader gives the codes that a file declares missing as missing."""
        for start in count(0, step):
            columns = self._read(usecols=list(set(names)), row_offset=start, row_limit=step)[0]
            rows = len(columns[names[0]])
            if rows:
                yield {name: list(values) for name, values in columns.items()}
            if rows < step:
                return

    def _labels_in_use(self, names: Sequence[str]) -> dict[str, ValueLabels]:
        """A label for every code, of the columns in which most codes have one. The rest are measurements."""
        codes: dict[str, set[Any]] = {name: set() for name in names if self._labels.get(name)}
        step = limits.rows_per_part(len(codes), limits.PART_BYTES)
        for columns in self._stretches(list(codes), step) if codes else ():
            for name, seen in codes.items():
                if len(seen) <= 2 * len(self._labels[name]):
                    seen.update(code for code in columns[name] if code == code and code not in (None, ""))
        found = {name: labels_for_codes(seen, self._labels[name]) for name, seen in codes.items()}
        return {name: labels for name, labels in found.items() if labels}


def _takes_labels(role: Role) -> bool:
    return role in (Role.EITHER, Role.CATEGORY)

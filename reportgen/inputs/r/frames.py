"""An R data frame, as pandas columns and as a source of rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.inputs.r.files import chosen, objects_in, reading_r
from reportgen.inputs.r.serialisation import NA_INTEGER, Damaged, RValue
from reportgen.inputs.tables.dates import SECONDS_A_DAY
from reportgen.inputs.tables.frames import PandasSource
from reportgen.inputs.tables.source import Source

# An R data frame as pandas columns.

IMPUTATION = ".imp"  # The column in which mice numbers stacked imputations.
_NA_INTEGER_64 = -(2**63)


def is_data_frame(value: RValue) -> bool:
    """Whether it is a data frame, a tibble or a data.table."""
    return value.type == "list" and "data.frame" in value.classes


def is_table(value: RValue) -> bool:
    """Whether it is a data frame, or mice's imputations of one."""
    return is_data_frame(value) or "mids" in value.classes


def row_names(frame: RValue) -> list[str]:
    """Its rows' names. R stores the names 1 to n as the pair (NA, ±n)."""
    stored = frame.attribute("row.names")
    if stored.type == "character":
        return stored.texts
    numbers = stored.numbers
    if len(numbers) == 2 and np.isnan(numbers[0]):
        return [str(number) for number in range(1, row_count(frame) + 1)]
    return numbers.astype(int).astype(str).tolist()


def row_count(frame: RValue) -> int:
    """How many rows its first column of numbers or text has."""
    vectors = (each for each in frame.items if each.is_numeric or each.type == "character")
    return next((len(each.matrix if each.is_numeric else each.content) for each in vectors), 0)


def as_pandas(frame: RValue) -> pd.DataFrame:
    """Its columns of single values. Lists are left out, and so are the rows' names."""
    columns = [pair for name, value in frame.named_items for pair in columns_of(name, value)]
    if len({len(values) for _, values in columns}) > 1:
        raise Damaged("a data frame's columns differ in length")
    table = pd.DataFrame(dict(enumerate(values for _, values in columns)))
    return table.set_axis([name for name, _ in columns], axis="columns")  # Two may have one name.


def columns_of(name: str, value: RValue) -> Iterator[tuple[str, Any]]:
    """A vector is one column. A matrix is several, named as in R's coefficients."""
    if value.is_matrix:
        matrix = value.matrix
        if not len(matrix):
            return
        suffixes = value.column_names or [str(j + 1) for j in range(matrix.shape[1])]
        for suffix, values in zip(suffixes, matrix.T, strict=True):
            yield name + suffix if matrix.shape[1] > 1 else name, values
    elif value.type == "character":
        missing = value.attribute("na_values").texts
        yield (
            name,
            np.array(
                [None if each in missing else each for each in value.content] if missing else value.content,
                dtype=object,
            ),
        )
    elif value.is_numeric:
        yield name, _vector(value)


def declares_missing_codes(value: RValue) -> bool:
    """Whether it has SPSS's codes for missing values, which haven keeps among the values."""
    return bool(value.attribute("na_values") or value.attribute("na_range"))


def _vector(value: RValue) -> Any:
    classes, numbers = value.classes, value.numbers
    if declares_missing_codes(value):
        low, high = value.attribute("na_range").numbers if value.attribute("na_range") else (np.inf, -np.inf)
        is_missing = np.isin(numbers, value.attribute("na_values").numbers) | (
            (low <= numbers) & (numbers <= high)
        )
        return np.where(is_missing | np.isnan(numbers), np.nan, numbers)
    if "factor" in classes:
        codes = np.nan_to_num(numbers).astype(int) - 1
        return pd.Categorical.from_codes(codes, value.attribute("levels").texts, ordered="ordered" in classes)
    if "integer64" in classes and value.type == "double":  # The bits of each double are an integer's.
        whole = numbers.view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == _NA_INTEGER_64)
    numbers = np.where(np.isnan(numbers), np.nan, numbers)  # R's NA is a NaN on which arithmetic warns.
    if "Date" in classes:
        return _microseconds(np.floor(numbers) * SECONDS_A_DAY).astype("datetime64[us]")
    if "POSIXct" in classes:
        return _clock_times(numbers, value.attribute("tzone").text)
    if "hms" in classes:
        return _microseconds(numbers)
    if value.type == "logical":
        return pd.arrays.BooleanArray(value.content != 0, value.content == NA_INTEGER)
    if value.type == "integer":
        return pd.arrays.IntegerArray(value.content, value.content == NA_INTEGER)
    return numbers  # A difftime stays in its own units, as it does in R's models.


def _microseconds(seconds: Any) -> Any:
    finite = np.where(np.isfinite(seconds), seconds, np.nan)
    return np.rint(finite * 1e6).astype("timedelta64[us]")


def _clock_times(seconds: Any, zone: str) -> Any:
    """With no zone, R shows the reader's own. UTC stands in, so that every machine reads the same."""
    times = pd.DatetimeIndex(_microseconds(seconds).astype("datetime64[us]"), tz="UTC")
    return times.tz_convert(zone or "UTC").array


# A data frame that R saved, as a source.

DECLARED_MISSING = "Codes that the file declares missing were read as missing."


def _completed(imputed: RValue) -> pd.DataFrame:
    """mice's completed data sets, one below another, as complete(action = "long") gives them."""
    data, where = as_pandas(imputed["data"]), imputed["where"]
    fills = {name: as_pandas(each) for name, each in imputed["imp"].named_items}
    fills = {name: each for name, each in fills.items() if each.notna().any(axis=None)}
    if not fills:
        raise Damaged("it holds no imputed values")
    sets = []
    for number in range(min(each.shape[1] for each in fills.values())):
        filled = {}
        for name, values in fills.items():
            is_gap = where.matrix[:, where.column_names.index(name)] != 0
            fill = values.iloc[:, number].set_axis(data.index[is_gap])
            filled[name] = pd.concat([data[name][~is_gap], fill]).sort_index()
        sets.append(data.assign(**filled, **{IMPUTATION: number + 1}))
    return pd.concat(sets, ignore_index=True)


def r_source(path: Path, name: str, sheet: str | None) -> Source:
    """The file's data frame. `sheet` names one among several."""
    frames = {each: value for each, value in objects_in(path).items() if is_table(value)}
    if not frames:
        raise ReportgenError(
            f"{name} holds no data frame. If it holds a model, give it as --model, or alone and with no "
            "--formula, --outcome or --inputs."
        )
    with reading_r(name):
        frame = chosen(frames, sheet, name, "data frame", "--sheet")
        source = PandasSource(as_pandas(frame) if is_data_frame(frame) else _completed(frame))
    source.name = name
    if any(map(declares_missing_codes, frame.items)):
        source.notes = [*source.notes, DECLARED_MISSING]
    return source

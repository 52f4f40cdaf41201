"""Between Arrow and NumPy by way of buffers, because Arrow's own converters import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def compute() -> Any:
    """Arrow's kernels, imported late: a table of clean numbers needs none."""
    import pyarrow.compute

    return pyarrow.compute


def _bits(buffer: pa.Buffer, array: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)


def to_numpy(array: pa.Array, dtype: type[np.generic], missing: float) -> NDArray[Any]:
    """The values of an array of integers, floats or booleans, without a copy where that can be."""
    if not len(array):
        return np.empty(0, dtype)
    validity, content = array.buffers()
    stored: NDArray[Any]
    if pa.types.is_boolean(array.type):
        stored = _bits(content, array)
    else:
        letter = "f" if pa.types.is_floating(array.type) else "u" if str(array.type)[0] == "u" else "i"
        width = array.type.byte_width
        stored = np.frombuffer(content, f"{letter}{width}", len(array), array.offset * width)
    if not array.null_count:
        return stored.astype(dtype, copy=False)
    return np.where(_bits(validity, array), stored.astype(dtype, copy=False), dtype(missing))


def floats(array: pa.Array | pa.ChunkedArray) -> Floats:
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    pieces = [to_numpy(chunk, np.float64, np.nan) for chunk in chunks]
    return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0), *pieces])


def mask(array: pa.Array) -> Mask:
    return to_numpy(array, np.bool_, False)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def matches(texts: pa.Array, pattern: str) -> Mask:
    return mask(compute().match_substring_regex(texts, pattern))


def replaced(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return compute().replace_substring_regex(texts, pattern, replacement)


def selected(texts: pa.Array, keep: Mask) -> pa.Array:
    if keep.all():
        return texts
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return texts.filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits]))


def distinct(texts: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Each cell's place among the distinct values (-1 for a null), and those values."""
    encoded = texts.dictionary_encode()
    return to_numpy(encoded.indices, np.int32, -1), encoded.dictionary


def spread(values: NDArray[Any], codes: NDArray[np.int32], missing: float) -> NDArray[Any]:
    """From a value for each distinct text to a value for each cell."""
    return np.append(values, np.array(missing, values.dtype))[codes]

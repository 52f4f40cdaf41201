"""Between Arrow and NumPy, without pandas.

`Array.to_numpy`, `pa.array` and `pa.scalar` all import pandas, which would make the audit of a small
file a third slower. DLPack, tensors and builders do not.
"""

from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int32]


def compute() -> ModuleType:
    """Arrow's kernels, imported late: a table of clean numbers needs none."""
    import pyarrow.compute

    return pyarrow.compute


def floats(array: pa.Array | pa.ChunkedArray) -> Floats:
    """Integers, floats or booleans as floats, with NaN for null. Doubles without a null are not copied."""
    if isinstance(array, pa.ChunkedArray):
        pieces = [floats(chunk) for chunk in array.chunks]
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0), *pieces])
    if not len(array):
        return np.empty(0)
    if pa.types.is_boolean(array.type) or pa.types.is_float16(array.type):  # Tensors hold neither well.
        array = array.cast(pa.float32())
    if array.null_count:
        tensor = pa.RecordBatch.from_arrays([array], ["values"]).to_tensor(null_to_nan=True, row_major=False)
        return tensor.to_numpy().ravel().astype(np.float64, copy=False)
    return np.from_dlpack(array).astype(np.float64, copy=False)


def mask(array: pa.Array) -> Mask:
    """Booleans as a mask that may be changed. A null is false."""
    if array.null_count or not len(array):
        return floats(array) == 1
    return np.from_dlpack(compute().call_function("cast", [array], _as_bytes())).astype(np.bool_)


def codes(indices: pa.Array) -> Codes:
    """The indices of a dictionary, with -1 for null."""
    if not len(indices):
        return np.empty(0, np.int32)
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(_integers(np.array([-1], np.int32))[0])
    return np.from_dlpack(indices).astype(np.int32, copy=False)


def strings(texts: Sequence[str]) -> pa.Array:
    """Python's texts as Arrow's. A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    builder = pa.lib.StringBuilder()
    builder.append_values([text.encode(errors="replace") for text in texts])
    return builder.finish()


def utf8_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
    """The bytes of texts without nulls, and each text's start and length in them."""
    texts = texts.cast(pa.large_string())
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(content, np.uint8), bounds[:-1], np.diff(bounds)


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Which texts contain the pattern, which is in RE2's syntax."""
    return mask(compute().match_substring_regex(texts, pattern))


def replaced(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    """The texts with every match of the pattern replaced."""
    return compute().replace_substring_regex(texts, pattern, replacement)


def selected(texts: pa.Array, keep: Mask) -> pa.Array:
    """The texts where `keep` is true."""
    return texts if keep.all() else texts.take(_integers(np.flatnonzero(keep)))


def distinct(texts: pa.Array) -> tuple[Codes, pa.Array]:
    """Each cell's place among the distinct values (-1 for a null), and those values."""
    encoded = texts.dictionary_encode()
    return codes(encoded.indices), encoded.dictionary


def figures_or_zero(texts: pa.Array) -> Floats:
    """What a pattern's optional group of digits captured, as numbers. Each distinct text is parsed once."""
    places, spellings = distinct(texts)
    return floats(replaced(spellings, "^$", "0").cast(pa.float64()))[places]


def spread(values: NDArray[Any], places: Codes, missing: float) -> NDArray[Any]:
    """From a value for each distinct text to a value for each cell. A place of -1 gets `missing`."""
    return np.append(values, np.array(missing, values.dtype))[places]


def _integers(values: NDArray[np.signedinteger[Any]]) -> pa.Array:
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


@cache
def _as_bytes() -> Any:
    """Made once, because making the options takes longer than casting a short array."""
    return compute().CastOptions(pa.uint8())

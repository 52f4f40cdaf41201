"""Numbers that stand for the cells of a column in `Role.KEY`.

Each text gets its number from its own spelling, so stretches agree without a list of the column's labels.
"""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.spelling import normal_form

_EXACT_BITS = 53
EXACT_BELOW = 2**_EXACT_BITS  # From here on, a float cannot tell neighbouring whole numbers apart.
_FNV_START = 0xCBF29CE484222325
_FNV_PRIME = 0x100000001B3
_LONGEST_SHORT_TEXT = 64  # Bytes. Each costs a step for all the texts, so longer ones are hashed one by one.


def to_keys(texts: pa.Array, decimal: str) -> Floats:
    """A plain number as itself, NaN for an empty text, and a hash of any other. The texts are trimmed."""
    keys = np.full(len(texts), np.nan)
    # An exponent needs its sign, as R writes 1e+05, because 12E3 is more likely a code.
    is_number = arrays.matches(texts, f"^[-+]?([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)([eE][-+][0-9]+)?$")
    if is_number.any():
        digits = arrays.compute().replace_substring(arrays.selected(texts, is_number), ",", ".")
        keys[is_number] = arrays.floats(digits.cast(pa.float64()))
    is_filled = arrays.floats(arrays.compute().binary_length(texts)) > 0
    needs_hash = is_filled & ~(abs(keys) < EXACT_BELOW)
    if needs_hash.any():
        keys[needs_hash] = _hashes(arrays.selected(texts, needs_hash))
    return keys


def _hashes(texts: pa.Array) -> Floats:
    """Whole numbers below 2**53, which are the same in every process and on every machine."""
    content, starts, lengths = arrays.utf8_bytes(_case_folded(texts))
    is_short = lengths <= _LONGEST_SHORT_TEXT
    hashes = np.empty(len(texts), np.uint64)
    hashes[is_short] = _fnv_1a(content, starts[is_short], lengths[is_short])
    for place in np.flatnonzero(~is_short).tolist():
        text = content[starts[place] : starts[place] + lengths[place]].tobytes()
        hashes[place] = int.from_bytes(blake2b(text, digest_size=8).digest(), "little")
    # The high bits are folded into the others, as FNV's authors advise for a shorter hash.
    return ((hashes ^ (hashes >> _EXACT_BITS)) % EXACT_BELOW).astype(np.float64)


def _case_folded(texts: pa.Array) -> pa.Array:
    kernels = arrays.compute()
    if arrays.mask(kernels.string_is_ascii(texts)).all():
        return kernels.ascii_lower(texts)
    return arrays.strings([normal_form(text).casefold() for text in texts.to_pylist()])


def _fnv_1a(
    content: NDArray[np.uint8], starts: NDArray[np.int64], lengths: NDArray[np.int64]
) -> NDArray[np.uint64]:
    """The 64-bit hash of Fowler, Noll and Vo, h = (h xor byte) * prime, of many texts at once."""
    hashes = np.full(len(starts), _FNV_START, np.uint64)
    for step in range(lengths.max(initial=0)):
        following = content.take(starts + step, mode="clip")
        np.multiply(hashes ^ following, _FNV_PRIME, out=hashes, where=lengths > step)
    return hashes

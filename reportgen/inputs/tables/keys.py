"""Numbers that stand for the cells of a column in `Role.KEY`.

Each text gets its number from its own spelling, so stretches agree without a list of the column's labels.
"""

from hashlib import blake2b

import numpy as np
import pyarrow as pa

from reportgen.inputs.tables import arrays
from reportgen.inputs.tables.arrays import Floats
from reportgen.inputs.tables.spelling import normal_form

EXACT_BELOW = 2**53  # From here on, a float cannot tell neighbouring whole numbers apart.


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
    folded = (normal_form(text).casefold().encode() for text in texts.to_pylist())
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in folded)
    return (np.frombuffer(digests, "<u8") % np.uint64(EXACT_BELOW)).astype(np.float64)

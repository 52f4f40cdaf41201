"""Tells which of the usual encodings a text is in. It imports no numeric library."""

import math


def usual_encoding(content: bytes) -> str | None:
    """The name of UTF-8, UTF-16 or Windows-1252, or None if the bytes are in none of them."""
    from charset_normalizer import from_bytes

    # These texts are not prose, so looking like prose must neither rule a match out nor outrank UTF-8.
    found = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf, preemptive_behaviour=False
    )
    if any("utf_8" in match.could_be_from_charset for match in found):
        return "utf-8"
    best = found.best()
    return best.encoding if best else None

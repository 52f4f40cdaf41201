"""What a report's embedded Parquet file says of a column beyond its type."""

from collections.abc import Mapping

import msgspec
import pyarrow as pa

_KEY = b"reportgen"


class FieldMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """The parts of a `Column` for which Parquet has no place of its own."""

    level_codes: Mapping[str, str] | None = None
    identifies_people: bool = False
    copy_of: str | None = None  # Set when this field holds another column, as it was read in `role`.
    role: str | None = None
    found: bool = False  # It shows the rows' structure, and is never chosen as an input.

    @classmethod
    def of(cls, field: pa.Field) -> "FieldMetadata":
        """What is stored with this field. Any other program's file has the defaults."""
        stored = (field.metadata or {}).get(_KEY)
        return cls() if stored is None else msgspec.json.decode(stored, type=cls)

    def encoded(self) -> dict[bytes, bytes] | None:
        """The metadata for an Arrow field, or None if there is nothing to say."""
        return None if self == FieldMetadata() else {_KEY: msgspec.json.encode(self)}

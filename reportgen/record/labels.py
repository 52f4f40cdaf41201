"""What the user calls each column, for readers who do not know the data's own names."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

LONGEST_LABEL, LONGEST_UNIT = 256, 40  # An SPSS file's labels have up to 256 characters.
LARGEST_STEP = 1e70  # No column holds larger values.

Sign = Literal["positive", "negative"]


class ColumnLabel(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One line of a data dictionary. Any part may be absent."""

    label: Annotated[str, Meta(max_length=LONGEST_LABEL)] | None = None
    unit: Annotated[str, Meta(max_length=LONGEST_UNIT)] | None = None
    # The rise that sentences quote an effect for.
    step: Annotated[float, Meta(gt=0, le=LARGEST_STEP)] | None = None
    sign: Sign | None = None  # The expected one. It is judged as a stated claim.

"""When, from what and with what an audit was made."""

import os
import platform
from datetime import UTC, datetime

import numpy as np
import scipy

from reportgen.errors import ReportgenError
from reportgen.record.model import Provenance
from reportgen.resources import wording_fingerprint
from reportgen.version import __version__


def provenance(named_hash: str, data_hash: str, new_data_hash: str | None) -> Provenance:
    """`data_hash` is `named_hash`, extended over any columns that were found."""
    versions = {
        "reportgen": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
        "wording": wording_fingerprint(),
    }
    return Provenance(
        _now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        data_hash,
        new_data_hash,
        versions,
        None if named_hash == data_hash else named_hash,
    )


def _now() -> datetime:
    if not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise ReportgenError(
            f"SOURCE_DATE_EPOCH is '{epoch}'. Set it to whole seconds since 1970."
        ) from error

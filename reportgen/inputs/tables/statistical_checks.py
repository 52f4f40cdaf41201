"""Find the damage in SAS, SPSS and Stata files that pyreadstat passes over, or does not survive.

Each check raises ValueError with what is wrong.
"""

import mmap
import struct
import subprocess
import sys
from pathlib import Path

from reportgen.errors import ReportgenError

_XPORT_RECORD = 80  # A transport file is made of records of this many bytes.
_XPORT_MEMBER = b"HEADER RECORD*******MEMB"
_XPORT_OBSERVATIONS = b"HEADER RECORD*******OBS"
_XPORT_ROW_COUNT = slice(48, 63)  # Within the header of the observations. Version 5 leaves it zero.

_OLD_STATA_HEADER = 109
# For each variable: its type, name, sort key, format, the name of its value labels, and its label.
_OLD_STATA_DESCRIPTOR = {113: 1 + 33 + 2 + 12 + 33 + 81, 114: 1 + 33 + 2 + 49 + 33 + 81}
_OLD_STATA_DESCRIPTOR[115] = _OLD_STATA_DESCRIPTOR[114]
_OLD_STATA_WIDTHS = {251: 1, 252: 2, 253: 4, 254: 4, 255: 8}  # Any other type is text of that length.
_OLD_STATA_LABEL_HEADER = 4 + 33 + 3  # The table's length, its name, and padding.

_READ_SPSS_HEADER = (
    "import sys, pyreadstat; pyreadstat.read_sav(sys.argv[1], metadataonly=True, output_format='dict')"
)


def check_spss_header(path: Path) -> None:
    """Some damaged headers crash the reader, and Python with it, so another process tries it first."""
    # -P keeps a module in the working folder from standing in for pyreadstat.
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _READ_SPSS_HEADER, path], stdin=subprocess.DEVNULL, capture_output=True
    )
    if trial.returncode not in (0, 1):  # 1 is an ordinary error, which the real reading reports.
        raise ValueError("its description of the variables is invalid")


def check_xport_is_whole(path: Path, name: str, row_bytes: int) -> None:
    """The rows follow one another, and the last record is filled up with spaces (SAS paper TS-140).

    Version 5 does not state its rows, so a cut where both a row and a record end cannot be seen.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        header = content.find(_XPORT_OBSERVATIONS)
        if header < 0 or len(content) % _XPORT_RECORD:
            raise ValueError("it ends in the middle of a record")
        if content.find(_XPORT_MEMBER, header) >= 0:  # The reader would take the second for rows.
            raise ReportgenError(f"{name} holds several data sets. Export the one to audit by itself.")
        rows, rest = divmod(len(content) - header - _XPORT_RECORD, max(1, row_bytes))
        if content[len(content) - rest :].strip(b" "):
            raise ValueError("it ends in the middle of a row")
        stated = content[header : header + _XPORT_RECORD][_XPORT_ROW_COUNT].strip()
        if stated.isdigit() and int(stated) > rows:
            raise ValueError(f"it holds {rows:,} of its {int(stated):,} rows")


def check_stata_is_whole(path: Path) -> None:
    """Value labels come last, and without them the reader would give categories as plain numbers."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:1] == b"<":  # Stata 13 and later.
            is_whole = content.rfind(b"</stata_dta>") >= 0
        else:
            is_whole = content[0] not in _OLD_STATA_DESCRIPTOR or _stated_size(content) == len(content)
    if not is_whole:
        raise ValueError("it ends too soon")


def _stated_size(content: mmap.mmap) -> int | None:
    """Where the last section of a file of Stata 8 to 12 ends, by the lengths that the file states."""
    byte_order = ">" if content[1] == 1 else "<"
    try:
        variables, rows = struct.unpack_from(f"{byte_order}HI", content, 4)
        types = content[_OLD_STATA_HEADER : _OLD_STATA_HEADER + variables]
        offset = _OLD_STATA_HEADER + variables * _OLD_STATA_DESCRIPTOR[content[0]] + 2  # A last sort key.
        kind = None
        while kind != 0:  # The expansion fields, of which the last is of kind 0.
            kind, length = struct.unpack_from(f"{byte_order}BI", content, offset)
            offset += struct.calcsize("<BI") + length
        offset += rows * sum(_OLD_STATA_WIDTHS.get(each, each) for each in types)
        while offset < len(content):
            [length] = struct.unpack_from(f"{byte_order}I", content, offset)
            offset += _OLD_STATA_LABEL_HEADER + length
    except struct.error:
        return None
    return offset

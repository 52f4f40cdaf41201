"""The register of many audits as a page or a workbook."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from reportgen.rendering.environment import Templates
from reportgen.rendering.html import with_policy
from reportgen.rendering.outputs import write_all
from reportgen.rendering.recognition import REGISTER_MARK, with_register_digest
from reportgen.wording import register as wording
from reportgen.wording.register import Register

REGISTER_FORMATS = (".html", ".xlsx")
_MARK_WITHIN = 2_000  # Bytes from the start.


def save_register(register: Register, paths: Sequence[Path]) -> None:
    """Writes each path in the format that its extension names: all of them whole, or none."""
    contents = {}
    for path in paths:
        contents[path] = _page(register, path) if path.suffix.lower() == ".html" else _workbook(register)
    write_all(contents)


def is_register(path: Path) -> bool:
    """Whether the file is a register's page, which is no report and no fault."""
    if path.suffix.lower() != ".html" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return REGISTER_MARK.search(file.read(_MARK_WITHIN).decode(errors="replace")) is not None


def _page(register: Register, path: Path) -> bytes:
    def address(file: Path) -> str:
        """From the page to a report, so that the links hold when the two are moved together."""
        target, start = (register.folder / file).resolve(), path.parent.resolve()
        if target.anchor != start.anchor:  # Another drive.
            return target.as_uri()
        return quote(os.fsencode(Path(os.path.relpath(target, start)).as_posix()))

    html = Templates().render(
        "register.html.j2",
        register=register,
        title=wording.TITLE,
        headings=wording.HEADINGS,
        note=wording.NOTE,
        file_name=wording.file_name,
        address=address,
    )
    return with_register_digest(with_policy(html)).encode()


def _workbook(register: Register) -> bytes:
    from reportgen.rendering.workbook import workbook_of

    return workbook_of(wording.sheets(register), wording.TITLE, datetime.now(UTC).isoformat())

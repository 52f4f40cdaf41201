"""Writes reports by their extension: all of them whole, or none at all."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import ReportgenError
from reportgen.rendering.printer import Printer, print_here
from reportgen.wording.printable import printable_text

if TYPE_CHECKING:
    from reportgen.record import Record

FORMATS = (".pdf", ".html", ".json", ".md", ".eml")


def output_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Refuses a path that cannot be written, before any work is done."""
    checked = []
    for given in paths:
        if not isinstance(given, str | os.PathLike) or "\0" in str(given):
            raise ReportgenError(f"{given!r} is not a path. Give each output as its own path.")
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on "~$name")
        try:
            if path.suffix.lower() not in FORMATS:
                raise ReportgenError(
                    f"Cannot tell the format of '{path}'. End its name in one of: {', '.join(FORMATS)}."
                )
            if path.is_dir() or not path.parent.is_dir():
                problem = "it is a folder" if path.is_dir() else f"the folder {path.parent} does not exist"
                raise ReportgenError(f"Cannot write {path}: {problem}. Choose another path.")
        except OSError as error:
            raise _unwritable(path, error) from error
        checked.append(path)
    return list(dict.fromkeys(checked))


def save(
    record: "Record",
    paths: Sequence[Path],
    folder: Path | None,
    data: bytes | None,
    printer: Printer = print_here,
) -> None:
    """`folder` holds templates that override the shipped ones."""
    if all(path.suffix.lower() == ".json" for path in paths):  # Jinja and matplotlib need not even load.
        return write_all(dict.fromkeys(paths, record.to_json()))
    from reportgen.rendering.environment import Templates
    from reportgen.rendering.html import render_html
    from reportgen.rendering.messages import render_email, render_markdown
    from reportgen.rendering.pdf import render_pdf

    templates = Templates(folder)
    pdf = cache(lambda: render_pdf(record, templates, data, printer))
    renderers = {
        ".pdf": lambda path: pdf(),
        ".html": lambda path: render_html(record, templates, data),
        ".json": lambda path: record.to_json(),
        ".md": lambda path: render_markdown(record, templates),
        ".eml": lambda path: render_email(record, templates, pdf(), printable_text(path.stem) + ".pdf"),
    }
    return write_all({path: renderers[path.suffix.lower()](path) for path in paths})


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Each file is written beside its target, and moved into place only when all have been written."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            drafts[path] = draft = path.with_name(f".reportgen-{secrets.token_hex(6)}.tmp")
            with draft.open("xb") as file:
                if path.is_file():  # A report that was private stays private.
                    draft.chmod(path.stat().st_mode & 0o777)
                file.write(content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> ReportgenError:
    close = "Close it if it is open, or choose" if isinstance(error, PermissionError) else "Choose"
    return ReportgenError(f"Cannot write {path}: {error.strerror}. {close} another path.")

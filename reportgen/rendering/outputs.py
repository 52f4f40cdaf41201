"""Writes reports by their extension: all of them whole, or none at all."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import ReportgenError
from reportgen.paths import expand_home, file_hash, paths_among
from reportgen.wording.printable import printable_text

if TYPE_CHECKING:
    from reportgen.record import Record

FORMATS = (".pdf", ".html", ".json", ".md", ".eml", ".docx", ".xlsx")
FORMATS_WITH_PDF = (".pdf", ".eml")
FORMATS_WITH_DATA = (".pdf", ".html", ".eml")  # These carry the data, when data are embedded.
_PERMISSION_BITS = 0o777


def output_paths(
    outputs: Iterable[object],
    inputs: Collection[object] = (),
    *,
    input_hashes: Collection[str] = (),
    only_ours: str | None = None,
    formats: Sequence[str] = FORMATS,
) -> list[Path]:
    """The outputs as paths, each once. Every writer passes this guard before any work is done.

    It refuses a path that cannot be written, and one that holds an input: by its path or, for a stored audit
    that knows no paths, by its bytes. `only_ours` names a writer that may replace nothing but what reportgen
    wrote and nobody has touched.
    """
    paths = []
    for output in outputs:
        if not isinstance(output, str | os.PathLike) or "\0" in str(output):
            raise ReportgenError(f"{output!r} is not a path. Give each output as its own path.")
        path = expand_home(output)
        try:
            _check_writable(path, formats)
            if path.exists():
                _check_replaceable(path, paths_among(inputs), input_hashes, only_ours)
        except OSError as error:
            raise _unwritable(path, error) from error
        if path not in paths:
            paths.append(path)
    return paths


def of_format(paths: Iterable[Path], formats: Sequence[str]) -> list[Path]:
    """The paths that end in one of these extensions."""
    return [path for path in paths if path.suffix.lower() in formats]


def save(record: "Record", paths: Sequence[Path], templates_folder: Path | None, data: bytes | None) -> None:
    """Writes a report to each path. `data` are embedded in the formats that can carry them."""
    if all(path.suffix.lower() == ".json" for path in paths):  # Jinja need not even load.
        write_all(dict.fromkeys(paths, record.to_json()))
        return
    from reportgen.rendering.environment import Templates
    from reportgen.rendering.html import render_html

    templates = Templates(templates_folder)
    pdf = b""
    if of_format(paths, FORMATS_WITH_PDF):
        from reportgen.rendering.pdf import render_pdf

        pdf = render_pdf(record, templates, data)
    contents = {}
    for path in paths:
        match path.suffix.lower():
            case ".pdf":
                contents[path] = pdf
            case ".html":
                contents[path] = render_html(record, templates, data)
            case ".json":
                contents[path] = record.to_json()
            case ".md":
                from reportgen.rendering.messages import render_markdown

                contents[path] = render_markdown(record, templates)
            case ".eml":
                from reportgen.rendering.messages import render_email

                pdf_name = f"{printable_text(path.stem)}.pdf"
                contents[path] = render_email(record, templates, pdf, pdf_name, data is not None)
            case ".docx":
                from reportgen.rendering.word import render_word

                contents[path] = render_word(record, templates)
            case ".xlsx":
                from reportgen.rendering.workbook import render_workbook

                contents[path] = render_workbook(record, templates.catalogue)
    write_all(contents)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Each file is written beside its target, and moved into place only when all have been written."""
    drafts = {path: path.with_name(f".reportgen-{secrets.token_hex(6)}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                if path.is_file():
                    # Windows cannot replace a file that is open. Renaming it to itself shows that now,
                    # before any other report has been replaced.
                    path.replace(path)
                    draft.chmod(path.stat().st_mode & _PERMISSION_BITS)  # A private report stays private.
                file.write(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def _check_writable(path: Path, formats: Sequence[str]) -> None:
    if path.suffix.lower() not in formats:
        raise ReportgenError(
            f"Cannot tell the format of '{path}'. End its name in one of: {', '.join(formats)}."
        )
    if path.is_dir():
        raise ReportgenError(f"Cannot write {path}: it is a folder. Choose another path.")
    if not path.parent.is_dir():
        raise ReportgenError(
            f"Cannot write {path}: the folder {path.parent} does not exist. Choose another path."
        )
    if path.exists() and not os.access(path, os.W_OK):
        raise ReportgenError(f"Cannot write {path}: it is read-only. Remove it, or choose another path.")


def _check_replaceable(
    path: Path, inputs: Sequence[Path], input_hashes: Collection[str], only_ours: str | None
) -> None:
    is_named = any(os.path.exists(each) and path.samefile(each) for each in inputs)  # noqa: PTH110 (never raises)
    if is_named or (input_hashes and path.is_file() and file_hash(path) in input_hashes):
        raise ReportgenError(
            f"{path} is one of the audit's inputs, and would be overwritten. Choose another name."
        )
    if only_ours:
        from reportgen.rendering.recognition import is_untouched

        if not is_untouched(path):
            raise ReportgenError(
                f"{only_ours} would replace {path}, which reportgen did not write, or which has been changed"
                " since. Choose another name, or remove the file."
            )


def _unwritable(path: Path, error: OSError) -> ReportgenError:
    advice = "Close it if it is open, or choose" if isinstance(error, PermissionError) else "Choose"
    return ReportgenError(f"Cannot write {path}: {error.strerror}. {advice} another path.")

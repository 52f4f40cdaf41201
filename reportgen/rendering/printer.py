"""Turns HTML into a sealed PDF/A file with WeasyPrint. This module imports nothing heavy until it prints."""

import contextlib
import io
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from types import ModuleType
from typing import TYPE_CHECKING

from reportgen.errors import ReportgenError
from reportgen.rendering.seal import (
    BLANK,
    DATA_NAME,
    PDF_KEY,
    RECORD_NAME,
    Seal,
    chart_renderer_name,
    digest,
    pdf_digest,
)
from reportgen.resources import FONT_FAMILY, FONT_WEIGHTS, font_file
from reportgen.tuning import stop_collecting

if TYPE_CHECKING:
    import weasyprint

_PDF_OPTIONS = {"pdf_variant": "pdf/a-3a", "pdf_tags": True}
_END_OF_DECISION = "end-of-decision"  # The id of the last thing on page one.
_SIGN_OFF = "sign-off"
_POINTS_PER_PIXEL = 0.75
_INSTALL_PANGO = {
    "darwin": "brew install pango, then set DYLD_FALLBACK_LIBRARY_PATH to $(brew --prefix)/lib",
    "win32": (
        "install MSYS2, run pacman -S mingw-w64-x86_64-pango, and set WEASYPRINT_DLL_DIRECTORIES to its"
        " mingw64\\bin"
    ),
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "fedora": "sudo dnf install pango",
    "alpine": "apk add pango harfbuzz-subset",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install pango",
}
_weasyprint_lock = threading.Lock()  # WeasyPrint is not safe to run in several threads at once.


@dataclass(frozen=True)
class PrintJob:
    """A page to print, with the record and any data that the PDF is to carry."""

    html: str
    created: datetime
    record: bytes
    data: bytes | None
    custom_templates: bool


@dataclass(frozen=True)
class Printed:
    """A job's PDF, the characters that no font could draw, and whether the decision needs a second page."""

    pdf: bytes
    missing_glyphs: frozenset[str]
    decision_runs_over: bool


def print_here(job: PrintJob) -> Printed:
    """Prints a job in this process."""
    with laid_out(job.html) as document:
        pdf = _sealed_pdf(document, job)
        missing = frozenset(chr(code) for font in document.fonts.values() for code in font.missing)
        runs_over = any(_END_OF_DECISION in page.anchors for page in document.pages[1:])
        return Printed(pdf, missing, runs_over)


def renderer_name() -> str:
    """The versions of the libraries that draw the charts, and decide where lines and pages break."""
    weasyprint = _import_weasyprint()
    pango = weasyprint.text.ffi.pango.pango_version()
    return f"WeasyPrint {weasyprint.__version__}, Pango {pango}, {chart_renderer_name()}"


@contextlib.contextmanager
def laid_out(html: str) -> Iterator["weasyprint.Document"]:
    """The page laid out in the shipped font. The document can be written only inside the block."""
    font_faces = "".join(
        f'@font-face {{ font-family: "{FONT_FAMILY}"; font-weight: {weight};'
        f' src: url("{font_file(weight, "ttf").as_uri()}") }}'
        for weight in FONT_WEIGHTS
    )
    with _weasyprint_lock:
        weasyprint = _import_weasyprint()
        fonts = weasyprint.text.fonts.FontConfiguration()
        try:
            stylesheet = weasyprint.CSS(string=font_faces, font_config=fonts)
            # Only what the page itself carries is loaded: a template can read no file and reach no host.
            page = weasyprint.HTML(string=html, url_fetcher=weasyprint.URLFetcher(allowed_protocols={"data"}))
            yield page.render(font_config=fonts, stylesheets=[stylesheet], **_PDF_OPTIONS)
        finally:
            # This removes WeasyPrint's temporary copy of the fonts. Left to the garbage collector, it
            # would never run in a worker process.
            fonts.__del__()


def _sealed_pdf(document: "weasyprint.Document", job: PrintJob) -> bytes:
    """The seal holds a digest of the finished pages, so it is written blank and filled in afterwards."""
    import pydyf
    import pypdf

    def seal(pages_digest: str) -> bytes:
        # With a font of this machine's, the pages cannot be drawn again elsewhere.
        only_shipped_font = all(font.family == FONT_FAMILY for font in document.fonts.values())
        renderer = renderer_name() if only_shipped_font else ""
        carried = digest(job.record + (job.data or b""))
        return (
            Seal(pages_digest, carried, job.custom_templates, renderer, sign_off=_sign_off(document))
            .text()
            .encode()
        )

    def add_blank_seal(_: "weasyprint.Document", pdf: pydyf.PDF) -> None:
        stream = pydyf.Stream([seal(BLANK)])  # Not compressed, so that it can be found again.
        pdf.add_object(stream)
        pdf.catalog[PDF_KEY] = stream.reference

    document.metadata.attachments = []  # A template may attach nothing.
    attachments = [_attachment(RECORD_NAME, job.record, "The record of this audit", job.created)]
    if job.data is not None:
        attachments.append(_attachment(DATA_NAME, job.data, "The audited columns", job.created))
    pdf = document.write_pdf(finisher=add_blank_seal, attachments=attachments, **_PDF_OPTIONS)
    return pdf.replace(seal(BLANK), seal(pdf_digest(pypdf.PdfReader(io.BytesIO(pdf)))))


def _sign_off(document: "weasyprint.Document") -> tuple[int, ...]:
    """Where the table for signatures is, as a seal holds it."""
    for number, page in enumerate(document.pages, start=1):
        if _SIGN_OFF in page.anchors:
            left, top, right, bottom = page.anchors[_SIGN_OFF]
            box = (left, page.height - bottom, right, page.height - top)
            return (number, *(round(each * _POINTS_PER_PIXEL) for each in box))
    return ()


def _attachment(name: str, content: bytes, description: str, created: datetime) -> "weasyprint.Attachment":
    return _import_weasyprint().Attachment(
        file_obj=io.BytesIO(content),
        name=name,
        description=description,
        created=created,
        modified=created,
        relationship="Data",
    )


def _import_weasyprint() -> ModuleType:
    try:
        import weasyprint
    except OSError as error:
        raise ReportgenError(
            f"A PDF needs the Pango library, which was not found. To get it: {_how_to_install_pango()}."
            " With conda, install pango from conda-forge. HTML, Word, Excel and JSON work without it."
        ) from error
    return weasyprint


def _how_to_install_pango() -> str:
    import platform

    systems = [sys.platform]
    with contextlib.suppress(OSError):  # Only Linux has such a file.
        release = platform.freedesktop_os_release()
        systems += [release["ID"], *release.get("ID_LIKE", "").split()]
    for system in systems:
        if system in _INSTALL_PANGO:
            return _INSTALL_PANGO[system]
    return "install your system's pango package"


# Prints PDFs in a second process, which loads WeasyPrint while the audit runs.
#
# Importing WeasyPrint takes about as long as a small audit, so the command line starts that process first. A
# Python caller prints in its own process.

_WARM_UP = PrintJob("<html lang=en><title>.</title><p>warm <b>up</b>", datetime.min, b"", None, False)
_printer: ContextVar[Callable[[PrintJob], Printed]] = ContextVar("printer", default=print_here)


def print_job(job: PrintJob) -> Printed:
    """Prints in the printer process if one is running, and otherwise here."""
    return _printer.get()(job)


@contextmanager
def printer_process() -> Iterator[None]:
    """Starts the process, and sends it every job that is printed inside the block."""
    # This keeps the working folder, which may be someone else's package, off the process's import path.
    os.environ["PYTHONSAFEPATH"] = "1"
    # A fork server listens on a socket in the temporary folder, and fails if that has a long path.
    method = multiprocessing.get_start_method()
    context = multiprocessing.get_context("spawn" if method == "forkserver" else method)
    # The process is killed, and cannot tidy up. So its temporary files go in a folder that is ours.
    with (
        tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True) as scratch,
        ProcessPoolExecutor(1, context, initializer=_prepare, initargs=(scratch,)) as executor,
    ):

        def print_there(job: PrintJob) -> Printed:
            try:
                warm_up.result()
                printed = executor.submit(print_here, job).result()
            except BrokenExecutor as error:
                raise ReportgenError(
                    "The PDF could not be drawn: its process ended early. Try HTML instead."
                ) from error
            return printed

        token = _printer.set(print_there)
        try:
            warm_up = executor.submit(print_here, _WARM_UP)
            yield
        finally:
            _printer.reset(token)
            # After an error or Ctrl-C, the executor would wait for the job in hand.
            for process in multiprocessing.active_children():
                process.kill()


def _prepare(scratch: str) -> None:
    """Runs first in the printer process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends this process.
    tempfile.tempdir = scratch
    sys.stdout = io.StringIO()  # WeasyPrint prints advice of its own when Pango is missing.
    stop_collecting()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Without this, the process would wait for ever once its parent had been killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

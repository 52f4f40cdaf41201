"""Turns HTML into PDF/A with WeasyPrint, here or in a process started ahead of time.

Importing WeasyPrint takes about as long as a small audit, so the command line starts that process
first. This module imports nothing heavy.
"""

import contextlib
import gc
import io
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.resources import FONT_FAMILY, FONT_WEIGHTS, PACKAGE, font_file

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


@dataclass(frozen=True)
class PrintJob:
    html: str
    created: datetime
    record: bytes
    data: bytes | None
    custom_templates: bool
    only_count_pages: bool = False


@dataclass(frozen=True)
class Printed:
    pdf: bytes
    pages: int
    missing_glyphs: frozenset[str]


Printer = Callable[[PrintJob], Printed]


def pango_advice() -> str:
    import platform

    systems = [sys.platform]
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        systems += [release["ID"], *release.get("ID_LIKE", "").split()]
    how = next(
        (_INSTALL_PANGO[name] for name in systems if name in _INSTALL_PANGO),
        "install your system's pango package",
    )
    return (
        f"A PDF needs the Pango library, which was not found. To get it: {how}. HTML and JSON work"
        " without it."
    )


@cache
def _engine() -> tuple[Any, Any, Any]:
    """WeasyPrint, and the shipped fonts as a configuration and a style sheet."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # It prints its own advice when Pango is missing.
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
    except OSError as error:
        raise ReportgenError(pango_advice()) from error
    fonts = FontConfiguration()
    faces = "".join(
        f'@font-face {{ font-family: "{FONT_FAMILY}"; font-weight: {weight}; src:'
        f' url("{font_file(weight, "ttf").as_uri()}") }}'
        for weight in FONT_WEIGHTS
    )
    return weasyprint, fonts, weasyprint.CSS(string=faces, font_config=fonts)


def renderer_name() -> str:
    """What decides where lines and pages break."""
    weasyprint = _engine()[0]
    return f"WeasyPrint {weasyprint.__version__}, Pango {weasyprint.text.ffi.pango.pango_version()}"


def print_here(job: PrintJob) -> Printed:
    import pydyf
    import pypdf

    from reportgen.rendering.seal import BLANK, DATA_NAME, PDF_KEY, RECORD_NAME, Seal, digest, pdf_digest

    weasyprint, fonts, faces = _engine()
    # Only what the page itself carries is loaded: a template can read no file and reach no host.
    html = weasyprint.HTML(string=job.html, url_fetcher=weasyprint.URLFetcher(allowed_protocols={"data"}))
    options = {"pdf_variant": "pdf/a-3a", "pdf_tags": True, "stylesheets": [faces]}
    document = html.render(font_config=fonts, **options)
    if job.only_count_pages:
        return Printed(b"", len(document.pages), frozenset())
    document.metadata.attachments = []
    files = {
        RECORD_NAME: (job.record, "The record of this audit"),
        DATA_NAME: (job.data, "The audited columns"),
    }
    attachments = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(content),
            name=name,
            description=about,
            created=job.created,
            modified=job.created,
            relationship="Data",
        )
        for name, (content, about) in files.items()
        if content is not None
    ]
    blank = b""

    def add_seal(document: Any, pdf: Any) -> None:
        nonlocal blank
        own_fonts = all(font.family == FONT_FAMILY for font in document.fonts.values())
        blank = (
            Seal(
                BLANK,
                digest(job.record + (job.data or b"")),
                job.custom_templates,
                renderer_name() * own_fonts,
            )
            .text()
            .encode()
        )
        pdf.add_object(stream := pydyf.Stream([blank]))  # Not compressed, so the digest can be filled in.
        pdf.catalog[PDF_KEY] = stream.reference

    pdf = document.write_pdf(finisher=add_seal, attachments=attachments, **options)
    pages = pdf_digest(pypdf.PdfReader(io.BytesIO(pdf)))
    missing = frozenset(chr(code) for font in document.fonts.values() for code in font.missing)
    return Printed(
        pdf.replace(blank, blank.replace(BLANK.encode(), pages.encode(), 1)), len(document.pages), missing
    )


@contextlib.contextmanager
def printer_process() -> Iterator[Printer]:
    # -P keeps the working folder, which may be someone else's handover package, off the import path.
    start = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); from {__name__} import serve; serve()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", start],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    requests, replies = process.stdin, process.stdout
    assert requests and replies

    def ask(job: PrintJob) -> Printed:
        try:
            pickle.dump(job, requests)
            requests.flush()
            reply = pickle.load(replies)
        except (EOFError, BrokenPipeError) as error:
            raise ReportgenError(
                "The PDF could not be drawn: its process ended early. Try HTML instead."
            ) from error
        if isinstance(reply, ReportgenError):
            raise reply
        return reply

    try:
        yield ask
    finally:
        process.kill()
        with contextlib.suppress(BrokenPipeError), process:
            pass


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends this process.
    gc.disable()  # The process is short-lived, and layout makes millions of small objects.
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with contextlib.suppress(ReportgenError):
        print_here(
            PrintJob("<html lang=en><title>.</title><p>warm <b>up</b>", datetime.min, b"", None, False)
        )
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            try:
                reply: Printed | ReportgenError = print_here(job)
            except ReportgenError as error:
                reply = error
            pickle.dump(reply, replies)
            replies.flush()
            gc.collect()

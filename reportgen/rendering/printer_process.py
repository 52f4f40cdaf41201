"""Prints PDFs in a second process, which loads WeasyPrint while the audit runs.

Importing WeasyPrint takes about as long as a small audit, so the command line starts that process
first. A Python caller prints in its own process.
"""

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
from datetime import datetime

from reportgen.errors import ReportgenError
from reportgen.rendering.printer import Printed, PrintJob, print_here
from reportgen.tuning import stop_collecting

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

"""What a command shows and leaves behind it: its progress, its text and its exit status."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TextIO

from reportgen import progress

# What a command leaves behind it: its text, and its exit status.

_CLOSED_PIPE_ERRORS = (errno.EPIPE, errno.EINVAL)  # Windows gives the second.


class ExitStatus(IntEnum):
    """What the shell is told."""

    DONE = 0
    FAILED = 1  # The gate failed, or verify found a difference.
    BAD_INPUT = 2  # Also when verify could not compare everything.
    INTERNAL_ERROR = 70
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def show(text: str) -> None:
    """Prints a result. Not every terminal has a true minus, and a sign must never be lost."""
    _write(text.replace("−", "-").replace("’", "'"), sys.stdout)


def show_error(text: str) -> None:
    """Prints to standard error, if that can be done."""
    with contextlib.suppress(OSError):
        _write(text, sys.stderr)


def _write(text: str, stream: TextIO | None) -> None:
    """A reader that has gone, as `head` does, is no error, and leaves the exit status as it would be."""
    if stream is None:  # The program was started without this stream.
        return
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # Python would flush the stream again at exit, fail again, and change the status.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if error.errno not in _CLOSED_PIPE_ERRORS:
            raise


# Shows the progress of long work on a terminal.

QUIET_SECONDS = 1.5  # A shorter run shows no progress, and does not pay for loading the bar.


def progress_on_terminal() -> AbstractContextManager[None]:
    """Inside the block, each stage has a bar on standard error, if that is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        return nullcontext()
    return progress.shown_by(partial(_bar, quiet_until=time.monotonic() + QUIET_SECONDS))


@contextmanager
def _bar(label: str, total: float | None, quiet_until: float) -> Iterator[progress.Advance]:
    done = 0.0
    bar = None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and time.monotonic() >= quiet_until:
            from rich.console import Console
            from rich.progress import Progress

            bar = cleanup.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(label, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as cleanup:
        advance(0)
        yield advance

"""What a command leaves behind it: its text, and its exit status."""

import contextlib
import errno
import os
import sys
from enum import IntEnum
from pathlib import Path
from typing import TextIO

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

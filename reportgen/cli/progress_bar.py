"""Shows the progress of long work on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial

from reportgen import progress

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

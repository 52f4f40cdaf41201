"""Progress of long work. Stages report here, and the command line decides whether anyone sees it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]  # Takes the amount of work that has just been done.
Display = Callable[[str, float | None], AbstractContextManager[Advance]]  # Takes what `stage` takes.


def _silent(label: str, total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


_display: ContextVar[Display] = ContextVar("progress_display", default=_silent)


def stage(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A block of work. It yields a function that advances it towards `total`, which may be unknown."""
    return _display.get()(label, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Inside the block, every stage is shown by this display."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)

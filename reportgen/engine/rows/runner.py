"""Where the parts of a pass are worked on: by default, this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import numpy as np

from reportgen.inputs.tables.base import Part
from reportgen.inputs.tables.limits import MOST_THREADS
from reportgen.tuning import one_blas_thread

T = TypeVar("T")
SHORTEST_LINE = 1_024  # NumPy copies lines much shorter than its buffer, which takes three times as long.


class Runner(Protocol):
    def map(self, work: Callable[[Any, Any], T], parts: Sequence[Part], extras: Sequence[Any]) -> Iterator[T]:
        """work(part's columns, its extra) for each part, in order."""


def run_part(work: Callable[..., T], *arguments: Any) -> T:
    with np.errstate(all="ignore"):  # Passes look for NaN and infinity themselves.
        np.setbufsize(SHORTEST_LINE)  # Leaving the errstate undoes this too.
        return work(*arguments)


class Threads:
    """Works on a few parts at a time, each on one core."""

    def map(self, work: Callable[[Any, Any], T], parts: Sequence[Part], extras: Sequence[Any]) -> Iterator[T]:
        return on_all_cores(lambda part, extra: work(part.load(), extra), parts, extras)


def on_all_cores(work: Callable[..., T], *arguments: Sequence[Any]) -> Iterator[T]:
    """As the built-in `map`, with each call on one of this machine's cores."""
    calls = list(zip(*arguments, strict=True))
    threads = min(len(calls), _cores(), MOST_THREADS)
    if threads < 2:
        yield from (run_part(work, *call) for call in calls)
        return
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        under_way: deque[Future[T]] = deque()
        for call in calls:
            under_way.append(pool.submit(run_part, work, *call))
            if len(under_way) > 2 * threads:  # One slow call then leaves no thread idle.
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

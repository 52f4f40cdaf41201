"""The same passes on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from reportgen.engine.rows.runner import Runner, Threads, run_part
from reportgen.errors import ReportgenError
from reportgen.inputs.tables.base import Part

T = TypeVar("T")
CONNECT_SECONDS = 10


@contextmanager
def runner_for(scheduler: str | None, dask_frame: bool) -> Iterator[Runner]:
    """The cluster at `scheduler`; for a Dask frame, the current client's; else this machine."""
    if scheduler is None and not dask_frame:
        yield Threads()
        return
    try:
        from distributed import Client, default_client
    except ImportError as error:
        raise ReportgenError("A cluster needs Dask: pip install 'dask[dataframe,distributed]'") from error
    if scheduler is None:
        try:
            runner: Runner = Cluster(default_client())
        except ValueError:
            runner = Threads()
        yield runner
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ReportgenError(
            f"No Dask scheduler answers at '{scheduler}'. Check the address, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield Cluster(client)


class Cluster:
    """Each part is a task rather than scattered data, so the scheduler can remake what a worker loses."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._loaded: dict[int, tuple[Part, Any]] = {}

    def map(self, work: Callable[[Any, Any], T], parts: Sequence[Part], extras: Sequence[Any]) -> Iterator[T]:
        ahead = 4 * max(1, sum(self._client.nthreads().values()))
        under_way: deque[Any] = deque()
        for part, extra in zip(parts, extras, strict=True):
            under_way.append(self._client.submit(run_part, work, self._columns(part), extra, pure=False))
            if len(under_way) > ahead:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()

    def _columns(self, part: Part) -> Any:
        if id(part) not in self._loaded:
            delayed = getattr(part, "delayed", None)
            if delayed is None:
                future = self._client.submit(_load, part, pure=False)
            else:
                future = self._client.compute(delayed)
            self._loaded[id(part)] = (part, future)
        return self._loaded[id(part)][1]


def _load(part: Part) -> Any:
    return part.load()

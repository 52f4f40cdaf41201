"""All tuning of the process itself: the garbage collector, the allocator and BLAS's threads.

Each gain was measured on two cores, as a share of a whole run of the command.
"""

import gc
import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def tune_for_one_run() -> None:
    """For a process that is our own. It must come before NumPy is imported."""
    # Imports make many objects, and collecting among them is wasted time: 3% of a small run.
    gc.set_threshold(200_000, 20, 100)
    # Idle OpenBLAS threads spin for a tenth of a second, on cores that other work needs: 8% of a small PDF.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def stop_collecting() -> None:
    """For a process that is about to end, or that only prints: 7% of a small PDF."""
    gc.freeze()
    gc.disable()


@cache
def keep_freed_memory() -> None:
    """Once it has freed one large array, glibc reuses memory up to that size instead of asking again.

    Otherwise each block of text and each temporary is mapped afresh: 5% of a million rows.
    """
    import numpy as np

    np.empty(30 * 2**20, np.uint8)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For while our own threads have the cores: a million rows take eight times as long without it."""
    limited: AbstractContextManager[Any] = _thread_pools().limit(limits=1)
    return limited


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

"""Many small matrix problems: one BLAS thread each, and a pool of threads across them."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
WORKERS = min(_CORES or 1, 8)

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def spread(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """`map` across the cores, in order."""
    with one_blas_thread(), ThreadPoolExecutor(WORKERS) as pool:
        yield from pool.map(work, tasks)


def chunks(count: int, most: int) -> list[slice]:
    """Split `range(count)` into near-equal slices of at most `most`."""
    parts = -(-count // max(1, most))
    return [slice(count * n // parts, count * (n + 1) // parts) for n in range(parts)]


def shares(count: int) -> list[slice]:
    """Split `range(count)` among the workers."""
    return chunks(count, -(-count // WORKERS))

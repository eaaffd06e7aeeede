"""Running blocks of work side by side and in order, with a bar for their progress."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from threading import Lock
from typing import TypeVar

import numpy  # noqa: F401  (loads the BLAS that ThreadpoolController looks for)
from threadpoolctl import ThreadpoolController

from browsegraph.core import errors
from browsegraph.core.limits import LIMITS, Limits
from browsegraph.core.options import option

PATIENCE = 0.7  # A progress bar is shown after this many seconds.

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where the work runs. None of this changes a result."""

    section = "running"
    jobs: int | None = option("Threads. The result is the same.  [default: all cores]", "N")
    executor: Executor | None = option("Read with this executor: a task per file, or per block.")
    scheduler: str | None = option(
        "Read the shards on the Dask cluster at this address.", "ADDRESS", section="rare"
    )
    progress: bool = option("Show a progress bar on standard error.", default=False)
    limit: Mapping[str, int] | None = option(
        f"Change a size limit: {', '.join(LIMITS)}.", "NAME=N", repeats=True, section="rare"
    )

    def __post_init__(self) -> None:
        errors.check_range("--jobs", self.jobs, 1)
        errors.refuse_if(
            self.executor and self.scheduler, "Give an executor or a scheduler, not both."
        )
        Limits(self.limit or {})

    def local(self) -> "RunOptions":
        """These options without the caller's executor, which may be closed or may not pickle."""
        return replace(self, executor=None)

    @property
    def limits(self) -> Limits:
        return Limits(self.limit or {})

    @property
    def threads(self) -> int:
        if self.jobs:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):  # a container may allow only some of the cores
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


@cache
def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system unless it has seen a larger one freed.

    Every chunk would then fault its pages in afresh, which costs a quarter of the time.
    """
    bytes(30_000_000)  # never touched, so never resident


_lock = Lock()
_holders = 0  # This many callers are inside `one_blas_thread`.
_blas_limit = ExitStack()
_blas = cache(ThreadpoolController)  # it searches the loaded libraries, which takes a while


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would compete with ours, and would tie rounding to the core count."""
    global _holders
    with _lock:
        if not _holders:
            _blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _blas_limit.close()


def in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """This is `map` on threads. Only a few items are in flight, so memory stays constant."""
    _keep_freed_memory()
    with one_blas_thread(), ExitStack() as stack:
        is_single_item = isinstance(items, list) and len(items) < 2
        if executor is None and (threads == 1 or is_single_item):
            yield from map(work, items)
            return
        pool = executor or ThreadPoolExecutor(threads)
        if executor is None:
            stack.callback(pool.shutdown, wait=False)  # Ctrl-C must not wait for a long block
        pending: deque[Future[Result]] = deque()
        stack.callback(lambda: [future.cancel() for future in pending])
        for future in _submitted(pool, work, items):
            pending.append(future)
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _submitted(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Future[Result]]:
    try:
        for item in items:
            yield pool.submit(work, item)
    except Exception as error:
        # The error waits its turn, so that the file's first fault is reported whatever --jobs is.
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


@contextmanager
def progress_bar(
    shown: bool, total: int | None, unit: str = "B", doing: str = "Reading"
) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances a bar on standard error.

    tqdm can wait before it shows a bar too, but must then be imported even for quick work.
    """
    started = time.monotonic()
    done = 0
    bar = None

    def advance(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif shown and time.monotonic() - started > PATIENCE:
            from tqdm import tqdm

            bar = stack.enter_context(
                tqdm(
                    desc=doing,
                    total=total,
                    initial=done,
                    unit=unit,
                    unit_scale=unit == "B",
                    leave=False,
                )
            )

    with ExitStack() as stack:
        yield advance

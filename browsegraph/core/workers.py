"""Running blocks of work side by side and in order: on threads, or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy  # noqa: F401  (loads the BLAS that ThreadpoolController looks for)
from threadpoolctl import ThreadpoolController

from browsegraph import __version__
from browsegraph.core import errors
from browsegraph.core.errors import LIMITS, BrowsegraphError, Limits, listed, notice
from browsegraph.core.options import option

PATIENCE = 0.7  # seconds before a progress bar is shown
CONNECT_SECONDS = 5
POLL_SECONDS = 1.0
RETURN_SECONDS = 60  # for a lost worker to be started again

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
        """On this process's own threads, since the caller's executor may close or not pickle."""
        return replace(self, executor=None)

    @property
    def limits(self) -> Limits:
        return Limits(self.limit or {})

    @property
    def threads(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or cores or 1


@cache
def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system unless it has seen a larger one freed.

    Every chunk would then fault its pages in afresh, which costs a quarter of the time.
    """
    bytes(30_000_000)  # never touched, so never resident


_lock, _holders, _blas_limit = Lock(), 0, ExitStack()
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
    """`map`, with only a few items in flight so that memory stays constant."""
    _keep_freed_memory()
    with one_blas_thread(), ExitStack() as stack:
        if executor is None and (threads == 1 or (isinstance(items, list) and len(items) < 2)):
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
        # Queued, so that the first fault in the file is the one reported, whatever --jobs is.
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


@contextmanager
def progress_bar(
    shown: bool, total: int | None, unit: str = "B", doing: str = "Reading"
) -> Iterator[Callable[[int], None]]:
    """On standard error. tqdm's own `delay` would import it for work that is over at once."""
    started, done, bar = time.monotonic(), 0, None

    def advance(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif shown and time.monotonic() - started > PATIENCE:
            from tqdm import tqdm

            units = {"unit": unit, "unit_scale": unit == "B"}
            bar = stack.enter_context(tqdm(None, doing, total, leave=False, initial=done, **units))

    with ExitStack() as stack:
        yield advance


class _Task(Future[Any]):
    """Dask would wait for ever, and in silence, for a cluster that has lost all its workers."""

    def __init__(self, client: Any, remote: Future[Any]) -> None:
        super().__init__()
        self.client, self.remote = client, remote

    def cancel(self) -> bool:
        return self.remote.cancel()

    def result(self, timeout: float | None = None) -> Any:
        while not wait([self.remote], POLL_SECONDS).done:
            try:
                if not self.client.nthreads():
                    patience = f"{RETURN_SECONDS} seconds"
                    notice(f"The cluster has no workers left. Waiting {patience} for one.")
                    self.client.wait_for_workers(1, timeout=RETURN_SECONDS)
            except TimeoutError:
                raise BrowsegraphError(
                    f"The cluster lost all its workers, and none came back in {RETURN_SECONDS} "
                    "seconds. Check their logs and their memory limit."
                ) from None
            except (OSError, RuntimeError):  # the scheduler has gone too
                raise CancelledError from None
        return self.remote.result()


class _Cluster(Executor):
    def __init__(self, client: Any) -> None:
        self.client, self.executor = client, client.get_executor(pure=False)

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return _Task(self.client, self.executor.submit(work, *arguments, **keywords))


@contextmanager
def cluster_executor(address: str, paths: Sequence[Path]) -> Iterator[tuple[Executor, int]]:
    """The executor and its number of threads, once every worker is seen to have the files."""
    try:
        from distributed import KilledWorker
    except ImportError:
        raise errors.missing_extra("--scheduler", "cluster", "Dask distributed") from None
    try:
        with _connect(address) as client:
            _check_workers(client, address, paths)
            yield _Cluster(client), sum(client.nthreads().values())
    except BrowsegraphError:
        raise
    except Exception as error:
        _check_dask_versions(address)
        if not isinstance(error, KilledWorker | CancelledError):
            raise
        raise BrowsegraphError(
            f"The cluster at {address} could not finish: its workers or scheduler stopped "
            f"({type(error).__name__}). Check their logs and their memory limit."
        ) from None


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        _check_is_scheduler(address)
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise BrowsegraphError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            'printed after "Scheduler at", which is not the dashboard\'s, or leave out --scheduler '
            "to run here."
        ) from None


def _check_is_scheduler(address: str) -> None:
    """A client would wait for ever on a dashboard's port, and fail obscurely on a worker's."""
    if address.startswith(("tls://", "wss://")) and not _connection_arguments()["ssl_context"]:
        raise BrowsegraphError(
            f"{address} needs certificates, and Dask has been given none. Name their files under "
            "distributed.comm.tls in Dask's configuration: ca-file, client.cert and client.key."
        )
    identity = _ask(address, "identity")
    if identity["type"] != "Scheduler":
        raise BrowsegraphError(
            f"{address} is a Dask {identity['type'].lower()}, not the scheduler. Give --scheduler "
            f"{identity.get('scheduler', 'the address that `dask scheduler` printed')}"
        )


def _connection_arguments() -> Any:
    from distributed import Security

    try:
        return Security().get_connection_args("client")
    except OSError as error:
        raise BrowsegraphError(
            f"Dask cannot load its certificates ({error.strerror}). Check the files that its "
            "configuration names under distributed.comm.tls."
        ) from None


def _ask(address: str, question: str) -> Any:
    """The answer of whatever listens there, within a time limit that covers the handshake too."""
    import asyncio

    from distributed import rpc

    async def ask() -> Any:
        connection = rpc(address, timeout=CONNECT_SECONDS, connection_args=_connection_arguments())
        async with connection as server:
            return await asyncio.wait_for(getattr(server, question)(), CONNECT_SECONDS)

    with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
        return thread.submit(asyncio.run, ask()).result()


def _check_dask_versions(address: str) -> None:
    """This is asked only after a failure, since neighbouring versions often work together."""
    import distributed

    try:
        theirs = _ask(address, "versions")["packages"]["distributed"]
    except OSError:
        return
    if theirs != distributed.__version__:
        raise BrowsegraphError(
            f"The scheduler at {address} runs Dask distributed {theirs}, and this computer has "
            f'{distributed.__version__}. Use the same on both: pip install "distributed=={theirs}"'
        ) from None


def _check_workers(client: Any, address: str, paths: Sequence[Path]) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise BrowsegraphError(
            f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
        ) from None
    try:
        answers = client.run(_survey, {str(path): path.stat().st_size for path in paths})
    except (ImportError, AttributeError):  # a worker has no browsegraph, or one without `_survey`
        answers = {"": ("none", [])}
    for worker, (version, unseen) in answers.items():
        if version != __version__:
            raise BrowsegraphError(f"Install browsegraph {__version__} on every worker.")
        if unseen:
            raise BrowsegraphError(
                f"Worker {worker} cannot see {listed(unseen, 3)}. Put the files where every "
                "worker has them under the same path."
            )


def _survey(sizes: dict[str, int]) -> tuple[str, list[str]]:
    """On a worker: its version, and the files that it lacks or has in another size."""
    found = {name: Path(name).stat().st_size for name in sizes if Path(name).is_file()}
    return __version__, [name for name in sizes if found.get(name) != sizes[name]]

"""Running work on a Dask cluster, and saying plainly what is wrong when that cannot be done."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from browsegraph import __version__
from browsegraph.core.errors import BrowsegraphError, missing_extra, notice
from browsegraph.core.text import listed

CONNECT_SECONDS = 5
POLL_SECONDS = 1.0
RETURN_SECONDS = 60  # A lost worker has this long to be started again.


class _Task(Future[Any]):
    """Dask would wait for ever, and in silence, for a cluster that has lost all its workers."""

    def __init__(self, client: Any, remote: Future[Any]) -> None:
        super().__init__()
        self.client = client
        self.remote = remote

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
    """Dask's own executor, with tasks that notice when the workers are gone."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.executor = client.get_executor(pure=False)

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return _Task(self.client, self.executor.submit(work, *arguments, **keywords))


@contextmanager
def cluster_executor(address: str, paths: Sequence[Path]) -> Iterator[tuple[Executor, int]]:
    """Gives the executor and its number of threads, once every worker is seen to have `paths`."""
    try:
        from distributed import KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "cluster", "Dask distributed") from None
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
            'printed after "Scheduler at", which is not the dashboard\'s. To run here, leave '
            "out --scheduler."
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
        kind = identity["type"].lower()
        scheduler = identity.get("scheduler", "with the address that `dask scheduler` printed")
        raise BrowsegraphError(
            f"{address} is a Dask {kind}, not the scheduler. Give --scheduler {scheduler}"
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
        scheduler_version = _ask(address, "versions")["packages"]["distributed"]
    except OSError:
        return
    if scheduler_version != distributed.__version__:
        raise BrowsegraphError(
            f"The scheduler at {address} runs Dask distributed {scheduler_version}, and this "
            f"computer has {distributed.__version__}. Use the same on both: "
            f'pip install "distributed=={scheduler_version}"'
        ) from None


def _check_workers(client: Any, address: str, paths: Sequence[Path]) -> None:
    """There must be a worker, and each must have this version of browsegraph and see the files."""
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise BrowsegraphError(
            f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
        ) from None
    wrong_version = BrowsegraphError(f"Install browsegraph {__version__} on every worker.")
    try:
        answers = client.run(_survey, {str(path): path.stat().st_size for path in paths})
    except (ImportError, AttributeError):  # a worker has no browsegraph, or one without `_survey`
        raise wrong_version from None
    for worker, (version, unseen) in answers.items():
        if version != __version__:
            raise wrong_version
        if unseen:
            raise BrowsegraphError(
                f"Worker {worker} cannot see {listed(unseen, 3)}. Put the files where every "
                "worker has them under the same path."
            )


def _survey(sizes: dict[str, int]) -> tuple[str, list[str]]:
    """A worker runs this to give its version, and the files that it lacks or has in other sizes."""
    sizes_here = {name: Path(name).stat().st_size for name in sizes if Path(name).is_file()}
    return __version__, [name for name in sizes if sizes_here.get(name) != sizes[name]]

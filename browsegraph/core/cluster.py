"""A Dask scheduler as a `concurrent.futures.Executor`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from browsegraph.core.errors import BrowsegraphError, listed, missing_extra

CONNECT_SECONDS = 5


def _unseen(sizes: dict[str, int]) -> list[str]:
    return [
        p for p, size in sizes.items() if not Path(p).is_file() or Path(p).stat().st_size != size
    ]


def _version() -> str:
    import browsegraph

    return browsegraph.__version__


@contextmanager
def cluster_executor(address: str, paths: Sequence[Path]) -> Iterator[tuple[Executor, int]]:
    """The executor and its number of threads, once every worker is seen to have the files."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "cluster", "Dask distributed") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise BrowsegraphError(
            f"No Dask scheduler answers at {address}. Check the address that `dask scheduler` "
            "printed, or leave out --scheduler to run here."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise BrowsegraphError(
                f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
            ) from None
        _check_workers(client, paths)
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except (KilledWorker, CancelledError) as error:
            raise BrowsegraphError(
                f"The cluster at {address} could not finish: its workers or scheduler stopped "
                f"({type(error).__name__}). Check their logs and their memory limit."
            ) from None


def _check_workers(client: Any, paths: Sequence[Path]) -> None:

    try:
        versions = set(client.run(_version).values())
    except (ImportError, AttributeError):
        versions = {"none"}
    if versions - {_version()}:
        raise BrowsegraphError(f"Install browsegraph {_version()} on every worker.")
    sizes = {str(path): path.stat().st_size for path in paths}
    for worker, unseen in client.run(_unseen, sizes).items():
        if unseen:
            raise BrowsegraphError(
                f"Worker {worker} cannot see {listed(unseen, 3)}. Put the files where every "
                "worker has them under the same path."
            )

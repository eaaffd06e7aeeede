"""The command line: a thin layer over `browsegraph.api`."""

import errno
import gc
import io
import os
import signal
import sys
from collections import UserDict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from threading import Timer
from types import FrameType
from typing import Any, NamedTuple

import click

from browsegraph import __version__
from browsegraph.core.errors import BrowsegraphError


class _StandardOutput(io.RawIOBase):
    """Fails alike on every system, and once: Python would complain again as it flushes at exit."""

    def __init__(self, is_open: bool) -> None:
        self.is_open = is_open
        self.has_failed = False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.is_open else super().fileno()

    def write(self, data: Any) -> int:
        if self.has_failed:
            return len(data)
        try:
            if not self.is_open:
                raise OSError("it is closed")
            return os.write(1, data)
        except OSError as error:
            self.has_failed = True
            if error.errno == errno.EPIPE or (error.errno, sys.platform) == (errno.EINVAL, "win32"):
                raise BrokenPipeError from None  # with no errno, so that Click lets it pass
            cause = error.strerror or error
            raise BrowsegraphError(f"Cannot write to standard output: {cause}.") from None


def prepare_streams() -> None:
    """A terminal keeps its encoding. Pipes and files get UTF-8, as every written file does."""
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    if sys.stdout is None or not sys.stdout.isatty():
        raw = _StandardOutput(is_open=sys.stdout is not None)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), encoding="utf-8")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _on_signals(handler: Callable[[int, FrameType | None], None]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
            signal.signal(number, handler)


def main() -> None:
    _on_signals(lambda number, _: os._exit(128 + number))  # there is nothing to tidy yet
    # Before NumPy loads: BLAS would start a thread per core that we never use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    prepare_streams()
    # Imports leave no garbage, and searching them for some, now and at exit, is slow.
    gc.disable()
    cli.commands.get("".join(sys.argv[1:2]))  # imports the subcommand
    gc.freeze()
    gc.enable()
    received: list[int] = []

    def unwind(number: int, frame: FrameType | None) -> None:
        """So that temporary files are removed."""
        received.append(number)
        raise SystemExit

    def unwind_later(dropped: Any) -> None:
        """Python drops an exception that lands in a finalizer, and imports run many of those."""
        if received and dropped.exc_type is SystemExit:
            Timer(0.01, signal.raise_signal, received[:1]).start()
        else:
            sys.__unraisablehook__(dropped)

    try:
        sys.unraisablehook = unwind_later
        _on_signals(unwind)
        # Click would expand every argument on Windows, --topic-columns "Topic*" included.
        cli(prog_name="browsegraph", windows_expand_args=False)
    except BrokenPipeError:
        pass  # the reader has what it wanted
    except BrowsegraphError as error:  # from printing the help, which no command surrounds
        sys.exit(f"Error: {error}")
    finally:
        if received:  # whatever a library that was loading has made of the exception
            os._exit(128 + received[0])  # without waiting for the threads
        gc.freeze()


class _Listed(NamedTuple):
    module: str
    summary: str  # its line in the help


_COMMANDS = {
    "build": _Listed("build", "Build the graph, its pictures or a report."),
    "inspect": _Listed("answers", "Show how the input is read, and each topic's size and words."),
    "explain": _Listed("answers", "Say whether to believe a link, and show its documents."),
    "compare": _Listed("answers", "Say what became of one training run's topics in others."),
    "simulate": _Listed("answers", "Browse at random, and check the formula against what happens."),
    "recommend": _Listed("answers", "Suggest what to read next."),
}


class _Commands(UserDict[str, Any]):
    """Imports a command only when it is asked for, so that the others cost no time."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"browsegraph.cli.{self.data[name].module}"), name)


class _Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, listed.summary) for name, listed in _COMMANDS.items()])


@click.group(
    cls=_Group,
    commands=_Commands(_COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, "--version", message="%(prog)s %(version)s")
def cli() -> None:
    """Turn a topic model, or any bipartite graph, into a weighted graph.

    \b
    Example:
      browsegraph build doctopics.csv -o graph.graphml
    """

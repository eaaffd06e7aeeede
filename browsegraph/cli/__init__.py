"""The command line: a thin layer over `browsegraph.tasks`."""

import gc
import os
import signal
import sys
from types import FrameType


def _stop(number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + number)  # unwinds, so that temporary files are removed


def main() -> None:
    # Before NumPy loads: BLAS would start a thread per core that we never use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
            signal.signal(number, _stop)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Imports leave no garbage, and searching them for some, now and at exit, is slow.
    gc.disable()
    from browsegraph.cli.group import cli

    gc.freeze()
    gc.enable()
    try:
        cli(prog_name="browsegraph")
    finally:
        gc.freeze()

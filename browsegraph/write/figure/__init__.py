"""The map as SVG, PNG or PDF.

Inside this package lengths are in points, and a place on the page is a complex number.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from browsegraph.graph.network import Network

# matplotlib reads its SVG and PDF settings from one table for the whole process.
_settings_lock = threading.Lock()


def write_svg(network: Network, stream: IO[bytes]) -> None:
    _write(network, stream, "svg")


def write_png(network: Network, stream: IO[bytes]) -> None:
    _write(network, stream, "png")


def write_pdf(network: Network, stream: IO[bytes]) -> None:
    _write(network, stream, "pdf")


def _write(network: Network, stream: IO[bytes], format: str) -> None:
    with _settings_lock, _quiet():
        # Imported here because matplotlib logs about its caches as it loads.
        from browsegraph.write.figure.saving import render

        stream.write(render(network, format))


@contextmanager
def _quiet() -> Iterator[None]:
    """A logger with no handler prints to standard error. Missing glyphs get a notice instead."""
    loggers, handler = (
        [logging.getLogger(n) for n in ("matplotlib", "fontTools")],
        logging.NullHandler(),
    )
    for logger in loggers:
        logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)

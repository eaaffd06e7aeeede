"""The map as SVG, PNG or PDF.

Inside this package a place on the page is a complex number, and a label is 10 units high. A unit
is a point, unless --width scales the whole.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING

from browsegraph.map.map import Map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# matplotlib reads its SVG and PDF settings from one table for the whole process.
_settings_lock = threading.Lock()


def _write(format: str, map_: Map, group: str | None, stream: IO[bytes]) -> None:
    with _settings_lock, _quiet():
        # The import is inside `_quiet`, because matplotlib logs about its caches as it loads.
        from browsegraph.write.figure.draw import render

        stream.write(render(map_, group, format))


def draw_on(map_: Map, group: str | None, ax: "Axes | None" = None) -> "Axes":
    """Draw the figure so that it fills `ax`, or on new pyplot axes of its own size."""
    with _settings_lock, _quiet():
        from browsegraph.write.figure.draw import on_axes

        return on_axes(map_, group, ax)


@contextmanager
def _quiet() -> Iterator[None]:
    """What matplotlib says of fonts reaches neither standard error nor the caller's log.

    Missing glyphs get a notice of ours instead.
    """
    handler = logging.NullHandler()  # a logger with no handler prints to standard error
    with warnings.catch_warnings(action="ignore", category=UserWarning), ExitStack() as undo:
        for name in ("matplotlib", "fontTools"):
            logger = logging.getLogger(name)
            undo.callback(setattr, logger, "propagate", logger.propagate)
            undo.callback(logger.removeHandler, handler)
            logger.propagate = False
            logger.addHandler(handler)
        yield


write_svg = partial(_write, "svg")
write_png = partial(_write, "png")
write_pdf = partial(_write, "pdf")

"""The documents behind the page's nodes and pairs, and how their names are shown."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any
from urllib.parse import unquote

from browsegraph.graph.network import Network
from browsegraph.write.page.view import View

DOCUMENTS = 5
_ABSOLUTE = re.compile(r"file:|/|[A-Za-z]:[\\/]|\\\\")
_FOLDERS = re.compile(r".*[\\/]", re.S)


def shortened(names: Sequence[str]) -> list[str]:
    """MALLET names a document by its full path, which a published page should not give away."""
    paths = [name for name in names if _ABSOLUTE.match(name)]
    shared = _FOLDERS.match(commonprefix(paths))  # noqa: RUF071  (cut back to a whole folder)
    start = shared.end() if shared else 0
    short = {
        path: unquote(path[start:]) if path.startswith("file:") else path[start:] for path in paths
    }
    return [short.get(name) or name for name in names]


def documents_of(network: Network, views: Sequence[View]) -> tuple[list[str], list[Any]]:
    """Each name once, and for each view's nodes and pairs: [name's place, share, ...]."""
    if network.evidence is None:
        return [], [None] * len(views)
    singles = [(node,) for node in range(len(network.ids))]
    sets: list[tuple[int, ...]] = [*singles, *sorted({p for view in views for p in view.pairs})]
    found = network.evidence(sets, DOCUMENTS)
    row = {nodes: place for place, nodes in enumerate(sets)}
    names: dict[str, int] = {}

    def packed(group: str | None, nodes: tuple[int, ...]) -> list[float]:
        return [
            number
            for name, share in (found[group][row[nodes]] if group in found else [])
            for number in (names.setdefault(name, len(names)), float(f"{share:.4g}"))
        ]

    evidence = [
        {
            "nodes": [packed(view.content["group"], nodes) for nodes in singles],
            "pairs": [packed(view.content["group"], nodes) for nodes in view.pairs],
        }
        for view in views
    ]
    return shortened(list(names)), evidence

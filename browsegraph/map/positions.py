"""--positions-from: the nodes' positions in a GraphML or GEXF file, ours or Gephi's."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from browsegraph.core.arrays import Floats
from browsegraph.core.errors import InputError, notice
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed
from browsegraph.map.spacing import typical_gap
from browsegraph.read.source import open_source

_TREE_PER_BYTE = 5  # a tree of elements takes about this many times the memory of its text


@dataclass(frozen=True)
class Placed:
    """The name of a file, and the position that it gives to each node's id."""

    name: str
    points: dict[str, tuple[float, float]]


def read_positions(file: Any, limits: Limits) -> Placed:
    with ExitStack() as cleanup:
        source, _ = open_source(file, cleanup)
        with source.open() as stream:
            xml = stream.read(limits["unpacked-bytes"] // _TREE_PER_BYTE + 1)
    advice = f"Save {source.name} with fewer edges"
    limits.check("unpacked-bytes", _TREE_PER_BYTE * len(xml), advice)
    try:
        return Placed(source.name, _points_in(fromstring(xml)))
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{source.name} is not a whole GraphML or GEXF file ({error}). In Gephi, save one with "
            "File > Export > Graph file."
        ) from None


def _points_in(root: Element) -> dict[str, tuple[float, float]]:
    """GEXF gives a node a <position x y>, and GraphML a <data> for each of x and y."""
    key_names = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}
    points = {}
    for node in root.iterfind(".//{*}node"):
        position = node.find("{*}position")
        if position is not None:
            x, y = position.get("x"), position.get("y")
        else:
            values = {key_names.get(data.get("key")): data.text for data in node.findall("{*}data")}
            x, y = values.get("x"), values.get("y")
        if x and y and math.isfinite(float(x) + float(y)):
            points[node.get("id", "")] = float(x), float(y)
    return points


def given_positions(placed: Placed, ids: Sequence[str]) -> Floats:
    """Nodes × 2 coordinates. Nodes that the file lacks stand in rows below the others."""
    is_known = np.array([id_ in placed.points for id_ in ids])
    if not is_known.any():
        trouble = "holds no positions"
        if placed.points:
            trouble = f"places {listed(placed.points, 4)}, and the nodes here are {listed(ids, 4)}"
        raise InputError(
            f"{placed.name} {trouble}. Give --positions-from a laid-out graph of the same model."
        )
    points = np.array([placed.points.get(id_, (0.0, 0.0)) for id_ in ids])
    lacking = [id_ for id_ in ids if id_ not in placed.points]
    if lacking:
        notice(
            f"{placed.name} has no position for {counted(len(lacking), 'node')} "
            f"({listed(lacking, 5)}); they stand below the rest."
        )
        points[~is_known] = _rows_below(points[is_known], len(lacking))
    return points


def _rows_below(points: Floats, count: int) -> Floats:
    """Places for `count` more nodes, about as far apart as `points` are."""
    gap = typical_gap(points) or 400.0
    width, _ = np.ptp(points, axis=0)
    per_row = max(int(width / gap) + 1, math.isqrt(count))
    rows, columns = np.divmod(np.arange(count), per_row)
    places: Floats = points.min(axis=0) + gap * np.column_stack([columns, -1.5 - rows])
    return places

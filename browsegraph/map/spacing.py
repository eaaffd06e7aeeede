"""Fitting positions to a page: no overlaps, parts side by side, or as another file has them.

`room` is the radius that each node keeps to itself.
"""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, ranges
from browsegraph.core.errors import InputError, Limits, counted, listed, notice
from browsegraph.read.source import open_source

GUTTER = 0.4  # the further gap between two communities
_ASPECT = 1.5  # of a landscape page
_SIDE = 10_000  # of the square whose coordinates Gephi loads unchanged
_FULLEST = 0.55  # the share of that square that circles can cover and still be pushed apart
_MOST_TO_NUDGE = 5_000
_USUAL_GAP = 4.0  # between neighbours in our own layouts, in largest radii


def separated(points: Array, room: Floats, communities: Ints) -> Array:
    """Push overlapping nodes apart, then enlarge the whole by whatever overlap is left."""
    points, reach = points.copy(), 2.1 * float(room.max()) + GUTTER * communities.any()
    best, least = points, np.inf
    for _ in range(min(100, max(10, 500_000 // len(points)))):
        one, other = close_pairs(points, reach)
        apart = points[one] - points[other]
        apart[apart == 0] = 1e-9
        gutters = GUTTER * (communities[one] != communities[other])
        crowding = (room[one] + room[other] + gutters) / np.abs(apart)
        worst = float(crowding.max(initial=1))
        if worst < least:
            best, least = points * worst, worst
        if worst < 1.02:
            break
        # Aiming a little past the goal ends the pushing sooner.
        near = np.flatnonzero(1.04 * crowding > 1)
        push = apart[near] * (1.04 * crowding[near] - 1) / 2
        np.add.at(points, one[near], push)
        np.subtract.at(points, other[near], push)
        points *= 1.004 if worst > 1.15 else 1  # a jam clears only if it has somewhere to go
    return best


def close_pairs(points: Array, reach: float) -> tuple[Ints, Ints]:
    """Every pair within `reach` once, and some farther ones: those in touching grid cells."""
    column = ((points.real - points.real.min()) / reach).astype(np.int64)
    row = ((points.imag - points.imag.min()) / reach).astype(np.int64)
    height = row.max() + 3
    cells = column * height + row
    order = np.argsort(cells, kind="stable")
    cells, places = cells[order], np.arange(len(order))
    # The rest of the node's cell with the one above, then three cells of the next column.
    starts = np.concatenate([places + 1, np.searchsorted(cells, cells + height - 1)])
    stops = np.searchsorted(cells, np.concatenate([cells + 1, cells + height + 1]), side="right")
    return np.repeat(np.tile(order, 2), stops - starts), order[ranges(starts, stops - starts)]


def evened(points: Array, room: Floats) -> Array:
    """Most of the way to an even spread, which thins the heaps that pushing could never clear."""
    height = 2.6 * float(np.sqrt((room**2).sum() / 1.4))
    even = spread(points, room, 1.4 * height, height)
    blend: Array = 0.9 * even + 0.15 * points * even.std() / points.std()
    return blend


def spread(points: Array, room: Floats, width: float, height: float) -> Array:
    """The points in the same order over a rectangle, each with an area to suit its room."""
    count = len(points)
    given = np.column_stack([points.real, points.imag])
    corner, extent = np.zeros((count, 2)), np.tile([width, height], (count, 1))
    # Halve each box's nodes along its longer side, until every node has a box to itself.
    first, size, nodes = np.zeros(count, int), np.full(count, count), np.arange(count)
    while size.max() > 1:
        axis = extent.argmax(axis=1)
        order = np.lexsort((given[nodes, axis], first))
        areas, half = np.append(0, np.cumsum(room[order] ** 2)), size // 2
        share = (areas[first + half] - areas[first]) / (areas[first + size] - areas[first])
        upper, cut = np.argsort(order) - first >= half, extent[nodes, axis] * share
        corner[nodes, axis] += upper * cut
        extent[nodes, axis] = np.where(upper, extent[nodes, axis] - cut, cut)
        first, size = first + upper * half, np.where(upper, size - half, half)
    even: Array = (corner + extent / 2) @ np.array([1, 1j])
    return even


def landscape(points: Array) -> Array:
    """Turned so as to come out largest on the page."""
    turns = np.exp(1j * np.radians(np.arange(0, 180, 3)))
    boxes = np.array([_extent(points * turn) for turn in turns])
    # Counting the area too lays a long shape level, where it packs better than aslant.
    area = (boxes.real + 1) * (boxes.imag + 1)
    needed = np.maximum(boxes.real / _ASPECT, boxes.imag) * np.sqrt(area)
    turned: Array = points * turns[needed.argmin()]
    return turned


def widened(points: Array) -> Array:
    """A round shape, stretched a little across: labels are wide, and no crossing changes."""
    box = _extent(points)
    stretch = np.clip(_ASPECT * box.imag / box.real, 1, 1.3)
    stretched: Array = stretch * points.real + 1j * points.imag
    return stretched


def spiral(degrees: Ints, room: Floats) -> Array:
    """A component that gets no layout: a sunflower, with the best linked nodes in the middle."""
    if len(degrees) <= 2:
        return np.arange(len(degrees)) * (1.2 + 0j)
    rank = np.argsort(np.argsort(-degrees, kind="stable")) + 0.5
    # No two seeds of this pattern are closer than 1.54.
    points: Array = 1.3 * room.max() * np.sqrt(rank) * np.exp(1j * np.pi * (3 - 5**0.5) * rank)
    return points


def pack(shapes: Sequence[Array], gap: float) -> Array:
    """All the points, with the shapes in rows from the top and `gap` between them."""
    boxes = np.array([_extent(shape) if len(shape) > 1 else 0j for shape in shapes])
    boxes += gap * (1 + 1j)
    narrowest = max(boxes.real.max(), np.sqrt((boxes.real * boxes.imag).sum()))

    def page_needed(corners: Array) -> float:
        far = corners + boxes
        return float(max(far.real.max() / _ASPECT, far.imag.max()))

    widths = narrowest * np.array([1, 1.15, 1.3, 1.5, 1.8, 2.2])
    corners = min((_rows(boxes.tolist(), width) for width in widths), key=page_needed)
    sizes = np.array([len(shape) for shape in shapes])
    points, starts = np.concatenate(shapes), np.cumsum(sizes) - sizes
    left, top = np.minimum.reduceat(points.real, starts), np.maximum.reduceat(points.imag, starts)
    points += np.repeat(corners.conj() - (left + 1j * top), sizes)
    return points


def _rows(boxes: Sequence[complex], width: float) -> Array:
    """Each box's top left corner, with y downwards. Short boxes stack up beside a tall one."""
    corners = []
    top = bottom = left = right = y = 0.0  # the current row, and the current stack in it
    for box in boxes:
        if y + box.imag > bottom + 1e-9 or left + box.real > width + 1e-9:
            left, y = right, top
            if left + box.real > width + 1e-9:
                left, right, top, y = 0.0, 0.0, bottom, bottom
        corners.append(complex(left, y))
        y += box.imag
        right, bottom = max(right, left + box.real), max(bottom, y)
    return np.array(corners)


def _extent(points: Array) -> complex:
    return complex(np.ptp(points.real), np.ptp(points.imag))


def confined(points: Array, radii: Floats) -> Array:
    """Shrunk if need be to ±5,000, with the circles apart for as long as there is room."""
    points, count = _shrunk(points), len(radii)
    alike = np.zeros(count, int)
    spare = _SIDE * np.sqrt(_FULLEST / np.pi / count) - np.sqrt((radii**2).mean())
    if spare > 0:
        if count <= _MOST_TO_NUDGE and _overlap(points, radii):
            points = _shrunk(separated(points, 1.2 * radii, alike))
        if not _overlap(points, radii):
            return points
    # Filling the square gives up the gutters and the shape, but keeps neighbours together.
    rows = int(np.ceil(np.sqrt(count)))
    if spare <= 0 or 2 * radii.max() * rows <= _SIDE:
        column = np.argsort(np.argsort(points.real, kind="stable")) // rows
        row = np.argsort(np.lexsort((points.imag, column))) % rows
        return _shrunk((column + 1j * row) * _SIDE)
    room = radii + spare
    return _shrunk(separated(spread(points, room, _SIDE, _SIDE), room, alike))


def _shrunk(points: Array) -> Array:
    """Centred, and within the square."""
    box = _extent(points)
    centre = complex(points.real.min(), points.imag.min()) + box / 2
    return (points - centre) * min(1, _SIDE / max(box.real, box.imag))


def _overlap(points: Array, radii: Floats) -> bool:
    one, other = close_pairs(points, 2 * float(radii.max()))
    return bool((np.abs(points[one] - points[other]) < radii[one] + radii[other]).any())


@dataclass(frozen=True)
class Placed:
    """For --positions-from: the positions in a GraphML or GEXF file, ours or Gephi's."""

    name: str
    points: dict[str, tuple[float, float]]


def given_positions(placed: Placed, ids: Sequence[str]) -> Floats:
    """Nodes that the file lacks stand in rows below the others."""
    found, name = placed.points, placed.name
    known = np.array([id_ in found for id_ in ids])
    if not known.any():
        others = f"places {listed(found, 4)}, and the nodes here are {listed(ids, 4)}"
        has = others if found else "holds no positions"
        raise InputError(f"{name} {has}. Give --positions-from a laid-out graph of the same model.")
    points = np.array([found.get(id_, (0.0, 0.0)) for id_ in ids])
    if lacking := [id_ for id_ in ids if id_ not in found]:
        notice(
            f"{name} has no position for {counted(len(lacking), 'node')} ({listed(lacking, 5)}); "
            "they stand below the rest."
        )
        gap = _typical_gap(points[known]) or 400.0
        across = max(int(np.ptp(points[known, 0]) / gap) + 1, math.isqrt(len(lacking)))
        rows, columns = np.divmod(np.arange(len(lacking)), across)
        points[~known] = points[known].min(axis=0) + gap * np.column_stack([columns, -1.5 - rows])
    return points


def spaced(points: Floats, radius: float) -> Floats:
    """For a picture. Gephi's layouts come at any scale, and circles and labels need their room."""
    gap = _typical_gap(points) / (_USUAL_GAP * radius)
    return points / gap if gap and not 0.6 < gap < 2 else points


def _typical_gap(points: Floats) -> float:
    places = points @ np.array([1, 1j])
    distances = np.abs(places[:: len(places) // 200 + 1, None] - places)
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
    return float(np.median(nearest)) if np.isfinite(nearest).all() else 0.0


def read_positions(file: Any, limits: Limits) -> Placed:
    from xml.etree.ElementTree import ParseError, fromstring

    with ExitStack() as cleanup:
        source, _ = open_source(file, cleanup)
        with source.open() as stream:
            data = stream.read(limits["unpacked-bytes"] // 5 + 1)
    # A tree of elements takes several times the memory of its text.
    limits.check("unpacked-bytes", 5 * len(data), f"Save {source.name} with fewer edges")
    try:
        root = fromstring(data)
        titles = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}
        found = {}
        for node in root.iterfind(".//{*}node"):
            position = node.find("{*}position")
            values = {titles.get(d.get("key")): d.text for d in node.iterfind("{*}data")}
            x, y = map(values.get if position is None else position.get, "xy")
            if x and y and math.isfinite(float(x) + float(y)):
                found[node.get("id", "")] = float(x), float(y)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{source.name} is not a whole GraphML or GEXF file ({error}). In Gephi, save one with "
            "File > Export > Graph file."
        ) from None
    return Placed(source.name, found)

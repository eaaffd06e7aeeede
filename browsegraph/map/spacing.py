"""Fitting positions to a page, with no overlaps and with a graph's parts side by side.

A point is a complex number, and `room` is the radius that each node keeps to itself.
"""

from collections.abc import Sequence

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, ranges

GUTTER = 0.4  # nodes of two communities keep this much further apart
_ASPECT = 1.5  # a landscape page is this many times as wide as it is tall
_SIDE = 10_000  # Gephi loads coordinates unchanged if they fit a square of this side
_FULLEST = 0.55  # circles can cover this share of that square and still be pushed apart
_MOST_TO_NUDGE = 5_000
_USUAL_GAP = 4.0  # neighbours in our own layouts are this many largest radii apart


def separated(points: Array, room: Floats, communities: Ints) -> Array:
    """Push overlapping nodes apart, then enlarge the whole by whatever overlap is left."""
    points = points.copy()
    reach = 2.1 * float(room.max())
    if communities.any():
        reach += GUTTER
    best = points
    least_crowding = np.inf
    for _ in range(min(100, max(10, 500_000 // len(points)))):
        first, second = close_pairs(points, reach)
        apart = points[first] - points[second]
        apart[apart == 0] = 1e-9
        gutters = np.where(communities[first] == communities[second], 0, GUTTER)
        crowding = (room[first] + room[second] + gutters) / np.abs(apart)
        worst = float(crowding.max(initial=1))
        if worst < least_crowding:
            best = points * worst
            least_crowding = worst
        if worst < 1.02:
            break
        # Aiming a little past the goal ends the pushing sooner.
        near = np.flatnonzero(1.04 * crowding > 1)
        push = apart[near] * (1.04 * crowding[near] - 1) / 2
        np.add.at(points, first[near], push)
        np.subtract.at(points, second[near], push)
        if worst > 1.15:  # a jam clears only if it has somewhere to go
            points *= 1.004
    return best


def close_pairs(points: Array, reach: float) -> tuple[Ints, Ints]:
    """The two nodes of each pair in touching cells of a grid, which has all within `reach`."""
    column = ((points.real - points.real.min()) / reach).astype(np.int64)
    row = ((points.imag - points.imag.min()) / reach).astype(np.int64)
    height = row.max() + 3
    cells = column * height + row
    order = np.argsort(cells, kind="stable")
    cells = cells[order]
    # In this order a node's partners are two runs. One is the rest of its cell with the cell above,
    # and the other is three cells of the next column.
    following = np.arange(len(order)) + 1
    starts = np.concatenate([following, np.searchsorted(cells, cells + height - 1)])
    stops = np.searchsorted(cells, np.concatenate([cells + 1, cells + height + 1]), side="right")
    lengths = stops - starts
    return np.repeat(np.tile(order, 2), lengths), order[ranges(starts, lengths)]


def evened(points: Array, room: Floats) -> Array:
    """Move most of the way to an even spread, to thin the heaps that pushing could never clear."""
    height = 2.6 * float(np.sqrt((room**2).sum() / 1.4))
    even = spread(points, room, 1.4 * height, height)
    blend: Array = 0.9 * even + 0.15 * points * even.std() / points.std()
    return blend


def spread(points: Array, room: Floats, width: float, height: float) -> Array:
    """The points in the same order over a rectangle, each with an area to suit its room.

    Each box's nodes are halved along its longer side, until every node has a box to itself.
    """
    count = len(points)
    nodes = np.arange(count)
    coordinates = np.column_stack([points.real, points.imag])
    # Each node knows its box, and which run of `order` holds the nodes of that box.
    corner = np.zeros((count, 2))
    extent = np.tile([width, height], (count, 1))
    start = np.zeros(count, int)
    size = np.full(count, count)
    while size.max() > 1:
        axis = extent.argmax(axis=1)
        order = np.lexsort((coordinates[nodes, axis], start))
        areas = np.append(0, np.cumsum(room[order] ** 2))
        half = size // 2
        lower_share = (areas[start + half] - areas[start]) / (areas[start + size] - areas[start])
        cut = extent[nodes, axis] * lower_share
        is_upper = np.argsort(order) - start >= half
        corner[nodes, axis] += np.where(is_upper, cut, 0)
        extent[nodes, axis] = np.where(is_upper, extent[nodes, axis] - cut, cut)
        start = np.where(is_upper, start + half, start)
        size = np.where(is_upper, size - half, half)
    even: Array = (corner + extent / 2) @ np.array([1, 1j])
    return even


def landscape(points: Array) -> Array:
    """The points, turned so that they come out largest on the page."""
    turns = np.exp(1j * np.radians(np.arange(0, 180, 3)))
    boxes = np.array([_extent(points * turn) for turn in turns])
    # Counting the area too lays a long shape level, where it packs better than aslant.
    area = (boxes.real + 1) * (boxes.imag + 1)
    needed = np.maximum(boxes.real / _ASPECT, boxes.imag) * np.sqrt(area)
    turned: Array = points * turns[needed.argmin()]
    return turned


def widened(points: Array) -> Array:
    """Stretch a round shape a little across, because labels are wide. No crossing changes."""
    box = _extent(points)
    stretch = np.clip(_ASPECT * box.imag / box.real, 1, 1.3)
    stretched: Array = stretch * points.real + 1j * points.imag
    return stretched


def spiral(degrees: Ints, room: Floats) -> Array:
    """A sunflower with the best linked nodes in the middle, for a component with no layout."""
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
    starts = np.cumsum(sizes) - sizes
    points = np.concatenate(shapes)
    left = np.minimum.reduceat(points.real, starts)
    top = np.maximum.reduceat(points.imag, starts)
    points += np.repeat(corners.conj() - (left + 1j * top), sizes)
    return points


def _rows(boxes: Sequence[complex], width: float) -> Array:
    """Each box's top left corner, with y downwards. Short boxes stack up beside a tall one."""
    corners = []
    row_top = row_bottom = 0.0
    stack_left = stack_right = stack_bottom = 0.0

    def sticks_out(box: complex) -> bool:
        return stack_left + box.real > width + 1e-9

    for box in boxes:
        if stack_bottom + box.imag > row_bottom + 1e-9 or sticks_out(box):  # a new stack starts
            stack_left = stack_right
            stack_bottom = row_top
        if sticks_out(box):  # a new row starts
            stack_left = stack_right = 0.0
            row_top = stack_bottom = row_bottom
        corners.append(complex(stack_left, stack_bottom))
        stack_bottom += box.imag
        stack_right = max(stack_right, stack_left + box.real)
        row_bottom = max(row_bottom, stack_bottom)
    return np.array(corners)


def _extent(points: Array) -> complex:
    """The width and the height of the box that holds the points."""
    return complex(np.ptp(points.real), np.ptp(points.imag))


def confined(points: Array, radii: Floats) -> Array:
    """The points within ±5,000, with the circles apart for as long as there is room."""
    points = _shrunk(points)
    count = len(radii)
    no_communities = np.zeros(count, int)
    # A typical radius could grow by this much before the square is too full.
    spare = _SIDE * np.sqrt(_FULLEST / np.pi / count) - np.sqrt((radii**2).mean())
    if spare > 0:
        if count <= _MOST_TO_NUDGE and _overlap(points, radii):
            points = _shrunk(separated(points, 1.2 * radii, no_communities))
        if not _overlap(points, radii):
            return points
    # Filling the square gives up the gutters and the shape, but keeps neighbours together.
    rows = int(np.ceil(np.sqrt(count)))
    if spare <= 0 or 2 * radii.max() * rows <= _SIDE:
        column = np.argsort(np.argsort(points.real, kind="stable")) // rows
        row = np.argsort(np.lexsort((points.imag, column))) % rows
        return _shrunk((column + 1j * row) * _SIDE)
    room = radii + spare
    return _shrunk(separated(spread(points, room, _SIDE, _SIDE), room, no_communities))


def _shrunk(points: Array) -> Array:
    """The points, centred and shrunk if need be to fit the square."""
    box = _extent(points)
    centre = complex(points.real.min(), points.imag.min()) + box / 2
    return (points - centre) * min(1, _SIDE / max(box.real, box.imag))


def _overlap(points: Array, radii: Floats) -> bool:
    first, second = close_pairs(points, 2 * float(radii.max()))
    return bool((np.abs(points[first] - points[second]) < radii[first] + radii[second]).any())


def spaced(points: Floats, radius: float) -> Floats:
    """Nodes × 2 coordinates, rescaled if they are far from the spacing that a picture needs.

    Gephi's layouts come at any scale. `radius` is that of the largest circle.
    """
    times_usual = typical_gap(points) / (_USUAL_GAP * radius)
    if times_usual == 0 or 0.6 < times_usual < 2:
        return points
    return points / times_usual


def typical_gap(points: Floats) -> float:
    """The distance from a typical point to its nearest, or 0 if they all lie in one place."""
    places = points @ np.array([1, 1j])
    sample = places[:: len(places) // 200 + 1]
    distances = np.abs(sample[:, None] - places)
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
    return float(np.median(nearest)) if np.isfinite(nearest).all() else 0.0

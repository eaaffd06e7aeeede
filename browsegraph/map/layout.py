"""Where each node goes: distances as in the graph, a region for each community, few crossings.

A point is a complex number, and the unit is about the length of an edge.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ranges, slices
from browsegraph.map import spacing
from browsegraph.map.spacing import GUTTER, landscape, separated

MOST_FOR_KAMADA_KAWAI, MOST_TO_UNTANGLE = 400, 200
MOST_COMPONENTS = 100  # get a layout of their own, so that thousands of scraps cost little
LARGEST_RADIUS, GAP = 0.2, 0.5  # the gap between two rims is left for labels
_AS_A_WHOLE = 0.4  # how far the nearness of nodes in two communities is that of the communities
_NODES_PER_SQUARE = 1.7  # within a distance d of a node lie this many times d² others
_APART = 0.6  # added between communities
# What a crossing and an edge through a node's centre cost, in squared relative changes of distance.
_CROSSING, _GRAZE = 4.0, 5.0
_CLEARANCE = 0.65  # of a node's room
_TINY = 1e-9


@dataclass(frozen=True)
class Links:
    """The undirected, unweighted graph that a layout goes by: each pair once, `low` < `high`."""

    count: int
    low: Ints
    high: Ints

    @staticmethod
    def between(source: Ints, target: Ints, count: int) -> "Links":
        low, high = np.minimum(source, target).astype(np.int64), np.maximum(source, target)
        keys = np.sort((low * count + high)[low != high])
        return Links(count, *np.divmod(keys[np.diff(keys, prepend=-1) > 0], count))

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(np.concatenate([self.low, self.high]), minlength=self.count)

    def hops_from(self, origins: Ints) -> Floats:
        """Origins × nodes: the length of the shortest path. The graph must be connected."""
        order = np.argsort(np.concatenate([self.low, self.high]), kind="stable")
        neighbours = np.concatenate([self.high, self.low])[order]
        batches = slices(len(origins), 4_000_000 // len(neighbours))
        return np.vstack([self._search(origins[some], neighbours) for some in batches], dtype=float)

    def _search(self, origins: Ints, neighbours: Ints) -> Ints:
        """Breadth first from all origins at once. A cell is an origin and a node."""
        hops = np.full(len(origins) * self.count, -1, np.int32)
        cells, level = np.arange(len(origins)) * self.count + origins, 0
        starts = np.cumsum(self.degrees) - self.degrees
        while len(cells):
            hops[cells] = level
            nodes = cells % self.count
            steps = self.degrees[nodes]
            cells = np.repeat(cells - nodes, steps) + neighbours[ranges(starts[nodes], steps)]
            cells = cells[hops[cells] < 0]
            # Of the writes to one cell a single one lasts, which drops repeats without sorting.
            hops[cells] = marks = np.arange(len(cells))
            cells, level = cells[hops[cells] == marks], level + 1
        return hops.reshape(len(origins), self.count)

    def components(self) -> list[tuple[Ints, "Links"]]:
        """The connected components, largest first: their nodes, and their links numbered from 0."""
        roots = np.arange(self.count)  # in the end, the first node of each node's component
        while not np.array_equal(one := roots[self.low], other := roots[self.high]):
            np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
            while not np.array_equal(above := roots[roots], roots):
                roots = above
        nodes, links = np.argsort(roots, kind="stable"), np.argsort(one, kind="stable")
        firsts, parts = np.unique(roots)[1:], []
        for own, inside in zip(
            np.split(nodes, roots[nodes].searchsorted(firsts)),
            np.split(links, one[links].searchsorted(firsts)),
            strict=True,
        ):
            low, high = own.searchsorted([self.low[inside], self.high[inside]])
            parts.append((own, Links(len(own), low, high)))
        return sorted(parts, key=lambda part: -len(part[0]))


def place(
    source: Ints, target: Ints, radii: Floats, seed: int, communities: Ints | None = None
) -> Floats:
    """Nodes × 2 coordinates. Each community is a region, and the circles do not overlap."""
    if len(radii) < 2:
        return np.zeros((len(radii), 2))
    if communities is None:
        communities = np.zeros(len(radii), int)
    unit = float(radii.max()) / LARGEST_RADIUS
    room = radii / unit + GAP / 2
    random = np.random.default_rng(abs(seed))
    components = Links.between(source, target, len(radii)).components()
    shapes = [
        _lay_out(links, room[nodes], communities[nodes], random, len(radii))
        if links.count > 2 and rank < MOST_COMPONENTS
        else spacing.spiral(links.degrees, room[nodes])
        for rank, (nodes, links) in enumerate(components)
    ]
    order = np.concatenate([nodes for nodes, _ in components])
    points = spacing.pack(shapes, 2 * float(room.max()))[np.argsort(order)]
    points = spacing.confined(points * unit, radii)
    return np.column_stack([points.real, points.imag]).round(2)  # which keeps the files short


def _lay_out(links: Links, room: Floats, communities: Ints, random: Generator, total: int) -> Array:
    """One connected component of a graph of `total` nodes."""
    communities = np.unique(communities, return_inverse=True)[1]
    if links.count > MOST_FOR_KAMADA_KAWAI:
        # Too large for all its distances, so each community is drawn in round its centre.
        points = pivot_stress(links, random)
        sums = np.bincount(communities, points.real) + 1j * np.bincount(communities, points.imag)
        centres = (sums / np.bincount(communities))[communities]
        points = landscape(centres + 0.02 * (points - centres))
        return separated(spacing.evened(points, room), room, communities)
    ideal = ideal_distances(links.hops_from(np.arange(links.count)), communities)
    # Crossings take edges × edges to count, and no reader misses a few in a crowd.
    careful = total <= MOST_FOR_KAMADA_KAWAI and len(links.low) <= min(900, 6 * links.count)
    tries = kamada_kawai(ideal, random, starts=min(16, 2_500 // links.count) if careful else 1)
    points = min(tries, key=partial(_crossings, links)) if careful else tries[0]
    points = separated(points, room, communities)
    if careful and links.count <= MOST_TO_UNTANGLE:
        points = untangled(points, links, room, communities, random)
    return spacing.widened(landscape(points))


def kamada_kawai(ideal: Floats, random: Generator, starts: int) -> Array:
    """Starts × nodes: from each start, a local minimum of Σ (distance − ideal)² / ideal².

    Stress majorization needs matrix products alone, which spares the import of SciPy's optimisers.
    """
    count = len(ideal)
    inverse = 1 / np.where(ideal > 0, ideal, np.inf)
    weights = inverse**2
    solve = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / count)

    # The first start is classical scaling; the others look at its leading axes from elsewhere.
    axes = _principal_axes(ideal, 5)
    views = _noise(random, starts, axes.shape[1])
    views[0] = 0
    views[0, :2] = 1, 1j
    points: Array = (views @ axes.T + 0.05 * _noise(random, starts, count)).astype(np.complex64)

    # Single precision is twice as fast, and plenty for a picture.
    inverse, solve, previous = inverse.astype(np.float32), solve.astype(np.float32), points
    for _ in range(60):
        pulls = inverse / (np.abs(points[:, :, None] - points[:, None, :]) + 1e-4)
        plane = points.view(np.float32).reshape(starts, count, 2)
        better = solve @ (pulls.sum(axis=2)[..., None] * plane - pulls @ plane)
        better = better.view(np.complex64)[..., 0]
        # Momentum gets there in a fraction of the steps.
        points, previous = better + 0.8 * (better - previous), better
    return previous.astype(complex)


def pivot_stress(links: Links, random: Generator) -> Array:
    """The energy over the edges and the distances to a few pivots, which stand for the rest."""
    count, low, high = links.count, links.low, links.high
    pivots = random.choice(count, min(200, max(24, 200_000 // count)), replace=False)
    hops = links.hops_from(pivots)
    axes = _principal_axes(hops, 2)
    points: Array = axes[:, 0] + 1j * axes[:, 1]
    points *= hops.mean() / (np.abs(points - points[pivots, None]).mean() + _TINY)
    points += 0.05 * _noise(random, count)

    weights = (count / len(pivots)) / np.where(hops > 0, np.maximum(hops, 2), np.inf) ** 2
    totals, lengths = weights.sum(axis=0) + links.degrees, weights * hops
    for _ in range(min(60, max(4, 12_000_000 // (hops.size + len(low))))):
        away = points - points[pivots, None]
        moves = (away * (lengths / (np.abs(away) + _TINY) - weights)).sum(axis=0)
        along = points[low] - points[high]
        along *= 1 / (np.abs(along) + _TINY) - 1
        np.add.at(moves, low, along)
        np.subtract.at(moves, high, along)
        points += moves / totals
    return points


def _principal_axes(hops: Floats, most: int) -> Floats:
    """Nodes × axes, by classical scaling of the distances from some origins or all."""
    squares = hops**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(centred @ centred.T)
    values, vectors = np.abs(values[::-1][:most]), vectors[:, ::-1][:, :most]
    # An eigenvector's sign is arbitrary, and would differ between builds of LAPACK.
    vectors = vectors * np.where(np.sqrt(np.arange(len(vectors))) @ vectors < 0, -1, 1)
    axes: Floats = centred.T @ vectors / (np.sqrt(2) * values**0.25 + _TINY)
    return axes


def _noise(random: Generator, *shape: int) -> Array:
    return random.normal(size=shape) + 1j * random.normal(size=shape)


def ideal_distances(hops: Floats, communities: Ints) -> Floats:
    """Nodes × nodes: how far apart two nodes should be.

    Each node ranks the others: its own community first, then by path length. On an evenly filled
    page the k-th nearest is about √k away. Path lengths themselves would not do: in a large model
    nearly all are 3 to 5, which heaps the communities on one another.
    """
    differ = communities[:, None] != communities
    members = np.eye(communities.max() + 1)[communities] / np.bincount(communities)
    as_wholes = (members.T @ hops @ members)[communities][:, communities]
    abroad = len(hops) + hops + _AS_A_WHOLE * (as_wholes - hops)
    # Rounded, so that ties are ties on every machine.
    ranks = np.array([_ranks(row) for row in np.where(differ, abroad, hops).round(6)])
    distances: Floats = np.sqrt((ranks + ranks.T) / 2 / _NODES_PER_SQUARE) + _APART * differ
    return distances


def _ranks(values: Floats) -> Floats:
    """From 0. Equal values share the middle of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2


def _crossings(links: Links, points: Array) -> int:
    seen = _seen_from(points[links.low], points[links.high], points)
    return int(_crosses(seen, links.low, links.high).sum())


def untangled(
    points: Array, links: Links, room: Floats, communities: Ints, random: Generator
) -> Array:
    """Move each node in turn to the best of a few nearby spots that are free."""
    points, ideal = points.copy(), np.abs(points[:, None] - points)
    needed = room[:, None] + room + GUTTER * (communities[:, None] != communities)
    turns = np.arange(20)
    disc = turns / len(turns) * np.exp(2.4j * turns)  # the first spot is where the node stands
    for reach in (1.0, 0.7, 0.4):
        for node in range(links.count):
            others = np.arange(links.count) != node
            spots = points[node] + reach * disc * np.exp(2j * np.pi * random.random())
            distances = np.abs(spots[:, None] - points[others])
            free = (distances >= needed[node, others]).all(axis=1)
            free[0] = True
            cost = ((distances[free] / ideal[node, others] - 1) ** 2).sum(axis=1)
            cost += _tangle(node, spots[free], points, links, _CLEARANCE * room)
            points[node] = spots[free][cost.argmin()]
    return points


def _tangle(node: int, spots: Array, points: Array, links: Links, clearance: Floats) -> Floats:
    """The cost of the crossings and grazes that the node would have at each spot."""
    own = (links.low == node) | (links.high == node)
    ends = points[links.low[own] + links.high[own] - node]
    low, high = links.low[~own], links.high[~own]

    seen = _seen_from(spots[:, None], ends, points)
    crossings = _crosses(seen, low, high).sum(axis=(1, 2))
    its_edges = _grazes(seen, np.abs(spots[:, None] - ends)[..., None] / clearance)
    its_edges[..., node] = 0
    lengths = np.abs(points[high] - points[low])[:, None]
    other_edges = _grazes(_seen_from(points[low], points[high], spots), lengths / clearance[node])
    grazes = its_edges.sum(axis=(1, 2)) + other_edges.sum(axis=0)
    cost: Floats = _GRAZE * grazes + _CROSSING * crossings
    return cost


def _seen_from(start: Array, end: Array, points: Array) -> Array:
    """The points along a new last axis, in the frame where each segment runs from 0 to 1."""
    seen: Array = (points - start[..., None]) * (1 / (end - start))[..., None]
    return seen


def _crosses(seen: Array, low: Ints, high: Ints) -> Mask:
    x, y = seen.real.astype(np.float32), seen.imag.astype(np.float32)
    y_low, y_high = y[..., low], y[..., high]
    meeting = x[..., low] * y_high - x[..., high] * y_low
    # The margin keeps edges that share an end from counting through rounding.
    crosses: Mask = (y_low * y_high < -1e-9) & (meeting * (y_high - y_low - meeting) > 0)
    return crosses


def _grazes(seen: Array, length: Floats) -> Floats:
    """1 for a point on a segment, down to 0 at the clearance, in which `length` is given."""
    beside = np.abs(seen.real - 0.5) < 0.499
    depth: Floats = np.maximum(1 - np.abs(seen.imag) * length, 0) * beside
    return depth

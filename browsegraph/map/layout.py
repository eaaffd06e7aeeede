"""Where each node goes: distances as in the graph, a region for each community, few crossings.

A point is a complex number, and the unit is about the length of an edge.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ranges, slices
from browsegraph.map import spacing
from browsegraph.map.spacing import GUTTER, landscape, separated

MOST_FOR_KAMADA_KAWAI = 400  # nodes
MOST_TO_UNTANGLE = 200  # nodes
MOST_COMPONENTS = 100  # only this many get a layout, so that thousands of scraps cost little
LARGEST_RADIUS = 0.2
GAP = 0.5  # this much is left between two rims, for labels
_AS_A_WHOLE = 0.4  # this share of the distance between two nodes is that of their communities
_NODES_PER_SQUARE = 1.7  # within a distance d of a node lie this many times d² others
_APART = 0.6  # this is added to any distance between two communities
# A crossing and an edge through a node's centre have these costs, in squared relative changes of
# distance.
_CROSSING_COST = 4.0
_GRAZE_COST = 5.0
_CLEARANCE = 0.65  # an edge grazes a node if it comes within this share of the node's room
_TINY = 1e-9


@dataclass(frozen=True)
class Links:
    """The undirected, unweighted graph that a layout goes by: each pair once, `low` < `high`.

    `scipy.sparse.csgraph` would give the same hops and components, but importing it adds a tenth
    to the time of an ordinary build.
    """

    count: int
    low: Ints
    high: Ints

    @staticmethod
    def between(source: Ints, target: Ints, count: int) -> "Links":
        low = np.minimum(source, target).astype(np.int64)
        high = np.maximum(source, target)
        keys = np.sort((low * count + high)[low != high])
        distinct = keys[np.diff(keys, prepend=-1) > 0]
        return Links(count, low=distinct // count, high=distinct % count)

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(np.concatenate([self.low, self.high]), minlength=self.count)

    def hops_from(self, origins: Ints) -> Floats:
        """Origins × nodes: the length of the shortest path. The graph must be connected."""
        order = np.argsort(np.concatenate([self.low, self.high]), kind="stable")
        neighbours = np.concatenate([self.high, self.low])[order]
        batches = slices(len(origins), 4_000_000 // len(neighbours))
        hops = [self._search(origins[batch], neighbours) for batch in batches]
        return np.vstack(hops, dtype=float)

    def _search(self, origins: Ints, neighbours: Ints) -> Ints:
        """Search breadth first from all origins at once. A cell is an origin and a node.

        `neighbours` lists those of node 0, then those of node 1, and so on.
        """
        starts = np.cumsum(self.degrees) - self.degrees
        hops = np.full(len(origins) * self.count, -1, np.int32)
        cells = np.arange(len(origins)) * self.count + origins
        level = 0
        while len(cells):
            hops[cells] = level
            nodes = cells % self.count
            degrees = self.degrees[nodes]
            cells = np.repeat(cells - nodes, degrees) + neighbours[ranges(starts[nodes], degrees)]
            cells = cells[hops[cells] < 0]
            # Of the writes to one cell a single one lasts, which drops repeats without sorting.
            tickets = np.arange(len(cells))
            hops[cells] = tickets
            cells = cells[hops[cells] == tickets]
            level += 1
        return hops.reshape(len(origins), self.count)

    def components(self) -> list["Component"]:
        """The connected components, largest first."""
        roots = self._roots()
        later_roots = np.unique(roots)[1:]

        def grouped(root_of_each: Ints) -> list[Ints]:
            order = np.argsort(root_of_each, kind="stable")
            return np.split(order, root_of_each[order].searchsorted(later_roots))

        components = []
        for nodes, links in zip(grouped(roots), grouped(roots[self.low]), strict=True):
            low, high = nodes.searchsorted([self.low[links], self.high[links]])
            components.append(Component(nodes, Links(len(nodes), low, high)))
        return sorted(components, key=lambda component: -len(component.nodes))

    def _roots(self) -> Ints:
        """For each node, the first node of its component."""
        roots = np.arange(self.count)
        while True:
            ends = roots[self.low], roots[self.high]
            if np.array_equal(*ends):
                return roots
            # Each link hangs the later of its two trees under the earlier, and all are flattened.
            np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
            while not np.array_equal(roots[roots], roots):
                roots = roots[roots]


class Component(NamedTuple):
    nodes: Ints
    links: Links  # these number the component's nodes from 0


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
    shapes = []
    for rank, (nodes, links) in enumerate(components):
        if links.count > 2 and rank < MOST_COMPONENTS:
            shapes.append(_lay_out(links, room[nodes], communities[nodes], random, len(radii)))
        else:
            shapes.append(spacing.spiral(links.degrees, room[nodes]))
    order = np.concatenate([component.nodes for component in components])
    points = spacing.pack(shapes, gap=2 * float(room.max()))[np.argsort(order)]
    points = spacing.confined(points * unit, radii)
    return np.column_stack([points.real, points.imag]).round(2)  # rounding keeps the files short


def _lay_out(links: Links, room: Floats, communities: Ints, random: Generator, total: int) -> Array:
    """The points of one connected component, in a graph of `total` nodes."""
    _, communities = np.unique(communities, return_inverse=True)
    if links.count > MOST_FOR_KAMADA_KAWAI:
        # It is too large for all its distances, so each community is drawn in round its centre.
        points = pivot_stress(links, random)
        sums = np.bincount(communities, points.real) + 1j * np.bincount(communities, points.imag)
        centres = (sums / np.bincount(communities))[communities]
        points = landscape(centres + 0.02 * (points - centres))
        return separated(spacing.evened(points, room), room, communities)
    ideal = ideal_distances(links.hops_from(np.arange(links.count)), communities)
    # Crossings take edges × edges to count, and no reader misses a few in a crowd.
    counts_crossings = total <= MOST_FOR_KAMADA_KAWAI and len(links.low) <= min(
        900, 6 * links.count
    )
    if counts_crossings:
        tries = kamada_kawai(ideal, random, starts=min(16, 2_500 // links.count))
        points = min(tries, key=partial(_crossings, links))
    else:
        (points,) = kamada_kawai(ideal, random, starts=1)
    points = separated(points, room, communities)
    if counts_crossings and links.count <= MOST_TO_UNTANGLE:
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
    axes = _principal_axes(ideal, most=5)
    views = _noise(random, starts, axes.shape[1])
    views[0] = 0
    views[0, :2] = 1, 1j
    points: Array = (views @ axes.T + 0.05 * _noise(random, starts, count)).astype(np.complex64)

    # Single precision is twice as fast, and plenty for a picture.
    inverse = inverse.astype(np.float32)
    solve = solve.astype(np.float32)
    previous = points
    for _ in range(60):
        pulls = inverse / (np.abs(points[:, :, None] - points[:, None, :]) + 1e-4)
        xy = points.view(np.float32).reshape(starts, count, 2)
        better = solve @ (pulls.sum(axis=2)[..., None] * xy - pulls @ xy)
        better = better.view(np.complex64)[..., 0]
        # Momentum gets there in a fraction of the steps.
        points = better + 0.8 * (better - previous)
        previous = better
    return previous.astype(complex)


def pivot_stress(links: Links, random: Generator) -> Array:
    """Points with little stress along the edges and to a few pivots, which stand for all nodes."""
    count = links.count
    low, high = links.low, links.high
    pivots = random.choice(count, min(200, max(24, 200_000 // count)), replace=False)
    hops = links.hops_from(pivots)
    x, y = _principal_axes(hops, most=2).T
    points: Array = x + 1j * y
    points *= hops.mean() / (np.abs(points - points[pivots, None]).mean() + _TINY)
    points += 0.05 * _noise(random, count)

    weights = (count / len(pivots)) / np.where(hops > 0, np.maximum(hops, 2), np.inf) ** 2
    total_weights = weights.sum(axis=0) + links.degrees
    weighted_hops = weights * hops
    for _ in range(min(60, max(4, 12_000_000 // (hops.size + len(low))))):
        away = points - points[pivots, None]
        moves = (away * (weighted_hops / (np.abs(away) + _TINY) - weights)).sum(axis=0)
        along = points[low] - points[high]
        along *= 1 / (np.abs(along) + _TINY) - 1
        np.add.at(moves, low, along)
        np.subtract.at(moves, high, along)
        points += moves / total_weights
    return points


def _principal_axes(hops: Floats, most: int) -> Floats:
    """Nodes × axes, by classical scaling of the distances from some origins or all."""
    squares = hops**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(centred @ centred.T)
    values = np.abs(values[::-1][:most])  # eigh gives the largest last
    vectors = vectors[:, ::-1][:, :most]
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
    is_foreign = communities[:, None] != communities
    members = np.eye(communities.max() + 1)[communities] / np.bincount(communities)
    community_hops = (members.T @ hops @ members)[communities][:, communities]
    foreign_hops = len(hops) + hops + _AS_A_WHOLE * (community_hops - hops)
    # Rounding makes ties the same on every machine.
    ranks = np.array([_ranks(row) for row in np.where(is_foreign, foreign_hops, hops).round(6)])
    distances: Floats = np.sqrt((ranks + ranks.T) / 2 / _NODES_PER_SQUARE)
    distances[is_foreign] += _APART
    return distances


def _ranks(values: Floats) -> Floats:
    """The rank of each value, from 0. Equal values share the middle of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, side="right") - 1) / 2


def _crossings(links: Links, points: Array) -> int:
    seen = _seen_from(points[links.low], points[links.high], points)
    return int(_crosses(seen, links.low, links.high).sum())


def untangled(
    points: Array, links: Links, room: Floats, communities: Ints, random: Generator
) -> Array:
    """Move each node in turn to the best of a few nearby spots that are free."""
    points = points.copy()
    ideal = np.abs(points[:, None] - points)
    needed = room[:, None] + room + np.where(communities[:, None] == communities, 0, GUTTER)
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
    is_attached = (links.low == node) | (links.high == node)
    neighbours = np.where(links.low == node, links.high, links.low)[is_attached]
    low, high = links.low[~is_attached], links.high[~is_attached]

    # The node's edges may cross the other edges, and graze other nodes.
    ends = points[neighbours]
    seen = _seen_from(spots[:, None], ends, points)  # spots × its edges × nodes
    crossings = _crosses(seen, low, high).sum(axis=(1, 2))
    grazing = _grazes(seen, np.abs(spots[:, None] - ends)[..., None] / clearance)
    grazing[..., node] = 0

    # The other edges may graze the node.
    seen = _seen_from(points[low], points[high], spots)  # other edges × spots
    grazed = _grazes(seen, np.abs(points[high] - points[low])[:, None] / clearance[node])

    grazes = grazing.sum(axis=(1, 2)) + grazed.sum(axis=0)
    cost: Floats = _GRAZE_COST * grazes + _CROSSING_COST * crossings
    return cost


def _seen_from(start: Array, end: Array, points: Array) -> Array:
    """The points along a new last axis, in the frame where each segment runs from 0 to 1."""
    seen: Array = (points - start[..., None]) * (1 / (end - start))[..., None]
    return seen


def _crosses(seen: Array, low: Ints, high: Ints) -> Mask:
    """Whether each link crosses each of the segments that the points are `seen` from."""
    x, y = seen.real.astype(np.float32), seen.imag.astype(np.float32)
    y_low, y_high = y[..., low], y[..., high]
    meeting = x[..., low] * y_high - x[..., high] * y_low
    # The margin keeps edges that share an end from counting through rounding.
    crosses: Mask = (y_low * y_high < -1e-9) & (meeting * (y_high - y_low - meeting) > 0)
    return crosses


def _grazes(seen: Array, length: Floats) -> Floats:
    """How nearly a segment hits a point: 1 if it does, and 0 if it keeps the clearance.

    `length` is that of the segment, in clearances.
    """
    is_beside = np.abs(seen.real - 0.5) < 0.499
    return np.where(is_beside, np.maximum(1 - np.abs(seen.imag) * length, 0), 0)

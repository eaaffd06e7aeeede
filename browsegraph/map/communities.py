"""Grouping the nodes into communities, by the Louvain method or by Markov clustering."""

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Matrix, ratio, row_sums, scale_rows
from browsegraph.edges import Edges
from browsegraph.settings import MapOptions

DEFAULT_RESOLUTION, DEFAULT_INFLATION = 1.0, 2.0


def find_communities(count: int, edges: Edges, styling: MapOptions, seed: int) -> Ints:
    """Each node's community, numbered from 0 by size. An edge weighs its lift, if it has one."""
    strength = edges.columns.get("lift", edges.columns["weight"])
    links = np.flatnonzero((edges.source != edges.target) & (strength > 0))
    # A pair that is kept in both directions is one link, of its symmetric lift.
    _, first_of_pair = np.unique(edges.pair_keys()[links], return_index=True)
    links = links[first_of_pair]
    low, high = np.sort([edges.source[links], edges.target[links]], axis=0)
    if styling.communities == "mcl":
        label = _markov(count, low, high, strength[links], styling.inflation or DEFAULT_INFLATION)
    else:
        resolution = styling.resolution or DEFAULT_RESOLUTION
        label = _louvain(count, low, high, strength[links], resolution, seed)

    _, first_member, community, sizes = np.unique(
        label, return_index=True, return_inverse=True, return_counts=True
    )
    largest_first = np.lexsort((first_member, -sizes))
    numbers: Ints = np.argsort(largest_first)[community]
    return numbers


def _louvain(
    count: int, low: Ints, high: Ints, strength: Floats, resolution: float, seed: int
) -> Ints:
    import networkx as nx

    graph = nx.empty_graph(count)
    graph.add_weighted_edges_from(zip(low.tolist(), high.tolist(), strength.tolist(), strict=True))
    label = np.arange(count)
    for members in nx.community.louvain_communities(graph, resolution=resolution, seed=seed):
        label[list(members)] = min(members)
    return label


def _markov(count: int, low: Ints, high: Ints, strength: Floats, inflation: float) -> Ints:
    """Flow spreads and sharpens in turn until it settles. What flows together is a community."""
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.csgraph import connected_components

    links = csr_array((strength, (low, high)), shape=(count, count))
    links = links + links.T
    # A loop as strong as the node's best link stops flow from swinging between two sides.
    loops = _row_maxima(links)
    flow = csr_array(links + diags_array(np.where(loops > 0, loops, 1.0)))
    flow = scale_rows(flow, ratio(1, row_sums(flow)))
    for _ in range(200):
        before = flow
        spread = flow @ flow
        spread = scale_rows(spread, ratio(1, _row_maxima(spread)))
        spread.data **= inflation
        spread.data[spread.data < 1e-4] = 0
        spread.eliminate_zeros()
        flow = scale_rows(spread, ratio(1, row_sums(spread)))
        if abs(flow - before).max() < 1e-9:
            break
    _, label = connected_components(flow, connection="weak")
    return np.asarray(label)


def _row_maxima(matrix: Matrix) -> Floats:
    return np.asarray(matrix.max(axis=1).toarray().ravel())

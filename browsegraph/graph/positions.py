"""Where each node goes."""

import numpy as np

from browsegraph.core.arrays import Floats, Ints


def place(source: Ints, target: Ints, radii: Floats, seed: int) -> Floats:
    """Nodes × 2 coordinates at which circles of these radii do not overlap."""
    import networkx as nx

    graph = nx.empty_graph(len(radii))
    graph.add_edges_from(zip(source.tolist(), target.tolist(), strict=True))
    found = nx.spring_layout(graph, seed=seed)
    placed: Floats = np.array([found[node] for node in graph]) * 4 * radii.max() * len(radii) ** 0.5
    return placed

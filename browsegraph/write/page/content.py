"""Everything the page's script is told. Users' text goes into values, never into keys."""

from math import isqrt
from typing import Any

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.core.errors import UsageError
from browsegraph.graph.network import Network
from browsegraph.graph.palette import OTHER
from browsegraph.graph.prune import BACKBONE_EDGES
from browsegraph.write.page.choices import opening_of
from browsegraph.write.page.documents import documents_of, shortened
from browsegraph.write.page.view import Extent, numbers, view_of

MOST_PER_NODE, MOST_HEAT_NODES, MOST_WORDS = 10, 200, 30
# Shared between all the views of one page.
EDGE_BUDGET, HEAT_BUDGET, PAIR_BUDGET = 5_000, 200_000, 2_000


def content_of(network: Network) -> dict[str, Any]:
    if network.positions is None:
        raise UsageError("The page is a picture and needs positions. Leave out --no-positions.")
    networks = [network, *network.groups.values()]
    extent = _extent(network, len(networks))
    views = [view_of(own, extent) for own in networks]
    names, evidence = documents_of(network, views)
    measuring, communities = network.measuring, network.communities
    return {
        "measure": measuring.measure,
        "directed": network.directed,
        "distance": measuring.kind.distance,
        "nodeKind": measuring.nodes,
        "within": network.within,
        "splitBy": network.split_by,
        **_names(network),
        "x": numbers(network.positions[:, 0]),
        "y": numbers(-network.positions[:, 1]),  # a screen's y points down
        "colors": network.colors,
        "otherColor": OTHER,
        "communities": None if communities is None else communities.tolist(),
        "most": extent.most,
        "start": opening_of(network, extent.most),
        "heatNodes": extent.heat.tolist(),
        "documentNames": names,
        "views": [v.content | {"evidence": e} for v, e in zip(views, evidence, strict=True)],
    }


def _names(network: Network) -> dict[str, Any]:
    ids, labels, words = list(network.ids), list(network.labels), network.names.words
    if network.measuring.nodes == "documents":
        if network.styling.documents:
            ids, labels = shortened(ids), shortened(labels)
        else:  # a document's label names it as surely as its id does
            ids = [str(place) for place in range(1, len(ids) + 1)]
            labels, words = [f"Document {place}" for place in ids], None
    return {"ids": ids, "labels": labels, "words": words and [w[:MOST_WORDS] for w in words]}


def _extent(network: Network, views: int) -> Extent:
    count = len(network.ids)
    most = max(BACKBONE_EDGES, min(MOST_PER_NODE, EDGE_BUDGET // (count * views)))
    side = max(40, min(MOST_HEAT_NODES, isqrt(HEAT_BUDGET // views)))
    return Extent(
        most=max(1, min(most, count - 1)),
        heat=_heat_nodes(network.whole or network, side),
        every_pair=views * count * (count - 1) // 2 <= PAIR_BUDGET,
    )


def _heat_nodes(network: Network, side: int) -> Ints:
    """The largest nodes, or the best linked where sizes are equal, by community."""
    edges = network.map_edges
    links = np.bincount(np.r_[edges.source, edges.target], minlength=len(network.ids))
    nodes = np.lexsort((-links, -network.sizes))[:side]
    if network.communities is None:
        return nodes
    return nodes[np.argsort(network.communities[nodes], kind="stable")]

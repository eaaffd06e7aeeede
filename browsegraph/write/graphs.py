"""Graph files through networkx: GraphML, and node-link JSON. `gexf.py` shares the helpers."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import isnan
from typing import IO, Any

import numpy as np

from browsegraph.core.arrays import slices
from browsegraph.core.errors import InputError, notice
from browsegraph.core.text import counted
from browsegraph.core.workers import progress_bar
from browsegraph.edges import UNWRITTEN, Network
from browsegraph.map.map import PENS, pens_of
from browsegraph.write.tables import node_columns

SLOW_FROM_EDGES = 200_000  # networkx takes about ten seconds for so many
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def fit_for_xml(text: str) -> str:
    """Take out the control characters that XML forbids."""
    return _NOT_XML.sub("", text)


def xml_ids(ids: Sequence[str]) -> list[str]:
    texts = list(map(fit_for_xml, ids))
    if len(set(texts)) < len(texts):
        raise InputError(
            "Two ids differ only in control characters, which XML cannot hold. Rename one."
        )
    return texts


def for_gephi(network: Network) -> Network:
    """Leave out the edges whose weight is 0 in Gephi's single precision."""
    with np.errstate(all="ignore"):
        vanishes = network.edges.columns["weight"].astype(np.float32) == 0
    if vanishes.any():
        notice(f"Left out {counted(int(vanishes.sum()), 'edge')} that Gephi would read as 0.")
    return replace(network, edges=network.edges.take(~vanishes))


def batches(network: Network) -> Iterator[Network]:
    """Give the edges some at a time, so that millions are never Python objects all at once."""
    for batch in slices(len(network.edges), 20_000):
        yield replace(network, edges=network.edges.take(batch))


def edge_values(network: Network) -> dict[str, list[Any]]:
    """The edges' columns as plain Python values. Gephi draws an edge in its `color`."""
    written = (name for name in network.edges.columns if name not in UNWRITTEN)
    columns = {name: network.edges.columns[name].tolist() for name in written}
    if "q" in columns:
        columns["verdict"] = [verdict.words for verdict in network.verdicts]
        columns["color"] = [pen.color for pen in pens_of(network, PENS)]
    return columns


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, float) and isnan(value))


def _attributes(columns: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """A dict for each row, without its empty cells."""
    with_gaps = [name for name, cells in columns.items() if any(map(is_empty, cells))]
    for row in zip(*columns.values(), strict=True):
        attributes = dict(zip(columns, row, strict=True))
        for name in with_gaps:
            if is_empty(attributes[name]):
                del attributes[name]
        yield attributes


def to_networkx(network: Network) -> Any:
    import networkx as nx

    graph = nx.DiGraph() if network.directed else nx.Graph()
    ids = network.ids
    graph.add_nodes_from(zip(ids, _attributes(node_columns(network)), strict=True))
    for batch in batches(network):
        sources = [ids[node] for node in batch.edges.source.tolist()]
        targets = [ids[node] for node in batch.edges.target.tolist()]
        graph.add_edges_from(zip(sources, targets, _attributes(edge_values(batch)), strict=True))
    return graph


class _Truth(str):
    """The text true or false. networkx would write True, which Gephi Lite reads as false."""


class _CountingEdges:
    """A stream that reports how many edges have passed through it."""

    def __init__(self, stream: IO[bytes], advance: Callable[[int], None]) -> None:
        self.stream = stream
        self.advance = advance

    def write(self, data: bytes) -> int:
        self.advance(data.count(b"</edge>"))
        return self.stream.write(data)


def write_graphml(network: Network, stream: IO[bytes], show_progress: bool = False) -> None:
    """The file has no notes on the whole graph, such as its provenance: Gephi warns of each."""
    from networkx.readwrite.graphml import GraphMLWriterLxml

    edges = len(network.edges)
    if edges > SLOW_FROM_EDGES:
        notice(
            f"Writing {edges:,} edges as GraphML takes a while. Gephi also opens a .gexf file, "
            "which is written several times as fast; --backbone keeps only each topic's best."
        )
    graph = to_networkx(for_gephi(replace(network, ids=xml_ids(network.ids))))
    for _, data in graph.nodes(data=True):  # networkx would let control characters through
        for name in list(data):
            cell = data.pop(name)
            data[fit_for_xml(name)] = fit_for_xml(cell) if isinstance(cell, str) else cell
    if "backbone" in network.edges.columns:
        spelled = {True: _Truth("true"), False: _Truth("false")}
        for _, _, data in graph.edges(data=True):
            data["backbone"] = spelled[data["backbone"]]

    with progress_bar(show_progress, edges, "edge", "Writing") as advance:
        # Keys go by name, since older Gephi took a key called d3 for the label.
        writer = GraphMLWriterLxml(_CountingEdges(stream, advance), named_key_ids=True)
        writer.xml_type[_Truth] = "boolean"
        # Nodes and edges both have a `color`, and two keys may not share an id.
        of_nodes = {name for _, data in graph.nodes(data=True) for name in data}
        of_edges = edge_values(replace(network, edges=network.edges.take(slice(0))))
        for name in sorted(of_nodes & of_edges.keys()):
            kind = "string" if name in ("color", "verdict") else "double"
            writer.keys[name, kind, "edge"] = writer.get_key(f"edge_{name}", kind, "edge", None)
            writer.xml[0].set("attr.name", name)
        writer.add_graph_element(graph)
        writer.dump()


def write_json(network: Network, stream: IO[bytes]) -> None:
    import networkx as nx

    graph = to_networkx(network)
    graph.graph["provenance"] = network.provenance
    text = json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False, allow_nan=False)
    stream.write(text.encode(errors="replace") + b"\n")

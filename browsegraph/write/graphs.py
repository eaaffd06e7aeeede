"""Graph files: GEXF 1.3 by hand, and GraphML and node-link JSON through networkx."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import IO, Any

import numpy as np

from browsegraph.core.arrays import slices
from browsegraph.core.errors import InputError, counted, notice
from browsegraph.edges import UNWRITTEN, Network
from browsegraph.map.map import PENS, pens_of
from browsegraph.write.tables import node_columns

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPACES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r"}  # a parser would turn them into spaces
_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def xml_text(text: str) -> str:
    """Safe between tags and between quotes, without the control characters that XML forbids."""
    return escape(_NOT_XML.sub("", text)).translate(_SPACES)


def xml_ids(ids: Sequence[str]) -> list[str]:
    texts = [_NOT_XML.sub("", id_) for id_ in ids]
    if len(set(texts)) < len(texts):
        raise InputError(
            "Two ids differ only in control characters, which XML cannot hold. Rename one."
        )
    return texts


def type_of(values: Iterable[Any]) -> str:
    """Of a column of plain Python values, all of one type or None."""
    return next((_TYPES[type(value)] for value in values if value is not None), "string")


def for_gephi(network: Network) -> Network:
    with np.errstate(all="ignore"):
        vanishing = network.edges.columns["weight"].astype(np.float32) == 0
    if vanishing.any():
        notice(f"Left out {counted(int(vanishing.sum()), 'edge')} that Gephi would read as 0.")
    return replace(network, edges=network.edges.take(~vanishing))


def batches(network: Network) -> Iterator[Network]:
    """So that millions of edges are never Python objects all at once."""
    edges = network.edges
    return (replace(network, edges=edges.take(some)) for some in slices(len(edges), 20_000))


def edge_values(network: Network) -> dict[str, list[Any]]:
    """Plain Python values. Gephi draws an edge in its `color`."""
    columns = {n: own.tolist() for n, own in network.edges.columns.items() if n not in UNWRITTEN}
    if "q" in columns:
        columns["verdict"] = [verdict.words for verdict in network.verdicts]
        columns["color"] = [pen.color for pen in pens_of(network, PENS)]
    return columns


Span = tuple[float, float]
_GEXF_START = (
    "<?xml version='1.0' encoding='utf-8'?>\n"
    '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">\n'
)
_DRAWING = ("label", "x", "y", "size", "color")  # these have places of their own
_TIMED = ("prevalence", "stay")


def write_gexf(whole: Network, periods: Mapping[Span, Network], stream: IO[bytes]) -> None:
    """With `periods`, their edges take the place of the whole's, on Gephi's timeline."""
    ids, columns = list(map(xml_text, xml_ids(whole.ids))), node_columns(whole)
    own = [name for name in columns if name not in _DRAWING]
    edges = {_times(span): for_gephi(network) for span, network in periods.items()}
    edges = edges or {"": for_gephi(whole)}
    kinds: dict[str, str] = {}
    for network in edges.values():
        first = edge_values(replace(network, edges=network.edges.take(slice(1))))
        kinds |= {name: type_of(values) for name, values in first.items() if values}
    kinds.pop("color", None)
    if not periods:
        kinds.pop("weight", None)
    # One block for each class: Gephi Lite fails on a static and a dynamic one together.
    mode = "dynamic" if periods else "static"
    always = _times((min(periods)[0], max(periods)[1])) if periods else ""
    values, of_nodes = [], []
    for key, name in enumerate(own):
        of_nodes.append((str(key), name, type_of(columns[name])))
        if periods and name in _TIMED:
            for span, network in periods.items():
                values.append(_values(str(key), getattr(network, name).tolist(), _times(span)))
        else:
            values.append(_values(str(key), columns[name], always))
    lines = [
        f"{_GEXF_START}  <meta>\n    <creator>browsegraph</creator>\n"
        f"    <description>{xml_text(whole.provenance)}</description>\n  </meta>\n"
        f'  <graph defaultedgetype="{"directed" if whole.directed else "undirected"}" mode="{mode}"'
        + (' timeformat="double">\n' if periods else ">\n"),
        *_declared("node", mode, of_nodes),
        # Gephi varies an edge's weight only by the attribute whose id, not title, is "weight".
        *_declared("edge", mode, [(name, name, kind) for name, kind in kinds.items()]),
        "    <nodes>\n",
        *_nodes(ids, columns, values),
        "    </nodes>\n    <edges>\n",
    ]
    stream.write("".join(lines).encode())
    written = _timed_edges(ids, edges) if periods else _edges(ids, edges[""])
    for number, edge in enumerate(written):
        stream.write(f'      <edge id="{number}" {edge}      </edge>\n'.encode())
    stream.write(b"    </edges>\n  </graph>\n</gexf>\n")


def _times(span: Span) -> str:
    """Gephi's intervals include both ends, so each stops just short of the next."""
    start, end = map(float, span)
    return f' start="{start}" end="{round(end - min(0.001, (end - start) / 100), 12)}"'


def _values(key: str, cells: Sequence[Any], times: str) -> list[str]:
    """An element for each cell, and nothing where it is None or NaN."""
    spell: Any = {"string": xml_text, "boolean": lambda v: str(v).lower()}.get(type_of(cells), repr)
    before, after = f'          <attvalue for="{key}" value="', f'"{times} />\n'
    return ["" if v is None or v != v else f"{before}{spell(v)}{after}" for v in cells]


def _block(tag: str, lines: Sequence[str]) -> str:
    inside = "".join(lines)
    return f"        <{tag}>\n{inside}        </{tag}>\n" if inside else ""


def _declared(owner: str, mode: str, attributes: list[tuple[str, str, str]]) -> Iterator[str]:
    if attributes:
        yield f'    <attributes class="{owner}" mode="{mode}">\n'
        for key, title, kind in attributes:
            yield f'      <attribute id="{key}" title="{xml_text(title)}" type="{kind}" />\n'
        yield "    </attributes>\n"


def _nodes(ids: list[str], columns: dict[str, list[Any]], values: list[list[str]]) -> Iterator[str]:
    for node, id_ in enumerate(ids):
        yield f'      <node id="{id_}" label="{xml_text(columns["label"][node])}">\n'
        yield _block("attvalues", [cells[node] for cells in values])
        yield _color(columns["color"][node])
        if "x" in columns:
            x, y = columns["x"][node], columns["y"][node]
            yield f'        <viz:position x="{x}" y="{y}" z="0.0" />\n'
        yield f'        <viz:size value="{columns["size"][node]}" />\n      </node>\n'


def _color(color: str) -> str:
    if not color:
        return ""
    red, green, blue = bytes.fromhex(color[1:])
    return f'        <viz:color r="{red}" g="{green}" b="{blue}" a="1.0" />\n'


def _rows(network: Network, times: str) -> Iterator[tuple[int, int, float, str, list[str]]]:
    """Each edge's ends, weight, colour and values."""
    for batch in batches(network):
        edges, columns = batch.edges, edge_values(batch)
        colors = columns.pop("color", [""] * len(edges))
        weights = columns["weight"] if times else columns.pop("weight")
        cells = [_values(name, own, times) for name, own in columns.items()]
        ends = edges.source.tolist(), edges.target.tolist()
        for a, b, weight, color, *own in zip(*ends, weights, colors, *cells, strict=True):
            yield a, b, weight, color, own


def _edges(ids: list[str], network: Network) -> Iterator[str]:
    for a, b, weight, color, values in _rows(network, ""):
        inside = _block("attvalues", values) + _color(color)
        yield f'source="{ids[a]}" target="{ids[b]}" weight="{weight}">\n{inside}'


def _timed_edges(ids: list[str], periods: dict[str, Network]) -> Iterator[str]:
    """Without spells, an edge would stay in the graph with weight 0 where it is absent.

    Gephi has one colour for the whole timeline. It is that of the edge's least sure period, so
    that chance never looks like a finding.
    """
    spells: dict[tuple[int, int], list[str]] = defaultdict(list)
    values: dict[tuple[int, int], list[str]] = defaultdict(list)
    colors: dict[tuple[int, int], list[str]] = defaultdict(list)
    for times, network in periods.items():
        for a, b, _, color, own in _rows(network, times):
            spells[a, b].append(f"          <spell{times} />\n")
            values[a, b] += own
            colors[a, b].append(color)
    order = ["", *(pen.color for pen in PENS.values())]
    for a, b in sorted(spells):
        inside = _block("spells", spells[a, b]) + _block("attvalues", values[a, b])
        inside += _color(min(colors[a, b], key=order.index))
        yield f'source="{ids[a]}" target="{ids[b]}">\n{inside}'


def to_networkx(network: Network) -> Any:
    import networkx as nx

    graph = nx.DiGraph() if network.directed else nx.Graph()
    ids, columns = network.ids, node_columns(network)
    graph.add_nodes_from(
        (id_, {name: v for name, v in zip(columns, values, strict=True) if v is not None})
        for id_, *values in zip(ids, *columns.values(), strict=True)
    )
    for batch in batches(network):
        columns = edge_values(batch)
        ends = batch.edges.source.tolist(), batch.edges.target.tolist()
        graph.add_edges_from(
            (ids[a], ids[b], {n: v for n, v in zip(columns, values, strict=True) if v == v})
            for a, b, *values in zip(*ends, *columns.values(), strict=True)
        )
    return graph


def write_graphml(network: Network, stream: IO[bytes]) -> None:
    """It has no place for notes on the whole graph, since Gephi warns of each."""
    from networkx.readwrite.graphml import GraphMLWriterLxml

    graph = to_networkx(for_gephi(replace(network, ids=xml_ids(network.ids))))
    for _, data in graph.nodes(data=True):  # networkx would let control characters through
        for name in list(data):
            cell = data.pop(name)
            data[_NOT_XML.sub("", name)] = _NOT_XML.sub("", cell) if isinstance(cell, str) else cell
    for *_, data in graph.edges(data=True) if "backbone" in network.edges.columns else ():
        data["backbone"] = _Truth(str(data["backbone"]).lower())
    # Keys go by name, since older Gephi took a key called d3 for the label.
    writer = GraphMLWriterLxml(stream, named_key_ids=True)
    writer.xml_type[_Truth] = "boolean"
    # Nodes and edges both have a `color`, and two keys may not share an id.
    of_nodes = {name for _, data in graph.nodes(data=True) for name in data}
    for name in sorted(
        of_nodes & edge_values(replace(network, edges=network.edges.take(slice(0)))).keys()
    ):
        kind = "string" if name in ("color", "verdict") else "double"
        writer.keys[name, kind, "edge"] = writer.get_key(f"edge_{name}", kind, "edge", None)
        writer.xml[0].set("attr.name", name)
    writer.add_graph_element(graph)
    writer.dump()


class _Truth(str):
    """networkx would write Python's True, which Gephi Lite reads as false."""


def write_json(network: Network, stream: IO[bytes]) -> None:
    import networkx as nx

    graph = to_networkx(network)
    graph.graph["provenance"] = network.provenance
    text = json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False, allow_nan=False)
    stream.write(text.encode(errors="replace") + b"\n")

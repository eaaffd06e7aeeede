"""Graph files: GraphML, GEXF and node-link JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import IO, Any

import networkx as nx
import numpy as np

from browsegraph.core.arrays import slices
from browsegraph.core.errors import InputError, counted, notice
from browsegraph.graph.edges import Edges, Network
from browsegraph.write.tables import node_columns

# --- What GraphML and GEXF share: typed columns as escaped text, and the edges that Gephi can hold.


DECLARATION = "<?xml version='1.0' encoding='utf-8'?>\n"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPACES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r"}  # a parser would turn them into spaces
_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def xml_text(text: str) -> str:
    """Safe between tags and between quotes, without the control characters that XML forbids."""
    return escape(_NOT_XML.sub("", text)).translate(_SPACES)


def xml_ids(ids: Sequence[str]) -> list[str]:
    texts = list(map(xml_text, ids))
    if len(set(texts)) < len(texts):
        raise InputError(
            "Two ids differ only in control characters, which XML cannot hold. Rename one."
        )
    return texts


def type_of(values: Iterable[Any]) -> str:
    """Of a column of plain Python values, all of one type or None."""
    return next((_TYPES[type(value)] for value in values if value is not None), "string")


def elements(values: Sequence[Any], before: str, after: str) -> list[str]:
    """An element for each value, and nothing where it is None or NaN."""
    kind = type_of(values)
    spell: Any = {"string": xml_text, "boolean": lambda value: str(value).lower()}.get(kind, repr)
    return ["" if v is None or v != v else f"{before}{spell(v)}{after}" for v in values]


def edge_types(edges: Edges) -> dict[str, str]:
    return {
        name: type_of(np.zeros(1, values.dtype).tolist()) for name, values in edges.columns.items()
    }


def for_gephi(edges: Edges) -> Edges:
    with np.errstate(all="ignore"):
        vanishing = edges.columns["weight"].astype(np.float32) == 0
    if vanishing.any():
        notice(f"Left out {counted(int(vanishing.sum()), 'edge')} that Gephi would read as 0.")
    return edges.take(~vanishing)


def batches(edges: Edges) -> Iterator[Edges]:
    """So that millions of edges are never text all at once."""
    return map(edges.take, slices(len(edges), 20_000))


# --- GraphML, in the form that Gephi reads without fuss. It has no place for notes on the whole
# graph, since Gephi warns of each.


_SCHEMA = "http://graphml.graphdrawing.org/xmlns"
_START = (
    f'{DECLARATION}<graphml xmlns="{_SCHEMA}" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    f'xsi:schemaLocation="{_SCHEMA} {_SCHEMA}/1.0/graphml.xsd">\n'
)


def write_graphml(network: Network, stream: IO[bytes]) -> None:
    ids, edges = xml_ids(network.ids), for_gephi(network.edges)
    columns = {xml_text(name): values for name, values in node_columns(network).items()}
    # Keys go by name, since older Gephi took a key called d3 for the label. The user's own
    # column may be called p, as an edge column is.
    keys = {name: f"node_{name}" if name in edges.columns else name for name in columns}
    declared = [(keys[name], "node", name, type_of(values)) for name, values in columns.items()]
    declared += [(name, "edge", name, kind) for name, kind in edge_types(edges).items()]
    lines = [
        _START,
        *map(
            '  <key id="{}" for="{}" attr.name="{}" attr.type="{}" />\n'.format,
            *zip(*declared, strict=True),
        ),
    ]
    lines.append(f'  <graph edgedefault="{"directed" if network.directed else "undirected"}">\n')
    cells = [_data(keys[name], values) for name, values in columns.items()]
    lines += [
        f'    <node id="{id_}">\n{"".join(own)}    </node>\n'
        for id_, *own in zip(ids, *cells, strict=True)
    ]
    stream.write("".join(lines).encode())
    for batch in batches(edges):
        cells = [_data(name, values.tolist()) for name, values in batch.columns.items()]
        rows = zip(batch.source.tolist(), batch.target.tolist(), *cells, strict=True)
        lines = [
            f'    <edge source="{ids[a]}" target="{ids[b]}">\n{"".join(own)}    </edge>\n'
            for a, b, *own in rows
        ]
        stream.write("".join(lines).encode())
    stream.write(b"  </graph>\n</graphml>\n")


def _data(key: str, values: list[object]) -> list[str]:
    return elements(values, f'      <data key="{key}">', "</data>\n")


# --- GEXF 1.3: one graph, or a graph for each period on Gephi's timeline.


Span = tuple[float, float]
_GEXF_START = (
    f'{DECLARATION}<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    'xsi:schemaLocation="http://gexf.net/1.3 http://gexf.net/1.3/gexf.xsd" version="1.3">\n'
)
_DRAWING = ("label", "x", "y", "size", "color")  # these have places of their own
_TIMED = ("prevalence", "stay")


def write_gexf(whole: Network, periods: Mapping[Span, Network], stream: IO[bytes]) -> None:
    """With `periods`, their edges take the place of the whole's."""
    ids, columns = xml_ids(whole.ids), node_columns(whole)
    own = [name for name in columns if name not in _DRAWING]
    edges = {_times(span): for_gephi(network.edges) for span, network in periods.items()} or {
        "": for_gephi(whole.edges)
    }
    kinds = {name: kind for some in edges.values() for name, kind in edge_types(some).items()}
    if not periods:
        del kinds["weight"]
    # One block for each class: Gephi Lite fails on a static and a dynamic one together.
    mode = "dynamic" if periods else "static"
    always = _times((min(periods)[0], max(periods)[1])) if periods else ""
    values = []
    for number, name in enumerate(own):
        timed = {
            _times(span): getattr(network, name).tolist()
            for span, network in periods.items()
            if name in _TIMED
        }
        values += [
            _values(str(number), cells, times)
            for times, cells in (timed or {always: columns[name]}).items()
        ]
    lines = [
        f"{_GEXF_START}  <meta>\n    <creator>browsegraph</creator>\n"
        f"    <description>{xml_text(whole.provenance)}</description>\n  </meta>\n"
        f'  <graph defaultedgetype="{"directed" if whole.directed else "undirected"}" mode="{mode}"'
        + (' timeformat="double">\n' if periods else ">\n"),
        *_declared(
            "node", mode, [(str(n), name, type_of(columns[name])) for n, name in enumerate(own)]
        ),
        # Gephi varies an edge's weight only by the attribute whose id, not title, is "weight".
        *_declared("edge", mode, [(name, name, kind) for name, kind in kinds.items()]),
        "    <nodes>\n",
        *_nodes(ids, columns, values),
        "    </nodes>\n    <edges>\n",
    ]
    stream.write("".join(lines).encode())
    written = _timed_edges(ids, edges) if periods else _edges(ids, edges[""])
    stream.writelines(
        f'      <edge id="{number}" {edge}      </edge>\n'.encode()
        for number, edge in enumerate(written)
    )
    stream.write(b"    </edges>\n  </graph>\n</gexf>\n")


def _times(span: Span) -> str:
    return f' start="{float(span[0])}" end="{float(span[1])}"'


def _values(key: str, cells: Sequence[Any], times: str) -> list[str]:
    return elements(cells, f'          <attvalue for="{key}" value="', f'"{times} />\n')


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
        red, green, blue = bytes.fromhex(columns["color"][node][1:])
        yield f'        <viz:color r="{red}" g="{green}" b="{blue}" a="1.0" />\n'
        if "x" in columns:
            x, y = columns["x"][node], columns["y"][node]
            yield f'        <viz:position x="{x}" y="{y}" z="0.0" />\n'
        yield f'        <viz:size value="{columns["size"][node]}" />\n      </node>\n'


def _edges(ids: list[str], edges: Edges) -> Iterator[str]:
    for batch in batches(edges):
        cells = [
            _values(name, own.tolist(), "")
            for name, own in batch.columns.items()
            if name != "weight"
        ]
        ends = (own.tolist() for own in (batch.source, batch.target, batch.columns["weight"]))
        for a, b, weight, *own in zip(*ends, *cells, strict=True):
            inside = _block("attvalues", own)
            yield f'source="{ids[a]}" target="{ids[b]}" weight="{weight}">\n{inside}'


def _timed_edges(ids: list[str], periods: dict[str, Edges]) -> Iterator[str]:
    """Without spells, an edge would stay in the graph with weight 0 where it is absent."""
    spells: dict[tuple[int, int], list[str]] = defaultdict(list)
    values: dict[tuple[int, int], list[str]] = defaultdict(list)
    for times, edges in periods.items():
        cells = [_values(name, own.tolist(), times) for name, own in edges.columns.items()]
        for a, b, *own in zip(edges.source.tolist(), edges.target.tolist(), *cells, strict=True):
            spells[a, b].append(f"          <spell{times} />\n")
            values[a, b] += own
    for a, b in sorted(spells):
        inside = _block("spells", spells[a, b]) + _block("attvalues", values[a, b])
        yield f'source="{ids[a]}" target="{ids[b]}">\n{inside}'


# --- The graph as networkx holds it, and as its node-link JSON.


def to_networkx(network: Network) -> Any:
    graph = nx.DiGraph() if network.directed else nx.Graph()
    ids, columns, edges = network.ids, node_columns(network), network.edges
    graph.add_nodes_from(
        (id_, {name: v for name, v in zip(columns, values, strict=True) if v is not None})
        for id_, *values in zip(ids, *columns.values(), strict=True)
    )
    lists = (values.tolist() for values in (edges.source, edges.target, *edges.columns.values()))
    graph.add_edges_from(
        (
            ids[source],
            ids[target],
            {n: v for n, v in zip(edges.columns, values, strict=True) if v == v},
        )
        for source, target, *values in zip(*lists, strict=True)
    )
    return graph


def write_json(network: Network, stream: IO[bytes]) -> None:
    graph = to_networkx(network)
    graph.graph["provenance"] = network.provenance
    text = json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False, allow_nan=False)
    stream.write(text.encode(errors="replace") + b"\n")

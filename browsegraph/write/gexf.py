"""GEXF 1.3, as one graph or a timeline. networkx's fails the schema, and cannot time a weight."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import IO, Any, NamedTuple

from browsegraph.edges import Network
from browsegraph.map.map import PENS
from browsegraph.write.graphs import batches, edge_values, fit_for_xml, for_gephi, is_empty, xml_ids
from browsegraph.write.tables import node_columns

Span = tuple[float, float]  # where a period starts, and where the next would

_START = (
    "<?xml version='1.0' encoding='utf-8'?>\n"
    '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">\n'
)
_SPACES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r"}  # a parser would turn them into spaces
_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
_DRAWING = ("label", "x", "y", "size", "color")  # the node columns that have elements of their own
_TIMED = ("prevalence", "stay")  # those that change from period to period


@dataclass(frozen=True)
class _Attribute:
    id: str
    title: str
    type: str


def write_gexf(whole: Network, periods: Mapping[Span, Network], stream: IO[bytes]) -> None:
    """With `periods`, their edges take the place of the whole's, on Gephi's timeline."""
    ids = list(map(_text, xml_ids(whole.ids)))
    if periods:
        timed = {_times(span): for_gephi(network) for span, network in periods.items()}
        of_edges = _edge_attributes(timed.values(), without=("color",))
        edges = _timed_edges(ids, timed)
    else:
        network = for_gephi(whole)
        of_edges = _edge_attributes([network], without=("color", "weight"))
        edges = _static_edges(ids, network)

    columns = node_columns(whole)
    titles = [title for title in columns if title not in _DRAWING]
    of_nodes = [
        _Attribute(str(n), title, _type_of(columns[title])) for n, title in enumerate(titles)
    ]
    # Each class has one block of attributes: Gephi Lite fails on a static and a dynamic together.
    mode = "dynamic" if periods else "static"
    edge_type = "directed" if whole.directed else "undirected"
    time_format = ' timeformat="double"' if periods else ""
    opening = [
        _START,
        "  <meta>\n    <creator>browsegraph</creator>\n",
        f"    <description>{_text(whole.provenance)}</description>\n  </meta>\n",
        f'  <graph defaultedgetype="{edge_type}" mode="{mode}"{time_format}>\n',
        *_declared("node", mode, of_nodes),
        *_declared("edge", mode, of_edges),
        "    <nodes>\n",
        *_nodes(ids, columns, _node_values(of_nodes, columns, periods)),
        "    </nodes>\n    <edges>\n",
    ]
    stream.write("".join(opening).encode())
    for number, edge in enumerate(edges):
        stream.write(f'      <edge id="{number}" {edge}      </edge>\n'.encode())
    stream.write(b"    </edges>\n  </graph>\n</gexf>\n")


def _text(text: str) -> str:
    """Make a text safe between tags and between quotes."""
    return escape(fit_for_xml(text)).translate(_SPACES)


def _type_of(cells: Iterable[Any]) -> str:
    """GEXF's name for the type of a column, whose values are all of one type or None."""
    return next((_TYPES[type(cell)] for cell in cells if cell is not None), "string")


def _times(span: Span) -> str:
    """Gephi's intervals include both ends, so each stops just short of the next."""
    start, end = map(float, span)
    return f' start="{start}" end="{round(end - min(0.001, (end - start) / 100), 12)}"'


def _declared(owner: str, mode: str, attributes: Sequence[_Attribute]) -> Iterator[str]:
    if not attributes:
        return
    yield f'    <attributes class="{owner}" mode="{mode}">\n'
    for attribute in attributes:
        title = _text(attribute.title)
        yield f'      <attribute id="{attribute.id}" title="{title}" type="{attribute.type}" />\n'
    yield "    </attributes>\n"


def _values(attribute: str, cells: Sequence[Any], times: str) -> list[str]:
    """An element for each cell of a column, or "" where the cell is empty."""
    spell: Any = {"string": _text, "boolean": _truth}.get(_type_of(cells), repr)
    before, after = f'          <attvalue for="{attribute}" value="', f'"{times} />\n'
    return ["" if is_empty(cell) else f"{before}{spell(cell)}{after}" for cell in cells]


def _truth(value: bool) -> str:
    return "true" if value else "false"


def _block(tag: str, lines: Sequence[str]) -> str:
    inside = "".join(lines)
    return f"        <{tag}>\n{inside}        </{tag}>\n" if inside else ""


def _color(color: str) -> str:
    if not color:
        return ""
    red, green, blue = bytes.fromhex(color[1:])
    return f'        <viz:color r="{red}" g="{green}" b="{blue}" a="1.0" />\n'


# --- Nodes.


def _node_values(
    attributes: Sequence[_Attribute], columns: dict[str, list[Any]], periods: Mapping[Span, Network]
) -> list[list[str]]:
    """A list of the nodes' elements for each attribute, or for each of its periods."""
    always = ""
    if periods:
        (start, _), (_, end) = min(periods), max(periods)
        always = _times((start, end))
    values = []
    for attribute in attributes:
        if periods and attribute.title in _TIMED:
            for span, network in periods.items():
                cells = getattr(network, attribute.title).tolist()
                values.append(_values(attribute.id, cells, _times(span)))
        else:
            values.append(_values(attribute.id, columns[attribute.title], always))
    return values


def _nodes(ids: list[str], columns: dict[str, list[Any]], values: list[list[str]]) -> Iterator[str]:
    for node, id_ in enumerate(ids):
        yield f'      <node id="{id_}" label="{_text(columns["label"][node])}">\n'
        yield _block("attvalues", [elements[node] for elements in values])
        yield _color(columns["color"][node])
        if "x" in columns:
            x, y = columns["x"][node], columns["y"][node]
            yield f'        <viz:position x="{x}" y="{y}" z="0.0" />\n'
        yield f'        <viz:size value="{columns["size"][node]}" />\n      </node>\n'


# --- Edges.


def _edge_attributes(networks: Iterable[Network], without: Sequence[str]) -> list[_Attribute]:
    """Each has its name as its id, since Gephi varies a weight only by the id "weight"."""
    types: dict[str, str] = {}
    for network in networks:
        first_edge = edge_values(replace(network, edges=network.edges.take(slice(1))))
        types |= {name: _type_of(cells) for name, cells in first_edge.items() if cells}
    return [_Attribute(name, name, type_) for name, type_ in types.items() if name not in without]


class _Edge(NamedTuple):
    source: int
    target: int
    weight: float
    color: str
    values: Sequence[str]


def _edges_of(network: Network, times: str) -> Iterator[_Edge]:
    """On a timeline, the weight is one of the values that change."""
    for batch in batches(network):
        columns = edge_values(batch)
        colors = columns.pop("color", [""] * len(batch.edges))
        weights = columns["weight"] if times else columns.pop("weight")
        elements = [_values(name, cells, times) for name, cells in columns.items()]
        sources, targets = batch.edges.source.tolist(), batch.edges.target.tolist()
        for source, target, weight, color, *values in zip(
            sources, targets, weights, colors, *elements, strict=True
        ):
            yield _Edge(source, target, weight, color, values)


def _static_edges(ids: list[str], network: Network) -> Iterator[str]:
    for edge in _edges_of(network, times=""):
        ends = f'source="{ids[edge.source]}" target="{ids[edge.target]}"'
        inside = _block("attvalues", edge.values) + _color(edge.color)
        yield f'{ends} weight="{edge.weight}">\n{inside}'


def _timed_edges(ids: list[str], periods: dict[str, Network]) -> Iterator[str]:
    """Each edge has spells. Without them it would stay, with weight 0, where it is absent.

    Gephi has one colour for the whole timeline. It is that of the edge's least sure period, so
    that chance never looks like a finding.
    """
    spells: dict[tuple[int, int], list[str]] = defaultdict(list)
    values: dict[tuple[int, int], list[str]] = defaultdict(list)
    colors: dict[tuple[int, int], list[str]] = defaultdict(list)
    for times, network in periods.items():
        for edge in _edges_of(network, times):
            ends = edge.source, edge.target
            spells[ends].append(f"          <spell{times} />\n")
            values[ends] += edge.values
            colors[ends].append(edge.color)
    least_sure_first = ["", *(pen.color for pen in PENS.values())]
    for source, target in sorted(spells):
        inside = _block("spells", spells[source, target])
        inside += _block("attvalues", values[source, target])
        inside += _color(min(colors[source, target], key=least_sure_first.index))
        yield f'source="{ids[source]}" target="{ids[target]}">\n{inside}'

"""The columns that describe nodes and edges in every format, and writing them as CSV or TSV."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from browsegraph.core.arrays import Array, Floats, Ints, slices, strings, to_arrow
from browsegraph.core.errors import notice
from browsegraph.core.workers import in_order
from browsegraph.edges import CHANCE, LEADING, TRAILING, Network
from browsegraph.names.labels import LABEL_WORDS

BATCH_ROWS = 50_000
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# Apostrophes already there count too, so that two ids never become one.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def text_cell(text: str, delimiter: str = ",") -> str:
    """One that every reader, spreadsheets included, takes as text."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    if delimiter in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ","
) -> bytes:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return text_cell(value, delimiter)
        spelled = "" if value is None else repr(value)
        return spelled.lower() if isinstance(value, bool) else spelled

    lines = (delimiter.join(map(cell, row)) + "\n" for part in ([header], rows) for row in part)
    return "".join(lines).encode(errors="replace")


# Names that Gephi, GEXF, networkx or this tool give a meaning to. Cytoscape also needs node
# and edge attributes to differ.
RESERVED = {
    *("id", "label", "prevalence", "stay", "words", "community", "x", "y", "z", "size", "color"),
    *("r", "g", "b", "type", "pid", "start", "end", "viz", "parents", "spells", "slices", "key"),
    *("timeset", "source", "target", "edge_color", *LEADING),
}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


@dataclass(frozen=True)
class Coded:
    """A column of text as positions in a list, so that each text is escaped once."""

    texts: Sequence[str]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[str]:
        return [self.texts[code] for code in self.codes.tolist()]


def node_columns(network: Network) -> dict[str, list[Any]]:
    """Plain Python values, one type per column; None where a cell is empty."""
    names = network.names
    columns: dict[str, list[Any]] = {"label": list(network.labels)}
    for name, values in (("prevalence", network.prevalence), ("stay", network.stay)):
        if values is not None:
            columns[name] = values.tolist()
    if names.words:
        columns["words"] = [
            " ".join(words[LABEL_WORDS:] if label == " ".join(words[:LABEL_WORDS]) else words)
            for label, words in zip(network.labels, names.words, strict=True)
        ]
    columns |= network.columns
    last = {}
    for name in sorted(network.findings, key=lambda name: name != "recurrence"):
        last[name] = [v if v == v else None for v in network.findings[name].tolist()]
    taken = RESERVED | last.keys()
    for name, cells in names.attributes.items():
        while name.lower() in taken:
            name = f"user_{name}"
        taken.add(name.lower())
        columns[name] = _typed(cells)
    return columns | last


def _typed(cells: list[str]) -> list[Any]:
    for kind, pattern in ((int, _WHOLE), (float, _DECIMAL)):
        if all(pattern.fullmatch(cell) for cell in cells if cell):
            return [kind(cell) if cell else None for cell in cells]
    return [cell or None for cell in cells]


def edge_columns(network: Network, with_group: bool, with_chance: bool) -> dict[str, Array | Coded]:
    edges = network.edges
    same = np.broadcast_to(np.int32(0), len(edges))
    columns: dict[str, Array | Coded] = {
        "Source": Coded(network.ids, edges.source),
        "Target": Coded(network.ids, edges.target),
        "Type": Coded(["Directed" if network.directed else "Undirected"], same),
    }
    for name in (name for name in LEADING if name in edges.columns):
        columns["Weight" if name == "weight" else name] = edges.columns[name]
    if with_group:
        columns["group"] = Coded([network.group or ""], same)
    if labels := network.names.labels:
        columns["source_label"] = Coded(labels, edges.source)
        columns["target_label"] = Coded(labels, edges.target)
    known: dict[str, Array | Coded] = {**edges.columns}
    if with_chance and "q" in known:
        known["verdict"] = Coded([v.words for v in network.judged.distinct], network.judged.codes)
    shown = (name for name in TRAILING if name in known and (with_chance or name not in CHANCE))
    return columns | {name: known[name] for name in shown}


def plain_edge_columns(network: Network, with_group: bool, with_chance: bool) -> dict[str, Array]:
    """The edge list's columns, and after them those of the test, if the edge list lacks them."""
    columns = edge_columns(network, with_group, with_chance)
    columns |= edge_columns(network, with_group, with_chance=True)
    return {
        name: np.array(column.texts, object)[column.codes] if isinstance(column, Coded) else column
        for name, column in columns.items()
    }


Columns = Mapping[str, Array | Coded]


def _write_edges(delimiter: str, tables: list[Columns], threads: int, stream: IO[bytes]) -> None:
    escaped = _escaped(tables, delimiter)
    if any(pc.any(pc.match_substring(texts, "\\")).as_py() for texts in escaped.values()):
        notice("Some names hold a backslash, which Gephi misreads in CSV. Use GraphML for Gephi.")
    stream.write(table_lines(list(tables[0]), [], delimiter))

    def lines(batch: tuple[Columns, slice]) -> memoryview:
        return _lines(_cells(*batch, escaped, _number_cells), delimiter)

    batches = [(own, rows) for own in tables for rows in slices(len(own["Weight"]), BATCH_ROWS)]
    for data in in_order(lines, batches, threads):
        stream.write(data)


def write_parts(first: Columns, others: Iterable[Columns], stream: IO[bytes]) -> None:
    """A report's table that comes in parts, with the same bytes as `table_lines` gives."""
    stream.write(table_lines(list(first), []))
    escaped = _escaped([first], ",")
    for part in chain([first], others):
        if len(next(iter(part.values()))):
            stream.write(_lines(_cells(part, slice(None), escaped, _as_python_prints), ","))


def _escaped(tables: Iterable[Columns], delimiter: str) -> dict[int, Any]:
    """Each list of texts once, by its identity."""
    texts = {id(c.texts): c.texts for own in tables for c in own.values() if isinstance(c, Coded)}
    return {key: strings([text_cell(t, delimiter) for t in own]) for key, own in texts.items()}


def _cells(
    columns: Columns, rows: slice, escaped: dict[int, Any], numbers: Callable[[Array], Any]
) -> list[Any]:
    return [
        escaped[id(column.texts)].take(to_arrow(column.codes[rows]))
        if isinstance(column, Coded)
        else numbers(column[rows])
        for column in columns.values()
    ]


def _as_python_prints(values: Array) -> Any:
    """Arrow is far quicker, but turns to an exponent at other sizes."""
    if ((values >= 1e-4) & (values < 1e9)).all():
        return _number_cells(values)
    return strings(list(map(repr, values.tolist())))


def _number_cells(values: Array, undefined: str = "") -> Any:
    """The shortest text that reads back as the same number. Floats always look like floats."""
    cells = to_arrow(values).cast(pa.large_string())
    if values.dtype.kind == "f":
        if (values == np.floor(values)).any():
            cells = pc.replace_substring_regex(cells, r"^(-?\d+)$", r"\1.0")
        if np.isnan(values).any():
            cells = pc.replace_substring_regex(cells, r"^-?nan$", undefined)
    return cells


def _lines(columns: list[Any], delimiter: str) -> memoryview:
    between, end, nothing = strings([delimiter, "\n", ""])
    last = pc.binary_join_element_wise(columns[-1], end, nothing)
    lines = pc.binary_join_element_wise(*columns[:-1], last, between)
    offsets = np.frombuffer(lines.buffers()[1], np.int64, len(lines) + 1)
    return memoryview(lines.buffers()[2])[offsets[0] : offsets[-1]]


def _write_nodes(delimiter: str, network: Network, stream: IO[bytes]) -> None:
    columns = node_columns(network)
    rows = zip(network.ids, *columns.values(), strict=True)
    stream.write(table_lines(["Id", "Label", *list(columns)[1:]], rows, delimiter))


def write_matrix(ids: Sequence[str], matrix: Floats, stream: IO[bytes]) -> None:
    count = len(ids)
    if undefined := int(np.isnan(matrix).sum()):
        notice(f"{undefined:,} of the matrix's values are undefined, and are written as NaN.")
    stream.write(table_lines(["", *ids], []))
    for rows in slices(count, 10 * BATCH_ROWS // count):
        cells = _number_cells(matrix[rows].ravel() + 0.0, "NaN")  # + 0.0 turns -0.0 into 0.0
        bounds = to_arrow(np.arange(0, len(cells) + 1, count, dtype=np.int64))
        values = pc.binary_join(pa.LargeListArray.from_arrays(bounds, cells), strings([","])[0])
        stream.write(_lines([strings([text_cell(i) for i in ids[rows]]), values], ","))


write_csv = partial(_write_edges, ",")
write_tsv = partial(_write_edges, "\t")
write_nodes_csv = partial(_write_nodes, ",")
write_nodes_tsv = partial(_write_nodes, "\t")

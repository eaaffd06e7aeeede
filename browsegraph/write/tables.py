"""The columns that describe nodes and edges in every format, and writing them as CSV or TSV."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isnan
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

# --- The columns.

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
    """A column of text, held as places in a list so that each text is escaped only once."""

    texts: Sequence[str]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[str]:
        return [self.texts[code] for code in self.codes.tolist()]


Columns = Mapping[str, Array | Coded]


def node_columns(network: Network) -> dict[str, list[Any]]:
    """The nodes' columns as plain Python values of one type each, with None for an empty cell."""
    columns: dict[str, list[Any]] = {"label": list(network.labels)}
    if network.prevalence is not None:
        columns["prevalence"] = network.prevalence.tolist()
    if network.stay is not None:
        columns["stay"] = network.stay.tolist()
    if network.names.words:
        columns["words"] = list(map(_further_words, network.labels, network.names.words))
    columns |= network.columns

    # A table only ever gains columns at its end, and `recurrence` came before the contrast's.
    findings = {}
    for name in sorted(network.findings, key=lambda name: name != "recurrence"):
        findings[name] = [None if isnan(v) else v for v in network.findings[name].tolist()]

    taken = RESERVED | findings.keys()
    for name, cells in network.names.attributes.items():  # the other columns of --labels
        while name.lower() in taken:
            name = f"user_{name}"
        taken.add(name.lower())
        columns[name] = _typed(cells)
    columns |= findings

    taken = {name.casefold() for name in columns}
    for name, cells in _by_group(network):
        if columns.get(name) == cells:  # as prevalence_a is, where the first group is called a
            continue
        while name.casefold() in taken:  # Gephi goes by names in lower case
            name += "_"
        taken.add(name.casefold())
        columns[name] = cells
    return columns


def _by_group(network: Network) -> list[tuple[str, list[Any]]]:
    """Each topic's prevalence in the groups of --contrast or --split-by."""
    if network.prevalences:
        return network.prevalences.columns()
    return [(f"prevalence_{group}", row.tolist()) for group, row in network.split_shares.items()]


def _further_words(label: str, words: Sequence[str]) -> str:
    """A topic's words, less the first few if its label consists of them."""
    is_label = label == " ".join(words[:LABEL_WORDS])
    return " ".join(words[LABEL_WORDS:] if is_label else words)


def _typed(cells: list[str]) -> list[Any]:
    for kind, pattern in ((int, _WHOLE), (float, _DECIMAL)):
        if all(pattern.fullmatch(cell) for cell in cells if cell):
            return [kind(cell) if cell else None for cell in cells]
    return [cell or None for cell in cells]


def edge_columns(network: Network, with_group: bool, with_chance: bool) -> dict[str, Array | Coded]:
    """The columns of the edge list, in their order."""
    edges = network.edges

    def constant(text: str) -> Coded:
        return Coded([text], np.broadcast_to(np.int32(0), len(edges)))

    columns: dict[str, Array | Coded] = {
        "Source": Coded(network.ids, edges.source),
        "Target": Coded(network.ids, edges.target),
        "Type": constant("Directed" if network.directed else "Undirected"),
    }
    for name in LEADING:
        if name in edges.columns:
            columns["Weight" if name == "weight" else name] = edges.columns[name]
    if with_group:
        columns["group"] = constant(network.group or "")
    if network.names.labels:
        columns["source_label"] = Coded(network.names.labels, edges.source)
        columns["target_label"] = Coded(network.names.labels, edges.target)
    for name in TRAILING:
        if name == "verdict" and with_chance and "q" in edges.columns:
            words = [verdict.words for verdict in network.judged.distinct]
            columns[name] = Coded(words, network.judged.codes)
        elif name in edges.columns and (with_chance or name not in CHANCE):
            columns[name] = edges.columns[name]
    return columns


def plain_edge_columns(network: Network, with_group: bool, with_chance: bool) -> dict[str, Array]:
    """The edge list's columns as arrays, followed by those of the test if the list lacks them."""
    columns = edge_columns(network, with_group, with_chance)
    columns |= edge_columns(network, with_group, with_chance=True)
    return {
        name: np.array(column.texts, object)[column.codes] if isinstance(column, Coded) else column
        for name, column in columns.items()
    }


# --- Small tables, a cell at a time.

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# Apostrophes already there count too, so that two ids never become one.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def text_cell(text: str, delimiter: str = ",") -> str:
    """Spell a cell so that every reader, spreadsheets included, takes it as text."""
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
        if isinstance(value, bool):
            return "true" if value else "false"
        return "" if value is None else repr(value)

    lines = (delimiter.join(map(cell, row)) + "\n" for row in chain([header], rows))
    return "".join(lines).encode(errors="replace")


def write_nodes(network: Network, delimiter: str, stream: IO[bytes]) -> None:
    columns = node_columns(network)
    header = ["Id", *("Label" if name == "label" else name for name in columns)]
    stream.write(table_lines(header, zip(network.ids, *columns.values(), strict=True), delimiter))


# --- Large tables, a column at a time through Arrow.


def write_edges(tables: Sequence[Columns], delimiter: str, threads: int, stream: IO[bytes]) -> None:
    """Write the edge lists of one or more graphs under a single header."""
    escaped = _escaped(tables, delimiter)
    if any(pc.any(pc.match_substring(texts, "\\")).as_py() for texts in escaped.values()):
        notice("Some names hold a backslash, which Gephi misreads in CSV. Use GraphML for Gephi.")
    stream.write(table_lines(list(tables[0]), [], delimiter))

    def lines_of(batch: tuple[Columns, slice]) -> memoryview:
        table, rows = batch
        return _lines(_cells(table, rows, escaped, _number_cells), delimiter)

    batches = [
        (table, rows) for table in tables for rows in slices(len(table["Weight"]), BATCH_ROWS)
    ]
    for lines in in_order(lines_of, batches, threads):
        stream.write(lines)


def write_parts(first: Columns, others: Iterable[Columns], stream: IO[bytes]) -> None:
    """Write a table that comes in parts, with the same bytes as `table_lines` would give."""
    stream.write(table_lines(list(first), []))
    escaped = _escaped([first], ",")
    for part in chain([first], others):
        has_rows = len(next(iter(part.values()))) > 0
        if has_rows:
            stream.write(_lines(_cells(part, slice(None), escaped, _as_python_prints), ","))


def write_matrix(ids: Sequence[str], matrix: Floats, stream: IO[bytes]) -> None:
    count = len(ids)
    if undefined := int(np.isnan(matrix).sum()):
        notice(f"{undefined:,} of the matrix's values are undefined, and are written as NaN.")
    stream.write(table_lines(["", *ids], []))
    (comma,) = strings([","])
    for rows in slices(count, 10 * BATCH_ROWS // count):
        cells = _number_cells(matrix[rows].ravel() + 0.0, "NaN")  # + 0.0 turns -0.0 into 0.0
        row_starts = to_arrow(np.arange(0, len(cells) + 1, count, dtype=np.int64))
        values = pc.binary_join(pa.LargeListArray.from_arrays(row_starts, cells), comma)
        stream.write(_lines([strings([text_cell(id_) for id_ in ids[rows]]), values], ","))


def _escaped(tables: Iterable[Columns], delimiter: str) -> dict[int, Any]:
    """Escape each list of texts once. They are found again by the identity of the list."""
    columns = (column for table in tables for column in table.values())
    lists = {id(column.texts): column.texts for column in columns if isinstance(column, Coded)}
    return {
        key: strings([text_cell(text, delimiter) for text in texts]) for key, texts in lists.items()
    }


def _cells(
    table: Columns, rows: slice, escaped: dict[int, Any], spell_numbers: Callable[[Array], Any]
) -> list[Any]:
    """An Arrow array of text for each column."""
    return [
        escaped[id(column.texts)].take(to_arrow(column.codes[rows]))
        if isinstance(column, Coded)
        else spell_numbers(column[rows])
        for column in table.values()
    ]


def _as_python_prints(values: Array) -> Any:
    """Arrow is far quicker than Python, but outside this range they spell numbers differently."""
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
    """Join the cells of each row, and give the bytes of all the lines without copying them."""
    between, end, nothing = strings([delimiter, "\n", ""])
    last = pc.binary_join_element_wise(columns[-1], end, nothing)
    lines = pc.binary_join_element_wise(*columns[:-1], last, between)
    _, offset_buffer, text_buffer = lines.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(lines) + 1)
    return memoryview(text_buffer)[offsets[0] : offsets[-1]]

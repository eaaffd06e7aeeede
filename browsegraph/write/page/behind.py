"""The documents, sources and excerpts that a page lists behind its topics and pairs.

Many lists name the same document, so each stands once in a table, and the lists hold its place.

A *supplier* is a source, such as an author or a work, with its part of a topic or a pair. A
document's *part* is how much of that topic or pair it supplies, and its *share* is how much of the
document itself is about it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from browsegraph.core.document_names import short_names, short_paths
from browsegraph.core.text import one_line
from browsegraph.edges import Network
from browsegraph.evidence.documents import BY_NAMES, Behind, Document, Finder, Leading, Nodes
from browsegraph.map import caption
from browsegraph.metadata.texts import Excerpt
from browsegraph.write.page.views import OPENING, View

LONGEST_CELL = 200
# These keep a page small enough to mail.
EXCERPT_BUDGET = 8_000
PASSAGE_BUDGET = 1_000_000  # characters, in all the whole passages together
NO_TEXT, NO_ROOM = -1, -2  # in place of an excerpt
Rows = list[list[float]]


class _Wanted(NamedTuple):
    """One list of a page. These sort by how soon a reader meets them, as the room may run out."""

    is_hidden_at_first: bool
    view: int
    kind: str  # "nodes" or "pairs"
    place: int
    nodes: tuple[int, ...]


@dataclass
class _Tables:
    """The tables in the making. Each maps a thing to its place."""

    finder: Finder
    documents: list[Document] = field(default_factory=list)
    places: dict[tuple[str, int], int] = field(default_factory=dict)
    excerpts: dict[Excerpt, int] = field(default_factory=dict)
    suppliers: dict[str, int] = field(default_factory=dict)

    def rows(self, topics: Nodes, leaders: Sequence[Leading], *, quoted: bool) -> Rows:
        """For each document: its place, its part, its own share and any excerpt's place."""
        has_room = len(self.excerpts) < EXCERPT_BUDGET
        rows = []
        for document, part, share in leaders:
            row = [self._place_of(document), _as_printed(part), _as_printed(share)]
            if quoted and self.finder.passages.texts is not None:
                row.append(self._excerpt_place(self.finder.excerpt(topics, document), has_room))
            rows.append(row)
        return rows

    def supplier_rows(self, behind: Behind) -> list[Rows]:
        """For each kind of supplier, each one's place, its part and its share of the corpus."""
        return [
            [
                [
                    self.suppliers.setdefault(name, len(self.suppliers)),
                    _as_printed(part),
                    _as_printed(size),
                ]
                for name, part, size in behind.suppliers.get(kind, ())
            ]
            for kind in self.finder.suppliers
        ]

    def _place_of(self, document: Document) -> int:
        key = (document.name, document.position)
        if key not in self.places:
            self.places[key] = len(self.documents)
            self.documents.append(document)
        return self.places[key]

    def _excerpt_place(self, excerpt: Excerpt | None, has_room: bool) -> int:
        if not excerpt:
            return NO_TEXT
        return self.excerpts.setdefault(excerpt, len(self.excerpts)) if has_room else NO_ROOM


def _as_printed(share: float) -> float:
    """Round as the page prints, to 4.2% or 42%, so that no share is rounded twice."""
    return round(share, 3 if share < 0.1 else 2)


def behind_of(finder: Finder, whole: Network, views: Sequence[View]) -> dict[str, Any]:
    """For each node and pair of each view: its documents, its suppliers and a remark on them.

    Where the nodes are documents, the lists are of topics, and `selves` has each node's document.
    """
    ids = whole.ids
    passages = finder.passages
    are_topics = finder.node_documents is None
    tables = _Tables(finder)
    lists: list[dict[str, dict[int, Any]]] = [{"nodes": {}, "pairs": {}} for _ in views]
    for wanted in sorted(_wanted(len(ids), views)):
        topics = tuple(ids[node] for node in wanted.nodes)
        behind = finder.behind(topics, views[wanted.view].content["group"])
        entry = [
            tables.rows(topics, behind.documents, quoted=are_topics),
            tables.supplier_rows(behind),
        ]
        if are_topics and wanted.kind == "pairs":
            entry.append(caption.whose(behind, whole.checks.nouns))
        lists[wanted.view][wanted.kind][wanted.place] = entry

    in_groups = _in_groups(tables, whole) if are_topics else None
    selves = _selves(tables, ids)

    documents = tables.documents  # only now is the table complete
    given = [document.name for document in documents]
    names = short_paths(given) if are_topics else given
    suppliers = list(tables.suppliers)
    # `short_paths` cuts the folders only off a name that looks like a path. A work that is named
    # after files such as talks/a_01.txt is talks/a, which no longer does, so it is cut regardless.
    are_named_after_files = names != given and BY_NAMES in finder.suppliers
    return {
        "views": lists,
        "groups": in_groups,
        "selves": selves,
        "names": list(map(Document.titled, documents, names)),
        "facts": [_facts(one, passages.shown) for one in documents] if passages.shown else None,
        "links": passages.link and [passages.link_in(one.metadata) for one in documents],
        "excerpts": list(map(_excerpt_row, tables.excerpts)),
        "passages": _whole_passages(finder, documents),
        "supplierKinds": ["" if kind == BY_NAMES else kind for kind in finder.suppliers],
        "suppliers": short_names(suppliers) if are_named_after_files else short_paths(suppliers),
    }


def _in_groups(tables: _Tables, whole: Network) -> list[list[Rows]] | None:
    """For each topic and each group of --contrast, that group's leading documents."""
    if whole.prevalences is None:
        return None
    return [
        [
            tables.rows((id_,), tables.finder.behind((id_,), label).documents, quoted=True)
            for label in whole.prevalences.labels
        ]
        for id_ in whole.ids
    ]


def _selves(tables: _Tables, ids: Sequence[str]) -> Rows | None:
    """Where the nodes are documents, a row for each one's own text, link and metadata."""
    finder = tables.finder
    has_more_to_show = finder.passages.texts is not None or finder.passages.columns
    if not (finder.node_documents and has_more_to_show):
        return None
    rows = []
    for id_ in ids:
        nameless = replace(finder.node_documents[id_], name="")  # its node has the name already
        rows += tables.rows((id_,), [Leading(nameless, part=1, share=1)], quoted=True)
    return rows


def _excerpt_row(excerpt: Excerpt) -> list[str]:
    """A digit for each marked word, which says whose it is, and then the pieces of the text."""
    return ["".join(map(str, excerpt.topics)), *excerpt.parts]


def _wanted(node_count: int, views: Sequence[View]) -> list[_Wanted]:
    wanted = []
    for number, view in enumerate(views):
        # A pair's two directions have the codes 2 × place and 2 × place + 1.
        drawn_at_first = {code // 2 for code in view.content["choices"][OPENING]["edges"]}
        for node in range(node_count):
            wanted.append(_Wanted(False, number, "nodes", node, (node,)))
        for place, pair in view.pairs.items():
            wanted.append(_Wanted(place not in drawn_at_first, number, "pairs", place, pair))
    return wanted


def _facts(document: Document, columns: Sequence[str]) -> str:
    """A document's values in the columns of --show."""
    cells = (document.metadata.get(name, "") for name in columns)
    return " · ".join(one_line(cell, LONGEST_CELL) for cell in cells if cell.strip())


def _whole_passages(finder: Finder, documents: Sequence[Document]) -> dict[int, str]:
    """The texts that excerpts open to, by their documents' places, for as long as there is room."""
    passages = {}
    room = PASSAGE_BUDGET
    for place, document in enumerate(documents):
        text = finder.passage(document)
        if text and len(text) <= room:
            passages[place] = text
            room -= len(text)
    return passages

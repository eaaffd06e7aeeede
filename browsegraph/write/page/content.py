"""Everything the page's script is told. Users' text goes into values, never into keys."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import isqrt
from os.path import commonprefix
from typing import Any
from urllib.parse import unquote

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.errors import notice, one_line
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.documents import Document, Finder
from browsegraph.evidence.options import Group
from browsegraph.graph.edges import Edges
from browsegraph.graph.prune import BACKBONE_EDGES
from browsegraph.map import caption, style
from browsegraph.map.map import Map
from browsegraph.measures.scores import Scores
from browsegraph.metadata.texts import Excerpt, PassageOptions
from browsegraph.names.labels import Names
from browsegraph.settings import Settings
from browsegraph.write.page.views import (
    DOUBTED,
    Extent,
    Offer,
    View,
    declared,
    numbers,
    offer_of,
    opening_of,
    pair_keys,
    rule_of,
    view_of,
)

# --- The documents behind the page's nodes and pairs, and how they are shown.


DOCUMENTS, EXCERPT_BUDGET, LONGEST_CELL = 5, 8_000, 200
NO_TEXT = -1
_ABSOLUTE = re.compile(r"file:|/|[A-Za-z]:[\\/]|\\\\")
_FOLDERS = re.compile(r".*[\\/]", re.S)


def shortened(names: Sequence[str]) -> list[str]:
    """MALLET names a document by its full path, which a published page should not give away."""
    paths = [name for name in names if _ABSOLUTE.match(name)]
    shared = _FOLDERS.match(commonprefix(paths))  # noqa: RUF071  (cut back to a whole folder)
    start = shared.end() if shared else 0
    short = {
        path: unquote(path[start:]) if path.startswith("file:") else path[start:] for path in paths
    }
    return [short.get(name) or name for name in names]


def finder_for(corpus: Corpus, settings: Settings, ids: Sequence[str], names: Names) -> Finder:
    """What will look up the documents of any page of these nodes."""
    kind = Finder if settings.noun == "topic" else TopicFinder
    words = dict(zip(ids, names.words or (), strict=False))
    return kind(corpus, DOCUMENTS, settings.evidence, settings.passages, words)


def sets_of(ids: Sequence[str], views: Sequence[View]) -> list[tuple[str, ...]]:
    """Each node and pair whose documents these views list."""
    pairs = sorted({pair for view in views for pair in view.pairs.values()})
    return [*((id_,) for id_ in ids), *((ids[low], ids[high]) for low, high in pairs)]


@dataclass
class _Shelf:
    """Each document and excerpt once, for the lists to refer to by place."""

    documents: list[Document] = field(default_factory=list)
    excerpts: dict[Excerpt, int] = field(default_factory=dict)
    _places: dict[tuple[str, int], int] = field(default_factory=dict)

    def place(self, document: Document) -> int:
        place = self._places.setdefault((document.name, document.position), len(self.documents))
        if place == len(self.documents):
            self.documents.append(document)
        return place

    def quote(self, excerpts: Sequence[Excerpt | None]) -> list[int] | None:
        """None once the page holds as many as it may."""
        if len(self.excerpts) >= EXCERPT_BUDGET:
            return None
        known = self.excerpts
        return [known.setdefault(own, len(known)) if own else NO_TEXT for own in excerpts]


def listed_documents(
    finder: Finder | None, passages: PassageOptions, ids: Sequence[str], views: Sequence[View]
) -> tuple[dict[str, Any], list[Any]]:
    """The page's documents, and each view's evidence.

    That has, for each node and pair, [a document's place, its share, ...], and under `quoted`
    the places of their excerpts. Where the nodes are documents, these lists are of topics.
    """
    if finder is None:
        if passages.texts is not None or passages.columns:
            notice("Negative values rank no documents, so --texts, --show and --link add nothing.")
        return {"documentNames": []}, [None] * len(views)
    finder.search(sets_of(ids, views))
    shelf, has_texts = _Shelf(), passages.texts is not None

    def lists(view: View) -> dict[str, Any]:
        return {"nodes": [None] * len(ids), "pairs": [None] * len(view.content["pairs"]["low"])}

    quotes = has_texts and not isinstance(finder, TopicFinder)
    evidence: list[Any] = [
        lists(view) | {"quoted": lists(view) if quotes else None} for view in views
    ]
    for number, kind, place, nodes in _by_importance(len(ids), views):
        chosen = tuple(ids[node] for node in nodes)
        found = finder.behind(chosen, views[number].content["group"])
        evidence[number][kind][place] = [
            value for own, share in found for value in (shelf.place(own), float(f"{share:.4g}"))
        ]
        if quotes:
            excerpts = [finder.excerpt(chosen, document) for document, _ in found]
            evidence[number]["quoted"][kind][place] = shelf.quote(excerpts)
    content: dict[str, Any] = {}
    if isinstance(finder, TopicFinder) and (has_texts or passages.columns):
        content["ownDocuments"] = [
            [shelf.place(own), shelf.quote([finder.excerpt((id_,), own)]) if has_texts else None]
            for id_, own in zip(ids, map(finder.documents.__getitem__, ids), strict=True)
        ]
    return content | _shelved(shelf, passages), evidence


def _by_importance(
    count: int, views: Sequence[View]
) -> Iterator[tuple[int, str, int, tuple[int, ...]]]:
    """What the page opens with comes first, since the excerpts may run out."""
    opening = [{code // 2 for code in view.content["opening"]} for view in views]
    for is_first in (True, False):
        for number, view in enumerate(views):
            if is_first:
                yield from ((number, "nodes", node, (node,)) for node in range(count))
            for place, pair in view.pairs.items():
                if (place in opening[number]) == is_first:
                    yield number, "pairs", place, pair


def _shelved(shelf: _Shelf, passages: PassageOptions) -> dict[str, Any]:
    def about(document: Document) -> str:
        cells = (document.metadata.get(name, "") for name in passages.shown)
        return " · ".join(one_line(cell, LONGEST_CELL) for cell in cells if cell.strip())

    documents = shelf.documents
    return {
        "documentNames": shortened([document.name for document in documents]),
        "documentFacts": list(map(about, documents)) if passages.shown else None,
        "documentLinks": passages.link and [passages.link_in(own.metadata) for own in documents],
        "excerpts": [["".join(map(str, own.topics)), *own.parts] for own in shelf.excerpts],
    }


# --- Everything the page's script is told. Users' text goes into values, never into keys.


MOST_PER_NODE, MOST_HEAT_NODES, MOST_WORDS = 10, 200, 30
# Shared between all the views of one page.
EDGE_BUDGET, HEAT_BUDGET, PAIR_BUDGET = 5_000, 200_000, 2_000
SHARED_PAIR_BUDGET = 30_000


def views_of(map_: Map, scores: dict[Group, Scores], group: Group, threads: int) -> list[View]:
    """One group's view, or the whole corpus's followed by every group's."""
    networks = list(map_.networks.values()) if group is None else [map_.networks[group]]
    extent = _extent(map_, len(networks))
    offers = [offer_of(map_.settings, n, scores[n.group], extent.most, threads) for n in networks]
    held = zip(offers, _pairs_held(offers, len(map_.whole.ids)), strict=True)
    return [view_of(map_, offer, *pairs, extent.heat) for offer, pairs in held]


def _pairs_held(offers: list[Offer], count: int) -> list[tuple[Ints, Ints]]:
    """For each view, the pairs that get their numbers, and those that also get their documents.

    A pair that any view draws is held in all, so that a reader can follow it across the groups.
    """
    listed = [offer.listed for offer in offers]
    shared = np.unique(np.concatenate(listed))
    if len(offers) * count * (count - 1) // 2 <= PAIR_BUDGET:
        shared = np.union1d(shared, Edges(*np.triu_indices(count, 1), {}).keys())
    if len(offers) * len(shared) <= SHARED_PAIR_BUDGET:
        return [(shared, shared)] * len(offers)
    drawn = np.unique(np.concatenate([offer.drawn for offer in offers]))
    first = pair_keys(offers[0].network.edges)
    return [(np.union1d(own, drawn), np.union1d(own, first)) for own in listed]


def content_of(
    map_: Map, views: list[View], finder: Finder | None, topic_sums: Floats
) -> dict[str, Any]:
    settings, whole, extent = map_.settings, map_.whole, _extent(map_, len(views))
    documents, evidence = listed_documents(finder, settings.passages, whole.ids, views)
    return {
        "title": settings.picture.title or f"{settings.noun.capitalize()} map",
        "model": _fingerprint(topic_sums),
        **declared(map_),
        "resampled": _resampled(map_),
        "measure": settings.measure.title,
        "hasLift": settings.measure.has_lift,
        "directed": settings.measure.directed,
        "distance": settings.measure.distance,
        "noun": settings.noun,
        "sides": caption.sides(settings),
        "lacksTopics": bool({"drop", "merge", "focus", "min_count"} & settings.flags.keys()),
        "within": caption.grouping(settings, "--within"),
        "splitBy": caption.grouping(settings, "--split-by"),
        **_names(map_),
        "x": numbers(map_.positions[:, 0]),
        "y": numbers(-map_.positions[:, 1]),  # a screen's y points down
        "communities": None if map_.communities is None else map_.communities.tolist(),
        **_communities(map_),
        **_stability(map_),
        **_style(map_, list(views[0].content["choices"]), extent.most),
        "most": extent.most,
        "start": opening_of(settings, len(whole.ids), extent.most),
        "heatNodes": extent.heat.tolist(),
        **documents,
        "views": [v.content | {"evidence": e} for v, e in zip(views, evidence, strict=True)],
    }


def _style(map_: Map, rankings: list[str], most: int) -> dict[str, Any]:
    settings = map_.settings
    tops = range(1, most + 1)
    return {
        "colors": map_.colors,
        "otherColor": style.OTHER,
        "pens": [
            {"kind": kind, "receded": pen.receded, "doubted": kind in DOUBTED, **asdict(pen)}
            for kind, pen in style.PENS.items()
        ],
        "betweenMeans": caption.BETWEEN,
        "rankings": {
            name: caption.strength(settings, name) for name in (*rankings, settings.ranking)
        },
        "openingCaption": caption.drawn_edges(settings),
        "captions": {
            name: [caption.chosen_edges(settings, rule_of(settings, name, top)) for top in tops]
            for name in rankings
        },
    }


def _communities(map_: Map) -> dict[str, Any]:
    """A name holds {n} for the label of node n, which the reader may change."""
    whole = map_.whole
    slots = replace(whole, names=Names([f"{{{node}}}" for node in range(len(whole.ids))]))
    names = caption.community_names(replace(map_, networks={None: slots}))
    return {
        "namedCommunities": [
            {"community": community, "name": names[community], "members": members}
            for community, members in map_.community_members().items()
        ],
        "greyMeans": caption.grey_nodes(map_),
    }


def _stability(map_: Map) -> dict[str, Any]:
    return {
        "recurrence": numbers(map_.whole.recurrence),
        "fates": [list(sentences) for sentences in map_.whole.fates],
        "unstable": np.flatnonzero(map_.unstable).tolist(),
        "unstableMeans": caption.UNSTABLE,
    }


def _resampled(map_: Map) -> str:
    units = caption.grouping(map_.settings, "--resample-by")
    return f"the documents in groups, by {units}" if units else "the documents"


def _fingerprint(topic_sums: Floats) -> str:
    """Tells models apart: a browser gives all the pages on a disk one place to save names in.

    It is of the whole input, so that the names outlast --drop, --merge, --focus and --where.
    """
    return hashlib.sha256(json.dumps(numbers(topic_sums)).encode()).hexdigest()[:16]


def _names(map_: Map) -> dict[str, Any]:
    network = map_.whole
    ids, labels, words = list(network.ids), list(network.labels), network.names.words
    if map_.settings.noun == "document":
        if map_.settings.styling.documents:
            ids, labels = shortened(ids), shortened(labels)
        else:  # a document's label names it as surely as its id does
            ids = [str(place) for place in range(1, len(ids) + 1)]
            labels, words = [f"Document {place}" for place in ids], None
    return {
        "ids": ids,
        "labels": labels,
        "words": words and [some[:MOST_WORDS] for some in words],
        "members": network.names.attributes.get("members")
        if map_.settings.curating.merge
        else None,
    }


def _extent(map_: Map, views: int) -> Extent:
    count = len(map_.whole.ids)
    most = max(BACKBONE_EDGES, min(MOST_PER_NODE, EDGE_BUDGET // (count * views)))
    side = max(40, min(MOST_HEAT_NODES, isqrt(HEAT_BUDGET // views)))
    return Extent(
        most=max(1, min(most, count - 1)),
        heat=_heat_nodes(map_, side),
    )


def _heat_nodes(map_: Map, side: int) -> Ints:
    """The largest nodes, or the best linked where sizes are equal, by community."""
    network = map_.whole
    edges = network.edges
    links = np.bincount(np.r_[edges.source, edges.target], minlength=len(network.ids))
    nodes = np.lexsort((-links, -style.sizes_of(network)))[:side]
    if map_.communities is None:
        return nodes
    return nodes[np.argsort(map_.communities[nodes], kind="stable")]

"""The `html` format: one file that works offline, and everything that its script is told.

Users' text goes into values, never into keys.
"""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.resources import files
from math import isqrt
from string import Template
from typing import IO, Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.document_names import short_names, short_paths
from browsegraph.core.errors import notice
from browsegraph.core.text import one_line
from browsegraph.edges import Edges
from browsegraph.evidence.documents import Document, Finder
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import QUESTIONS
from browsegraph.map import caption
from browsegraph.map.map import SIDE_COLORS, Map, pens_for
from browsegraph.measures.scores import Scores
from browsegraph.metadata.texts import Excerpt
from browsegraph.names.labels import RENAMED_TOPICS, Names
from browsegraph.pruning import BACKBONE_EDGES, PruneOptions
from browsegraph.settings import PictureOptions, Settings
from browsegraph.write.page.views import (
    CELLS,
    Offer,
    View,
    numbers,
    offer_of,
    pair_keys,
    rule_of,
    view_of,
)

# They share one scope, in this order.
SCRIPTS = (
    "dom", "model", "wording", "labels", "scene", "map", "gestures", "heat", "legend", "naming",
    "documents", "chart", "panel", "search", "download", "address", "main",
)  # fmt: skip


def write_html(content: dict[str, Any], stream: IO[bytes]) -> None:
    stream.write(assemble(content))


def assemble(content: dict[str, Any]) -> bytes:
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    # One pass, so a label that looks like a placeholder stays as it is.
    page = Template(_asset("page.html")).substitute(
        title=html.escape(content["title"]),
        policy=policy,
        style=style,
        script=script,
        data=_embedded(content),
    )
    # A lone surrogate, as in an undecodable file name, becomes its own JSON escape.
    return page.encode(errors="backslashreplace")


def _asset(name: str) -> str:
    return files("browsegraph.write.page").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _embedded(content: dict[str, Any]) -> str:
    """Without a `<`, no text can end the script element or open a comment in it."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


MOST_PER_NODE, MOST_HEAT_NODES, MOST_WORDS, LONGEST_CELL = 10, 200, 30, 200
# Shared between all the views of one page, so that it stays small enough to mail.
EDGE_BUDGET, HEAT_BUDGET, PAIR_BUDGET, SHARED_PAIR_BUDGET = 5_000, 200_000, 2_000, 30_000
EXCERPT_BUDGET = 8_000
NO_TEXT, NO_ROOM = -1, -2  # in place of an excerpt


def views_of(map_: Map, scores: dict[Group, Scores], group: Group, threads: int) -> list[View]:
    """One group's view, or the whole corpus's followed by every group's."""
    map_ = replace(map_, settings=replace(map_.settings, picture=PictureOptions()))  # in colour
    networks = list(map_.networks.values()) if group is None else [map_.networks[group]]
    count, views = len(map_.whole.ids), len(networks)
    most = max(BACKBONE_EDGES, min(MOST_PER_NODE, EDGE_BUDGET // (count * views)))
    most, side = max(1, min(most, count - 1)), min(MOST_HEAT_NODES, isqrt(HEAT_BUDGET // views))
    offers = [offer_of(map_.settings, own, scores[own.group], most, threads) for own in networks]
    held = zip(offers, _pairs_held(offers, count), strict=True)
    return [view_of(map_, offer, *pairs, max(40, side)) for offer, pairs in held]


def _pairs_held(offers: list[Offer], count: int) -> list[tuple[Ints, Ints]]:
    """For each view, the pairs that get their numbers, and those that also get their documents.

    A pair that any view draws is held in all, so that a reader can follow it across the groups.
    """
    each = [offer.listed for offer in offers]
    shared = np.unique(np.concatenate(each))
    if len(offers) * count * (count - 1) // 2 <= PAIR_BUDGET:
        shared = np.union1d(shared, Edges(*np.triu_indices(count, 1), {}).keys())
    if len(offers) * len(shared) <= SHARED_PAIR_BUDGET:
        return [(shared, shared)] * len(offers)
    drawn = np.unique(np.concatenate([offer.drawn for offer in offers]))
    first = pair_keys(offers[0].network.edges)
    return [(np.union1d(own, drawn), np.union1d(own, first)) for own in each]


def sets_of(ids: Sequence[str], views: Sequence[View]) -> list[tuple[str, ...]]:
    """Each node and pair whose documents these views list."""
    pairs = sorted({pair for view in views for pair in view.pairs.values()})
    return [*((id_,) for id_ in ids), *((ids[low], ids[high]) for low, high in pairs)]


def content_of(
    map_: Map, views: list[View], finder: Finder | None, topic_sums: Floats
) -> dict[str, Any]:
    settings, whole, checks = map_.settings, map_.whole, map_.whole.checks
    if finder is None and (settings.passages.texts is not None or settings.passages.columns):
        notice("Negative values rank no documents, so --texts, --show and --link add nothing.")
    # All the pages on a disk may share one store of names. This tells models apart, whatever the
    # flags. Names that readers have stored are found by it, so it must never change.
    model = json.dumps([float(f"{total:.6g}") for total in topic_sums.tolist()])
    nearby = ", among neighbours" * all(n.checks.among_neighbours for n in map_.networks.values())
    sides = dict(zip(("lift_a", "lift_b"), checks.sides, strict=False))
    return {
        "title": settings.picture.title or f"{settings.noun.capitalize()} map",
        "model": hashlib.sha256(model.encode()).hexdigest()[:16],
        "selection": map_.selection,
        "provenance": settings.provenance,
        "measure": settings.measure.title,
        "hasLift": settings.measure.has_lift,
        "directed": settings.measure.directed,
        "distance": settings.measure.distance,
        "noun": settings.noun,
        "splitBy": settings.grouping("--split-by"),
        "figures": {
            **dict.fromkeys(("excess", "excess_within"), f"Times what chance gives{nearby}"),
            **dict.fromkeys(("q", "q_within"), "q"),
            **{name: f"Lift in {side}" for name, side in sides.items()},
            "p_contrast": "p",
        },
        "pens": [
            {"look": look, "cell": CELLS[look][1], **asdict(pen)}
            for look, pen in pens_for(checks).items()
        ],
        **_nodes(map_),
        **_controls(settings, views[0].content["choices"], len(whole.ids)),
        "views": [view.content for view in views],
        "behind": finder and _behind(finder, whole.ids, views),
    }


def _controls(settings: Settings, choices: dict[str, Any], count: int) -> dict[str, Any]:
    """What each setting of the controls stands for; "own" is the rule that the page opens with."""
    rankings, rule = [name for name in choices if name != "own"], settings.map_rule
    most, top = len(choices[rankings[0]]["said"]), int(rule.top or BACKBONE_EDGES)

    def described(rule: PruneOptions) -> dict[str, str]:
        given = {n: v for n, v in asdict(rule).items() if v is not None and v is not False}
        flags = (f"--{n.replace('_', '-')}" + f" {v}" * (v is not True) for n, v in given.items())
        # With --focus, another rule would choose other neighbours, so no flags give that view.
        is_exact = rule == settings.map_rule or "focus" not in settings.flags
        return {
            "caption": caption.chosen_edges(settings, rule),
            "flags": " ".join(flags) * is_exact,
        }

    is_plain = replace(rule, top=None, rank_by=None) == rule_of(settings, None, None)
    return {
        "most": most,
        "start": {
            "top": min(top, most),
            "ranking": settings.ranking,
            "isBackbone": is_plain
            and "focus" not in settings.flags
            and min(top, count - 1) <= most,
        },
        "rankings": {name: caption.strength(settings, name) for name in rankings},
        "rules": {"own": [described(rule)]}
        | {r: [described(rule_of(settings, r, n + 1)) for n in range(most)] for r in rankings},
    }


def _nodes(map_: Map) -> dict[str, Any]:
    settings, whole, checks = map_.settings, map_.whole, map_.whole.checks
    ids, names = list(whole.ids), whole.names
    if settings.noun == "document":
        ids = (
            short_paths(ids)
            if settings.styling.documents
            else [str(n + 1) for n in range(len(ids))]
        )
    # The reader may rename a topic, so the legend holds a slot for each label.
    slots = replace(whole, names=Names([f"\ue000{node}\ue001" for node in range(len(ids))]))
    meaning, keys = caption.node_keys(replace(map_, networks={None: slots}))
    titles = {
        map_.colors[own[0]]: {"id": str(c), "title": f"Community {c}"}
        for c, own in map_.community_members().items()
    }
    for side, name in enumerate(checks.sides, 2):
        titles[SIDE_COLORS[side]] = {
            "id": name,
            "title": caption.capital(checks.about_topics(side)),
        }
    answers = (caption.capital(checks.about_topics(side)) for side in whole.sides.tolist())
    return {
        "ids": ids,
        "labels": list(whole.labels),
        "words": names.words and [some[:MOST_WORDS] for some in names.words],
        "members": names.attributes.get("members") if settings.curating.merge else None,
        "naming": _naming(names) if settings.noun == "topic" else None,
        "x": numbers(map_.positions[:, 0], 6),
        "y": numbers(-map_.positions[:, 1], 6),  # a screen's y points down
        "colors": map_.colors,
        "colorMeans": f"Colour: {meaning}",
        "colorKeys": [{"color": c, "text": text} | titles.get(c, {}) for c, text in keys.items()],
        "communities": None if map_.communities is None else map_.communities.tolist(),
        "focal": list(map_.focal),
        "matches": [list(sentences) for sentences in whole.matches],
        "unstable": np.flatnonzero(map_.unstable).tolist(),
        "unstableMeans": caption.UNSTABLE,
        "findings": {name: numbers(values) for name, values in whole.findings.items()},
        "sides": checks.sides,
        "differs": checks.sides and [(QUESTIONS["sides"], answer) for answer in answers],
    }


def _naming(names: Names) -> dict[str, Any]:
    """What renaming needs to know of --labels. Its other columns may be private, and stay out."""
    return {
        "labels": list(names.given.items()),
        "downloaded": sorted(names.downloaded),
        "file": f"{RENAMED_TOPICS}.csv",
    }


def _behind(finder: Finder, ids: Sequence[str], views: Sequence[View]) -> dict[str, Any]:
    """For each node and pair of each view, its documents and its suppliers.

    A row is [place in a table, share], and then an excerpt's place. Where the nodes are
    documents, the rows are of topics, and `own` has a row for each node's own document.
    """
    passages = finder.passages
    places: dict[tuple[str, int], tuple[int, Document]] = {}
    excerpts: dict[Excerpt, int] = {}
    suppliers: dict[str, int] = {}

    def rows(chosen: tuple[str, ...], found: list[tuple[Document, float]], quote: bool) -> Any:
        has_room, made = len(excerpts) < EXCERPT_BUDGET, []
        for own, share in found:
            place, _ = places.setdefault((own.name, own.position), (len(places), own))
            made.append([place, round(share, 4)])
            if quote and passages.texts is not None:
                text = finder.excerpt(chosen, own)
                at = excerpts.setdefault(text, len(excerpts)) if text and has_room else NO_ROOM
                made[-1].append(at if text else NO_TEXT)
        return made

    wanted: list[tuple[bool, int, str, int, tuple[int, ...]]] = []
    for number, view in enumerate(views):
        opening = {code // 2 for code in view.content["choices"]["own"]["edges"]}
        wanted += [(False, number, "nodes", node, (node,)) for node in range(len(ids))]
        wanted += [(at not in opening, number, "pairs", at, own) for at, own in view.pairs.items()]
    lists: list[dict[str, dict[int, Any]]] = [{"nodes": {}, "pairs": {}} for _ in views]
    for _, number, kind, place, nodes in sorted(wanted):  # the excerpts may run out
        chosen = tuple(ids[node] for node in nodes)
        found = finder.behind(chosen, views[number].content["group"])
        lists[number][kind][place] = (
            rows(chosen, found.documents, finder.node_documents is None),
            [(suppliers.setdefault(n, len(suppliers)), round(s, 4)) for n, s in found.suppliers],
        )
    own = None
    if finder.node_documents and (passages.texts is not None or passages.columns):
        own = [
            rows((id_,), [(replace(finder.node_documents[id_], name=""), 1)], True)[0]
            for id_ in ids
        ]

    def about(document: Document) -> str:
        cells = (document.metadata.get(name, "") for name in passages.shown)
        return " · ".join(one_line(cell, LONGEST_CELL) for cell in cells if cell.strip())

    documents = [document for _, document in places.values()]
    given = [document.name for document in documents]
    names = given if finder.node_documents else short_paths(given)
    # A work that is named after its files has lost what shows it to be a path.
    shortened = short_names if names != given and finder.supplier == "work" else short_paths
    return {
        "views": lists,
        "own": own,
        "names": list(map(Document.titled, documents, names)),
        "facts": list(map(about, documents)) if passages.shown else None,
        "links": passages.link and [passages.link_in(own.metadata) for own in documents],
        "excerpts": [["".join(map(str, own.topics)), *own.parts] for own in excerpts],
        "supplier": finder.supplier,
        "suppliers": shortened(list(suppliers)),
    }

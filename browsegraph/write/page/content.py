"""Everything that the page's script is told. Users' text goes into values, never into keys."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from math import isqrt
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.document_names import short_paths
from browsegraph.core.errors import notice
from browsegraph.core.shell import commands
from browsegraph.edges import Edges
from browsegraph.evidence.documents import Finder
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import QUESTIONS, SIDES
from browsegraph.map import caption, trends
from browsegraph.map.map import SIDE_COLORS, Map, pens_for
from browsegraph.measures.scores import Scores
from browsegraph.names.labels import RENAMED_TOPICS, Names
from browsegraph.pruning import BACKBONE_EDGES, PruneOptions
from browsegraph.settings import PictureOptions, Settings
from browsegraph.write.page.behind import behind_of
from browsegraph.write.page.views import (
    CELLS,
    OPENING,
    Offer,
    View,
    numbers,
    offer_of,
    pair_keys,
    rule_of,
    view_of,
)

MOST_PER_NODE = 10  # the slider's last step
FEWEST_HEAT_NODES, MOST_HEAT_NODES = 40, 200
MOST_WORDS = 30
# These are shared between all the views of one page, so that it stays small enough to mail.
EDGE_BUDGET = 5_000
HEAT_BUDGET = 200_000  # cells
PAIR_BUDGET = 2_000  # up to this many, the page holds every pair there is
SHARED_PAIR_BUDGET = 30_000


def views_of(map_: Map, scores: dict[Group, Scores], group: Group, threads: int) -> list[View]:
    """One group's view, or the whole corpus's followed by every group's."""
    map_ = _in_colour(map_)
    networks = list(map_.networks.values()) if group is None else [map_.networks[group]]
    node_count = len(map_.whole.ids)
    per_node = min(MOST_PER_NODE, EDGE_BUDGET // (node_count * len(networks)))
    per_node = max(1, min(max(BACKBONE_EDGES, per_node), node_count - 1))
    heat_side = max(FEWEST_HEAT_NODES, min(MOST_HEAT_NODES, isqrt(HEAT_BUDGET // len(networks))))
    offers = [
        offer_of(map_.settings, network, scores[network.group], per_node, threads)
        for network in networks
    ]
    return [
        view_of(map_, offer, keys, documented, heat_side)
        for offer, (keys, documented) in zip(offers, _pairs_held(offers, node_count), strict=True)
    ]


def _in_colour(map_: Map) -> Map:
    return replace(map_, settings=replace(map_.settings, picture=PictureOptions()))


def _pairs_held(offers: list[Offer], node_count: int) -> list[tuple[Ints, Ints]]:
    """For each view, the pairs that get their numbers, and those that also get their documents.

    A pair that any view draws is held in all, so that a reader can follow it across the groups.
    """
    listed = [offer.listed for offer in offers]
    shared = np.unique(np.concatenate(listed))
    if len(offers) * node_count * (node_count - 1) // 2 <= PAIR_BUDGET:
        shared = np.union1d(shared, Edges(*np.triu_indices(node_count, 1), {}).keys())
    if len(offers) * len(shared) <= SHARED_PAIR_BUDGET:
        return [(shared, shared)] * len(offers)
    drawn = np.unique(np.concatenate([offer.drawn for offer in offers]))
    opening = pair_keys(offers[0].network.edges)
    return [(np.union1d(pairs, drawn), np.union1d(pairs, opening)) for pairs in listed]


def sets_of(ids: Sequence[str], views: Sequence[View]) -> list[tuple[str, ...]]:
    """Each node and pair whose documents these views list."""
    pairs = sorted({pair for view in views for pair in view.pairs.values()})
    return [*((id_,) for id_ in ids), *((ids[low], ids[high]) for low, high in pairs)]


def content_of(
    map_: Map, views: list[View], finder: Finder | None, topic_sums: Floats
) -> dict[str, Any]:
    """The page's data. `topic_sums` are of the whole input, and tell one model from another."""
    settings = map_.settings
    checks = map_.whole.checks
    if finder is None and (settings.passages.texts is not None or settings.passages.columns):
        notice("Negative values rank no documents, so --texts, --show and --link add nothing.")
    # All the pages on a disk may share one store of names. This tells models apart, whatever the
    # flags. Names that readers have stored are found by it, so it must never change.
    model = json.dumps([float(f"{total:.6g}") for total in topic_sums.tolist()])
    return {
        "title": settings.picture.title or f"{settings.noun.capitalize()} map",
        "model": hashlib.sha256(model.encode()).hexdigest()[:16],
        "selection": map_.selection,
        "provenance": settings.provenance,
        "commands": list(commands(map_.command).items()),
        "measure": settings.measure.title,
        "hasLift": settings.measure.has_lift,
        "directed": settings.measure.directed,
        "arrows": f"An arrow runs {caption.about_arrows(settings)}",
        "distance": settings.measure.distance,
        "noun": settings.noun,
        "splitBy": settings.grouping("--split-by"),
        "resampledBy": map_.record.resampled_by,
        "figures": _figure_names(map_),
        "pens": [
            {"look": look, "cell": CELLS[look].outline, **asdict(pen)}
            for look, pen in pens_for(checks).items()
        ],
        **_nodes(map_),
        **_controls(settings, views[0].content["choices"], len(map_.whole.ids)),
        "views": [view.content for view in views],
        "groups": _groups(_in_colour(map_)),
        "behind": finder and behind_of(finder, map_.whole, views),
    }


def _figure_names(map_: Map) -> dict[str, str]:
    """What a pair's panel calls each figure of the checks."""
    excess = "Times what chance gives"
    if all(network.checks.among_neighbours for network in map_.networks.values()):
        excess += ", among similar documents"
    lifts = zip(("lift_a", "lift_b"), map_.whole.checks.sides, strict=False)
    return {
        **dict.fromkeys(("excess", "excess_within"), excess),
        **dict.fromkeys(("q", "q_within"), f"q, which passes up to {map_.whole.checks.level:g}"),
        **{column: f"Lift in {side}" for column, side in lifts},
        "p_contrast": "p, which passes up to 0.05",
    }


def _controls(settings: Settings, choices: dict[str, Any], node_count: int) -> dict[str, Any]:
    """Where the slider and the ranking start, and what each of their settings stands for."""
    rankings = [name for name in choices if name != OPENING]
    rule = settings.map_rule
    most = len(choices[rankings[0]]["said"])
    top = int(rule.top or BACKBONE_EDGES)
    is_plain = replace(rule, top=None, rank_by=None) == rule_of(settings, None, None)
    controls_show_it = (
        is_plain and "focus" not in settings.flags and min(top, node_count - 1) <= most
    )
    rules = {OPENING: [_described(settings, rule)]}
    for ranking in rankings:
        steps = range(1, most + 1)
        rules[ranking] = [_described(settings, rule_of(settings, ranking, step)) for step in steps]
    return {
        "most": most,
        "start": {
            "top": min(top, most),
            "ranking": settings.ranking,
            "isBackbone": controls_show_it,
        },
        "rankings": {name: caption.strength(settings, name) for name in rankings},
        "rules": rules,
    }


def _described(settings: Settings, rule: PruneOptions) -> dict[str, str]:
    """The caption for the lines that a rule keeps, and the flags that would keep the same."""
    flags = []
    # With --focus, another rule would choose other neighbours, so no flags give that view.
    if rule == settings.map_rule or "focus" not in settings.flags:
        for name, value in asdict(rule).items():
            flag = f"--{name.replace('_', '-')}"
            if value is True:
                flags.append(flag)
            elif value is not None and value is not False:
                flags.append(f"{flag} {value}")
    return {"caption": caption.chosen_edges(settings, rule), "flags": " ".join(flags)}


def _nodes(map_: Map) -> dict[str, Any]:
    settings = map_.settings
    whole = map_.whole
    names = whole.names
    checks = whole.checks
    ids = list(whole.ids)
    if settings.noun == "document" and settings.styling.documents:
        ids = short_paths(ids)
    elif settings.noun == "document":
        ids = [str(place + 1) for place in range(len(ids))]
    differs = []
    if checks.sides:
        answers = (caption.capital(checks.about_topics(side)) for side in whole.sides.tolist())
        differs = [(QUESTIONS["sides"], answer) for answer in answers]
    return {
        "ids": ids,
        "labels": list(whole.labels),
        "words": names.words and [words[:MOST_WORDS] for words in names.words],
        "members": names.attributes.get("members") if settings.curating.merge else None,
        "naming": _naming(names) if settings.noun == "topic" else None,
        "x": numbers(map_.positions[:, 0], 6),
        "y": numbers(-map_.positions[:, 1], 6),  # a screen's y points down
        "colors": map_.colors,
        **_color_keys(map_),
        "communities": None if map_.communities is None else map_.communities.tolist(),
        "focal": list(map_.focal),
        "matches": [list(sentences) for sentences in whole.matches],
        "unstable": np.flatnonzero(map_.unstable).tolist(),
        "unstableMeans": caption.UNSTABLE,
        "findings": {name: numbers(values) for name, values in whole.findings.items()},
        "sides": checks.sides,
        "differs": differs,
    }


def _color_keys(map_: Map) -> dict[str, Any]:
    """The legend of the colours. A key that has an `id` and a `title` can be selected."""
    whole = map_.whole
    checks = map_.whole.checks
    # The reader may rename a topic, so these texts hold a slot in place of each label.
    slots = Names([f"\ue000{node}\ue001" for node in range(len(whole.ids))])
    with_slots = replace(map_, networks={None: replace(whole, names=slots)})
    meaning, texts = caption.node_keys(with_slots)
    cluster_names = caption.community_names(with_slots)
    selectable = {}
    for community, nodes in map_.community_members().items():
        title = f"Cluster of {cluster_names[community]}"
        selectable[map_.colors[nodes[0]]] = {"id": str(community), "title": title}
    for side, name in enumerate(checks.sides, SIDES.index("first")):
        title = caption.capital(checks.about_topics(side))
        selectable[SIDE_COLORS[side]] = {"id": name, "title": title}
    return {
        "colorMeans": f"Colour: {meaning}",
        "colorKeys": [
            {"color": color, "text": text} | selectable.get(color, {})
            for color, text in texts.items()
        ],
    }


def _naming(names: Names) -> dict[str, Any]:
    """What renaming needs to know of --labels. Its other columns may be private, and stay out."""
    return {
        "labels": list(names.given.items()),
        "downloaded": sorted(names.downloaded),
        "file": f"{RENAMED_TOPICS}.csv",
    }


def _groups(map_: Map) -> dict[str, Any] | None:
    """The groups of --contrast, and a chart for each topic."""
    whole = map_.whole
    prevalences = map_.whole.prevalences
    if prevalences is None:
        return None
    topics = range(len(whole.ids))
    order = trends.in_panels(prevalences, trends.ranked(prevalences, map_.focal), map_.focal)
    scale_ends = trends.scale_ends(whole)
    times = None
    if prevalences.times is not None and prevalences.is_timeline:
        times = prevalences.times.tolist()
    return {
        "by": prevalences.by,
        "labels": prevalences.labels,
        "titles": prevalences.titles,
        "times": times,
        "documents": prevalences.documents.tolist(),
        "tooSmall": prevalences.is_too_small.tolist(),
        "headline": caption.differences(map_.settings, whole),
        "notes": [
            *trends.notes(map_, order),
            *caption.about_comparison(map_.settings, whole),
        ],
        "order": order,
        "charts": [
            {
                "share": numbers(prevalences.share[:, topic]),
                "low": numbers(prevalences.low[:, topic]),
                "high": numbers(prevalences.high[:, topic]),
                "end": float(scale_ends[topic]),
                "color": trends.color_of(map_, topic),
                "varies": bool(prevalences.varies[topic]),
                "sentence": trends.sentence(prevalences, topic),
                "sources": trends.source_shares(whole, topic),
                "eachSource": caption.each_source(whole, topic),
            }
            for topic in topics
        ],
    }

"""The numbers and verdicts of one view of the page: the whole corpus, or one group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from string import ascii_lowercase
from typing import Any, cast

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints
from browsegraph.core.text import counted
from browsegraph.edges import TRAILING, Edges, Network, edges_between
from browsegraph.evidence.verdict import FIGURES, QUESTIONS, Look, Verdict, meanings
from browsegraph.intervals import with_uncertainty
from browsegraph.map import caption
from browsegraph.map.map import Map, Widths, pens_of, sizes_of, true_sizes_of
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import Measure
from browsegraph.measures.scores import Scores, found_in, just_below, ranked, rounded, values_at
from browsegraph.pruning import PruneOptions, prune
from browsegraph.settings import Settings

BEST = 5  # neighbours in a topic's panel, and strongest pairs beside the heat map
UNCERTAINTY = ("weight_low", "weight_high", "lift_low", "lift_high", "stability")
COOL = ("#6a9fca", "#a1c4df", "#cbdff0", "#e6e3dc")
WARM = ("#f7cfae", "#eda068", "#dc7238", "#bd4b1d", "#932d12")
SEQUENTIAL = ("#ebe9e3", "#cfe0e8", "#a9cadb", "#76a9c9", "#4f8dba", "#3470a6", "#235690")
GREYS = tuple(f"#{f'{232 - 18 * step:x}' * 3}" for step in range(9))
DARKEST, NO_VALUE = "#14070a", "#d9d2e9"
LIFT_CUTS = (0.25, 0.5, 0.8, 1.25, 2.0, 4.0)
# A cell of the heat map for each look: its name, and its outline from the top left corner.
FULL = "h1v1h-1z"
CELLS: dict[Look, tuple[str, str]] = {
    "faint": ("Small", "m.3 .3h.4v.4h-.4z"),
    "untested": ("Diamond", "m.5 .15l.35 .35l-.35 .35l-.35 -.35z"),
    "negative": ("Bar", "m.05 .33h.9v.34h-.9z"),
    "some": ("Half", "h1l-1 1z"),
    "strong": ("Full", FULL),
    "second": ("Orange", FULL),
    "first": ("Blue", FULL),
}


@dataclass(frozen=True)
class View:
    content: dict[str, Any]
    # Those whose documents are listed, lower node first, by their place in `content["pairs"]`.
    pairs: dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Offer:
    """The edges that one view can draw or list. Each dict goes by ranking."""

    network: Network
    scores: Scores
    most: int  # edges per node that the controls offer
    choices: dict[str, tuple[Edges, Ints]]  # with the smallest --top that keeps each edge
    best: dict[str, Edges]  # each node's, on the map or not
    into: Edges

    @property
    def drawn(self) -> Ints:
        return pair_keys(self.network.edges, *(edges for edges, _ in self.choices.values()))

    @property
    def listed(self) -> Ints:
        strongest = map(self.strongest, self.best)
        return np.union1d(self.drawn, pair_keys(self.best["weight"], self.into, *strongest))

    def strongest(self, ranking: str) -> Edges:
        edges = self.best[ranking]
        if ranking != "weight":  # it is the same both ways
            edges = edges.take(np.unique(edges.pair_keys(), return_index=True)[1])
        edges = edges.take(np.isfinite(edges.columns[ranking]))
        return _by_strength(edges, ranking).take(slice(BEST))


def _by_strength(edges: Edges, ranking: str) -> Edges:
    return edges.take(np.argsort(-rounded(edges.columns[ranking]), kind="stable"))


def pair_keys(*lists: Edges) -> Ints:
    """Each pair of these edges once, in order."""
    return np.unique(np.concatenate([edges.pair_keys() for edges in lists]))


def numbers(values: Array | None, digits: int = 3) -> list[float | None] | None:
    """Rounded as the page prints them, so that none is rounded twice. JSON has no NaN."""
    if values is None:
        return None
    return [
        None if not known else round(value) if abs(value) >= 1000 else float(f"{value:.{digits}g}")
        for value, known in zip(values.tolist(), np.isfinite(values).tolist(), strict=True)
    ]


def rule_of(settings: Settings, ranking: Any, top: int | None) -> PruneOptions:
    """What the controls stand for. The kinds of edge that the author let in stay."""
    negative, loops = settings.pruning.negative, settings.pruning.self_loops
    return PruneOptions(
        backbone=True, top=top, rank_by=ranking, negative=negative, self_loops=loops
    )


def offer_of(
    settings: Settings, network: Network, scores: Scores, most: int, threads: int
) -> Offer:
    rankings = ["lift"] * scores.measure.has_lift + ["weight"]
    rankings += ["lift_within"] * ("lift_within" in scores.pairs)
    choices = {name: _choice(settings, scores, name, most, threads) for name in rankings}
    best = {
        name: _pruned(scores, PruneOptions(top=BEST, rank_by=cast(Any, name)), threads)
        for name in choices
    }
    into = _strongest_into(scores) if scores.measure.directed else best["weight"].take(slice(0))
    return Offer(network, scores, most, choices, best, into)


def _pruned(scores: Scores, rule: PruneOptions, threads: int) -> Edges:
    """By the rule alone: the pairs that differ, which `prune` adds, must not take up a rank."""
    pairs = {name: values for name, values in scores.pairs.items() if name != "p_contrast"}
    return prune(replace(scores, pairs=pairs), rule, threads, with_ranks=False).edges


def _choice(
    settings: Settings, scores: Scores, ranking: str, most: int, threads: int
) -> tuple[Edges, Ints]:
    """Pruned once and then ranked, since each pass over sparse scores computes them anew."""
    if scores.part_of:  # a node's best edges may lead out of the focus
        whole, kept = scores.part_of
        edges, steps = _choice(settings, whole, ranking, most, threads)
        return edges.among(kept), steps[np.isin(edges.source, kept) & np.isin(edges.target, kept)]
    edges = _pruned(scores, rule_of(settings, ranking, most), threads)
    is_loop = edges.source == edges.target
    edge = np.flatnonzero(~is_loop)
    source, target = edges.source[edge], edges.target[edge]
    if not scores.measure.directed:  # either end may keep the edge
        edge, source, target = np.tile(edge, 2), np.r_[source, target], np.r_[target, source]
    order = np.argsort(source, kind="stable")
    bounds = np.searchsorted(source[order], np.arange(scores.count + 1))
    rows = ScoreRows(0, edges.columns[ranking][edge[order]], bounds, target[order])
    positions, rank = ranked(rows, rows.values, np.arange(len(order)))
    steps = np.where(is_loop, 1, most)
    np.minimum.at(steps, edge[order[positions]], rank)
    if settings.pruning.negative:  # each node's strongest is drawn at every step
        first_step = _pruned(scores, rule_of(settings, ranking, 1), threads)
        steps[np.isin(edges.keys(), first_step.keys())] = 1
    return edges, steps


def _strongest_into(scores: Scores) -> Edges:
    """Each node's heaviest incoming edges, best first, without holding nodes × nodes values."""
    kept = Edges(np.zeros(0, np.int64), np.zeros(0, np.int64), {"weight": np.zeros(0)})
    floor = np.zeros(scores.count)  # what an edge must beat, once its target has enough
    for batch in scores.batches:
        rows = scores.rows(batch)
        rivals = rows.values > rows.at_targets(just_below(floor))
        rivals.ravel()[rows.diagonal] = False
        at = np.flatnonzero(rivals)
        weights = {"weight": rows.values.ravel()[at]}
        met = Edges.joined([kept, Edges(rows.row_of(at) + rows.first, rows.target_of(at), weights)])
        met = met.take(np.lexsort((met.source, -rounded(met.columns["weight"]), met.target)))
        place = np.arange(len(met)) - np.searchsorted(met.target, met.target)
        kept, last = met.take(place < BEST), met.take(place == BEST - 1)
        floor[last.target] = last.columns["weight"]
    return kept


def view_of(map_: Map, offer: Offer, keys: Ints, documented: Ints, side: int) -> View:
    """It holds the numbers of the pairs in `keys`, and the documents of the `documented` ones.

    An edge's code is twice the place of its pair, plus 1 if it runs from the higher node.
    """
    settings, network, scores = map_.settings, offer.network, offer.scores
    low, high, heat = keys >> 32, keys & 0xFFFFFFFF, _heat_nodes(map_, offer, side)
    source = np.r_[np.column_stack([low, high]).ravel(), np.repeat(heat, len(heat))]
    target = np.r_[np.column_stack([high, low]).ravel(), np.tile(heat, len(heat))]
    held = edges_between(scores, source, target, values_at(scores, source, target))
    if scores.measure.has_lift:
        held.columns["lift"][scores.shares[source] == 0] = np.nan
    ways, cells = held.take(slice(2 * len(keys))), held.take(slice(2 * len(keys), None))
    pairs, checks = ways.take(slice(None, None, 2)), network.checks
    judged = replace(network, edges=held).judged
    verdict = judged.codes
    looks = np.array([distinct.look for distinct in judged.distinct])[verdict[: len(ways)]]

    def codes(edges: Edges) -> Ints:
        return 2 * np.searchsorted(keys, edges.pair_keys()) + (edges.source > edges.target)

    def columns(edges: Edges, *names: str) -> dict[str, Any]:
        return {name: numbers(_shown(edges, name)) for name in names if name in edges.columns}

    own = codes(network.edges)
    choices = {"own": _drawing(map_, network, own, np.ones(len(own), int), settings.ranking, 1)}
    for name, (edges, ranks) in offer.choices.items():
        steps = np.zeros(len(ways), int)
        steps[codes(edges)] = ranks
        steps[np.isin(looks, ("first", "second"))] = 1
        at = np.flatnonzero(steps)
        drawn = replace(network, edges=ways.take(at))
        choices[name] = _drawing(map_, drawn, at, steps[at], name, offer.most)
    once = replace(network, edges=cells.take(cells.source < cells.target))
    grouping = settings.evidence.groupings.get("--split-by")
    content = {
        "group": network.group,
        "title": caption.group_title(settings, network.group),
        "name": grouping.title(network.group) if grouping and network.group else "Whole corpus",
        "documents": int(scores.documents),
        "method": caption.caveats(settings, network),
        "warnings": list(dict.fromkeys([*checks.caveats, *network.caveats, *map_.notices])),
        "verdicts": [_verdict(map_, distinct) for distinct in judged.distinct],
        "resampled": "whole works or runs of passages" if scores.resampled else "the documents",
        "prevalence": numbers(scores.prevalence),
        "stay": numbers(scores.stay),
        "sizes": numbers(true_sizes_of(network)),
        "pairs": {"low": low.tolist(), "high": high.tolist()}
        | {"verdict": verdict[: len(ways) : 2].tolist()}
        | columns(pairs, "lift", "lift_within", *(name for name in TRAILING if name != "p")),
        "ways": columns(ways, "weight") | _uncertainty(settings, scores, ways),
        "choices": choices,
        "near": codes(_by_strength(offer.best["weight"], "weight")).tolist(),
        "into": codes(offer.into).tolist(),
        "heat": {
            "nodes": heat.tolist(),
            "headline": caption.headline(settings, network if checks.sides else once),
            "cells": {"verdict": verdict[len(ways) :].tolist()} | columns(cells, *offer.choices),
            "keys": {
                look: f"{CELLS[look][0]}, {counted(meaning.count, 'pair')}: {meaning.text}"
                for look, meaning in meanings(once.verdicts).items()
            },
            "shadings": {
                name: _shading(cells, name, scores.measure, bool(checks.sides))
                | {"strongest": codes(offer.strongest(name)).tolist()}
                for name in offer.choices
            },
        },
    }
    places = np.searchsorted(keys, documented)
    places = places[looks[2 * places] != "negative"]  # such topics keep apart
    return View(content, {at: (int(low[at]), int(high[at])) for at in places.tolist()})


def _shown(edges: Edges, name: str) -> Floats:
    """A distance is shown as it is, though it is ranked and drawn by its weight."""
    return edges.columns["distance" if name == "weight" and "distance" in edges.columns else name]


def _verdict(map_: Map, verdict: Verdict) -> dict[str, Any]:
    answers = {
        key: (QUESTIONS[key], caption.capital(answer), FIGURES[key] * (verdict.look != "negative"))
        for key, answer in verdict.answers.items()
    }
    return {
        "words": caption.capital(verdict.words),
        "look": verdict.look,
        "isListed": verdict.look != "strong" and not map_.whole.checks.untested,  # in lists too
        "remarks": verdict.remarks,
        "differs": answers.pop("sides", None),
        "answers": list(answers.values()),
        "ofInterval": "A lift interval above 1 does not contradict the verdict. The interval "
        "takes this pair alone, and among many pairs some are high by luck. The test allows for "
        "that, and for whatever else the questions above ask."
        * bool(verdict.doubts and verdict.look != "untested" and map_.settings.measure.has_lift),
    }


def _drawing(
    map_: Map, network: Network, codes: Ints, steps: Ints, column: str, most: int
) -> dict[str, Any]:
    """The edges of one ranking, and what is said of them at each step of the slider."""
    scale, values = Widths.spanning([network], column), network.edges.columns[column]
    sign, pen = "±" * bool((values < 0).any()), map_.widest(network)
    each = (replace(network, edges=network.edges.take(steps <= n + 1)) for n in range(most))
    return {
        "edges": codes.tolist(),
        "steps": steps.tolist(),
        "widths": numbers(scale.of(values, pens_of(network, map_.pens)), 2),
        "samples": [(sign + text, width) for text, width in scale.samples(pen).items()],
        "sampled": next(look for look, own in map_.pens.items() if own == pen),
        "said": [
            {"headline": caption.headline(map_.settings, own), "keys": caption.edge_keys(map_, own)}
            for own in each
        ],
    }


def _uncertainty(settings: Settings, scores: Scores, ways: Edges) -> dict[str, Any]:
    if scores.replicates is None:
        return {}
    own = ways.keys() if scores.measure.directed else ways.pair_keys()
    keys, first = np.unique(own, return_index=True)
    found = with_uncertainty(ways.take(first), scores, settings.map_rule).columns
    return {n: numbers(found_in(keys, found[n], own, np.nan)) for n in UNCERTAINTY if n in found}


def _heat_nodes(map_: Map, offer: Offer, side: int) -> Ints:
    """Those of the strongest pairs and then the largest, or the best linked, by community."""
    whole, edges = map_.whole, map_.whole.edges
    links = np.bincount(np.r_[edges.source, edges.target], minlength=len(whole.ids))
    nodes = np.lexsort((-links, -sizes_of(whole)))
    named = [*map(offer.strongest, offer.best), caption.differing_pairs(offer.network).edges]
    is_named = np.isin(nodes, np.concatenate([np.r_[own.source, own.target] for own in named]))
    nodes = nodes[np.sort(np.argsort(~is_named, kind="stable")[:side])]
    if map_.communities is None:
        return nodes
    return nodes[np.argsort(map_.communities[nodes], kind="stable")]


def _shading(cells: Edges, ranking: str, measure: Measure, is_grey: bool) -> dict[str, Any]:
    """Each cell's shade. The strongest pair has one to itself. A contrast needs the colours."""
    scores, is_pair = _shown(cells, ranking), cells.source != cells.target
    known = np.isfinite(scores) & is_pair
    strength = np.where(known, rounded(-scores if measure.distance else scores), -np.inf)
    values = scores[known] if known.any() else np.zeros(1)
    text = _writer(ranking, measure)
    cuts, colors = _scale(values, ranking, measure)
    colors = (GREYS if is_grey else colors)[: len(cuts) + 1]
    ranges = [f"{text(low)} to {text(high)}" for low, high in pairwise(cuts)]
    ranges = [f"under {text(cuts[0])}", *ranges, f"{text(cuts[-1])} or more"]
    shades = np.searchsorted(cuts, np.where(known, scores, 0), side="right")
    legend = list(zip(colors, ranges, strict=True))[: int(shades.max()) + 1]
    legend = legend if measure.distance else legend[::-1]
    if np.ptp(values):
        shades[strength == strength.max()] = len(colors)
        most = "least" if measure.distance else "highest"
        legend.insert(0, (DARKEST, f"{text(scores[strength.argmax()])}, the {most}"))
    shades[~known] = len(colors) + 1
    return {
        "shades": "".join(ascii_lowercase[shade] for shade in shades.tolist()),
        "colors": dict(zip(ascii_lowercase, [*colors, DARKEST, NO_VALUE], strict=False)),
        "legend": legend + [(NO_VALUE, "no value")] * bool((is_pair & ~known).any()),
    }


def _scale(values: Floats, ranking: str, measure: Measure) -> tuple[list[float], tuple[str, ...]]:
    """The values at which one colour gives way to the next, and the colours."""
    low, high = float(values.min()), float(values.max())
    steps = np.arange(1, len(SEQUENTIAL)) / len(SEQUENTIAL)
    colors: tuple[str, ...] = SEQUENTIAL
    if ranking != "weight":
        last = LIFT_CUTS[-1]
        further = list(np.geomspace(last, high, 4)[1:-1]) if high > 2 * last else []
        cuts, colors = [*LIFT_CUTS, *further], COOL + WARM
    elif measure.distance:
        cuts, colors = list(low + (np.quantile(values, 0.99) - low) * steps), SEQUENTIAL[::-1]
    elif low < 0:
        cuts, colors = list(max(-low, high) * (2 * steps - 1)), COOL + WARM
    else:  # closer together at the low end, where most pairs are
        cuts = list(low + (high - low) * steps**2)
    return sorted({float(f"{cut:.3g}") for cut in cuts}), colors


def _writer(ranking: str, measure: Measure) -> Callable[[float], str]:
    factor, unit = (1, "×") if ranking != "weight" else (100, "%") if measure.has_lift else (1, "")
    return lambda value: f"{float(f'{factor * value:.3g}'):,g}{unit}".replace("-", "−")

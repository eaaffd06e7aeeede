"""The numbers and verdicts of one view of the page: the whole corpus, or one group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import isfinite
from string import ascii_lowercase
from typing import Any, NamedTuple, cast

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
OPENING = "opening"  # among the rankings, this stands for the rule that the page opens with


class Cell(NamedTuple):
    """How the heat map draws the pairs of one look."""

    name: str
    outline: str  # an SVG path, from the cell's top left corner


FULL = "h1v1h-1z"
CELLS: dict[Look, Cell] = {
    "faint": Cell("Small", "m.3 .3h.4v.4h-.4z"),
    "untested": Cell("Diamond", "m.5 .15l.35 .35l-.35 .35l-.35 -.35z"),
    "negative": Cell("Bar", "m.05 .33h.9v.34h-.9z"),
    "some": Cell("Half", "h1l-1 1z"),
    "strong": Cell("Full", FULL),
    "second": Cell("Orange", FULL),
    "first": Cell("Blue", FULL),
}


@dataclass(frozen=True)
class View:
    """What the page's script is told of one view."""

    content: dict[str, Any]
    # The pairs whose documents are listed, lower node first, by their place in `content["pairs"]`.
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
    """Round figures as the page prints them, so that none is rounded twice. JSON has no NaN."""
    if values is None:
        return None
    return [_number(value, digits) for value in values.tolist()]


def _number(value: float, digits: int) -> float | None:
    if not isfinite(value):
        return None
    return round(value) if abs(value) >= 1000 else float(f"{value:.{digits}g}")


def rule_of(settings: Settings, ranking: Any, top: int | None) -> PruneOptions:
    """What the controls stand for. The kinds of edge that the author let in stay."""
    given = settings.pruning
    return PruneOptions(
        backbone=True,
        top=top,
        rank_by=ranking,
        negative=given.negative,
        self_loops=given.self_loops,
    )


def offer_of(
    settings: Settings, network: Network, scores: Scores, most: int, threads: int
) -> Offer:
    """Choose the edges for each ranking and each step of the slider, up to `most` for a node."""
    rankings = ["lift", "weight"] if scores.measure.has_lift else ["weight"]
    if "lift_within" in scores.pairs:
        rankings.append("lift_within")
    choices = {name: _choice(settings, scores, name, most, threads) for name in rankings}
    best = {
        name: _pruned(scores, PruneOptions(top=BEST, rank_by=cast(Any, name)), threads)
        for name in choices
    }
    into = _strongest_into(scores) if scores.measure.directed else best["weight"].take(slice(0))
    return Offer(network, scores, most, choices, best, into)


def _pruned(scores: Scores, rule: PruneOptions, threads: int) -> Edges:
    """The edges that the rule alone keeps. `prune` would add the pairs that differ."""
    pairs = {name: values for name, values in scores.pairs.items() if name != "p_contrast"}
    return prune(replace(scores, pairs=pairs), rule, threads, with_ranks=False).edges


def _choice(
    settings: Settings, scores: Scores, ranking: str, most: int, threads: int
) -> tuple[Edges, Ints]:
    """Each node's `most` best edges, and the step of the slider at which each appears.

    They are pruned once and then ranked, since each pass over sparse scores computes them anew.
    """
    if scores.part_of:  # a node's best edges may lead out of the focus
        whole, kept = scores.part_of
        edges, steps = _choice(settings, whole, ranking, most, threads)
        return edges.among(kept), steps[np.isin(edges.source, kept) & np.isin(edges.target, kept)]
    edges = _pruned(scores, rule_of(settings, ranking, most), threads)
    is_loop = edges.source == edges.target
    edge = np.flatnonzero(~is_loop)
    source, target = edges.source[edge], edges.target[edge]
    if not scores.measure.directed:  # either end may keep the edge
        edge = np.tile(edge, 2)
        source, target = np.append(source, target), np.append(target, source)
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
        kept = met.take(place < BEST)
        last = met.take(place == BEST - 1)
        floor[last.target] = last.columns["weight"]
    return kept


def view_of(map_: Map, offer: Offer, keys: Ints, documented: Ints, heat_side: int) -> View:
    """A view with the numbers of the pairs in `keys`, and the documents of the `documented` ones.

    Its heat map has at most `heat_side` nodes.
    """
    settings = map_.settings
    network = offer.network
    scores = offer.scores
    low, high = keys >> 32, keys & 0xFFFFFFFF
    heat_nodes = _heat_nodes(map_, offer, heat_side)
    # Both directions of each pair come first, in the order of their codes, and then every cell.
    source = np.append(np.column_stack([low, high]), np.repeat(heat_nodes, len(heat_nodes)))
    target = np.append(np.column_stack([high, low]), np.tile(heat_nodes, len(heat_nodes)))
    held = edges_between(scores, source, target, values_at(scores, source, target))
    if scores.measure.has_lift:
        held.columns["lift"][scores.shares[source] == 0] = np.nan
    judged = replace(network, edges=held).judged
    way_count = 2 * len(keys)
    ways = held.take(slice(way_count))
    cells = held.take(slice(way_count, None))
    way_verdicts, cell_verdicts = np.split(judged.codes, [way_count])
    looks = np.array([verdict.look for verdict in judged.distinct])[way_verdicts]
    pair_columns = ["lift", "lift_within", *(name for name in TRAILING if name != "p")]

    grouping = settings.evidence.groupings.get("--split-by")
    content = {
        "group": network.group,
        "title": caption.group_title(settings, network.group),
        "name": grouping.title(network.group) if grouping and network.group else "Whole corpus",
        "documents": int(scores.documents),
        "method": caption.caveats(settings, network),
        "warnings": list(dict.fromkeys([*network.checks.caveats, *network.caveats, *map_.notices])),
        "verdicts": [_verdict(map_, verdict) for verdict in judged.distinct],
        "prevalence": numbers(scores.prevalence),
        "stay": numbers(scores.stay),
        "sizes": numbers(true_sizes_of(network)),
        "pairs": {
            "low": low.tolist(),
            "high": high.tolist(),
            "verdict": way_verdicts[::2].tolist(),
            **_columns(ways.take(slice(None, None, 2)), pair_columns),
        },
        "ways": _columns(ways, ["weight"]) | _uncertainty(settings, scores, ways),
        "choices": _choices(map_, offer, keys, ways, looks),
        "near": _codes(_by_strength(offer.best["weight"], "weight"), keys).tolist(),
        "into": _codes(offer.into, keys).tolist(),
        "heat": {"nodes": heat_nodes.tolist()} | _heat(settings, offer, keys, cells, cell_verdicts),
    }
    places = np.searchsorted(keys, documented)
    places = places[looks[2 * places] != "negative"]  # such topics keep apart
    return View(content, {at: (int(low[at]), int(high[at])) for at in places.tolist()})


def _codes(edges: Edges, keys: Ints) -> Ints:
    """An edge's code is twice its pair's place in `keys`, plus 1 if its source is higher."""
    return 2 * np.searchsorted(keys, edges.pair_keys()) + (edges.source > edges.target)


def _columns(edges: Edges, names: Iterable[str]) -> dict[str, Any]:
    return {name: numbers(_shown(edges, name)) for name in names if name in edges.columns}


def _choices(map_: Map, offer: Offer, keys: Ints, ways: Edges, looks: Array) -> dict[str, Any]:
    """What the map draws when it opens, and under each ranking. `looks` are those of `ways`."""
    network = offer.network
    codes = _codes(network.edges, keys)
    steps = np.ones(len(codes), int)
    choices = {OPENING: _drawing(map_, network, codes, steps, map_.settings.ranking, most=1)}
    for ranking, (edges, ranks) in offer.choices.items():
        steps = np.zeros(len(ways), int)
        steps[_codes(edges, keys)] = ranks
        steps[np.isin(looks, ("first", "second"))] = 1  # a pair that differs is always drawn
        codes = np.flatnonzero(steps)
        drawn = replace(network, edges=ways.take(codes))
        choices[ranking] = _drawing(map_, drawn, codes, steps[codes], ranking, offer.most)
    return choices


def _heat(
    settings: Settings, offer: Offer, keys: Ints, cells: Edges, verdicts: Ints
) -> dict[str, Any]:
    """The heat map's cells, row by row, with their legend and their shades under each ranking."""
    network = offer.network
    has_sides = bool(network.checks.sides)
    each_pair_once = replace(network, edges=cells.take(cells.source < cells.target))
    return {
        "headline": caption.headline(settings, network if has_sides else each_pair_once),
        "cells": {"verdict": verdicts.tolist()} | _columns(cells, offer.choices),
        "keys": {
            look: f"{CELLS[look].name}, {counted(meaning.count, 'pair')}: {meaning.text}"
            for look, meaning in meanings(each_pair_once.verdicts).items()
        },
        "shadings": {
            ranking: _shading(cells, ranking, offer.scores.measure, is_grey=has_sides)
            | {"strongest": _codes(offer.strongest(ranking), keys).tolist()}
            for ranking in offer.choices
        },
    }


def _shown(edges: Edges, name: str) -> Floats:
    """A distance is shown as it is, though it is ranked and drawn by its weight."""
    return edges.columns["distance" if name == "weight" and "distance" in edges.columns else name]


def _verdict(map_: Map, verdict: Verdict) -> dict[str, Any]:
    """A verdict's words. Each answer is its question, its text and the columns of its figures."""
    answers = {}
    for key, answer in verdict.answers.items():
        figures = () if verdict.look == "negative" else FIGURES[key]
        answers[key] = (QUESTIONS[key], caption.capital(answer), figures)
    return {
        "words": caption.capital(verdict.plain),
        "belief": verdict.belief,
        "reason": verdict.reason,
        "look": verdict.look,
        "isListed": verdict.look != "strong" and not map_.whole.checks.untested,  # in lists too
        "isDoubted": bool(verdict.doubts) and verdict.facts.is_tested,
        "remarks": verdict.remarks,
        "differs": answers.pop("sides", None),
        "answers": list(answers.values()),
    }


def _drawing(
    map_: Map, network: Network, codes: Ints, steps: Ints, column: str, most: int
) -> dict[str, Any]:
    """The edges of one ranking, and what is said of them at each step of the slider."""
    scale = Widths.spanning([network], column)
    values = network.edges.columns[column]
    sign = "±" if (values < 0).any() else ""
    widest = map_.widest(network)
    at_each_step = [
        replace(network, edges=network.edges.take(steps <= step)) for step in range(1, most + 1)
    ]
    return {
        "edges": codes.tolist(),
        "steps": steps.tolist(),
        "widths": numbers(scale.of(values, pens_of(network, map_.pens)), 2),
        "samples": [(sign + text, width) for text, width in scale.samples(widest).items()],
        "sampled": next(look for look, pen in map_.pens.items() if pen == widest),
        "said": [
            {
                "headline": caption.headline(map_.settings, shown),
                "keys": caption.edge_keys(map_, shown),
            }
            for shown in at_each_step
        ],
    }


def _uncertainty(settings: Settings, scores: Scores, ways: Edges) -> dict[str, Any]:
    """The columns of --bootstrap for these edges, if it was asked for."""
    if scores.replicates is None:
        return {}
    wanted = ways.keys() if scores.measure.directed else ways.pair_keys()
    keys, first = np.unique(wanted, return_index=True)
    columns = with_uncertainty(ways.take(first), scores, settings.map_rule).columns
    return {
        name: numbers(found_in(keys, columns[name], wanted, np.nan))
        for name in UNCERTAINTY
        if name in columns
    }


def _heat_nodes(map_: Map, offer: Offer, most: int) -> Ints:
    """The heat map's nodes, ordered by community.

    Those of the strongest pairs get a place first, and then the largest or the best linked.
    """
    whole = map_.whole
    links = np.bincount(_ends([whole.edges]), minlength=len(whole.ids))
    nodes = np.lexsort((-links, -sizes_of(whole)))
    named = [*map(offer.strongest, offer.best), caption.differing_pairs(offer.network).edges]
    is_named = np.isin(nodes, _ends(named))
    nodes = nodes[np.sort(np.argsort(~is_named, kind="stable")[:most])]
    if map_.communities is None:
        return nodes
    return nodes[np.argsort(map_.communities[nodes], kind="stable")]


def _ends(lists: list[Edges]) -> Ints:
    return np.concatenate([end for edges in lists for end in (edges.source, edges.target)])


def _shading(cells: Edges, ranking: str, measure: Measure, *, is_grey: bool) -> dict[str, Any]:
    """Each cell's shade as a letter, the colour of each letter, and the legend.

    The strongest pair has a shade to itself. A contrast `is_grey`, because it needs the colours.
    """
    scores = _shown(cells, ranking)
    is_pair = cells.source != cells.target
    is_known = np.isfinite(scores) & is_pair
    strength = np.where(is_known, rounded(-scores if measure.distance else scores), -np.inf)
    values = scores[is_known] if is_known.any() else np.zeros(1)
    text = partial(_shade_text, ranking, measure)
    cuts, colors = _scale(values, ranking, measure)
    colors = (GREYS if is_grey else colors)[: len(cuts) + 1]
    ranges = [f"{text(low)} to {text(high)}" for low, high in pairwise(cuts)]
    ranges = [f"under {text(cuts[0])}", *ranges, f"{text(cuts[-1])} or more"]
    shades = np.searchsorted(cuts, np.where(is_known, scores, 0), side="right")
    legend = list(zip(colors, ranges, strict=True))[: int(shades.max()) + 1]
    if not measure.distance:
        legend.reverse()
    if np.ptp(values):
        shades[strength == strength.max()] = len(colors)
        most = "least" if measure.distance else "highest"
        legend.insert(0, (DARKEST, f"{text(scores[strength.argmax()])}, the {most}"))
    shades[~is_known] = len(colors) + 1
    if (is_pair & ~is_known).any():
        legend.append((NO_VALUE, "no value"))
    return {
        "shades": "".join(ascii_lowercase[shade] for shade in shades.tolist()),
        "colors": dict(zip(ascii_lowercase, [*colors, DARKEST, NO_VALUE], strict=False)),
        "legend": legend,
    }


def _scale(values: Floats, ranking: str, measure: Measure) -> tuple[list[float], tuple[str, ...]]:
    """The values at which one colour gives way to the next, and the colours."""
    low, high = float(values.min()), float(values.max())
    steps = np.arange(1, len(SEQUENTIAL)) / len(SEQUENTIAL)
    colors: tuple[str, ...] = SEQUENTIAL
    if ranking != "weight":
        last = LIFT_CUTS[-1]
        further = list(np.geomspace(last, high, 4)[1:-1]) if high > 2 * last else []
        cuts = [*LIFT_CUTS, *further]
        colors = COOL + WARM
    elif measure.distance:
        cuts = list(low + (np.quantile(values, 0.99) - low) * steps)
        colors = SEQUENTIAL[::-1]
    elif low < 0:
        cuts = list(max(-low, high) * (2 * steps - 1))
        colors = COOL + WARM
    else:  # closer together at the low end, where most pairs are
        cuts = list(low + (high - low) * steps**2)
    return sorted({float(f"{cut:.3g}") for cut in cuts}), colors


def _shade_text(ranking: str, measure: Measure, value: float) -> str:
    """A lift is written as 2×, a chance as 2%, and any other figure bare."""
    unit = ""
    if ranking != "weight":
        unit = "×"
    elif measure.has_lift:
        unit = "%"
        value *= 100
    return f"{float(f'{value:.3g}'):,g}{unit}".replace("-", "−")

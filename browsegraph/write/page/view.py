"""The numbers of one view: the whole corpus, or one group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, ratio
from browsegraph.graph.edges import Edges, only_by_group
from browsegraph.graph.network import Network
from browsegraph.graph.prune import prune
from browsegraph.graph.rules import Pruning
from browsegraph.write.page.choices import choice_of, rankings_of
from browsegraph.write.page.lookup import found_in, strongest_into, values_at

NEIGHBOURS = 5
UNCERTAINTY = ("weight_low", "weight_high", "lift_low", "lift_high", "stability")


@dataclass(frozen=True)
class Extent:
    """How much a page holds, so that it stays small enough to mail."""

    most: int  # edges per node that the controls offer
    heat: Ints  # the nodes of the heat map, in its order
    every_pair: bool  # whether pairs that no map draws get their documents too


@dataclass(frozen=True)
class View:
    content: dict[str, Any]
    pairs: list[tuple[int, int]]  # lower node first; lists in `content` refer to them by place


def numbers(values: Array | None, digits: int = 6) -> list[float | None] | None:
    """Shortened, with null for what JSON cannot hold."""
    if values is None:
        return None
    finite = np.isfinite(values).tolist()
    return [
        float(f"{value:.{digits}g}") if known else None
        for value, known in zip(values.tolist(), finite, strict=True)
    ]


def view_of(network: Network, extent: Extent) -> View:
    scores, opening = network.scores, network.map_edges
    choices = {name: choice_of(network, name, extent.most) for name in rankings_of(network)}
    rule = Pruning(top=NEIGHBOURS)
    near = prune(scores, network.measuring, rule, network.running.threads, ranks=False).edges
    into = strongest_into(scores, NEIGHBOURS) if network.directed else near
    listed = [opening, near, into, *(choice.edges for choice in choices.values())]
    keys = np.unique(np.concatenate([_pair_keys(edges) for edges in listed]))
    if extent.every_pair:
        keys = np.union1d(keys, Edges(*np.triu_indices(scores.count, 1), {}).keys())
    pairs = Edges(keys >> 32, keys & 0xFFFFFFFF, {})

    def codes(edges: Edges) -> list[int]:
        """Twice the place of the edge's pair, plus 1 if it runs from the higher node."""
        places = 2 * np.searchsorted(keys, _pair_keys(edges)) + (edges.source > edges.target)
        return list(places.tolist())

    side = len(extent.heat)
    row, column = np.repeat(extent.heat, side), np.tile(extent.heat, side)
    values = values_at(
        scores, np.r_[pairs.source, pairs.target, row], np.r_[pairs.target, pairs.source, column]
    )
    forward, back, heat = np.split(values, [len(keys), 2 * len(keys)])
    within = None if scores.lift_within is None else scores.lift_within[row, column]
    content = {
        "group": network.group,
        "documents": int(network.documents),
        "prevalence": numbers(scores.prevalence),
        "stay": numbers(scores.stay),
        "rare": network.rare.astype(int).tolist(),
        "sizes": numbers(network.sizes, 3),
        "pairs": _pair_columns(network, pairs, forward, back),
        "uncertainty": _uncertainty(network, pairs),
        "opening": codes(opening),
        "choices": {
            name: {"edges": codes(choice.edges), "steps": choice.steps.tolist()}
            for name, choice in choices.items()
        },
        "near": codes(near),
        "into": codes(into) if network.directed else None,
        "heat": {"values": numbers(heat, 4), "within": numbers(within, 4)},
    }
    return View(content, list(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True)))


def _pair_keys(edges: Edges) -> Ints:
    return np.minimum(edges.keys(), edges.keys(reverse=True))


def _pair_columns(network: Network, pairs: Edges, forward: Floats, back: Floats) -> dict[str, Any]:
    scores = network.scores
    columns: dict[str, Any] = {
        "low": pairs.source.tolist(),
        "high": pairs.target.tolist(),
        "forward": numbers(forward),
        "back": numbers(back) if network.directed else None,
    }
    if network.measuring.is_browsing and scores.prevalence is not None:
        lift = ratio(forward, scores.prevalence[pairs.target], np.nan)
        lift[scores.prevalence[pairs.source] == 0] = np.nan
        columns["lift"] = numbers(lift)
        if scores.lift_within is not None:
            within = scores.lift_within[pairs.source, pairs.target]
            columns["within"] = numbers(within)
            columns["marked"] = np.flatnonzero(only_by_group(lift, within)).tolist()
    return columns


def _uncertainty(network: Network, pairs: Edges) -> dict[str, Any] | None:
    """By edge code, with null for the edges that the user's pruning left out."""
    if network.replicates is None:
        return None
    edges = network.edges
    wanted = np.column_stack([pairs.keys(), pairs.keys(reverse=True)]).ravel()
    return {
        name: numbers(found_in(edges.keys(), edges.columns[name], wanted, np.nan), 5)
        for name in UNCERTAINTY
        if name in edges.columns
    }

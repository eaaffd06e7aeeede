"""The legend's sentences."""

import numpy as np

from browsegraph.core.errors import counted
from browsegraph.graph.network import Network
from browsegraph.graph.prune import BACKBONE_EDGES
from browsegraph.read.about.conditions import Grouping
from browsegraph.write.figure.text import printable

_NAMES = {
    "cosine-normed": "normed cosine",
    "jaccard": "Jaccard index",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
    "tanimoto": "Tanimoto coefficient",
}


def title(network: Network) -> str:
    if network.group is None:
        return ""
    column = Grouping.parse(network.split_by or "", "--split-by").column
    return _one_line(f"{column}: {network.group}")


def within(network: Network) -> str:
    return _one_line(network.within or "")


def strength(network: Network, column: str) -> str:
    """The name of an edge column."""
    measuring = network.measuring
    if column != "weight":
        return "lift" if column == "lift" else f"lift within {within(network)}"
    if measuring.is_browsing:
        return "browsing similarity"
    if measuring.kind.distance:
        return f"1 / (1 + {measuring.measure} distance)"
    return _NAMES.get(measuring.measure, measuring.measure)


def caption(network: Network, column: str, labelled: int) -> str:
    """`column` sets the widths. `labelled` counts the nodes that have a label."""
    noun = network.measuring.nodes.removesuffix("s")
    sentences = [f"{'Arrows' if network.directed else 'Lines'}: {_rule(network, column, noun)}."]
    if column != "weight":
        sentences.append("A lift of 1 means together as often as by chance.")
    if labelled < len(network.ids):
        first = "most prevalent" if np.ptp(network.sizes) else "best connected"
        sentences.append(
            f"Labels: {labelled:,} of {counted(len(network.ids), noun)}, the {first} that fit."
        )
    return " ".join(sentences)


def _rule(network: Network, column: str, noun: str) -> str:
    rule, weight = network.map_rule, strength(network, "weight")
    if rule.backbone or rule.top:
        best = "edge" if rule.top == 1 else f"{int(rule.top or BACKBONE_EDGES)} edges"
        text = f"each {noun}'s {best} of highest {strength(network, column)}"
        if rule.backbone:
            text = f"the backbone, {text}"
        if rule.backbone and network.measuring.is_browsing:
            text += " among those with at least half its mean browsing similarity"
    elif rule.underwood is not None:
        text = (
            f"Underwood's rule, each {noun}'s best edge and its r-th best if "
            f"{weight} ≥ (r − 1) × {rule.underwood:g}"
        )
    else:
        text = "every edge"
    floors = ((weight, rule.min_weight), ("lift", rule.min_lift))
    if limits := [f"{name} ≥ {floor:g}" for name, floor in floors if floor is not None]:
        text += f"{',' if rule.has_node_rule else ''} with {' and '.join(limits)}"
    return text + ("; of two directions, the stronger" if rule.one_way else "")


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")

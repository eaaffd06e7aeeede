"""What the page's controls can show: `--backbone --top N --rank-by X` for each N and X."""

from dataclasses import dataclass, fields, replace

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.graph.edges import Edges
from browsegraph.graph.network import Network
from browsegraph.graph.prune import BACKBONE_EDGES, prune
from browsegraph.graph.ranking import ranked
from browsegraph.graph.rules import Pruning
from browsegraph.measures.scores import Rows


@dataclass(frozen=True)
class Choice:
    """The edges of one ranking, and for each the smallest N that keeps it."""

    edges: Edges
    steps: Ints


def rankings_of(network: Network) -> list[str]:
    """The backbone's own ranking comes first."""
    if not network.measuring.is_browsing:
        return ["weight"]
    return ["lift", "weight", *(["lift_within"] * (network.scores.lift_within is not None))]


def choice_of(network: Network, ranking: str, most: int) -> Choice:
    """Pruned once and then ranked, since each pass over sparse scores computes them anew."""
    rule = Pruning(backbone=True, top=most, rank_by=ranking)
    threads = network.running.threads
    edges = prune(network.scores, network.measuring, rule, threads, ranks=False).edges
    edge, source, target = np.arange(len(edges)), edges.source, edges.target
    if not network.directed:  # either end may keep the edge
        edge, source, target = np.tile(edge, 2), np.r_[source, target], np.r_[target, source]
    order = np.argsort(source, kind="stable")
    bounds = np.searchsorted(source[order], np.arange(len(network.ids) + 1))
    rows = Rows(0, edges.columns[ranking][edge[order]], bounds, target[order])
    positions, rank = ranked(rows, rows.values, np.arange(len(order)))
    steps = np.full(len(edges), most)
    np.minimum.at(steps, edge[order[positions]], rank)
    return Choice(edges, steps)


def opening_of(network: Network, most: int) -> dict[str, object]:
    """Where the controls start, and whether they describe the map that the page opens with."""
    rule = network.map_rule
    top = int(rule.top or BACKBONE_EDGES)
    plain = replace(rule, top=None, rank_by=None) == Pruning(backbone=True)
    return {
        "top": min(top, most),
        "ranking": rule.rank_by or (rankings_of(network)[0] if rule.backbone else "weight"),
        "isBackbone": plain and min(top, len(network.ids) - 1) <= most,
        "flags": _flags(rule),
    }


def _flags(rule: Pruning) -> str:
    given = ((field.name.replace("_", "-"), getattr(rule, field.name)) for field in fields(rule))
    return " ".join(
        f"--{name}" if value is True else f"--{name} {value}"
        for name, value in given
        if value is not None and value is not False
    )

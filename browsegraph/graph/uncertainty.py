"""What the bootstrap's replicates say about each edge."""

from collections.abc import Sequence

import numpy as np

from browsegraph.core.arrays import Floats, ratio
from browsegraph.graph.edges import Edges
from browsegraph.graph.prune import prune, weights_of
from browsegraph.graph.rules import Pruning
from browsegraph.measures.options import Measuring
from browsegraph.measures.resampling import interval, stretched
from browsegraph.measures.scores import Scores


def with_uncertainty(
    edges: Edges, replicates: Sequence[Scores], measuring: Measuring, rule: Pruning
) -> Edges:
    """`rule` is the one whose stability is wanted."""
    weights, lifts = np.full((2, len(replicates) or 1, len(edges)), np.nan)
    kept, keys = np.zeros(len(edges)), edges.keys()
    for i, scores in enumerate(replicates):
        weights[i] = weights_of(scores.matrix()[edges.source, edges.target], measuring)
        if measuring.is_browsing and scores.prevalence is not None:
            weights[i, scores.prevalence[edges.source] == 0] = np.nan
            lifts[i] = ratio(weights[i], scores.prevalence[edges.target], np.nan)
        kept += np.isin(
            keys, prune(scores, measuring, rule, ranks=False).edges.keys(), assume_unique=True
        )
    columns: dict[str, Floats] = {"stability": ratio(kept, len(replicates), np.nan)}
    low, high = interval(weights)
    if not (measuring.kind.signed or measuring.kind.distance):
        high = np.minimum(stretched(edges.columns["weight"], low, high), 1.0)
    columns["weight_low"], columns["weight_high"] = low, high
    if measuring.is_browsing:
        low, high = interval(lifts)
        columns["lift_low"], columns["lift_high"] = low, stretched(edges.columns["lift"], low, high)
    return edges.adding(**columns)

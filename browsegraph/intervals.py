"""--bootstrap: each edge's 95% intervals, and how often the pruning keeps it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from browsegraph.core.arrays import Floats, ratio
from browsegraph.edges import Edges
from browsegraph.evidence.chance import LEVEL
from browsegraph.measures.scores import Scores, lift_of
from browsegraph.pruning import PruneOptions, prune

MOST_STRETCH = 10


def with_uncertainty(edges: Edges, scores: Scores, rule: PruneOptions) -> Edges:
    """Add intervals, if the scores were resampled, and the edges' stability under `rule`."""
    if scores.part_of:  # whether an edge is kept depends on the nodes outside the focus too
        whole, kept = scores.part_of
        in_whole = Edges(kept[edges.source], kept[edges.target], edges.columns)
        return replace(edges, columns=with_uncertainty(in_whole, whole, rule).columns)
    if scores.replicates is None:
        return edges
    resamples = scores.replicates()
    measure = scores.measure

    weights, lifts = np.full((2, len(resamples) or 1, len(edges)), np.nan)
    for number, resample in enumerate(resamples):
        weights[number] = measure.weights(resample.matrix()[edges.source, edges.target])
        if measure.has_lift:
            weights[number, resample.shares[edges.source] == 0] = np.nan
            lifts[number] = lift_of(weights[number], resample.shares[edges.target])

    is_positive = not (measure.negative_apart or measure.distance)
    low, high = _interval(edges.columns["weight"], weights, scores.resampled, is_positive)
    if is_positive or scores.resampled:  # the ends were moved out, perhaps past what can be
        # Weights stay under 1 unless the data has negative values, and so no prevalence.
        largest = measure.bounds[1] if scores.prevalence is None else 1.0
        low, high = np.maximum(low, -largest), np.minimum(high, largest)
    columns = {"weight_low": low, "weight_high": high}
    if measure.has_lift:
        low, high = _interval(edges.columns["lift"], lifts, scores.resampled, is_positive)
        columns |= {"lift_low": low, "lift_high": high}
    return edges.adding(**columns, stability=_stability(edges, scores, resamples, rule))


def _stability(
    edges: Edges, scores: Scores, resamples: Sequence[Scores], rule: PruneOptions
) -> Floats:
    """The share of the resamples in which the rule keeps each edge."""
    times_kept = np.zeros(len(edges))
    for resample in resamples:
        # Thresholds go by the real q.
        pairs = scores.pairs | resample.pairs
        resample = replace(resample, pairs=pairs, hardly_there=scores.hardly_there)
        kept = prune(resample, rule, with_ranks=False).edges
        times_kept += np.isin(edges.keys(), kept.keys(), assume_unique=True)
    stability = ratio(times_kept, len(resamples), np.nan)
    if "p_contrast" in edges.columns:  # a pair that differs is drawn whatever the rule
        stability[edges.columns["p_contrast"] <= LEVEL] = np.nan
    return stability


def _interval(
    estimate: Floats, resampled: Floats, units: int, is_positive: bool
) -> tuple[Floats, Floats]:
    """`resampled` is resamples × edges. `units` counts the works drawn, or is 0 for documents."""
    low, high = percentiles(resampled)
    if units:
        low = _widened(estimate, low, units, on_log_scale=is_positive)
        high = _widened(estimate, high, units, on_log_scale=is_positive)
    return low, _stretched(estimate, low, high) if is_positive else high


def percentiles(replicates: Floats) -> tuple[Floats, Floats]:
    """95% percentile intervals down the first axis, leaving out undefined replicates.

    The p-th quantile is taken at rank p·(n + 1), which is unbiased in coverage for few replicates.
    """
    ordered = np.sort(replicates, axis=0)  # NaN sorts last
    count = np.count_nonzero(~np.isnan(ordered), axis=0)
    last = np.maximum(count - 1, 0)
    place = np.clip(np.multiply.outer([0.025, 0.975], count + 1) - 1, 0, last)
    floor = place.astype(np.int64)
    below = np.take_along_axis(ordered, floor, axis=0)
    above = np.take_along_axis(ordered, np.minimum(floor + 1, last), axis=0)
    low, high = below + (above - below) * (place - floor)
    return low, high


def _stretched(estimate: Floats, low: Floats, high: Floats) -> Floats:
    """The upper end, at least as many times the estimate as the estimate is times the lower end.

    A few documents carry most of an edge. A corpus that happens to lack them has no resample
    that shows them, so percentile intervals miss mostly by ending too low.
    """
    factor = np.where(low > 0, np.minimum(ratio(estimate, low), MOST_STRETCH), 1.0)
    return np.maximum(high, estimate * factor)


def _widened(estimate: Floats, end: Floats, units: int, on_log_scale: bool) -> Floats:
    """A few works show too little of their own spread, so an end moves out as Student's t does."""
    from scipy.special import stdtrit

    # Half of the works, in effect: they are never equal in what they add to an edge.
    factor = float(stdtrit(units / 2, 0.975)) / 1.96 * (units / (units - 1)) ** 0.5
    if on_log_scale:
        return np.asarray(estimate * ratio(end, estimate, 1.0) ** factor)
    return np.asarray(estimate + (end - estimate) * factor)

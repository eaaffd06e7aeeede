"""What a measure hands on: a score for each pair of nodes, a batch of source nodes at a time.

A source's best targets are chosen on values rounded to 12 digits, with ties to the earlier node.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, slices
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import Measure

VALUES_PER_BATCH = 250_000
# A node is hardly there under this share of its prevalence in the whole corpus, or on the other
# side of --contrast.
RARE = 0.25
SLACK = 2e-11  # two values that round alike differ by less than this share


@dataclass(frozen=True)
class Scores:
    """The row is the source and the column the target. NaN means undefined.

    The callables are partials of plain functions, so that scores can be pickled.
    """

    measure: Measure
    count: int  # the number of nodes
    rows: Callable[[slice], ScoreRows]
    batches: Sequence[slice]
    prevalence: Floats | None = None
    stay: Floats | None = None  # each node's score with itself
    # Further nodes × nodes values, each under the name of the edge column that it becomes.
    pairs: dict[str, Floats] = field(default_factory=dict)
    # This gives the whole matrix, where `rows` leaves out pairs whose score is not 0.
    complete: Callable[[], Floats] | None = None
    # This is quicker than `rows`, but is sure to hold only so many of each source's best targets.
    best_rows: Callable[[slice, int], ScoreRows] | None = None
    hardly_there: Mask | None = None  # the nodes that these documents have too little of to map
    ids: Sequence[str] = ()
    documents: int = 0
    replicates: Callable[[], Sequence["Scores"]] | None = None  # one for each bootstrap resample
    resampled: int = 0  # the bootstrap drew from this many works; 0 means single documents
    part_of: "tuple[Scores, Ints] | None" = None  # the graph that --focus cut these nodes from

    @staticmethod
    def of_matrix(measure: Measure, matrix: Floats) -> "Scores":
        count = len(matrix)
        batches = slices(count, VALUES_PER_BATCH // count)
        return Scores(measure, count, partial(_rows_of, matrix), batches)

    def matrix(self) -> Floats:
        if self.complete:
            return self.complete()
        return np.vstack([self.rows(nodes).filled(self.count) for nodes in self.batches])

    def among(self, kept: Ints) -> "Scores":
        """The scores of these nodes alone, with every value as it was but with no resamples."""
        values = values_at(self, np.repeat(kept, len(kept)), np.tile(kept, len(kept)))
        return replace(
            Scores.of_matrix(self.measure, values.reshape(len(kept), -1)),
            prevalence=None if self.prevalence is None else self.prevalence[kept],
            stay=None if self.stay is None else self.stay[kept],
            pairs={name: matrix[np.ix_(kept, kept)] for name, matrix in self.pairs.items()},
            hardly_there=None if self.hardly_there is None else self.hardly_there[kept],
            ids=[self.ids[node] for node in kept.tolist()] if self.ids else [],
            documents=self.documents,
        )

    @property
    def shares(self) -> Floats:
        """The prevalence, which a measure with a lift always has."""
        assert self.prevalence is not None
        return self.prevalence


def lift_of(weights: Floats, target_shares: Floats) -> Floats:
    """P(j | i) / prevalence(j); undefined for an unused topic."""
    return ratio(weights, target_shares, np.nan)


def _rows_of(matrix: Floats, nodes: slice) -> ScoreRows:
    return ScoreRows.dense(nodes.start, matrix[nodes])


def found_in(keys: Ints, values: Floats, wanted: Ints, otherwise: float) -> Floats:
    """The value of each wanted key. The keys are distinct, in any order."""
    if not len(keys):
        return np.full(len(wanted), otherwise)
    order = np.argsort(keys)
    place = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[place] == wanted, values[place], otherwise)


def values_at(scores: Scores, source: Ints, target: Ints) -> Floats:
    """The score of each of these pairs."""
    # A pair that sparse rows leave out scores 0, unless the measure says it does not.
    left_out = np.nan if scores.complete else 0.0
    values = np.full(len(source), left_out)
    for nodes in scores.batches:
        here = np.flatnonzero((source >= nodes.start) & (source < nodes.stop))
        if not len(here):
            continue
        rows = scores.rows(nodes)
        row = source[here].astype(np.int64) - nodes.start
        if rows.targets is None:
            values[here] = rows.values[row, target[here]]
        else:
            keys = rows.spread(np.arange(len(rows.lengths))) * scores.count + rows.targets
            wanted = row * scores.count + target[here]
            values[here] = found_in(keys, rows.values, wanted, otherwise=left_out)
    return values


def rounded(values: Floats) -> Floats:
    """The values to 12 significant digits, so that the order of a sum cannot decide a tie."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (11 - np.floor(np.log10(np.abs(values))))
        result = np.rint(values * scale) / scale
    return np.where(np.isfinite(result), result, values)


def just_below(values: Floats) -> Floats:
    """For each value, a bound under which nothing can round to the same."""
    return values - SLACK * np.abs(values)


def at_least(values: Floats, floor: Floats | float) -> Mask:
    """values ≥ floor, forgiving the last digits: 0.35 may have been summed to 0.34999…"""
    return values >= floor - 5e-13 * np.abs(floor)


def ranked(rows: ScoreRows, keys: Floats, positions: Ints) -> tuple[Ints, Ints]:
    """The positions by row and then best first, and the rank of each in its row, from 1."""
    row, target = rows.row_of(positions), rows.target_of(positions)
    levels, level = np.unique(-rounded(keys.ravel()[positions]), return_inverse=True)
    # One integer that sorts by all three is several times faster than lexsort.
    sizes = (len(rows.lengths), len(levels), int(target.max(initial=0)) + 1)
    if 0 < math.prod(sizes) < 2**63:
        order = np.argsort(np.ravel_multi_index((row, level, target), sizes))
    else:
        order = np.lexsort((target, level, row))
    counts = np.bincount(row, minlength=len(rows.lengths))
    starts = np.cumsum(counts) - counts
    rank = np.arange(1, len(row) + 1) - np.repeat(starts, counts)
    return positions[order], rank


def contenders(rows: ScoreRows, keys: Floats, count: int) -> Mask | None:
    """A few positions of each row, which include its `count` best; None if the rows are short.

    Sorting whole rows would take most of the time. If each row is cut into parts, nothing below
    the count-th largest of their maxima can be among the best.
    """
    parts = 2 * count
    if 4 * parts >= rows.lengths.max(initial=0):
        return None
    cuts = rows.bounds[:-1, None] + rows.lengths[:, None].astype(int) * np.arange(parts) // parts
    maxima = np.maximum.reduceat(keys.ravel(), np.minimum(cuts.ravel(), keys.size - 1))
    floor = np.partition(maxima.reshape(-1, parts), count, axis=1)[:, count]
    floor[rows.lengths < parts] = -np.inf
    return keys >= rows.spread(just_below(floor))


def shortlisted(rows: ScoreRows, count: int) -> ScoreRows:
    """The rows with only a few of their values, which include the `count` largest of each."""
    likely = contenders(rows, rows.values, count)
    return rows if likely is None else rows.only(np.flatnonzero(likely))


def best(rows: ScoreRows, keys: Floats, allowed: Mask, count: int) -> tuple[Ints, Ints]:
    """What `ranked` gives for the `count` best allowed positions of each row."""
    likely = contenders(rows, np.where(allowed, keys, -np.inf), count)
    candidates = allowed if likely is None else allowed & likely
    positions, rank = ranked(rows, keys, np.flatnonzero(candidates))
    return positions[rank <= count], rank[rank <= count]


def best_unranked(rows: ScoreRows, keys: Floats, count: int) -> Ints:
    """The positions of each row's `count` best positive keys, ascending.

    `best` would give the same ones, but this is quicker where `count` is in the hundreds.
    """
    flat = keys.ravel()
    floor = np.zeros(len(rows.lengths))
    for row, (start, stop) in enumerate(pairwise(rows.bounds.tolist())):
        if stop - start > count:
            floor[row] = np.partition(flat[start:stop], -count)[-count]
    candidates = np.flatnonzero(keys > rows.spread(just_below(floor)))
    row_of_each = rows.row_of(candidates)
    is_kept = just_below(flat[candidates]) > floor[row_of_each]
    # The rest may tie for the last places, and only they need sorting.
    places_left = count - np.bincount(row_of_each[is_kept], minlength=len(floor))
    tied, rank = ranked(rows, keys, candidates[~is_kept])
    winners = tied[rank <= places_left[rows.row_of(tied)]]
    is_kept[np.searchsorted(candidates, winners)] = True
    return candidates[is_kept]


def ranks_of(rows: ScoreRows, keys: Floats, allowed: Mask, wanted: Ints) -> Ints:
    """The rank of each wanted position among the allowed ones of its row."""
    lowest = np.full(len(rows.lengths), np.finfo(float).max)
    np.minimum.at(lowest, rows.row_of(wanted), keys.ravel()[wanted])
    rivals = np.flatnonzero(allowed & (keys >= rows.spread(just_below(lowest))))
    positions, rank = ranked(rows, keys, rivals)
    by_position = np.empty(keys.size, np.int64)
    by_position[positions] = rank
    return by_position[wanted]

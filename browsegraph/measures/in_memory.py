"""Scores from a matrix in memory: sparse data, documents as nodes, ranks and whitening.

They are worked out for a batch of source nodes at a time, as pruning asks for them.
"""

from functools import partial

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Floats, Ints, Matrix, column_sums, is_sparse, ratio, scale_rows
from browsegraph.core.workers import RunOptions
from browsegraph.measures.matrix import Columns, Pairs, ScoreRows, SparseColumns, SparsePairs
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import VALUES_PER_BATCH, Scores
from browsegraph.measures.sums import Documents, check_finite, check_mass, check_squarable

SCREEN_FROM_NODES = 2000
NEGLIGIBLE = 2.0**-50  # dropped when screening, since products that underflow are slow


def sparse_obstacle(measuring: MeasureOptions, negative_edges: bool, has_negatives: bool) -> str:
    """Why scoring only the pairs that meet would be wrong, or "" if it is right."""
    kind, name = measuring.kind, measuring.measure
    if not kind.sparse:
        return f"--measure {name} has no sparse form"
    if measuring.presence is not None and measuring.presence < 0:
        return "a negative --presence makes every unlisted pair present"
    if kind.negative_apart and not measuring.co_rated:
        if negative_edges:
            return f"--negative with {name} gives an edge to every pair that never meets"
        if has_negatives and kind.co_rated:
            return f"with negative values, {name} can link pairs that never meet"
    return ""


def frequent_nodes(documents: Documents, measuring: MeasureOptions) -> Ints | None:
    """Check that presence means something here, and give the nodes that --min-count keeps."""
    if not measuring.uses_presence:
        return None
    values, form = documents.values, "rated" if measuring.counts_listed_zeros else "present"
    present = Columns(values, measuring.presence).form(form)
    if measuring.nodes == "documents":
        present = present.T
    seen = column_sums(present)
    if not (is_sparse(values) and (measuring.presence or 0) < 0):
        measuring.check_presence(seen, int(np.count_nonzero(arrays.row_sums(present))))
    return measuring.frequent(seen)


def in_memory_scores(
    documents: Documents,
    measuring: MeasureOptions,
    running: RunOptions,
    *,
    kept: Ints | None = None,
    stay_sparse: bool = False,
    has_negatives: bool = False,
) -> Scores:
    if not has_negatives:
        check_mass(documents.mass)
    with np.errstate(all="ignore"):
        values, mass = _node_vectors(documents, measuring)
    prevalence = ratio(mass, mass.sum())
    if kept is not None:
        values, mass, prevalence = values[:, kept], mass[kept], prevalence[kept]
    kind, count, complete, best_rows = measuring.kind, values.shape[1], None, None
    columns: Columns
    if stay_sparse:
        columns = SparseColumns(values, measuring.presence)
        batches = columns.batches()
        if kind.negative_apart:
            complete = partial(_complete, documents, measuring, running.local(), kept)
    else:
        columns = _dense_columns(values, measuring, running)
        # BLAS needs a few dozen rows at a time to reach full speed.
        batches = arrays.slices(count, max(VALUES_PER_BATCH // count, min(32, 4_000_000 // count)))
    if measuring.statistic.squares:
        check_squarable(column_sums(abs(columns.values)))
    with np.errstate(all="ignore"):
        squares = columns.sums("values", squared=True)
    check_finite(squares, times=4.0 * columns.count**2)
    if kind.on_shares:
        # Dividing the sources by s once saves dividing every one of the far more products.
        per_mass = ratio(arrays.stored(columns.values), columns.spread(mass))
        columns.forms["per mass"] = arrays.with_data(columns.values, per_mass)
    rows = partial(_rows, columns, measuring)
    rows(slice(0, 0))  # makes each form once, before the threads share them
    can_screen = not (stay_sparse or has_negatives or measuring.shrink)
    if kind.target_factors and can_screen and count >= SCREEN_FROM_NODES:
        targets = columns.values * kind.target_factors(squares)
        best_rows = partial(_screened_rows, columns, measuring, _single(targets, targets.max()))
    stay = kind.formula({"xy": squares, "mass": mass}) if kind.has_lift else None
    shares = None if has_negatives else prevalence
    return Scores(kind, count, rows, batches, shares, stay, complete=complete, best_rows=best_rows)


def _complete(
    documents: Documents, measuring: MeasureOptions, running: RunOptions, kept: Ints | None
) -> Floats:
    return in_memory_scores(documents, measuring, running, kept=kept).matrix()


def _node_vectors(documents: Documents, measuring: MeasureOptions) -> tuple[Matrix, Floats]:
    """The observations × nodes matrix that the measure compares, and each node's mass."""
    if measuring.nodes == "topics":
        values = documents.for_browsing if measuring.kind.on_shares else documents.values
        return values, documents.mass
    mass = np.where(documents.lengths != 0, documents.weights, 0.0)
    if not measuring.kind.on_shares:
        return arrays.transposed(documents.values), mass
    # With these columns, x·y / w[d] = Σ_k θ[d,k] w[e] θ[e,k] / s[k].
    weighted = scale_rows(documents.values, ratio(documents.weights, documents.lengths))
    return scale_rows(arrays.transposed(weighted), ratio(1, np.sqrt(documents.mass))), mass


def _dense_columns(values: Matrix, measuring: MeasureOptions, running: RunOptions) -> Columns:
    advice = f"--measure {measuring.measure} needs the whole matrix here. Use browsing or cosine"
    running.limits.check("held-values", values.shape[0] * values.shape[1], advice)
    listed = None
    if is_sparse(values):
        listed = arrays.with_data(values, np.ones(values.nnz, bool)).toarray()
    columns = Columns(arrays.dense(values), measuring.presence, listed)
    if not measuring.kind.transform or measuring.co_rated:
        return columns
    # --shrink counts the values that were present before they became ranks.
    rated = columns.mask(rated=True) if measuring.shrink else None
    return Columns(measuring.kind.transform(columns.values, running.threads), None, rated)


def _rows(
    columns: Columns, measuring: MeasureOptions, nodes: slice, targets: Ints | None = None
) -> ScoreRows:
    pairs = (SparsePairs if is_sparse(columns.values) else Pairs)(columns, nodes, targets)
    if measuring.kind.on_shares:
        return pairs.rows(pairs.product("per mass", "values"))
    with np.errstate(all="ignore"):
        return pairs.rows(measuring.score(measuring.statistic.take(pairs)))


def _screened_rows(
    columns: Columns, measuring: MeasureOptions, rough_targets: Floats, nodes: slice, count: int
) -> ScoreRows:
    """Exact scores for the few targets that, in single precision, may be among the `count` best.

    No value is negative, so nothing cancels. With each side scaled to at most 1, a sum of n
    products is then off by at most (n + 2) · 2⁻²⁴ of itself to first order, in whatever order it
    is taken, and by 2n · NEGLIGIBLE for what is dropped.
    """
    (n, size), parts, sources = columns.values.shape, 4 * count, columns.values[:, nodes]
    if parts * sources.shape[1] > size:
        return _rows(columns, measuring, nodes)
    largest = sources.max(axis=0)
    rough = _single(sources, largest).T @ rough_targets
    # Nothing below the count-th largest of the parts' maxima can be among the best.
    maxima = np.maximum.reduceat(rough, np.arange(parts) * size // parts, axis=1)
    floor = np.partition(maxima, -count, axis=1)[:, -count]
    # Both the floor and a rival may be off. Twice that covers the higher orders and ties.
    floor = floor * (1 - 4 * (n + 2) * 2.0**-24) - 8 * n * NEGLIGIBLE
    floor[largest == 0] = np.inf
    found = np.flatnonzero((rough >= floor[:, None]).any(axis=0))
    return _rows(columns, measuring, nodes, found if len(found) < size // 2 else None)


def _single(values: Floats, largest: Floats) -> Floats:
    scaled = ratio(values, largest)
    return np.where(scaled < NEGLIGIBLE, 0, scaled).astype(np.float32, order="C")

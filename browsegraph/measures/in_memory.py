"""Scores from a matrix held in memory: sparse data, documents as nodes, ranks and whitening.

They are worked out a run of source nodes at a time, as pruning asks for them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from browsegraph.core.arrays import (
    Floats,
    Ints,
    Matrix,
    column_sums,
    dense,
    is_sparse,
    ratio,
    row_sums,
    scale_rows,
    slices,
    transposed,
    with_data,
)
from browsegraph.core.workers import RunOptions
from browsegraph.measures.matrix import (
    FROM_NODES,
    ChosenPairs,
    Columns,
    ScoreRows,
    Screen,
    SparseColumns,
)
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import VALUES_PER_RUN, Scores
from browsegraph.measures.streamed import Documents, check_finite, check_mass, check_squarable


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
    values = documents.values
    present = _columns(values, measuring).form(
        "rated" if measuring.counts_listed_zeros else "present"
    )
    if measuring.nodes == "documents":
        present = present.T
    seen = column_sums(present)
    if not (is_sparse(values) and (measuring.presence or 0) < 0):
        measuring.check_presence(seen, int(np.count_nonzero(row_sums(present))))
    return measuring.frequent(seen)


def held_scores(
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
    count = values.shape[1]
    if stay_sparse:
        columns: Columns = SparseColumns(values, measuring.presence)
    else:
        columns = _dense_columns(values, measuring, running)
    kind = measuring.kind
    if measuring.statistic.squares:
        check_squarable(column_sums(abs(columns.values)))
    with np.errstate(all="ignore"):
        squares = columns.sums("values", squared=True)
    check_finite(squares, times=4.0 * columns.count**2)
    if kind.on_shares:
        # Dividing the sources by s once saves dividing every one of the far more products.
        columns.add_form("per mass", _per_mass(columns.values, mass))
    rows = partial(_rows, columns, measuring)
    rows(slice(0, 0))  # makes each form once, before the threads share them
    best_rows = None
    if (
        kind.target_factors
        and count >= FROM_NODES
        and not (stay_sparse or has_negatives or measuring.shrink)
    ):
        screen = Screen(columns.values, kind.target_factors(squares))
        best_rows = partial(_best_rows, screen, rows)
    complete = None
    if isinstance(columns, SparseColumns):
        runs = columns.runs()
        if measuring.kind.negative_apart:
            complete = partial(_complete, documents, measuring, running.local(), kept)
    else:
        # BLAS needs a few dozen rows at a time to reach full speed.
        runs = slices(count, max(VALUES_PER_RUN // count, min(32, 4_000_000 // count)))
    stay = kind.formula({"xy": squares, "mass": mass}) if kind.has_lift else None
    shares = None if has_negatives else prevalence
    return Scores(kind, count, rows, runs, shares, stay, complete=complete, best_rows=best_rows)


def _per_mass(values: Matrix, mass: Floats) -> Matrix:
    if is_sparse(values):
        return with_data(values, ratio(values.data, mass.take(values.indices)))
    return ratio(values, mass)


def _complete(
    documents: Documents, measuring: MeasureOptions, running: RunOptions, kept: Ints | None
) -> Floats:
    return held_scores(documents, measuring, running, kept=kept).matrix()


def _node_vectors(documents: Documents, measuring: MeasureOptions) -> tuple[Matrix, Floats]:
    """The observations × nodes matrix that the measure compares, and each node's mass."""
    if measuring.nodes == "topics":
        values = documents.for_browsing if measuring.kind.on_shares else documents.values
        return values, documents.mass
    mass = np.where(documents.lengths != 0, documents.weights, 0.0)
    if not measuring.kind.on_shares:
        return transposed(documents.values), mass
    # With these columns, x·y / w[d] = Σ_k θ[d,k] w[e] θ[e,k] / s[k].
    weighted = scale_rows(documents.values, ratio(documents.weights, documents.lengths))
    return scale_rows(transposed(weighted), ratio(1, np.sqrt(documents.mass))), mass


def _columns(values: Matrix, measuring: MeasureOptions) -> Columns:
    return (SparseColumns if is_sparse(values) else Columns)(values, measuring.presence)


def _dense_columns(values: Matrix, measuring: MeasureOptions, running: RunOptions) -> Columns:
    running.limits.check(
        "held-values",
        values.shape[0] * values.shape[1],
        f"--measure {measuring.measure} needs the whole matrix here. Use browsing or cosine",
    )
    listed = None
    if is_sparse(values):
        listed = with_data(values, np.ones(values.nnz, bool)).toarray()
    values = dense(values)
    if measuring.kind.transform and not measuring.co_rated:
        original = Columns(values, measuring.presence, listed)
        values = measuring.kind.transform(values, running.threads)
        # --shrink counts the values that were present before they became ranks.
        return Columns(values, None, original.mask(rated=True) if measuring.shrink else None)
    return Columns(values, measuring.presence, listed)


def _rows(
    columns: Columns,
    measuring: MeasureOptions,
    nodes: slice,
    targets: Ints | None = None,
) -> ScoreRows:
    pairs = columns.pairs(nodes) if targets is None else ChosenPairs(columns, nodes, targets)
    if measuring.kind.on_shares:
        return pairs.rows(pairs.product("per mass", "values"))
    with np.errstate(all="ignore"):
        sums = measuring.statistic.take(pairs)
    return pairs.rows(measuring.score(sums))


def _best_rows(
    screen: Screen, rows: Callable[[slice, Ints | None], ScoreRows], nodes: slice, count: int
) -> ScoreRows:
    return rows(nodes, screen.contenders(nodes, count))

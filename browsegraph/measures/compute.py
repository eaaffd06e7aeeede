"""From documents to scores: by running sums where a measure allows it, or else in memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import (
    Floats,
    Ints,
    Mask,
    Matrix,
    column_sums,
    is_sparse,
    ratio,
    scale_rows,
)
from browsegraph.core.errors import InputError
from browsegraph.core.workers import RunOptions
from browsegraph.measures.matrix import Columns, Pairs, ScoreRows, SparseColumns, SparsePairs
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import VALUES_PER_BATCH, Scores, shortlisted
from browsegraph.measures.statistics import PRESENCE, Arrays, add

SMALLEST_TO_SQUARE = 3e-145
OUT_OF_RANGE = "The values are too large or too small to multiply. Rescale them."


@dataclass(frozen=True)
class Documents:
    """What a measure needs to know about some documents."""

    values: Matrix
    lengths: Floats  # the row sums
    weights: Floats
    listed: Mask | None = None  # the cells that a long file lists, zeros included

    def take(self, rows: Ints) -> "Documents":
        listed = None if self.listed is None else self.listed[rows]
        return Documents(self.values[rows], self.lengths[rows], self.weights[rows], listed)

    @property
    def mass(self) -> Floats:
        """s[i] = Σ_d w[d] θ[d,i]."""
        with np.errstate(all="ignore"):
            mass: Floats = ratio(self.weights, self.lengths) @ self.values
        return mass

    @property
    def weighted_shares(self) -> Matrix:
        """w·θ: each document scaled to sum to its weight."""
        return scale_rows(self.values, ratio(self.weights, self.lengths))

    @property
    def for_browsing(self) -> Matrix:
        """√w·θ, whose product with itself is G."""
        return scale_rows(self.values, ratio(np.sqrt(self.weights), self.lengths))


# --- By running sums.


@dataclass(frozen=True)
class Sums:
    """All that the scores need to know of some documents."""

    pairs: Arrays  # the measure's own statistic, which has its own rule for merging
    margins: Arrays  # sums for each node or over all of them, which simply add up
    periods: Arrays  # the mass of each --within group
    period_sizes: Arrays  # each such mass summed over all topics, whichever are taken later

    def merge(self, other: "Sums", measuring: MeasureOptions) -> "Sums":
        with np.errstate(all="ignore"):
            return Sums(
                measuring.statistic.merge(self.pairs, other.pairs),
                add(self.margins, other.margins),
                add(self.periods, other.periods),
                add(self.period_sizes, other.period_sizes),
            )

    def take(self, topics: Ints) -> "Sums":
        """The sums for these topics, in this order."""

        def reordered(values: Floats) -> Floats:
            for axis, length in enumerate(values.shape):
                is_broadcast = length <= 1 and values.ndim > 1
                if not is_broadcast:
                    values = values.take(topics, axis)
            return values

        def taken(sums: Arrays) -> Arrays:
            return {name: reordered(values) for name, values in sums.items()}

        return Sums(
            taken(self.pairs), taken(self.margins), taken(self.periods), taken(self.period_sizes)
        )


def sums_of(
    documents: Documents, measuring: MeasureOptions, periods: list[str], period_of: Ints
) -> Sums:
    """Reduce one dense block. `period_of` places each document among the --within `periods`."""
    topics = documents.values.shape[1]
    with np.errstate(all="ignore"):
        raw = Columns(documents.values, measuring.presence, documents.listed)
        columns = Columns(documents.for_browsing) if measuring.kind.on_shares else raw
        pair_sums = measuring.statistic.take(Pairs(columns, slice(0, topics)))

        mass = documents.mass
        margins = {"mass": mass, "all mass": np.array(mass.sum())}
        if measuring.statistic.squares:
            margins["size"] = column_sums(abs(documents.values))
        if measuring.uses_presence:
            present = raw.mask(rated=measuring.counts_listed_zeros)
            if measuring.kind.statistic == PRESENCE:  # it has counted them already
                margins["seen"] = pair_sums["y"].ravel()
            else:
                margins["seen"] = present.sum(axis=0, dtype=float)
            margins["occupied"] = np.array(float(present.any(axis=1).sum()))

    masses: Arrays = {}
    if periods:
        table = np.zeros((len(periods), topics))
        np.add.at(table, period_of, documents.weighted_shares)
        masses = dict(zip(periods, table, strict=True))
    sizes = {period: np.array(period_mass.sum()) for period, period_mass in masses.items()}
    return Sums(pair_sums, margins, masses, sizes)


def check_squarable(sizes: Floats) -> None:
    """`sizes` holds the sum of each node's absolute values."""
    if ((sizes > 0) & (sizes < SMALLEST_TO_SQUARE)).any():
        raise InputError(
            "All the values of some node are under 3e-145, too small for this measure to square. "
            "Rescale them, or set them to 0."
        )


def check_finite(*sums: Floats, times: float = 1) -> None:
    """`times` leaves room for the formula's own steps."""
    with np.errstate(all="ignore"):
        if not all(np.isfinite(values * times).all() for values in sums):
            raise InputError(OUT_OF_RANGE)


def check_mass(mass: Floats) -> None:
    if not (mass.sum() == 0 or 1e-290 < mass.sum() < np.inf):
        raise InputError(OUT_OF_RANGE)


def scores_of(sums: Sums, measuring: MeasureOptions, has_negatives: bool) -> Scores:
    observations = float(np.max(sums.pairs.get("n", 1)))
    check_finite(*sums.pairs.values(), times=2 * observations)
    if measuring.statistic.squares:
        check_squarable(sums.margins["size"])
    mass = sums.margins["mass"]
    if not has_negatives:
        check_mass(mass)
    matrix = measuring.score(sums.pairs | {"mass": mass[:, None]})
    if not measuring.kind.directed:
        matrix = mirrored(matrix)
    prevalence = None if has_negatives else ratio(mass, sums.margins["all mass"])
    return replace(
        Scores.of_matrix(measuring.kind, matrix),
        prevalence=prevalence,
        stay=matrix.diagonal() if measuring.kind.has_lift else None,
        pairs={"lift_within": _lift_within(sums)} if sums.periods else {},
    )


def mirrored(matrix: Floats) -> Floats:
    """The matrix made exactly symmetric, since its two halves can differ in the last digit."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)


def _lift_within(sums: Sums) -> Floats:
    """G[i,j] / Σ_g n_g·m[g,i]·m[g,j], where n_g·m[g] is the group's mass."""
    names = sorted(sums.periods)
    masses = np.array([sums.periods[name] for name in names])
    sizes = np.array([sums.period_sizes[name] for name in names])
    return ratio(sums.pairs["xy"], masses.T @ ratio(masses, sizes[:, None]), np.nan)


# --- With the whole matrix in memory.

SCREEN_FROM_NODES = 2000
NEGLIGIBLE = 2.0**-50  # screening drops smaller values, since products that underflow are slow


def sparse_obstacle(measuring: MeasureOptions, negative_edges: bool, has_negatives: bool) -> str:
    """Why scoring only the pairs that meet would be wrong, or "" if it is right."""
    kind = measuring.kind
    name = measuring.measure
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
    form = "rated" if measuring.counts_listed_zeros else "present"
    present = Columns(documents.values, measuring.presence).form(form)
    if measuring.nodes == "documents":
        present = present.T
    seen = column_sums(present)
    # Under a negative --presence, the cells that a sparse matrix leaves out are present too.
    is_undercounted = is_sparse(documents.values) and (measuring.presence or 0) < 0
    if not is_undercounted:
        measuring.check_presence(seen, occupied=int(np.count_nonzero(arrays.row_sums(present))))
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
    """The scores of the `kept` nodes, of which no row is computed until it is asked for."""
    kind = measuring.kind
    if not has_negatives:
        check_mass(documents.mass)
    with np.errstate(all="ignore"):
        values, mass = _node_vectors(documents, measuring)
    prevalence = ratio(mass, mass.sum())
    if kept is not None:
        values = values[:, kept]
        mass, prevalence = mass[kept], prevalence[kept]
    count = values.shape[1]

    columns: Columns
    complete = None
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
    rows(slice(0, 0))  # this makes each form once, before the threads share them

    best_rows = None
    can_screen = not (stay_sparse or has_negatives or measuring.shrink)
    if kind.target_factors and can_screen and count >= SCREEN_FROM_NODES:
        targets = columns.values * kind.target_factors(squares)
        rough_targets = _in_single_precision(targets, targets.max())
        best_rows = partial(_screened_rows, columns, measuring, rough_targets)
    elif kind.on_shares and isinstance(columns, SparseColumns):
        best_rows = partial(_shortlisted_rows, columns)
    return Scores(
        kind,
        count,
        rows,
        batches,
        prevalence=None if has_negatives else prevalence,
        stay=kind.formula({"xy": squares, "mass": mass}) if kind.has_lift else None,
        complete=complete,
        best_rows=best_rows,
    )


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
    by_topic = arrays.transposed(documents.weighted_shares)
    return scale_rows(by_topic, ratio(1, np.sqrt(documents.mass))), mass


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
    return Columns(measuring.kind.transform(columns.values, running.threads), listed=rated)


def _rows(
    columns: Columns, measuring: MeasureOptions, nodes: slice, targets: Ints | None = None
) -> ScoreRows:
    pairs_class = SparsePairs if is_sparse(columns.values) else Pairs
    pairs = pairs_class(columns, nodes, targets)
    if measuring.kind.on_shares:
        return pairs.rows(pairs.product("per mass", "values"))
    with np.errstate(all="ignore"):
        return pairs.rows(measuring.score(measuring.statistic.take(pairs)))


def _shortlisted_rows(columns: SparseColumns, nodes: slice, count: int) -> ScoreRows:
    """Sparse browsing scores for the few targets that may be among each source's `count` best."""
    product = columns.by_node("per mass")[nodes] @ columns.popular_first()
    rows = shortlisted(ScoreRows(nodes.start, product.data, product.indptr, product.indices), count)
    return replace(rows, targets=columns.by_popularity[rows.targets])


def _screened_rows(
    columns: Columns, measuring: MeasureOptions, rough_targets: Floats, nodes: slice, count: int
) -> ScoreRows:
    """Exact scores for the few targets that, in single precision, may be among the `count` best.

    No value is negative, so nothing cancels. With each side scaled to at most 1, a sum of n
    products is then off by at most (n + 2) · 2⁻²⁴ of itself to first order, in whatever order it
    is taken, and by 2n · NEGLIGIBLE for what is dropped.
    """
    n, all_targets = columns.values.shape
    sources = columns.values[:, nodes]
    parts = 4 * count
    if parts * sources.shape[1] > all_targets:  # together these sources would want most targets
        return _rows(columns, measuring, nodes)
    largest = sources.max(axis=0)
    rough = _in_single_precision(sources, largest).T @ rough_targets
    # Nothing below the count-th largest of the parts' maxima can be among the best.
    maxima = np.maximum.reduceat(rough, np.arange(parts) * all_targets // parts, axis=1)
    floor = np.partition(maxima, -count, axis=1)[:, -count]
    # Both the floor and a rival may be off. Twice that covers the higher orders and ties.
    floor = floor * (1 - 4 * (n + 2) * 2.0**-24) - 8 * n * NEGLIGIBLE
    floor[largest == 0] = np.inf
    targets = np.flatnonzero((rough >= floor[:, None]).any(axis=0))
    return _rows(columns, measuring, nodes, targets if len(targets) < all_targets // 2 else None)


def _in_single_precision(values: Floats, largest: Floats) -> Floats:
    """The values as shares of `largest`, with the negligible ones dropped."""
    scaled = ratio(values, largest)
    return np.where(scaled < NEGLIGIBLE, 0, scaled).astype(np.float32, order="C")

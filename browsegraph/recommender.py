"""Scoring unseen items by browsing from the known ones, and measuring how well that works."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

import numpy as np

from browsegraph.core.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    Matrix,
    even_runs,
    flat_places,
    is_sparse,
    ranges,
    ratio,
    row_sums,
    scale_rows,
    slices,
    with_data,
)
from browsegraph.core.errors import InputError, check_range, refuse_if
from browsegraph.core.workers import RunOptions, in_order, progress_bar
from browsegraph.measures.in_memory import frequent_nodes, held_scores
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import Scores, at_least, best, best_unranked
from browsegraph.measures.streamed import Documents

# --- Many single cells of a sparse matrix, most of them empty, more quickly than indexing.


_BITS = 1024  # for each row: a few times its number of values


@dataclass(frozen=True)
class Lookup:
    """For a matrix whose rows are sorted. `marks` has a bit for each column, modulo _BITS."""

    matrix: Matrix
    marks: Array

    @staticmethod
    def of(matrix: Matrix) -> "Lookup":
        marks = np.empty((matrix.shape[0], _BITS // 8), np.uint8)
        for run in slices(len(marks), 1000):
            bounds = matrix.indptr[run.start : run.stop + 1]
            starts = np.repeat(np.arange(len(bounds) - 1) * _BITS, np.diff(bounds))
            bits = np.zeros((len(bounds) - 1, _BITS), bool)
            bits.ravel()[starts + (matrix.indices[bounds[0] : bounds[-1]] & (_BITS - 1))] = True
            marks[run] = np.packbits(bits, axis=1, bitorder="little")
        return Lookup(matrix, marks)

    def filled(self, rows: Ints, columns: Ints) -> tuple[Ints, Floats]:
        """Which of these cells hold a value, and those values."""
        byte = self.marks.take(rows * np.int64(_BITS // 8) + ((columns & (_BITS - 1)) >> 3))
        likely = np.flatnonzero((byte >> (columns & 7).astype(np.uint8)) & 1)
        rows, matrix = rows[likely], self.matrix
        place, last = matrix.indptr.take(rows), matrix.indptr.take(rows + 1) - 1
        columns = columns[likely].astype(place.dtype)
        # Bisecting all the rows in step lets their cache misses overlap.
        for bit in reversed(range(int((last - place).max(initial=0)).bit_length())):
            step = np.minimum(last - place, 1 << bit)
            step *= matrix.indices.take(place + step) <= columns
            place += step
        found = np.flatnonzero(matrix.indices.take(place) == columns)
        return likely[found], matrix.data.take(place[found])


# --- Scoring unseen items by browsing from the known ones.
#
# score(j) = Σ_i share[i] · P(j | i) / prevalence(j)^B, over the known items i that have j among
# their neighbours.


NEIGHBOURS = 200
PRODUCTS_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class RecommendOptions:
    """The defaults suit MovieLens: see docs/performance.md."""

    n: int = 10
    popularity_penalty: float = 0.5
    neighbours: int | None = None
    min_count: int | None = None
    presence: float | None = None

    def __post_init__(self) -> None:
        check_range("-n", self.n, 1)
        check_range("--popularity-penalty", self.popularity_penalty, 0)
        check_range("--neighbours", self.neighbours, 1)
        check_range("--min-count", self.min_count, 1)
        check_range("--presence", self.presence, 0)

    @property
    def neighbour_count(self) -> int:
        return int(self.neighbours or max(NEIGHBOURS, self.n))

    @property
    def measuring(self) -> MeasureOptions:
        return MeasureOptions(
            min_count=self.min_count, presence=self.presence if self.min_count else None
        )


@dataclass(frozen=True)
class Model:
    """The browsing graph, of which no row is computed until it is asked for."""

    scores: Scores
    items: Ints  # the column of the input that each node stands for
    penalties: Floats
    is_sparse: bool


@dataclass(frozen=True)
class Picks:
    """The recommendations for a block of histories, by history and then best first."""

    history: Ints
    rank: Ints
    item: Ints
    score: Floats
    because: Ints


def model_of(
    documents: Documents,
    settings: RecommendOptions,
    running: RunOptions,
    allowed: Ints | None = None,
) -> Model:
    """`allowed` holds the items that --drop leaves, if it was given."""
    if not documents.mass.any():
        raise InputError(
            "Every selected user is empty or has weight 0. See --where and --weight-column."
        )
    kept = frequent_nodes(documents, settings.measuring)
    if allowed is not None:
        kept = allowed if kept is None else np.intersect1d(kept, allowed)
    sparse = is_sparse(documents.values)
    scores = held_scores(documents, MeasureOptions(), running, kept=kept, stay_sparse=sparse)
    assert scores.prevalence is not None
    penalties = scores.prevalence**settings.popularity_penalty
    refuse_if(
        penalties.min(where=scores.prevalence > 0, initial=1) < 1e-300,
        f"--popularity-penalty {settings.popularity_penalty:g} makes the scores of rare items "
        "too large to hold. Use a value between 0 and 1.",
    )
    return Model(scores, np.arange(scores.count) if kept is None else kept, penalties, sparse)


def seen_in(values: Matrix, presence: float | None) -> Matrix:
    """A sparse matrix that stores what each user has seen. A listed 0 is a rating too."""
    from scipy.sparse import csr_array

    if not is_sparse(values):
        return csr_array(values if presence is None else np.where(values > presence, values, 0))
    seen = csr_array(values).sorted_indices()
    return seen if presence is None else entries_of(seen, seen.data > presence)


def entries_of(matrix: Matrix, keep: Mask) -> Matrix:
    """A sparse matrix with only these of its stored values."""
    bounds = np.append(0, np.cumsum(keep))[matrix.indptr].astype(matrix.indptr.dtype)
    return type(matrix)((matrix.data[keep], matrix.indices[keep], bounds), shape=matrix.shape)


def recommendations(
    model: Model, seen: Matrix, settings: RecommendOptions, running: RunOptions
) -> Generator[Picks, None, None]:
    """The best unseen items for each row of `seen`, in at least one block."""
    shares = scale_rows(seen, ratio(1, row_sums(seen)))
    if len(model.items) < shares.shape[1]:
        shares = shares[:, model.items].sorted_indices()
    wanted = np.bincount(shares.indices, minlength=len(model.items)) > 0
    graph = _neighbours(model, wanted, settings.neighbour_count, running)
    count = min(int(settings.n), len(model.items))
    work = partial(_pick, model.items, shares, Lookup.of(graph), count)
    blocks = _blocks(shares, graph, count)
    with progress_bar(running.progress, shares.shape[0], "user", "Scoring") as advance:
        for block, picks in zip(blocks, in_order(work, blocks, running.threads), strict=True):
            advance(block.stop - block.start)
            yield picks


def _neighbours(model: Model, wanted: Mask, count: int, running: RunOptions) -> Matrix:
    """The best penalised edges of the wanted nodes, and NaN on their diagonal.

    The NaN spoils the score of every known item, which saves looking those up afterwards.
    """
    from scipy.sparse import csr_array

    size = model.scores.count
    lengths = np.zeros(size, np.int64)
    targets, values = [np.empty(0, np.int32)], [np.empty(0)]
    runs, edges = _runs(model, wanted), 0
    work = partial(_neighbours_of, model, min(count, size))
    with progress_bar(running.progress, int(wanted.sum()), "item", "Linking") as advance:
        for run, part in zip(runs, in_order(work, runs, running.threads), strict=True):
            edges += part.nnz
            running.limits.check("edges", edges, "Lower --neighbours or raise --min-count")
            lengths[run] = np.diff(part.indptr)
            targets.append(part.indices.astype(np.int32, copy=False))
            values.append(part.data)
            advance(int(wanted[run].sum()))
    # With 64-bit bounds, SciPy would widen the targets as well.
    bounds = np.append(0, np.cumsum(lengths)).astype(np.int32 if edges < 2**31 else np.int64)
    return csr_array((np.concatenate(values), np.concatenate(targets), bounds), (size, size))


def _runs(model: Model, wanted: Mask) -> list[slice]:
    """Runs that cover the wanted nodes, and few others."""
    runs = []
    for run in model.scores.runs:
        nodes = (np.flatnonzero(wanted[run]) + run.start).tolist()
        # BLAS rounds a row differently in other company, and a user's scores must not vary.
        if nodes and (not model.is_sparse or 2 * len(nodes) > run.stop - run.start):
            runs.append(run)
        else:
            runs += [slice(node, node + 1) for node in nodes]
    return runs


def _neighbours_of(model: Model, count: int, nodes: slice) -> Matrix:
    from scipy.sparse import csr_array

    rows = model.scores.rows(nodes)
    weights = ratio(rows.values, rows.at_targets(model.penalties))
    weights.ravel()[rows.diagonal] = 0
    kept = best_unranked(rows, weights, count)
    own = np.arange(len(rows.lengths))
    values = np.append(weights.ravel()[kept], np.full(len(own), np.nan))
    at = np.append(rows.row_of(kept), own), np.append(rows.target_of(kept), own + nodes.start)
    return csr_array((values, at), (len(own), model.scores.count)).sorted_indices()


def _blocks(shares: Matrix, graph: Matrix, count: int) -> list[slice]:
    """Runs of histories that take about the same work and memory, however long each is."""
    work = with_data(shares, np.ones(shares.nnz)) @ (np.diff(graph.indptr) + 4.0 * count)
    return even_runs(work, PRODUCTS_PER_BLOCK)


def _pick(items: Ints, shares: Matrix, graph: Lookup, count: int, run: slice) -> Picks:
    block = shares[run]
    row, node = _best_cells(block, graph.matrix, count)
    scores, because = _scored(block, graph, row, node)
    rows = ScoreRows(run.start, scores, np.searchsorted(row, np.arange(block.shape[0] + 1)), node)
    kept, rank = best(rows, scores, scores > 0, count)
    return Picks(row[kept] + run.start, rank, items[node[kept]], scores[kept], items[because[kept]])


def _best_cells(shares: Matrix, graph: Matrix, count: int) -> tuple[Ints, Ints]:
    product = shares @ graph
    rows = ScoreRows(0, product.data, product.indptr, product.indices)
    kept, _ = best(rows, rows.values, rows.values > 0, count)
    return rows.row_of(kept), rows.target_of(kept)


def _scored(shares: Matrix, graph: Lookup, row: Ints, node: Ints) -> tuple[Floats, Ints]:
    """Each row's score for its node, and the known node that adds most; the earlier of equals."""
    if not len(row):
        return np.zeros(0), node
    lengths = np.diff(shares.indptr)[row].astype(np.int64)
    entries, cell = ranges(shares.indptr[row], lengths), np.repeat(np.arange(len(row)), lengths)
    known = shares.indices.take(entries)
    linked, weights = graph.filled(known, np.repeat(node.astype(known.dtype), lengths))
    cell, known = cell[linked], known[linked]
    terms = weights * shares.data.take(entries[linked])
    starts = np.searchsorted(cell, np.arange(len(row)))
    largest = at_least(terms, np.maximum.reduceat(terms, starts)[cell])
    earliest = np.minimum.reduceat(np.where(largest, known, shares.shape[1]), starts)
    return np.bincount(cell, terms).astype(float, copy=False), earliest


# --- Hiding some of each user's items, and measuring how well recommendations find them again.


@dataclass(frozen=True)
class HoldoutOptions:
    holdout: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        refuse_if(
            not 0 < self.holdout < 1,
            f"--holdout must be a share between 0 and 1, such as 0.2, not {self.holdout}.",
        )
        check_range("--seed", self.seed, 0)


@dataclass(frozen=True)
class Split:
    training: Documents  # every user, without the hidden items
    seen: Matrix  # what the tested users still have
    hidden: Matrix  # and what they lost, in the same rows


@dataclass(frozen=True)
class Quality:
    """Means over the tested users."""

    precision: float
    recall: float
    ndcg: float


def split(
    documents: Documents, holdout: HoldoutOptions, presence: float | None, by_length: bool
) -> Split:
    seen = seen_in(documents.values, presence)
    positive = entries_of(seen, seen.data > 0)
    hidden = entries_of(positive, _drawn(positive, holdout))
    if not hidden.nnz:
        raise InputError("No user has two items, so --evaluate has nothing to hold out.")
    if is_sparse(documents.values):
        values = seen_in(documents.values, None)
        values = entries_of(values, ~_among(flat_places(values), flat_places(hidden)))
    else:
        values = documents.values.copy()
        values[hidden.nonzero()] = 0
    # Lengths that still counted the hidden items would leak them into the weights.
    lengths = row_sums(values)
    training = Documents(values, lengths, lengths if by_length else documents.weights)
    tested = np.flatnonzero(np.diff(hidden.indptr))
    return Split(training, seen_in(values[tested], presence), hidden[tested])


def _drawn(entries: Matrix, holdout: HoldoutOptions) -> Mask:
    """Each row's share of its entries, to the nearest whole one: at least one, and never all."""
    counts = np.diff(entries.indptr)
    quota = np.minimum(np.maximum(np.floor(holdout.holdout * counts + 0.5), 1), counts - 1)
    rows = np.repeat(np.arange(len(counts)), counts)
    order = np.argsort(rows + np.random.default_rng(holdout.seed).random(len(rows)) / 2)
    drawn = np.zeros(len(rows), bool)
    drawn[order] = np.arange(len(rows)) - entries.indptr[rows] < quota[rows]
    return drawn


def _among(keys: Ints, ordered: Ints) -> Mask:
    found: Mask = ordered.take(np.searchsorted(ordered, keys), mode="clip") == keys
    return found


def browsing_quality(
    model: Model, held_out: Split, settings: RecommendOptions, running: RunOptions
) -> Quality:
    hidden, users, ranks = flat_places(held_out.hidden), [], []
    for picks in recommendations(model, held_out.seen, settings, running):
        hit = _among(picks.history * held_out.hidden.shape[1] + picks.item, hidden)
        users.append(picks.history[hit])
        ranks.append(picks.rank[hit])
    return _quality(np.concatenate(users), np.concatenate(ranks), held_out.hidden, settings.n)


def popularity_quality(model: Model, held_out: Split, settings: RecommendOptions) -> Quality:
    """Of recommending the unseen items that most users have, from the same candidates."""
    seen, hidden, size = held_out.seen, held_out.hidden, held_out.seen.shape[1]
    everyone = seen_in(held_out.training.values, settings.presence)
    counts = np.zeros(size, np.int64)
    counts[model.items] = np.bincount(everyone.indices, minlength=size)[model.items]
    place = np.argsort(np.argsort(-counts, kind="stable"))
    # A hidden item's rank is its place in the chart, less the seen items above it.
    charted = np.sort(flat_places(seen) - seen.indices + place[seen.indices])
    users, own = flat_places(hidden) // size, place[hidden.indices]
    ranks = 1 + own - (np.searchsorted(charted, users * size + own) - seen.indptr[users])
    hit = (ranks <= settings.n) & (counts[hidden.indices] > 0)
    return _quality(users[hit], ranks[hit], hidden, settings.n)


def _quality(users: Ints, ranks: Ints, hidden: Matrix, n: int) -> Quality:
    """From the user and the rank of each hidden item that was recommended."""
    counts = np.diff(hidden.indptr)
    most = min(int(n), int(counts.max()))
    ideal = np.cumsum(1 / np.log2(np.arange(most) + 2))[np.minimum(counts, most) - 1]
    return Quality(
        len(users) / n / len(counts),
        float(np.sum(1 / counts[users])) / len(counts),
        float(np.sum(1 / np.log2(ranks + 1) / ideal[users])) / len(counts),
    )

"""Scoring unseen items by browsing from the known ones, and measuring how well that works.

score(j) = Σ_i share[i] · P(j | i) / prevalence(j)^B, over the known items i that have j among
their neighbours.
"""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Array, Floats, Ints, Mask, Matrix, is_sparse, ratio, row_sums
from browsegraph.core.errors import InputError, check_range, notice, refuse_if
from browsegraph.core.options import option
from browsegraph.core.text import counted
from browsegraph.core.workers import RunOptions, in_order, progress_bar
from browsegraph.measures.compute import Documents, frequent_nodes, in_memory_scores
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import Scores, at_least, best, best_unranked, shortlisted

NEIGHBOURS = 200
PRODUCTS_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class RecommendOptions:
    """The defaults suit MovieLens: see docs/performance.md."""

    section = "scoring"
    n: int = option("How many items to recommend.", "N", default=10)
    popularity_penalty: float = option(
        "Divide by prevalence to this power: 0 is plain browsing, 1 is lift.", "B", default=0.5
    )
    neighbours: int | None = option(
        "Use this many of each known item's best edges.  [default: 200, or -n if larger]", "K"
    )
    min_count: int | None = option("Drop items that fewer users have than this.", "N")
    presence: float | None = option("Count only values above this as seen.", "T")

    def __post_init__(self) -> None:
        check_range("-n", self.n, 1)
        check_range("--popularity-penalty", self.popularity_penalty, 0)
        check_range("--neighbours", self.neighbours, 1)
        check_range("--min-count", self.min_count, 1)
        check_range("--presence", self.presence, 0)

    @property
    def neighbour_count(self) -> int:
        return int(self.neighbours or max(NEIGHBOURS, self.n))


@dataclass(frozen=True)
class Model:
    """The browsing graph, of which no row is computed until it is asked for."""

    scores: Scores
    items: Ints  # the column of the input that each node stands for
    penalties: Floats  # prevalence(j)^B
    is_sparse: bool


@dataclass(frozen=True)
class Picks:
    """The recommendations for a block of histories, by history and then best first."""

    history: Ints
    rank: Ints
    item: Ints
    score: Floats
    because: Ints  # the known item that adds most to the score


def model_of(
    documents: Documents, settings: RecommendOptions, running: RunOptions, allowed: Ints | None
) -> Model:
    """`allowed` holds the items that --drop leaves, if it was given."""
    if not documents.mass.any():
        raise InputError(
            "Every selected user is empty or has weight 0. See --where and --weight-column."
        )
    kept = allowed
    if settings.min_count:
        counting = MeasureOptions(min_count=settings.min_count, presence=settings.presence)
        candidates = np.arange(documents.values.shape[1]) if allowed is None else allowed
        kept = candidates[np.isin(candidates, np.asarray(frequent_nodes(documents, counting)))]
        if len(kept) < len(candidates):
            dropped = counted(len(candidates) - len(kept), "item")
            notice(f"--min-count dropped {dropped}; the other weights are unchanged.")
    sparse = is_sparse(documents.values)
    scores = in_memory_scores(documents, MeasureOptions(), running, kept=kept, stay_sparse=sparse)
    penalties = scores.shares**settings.popularity_penalty
    refuse_if(
        penalties.min(where=scores.shares > 0, initial=1) < 1e-300,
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


# --- Recommending.


def recommendations(
    model: Model, seen: Matrix, settings: RecommendOptions, running: RunOptions
) -> Generator[Picks, None, None]:
    """The best unseen items for each row of `seen`, in at least one block."""
    shares = arrays.scale_rows(seen, ratio(1, row_sums(seen)))
    if len(model.items) < shares.shape[1]:
        shares = shares[:, model.items].sorted_indices()
    wanted = np.bincount(shares.indices, minlength=len(model.items)) > 0
    graph = _neighbours(model, wanted, settings.neighbour_count, running)
    count = min(int(settings.n), len(model.items))
    work = partial(_pick, model.items, shares, Lookup.of(graph), count)
    # Blocks of about the same work and memory, however long each history is.
    costs = arrays.with_data(shares, np.ones(shares.nnz)) @ (np.diff(graph.indptr) + 4.0 * count)
    blocks = arrays.even_slices(costs, PRODUCTS_PER_BLOCK)
    with progress_bar(running.progress, shares.shape[0], "user", "Scoring") as advance:
        for block, picks in zip(blocks, in_order(work, blocks, running.threads), strict=True):
            advance(block.stop - block.start)
            yield picks


def _neighbours(model: Model, wanted: Mask, count: int, running: RunOptions) -> Matrix:
    """The best penalised edges of the wanted nodes, and NaN on their diagonal.

    The NaN spoils the score of every known item, which saves looking those up afterwards.
    """
    from scipy.sparse import csr_array, vstack

    size = model.scores.count
    batches = _batches(model, wanted)
    edges = 0
    lengths = np.zeros(size, np.int64)
    parts = [csr_array((0, size))]
    work = partial(_neighbours_of, model, min(count, size))
    with progress_bar(running.progress, int(wanted.sum()), "item", "Linking") as advance:
        for nodes, part in zip(batches, in_order(work, batches, running.threads), strict=True):
            edges += part.nnz
            running.limits.check("edges", edges, "Lower --neighbours or raise --min-count")
            lengths[nodes] = np.diff(part.indptr)
            parts.append(part)
            advance(int(wanted[nodes].sum()))
    graph = vstack(parts)
    bounds = np.append(0, lengths).cumsum(dtype=graph.indptr.dtype)
    return csr_array((graph.data, graph.indices, bounds), shape=(size, size))


def _batches(model: Model, wanted: Mask) -> list[slice]:
    """Batches that cover the wanted nodes, and few others."""
    batches = []
    for batch in model.scores.batches:
        nodes = (np.flatnonzero(wanted[batch]) + batch.start).tolist()
        if not nodes:
            continue
        is_mostly_wanted = 2 * len(nodes) > batch.stop - batch.start
        # BLAS rounds a row differently in other company, and a user's scores must not vary.
        if is_mostly_wanted or not model.is_sparse:
            batches.append(batch)
        else:
            batches += [slice(node, node + 1) for node in nodes]
    return batches


def _neighbours_of(model: Model, count: int, nodes: slice) -> Matrix:
    from scipy.sparse import csr_array

    rows = model.scores.rows(nodes)
    weights = ratio(rows.values, rows.at_targets(model.penalties))
    weights.ravel()[rows.diagonal] = 0
    kept = best_unranked(rows, weights, count)
    each_row = np.arange(len(rows.lengths))
    values = np.append(weights.ravel()[kept], np.full(len(each_row), np.nan))
    # 64-bit indices would slow every product.
    row = np.append(rows.row_of(kept), each_row).astype(np.int32)
    target = np.append(rows.target_of(kept), each_row + nodes.start).astype(np.int32)
    return csr_array((values, (row, target)), shape=(len(each_row), model.scores.count))


def _pick(items: Ints, shares: Matrix, graph: "Lookup", count: int, histories: slice) -> Picks:
    block = shares[histories]
    product = block @ graph.matrix
    scores = np.fmax(product.data, 0, out=product.data)  # a known item's NaN becomes 0
    rows = shortlisted(ScoreRows(0, scores, product.indptr, product.indices), count)
    kept, rank = best(rows, keys=rows.values, allowed=rows.values > 0, count=count)
    row, node = rows.row_of(kept), rows.target_of(kept)
    because = _because(block, graph, row, node)
    return Picks(row + histories.start, rank, items[node], rows.values[kept], items[because])


def _because(shares: Matrix, graph: "Lookup", row: Ints, node: Ints) -> Ints:
    """The known node that adds most to each row's score for its node; the earlier of equals."""
    if not len(node):
        return node
    lengths = np.diff(shares.indptr)[row].astype(np.int64)
    entries = arrays.ranges(shares.indptr[row], lengths)
    known = shares.indices.take(entries)
    linked, weights = graph.filled(known, np.repeat(node, lengths))
    terms = weights * shares.data.take(entries[linked])
    pick_of_term = np.repeat(np.arange(len(row)), lengths)[linked]
    starts = np.searchsorted(pick_of_term, np.arange(len(row)))
    is_largest = at_least(terms, np.maximum.reduceat(terms, starts)[pick_of_term])
    return np.minimum.reduceat(np.where(is_largest, known[linked], shares.shape[1]), starts)


_BITS = 1024  # each row of a `Lookup` has this many marks, a few times its number of values


@dataclass(frozen=True)
class Lookup:
    """This finds many single cells of a sparse matrix, most of them empty, faster than indexing."""

    matrix: Matrix  # its rows are sorted
    marks: Array  # each row has a bit set for each of its columns, modulo _BITS

    @staticmethod
    def of(matrix: Matrix) -> "Lookup":
        marks = np.empty((matrix.shape[0], _BITS // 8), np.uint8)
        for rows in arrays.slices(len(marks), 1000):
            part = matrix[rows].tocoo()
            bits = np.zeros((part.shape[0], _BITS), bool)
            bits[part.row, part.col % _BITS] = True
            marks[rows] = np.packbits(bits, axis=1, bitorder="little")
        return Lookup(matrix, marks)

    def filled(self, rows: Ints, columns: Ints) -> tuple[Ints, Floats]:
        """Which of these cells hold a value, and those values."""
        matrix = self.matrix
        byte = self.marks.take(rows * np.int64(_BITS // 8) + ((columns & (_BITS - 1)) >> 3))
        marked = np.flatnonzero((byte >> (columns & 7).astype(np.uint8)) & 1)
        rows = rows[marked]
        place = matrix.indptr.take(rows)
        last = matrix.indptr.take(rows + 1) - 1
        columns = columns[marked].astype(place.dtype)
        # Bisecting all the rows in step lets their cache misses overlap.
        for bit in reversed(range(int((last - place).max(initial=0)).bit_length())):
            ahead = np.minimum(place + (1 << bit), last)
            place = np.where(matrix.indices.take(ahead) <= columns, ahead, place)
        hits = np.flatnonzero(matrix.indices.take(place) == columns)
        return marked[hits], matrix.data.take(place[hits])


# --- Measuring how well it works.


@dataclass(frozen=True)
class HoldoutOptions:
    section = "scoring"
    holdout: float = option("The share of each user's items to hide.", "SHARE", default=0.2)
    seed: int = option("Seed for choosing the items to hide.", "N", default=0)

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
    hidden: Matrix  # what they lost, in the same rows


def split(
    documents: Documents, holdout: HoldoutOptions, presence: float | None, by_length: bool
) -> Split:
    """Hide some of each user's items, to see how many of them are recommended."""
    listed = seen_in(documents.values, presence=None)
    is_liked = listed.data > (presence or 0)
    is_hidden = np.zeros(listed.nnz, bool)
    is_hidden[is_liked] = _drawn(entries_of(listed, is_liked), holdout)
    if not is_hidden.any():
        raise InputError("No user has two items, so --evaluate has nothing to hold out.")
    hidden = entries_of(listed, is_hidden)
    values = entries_of(listed, ~is_hidden)
    if not is_sparse(documents.values):
        values = values.toarray()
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
    # This order keeps each row's entries together, and shuffles them.
    order = np.argsort(rows + np.random.default_rng(holdout.seed).random(len(rows)) / 2)
    drawn = np.zeros(len(rows), bool)
    drawn[order] = np.arange(len(rows)) - entries.indptr[rows] < quota[rows]
    return drawn


def browsing_quality(
    model: Model, held_out: Split, settings: RecommendOptions, running: RunOptions
) -> dict[str, float]:
    """The quality of this module's recommendations."""
    hits: list[tuple[int, int]] = []
    for picks in recommendations(model, held_out.seen, settings, running):
        if len(picks.item):
            is_hit = held_out.hidden[picks.history, picks.item] > 0
            hits += zip(picks.history[is_hit], picks.rank[is_hit], strict=True)
    users, ranks = np.array(hits, int).reshape(-1, 2).T
    return _quality(users, ranks, held_out.hidden, settings.n)


def popularity_quality(
    model: Model, held_out: Split, settings: RecommendOptions
) -> dict[str, float]:
    """The quality of recommending, from the same candidates, the items that most users have."""
    seen = held_out.seen
    hidden = held_out.hidden.tocoo()
    size = seen.shape[1]
    everyone = seen_in(held_out.training.values, settings.presence)
    counts = np.zeros(size, np.int64)
    counts[model.items] = np.bincount(everyone.indices, minlength=size)[model.items]
    place_in_chart = np.argsort(np.argsort(-counts, kind="stable"))

    # A hidden item's rank is its place in the chart, less the seen items above it.
    # A key sorts by user, and then by place.
    users = hidden.row.astype(np.int64)
    hidden_keys = users * size + place_in_chart[hidden.col]
    seen_keys = np.sort(seen.tocoo().row.astype(np.int64) * size + place_in_chart[seen.indices])
    seen_above = np.searchsorted(seen_keys, hidden_keys) - seen.indptr[users]
    ranks = 1 + place_in_chart[hidden.col] - seen_above
    is_hit = (ranks <= settings.n) & (counts[hidden.col] > 0)
    return _quality(users[is_hit], ranks[is_hit], held_out.hidden, settings.n)


def _quality(users: Ints, ranks: Ints, hidden: Matrix, n: int) -> dict[str, float]:
    """Means over the tested users, from the user and rank of each hidden item recommended."""
    counts = np.diff(hidden.indptr)
    most = min(int(n), int(counts.max()))
    ideal = np.cumsum(1 / np.log2(np.arange(most) + 2))[np.minimum(counts, most) - 1]
    return {
        "precision": len(users) / n / len(counts),
        "recall": float(np.sum(1 / counts[users])) / len(counts),
        "ndcg": float(np.sum(1 / np.log2(ranks + 1) / ideal[users])) / len(counts),
    }

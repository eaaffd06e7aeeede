"""The sums that measures are made from. Each is taken on a block and merged with the next.

x is the source's column and y the target's. The distances, ranks and whitening need dense data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from browsegraph.core.arrays import Floats, Mask, ratio, slices
from browsegraph.core.errors import InputError
from browsegraph.core.workers import in_order
from browsegraph.measures.matrix import Pairs

Arrays: TypeAlias = dict[str, Floats]
CANCELLED = 1e-4  # a difference this small, relative to its terms, has lost too many digits
SMALLEST = np.finfo(float).tiny  # below it, a number has lost digits


def add(first: Arrays, second: Arrays) -> Arrays:
    """Each name's sum. A name that only one of the two has keeps its value."""
    totals = {name: first[name] + second[name] for name in first.keys() & second.keys()}
    return first | second | totals


@dataclass(frozen=True)
class Statistic:
    take: Callable[[Pairs], Arrays]
    merge: Callable[[Arrays, Arrays], Arrays] = add
    squares: bool = False  # it multiplies a column by itself, so tiny values would vanish


# --- Products and moments.


def _product(pairs: Pairs) -> Arrays:
    return {"xy": pairs.product("values", "values")}


def _gram(pairs: Pairs) -> Arrays:
    xy, xx, yy = pairs.gram("values")
    return {"xy": xy, "xx": xx, "yy": yy}


def _presence(pairs: Pairs) -> Arrays:
    both, x, y = pairs.gram("present")
    return {"both": both, "x": x, "y": y, "n": np.array(float(pairs.columns.count))}


def _moments(pairs: Pairs) -> Arrays:
    columns = pairs.columns
    xy, xx, yy = pairs.gram("shifted")
    return {
        "n": np.array(float(columns.count)),
        "x0": pairs.source(columns.origin),
        "y0": pairs.target(columns.origin),
        "x": pairs.source(columns.sums("shifted")),
        "y": pairs.target(columns.sums("shifted")),
        "xx": xx,
        "yy": yy,
        "xy": xy,
    }


def _co_rated_moments(pairs: Pairs) -> Arrays:
    return {
        "n": pairs.product("rated", "rated"),
        "x0": pairs.source(pairs.columns.rated_origin),
        "y0": pairs.target(pairs.columns.rated_origin),
        "x": pairs.product("rating", "rated"),
        "y": pairs.product("rated", "rating"),
        "xx": pairs.product("rating squared", "rated"),
        "yy": pairs.product("rated", "rating squared"),
        "xy": pairs.product("rating", "rating"),
    }


def _merge_moments(first: Arrays, second: Arrays) -> Arrays:
    """Moments are taken about an origin (x0, y0). Those of `second` move to that of `first`."""
    has_origin = first["n"] > 0
    x0 = np.where(has_origin, first["x0"], second["x0"])
    y0 = np.where(has_origin, first["y0"], second["y0"])
    dx, dy = second["x0"] - x0, second["y0"] - y0
    n, x, y = second["n"], second["x"], second["y"]
    moved = {
        "x": x + n * dx,
        "y": y + n * dy,
        "xx": second["xx"] + dx * (2 * x + n * dx),
        "yy": second["yy"] + dy * (2 * y + n * dy),
        "xy": second["xy"] + dx * y + dy * x + n * dx * dy,
    }
    return add(first, second | moved) | {"x0": x0, "y0": y0}


def take_with_shared(take: Callable[[Pairs], Arrays], pairs: Pairs) -> Arrays:
    """What `take` gives, and for --shrink the number of documents that have both topics."""
    return take(pairs) | {"shared": pairs.product("rated", "rated")}


# --- Distances.


def _mended(pairs: Pairs, squares: Floats, size: Floats, slope: Floats | None = None) -> Floats:
    """Correct `squares`, which is ‖y − slope·x‖² as computed from products of this `size`.

    Where those products have cancelled, it is computed again from the vectors themselves.
    """
    cancelled = squares < CANCELLED * size
    np.fill_diagonal(cancelled[:, pairs.nodes], val=False)
    np.fill_diagonal(squares[:, pairs.nodes], val=0.0)
    all_rows, all_targets = np.nonzero(cancelled)
    for batch in slices(len(all_rows), 200_000 // max(1, pairs.columns.count)):
        rows, targets = all_rows[batch], all_targets[batch]
        x = pairs.columns.vectors[rows + pairs.nodes.start]
        y = pairs.columns.vectors[targets]
        if slope is not None:
            x = x * slope[rows, targets, None]
        squares[rows, targets] = np.square(y - x).sum(axis=1)
    return squares


def _squared_gap(pairs: Pairs) -> Arrays:
    xy, xx, yy = pairs.gram("values")
    size = xx + yy
    return {"gap": _mended(pairs, size - 2 * xy, size)}


def _slope(sums: Arrays) -> Floats:
    """The multiple of x that is nearest to y."""
    return ratio(sums["xy"], np.where(sums["xx"] < SMALLEST, 0, sums["xx"]))


def _residual(pairs: Pairs) -> Arrays:
    """The squared length of the part of y that is at right angles to x."""
    sums = _gram(pairs)
    slope = _slope(sums)
    return sums | {"residual": _mended(pairs, sums["yy"] - slope * sums["xy"], sums["yy"], slope)}


def _merge_residuals(first: Arrays, second: Arrays) -> Arrays:
    """Two blocks with different slopes leave more residual together than apart."""
    total = add(first, second)
    turn = _slope(first) - _slope(second)
    # The factors are in this order because the square of a tiny turn would vanish.
    total["residual"] += turn * first["xx"] * turn * ratio(second["xx"], total["xx"])
    return total


def _by_scipy(metric: str, pairs: Pairs) -> Arrays:
    from scipy.spatial.distance import cdist, pdist, squareform

    vectors = pairs.columns.vectors
    sources = vectors[pairs.nodes]
    if len(sources) == len(vectors):
        return {"distance": squareform(pdist(vectors, metric))}
    return {"distance": cdist(sources, vectors, metric)}


def _merge_largest(first: Arrays, second: Arrays) -> Arrays:
    return {"distance": np.maximum(first["distance"], second["distance"])}


def _norms(gaps: Floats, order: float) -> Floats:
    """(Σ gapᵖ)^(1/p) along the last axis. Dividing by the largest gap rules out overflow."""
    largest = gaps.max(axis=-1)
    gaps /= np.where(largest > 0, largest, 1.0)[..., None]
    if order == 2:  # multiplying is many times faster than np.power
        powers = gaps * gaps
    elif order == 3:
        powers = gaps * gaps
        powers *= gaps
    elif order == 4:
        powers = gaps * gaps
        powers *= powers
    else:
        powers = np.power(gaps, order, out=gaps)
    norms: Floats = largest * powers.sum(axis=-1) ** (1 / order)
    return norms


def _minkowski(order: float, pairs: Pairs) -> Arrays:
    vectors = pairs.columns.vectors
    sources = vectors[pairs.nodes]
    is_square = len(sources) == len(vectors)  # then one triangle gives the other
    distance = np.zeros((len(sources), len(vectors)))
    for row, source in enumerate(sources):
        start = row + 1 if is_square else 0
        for batch in slices(len(vectors) - start, 60_000 // len(source)):
            targets = slice(start + batch.start, start + batch.stop)
            gaps = vectors[targets] - source
            distance[row, targets] = _norms(np.abs(gaps, out=gaps), order)
    return {"distance": distance + distance.T if is_square else distance}


def _merge_norms(order: float, first: Arrays, second: Arrays) -> Arrays:
    return {"distance": _norms(np.stack([first["distance"], second["distance"]], axis=-1), order)}


def minkowski(order: float) -> Statistic:
    return Statistic(partial(_minkowski, order), partial(_merge_norms, order))


# --- Ranks and whitening, which need the whole matrix.


def _rank_rows(vectors: Floats) -> Floats:
    from scipy.stats import rankdata

    return np.asarray(rankdata(vectors, axis=1))


def as_ranks(values: Floats, threads: int) -> Floats:
    """The matrix with each column turned into ranks. Ties share the mean of theirs."""
    batches = slices(values.shape[1], 400_000 // len(values))
    parts = in_order(lambda nodes: _rank_rows(values[:, nodes].T.copy()), batches, threads)
    return np.vstack(list(parts)).T


def _co_rated_ranks(pairs: Pairs) -> Arrays:
    """Moments of ranks taken afresh on the observations that each pair shares."""
    vectors = pairs.columns.vectors
    rated = pairs.columns.mask(rated=True).T
    sources = range(len(vectors))[pairs.nodes]
    n, xx, yy, xy = np.zeros((4, len(sources), len(vectors)))
    for row, source in enumerate(sources):
        observations = np.flatnonzero(rated[source])
        shared = rated[:, observations]
        x = _centred_ranks(vectors[source, observations], shared)
        y = _centred_ranks(vectors[:, observations], shared)
        n[row] = shared.sum(axis=1)
        xx[row] = (x * x).sum(axis=1)
        yy[row] = (y * y).sum(axis=1)
        xy[row] = (x * y).sum(axis=1)
    return {"n": n, "x": np.zeros(()), "y": np.zeros(()), "xx": xx, "yy": yy, "xy": xy}


def _centred_ranks(values: Floats, shared: Mask) -> Floats:
    """In each row, the ranks of the shared cells less their mean, and 0 for the other cells."""
    # Cells that are not shared rank last, which leaves the other ranks as they should be.
    ranks = _rank_rows(np.where(shared, values, np.inf))
    mean = (shared.sum(axis=1, keepdims=True) + 1) / 2
    return np.where(shared, ranks - mean, 0)


def whitened(values: Floats, threads: int) -> Floats:
    """Columns whose Euclidean distances are the Mahalanobis distances of those given."""
    dimensions, nodes = values.shape
    if nodes <= dimensions + 1:
        raise InputError(
            f"With {nodes:,} nodes in {dimensions:,} dimensions, every Mahalanobis distance is "
            f"the same number, {(2 * (nodes - 1)) ** 0.5:.2f}. It needs more nodes than "
            "dimensions + 1: for a topic model, use --nodes documents."
        )
    centred = values - values.mean(axis=1, keepdims=True)
    totals = values.sum(axis=0)
    typical = abs(totals.mean())
    if typical and np.abs(totals - totals.mean()).max() <= 0.01 * typical:
        # Proportions cannot vary along (1, ..., 1), but their rounding errors do. Unused
        # topics are no part of that direction.
        used = np.ptp(values, axis=1) > 0
        if used.any():
            centred[used] -= centred[used].mean(axis=0)
    _, spread, directions = np.linalg.svd(centred, full_matrices=False)
    is_real = spread > spread[0] * 1e-10
    if not is_real.any():
        return np.zeros((1, nodes))
    white: Floats = directions[is_real] * (nodes - 1) ** 0.5
    return white


PRODUCT = Statistic(_product)
GRAM = Statistic(_gram, squares=True)
PRESENCE = Statistic(_presence)
MOMENTS = Statistic(_moments, _merge_moments, squares=True)
CO_RATED_MOMENTS = Statistic(_co_rated_moments, _merge_moments, squares=True)
CO_RATED_RANKS = Statistic(_co_rated_ranks)
SQUARED_GAP = Statistic(_squared_gap, squares=True)
RESIDUAL = Statistic(_residual, _merge_residuals, squares=True)
MANHATTAN = Statistic(partial(_by_scipy, "cityblock"))
CHEBYSHEV = Statistic(partial(_by_scipy, "chebyshev"), _merge_largest)

"""The sums that measures are made from. Each is taken on a block and merged with the next.

x is the source's column and y the target's. The distances, ranks and whitening need dense data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from browsegraph.core.arrays import Floats, ratio, slices
from browsegraph.core.errors import InputError
from browsegraph.core.workers import in_order
from browsegraph.measures.matrix import Pairs

Arrays: TypeAlias = dict[str, Floats]
CANCELLED = 1e-4  # a difference this small, relative to its terms, has lost too many digits
SMALLEST = np.finfo(float).tiny  # below it, a number has lost digits


def add(one: Arrays, other: Arrays) -> Arrays:
    return one | other | {name: one[name] + other[name] for name in one.keys() & other.keys()}


@dataclass(frozen=True)
class Statistic:
    take: Callable[[Pairs], Arrays]
    merge: Callable[[Arrays, Arrays], Arrays] = add
    squares: bool = False  # multiplies a column by itself, so tiny ones would vanish


def _product(pairs: Pairs) -> Arrays:
    return {"xy": pairs.product("values", "values")}


def _gram(pairs: Pairs) -> Arrays:
    return dict(zip(("xy", "xx", "yy"), pairs.gram("values"), strict=True))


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
        "xx": pairs.product("rating2", "rated"),
        "yy": pairs.product("rated", "rating2"),
        "xy": pairs.product("rating", "rating"),
    }


def _merge_moments(one: Arrays, other: Arrays) -> Arrays:
    """Moments are taken about an origin (x0, y0); those of `other` move to that of `one`."""
    started = one["n"] > 0
    x0 = np.where(started, one["x0"], other["x0"])
    y0 = np.where(started, one["y0"], other["y0"])
    dx, dy = other["x0"] - x0, other["y0"] - y0
    n, x, y = other["n"], other["x"], other["y"]
    moved = {
        "x": x + n * dx,
        "y": y + n * dy,
        "xx": other["xx"] + dx * (2 * x + n * dx),
        "yy": other["yy"] + dy * (2 * y + n * dy),
        "xy": other["xy"] + dx * y + dy * x + n * dx * dy,
    }
    return add(one, other | moved) | {"x0": x0, "y0": y0}


def take_with_shared(take: Callable[[Pairs], Arrays], pairs: Pairs) -> Arrays:
    """Also the number of documents that have both, which --shrink goes by."""
    return take(pairs) | {"shared": pairs.product("rated", "rated")}


def _mended(pairs: Pairs, squares: Floats, size: Floats, slope: Floats | None = None) -> Floats:
    """`squares` is ‖y − slope·x‖² from products. Where they cancelled, the vectors decide."""
    cancelled = squares < CANCELLED * size
    np.fill_diagonal(cancelled[:, pairs.nodes], False)
    np.fill_diagonal(squares[:, pairs.nodes], 0.0)
    rows, targets = np.nonzero(cancelled)
    for batch in slices(len(rows), 200_000 // max(1, pairs.columns.count)):
        vectors, row, target = pairs.columns.vectors, rows[batch], targets[batch]
        x = vectors[row + pairs.nodes.start] * (1 if slope is None else slope[row, target, None])
        squares[row, target] = np.square(vectors[target] - x).sum(axis=1)
    return squares


def _squared_gap(pairs: Pairs) -> Arrays:
    xy, xx, yy = pairs.gram("values")
    size = xx + yy
    return {"gap": _mended(pairs, size - 2 * xy, size)}


def _slope(sums: Arrays) -> Floats:
    return ratio(sums["xy"], np.where(sums["xx"] < SMALLEST, 0, sums["xx"]))


def _residual(pairs: Pairs) -> Arrays:
    """The squared length of the part of y that is at right angles to x."""
    sums = _gram(pairs)
    slope = _slope(sums)
    return sums | {"residual": _mended(pairs, sums["yy"] - slope * sums["xy"], sums["yy"], slope)}


def _merge_residuals(one: Arrays, other: Arrays) -> Arrays:
    total, turn = add(one, other), _slope(one) - _slope(other)
    # In this order, since the square of a tiny turn would vanish.
    total["residual"] += turn * one["xx"] * turn * ratio(other["xx"], total["xx"])
    return total


def _by_scipy(metric: str, pairs: Pairs) -> Arrays:
    from scipy.spatial.distance import cdist, pdist, squareform

    vectors = pairs.columns.vectors
    sources = vectors[pairs.nodes]
    if len(sources) == len(vectors):
        return {"distance": squareform(pdist(vectors, metric))}
    return {"distance": cdist(sources, vectors, metric)}


def _merge_largest(one: Arrays, other: Arrays) -> Arrays:
    return {"distance": np.maximum(one["distance"], other["distance"])}


def _norms(gaps: Floats, order: float) -> Floats:
    """L_order along the last axis. Dividing by the largest gap first rules out overflow."""
    largest = gaps.max(axis=-1)
    gaps /= np.where(largest > 0, largest, 1.0)[..., None]
    if order in (2, 3, 4):  # multiplying is many times faster than pow
        powers = gaps * gaps
        if order > 2:
            powers *= gaps if order == 3 else powers
    else:
        powers = np.power(gaps, order, out=gaps)
    norms: Floats = largest * powers.sum(axis=-1) ** (1 / order)
    return norms


def _minkowski(order: float, pairs: Pairs) -> Arrays:
    vectors = pairs.columns.vectors
    sources = vectors[pairs.nodes]
    square = len(sources) == len(vectors)
    distance = np.zeros((len(sources), len(vectors)))
    for row, source in enumerate(sources):
        start = row + 1 if square else 0
        for batch in slices(len(vectors) - start, 60_000 // len(source)):
            targets = slice(start + batch.start, start + batch.stop)
            gaps = vectors[targets] - source
            distance[row, targets] = _norms(np.abs(gaps, out=gaps), order)
    return {"distance": distance + distance.T if square else distance}


def _merge_norms(order: float, one: Arrays, other: Arrays) -> Arrays:
    return {"distance": _norms(np.stack([one["distance"], other["distance"]], axis=-1), order)}


def minkowski(order: float) -> Statistic:
    return Statistic(partial(_minkowski, order), partial(_merge_norms, order))


def _rank_rows(vectors: Floats) -> Floats:
    from scipy.stats import rankdata

    return np.asarray(rankdata(vectors, axis=1))


def as_ranks(values: Floats, threads: int) -> Floats:
    """Each column as ranks, ties averaged."""
    batches = slices(values.shape[1], 400_000 // len(values))
    parts = in_order(lambda nodes: _rank_rows(values[:, nodes].T.copy()), batches, threads)
    return np.vstack(list(parts)).T


def _co_rated_ranks(pairs: Pairs) -> Arrays:
    """Moments of ranks taken afresh on the observations that each pair shares."""
    vectors, rated = pairs.columns.vectors, pairs.columns.mask(rated=True).T
    sources = range(len(vectors))[pairs.nodes]
    n, xx, yy, xy = np.zeros((4, len(sources), len(vectors)))
    for row, node in enumerate(sources):
        own = np.flatnonzero(rated[node])
        shared = rated[:, own]
        n[row] = shared.sum(axis=1)
        middle = (n[row, :, None] + 1) / 2
        # Cells that are not shared rank last, which leaves the other ranks as they should be.
        x, y = (
            (_rank_rows(np.where(shared, values, np.inf)) - middle) * shared
            for values in (vectors[node, own], vectors[:, own])
        )
        xx[row], yy[row], xy[row] = (x * x).sum(axis=1), (y * y).sum(axis=1), (x * y).sum(axis=1)
    return {"n": n, "x": np.zeros(()), "y": np.zeros(()), "xx": xx, "yy": yy, "xy": xy}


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
    real = spread > spread[0] * 1e-10
    if not real.any():
        return np.zeros((1, nodes))
    white: Floats = directions[real] * (nodes - 1) ** 0.5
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

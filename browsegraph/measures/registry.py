"""Every measure: a formula over one statistic, and an entry in `MEASURES`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from browsegraph.core.arrays import Floats, ratio
from browsegraph.measures import distances, statistics, transforms
from browsegraph.measures.statistics import Arrays, Statistic


@dataclass(frozen=True)
class Measure:
    summary: str
    formula: Callable[[Arrays], Floats]
    statistic: Statistic | Callable[[float], Statistic]  # a callable takes --minkowski-p
    directed: bool = False
    distance: bool = False
    sparse: bool = False  # pairs that never meet can get no positive score
    signed: bool = False  # ... and their score is negative, not 0
    pairwise: bool = True  # a pair's score does not depend on the other nodes
    resamples: bool = True  # a bootstrap of the sums says something
    co_rated: Statistic | None = None
    transform: Callable[[Floats, int], Floats] | None = None  # needs the whole matrix


def browsing(sums: Arrays) -> Floats:
    """P(j | i) = G[i,j] / s[i], on documents scaled to sum to 1."""
    return ratio(sums["xy"], sums["mass"])


def cosine(sums: Arrays) -> Floats:
    """x·y / (‖x‖ ‖y‖); 0 for an unused topic."""
    values = sums["xy"] * ratio(1, np.sqrt(sums["xx"]))
    values *= ratio(1, np.sqrt(sums["yy"]))
    return np.clip(values, -1, 1, out=values)


def cosine_normed(sums: Arrays) -> Floats:
    """Cosine, with each row scaled to sum to 1; undefined if that would flip its signs."""
    values = cosine(sums)
    totals = values.sum(axis=1, keepdims=True)
    return ratio(values, np.where((totals > 1e-12) | (sums["xx"] == 0), totals, np.nan))


def tanimoto(sums: Arrays) -> Floats:
    return ratio(sums["xy"], sums["xx"] + sums["yy"] - sums["xy"])


def jaccard(sums: Arrays) -> Floats:
    return ratio(sums["both"], sums["x"] + sums["y"] - sums["both"])


def log_likelihood(sums: Arrays) -> Floats:
    """Dunning's G² = 2 Σ O·ln(O/E), negative where the pair meets less often than by chance."""
    both, x, y, n = sums["both"], sums["x"], sums["y"], sums["n"]
    excess = both * n - x * y  # n·(O − E), the same in all four cells but for its sign
    total = np.zeros(excess.shape)
    for observed, margins, sign in (
        (both, x * y, 1),
        (x - both, x * (n - y), -1),
        (y - both, (n - x) * y, -1),
        (n - x - y + both, (n - x) * (n - y), 1),
    ):
        total += observed * np.log1p(np.where(observed > 0, sign * ratio(excess, margins), 0))
    signed: Floats = 2 * np.abs(total) * np.sign(excess)
    return signed


def correlation(sums: Arrays) -> Floats:
    """Undefined where either side is constant."""
    n, x, y = sums["n"], sums["x"], sums["y"]

    def deviation(total: Floats, squares: Floats) -> Floats:
        spread = n * squares - total * total
        return np.sqrt(np.where(spread > 1e-13 * n * squares, spread, np.nan))

    values = (n * sums["xy"] - x * y) / deviation(x, sums["xx"]) / deviation(y, sums["yy"])
    values[np.abs(values) < 1e-14] = 0  # rounding must not turn no correlation into an edge
    return np.clip(values, -1, 1, out=values)


def angle(sums: Arrays) -> Floats:
    """From the sine and the cosine together, since arccos alone loses digits near 0."""
    radians = np.arctan2(np.sqrt(sums["residual"]), ratio(sums["xy"], np.sqrt(sums["xx"])))
    return np.where((sums["xx"] > 0) & (sums["yy"] > 0), radians, np.nan)


def euclidean(sums: Arrays) -> Floats:
    return np.sqrt(sums["gap"])


def distance(sums: Arrays) -> Floats:
    return sums["distance"]


MEASURES = {
    "browsing": Measure(
        "chance that a reader of one topic happens on the other",
        browsing,
        statistics.PRODUCT,
        directed=True,
        sparse=True,
    ),
    "cosine": Measure(
        "cosine of the angle between two topics", cosine, statistics.GRAM, sparse=True
    ),
    "cosine-normed": Measure(
        "cosine, each row scaled to sum to 1",
        cosine_normed,
        statistics.GRAM,
        directed=True,
        pairwise=False,
    ),
    "tanimoto": Measure("overlap that also weighs size", tanimoto, statistics.GRAM, sparse=True),
    "jaccard": Measure(
        "documents with both over documents with either", jaccard, statistics.PRESENCE, sparse=True
    ),
    "log-likelihood": Measure(
        "evidence (G2) that two topics meet more than by chance",
        log_likelihood,
        statistics.PRESENCE,
        sparse=True,
        signed=True,
    ),
    "pearson": Measure(
        "correlation",
        correlation,
        statistics.MOMENTS,
        sparse=True,
        signed=True,
        co_rated=statistics.CO_RATED_MOMENTS,
    ),
    "spearman": Measure(
        "correlation of ranks",
        correlation,
        statistics.MOMENTS,
        co_rated=transforms.CO_RATED_RANKS,
        resamples=False,
        transform=transforms.ranked,
    ),
    "angle": Measure("distance: the angle in radians", angle, distances.RESIDUAL, distance=True),
    "manhattan": Measure("distance: L1", distance, distances.MANHATTAN, distance=True),
    "euclidean": Measure("distance: L2", euclidean, distances.SQUARED_GAP, distance=True),
    "chebyshev": Measure(
        "distance: the largest gap", distance, distances.CHEBYSHEV, distance=True, resamples=False
    ),
    "minkowski": Measure(
        "distance: of order --minkowski-p", distance, distances.minkowski, distance=True
    ),
    "mahalanobis": Measure(
        "distance: allows for covariance; for --nodes documents",
        euclidean,
        distances.SQUARED_GAP,
        distance=True,
        pairwise=False,
        resamples=False,
        transform=transforms.whitened,
    ),
}

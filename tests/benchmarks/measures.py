"""Each measure beside SciPy or pandas, on 100,000 × 100 in memory."""

import logging
import time

import numpy as np
import pandas as pd
from inputs import theta
from scipy.spatial.distance import pdist, squareform
from scipy.special import xlogy
from timing import target

import browsegraph

VALUES = theta(100_000)
FRAME = pd.DataFrame(VALUES)
# The peers get the layout that suits them best, made before the clock starts.
VECTORS = np.ascontiguousarray(VALUES.T)
PRESENCE = 0.01


def best_of(work, rounds):
    times = []
    while len(times) < rounds and sum(times) < 3:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def square(metric, vectors=VECTORS, **settings):
    return squareform(pdist(vectors, metric, **settings))


def cosine_normed():
    cosine = 1 - square("cosine")
    return cosine / cosine.sum(axis=1, keepdims=True)


def tanimoto():
    squares = np.einsum("ij,ij->i", VECTORS, VECTORS)
    size, gap = squares[:, None] + squares, square("sqeuclidean")
    return (size - gap) / (size + gap)


def log_likelihood():
    present, n = VECTORS > PRESENCE, len(VALUES)
    x, y = present.sum(axis=1)[:, None], present.sum(axis=1)[None]
    both = np.rint((x + y - n * square("hamming", present)) / 2)
    cells = [(both, x * y), (x - both, x * (n - y)), (y - both, (n - x) * y)]
    cells.append((n - x - y + both, (n - x) * (n - y)))
    return 2 * sum(xlogy(o, o * n / e) for o, e in cells) * np.sign(both * n - x * y)


def mahalanobis():
    documents = VALUES[:2000, :-1]  # the last proportion follows from the others
    return square("mahalanobis", documents)


# measure: (its options, the peer's name, the peer)
CASES = {
    "cosine": ({}, "pdist", lambda: 1 - square("cosine")),
    "cosine-normed": ({}, "pdist", cosine_normed),
    "tanimoto": ({}, "pdist", tanimoto),
    "jaccard": ({"presence": PRESENCE}, "pdist", lambda: 1 - square("jaccard", VECTORS > PRESENCE)),
    "log-likelihood": ({"presence": PRESENCE}, "pdist", log_likelihood),
    "pearson": ({}, "pdist", lambda: 1 - square("correlation")),
    "spearman": ({}, "pandas", lambda: FRAME.corr("spearman").to_numpy()),
    "angle": ({}, "pdist", lambda: np.arccos(1 - square("cosine"))),
    "manhattan": ({}, "pdist", lambda: square("cityblock")),
    "euclidean": ({}, "pdist", lambda: square("euclidean")),
    "chebyshev": ({}, "pdist", lambda: square("chebyshev")),
    "minkowski": ({"minkowski_p": 2.5}, "pdist", lambda: square("minkowski", p=2.5)),
    "mahalanobis": ({"nodes": "documents"}, "pdist", mahalanobis),
}

if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    for measure, (options, name, peer) in CASES.items():
        values = VALUES[:2000] if measure == "mahalanobis" else VALUES
        ours, got = best_of(lambda: browsegraph.build(values, measure, **options).matrix, 7)  # noqa: B023
        theirs, expected = best_of(peer, 7)
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-7)
        target(
            f"{measure} {ours:.3f} s, {name} {theirs:.3f} s, times as fast", theirs / ours, least=1
        )

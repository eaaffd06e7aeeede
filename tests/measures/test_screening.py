"""Screening in single precision never changes which edges --top keeps."""

import numpy as np
import pytest
from helpers import random_theta

import browsegraph

SIZE, TOP = 2600, 3


def hard_documents():
    """Copies, copies that single precision cannot tell apart, and empty and far smaller rows."""
    random, theta = np.random.default_rng(0), random_theta(SIZE, 12)
    theta[100:110] = theta[5]
    theta[200:220] = theta[7] * (1 + 1e-4 * random.random((20, 12)))
    theta[300:320] = theta[9] * (1 + 1e-8 * random.random((20, 12)))
    theta[::97] = 0
    theta[400:410] *= 1e-60
    return theta


@pytest.mark.parametrize("measure", ["cosine", "browsing"])
def test_the_best_edges_are_those_of_the_whole_matrix(measure):
    options = {"nodes": "documents", "top": TOP, "input_format": "wide"}
    graph = browsegraph.build(hard_documents(), measure, jobs=1, **options)
    matrix, edges, expected = graph.matrix, graph.edges, set()
    for source, row in enumerate(matrix):
        near = [t for t in np.argsort(-row)[:40].tolist() if t != source and row[t] > 0]
        for target in sorted(near, key=lambda t: (-float(f"{row[t]:.11e}"), t))[:TOP]:
            pair = source, target
            expected.add(tuple(sorted(pair)) if measure == "cosine" else pair)
    source, target = edges["Source"].astype(int), edges["Target"].astype(int)
    assert set(zip(source, target, strict=True)) == expected
    np.testing.assert_allclose(edges["Weight"], matrix[source, target], rtol=1e-14)
    assert browsegraph.build(hard_documents(), measure, jobs=3, **options).edges.equals(edges)

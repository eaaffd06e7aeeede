"""On very small and very large values, a measure is right or it refuses."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from helpers import block_size, matrix_of, refused
from scipy.sparse import csr_array

import browsegraph

TINY = "document,Topic_1,Topic_2\na,1e-170,2e-170\nb,3e-170,1e-170\nc,2e-170,2e-170\n"
BASE = np.random.default_rng(0).random((24, 4)) + 0.1
HALF = np.arange(24)[:, None] < 12
SCALES = {
    **{f"all {size}": size for size in (1e-320, 1e-300, 1e-160, 1e-150, 1e153, 1e160, 1e308)},
    "one column": np.array([1e-200, 1, 1, 1]),
    "two columns": np.array([1e-161, 1, 1e-163, 1]),
    "far apart": np.array([1e100, 1e-100, 1, 1]),
    "at the threshold": np.where(HALF, 2.0**-481, 2.0**-479) * np.ones(4),
    "faint, then ordinary": np.where(HALF, [1e-161, 1e-200, 1, 1], [1, 1e-200, 1e-200, 1]),
    "faint, then empty": np.where(HALF, [1e-200, 1, 1, 1], [0, 1, 1, 1]),
}
NEVER_REFUSED_IN_RANGE = ("cosine", "tanimoto", "pearson", "manhattan")


def cosine(x, y):
    return x @ y / (x @ x * (y @ y)).sqrt()


# In decimals, whose exponents cannot run out.
EXACT = {
    "cosine": cosine,
    "tanimoto": lambda x, y: x @ y / (x @ x + y @ y - x @ y),
    "pearson": lambda x, y: cosine(x - x.sum() / len(x), y - y.sum() / len(y)),
    "angle": lambda x, y: np.arccos(float(cosine(x, y))),
    "euclidean": lambda x, y: ((x - y) @ (x - y)).sqrt(),
    "manhattan": lambda x, y: abs(x - y).sum(),
    "chebyshev": lambda x, y: abs(x - y).max(),
    "minkowski": lambda x, y: (abs(x - y) ** 3).sum() ** (Decimal(1) / 3),
}


def decimals(values):
    return np.vectorize(Decimal)(values)


def built(values, measure, path):
    options = {"minkowski_p": 3} if measure == "minkowski" else {}
    if path != "streamed":
        values, options["nodes"] = values.T, "documents"
    if path == "sparse":
        values, options["limit"] = csr_array(values), {"dense-nodes": 4}
    with block_size():
        return browsegraph.build(values, measure, input_format="wide", **options).matrix


@pytest.mark.parametrize("path", ["streamed", "in memory", "sparse"])
@pytest.mark.parametrize("measure", EXACT)
def test_right_or_refused(measure, path):
    for name, scale in SCALES.items():
        values = BASE * scale
        try:
            found = built(values, measure, path)
        except browsegraph.InputError as error:
            assert "Rescale" in str(error), name
            lowest = 1e-305 if measure == "manhattan" else 3e-145
            in_range = values.max(axis=0).min() > lowest and values.max() < 1e150
            assert not (in_range and measure in NEVER_REFUSED_IN_RANGE), name
            continue
        with localcontext(prec=40):
            vectors = decimals(values.T)
            expected = [[float(EXACT[measure](x, y)) for y in vectors] for x in vectors]
        close = 1e-140 if measure in ("cosine", "tanimoto") else 0
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=close, err_msg=name)


@pytest.mark.parametrize("sparse", [False, True])
def test_browsing_is_right_or_refused(sparse, monkeypatch):
    if sparse:
        monkeypatch.setattr("browsegraph.score.SPARSE_FROM_NODES", 0)
        monkeypatch.setattr("browsegraph.score.SPARSE_UP_TO_DENSITY", 2)
    more = {"one huge row": np.where(np.arange(24)[:, None], 1, 1.5e308), "dead": [1e-308, 1, 1, 1]}
    for name, scale in (SCALES | more).items():
        values = BASE * scale
        try:
            found = built(csr_array(values) if sparse else values, "browsing", "streamed")
        except browsegraph.InputError as error:
            assert "Rescale" in str(error) and not 1e-305 < values.max() < 1e305, name
            continue
        shares = decimals(values) / decimals(values).sum(axis=1, keepdims=True)
        expected = (shares.T @ shares / shares.sum(axis=0)[:, None]).astype(float)
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-100, err_msg=name)


@pytest.mark.parametrize("scale", [1e-200, 1e200, 1e307])
@pytest.mark.parametrize(
    ("measure", "options"),
    [
        ("spearman", {}),
        ("cosine-normed", {}),
        ("mahalanobis", {"nodes": "documents"}),
        ("pearson", {"co_rated": True}),
        ("cosine", {"shrink": 3}),
        ("jaccard", {}),
    ],
)
def test_the_scale_of_the_values_does_not_matter(measure, options, scale):
    def matrix(factor):
        presence = {} if "nodes" in options or not options else {"presence": 0.3 * factor}
        with block_size():
            values = BASE * (BASE > 0.2) * factor
            return browsegraph.build(values, measure, **options, **presence).matrix

    try:
        found = matrix(scale)
    except browsegraph.InputError as error:
        assert "Rescale" in str(error)
        assert scale > 1 or measure in ("cosine-normed", "pearson", "cosine")
    else:
        np.testing.assert_allclose(found, matrix(1), atol=1e-7)


def test_a_tiny_file(write):
    assert "under 3e-145" in refused("build", write(TINY), "--measure", "cosine")
    _, found = matrix_of(write(TINY.replace("e-170", "e-140")), "--measure", "cosine")
    assert found[0, 1] == pytest.approx(9 / (14 * 9) ** 0.5)
    assert "Rescale" in refused("build", write(TINY), "--measure", "manhattan", "--top", 1)

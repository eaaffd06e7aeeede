"""Any matrix in any layout and dialect reads back the same, and damage never crashes."""

import contextlib
import csv
import gzip
import io

import numpy as np
from helpers import block_size, naive_browsing
from hypothesis import example, given, settings
from hypothesis import strategies as st
from test_containers import CONTAINERS
from test_dialects import SAME
from test_layouts import FILES

import browsegraph

LAYOUTS = ["wide", "bare", "mallet", "pairs", "long", "vector", "tuples"]
ODD_NAMES = ["plain", "é ü", "a, b; c", 'say "hi"', "two\nlines", "#1", "1990", "x\ty"]


@st.composite
def models(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    theta = random.dirichlet(np.full(draw(st.integers(2, 9)), 0.7), draw(st.integers(3, 30)))
    if draw(st.booleans()):
        theta[2:][theta[2:] < 0.1] = 0
    return theta / theta.sum(axis=1, keepdims=True) if draw(st.booleans()) else theta


def table(theta, layout, names, number):
    rows = list(zip(names, theta.tolist(), strict=True))
    if layout in ("wide", "bare"):
        header = [["doc", "year", *(f"Topic {k}" for k in range(theta.shape[1]))]]
        body = [[name, 1900 + i % 7, *map(number, row)] for i, (name, row) in enumerate(rows)]
        return header + body if layout == "wide" else [row[2:] for row in body]
    if layout == "mallet":
        return [[i, name, *map(number, row)] for i, (name, row) in enumerate(rows)]
    if layout == "pairs":
        ordered = [
            sorted(((v, k) for k, v in enumerate(row) if v), reverse=True) for _, row in rows
        ]
        cells = [[cell for v, k in row for cell in (k, number(v))] for row in ordered]
        return [[i, name, *cells[i]] for i, name in enumerate(names)]
    if layout == "long":
        cells = [[n, k, number(row[k])] for k in range(theta.shape[1]) for n, row in rows if row[k]]
        return [["document", "topic", "gamma"], *cells]
    if layout == "vector":
        return [["doc", "topics"], *rows]
    return [["doc", "topics"], *([n, [(k, v) for k, v in enumerate(row) if v]] for n, row in rows)]


@settings(max_examples=120)
@given(
    models(),
    st.sampled_from(LAYOUTS),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.lists(st.sampled_from(ODD_NAMES), min_size=1, max_size=3),
    st.integers(16, 3000),
    st.booleans(),
)
def test_round_trip(theta, layout, marks, line_end, encoding, quoting, stems, size, compress):
    names = [f"{stems[i % len(stems)]}_{i}" for i in range(len(theta))]
    rows = table(theta, layout, names, lambda value: repr(value).replace(".", marks[1]))
    text = io.StringIO()
    for row in rows:
        csv.writer(text, delimiter=marks[0], quoting=quoting, lineterminator="\r\n").writerow(row)
    data = text.getvalue().replace("\r\n", line_end).encode(encoding)
    with block_size(size, size // 8):
        graph = browsegraph.build(io.BytesIO(gzip.compress(data) if compress else data))
    np.testing.assert_allclose(graph.matrix, naive_browsing(theta), rtol=1e-11)


SEEDS = [text.encode() for _, text in FILES.values()] + [text.encode() for text in SAME.values()]
SEEDS += [data for name, data in CONTAINERS.items() if name != "xlsx"]
JUNK = st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b"\t", b" ", b"-", b"1e999", b"1e300", b"[", b"9" * 30, b"NA", b"\xff\xfe", b"#"])  # fmt: skip


@settings(max_examples=300)
@example(b'"[(0, 0.5), (1, 0.5)]"\nx,[]\nb,"[(0, 0.8), (2, 0.2)]"\nc,"[(0, 1.0)]"\n', [], 11)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), JUNK), min_size=1, max_size=4),
    st.sampled_from([11, 100_000]),
)
def test_damage_gives_a_result_or_a_clean_error(data, edits, size):
    for where, removed, junk in edits:
        start = int(where * len(data))
        data = data[:start] + junk + data[start + removed :]
    with block_size(size), contextlib.suppress(browsegraph.BrowsegraphError):
        sums = browsegraph.build(io.BytesIO(data), documents=False).matrix.sum(axis=1)
        assert (np.isclose(sums, 1) | (sums == 0)).all()

"""What many test files share."""

import csv
import io
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from click.testing import CliRunner

import browsegraph
from browsegraph.cli import cli

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
MODEL, KEYS = EXAMPLES / "doc-topics.txt", EXAMPLES / "topic-keys.txt"
LABELS, METADATA = EXAMPLES / "labels.csv", EXAMPLES / "metadata.csv"
FEDERALIST = EXAMPLES / "federalist"
RUNS = EXAMPLES / "runs"
COMMAND = [sys.executable, "-m", "browsegraph"]

# The worked example of docs/methods.md, and its browsing matrix worked out by hand.
THETA = np.array([[0.5, 0.5, 0], [0.8, 0, 0.2], [0.2, 0.2, 0.6], [1, 0, 0]])
BROWSING = np.array([[0.772, 0.116, 0.112], [29 / 70, 29 / 70, 12 / 70], [0.35, 0.15, 0.5]])
TOY_CSV = "doc,t0,t1,t2\na,0.5,0.5,0\nb,0.8,0,0.2\nc,0.2,0.2,0.6\nd,1,0,0\n"


def run(*arguments, input=None, exit_code=0):
    """Run the command in this process. A traceback fails the test."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result


def refused(*arguments, exit_code=1):
    """The error message of a command that must fail."""
    result = run(*arguments, exit_code=exit_code)
    assert result.stdout == ""
    return " ".join(result.stderr.split())


def process(*arguments, **settings):
    """Run the command as a process of its own."""
    settings = {"capture_output": True, "timeout": 120} | settings
    return subprocess.run([*COMMAND, *map(str, arguments)], **settings)


def rows_of(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def naive_browsing(values, weights=None):
    """Browsing similarity by its definition, one number at a time."""
    count = len(values[0])
    met, wanted = np.zeros((count, count)), np.zeros(count)
    for document, row in enumerate(np.asarray(values, float).tolist()):
        length, weight = sum(row), 1 if weights is None else weights[document]
        for i in range(count if length else 0):
            wanted[i] += weight * row[i] / length
            for j in range(count):
                met[i, j] += weight * (row[i] / length) * (row[j] / length)
    return met / np.where(wanted > 0, wanted, 1)[:, None]


def example_theta():
    return np.loadtxt(MODEL, delimiter="\t", usecols=range(2, 42))


@contextmanager
def block_size(text_bytes=60, values=20):
    """Blocks so small that even a toy input is read as many."""
    with (
        patch("browsegraph.read.shards.CHUNK_BYTES", text_bytes),
        patch("browsegraph.read.block.BLOCK_VALUES", values),
    ):
        yield


def matrix_of(*arguments, **settings):
    """The ids and values that `build --format matrix` prints."""
    text = run("build", *arguments, "--format", "matrix", **settings).stdout
    header, *rows = csv.reader(io.StringIO(text))
    assert [row[0] for row in rows] == header[1:]
    return header[1:], np.array([row[1:] for row in rows], float)


def assert_toy(*arguments, ids=None, **settings):
    found, matrix = matrix_of(*arguments, **settings)
    np.testing.assert_allclose(matrix, BROWSING, rtol=1e-12)
    assert ids is None or found == ids.split()


def random_theta(documents, topics, seed=0, alpha=0.3):
    return np.random.default_rng(seed).dirichlet(np.full(topics, alpha), documents)


def pairs_of(graph):
    return list(zip(graph.edges.Source, graph.edges.Target, strict=True))


def by_row(**columns):
    """Keywords that give the documents these columns of metadata."""
    return {"metadata": pd.DataFrame(columns), "metadata_by_row": True}


def by_ends(edges):
    return edges.set_index([edges.Source.astype(int), edges.Target.astype(int)])


def edges_of(source, **options):
    """With the test's columns, indexed by the numbers of their two topics."""
    return by_ends(browsegraph.build(source, significance=True, **options).edges)


def colour_of(element):
    """Of a node or an edge of a GEXF file."""
    return "#" + bytes(int(element.find("{*}color").get(part)) for part in "rgb").hex()

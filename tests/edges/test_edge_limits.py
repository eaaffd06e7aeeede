"""The limits on edges count those that are really made."""

import numpy as np
import pytest
from helpers import MODEL, random_theta, refused, rows_of, run
from scipy.sparse import csr_array

import browsegraph

CENTURIES = ["--name-pattern", "(?P<year>[0-9]{4})", "--split-by", "year:100"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"top": 7},
        {"backbone": True, "self_loops": True},
        {"underwood": 0.001},
        {"min_lift": 1.2, "one_way": True},
        {"measure": "cosine", "top": 7},
        {"measure": "pearson", "min_weight": 0.5, "self_loops": True},
    ],
)
def test_a_graph_fits_a_limit_of_its_own_size_and_no_less(options):
    theta, options = random_theta(600, 6), options | {"nodes": "documents"}
    edges = browsegraph.build(theta, **options).edges
    assert browsegraph.build(theta, **options, limit={"edges": len(edges)}).edges.equals(edges)
    for limit in (len(edges) - 1, len(edges) // 3):
        with pytest.raises(browsegraph.InputError, match="--limit edges=N"):
            browsegraph.build(theta, **options, limit={"edges": limit})


def test_edges_among_a_few_of_many_nodes_are_counted():
    values = np.eye(3000)
    values[0, 1:40] = 1
    with pytest.raises(browsegraph.InputError, match=f"{40 * 39:,} edges"):
        browsegraph.build(csr_array(values), limit={"edges": 1000})


def test_a_generous_top_counts_only_the_edges_there_are(tmp_path):
    pairs = csr_array(np.kron(np.eye(300), [3, 4]))
    limit = dict.fromkeys(["edges", "file-edges"], 600)
    graph = browsegraph.build(pairs, top=200, positions=False, limit=limit)
    graph.write(tmp_path / "pairs.graphml")
    assert (tmp_path / "pairs.graphml").read_text().count("<edge ") == 600


@pytest.mark.parametrize(
    ("limit", "name"), [("edges", "a.csv"), ("edges", "a.gexf"), ("picture-edges", "a.html")]
)
def test_the_groups_of_one_file_count_together(limit, name, tmp_path):
    command = ["build", MODEL, *CENTURIES, "--top", 2]
    total = len(rows_of(run(*command).stdout))
    assert total > 2 * 40 * 2
    command += ["-o", tmp_path / name, "--limit"]
    assert f"{total:,} edges" in refused(*command, f"{limit}={total - 1}")
    run(*command, f"{limit}={total}")


def test_a_file_for_each_group_has_a_limit_of_its_own(tmp_path):
    name = tmp_path / "{group}.graphml"
    run("build", MODEL, *CENTURIES, "--top", 2, "-o", name, "--limit", "file-edges=80")
    assert len(list(tmp_path.glob("*.graphml"))) > 1

"""Node positions: no overlap, few crossings, and the same every time."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from helpers import MODEL
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import browsegraph
from browsegraph.core.workers import one_blas_thread
from browsegraph.map.layout import Links, place


@pytest.fixture(scope="module", autouse=True)
def as_in_a_build():
    with one_blas_thread():
        yield


def ends_of(graph):
    return np.array(list(graph.edges()), np.int32).reshape(-1, 2).T


def placed(graph, seed=0, communities=None):
    graph = nx.convert_node_labels_to_integers(graph)
    radii = np.random.default_rng(1).uniform(4, 100, len(graph))
    return place(*ends_of(graph), radii, seed, communities), radii


def assert_apart(points, radii):
    """Within ±5,000, and unless that is tight, with room for a label between any two rims."""
    assert points.shape == (len(radii), 2)
    assert np.abs(points).max() <= 5_000
    one, other = KDTree(points).query_pairs(5 * radii.max(), output_type="ndarray").T
    gaps = np.hypot(*(points[one] - points[other]).T) - radii[one] - radii[other]
    assert (gaps > (2 * radii.max() if len(radii) <= 100 else 0)).all()


def crossings(points, graph):
    def turn(a, b, c):
        (ax, ay), (bx, by), (cx, cy) = points[a], points[b], points[c]
        return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)

    return sum(
        turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0
        for (a, b), (c, d) in combinations(graph.edges(), 2)
        if len({a, b, c, d}) == 4
    )


def purity(points, communities):
    """The share of each node's three nearest that are in its community, if that has over three."""
    nearest = KDTree(points).query(points, 4)[1][:, 1:]
    same = communities[nearest] == communities[:, None]
    return same[np.bincount(communities)[communities] > 3].mean()


def planted(groups, size):
    """A node has about four links in its community, and two outside."""
    graph = nx.planted_partition_graph(groups, size, 4 / size, 2 / (groups * size), seed=0)
    return graph, np.arange(groups * size) // size


SHAPES = {
    "one node": nx.empty_graph(1),
    "two nodes": nx.empty_graph(2),
    "one edge": nx.path_graph(2),
    "no edges": nx.empty_graph(50),
    "self-loops": nx.Graph([(0, 0), (1, 1), (1, 2), (2, 3)]),
    "both directions": nx.DiGraph([(0, 1), (1, 0), (1, 2), (2, 1)]),
    "path": nx.path_graph(30),
    "long path": nx.path_graph(1_000),
    "star": nx.star_graph(60),
    "large star": nx.star_graph(2_000),
    "twins": nx.complete_bipartite_graph(2, 30),
    "complete": nx.complete_graph(40),
    "many scraps": nx.disjoint_union_all([nx.cycle_graph(3 + n % 5) for n in range(130)]),
    "giant and dust": nx.gnm_random_graph(1_000, 900, seed=0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_circles_never_overlap(shape):
    assert_apart(*placed(SHAPES[shape]))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=20), st.integers(0, 99))
def test_circles_of_any_small_graph_never_overlap(edges, seed):
    graph = nx.empty_graph(10)
    graph.add_edges_from(edges)
    assert_apart(*placed(graph, seed, np.arange(10) % (1 + seed % 10)))


def test_a_graph_too_large_for_a_square_matrix_fits_without_overlap():
    random, count = np.random.default_rng(0), 50_000
    radii = random.uniform(4, 20, count)
    assert_apart(place(*random.integers(count, size=(2, 150_000)), radii, 0), radii)


def test_circles_that_cannot_all_fit_still_spread_within_5000():
    points = place(np.arange(6_000), np.arange(6_000) // 2, np.full(6_000, 100.0), 0)
    assert 4_900 < np.abs(points).max() <= 5_000
    assert KDTree(points).query(points, 2)[0][:, 1].min() > 50


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("groups", "size"), [(5, 12), (10, 25), (20, 50)])
def test_planted_communities_are_regions(groups, size, seed):
    graph, communities = planted(groups, size)
    points, radii = placed(graph, seed, communities)
    assert_apart(points, radii)
    assert purity(points, communities) >= 0.85 > purity(placed(graph, seed)[0], communities)


def test_nodes_alone_stay_near_their_neighbours_and_out_of_the_regions():
    graph, communities = planted(6, 15)
    graph.add_edges_from((90 + n, 3 * n + step) for n in range(30) for step in range(3))
    communities = np.append(communities, 6 + np.arange(30))
    points, _ = placed(graph, 0, communities)
    assert purity(points, communities) >= 0.85
    lengths = [np.hypot(*(points[a] - points[b])) for a, b in graph.edges(range(90, 120))]
    assert np.mean(lengths) < pdist(points).mean() / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_example_has_regions_and_few_crossings(seed):
    graph = browsegraph.build(MODEL, backbone=True, seed=seed).to_networkx().to_undirected()
    graph = nx.convert_node_labels_to_integers(graph)
    radii, communities = (
        np.array([value for _, value in graph.nodes(data=name)]) for name in ("size", "community")
    )
    points = place(*ends_of(graph), radii, seed, communities)
    assert crossings(points, graph) <= 20
    assert purity(points, communities) >= 0.85
    width, height = np.ptp(points, axis=0)
    assert width > 1.3 * height


@pytest.mark.parametrize("side", [6, 25])
def test_distances_on_a_grid_follow_the_graph(side):
    points, _ = placed(nx.grid_2d_graph(side, side))
    hops = pdist([divmod(node, side) for node in range(side**2)], "cityblock")
    assert np.corrcoef(pdist(points), hops)[0, 1] > 0.9


@pytest.mark.parametrize("count", [30, 300, 500])
def test_the_seed_decides_the_layout(count):
    graph = nx.gnm_random_graph(count, 2 * count, seed=0)
    assert np.array_equal(placed(graph, 5)[0], placed(graph, 5)[0])
    assert not np.array_equal(placed(graph, 5)[0], placed(graph, 6)[0])


def test_direction_and_repeats_of_edges_make_no_difference():
    source, target = ends_of(nx.petersen_graph())
    radii = np.full(10, 20.0)
    twice = place(np.append(target, source), np.append(source, target), radii, 0)
    assert np.array_equal(twice, place(source, target, radii, 0))


def test_parts_are_packed_side_by_side_on_a_landscape_page():
    graph = nx.disjoint_union_all(
        [nx.cycle_graph(14), nx.wheel_graph(7), nx.path_graph(3), nx.empty_graph(12)]
    )
    points, _ = placed(graph)
    parts = [points[list(nodes)] for nodes in nx.connected_components(graph)]
    for one, other in combinations(parts, 2):
        assert ((one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0))).any()
    width, height = np.ptp(points, axis=0)
    assert height < width < 3 * height


def test_parts_and_hops_agree_with_networkx():
    graph = nx.gnm_random_graph(120, 100, seed=2)
    parts = Links.between(*ends_of(graph), len(graph)).components()
    assert sorted(nodes.tolist() for nodes, _ in parts) == sorted(
        map(sorted, nx.connected_components(graph))
    )
    nodes, links = parts[0]
    expected = nx.floyd_warshall_numpy(graph.subgraph(nodes.tolist()), nodes.tolist())
    assert np.array_equal(links.hops_from(np.arange(len(nodes))), expected)

"""The time that positions take, and how well they show communities, beside networkx's layout."""

import logging
import statistics
import time

import networkx as nx
import numpy as np
from timing import ROOT, target

import browsegraph
from browsegraph.core.workers import one_blas_thread
from browsegraph.map.layout import place

SEEDS = range(5)


def planted(topics, groups, documents=8_000):
    """Each document favours the topics of one group, and a few others."""
    random = np.random.default_rng(0)
    is_at_home = random.integers(groups, size=(documents, 1)) == np.arange(topics) % groups
    # Ties between single topics give the map its links between communities.
    ties = random.integers(topics, size=(topics, 2))[random.integers(topics, size=documents)]
    alpha = np.where(is_at_home, 0.1, 0.005)
    alpha[np.arange(documents)[:, None], ties] += 0.3
    shares = random.gamma(alpha)
    return shares / shares.sum(axis=1, keepdims=True)


def purity(points, communities):
    """The share of each node's three nearest that are in its community, if that has over three."""
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:4]
    same = communities[nearest] == communities[:, None]
    return same[np.bincount(communities)[communities] > 3].mean()


def crossings(points, source, end):
    along, offsets = points[end] - points[source], points - points[source, None]
    sides = np.sign(along[:, :1] * offsets[..., 1] - along[:, 1:] * offsets[..., 0])
    straddles = sides[:, source] * sides[:, end] < 0
    return (straddles & straddles.T).sum() // 2


def compare(title, model):
    graph = browsegraph.build(model, backbone=True).to_networkx().to_undirected()
    graph = nx.convert_node_labels_to_integers(graph)
    source, end = np.array(graph.edges).T
    radii, communities = (
        np.array([value for _, value in graph.nodes(data=name)]) for name in ("size", "community")
    )
    layouts = {
        "networkx, Kamada-Kawai": lambda _: np.array(
            list(nx.kamada_kawai_layout(graph, weight=None).values())
        ),
        "browsegraph": lambda seed: place(source, end, radii, seed, communities),
    }
    print(f"  {title}: median time, and the worst of {len(SEEDS)} seeds")
    for name, layout in layouts.items():
        runs = []
        for seed in SEEDS:
            started = time.perf_counter()
            points = layout(seed)
            seconds = time.perf_counter() - started
            runs.append((seconds, purity(points, communities), crossings(points, source, end)))
        times, purities, counts = zip(*runs, strict=True)
        seconds = statistics.median(times)
        print(
            f"  {name:<28}{seconds:6.3f} s, purity {min(purities):.2f}, {max(counts):,} crossings"
        )
    target("purity", min(purities), least=0.85)
    return seconds, max(counts)


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    with one_blas_thread():
        _, count = compare("The example", ROOT / "examples" / "doc-topics.txt")
        target("crossings", count, most=20)
        seconds, _ = compare("250 topics in 12 planted communities", planted(250, 12))
        target("seconds", seconds, most=1)

"""--contrast on groups between which nothing differs: sides.py [FOLDER]"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from clumped import CORPORA, EXAMPLES, build, real_models
from timing import target

from noise import FEW_TO_A_GROUP, NO_DIFFERENCE, prior, source_of  # isort: skip  (clumped finds it)


def differs(graph):
    tables = (graph.nodes, graph.edges)
    return any((table.p_contrast <= 0.05).any() for table in tables if "p_contrast" in table)


def true_share(kind, seed):
    """Each topic's share in an endless corpus of this kind, or NaN where that is not known."""
    # Groups that are mixed through one drift share its course, so it does not average out.
    if "works" in kind or "waves" in kind:
        return np.full(30, 1 / 30)  # the topics are all alike
    if kind in ("independent, sorted by group", "groups of 3% of the corpus"):
        random = np.random.default_rng(seed)
        if "3%" in kind:
            random.permutation(2000)  # as that kind does before it draws its prior
        alpha = prior(random)
        return alpha / alpha.sum()
    return np.full(30, np.nan)


def covered(nodes, groups, true_share):
    ends = ([f"prevalence_{group}_{end}" for group in range(groups)] for end in ("low", "high"))
    low, high = (nodes[columns].to_numpy(float).T for columns in ends)
    return ((low <= true_share) & (true_share <= high))[~np.isnan(low)].mean()


def gap_to_pandas(nodes, frame, side):
    means = frame.div(frame.sum(axis=1), axis=0).groupby(side).mean()
    return np.abs(nodes[[f"prevalence_{g}" for g in means.index]].T.to_numpy() - means).max(
        axis=None
    )


def nothing_differs(groups):
    print(f"  {groups} groups")
    largest_gap = 0
    for name, make in (NO_DIFFERENCE | FEW_TO_A_GROUP).items():
        found, tested, coverage = [], [], []
        for seed in range(CORPORA):
            frame, columns = make(np.random.default_rng(seed), groups)
            graph = build(**source_of(frame, columns), contrast="side")
            nodes = graph.nodes
            found.append(differs(graph))
            tested.append(nodes.p_contrast.notna().any())
            coverage.append(covered(nodes, groups, true_share(name, seed)))
            largest_gap = max(largest_gap, gap_to_pandas(nodes, frame, columns["side"]))
        print(f"  {name}")
        # With about three works or waves to a group, the groups do differ as sets of documents.
        holds = name in NO_DIFFERENCE or groups == 2
        target("% of corpora that were tested", 100 * np.mean(tested), least=100)
        target("% where something differs", 100 * np.mean(found), most=10 if holds else None)
        if not np.isnan(true_share(name, 0)).any():
            least = 90 if holds else None
            target("% of intervals that hold the true share", 100 * np.mean(coverage), least)
    target("largest gap to pandas's prevalence, in billionths", 1e9 * largest_gap, most=0.001)


def real_groups(folder):
    def varying(source, metadata, contrast):
        return (build(source, metadata=metadata, contrast=contrast).nodes.p_contrast <= 0.05).sum()

    count = varying(EXAMPLES / "doc-topics.txt", EXAMPLES / "metadata.csv", "year:20")
    target("State of the Union by 20 years, topics of 40 that vary", count, least=30)
    for path in folder.glob("*/poliblog") if folder else ():
        run, posts = path / "run1.csv.gz", path / "posts.csv"
        target("blog posts by blog, topics of 30 that vary", varying(run, posts, "blog"), least=18)
        target("by month", varying(run, posts, "date:month"))


def novels(folder):
    table, frame = pd.read_csv(folder / "novels" / "novels.csv"), real_models(folder)["novels"]
    author, names = table.author.factorize()
    found, among_four = [], []
    for seed in range(5 * CORPORA):  # 40 draws cannot tell 5% from 15%
        random = np.random.default_rng(seed)
        four = table.assign(side=random.integers(4, size=len(names))[author])
        among_four.append(differs(build(frame, metadata=four, contrast="side")))
        is_blank = (random.random(len(names)) < 0.3)[author]
        side = random.choice(["a", "b"], len(names))[author]
        metadata = table.assign(side=side, author=table.author.mask(is_blank))
        found.append(differs(build(frame, metadata=metadata, contrast="side=a,b")))
    print("  novels, each author in one of four groups")
    target("% where something differs", 100 * np.mean(among_four), most=10)
    print("  novels, a coin for each author, 30% of them blank")
    target("% where something differs", 100 * np.mean(found), most=10)


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    nothing_differs(2)
    nothing_differs(6)
    real_groups(folder)
    if folder:
        novels(folder)

"""The chance test, intervals and the contrast on clumped corpora: clumped.py PART [FOLDER]

FOLDER holds real models that are too large for the repository: see docs/performance.md.
"""

import logging
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ROOT, target

sys.path.append(str(ROOT / "tests"))
from noise import (
    CLUMPED,
    PLANTED,
    WHOLE,
    baskets,
    in_waves,
    in_works,
    named,
    planted,
    slid,
    source_of,
    uneven,
    works_of,
)

import browsegraph

CORPORA = 40
EXAMPLES = ROOT / "examples"
build = partial(browsegraph.build, positions=False, documents=False)


def mallet(path):
    return pd.read_csv(path, sep="\t", header=None, index_col=1).drop(columns=0).rename_axis(None)


def real_models(folder):
    models = {
        "State of the Union": mallet(EXAMPLES / "doc-topics.txt"),
        "Federalist": mallet(EXAMPLES / "federalist" / "doc-topics.txt.gz"),
    }
    if folder:
        models["novels"] = pd.read_csv(folder / "novels" / "run1.csv.gz", index_col=0)
    return {name: frame.set_axis(range(frame.shape[1]), axis=1) for name, frame in models.items()}


def solid(source, column="q", **options):
    """The backbone's edges that pass."""
    edges = build(source, backbone=True, **options).edges
    return edges[edges[column] <= 0.05]


def by_row(**columns):
    return {"metadata": pd.DataFrame(columns), "metadata_by_row": True}


def weighted(random):
    frame = in_works(random, uneven(random))
    return solid(frame, weight_column="w", **by_row(w=random.lognormal(0, 1, len(frame))))


def in_periods(random):
    frame = in_works(random, [30] * 60)
    period = works_of(frame) // 10
    frame *= random.lognormal(0, 0.7, (6, 30))[period]
    return solid(frame, "q_within", within="period", **by_row(period=period))


def shuffled(random):
    return solid(in_works(random, uneven(random)).sample(frac=1, random_state=random))


def in_shards(random):
    frame = in_works(random, uneven(random)).sample(frac=1, random_state=random)
    return solid([frame.iloc[start::7] for start in range(7)])


def unnamed(sizes, *shape):
    return lambda random: solid(in_works(random, sizes, *shape).to_numpy())


def calibration(folder):
    kinds = {name: lambda r, make=make: solid(make(r)) for name, make in CLUMPED.items()}
    for name, frame in real_models(folder).items():
        kinds[f"{name}, slid"] = lambda r, frame=frame: solid(slid(r, frame))
    kinds |= {
        "uneven works, weighted": weighted,
        "works in periods, --within": in_periods,
        "uneven works, rows shuffled": shuffled,
        "uneven works, in 7 shards": in_shards,
        "60 works of 20, with no names": unnamed([20] * 60),
        "near copies, with no names": unnamed([10] * 100, 30, 0.1, 20),
    }
    for name, make in WHOLE.items():
        kinds[name] = lambda r, make=make: solid(**source_of(*make(r)))
    for name, edges_of in kinds.items():
        false = [len(edges_of(np.random.default_rng(seed))) for seed in range(CORPORA)]
        print(f"  {name}")
        target("false solid edges, mean", np.mean(false), most=0.5)
        target("% of corpora with one", 100 * np.mean(np.array(false) > 0), most=20)


def power(folder):
    least = {"State of the Union": 85, "novels": 100}
    for name, frame in real_models(folder).items():
        target(f"{name}, solid edges", len(solid(frame)), least.get(name))
    for path in folder.glob("*/topics64/dt.json.zip") if folder else ():
        target("64 topics, solid edges of 192", len(solid(path)), 160)
    for path in folder.glob("*/poliblog") if folder else ():
        edges = solid(path / "run1.csv.gz", metadata=path / "posts.csv")
        target("blog posts with their metadata, solid edges of 90", len(edges), 80)

    def with_planted(random, frame, columns):
        return source_of(planted(random, frame), columns)

    kinds = {
        name: lambda r, make=make: with_planted(r, make(r), {}) for name, make in CLUMPED.items()
    }
    for name in ("30 authors", "2 sources", "authors in order of time", "authors within outlets"):
        kinds[name] = lambda r, make=WHOLE[name]: with_planted(r, *make(r))
    kinds["baskets"] = lambda random: {"source": baskets(random)}
    for name, make in kinds.items():
        found = []
        for random in map(np.random.default_rng, range(CORPORA)):
            edges = build(**make(random)).edges.set_index(["Source", "Target"])
            found.append((edges.q[PLANTED] <= 0.05).sum())
        target(f"{name}, planted pairs found of 7", np.mean(found))


def coverage(folder):
    """The true values are those of a corpus a thousand times as large."""
    kinds = {
        "20 works of 50": lambda random, times=1: in_works(random, [50] * 20 * times),
        "10 works of 100": lambda random, times=1: in_works(random, [100] * 10 * times),
        "200 works of 5": lambda random, times=1: in_works(random, [5] * 200 * times),
        "one work, in waves": lambda random, times=1: in_waves(random, 0.8, 4000 * times),
    }
    for name, make in kinds.items():
        theta, covered = make(np.random.default_rng(99), 300).to_numpy(), []
        met = theta.T @ theta / len(theta)
        weight = met[~np.eye(30, dtype=bool)].mean() * 30  # the topics are all alike
        for seed in range(CORPORA // 2):
            edges = build(make(np.random.default_rng(seed)), bootstrap=200, seed=seed).edges
            if edges.weight_low.isna().all():  # it said that there are too few to resample
                continue
            covered.append(
                [
                    ((edges[f"{figure}_low"] <= true) & (true <= edges[f"{figure}_high"])).mean()
                    for figure, true in (("weight", weight), ("lift", weight * 30))
                ]
            )
        print(f"  {name}: intervals for {len(covered)} of {CORPORA // 2} corpora")
        for figure, share in zip(("weight", "lift"), np.mean(covered, axis=0), strict=True):
            target(f"% of 95% intervals that hold the {figure}", 100 * share, least=90)


def differing(source, **options):
    """The topics and the pairs."""
    graph = build(source, contrast="side=a,b", **options)
    topics, pairs = (table[table.p_contrast <= 0.05] for table in (graph.nodes, graph.edges))
    return set(topics.id), set(zip(pairs.Source, pairs.Target, strict=True))


def tossed(random, frame):
    """Half of the works on each side."""
    work = works_of(frame)
    return random.permutation(work.max() + 1)[work] % 2 == 0


def by_sides(frame, is_first):
    return differing(frame, **by_row(side=np.where(is_first, "a", "b")))


def contrast(folder):
    kinds = {name: make for name, make in CLUMPED.items() if "work" in name or "copies" in name}
    for name, make in (kinds | {"20 works of 50": lambda r: in_works(r, [50] * 20)}).items():
        found = []
        for random in map(np.random.default_rng, range(CORPORA)):
            frame = make(random)
            found.append(any(by_sides(frame, tossed(random, frame))))
        target(f"{name}, % of corpora where something differs", 100 * np.mean(found), most=10)
    halves = np.arange(2000) < 1000
    found = [any(by_sides(in_waves(np.random.default_rng(s), 0.9), halves)) for s in range(CORPORA)]
    target("halves of one work, % where something differs", 100 * np.mean(found), most=10)
    if folder:
        novels, found = pd.read_csv(folder / "novels" / "novels.csv"), []
        frame, (author, names) = real_models(folder)["novels"], novels.author.factorize()
        for random in map(np.random.default_rng, range(CORPORA)):
            side = random.choice(["a", "b"], len(names))[author]
            found.append(any(differing(frame, metadata=novels.assign(side=side))))
        target(
            "novels, a coin for each author, % where something differs",
            100 * np.mean(found),
            most=10,
        )
    for works in (20, 60):
        topic, pair, others = [], [], []
        for random in map(np.random.default_rng, range(CORPORA)):
            frame = in_works(random, [50] * works, of_works=4)
            first, values = tossed(random, frame), frame.to_numpy(copy=True)
            values[first, 0] *= 2
            # The same passages' shares of two topics, but in one order, so no prevalence moves.
            for rows in np.flatnonzero(first).reshape(-1, 50):
                ranks = (values[rows, 1] * random.lognormal(0, 2, 50)).argsort().argsort()
                values[rows, 2] = np.sort(values[rows, 2])[ranks]
            topics, pairs = by_sides(named(values).set_axis(frame.index), first)
            topic.append("0" in topics)
            pair.append(("1", "2") in pairs)
            others.append(bool(pairs - {("1", "2"), ("2", "1")}))
        target(f"{works} works of 50, % that find a topic twice as common", 100 * np.mean(topic))
        target("% that find the planted pair", 100 * np.mean(pair))
        target("% that find another pair", 100 * np.mean(others), most=10)
    model, papers = (EXAMPLES / "federalist" / name for name in ("doc-topics.txt.gz", "papers.csv"))
    nodes = build(model, metadata=papers, contrast="author=Hamilton,Madison").nodes
    print(f"  Hamilton and Madison differ in topics {nodes.id[nodes.p_contrast <= 0.05].tolist()}")


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    globals()[sys.argv[1]](Path(sys.argv[2]) if sys.argv[2:] else None)

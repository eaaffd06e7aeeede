"""python -m tests.benchmarks [SECTION...] [--movielens PATH]"""

import argparse
import compileall
import os
import subprocess
import sys
from pathlib import Path

from .timing import ROOT, WORK, compare, data, ours, script, target

EXAMPLE = ROOT / "examples" / "doctopics.csv"


def build(source, *flags, output="ours.csv"):
    return ours("build", source, *flags, "-o", output)


def peer(name, source, output="peer.csv"):
    return script("peers.py", name, source, output)


def large():
    """300,000 documents × 100 topics at full precision, to an edge list"""
    wide = data("wide.csv")
    browsegraph, pandas, polars, semicolons, single = compare(
        {
            "browsegraph": build(wide),
            "pandas script": peer("pandas", wide),
            "polars script": peer("polars", wide),
            "browsegraph, semicolons and decimal commas": build(data("semicolons.csv")),
            "browsegraph --jobs 1": build(wide, "--jobs", 1),
        },
        rounds=5,
    )
    target("times as fast as pandas", pandas.seconds / browsegraph.seconds, least=2)
    target("times as fast as polars", polars.seconds / browsegraph.seconds, least=1)
    target("peak MB", browsegraph.megabytes, most=200)
    target(
        "semicolons, times as fast as pandas on commas", pandas.seconds / semicolons.seconds, 1.6
    )
    target("all cores, times as fast as one job", single.seconds / browsegraph.seconds)


def pairs():
    """The same model as MALLET writes it"""
    files = [data(f"mallet-{kind}.txt") for kind in ("dense", "pairs", "ragged")]
    costs = compare({f"{f.name} ({f.stat().st_size / 1e6:.0f} MB)": build(f) for f in files}, 5)
    dense, *others = (f.stat().st_size / cost.seconds for f, cost in zip(files, costs, strict=True))
    for file, speed in zip(files[1:], others, strict=True):
        target(f"{file.name}, share of the dense bytes per second", speed / dense, least=2 / 3)


def example():
    """The example model"""
    edges, peer_edges, graphml, peer_graphml, bootstrap = compare(
        {
            "browsegraph, edge list": build(EXAMPLE),
            "pandas + networkx script, edge list": peer("networkx", EXAMPLE),
            "browsegraph, GraphML with positions": build(EXAMPLE, output="ours.graphml"),
            "pandas + networkx script, GraphML without": peer("networkx", EXAMPLE, "peer.graphml"),
            "browsegraph, GraphML, --bootstrap 200": build(
                EXAMPLE, "--bootstrap", 200, output="ours.graphml"
            ),
        },
        rounds=11,
    )
    target("edge list, share of the script's time", edges.seconds / peer_edges.seconds, most=0.6)
    target("GraphML, times the script", graphml.seconds / peer_graphml.seconds, most=1.15)
    target("200 resamples, times the plain GraphML", bootstrap.seconds / graphml.seconds, most=3)


def tested():
    """300,000 × 100 passages to GraphML, with the chance test; and ten times as many"""
    ordered, shuffled = data("passages.csv"), data("shuffled.csv")
    edges, *graphs = compare(
        {
            "edge list": build(ordered),
            "GraphML, rows in order": build(ordered, output="ours.graphml"),
            "GraphML, rows shuffled": build(shuffled, output="ours.graphml"),
        },
        rounds=5,
    )
    for name, graph, most in zip(("in order", "shuffled"), graphs, (2, 3), strict=True):
        target(f"{name}, times the edge list", graph.seconds / edges.seconds, most=most)
        target("peak MB", graph.megabytes, most=400)
    command = build("-", output="ours.graphml")
    feeders = {
        f"{times * 300_000:,} passages, piped in": script("inputs.py", ordered, times)
        for times in (1, 10)
    }
    small, big = compare(dict.fromkeys(feeders, command), rounds=1, feeders=feeders)
    target("growth in time", big.seconds / small.seconds, most=11)
    target("bytes for each further passage", (big.megabytes - small.megabytes) / 2.7)


def contrast():
    """Comparing two groups of works: its cost, and what it finds in 40 corpora of each kind"""
    flags = ("--metadata", data("works.csv"), "--contrast", "side=a,b")
    page, compared, _ = compare(
        {
            "20,000 passages, a page": build(data("20000.csv"), output="ours.html"),
            "with --contrast": build(data("20000.csv"), *flags, output="ours.html"),
            "200,000 passages, with --contrast": build(
                data("200000.csv"), *flags, output="ours.html"
            ),
        }
    )
    target("times a plain page", compared.seconds / page.seconds, most=3)
    clumped("contrast")


def trends():
    """200,000 documents × 40 topics in 20 groups, to a page"""
    source, flags = data("posts.csv"), ("--metadata", data("blogs.csv"))
    plain, compared = compare(
        {
            "a plain page": build(source, *flags, output="ours.html"),
            "with --contrast blog": build(source, *flags, "--contrast", "blog", output="ours.html"),
        },
        rounds=5,
    )
    target("times the plain page", compared.seconds / plain.seconds, most=1.5)
    target("peak MB", compared.megabytes, most=500)


def with_models(name, *arguments):
    models = filter(None, [os.environ.get("MODELS")])
    subprocess.run(script(name, *arguments, *models), check=True)


def clumped(part):
    with_models("clumped.py", part)


def sides():
    """Comparing groups of whole documents where nothing differs, 40 corpora of each kind"""
    with_models("sides.py")


def texts():
    """From texts with known links to verdicts, beside stm's rule and the three best by cosine"""
    subprocess.run(script("texts.py"), check=True)


def power():
    """What the chance test finds in real models, and of planted pairs"""
    clumped("power")


def runs():
    """Comparing training runs of 100,000 × 100"""
    files = [data(f"run{seed}.csv") for seed in range(10)]
    ten, three, *edges = compare(
        {
            "compare, ten runs": ours("compare", *files),
            "compare, three runs": ours("compare", *files[:3]),
            **{f"edge list of {file.name}": build(file) for file in files},
        }
    )
    target("times the ten edge lists", ten.seconds / sum(cost.seconds for cost in edges), most=1.5)
    target("peak memory, times that of three runs", ten.megabytes / three.megabytes, most=1.15)


def layout():
    """Positions, beside networkx"""
    subprocess.run(script("layout.py"), check=True)


def topics():
    """20,000 documents × 1,000 topics, with --backbone"""
    source = data("many-topics.csv")
    edges, graphml = compare(
        {
            "edge list": build(source, "--backbone"),
            "GraphML": build(source, "--backbone", output="ours.graphml"),
        }
    )
    target("GraphML, times the edge list", graphml.seconds / edges.seconds, most=3)


def groups():
    """300,000 × 100 with a year column"""
    source = data("years.csv")
    plain, split = compare(
        {
            "plain": build(source),
            "--split-by year:10, 20 groups": build(source, "--split-by", "year:10"),
        },
        rounds=7,
    )
    target("split, times the plain build", split.seconds / plain.seconds, most=1.5)


def sparse():
    """5 million ratings of 50,000 items by 200,000 users, top 20, CSV to CSV"""
    source = data("ratings.csv")
    flags = ["--columns", "user,item,rating", "--weight-by-length", "--top", 20]
    browsegraph, theirs = compare(
        {
            "browsegraph": build(source, *flags),
            "pandas + similaripy script": peer("similaripy", source),
        },
        rounds=7,
    )
    target("times as fast as the script", theirs.seconds / browsegraph.seconds, least=1)
    target("peak MB", browsegraph.megabytes, most=700)


def recommend():
    """Ten items for every user of those ratings, CSV to CSV"""
    source = data("ratings.csv")
    flags = [
        "--columns",
        "user,item,rating",
        "--weight-by-length",
        "--all-users",
        "--format",
        "csv",
    ]
    browsegraph, theirs = compare(
        {
            "browsegraph": ours("recommend", source, *flags),
            "pandas + similaripy script": peer("recommender", source),
        }
    )
    target("times as fast as the script", theirs.seconds / browsegraph.seconds, least=1)


def documents():
    """40,000 documents × 40 topics, with the documents as nodes, top 5"""
    source, flags = data("documents.csv"), ["--nodes", "documents", "--top", 5]
    browsegraph, theirs, _ = compare(
        {
            "browsegraph, cosine": build(source, *flags, "--measure", "cosine"),
            "pandas + scikit-learn script": peer("neighbours", source),
            "browsegraph, browsing": build(source, *flags),
        },
        rounds=5,
    )
    target("times as fast as the script", theirs.seconds / browsegraph.seconds, least=1.3)


def shards():
    """40,000 × 40 as one file and as 2,000"""
    parts = sorted(part.relative_to(WORK) for part in data("shards").iterdir())
    one, many = compare(
        {"one file": build(data("documents.csv")), "2,000 shards": build(*parts)}, rounds=7
    )
    target("times the one file", many.seconds / one.seconds, most=4)


def scale():
    """Ten times the documents, piped in"""
    source = str(data("mallet-dense.txt"))
    feeders = {"300,000 × 100": ["cat", source], "3,000,000 × 100": ["cat", *[source] * 10]}
    small, big = compare(dict.fromkeys(feeders, build("-")), feeders=feeders)
    target("growth in time", big.seconds / small.seconds, most=11)
    target("growth in peak memory", big.megabytes / small.megabytes, most=1.2)


def measures():
    """Each measure on 100,000 × 100 in memory (Mahalanobis: 2,000 documents as nodes)"""
    subprocess.run(script("measures.py"), check=True)


def calibration():
    """What the tests find in corpora of unrelated topics, 40 of each kind"""
    subprocess.run(script("chance.py"), check=True)
    clumped("calibration")


def coverage():
    """How often 95% intervals hold the known answer, with the example model's alphas"""
    subprocess.run(script("intervals.py"), check=True)
    clumped("coverage")


SECTIONS = {
    section.__name__: section
    for section in (
        large,
        pairs,
        example,
        tested,
        runs,
        layout,
        topics,
        groups,
        sparse,
        recommend,
        documents,
        shards,
        scale,
        measures,
        calibration,
        power,
        contrast,
        trends,
        sides,
        texts,
        coverage,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join([*SECTIONS, "movielens"]))
    parser.add_argument("--movielens", type=Path, help="the path of MovieLens-100k")
    given = parser.parse_args()
    if unknown := set(given.sections) - {*SECTIONS, "movielens"}:
        parser.error(f"no such section: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    WORK.mkdir(exist_ok=True)
    compileall.compile_dir(ROOT / "browsegraph", quiet=1)  # as installing it would, like the peers
    for name, section in SECTIONS.items():
        if name in given.sections or not given.sections:
            print(f"\n{name}: {section.__doc__}")
            section()
    if "movielens" in given.sections or not given.sections:
        print("\nmovielens: recommendations on MovieLens-100k")
        if given.movielens:
            from .movielens import run

            run(given.movielens)
        else:
            print("  Skipped. Run: make bench ONLY=movielens MOVIELENS=path/to/ml-100k")


main()

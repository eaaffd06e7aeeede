"""How often the tests call something a finding in corpora that hold none."""

import logging
from unittest.mock import patch

import numpy as np
import pandas as pd
from timing import ROOT, target

import browsegraph
from browsegraph.evidence import chance

CORPORA = 40
ALPHA = np.loadtxt(ROOT / "examples" / "topic-keys.txt", usecols=1, delimiter="\t")


def dirichlet(documents, alpha=ALPHA):
    return lambda random: (random.dirichlet(alpha, documents), {}, {})


def ten_words(random):
    return random.multinomial(10, random.dirichlet(ALPHA, 2000)) + ALPHA, {}, {}


def thresholded(random):
    theta = random.dirichlet(ALPHA, 2000)
    return np.where(theta < 0.05, 0, theta), {}, {}


def few_topics(random):
    place = random.random((2000, 40)).argsort(axis=1).argsort(axis=1)
    return random.exponential(size=(2000, 40)) * (place < random.integers(1, 5, (2000, 1))), {}, {}


def periods(size):
    """Each period has its own favourite topics, and nothing else links them."""

    def make(random):
        alphas = ALPHA * random.lognormal(0, 0.7, (2000 // size, 40))
        theta = np.vstack([random.dirichlet(alpha, size) for alpha in alphas])
        return theta, {"period": np.arange(2000) // size}, {"within": "period"}

    return make


def works(random):
    """200 works of 10 passages, which resemble each other."""
    tastes = np.repeat(random.dirichlet(ALPHA, 200), 10, axis=0)
    return (
        random.gamma(30 * tastes + 1e-3),
        {"work": np.arange(2000) // 10},
        {"resample_by": "work"},
    )


def uneven_works(likeness):
    """100 works of 1 to 59 passages. The lower `likeness`, the less a work's passages agree."""

    def make(random):
        work = np.repeat(np.arange(100), random.integers(1, 60, 100))
        tastes = random.dirichlet(ALPHA / ALPHA.sum() / likeness, 100)[work]
        return random.gamma(6 * tastes + 1e-3), {"work": work}, {"resample_by": "work"}

    return make


def careers(random):
    """80 authors with their own favourite topics, each writing in all four periods."""
    author, period = np.arange(1600) // 20, np.arange(1600) // 5 % 4
    tastes = (
        random.gamma(3 * ALPHA, size=(80, 40))[author] * random.lognormal(0, 0.7, (4, 40))[period]
    )
    theta = random.gamma(20 * tastes / tastes.sum(axis=1, keepdims=True) + 1e-3)
    return (
        theta,
        {"author": author, "period": period},
        {"within": "period", "resample_by": "author"},
    )


def weighted(spread, longer_is_flatter):
    def make(random):
        length = random.lognormal(0, spread, 2000)
        flatness = length[:, None] ** (0.5 * longer_is_flatter)
        return random.gamma(ALPHA * flatness), {"length": length}, {"weight_column": "length"}

    return make


NOISE = {
    "Dirichlet, the example's alphas, 2,000 documents": dirichlet(2000),
    "The same, 200 documents": dirichlet(200),
    "The same, 50 documents": dirichlet(50),
    "100 topics, alpha 0.02, 300 documents": dirichlet(300, np.full(100, 0.02)),
    "20 topics, alpha 2.5, 1,000 documents": dirichlet(1000, np.full(20, 2.5)),
    "Ten words a document, smoothed": ten_words,
    "Shares under 0.05 left out": thresholded,
    "One to four topics a document": few_topics,
    "Independent log-normals": lambda random: (random.lognormal(0, 2, (2000, 40)), {}, {}),
    "--within, 40 documents a group": periods(40),
    "--within, 10 documents a group": periods(10),
    "--resample-by, 200 works": works,
    "The same, 100 uneven works that hardly differ": uneven_works(1e-4),
    "The same, 100 uneven works that do differ": uneven_works(0.05),
    "--within and --resample-by, authors in all periods": careers,
    "Log-normal weights": weighted(1, False),
    "The same, longer documents flatter": weighted(1, True),
    "Very uneven weights": weighted(1.5, False),
}


def built(make, seed):
    theta, columns, options = make(np.random.default_rng(seed))
    if columns:
        options |= {"metadata": pd.DataFrame(columns), "metadata_by_row": True}
    return browsegraph.build(theta, significance=True, input_format="wide", **options).edges


def tested(make, seed):
    """Every pair's p, and whether any edge passes. With --within, those of that test.

    No column holds the p within groups, so p is caught on its way to becoming q.
    """
    with patch.object(chance, "false_discovery_rates", wraps=chance.false_discovery_rates) as rates:
        edges = built(make, seed)
    return rates.call_args_list[-("q_within" in edges)].args[0], (
        edges.get("q_within", edges.q) <= 0.05
    ).any()


def main():
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    for name, make in NOISE.items():
        found = [tested(make, seed) for seed in range(CORPORA)]
        p = np.concatenate([p for p, _ in found])
        print(f"  {name}: {np.mean(p < 0.001):.2%} of pairs under p = 0.001")
        target("% of pairs under p = 0.05", 100 * np.mean(p < 0.05), 3, 7)
        target(
            "% of corpora with an edge", 100 * np.mean([any_edge for _, any_edge in found]), most=15
        )


if __name__ == "__main__":
    main()

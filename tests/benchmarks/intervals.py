"""The coverage of --bootstrap 200 on Dirichlet documents, whose true weights are known."""

import logging

import numpy as np
from timing import ROOT

import browsegraph

CORPORA = 20
ALPHA = np.loadtxt(ROOT / "examples" / "topic-keys.txt", usecols=1, delimiter="\t")
TOTAL = ALPHA.sum()
SPREAD = np.sqrt(ALPHA / (ALPHA + 1))


def covered(documents, seed):
    theta = np.random.default_rng(seed).dirichlet(ALPHA, documents)
    edges, cosines = (
        browsegraph.build(theta, measure, bootstrap=200, seed=seed).edges
        for measure in ("browsing", "cosine")
    )
    weight = ALPHA[edges.Target.astype(int)] / (TOTAL + 1)
    lift = TOTAL / (TOTAL + 1)
    cosine = SPREAD[cosines.Source.astype(int)] * SPREAD[cosines.Target.astype(int)]
    return [
        ((edges.weight_low <= weight) & (weight <= edges.weight_high)).mean(),
        ((edges.lift_low <= lift) & (lift <= edges.lift_high)).mean(),
        ((cosines.weight_low <= cosine) & (cosine <= cosines.weight_high)).mean(),
    ]


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    for documents in (100, 300, 1000, 2000):
        shares = np.mean([covered(documents, seed) for seed in range(CORPORA)], axis=0)
        print(
            "  {:>5} documents: weight {:.1%}, lift {:.1%}, cosine {:.1%}".format(
                documents, *shares
            )
        )

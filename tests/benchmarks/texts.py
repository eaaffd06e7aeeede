"""From texts to verdicts: train models on texts whose true links are known, and count the pairs.

The texts mix 20 of the example's real topics by made-up shares, in which six pairs are planted.
"""

import gzip
import logging
import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
import tomotopy
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity
from timing import ROOT, target

import browsegraph

TOPICS, VOCABULARY, SEEDS = 20, 4000, (0, 1, 2)
PLANTED = [(topic, topic + 1) for topic in range(0, 12, 2)]


@dataclass(frozen=True)
class Texts:
    counts: np.ndarray  # documents × words
    topics: np.ndarray  # the true ones, topics × words
    names: list[str]
    planted: list[tuple[int, int]]


@cache
def word_counts():
    """Words × the example's 40 topics, for the commonest words."""
    rows = []
    with gzip.open(ROOT / "examples" / "runs" / "words-seed1.gz", "rt") as lines:
        for line in lines:
            rows.append(np.zeros(40))
            for topic, count in (cell.split(":") for cell in line.split()[2:]):
                rows[-1][int(topic)] = int(count)
    counts = np.array(rows)
    return counts[np.argsort(-counts.sum(axis=1))[:VOCABULARY]]


def texts(seed, documents=1500, length=150, works=0, planted=PLANTED):
    random = np.random.default_rng(seed)
    topics = word_counts().T[random.choice(40, TOPICS, replace=False)] + 0.01
    topics /= topics.sum(axis=1, keepdims=True)

    shares = random.gamma(0.15, size=(documents, TOPICS)) + 1e-6
    if works:
        shares *= np.repeat(random.gamma(1.0, size=(works, TOPICS)), documents // works, axis=0)
    shares /= shares.sum(axis=1, keepdims=True)
    for pair in planted:
        rows = random.random(documents) < 0.03
        shares[np.ix_(rows, pair)] += 0.3 * random.gamma(2, size=(rows.sum(), 2))
    shares /= shares.sum(axis=1, keepdims=True)

    lengths = random.lognormal(np.log(length), 0.1 if works else 0.6, documents)
    lengths = np.maximum(10, lengths).astype(int)
    counts = [
        random.multinomial(n, words) for n, words in zip(lengths, shares @ topics, strict=True)
    ]
    names = [f"doc{number}" for number in range(documents)]
    if works:
        names = ["work{}_{}".format(*divmod(n, documents // works)) for n in range(documents)]
    return Texts(np.array(counts), topics, names, planted)


# Each way to train gives the documents' shares and the topics' words.


def gibbs(counts, seed, topics):
    model = tomotopy.LDAModel(k=topics, seed=seed + 1)
    for row in counts:
        model.add_doc([str(word) for word in np.repeat(np.arange(VOCABULARY), row)])
    model.train(300, workers=1)
    words = np.zeros((topics, VOCABULARY))
    words[:, list(map(int, model.used_vocabs))] = [
        model.get_topic_word_dist(k) for k in range(topics)
    ]
    return np.array([document.get_topic_dist() for document in model.docs]), words


def variational(counts, seed):
    model = LatentDirichletAllocation(TOPICS, max_iter=30, random_state=seed)
    return model.fit_transform(counts), model.components_


def factorised(counts, seed):
    model = NMF(TOPICS, init="nndsvda", max_iter=400, random_state=seed)
    return model.fit_transform(TfidfTransformer().fit_transform(counts)), model.components_


TRAINERS = [partial(gibbs, topics=20), partial(gibbs, topics=30), variational, factorised]


# Each rule gives pairs of trained topics.


def solid_edges(shares):
    edges = browsegraph.build(shares, backbone=True, positions=False, documents=False).edges
    return edges[edges.q <= 0.05][["Source", "Target"]].astype(int).to_numpy()


def correlated(shares):
    return np.argwhere(shares.corr().to_numpy() > 0.01)


def best_by_cosine(shares):
    cosines = cosine_similarity(shares.T) - 2 * np.eye(shares.shape[1])
    return [(topic, other) for topic, row in enumerate(cosines) for other in np.argsort(-row)[:3]]


RULES = {
    "browsegraph's solid edges": solid_edges,
    "correlation over 0.01, stm's default": correlated,
    "each topic's three best by cosine": best_by_cosine,
}


def judged(corpus, train, seed):
    """For each rule, the planted pairs that it finds and the false ones that it draws.

    A trained topic stands for the true one whose words are nearest. A pair of two halves of one
    true topic counts as neither.
    """
    shares, words = train(corpus.counts, seed)
    shares = pd.DataFrame(shares, corpus.names)
    shares = shares[shares.sum(axis=1) > 0]
    shares = shares.div(shares.sum(axis=1), axis=0)
    stands_for = cosine_similarity(words, corpus.topics).argmax(axis=1)
    counts = []
    for rule in RULES.values():
        pairs = {tuple(sorted(stands_for[list(pair)])) for pair in rule(shares)}
        pairs = {(one, other) for one, other in pairs if one != other}
        counts.append((len(pairs & set(corpus.planted)), len(pairs - set(corpus.planted))))
    return counts


def table(title, *kinds):
    """Gives the planted pairs that our rule found, and its false pairs in a model."""
    corpora = [(make(seed), seed) for make in kinds for seed in SEEDS]
    counts = np.array(
        [judged(corpus, train, seed) for corpus, seed in corpora for train in TRAINERS]
    )
    found, false = counts[:, :, 0].sum(axis=0), counts[:, :, 1].mean(axis=0)
    planted = len(TRAINERS) * sum(len(corpus.planted) for corpus, _ in corpora)
    print(f"  {title}: planted pairs found of {planted}; false pairs in a model")
    for rule, its_found, its_false in zip(RULES, found, false, strict=True):
        print(f"    {rule:<42}{its_found:4}{its_false:7.1f}")
    return found[0], false[0]


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")  # of training that stops early
    kinds = partial(texts, planted=[]), texts, partial(texts, works=30)
    found, false = table("Texts of 150 words: with no links, documents, and passages", *kinds)
    target("planted pairs found", found, least=132)
    target("false pairs in a model", false, most=1.4)
    table("Texts of 25 words", partial(texts, documents=4000, length=25))

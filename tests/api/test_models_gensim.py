"""`from_model` against gensim's own matrix and top words."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import naive_browsing
from numpy.testing import assert_allclose
from themes import DOCUMENTS, TEXTS, assert_graph, words_of

import browsegraph
from browsegraph import build, from_model


@pytest.fixture(scope="module")
def models():
    return pytest.importorskip("gensim.models")


@pytest.fixture(scope="module")
def dictionary():
    return pytest.importorskip("gensim.corpora").Dictionary(DOCUMENTS)


@pytest.fixture(scope="module")
def bags(dictionary):
    return [dictionary.doc2bow(words) for words in DOCUMENTS]


@pytest.fixture(scope="module")
def lda(models, dictionary, bags):
    return models.LdaModel(bags, 4, dictionary, passes=8, random_state=1, per_word_topics=True)


def dense(rows, topics=4):
    return np.array([[dict(row).get(topic, 0) for topic in range(topics)] for row in rows])


def assert_own(model, bags):
    seeded = copy.deepcopy(model)
    seeded.random_state = np.random.RandomState(0)
    theta = dense(seeded.get_document_topics(bag, minimum_probability=0) for bag in bags)
    source = from_model(model, iter([*bags, []]))
    assert_allclose(source.matrix, [*theta, [0] * 4], atol=1e-5)
    assert_graph(source, theta, [words_of(model.show_topic(t)) for t in range(4)], atol=1e-5)
    return source


def test_lda_keeps_its_small_shares(lda, bags):
    assert 0 < assert_own(lda, bags).matrix[:-1].min() < 0.01


def test_multicore_and_nmf(models, dictionary, bags):
    assert_own(models.LdaMulticore(bags, 4, dictionary, workers=1, random_state=1), bags)
    assert_own(models.Nmf(bags, 4, dictionary, random_state=1), bags)


def test_it_repeats_and_leaves_the_model_alone(lda, bags):
    before, first = pickle.dumps(lda.random_state), from_model(lda, bags).matrix
    assert pickle.dumps(lda.random_state) == before
    lda[bags[0]]
    assert (from_model(lda, bags).matrix == first).all()


def test_hdp_loses_only_its_unused_topics(models, dictionary, bags):
    hdp = models.HdpModel(bags, dictionary, T=40, random_state=1)
    source, theta = from_model(hdp, bags), dense(hdp[bags], 40)
    ids = list(map(int, source.topics))
    assert set(np.flatnonzero(theta.max(axis=0) > 0.05)) <= set(ids) and len(ids) < 40
    assert_allclose(source.matrix, theta[:, ids], atol=0.03)
    last = source.words[source.topics[-1]].words
    assert last[:5] == words_of(hdp.show_topic(ids[-1], 5))


def test_lsi(models, dictionary, bags):
    lsi = models.LsiModel(bags, 4, dictionary, random_seed=1)
    source = from_model(lsi, bags)
    assert_allclose(source.matrix, dense(lsi[bags]), atol=1e-6)
    assert source.words["1"].words[:5] == words_of(lsi.show_topic(1, 5))


def test_an_ensemble(models, dictionary, bags):
    ensemble = models.EnsembleLda(
        "lda", 4, corpus=bags, id2word=dictionary, num_topics=4, passes=4, random_state=1
    )
    source, topics = from_model(ensemble, bags), ensemble.get_topics()
    assert_allclose(source.matrix, dense(ensemble[bags], len(topics)), atol=0.03)
    assert [w.words[0] for w in source.words.values()] == [dictionary[t.argmax()] for t in topics]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
def test_a_dynamic_model(models, dictionary, bags):
    quick = {"em_min_iter": 1, "em_max_iter": 1, "passes": 2, "random_state": 1}
    model = models.LdaSeqModel(bags[:8], [4, 4], dictionary, num_topics=2, **quick)
    source = from_model(model)
    assert_allclose(source.matrix, [model.doc_topics(i) for i in range(8)])
    periods = pd.DataFrame(dict(model.print_topic(1, time, 24)) for time in (0, 1))
    assert source.words["1"].words[:3] == list(periods.mean().nlargest(3).index)


def test_its_lazy_corpus_is_a_source(lda, bags):
    twin = copy.deepcopy(lda)
    theta = dense(shares for shares, _, _ in twin[bags])
    assert_allclose(build(lda[bags]).matrix, naive_browsing(theta), atol=1e-6)


def test_mistakes_show_the_right_call(models, lda, dictionary, bags):
    for arguments, message in [
        ((lda,), "doc2bow"),
        ((lda, DOCUMENTS), "doc2bow"),
        ((lda, TEXTS), "doc2bow"),
        ((lda, lda[bags]), "holds topics"),
        ((lda, [[(24, 1)]]), "the dictionary that it was fitted with"),
        ((lda, []), "no documents"),
        ((models.TfidfModel(bags), bags), "no document-topic matrix"),
        ((models.AuthorTopicModel(id2word=dictionary), bags), "no document-topic matrix"),
        ((models.LdaModel(id2word=dictionary), bags), "not fitted"),
        ((models.Nmf(id2word=dictionary), bags), "not fitted"),
        ((models.LsiModel(id2word=dictionary), bags), "not fitted"),
        ((models.HdpModel(None, dictionary), bags), "not fitted"),
    ]:
        with pytest.raises(browsegraph.BrowsegraphError, match=message):
            from_model(*arguments)

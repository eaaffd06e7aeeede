"""`from_model` against tomotopy's own matrix and top words."""

import numpy as np
import pandas as pd
import pytest
from helpers import naive_browsing
from numpy.testing import assert_allclose
from themes import DOCUMENTS, NAMES, TEXTS

import browsegraph
from browsegraph import InputError, UsageError, build, from_model


@pytest.fixture
def trained():
    tomotopy = pytest.importorskip("tomotopy")

    def trained(kind="LDAModel", documents=DOCUMENTS, each=lambda i: {}, rounds=50, **settings):
        model = getattr(tomotopy, kind)(seed=1, **settings)
        for i, words in enumerate(documents):
            model.add_doc(words, **each(i))
        if rounds:
            model.train(rounds, workers=1)
        return model

    return trained


def assert_own(model, ids, shares=lambda document: document.get_topic_dist()):
    source = from_model(model)
    assert source.topics == tuple(map(str, ids))
    assert_allclose(source.matrix, np.array([shares(d) for d in model.docs])[:, ids], atol=1e-6)
    for topic in ids:  # as a dict, since words of equal weight come in any order
        theirs = dict(model.get_topic_words(topic, top_n=24))
        words = source.words[str(topic)]
        assert dict(zip(words.words, words.weights, strict=True)) == pytest.approx(theirs, abs=1e-6)


def test_lda_with_removed_words(trained):
    model = trained(k=4, rm_top=2)
    assert_own(model, [0, 1, 2, 3])
    theta = [document.get_topic_dist() for document in model.docs]
    weights = [dict(model.get_topic_words(t, top_n=22)) for t in range(4)]
    graph = build(from_model(model))
    assert_allclose(graph.matrix, naive_browsing(theta), atol=1e-6)
    for label, theirs in zip(graph.nodes.label, weights, strict=True):
        assert [theirs[word] for word in label.split()] == list(theirs.values())[:3]


def test_hdp_keeps_the_numbers_of_its_live_topics(trained):
    model = trained("HDPModel", initial_k=20, alpha=2)
    live = np.flatnonzero(model.get_count_by_topics()).tolist()
    assert live != list(range(len(live)))
    assert_own(model, live)
    assert build(from_model(model)).nodes.id.tolist() == list(map(str, live))
    assert from_model(model, DOCUMENTS[:5]).shape == (5, len(live))


def test_the_other_models(trained):
    for kind in ("CTModel", "DMRModel", "PTModel"):
        assert_own(trained(kind, k=3, rounds=5), [0, 1, 2])
    assert_own(trained("HPAModel", k1=2, k2=3), list(range(6)))
    assert_own(trained("PAModel", k1=2, k2=3), [0, 1, 2], lambda d: d.get_sub_topic_dist())
    tree = trained("HLDAModel", depth=3)

    def on_path(document):
        assert set(document.topics) <= set(document._path)
        shares = {topic: document.get_topic_dist()[tree.level(topic)] for topic in document._path}
        return [shares.get(topic, 0) for topic in range(tree.k)]

    assert_own(tree, sorted({int(t) for d in tree.docs for t in d._path}), on_path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_periods_and_labels(trained):
    dynamic = trained("DTModel", each=lambda i: {"timepoint": i % 2}, k=3, t=2)
    periods = pd.DataFrame(dict(dynamic.get_topic_words(1, t, top_n=24)) for t in (0, 1))
    assert from_model(dynamic).words["1"].words[:3] == list(periods.mean().nlargest(3).index)
    with pytest.raises(UsageError, match="not the documents"):
        from_model(dynamic, DOCUMENTS[:5])
    labelled = trained("LLDAModel", each=lambda i: {"labels": ["war", "tax"]})
    assert build(from_model(labelled)).nodes.label.tolist() == ["war", "tax"]


def test_empty_documents_keep_their_places(trained):
    documents, names = [[], ["zebra"], *DOCUMENTS], ["none", "rare", *NAMES]
    model = trained(documents=documents, k=4, min_cf=2)
    with pytest.raises(InputError, match=r"62 names for 61 documents\. tomotopy drops empty"):
        from_model(model, names=names)
    trained = [document.get_topic_dist() for document in model.docs][1:]
    assert_allclose(from_model(model, documents, names=names).matrix, [[0] * 4] * 2 + trained)


def test_new_documents_are_inferred(trained):
    model = trained(k=4)
    inferred, _ = model.infer([model.make_doc(words) for words in DOCUMENTS[:9]], workers=1)
    assert_allclose(from_model(model, [*DOCUMENTS[:9], []]).matrix, [*inferred, [0] * 4])


def test_mistakes_show_the_right_call(trained):
    model = trained(k=4)
    for arguments, message in [
        ((trained(k=4, rounds=0),), r"model.train\("),
        ((model, TEXTS), "as a list of words"),
        ((model, [["zebra"]]), "knows none"),
        ((model, None, ["war"]), "Leave out the vocabulary"),
        ((type(model).loads(model.saves(full=False)),), "full=False"),
    ]:
        with pytest.raises(browsegraph.BrowsegraphError, match=message):
            from_model(*arguments)

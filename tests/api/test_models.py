"""`from_model` with scikit-learn and BERTopic, what it gives as a source, and lists of pairs."""

import copy
import json
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import BROWSING, THETA, naive_browsing
from numpy.testing import assert_allclose
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction import text as features
from sklearn.pipeline import make_pipeline
from themes import DOCUMENTS, NAMES, TEXTS, THEMES, assert_graph

import browsegraph
from browsegraph import InputError, UsageError, build, from_model

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def fitted():
    vectorizer = features.CountVectorizer()
    counts = vectorizer.fit_transform(TEXTS)
    return LatentDirichletAllocation(4, random_state=0).fit(counts), counts, vectorizer


def own_words(model, vectorizer):
    return [vectorizer.get_feature_names_out()[row.argsort()[::-1]] for row in model.components_]


class TestScikitLearn:
    def test_lda_with_each_kind_of_vocabulary(self, fitted):
        lda, counts, vectorizer = fitted
        words = vectorizer.get_feature_names_out()
        for given in (vectorizer, words, list(words), vectorizer.vocabulary_):
            source = from_model(lda, counts, given)
            assert_graph(source, lda.transform(counts), own_words(lda, vectorizer))
        shares = np.sort(lda.components_[2])[::-1] / lda.components_[2].sum()
        assert_allclose(source.words["2"].weights, shares)

    def test_a_pipeline_takes_texts_and_knows_its_words(self):
        counting, nmf = features.CountVectorizer(), NMF(4, random_state=0)
        pipeline = make_pipeline(make_pipeline(counting, features.TfidfTransformer()), nmf)
        theta = pipeline.fit(TEXTS).transform(TEXTS)
        assert_graph(from_model(pipeline, iter(TEXTS)), theta, own_words(nmf, counting))

    def test_texts_for_a_bare_model_go_through_its_vectorizer(self, fitted):
        lda, counts, vectorizer = fitted
        assert_allclose(from_model(lda, TEXTS, vectorizer).matrix, lda.transform(counts))

    def test_signed_words_rank_by_size(self, fitted):
        _, counts, vectorizer = fitted
        svd = TruncatedSVD(3, random_state=0).fit(counts)
        source = from_model(svd, counts, vectorizer)
        assert_allclose(source.matrix, svd.transform(counts))
        largest = vectorizer.get_feature_names_out()[abs(svd.components_).argmax(axis=1)]
        assert [words.words[0] for words in source.words.values()] == list(largest)

    def test_without_words_topics_go_by_number(self, fitted, caplog):
        hashing = features.HashingVectorizer(n_features=64, alternate_sign=False)
        for first, corpus in ((hashing, TEXTS), (features.TfidfTransformer(), fitted[1])):
            pipeline = make_pipeline(first, NMF(3, random_state=0)).fit(corpus)
            table = browsegraph.inspect(from_model(pipeline, corpus)).table
            assert sorted(table.label) == ["0", "1", "2"]
        assert caplog.text.count("from_model(model, corpus, vocabulary)") == 2

    def test_a_document_with_no_known_word_is_empty(self, fitted):
        lda, counts, vectorizer = fitted
        source = from_model(lda, vectorizer.transform([*TEXTS, "", "zebra"]), vectorizer)
        assert browsegraph.inspect(source).summary["empty_documents"] == 2
        assert_graph(source, lda.transform(counts), own_words(lda, vectorizer))

    def test_mistakes_show_the_right_call(self, fitted):
        lda, counts, vectorizer = fitted
        for arguments, message in [
            ((object(), counts), r"does not know .* from_model\(lda, counts, vectorizer\)"),
            ((PCA(), counts), "PCA is no topic model"),
            ((make_pipeline(vectorizer), TEXTS), "a Pipeline that ends in one"),
            ((NMF(), counts), r"not fitted yet. First call model.fit\(counts\)"),
            ((lda,), r"Call from_model\(model, counts, vectorizer\)"),
            ((lda, vectorizer), "corpus takes all the documents"),
            ((lda, TEXTS), r"vectorizer.transform\(texts\)"),
            ((lda, lda.transform(counts)), "Give what it was fitted on"),
            ((lda, counts, ["war", "tax"]), "has 2 words and the model has 24"),
            ((lda, counts, set(vectorizer.vocabulary_)), "in the order"),
            ((lda, counts, features.CountVectorizer()), "CountVectorizer is not fitted"),
        ]:
            with pytest.raises(browsegraph.BrowsegraphError, match=message):
                from_model(*arguments)
        with pytest.raises(InputError, match="59 names for 60 documents"):
            from_model(*fitted, names=NAMES[1:])
        with pytest.raises(UsageError, match=r"browsegraph\.from_model\("):
            build(lda)


class TestAsASource:
    def test_every_function_takes_it(self, fitted):
        lda, counts, vectorizer = fitted
        source = pickle.loads(pickle.dumps(from_model(*fitted, names=NAMES)))
        table = pd.DataFrame(lda.transform(counts), index=NAMES)
        keys = [list(words) for words in own_words(lda, vectorizer)]
        for function, arguments in [
            (browsegraph.inspect, ()),
            (browsegraph.explain, (0, 1)),
            (partial(browsegraph.simulate, steps=1000), ()),
            (partial(browsegraph.recommend, user="d3", presence=0.05), ()),
        ]:
            expected = function(table, *arguments, keys=keys).table
            pd.testing.assert_frame_equal(function(source, *arguments).table, expected)
        assert b"sklearn" not in pickle.dumps(source)

    def test_another_run_may_be_a_model(self, fitted):
        lda, counts, vectorizer = fitted
        turned = copy.deepcopy(lda)
        turned.components_ = lda.components_[::-1]
        turned.exp_dirichlet_component_ = lda.exp_dirichlet_component_[::-1]
        first = from_model(*fitted, names=NAMES)
        other = from_model(turned, counts[::-1], vectorizer, names=NAMES[::-1])
        table = browsegraph.compare(first, other).table.sort_values("topic")
        assert table.match.tolist() == list("3210")
        assert table.label.tolist() == table.match_label.tolist()
        assert build(first, against=other).nodes.recurrence.tolist() == [1] * 4
        by_words = browsegraph.compare(first, other, by="words").table.sort_values("topic")
        assert by_words.match.tolist() == list("3210")

    def test_another_run_may_be_a_bare_list(self, fitted):
        theta = from_model(*fitted).matrix
        for rows in (theta.tolist(), [list(enumerate(row)) for row in theta.tolist()]):
            assert build(theta, against=rows).nodes.recurrence.tolist() == [1] * 4

    def test_keys_and_labels_win(self, fitted):
        source = from_model(*fitted)
        assert build(source, labels=list("abcd")).nodes.label.tolist() == list("abcd")
        keys = [[letter, letter * 2] for letter in "abcd"]
        assert build(source, keys=keys).nodes.label[3] == "d dd"

    @pytest.mark.parametrize(
        "names", [range(1790, 1850), np.arange(60) / 100, [*NAMES[1:], "Total"], NAMES]
    )
    def test_names_are_never_a_topic(self, fitted, names):
        source = from_model(*fitted, names=names)
        assert_allclose(build(source).matrix, naive_browsing(source.matrix))
        ids = build(source, "cosine", nodes="documents", top=1, positions=False).nodes.id
        assert ids.tolist() == [str(name).removesuffix(".0") for name in names]

    def test_a_pandas_index_names_the_documents_for_metadata(self, fitted):
        lda, counts, vectorizer = fitted
        source = from_model(lda, pd.Series(TEXTS, NAMES), vectorizer)
        metadata = pd.DataFrame({"name": NAMES, "year": range(60)})[::-1]
        graph = build(source, metadata=metadata, where="year<20")
        assert_allclose(graph.matrix, naive_browsing(lda.transform(counts)[:20]))

    def test_what_cannot_apply_is_refused(self, fitted):
        source = from_model(*fitted)
        with pytest.raises(UsageError, match="--transpose cannot apply to a fitted model"):
            build(source, transpose=True)
        with pytest.raises(UsageError, match="Give from_model names="):
            build(source, metadata={"year": range(60)})
        with pytest.raises(UsageError, match="not shards"):
            build([source, source])

    def test_no_library_is_imported(self):
        code = "import sys, browsegraph; browsegraph.from_model; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        assert "browsegraph.api.from_model" in loaded
        assert not {"sklearn", "gensim", "tomotopy", "bertopic", "pandas"} & set(loaded)


PAIRS = [[(topic, share) for topic, share in enumerate(row) if share] for row in THETA.tolist()]


class TestPairs:
    @pytest.mark.parametrize(
        "pairs",
        [
            PAIRS,
            [row[::-1] for row in PAIRS],
            json.loads(json.dumps(PAIRS)),
            [[(np.int64(t), np.float64(s)) for t, s in row] for row in PAIRS],
            [(row, [], []) for row in PAIRS],
        ],
    )
    def test_they_give_the_matrix(self, pairs):
        assert_allclose(build(pairs).matrix, BROWSING)
        assert_allclose(build(iter(pairs)).matrix, BROWSING)

    def test_two_pairs_for_each_document_are_no_shards(self):
        pairs = [[(0, 0.5), (1, 0.5)], [(0, 0.8), (2, 0.2)]]
        assert_allclose(build(pairs).matrix, naive_browsing(THETA[:2]))

    @pytest.mark.parametrize("empty", [1, 3000])
    def test_an_empty_list_is_an_empty_document(self, empty):
        pairs = [[]] * empty + PAIRS
        assert browsegraph.inspect(pairs).summary["empty_documents"] == empty
        assert_allclose(build(pairs).matrix, BROWSING)

    def test_a_matrix_of_two_columns_is_still_a_matrix(self):
        rows = [(1, 0.5), (2, 0.25), (0, 1.0)]
        assert_allclose(build(rows).matrix, naive_browsing(rows))

    def test_a_topic_that_never_occurs_may_have_words(self):
        keys = [[letter, letter * 2] for letter in "abcd"]
        assert build(PAIRS, keys=keys).nodes.label.tolist() == ["a aa", "b bb", "c cc"]

    def test_faults(self, caplog):
        with pytest.raises(InputError, match="Document 5 is not a list"):
            build([*PAIRS, [0.5, 0.5]])
        with pytest.raises(InputError, match="row 5"):
            build([*PAIRS, [(0, 0.5), (1, float("nan"))]])
        with pytest.raises(UsageError, match="Give a list"):
            build(iter(["a.csv", "b.csv"]))
        assert "word counts" not in caplog.text
        build([[(0, 3), (1, 1)], [(1, 2), (2, 2)]])
        assert "word counts" in caplog.text


class BERTopic:
    """What from_model uses of BERTopic, which is too heavy to install for a test."""

    __module__ = "bertopic._bertopic"

    def __init__(self, classes):
        padding = [("", 1e-5)] * 4
        self.topic_representations_ = classes and {
            topic: [*zip(THEMES[topic].split(), np.arange(6, 0, -1) / 100, strict=True), *padding]
            for topic in classes
        }
        self.c_tf_idf_ = classes and np.ones((len(classes), 24))
        self.custom_labels_ = None

    def approximate_distribution(self, documents):
        assert type(documents) is list
        return THETA, None


class TestBERTopic:
    @pytest.mark.parametrize("classes", [[-1, 0, 1, 2], [2, 0, 1], [-1, 0, 2, 3]])
    def test_outliers_are_no_topic(self, classes):
        ids = sorted(set(classes) - {-1})
        source = from_model(BERTopic(classes), pd.Series(TEXTS[:4]))
        assert_graph(source, THETA, [THEMES[topic].split() for topic in ids], ids)
        assert source.words["0"].words == THEMES[0].split()

    def test_custom_labels_start_with_the_outliers(self):
        model = BERTopic([-1, 0, 1, 2])
        model.custom_labels_ = ["outliers", "war", "trade", "law"]
        assert build(from_model(model, TEXTS[:4])).nodes.label.tolist() == ["war", "trade", "law"]
        model.custom_labels_.append("left over from a merge")
        assert build(from_model(model, TEXTS[:4])).nodes.label[0] == "army navy war"

    def test_mistakes_show_the_right_call(self):
        deleted = BERTopic([-1, 0, 1, 2])
        deleted.c_tf_idf_[0] = 0
        merged = BERTopic([0, 1])
        merged.c_tf_idf_ = None
        for arguments, message in [
            ((BERTopic(None), TEXTS), r"model.fit\(texts\)"),
            ((BERTopic([0, 1]),), r"from_model\(model, texts\)"),
            ((BERTopic([0, 1]), DOCUMENTS), "a string for each document"),
            ((BERTopic([-1]), TEXTS), "only outliers"),
            ((merged, TEXTS), "update_topics"),
            ((deleted, TEXTS), "delete_topics"),
        ]:
            with pytest.raises(browsegraph.BrowsegraphError, match=message):
                from_model(*arguments)


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("chosen", ["sorted", "filtered"])
def test_a_frame_is_joined_on_the_index_that_named_the_documents(chosen, has_id, fitted):
    lda, _, vectorizer = fitted
    whole = pd.DataFrame({"id": range(1, 61), "text": TEXTS, "mark": [f"m{i}" for i in range(60)]})
    whole = whole if has_id else whole.drop(columns="id")
    part = whole.sort_values("text") if chosen == "sorted" else whole[5:50:2]
    source = from_model(lda, part.text, vectorizer)
    for table in (part, whole, whole[::-1]):
        found = browsegraph.explain(source, 0, 1, metadata=table, texts=table).table
        assert found["mark"].tolist() == [f"m{name}" for name in found.document]
        for name, excerpt in zip(found.document, found.excerpt, strict=True):
            assert excerpt.replace("*", "").strip("… ") in TEXTS[int(name)]


def test_a_column_transformers_words_have_no_prefix():
    from sklearn.compose import make_column_transformer

    table = pd.DataFrame({"text": TEXTS, "title": TEXTS})
    parts = make_column_transformer((CountVectorizer(), "text"), (CountVectorizer(), "title"))
    pipeline = make_pipeline(parts, LatentDirichletAllocation(3, random_state=0)).fit(table)
    vocabulary = CountVectorizer().fit(TEXTS).get_feature_names_out()
    weights = sum(np.hsplit(pipeline[-1].components_, 2))
    found = [words.words[:3] for words in from_model(pipeline, table).words.values()]
    assert found == vocabulary[np.argsort(-weights)[:, :3]].tolist()

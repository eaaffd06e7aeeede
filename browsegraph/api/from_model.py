"""`from_model`: from a fitted model to a source. No model's library is ever imported."""

from collections.abc import Iterable, Iterator, Mapping, Set
from copy import copy
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats
from browsegraph.core.errors import InputError, UsageError, notice, refuse_if
from browsegraph.core.text import counted
from browsegraph.corpus.fitted import FittedModel, classes_of, not_fitted, top_words, words_out
from browsegraph.metadata.join import INDEX
from browsegraph.names.words import Words
from browsegraph.read.block import numbered
from browsegraph.read.tables import text_of


def _no_corpus(model: object, call: str) -> UsageError:
    return UsageError(f"This {type(model).__name__} does not keep its documents. Call {call}.")


# --- BERTopic.

BERTOPIC_CALL = "from_model(model, texts), with a string for each document"
OUT_OF_DATE = (
    "This BERTopic's word weights are missing or out of date, as after merge_models, "
    "delete_topics or a save without save_ctfidf=True. First call model.update_topics(texts, "
    "vectorizer_model=...), with the texts and the vectorizer that it was fitted with."
)
OUTLIERS = -1  # this class of BERTopic's is no topic


def _from_bertopic(model: Any, corpus: Any, vocabulary: Any) -> FittedModel:
    refuse_if(
        "BERTopic" not in classes_of(model, "bertopic"),
        f"{type(model).__name__} is only a part of a BERTopic model. Call {BERTOPIC_CALL}.",
    )
    refuse_if(vocabulary is not None, "BERTopic knows its words. Leave out the vocabulary.")
    if model.topic_representations_ is None:
        raise not_fitted(model, "model.fit(texts)")
    if corpus is None:
        raise _no_corpus(model, BERTOPIC_CALL)
    texts = [] if hasattr(corpus, "columns") else list(corpus)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise UsageError(f"Call {BERTOPIC_CALL}.")
    classes = sorted(model.topic_representations_)
    topics = [topic for topic in classes if topic != OUTLIERS]
    if not topics:
        raise InputError("This BERTopic found only outliers. Fit it with a lower min_topic_size.")
    if model.c_tf_idf_ is None or model.c_tf_idf_.shape[0] != len(classes):
        raise InputError(OUT_OF_DATE)
    # Where there were no outliers, delete_topics adds an empty row for them and drops a wrong one.
    if classes[0] == OUTLIERS and not abs(model.c_tf_idf_[:1]).sum():
        raise InputError(OUT_OF_DATE)
    try:
        # Its probabilities_ say how unsure the clustering is, and miss what update_topics changes.
        shares, _ = model.approximate_distribution(texts)
        matrix = np.asarray(shares, dtype=np.float64)
    except ValueError as error:
        raise InputError(OUT_OF_DATE) from error
    # Custom labels go by place, so a merge leaves them on the wrong topics.
    custom = model.custom_labels_ or ()
    labels = dict(zip(classes, custom, strict=True)) if len(custom) == len(classes) else {}
    words = {}
    for topic in topics:
        weights = {
            word: float(weight) for word, weight in model.topic_representations_[topic] if word
        }
        words[str(topic)] = Words(list(weights), list(weights.values()), labels.get(topic, ""))
    return FittedModel(matrix, tuple(words), words)


# --- gensim.

GENSIM_MODELS = {"LdaModel", "Nmf", "HdpModel", "LsiModel", "EnsembleLda", "LdaSeqModel"}
GENSIM_CALL = (
    "from_model(model, corpus), with corpus = [dictionary.doc2bow(words) for words in texts]"
)
CHUNK = 2000  # this many documents are inferred at a time


def _from_gensim(model: Any, corpus: Any, vocabulary: Any) -> FittedModel:
    kinds = classes_of(model, "gensim")
    refuse_if(
        not kinds & GENSIM_MODELS or "AuthorTopicModel" in kinds,
        f"{type(model).__name__} has no document-topic matrix. Of gensim, from_model takes "
        f"LdaMulticore, {', '.join(sorted(GENSIM_MODELS))}: from_model(model, corpus).",
    )
    if "EnsembleLda" in kinds:
        if model.classic_model_representation is None:
            raise InputError("This EnsembleLda has no stable topics. Train it, or recluster it.")
        return _from_gensim(model.classic_model_representation, corpus, vocabulary)
    if not _is_fitted(model, kinds):
        raise not_fitted(model, f"model = {type(model).__name__}(corpus, id2word=dictionary, ...)")
    if "LdaSeqModel" in kinds:
        matrix, weights = _over_time(model, corpus)
    else:
        weights = model.get_topics()
        topic_count, word_count = weights.shape
        matrix = _inferred(model, kinds, corpus, topic_count, word_count)
    topics = numbered(len(weights))
    if "HdpModel" in kinds:
        # It has room for 150 topics. The unused ones hold only the prior, and so move together.
        used = np.flatnonzero(np.maximum(matrix - model.lda_alpha, 0).sum(axis=0) >= 0.5)
        matrix = matrix[:, used]
        weights = weights[used]
        topics = tuple(map(str, used))
    if kinds & {"LdaModel", "HdpModel", "LdaSeqModel"}:
        sums = matrix.sum(axis=1, keepdims=True)
        matrix /= np.where(sums == 0, 1, sums)
    if vocabulary is None and "FakeDict" not in classes_of(model.id2word, "gensim"):
        vocabulary = model.id2word
    return FittedModel(matrix, topics, top_words(topics, weights, vocabulary))


def _is_fitted(model: Any, kinds: set[str]) -> bool:
    if "LdaModel" in kinds:
        # A model that was converted from another has no updates, but nor are its counts all near 1.
        return bool(model.num_updates or model.state.sstats.min() < 0.2)
    if "LsiModel" in kinds:
        return model.projection.u is not None
    return any(getattr(model, part, None) is not None for part in ("_W", "lda_beta", "gammas"))


def _inferred(model: Any, kinds: set[str], corpus: Any, topics: int, words: int) -> Floats:
    """The documents' whole shares. `model[corpus]` would drop those under 0.01."""
    if corpus is None:
        raise _no_corpus(model, GENSIM_CALL)
    refuse_if(
        getattr(corpus, "obj", None) is model,
        f"model[corpus] holds topics, and from_model needs the words. Call {GENSIM_CALL}.",
    )
    # Inference starts at random. Seeding a copy makes it repeatable, and leaves the model alone.
    model = copy(model)
    model.random_state = np.random.RandomState(0)
    blocks = [np.zeros((0, topics))]
    for chunk in _chunks(corpus, words):
        if "LdaModel" in kinds:
            block, _ = model.inference(chunk)
        elif "HdpModel" in kinds:
            block = model.inference(chunk)
        else:
            block = np.zeros((len(chunk), topics))
            for row, bag in zip(block, chunk, strict=True):
                for topic, value in _topic_values(model, kinds, bag):
                    row[topic] = value
        # An empty document would otherwise hold the prior, which links every pair.
        block[[not bag for bag in chunk]] = 0
        blocks.append(block)
    return np.concatenate(blocks)


def _topic_values(model: Any, kinds: set[str], bag: list[Any]) -> Any:
    """One document's (topic, value) pairs, from an Nmf or an LsiModel."""
    if not bag:
        return []
    if "Nmf" in kinds:
        return model.get_document_topics(bag, minimum_probability=0)
    return model[bag]


def _chunks(corpus: Any, words: int) -> Iterator[list[list[Any]]]:
    """The corpus in lists of bags, each checked against the model's number of `words`."""
    documents = iter(corpus)
    while chunk := list(islice(documents, CHUNK)):
        if not all(map(_is_bag, chunk)):
            raise UsageError(
                f"gensim takes each document as (word id, count) pairs. Call {GENSIM_CALL}."
            )
        highest = max((id_ for bag in chunk for id_, _ in bag), default=0)
        if highest >= words:
            raise InputError(
                f"The corpus has word {highest:,}, and the model only {counted(words, 'word')}. "
                f"Use the dictionary that it was fitted with: {GENSIM_CALL}."
            )
        yield [list(bag) for bag in chunk]


def _is_bag(document: Any) -> bool:
    """Whether a document holds (word id, count) pairs, to judge by its first."""
    if not isinstance(document, list | tuple):
        return False
    if not document:
        return True
    pair = document[0]
    return isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], Real)


def _over_time(model: Any, corpus: Any) -> tuple[Floats, Floats]:
    """A dynamic model's shares, and its topics' word weights as a mean over the periods."""
    matrix = np.array(model.gammas, dtype=np.float64)
    if corpus is not None:
        raise UsageError("An LdaSeqModel keeps its own documents. Call from_model(model) alone.")
    matrix[np.isclose(matrix, model.alphas).all(axis=1)] = 0
    weights = np.exp([chain.e_log_prob for chain in model.topic_chains])  # topics × words × periods
    return matrix, (weights / weights.sum(axis=1, keepdims=True)).mean(axis=2)


# --- scikit-learn.

SKLEARN_MODELS = {"LatentDirichletAllocation", "NMF", "MiniBatchNMF", "TruncatedSVD"}


def _from_sklearn(model: Any, corpus: Any, vocabulary: Any) -> FittedModel:
    *before, last = _steps(model)
    refuse_if(
        not classes_of(last, "sklearn") & SKLEARN_MODELS,
        f"{type(last).__name__} is no topic model. Of scikit-learn, from_model takes "
        f"{', '.join(sorted(SKLEARN_MODELS))} or a Pipeline that ends in one: "
        "from_model(pipeline, texts).",
    )
    call = "from_model(pipeline, texts)" if before else "from_model(model, counts, vectorizer)"
    if not hasattr(last, "components_"):
        raise not_fitted(model, "pipeline.fit(texts)" if before else "model.fit(counts)")
    if corpus is None:
        raise _no_corpus(model, call)
    corpus = corpus if hasattr(corpus, "shape") else list(corpus)
    if not before and _are_texts(corpus):
        refuse_if(
            not hasattr(vocabulary, "transform"),
            f"{type(last).__name__} takes word counts, not texts. With counts = "
            f"vectorizer.transform(texts), call {call}.",
        )
        notice(f"Gave the model the texts as the {type(vocabulary).__name__} transforms them.")
        before = [vocabulary]
    try:
        for step in before:
            corpus = step.transform(corpus)
        matrix = np.array(last.transform(corpus), dtype=np.float64)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"The model cannot read this corpus: {str(error).splitlines()[0][:200]} "
            f"Give what it was fitted on: {call}."
        ) from error
    # LDA gives a document with no known word an equal share of everything, linking every pair.
    values = corpus if hasattr(corpus, "nnz") else np.asarray(corpus)
    matrix[np.ravel(abs(values).sum(axis=1)) == 0] = 0
    topics = numbered(matrix.shape[1])
    if vocabulary is None:
        vocabulary = _feature_names(before, last)
    return FittedModel(matrix, topics, top_words(topics, last.components_, vocabulary))


def _steps(model: Any) -> list[Any]:
    """The estimators that a document goes through, however deep the pipelines are nested."""
    model = getattr(model, "best_estimator_", model)  # a grid search keeps its winner there
    if "Pipeline" not in classes_of(model, "sklearn"):
        return [model]
    steps = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in _steps(step)]


def _are_texts(corpus: Any) -> bool:
    return getattr(corpus, "ndim", 1) == 1 and isinstance(next(iter(corpus), None), str)


def _feature_names(before: list[Any], last: Any) -> Any:
    """The words that the steps know, or None if they only number their columns: x0, x1, ..."""
    words = getattr(last, "feature_names_in_", None)
    if words is None:
        try:
            for step in before:
                words = words_out(step, words)
        except (AttributeError, ValueError):  # as with a HashingVectorizer
            return None
    made_up = words is None or all(word[:1] == "x" and word[1:].isdecimal() for word in words)
    return None if made_up else words


# --- tomotopy.

TOMOTOPY_CALL = "from_model(model, documents), with each document as a list of words"
# The others need a document's date, labels or place in a tree as well as its words.
INFER_FROM_WORDS = ("LDAModel", "CTModel", "PTModel", "HDPModel")


def _from_tomotopy(model: Any, corpus: Any, vocabulary: Any) -> FittedModel:
    """Its models keep their documents, so they need no corpus."""
    kinds = classes_of(model, "tomotopy")
    if "LDAModel" not in kinds:
        raise UsageError(f"{type(model).__name__} is no model. Call from_model(model).")
    refuse_if(vocabulary is not None, "tomotopy knows its words. Leave out the vocabulary.")
    if not model.global_step:  # asking such a model for its topics can end the process
        raise not_fitted(model, "model.train(1000)")
    documents = list(model.docs) if corpus is None else _documents(model, corpus)
    if not any(document is not None for document in documents):
        raise InputError(
            "There are no documents, as when a model is saved with full=False. "
            f"Call {TOMOTOPY_CALL}."
        )
    matrix = _matrix(model, kinds, documents)
    used = list(range(matrix.shape[1]))
    if kinds & {"HDPModel", "HLDAModel"}:
        used = list(filter(model.is_live_topic, used))
    topics = tuple(map(str, used))
    weights = [_word_weights(model, kinds, topic) for topic in used]
    words = top_words(topics, weights, list(model.used_vocabs))
    if "LLDAModel" in kinds:
        for topic, label in zip(topics, model.topic_label_dict, strict=False):
            words[topic] = replace(words[topic], label=label)
    names = [document.uid for document in documents] if corpus is None else []
    return FittedModel(matrix[:, used], topics, words, names if any(names) else None)


def _documents(model: Any, corpus: Any) -> list[Any]:
    """A tomotopy document for each text, or None for an empty text, which tomotopy drops."""
    texts = list(corpus)
    if any(isinstance(text, str) for text in texts):
        raise UsageError(f"tomotopy takes words. Call {TOMOTOPY_CALL}.")
    texts = [list(text) for text in texts]
    filled = [text for text in texts if text]
    refuse_if(
        any(not isinstance(text[0], str) for text in filled),
        f"Call from_model(model) for the model's own documents, or {TOMOTOPY_CALL}.",
    )
    documents = list(model.docs)
    words = list(model.vocabs)
    was_trained_on_them = len(filled) == len(documents) and all(
        sorted(text) == sorted(words[id_] for id_ in document.words)
        for text, document in zip(filled, documents, strict=True)
    )
    if filled and not was_trained_on_them:
        refuse_if(
            type(model).__name__ not in INFER_FROM_WORDS,
            f"These are not the documents that this {type(model).__name__} was trained on. "
            "Call from_model(model) for those.",
        )
        documents = [model.make_doc(text) for text in filled]
        model.infer(documents, workers=1)  # more workers give other numbers each time
    remaining = iter(documents)
    return [next(remaining) if text else None for text in texts]


def _matrix(model: Any, kinds: set[str], documents: list[Any]) -> Floats:
    def shares(document: Any) -> Any:
        if "HLDAModel" in kinds:  # its shares are of the levels on the document's path
            # In tomotopy 0.14 the public name for it is broken.
            path = document._path if hasattr(document, "_path") else document.path
            return np.bincount(path, document.get_topic_dist(), model.k)
        if "PAModel" in kinds and "HPAModel" not in kinds:  # only its subtopics have words
            return document.get_sub_topic_dist()
        return document.get_topic_dist()

    # Removed words have the last ids. A document of nothing else holds only the prior.
    known = len(model.used_vocabs)
    rows = {
        row: shares(document)
        for row, document in enumerate(documents)
        if document is not None and (np.asarray(document.words) < known).any()
    }
    if not rows:
        raise InputError(f"The model knows none of these documents' words. Call {TOMOTOPY_CALL}.")
    matrix = np.zeros((len(documents), len(next(iter(rows.values())))))
    matrix[list(rows)] = list(rows.values())
    return matrix


def _word_weights(model: Any, kinds: set[str], topic: int) -> Any:
    if "DTModel" in kinds:
        periods = range(model.num_timepoints)
        return np.mean([model.get_topic_word_dist(topic, period) for period in periods], axis=0)
    return model.get_topic_word_dist(topic)


# --- Any of them.

# BERTopic comes first, in case it derives from scikit-learn's estimator.
LIBRARIES = {
    "bertopic": _from_bertopic,
    "gensim": _from_gensim,
    "tomotopy": _from_tomotopy,
    "sklearn": _from_sklearn,
}


def from_model(
    model: object,
    corpus: object = None,
    vocabulary: object = None,
    *,
    names: Iterable[object] | None = None,
) -> FittedModel:
    """A source for any function here: the model's whole matrix, topic numbers and words.

        from_model(lda, counts, vectorizer)     scikit-learn's LDA or NMF
        from_model(pipeline, texts)             a Pipeline that ends in one
        from_model(lda, bags_of_words)          gensim
        from_model(model)                       tomotopy
        from_model(topic_model, texts)          BERTopic

    `corpus` holds the documents, as the model takes them. `vocabulary` is a vectorizer or a list
    of words, for a model that does not know its own. `names` has a name for each document, which
    `metadata` and `texts` are joined by; the default is the index of a pandas corpus.

    A document with no word that the model knows is empty. The result can be pickled, and holds
    neither the model nor the corpus.
    """
    library = next((name for name in LIBRARIES if classes_of(model, name)), None)
    if library is None:
        raise UsageError(
            f"from_model does not know a {type(model).__name__}. It takes a fitted model of "
            "scikit-learn, gensim, tomotopy or BERTopic, as in from_model(lda, counts, "
            "vectorizer). For any other, call build(matrix, keys=words)."
        )
    refuse_if(
        isinstance(corpus, str | Mapping) or not isinstance(corpus, Iterable | None),
        f"corpus takes all the documents, not a {type(corpus).__name__}: "
        "from_model(model, corpus, vocabulary).",
    )
    fitted = LIBRARIES[library](model, corpus, vocabulary)
    if not len(fitted.matrix):
        raise InputError("The corpus has no documents. If it is a generator, make it a list.")
    index = _index_of(corpus) if names is None else None
    if index is not None:
        names = index
        fitted = replace(fitted, names_title=str(index.name or INDEX))
    if names is not None:
        fitted = replace(fitted, names=_checked_names(names, len(fitted.matrix), library))
    return replace(fitted, matrix=np.asfortranarray(fitted.matrix))  # Arrow shares its columns


def _index_of(corpus: Any) -> Any:
    """The index of a pandas corpus, unless it only counts the rows."""
    if not hasattr(corpus, "iloc"):
        return None
    counts_rows = corpus.index.name is None and list(corpus.index) == list(range(len(corpus)))
    return None if counts_rows else corpus.index


def _checked_names(names: Iterable[object], documents: int, library: str) -> list[str]:
    refuse_if(
        isinstance(names, str | Set) or hasattr(names, "columns"),
        'names takes a name for each document, in their order, as in names=table["name"].',
    )
    texts = list(map(text_of, names))
    if len(texts) != documents:
        advice = "Give one for each, in their order: from_model(model, corpus, names=names)."
        if library == "tomotopy":
            advice = (
                "tomotopy drops empty documents. To keep their places, give every list of words "
                "that you added: from_model(model, documents, names=names)."
            )
        raise InputError(
            f"Got {counted(len(texts), 'name')} for {counted(documents, 'document')}. {advice}"
        )
    return texts

"""What is kept of a model that was fitted in Python, and the table that it is read as."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Floats, strings
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.text import counted, shown
from browsegraph.names.words import Words
from browsegraph.read.block import ReadOptions, places

# Each topic keeps enough words to compare two models by, without a whole vocabulary.
KEPT_WORDS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A model's document-topic matrix and words, without the model."""

    matrix: Floats
    topics: tuple[str, ...]
    words: dict[str, Words] = field(default_factory=dict)
    names: Sequence[str] | None = None
    names_title: str = "document"  # metadata with a column or index of this title is joined on it

    def __repr__(self) -> str:
        documents, topics = self.shape
        return f"<browsegraph source: {counted(documents, 'document')}, {counted(topics, 'topic')}>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), len(self.topics)


def classes_of(thing: object, library: str) -> set[str]:
    """The names of its class and base classes, where they come from this library."""
    classes = type(thing).__mro__
    return {cls.__name__ for cls in classes if cls.__module__.partition(".")[0] == library}


def not_fitted(model: object, call: str) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted yet. First call {call}.")


def words_out(step: Any, words_in: Any = None) -> Any:
    """A ColumnTransformer or a FeatureUnion puts its part's name before each: counts__war."""
    words = (
        step.get_feature_names_out() if words_in is None else step.get_feature_names_out(words_in)
    )
    parts = [step]
    if hasattr(step, "get_params"):
        parts += step.get_params().values()
    if any(classes_of(part, "sklearn") & {"ColumnTransformer", "FeatureUnion"} for part in parts):
        return np.array([word.rpartition("__")[2] or word for word in words], object)
    return words


def word_list(vocabulary: Any, count: int) -> list[str]:
    """The word of each of the model's `count` columns."""
    if hasattr(vocabulary, "get_feature_names_out"):
        try:
            vocabulary = words_out(vocabulary)
        except (ValueError, AttributeError):
            raise not_fitted(vocabulary, "counts = vectorizer.fit_transform(texts)") from None
    if isinstance(vocabulary, Mapping):
        vocabulary = _in_order_of_ids(vocabulary)
    refuse_if(
        isinstance(vocabulary, str | Set) or not hasattr(vocabulary, "__len__"),
        "vocabulary takes a vectorizer that knows its words, or a list of the words in the order "
        f"of the model's columns, not a {type(vocabulary).__name__}.",
    )
    if len(vocabulary) != count:
        raise InputError(
            f"The vocabulary has {counted(len(vocabulary), 'word')} and the model has {count:,}. "
            "Give the one that the model was fitted with: from_model(model, corpus, vocabulary)."
        )
    return list(map(str, vocabulary))


def _in_order_of_ids(vocabulary: Mapping[Any, Any]) -> list[Any]:
    """The words of a dict from ids to words, or from words to ids. Its own order means nothing."""
    by_id = {}
    for key, value in vocabulary.items():
        if isinstance(key, Integral):
            by_id[int(key)] = value
        elif isinstance(value, Integral):
            by_id[int(value)] = key
    return [by_id.get(id_, "") for id_ in range(max(by_id, default=-1) + 1)]


def top_words(topics: Sequence[str], weights: Any, vocabulary: Any) -> dict[str, Words]:
    """Each topic's words, from its row of `weights`. Signed ones, as in LSI, rank by their size."""
    if vocabulary is None:
        notice(
            "The model does not know its words, so its topics go by their numbers. To label "
            "them, call from_model(model, corpus, vocabulary)."
        )
        return {}
    columns = word_list(vocabulary, len(weights[0]))
    words = list(dict.fromkeys(columns))  # two columns of texts may have the same word
    word_of_column = places(columns, words)
    by_topic = {}
    for topic, row in zip(topics, weights, strict=True):
        word_weights = np.bincount(word_of_column, weights=np.asarray(row, dtype=np.float64))
        sizes = np.abs(word_weights)
        largest = np.argsort(-sizes, kind="stable")[:KEPT_WORDS]
        best = [at for at in largest if sizes[at] and words[at]]
        shares = word_weights[best] / sizes.sum()
        by_topic[topic] = Words([words[at] for at in best], shares.tolist())
    return by_topic


_SIGNS_OF_A_MODEL = ("fit_transform", "get_topics", "used_vocabs")
_LAYOUT_OPTIONS = [option.name for option in fields(ReadOptions) if option.name != "missing"]


def readable(source: Any, reading: ReadOptions) -> tuple[Any, ReadOptions]:
    """A fitted model, or gensim's lists of pairs, as a table and the options that read it.

    Any other source comes back as it is.
    """
    if isinstance(source, FittedModel):
        return _model_table(source, reading)
    is_lazy = isinstance(source, Iterator) and not hasattr(source, "read")
    if is_lazy or "CorpusABC" in classes_of(source, "gensim"):
        source = list(source)  # only once, since gensim infers anew, and at random, on each pass
    elif not isinstance(source, list | tuple):
        refuse_if(
            any(hasattr(type(source), part) for part in _SIGNS_OF_A_MODEL),
            f"This {type(source).__name__} is no source by itself. Give "
            "browsegraph.from_model(model, corpus, vocabulary).",
        )
        return source, reading
    first = next((row for row in source if not isinstance(row, list | tuple) or row), None)
    refuse_if(
        isinstance(first, FittedModel) or classes_of(first, "gensim"),
        "Several models are not shards of one corpus. Give from_model all the documents at once, "
        "or see how two models differ with compare.",
    )
    if not isinstance(first, list | tuple) or not all(map(_is_pair, _shares(first))):
        refuse_if(is_lazy, "Only lists of (topic, share) pairs may come one by one. Give a list.")
        return source, reading
    reading.refuse(_LAYOUT_OPTIONS, "lists of (topic, share) pairs")
    return _pairs_table(source), replace(reading, input_format="vector", topic_columns="topics")


def _model_table(model: FittedModel, reading: ReadOptions) -> tuple[Any, ReadOptions]:
    reading.refuse(_LAYOUT_OPTIONS, "a fitted model")
    columns = dict(zip(model.topics, model.matrix.T, strict=True))
    reading = replace(reading, input_format="wide", topic_columns=model.topics)
    if model.names is not None:
        columns = {model.names_title: strings(model.names)} | columns
        reading = replace(reading, id_column=model.names_title)
    return pa.table(columns), reading


def _shares(document: Any) -> Any:
    """With per_word_topics, gensim gives three lists for a document. The first has its shares."""
    is_triple = isinstance(document, tuple) and len(document) == 3
    if is_triple and all(isinstance(part, list) for part in document):
        return document[0]
    return document


def _is_pair(item: Any) -> bool:
    """JSON turns a pair into a list. [1, 0] is more likely a row of a matrix."""
    if not isinstance(item, list | tuple) or len(item) != 2:
        return False
    topic, share = item
    share_types = (float, Real) if isinstance(item, tuple) else float
    return isinstance(topic, int | Integral) and isinstance(share, share_types)


def _pairs_table(documents: Any) -> Any:
    """A table with each document's pairs as text, which is how pandas saves a column of them."""
    cells = []
    are_counts = True
    for row, document in enumerate(map(_shares, documents), 1):
        if not isinstance(document, list | tuple) or not all(map(_is_pair, document)):
            raise InputError(
                f"Document {row:,} is not a list of (topic, share) pairs, as those before it are: "
                f"{shown(str(document))}."
            )
        cells.append(str([(int(topic), float(share)) for topic, share in document]))
        are_counts = are_counts and all(share % 1 == 0 for _, share in document)
    if cells[0] == "[]":  # the reader wants a pair in the first rows, and a share of 0 adds nothing
        first_pairs = next(filter(None, map(_shares, documents)))
        topic, _ = first_pairs[0]
        cells[0] = str([(int(topic), 0.0)])
    if are_counts:
        notice(
            "These pairs hold whole numbers, as a corpus of word counts does. If that is what "
            "they are, give browsegraph.from_model(model, corpus) instead.",
            "The input holds whole numbers, and may be word counts rather than topic shares.",
        )
    return pa.table({"topics": strings(cells)})

"""What is kept of a model that was fitted in Python, and the table that it is read as."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Floats, strings
from browsegraph.core.errors import InputError, counted, notice, refuse_if, shown
from browsegraph.names.words import Words
from browsegraph.read.block import ReadOptions, places

KEPT_WORDS = 1000  # of each topic: enough to compare two models by, without a whole vocabulary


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
    return {c.__name__ for c in type(thing).__mro__ if c.__module__.split(".")[0] == library}


def not_fitted(model: object, call: str) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted yet. First call {call}.")


def words_out(step: Any, words_in: Any = None) -> Any:
    """A ColumnTransformer or a FeatureUnion puts its part's name before each: counts__war."""
    words = step.get_feature_names_out(*([] if words_in is None else [words_in]))
    inner = [step, *(step.get_params().values() if hasattr(step, "get_params") else ())]
    if any(classes_of(part, "sklearn") & {"ColumnTransformer", "FeatureUnion"} for part in inner):
        return np.array([word.rpartition("__")[2] or word for word in words], object)
    return words


def word_list(vocabulary: Any, count: int) -> list[str]:
    """The word of each of the model's `count` columns."""
    if hasattr(vocabulary, "get_feature_names_out"):
        try:
            vocabulary = words_out(vocabulary)
        except (ValueError, AttributeError):
            raise not_fitted(vocabulary, "counts = vectorizer.fit_transform(texts)") from None
    if isinstance(vocabulary, Mapping):  # id: word, or the reverse, whose order means nothing
        pairs = [(a, b) if isinstance(a, Integral) else (b, a) for a, b in vocabulary.items()]
        by_id = {int(id_): word for id_, word in pairs if isinstance(id_, Integral)}
        vocabulary = [by_id.get(id_, "") for id_ in range(max(by_id, default=-1) + 1)]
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


def top_words(topics: Sequence[str], weights: Any, vocabulary: Any) -> dict[str, Words]:
    """From a row of weights for each topic. Signed weights, as in LSI, rank by their size."""
    if vocabulary is None:
        notice(
            "The model does not know its words, so its topics go by their numbers. To label "
            "them, call from_model(model, corpus, vocabulary)."
        )
        return {}
    columns, found = word_list(vocabulary, len(weights[0])), {}
    words = list(dict.fromkeys(columns))
    at = places(columns, words)
    for topic, row in zip(topics, weights, strict=True):
        row = np.asarray(row, dtype=np.float64)
        row = np.bincount(at, row)  # two columns of texts may have the same word
        size = np.abs(row)
        best = [i for i in np.argsort(-size, kind="stable")[:KEPT_WORDS] if size[i] and words[i]]
        found[topic] = Words([words[i] for i in best], (row[best] / size.sum()).tolist())
    return found


_SIGNS_OF_A_MODEL = ("fit_transform", "get_topics", "used_vocabs")
_LAYOUT_OPTIONS = [option.name for option in fields(ReadOptions) if option.name != "missing"]


def readable(source: Any, reading: ReadOptions) -> tuple[Any, ReadOptions]:
    """Any other source comes back as it is."""
    if isinstance(source, FittedModel):
        reading.refuse(_LAYOUT_OPTIONS, "a fitted model")
        columns = dict(zip(source.topics, source.matrix.T, strict=True))
        reading = replace(reading, input_format="wide", topic_columns=source.topics)
        if source.names is None:
            return pa.table(columns), reading
        title = source.names_title
        return pa.table({title: strings(source.names)} | columns), replace(reading, id_column=title)
    is_lazy = isinstance(source, Iterator) and not hasattr(source, "read")
    if is_lazy or "CorpusABC" in classes_of(source, "gensim"):
        source = list(source)  # once, since gensim infers anew, and at random, on each pass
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


def _shares(document: Any) -> Any:
    """With per_word_topics, gensim gives three lists for a document. The first has its shares."""
    is_triple = isinstance(document, tuple) and len(document) == 3
    return document[0] if is_triple and all(isinstance(p, list) for p in document) else document


def _is_pair(item: Any) -> bool:
    """JSON turns a pair into a list. [1, 0] is more likely a row of a matrix."""
    return (
        isinstance(item, list | tuple)
        and len(item) == 2
        and isinstance(item[0], int | Integral)
        and isinstance(item[1], (float, Real) if isinstance(item, tuple) else float)
    )


def _pairs_table(documents: Any) -> Any:
    """In the form that a DataFrame's column of them is saved in."""
    cells, are_counts = [], True
    for row, document in enumerate(map(_shares, documents), 1):
        if not isinstance(document, list | tuple) or not all(map(_is_pair, document)):
            raise InputError(
                f"Document {row:,} is not a list of (topic, share) pairs, as those before it are: "
                f"{shown(str(document))}."
            )
        cells.append(str([(int(topic), float(share)) for topic, share in document]))
        are_counts = are_counts and all(share % 1 == 0 for _, share in document)
    if cells[0] == "[]":  # the reader wants a pair in the first rows, and a share of 0 adds nothing
        cells[0] = str([(int(next(filter(None, map(_shares, documents)))[0][0]), 0.0)])
    if are_counts:
        notice(
            "These pairs hold whole numbers, as a corpus of word counts does. If that is what "
            "they are, give browsegraph.from_model(model, corpus) instead.",
            "The input holds whole numbers, and may be word counts rather than topic shares.",
        )
    return pa.table({"topics": strings(cells)})

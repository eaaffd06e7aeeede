"""From a call's keywords to an open corpus, the names of its topics, and other runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from glob import glob
from pathlib import Path
from typing import Any, TypeAlias

from browsegraph.core.errors import InputError, refuse_if
from browsegraph.core.options import File, Shaped, WordLists, option, options_from
from browsegraph.core.workers import RunOptions, one_blas_thread
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.fitted import FittedModel, readable
from browsegraph.corpus.open import inputs_of, open_corpus
from browsegraph.corpus.topics import CurateOptions, Curation, curate
from browsegraph.evidence import runs
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import check_side
from browsegraph.names import labels
from browsegraph.names.labels import Keys, Labels, Names, label_tables, read_keys, read_labels
from browsegraph.names.words import Words
from browsegraph.read.block import ReadOptions, ReadRequest
from browsegraph.read.source import is_frame, is_path

LabelTable: TypeAlias = File | Shaped | Mapping[Any, str | None] | Sequence[str | None]


@dataclass(frozen=True, kw_only=True)
class NameOptions:
    section = "names"
    keys: WordLists | Sequence[WordLists] = option(
        "Each topic's words, as any library writes them. Repeat it for other runs.",
        "FILE",
        repeats=True,
    )
    keys_sheet: str | int | None = option(
        "The sheet that holds the keys, by name or from 1.", "NAME"
    )
    keys_encoding: str | None = option("The encoding of the keys, such as cp1251.", "NAME")
    labels: LabelTable | Sequence[LabelTable] | None = option(
        "Your own table of topic,label. If repeated, the later wins.", "FILE", repeats=True
    )
    labels_sheet: str | int | None = option("The sheet that holds the labels.", "NAME")
    labels_encoding: str | None = option("The encoding of the labels.", "NAME")

    def __post_init__(self) -> None:
        check_side("--keys", self.keys, self.keys_sheet, self.keys_encoding)
        check_side("--labels", self.labels, self.labels_sheet, self.labels_encoding)


@dataclass(frozen=True)
class InputOptions(NameOptions, ReadOptions, SelectOptions, RunOptions):
    """What every function takes. Such a class only lists keywords, and is never made."""


class Inputs:
    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.reading = options_from(ReadOptions, keywords)
        self.selecting = options_from(SelectOptions, keywords)
        self.running = options_from(RunOptions, keywords)
        self.naming = options_from(NameOptions, keywords)
        self.keys: Keys | None = None
        self.labels: list[Labels] = []
        self._model_words: dict[str, Words] = {}

    def read_names(self) -> None:
        own, limits = self.naming, self.running.limits
        if own.keys is not None:
            self.keys = read_keys(own.keys, limits, own.keys_sheet, own.keys_encoding)
        if own.labels is not None:
            self.labels = read_labels(own.labels, limits, own.labels_sheet, own.labels_encoding)

    def open(self, source: Any, request: ReadRequest) -> Corpus:
        self.read_names()  # first, so that a slip in a small file does not wait for a long read
        if isinstance(source, FittedModel):
            self._model_words = source.words
            refuse_if(
                source.names is None and self.selecting.by_name,
                "The model's documents have no names to match. Give from_model names=... or, if "
                "the metadata is in the same order, add metadata_by_row=True.",
            )
        source, reading = readable(source, self.reading)
        return open_corpus(source, reading, self.selecting, self.running, request)

    def files(self, source: Any) -> list[Path]:
        """Every file that is read, and that no output may replace."""
        tables = label_tables(self.naming.labels)
        given = [*inputs_of(source), self.naming.keys, *tables, self.selecting.metadata]
        paths = filter(is_path, given)
        return [Path("/dev/stdin" if path == "-" else path).absolute() for path in paths]

    def topic_words(self, corpus: Corpus) -> dict[str, Words] | None:
        """Every word that --keys, or else a fitted model, gives each topic."""
        if self.keys is None:
            return self._model_words or None
        layout = corpus.layout
        lacks_titles = not layout.header or layout.kind == "vector" or layout.transposed
        unnamed = bool(layout.topics) and not layout.mallet and lacks_titles
        return self.keys.topics(
            corpus.topics, all_known=_all_known(corpus), unnamed=unnamed, left_out=layout.left_out
        )

    def name_topics(self, corpus: Corpus) -> Names:
        words, left_out = self.topic_words(corpus), corpus.layout.left_out
        return labels.name_nodes(corpus.topics, words, self.labels, _all_known(corpus), left_out)

    def name_documents(self, ids: Sequence[str]) -> Names:
        return labels.name_documents(ids, self.labels)


def _all_known(corpus: Corpus) -> bool:
    """A file of pairs that leaves out no topic of any document is as complete as a wide one."""
    layout = corpus.layout
    return bool(layout.topics) or (layout.kind == "pairs" and corpus.tally.is_smoothed)


@contextmanager
def curated(
    source: Any,
    inputs: Inputs,
    request: ReadRequest,
    options: CurateOptions,
    has_labels: bool = True,
) -> Iterator[Curation]:
    """The open corpus, with its topics curated. With documents as nodes, the labels are theirs."""
    request = replace(request, reread=request.reread or options.needs_topics_first)
    with inputs.open(source, request) as corpus:
        names = cache(partial(inputs.name_topics, corpus)) if has_labels else Names
        yield curate(corpus, options, names)


def _named_runs(given: Sequence[Any], first: Sequence[Path]) -> dict[str, Any]:
    """Each run under its name, with patterns expanded. A pattern may match `first`, the files of
    the first run, which are then passed over."""
    named: dict[str, Any] = {}
    seen = {path.resolve() for path in first}
    for each in given:
        if not is_path(each):
            named[f"run {len(named) + 2}"] = each
            continue
        pattern = os.fspath(each)
        is_pattern = bool(set(pattern) & set("*?[")) and not os.path.lexists(pattern)
        found = sorted(glob(pattern)) if is_pattern else [pattern]  # noqa: PTH207  (may be absolute)
        new = [name for name in found if Path(name).resolve() not in seen]
        refuse_if(
            not new and not is_pattern,
            f"{pattern} is given twice, and would agree with itself. A pattern needs quotes.",
        )
        if not new:
            raise InputError(f"No other run matches {pattern}. Check the name and the folder.")
        seen |= {Path(name).resolve() for name in new}
        named |= {name: name for name in new}
    return named


@dataclass(frozen=True)
class OtherRuns:
    """Other training runs, for `compare` and for --against."""

    sources: dict[str, Any]  # by name
    keys: list[Any]  # of the first run, and then of each of these

    @staticmethod
    def of(first: Any, others: Sequence[Any], keys: Any) -> "OtherRuns":
        sources = _named_runs(others, Inputs({}).files(first)) if others else {}
        # A list of word lists is one run's keys. A list of files or tables has one for each.
        count, each = len(sources) + 1, keys if isinstance(keys, list | tuple) and sources else ()
        are_files = each and all(is_path(own) or is_frame(own) or own is None for own in each)
        if not (are_files or (len(each) == count and all(isinstance(k, Mapping) for k in each))):
            keys = [keys]
        refuse_if(
            len(keys) not in (1, count),
            f"Give --keys once, or once for each of the {count} runs in their order.",
        )
        return OtherRuns(sources, [*keys, *[None] * (count - len(keys))])

    @property
    def files(self) -> list[Path]:
        given = filter(is_path, [*self.sources.values(), *self.keys])
        return [Path(path).absolute() for path in given]

    def compared(self, corpus: Corpus, inputs: Inputs, match: float) -> Iterator[runs.Compared]:
        """Each in turn, lined up with `corpus`, which is the first run."""
        first, our_words = runs.FirstRun.of(corpus), inputs.topic_words(corpus)
        # With the same flags for reading. The selection reaches them through the join.
        keywords = vars(inputs.reading) | vars(inputs.running.local())
        for number, (name, source) in enumerate(self.sources.items(), 1):
            own = Inputs(keywords | {"keys": self.keys[number]})
            with own.open(source, ReadRequest(reread=True, copy=True)) as other, one_blas_thread():
                run, words, by_words = runs.lined_up(first, other), own.topic_words(other), None
                if our_words and words:
                    ours = [our_words.get(topic, Words([])) for topic in corpus.topics]
                    theirs = [words.get(topic, Words([])) for topic in other.topics]
                    by_words = runs.word_likeness(ours, theirs, inputs.running.limits)
                if number == 1:
                    runs.note_chance_matches(first, run.sample, match)
                matches = runs.matches_of(run.likeness, match, by_words)
                yield runs.Compared(name, other.topics, own.name_topics(other), matches, run)

"""From a call's keywords to an open corpus, the names of its topics, and other runs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from glob import glob
from pathlib import Path
from typing import Any, TypeAlias

from browsegraph.api.folder import (
    Model,
    check_not_one_model,
    dfr_metadata,
    find_model,
    only_counts_topics,
    what_was_taken,
)
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.nouns import Nouns
from browsegraph.core.options import File, Shaped, WordLists, option, options_from
from browsegraph.core.titles import SAYS_TOPIC, plain
from browsegraph.core.workers import RunOptions, one_blas_thread
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.fitted import FittedModel, readable
from browsegraph.corpus.open import inputs_of, open_corpus
from browsegraph.corpus.topics import CurateOptions, Curation, curate
from browsegraph.evidence import runs
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import check_side
from browsegraph.names.keys import Keys, read_keys
from browsegraph.names.labels import (
    Labels,
    Names,
    label_tables,
    name_documents,
    name_nodes,
    read_labels,
)
from browsegraph.names.words import Words
from browsegraph.read.block import Layout, ReadOptions, ReadRequest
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
        "Your own table of topic,label. Repeatable.", "FILE", repeats=True
    )
    labels_sheet: str | int | None = option("The sheet that holds the labels.", "NAME")
    labels_encoding: str | None = option("The encoding of the labels.", "NAME")

    def __post_init__(self) -> None:
        check_side("--keys", self.keys, self.keys_sheet, self.keys_encoding)
        check_side("--labels", self.labels, self.labels_sheet, self.labels_encoding)


@dataclass(frozen=True)
class InputOptions(NameOptions, ReadOptions, SelectOptions, RunOptions):
    """The keywords that every function takes. This class only lists them, and is never made."""


class Inputs:
    """One call's options for reading, and the files that name its topics."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.reading = options_from(ReadOptions, keywords)
        self.selecting = options_from(SelectOptions, keywords)
        self.running = options_from(RunOptions, keywords)
        self.naming = options_from(NameOptions, keywords)
        self.keys: Keys | None = None
        self.labels: list[Labels] = []
        self._given_flags = {f"--{name}" for name, value in keywords.items() if value is not None}
        self._model_words: dict[str, Words] = {}
        self._in_folders: dict[Path, Model | None] = {}

    def model_in(self, source: Any) -> Model | None:
        """If `source` is a program's folder, those of its files that no flag replaces."""
        folder = _folder_of(source)
        if folder is None:
            return None
        if folder not in self._in_folders:
            self._in_folders[folder] = find_model(folder, self.reading, self.running.limits)
        model = self._in_folders[folder]
        if model is None:
            return None
        offered = {
            flag: paths for flag, paths in model.offered.items() if flag not in self._given_flags
        }
        if self.naming.keys is not None:
            model = replace(model, words=None, rival_words=())
        if self.selecting.metadata is not None:
            model = replace(model, metadata=None)
        return replace(model, offered=offered)

    def read_names(self) -> None:
        """Read --keys and --labels."""
        naming = self.naming
        limits = self.running.limits
        if naming.keys is not None:
            self.keys = read_keys(naming.keys, limits, naming.keys_sheet, naming.keys_encoding)
        if naming.labels is not None:
            self.labels = read_labels(
                naming.labels, limits, naming.labels_sheet, naming.labels_encoding
            )

    def open(self, source: Any, request: ReadRequest) -> Corpus:
        """Open the matrix or fitted model `source`, for the work that `request` describes."""
        self.read_names()  # first, so that a slip in a small file does not wait for a long read
        if isinstance(source, FittedModel):
            self._model_words = source.words
            refuse_if(
                source.names is None and self.selecting.by_name,
                "The model's documents have no names to match. Give from_model names=... or, if "
                "the metadata is in the same order, add metadata_by_row=True.",
            )
        if model := self.model_in(source):
            notice(what_was_taken(Path(inputs_of(source)[0]), model))
            source = model.matrix
            self._take_side_files(model)
        source, reading = readable(source, self.reading)
        try:
            return open_corpus(source, reading, self.selecting, self.running, request)
        except InputError:
            paths = [Path(given) for given in inputs_of(source) if is_path(given)]
            if len(paths) > 1:
                check_not_one_model(paths, reading, self.running.limits)
            raise

    def _take_side_files(self, model: Model) -> None:
        limits = self.running.limits
        if model.words:
            self.keys = read_keys(model.words, limits)
        if model.metadata:
            columns = dfr_metadata(model.metadata, limits)
            self.selecting = replace(self.selecting, metadata=columns, metadata_by_row=True)

    def files(self, source: Any) -> list[Path]:
        """Every file that is read, and that no output may replace."""
        model = self.model_in(source)
        sources = model.files if model else inputs_of(source)
        tables = label_tables(self.naming.labels)
        return _absolute([*sources, self.naming.keys, *tables, self.selecting.metadata])

    def topic_words(self, corpus: Corpus) -> dict[str, Words] | None:
        """Every word that --keys, or else a fitted model, gives each topic."""
        if self.keys is None:
            return self._model_words or None
        layout = corpus.layout
        return self.keys.topics(
            corpus.topics,
            all_known=_all_known(corpus),
            unnamed=only_counts_topics(layout),
            left_out=layout.left_out,
        )

    def name_topics(self, corpus: Corpus) -> Names:
        return name_nodes(
            corpus.topics,
            self.topic_words(corpus),
            self.labels,
            all_known=_all_known(corpus),
            left_out=corpus.layout.left_out,
        )

    def name_documents(self, ids: Sequence[str]) -> Names:
        return name_documents(ids, self.labels)


def nouns_of(layout: Layout) -> Nouns:
    """Ratings and other pairs are called by the titles of their columns, as in user and movie."""
    if layout.kind != "long" or not layout.header:
        return Nouns()
    titles = (
        plain(layout.names[column]) for column in (layout.id_column or 0, *layout.topic_columns)
    )
    row, column = (re.sub(r" ?(id|name|no|number)$", "", title) for title in titles)
    if SAYS_TOPIC.fullmatch(column):
        return Nouns()
    is_noun = re.compile("(?!from$|source$|target$|row$|col)[a-z]{3,}[^s]").fullmatch
    return Nouns(row if is_noun(row) else "record", column if is_noun(column) else "item")


def _folder_of(source: Any) -> Path | None:
    """The folder that the input is, if it is just one."""
    if isinstance(source, list | tuple) and len(source) == 1:
        (source,) = source
    is_folder = is_path(source) and source != "-" and os.path.isdir(source)  # noqa: PTH112  (never raises)
    return Path(source) if is_folder else None


def _absolute(given: Sequence[Any]) -> list[Path]:
    """The paths among these inputs."""
    paths = filter(is_path, given)
    return [Path("/dev/stdin" if path == "-" else path).absolute() for path in paths]


def _all_known(corpus: Corpus) -> bool:
    """Whether the input shows every topic that the model has.

    A wide table does, and so does a file of pairs that leaves out no topic of any document.
    """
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
    """Open the corpus, and apply --merge and --drop to its topics.

    `has_labels` is False where the nodes are documents, since --labels then names those.
    """
    request = replace(request, reread=request.reread or options.needs_topics_first)
    with inputs.open(source, request) as corpus:

        @cache
        def name_topics() -> Names:
            return inputs.name_topics(corpus) if has_labels else Names()

        yield curate(corpus, options, name_topics)


def _named_runs(given: Sequence[Any], first_files: Sequence[Path]) -> dict[str, Any]:
    """Each of the other runs under its name, with patterns expanded.

    A pattern may also match the files of the first run, which are then passed over.
    """
    named: dict[str, Any] = {}
    seen = {path.resolve() for path in first_files}
    for source in given:
        if not is_path(source):
            named[f"run {len(named) + 2}"] = source
            continue
        pattern = os.fspath(source)
        is_pattern = any(mark in pattern for mark in "*?[") and not os.path.lexists(pattern)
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


def _keys_of_each_run(keys: Any, run_count: int) -> list[Any]:
    """The keys of each run in order, with None for a run that has none."""
    given = list(keys) if _are_several_keys(keys, run_count) else [keys]
    refuse_if(
        len(given) not in (1, run_count),
        f"Give --keys once, or once for each of the {run_count} runs in their order.",
    )
    return given + [None] * (run_count - len(given))


def _are_several_keys(keys: Any, run_count: int) -> bool:
    """A list of files, tables or dicts has one for each run. A list of word lists is one run's."""
    if run_count == 1 or not isinstance(keys, list | tuple) or not keys:
        return False
    are_files = all(is_path(item) or is_frame(item) or item is None for item in keys)
    are_dicts = len(keys) == run_count and all(isinstance(item, Mapping) for item in keys)
    return are_files or are_dicts


def _words_in_order(words: Mapping[str, Words], corpus: Corpus) -> list[Words]:
    return [words.get(topic, Words([])) for topic in corpus.topics]


@dataclass(frozen=True)
class OtherRuns:
    """The other training runs that `compare` and --against set beside the first."""

    sources: dict[str, Any]  # by name
    keys: list[Any]  # the first run's, and then one for each of `sources`

    @staticmethod
    def of(first: Any, others: Sequence[Any], keys: Any) -> "OtherRuns":
        sources = _named_runs(others, _absolute(inputs_of(first))) if others else {}
        return OtherRuns(sources, _keys_of_each_run(keys, run_count=len(sources) + 1))

    @property
    def files(self) -> list[Path]:
        """The files of these runs and of all the keys, which no output may replace."""
        return _absolute([*self.sources.values(), *self.keys])

    def compared(self, corpus: Corpus, inputs: Inputs, match: float) -> Iterator[runs.Compared]:
        """Open each run in turn, and match its topics with those of `corpus`, the first run."""
        first = runs.FirstRun.of(corpus)
        first_words = inputs.topic_words(corpus)
        # They are read with the same flags. The selection reaches them through the join.
        keywords = vars(inputs.reading) | vars(inputs.running.local())
        request = ReadRequest(reread=True, copy=True)
        for number, (name, source) in enumerate(self.sources.items(), start=1):
            other_inputs = Inputs(keywords | {"keys": self.keys[number]})
            with other_inputs.open(source, request) as other, one_blas_thread():
                lined_up = runs.lined_up(first, other)
                other_words = other_inputs.topic_words(other)
                by_words = None
                if first_words and other_words:
                    by_words = runs.word_likeness(
                        _words_in_order(first_words, corpus),
                        _words_in_order(other_words, other),
                        inputs.running.limits,
                    )
                if number == 1:
                    runs.note_chance_matches(first, lined_up.sample, match)
                matches = runs.matches_of(lined_up.likeness, match, by_words)
                names = other_inputs.name_topics(other)
                yield runs.Compared(name, other.topics, names, matches, lined_up)

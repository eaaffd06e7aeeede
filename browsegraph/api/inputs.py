"""From a call's keywords to an open corpus, the names of its topics, and other runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from browsegraph.api.keywords import options_from
from browsegraph.core.errors import InputError, refuse_if
from browsegraph.core.workers import RunOptions
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.fitted import FittedModel, readable
from browsegraph.corpus.open import inputs_of, open_corpus, prepare_selection
from browsegraph.corpus.topics import CurateOptions, Curation, curate
from browsegraph.evidence.chance import ChanceTest
from browsegraph.evidence.options import Group
from browsegraph.evidence.runs import (
    Fate,
    Fates,
    FirstRun,
    fates_of,
    in_words,
    match_run,
    note_chance_matches,
    recurrence,
    replicated,
)
from browsegraph.map.map import Recipe
from browsegraph.measures.scores import Scores
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import check_side
from browsegraph.names.labels import Labels, Names, name_documents, name_nodes, read_labels
from browsegraph.names.words import Words
from browsegraph.read.block import ReadOptions, Wanted, places
from browsegraph.read.source import is_path

if TYPE_CHECKING:
    from browsegraph.names.labels import Keys


# --- From a call's keywords to an open corpus, and the names of its nodes.


@dataclass(frozen=True)
class NameOptions:
    keys: Any = None
    keys_sheet: str | int | None = None
    keys_encoding: str | None = None
    labels: Any = None
    labels_sheet: str | int | None = None
    labels_encoding: str | None = None

    def __post_init__(self) -> None:
        check_side("--keys", self.keys, self.keys_sheet, self.keys_encoding)
        check_side("--labels", self.labels, self.labels_sheet, self.labels_encoding)


INPUT_OPTIONS = (ReadOptions, SelectOptions, RunOptions, NameOptions)


class Inputs:
    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.reading = options_from(ReadOptions, keywords)
        self.selecting = options_from(SelectOptions, keywords)
        self.running = options_from(RunOptions, keywords)
        self.naming = options_from(NameOptions, keywords)
        self._keys: Keys | None = None
        self._labels: Labels | None = None
        self._model_words: dict[str, Words] = {}

    def open(self, source: Any, wanted: Wanted) -> Corpus:
        # Before the matrix, so that a slip in a small file does not wait for a long read.
        naming, limits = self.naming, self.running.limits
        if naming.keys is not None:
            from browsegraph.names.labels import read_keys

            self._keys = read_keys(naming.keys, limits, naming.keys_sheet, naming.keys_encoding)
        if naming.labels is not None:
            self._labels = read_labels(
                naming.labels, limits, naming.labels_sheet, naming.labels_encoding
            )
        if isinstance(source, FittedModel):
            self._model_words = source.words
            refuse_if(
                source.names is None and self.selecting.by_name,
                "The model's documents have no names to match. Give from_model names=... or, if "
                "the metadata is in the same order, add metadata_by_row=True.",
            )
        source, reading = readable(source, self.reading)
        with ExitStack() as on_failure:
            corpus = open_corpus(source, reading, self.selecting, self.running, wanted)
            prepare_selection(on_failure.enter_context(corpus))
            on_failure.pop_all()
        return corpus

    def files(self, source: Any) -> list[Path]:
        """Every file that is read."""
        given = [*inputs_of(source), self.naming.keys, self.naming.labels, self.selecting.metadata]
        return [
            Path("/dev/stdin" if path == "-" else path).absolute()
            for path in given
            if is_path(path)
        ]

    def topic_words(self, corpus: Corpus) -> dict[str, Words] | None:
        """Every word that --keys, or else a fitted model, gives each topic."""
        if self._keys is None:
            return self._model_words or None
        layout = corpus.layout
        return self._keys.topics(
            corpus.topics,
            all_known=_all_known(corpus),
            unnamed=bool(layout.topics)
            and not layout.mallet
            and (not layout.header or layout.kind == "vector" or layout.transposed),
            left_out=layout.left_out,
        )

    def name_topics(self, corpus: Corpus) -> Names:
        words, left_out = self.topic_words(corpus), corpus.layout.left_out
        return name_nodes(corpus.topics, words, self._labels, _all_known(corpus), left_out)

    def name_documents(self, ids: Sequence[str]) -> Names:
        return name_documents(ids, self._labels)


def _all_known(corpus: Corpus) -> bool:
    """A file of pairs that leaves out no topic of any document is as complete as a wide one."""
    layout = corpus.layout
    return bool(layout.topics) or (layout.kind == "pairs" and corpus.tally.is_smoothed)


# --- The keywords that curate topics, for every function that takes them.


@contextmanager
def curated(
    source: Any, inputs: Inputs, wanted: Wanted, options: CurateOptions
) -> Iterator[Curation]:
    """The open corpus, with its topics curated."""
    wanted = replace(wanted, reread=wanted.reread or options.needs_topics_first)
    with inputs.open(source, wanted) as corpus:
        yield curate(corpus, options, cache(partial(inputs.name_topics, corpus)))


# --- Opening other training runs, for `compare` and for `build --against`.


OTHER_RUN = Wanted(reread=True)


def named_runs(given: Sequence[Any], first: Sequence[Path]) -> dict[str, Any]:
    """Each run under its name, with patterns expanded. A pattern may match `first`, the files of
    the first run, which are then passed over."""
    runs: dict[str, Any] = {}
    seen = {path.resolve() for path in first}
    for each in given:
        if not is_path(each):
            runs[f"run {len(runs) + 2}"] = each
            continue
        pattern = os.fspath(each)
        is_pattern = bool(set(pattern) & set("*?[")) and not os.path.lexists(pattern)
        found = sorted(glob(pattern)) if is_pattern else [pattern]  # noqa: PTH207  (may be absolute)
        new = [name for name in found if Path(name).resolve() not in seen]
        refuse_if(
            not new and not is_pattern, f"{pattern} is given twice, and would agree with itself."
        )
        if not new:
            raise InputError(f"No other run matches {pattern}. Check the name and the folder.")
        seen |= {Path(name).resolve() for name in new}
        runs |= {name: name for name in new}
    return runs


def inputs_for_other(inputs: Inputs, keys: Any = None) -> Inputs:
    """The first run's flags for reading. Its selection reaches the others through the join."""
    return Inputs(vars(inputs.reading) | vars(inputs.running.local()) | {"keys": keys})


def joined_ids(fate: Fate, ids: Sequence[str]) -> str:
    return "+".join(ids[topic] for topic in fate.matches)


def against(
    corpus: Corpus,
    scores: Mapping[Group, Scores],
    runs: Mapping[str, Any],
    inputs: Inputs,
    recipe: Recipe,
) -> tuple[dict[Group, Scores], dict[str, Fates]]:
    """The scores with each pair's `replication`, and what became of each topic."""
    first = FirstRun.of(corpus)
    found = {group: np.zeros((len(first.topics),) * 2) for group in scores}
    fates: dict[str, list[Fate]] = {topic: [] for topic in first.topics}
    sentences: dict[str, list[str]] = {topic: [] for topic in first.topics}
    for (name, source), short in zip(runs.items(), short_names(list(runs)), strict=True):
        with inputs_for_other(inputs).open(source, OTHER_RUN) as other:
            test = ChanceTest(other, recipe.evidence)
            likeness, sample = match_run(first, other, test)
            own = fates_of(likeness, recipe.matching.match)
            if name == next(iter(runs)):
                note_chance_matches(first, sample, recipe.matching.match)
            for group in scores:
                verdicts = test.verdicts(group, other.topics)
                refuse_if(
                    verdicts.untested and group is None,
                    f"--against tests each edge in {name}, and cannot: {verdicts.untested}.",
                )
                found[group] += (
                    np.nan
                    if verdicts.untested
                    else replicated(own, verdicts.columns["q"] <= recipe.level)
                )
        for topic, fate in zip(first.topics, own, strict=True):
            fates[topic].append(fate)
            sentences[topic].append(
                f"{short}: "
                f"{in_words(fate.verdict, joined_ids(fate, other.topics), fate.similarity)}"
            )
    at = np.ix_(*[places(scores[None].ids, first.topics)] * 2)
    return {
        group: replace(own, pairs=own.pairs | {"replication": found[group][at] / len(runs)})
        for group, own in scores.items()
    }, {topic: (recurrence(fates[topic]), sentences[topic]) for topic in first.topics}


def short_names(names: list[str]) -> list[str]:
    """Without folders, which a published page should not give away."""
    short = [Path(name).name for name in names]
    return short if len(set(short)) == len(short) else [f"run {i + 2}" for i in range(len(names))]

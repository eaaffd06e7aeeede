"""`compare`: what became of one training run's topics in others."""

import codecs
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import IO, Annotated, Any, Literal, Unpack

import numpy as np

from browsegraph.api.inputs import (
    INPUT_OPTIONS,
    OTHER_RUN,
    Inputs,
    curated,
    inputs_for_other,
    joined_ids,
    named_runs,
)
from browsegraph.api.keywords import (
    CurateKeywords,
    DocumentKeywords,
    InputKeywords,
    MatchKeywords,
    ReadKeywords,
    Source,
    options_from,
    takes,
)
from browsegraph.core.arrays import Floats
from browsegraph.core.errors import InputError, check_choice, counted, notice, refuse_if
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.fitted import FittedModel
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.options import MatchOptions
from browsegraph.evidence.runs import (
    Fate,
    FirstRun,
    Likeness,
    RescaledDots,
    agreement,
    correlations_of,
    fates_of,
    match_run,
    note_chance_matches,
    recurrence,
)
from browsegraph.names.labels import LABEL_WORDS, Names, name_nodes, read_keys, read_labels
from browsegraph.names.words import Words
from browsegraph.read.block import in_node_order
from browsegraph.read.source import is_frame, is_path
from browsegraph.write.files import check_places, write_all
from browsegraph.write.reports import Report, comparison
from browsegraph.write.tables import table_lines

# --- The two ways of setting runs against each other: through their documents, or their words.


@dataclass(frozen=True)
class Run:
    name: str
    ids: Sequence[str]
    names: Names
    likeness: Likeness | None = None  # to the first run
    dropped: frozenset[str] = frozenset()

    @property
    def labels(self) -> Sequence[str]:
        return self.names.labels or self.ids


def by_documents(
    source: Any,
    others: Mapping[str, Any],
    keys: list[Any],
    inputs: Inputs,
    options: Mapping[str, Any],
) -> tuple[list[Run], list[float]]:
    """Every run, and how well each agrees with the rest."""
    refuse_if(
        inputs.selecting.is_weighted,
        "Weights cannot apply to compare, where every document counts once.",
    )
    with curated(source, inputs, OTHER_RUN, options_from(CurateOptions, options)) as curation:
        first = FirstRun.of(curation.corpus)
        runs = [Run(_name(source), first.topics, curation.names, dropped=curation.dropped)]
    samples = [first.sample]
    with one_blas_thread():
        for (name, given), own_keys in zip(others.items(), keys[1:], strict=True):
            own = inputs_for_other(inputs, own_keys)
            with own.open(given, OTHER_RUN) as corpus:
                likeness, sample = match_run(first, corpus)
                runs.append(Run(name, corpus.topics, own.name_topics(corpus), likeness))
            samples.append(sample)
        note_chance_matches(first, samples[1], options_from(MatchOptions, options).match)
        return runs, _agreements(samples, correlations_of)


def by_words(
    source: Any,
    others: Mapping[str, Any],
    keys: list[Any],
    inputs: Inputs,
    options: Mapping[str, Any],
) -> tuple[list[Run], list[float]]:
    """As `by_documents`, where each input holds a model's topic-word weights."""
    idle = {
        "keys",
        "drop",
        "merge",
        *DocumentKeywords.__annotations__,
        *ReadKeywords.__annotations__,
    }
    for name in sorted(idle - {"encoding", "sheet"}):
        refuse_if(
            options.get(name) is not None and options[name] is not False,
            f"--{name.replace('_', '-')} cannot apply to --by words, whose inputs are the words "
            "themselves.",
        )
    naming, limits, given = inputs.naming, inputs.running.limits, {_name(source): source, **others}
    models = [_weighted_words(own, name, inputs) for name, own in given.items()]
    words = [
        tuple(dict.fromkeys(w for topic in own.values() for w in topic.words)) for own in models
    ]
    labels = (
        None
        if naming.labels is None
        else read_labels(naming.labels, limits, naming.labels_sheet, naming.labels_encoding)
    )

    def likeness(one: int, other: int) -> RescaledDots:
        vocabulary = {word: i for i, word in enumerate(dict.fromkeys(words[one] + words[other]))}
        size = len(vocabulary) * (len(models[one]) + len(models[other]))
        limits.check("held-values", 3 * size, "Export fewer words for each topic")
        return RescaledDots(_weights(models[one], vocabulary), _weights(models[other], vocabulary))

    runs: list[Run] = []
    for number, (name, model) in enumerate(zip(given, models, strict=True)):
        if set(words[0]).isdisjoint(words[number]):
            raise InputError(
                f"{name} shares no word with {runs[0].name}. Check their language and spelling."
            )
        names = name_nodes(list(model), model, None if number else labels, all_known=True)
        runs.append(Run(name, list(model), names, likeness(0, number) if number else None))
    with one_blas_thread():
        return runs, _agreements(range(len(models)), likeness)


def _name(first: Any) -> str:
    return os.fspath(first) if is_path(first) else "run 1"


def _weighted_words(source: Any, name: str, inputs: Inputs) -> dict[str, Words]:
    reading, limits = inputs.reading, inputs.running.limits
    if isinstance(source, FittedModel):
        topics = dict(source.words)
    else:
        topics = read_keys(source, limits, reading.sheet, reading.encoding).topics(None)
    topics.pop("-1", None)  # BERTopic's outliers
    weights = [own.weights for own in topics.values() if own.words]
    if any(own is None or min(own) < 0 for own in weights):
        raise InputError(
            f"{name} does not give each word a weight of 0 or more, which --by words needs. In "
            "MALLET, export --word-topic-counts-file; elsewhere, a table of topic,word,weight."
        )
    return {id_: topics[id_] for id_ in in_node_order(topics)}


def _weights(model: dict[str, Words], vocabulary: dict[str, int]) -> Floats:
    weights = np.zeros((len(model), len(vocabulary)))
    for row, topic in zip(weights, model.values(), strict=True):
        if topic.weights is not None:
            np.add.at(row, [vocabulary[word] for word in topic.words], topic.weights)
    return weights


def _agreements(runs: Sequence[Any], likeness: Callable[[Any, Any], Likeness]) -> list[float]:
    """Each run's mean agreement with the others."""
    totals = np.zeros(len(runs))
    for one, other in combinations(range(len(runs)), 2):
        totals[[one, other]] += agreement(likeness(runs[one], runs[other]))
    return [round(total / (len(runs) - 1), 4) for total in totals.tolist()]


# --- `compare`: what became of one training run's topics in others.


WAYS = {"documents": by_documents, "words": by_words}


class CompareKeywords(MatchKeywords, CurateKeywords, InputKeywords, total=False):
    by: Annotated[
        Literal["documents", "words"],
        "Match topics by their documents, or by words if the inputs are topic-word weights.",
    ]
    write_labels: Annotated[
        str | os.PathLike[str] | None, "Carry --labels over to the other run, as this CSV file."
    ]


@dataclass(frozen=True)
class CompareOptions:
    by: str = "documents"
    write_labels: Any = None

    def __post_init__(self) -> None:
        check_choice("--by", self.by, WAYS)


@takes(CompareKeywords, *INPUT_OPTIONS, CurateOptions, MatchOptions, CompareOptions)
def compare(first: Source, *others: Source, **options: Unpack[CompareKeywords]) -> Report:
    """Say what became of each topic of `first` in the `others`, which are other training runs.

    The table has a row for each topic and run, the most stable topics first. `keys` is the first
    run's, or a list with one for each run.

    >>> one = [[.8, .1, .1], [.1, .7, .2], [.2, .2, .6], [.5, .4, .1]]
    >>> table = compare(one, [[c, a, b] for a, b, c in one]).table.sort_values("topic")
    >>> table["verdict"].tolist(), table["match"].tolist()
    (['same', 'same', 'same'], ['1', '2', '0'])
    """
    settings, matching = options_from(CompareOptions, options), options_from(MatchOptions, options)
    refuse_if(not others, "Name at least one other run to compare with.")
    runs = named_runs(others, Inputs({}).files(first))
    keys = _keys_of_each(options.get("keys"), len(runs) + 1)
    inputs = Inputs({**options, "keys": keys[0]})
    if settings.write_labels is not None:
        refuse_if(inputs.naming.labels is None, "--write-labels needs the first run's --labels.")
        refuse_if(len(runs) > 1, "--write-labels labels one run: compare OLD NEW.")
        files = inputs.files(first) + Inputs({"keys": keys[1]}).files(*runs.values())
        check_places([os.fspath(settings.write_labels)], files)
    compared, agreements = WAYS[settings.by](first, runs, keys, inputs, options)
    own, *rest = compared
    fates = [fates_of(run.likeness, matching.match) for run in rest if run.likeness]
    if settings.write_labels is not None:
        _write_labels(os.fspath(settings.write_labels), own, rest[0], fates[0])
    return _report(own, rest, fates, agreements, {"by": settings.by, "match": matching.match})


def _keys_of_each(keys: Any, runs: int) -> list[Any]:
    """A list of word lists is one run's keys. A list of files or tables has one for each."""
    if not isinstance(keys, list | tuple) or not all(
        is_path(own) or is_frame(own) or own is None or isinstance(own, Mapping) for own in keys
    ):
        keys = [keys]
    refuse_if(
        len(keys) not in (1, runs),
        f"Give --keys once, or once for each of the {runs} runs in their order.",
    )
    return [*keys, *[None] * (runs - len(keys))]


def _report(
    first: Run,
    others: list[Run],
    fates: list[list[Fate]],
    agreements: list[float],
    summary: dict[str, Any],
) -> Report:
    of_topic = dict(enumerate(zip(*fates, strict=True)))

    def stability(topic: int) -> tuple[float, float]:
        own = of_topic[topic]
        return recurrence(own), round(sum(fate.similarity for fate in own if fate.counterparts), 9)

    order = sorted(
        (t for t in of_topic if first.ids[t] not in first.dropped), key=stability, reverse=True
    )
    rows = [
        (topic, run, fate)
        for topic in order
        for run, fate in zip(others, of_topic[topic], strict=True)
    ]
    table: dict[str, list[Any]] = {
        "topic": [first.ids[topic] for topic, _, _ in rows],
        "run": [run.name for _, run, _ in rows],
        "verdict": [fate.verdict for _, _, fate in rows],
        "match": [joined_ids(fate, run.ids) for _, run, fate in rows],
        "similarity": [
            None if np.isnan(fate.similarity) else fate.similarity for _, _, fate in rows
        ],
    }
    if first.names.labels:
        table["label"] = [first.labels[topic] for topic, _, _ in rows]
    if any(run.names.labels for run in others):
        table["match_label"] = [
            " + ".join(run.labels[t] for t in fate.matches) for _, run, fate in rows
        ]
    runs = [first, *others]
    summary |= {
        "runs": [
            {"run": run.name, "topics": len(run.ids), "agreement": agreement}
            for run, agreement in zip(runs, agreements, strict=True)
        ],
        "best_run": runs[int(np.argmax(np.round(agreements, 6)))].name,
        "topics": [
            {"id": first.ids[t], "label": first.labels[t], "recurrence": recurrence(of_topic[t])}
            for t in order
        ],
    }
    return Report(summary, "matches", table, comparison)


def _write_labels(path: str, old: Run, new: Run, fates: list[Fate]) -> None:
    """Each piece of a split topic gets its label. A label that is only key words is not carried."""
    columns = {"label": old.labels, **old.names.attributes}
    columns.pop("members", None)  # of --merge, in the old run's ids
    rows = [[id_, *[""] * len(columns)] for id_ in new.ids]
    for topic, fate in enumerate(fates):
        unnamed = (
            old.ids[topic],
            " ".join(old.names.words[topic][:LABEL_WORDS] if old.names.words else ()),
        )
        for counterpart in fate.counterparts if old.labels[topic] not in unnamed else ():
            rows[counterpart][1:] = [cells[topic] for cells in columns.values()]
    # With the mark that has Excel, where the rest will be filled in, read it as UTF-8.
    data = table_lines(["topic", *columns], rows)
    data = data if data.isascii() else codecs.BOM_UTF8 + data

    def write(stream: IO[bytes]) -> None:
        stream.write(data)

    write_all([(path, write)])
    labelled = sum(bool(row[1]) for row in rows)
    notice(f"Wrote {path}, with labels for {labelled} of {counted(len(rows), 'topic')}.")

"""`compare`: what became of one training run's topics in others."""

import codecs
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np

from browsegraph.api.inputs import InputOptions, Inputs, OtherRuns, curated
from browsegraph.core.errors import InputError, UsageError, notice, refuse_if
from browsegraph.core.options import Source, option, options_from, takes_more
from browsegraph.core.text import counted
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.fitted import FittedModel
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence import runs
from browsegraph.evidence.options import MatchOptions
from browsegraph.evidence.runs import Compared, FirstRun, Likeness, recurrence
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.names.keys import read_keys
from browsegraph.names.labels import LABEL_WORDS, name_nodes
from browsegraph.names.words import Words
from browsegraph.read.block import ReadOptions, ReadRequest, in_node_order
from browsegraph.read.source import is_path
from browsegraph.write.answers import Report, comparison, known
from browsegraph.write.files import check_places, write_bytes
from browsegraph.write.tables import table_lines


def by_documents(
    source: Any, others: OtherRuns, inputs: Inputs, options: Mapping[str, Any], match: float
) -> tuple[list[Compared], list[float]]:
    """Match the runs by their documents, and say how well each agrees with the rest.

    The first run is among those given back, with no matches.
    """
    if inputs.selecting.is_weighted:
        raise UsageError("Weights cannot apply to compare, where every document counts once.")
    request = ReadRequest(reread=True, copy=True)
    with curated(source, inputs, request, options_from(CurateOptions, options)) as curation:
        corpus = curation.corpus
        samples = [FirstRun.of(corpus).sample]
        compared = [
            Compared(_name(source), corpus.topics, curation.names, (), dropped=curation.dropped)
        ]
        for run in others.compared(corpus, inputs, match):
            assert run.lined_up is not None
            compared.append(replace(run, lined_up=None))  # so that its copy goes
            samples.append(run.lined_up.sample)
    with one_blas_thread():
        return compared, _agreements(samples, runs.correlations_of)


def by_words(
    source: Any, others: OtherRuns, inputs: Inputs, options: Mapping[str, Any], match: float
) -> tuple[list[Compared], list[float]]:
    """As `by_documents`, where each input holds a model's topic-word weights."""
    groups = (SelectOptions, ReadOptions, CurateOptions)
    idle = {"keys", *(option.name for group in groups for option in fields(group))}
    for name in sorted(idle - {"encoding", "sheet"}):
        refuse_if(
            options.get(name) is not None and options[name] is not False,
            f"--{name.replace('_', '-')} cannot apply to --by words, whose inputs are the words "
            "themselves.",
        )
    first = _name(source)
    sources = {first: source, **others.sources}
    models = {name: _weighted_words(given, name, inputs) for name, given in sources.items()}
    inputs.read_names()
    first_topics = list(models[first].values())
    vocabulary = {word for topic in first_topics for word in topic.words}
    likeness = partial(runs.word_likeness, limits=inputs.running.limits)
    compared: list[Compared] = []
    with one_blas_thread():
        for name, model in models.items():
            topics = list(model.values())
            if all(vocabulary.isdisjoint(topic.words) for topic in topics):
                raise InputError(
                    f"{name} shares no word with {first}. Check their language and spelling."
                )
            is_first = name == first
            names = name_nodes(
                list(model), model, inputs.labels if is_first else None, all_known=True
            )
            matches = [] if is_first else runs.matches_of(likeness(first_topics, topics), match)
            compared.append(Compared(name, list(model), names, matches))
        return compared, _agreements([list(model.values()) for model in models.values()], likeness)


def _name(first: Any) -> str:
    return os.fspath(first) if is_path(first) else "run 1"


def _weighted_words(source: Any, name: str, inputs: Inputs) -> dict[str, Words]:
    reading = inputs.reading
    if isinstance(source, FittedModel):
        topics = dict(source.words)
    else:
        if (model := inputs.model_in(source)) and model.words:
            notice(f"In {name}, took {model.words.name} as the topics' words.")
            source = model.words
        topics = read_keys(source, inputs.running.limits, reading.sheet, reading.encoding).topics(
            None
        )
    topics.pop("-1", None)  # BERTopic's outliers
    weights = [topic.weights for topic in topics.values() if topic.words]
    if any(of_topic is None or min(of_topic) < 0 for of_topic in weights):
        raise InputError(
            f"{name} does not give each word a weight of 0 or more, which --by words needs. In "
            "MALLET, export --word-topic-counts-file; elsewhere, a table of topic,word,weight."
        )
    return {id_: topics[id_] for id_ in in_node_order(topics)}


def _agreements(models: Sequence[Any], likeness: Callable[[Any, Any], Likeness]) -> list[float]:
    """Each run's mean agreement with the others."""
    totals = np.zeros(len(models))
    for one, other in combinations(range(len(models)), 2):
        totals[[one, other]] += runs.agreement(likeness(models[one], models[other]))
    return [round(total / (len(models) - 1), 4) for total in totals.tolist()]


@dataclass(frozen=True, kw_only=True)
class Comparing:
    section = "evidence"
    by: Literal["documents", "words"] = option(
        "Match topics by their documents, or by words if the inputs are topic-word weights.",
        default="documents",
    )
    write_labels: str | os.PathLike[str] | None = option(
        "Carry --labels over to the other run, as this CSV file.", "FILE"
    )


@dataclass(frozen=True)
class CompareOptions(InputOptions, CurateOptions, Comparing, MatchOptions):
    pass


@takes_more(CompareOptions, without="focus")
def compare(first: Source, *others: Source, **options: Any) -> Report:
    """Say what became of each topic of `first` in the `others`, which are other training runs.

    The table has a row for each topic and run, the most stable topics first. `keys` is the first
    run's, or a list with one for each run.

    >>> one = [[.8, .1, .1], [.1, .7, .2], [.2, .2, .6], [.5, .4, .1]]
    >>> table = compare(one, [[c, a, b] for a, b, c in one]).table.sort_values("topic")
    >>> table["verdict"].tolist(), table["match"].tolist()
    (['same', 'same', 'same'], ['1', '2', '0'])
    """
    settings = options_from(Comparing, options)
    match = options_from(MatchOptions, options).match
    refuse_if(not others, "Name at least one other run to compare with.")
    given = OtherRuns.of(first, others, options.get("keys"))
    inputs = Inputs({**options, "keys": given.keys[0]})
    path = settings.write_labels
    if path is not None:
        refuse_if(inputs.naming.labels is None, "--write-labels needs the first run's --labels.")
        refuse_if(len(given.sources) > 1, "--write-labels labels one run: compare OLD NEW.")
        check_places([os.fspath(path)], inputs.files(first) + given.files)
    way = by_words if settings.by == "words" else by_documents
    compared, agreements = way(first, given, inputs, options, match)
    if path is not None:
        _write_labels(os.fspath(path), *compared)
    return _report(compared, agreements, {"by": settings.by, "match": match})


def _report(compared: list[Compared], agreements: list[float], summary: dict[str, Any]) -> Report:
    first, *others = compared
    of_topic = dict(enumerate(zip(*(run.matches for run in others), strict=True)))

    def stability(topic: int) -> tuple[float, float]:
        found = sum(match.similarity for match in of_topic[topic] if match.counterparts)
        return recurrence(of_topic[topic]), round(found, 9)

    order = [topic for topic in of_topic if first.ids[topic] not in first.dropped]
    order.sort(key=stability, reverse=True)
    rows = [(topic, run, run.matches[topic]) for topic in order for run in others]
    table: dict[str, list[Any]] = {
        "topic": [first.ids[topic] for topic, _, _ in rows],
        "run": [run.name for _, run, _ in rows],
        "verdict": [match.verdict for _, _, match in rows],
        "match": [run.ids_of(match) for _, run, match in rows],
        "similarity": [known(match.similarity) for _, _, match in rows],
    }
    if first.names.labels:
        table["label"] = [first.labels[topic] for topic, _, _ in rows]
    if any(run.names.labels for run in others):
        table["match_label"] = [" + ".join(run.labels[t] for t in m.matches) for _, run, m in rows]
    if any(match.by_words for _, _, match in rows):
        table["by_words"] = [match.by_words for _, _, match in rows]
    summary["runs"] = [
        {"run": run.name, "topics": len(run.ids), "agreement": agreement}
        for run, agreement in zip(compared, agreements, strict=True)
    ]
    summary["best_run"] = compared[int(np.argmax(agreements))].name
    summary["topics"] = [
        {"id": first.ids[t], "label": first.labels[t], "recurrence": recurrence(of_topic[t])}
        for t in order
    ]
    return Report(summary, "matches", table, comparison)


def _write_labels(path: str, old: Compared, new: Compared) -> None:
    """Each piece of a split topic gets its label. A label that is only key words is not carried."""
    columns = {"label": old.labels, **old.names.attributes}
    columns.pop("members", None)  # of --merge, in the old run's ids
    rows = [[id_, *[""] * len(columns)] for id_ in new.ids]
    for topic, match in enumerate(new.matches):
        words = old.names.words[topic][:LABEL_WORDS] if old.names.words else ()
        unnamed = old.ids[topic], " ".join(words)
        for counterpart in match.counterparts if old.labels[topic] not in unnamed else ():
            rows[counterpart][1:] = [cells[topic] for cells in columns.values()]
    # With the mark that has Excel, where the rest will be filled in, read it as UTF-8.
    data = table_lines(["topic", *columns], rows)
    data = data if data.isascii() else codecs.BOM_UTF8 + data
    refuse_if(
        Path(path).is_file() and Path(path).read_bytes() not in (b"", data),
        f"{path} is there already, and may hold labels that you typed. Give --write-labels "
        "another name, or delete it first.",
    )
    write_bytes(path, [data])
    labelled = sum(bool(row[1]) for row in rows)
    notice(f"Wrote {path}, with labels for {labelled} of {counted(len(rows), 'topic')}.")

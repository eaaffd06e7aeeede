"""`inspect`: how an input is read, and its topics by prevalence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from browsegraph.api.inputs import InputOptions, Inputs, curated, nouns_of
from browsegraph.core.options import Source, options_from, takes
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.observations import clues_of, observe, what_was_counted
from browsegraph.measures.scores import rounded
from browsegraph.read.block import DECIMALS, DELIMITERS, Layout, ReadOptions, ReadRequest
from browsegraph.write.answers import Report, inspection

WORDS = 10  # of each topic, which is enough to name it by


@dataclass(frozen=True)
class InspectOptions(InputOptions, CurateOptions):
    pass


@takes(InspectOptions, without="focus")
def inspect(source: Source, **options: Any) -> Report:
    """Read the whole input and say how it was understood.

    The table lists the topics by prevalence.

    >>> inspect([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]]).table["topic"].tolist()
    ['0', '2', '1']
    """
    inputs = Inputs(options)
    curating = options_from(CurateOptions, options)
    request = ReadRequest(negatives=True, copy=True, all_columns=True)
    with curated(source, inputs, request, curating) as curation:
        corpus = curation.corpus
        copy = corpus.copy
        topics = corpus.topics
        tally = corpus.tally
        layout = corpus.layout
        labels = curation.names.labels or topics
    values = np.zeros(len(topics))
    for rows in copy.shares.batches(np.arange(len(copy))):
        values += copy.weights_of(rows) @ copy.shares[rows]
    defined = not tally.has_negatives and values.any()
    shares = values / values.sum() if defined else np.zeros(len(topics))
    is_tested = defined and len(topics) <= corpus.running.limits["dense-nodes"]
    order = np.argsort(-rounded(shares), kind="stable").tolist()
    order = [topic for topic in order if topics[topic] not in curation.dropped]
    dialect = layout.dialect if layout.container == "text" else None

    def name(column: int | None) -> str | None:
        return None if column is None else layout.names[column]

    summary = {
        "input": corpus.name,
        "layout": layout.kind,
        "container": layout.container,
        "sheet": layout.sheet,
        "encoding": dialect and dialect.encoding,
        "delimiter": dialect and dialect.delimiter,
        "decimal": dialect and dialect.decimal,
        "header": layout.header,
        "skip_rows": layout.skip_rows,
        "documents": tally.documents,
        "empty_documents": tally.empty,
        "selected_documents": corpus.kept if corpus.selecting.conditions else None,
        "topics": len(order),
        "id_column": name(layout.id_column),
        "metadata_columns": [c for c in corpus.columns if c != name(layout.id_column)],
        "topic_columns": [name(c) for c in layout.topic_columns] if layout.names else [],
        "value_column": name(layout.value_column),
        "row_sum_min": tally.lowest,
        "row_sum_max": tally.highest,
        "taken_as": what_was_counted(observe(clues_of(corpus)), nouns_of(layout))
        if is_tested
        else None,
        "flags": _flags(layout, inputs.reading),
    }
    table = {
        "topic": [topics[i] for i in order],
        "label": [labels[i] for i in order],
        "prevalence": [float(shares[i]) if defined else None for i in order],
    }
    if curation.names.words:
        table["words"] = [" ".join(curation.names.words[i][:WORDS]) for i in order]
    return Report(summary, "by_prevalence", table, inspection)


def _flags(layout: Layout, reading: ReadOptions) -> list[str]:
    """The flags that give this reading with no guessing."""

    def word(mark: str, words: dict[str, str]) -> str:
        return next((word for word, meant in words.items() if meant == mark), mark)

    def column(position: int) -> str:
        name = layout.names[position]
        usable = layout.header and layout.names.count(name) == 1 and not set(name) & set(",:")
        return name if usable else str(position + 1)

    flags = ["--input-format", layout.kind]
    if layout.sheet is not None:
        flags += ["--sheet", layout.sheet]
    if layout.dialect and layout.container == "text":
        flags += ["--encoding", layout.dialect.encoding]
    if layout.dialect and layout.kind != "state":
        if layout.container == "text":
            flags += ["--delimiter", word(layout.dialect.delimiter, DELIMITERS)]
        flags += ["--decimal", word(layout.dialect.decimal, DECIMALS)]
        flags += ["--skip-rows", str(layout.skip_rows)]
        flags += ["--header" if layout.header else "--no-header"]
    if layout.kind == "long":
        named = (layout.id_column, *layout.topic_columns, layout.value_column)
        flags += ["--columns", ",".join(column(c) for c in named if c is not None)]
    elif layout.kind != "state" and layout.names:
        if layout.id_column is not None:
            flags += ["--id-column", column(layout.id_column)]
        if chosen := layout.topic_columns:
            is_range = len(chosen) > 2 and chosen[-1] - chosen[0] < len(chosen)
            as_range = f"{column(chosen[0])}:{column(chosen[-1])}"
            flags += ["--topic-columns", as_range if is_range else ",".join(map(column, chosen))]
    if reading.transpose:
        flags.append("--transpose")
    if reading.missing == "zero":
        flags += ["--missing", "zero"]
    return flags

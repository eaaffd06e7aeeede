"""`explain`: the documents behind a topic, an edge or a set of topics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats, ratio
from browsegraph.core.errors import InputError, check_range, refuse_if
from browsegraph.core.workers import one_blas_thread
from browsegraph.graph.ranking import rounded
from browsegraph.measures.options import Measuring
from browsegraph.measures.scores import Scores
from browsegraph.read.about.labels import find_node
from browsegraph.read.opening import Purpose
from browsegraph.tasks.documents import Search
from browsegraph.tasks.options import Keywords
from browsegraph.tasks.report import Report
from browsegraph.tasks.scoring import score
from browsegraph.tasks.totals import Comparing

WAYS = 5


def explain(source: Any, *topics: str | int, n: int = 10, **options: Any) -> Report:
    """The `n` documents with the largest product of these topics' proportions.

    Topics are named by id or label. The summary of one topic has its strongest ways in and
    out, and that of two has both probabilities and the lift. Takes the input options of
    `build`, and for two topics `within`.
    """
    refuse_if(not topics, "Name at least one topic.")
    check_range("-n", n, 1)
    comparing = Comparing(within=options.pop("within", None))
    refuse_if(comparing.within and len(topics) != 2, "--within applies to a pair of topics.")
    keywords = Keywords(options)
    needed = [grouping.column for grouping in comparing.groupings.values()]
    with keywords.open(source, Purpose(needed, all_columns=True, reread=True)) as corpus:
        scores = score(corpus, Measuring(), comparing, negative_edges=False).whole.scores
        ids = corpus.topics
        labels = keywords.name_topics(corpus).labels or ids
        nodes = [find_node(str(topic), ids, labels, "topic") for topic in topics]
        refuse_if(len(set(nodes)) < len(nodes), "The same topic is named twice.")
        chosen = tuple(ids[node] for node in nodes)
        leaders = Search([chosen], n, details=True).run(corpus)[None].of(0)
    layout = corpus.layout
    id_name = None if layout.id_column is None else layout.names[layout.id_column]
    table: dict[str, list[Any]] = {
        "document": [document.name for document, _ in leaders],
        "share": [share for _, share in leaders],
    }
    extra: list[tuple[str, list[Any]]] = [
        (topic, [document.shares[i] for document, _ in leaders]) for i, topic in enumerate(chosen)
    ]
    key = corpus.metadata and corpus.metadata.key
    for name in corpus.columns:
        cells = [document.metadata.get(name) for document, _ in leaders]
        if (
            name not in (id_name, key)
            and None not in cells
            and not (layout.mallet and name == "index")
        ):
            extra.append((name, cells))
    for name, cells in extra:
        while name in table:
            name += "_"
        table[name] = cells
    return Report(_summary(scores, nodes, ids, labels), "documents", table)


def _summary(
    scores: Scores, nodes: list[int], ids: Sequence[str], labels: Sequence[str]
) -> dict[str, Any]:
    prevalence = np.zeros(scores.count) if scores.prevalence is None else scores.prevalence
    for node in (node for node in nodes if not prevalence[node]):
        raise InputError(f"Topic {ids[node]} occurs in none of these documents.")
    first = nodes[0]
    with one_blas_thread():
        outward = scores.rows(slice(first, first + 1)).filled(scores.count)[0]
    # The chain is reversible: p(i)·P(j | i) = p(j)·P(i | j).
    inward, lift = ratio(outward * prevalence[first], prevalence), ratio(outward, prevalence)

    def topic(node: int) -> dict[str, Any]:
        return {"id": ids[node], "label": labels[node], "prevalence": float(prevalence[node])}

    def ways(weights: Floats) -> list[dict[str, Any]]:
        order = np.argsort(-rounded(weights), kind="stable")[: WAYS + 1].tolist()
        others = [node for node in order if node != first and weights[node] > 0][:WAYS]
        return [topic(n) | {"weight": float(weights[n]), "lift": float(lift[n])} for n in others]

    summary: dict[str, Any] = {"topics": [topic(node) for node in nodes]}
    if len(nodes) == 1:
        summary |= {
            "stay": float(outward[first]),
            "ways_out": ways(outward),
            "ways_in": ways(inward),
        }
    elif len(nodes) == 2:
        second = nodes[1]
        summary["weight"], summary["reverse_weight"] = float(outward[second]), float(inward[second])
        summary["lift"] = float(lift[second])
        if scores.lift_within is not None:
            within = float(scores.lift_within[first, second])
            summary["lift_within"] = None if np.isnan(within) else within
    return summary

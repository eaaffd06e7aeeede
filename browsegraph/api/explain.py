"""`explain`: the documents behind a topic, an edge or a set of topics."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Unpack

import numpy as np

from browsegraph.api.inputs import INPUT_OPTIONS, Inputs, curated
from browsegraph.api.keywords import (
    CurateKeywords,
    InputKeywords,
    PassageKeywords,
    Source,
    options_from,
    takes,
)
from browsegraph.core.arrays import Floats, ratio
from browsegraph.core.errors import InputError, check_range, notice, refuse_if
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.chance import LEVEL, ChanceTest, Verdicts
from browsegraph.evidence.documents import Finder
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.evidence.score import score
from browsegraph.graph.edges import PruneOptions
from browsegraph.graph.prune import prune
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import Scores, lift_of, rounded
from browsegraph.metadata.texts import PassageOptions
from browsegraph.read.block import Wanted, places
from browsegraph.write.reports import Passage, Report, explanation

WAYS, WORDS = 5, 20


class ExplainKeywords(InputKeywords, PassageKeywords, CurateKeywords, total=False):
    within: Annotated[str | None, "For two topics, also give the lift within these groups."]
    resample_by: Annotated[str | None, "Test the documents that share this column's value as one."]


@takes(ExplainKeywords, *INPUT_OPTIONS, EvidenceOptions, PassageOptions, CurateOptions)
def explain(
    source: Source, *topics: str | int, n: int = 10, **options: Unpack[ExplainKeywords]
) -> Report:
    """The `n` documents with the largest product of these topics' proportions.

    Topics are named by id or label. The summary of one topic has its `neighbours` on the map and
    its likeliest ways in and out. That of two has both probabilities, the lift, and whether the
    pair `passes` the test against chance.

    >>> report = explain([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]], 0, 2)
    >>> round(report.summary["weight"], 3), report.table["document"].tolist()
    (0.112, ['1', '2'])
    """
    refuse_if(not topics, "Name at least one topic.")
    check_range("-n", n, 1)
    evidence = options_from(EvidenceOptions, options)
    refuse_if(evidence.within and len(topics) != 2, "--within applies to a pair of topics.")
    refuse_if(
        evidence.resample_by and len(topics) > 2, "--resample-by applies to one topic or a pair."
    )
    inputs, passages = Inputs(options), options_from(PassageOptions, options)
    wanted = Wanted(
        columns=passages.columns, groupings=evidence.grouping_flags, all_columns=True, reread=True
    )
    with curated(source, inputs, wanted, options_from(CurateOptions, options)) as curation:
        corpus = curation.corpus
        test = ChanceTest(corpus, evidence) if len(topics) <= 2 else None
        _, scored = score(corpus, MeasureOptions(), evidence, test=test, dropped=curation.dropped)
        scores, ids = scored[None], scored[None].ids
        names = curation.names.take(places(ids, corpus.topics).tolist())
        labels, words = names.labels or ids, dict(zip(ids, names.words or (), strict=False))
        chosen = tuple(corpus.topics[curation.find(topic)] for topic in topics)
        refuse_if(len(set(chosen)) < len(chosen), "The same topic is named twice.")
        nodes = places(chosen, ids).tolist()
        summary = _summary(scores, nodes, ids, labels)
        finder = Finder(corpus, n, EvidenceOptions(), passages, words, details=True)
        finder.search([chosen])
    for topic in summary["topics"] if words else ():
        topic["words"] = words[topic["id"]][:WORDS]
    if test and len(nodes) == 1:
        summary |= _neighbours(scores, test.verdicts(None, ids), nodes[0], labels)
    elif test:
        summary |= _verdict(test, chosen)
    table = _table(corpus, finder, chosen, passages)
    shown = [
        Passage(
            [document.metadata[name] for name in passages.shown],
            passages.link_in(document.metadata),
            None if passages.texts is None else str(finder.excerpt(chosen, document) or ""),
        )
        for document, _ in finder.behind(chosen, None)
        if passages.columns or passages.texts is not None
    ]
    return Report(summary, "documents", table, partial(explanation, passages=shown))


def _table(
    corpus: Corpus, finder: Finder, chosen: tuple[str, ...], passages: PassageOptions
) -> dict[str, list[Any]]:
    leaders = finder.behind(chosen, None)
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
    if passages.texts is not None:
        extra.append(("excerpt", [str(finder.excerpt(chosen, d) or "") for d, _ in leaders]))
    for name, cells in extra:
        while name in table:
            name += "_"
        table[name] = cells
    return table


def _neighbours(
    scores: Scores, verdicts: Verdicts, node: int, labels: Sequence[str]
) -> dict[str, Any]:
    """The topics that the backbone joins to this one, by lift."""
    edges = prune(scores, PruneOptions(backbone=True), ranks=False)[0].with_pairs(verdicts.columns)
    edges = edges.take((edges.source == node) | (edges.target == node))
    found: dict[int, dict[str, Any]] = {}
    for edge in np.argsort(-rounded(edges.columns["lift"]), kind="stable").tolist():
        source, target = int(edges.source[edge]), int(edges.target[edge])
        other, direction = (target, "out") if source == node else (source, "in")
        q = float(edges.columns["q"][edge]) if "q" in edges.columns else np.nan
        found[other] = {
            "id": scores.ids[other],
            "label": labels[other],
            "direction": "both" if other in found else direction,
            "lift": float(edges.columns["lift"][edge]),
            "q": None if np.isnan(q) else q,
            "passes": None if verdicts.untested else q <= LEVEL,
        }
    untested = {"not_tested": verdicts.untested} if verdicts.untested else {}
    return {"neighbours": list(found.values()), **untested}


def _verdict(test: ChanceTest, pair: Sequence[str]) -> dict[str, Any]:
    found = test.verdicts(None, pair)
    if found.untested:
        return {"passes": None, "not_tested": found.untested}
    for caveat in found.caveats:
        notice(caveat)
    values = {name: float(matrix[0, 1]) for name, matrix in found.columns.items()}
    facts: dict[str, Any] = {
        name: None if np.isnan(value) else value for name, value in values.items()
    }
    passes = {"passes": "q", "passes_within": "q_within"}
    return facts | {name: values[q] <= LEVEL for name, q in passes.items() if q in values}


def _summary(
    scores: Scores, nodes: list[int], ids: Sequence[str], labels: Sequence[str]
) -> dict[str, Any]:
    prevalence = scores.shares
    for node in (node for node in nodes if not prevalence[node]):
        raise InputError(f"Topic {ids[node]} occurs in none of these documents.")
    first = nodes[0]
    with one_blas_thread():
        outward = scores.rows(slice(first, first + 1)).filled(scores.count)[0]
    # The chain is reversible: p(i)·P(j | i) = p(j)·P(i | j).
    inward, lift = ratio(outward * prevalence[first], prevalence), lift_of(outward, prevalence)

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
        if "lift_within" in scores.pairs:
            within = float(scores.pairs["lift_within"][first, second])
            summary["lift_within"] = None if np.isnan(within) else within
    return summary

"""`explain`: the documents behind a topic, an edge or a set of topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from browsegraph.api.build import AgainstOptions, run
from browsegraph.api.inputs import InputOptions
from browsegraph.core.arrays import Floats, ratio
from browsegraph.core.errors import InputError, UsageError, check_range, refuse_if
from browsegraph.core.options import Source, option, takes_more
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.topics import CurateOptions
from browsegraph.edges import TRAILING, Network
from browsegraph.evidence.documents import Finder
from browsegraph.evidence.options import EvidenceOptions, MatchOptions
from browsegraph.measures.scores import Scores, lift_of, rounded
from browsegraph.metadata.texts import PassageOptions
from browsegraph.read.block import places
from browsegraph.write.reports import Passage, Report, Table, explanation, known

WAYS, WORDS = 5, 20


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(
    InputOptions, CurateOptions, EvidenceOptions, AgainstOptions, MatchOptions, PassageOptions
):
    section = "output"
    n: int = option("How many documents.", "N", default=10)


@takes_more(ExplainOptions, without="focus split_by bootstrap significance")
def explain(
    source: Source, *topics: str | int, n: int = ExplainOptions.n, **options: Any
) -> Report:
    """The `n` documents with the largest product of these topics' proportions.

    Topics are named by id or label. The summary of one topic has its `neighbours` on the map and
    its likeliest ways in and out. That of two has both probabilities, the lift, and the
    pair's `verdict`. `suppliers` are the works that give most of it.

    >>> report = explain([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]], 0, 2)
    >>> round(report.summary["weight"], 3), report.table["document"].tolist()
    (0.112, ['1', '2'])
    """
    refuse_if(not topics, "Name at least one topic.")
    check_range("-n", n, 1)
    refuse_if(options.get("seed") and not options.get("contrast"), "--seed applies to --contrast.")
    for name in ("within", "against", "contrast"):
        if options.get(name) is not None and len(topics) > 2:
            raise UsageError(f"--{name} applies to one topic or a pair.")
    result = run(source, options, explained=topics, documents_listed=n)
    scores, nodes, finder = result.scores[None], list(result.focal), result.finder
    network, chosen = result.nodes(None), tuple(scores.ids[node] for node in nodes)
    refuse_if(len(set(nodes)) < len(nodes), "The same topic is named twice.")
    assert finder is not None  # there are no negative values
    summary, checks = _summary(scores, nodes, network.labels), network.checks
    for topic, node in zip(summary["topics"], nodes, strict=True):
        topic |= _findings(network, node)
    if len(nodes) == 1:
        summary["neighbours"] = _neighbours(result.drawn(None), nodes[0])
    elif len(nodes) == 2:
        summary |= _verdict(result.between(np.array(nodes[:1]), np.array(nodes[1:])))
    if len(nodes) <= 2:
        facts = {"not_tested": checks.untested, "taken_as": checks.counted}
        if checks.comparison:
            facts["counted"] = checks.comparison.counted
        summary |= {name: text for name, text in facts.items() if text}
    behind, passages = finder.behind(chosen, None), result.settings.passages
    if behind.suppliers:
        summary["supplied_by"] = finder.supplier
        summary["suppliers"] = [{"name": name, "share": share} for name, share in behind.suppliers]
    shown = []
    for document, _ in behind.documents if passages.columns or passages.texts is not None else ():
        cells = [document.metadata[name] for name in passages.shown]
        excerpt = None if passages.texts is None else str(finder.excerpt(chosen, document) or "")
        shown.append(Passage(cells, passages.link_in(document.metadata), excerpt))
    as_text = partial(explanation, passages=shown)
    return Report(summary, "documents", _table(finder, chosen), as_text)


def _table(finder: Finder, chosen: tuple[str, ...]) -> Table:
    leaders, copy = finder.behind(chosen, None).documents, finder.works[None].copy
    documents = [document for document, _ in leaders]
    table: Table = {"document": [own.name for own in documents]}
    table["share"] = [share for _, share in leaders]
    theta = copy.shares.dense(np.array([document.row for document in documents], int))
    extra = list(zip(chosen, theta[:, places(chosen, copy.topics)].T.tolist(), strict=True))
    extra += [(name, [own.metadata[name] for own in documents]) for name in finder.columns]
    if finder.passages.texts is not None:
        extra.append(("excerpt", [str(finder.excerpt(chosen, own) or "") for own in documents]))
    for name, cells in extra:
        while name in table:
            name += "_"
        table[name] = cells
    if any(document.shares_name for document in documents):
        table["input_row"] = [document.position + 1 for document in documents]
    return table


def _findings(network: Network, node: int) -> dict[str, Any]:
    facts: dict[str, Any] = {name: known(own[node]) for name, own in network.findings.items()}
    if network.names.words:
        facts["words"] = network.names.words[node][:WORDS]
    if network.matches:
        facts["other_runs"] = list(network.matches[node])
    if network.checks.sides:
        facts["sides"] = list(network.checks.sides)
        facts["differs"] = network.checks.about_topics(int(network.sides[node]))
    if network.checks.comparison and network.checks.comparison.members:
        facts["sources"] = [
            {
                "name": member.name,
                "side": network.checks.sides[member.side],
                "prevalence": member.prevalence[network.ids[node]],
            }
            for member in network.checks.comparison.members
        ]
    return facts


def _neighbours(network: Network, node: int) -> list[dict[str, Any]]:
    """The topics that the map joins to this one, by lift."""
    edges = network.edges.take((network.edges.source == node) | (network.edges.target == node))
    found: dict[int, dict[str, Any]] = {}
    for edge in np.argsort(-rounded(edges.columns["lift"]), kind="stable").tolist():
        source, target = int(edges.source[edge]), int(edges.target[edge])
        other, direction = (target, "out") if source == node else (source, "in")
        facts = _verdict(replace(network, edges=edges.take(slice(edge, edge + 1))))
        found[other] = {
            "id": network.ids[other],
            "label": network.labels[other],
            "direction": "both" if other in found else direction,
            "lift": float(edges.columns["lift"][edge]),
            **{name: facts.get(name) for name in ("q", "passes", "verdict")},
        }
    return list(found.values())


def _verdict(network: Network) -> dict[str, Any]:
    """Of its one edge."""
    columns, (verdict,) = network.edges.columns, network.verdicts
    facts: dict[str, Any] = {name: known(columns[name][0]) for name in TRAILING if name in columns}
    for name, q in (("passes", "q"), ("passes_within", "q_within")):
        if q in facts or q == "q":
            facts[name] = None if facts.get(q) is None else facts[q] <= network.checks.level
    return facts | {
        "verdict": verdict.words,
        "answers": dict(verdict.answers),
        "remarks": list(verdict.remarks),
    }


def _summary(scores: Scores, nodes: list[int], labels: Sequence[str]) -> dict[str, Any]:
    ids, prevalence = scores.ids, scores.shares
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
        summary["stay"] = float(outward[first])
        summary["ways_out"], summary["ways_in"] = ways(outward), ways(inward)
    elif len(nodes) == 2:
        second = nodes[1]
        summary["weight"], summary["reverse_weight"] = float(outward[second]), float(inward[second])
        summary["lift"] = float(lift[second])
        if "lift_within" in scores.pairs:
            summary["lift_within"] = known(scores.pairs["lift_within"][first, second])
    return summary

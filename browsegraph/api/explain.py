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
from browsegraph.core.nouns import Nouns
from browsegraph.core.options import Source, option, takes_more
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.topics import CurateOptions
from browsegraph.edges import TRAILING, Network
from browsegraph.evidence.documents import Behind, Finder, Nodes
from browsegraph.evidence.options import EvidenceOptions, MatchOptions
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.evidence.verdict import Checks
from browsegraph.map import caption, trends
from browsegraph.measures.scores import Scores, lift_of, rounded
from browsegraph.metadata.texts import PassageOptions
from browsegraph.read.block import places
from browsegraph.write.answers import Columns, Passage, Report, explanation, known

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
    nodes = list(result.focal)
    refuse_if(len(set(nodes)) < len(nodes), "The same topic is named twice.")
    finder = result.finder
    assert finder is not None  # there are no negative values
    network = result.nodes(None)
    chosen = tuple(network.ids[node] for node in nodes)

    summary = _summary(result.scores[None], nodes, network.labels)
    for topic, node in zip(summary["topics"], nodes, strict=True):
        topic |= _findings(network, node)
    if len(nodes) == 1:
        summary["neighbours"] = _neighbours(result.drawn(None), nodes[0])
    elif len(nodes) == 2:
        summary |= _verdict(result.between(np.array(nodes[:1]), np.array(nodes[1:])))
    if len(nodes) <= 2:
        summary |= _how_it_was_tested(network.checks)
    summary |= _suppliers(finder.behind(chosen, None))
    as_text = partial(
        explanation, passages=_passages(finder, chosen), remark=_remark(finder, chosen)
    )
    return Report(summary, "documents", _table(finder, chosen), as_text)


def _how_it_was_tested(checks: Checks) -> dict[str, str]:
    facts = {"not_tested": checks.untested, "taken_as": checks.counted}
    if checks.comparison:
        facts["counted"] = checks.comparison.counted
    return {name: text for name, text in facts.items() if text}


def _remark(finder: Finder, chosen: Nodes) -> str:
    return caption.whose(finder.behind(chosen, None), Nouns()) if len(chosen) == 2 else ""


def _suppliers(behind: Behind) -> dict[str, Any]:
    """The first kind of supplier, and after it the works if --show has taken their place."""
    facts: dict[str, Any] = {}
    keys = [("supplied_by", "suppliers"), ("sources_by", "sources")]
    for (title, listing), (kind, suppliers) in zip(keys, behind.suppliers.items(), strict=False):
        facts[title] = kind
        facts[listing] = [
            {"name": one.name, "share": one.part, "share_of_corpus": one.of_corpus}
            for one in suppliers
        ]
    return facts


def _passages(finder: Finder, chosen: Nodes) -> list[Passage]:
    """What --show, --link and --texts add to each document, or nothing without those flags."""
    options = finder.passages
    has_texts = options.texts is not None
    if not (options.columns or has_texts):
        return []
    return [
        Passage(
            metadata=[document.metadata[title] for title in options.shown],
            link=options.link_in(document.metadata),
            excerpt=str(finder.excerpt(chosen, document) or "") if has_texts else None,
        )
        for document, _, _ in finder.behind(chosen, None).documents
    ]


def _table(finder: Finder, chosen: Nodes) -> Columns:
    leaders = finder.behind(chosen, None).documents
    documents = [leading.document for leading in leaders]
    table: Columns = {
        "document": [document.name for document in documents],
        "share": [leading.part for leading in leaders],
    }

    def add(title: str, cells: list[Any]) -> None:
        while title in table:
            title += "_"
        table[title] = cells

    copy = finder.works[None].copy
    theta = copy.shares.dense(np.array([document.row for document in documents], int))
    for topic, column in zip(chosen, places(chosen, copy.topics).tolist(), strict=True):
        add(topic, theta[:, column].tolist())
    for title in finder.columns:
        add(title, [document.metadata[title] for document in documents])
    if finder.passages.texts is not None:
        add("excerpt", [str(finder.excerpt(chosen, document) or "") for document in documents])
    if any(document.shares_name for document in documents):
        table["input_row"] = [document.position + 1 for document in documents]
    return table


def _findings(network: Network, node: int) -> dict[str, Any]:
    """What the checks and the keys say of one topic."""
    facts: dict[str, Any] = {name: known(cells[node]) for name, cells in network.findings.items()}
    if network.names.words:
        facts["words"] = network.names.words[node][:WORDS]
    if network.matches:
        facts["other_runs"] = list(network.matches[node])
    if network.checks.sides:
        facts["sides"] = list(network.checks.sides)
        facts["differs"] = network.checks.about_topics(int(network.sides[node]))
    if network.prevalences:
        facts["groups"] = _groups(network.prevalences, node)
        if not network.checks.sides:
            facts["varies"] = trends.sentence(network.prevalences, node)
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


def _groups(prevalences: Prevalences, node: int) -> list[dict[str, Any]]:
    return [
        {
            "group": title,
            "prevalence": float(prevalences.share[group, node]),
            "low": known(prevalences.low[group, node]),
            "high": known(prevalences.high[group, node]),
            "tested": bool(prevalences.is_tested[group]),
        }
        for group, title in enumerate(prevalences.titles)
    ]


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
            **{name: facts.get(name) for name in ("q", "passes", "verdict", "standing")},
        }
    return list(found.values())


def _verdict(network: Network) -> dict[str, Any]:
    """The verdict of a network's only edge, with the figures behind it."""
    columns = network.edges.columns
    (verdict,) = network.verdicts
    facts: dict[str, Any] = {name: known(columns[name][0]) for name in TRAILING if name in columns}

    def passes(q: float | None) -> bool | None:
        return None if q is None else q <= network.checks.level

    facts["passes"] = passes(facts.get("q"))
    if "q_within" in facts:
        facts["passes_within"] = passes(facts["q_within"])
    return facts | {
        "verdict": verdict.words,
        "standing": verdict.standing,
        "answers": dict(verdict.answers),
        "belief": f"{verdict.belief}. {verdict.reason}",
        "remarks": list(verdict.remarks),
    }


def _summary(scores: Scores, nodes: list[int], labels: Sequence[str]) -> dict[str, Any]:
    """The measure's own figures for the topics that were asked about."""
    ids = scores.ids
    prevalence = scores.shares
    for node in nodes:
        if not prevalence[node]:
            raise InputError(f"Topic {ids[node]} occurs in none of these documents.")
    first = nodes[0]
    with one_blas_thread():
        outward = scores.rows(slice(first, first + 1)).filled(scores.count)[0]
    # The chain is reversible: p(i)·P(j | i) = p(j)·P(i | j).
    inward = ratio(outward * prevalence[first], prevalence)
    lift = lift_of(outward, prevalence)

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

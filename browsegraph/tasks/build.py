"""`build`: from a document-topic matrix to a graph."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from browsegraph.core.errors import refuse_if
from browsegraph.graph.network import Network
from browsegraph.graph.rules import Pruning
from browsegraph.graph.styling import Styling
from browsegraph.measures.options import Measuring
from browsegraph.read.about.conditions import Grouping
from browsegraph.read.corpus import Corpus
from browsegraph.read.opening import Purpose
from browsegraph.tasks.documents import Search
from browsegraph.tasks.options import Keywords
from browsegraph.tasks.result import Graph
from browsegraph.tasks.scoring import score
from browsegraph.tasks.totals import Comparing


def build(source: Any, measure: str = "browsing", **options: Any) -> Graph:
    """Build the graph of a document-topic matrix.

    `source` is a path, a list of paths (shards of one corpus), a pandas DataFrame, a NumPy
    array or a SciPy sparse matrix, with documents as rows. Each flag of `browsegraph build`
    is a keyword: `--min-weight 0.1` is `min_weight=0.1`, `--no-positions` is
    `positions=False`. `executor=` takes any `concurrent.futures.Executor`.

    >>> graph = build([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]])
    >>> graph.matrix[0].round(3).tolist()  # the row is the source, the column the target
    [0.772, 0.116, 0.112]
    """
    # A stream is spooled, in case a page is written later and needs its documents.
    plan = Plan(options | {"measure": measure})
    network, corpus = plan.run(source, reread=plan.styling.documents)
    corpus.stay_local()  # the executor may be closed by the time a page is written
    weakref.finalize(network, corpus.cleanup.close)
    for part in network.parts:
        part.edges  # noqa: B018  (so that errors and notices come from this call)
    return Graph(network)


class Plan:
    """The options of one build, checked against each other before anything is read."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.keywords = keywords = Keywords(options)
        self.measuring = keywords.take(Measuring)
        self.pruning = keywords.take(Pruning)
        self.styling = keywords.take(Styling)
        self.comparing = keywords.take(Comparing)
        self.pruning.check(self.measuring, within=bool(self.comparing.within))
        self.comparing.check(self.measuring)
        refuse_if(
            keywords.selecting.is_weighted and not self.measuring.is_browsing,
            "--weight-column and --weight-by-length apply to browsing similarity only.",
        )
        refuse_if(
            keywords.naming.keys is not None and self.measuring.nodes == "documents",
            "--keys names topics, so it cannot apply to --nodes documents. Use --labels.",
        )

    def run(self, source: Any, reread: bool) -> tuple[Network, Corpus]:
        """The corpus stays open for the network's `evidence`. The caller closes it."""
        measuring, comparing = self.measuring, self.comparing
        by_topic = measuring.nodes == "topics"
        purpose = Purpose(
            columns=[grouping.column for grouping in comparing.groupings.values()],
            negatives=not measuring.is_browsing,
            repeats=not measuring.co_rated,
            between_topics=by_topic,
            reread=reread or bool(comparing.bootstrap) or not by_topic,
        )
        corpus = self.keywords.open(source, purpose)
        try:
            return self._network(corpus, self.keywords.files(source)), corpus
        except BaseException:
            corpus.cleanup.close()
            raise

    def _network(self, corpus: Corpus, inputs: list[Path]) -> Network:
        measuring, comparing, keywords = self.measuring, self.comparing, self.keywords
        scoring = score(corpus, measuring, comparing, self.pruning.negative)
        ids, evidence = scoring.ids, None
        by_topic = measuring.nodes == "topics"
        names = keywords.name_topics(corpus) if by_topic else keywords.name_documents(list(ids))
        if scoring.kept is not None:
            ids, names = [ids[i] for i in scoring.kept], names.take(scoring.kept.tolist())
        if by_topic and self.styling.documents and not corpus.tally.has_negatives:
            evidence = partial(_evidence, corpus, ids, comparing.groupings.get("--split-by"))
        whole = Network(
            ids,
            names,
            scoring.whole.scores,
            measuring,
            self.pruning,
            self.styling,
            keywords.running,
            comparing.seed,
            scoring.whole.documents,
            set_aside=[
                n for n in corpus.layout.set_aside if n not in (corpus.wanted.columns or ())
            ],
            inputs=inputs,
            within=comparing.within,
            split_by=comparing.split_by,
            replicates=scoring.whole.replicates,
            evidence=evidence,
        )
        for group, own in scoring.groups.items():
            whole.groups[group] = replace(
                whole,
                scores=own.scores,
                documents=own.documents,
                replicates=own.replicates,
                group=group,
                whole=whole,
                groups={},
            )
        return whole


def _evidence(
    corpus: Corpus,
    ids: Sequence[str],
    grouping: Grouping | None,
    sets: Sequence[tuple[int, ...]],
    count: int,
) -> dict[str | None, list[list[tuple[str, float]]]]:
    found = Search([tuple(ids[node] for node in nodes) for nodes in sets], count, grouping).run(
        corpus
    )
    return {
        group: [[(d.name, share) for d, share in leaders.of(row)] for row in range(len(sets))]
        for group, leaders in found.items()
    }

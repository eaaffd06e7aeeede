"""What one build found, and from it what the writers are handed. Each is made on first use."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.errors import InputError, counted, notice
from browsegraph.core.workers import RunOptions, one_blas_thread
from browsegraph.edges import (
    EdgeBudget,
    Edges,
    Network,
    PruneOptions,
    edges_between,
    prune,
    with_uncertainty,
)
from browsegraph.evidence.documents import Finder, Texts
from browsegraph.evidence.options import EVERYONE, Group
from browsegraph.evidence.verdict import Checks
from browsegraph.map.map import SIDE_COLORS, Map, colors_of, find_communities, sizes_of
from browsegraph.measures.compute import mirrored
from browsegraph.measures.scores import Scores, values_at
from browsegraph.names.labels import Names
from browsegraph.read.detect.names import short_paths
from browsegraph.settings import Settings

if TYPE_CHECKING:
    from browsegraph.map.positions import Placed
    from browsegraph.write.page.views import View

# Past this many edges Louvain takes minutes, so it runs only when asked for by name.
MOST_EDGES_TO_CLUSTER = 200_000
_WAYS_OUT = {
    "edges": "Keep each node's best edges with --top N",
    "file-edges": "Keep fewer with --top N or --backbone, or write a .gexf or a .csv",
    "report-edges": "Keep fewer with --backbone, --max-q 0.05 or --focus",
    "picture-edges": "Keep fewer with --backbone, --top N or --min-count N, or write the edge list",
}


@dataclass(frozen=True, eq=False)
class Result:
    """It never looks at the input again: `finder` searches a copy."""

    settings: Settings
    scores: dict[Group, Scores]  # with the checks' figures among their `pairs`
    checks: dict[Group, Checks]
    names: Names
    running: RunOptions
    inputs: list[Path]  # never to be overwritten
    source: str  # as a command would name it, with no folder
    topic_sums: Floats  # of the whole input, before any selection
    column_note: str  # for the summary
    selection: tuple[str, ...]  # sentences: which documents, and which topics
    notices: tuple[str, ...]  # those that are fit to share
    findings: dict[str, Floats]  # node columns: see `Network`
    matches: Sequence[Sequence[str]]
    finder: Finder | None
    placed: "Placed | None"  # by --positions-from
    focal: Sequence[int] = ()  # the nodes that were asked about
    part_of: "tuple[Result, Ints] | None" = None  # with --focus: the whole, and the nodes kept
    _networks: dict[tuple[Group, PruneOptions], Network] = field(default_factory=dict, init=False)
    _taken: Counter[PruneOptions] = field(default_factory=Counter, init=False)  # by all the groups

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves the copy behind, so the pages' documents are found first."""
        self.find_documents()
        return self.__dict__

    @property
    def groups(self) -> list[str]:
        """Of --split-by."""
        return [group for group in self.scores if group and self.settings.evidence.split_by]

    def covered(self, group: Group) -> Sequence[Group]:
        """What one file holds: for the whole corpus, its groups if it has any."""
        return self.groups if group is None and self.groups else [group]

    def explaining(self, focal: Sequence[int], texts: Texts | None) -> "Result":
        """For `explain`: with these nodes as the ones asked about, and their documents found."""
        if self.finder:
            self.finder.search([tuple(self.scores[None].ids[node] for node in focal)], texts)
        return replace(self, focal=focal)

    def around(self, focal: Sequence[int]) -> "Result":
        """--focus: these nodes and their neighbours, with the edges and colours of the whole."""
        drawn = [self.drawn(group).edges for group in self.covered(None)]
        ends = np.hstack([[own.source, own.target] for own in drawn])
        kept = np.union1d(focal, ends[:, np.isin(ends, focal).any(axis=0)])
        self.running.limits.check("dense-nodes", len(kept), "Prune the map with --top N")
        settings, labels = self.settings, self.nodes(None).labels
        shown = "; ".join(labels[node] for node in focal)
        if settings.noun == "document":  # their names may be paths, or not for sharing
            settings = replace(settings, flags=settings.flags | {"focus": "--focus ..."})
            shown = "chosen documents"
        return replace(
            self,
            settings=settings,
            scores={
                group: replace(own.among(kept), replicates=own.replicates, part_of=(own, kept))
                for group, own in self.scores.items()
            },
            names=self.names.take(kept.tolist()),
            selection=(*self.selection, f"Shown: {shown}, with the neighbours on the map."),
            findings={name: values[kept] for name, values in self.findings.items()},
            matches=[self.matches[node] for node in kept.tolist() if self.matches],
            focal=np.searchsorted(kept, focal).tolist(),
            part_of=(self, kept),
        )

    # --- Edges.

    def nodes(self, group: Group) -> Network:
        """With no edges yet."""
        own = self.scores[group]
        return Network(
            own.ids,
            Edges(np.zeros(0, int), np.zeros(0, int), {"weight": np.zeros(0)}),
            own.measure.directed,
            self.names,
            own.prevalence,
            own.stay,
            group,
            self.checks[group],
            self.findings,
            self.matches,
            provenance=self.settings.provenance,
        )

    def pruned(self, group: Group, rule: PruneOptions, *budgets: EdgeBudget) -> Network:
        if self.part_of:
            whole = self.part_of[0].pruned(group, rule)
            edges = whole.edges.among(self.part_of[1])
            return replace(self.nodes(group), edges=edges, caveats=whole.caveats)
        if (group, rule) not in self._networks:
            scores = self.scores[group]
            taken = self._taken[rule] if group else 0
            budget = EdgeBudget(self.running.limits, "edges", _WAYS_OUT["edges"], taken)
            budget = min([budget, *budgets], key=lambda own: own.left)
            edges, left_out = prune(scores, rule, self.running.threads, budget=budget)
            self._taken[rule] += len(edges) if group else 0
            caveats = tuple(_left_out(scores, group, left_out))
            if rule == self.settings.pruning:
                for caveat in caveats:
                    notice(caveat)
                edges = with_uncertainty(edges, scores, self.settings.map_rule)
            self._networks[group, rule] = replace(self.nodes(group), edges=edges, caveats=caveats)
        return self._networks[group, rule]

    def check_size(self, limit: str, groups: Sequence[Group]) -> None:
        """Make these groups' edges for one file, and stop as soon as they pass its limit."""
        is_drawn = limit in ("picture-edges", "report-edges")
        rule = self.settings.map_rule if is_drawn else self.settings.pruning
        budget = EdgeBudget(self.running.limits, limit, _WAYS_OUT[limit])
        for own in groups:
            count = len(self.pruned(own, rule, budget).edges)
            budget.check(count)
            budget = replace(budget, taken=budget.taken + count)

    def network(self, group: Group) -> Network:
        """With the edges that the user's pruning keeps."""
        return self.pruned(group, self.settings.pruning)

    def edge_lists(self, group: Group) -> list[Network]:
        return [self.network(own) for own in self.covered(group)]

    def drawn(self, group: Group) -> Network:
        """With the edges that pictures show, and that communities and positions come from."""
        return self.pruned(group, self.settings.map_rule)

    def between(self, source: Ints, target: Ints) -> Network:
        """With these edges of the whole corpus, whatever the pruning."""
        scores = self.scores[None]
        with one_blas_thread():
            edges = edges_between(scores, source, target, values_at(scores, source, target))
        return replace(self.nodes(None), edges=edges)

    def matrix(self, group: Group) -> Floats:
        scores, way_out = self.scores[group], "Write the edge list with --top N instead"
        self.running.limits.check("dense-nodes", scores.count, way_out)
        with one_blas_thread():
            matrix = scores.matrix()
        return matrix if scores.measure.directed else mirrored(matrix)

    # --- The map.

    @property
    def _usual(self) -> Group:
        """Whose communities and positions all share. A contrast keeps those of the plain map."""
        return EVERYONE if self.settings.evidence.contrast else None

    @cached_property
    def communities(self) -> Ints | None:
        styling = self.settings.styling
        if self.part_of:
            found = self.part_of[0].communities
            return None if found is None else found[self.part_of[1]]
        if styling.communities == "none":
            return None
        whole = self.drawn(self._usual)
        if len(whole.edges) > MOST_EDGES_TO_CLUSTER and not styling.asks_for_communities:
            notice("Found no communities, for speed; --communities louvain finds them anyway.")
            return None
        guides = np.array([verdict.guides for verdict in whole.verdicts], bool)
        seed = self.settings.evidence.seed
        return find_communities(len(whole.ids), whole.edges.take(guides), styling, seed)

    @cached_property
    def colors(self) -> list[str]:
        if self.settings.evidence.contrast:
            return [SIDE_COLORS[side] for side in self.nodes(None).sides.tolist()]
        if self.part_of:
            return [self.part_of[0].colors[node] for node in self.part_of[1].tolist()]
        return colors_of(self.communities, self.scores[None].count)

    @cached_property
    def positions(self) -> Floats:
        from browsegraph.map.layout import place
        from browsegraph.map.positions import given_positions

        if self.placed:
            return given_positions(self.placed, self.scores[None].ids)
        whole = self.drawn(self._usual)
        edges, seed = whole.edges, self.settings.evidence.seed
        # A threshold alone can leave a hairball, which gives a layout nothing to go by.
        if len(edges) > 6 * len(whole.ids) and not self.settings.pruning.has_node_rule:
            edges = self.pruned(self._usual, PruneOptions(backbone=True)).edges
        edges = edges.take(edges.columns["weight"] > 0)  # a negative edge draws nothing together
        with one_blas_thread():
            return place(edges.source, edges.target, sizes_of(whole), seed, self.communities)

    def with_communities(self, network: Network) -> Network:
        found = {} if self.communities is None else {"community": self.communities.tolist()}
        return replace(network, columns=network.columns | found)

    def laid_out(self, network: Network) -> Network:
        """With the node columns that Gephi draws by."""
        columns = dict(self.with_communities(network).columns)
        if self.settings.styling.positions:
            columns["x"], columns["y"] = self.positions.T.tolist()
        columns |= {"size": sizes_of(network).tolist(), "color": self.colors}
        return replace(network, columns=columns)

    @cached_property
    def map(self) -> Map:
        """All that pictures and reports are made from, so it holds only what is fit to share."""
        settings, names = self.settings, self.names
        for group in (None, *self.groups):
            self.check_size("picture-edges", [group])
        if settings.noun == "document" and settings.styling.documents:
            names = replace(names, labels=short_paths(self.nodes(None).labels))
        elif settings.noun == "document":
            names = Names([f"Document {place + 1}" for place in range(self.scores[None].count)])
        networks = {g: replace(self.drawn(g), names=names) for g in (None, *self.groups)}
        positions = self.positions
        if self.placed:
            from browsegraph.map.spacing import spaced

            positions = spaced(positions, float(sizes_of(networks[None]).max()))
        plain = Map(settings, networks, self.communities, positions, self.colors)
        return replace(plain, selection=self.selection, notices=self.notices, focal=self.focal)

    def pages(
        self, groups: Sequence[Group], texts: Texts | None = None
    ) -> dict[Group, list["View"]]:
        """The views of each group's page. One search finds the documents of them all."""
        from browsegraph.write.page import sets_of, views_of

        pages = {g: views_of(self.map, self.scores, g, self.running.threads) for g in groups}
        if self.finder:
            views = [view for page in pages.values() for view in page]
            self.finder.search(sets_of(self.scores[None].ids, views), texts)
        return pages

    def find_documents(self, texts: Texts | None = None) -> None:
        """For any page or report that may be written later, unless none can be."""
        if self.finder and self.finder.works and self.settings.styling.positions:
            with suppress(InputError):  # too many edges for a picture
                self.pages([None, *self.groups], texts)


def _left_out(scores: Scores, group: Group, counts: dict[str, int]) -> Iterator[str]:
    where = f" in group {group}" if group else ""
    where += " among the pairs that meet" if scores.complete else ""
    ends = 1 if scores.measure.directed else 2
    if undefined := counts["undefined"]:
        why = f"{scores.measure.title} is undefined (a constant column, or too little shared)"
        yield f"No edge for {counted(undefined // ends, 'pair')}{where} whose {why}."
    if negative := counts["negative"]:
        edges = counted(negative // ends, "negative edge")
        yield f"Left out {edges}{where}; --negative keeps them."

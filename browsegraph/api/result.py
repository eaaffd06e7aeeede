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
from browsegraph.core.document_names import short_paths
from browsegraph.core.errors import InputError, notice
from browsegraph.core.options import WITHHELD
from browsegraph.core.text import counted
from browsegraph.core.workers import RunOptions, one_blas_thread
from browsegraph.edges import Edges, Network, edges_between
from browsegraph.evidence.documents import Finder, Texts
from browsegraph.evidence.options import EVERYONE, Group
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.evidence.verdict import Checks
from browsegraph.intervals import with_uncertainty
from browsegraph.map.communities import find_communities
from browsegraph.map.map import SIDE_COLORS, Map, Record, colors_of, sizes_of
from browsegraph.measures.compute import mirrored
from browsegraph.measures.scores import Scores, values_at
from browsegraph.names.labels import Names
from browsegraph.pruning import EdgeBudget, PruneOptions, prune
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
    """The outcome of one build. It never looks at the input again: `finder` searches a copy."""

    settings: Settings
    scores: dict[Group, Scores]  # with the checks' figures among their `pairs`
    checks: dict[Group, Checks]
    names: Names
    running: RunOptions
    inputs: list[Path]  # the files that were read, which are never to be overwritten
    record: Record
    topic_sums: Floats  # of the whole input, before any selection
    column_note: str  # for the summary: which columns were taken as topics, if that is in doubt
    selection: tuple[str, ...]  # sentences on which documents and topics are shown
    notices: tuple[str, ...]  # those that are fit to share
    findings: dict[str, Floats]  # node columns: see `Network`
    prevalences: Prevalences | None  # in the groups of --contrast
    matches: Sequence[Sequence[str]]  # what became of each node in each run of --against
    finder: Finder | None
    placed: "Placed | None"  # the positions of --positions-from
    focal: Sequence[int] = ()  # the nodes that were asked about
    part_of: "tuple[Result, Ints] | None" = None  # with --focus: the whole, and the nodes kept
    _networks: dict[tuple[Group, PruneOptions], Network] = field(default_factory=dict, init=False)
    # How many edges all the groups together have got under each rule, for the limit on those.
    _taken: Counter[PruneOptions] = field(default_factory=Counter, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves the copy behind, so the pages' documents are found first."""
        self.find_documents()
        return self.__dict__

    @property
    def groups(self) -> list[str]:
        """The groups of --split-by, if there are any."""
        return [group for group in self.scores if group and self.settings.evidence.split_by]

    def covered(self, group: Group) -> Sequence[Group]:
        """The graphs that one file holds. That of the whole corpus holds its groups, if any."""
        return self.groups if group is None and self.groups else [group]

    def explaining(self, focal: Sequence[int], texts: Texts | None) -> "Result":
        """For `explain`: with these nodes as the ones asked about, and their documents found."""
        if self.finder:
            self.finder.search([tuple(self.scores[None].ids[node] for node in focal)], texts)
        return replace(self, focal=focal)

    def around(self, focal: Sequence[int]) -> "Result":
        """For --focus: these nodes and their neighbours, with the whole's edges and colours."""
        drawn = [self.drawn(group).edges for group in self.covered(None)]
        ends = np.hstack([[edges.source, edges.target] for edges in drawn])
        kept = np.union1d(focal, ends[:, np.isin(ends, focal).any(axis=0)])
        self.running.limits.check("dense-nodes", len(kept), "Prune the map with --top N")
        settings = self.settings
        labels = self.nodes(None).labels
        shown = "; ".join(labels[node] for node in focal)
        if settings.noun == "document":  # their names may be paths, or not for sharing
            settings = replace(settings, flags=settings.flags | {"focus": ("--focus", WITHHELD)})
            shown = "chosen documents"
        return replace(
            self,
            settings=settings,
            scores={
                group: replace(
                    whole.among(kept),
                    replicates=whole.replicates,
                    resampled=whole.resampled,
                    part_of=(whole, kept),
                )
                for group, whole in self.scores.items()
            },
            names=self.names.take(kept.tolist()),
            selection=(
                *self.selection,
                settings.say("Shown: {shown}, with the topics that are linked there.", shown=shown),
            ),
            findings={name: values[kept] for name, values in self.findings.items()},
            prevalences=self.prevalences.take(kept) if self.prevalences else None,
            matches=[self.matches[node] for node in kept.tolist() if self.matches],
            focal=np.searchsorted(kept, focal).tolist(),
            part_of=(self, kept),
        )

    # --- Edges.

    def nodes(self, group: Group) -> Network:
        """A group's network with no edges yet."""
        scores = self.scores[group]
        return Network(
            ids=scores.ids,
            edges=Edges(np.zeros(0, int), np.zeros(0, int), {"weight": np.zeros(0)}),
            directed=scores.measure.directed,
            names=self.names,
            prevalence=scores.prevalence,
            stay=scores.stay,
            group=group,
            checks=self.checks[group],
            findings=self.findings,
            prevalences=self.prevalences,
            split_shares=self._split_shares if group is None else {},
            matches=self.matches,
            provenance=self.settings.provenance,
        )

    @property
    def _split_shares(self) -> dict[str, Floats]:
        shares = {group: self.scores[group].prevalence for group in self.groups}
        return {group: share for group, share in shares.items() if share is not None}

    def pruned(self, group: Group, rule: PruneOptions, budget: EdgeBudget | None = None) -> Network:
        """A group's network with the edges that this rule keeps. It is made only once."""
        if self.part_of:
            whole, kept = self.part_of
            network = whole.pruned(group, rule)
            edges = network.edges.among(kept)
            return replace(self.nodes(group), edges=edges, caveats=network.caveats)
        if (group, rule) not in self._networks:
            self._networks[group, rule] = self._prune(group, rule, budget)
        return self._networks[group, rule]

    def _prune(self, group: Group, rule: PruneOptions, budget: EdgeBudget | None) -> Network:
        scores = self.scores[group]
        taken = self._taken[rule] if group else 0
        overall = EdgeBudget(self.running.limits, "edges", _WAYS_OUT["edges"], taken)
        if budget is None or overall.left <= budget.left:
            budget = overall
        pruned = prune(scores, rule, self.running.threads, budget=budget)
        edges = pruned.edges
        if group:
            self._taken[rule] += len(edges)
        caveats = tuple(_left_out(scores, group, pruned.left_out))
        if rule == self.settings.pruning:
            for caveat in caveats:
                notice(caveat)
            edges = with_uncertainty(edges, scores, self.settings.map_rule)
        return replace(self.nodes(group), edges=edges, caveats=caveats)

    def check_size(self, limit: str, groups: Sequence[Group]) -> None:
        """Make these groups' edges for one file, and stop as soon as they pass its limit."""
        is_drawn = limit in ("picture-edges", "report-edges")
        rule = self.settings.map_rule if is_drawn else self.settings.pruning
        budget = EdgeBudget(self.running.limits, limit, _WAYS_OUT[limit])
        for group in groups:
            count = len(self.pruned(group, rule, budget).edges)
            budget.check(count)
            budget = replace(budget, taken=budget.taken + count)

    def network(self, group: Group) -> Network:
        """A group's network with the edges that the user's pruning keeps."""
        return self.pruned(group, self.settings.pruning)

    def edge_lists(self, group: Group) -> list[Network]:
        return [self.network(covered) for covered in self.covered(group)]

    def drawn(self, group: Group) -> Network:
        """A group's network as pictures show it. Communities and positions come from it."""
        return self.pruned(group, self.settings.map_rule)

    def between(self, source: Ints, target: Ints) -> Network:
        """The whole corpus's network with just these edges, whatever the pruning."""
        scores = self.scores[None]
        with one_blas_thread():
            edges = edges_between(scores, source, target, values_at(scores, source, target))
        return replace(self.nodes(None), edges=edges)

    def matrix(self, group: Group) -> Floats:
        scores = self.scores[group]
        way_out = "Write the edge list with --top N instead"
        self.running.limits.check("dense-nodes", scores.count, way_out)
        with one_blas_thread():
            matrix = scores.matrix()
        return matrix if scores.measure.directed else mirrored(matrix)

    # --- The map.

    @property
    def _laid_out_by(self) -> Group:
        """The graph that gives the communities and positions. A contrast keeps the plain map's."""
        return EVERYONE if self.settings.evidence.contrast else None

    @cached_property
    def communities(self) -> Ints | None:
        styling = self.settings.styling
        if self.part_of:
            result, kept = self.part_of
            return None if result.communities is None else result.communities[kept]
        if styling.communities == "none":
            return None
        whole = self.drawn(self._laid_out_by)
        if len(whole.edges) > MOST_EDGES_TO_CLUSTER and not styling.asks_for_communities:
            notice("Found no communities, for speed; --communities louvain finds them anyway.")
            return None
        guides = np.array([verdict.guides for verdict in whole.verdicts], bool)
        seed = self.settings.evidence.seed
        return find_communities(len(whole.ids), whole.edges.take(guides), styling, seed)

    @cached_property
    def colors(self) -> list[str]:
        if self.settings.sides:
            return [SIDE_COLORS[side] for side in self.nodes(None).sides.tolist()]
        if self.part_of:
            whole, kept = self.part_of
            return [whole.colors[node] for node in kept.tolist()]
        return colors_of(self.communities, self.scores[None].count)

    @cached_property
    def positions(self) -> Floats:
        from browsegraph.map.layout import place
        from browsegraph.map.positions import given_positions

        if self.placed:
            return given_positions(self.placed, self.scores[None].ids)
        whole = self.drawn(self._laid_out_by)
        edges = whole.edges
        # A threshold alone can leave a hairball, which gives a layout nothing to go by.
        if len(edges) > 6 * len(whole.ids) and not self.settings.pruning.has_node_rule:
            edges = self.pruned(self._laid_out_by, PruneOptions(backbone=True)).edges
        edges = edges.take(edges.columns["weight"] > 0)  # a negative edge draws nothing together
        with one_blas_thread():
            seed = self.settings.evidence.seed
            return place(edges.source, edges.target, sizes_of(whole), seed, self.communities)

    def with_communities(self, network: Network) -> Network:
        if self.communities is None:
            return network
        return replace(network, columns=network.columns | {"community": self.communities.tolist()})

    def laid_out(self, network: Network) -> Network:
        """Add the node columns that Gephi draws by."""
        columns = dict(self.with_communities(network).columns)
        if self.settings.styling.positions:
            columns["x"], columns["y"] = self.positions.T.tolist()
        columns |= {"size": sizes_of(network).tolist(), "color": self.colors}
        return replace(network, columns=columns)

    @cached_property
    def map(self) -> Map:
        """All that pictures and reports are made from, so it holds only what is fit to share."""
        settings = self.settings
        names = self.names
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
        return Map(
            settings=settings,
            networks=networks,
            communities=self.communities,
            positions=positions,
            colors=self.colors,
            record=self.record,
            selection=self.selection,
            notices=self.notices,
            focal=self.focal,
            shows_groups=self.prevalences is not None and not settings.sides,
        )

    def pages(
        self, groups: Sequence[Group], texts: Texts | None = None
    ) -> dict[Group, list["View"]]:
        """The views of each group's page. One search finds the documents of them all."""
        from browsegraph.write.page.content import sets_of, views_of

        pages = {g: views_of(self.map, self.scores, g, self.running.threads) for g in groups}
        if self.finder:
            views = [view for page in pages.values() for view in page]
            self.finder.search(sets_of(self.scores[None].ids, views), texts)
        return pages

    def find_documents(self, texts: Texts | None = None) -> None:
        """Find the documents for any page or report that may be written later, if any can be."""
        if self.finder and self.finder.works and self.settings.styling.positions:
            with suppress(InputError):  # too many edges for a picture
                self.pages([None, *self.groups], texts)


def _left_out(scores: Scores, group: Group, counts: dict[str, int]) -> Iterator[str]:
    """Sentences on the pairs that got no edge. `counts` has an undirected pair from both ends."""
    where = f" in group {group}" if group else ""
    if scores.complete:
        where += " among the pairs that meet"
    ends = 1 if scores.measure.directed else 2
    if undefined := counts["undefined"]:
        why = f"{scores.measure.title} is undefined (a constant column, or too little shared)"
        yield f"No edge for {counted(undefined // ends, 'pair')}{where} whose {why}."
    if negative := counts["negative"]:
        edges = counted(negative // ends, "negative edge")
        yield f"Left out {edges}{where}; --negative keeps them."

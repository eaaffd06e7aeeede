"""From one build's scores to what the writers are handed. Each thing is made on first use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.errors import InputError, counted, notice, refuse_if
from browsegraph.core.workers import RunOptions, one_blas_thread
from browsegraph.evidence.chance import ChanceTest, Verdicts
from browsegraph.evidence.options import Group
from browsegraph.graph.edges import CHANCE, Edges, Network, PruneOptions
from browsegraph.graph.prune import EdgeBudget, differing_pairs, prune, with_uncertainty
from browsegraph.map.map import Map, find_communities
from browsegraph.settings import Settings
from browsegraph.map.style import OTHER, colors_of, passing, sizes_of
from browsegraph.measures.scores import Scores
from browsegraph.measures.streamed import mirrored
from browsegraph.names.labels import Names
from browsegraph.write.page.content import content_of, sets_of, views_of
from browsegraph.write.page.views import View

if TYPE_CHECKING:
    from browsegraph.evidence.documents import Finder
    from browsegraph.evidence.runs import Fates
    from browsegraph.map.spacing import Placed


# --- From one build's scores to what the writers are handed. Each thing is made on first use.


# Past this many edges Louvain takes minutes, so it runs only when asked for by name.
MOST_EDGES_TO_CLUSTER = 200_000
_WAYS_OUT = {
    "edges": "Keep each node's best edges with --top N",
    "file-edges": "Keep fewer with --top N or --backbone, or write the edge list (.csv)",
    "picture-edges": "Keep fewer with --backbone, --top N or --min-count N, or write the edge list",
}


@dataclass(eq=False)
class Result:
    settings: Settings
    scores: dict[Group, Scores]
    names: Names
    running: RunOptions
    inputs: list[Path]  # never to be overwritten
    finder: "Finder | None"
    test: ChanceTest
    topic_sums: Floats  # of the whole input, before any selection
    selection: tuple[str, ...] = ()
    notices: Sequence[str] = ()
    fates: Mapping[str, "Fates"] = field(default_factory=dict)  # each topic's, with --against
    placed: "Placed | None" = None  # by --positions-from
    _verdicts: dict[Group, Verdicts] = field(default_factory=dict)
    _networks: dict[tuple[Group, PruneOptions], Network] = field(default_factory=dict)
    _edges_in_groups: Counter[PruneOptions] = field(default_factory=Counter)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle cannot go back to the input, so the pages' documents are found first."""
        try:
            if self.finder and self.settings.styling.positions:
                prepare_pages(self, list(self.scores))
        except InputError as error:
            notice(f"A page written from this pickle will name no documents. {error}")
            return self.__dict__ | {"finder": None}
        return self.__dict__

    @property
    def groups(self) -> list[str]:
        return [group for group in self.scores if group is not None]

    def covered(self, group: Group) -> Sequence[Group]:
        """What one file holds: for the whole corpus, its groups if it has any."""
        return self.groups if group is None and self.groups else [group]

    def verdicts(self, group: Group) -> Verdicts:
        """Of the chance test. One that was asked for by name must be possible."""
        if group not in self._verdicts:
            self._verdicts[group] = found = self.test.verdicts(group, self.scores[group].ids)
            for caveat in found.caveats:
                notice(caveat)
            if found.untested and self.settings.asks_for_test:
                refuse_if(
                    group is None, f"--significance and --max-q cannot apply: {found.untested}."
                )
                notice(f"Group {group} was not tested against chance: {found.untested}.")
        return self._verdicts[group]

    def tested(self, group: Group) -> Scores:
        scores = self.scores[group]
        return replace(scores, pairs=scores.pairs | self.verdicts(group).columns)

    def _for_pruning(self, group: Group) -> Scores:
        """Tested only if the flags ask, so that a plain edge list does not pay for the test."""
        if not self.settings.asks_for_test:
            return self.scores[group]
        # The groups of one edge list have the same columns, tested or not.
        scores, unknown = (
            self.tested(group),
            np.broadcast_to(np.nan, (self.scores[group].count,) * 2),
        )
        return replace(
            scores, pairs=dict.fromkeys(self.verdicts(None).columns, unknown) | scores.pairs
        )

    def with_verdicts(self, network: Network) -> Network:
        found, edges = self.verdicts(network.group), network.edges
        known = {name: values for name, values in edges.columns.items() if name not in CHANCE}
        edges = replace(edges, columns=known).with_pairs(found.columns)
        return replace(
            network, edges=edges, untested=found.untested, caveats=network.caveats + found.caveats
        )

    def check_size(self, limit: str, groups: Sequence[Group]) -> None:
        """Make these groups' edges for one file, and stop as soon as they pass its limit."""
        rule = self.settings.map_rule if limit == "picture-edges" else self.settings.pruning
        room = EdgeBudget(self.running.limits, limit, _WAYS_OUT[limit])
        for own in groups:
            if not self.scores[own].part_of:  # --focus takes its edges from the whole
                self._make(own, rule, room)
            count = len(self.pruned(own, rule).edges)
            room.check(count)
            room = replace(room, taken=room.taken + count)

    def _make(self, group: Group, rule: PruneOptions, *rooms: EdgeBudget) -> Network:
        if (group, rule) in self._networks:
            return self._networks[group, rule]
        is_asked = rule == self.settings.pruning
        scores = self._for_pruning(group) if is_asked else self.scores[group]
        taken = 0 if group is None else self._edges_in_groups[rule]
        room = EdgeBudget(self.running.limits, "edges", _WAYS_OUT["edges"], taken)
        room = min([room, *rooms], key=lambda own: own.left)
        edges, left_out = prune(scores, rule, self.running.threads, room=room)
        caveats = _left_out(scores, group, left_out)
        if is_asked:
            for caveat in caveats:
                notice(caveat)
            edges = with_uncertainty(edges, scores, self.settings.map_rule)
        if group is not None:
            self._edges_in_groups[rule] += len(edges)
        self._networks[group, rule] = replace(self.with_edges(group, edges), caveats=caveats)
        return self._networks[group, rule]

    def network(self, group: Group) -> Network:
        """With the edges that the user's pruning keeps."""
        return self.pruned(group, self.settings.pruning)

    def edge_lists(self, group: Group) -> list[Network]:
        return [self.network(own) for own in self.covered(group)]

    def drawn(self, group: Group) -> Network:
        """With the edges that pictures show, and that communities and positions come from."""
        return self.with_verdicts(self.pruned(group, self.settings.map_rule))

    def pruned(self, group: Group, rule: PruneOptions) -> Network:
        return self._make(group, rule)

    def with_edges(self, group: Group, edges: Edges) -> Network:
        own = self.scores[group]
        directed = own.measure.directed
        network = Network(own.ids, edges, directed, self.names, own.prevalence, own.stay, group)
        if not self.fates:
            return network
        shares, sentences = zip(*(self.fates[id_] for id_ in own.ids), strict=True)
        return replace(network, recurrence=np.array(shares), fates=sentences)

    def matrix(self, group: Group) -> Floats:
        scores, way_out = self.scores[group], "Write the edge list with --top N instead"
        self.running.limits.check("dense-nodes", scores.count, way_out)
        with one_blas_thread():
            matrix = scores.matrix()
        return matrix if scores.measure.directed else mirrored(matrix)

    @cached_property
    def communities(self) -> Ints | None:
        styling = self.settings.styling
        if styling.communities == "none":
            return None
        whole = self.drawn(None)
        if len(whole.edges) > MOST_EDGES_TO_CLUSTER and not styling.asks_for_communities:
            notice("Found no communities, for speed; --communities louvain finds them anyway.")
            return None
        edges = whole.edges.take(passing(whole.edges, self.settings.level))
        return find_communities(len(whole.ids), edges, styling, self.settings.evidence.seed)

    @cached_property
    def colors(self) -> list[str]:
        return colors_of(self.communities, self.scores[None].count)

    @cached_property
    def positions(self) -> Floats:
        from browsegraph.map.layout import place
        from browsegraph.map.spacing import given_positions

        if self.placed:
            return given_positions(self.placed, self.scores[None].ids)
        whole = self.drawn(None)
        edges = whole.edges
        # A threshold alone can leave a hairball, which gives a layout nothing to go by.
        if len(edges) > 6 * len(whole.ids) and not self.settings.pruning.has_node_rule:
            edges = self.pruned(None, PruneOptions(backbone=True)).edges
        radii = sizes_of(whole)
        with one_blas_thread():
            return place(
                edges.source, edges.target, radii, self.settings.evidence.seed, self.communities
            )

    def with_communities(self, network: Network) -> Network:
        found = {} if self.communities is None else {"community": self.communities.tolist()}
        return replace(network, columns=network.columns | found)

    def laid_out(self, network: Network) -> Network:
        """With the node columns that Gephi draws by."""
        network = self.with_communities(network)
        columns = dict(network.columns)
        if self.settings.styling.positions:
            columns["x"], columns["y"] = self.positions.T.tolist()
        columns["size"] = sizes_of(network).tolist()
        columns["color"] = self.colors
        return replace(network, columns=columns)

    def graph(self, group: Group) -> Network:
        """All that a graph file holds."""
        network = self.laid_out(self.with_verdicts(self.network(group)))
        return replace(network, provenance=self.settings.provenance)

    def nodes(self, group: Group) -> Network:
        """For a table of nodes, which need not pay for the edges."""
        return self.with_edges(group, Edges(np.zeros(0, int), np.zeros(0, int), {}))

    @cached_property
    def map(self) -> Map:
        for group in self.scores:
            self.check_size("picture-edges", [group])
        networks = {group: self.drawn(group) for group in self.scores}
        colors, positions = self.colors, self.positions
        if self.placed:
            from browsegraph.map.spacing import spaced

            positions = spaced(positions, float(sizes_of(networks[None]).max()))
        if self.settings.evidence.contrast:
            colors = [OTHER] * len(colors)  # colour belongs to the edges
            networks[None] = replace(
                networks[None], edges=differing_pairs(self.tested(None)), directed=False
            )
        return Map(
            self.settings,
            networks,
            self.communities,
            positions,
            colors,
            self.selection,
            tuple(self.notices),
            self.scores[None].one_sided,
        )


def _left_out(scores: Scores, group: Group, counts: dict[str, int]) -> tuple[str, ...]:
    where = f" in group {group}" if group else ""
    where += " among the pairs that meet" if scores.complete else ""
    ends, caveats = 1 if scores.measure.directed else 2, []
    if undefined := counts["undefined"]:
        caveats.append(
            f"No edge for {counted(undefined // ends, 'pair')}{where} whose "
            f"{scores.measure.title} is undefined (a constant column, or too little shared)."
        )
    if negative := counts["negative"]:
        caveats.append(
            f"Left out {counted(negative // ends, 'negative edge')}{where}; --negative keeps them."
        )
    return tuple(caveats)


# --- --focus: a part of a build, with the edges, communities and colours that the whole gives it.


class Focused(Result):
    def __init__(self, whole: Result, nodes: Sequence[int]) -> None:
        self.whole, self.kept = whole, _with_neighbours(whole, nodes)
        whole.running.limits.check("dense-nodes", len(self.kept), "Prune the map with --top N")
        scores = {
            group: replace(
                own.among(self.kept), replicates=own.replicates, part_of=(own, self.kept)
            )
            for group, own in whole.scores.items()
        }
        labels = whole.names.labels or whole.scores[None].ids
        focus = (
            f"Shown: {'; '.join(labels[node] for node in nodes)}, with the neighbours on the map."
        )
        super().__init__(
            whole.settings,
            scores,
            whole.names.take(self.kept.tolist()),
            whole.running,
            whole.inputs,
            whole.finder,
            whole.test,
            whole.topic_sums,
            (*whole.selection, focus),
            whole.notices,
            whole.fates,
            whole.placed,
        )

    def verdicts(self, group: Group) -> Verdicts:
        found, at = self.whole.verdicts(group), np.ix_(self.kept, self.kept)
        return replace(found, columns={name: own[at] for name, own in found.columns.items()})

    def network(self, group: Group) -> Network:
        return self._part(self.whole.network(group))

    def pruned(self, group: Group, rule: PruneOptions) -> Network:
        return self._part(self.whole.pruned(group, rule))

    def _part(self, network: Network) -> Network:
        part = self.with_edges(network.group, network.edges.among(self.kept))
        return replace(part, caveats=network.caveats)

    @cached_property
    def communities(self) -> Ints | None:
        return None if self.whole.communities is None else self.whole.communities[self.kept]

    @cached_property
    def colors(self) -> list[str]:
        return [self.whole.colors[node] for node in self.kept.tolist()]


def _with_neighbours(whole: Result, nodes: Sequence[int]) -> Ints:
    drawn = [whole.drawn(group).edges for group in whole.covered(None)]
    if whole.settings.evidence.contrast:
        drawn.append(differing_pairs(whole.scores[None]))
    edges = Edges.joined([Edges(own.source, own.target, {}) for own in drawn])
    near = edges.take(np.isin(edges.source, nodes) | np.isin(edges.target, nodes))
    return np.unique(np.concatenate([nodes, near.source, near.target]))


# --- What a build's pages show. Imported only when one is wanted.


def prepare_pages(result: Result, groups: Sequence[Group]) -> dict[Group, list[View]]:
    """The views of each group's page. One pass finds the documents of them all."""
    tested = {own: result.tested(own) for own in result.scores}
    pages = {group: views_of(result.map, tested, group, result.running.threads) for group in groups}
    if result.finder:
        views = [view for page in pages.values() for view in page]
        result.finder.search(sets_of(result.scores[None].ids, views))
    return pages


def page_contents(result: Result, map_: Map, groups: Sequence[Group]) -> dict[Group, dict[str, Any]]:
    pages = prepare_pages(result, groups)
    return {
        group: content_of(map_, views, result.finder, result.topic_sums)
        for group, views in pages.items()
    }

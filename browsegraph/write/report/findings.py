"""The report's opening: what the map shows, in sentences that a reader can paste and defend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from browsegraph.core.text import and_list, clause_list, counted
from browsegraph.edges import Network
from browsegraph.evidence.documents import Behind
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.evidence.verdict import Verdict
from browsegraph.map import caption, trends
from browsegraph.map.caption import capital, in_words
from browsegraph.map.map import Map
from browsegraph.write.report.parts import number, percent

NAMED_PAIRS, NAMED_TOPICS, NAMED_CLUSTERS = 3, 5, 8


@dataclass(frozen=True)
class Pair:
    """One line of the map. It runs from the topic whose readers are likelier to find the other."""

    source: int
    target: int
    value: float  # of the measure, from the source to the target
    back: float
    strength: float  # what the map ranks by
    columns: dict[str, float]
    verdict: Verdict
    behind: Behind


@dataclass(frozen=True)
class Findings:
    map: Map
    network: Network
    pairs: Sequence[Pair]  # the surest first, and among those the strongest

    def paragraphs(self) -> list[str]:
        overview = list(self._clusters())
        closest = list(self._closest())
        about_map = [overview, closest] if len(overview) > 1 else [overview + closest]
        about_map.append(list(self._bridges()))
        doubts = list(self._doubts())
        if self.network.checks.untested:  # a reader must hear that before any of it
            each = [*self._groups(), doubts, *about_map]
        else:
            each = [*self._groups(), *about_map, doubts]
        return list(filter(None, (" ".join(sentences) for sentences in each)))

    def name(self, node: int) -> str:
        return caption.quoted_name(self.network, node)

    def pair_name(self, pair: Pair) -> str:
        return f"{self.name(pair.source)} with {self.name(pair.target)}"

    def _names(self, nodes: Sequence[int], most: int) -> str:
        """Name about `most` of them. "And 1 more" would take as much room as its name."""
        if len(nodes) <= most + 1:
            return and_list([self.name(node) for node in nodes])
        return and_list([*map(self.name, nodes[:most]), f"{len(nodes) - most:,} more"])

    @property
    def _sound(self) -> list[Pair]:
        """The pairs worth naming, the strongest first: those that passed, if any were tested."""
        if self.network.checks.untested:
            sound = [pair for pair in self.pairs if pair.verdict.facts.chance == "untested"]
        else:
            sound = [pair for pair in self.pairs if pair.verdict.passed]
        return sorted(sound, key=lambda pair: -pair.strength)

    def _being_sound(self, verb: str) -> str:
        """The clause that says which pairs are worth naming. `verb` is "is" or "are"."""
        checks = self.network.checks
        if checks.untested:
            return ""
        if checks.runs or checks.within:
            return " that passed every check"
        return f" that {verb} more than chance"

    # --- How the groups of --contrast differ.

    def _groups(self) -> list[list[str]]:
        """A paragraph for each way in which topics vary, or one for two groups."""
        network = self.network
        settings = self.map.settings
        if network.prevalences is None:
            return []
        answer = f"{caption.differences(settings, network)}. Figure 2 shows the shares."
        how = caption.about_comparison(settings, network)
        if network.checks.sides:
            return [[answer, *self._two_groups(network.prevalences)], how]
        return [[answer], *([text] for text in self._shapes(network.prevalences)), how]

    def _two_groups(self, prevalences: Prevalences) -> Iterator[str]:
        network = self.network
        assert network.checks.comparison is not None
        if prevalences.varies.any():
            yield from (
                f"{capital(text)}."
                for text in caption.differing_topics(network, quoted=True).values()
            )
            yield from self._unstable_among(np.flatnonzero(prevalences.varies).tolist())
        else:
            node = int(caption.largest_gaps(network, 1)[0])
            first, second = map(trends.percent, prevalences.share[:, node])
            yield (
                f"The largest gap, in {self.name(node)} ({first} against {second}), could be "
                "chance."
            )
            if network.checks.comparison.too_few and (
                sources := caption.each_source(network, node)
            ):
                yield f"Each source has its own figure for it. {'. '.join(sources)}."
        for pair in [pair for pair in self.pairs if pair.verdict.differs][:NAMED_PAIRS]:
            yield f"The link of {self.pair_name(pair)} is {pair.verdict.answers['sides']}."

    def _shapes(self, prevalences: Prevalences) -> Iterator[str]:
        ranked = trends.by_variation(prevalences).tolist()
        verbs: dict[trends.Shape, tuple[str, str]] = {
            "rose": ("rose", "rose"),
            "fell": ("fell", "fell"),
            "peaked": ("rose and fell again", "rose and fell again"),
            "belongs": ("stands out in one group", "stand out in one group each"),
            "varies": ("varies in another way", "vary in other ways"),
        }
        for shape, (of_one, of_several) in verbs.items():
            nodes = [node for node in ranked if trends.shape_of(prevalences, node) == shape]
            if not nodes:
                continue
            if shape == "varies" and len(nodes) == prevalences.varies.sum():
                of_one, of_several = "varies", "vary"
            most = NAMED_PAIRS if shape == "varies" else NAMED_TOPICS
            named = [f"{self.name(n)} ({trends.figures(prevalences, n)})" for n in nodes[:most]]
            topics = self.map.settings.say("topic" if len(nodes) == 1 else "topics")
            verb = of_one if len(nodes) == 1 else of_several
            among = ", among them" if len(nodes) > most else ":"
            sentence = (
                f"{capital(in_words(len(nodes)))} {topics} {verb}{among} {clause_list(named)}."
            )
            yield " ".join([sentence, *self._unstable_among(nodes[:most])])

    def _unstable_among(self, nodes: Sequence[int]) -> Iterator[str]:
        """A warning to stand beside a finding, if it rests on topics that did not come back."""
        if unstable := [node for node in nodes if self.map.unstable[node]]:
            yield f"But most other training runs lack {self._names(unstable, NAMED_TOPICS)}."

    # --- What the map shows.

    def _clusters(self) -> Iterator[str]:
        settings = self.map.settings
        network = self.network
        topics = settings.counted(len(network.ids), "topic")
        members = self.map.community_members()
        if network.group is not None or not members:
            yield settings.say("Figure 1 shows which of the {n} turn up together.", n=topics)
            if not settings.sides and (nothing := caption.headline(settings, network)):
                yield f"{nothing}."
            return
        if nothing := caption.headline(settings, network):
            yield f"{nothing}. So the clusters of Figure 1 show no more than that."
        shares = network.prevalence if settings.noun == "topic" else None
        sizes = {
            community: len(nodes) if shares is None else shares[nodes].sum()
            for community, nodes in members.items()
        }
        clustered = sum(map(len, members.values()))
        subject = f"The {topics}"
        if clustered < len(network.ids):
            subject = f"Of the {topics}, {clustered:,}"
        clusters = "one cluster" if len(members) == 1 else f"{in_words(len(members))} clusters"
        yield settings.say(
            "{subject} fall into {clusters} of topics that are linked to each other (Figure 1).",
            subject=subject,
            clusters=clusters,
        )
        largest_first = sorted(members, key=lambda community: -sizes[community])
        for place, community in enumerate(largest_first[:NAMED_CLUSTERS]):
            nodes = members[community]
            size = settings.counted(len(nodes), "topic")
            if shares is not None:
                size += settings.say(" and {share:.0%} of the text", share=sizes[community])
            core = self._names(nodes[:3], 3)
            if place == 0:
                which = "The largest" if len(members) > 1 else "It"
                yield f"{which}, with {size}, is built around {core}."
            else:
                yield f"{'The next' if place == 1 else 'Another'} ({size}) is around {core}."
        tested = [
            pair for pair in self.pairs if pair.verdict.guides and pair.verdict.facts.is_tested
        ]
        if not nothing and 2 * len(self._sound) < len(tested):
            yield "Most of the links behind these clusters are dashed, so treat them as a sketch."

    def _closest(self) -> Iterator[str]:
        sound = self._sound
        if not sound:
            return
        settings = self.map.settings
        first = sound[0]
        which = self._being_sound("is")
        if not settings.measure.has_lift:
            yield f"The closest pair{which} is {self._with_figure(first)}."
        else:
            yield f"The closest pair{which} is {self.pair_name(first)}."
            yield from self._direction(first)
        if whose := caption.whose(first.behind, settings.nouns, "this link"):
            yield whose
        yield from first.verdict.remarks
        if others := [self._with_figure(pair) for pair in sound[1:NAMED_PAIRS]]:
            yield f"Next {'come' if others[1:] else 'comes'} {', and '.join(others)}."

    def _direction(self, pair: Pair) -> Iterator[str]:
        settings = self.map.settings
        source, target = self.name(pair.source), self.name(pair.target)
        reader = "An imagined reader" if settings.nouns.are_usual else "Someone"
        yield (
            f"{reader} who looks for {source} happens on {target} {percent(pair.value)} of the "
            f"time, which is {number(pair.columns['lift'])} times the average."
        )
        if pair.back > 0.85 * pair.value:
            yield f"The other way round it is much the same, {percent(pair.back)}."
        else:
            yield settings.say(
                "The other way round it is {back}, because {source} is the smaller topic.",
                back=percent(pair.back),
                source=source,
            )

    def _with_figure(self, pair: Pair) -> str:
        measure = self.map.settings.measure
        figure = f"{measure.title} {number(pair.value)}"
        if measure.has_lift:
            figure = f"{number(pair.columns['lift'])} times the average"
        return f"{self.pair_name(pair)} ({figure})"

    def _bridges(self) -> Iterator[str]:
        members = self.map.community_members()
        if len(members) < 2 or self.network.group is not None or not self._sound:
            return
        cluster_of = {node: cluster for cluster, nodes in members.items() for node in nodes}
        bridges = [
            pair
            for pair in self._sound
            if cluster_of.keys() >= {pair.source, pair.target}
            and cluster_of[pair.source] != cluster_of[pair.target]
        ]
        passed = self._being_sound("are" if bridges[1:] else "is")
        if not bridges:
            yield f"No link{passed} joins two clusters."
            return
        if len(bridges) == 1:
            yield f"One link{passed} joins two clusters: {self._with_figure(bridges[0])}."
        else:
            yield (
                f"Of the links{passed}, {in_words(len(bridges))} join two clusters. The strongest "
                f"of those is {self._with_figure(bridges[0])}."
            )
        if whose := caption.whose(bridges[0].behind, self.map.settings.nouns, "it"):
            yield whose

    # --- What not to rely on.

    def _doubts(self) -> Iterator[str]:
        checks = self.network.checks
        say = self.map.settings.say
        on_map = f"{counted(len(self.pairs), 'pair')} on the map"
        if not self.pairs:
            return
        if checks.untested:
            yield f"None of the {on_map} was tested against chance: {checks.untested}."
            yield say(
                "Every topic has a strongest link even in random numbers, so read it with care."
            )
            return
        facts = [pair.verdict.facts for pair in self.pairs]

        def count(outcome: str) -> int:
            return sum(fact.chance == outcome for fact in facts)

        yield say(
            "Of the {on_map}, {count} {meet} in the same documents more often than chance would "
            "have it.",
            on_map=on_map,
            count=count("more") or "none",
            meet="meet" if count("more") > 1 else "meets",
        )
        if count("works"):
            yield say(
                "In {count}, the topics may merely belong to {ground}; those lines are dashed.",
                count=count("works"),
                ground=checks.common_ground,
            )
        if count("chance"):
            yield f"Another {count('chance'):,} could be chance."
        if untested := sum(not fact.is_tested for fact in facts):
            yield f"{capital(in_words(untested))} {'was' if untested == 1 else 'were'} not tested."
        if checks.within and count("more"):
            holding = sum(fact.chance == "more" and fact.within == "yes" for fact in facts)
            where = f"within the same {checks.within}"
            yield f"Of those that are more than chance, {holding:,} also hold {where}."
        yield from self._other_runs()
        yield from self._narrow_links()
        yield say(
            "The test is of the model's numbers, so it cannot tell whether the topics are the "
            "right ones, and a link that is not drawn may still be there."
            if self.map.settings.nouns.are_usual
            else "A link that is not drawn may still be there."
        )

    def _other_runs(self) -> Iterator[str]:
        checks = self.network.checks
        if not checks.runs:
            return
        unstable = np.flatnonzero(self.map.unstable).tolist()
        topics = len(self.network.ids)
        runs = f"at least half of {in_words(checks.runs)} other training runs"
        if checks.runs == 1:
            runs = "one other training run"
        elif checks.runs == 2:
            runs = "at least one of two other training runs"
        yield f"In {runs}, {topics - len(unstable):,} of the {topics:,} topics appeared again."
        if unstable:
            yield f"Build no argument on the rest: {self._names(unstable, 20)}."
        passed = counted(sum(pair.verdict.passed for pair in self.pairs), "pair")
        yield f"With those runs, {passed} passed every check. No others are solid."
        if halves := [self.pair_name(p) for p in self.pairs if p.verdict.facts.runs_as_one]:
            named = halves if len(halves) <= NAMED_PAIRS + 1 else halves[:NAMED_PAIRS]
            rest = f", and {len(halves) - len(named)} more" if named != halves else ""
            yield (
                "Some pairs are a single topic in another run, and so may be one theme: "
                f"{', '.join(named)}{rest}."
            )

    def _narrow_links(self) -> Iterator[str]:
        """The pairs that passed, and yet rest on a single document."""
        narrow = [pair for pair in self._sound if pair.behind.main_document]
        for pair in narrow[:NAMED_PAIRS]:
            yield caption.whose(
                pair.behind, self.map.settings.nouns, f"the link of {self.pair_name(pair)}"
            )

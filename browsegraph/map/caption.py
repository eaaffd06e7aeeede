"""The words around a map, for the figure, the page, the report and the summary alike.

They count in one unit, the pair: one line on the map, whichever ways its arrows point.
"""

from dataclasses import replace

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.core.document_names import short_paths
from browsegraph.core.nouns import Nouns
from browsegraph.core.text import counted, one_line, printable
from browsegraph.edges import Network
from browsegraph.evidence.documents import Behind
from browsegraph.evidence.verdict import SIDES, Look, Verdict, meanings
from browsegraph.map.map import OTHER, SIDE_COLORS, Map
from browsegraph.map.trends import percent
from browsegraph.pruning import BACKBONE_EDGES, PruneOptions, backbone_ranking
from browsegraph.settings import Settings

UNSTABLE = "a topic that most other training runs lack"
_LONGEST_TITLE, _LONGEST_NOTE = 300, 400
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_words(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


# --- Names.


def topic_name(network: Network, node: int, *, opens: bool = False) -> str:
    """A node's label, as it was typed. A bare number would be a riddle, so it gets its noun.

    That noun has a capital where the name `opens` a line or stands alone.
    """
    label = one_line(network.labels[node]) or one_line(network.ids[node])
    if not label.isdecimal():
        return label
    return network.checks.nouns.say("Topic {n}" if opens else "topic {n}", n=label)


def quoted_name(network: Network, node: int, marks: str = "“”") -> str:
    """A label in quotes, since many labels are words of an ordinary sentence."""
    name = topic_name(network, node)
    return name if network.labels[node].isdecimal() else f"{marks[0]}{name}{marks[1]}"


def community_names(map_: Map, most: int = 2) -> dict[int, str]:
    """Name each coloured community by its most linked members: "War; Navy; and 5 more"."""
    names = {}
    for community, nodes in map_.community_members().items():
        leading = (topic_name(map_.whole, node, opens=True) for node in nodes[:most])
        names[community] = "; ".join(leading)
        if len(nodes) > most:
            names[community] += f"; and {len(nodes) - most:,}\u00a0more"
    return names


def strength(settings: Settings, column: str) -> str:
    """The name of an edge column."""
    if column == "lift":
        return "lift"
    if column == "lift_within":
        return f"lift within {settings.grouping('--within')}"
    measure = settings.measure
    return f"1 / (1 + {measure.title})" if measure.distance else measure.title


def group_title(settings: Settings, group: str | None) -> str:
    if group is None:
        return ""
    grouping = settings.evidence.groupings["--split-by"]
    return one_line(f"{grouping.column}: {grouping.title(group)}")


# --- What must be said first.


def titles(settings: Settings, network: Network) -> list[str]:
    """What stands above a figure, each on a line of its own."""
    given = printable(settings.picture.title or "", _LONGEST_TITLE).split("\n")
    lines = [*given, group_title(settings, network.group), headline(settings, network)]
    return list(filter(None, lines))


def headline(settings: Settings, network: Network) -> str:
    """What a map must say first: how two groups differ, or that nothing was found."""
    checks = network.checks
    if checks.sides:
        return differences(settings, network)
    if checks.untested:
        is_small_group = network.group is not None and not settings.why_untested
        return "Not tested against chance" if is_small_group else ""
    tested = [verdict.facts for verdict in network.pairs().verdicts if verdict.facts.is_tested]
    if not (tested or settings.pruning.max_q):
        return ""
    if not any(facts.beats_chance for facts in tested):
        return "Nothing found: no link here can be told from chance"
    if not any(facts.chance == "more" or facts.within == "yes" for facts in tested):
        return settings.say("Nothing found but topics of {ground}", ground=checks.common_ground)
    return ""


def differences(settings: Settings, network: Network) -> str:
    """The answer of --contrast, in one line."""
    checks = network.checks
    prevalences = network.prevalences
    assert checks.comparison and prevalences
    here = " in this part of the map" if settings.curating.focus else ""
    nothing = "No difference {} could be shown"
    if checks.comparison.too_few:
        nothing = "There are too few separate sources to test for a difference {}"
    topics = int(prevalences.varies.sum())
    if not checks.sides:
        if not topics:
            return nothing.format(f"by {prevalences.by}{here}")
        verb = "varies" if topics == 1 else "vary"
        of_all = settings.counted(len(network.ids), "topic")
        return f"{topics:,} of {of_all}{here} {verb} by {prevalences.by}"

    column = one_line(settings.evidence.groupings["--contrast"].column)
    between = f"between {' and '.join(checks.sides)} ({column}){here}"
    counts = {"topic": topics, "pair": len(differing_pairs(network).edges)}
    found = " and ".join(settings.counted(count, noun) for noun, count in counts.items() if count)
    if not found:
        return nothing.format(between)
    return f"{found} {'differs' if sum(counts.values()) == 1 else 'differ'} {between}"


# --- Two groups.


def differing_pairs(network: Network) -> Network:
    pairs = network.pairs()
    differs = np.array([verdict.differs for verdict in pairs.verdicts], bool)
    return replace(pairs, edges=pairs.edges.take(differs))


def differing_topics(network: Network, most: int = 12, *, quoted: bool = False) -> dict[int, str]:
    """The topics that each side has more of, with their shares. A key is a place in SIDES."""
    if not network.checks.sides:
        return {}
    first, second = network.findings["prevalence_a"], network.findings["prevalence_b"]
    name = quoted_name if quoted else topic_name
    texts = {}
    for side, here, there in (("first", first, second), ("second", second, first)):
        place = SIDES.index(side)
        nodes = np.flatnonzero(network.sides == place)
        nodes = nodes[np.argsort((there - here)[nodes], kind="stable")]
        named = [
            f"{name(network, node)} ({percent(here[node])} against {percent(there[node])})"
            for node in nodes[:most].tolist()
        ]
        if len(nodes) > most:
            named.append(f"and {len(nodes) - most:,} more")
        if named:
            texts[place] = f"{network.checks.about_topics(place)}: {'; '.join(named)}"
    return texts


def largest_gaps(network: Network, most: int = 5) -> Ints:
    """The topics that came nearest to differing between two groups."""
    first, second = network.findings["prevalence_a"], network.findings["prevalence_b"]
    p = np.nan_to_num(network.findings["p_contrast"], nan=1)
    return np.lexsort((-np.abs(np.sqrt(first) - np.sqrt(second)), p))[:most]


def each_source(network: Network, node: int) -> list[str]:
    """For each side of --contrast that has few sources, each one's own share of this topic."""
    members = network.checks.comparison.members if network.checks.comparison else ()
    lines = []
    for side, title in enumerate(network.checks.sides):
        shares = [
            f"{one_line(member.name)} {percent(member.prevalence[network.ids[node]])}"
            for member in members
            if member.side == side
        ]
        if shares:
            lines.append(f"{title}: {', '.join(shares)}")
    return lines


# --- How far it can be trusted.


def whose(behind: Behind, nouns: Nouns, link: str = "the link") -> str:
    """A sentence on the one document or source that supplies much of a pair, if one does."""
    if leading := behind.main_document:
        name = one_line(leading.document.titled(short_paths([leading.document.name])[0]))
        return nouns.say(
            "{part:.0%} of {link} comes from one document, {name}.",
            part=leading.part,
            link=link,
            name=name,
        )
    if source := behind.main_source:
        name = one_line(short_paths([source.name])[0])
        return f"{source.part:.0%} of {link} comes from one source, {name}."
    return ""


def caveats(settings: Settings, network: Network) -> list[str]:
    """Sentences on how the map was tested, and how far it can be trusted."""
    checks = network.checks
    if checks.untested:
        sentences = [f"Not tested against chance: {checks.untested}."]
    else:
        sentences = [
            f"Each pair was tested against chance. Of those that pass, about {checks.level:.0%} "
            "may still be chance."
            if checks.level >= 0.01
            else f"Each pair was tested against chance, at the strict level of {checks.level:g}.",
            checks.counted_to_share,
        ]
    if checks.hardly_there:
        sentences.append(about_hardly_there(settings, checks.hardly_there))
    if checks.sides:
        sentences += about_comparison(settings, network)
    if network.group is not None:
        sentences.append(
            "Differences between the maps of groups are largely sampling; only a test "
            "(--contrast) shows which are real."
        )
    return sentences


def about_comparison(settings: Settings, network: Network) -> list[str]:
    comparison = network.checks.comparison
    assert comparison is not None
    sentences = [comparison.counted]
    if not comparison.too_few:
        if network.checks.sides and not len(differing_pairs(network).edges):
            sentences.append("No link was found to be stronger in one group than in the other.")
        sentences.append("A difference that the test did not find may still be there.")
    if comparison.unchecked:
        sentences.append(comparison.unchecked)
    if network.checks.runs:
        sentences.append("The groups were not compared in the other training runs.")
    return sentences


def about_hardly_there(settings: Settings, count: int) -> str:
    return settings.say(
        "These documents hardly have {topics}, so {its} links are not tested or mapped.",
        topics=settings.counted(count, "topic"),
        its="its" if count == 1 else "their",
    )


# --- Which lines are drawn, and the legend.


def chosen_links(settings: Settings, rule: PruneOptions) -> str:
    """Say which links `rule` keeps, as in "each topic's three strongest links, by lift"."""
    measure = settings.measure
    weight = strength(settings, "weight")
    if rule.backbone or rule.top:
        column = rule.rank_by or (backbone_ranking(measure) if rule.backbone else "weight")
        count = int(rule.top or BACKBONE_EDGES)
        best = "strongest link" if count == 1 else f"{in_words(count)} strongest links"
        text = settings.say(
            "each topic's {best}, by {by}", best=best, by=strength(settings, column)
        )
        if rule.negative:
            text += ", and its strongest negative one"
    elif rule.underwood is not None:
        text = settings.say(
            "each topic's strongest link, and its r-th if {weight} ≥ (r − 1) × {step:g} "
            "(Underwood's rule)",
            weight=weight,
            step=rule.underwood,
        )
    else:
        text = "every link"

    floors = {
        f"|{weight}|" if rule.negative else weight: rule.min_weight,
        "lift": rule.min_lift,
        "replication": rule.min_replication,
    }
    limits = [f"{name} ≥ {floor:g}" for name, floor in floors.items() if floor is not None]
    if rule.max_q:
        limits.append(f"q ≤ {rule.max_q:g}")
    if limits:
        text += f"{', among those' if rule.has_node_rule else ''} with {' and '.join(limits)}"
    if rule.one_way:
        text += "; of two directions, the stronger"
    return text


def chosen_edges(settings: Settings, rule: PruneOptions) -> str:
    """The sentences under a picture that say which lines `rule` draws."""
    text = f"The lines are {chosen_links(settings, rule)}."
    if settings.sides:
        text += settings.say(
            " The map is of the two groups' documents together, and also has any link that differs "
            "between them."
        )
    return text


def about_arrows(settings: Settings) -> str:
    """What an arrow runs from and to."""
    if settings.measure.has_lift:
        return settings.say("from a topic to one that its readers go on to")
    return settings.say("from a topic to one that is most like it")


def about_lift(settings: Settings) -> str:
    return settings.say(
        "Lift is how many times as often a reader of one topic meets the other as the average "
        "reader does."
    )


def declared(map_: Map, network: Network) -> list[str]:
    """Two paragraphs: what was selected, and then how the map was made."""
    settings = map_.settings
    made = [chosen_edges(settings, settings.map_rule)]
    if settings.ranking != "weight":
        made.append(about_lift(settings))
    elif len(network.pairs().edges) < np.count_nonzero(
        network.edges.source != network.edges.target
    ):
        made.append(settings.say("Two arrows between the same topics count as one pair."))
    paragraphs = (map_.selection, [*made, *caveats(settings, network)])
    return [" ".join(one_line(text, _LONGEST_NOTE) for text in texts) for texts in paragraphs]


def line_verdicts(network: Network) -> list[Verdict]:
    """The verdict of each line that a reader sees: one for each pair, and one for each loop."""
    loops = replace(network, edges=network.edges.take(network.edges.source == network.edges.target))
    return [*network.pairs().verdicts, *loops.verdicts]


def edge_keys(map_: Map, network: Network) -> dict[Look, str]:
    """The legend's line for each look."""
    return {
        look: f"{map_.pens[look].name}, {counted(meaning.count, 'pair')}: {meaning.text}"
        for look, meaning in meanings(line_verdicts(network)).items()
    }


def node_keys(map_: Map, most: int = 2) -> tuple[str, dict[str, str]]:
    """What the nodes' colours stand for, and what each colour says."""
    whole = map_.whole
    if whole.checks.sides:
        more_in = differing_topics(whole, 3 * most)
        texts = {SIDE_COLORS[side]: capital(text) for side, text in more_in.items()}
        if OTHER in map_.colors:
            too_few = whole.checks.comparison and whole.checks.comparison.too_few
            rest = SIDES.index("unchecked" if too_few else "same")
            texts[OTHER] = capital(whole.checks.about_topics(rest))
        return map_.settings.say("which group has more of a topic"), texts

    members = map_.community_members()
    names = community_names(map_, most)
    texts = {map_.colors[nodes[0]]: names[community] for community, nodes in members.items()}
    if grey := _grey_nodes(map_):
        texts[OTHER] = grey
    meaning = map_.settings.say("cluster of linked topics")
    if members:
        meaning += ", named by its core members" + (" among those shown" if map_.focal else "")
    return meaning, texts


def _grey_nodes(map_: Map) -> str:
    """Say what the nodes that have no colour of their own are, or give "" if there are none."""
    if map_.communities is None:
        return ""
    sizes = np.bincount(map_.communities[np.array(map_.colors) == OTHER])
    parts = []
    if smaller := int(np.count_nonzero(sizes > 1)):
        parts.append(counted(smaller, "smaller cluster"))
    if alone := int(np.count_nonzero(sizes == 1)):
        parts.append(f"{map_.settings.counted(alone, 'topic')} in no cluster")
    return ", and ".join(parts)

"""The words under a map, for the figure and the page alike."""

from dataclasses import replace
from itertools import compress

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.core.errors import counted, one_line, printable
from browsegraph.edges import Network
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.verdict import SIDES, Look, meanings
from browsegraph.map.map import OTHER, SIDE_COLORS, Map, pens_of, sizes_of
from browsegraph.pruning import BACKBONE_EDGES, PruneOptions, backbone_ranking
from browsegraph.settings import Settings

UNSTABLE = "a topic that under half of the other training runs have"
_LONGEST_TITLE, _LONGEST_NOTE = 300, 400


def group_title(settings: Settings, group: str | None) -> str:
    if group is None:
        return ""
    given = settings.evidence.groupings["--split-by"]
    return one_line(f"{given.column}: {given.title(group)}")


def titles(settings: Settings, network: Network) -> list[str]:
    """What stands above a figure, each on a line of its own."""
    own = printable(settings.picture.title or "", _LONGEST_TITLE).split("\n")
    lines = [*own, group_title(settings, network.group), headline(settings, network)]
    return list(filter(None, lines))


def community_names(map_: Map, most: int = 2) -> dict[int, str]:
    """Each community that has a colour, by its largest members: "War; Navy and 5 more"."""
    whole, names = map_.whole, {}
    for community, nodes in map_.community_members().items():
        first = [one_line(whole.labels[node]) or one_line(whole.ids[node]) for node in nodes[:most]]
        if all(name.isdecimal() for name in first):  # or "23; 95 and 16 more" would be a riddle
            first = [f"{map_.settings.noun.capitalize()}\u00a0{name}" for name in first]
        rest = len(nodes) - most
        names[community] = "; ".join(first) + (f" and {rest:,}\u00a0more" if rest > 0 else "")
    return names


def grey_nodes(map_: Map) -> str:
    """What the nodes that have no colour of their own are; "" if there is nothing to say."""
    if map_.communities is None or map_.settings.sides:
        return ""
    sizes = np.bincount(map_.communities[np.array(map_.colors) == OTHER])
    smaller, alone = int(np.count_nonzero(sizes > 1)), int(np.count_nonzero(sizes == 1))
    parts = {
        f"{smaller:,} smaller {'community' if smaller == 1 else 'communities'}": smaller,
        f"{counted(alone, map_.settings.noun)} in no community": alone,
    }
    return ", and ".join(text for text, count in parts.items() if count)


def strength(settings: Settings, column: str) -> str:
    """The name of an edge column."""
    if column != "weight":
        return "lift" if column == "lift" else f"lift within {settings.grouping('--within')}"
    measure = settings.measure
    return f"1 / (1 + {measure.title})" if measure.distance else measure.title


def headline(settings: Settings, network: Network) -> str:
    """What a map must say first: the contrast's answer, or that nothing was found."""
    checks = network.checks
    if checks.sides:
        column = one_line(settings.evidence.groupings["--contrast"].column)
        between = f"between {' and '.join(checks.sides)} ({column})"
        between += " in this part of the map" * bool(settings.curating.focus)
        counts = {
            "topic": int(network.differs.sum()),
            "pair": len(differing_pairs(network).edges),
        }
        if found := " and ".join(counted(count, noun) for noun, count in counts.items() if count):
            return f"{found} differ{'s' * (sum(counts.values()) == 1)} {between}"
        too_few = checks.comparison and checks.comparison.too_few
        return f"No difference {between} could be {'tested' if too_few else 'shown'}"
    if checks.untested:
        is_group = network.group is not None and not settings.why_untested
        return "Not tested against chance" * is_group
    verdicts = [verdict for verdict in network.pairs().verdicts if verdict.facts.is_tested]
    if not (verdicts or settings.pruning.max_q):
        return ""
    if all(verdict.look == "faint" for verdict in verdicts):
        return "Nothing found: no edge here can be told from chance"
    if not any(v.facts.chance == "more" or v.facts.within == "yes" for v in verdicts):
        return "Nothing found: no edge here is more than the same works or years"
    return ""


def differing_pairs(network: Network) -> Network:
    pairs = network.pairs()
    differs = np.array([verdict.differs for verdict in pairs.verdicts], bool)
    return replace(pairs, edges=pairs.edges.take(differs))


def differing_topics(network: Network, most: int = 12) -> dict[int, str]:
    """For each side that has more of some topics: those, with their shares on both sides."""
    found, shares = {}, [network.findings.get(f"prevalence_{side}") for side in "ab"]
    for side, (own, other) in ((2, shares), (3, shares[::-1])):
        nodes = np.flatnonzero(network.sides == side)
        if len(nodes) and own is not None and other is not None:
            nodes = nodes[np.argsort((other - own)[nodes], kind="stable")].tolist()
            named = [
                f"{topic_name(network, n)} ({own[n]:.1%} against {other[n]:.1%})" for n in nodes
            ]
            rest = f"; and {len(named) - most:,} more" * (len(named) > most)
            found[side] = f"{network.checks.about_topics(side)}: {'; '.join(named[:most])}{rest}"
    return found


def largest_gaps(network: Network, most: int = 5) -> Ints:
    """The topics that came nearest to differing, for a contrast that shows none."""
    first, second, p = (network.findings[n] for n in ("prevalence_a", "prevalence_b", "p_contrast"))
    return np.lexsort((-np.abs(np.sqrt(first) - np.sqrt(second)), np.nan_to_num(p, nan=1)))[:most]


def topic_name(network: Network, node: int) -> str:
    label = one_line(network.labels[node]) or one_line(network.ids[node])
    return f"topic {label}" if label.isdecimal() else label


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def caveats(settings: Settings, network: Network) -> list[str]:
    """Sentences on how the map was tested, and how far it can be trusted."""
    checks = network.checks
    if checks.untested:
        sentences = [f"Not tested against chance: {checks.untested}."]
    else:
        tested = f"Tested against chance, at a false discovery rate of {checks.level:g}."
        sentences = [tested, checks.counted_to_share]
    if checks.hardly_there:
        sentences.append(about_hardly_there(checks.hardly_there))
    if checks.comparison:
        sentences.append(checks.comparison.counted)
        if not checks.comparison.too_few:
            sentences.append(
                f"A difference needs p ≤ {LEVEL:g}, allowing for the number of topics and pairs; "
                "one that was not shown may still be there."
            )
        if checks.comparison.unchecked:
            sentences.append(checks.comparison.unchecked)
        if checks.runs:
            sentences.append("The contrast was not repeated in the other training runs.")
    if network.group is not None:
        sentences.append(
            "Differences between the maps of groups are largely sampling; only a test "
            "(--contrast) shows which are real."
        )
    return sentences


def about_hardly_there(count: int) -> str:
    if count == 1:
        return "These documents hardly have 1 topic, so its links are not tested or mapped."
    return f"These documents hardly have {count:,} topics, so their links are not tested or mapped."


def each_source(network: Network, node: int) -> list[str]:
    """For each side of --contrast that has few sources, each one's own share of this topic."""
    comparison, lines = network.checks.comparison, []
    for side, title in enumerate(network.checks.sides):
        members = [one for one in comparison.members if one.side == side] if comparison else []
        shares = [
            f"{one_line(one.name)} {one.prevalence[network.ids[node]]:.1%}" for one in members
        ]
        if shares:
            lines.append(f"{title}: {', '.join(shares)}")
    return lines


def chosen_edges(settings: Settings, rule: PruneOptions) -> str:
    """The sentence that says which edges `rule` draws."""
    measure, noun, weight = settings.measure, settings.noun, strength(settings, "weight")
    if rule.backbone or rule.top:
        column = rule.rank_by or (backbone_ranking(measure) if rule.backbone else "weight")
        best = "edge" if rule.top == 1 else f"{int(rule.top or BACKBONE_EDGES)} edges"
        text = f"each {noun}'s {best} of highest {strength(settings, column)}"
        if rule.backbone:
            text = f"the backbone, {text}"
        if rule.backbone and measure.has_lift:
            text += " among those with at least half its average weight"
    elif rule.underwood is not None:
        text = (
            f"Underwood's rule, each {noun}'s best edge and its r-th best if "
            f"{weight} ≥ (r − 1) × {rule.underwood:g}"
        )
    else:
        text = "every edge"
    size = f"|{weight}|" if rule.negative else weight
    floors = (size, rule.min_weight), ("lift", rule.min_lift), ("replication", rule.min_replication)
    limits = [f"{name} ≥ {floor:g}" for name, floor in floors if floor is not None]
    if limits := limits + ([f"q ≤ {rule.max_q:g}"] if rule.max_q else []):
        text += f"{',' if rule.has_node_rule else ''} with {' and '.join(limits)}"
    if rule.negative and (rule.backbone or rule.top):
        text += ", and its strongest negative one"
    text += "; of two directions, the stronger" if rule.one_way else ""
    if settings.sides:
        text += "; and any pair that differs. The map is of the two groups' documents together"
    return f"{'Arrows' if measure.directed else 'Lines'}: {text}."


def declared(map_: Map, network: Network) -> list[str]:
    """Two paragraphs: what was selected, and then how the map was made."""
    settings = map_.settings
    selection = [one_line(sentence, _LONGEST_NOTE) for sentence in map_.selection]
    made = [chosen_edges(settings, settings.map_rule), *caveats(settings, network)]
    return [" ".join(selection), " ".join(one_line(text, _LONGEST_NOTE) for text in made)]


def edge_keys(map_: Map, network: Network) -> dict[Look, str]:
    """The legend's line for each look. A pair that differs is drawn as one line."""
    differs = np.isin(network.edges.keys(), differing_pairs(network).edges.keys())
    pens = map_.pens
    is_bold = np.array([pen.is_bold for pen in pens_of(network, pens)], bool)
    nouns = {look: "pair" if pen.is_bold else "edge" for look, pen in pens.items()}
    drawn = compress(network.verdicts, (differs | ~is_bold).tolist())
    return {
        look: f"{pens[look].name}, {counted(meaning.count, nouns[look])}: {meaning.text}"
        for look, meaning in meanings(list(drawn)).items()
    }


def node_keys(map_: Map, most: int = 2) -> tuple[str, dict[str, str]]:
    """What the nodes' colours stand for, and what each one says."""
    whole = map_.whole
    if whole.checks.sides:
        sides = differing_topics(whole, 3 * most)
        texts = {SIDE_COLORS[side]: capital(text) for side, text in sides.items()}
        if OTHER in map_.colors:
            too_few = whole.checks.comparison and whole.checks.comparison.too_few
            rest = SIDES.index("unchecked" if too_few else "same")
            texts[OTHER] = capital(whole.checks.about_topics(rest))
        return "which group has more of a topic", texts
    members, names = map_.community_members(), community_names(map_, most)
    texts = {map_.colors[nodes[0]]: names[community] for community, nodes in members.items()}
    largest = "its largest" if np.ptp(sizes_of(whole)) else "its first"
    named = f", named by {largest} members{' shown here' * bool(map_.focal)}" * bool(members)
    return f"community{named}", texts | ({OTHER: grey} if (grey := grey_nodes(map_)) else {})

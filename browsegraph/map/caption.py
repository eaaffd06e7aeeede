"""The words under a map, for the figure and the page alike."""

import numpy as np

from browsegraph.core.errors import counted
from browsegraph.evidence.chance import LEVEL
from browsegraph.graph.edges import Network, PruneOptions
from browsegraph.graph.prune import BACKBONE_EDGES, backbone_ranking
from browsegraph.map.map import Map
from browsegraph.settings import Settings
from browsegraph.map.style import OTHER, one_line, passing, printable
from browsegraph.measures.scores import RARE

UNSTABLE = "a topic that under half of the other training runs have"
BETWEEN = "any such edge that joins two communities"
_LONGEST_TITLE = 300


def grouping(settings: Settings, flag: str) -> str:
    """`year:20` as "year (in spans of 20)"; "" if the flag was not given."""
    given = settings.evidence.groupings.get(flag)
    return "" if given is None else one_line(given.description)


def group_title(settings: Settings, group: str | None) -> str:
    if group is None:
        return ""
    given = settings.evidence.groupings["--split-by"]
    return one_line(f"{given.column}: {given.title(group)}")


def sides(settings: Settings) -> list[str]:
    """The two groups of --contrast, as "1800-1899"; none without it."""
    given = settings.evidence.groupings.get("--contrast")
    return [one_line(given.title(side)) for side in settings.evidence.sides] if given else []


def titles(settings: Settings, network: Network) -> list[str]:
    """What stands above a figure, each on a line of its own."""
    own = printable(settings.picture.title or "", _LONGEST_TITLE).split("\n")
    return list(filter(None, [*own, group_title(settings, network.group), headline(settings, network)]))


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
    if map_.communities is None or map_.settings.evidence.contrast:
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
    if column == "lift_ratio":
        return "ratio of the two lifts"
    if column != "weight":
        return "lift" if column == "lift" else f"lift within {grouping(settings, '--within')}"
    measure = settings.measure
    return f"1 / (1 + {measure.title})" if measure.distance else measure.title


def meanings(settings: Settings, network: Network) -> dict[str, str]:
    """What each kind of edge in `style.PENS` says, in the legend's order."""
    within, level = grouping(settings, "--within"), settings.level
    passed = f"more than chance (q ≤ {level:g})" + (
        f", also within the same {within}" if within else ""
    )
    if network.untested or level == 1:
        passed = (
            "not tested against chance"
            if network.untested
            else "accepted, chance or not (--max-q 1)"
        )
    if network.recurrence is not None and network.untested and network.group is not None:
        passed += " or in other training runs"
    elif network.recurrence is not None:
        passed += ", and found again in at least half of the other training runs"
    if settings.pruning.self_loops and not network.untested:
        passed += "; or a loop, which is not tested"
    first, second = sides(settings) or ("", "")
    rare = f"from a {settings.noun} that is rare in this group (under {RARE:.0%} of its overall"
    if settings.evidence.contrast:
        rare = f"differs, but one topic is rare on one side (under {RARE:.0%} of the other's"
    return {
        "first": f"stronger in {first}",
        "second": f"stronger in {second}",
        "plain": passed,
        "grouped": f"more than chance overall, but not within the same {within}",
        "unreplicated": "found again in under half of the other training runs",
        "untested": "not tested, so these may all be chance",
        "chance": "could be chance",
        "negative": f"negative {settings.measure.title}, not tested; width by absolute value",
        "rare": f"{rare} prevalence)",
    }


def headline(settings: Settings, network: Network) -> str:
    """What a map that shows no finding must say before anything else."""
    edges = network.edges
    if settings.evidence.contrast:
        pair = "No pair of these topics" if "focus" in settings.flags else "No pair of topics"
        between = " and ".join(sides(settings))
        return "" if len(edges) else f"{pair} differs between {between} beyond chance"
    if network.untested and network.group is not None and not settings.why_untested:
        return "Not tested against chance"
    found = passing(edges, settings.level) & (edges.source != edges.target)
    if network.untested or found.any() or not (len(edges) or settings.pruning.max_q):
        return ""
    return "Nothing found: no edge here can be told from chance"


def caveats(settings: Settings, network: Network) -> list[str]:
    """Sentences on how far the map can be trusted."""
    sentences = []
    if network.untested:
        sentences.append(f"Not tested against chance: {network.untested}.")
    elif units := grouping(settings, "--resample-by"):
        sentences.append(f"The tests count each {units} as one observation.")
    elif settings.evidence.contrast:
        sentences.append("The tests count each document as independent of the others.")
    if network.group is not None:
        sentences.append(
            "Differences between the maps of groups are largely sampling; only a test "
            "(--contrast) shows which are real."
        )
    return sentences + unchecked_contrast(settings)


def unchecked_contrast(settings: Settings) -> list[str]:
    """--within and --against are about the edges of both sides together."""
    sentences = []
    if settings.evidence.contrast and (within := grouping(settings, "--within")):
        sentences.append(f"The contrast does not allow for {within}.")
    if settings.evidence.contrast and settings.against:
        sentences.append("The contrast was not repeated in the other training runs.")
    return sentences


def drawn_edges(settings: Settings) -> str:
    """The sentence that says which edges a picture opens with."""
    if not settings.evidence.contrast:
        return chosen_edges(settings, settings.map_rule)
    first, second = sides(settings)
    column = one_line(settings.evidence.groupings["--contrast"].column)
    return (
        f"Lines: every pair of topics whose lift differs between {first} and {second} "
        f"({column}; p ≤ {LEVEL:g}, allowing for the number of pairs)."
    )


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
            text += f" among those with at least half its mean {weight}"
    elif rule.underwood is not None:
        text = (
            f"Underwood's rule, each {noun}'s best edge and its r-th best if "
            f"{weight} ≥ (r − 1) × {rule.underwood:g}"
        )
    else:
        text = "every edge"
    floors = (
        (weight, rule.min_weight),
        ("lift", rule.min_lift),
        ("replication", rule.min_replication),
    )
    limits = [f"{name} ≥ {floor:g}" for name, floor in floors if floor is not None]
    if limits := limits + ([f"q ≤ {rule.max_q:g}"] if rule.max_q else []):
        text += f"{',' if rule.has_node_rule else ''} with {' and '.join(limits)}"
    text += "; of two directions, the stronger" if rule.one_way else ""
    return f"{'Arrows' if measure.directed else 'Lines'}: {text}."

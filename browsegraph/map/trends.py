"""What the topics' shares in several groups show, for the figure, the page and the report alike."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.edges import Network
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.map.map import OTHER, PALETTE, Map

GREY, DARK = "#9a9a9a", "#262626"
# How a topic runs over periods: rose, fell or peaked. How it spreads over sources: it belongs to
# one, where it is twice as common as in any other. Where the intervals show none of those, it
# merely varies.
Shape = Literal["rose", "fell", "peaked", "belongs", "varies", "even", "untested"]


def percent(share: float) -> str:
    """With one decimal, unless that would show a topic that is there as absent."""
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def by_variation(prevalences: Prevalences) -> Ints:
    """The topics, with those that vary beyond chance first, and the widest spread first in each.

    Square roots let a small topic that triples stand beside a large one that gains a half.
    """
    spread = np.sqrt(prevalences.share[~prevalences.is_too_small]).std(axis=0)
    return np.lexsort((-spread.round(12), ~prevalences.varies))


def _ends_and_peak(prevalences: Prevalences, topic: int) -> tuple[int, int, int]:
    """The first and the last of the tested groups, and the one where the topic is most common."""
    tested = np.flatnonzero(prevalences.is_tested)
    return int(tested[0]), int(tested[-1]), int(tested[prevalences.share[tested, topic].argmax()])


def _peaks_between_the_ends(prevalences: Prevalences, topic: int) -> bool:
    first, last, peak = prevalences.share[list(_ends_and_peak(prevalences, topic)), topic]
    return bool(max(first, last) < 0.75 * peak)


def _below_the_peak(prevalences: Prevalences, topic: int) -> list[int]:
    """The other tested groups, from the one where the topic is least common."""
    _, _, peak = _ends_and_peak(prevalences, topic)
    others = [group for group in np.flatnonzero(prevalences.is_tested).tolist() if group != peak]
    return sorted(others, key=lambda group: prevalences.share[group, topic])


def peak_title(prevalences: Prevalences, topic: int) -> str:
    _, _, peak = _ends_and_peak(prevalences, topic)
    return prevalences.titles[peak]


def shape_of(prevalences: Prevalences, topic: int) -> Shape:
    """A shape is named only where the intervals that it rests on do not overlap."""
    if np.isnan(prevalences.p[topic]):
        return "untested"
    if not prevalences.varies[topic]:
        return "even"
    share = prevalences.share[:, topic]

    def is_above(one: int, other: int) -> bool:
        return bool(prevalences.low[one, topic] > prevalences.high[other, topic])

    first, last, peak = _ends_and_peak(prevalences, topic)
    if prevalences.times is None:
        others = _below_the_peak(prevalences, topic)
        stands_out = all(
            is_above(peak, other) and share[peak] > 2 * share[other] for other in others
        )
        return "belongs" if stands_out else "varies"
    ends_are_low = _peaks_between_the_ends(prevalences, topic)
    if ends_are_low and is_above(peak, first) and is_above(peak, last):
        return "peaked"
    if is_above(last, first):
        return "rose"
    return "fell" if is_above(first, last) else "varies"


def figures(prevalences: Prevalences, topic: int) -> str:
    """The figures behind a topic's shape, as in "from 0.2% in 1900 to 3.9% in 1950"."""
    share = prevalences.share[:, topic]

    def at(group: int) -> str:
        title = prevalences.titles[group]
        if " and " in title:  # or it would read as two groups
            title = f'"{title}"'
        return f"{percent(share[group])} in {title}"

    first, last, peak = _ends_and_peak(prevalences, topic)
    shape = shape_of(prevalences, topic)
    if shape in ("rose", "fell"):
        has_peak_between = _peaks_between_the_ends(prevalences, topic)
        between = f", with a peak of {at(peak)}" if has_peak_between else ""
        return f"from {at(first)} to {at(last)}{between}"
    if shape == "peaked":
        return f"from {at(first)} to {at(peak)}, and back to {at(last)}"
    others = _below_the_peak(prevalences, topic)
    if shape == "belongs":
        return f"{at(peak)}, and at most {percent(share[others[-1]])} elsewhere"
    return f"highest at {at(peak)}, and lowest at {at(others[0])}"


def sentence(prevalences: Prevalences, topic: int) -> str:
    shape = shape_of(prevalences, topic)
    if shape == "untested":
        return "There is too little to test whether it varies."
    if shape == "even":
        return "Its differences between the groups could be chance."
    verb = {
        "rose": "It rose,",
        "fell": "It fell,",
        "peaked": "It rose and fell,",
        "belongs": "It stands out in one group:",
        "varies": "It varies, being",
    }
    return f"{verb[shape]} {figures(prevalences, topic)}."


# --- The charts, one for each topic.


def ranked(prevalences: Prevalences, focal: Sequence[int]) -> list[int]:
    """The topics, in the order in which they get a chart if there is no room for all."""
    return sorted(by_variation(prevalences).tolist(), key=lambda topic: topic not in focal)


def in_panels(prevalences: Prevalences, topics: Sequence[int], focal: Sequence[int]) -> list[int]:
    """The focus comes first. Then come those that vary, by the group in which they peak."""
    counted = np.where(prevalences.is_too_small[:, None], 0, prevalences.share)
    peak = np.where(prevalences.varies, counted.argmax(axis=0), len(prevalences.labels))
    return sorted(topics, key=lambda topic: (topic not in focal, peak[topic]))


def source_shares(network: Network, topic: int) -> list[tuple[int, float]]:
    """Where a side has only a few sources: each one's side, and its own share of the topic."""
    members = network.checks.comparison.members if network.checks.comparison else ()
    return [(member.side, member.prevalence[network.ids[topic]]) for member in members]


def scale_ends(network: Network) -> Floats:
    """Where each topic's scale ends: at a round number that leaves its largest share most room."""
    prevalences = network.prevalences
    assert prevalences is not None
    largest = prevalences.share.max(axis=0)
    highest_end = np.fmax.reduce(prevalences.high)
    reach = np.fmax(largest, np.minimum(highest_end, 1.6 * largest)).clip(min=0.001)
    for topic in range(len(reach)):
        reach[topic] = max([reach[topic], *(share for _, share in source_shares(network, topic))])
    steps = np.array([1, 1.5, 2, 3, 4, 5, 6, 8, 10])
    power = 10.0 ** np.floor(np.log10(reach))
    return np.asarray(np.minimum(1, power * steps[np.searchsorted(steps, reach / power - 1e-9)]))


def color_of(map_: Map, topic: int) -> str:
    """A topic that varies has its colour on the map, and one that may not is grey."""
    assert map_.whole.prevalences is not None
    if not map_.whole.prevalences.varies[topic]:
        return GREY
    color = map_.colors[topic]
    if map_.settings.picture.greyscale or color == OTHER:
        return DARK
    return "#c9b800" if color == PALETTE[6] else color  # the map's yellow is too pale for a line


def notes(map_: Map, shown: Sequence[int]) -> list[str]:
    """Sentences that say how to read the charts of these topics."""
    say = map_.settings.say
    whole = map_.whole
    prevalences = whole.prevalences
    assert prevalences is not None
    sentences = [
        say(
            "Each panel is a topic's share of the text, by {by}, on a scale of its own that starts "
            "at 0.",
            by=prevalences.by,
        )
    ]
    if not np.isnan(prevalences.low).all():
        mark = "A band" if prevalences.is_timeline else "A whisker"
        sentences.append(f"{mark} shows how exact the figure is: it is the 95% interval.")
    if (prevalences.high > scale_ends(whole))[:, shown].any():
        sentences.append("An interval that is wider than its panel is cut off there.")
    if prevalences.is_too_small.any():
        sentences.append("A hollow dot marks a group too small to test.")
    if source_shares(whole, 0):
        sentences.append("Each small stroke is one source's own share.")

    if not prevalences.is_tested.any():
        about_colors = "There is too little to test, so any of these differences could be chance."
    elif not prevalences.varies.any():
        about_colors = "All these differences could be chance."
    elif map_.settings.picture.greyscale:
        about_colors = "A pale topic could vary by chance, and a dark one varies more than that."
    else:
        about_colors = (
            "A grey topic could vary by chance. The others vary more than that, and are coloured "
            "as on the map."
        )
    sentences.append(say(about_colors))
    if len(shown) < len(whole.ids):
        of_all = map_.settings.counted(len(whole.ids), "topic")
        sentences.append(f"Shown are the {len(shown)} of the {of_all} that vary most.")
    return sentences

"""What the topics' shares in several groups show, for the figure, the page and the report alike."""

from typing import Literal

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.core.text import listed
from browsegraph.evidence.prevalence import Prevalences

# How a topic runs over periods: rose, fell or peaked. How it spreads over sources: it belongs to
# one. Where the intervals show none of those, it merely varies.
Shape = Literal["rose", "fell", "peaked", "belongs", "varies", "even", "untested"]


def percent(share: float) -> str:
    """With one decimal, unless that would show a topic that is there as absent."""
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def by_variation(prevalences: Prevalences) -> Ints:
    """The topics, with those that vary beyond chance first, and the widest spread first in each.

    Square roots let a small topic that triples stand beside a large one that gains a half.
    """
    counted = prevalences.is_tested if prevalences.is_tested.any() else slice(None)
    spread = np.sqrt(prevalences.share[counted]).std(axis=0)
    return np.lexsort((-spread.round(12), ~prevalences.varies))


def _ends_and_peak(prevalences: Prevalences, topic: int) -> tuple[int, int, int]:
    """The first and the last of the tested groups, and the one where the topic is most common."""
    tested = np.flatnonzero(prevalences.is_tested)
    return int(tested[0]), int(tested[-1]), int(tested[prevalences.share[tested, topic].argmax()])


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
        others = [
            group for group in np.flatnonzero(prevalences.is_tested).tolist() if group != peak
        ]
        stands_out = all(
            is_above(peak, other) and share[peak] > 2 * share[other] for other in others
        )
        return "belongs" if stands_out else "varies"
    if share[last] > 2 / 3 * share[peak] and is_above(last, first):
        return "rose"
    if share[first] > 2 / 3 * share[peak] and is_above(first, last):
        return "fell"
    if first < peak < last and is_above(peak, first) and is_above(peak, last):
        return "peaked"
    return "varies"


def figures(prevalences: Prevalences, topic: int) -> str:
    """The figures behind a topic's shape, as in "from 0.2% in 1900 to 3.9% in 1950"."""

    def at(group: int) -> str:
        return f"{percent(prevalences.share[group, topic])} in {prevalences.titles[group]}"

    first, last, peak = _ends_and_peak(prevalences, topic)
    shape = shape_of(prevalences, topic)
    if shape in ("rose", "fell"):
        return f"from {at(first)} to {at(last)}"
    if shape == "peaked":
        return f"from {at(first)} to {at(peak)}, and back to {at(last)}"
    others = [group for group in np.flatnonzero(prevalences.is_tested).tolist() if group != peak]
    others.sort(key=lambda group: prevalences.share[group, topic])
    if shape == "belongs":
        return f"{at(peak)}, and at most {percent(prevalences.share[others[-1], topic])} elsewhere"
    return f"from {at(peak)} down to {at(others[0])}"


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
        "belongs": "It belongs mostly to one group:",
        "varies": "It varies more than chance would have it,",
    }
    return f"{verb[shape]} {figures(prevalences, topic)}."


def legend(prevalences: Prevalences, is_drawn_as_lines: bool) -> list[str]:
    """Sentences that say how to read a chart of these shares."""
    mark = "A band" if is_drawn_as_lines else "A whisker"
    sentences = [f"{mark} is the 95% interval, counted by {prevalences.unit}."]
    too_small = np.array(prevalences.titles)[~prevalences.is_tested].tolist()
    if prevalences.is_tested.any() and too_small:
        sentences.append(f"A hollow dot marks a group too small to test: {listed(too_small, 6)}.")
    return sentences

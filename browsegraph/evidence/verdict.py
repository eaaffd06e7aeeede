"""One verdict for each pair of topics. Every table, picture and sentence prints from here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal, get_args

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.evidence.chance import LEVEL

STABLE = 0.5  # the share of other runs that must have a topic or an edge

# The answers to each question. A pair's code is its place in their product.
TESTED = ("more", "works", "chance", "untested", "negative", "loop")
AGAIN = ("unchecked", "yes", "no")  # within the groups of --within; in other runs
SIDES = ("unchecked", "same", "first", "second")
_SHAPE = tuple(map(len, (TESTED, AGAIN, AGAIN, SIDES)))

Look = Literal[
    "faint", "untested", "negative", "some", "strong", "second", "first"
]  # back to front
ONLY_WORKS, COULD_BE_CHANCE = "only the same works or years", "could be chance"
NO_DIFFERENCE = "not shown to differ"


@dataclass(frozen=True)
class Verdict:
    words: str
    look: Look
    answers: dict[str, str]  # to each question that was asked, by its key in QUESTIONS
    standing: str  # the words without the contrast's part
    doubts: tuple[str, ...]  # those of the answers, the contrast aside, that are no pass
    guides: bool  # whether it counts for communities


QUESTIONS = {
    "chance": "Could it be chance?",
    "within": "Does it hold within groups?",
    "runs": "Do other training runs have it?",
    "sides": "Does it differ?",
}

FIGURES = {  # the edge columns behind each answer
    "chance": ("excess", "q"),
    "within": ("excess_within", "q_within"),
    "runs": ("replication",),
    "sides": ("lift_a", "lift_b", "p_contrast"),
}


@dataclass(frozen=True)
class Checks:
    """What was asked of the pairs of one graph."""

    level: float = LEVEL  # the largest q that passes
    untested: str = ""  # why they were not tested against chance
    within: str = ""  # the groups of --within, in words
    runs: int = 0  # of --against
    by_words: bool = False  # whether their words matched any topic
    sides: tuple[str, ...] = ()  # of --contrast
    counted: str = ""  # a sentence: what the contrast took as its witnesses
    too_few: bool = False  # of them
    taken_as: str = ""  # what the test took the documents for; fit to share
    example: str = ""  # the same, with the name of a work
    among_neighbours: bool = False
    caveats: tuple[str, ...] = ()

    def codes(self, columns: Mapping[str, Floats], is_loop: Mask) -> Ints:
        """Each edge's place in `verdicts`."""
        unknown = np.broadcast_to(np.nan, is_loop.shape)
        names = ("q", "q_independent", "q_within", "replication", "p_contrast", "lift_a", "lift_b")
        q, independent, within, found, p, lift_a, lift_b = (columns.get(n, unknown) for n in names)
        answers = (
            _first(
                TESTED,
                loop=is_loop,
                negative=columns["weight"] < 0,
                untested=np.isnan(q),
                more=q <= self.level,
                works=independent <= self.level,
                chance=True,
            ),
            _first(AGAIN, yes=within <= self.level, no=within > self.level),
            _first(AGAIN, yes=found >= STABLE, no=found < STABLE),
            side_of(p, lift_a, lift_b),
        )
        return np.ravel_multi_index(answers, _SHAPE).astype(np.int16)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [self._verdict(*answers) for answers in product(TESTED, AGAIN, AGAIN, SIDES)]

    @cached_property
    def words(self) -> list[str]:
        return [verdict.words for verdict in self.verdicts]

    @property
    def has_runs(self) -> bool:
        return bool(self.runs)

    def about_topics(self, side: int) -> str:
        """Whether a topic differs; `side` is from `side_of`."""
        return ("could not be checked", NO_DIFFERENCE, *(f"more in {s}" for s in self.sides))[side]

    def meanings(self, codes: Ints) -> dict[Look, tuple[int, str]]:
        """For a legend or a summary: how many of these edges have each look, and what it says."""
        found: dict[Look, tuple[int, str]] = {}
        times = Counter(codes.tolist())
        for look in reversed(get_args(Look)):
            own = [code for code in sorted(times) if self.verdicts[code].look == look]
            verdicts = [self.verdicts[code] for code in own]
            texts = dict.fromkeys(
                v.answers["sides"] if look in ("first", "second") else v.standing for v in verdicts
            )
            text = ", or ".join(texts)
            if len(texts) > 1 and look == "some":
                doubts = dict.fromkeys(doubt for verdict in verdicts for doubt in verdict.doubts)
                text = f"passed some checks, but not all ({'; '.join(doubts)})"
            if own:
                found[look] = sum(times[code] for code in own), text
        return found

    def _verdict(self, chance: str, within: str, runs: str, side: str) -> Verdict:
        more = "accepted, chance or not" if self.level == 1 else "more than chance"
        answers = {
            "chance": {
                "more": more,
                "works": ONLY_WORKS,
                "chance": COULD_BE_CHANCE,
                "untested": "not tested",
                "negative": "negative, not tested",
                "loop": "a loop, not tested",
            }[chance]
        }
        is_tested, words = chance in ("more", "works", "chance"), answers["chance"]
        passed = {"chance": chance == "more"}
        if self.within and is_tested:
            where = f"within the same {self.within}"
            answers["within"] = {
                "yes": f"{more} {where}",
                "no": f"could be chance {where}",
                "unchecked": f"could not be checked {where}",
            }[within]
            passed["within"] = within == "yes"
            if chance == "more":
                words += {"yes": ", also ", "no": ", but not "}.get(
                    within, "; not checked "
                ) + where
            elif within == "yes":
                words = f"{more} only {where}"
        guides = any(passed.values()) or chance != "chance"
        if self.runs and is_tested:
            answers["runs"] = {
                "yes": "found again in other runs",
                "no": "not found again in other runs",
                "unchecked": "could not be checked in other runs",
            }[runs]
            passed["runs"] = runs == "yes"
            words += f"; {answers['runs']}" * guides
        doubts = tuple(answers[question] for question, has in passed.items() if not has)
        look: Look = "strong" if not doubts or chance == "loop" else "some" if guides else "faint"
        look = "untested" if chance == "untested" else "negative" if chance == "negative" else look
        standing = words
        if self.sides and chance != "loop":
            answers["sides"] = {
                "unchecked": "could not be checked",
                "same": NO_DIFFERENCE,
                "first": f"stronger in {self.sides[0]}",
                "second": f"stronger in {self.sides[1]}",
            }[side]
            if side in ("first", "second"):
                look = "first" if side == "first" else "second"
                words = f"{answers['sides']}; in both together, {words}"
        return Verdict(words, look, answers, standing, doubts, guides)


def side_of(p: Floats, first: Floats, second: Floats) -> Ints:
    """The place in SIDES of each topic or pair, from its p and its figure on each side."""
    return _first(SIDES, same=p > LEVEL, first=(p <= LEVEL) & (first > second), second=p <= LEVEL)


def _first(answers: tuple[str, ...], **holds: Mask | bool) -> Ints:
    """The place of the first answer that holds, or else 0."""
    return np.select(list(holds.values()), [answers.index(name) for name in holds])

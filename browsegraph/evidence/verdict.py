"""One verdict for each pair of topics. Every table, picture and sentence prints from here."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.evidence.chance import LEVEL

STABLE = 0.5  # the share of other runs that must have a topic or an edge

# The answers to each question. A pair's code is its place in their product.
CHANCE = ("more", "works", "chance", "untested", "negative", "loop")
AGAIN = ("unchecked", "yes", "no")  # within the groups of --within; in other runs
SIDES = ("unchecked", "same", "first", "second")
_SHAPE = tuple(map(len, (CHANCE, AGAIN, AGAIN, SIDES)))

Look = Literal["faint", "untested", "some", "strong", "negative", "first", "second"]
ONLY_WORKS, COULD_BE_CHANCE = "only the same works or years", "could be chance"


@dataclass(frozen=True)
class Verdict:
    words: str
    look: Look
    answers: dict[str, str]  # to each question that was asked, by its key in QUESTIONS
    standing: str  # the words without the contrast's part
    guides: bool  # whether it counts for communities


QUESTIONS = {
    "chance": "Could it be chance?",
    "within": "Does it hold within groups?",
    "runs": "Do other training runs have it?",
    "sides": "Does it differ?",
}


@dataclass(frozen=True)
class Checks:
    """What was asked of the pairs of one graph."""

    level: float = LEVEL  # the largest q that passes
    untested: str = ""  # why they were not tested against chance
    within: str = ""  # the groups of --within, in words
    has_runs: bool = False
    sides: tuple[str, ...] = ()  # of --contrast
    taken_as: str = ""  # what the test took the documents for; fit to share
    example: str = ""  # the same, with the name of a work
    among_neighbours: bool = False
    caveats: tuple[str, ...] = ()

    def codes(self, pairs: dict[str, Floats], negative: Mask) -> Ints:
        """Each pair's place in `verdicts`, from nodes × nodes values under their columns' names."""
        unknown = np.full(negative.shape, np.nan)
        q, independent, within, found, p = (
            pairs.get(name, unknown)
            for name in ("q", "q_independent", "q_within", "replication", "p_contrast")
        )
        answers = (
            _first(
                CHANCE,
                loop=np.eye(len(q), dtype=bool),
                negative=negative,
                untested=np.isnan(q),
                more=q <= self.level,
                works=independent <= self.level,
                chance=True,
            ),
            _first(AGAIN, yes=within <= self.level, no=within > self.level),
            _first(AGAIN, yes=found >= STABLE, no=found < STABLE),
            _first(
                SIDES,
                same=p > LEVEL,
                first=(p <= LEVEL) & (pairs.get("lift_a", unknown) > pairs.get("lift_b", unknown)),
                second=p <= LEVEL,
            ),
        )
        return np.ravel_multi_index(answers, _SHAPE).astype(np.int16)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [self._verdict(*answers) for answers in product(CHANCE, AGAIN, AGAIN, SIDES)]

    @cached_property
    def words(self) -> list[str]:
        return [verdict.words for verdict in self.verdicts]

    @property
    def unknown(self) -> int:
        """The code of a pair about which nothing is known."""
        return int(np.ravel_multi_index((CHANCE.index("untested"), 0, 0, 0), _SHAPE))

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
        passed = [chance == "more"]
        if self.within and is_tested:
            where = f"within the same {self.within}"
            answers["within"] = {
                "yes": f"{more} {where}",
                "no": f"could be chance {where}",
                "unchecked": f"could not be checked {where}",
            }[within]
            passed.append(within == "yes")
            if chance == "more":
                words += {"yes": ", also ", "no": ", but not "}.get(within, "; not checked ") + where
            elif within == "yes":
                words = f"{more} only {where}"
        guides = any(passed) or chance != "chance"
        if self.has_runs and is_tested:
            answers["runs"] = {
                "yes": "found again in other runs",
                "no": "not found again in other runs",
                "unchecked": "could not be checked in other runs",
            }[runs]
            passed.append(runs == "yes")
            words += f"; {answers['runs']}" * guides
        look: Look = "strong" if all(passed) or chance == "loop" else "some" if guides else "faint"
        look = "untested" if chance == "untested" else "negative" if chance == "negative" else look
        standing = words
        if self.sides and chance != "loop":
            answers["sides"] = {
                "unchecked": "could not be checked",
                "same": "no difference beyond chance",
                "first": f"stronger in {self.sides[0]}",
                "second": f"stronger in {self.sides[1]}",
            }[side]
            if side in ("first", "second"):
                look = "first" if side == "first" else "second"
                words = f"{answers['sides']}; in both together, {words}"
        return Verdict(words, look, answers, standing, guides)


def _first(answers: tuple[str, ...], **holds: Mask | bool) -> Ints:
    """The place of the first answer that holds, or else 0."""
    return np.select(list(holds.values()), [answers.index(name) for name in holds])

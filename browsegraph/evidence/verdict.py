"""One verdict for each pair of topics. Every table, picture and sentence prints from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.core.nouns import Nouns
from browsegraph.core.text import counted
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.contrast import Comparison

STABLE = 0.5  # the share of the other runs that must have a topic or an edge

# What the chance test made of a pair: see _CHANCE_WORDS.
Outcome = Literal["more", "works", "chance", "untested", "negative", "loop"]
Within = Literal["unchecked", "yes", "no"]
Side = Literal["unchecked", "same", "first", "second"]
SIDES: tuple[Side, ...] = get_args(Side)
# How a pair is drawn, from the back of a picture to its front.
Look = Literal["faint", "untested", "negative", "some", "strong", "second", "first"]

# The values of the `verdict` column start with these, and programs read them.
_CHANCE_WORDS: dict[Outcome, str] = {
    "more": "more than chance",
    "works": "only the same works or years",
    "chance": "could be chance",
    "untested": "not tested",
    "negative": "negative, not tested",
    "loop": "a loop, not tested",
}
NO_DIFFERENCE = "not shown to differ"

QUESTIONS = {
    "chance": "Could it be chance?",
    "within": "Does it hold within groups?",
    "runs": "Do other training runs have it?",
    "sides": "Does it differ?",
}

FIGURES = {  # the edge columns behind each answer
    "chance": ("excess", "q"),
    "within": ("excess_within", "q_within"),
    "runs": (),
    "sides": ("lift_a", "lift_b", "p_contrast"),
}


@dataclass(frozen=True)
class Facts:
    """What the checks found of a pair. All else in its verdict follows from these."""

    chance: Outcome
    within: Within
    runs_found: int | None  # the other runs in which it passes; None if none has both its topics
    runs_as_one: int  # the other runs in which its two topics are a single one
    side: Side
    is_below_average: bool  # whether its lift is under 1

    @property
    def is_tested(self) -> bool:
        return self.chance in ("more", "works", "chance")

    @property
    def beats_chance(self) -> bool:
        """Whether it passed in any way, if only with the documents taken as independent."""
        return self.chance in ("more", "works") or self.within == "yes"


@dataclass(frozen=True)
class Verdict:
    facts: Facts
    look: Look
    words: str  # the `verdict` column
    plain: str  # the same for a reader
    answers: dict[str, str]  # to each question that was asked, by its key in QUESTIONS
    standing: str  # for a legend: in plain words, and without the contrast or a count of runs
    doubts: tuple[str, ...]  # in such words, each check that it did not pass
    belief: str  # a few words that answer "can I believe this?"
    reason: str  # and the sentence that says why
    remarks: tuple[str, ...]  # sentences that keep a reader from a wrong conclusion

    @property
    def guides(self) -> bool:
        """Whether the pair counts when the topics are grouped into communities."""
        return self.facts.beats_chance or not self.facts.is_tested

    @property
    def passed(self) -> bool:
        """Whether it was tested, and passed every check."""
        return self.facts.is_tested and not self.doubts

    @property
    def differs(self) -> bool:
        """Whether --contrast found it stronger on one side."""
        return self.look in ("first", "second")


@dataclass(frozen=True)
class Verdicts:
    """The verdicts of many edges, which have few different ones between them."""

    distinct: list[Verdict]
    codes: Ints  # each edge's place in `distinct`

    def each(self) -> list[Verdict]:
        return [self.distinct[code] for code in self.codes.tolist()]


@dataclass(frozen=True)
class Checks:
    """What was asked of the pairs of one graph."""

    nouns: Nouns = field(default_factory=Nouns)
    level: float = LEVEL  # the largest q that passes
    untested: str = ""  # why they were not tested against chance, if they were not
    within: str = ""  # the groups of --within, in words
    runs: int = 0  # how many other runs --against gave
    by_words: bool = False  # whether any topic was matched to another run's by its words
    sides: tuple[str, ...] = ()  # the titles of the two groups of --contrast
    comparison: Comparison | None = None  # how those were compared
    counted: str = ""  # sentences on how the test took the documents, for the user alone
    counted_to_share: str = ""  # the same for a page or a report
    among_neighbours: bool = False
    common_ground: str = "the same sources"  # what the topics of a dashed pair may merely share
    hardly_there: int = 0  # topics that get no edges, because these documents hardly have them
    caveats: tuple[str, ...] = ()

    def judge(self, columns: Mapping[str, Floats], is_loop: Mask) -> Verdicts:
        """The verdict of each edge, from its columns."""

        def column(name: str) -> Floats:
            return columns.get(name, np.broadcast_to(np.nan, is_loop.shape))

        chance = _first_that_holds(
            get_args(Outcome),
            loop=is_loop,
            negative=columns["weight"] < 0,
            untested=np.isnan(column("q")),
            more=column("q") <= self.level,
            works=column("q_independent") <= self.level,
            chance=True,
        )
        within = _first_that_holds(
            get_args(Within),
            yes=column("q_within") <= self.level,
            no=column("q_within") > self.level,
        )
        unchecked = self.runs + 1  # in place of a count
        runs_found = np.nan_to_num(np.rint(column("replication") * self.runs), nan=unchecked)
        runs_as_one = np.nan_to_num(column("runs_as_one"))
        side = side_of(column("p_contrast"), column("lift_a"), column("lift_b"))
        is_below_average = column("lift") < 1

        # One number stands for all the facts of an edge, and each number is put into words once.
        facts = (chance, within, runs_found, runs_as_one, side, is_below_average)
        shape = (len(_CHANCE_WORDS), 3, unchecked + 1, self.runs + 1, len(SIDES), 2)
        numbers = np.ravel_multi_index([fact.astype(np.int16) for fact in facts], shape)
        occurs = np.bincount(numbers) > 0
        distinct = []
        for places in np.transpose(np.unravel_index(np.flatnonzero(occurs), shape)).tolist():
            outcome, inside, found, as_one, stronger, is_below = places
            one = Facts(
                chance=get_args(Outcome)[outcome],
                within=get_args(Within)[inside],
                runs_found=None if found == unchecked else found,
                runs_as_one=as_one,
                side=SIDES[stronger],
                is_below_average=bool(is_below),
            )
            distinct.append(self._verdict(one))
        return Verdicts(distinct, (np.cumsum(occurs, dtype=np.int32) - 1)[numbers])

    def about_topics(self, side: int) -> str:
        """Whether a topic differs. `side` is its place in SIDES."""
        more_in = (f"more in {title}" for title in self.sides)
        return ("could not be checked", NO_DIFFERENCE, *more_in)[side]

    def _verdict(self, facts: Facts) -> Verdict:
        words = _CHANCE_WORDS[facts.chance]
        plain = f"may merely belong to {self.common_ground}" if facts.chance == "works" else words
        answers = {"chance": plain}
        doubts = [] if facts.chance == "more" else [plain]
        standing = plain
        if self.within and facts.is_tested:
            answers["within"], words = self._about_within(facts)
            if facts.chance != "works" or facts.within == "yes":
                standing = words
            if facts.within != "yes":
                doubts.append(answers["within"])
        if self.runs and facts.is_tested:
            answers["runs"], in_general = self._about_runs(facts)
            if (facts.runs_found or 0) < STABLE * self.runs:
                doubts.append("not confirmed by the other runs")
            if facts.beats_chance:
                words += f"; {answers['runs']}"
                standing += f"; {in_general}"
        look = _look_of(facts, has_doubts=bool(doubts))
        belief, reason = self._belief(facts, has_doubts=bool(doubts))
        if self.sides and facts.chance != "loop":
            answers["sides"] = self._about_sides(facts.side)
            if facts.side == "first" or facts.side == "second":
                look = facts.side
                words = f"{answers['sides']}; in both together, {words}"
        return Verdict(
            facts=facts,
            look=look,
            words=words,
            plain=words.replace(_CHANCE_WORDS["works"], plain),
            answers=answers,
            standing=standing,
            doubts=tuple(doubts),
            belief=belief,
            reason=reason,
            remarks=self._remarks(facts),
        )

    def _belief(self, facts: Facts, has_doubts: bool) -> tuple[str, str]:
        """Answer "can I believe this?" in a few words, and then in a sentence."""
        say = self.nouns.say
        meet = say(
            "These topics turn up in the same documents more often than chance would have it"
        )
        if facts.side == "first" or facts.side == "second":
            stronger, weaker = self.sides if facts.side == "first" else reversed(self.sides)
            reason = f"{meet} in {stronger}, and more closely there than in {weaker}."
            return f"Stronger in {stronger}", reason
        if facts.chance == "negative":
            return "Not tested", say("These topics keep apart, and the test is only of meeting.")
        if facts.chance == "loop":
            return "Not tested", say("This line joins a topic to itself.")
        if facts.chance == "untested":
            why = self.untested or say("these documents hardly have one of the two topics")
            return "Not tested", f"Nothing here says whether this is chance: {why}."
        if facts.chance != "more" and facts.within == "yes":
            return (
                "Established only in part",
                f"{meet} within the same {self.within}, but not overall.",
            )
        if facts.chance == "chance":
            return "Not established", say("Unrelated topics could meet this often by chance.")
        if facts.chance == "works":
            return "Not established", say(
                "These topics do meet, but that may be only because they belong to {ground}.",
                ground=self.common_ground,
            )
        sentences = [f"{meet}."]
        if self.within:
            outcome = {"yes": "holds", "no": "does not hold", "unchecked": "could not be checked"}
            sentences.append(f"That {outcome[facts.within]} within the same {self.within}.")
        if self.runs and facts.runs_found is None:
            sentences.append(say("No other training run has them as two topics, to confirm it."))
        elif self.runs:
            runs = counted(self.runs, "other training run")
            sentences.append(f"It was found again in {facts.runs_found or 'none'} of {runs}.")
        return "Established only in part" if has_doubts else "More than chance", " ".join(sentences)

    def _about_within(self, facts: Facts) -> tuple[str, str]:
        """The answer to that question, and the words for it and the chance test together."""
        where = f"within the same {self.within}"
        overall = _CHANCE_WORDS[facts.chance]
        if facts.within == "yes":
            answer = f"more than chance {where}"
            together = f"{overall}, also {where}"
            return answer, together if facts.chance == "more" else f"more than chance only {where}"
        if facts.within == "no":
            answer = f"could be chance {where}"
            together = f"{overall}, but not {where}"
        else:
            answer = f"could not be checked {where}"
            together = f"{overall}; not checked {where}"
        return answer, together if facts.chance == "more" else overall

    def _about_runs(self, facts: Facts) -> tuple[str, str]:
        """The answer to that question with its count of runs, and in words that fit many pairs."""
        runs = counted(self.runs, "other run")
        if facts.runs_found is None:
            answer = in_general = "could not be checked in other runs"
        elif facts.runs_found == 0:
            answer = in_general = "not found again in other runs"
        elif facts.runs_found < STABLE * self.runs:
            answer = f"found again in only {facts.runs_found} of {runs}"
            in_general = f"found again in under half of {runs}"
        else:
            answer = f"found again in {facts.runs_found} of {runs}"
            in_general = answer if self.runs == 1 else f"found again in at least half of {runs}"
        if facts.runs_as_one:
            answer += f"; a single topic in {facts.runs_as_one}, so perhaps one theme"
        return answer, in_general

    def _about_sides(self, side: Side) -> str:
        if side == "unchecked":
            return "could not be checked"
        if side == "same":
            return NO_DIFFERENCE
        return f"stronger in {self.sides[0] if side == 'first' else self.sides[1]}"

    def _remarks(self, facts: Facts) -> tuple[str, ...]:
        remarks = []
        if facts.chance == "more" and facts.is_below_average:
            remarks.append(
                self.nouns.fit(
                    "The two topics mostly occur apart, and so meet less than the average pair. "
                    "But in the parts of the corpus where both occur, they do go together."
                )
            )
        if facts.runs_as_one and facts.is_tested:
            remarks.append(
                f"In {facts.runs_as_one} of {counted(self.runs, 'other training run')} the two "
                "are a single topic, so they may be one theme that this run cut in two."
            )
        return tuple(remarks)


def _look_of(facts: Facts, has_doubts: bool) -> Look:
    """Only a pair that was tested, and passed every check, is drawn solid."""
    if facts.chance == "negative":
        return "negative"
    if not facts.is_tested:
        return "untested"
    if not has_doubts:
        return "strong"
    return "some" if facts.beats_chance else "faint"


@dataclass(frozen=True)
class Meaning:
    """What one look stands for in a legend."""

    count: int
    text: str


def meanings(verdicts: Sequence[Verdict]) -> dict[Look, Meaning]:
    """For each look that these verdicts have, the surest first, how many have it and why."""
    by_look = {}
    for look in reversed(get_args(Look)):
        alike = [verdict for verdict in verdicts if verdict.look == look]
        if not alike:
            continue
        if alike[0].differs:
            text = alike[0].answers["sides"]
        else:
            standings = sorted({verdict.standing for verdict in alike})
            text = ", or ".join(standings)
            if look == "some" and len(standings) > 1:
                doubts = sorted({doubt for verdict in alike for doubt in verdict.doubts})
                text = f"passed some checks, but not all ({', or '.join(doubts)})"
        by_look[look] = Meaning(len(alike), text)
    return by_look


def side_of(p: Floats, first: Floats, second: Floats) -> Ints:
    """The place in SIDES of each topic or pair, from its p and its figure on each side."""
    differs = p <= LEVEL
    return _first_that_holds(
        SIDES, same=p > LEVEL, first=differs & (first > second), second=differs
    )


def _first_that_holds(answers: Sequence[str], **holds: Mask | bool) -> Ints:
    """For each edge, the place in `answers` of the first keyword that holds, or else 0."""
    return np.select(list(holds.values()), [answers.index(name) for name in holds])

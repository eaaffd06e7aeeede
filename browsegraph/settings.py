"""The options that shape a graph and its map, checked against each other."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from browsegraph import __version__
from browsegraph.core.errors import UsageError, check_range, refuse_if
from browsegraph.core.nouns import Nouns
from browsegraph.core.options import File, Flags, option
from browsegraph.core.shell import for_bash
from browsegraph.core.text import counted, one_line
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.options import EvidenceOptions, MatchOptions
from browsegraph.measures.registry import Measure, MeasureOptions
from browsegraph.metadata.texts import PassageOptions
from browsegraph.pruning import PruneOptions

POINTS_IN = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0}
MOST_LENIENT_LEVEL = 0.1
NARROWEST_MM, WIDEST_MM = 50, 2_000
LEAST_DPI, MOST_DPI, MOST_PIXELS = 30, 2_400, 100_000_000


@dataclass(frozen=True)
class MapOptions:
    section = "pictures"
    communities: Literal["louvain", "mcl", "none"] | None = option(
        "How to find clusters.  [default: louvain]"
    )
    resolution: float | None = option("Louvain: higher gives more clusters.  [default: 1]", "R")
    inflation: float | None = option(
        "MCL: higher gives more clusters.  [default: 2]", "I", section="rare"
    )
    positions: bool = option("Do not lay the graph out.", default=True)
    positions_from: File | None = option(
        "Take the positions from this GraphML or GEXF file.", "FILE"
    )
    documents: bool = option(
        "Keep the names of documents and works out of a page or report.",
        default=True,
        section="passages",
    )

    def __post_init__(self) -> None:
        check_range("--resolution", self.resolution, 0.001)
        check_range("--inflation", self.inflation, 1.01)
        if self.resolution and self.communities not in (None, "louvain"):
            raise UsageError("--resolution applies to --communities louvain.")
        if self.inflation and self.communities != "mcl":
            raise UsageError("--inflation applies to --communities mcl.")
        if self.positions_from is not None and not self.positions:
            raise UsageError("Give --positions-from or --no-positions, not both.")

    @property
    def asks_for_communities(self) -> bool:
        return bool(self.communities in ("louvain", "mcl") or self.resolution)


@dataclass(frozen=True)
class PictureOptions:
    section = "pictures"
    title: str | None = option("A title for the figure, the page or the report.", "TEXT")
    width: str | None = option(
        "Draw the figure for this printed width: 85mm, 12cm or 6.5in.", "LENGTH"
    )
    dpi: int | None = option("Dots per inch of a PNG.", "N")
    greyscale: bool = option("Draw the figure without colour.", default=False)
    legend: bool = option("Draw the figure without its legend.", default=True)

    def __post_init__(self) -> None:
        refuse_if(
            self.dpi is not None and not LEAST_DPI <= self.dpi <= MOST_DPI,
            f"--dpi must be from {LEAST_DPI} to {MOST_DPI:,}, not {self.dpi}. "
            "Journals ask for 300 to 1,200.",
        )
        if self.points is not None:
            millimetres = round(self.points / POINTS_IN["mm"], 6)
            refuse_if(
                millimetres < NARROWEST_MM,
                f"--width {self.width} is too narrow for legible text. Give at least "
                f"{NARROWEST_MM}mm; a journal's column is about 85mm.",
            )
            refuse_if(millimetres > WIDEST_MM, f"--width can be at most {WIDEST_MM}mm.")

    @property
    def points(self) -> float | None:
        """The width in points, which are 72 to the inch."""
        if self.width is None:
            return None
        text = str(self.width).strip()
        found = re.fullmatch(r"([0-9]*[.,]?[0-9]+)\s*(mm|cm|in)(?:ch|ches)?", text.lower())
        if not found:
            raise UsageError(
                f'--width takes a number and its unit, as in 85mm, 8.5cm or 3.5in, not "{text}".'
            )
        return float(found[1].replace(",", ".")) * POINTS_IN[found[2]]


@dataclass(frozen=True)
class Settings:
    """All the options of one build that its outputs go by."""

    measuring: MeasureOptions
    pruning: PruneOptions
    styling: MapOptions
    evidence: EvidenceOptions
    picture: PictureOptions
    passages: PassageOptions
    curating: CurateOptions
    matching: MatchOptions
    against: bool  # whether there are other runs
    flags: Flags = field(default_factory=dict)  # the keywords that were given and shape the result
    # Only the input can tell the last two, so they are filled in once it has been read.
    sides: tuple[str, ...] = ()  # the titles of the groups, if --contrast compares just two
    nouns: Nouns = field(default_factory=Nouns)

    def __post_init__(self) -> None:
        self.pruning.check(self.measuring, within=bool(self.evidence.within))
        self.evidence.check(self.measuring)
        if self.asks_for_test and self.noun == "document":
            raise UsageError(f"--significance and --max-q cannot apply: {self.why_untested}.")
        refuse_if(
            self.noun == "document" and (self.against or "drop" in self.flags),
            "--against and --drop are about topics, so they cannot apply to --nodes documents.",
        )
        if not self.against and {"match", "min_replication"} & self.flags.keys():
            raise UsageError("--match and --min-replication need another run: add --against RUN.")
        refuse_if(
            not self.styling.documents and {"texts", "show", "link"} & self.flags.keys(),
            "--no-documents leaves the documents out, so --texts, --show and --link cannot apply.",
        )
        refuse_if(
            self.noun == "document" and "keys" in self.flags and not self.styling.documents,
            "With --nodes documents, --keys names only the topics that a page lists. The nodes "
            "take --labels.",
        )

    @property
    def asks_for_test(self) -> bool:
        """Whether the edge list, too, is to say what could be chance."""
        return self.evidence.significance or self.pruning.max_q is not None

    @property
    def why_untested(self) -> str:
        """What in these options keeps the edges from being tested against chance, if anything."""
        if self.noun == "document":
            return "the test is of pairs of topics, and these nodes are documents"
        if not (self.measure.tested or self.asks_for_test or self.against):
            return f"{self.measuring.measure} is tested only with --significance"
        return ""

    @property
    def level(self) -> float:
        """The largest q that passes. A very lenient --max-q keeps edges, and vouches for none."""
        max_q = self.pruning.max_q
        return max_q if max_q and max_q <= MOST_LENIENT_LEVEL else LEVEL

    @property
    def measure(self) -> Measure:
        return self.measuring.kind

    @property
    def provenance(self) -> str:
        """The version and the options, for the files that have a place for them."""
        return " ".join(["browsegraph", __version__, "build", *map(for_bash, self.flag_words)])

    @property
    def flag_words(self) -> list[str]:
        return [word for words in self.flags.values() for word in words]

    @property
    def noun(self) -> str:
        """What a node is."""
        return self.measuring.nodes.removesuffix("s")

    def say(self, template: str, **values: object) -> str:
        """Fill in a sentence about a map of topics, with the nouns that are true of this one."""
        return self.nouns.for_nodes(self.noun).say(template, **values)

    def counted(self, number: int, noun: str) -> str:
        """As "3 topics", or whatever these topics or documents are."""
        return self.say(counted(number, noun))

    def grouping(self, flag: str) -> str:
        """`year:20` as "year (in spans of 20)"; "" if the flag was not given."""
        given = self.evidence.groupings.get(flag)
        return "" if given is None else one_line(given.description)

    @property
    def map_rule(self) -> PruneOptions:
        """The user's pruning, or the backbone if there is none."""
        return self.pruning if self.pruning.prunes else replace(self.pruning, backbone=True)

    @property
    def ranking(self) -> str:
        """The edge column that sets the lines' widths: lift, unless weight chose the edges."""
        rule = self.map_rule
        by_weight = rule.has_node_rule or rule.min_weight is not None
        by_lift = self.measure.has_lift and (rule.backbone or not by_weight)
        return rule.rank_by or ("lift" if by_lift else "weight")

"""The options that weigh the evidence for an edge: groups of documents, and resampling."""

import csv
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Ints
from browsegraph.core.errors import check_range, refuse_if
from browsegraph.core.options import option
from browsegraph.measures.registry import MeasureOptions
from browsegraph.metadata.conditions import RANGE, Grouping
from browsegraph.read.block import Block

Group = str | None  # one of --split-by, or None for the whole corpus
# With --contrast, the graph is of the two sides, and takes its layout from that of all documents.
# No group of the user's has this name, since blank cells make one called "(blank)".
EVERYONE = ""


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions:
    section = "evidence"
    significance: bool = option(
        "Add q and the verdict to the edge list: could an edge be chance?", default=False
    )
    contrast: str | None = option(
        "Find the topics and pairs that differ: party=Whig,Tory or year=..1899,1900..", "COLUMN=A,B"
    )
    split_by: str | None = option(
        "A graph per group of documents: party, or year:20.", "COLUMN[:WIDTH]"
    )
    within: str | None = option(
        "Allow for these groups, such as periods, in lift and in the test.", "COLUMN[:WIDTH]"
    )
    bootstrap: int | None = option("Add 95% intervals and stability from this many resamples.", "N")
    resample_by: str | None = option(
        "The column that names each passage's work, in place of the guess.", "COLUMN"
    )
    seed: int = option("Seed for everything random.", "N", default=0)

    def __post_init__(self) -> None:
        check_range("--bootstrap", self.bootstrap, 2)
        check_range("--seed", self.seed, 0)
        refuse_if(
            self.contrast
            and (len(set(self.sides)) != 2 or len(self.sides) != 2 or "" in self.sides),
            "--contrast takes a column and two different values, as in party=Whig,Democratic, or "
            "two periods, as in year=..1889,1890.. Put double quotes around a value that holds a "
            "comma.",
        )
        refuse_if(
            self.contrast and self.split_by,
            "--contrast compares two groups in one graph, so it cannot go with --split-by.",
        )

    @cached_property
    def sides(self) -> tuple[str, ...]:
        """The two groups of --contrast."""
        values = (self.contrast or "").partition("=")[2]
        return tuple(value.strip() for value in next(csv.reader([values], skipinitialspace=True)))

    def groups(self, block: Block) -> dict[Group, Ints]:
        """The rows of each graph that is made, if it has any here."""
        everyone = np.arange(len(block))
        found: dict[Group, Ints] = {None: everyone}
        if self.contrast:
            rows = self.rows("--contrast", block)
            sides = [rows.get(side, everyone[:0]) for side in self.sides]
            found = {None: np.sort(np.concatenate(sides)), EVERYONE: everyone}
        found.update(self.rows("--split-by", block).items())
        return {group: rows for group, rows in found.items() if len(rows)}

    @property
    def grouping_flags(self) -> tuple[tuple[str, str], ...]:
        contrast = (self.contrast or "").partition("=")[0].strip()
        if any(map(RANGE.fullmatch, self.sides)):
            contrast += f"={','.join(self.sides)}"
        flags = {
            "--split-by": self.split_by,
            "--within": self.within,
            "--resample-by": self.resample_by,
            "--contrast": contrast,
        }
        return tuple((flag, text) for flag, text in flags.items() if text)

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        return {flag: Grouping.parse(text, flag) for flag, text in self.grouping_flags}

    def rows(self, flag: str, block: Block) -> dict[str, Ints]:
        if flag not in self.groupings or not len(block):
            return {}
        grouping = self.groupings[flag].among(block.columns)
        rows = grouping.rows(block.columns[grouping.column])
        refuse_if(
            flag == "--split-by" and len(rows) == len(block) >= 500,
            f"--split-by {self.split_by} would make a group of each document. Name a column that "
            "documents share, or a span, as in year:20.",
        )
        return rows

    def check(self, measuring: MeasureOptions) -> None:
        name = measuring.measure
        refuse_if(
            measuring.nodes == "documents" and (self.groupings or self.bootstrap),
            "--split-by, --within, --contrast and --bootstrap group the documents, so they cannot "
            "apply to --nodes documents.",
        )
        refuse_if(
            self.within and not measuring.kind.has_lift, f"--within needs lift, which {name} lacks."
        )
        refuse_if(
            self.contrast and not measuring.kind.has_lift,
            f"--contrast needs lift, which {name} lacks.",
        )
        refuse_if(
            self.bootstrap and not measuring.kind.resamples,
            f"--bootstrap cannot apply to {name}, whose sums cannot be resampled.",
        )


@dataclass(frozen=True, kw_only=True)
class MatchOptions:
    section = "evidence"
    match: float = option("How alike two runs' topics must be to count as one.", "T", default=0.7)

    def __post_init__(self) -> None:
        refuse_if(
            not 0 < self.match <= 1, f"--match must be above 0 and at most 1, not {self.match}."
        )

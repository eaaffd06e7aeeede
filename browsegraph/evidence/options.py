"""The options that weigh the evidence for an edge: groups of documents, and resampling."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Ints, Mask
from browsegraph.core.errors import InputError, check_range, refuse_if
from browsegraph.core.options import option
from browsegraph.core.shell import for_bash
from browsegraph.measures.registry import MeasureOptions
from browsegraph.metadata.conditions import BLANK_GROUP, RANGE, Grouping, is_on_a_scale
from browsegraph.read.block import Block

Group = str | None  # one of --split-by, or None for the whole corpus
# With --contrast, the graph is of the compared groups, and is laid out as that of all documents.
# No group of the user's has this name, since blank cells make one called "(blank)".
EVERYONE = ""
MOST_GROUPS = 60  # that --contrast compares


def too_many_groups(grouping: Grouping, labels: Sequence[str]) -> InputError:
    if grouping.is_binned:
        way_out = (
            f"Give a larger width, or leave it out as in --contrast {for_bash(grouping.column)}"
        )
    else:
        example = for_bash(f"{grouping.column}={','.join(labels[:3])}")
        way_out = f"List those that you want, as in --contrast {example}"
    return InputError(
        f"--contrast compares at most {MOST_GROUPS} groups, and {grouping.description} has more. "
        f"{way_out}, or keep fewer documents with --where."
    )


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions:
    section = "evidence"
    significance: bool = option(
        "Add q and the verdict to the edge list: could an edge be chance?", default=False
    )
    contrast: str | None = option(
        "Compare groups: blog, year:20, party=Whig,Tory or year=..1899,1900..", "COLUMN[=A,B]"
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
        sides = self.sides
        is_a_list = len(set(sides)) == len(sides) >= 2 and "" not in sides
        refuse_if(
            "=" in (self.contrast or "") and not is_a_list,
            "--contrast takes a column by itself, or with two different values or more, as in "
            "party=Whig,Democratic or year=..1889,1890.. Put double quotes around a value that "
            "holds a comma.",
        )
        refuse_if(len(sides) > MOST_GROUPS, f"--contrast takes at most {MOST_GROUPS} groups.")
        refuse_if(
            self.contrast and self.split_by,
            "--contrast compares groups in one graph, so it cannot go with --split-by.",
        )

    @cached_property
    def sides(self) -> tuple[str, ...]:
        """The groups that --contrast lists. With none, it compares all that its column has."""
        values = (self.contrast or "").partition("=")[2]
        return tuple(value.strip() for value in next(csv.reader([values], skipinitialspace=True)))

    def groups(self, block: Block) -> dict[Group, Ints]:
        """The rows of each graph that is made, if it has any in this block."""
        everyone = np.arange(len(block))
        groups: dict[Group, Ints] = {None: everyone}
        if self.contrast:
            groups = {None: everyone[self._is_compared(block)], EVERYONE: everyone}
        groups.update(self.rows("--split-by", block).items())
        return {group: rows for group, rows in groups.items() if len(rows)}

    def _is_compared(self, block: Block) -> Mask:
        """Which rows are in one of the groups of --contrast."""
        grouping = self.groupings["--contrast"].among(block.columns)
        labels = grouping.labels(block.columns[grouping.column])
        wanted = set(self.sides)
        if not wanted:
            wanted = set(labels) - {BLANK_GROUP}
            gets_periods = not grouping.is_binned and is_on_a_scale(list(wanted))
            if len(wanted) > MOST_GROUPS and not gets_periods:  # now, and not after a long read
                raise too_many_groups(grouping, sorted(wanted))
        return np.fromiter(map(wanted.__contains__, labels), bool, len(labels))

    @property
    def grouping_flags(self) -> tuple[tuple[str, str], ...]:
        """Each flag that groups the documents, with the text that says how."""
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
        """A block's rows in each of the groups that this flag makes."""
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

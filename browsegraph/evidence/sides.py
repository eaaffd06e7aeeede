"""The groups that --contrast compares, and the one that each document is in."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.errors import InputError, notice
from browsegraph.core.text import counted, listed, one_line, shown, suggestion
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.options import MOST_GROUPS, EvidenceOptions, too_many_groups
from browsegraph.metadata.conditions import BLANK_GROUP, Grouping, in_group_order, is_on_a_scale
from browsegraph.metadata.values import Meaning, clues_in, date_readings, month_of

USUAL_PERIODS = 12
FEW_VALUES = 24  # with no more dates or numbers than this, each is a group of its own
_YEARS_IN = {"day": 1 / 365, "week": 7 / 365, "month": 1 / 12, "quarter": 1 / 4}


@dataclass(frozen=True, eq=False)
class Sides:
    grouping: Grouping  # with the width that was chosen, if the user gave none
    labels: list[str]
    group_of: Ints  # for each row of the copy, its group's place in `labels`, or -1 for none

    @property
    def titles(self) -> list[str]:
        """The groups as a reader sees them, such as 1900-1919."""
        return [one_line(self.grouping.title(label)) for label in self.labels]

    @property
    def are_two(self) -> bool:
        return len(self.labels) == 2

    @property
    def times(self) -> Floats | None:
        """Where each group stands on an axis, if the groups have an order."""
        if self.grouping.ranges:
            return np.arange(len(self.labels), dtype=float)
        spans = [self.grouping.span(label) for label in self.labels]
        if all(spans):
            return np.array([span[0] for span in spans if span])
        months = [month_of(label) for label in self.labels]
        return np.array(months, float) if all(months) else None


def sides_of(copy: Copy, evidence: EvidenceOptions) -> Sides:
    grouping = evidence.groupings["--contrast"].among(copy.columns)
    groups = copy.groups(grouping)
    if evidence.sides:
        _check_listed(evidence.sides, grouping, groups)
        labels = list(evidence.sides)
        if len(labels) > 2 and not grouping.ranges and all(map(grouping.span, labels)):
            labels = in_group_order(labels)
    else:
        if not grouping.is_binned:
            grouping, groups = _in_periods(grouping, groups)
        labels = in_group_order([label for label in groups.labels if label != BLANK_GROUP])
        _check_count(labels, grouping)
        if blank := int(groups.is_blank.sum()):
            column = one_line(grouping.column)
            notice(f"Left out {counted(blank, 'document')} with no {column}.", shared=True)
    place = {label: number for number, label in enumerate(labels)}
    place_of_label = np.array([place.get(label, -1) for label in groups.labels], np.int8)
    return Sides(grouping, labels, place_of_label[groups.codes])


def _check_listed(wanted: Sequence[str], grouping: Grouping, groups: Groups) -> None:
    for side in wanted:
        if side in groups.labels:
            continue
        hint = suggestion(side, groups.labels[:1000])
        if re.search("[0-9]", side):
            hint = (
                f"Write periods as {grouping.column}=1839..1889,1890..1937, or leave an end open."
            )
        raise InputError(
            f"--contrast: there is no document whose {grouping.column} is {shown(side)}, or only "
            f"such as are empty or have weight 0. {hint}"
        )


def _check_count(labels: Sequence[str], grouping: Grouping) -> None:
    if len(labels) > MOST_GROUPS:
        raise too_many_groups(grouping, labels)
    if len(labels) < 2:
        has = f"only one, {listed(labels)}" if labels else "none"
        way_out = "Give a smaller width" if grouping.is_binned else "Choose another column"
        raise InputError(
            f"--contrast compares groups, and {grouping.description} has {has}. {way_out}."
        )


# --- Periods, where the user gave no width.


def _in_periods(grouping: Grouping, groups: Groups) -> tuple[Grouping, Groups]:
    """Gather dates, or numbers with many values, into about a dozen round periods."""
    values = [label for label in groups.labels if label != BLANK_GROUP]
    if not is_on_a_scale(values):
        return grouping, groups
    meaning = Meaning(grouping.column, clues_in(values), in_years=True)
    cells = meaning.all_read(["" if label == BLANK_GROUP else label for label in groups.labels])
    if len(values) > FEW_VALUES:
        grouping = _round_periods(grouping.column, [cell for cell in cells if cell])
    periods = grouping.labels(cells)
    labels = list(dict.fromkeys(periods))
    code_of = {label: code for code, label in enumerate(labels)}
    return grouping, Groups(np.array([code_of[label] for label in periods])[groups.codes], labels)


def _round_periods(column: str, cells: list[str]) -> Grouping:
    """The width, or the unit of time, that comes nearest to the usual number of periods."""
    starts = [span[0] for span in map(Grouping(column).span, cells) if span]
    ideal = max(max(starts) - min(starts), 1e-300) / USUAL_PERIODS
    power = math.floor(math.log10(ideal))
    widths = [Decimal(step).scaleb(power) for step in (1, 2, 5, 10)]
    dates = [readings[0] for readings in map(date_readings, cells) if readings]
    has_months = any(len(date) > 1 for date in dates)
    if has_months or all(start.is_integer() for start in starts):
        widths = [max(width, Decimal(1)) for width in widths]
    choices = {Grouping(column, width): float(width) for width in widths}
    if has_months:
        parts = min(map(len, dates))  # no period may be finer than the roughest date
        units = {1: [], 2: ["month", "quarter"], 3: list(_YEARS_IN)}[parts]
        choices |= {Grouping(column, unit=unit): _YEARS_IN[unit] for unit in units}
    return min(choices, key=lambda choice: abs(math.log(choices[choice] / ideal)))

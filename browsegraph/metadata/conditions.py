"""What can be asked of metadata: the conditions of --where, and groups of documents."""

import calendar
import csv
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from browsegraph.core.arrays import Ints, Mask
from browsegraph.core.errors import InputError, UsageError, refuse_if
from browsegraph.core.options import File, Shaped, option
from browsegraph.core.text import shown
from browsegraph.metadata.side_files import check_side
from browsegraph.metadata.values import (
    Meaning,
    canonical,
    date_in,
    date_readings,
    iso_date,
    month_of,
    number_in_cell,
    per_cell,
    settled_dates,
)
from browsegraph.read.text import to_number

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_CONDITION = re.compile(r"(.+?)\s*(==|!=|>=|<=|=|>|<)\s*(?![<>=])(.*)", re.S)
_ANY_OF = re.compile(r"(.+?)\s+(not in|in)\s+(.+)", re.I)
_YEAR_OR_DAY = re.compile("(1[0-9]|2[01])[0-9]{2}((0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])?)?")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2}(?:[T ].*)?)?")


def _unquoted(value: str) -> str:
    return re.sub(r"""(?s)\A(['"])(.*)\1\Z""", r"\2", value.strip())


@dataclass(frozen=True)
class Condition:
    column: str
    comparison: str
    values: tuple[str, ...]  # one, except with "in"

    @staticmethod
    def parse(text: str) -> "Condition":
        match = _CONDITION.fullmatch(text.strip())
        if match and match[1][-1] not in "<>=!":
            return Condition(match[1], match[2], (_unquoted(match[3]),))
        if not match and (match := _ANY_OF.fullmatch(text.strip())):
            listed = match[3][1:-1] if match[3][0] + match[3][-1] in ("()", "[]") else match[3]
            values = next(csv.reader([listed], skipinitialspace=True), [""])
            return Condition(match[1], match[2].lower(), tuple(map(_unquoted, values)))
        raise UsageError(
            f'--where {text!r} is not a condition. Write it like party=Whig, "year>=1900" or '
            '"party in Whig,Tory", in double quotes so that the shell leaves it alone.'
        )

    def __str__(self) -> str:
        sign = f" {self.comparison} " if self.comparison.endswith("in") else self.comparison
        return f"{self.column}{sign}{','.join(self.values)}"

    @property
    def orders(self) -> bool:
        return self.comparison in _ORDERS

    @property
    def description(self) -> str:
        words = {">=": "at least ", "<=": "at most ", ">": "over ", "<": "under "}
        sign = words.get(self.comparison, "not " if self._excludes else "")
        return f"{self.column} is {sign}{' or '.join(value or 'blank' for value in self.values)}"

    @property
    def _excludes(self) -> bool:
        return self.comparison in ("!=", "not in")

    @property
    def is_of_years(self) -> bool:
        return all(map(_YEAR_OR_DAY.fullmatch, self.values))

    def holds(self, cells: list[str], meaning: Meaning) -> tuple[Mask, set[str]]:
        """Say for which cells the condition holds, and which of its values some cell equals."""
        settled = meaning.all_read(cells, counts=self.orders)
        if (self.orders or "" in self.values) and not meaning.gaps.isdisjoint(cells):
            settled = ["" if cell in meaning.gaps else cell for cell in settled]
        if self.orders:
            (value,) = self.values  # 1.200 is read as the column's cells are, but 3/4/1900 is not
            is_doubtful_date = len(date_readings(value)) > 1
            bound = self if is_doubtful_date else replace(self, values=(meaning.read(value),))
            return np.array(per_cell(settled, bound.in_order), dtype=bool), set()
        spelled = {_spelt(value): value for value in self.values}
        days = [value for value in self.values if date_readings(value)]
        equal = {}
        for cell, plain in dict(zip(cells, settled, strict=True)).items():
            same = spelled.get(_spelt(cell), spelled.get(_spelt(plain)))
            if same is None and days and not plain.isdecimal():
                same = next((day for day in days if self._falls_in(plain, day)), None)
            if same is not None:
                equal[cell] = same
        found = np.fromiter(map(equal.__contains__, cells), bool, len(cells))
        return found != self._excludes, set(equal.values())

    def _falls_in(self, cell: str, value: str) -> bool:
        """1787-10-27 is in 1787 and in October 1787. A time, or a doubtful value, is only text."""
        wanted, *other = date_readings(value)
        if other or ":" in value:
            return False
        return date_in(cell, len(wanted), self.column) == wanted

    def in_order(self, cell: str, flag: str = "--where") -> bool:
        """Whether the cell lies on the right side of the value, as a number, a date or a word."""
        compare = _ORDERS[self.comparison]
        column = self.column
        (value,) = self.values
        wanted, number = (number_in_cell(text, column) for text in (value, cell))
        if number is not None and math.isnan(number):
            return False
        if wanted is not None and number is not None:
            return compare(number, wanted)
        if _ISO_DATE.fullmatch(value) and _ISO_DATE.fullmatch(cell):  # as text, with any time
            return compare(cell.replace("T", " ")[: len(value)], value.replace("T", " "))
        if (limit := date_in(value, 3, column)) and (day := date_in(cell, len(limit), column)):
            if len(day) == len(limit) or day != limit[: len(day)]:
                return compare(day, limit)
        elif (limiting_month := month_of(value)) and (month := month_of(cell)):
            return compare(month, limiting_month)
        elif number is None and not re.search("[0-9]", value):
            return compare(cell, value)
        raise InputError(
            f"{flag} {self}: cannot order {shown(value)} against {shown(cell)} in column "
            f"{shown(column)}. Both must be numbers, dates such as 1900-12-31, or words."
        )


def _spelt(text: str) -> str:
    """A Mac may store ü as u and its dots."""
    return canonical(unicodedata.normalize("NFC", text))


@dataclass(frozen=True, eq=False)
class Picked:
    """The caller's True or False for each document, in the matrix's order."""

    mask: Mask
    names: list[str] | None  # the index of a Series
    description = "documents chosen by the caller"

    @staticmethod
    def of(given: Any) -> "Picked":
        mask = np.asarray(given)
        if mask.dtype != bool or mask.ndim != 1:
            raise UsageError(
                'where takes conditions such as "year>=1900", or True or False for each document, '
                "with no gaps."
            )
        named = hasattr(given, "iloc") and given.index.inferred_type == "string"
        return Picked(mask, list(given.index) if named else None)

    def __str__(self) -> str:
        return "(a mask)"

    def holds(self, positions: Ints, names: Sequence[str] | None) -> Mask:
        """A mask that is too short is refused once the documents have been counted."""
        if self.names and names:
            expected = [self.names[at] for at in positions.tolist() if at < len(self.names)]
            if expected != list(names[: len(expected)]) and not set(names).isdisjoint(self.names):
                raise InputError(
                    "The Series given as where lists the documents in another order than the "
                    "matrix does. Line it up with .reindex(names)."
                )
        return np.append(self.mask, False)[np.minimum(positions, len(self.mask))]


BLANK_GROUP = "(blank)"
# Each unit of time, with how many of a date's year, month and day it needs.
_PARTS = {"year": 1, "quarter": 2, "month": 2, "week": 3, "day": 3}
_QUARTER = re.compile("([0-9]{4})-Q([1-4])")


@dataclass(frozen=True)
class Grouping:
    """COLUMN; COLUMN:WIDTH, to bin numbers or the years of dates; or COLUMN:month and its kin."""

    column: str
    width: Decimal | None = None
    unit: str | None = None
    whole_name: str = ""  # with a unit: the text as typed, which may be a column's own name

    ranges: tuple[str, ...] = ()  # the groups of --contrast, as in 1839..1889

    @staticmethod
    def parse(text: str, flag: str) -> "Grouping":
        if flag == "--contrast" and "=" in text:
            column, _, sides = text.partition("=")
            refuse_if(
                Grouping.parse(column, flag).is_binned,
                "--contrast takes ranges or a width, not both.",
            )
            return Grouping(column, ranges=tuple(sides.split(",")))
        column, colon, width = text.rpartition(":")
        if colon and (unit := width.strip().lower().removesuffix("s")) in _PARTS:
            return Grouping(column, unit=unit, whole_name=text)
        number = to_number(width)
        if not colon or number is None:
            return Grouping(text)
        if not 0 < number < math.inf:
            raise UsageError(f"{flag} {text}: the width after the colon must be above 0.")
        return Grouping(column, Decimal(repr(number)))

    def among(self, columns: Container[str]) -> "Grouping":
        """A column that is itself called edm:year is not the years of a column edm."""
        return Grouping(self.whole_name) if self.unit and self.whole_name in columns else self

    @property
    def is_binned(self) -> bool:
        return bool(self.width or self.unit or self.ranges)

    @property
    def is_of_years(self) -> bool:
        """Of 17871027, a width of 10000 is a number's way to its year."""
        if ends := tuple(end for side in self.ranges for end in ends_of(side) if end):
            return Condition(self.column, "=", ends).is_of_years
        return bool(self.unit or (self.width and self.width <= 100))

    @property
    def description(self) -> str:
        """For a caption: "party", "year (in spans of 20)", "month" or "month of filed"."""
        if self.width:
            return f"{self.column} (in spans of {self.width.normalize():f})"
        if self.unit and self.column.lower() in ("date", self.unit):
            return self.unit
        return f"{self.unit} of {self.column}" if self.unit else self.column

    def title(self, group: str) -> str:
        """The text to show for a group: 1700 of year:100 is "1700-1799"."""
        if self.ranges and ".." in group:
            first, last = ends_of(group)
            between = "-" if (first + last).isdecimal() else " to "
            if first and last:
                return f"{first}{between}{last}"
            if self.is_of_years:
                return f"{last} or earlier" if last else f"{first} or later"
            return f"up to {last}" if last else f"from {first}"
        if self.unit == "week" and group != BLANK_GROUP:
            return f"week of {group}"
        if self.unit == "month" and group != BLANK_GROUP:
            year, _, month = group.rpartition("-")
            return f"{calendar.month_name[int(month)]} {year}"
        if self.width in (None, 1) or self.span(group) is None:
            return group
        end = Decimal(group) + (self.width or 0)
        if (self.width or 0) % 1:
            return f"{group} to under {end.normalize():f}"
        return f"{group}{' to ' if group.startswith('-') else '-'}{(end - 1).normalize():f}"

    def span(self, group: str) -> tuple[float, float] | None:
        """Where a group starts and where the next would, in years or in the column's unit.

        A fraction that was not binned is a point. None for a group that is no number or date.
        """
        start = to_number(group)
        if start is not None:
            if not math.isfinite(start):
                return None
            width = self.width or Decimal(start.is_integer())
            return start, float(Decimal(repr(start)) + width)
        if quarter := _QUARTER.fullmatch(group):
            end = int(quarter[1]) + int(quarter[2]) / 4
            return end - 1 / 4, end
        readings = date_readings(group)
        if len(readings) != 1:
            return None
        year, month, day = (*readings[0], 0, 0)[:3]
        if not month:
            return year, year + 1
        start = year + (month - 1) / 12
        if not day:
            return start, year + month / 12
        days = (date(2000 + month // 12, month % 12 + 1, 1) - date(2000, month, 1)).days
        if self.unit == "week":
            following = Grouping("").span(_monday((year, month, day), later=7))
            assert following is not None
            return start + (day - 1) / days / 12, following[0]
        return start + (day - 1) / days / 12, start + day / days / 12

    def labels(self, cells: Sequence[str]) -> list[str]:
        if self.is_binned:
            return per_cell(cells, partial(_range_of if self.ranges else _bin, self))
        return per_cell(cells, lambda cell: canonical(cell) or BLANK_GROUP)

    def rows(self, cells: Sequence[str]) -> dict[str, Ints]:
        labels = self.labels(cells)
        number = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        codes = np.fromiter(map(number.__getitem__, labels), np.int64, len(labels))
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return dict(zip(number, members, strict=False))


@lru_cache(maxsize=10_000)
def _bin(grouping: Grouping, cell: str) -> str:
    """The group that a cell falls in, named by where it starts."""
    column = grouping.column
    width = grouping.width
    number = number_in_cell(cell, column)
    if number is not None and math.isnan(number):
        return BLANK_GROUP
    if width is None or number is None or math.isinf(number):
        parts = _PARTS[grouping.unit or "year"]
        found = date_in(cell, parts, column)
        if found is None or len(found) < parts:
            finest = ("year", "month", "day")[parts - 1]
            needs = f"dates with a {finest}" if grouping.unit else "numbers or dates"
            raise InputError(
                f"Grouping by {grouping.description} needs {needs}, and {column} holds "
                f"{shown(cell)}. Write it like 1900-12-31, or leave the cell blank."
            )
        if grouping.unit == "quarter":
            return f"{found[0]:04}-Q{(found[1] + 2) // 3}"
        if grouping.unit == "week":
            return _monday(found)
        if width is None:
            return iso_date(found) if parts > 1 else str(found[0])
        number = found[0]
    # In decimal, so that 0.3 falls in the bin 0.3 when the width is 0.1.
    return f"{(math.floor(Decimal(repr(number)) / width) * width).normalize():f}"


def _monday(day: tuple[int, ...], later: int = 0) -> str:
    """The Monday of a date's week, or the day that is so many `later`."""
    year, month, day_of_month = day
    # Counted from the first of the month, since 30 February is in some archives.
    exact = date(max(year, 1), month, 1) + timedelta(day_of_month - 1)
    return (exact + timedelta(later - exact.weekday())).isoformat()


def is_on_a_scale(values: Sequence[str]) -> bool:
    """Whether these are dates or numbers, but for the odd one, which gets an error of its own."""
    sample = values[:: 1 + len(values) // 500]
    on_scale = sum(bool(date_readings(value) or Grouping("").span(value)) for value in sample)
    return on_scale >= 0.9 * len(sample) > 0


RANGE = re.compile(r"(?:[^,]*[0-9])? *\.\. *[^,]*[0-9]|[^,]*[0-9] *\.\.")


def ends_of(side: str) -> tuple[str, str]:
    """Both are included. An open end is empty, and a single value is both."""
    start, dots, end = side.partition("..")
    return start.strip(), (end if dots else start).strip()


@lru_cache(maxsize=10_000)
def _range_of(grouping: Grouping, cell: str) -> str:
    """The one of the grouping's ranges that a cell lies in, or the blank group."""

    def holds(side: str) -> bool:
        limits = zip((">=", "<="), ends_of(side), strict=True)
        return all(
            Condition(grouping.column, sign, (end,)).in_order(cell, "--contrast")
            for sign, end in limits
            if end
        )

    found = list(filter(holds, grouping.ranges))
    refuse_if(
        len(found) > 1,
        f"--contrast: {shown(cell)} lies in both {' and '.join(found)}. A range includes its ends.",
    )
    return found[0] if found else BLANK_GROUP


def in_group_order(groups: Sequence[str]) -> list[str]:
    """Numbers and dates in their order, then the rest by name."""
    months = all(month_of(group) for group in groups if group != BLANK_GROUP)
    plain = settled_dates(groups)

    def key(group: str) -> tuple[float, str]:
        span = Grouping("").span(plain.get(group, group))
        month = month_of(group) if months else None
        return span[0] if span else month or math.inf, group

    return sorted(groups, key=key)


@dataclass(frozen=True, kw_only=True)
class SelectOptions:
    section = "documents"
    metadata: File | Shaped | Mapping[Any, Any] | None = option(
        "A table with a row per document, joined by name, or with a row per work.", "FILE"
    )
    metadata_sheet: str | int | None = option("The sheet that holds the metadata.", "NAME")
    metadata_encoding: str | None = option("The encoding of the metadata.", "NAME")
    metadata_key: str | None = option(
        "The metadata's column of names, or the documents' column that names the work.", "COLUMN"
    )
    metadata_by_row: bool = option("Join the metadata by row order instead.", default=False)
    name_pattern: str | None = option(
        'Take columns from document names: "(?P<year>[0-9]{4})".', "REGEX"
    )
    where: str | Sequence[str] | Sequence[bool] | Shaped | None = option(
        'Keep documents: party=Whig, "year>=1900", "party in Whig,Tory". Several mean "and".',
        "CONDITION",
        default=(),
        repeats=True,
    )
    weight_column: str | None = option("Weight each document by this column (browsing).", "COLUMN")
    weight_by_length: bool = option(
        "Weight each document by its row sum (browsing, on counts).", default=False
    )
    decimal: str | None = None

    def __post_init__(self) -> None:
        check_side("--metadata", self.metadata, self.metadata_sheet, self.metadata_encoding)
        refuse_if(
            self.metadata is None and (self.metadata_key or self.metadata_by_row),
            "--metadata-key and --metadata-by-row need --metadata FILE.",
        )
        refuse_if(
            self.metadata_key and self.metadata_by_row,
            "Give --metadata-key or --metadata-by-row, not both.",
        )
        refuse_if(
            self.weight_column and self.weight_by_length,
            "Give --weight-column or --weight-by-length, not both.",
        )
        refuse_if(
            self.pattern and not self.pattern.groupindex,
            '--name-pattern needs a named group for each column, as in "(?P<year>[0-9]{4})".',
        )
        self.conditions  # noqa: B018  (refuses a malformed condition before anything is read)

    @cached_property
    def conditions(self) -> list[Condition | Picked]:
        given: Any = [self.where] if isinstance(self.where, str) else self.where
        given = given if hasattr(given, "__len__") else list(given)
        if all(isinstance(text, str) for text in given):
            return [Condition.parse(text) for text in given]
        return [Picked.of(given)]

    @property
    def comparisons(self) -> list[Condition]:
        return [condition for condition in self.conditions if isinstance(condition, Condition)]

    @property
    def picked(self) -> Picked | None:
        return next((c for c in self.conditions if isinstance(c, Picked)), None)

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        try:
            return re.compile(self.name_pattern) if self.name_pattern else None
        except re.error as error:
            raise UsageError(f"--name-pattern is not a regular expression: {error}.") from None

    @property
    def by_name(self) -> bool:
        return bool(self.pattern) or (self.metadata is not None and not self.metadata_by_row)

    @property
    def is_weighted(self) -> bool:
        return bool(self.weight_column or self.weight_by_length)

    @property
    def columns(self) -> list[str]:
        weight = [self.weight_column] if self.weight_column else []
        return [condition.column for condition in self.comparisons] + weight

    @property
    def description(self) -> list[str]:
        """The selection in words, for a caption: "year is at least 1900", "weighted by words"."""
        weight = [f"weighted by {self.weight_column or 'length'}"] if self.is_weighted else []
        return [condition.description for condition in self.conditions] + weight

"""What the cells of a metadata column mean: numbers, dates and gaps.

Dates are read as people write them: 1787-10-27, 27.10.1787, 10/27/1787, Oct 27, 1787. Some cells,
such as 03/11/1787 and 1.350, can be read only by the rest of their column: see `Meaning`.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats
from browsegraph.core.errors import InputError, notice, shown
from browsegraph.read.detect.names import plain
from browsegraph.read.text import to_number

Date = tuple[int, ...]  # the year, and then the month and the day as far as they are known

# English, German, French, Spanish, Italian and Dutch, without accents.
_MONTHS = (
    "january januar janner janvier enero gennaio januari",
    "february februar fevrier febrero febbraio februari",
    "march marz mars marzo maart",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august aout agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember decembre diciembre dicembre",
)
_TIME = re.compile(r"(?:T|,? +)[0-9]{1,2}:[0-9]{2}.*")
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|of|the|de)\b|(?<=[0-9])(?:st|nd|rd|th|er)\b"
)
_YEAR_FIRST = re.compile(
    r"([0-9]{4})(?:-([0-9]{1,2})|/([0-9]{2})|([-/.])([0-9]{1,2})\4([0-9]{1,2}))"
)
_YEAR_LAST = re.compile(r"(?:([0-9]{1,2})[-/.] ?)([0-9]{1,2})[-/.] ?([0-9]{4})")


@lru_cache(maxsize=1000)
def month_of(word: str) -> int | None:
    word = unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode()
    found = [
        number
        for number, names in enumerate(_MONTHS, 1)
        if len(word) > 2 and any(name.startswith(word) for name in names.split())
    ]
    return found[0] if len(found) == 1 else None


def _valid(*date: int) -> Date | None:
    while len(date) > 1 and not date[-1]:  # catalogues write 1787-10-00 for an unknown day
        date = date[:-1]
    return (
        date if all(1 <= n <= most for n, most in zip(date[1:], (12, 31), strict=False)) else None
    )


@lru_cache(maxsize=100_000)
def date_readings(text: str) -> tuple[Date, ...]:
    """The date that a text means: none, one, or two if its day and month could be swapped."""
    text = _TIME.sub("", text) if len(text) < 60 else ""
    found: list[Date | None] = []
    if match := re.fullmatch(r"([0-9]{1,4})(?:[.,]0+)?", text):
        found = [(int(match[1]),)]
    elif match := re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:\.0)?", text):
        found = [_valid(*map(int, match.groups()))]
    elif match := _YEAR_FIRST.fullmatch(text):
        found = [_valid(*map(int, re.findall("[0-9]+", text)))]
    elif match := _YEAR_LAST.fullmatch(text):
        one, other, year = map(int, match.groups())
        found = [_valid(year, other, one), _valid(year, one, other)]
    elif match := re.fullmatch(r"([0-9]{1,2})[-/]([0-9]{4})", text):
        found = [_valid(int(match[2]), int(match[1]))]
    else:
        text = _FILLER.sub(" ", text.lower())
        words, numbers = re.findall(r"[^\W\d_]+", text), re.findall("[0-9]+", text)
        numbers.sort(key=len, reverse=True)
        month = month_of(words[0]) if len(words) == 1 else None
        if month and 0 < len(numbers) < 3 and len(numbers[0]) == 4:
            found = [_valid(int(numbers[0]), month, *map(int, numbers[1:]))]
    return tuple(dict.fromkeys(filter(None, found)))


def date_in(text: str, parts: int, column: str) -> Date | None:
    """No more than its first `parts`. The year is safe even where day and month are not."""
    found = {date[:parts] for date in date_readings(text)}
    if len(found) > 1:
        raise InputError(
            f"{shown(text)}, for column {shown(column)}, could have its day or its month first, "
            "and no other date settles it. Write the dates like 1900-12-31, or go by the year."
        )
    return found.pop() if found else None


def iso_date(date: Date) -> str:
    return "-".join([f"{date[0]:04}", *(f"{part:02}" for part in date[1:])])


# As R, pandas, Excel and databases write a gap. "None" may well be a party.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
_UNDATED = re.compile(r"\[?(?:n\. ?d\.?|s\. ?d\.|o\. ?j\.|undated|unknown|no date|\?+)\]?", re.I)
_DECIMAL = re.compile(r"(-?[0-9]+)([.,])([0-9]+)")
UNCLEAR = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*((?!\1)[.,][0-9]+)?")


def per_cell(cells: Sequence[str], work: Callable[[str], Any]) -> list[Any]:
    done = {cell: work(cell) for cell in dict.fromkeys(cells)}
    return list(map(done.__getitem__, cells))


def canonical(text: str) -> str:
    """1900.0 is 1900 and 0,5 is 0.5, but 007 and chapter 1.10 stay as they are."""
    match = _DECIMAL.fullmatch(text)
    if not match or (match[2] == "," and UNCLEAR.fullmatch(text)):
        return text
    return f"{match[1]}.{match[3]}" if match[3].strip("0") else match[1]


def _unclear(text: str, column: str) -> InputError:
    return InputError(
        f"{shown(text)} in column {shown(column)} could be a decimal or a number of thousands. "
        "Write thousands with no mark; for a decimal point, add --decimal dot or a fourth place."
    )


def number_in_cell(text: str, column: str) -> float | None:
    """NaN for a blank, NA or "n.d.", and None for text. Either decimal mark will do."""
    if "," in text and UNCLEAR.fullmatch(text):
        raise _unclear(text, column)
    number = to_number(text) if text and not _UNDATED.fullmatch(text) else math.nan
    return to_number(text, ",") if number is None else number


def weights_in(cells: Sequence[str], column: str, names: Sequence[str] | None) -> Floats:
    weights = np.array(per_cell(cells, lambda cell: number_in_cell(cell, column)), dtype=float)
    bad = ~np.isfinite(weights) | (weights < 0)
    if bad.any():
        row = int(np.argmax(bad))
        whose = f" for document {shown(names[row])}" if names else ""
        raise InputError(
            f"--weight-column {column}: {shown(cells[row])}{whose} is not a number of 0 or more. "
            "Correct it, or leave the document out with --where."
        )
    return weights


_YEAR, _MONTH, _DAY = "(?:1[0-9]{3}|20[0-9]{2})", "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])"
_THEN_YEAR = r"[-/.] ?[0-9]{4}(?:[T, ][^\0]*)?"
# Dates that pass for numbers: 17871027, 178710 and 10.1787. pandas adds .0 beside a gap.
_COMPACT = rf"{_YEAR}(?:(?:0[0-9]|1[0-2])(?:[0-2][0-9]|3[01])|0[1-9]|1[0-2])(?:[.,]0+)?"
_DISGUISED = re.compile(rf"{_COMPACT}|{_MONTH}\.{_YEAR}")
_POINT = rf"(?!{UNCLEAR.pattern}\0)-?[0-9]+(?:(?:C[0-9]{{3}})*P[0-9]+|(?:C[0-9]{{3}}){{2,}})"
_CLUES = {
    kind: re.compile(rf"\0({form})\0")
    for kind, form in {
        "NA": "NA",
        "code": "(?!NA)[A-Z]{2}",
        "no code": rf"(?!(?:[A-Z]{{2}}|{'|'.join(sorted(MISSING))})\0)[^\0]+",
        "day first": rf"{_DAY}[-/.] ?{_MONTH}{_THEN_YEAR}",
        "month first": rf"{_MONTH}[-/.] ?{_DAY}{_THEN_YEAR}",
        "either first": rf"{_MONTH}[-/.] ?{_MONTH}{_THEN_YEAR}",
        "year first": r"[0-9]{4}[-/][0-9][^\0]*",
        ".": _POINT.replace("P", r"\.").replace("C", ","),  # beyond doubt the decimal mark
        ",": _POINT.replace("P", ",").replace("C", r"\."),
        "unclear": UNCLEAR.pattern,
        "round": f"{UNCLEAR.pattern}(?<=0)",
        "count": "[1-9][0-9]+",
        "disguised": _DISGUISED.pattern,
        "no date": rf"(?!(?:{_DISGUISED.pattern}|{_YEAR}(?:[.,]0+)?)\0)-?[0-9]+(?:[.,][0-9]+)?",
        "small": "-?[0-9]{1,2}(?:[.,][0-9]+)?",
        "year": "-?(?:[01]?[0-9]{3}|2[01][0-9]{2})(?:[.,][0-9]+)?",
        "late": "-?(?:2[2-9]|[3-9][0-9])[0-9]{2}(?:[.,][0-9]+)?",
        "large": r"-?(?:[0-9]{5,}(?:[.,][0-9]+)?|[0-9][.,][0-9]+[eE]\+[0-9]+)",
    }.items()
}
_SAYS_TIME = re.compile(
    r"(?<!candi)(?<!man)date|datum|fecha|year|jahr|jaar|ann[eé]e|time\b|zeit\b|stamp|epoch|created"
    r"|published|posted|issued|\b(?:yr|año|anno|data|ts|when|period|born|died)\b"
)
_SAYS_COUNT = re.compile(r"word|token|char|count(?!r|y)|length|size|page|wört|\b(?:n|len|id)\b")


def clues_in(cells: Iterable[str]) -> dict[str, str]:
    """One cell of each telling kind. Those of a column's parts add up to those of the whole."""
    text = "\0".join(["", *dict.fromkeys(cells), ""])
    return {kind: found[1] for kind, form in _CLUES.items() if (found := form.search(text))}


def decimal_mark(cells: Iterable[str]) -> str:
    """The one that cells such as 0,5 and 1.200.000 show beyond doubt; "" unless there is one."""
    marks = clues_in(cell for cell in cells if "." in cell or "," in cell).keys() & {".", ","}
    return marks.pop() if len(marks) == 1 else ""


@dataclass(frozen=True)
class Meaning:
    """How to read a column's cells, by the clues in it and two from outside: the decimal mark of
    its "file" (";" for semicolons and no decimals), and the one that is "stated" for it."""

    column: str
    clues: Mapping[str, str]
    in_years: bool = False  # it is compared with a year, or grouped by years

    @cached_property
    def mark(self) -> str:
        """The decimal one, or "" where 1.350 could be read either way."""
        clues = self.clues
        if own := clues.keys() & {".", ","}:
            return own.pop() if len(own) == 1 else ""
        if "round" in clues and "count" in clues:  # nothing writes both 980 and 1.350 as decimals
            return "," if "." in clues["round"] else "."
        theirs, file = "," if "," in clues.get("unclear", "") else ".", clues.get("file", "")
        if file in (".", ",") and (file != theirs or "count" not in clues):
            return file
        is_usual = theirs == "." and not file and "count" not in clues
        return clues.get("stated", "." if is_usual else "")

    @cached_property
    def gaps(self) -> frozenset[str]:
        """The cells that say "missing". Among other codes of two capitals, NA is Namibia."""
        return MISSING - {"NA"} if "code" in self.clues and "no code" not in self.clues else MISSING

    @property
    def is_open(self) -> bool:
        """Whether it has a cell that only more of the column can settle."""
        kinds = self.clues.keys()
        return (
            ("unclear" in kinds and kinds.isdisjoint(".,"))
            or ("either first" in kinds and kinds.isdisjoint(["day first", "month first"]))
            or ("NA" in kinds and "no code" not in kinds)
        )

    def read(self, cell: str) -> str:
        """With no doubt left in a number or a date, where the column can remove it."""
        clues = self.clues
        if self.in_years and "no date" not in clues and _DISGUISED.fullmatch(cell):
            digits = re.split("[.,]", cell)
            date = "/".join(digits) if len(digits[0]) < 3 else digits[0].ljust(8, "0")
            return iso_date(date_readings(date)[0])
        if grouped := _GROUPED.fullmatch(cell):
            mark = self.mark if UNCLEAR.fullmatch(cell) else ",."[grouped[1] == ","]
            return repr(to_number(cell, mark, thousands=True)) if mark else cell
        one_order = ("day first" in clues) != ("month first" in clues)
        if one_order and len(both := date_readings(cell)) == 2:
            return iso_date(both["month first" in clues])
        return cell

    def all_read(self, cells: list[str], counts: bool = True) -> list[str]:
        """`counts`: its numbers will be reckoned with, and so must be beyond doubt."""
        if counts and "unclear" in self.clues and not self.mark:
            raise _unclear(self.clues["unclear"], self.column)
        is_plain = self.clues.keys().isdisjoint([".", ",", "unclear", "either first", "disguised"])
        return cells if is_plain else per_cell(cells, self.read)

    def check_part(self, part: "Meaning") -> None:
        """A block of documents was read by the clues that were known by then."""
        for cell in filter(None, map(part.clues.get, _CLUES)):
            if (part.read(cell), cell in part.gaps) != (self.read(cell), cell in self.gaps):
                raise InputError(
                    f"Cells far apart in column {shown(self.column)} disagree on what "
                    f"{shown(cell)} means. Write dates like 1900-12-31 and thousands with no mark, "
                    "and leave gaps blank; or give the column with --metadata, which is read whole."
                )

    def check_years(self, asked: str, way_out: str, is_compared: bool) -> None:
        """Excel's day numbers and Unix's seconds would pass any test of being after 1950."""
        cells = {cell: to_number(self.read(cell).replace(",", ".")) for cell in self.clues.values()}
        sizes = {cell: abs(size) for cell, size in cells.items() if size and math.isfinite(size)}
        title = plain(self.column)
        largest = max(sizes, key=sizes.__getitem__, default="")
        if _SAYS_TIME.search(title) or any(kind.endswith("first") for kind in self.clues):
            low, high = (100, 2200) if is_compared else (0, 10_000)
            is_odd = not low <= sizes.get(largest, low) < high
        else:  # the answer would be the same for every document
            is_odd = is_compared and min(sizes.values(), default=0) >= 10_000
            is_odd = is_odd and not _SAYS_COUNT.search(title)
        if is_odd:
            raise InputError(
                f"{asked}: column {shown(self.column)} holds {shown(largest)}, which is no year. "
                f"{_what_it_may_be(cells.get(largest) or 0)} {way_out}"
            )

    def note(self) -> None:
        if {"round", "count"} <= self.clues.keys() and self.clues.keys().isdisjoint(".,"):
            notice(
                f"Took {shown(self.clues['round'])} in column {shown(self.column)} as a number of "
                f"thousands, since it stands beside {shown(self.clues['count'])}. If it is a "
                "decimal, write it without its last 0.",
                f"Column {shown(self.column)} was read with marks between thousands.",
            )


def _what_it_may_be(number: float) -> str:
    """Advice on a number that stands for a date. R and Excel count days from different years."""
    if not 100 <= abs(number) < 200_000:
        return "It may be a Unix time or a year cut short. Write dates like 1950-12-31."
    in_r = date(1970, 1, 1) + timedelta(days=number)
    in_excel = date(1899, 12, 30) + timedelta(days=number)
    return (
        "It may be a count of days, and dates must be written like 1950-12-31. If R wrote it, it "
        f'means {in_r}: convert the column with as.Date(x, origin = "1970-01-01"). If Excel did, '
        f"it means {in_excel}: format the cells as dates."
    )


def settled_dates(cells: Sequence[str]) -> dict[str, str]:
    """Dates that could be swapped, as 1901-03-12, if others such as 13/03/1901 show the order."""
    meaning = Meaning("", clues_in(cells))
    return {cell: meaning.read(cell) for cell in cells if len(date_readings(cell)) == 2}

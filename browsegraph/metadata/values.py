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
from browsegraph.core.errors import InputError, notice
from browsegraph.core.text import shown
from browsegraph.core.titles import plain
from browsegraph.read.text import to_number

Date = tuple[int, ...]  # the year, and then the month and the day as far as they are known

# The months are in English, German, French, Spanish, Italian and Dutch, without their accents.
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
    """The number of the one month whose name starts with the word, if there is one."""
    word = unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode()
    months = [
        number
        for number, names in enumerate(_MONTHS, 1)
        if len(word) > 2 and any(name.startswith(word) for name in names.split())
    ]
    return months[0] if len(months) == 1 else None


def _valid(year: int, month: int = 0, day: int = 0) -> Date | None:
    """Catalogues write 1787-10-00 where the day is unknown, so a 0 at the end is left out."""
    if month > 12 or day > 31:
        return None
    if day:
        return (year, month, day) if month else None
    return (year, month) if month else (year,)


@lru_cache(maxsize=100_000)
def date_readings(text: str) -> tuple[Date, ...]:
    """The dates that a text may mean.

    If its day and month could be swapped there are two: that with the day first, and the other.
    """
    if len(text) >= 60:
        return ()
    text = _TIME.sub("", text)
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        readings = [_valid(year, month=second, day=first), _valid(year, month=first, day=second)]
    else:
        readings = [_unambiguous_date(text)]
    return tuple(dict.fromkeys(filter(None, readings)))


def _unambiguous_date(text: str) -> Date | None:
    if match := re.fullmatch(r"([0-9]{1,4})(?:[.,]0+)?", text):  # 1787
        return (int(match[1]),)
    if match := re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:\.0)?", text):  # 17871027
        return _valid(*map(int, match.groups()))
    if _YEAR_FIRST.fullmatch(text):  # 1787-10-27
        return _valid(*map(int, re.findall("[0-9]+", text)))
    if match := re.fullmatch(r"(?P<month>[0-9]{1,2})[-/](?P<year>[0-9]{4})", text):
        return _valid(int(match["year"]), int(match["month"]))
    return _date_in_words(text)


def _date_in_words(text: str) -> Date | None:
    """Reads a date such as Saturday the 27th of October, 1787."""
    text = _FILLER.sub(" ", text.lower())
    words = re.findall(r"[^\W\d_]+", text)
    numbers = sorted(re.findall("[0-9]+", text), key=len, reverse=True)
    month = month_of(words[0]) if len(words) == 1 else None
    if not month or len(numbers) not in (1, 2) or len(numbers[0]) != 4:
        return None
    year, *day = map(int, numbers)
    return _valid(year, month, *day)


def date_in(text: str, parts: int, column: str) -> Date | None:
    """The first `parts` of a text's date. The year is safe even where day and month are not."""
    dates = {reading[:parts] for reading in date_readings(text)}
    if len(dates) > 1:
        raise InputError(
            f"{shown(text)}, for column {shown(column)}, could have its day or its month first, "
            "and no other date settles it. Write the dates like 1900-12-31, or go by the year."
        )
    return dates.pop() if dates else None


def iso_date(parts: Date) -> str:
    year, *rest = parts
    return "-".join([f"{year:04}", *(f"{part:02}" for part in rest)])


# This is how R, pandas, Excel and databases write a gap. "None" may well be a party.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
_UNDATED = re.compile(r"\[?(?:n\. ?d\.?|s\. ?d\.|o\. ?j\.|undated|unknown|no date|\?+)\]?", re.I)
_DECIMAL = re.compile(r"(?P<whole>-?[0-9]+)(?P<mark>[.,])(?P<decimals>[0-9]+)")
UNCLEAR = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(
    r"-?[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?:(?!(?P=mark))[.,][0-9]+)?"
)


def per_cell(cells: Sequence[str], work: Callable[[str], Any]) -> list[Any]:
    """The result of `work` for each cell. It is called only once for cells that are the same."""
    done = {cell: work(cell) for cell in dict.fromkeys(cells)}
    return list(map(done.__getitem__, cells))


def canonical(text: str) -> str:
    """1900.0 is 1900 and 0,5 is 0.5, but 007 and chapter 1.10 stay as they are."""
    match = _DECIMAL.fullmatch(text)
    if not match or (match["mark"] == "," and UNCLEAR.fullmatch(text)):
        return text
    whole, decimals = match["whole"], match["decimals"]
    return f"{whole}.{decimals}" if decimals.strip("0") else whole


def _unclear(text: str, column: str) -> InputError:
    return InputError(
        f"{shown(text)} in column {shown(column)} could be a decimal or a number of thousands. "
        "Write thousands with no mark; for a decimal point, add --decimal dot or a fourth place."
    )


def number_in_cell(text: str, column: str) -> float | None:
    """The number, with either decimal mark. A blank, NA or "n.d." is NaN, and text None."""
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


_YEAR = "(?:1[0-9]{3}|20[0-9]{2})"
_MONTH = "(?:0?[1-9]|1[0-2])"
_DAY = "(?:1[3-9]|2[0-9]|3[01])"  # Only these days cannot be taken for a month.
_THEN_YEAR = r"[-/.] ?[0-9]{4}(?:[T, ][^\0]*)?"
# Some dates pass for numbers: 17871027, 178710 and 10.1787. pandas adds .0 beside a gap.
_COMPACT = rf"{_YEAR}(?:(?:0[0-9]|1[0-2])(?:[0-2][0-9]|3[01])|0[1-9]|1[0-2])(?:[.,]0+)?"
_DISGUISED = re.compile(rf"{_COMPACT}|{_MONTH}\.{_YEAR}")


def _shows_mark(decimal: str, thousands: str) -> str:
    """A pattern for the numbers that leave no doubt that `decimal` is the decimal mark."""
    group = rf"(?:{re.escape(thousands)}[0-9]{{3}})"
    return rf"(?!{UNCLEAR.pattern}\0)-?[0-9]+(?:{group}*{re.escape(decimal)}[0-9]+|{group}{{2,}})"


# These kinds of cell tell something of their column. They are sought in its cells joined by NULs.
_CLUES = {
    kind: re.compile(rf"\0({form})\0")
    for kind, form in {
        "NA": "NA",
        "code": "(?!NA)[A-Z]{2}",  # such as a country's
        "no code": rf"(?!(?:[A-Z]{{2}}|{'|'.join(sorted(MISSING))})\0)[^\0]+",
        "day first": rf"{_DAY}[-/.] ?{_MONTH}{_THEN_YEAR}",
        "month first": rf"{_MONTH}[-/.] ?{_DAY}{_THEN_YEAR}",
        "either first": rf"{_MONTH}[-/.] ?{_MONTH}{_THEN_YEAR}",
        "year first": r"[0-9]{4}[-/][0-9][^\0]*",
        ".": _shows_mark(decimal=".", thousands=","),
        ",": _shows_mark(decimal=",", thousands="."),
        "unclear": UNCLEAR.pattern,  # such as 1.351
        "round": f"{UNCLEAR.pattern}(?<=0)",  # such as 1.350
        "count": "[1-9][0-9]+",
        "disguised": _DISGUISED.pattern,
        "no date": rf"(?!(?:{_DISGUISED.pattern}|{_YEAR}(?:[.,]0+)?)\0)-?[0-9]+(?:[.,][0-9]+)?",
        # With a cell of each size, the largest and the smallest clue stand for the column.
        "small": "-?[0-9]{1,2}(?:[.,][0-9]+)?",
        "year": "-?(?:[01]?[0-9]{3}|2[01][0-9]{2})(?:[.,][0-9]+)?",
        "late": "-?(?:2[2-9]|[3-9][0-9])[0-9]{2}(?:[.,][0-9]+)?",
        "large": r"-?(?:[0-9]{5,}(?:[.,][0-9]+)?|[0-9][.,][0-9]+[eE]\+[0-9]+)",
    }.items()
}
_DATE_CLUES = {"day first", "month first", "either first", "year first"}
_SAYS_TIME = re.compile(
    r"(?<!candi)(?<!man)date|datum|fecha|year|jahr|jaar|ann[eé]e|time\b|zeit\b|stamp|epoch|created"
    r"|published|posted|issued|\b(?:yr|año|anno|data|ts|when|period|born|died)\b"
)
_SAYS_COUNT = re.compile(r"word|token|char|count(?!r|y)|length|size|page|wört|\b(?:n|len|id)\b")


def clues_in(cells: Iterable[str]) -> dict[str, str]:
    """One cell of each telling kind. Those of a column's parts add up to those of the whole."""
    text = "\0".join(["", *dict.fromkeys(cells), ""])
    matches = {kind: form.search(text) for kind, form in _CLUES.items()}
    return {kind: match[1] for kind, match in matches.items() if match}


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark that cells such as 0,5 and 1.200.000 show beyond doubt, or else nothing."""
    marks = clues_in(cell for cell in cells if "." in cell or "," in cell).keys() & {".", ","}
    return marks.pop() if len(marks) == 1 else ""


@dataclass(frozen=True)
class Meaning:
    """How to read a column's cells, by the clues in it and by two from outside.

    The clue "file" is the decimal mark of the column's file, or ";" for a file with semicolons and
    no decimals. The clue "stated" is the mark that --decimal, or a typed table, gives it.
    """

    column: str
    clues: Mapping[str, str]
    in_years: bool = False  # it is compared with a year, or grouped by years

    @cached_property
    def mark(self) -> str:
        """The decimal mark, or "" where 1.350 could be read either way."""
        clues = self.clues
        marks_shown = clues.keys() & {".", ","}
        if marks_shown:
            return marks_shown.pop() if len(marks_shown) == 1 else ""
        has_counts = "count" in clues
        if "round" in clues and has_counts:  # nothing writes both 980 and 1.350 as decimals
            return "," if "." in clues["round"] else "."
        unclear_mark = "," if "," in clues.get("unclear", "") else "."
        file_mark = clues.get("file", "")
        if file_mark in (".", ",") and (file_mark != unclear_mark or not has_counts):
            return file_mark
        if "stated" in clues:
            return clues["stated"]
        return "." if unclear_mark == "." and not file_mark and not has_counts else ""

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
        """The cell with no doubt left in its number or date, where the column can remove it."""
        clues = self.clues
        if self.in_years and "no date" not in clues and _DISGUISED.fullmatch(cell):
            return _undisguised(cell)
        if grouped := _GROUPED.fullmatch(cell):
            other_mark = "." if grouped["mark"] == "," else ","
            mark = self.mark if UNCLEAR.fullmatch(cell) else other_mark
            return repr(to_number(cell, mark, thousands=True)) if mark else cell
        has_one_order = ("day first" in clues) != ("month first" in clues)
        if has_one_order and len(date_readings(cell)) == 2:
            day_first, month_first = date_readings(cell)
            return iso_date(month_first if "month first" in clues else day_first)
        return cell

    def all_read(self, cells: list[str], counts: bool = True) -> list[str]:
        """Each cell as `read` gives it. With `counts`, its numbers must be beyond doubt."""
        if counts and "unclear" in self.clues and not self.mark:
            raise _unclear(self.clues["unclear"], self.column)
        is_plain = self.clues.keys().isdisjoint([".", ",", "unclear", "either first", "disguised"])
        return cells if is_plain else per_cell(cells, self.read)

    def check_part(self, part: "Meaning") -> None:
        """A block was read by the clues that were known then, and must read the same by all."""
        for cell in filter(None, map(part.clues.get, _CLUES)):
            if part.read(cell) != self.read(cell) or (cell in part.gaps) != (cell in self.gaps):
                raise InputError(
                    f"Cells far apart in column {shown(self.column)} disagree on what "
                    f"{shown(cell)} means. Write dates like 1900-12-31 and thousands with no mark, "
                    "and leave gaps blank; or give the column with --metadata, which is read whole."
                )

    def check_years(self, asked: str, way_out: str, is_compared: bool) -> None:
        """Excel's day numbers and Unix's seconds would pass any test of being after 1950."""
        numbers = {}
        for cell in self.clues.values():
            number = to_number(self.read(cell).replace(",", "."))
            if number and math.isfinite(number):
                numbers[cell] = number
        if not numbers:
            return
        largest = max(numbers, key=lambda cell: abs(numbers[cell]))
        title = plain(self.column)
        if _SAYS_TIME.search(title) or not _DATE_CLUES.isdisjoint(self.clues):
            low, high = (100, 2200) if is_compared else (0, 10_000)
            is_odd = not low <= abs(numbers[largest]) < high
        else:  # the answer would be the same for every document
            all_are_large = min(map(abs, numbers.values())) >= 10_000
            is_odd = is_compared and all_are_large and not _SAYS_COUNT.search(title)
        if is_odd:
            raise InputError(
                f"{asked}: column {shown(self.column)} holds {shown(largest)}, which is no year. "
                f"{_what_it_may_be(numbers[largest])} {way_out}"
            )

    def note(self) -> None:
        """Gives a notice if a number such as 1.350 was taken as thousands on thin evidence."""
        if {"round", "count"} <= self.clues.keys() and self.clues.keys().isdisjoint(".,"):
            notice(
                f"Took {shown(self.clues['round'])} in column {shown(self.column)} as a number of "
                f"thousands, since it stands beside {shown(self.clues['count'])}. If it is a "
                "decimal, write it without its last 0.",
                f"Column {shown(self.column)} was read with marks between thousands.",
            )


def _undisguised(cell: str) -> str:
    """The date, as 1787-10-27 or 1787-10, in a cell such as 17871027, 178710 or 10.1787."""
    before_mark, _, after_mark = cell.replace(",", ".").partition(".")
    is_month = len(before_mark) < 3
    text = f"{before_mark}/{after_mark}" if is_month else before_mark.ljust(8, "0")
    return iso_date(date_readings(text)[0])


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

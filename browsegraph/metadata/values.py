"""What the cells of a metadata column mean: numbers, dates and gaps."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats
from browsegraph.core.errors import InputError, shown
from browsegraph.read.text import to_number

# --- Dates as people write them: 1787-10-27, 27.10.1787, 10/27/1787, Oct 27, 1787, October 1787.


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
_YEAR, _MONTH = "(1[0-9]{3}|20[0-9]{2})", "(0[1-9]|1[0-2])"
_DISGUISES = (
    (f"{_YEAR}{_MONTH}([0-2][0-9]|3[01])", r"\1-\2-\3"),
    (f"{_YEAR}{_MONTH}", r"\1-\2"),
    (rf"(0?[1-9]|1[0-2])\.{_YEAR}", r"\2-\1"),
)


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
    elif match := re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})", text):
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


def settled_dates(cells: Iterable[str]) -> dict[str, str]:
    """Dates that could be swapped, as 1901-03-12, if others such as 13/03/1901 show the order."""
    found = {cell: m for cell in cells if (m := _YEAR_LAST.fullmatch(_TIME.sub("", cell)))}
    orders = {
        int(match[1]) > 12
        for cell, match in found.items()
        if max(int(match[1]), int(match[2])) > 12 and date_readings(cell)
    }
    if len(orders) != 1:
        return {}
    month_first = not orders.pop()
    return {
        cell: iso_date(both[month_first]) for cell in found if len(both := date_readings(cell)) == 2
    }


def disguised_dates(cells: Iterable[str], is_whole: bool) -> dict[str, str]:
    """As 1787-10-27, if the cells are all like 17871027, 178710 or 10.1787, which read as numbers.

    The shorter two need the evidence of a whole column.
    """
    distinct = {cell for cell in set(cells) if re.search("[0-9]", cell)}
    for form, plain in _DISGUISES[: None if is_whole and len(distinct) > 3 else 1]:
        if all(re.fullmatch(form, cell) for cell in distinct):
            return {cell: re.sub(form, plain, cell) for cell in distinct}
    return {}


# --- What the cells of a metadata column mean. Some can be told only from the column as a whole.


# As R, pandas, Excel and databases write a gap. "None" may well be a party.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
_UNDATED = re.compile(r"\[?(?:n\. ?d\.?|s\. ?d\.|o\. ?j\.|undated|unknown|no date|\?+)\]?", re.I)
_DECIMAL = re.compile(r"(-?[0-9]+)([.,])([0-9]+)")
_UNCLEAR = re.compile(r"-?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
NO_MARK = ";"  # a file with semicolons and no decimals, where 1.200 may be either


def per_cell(cells: Sequence[str], work: Callable[[str], Any]) -> list[Any]:
    done = {cell: work(cell) for cell in dict.fromkeys(cells)}
    return list(map(done.__getitem__, cells))


def canonical(text: str) -> str:
    """1900.0 is 1900 and 0,5 is 0.5, but 007 and chapter 1.10 stay as they are."""
    match = _DECIMAL.fullmatch(text)
    if not match or (match[2] == "," and _UNCLEAR.fullmatch(text)):
        return text
    return f"{match[1]}.{match[3]}" if match[3].strip("0") else match[1]


def _unclear(text: str, column: str) -> InputError:
    return InputError(
        f"{shown(text)} in column {shown(column)} could be a decimal or a number of thousands. "
        "Write thousands with no mark, or decimals with more or fewer than three places."
    )


def number_in_cell(text: str, column: str) -> float | None:
    """NaN for a blank, NA or "n.d.", and None for text. Either decimal mark will do."""
    if "," in text and _UNCLEAR.fullmatch(text):
        raise _unclear(text, column)
    number = to_number(text) if text and not _UNDATED.fullmatch(text) else math.nan
    return to_number(text, ",") if number is None else number


def decimal_mark(cells: Iterable[str]) -> str:
    """The one that most cells show beyond doubt, as 0,5 and 1.200.000 do; "" if none does."""
    marks: Counter[str] = Counter()
    for cell in cells:
        if ("." in cell or "," in cell) and not _UNCLEAR.fullmatch(cell):
            if match := _GROUPED.fullmatch(cell):
                marks["," if match[1] == "." else "."] += 1
            elif match := _DECIMAL.fullmatch(cell):
                marks[match[2]] += 1
    return max(marks, key=marks.__getitem__, default="")


def settled(cells: list[str], column: str, file_mark: str, counts: bool) -> list[str]:
    """The column with no doubt left in its numbers and dates, where the rest of it or of its file
    can remove it. `counts`: its numbers will be reckoned with, and so must be beyond doubt."""
    marked = [cell for cell in dict.fromkeys(cells) if not cell.isalnum()]
    plain = settled_dates(marked)
    if grouped := [cell for cell in marked if _GROUPED.fullmatch(cell)]:
        own_mark = decimal_mark(marked)
        mark = own_mark or file_mark
        if counts and (mark == NO_MARK or (not own_mark and _are_counts(cells, mark))):
            raise _unclear(grouped[0], column)
        for cell in grouped if mark in (".", ",") else ():
            if (number := to_number(cell, mark, thousands=True)) is not None:
                plain[cell] = repr(number)
    return [plain.get(cell, cell) for cell in cells] if plain else cells


def _are_counts(cells: list[str], mark: str) -> bool:
    """980 beside 1.060, where only some other column says that the point is a decimal one."""
    unclear = (match for cell in cells if (match := _UNCLEAR.fullmatch(cell)))
    hundreds = (cell for cell in cells if len(cell) == 3 and cell.isdecimal())
    return any(match[1] == mark and len(match[0]) < 7 for match in unclear) and any(hundreds)


def written_like(value: str, cells: Sequence[str], plain: Sequence[str]) -> str:
    """1.200 in a condition is 1200 if the column's own 1.350 was settled as 1350."""
    if match := _UNCLEAR.fullmatch(value):
        for cell, number in zip(cells, plain, strict=True):
            if match[1] in cell and _UNCLEAR.fullmatch(cell):
                grouped = number == f"{cell.replace(match[1], '')}.0"
                return value.replace(match[1], "") if grouped else value
    return value


def gaps_in(cells: Iterable[str]) -> frozenset[str]:
    """The cells that say "missing". Among other codes of two capitals, NA is Namibia."""
    distinct = set(cells)
    gaps = MISSING & distinct
    if "NA" not in gaps:
        return gaps
    others = distinct - gaps - {""}
    codes = others and all(re.fullmatch("[A-Z]{2}", cell) for cell in others)
    return gaps - {"NA"} if codes else gaps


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

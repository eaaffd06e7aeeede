"""Finding the quoted cells of a chunk, inside which delimiters and line ends are just text."""

import re
from functools import cache

import numpy as np

from browsegraph.core.arrays import Ints

QUOTE, LF, CR = ord('"'), ord("\n"), ord("\r")


@cache
def _patterns(delimiter: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    mark = re.escape(delimiter)
    pad = b"" if delimiter == b" " else b" *+"
    cell = b'(?<![^%b\r\n])%b(")(?:[^"]++|"")*+(?:(")%b(?![^%b\r\n])|\\Z)' % (mark, pad, pad, mark)
    # A "quoted" cell whose first line ends in numbers is a name that starts with a quote mark.
    # Taking the quote at its word would swallow whole documents.
    number = b"(?:[0-9]{1,9}|[0-9]*+[.,][0-9]++(?:[eE]-?[0-9]++)?)"
    fraction = b"[0-9]*+[.,][0-9]++(?:[eE]-?[0-9]++)?"
    swallows = b"[^\r\n]*?%b(?:%b%b%b|%b%b%b)[%b ]*+[\r\n]" % (
        *(mark, number, mark, fraction),
        *(fraction, mark, number, mark),
    )
    return re.compile(cell), re.compile(swallows)


def quoted_spans(data: bytes, delimiter: bytes) -> tuple[Ints, Ints]:
    """Where each quoted cell opens and closes. One that is still open closes at len(data).

    A quote mark that does not both start a cell and have a partner ending one is plain text.
    """
    chars = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(chars == QUOTE)
    opens, closes = quotes[::2], quotes[1::2]
    borders = np.zeros(256, bool)
    borders[[delimiter[0], LF, CR, QUOTE]] = True
    regular = (borders[chars[opens - 1]] | (opens == 0)).all() and borders[
        chars[np.minimum(closes + 1, len(chars) - 1)]
    ].all()
    if len(closes) < len(opens):
        closes = np.append(closes, len(data))
    cell, swallows = _patterns(delimiter)
    if regular:
        breaks = np.flatnonzero((chars == LF) | (chars == CR))
        broken = np.searchsorted(breaks, opens) != np.searchsorted(breaks, closes)
        spans = zip(opens[broken].tolist(), closes[broken].tolist(), strict=True)
        if not any(swallows.match(data, start, end) for start, end in spans):
            return opens, closes
    found, place = [], 0
    while match := cell.search(data, place):
        start, end = match.start(1), match.start(2) if match[2] else len(data)
        if swallows.match(data, start, end):
            place = start + 1
        else:
            found.append((start, end))
            place = match.end()
    pairs = np.array(found, np.int64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]

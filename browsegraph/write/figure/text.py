"""Labels made fit to print, and broken into lines."""

import re
import unicodedata

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LONGEST = 90


def printable(text: str) -> str:
    """As typed, but with control characters spelled out and the middle of an essay left out."""
    lines = (re.sub("[ \t]+", " ", line).strip() for line in re.split("[\r\n]", text))
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], "\n".join(filter(None, lines)))
    if text.count("\n") > 3:
        text = text.replace("\n", " ")
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 31]}…{text[-30:]}"


def wrappings(text: str) -> list[tuple[str, ...]]:
    """A few compact ways to break a label, the fewest lines first."""
    found: dict[int, tuple[str, ...]] = {}
    for columns in (26, 22, 19, 16, 14, 12, 10, 8):
        lines = wrapped(text, columns, longest_word=26)
        found[len(lines)] = lines  # a narrower one of as many lines is better balanced
    ways = [lines for count, lines in found.items() if count <= max(3, min(found))]
    return [lines for lines in ways if lines is ways[0] or min(map(len, lines)) > 2]


def wrapped(text: str, columns: int, longest_word: int) -> tuple[str, ...]:
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for piece in _pieces(paragraph, longest_word):
            if line and _columns(line + piece.rstrip(" ")) > columns and piece.strip() != "&":
                lines.append(line.rstrip(" "))
                line = ""
            line += piece
        lines.append(line.rstrip(" "))
    return tuple(lines)


def _pieces(paragraph: str, longest: int) -> list[str]:
    """Words with their spaces. One that is too long is cut after punctuation, or anywhere."""
    pieces: list[str] = []
    for word in re.findall("[^ ]+ ?", paragraph):
        whole = _columns(word) <= longest
        for part in [word] if whole else re.findall(r"[^-/\\_.]*[-/\\_.]* ?", word):
            pieces.append("")
            for character in part:
                if _columns(pieces[-1]) >= longest and _columns(character.strip()):
                    pieces.append("")
                pieces[-1] += character
    return [piece for piece in pieces if piece]


def _columns(text: str) -> int:
    """Marks take no room of their own, and East Asian characters take double."""
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
        if unicodedata.category(c)[0] != "M"
    )

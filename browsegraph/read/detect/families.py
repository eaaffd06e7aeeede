"""Columns whose names differ only in a number, such as Topic_1, Topic_2, ..."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import Sample


@dataclass(frozen=True)
class Family:
    prefix: str
    columns: list[int]
    numbers: list[int]

    @property
    def is_complete(self) -> bool:
        """Numbered from 0 or 1, with no gap."""
        return min(self.numbers) < 2 and max(self.numbers) - min(self.numbers) < len(self.numbers)

    @property
    def says_topic(self) -> bool:
        return meaning.says_topic(self.prefix) and not meaning.names_metadata(f"{self.prefix} 1")

    @property
    def is_likely(self) -> bool:
        """Named as tools name topics: `Topic 7`, or all of `0, 1, 2` or `V1, V2, V3`."""
        plain = self.prefix in ("", "t", "v", "x", "k") and self.is_complete
        return self.says_topic or (plain and len(self.columns) > 2 - (self.prefix != "x"))


def families_in(body: Sample, header: list[str], free: list[int]) -> list[Family]:
    """The likeliest first. One bad cell breaks no family."""
    wordy = (body.is_text.sum(axis=0) > 2) & ~body.is_number.any(axis=0)
    parts = {
        c: around for c in free if not wordy[c] and (around := meaning.around_number(header[c]))
    }
    shared = Counter(parts.values())
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    # An ending that repeats (`_count`) makes a family of its own; one that does not is a label.
    for column in sorted(parts, key=lambda c: bool(parts[c][1])):
        prefix, suffix = parts[column]
        group = groups[prefix, suffix if shared[prefix, suffix] > 1 else ""]
        number = meaning.number_in(header[column]) or 0
        if not suffix or number not in group.values():
            group[column] = number
    found = [
        Family(prefix, sorted(group), [group[c] for c in sorted(group)])
        for (prefix, _), group in groups.items()
        if len(group) > 1
        and body.is_number[:, list(group)].sum() > body.is_text[:, list(group)].sum()
        and prefix not in ("unnamed", "level")
    ]
    return sorted(found, key=lambda f: (not f.says_topic, not f.is_likely, -len(f.columns)))


def holds_topic_numbers(body: Sample, columns: list[int]) -> bool:
    """Each document's first, second and third topic: small numbers that never repeat in a row."""
    values = body.values[:, columns][body.is_number[:, columns].all(axis=1)]
    if not len(values) or body.fractional[columns].any():
        return False
    by_chance = len(values) * len(columns) * (len(columns) - 1) / 2 / (np.ptp(values) + 1)
    return bool(by_chance > 5 and np.diff(np.sort(values, axis=1), axis=1).all())

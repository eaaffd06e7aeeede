"""Topic ids: their order, and lining up blocks that list them differently."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from browsegraph.core.arrays import Floats, Ints

_INTEGER = re.compile(r"-?[0-9]{1,100}")


def in_node_order(ids: Iterable[str]) -> tuple[str, ...]:
    """Numeric order if all ids are integers, else order of first appearance."""
    ids = tuple(dict.fromkeys(ids))
    return tuple(sorted(ids, key=int)) if all(map(_INTEGER.fullmatch, ids)) else ids


def places(wanted: Sequence[str], topics: Sequence[str]) -> Ints:
    """Where each wanted topic is among `topics`; one past the end where it is absent."""
    if wanted is topics:
        return np.arange(len(topics))
    place = {topic: i for i, topic in enumerate(topics)}
    return np.array([place.get(topic, len(topics)) for topic in wanted], dtype=np.int64)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def added(
    topics: tuple[str, ...], values: Floats, other_topics: tuple[str, ...], other_values: Floats
) -> tuple[tuple[str, ...], Floats]:
    """The sum of two values per topic, over the topics of either."""
    if other_topics == topics:
        return topics, values + other_values
    union = tuple(dict.fromkeys(topics + other_topics))
    total = np.append(values, np.zeros(len(union) - len(topics)))
    total[places(other_topics, union)] += other_values
    return union, total

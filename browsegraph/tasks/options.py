"""Sorting a call's keywords into the option groups that the stages take."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np

from browsegraph.core.errors import refuse_if, suggestion
from browsegraph.core.workers import Running
from browsegraph.read.about.keys import Keys, read_keys
from browsegraph.read.about.labels import Labels, Names, name_nodes, read_labels
from browsegraph.read.about.selection import Selecting
from browsegraph.read.corpus import Corpus
from browsegraph.read.opening import Purpose, open_corpus
from browsegraph.read.options import Reading
from browsegraph.read.parts.inputs import inputs_of, is_path

Group = TypeVar("Group")


@dataclass(frozen=True)
class Naming:
    keys: Any = None
    labels: Any = None


class Keywords:
    """Hands out each group's keywords. Whatever is left when the input opens is a mistake."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._left = {name: value for name, value in given.items() if value is not None}
        self._known: list[str] = []
        self.reading = self.take(Reading)
        self.selecting = self.take(Selecting)
        self.running = self.take(Running)
        self.naming = self.take(Naming)
        self._keys: Keys | None = None
        self._labels: Labels | None = None

    def take(self, group: type[Group]) -> Group:
        kinds = {option.name: option.type for option in fields(group)}  # type: ignore[arg-type]
        self._known += kinds
        given = {name: self._left.pop(name) for name in kinds if name in self._left}
        return group(**{name: _checked(name, value, kinds[name]) for name, value in given.items()})

    def open(self, source: Any, purpose: Purpose) -> Corpus:
        for name in self._left:
            raise TypeError(f"There is no option {name!r}. {suggestion(name, self._known)}")
        # Before the matrix, so that a slip in a small file does not wait for a long read.
        if self.naming.keys is not None:
            self._keys = read_keys(self.naming.keys, self.running.limits)
        if self.naming.labels is not None:
            self._labels = read_labels(self.naming.labels, self.running.limits)
        return open_corpus(source, self.reading, self.selecting, self.running, purpose)

    def files(self, source: Any) -> list[Path]:
        """Every file that is read."""
        given = [*inputs_of(source), self.naming.keys, self.naming.labels, self.selecting.metadata]
        return [
            Path("/dev/stdin" if path == "-" else path).absolute()
            for path in given
            if is_path(path)
        ]

    def name_topics(self, corpus: Corpus) -> Names:
        # A file of pairs that leaves out no topic of any document is as complete as a wide one.
        all_known = bool(corpus.layout.topics) or (
            corpus.layout.kind == "pairs" and corpus.tally.is_smoothed
        )
        return name_nodes(corpus.topics, self._keys, self._labels, all_known)

    def name_documents(self, ids: list[str]) -> Names:
        return name_nodes(ids, None, self._labels, all_known=False)


def _checked(name: str, value: Any, kind: Any) -> Any:
    """An empty string is usually an unset shell variable, and must not pass for "not given"."""
    value = value.item() if isinstance(value, np.generic) else value
    refuse_if(isinstance(value, str) and not value, f"--{name.replace('_', '-')} is empty.")
    wanted = set(get_args(kind) or [kind]) - {type(None)}
    if wanted == {int} and isinstance(value, float) and value.is_integer():
        return int(value)
    for plain, accepted in ((str, str), (int, int), (float, int | float)):
        if wanted == {plain} and not isinstance(value, accepted):
            raise TypeError(f"{name} must be {plain.__name__}, not {type(value).__name__}.")
    return value

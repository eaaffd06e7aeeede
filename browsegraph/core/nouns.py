"""What the two sides of the matrix are called, so that ratings are not described as documents."""

import re
from dataclasses import dataclass

_OURS = re.compile(r"\b([Aa]n? )?([Tt]opic|[Dd]ocument)(s?)\b|\bof the text\b")
_IRREGULAR = {"woman": "women", "man": "men", "person": "people", "child": "children"}


@dataclass(frozen=True)
class Nouns:
    row: str = "document"
    column: str = "topic"

    @property
    def are_usual(self) -> bool:
        return self == Nouns()

    def for_nodes(self, node: str) -> "Nouns":
        """Our sentences call a node a topic, so the two swap where the nodes are documents."""
        return self if node == "topic" else Nouns(row=self.column, column=self.row)

    def fit(self, sentence: str) -> str:
        """Put these nouns into one of our sentences, which must hold none of the user's text."""
        return sentence if self.are_usual else _OURS.sub(self._replaced, sentence)

    def say(self, template: str, **values: object) -> str:
        """Fit a template, and only then fill in the values, which may be the user's text."""
        return self.fit(template).format(**values)

    def _replaced(self, match: re.Match[str]) -> str:
        article, ours, plural = match.groups()
        if ours is None:
            return "of the whole"
        noun = self.column if ours.lower() == "topic" else self.row
        if plural:
            noun = _plural(noun)
        if article:
            takes_an = noun[0] in "aeio" or (noun[0] == "u" and not noun.startswith("us"))
            return f"{article[0]}{'n' if takes_an else ''} {noun}"
        return noun.capitalize() if ours[0].isupper() else noun


def _plural(noun: str) -> str:
    if noun in _IRREGULAR:
        return _IRREGULAR[noun]
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"

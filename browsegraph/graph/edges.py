"""Edges as columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask

# In the order in which every format writes them.
ATTRIBUTES = (
    "weight",
    "lift",
    "rank",
    "backbone",
    "distance",
    "reverse_weight",
    "lift_within",
    "weight_low",
    "weight_high",
    "lift_low",
    "lift_high",
    "stability",
)


@dataclass(frozen=True)
class Edges:
    """`source` and `target` are node positions. NaN in a column means it does not apply."""

    source: Ints
    target: Ints
    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(self.source)

    def take(self, chosen: Ints | Mask | slice) -> "Edges":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Edges(self.source[chosen], self.target[chosen], columns)

    def adding(self, **columns: Array) -> "Edges":
        merged = self.columns | columns
        return Edges(self.source, self.target, {n: merged[n] for n in ATTRIBUTES if n in merged})

    def keys(self, reverse: bool = False) -> Ints:
        """One integer per edge, which sorts by source and then target."""
        first, second = (self.target, self.source) if reverse else (self.source, self.target)
        return first.astype(np.int64) << 32 | second

    @staticmethod
    def joined(parts: Sequence["Edges"]) -> "Edges":
        return Edges(
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.target for part in parts]),
            {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns},
        )


def only_by_group(lift: Floats, lift_within: Floats) -> Mask:
    """Above chance in the whole corpus, but not within the groups of --within."""
    # Rounded, so that a lift of exactly 1 does not fall on either side by chance.
    return (lift.round(11) > 1) & (lift_within.round(11) <= 1)

"""The size limits, which --limit can change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from browsegraph.core.errors import InputError, check_choice, check_range

# Each is checked before the allocation that it guards. name: (default, what is counted)
LIMITS = {
    "line-bytes": (32_000_000, "bytes in one line"),
    "columns": (500_000, "columns"),
    "empty-columns": (2_000_000, "empty columns in a sparse matrix"),
    "unpacked-bytes": (500_000_000, "bytes unpacked into memory"),
    "json-bytes": (50_000_000, "bytes of JSON"),
    "sheet-cells": (25_000_000, "cells in a sheet"),
    "dense-nodes": (10_000, "nodes in a dense matrix"),
    "held-values": (500_000_000, "values held in memory"),
    "group-values": (250_000_000, "values for groups x topics x topics"),
    "resample-values": (250_000_000, "values for resamples x topics x topics"),
    "edges": (50_000_000, "edges"),
    "file-edges": (2_000_000, "edges in a GraphML or JSON file"),
    "picture-edges": (50_000, "edges in a picture"),
    "report-edges": (3_000, "edges in a report"),
}


@dataclass(frozen=True)
class Limits:
    changed: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.changed.items():
            check_choice("--limit", name, LIMITS)
            check_range(f"--limit {name}", value, 1)

    def __getitem__(self, name: str) -> int:
        return self.changed.get(name, LIMITS[name][0])

    def excess(self, name: str, amount: int, way_out: str) -> str:
        return (
            f"{amount:,} {LIMITS[name][1]} is over the limit of {self[name]:,}. "
            f"{way_out}, or raise the limit with --limit {name}=N."
        )

    def check(self, name: str, amount: int, way_out: str) -> None:
        if amount > self[name]:
            raise InputError(self.excess(name, amount, way_out))

"""The result of the tasks that answer a question rather than build a graph."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Report:
    """`summary` holds the single facts, and `table` the rows."""

    summary: dict[str, Any]
    _name: str
    _columns: dict[str, list[Any]]

    def __repr__(self) -> str:
        return f"<browsegraph.Report: {self._name} ({', '.join(self._columns)})>"

    @property
    def table(self) -> Any:
        """A DataFrame with the columns that `--format csv` prints."""
        import pandas as pd

        return pd.DataFrame(self._columns)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        rows = zip(*self._columns.values(), strict=True)
        return self.summary | {
            self._name: [dict(zip(self._columns, row, strict=True)) for row in rows]
        }


def columns_of(report: Report) -> dict[str, list[Any]]:
    """The table without pandas, which is slow to load."""
    return report._columns

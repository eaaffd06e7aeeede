"""What the parsers need from a run of rows, whether it came as text or as Arrow columns."""

from collections.abc import Sequence
from typing import Any, Protocol

from browsegraph.core.arrays import Floats, Mask
from browsegraph.core.errors import InputError


class LineError(InputError):
    """A fault on a line counted from the start of a chunk. The scan adds the lines before it."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem


class Table(Protocol):
    def __len__(self) -> int: ...

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Mask | None]:
        """Rows × columns, NaN for NA and inf for text; and the blank cells, read as 0."""

    def texts(self, column: int) -> list[str]: ...

    def codes(self, column: int) -> Any:
        """The column as an Arrow array of bytes, for grouping without a Python loop."""

    def cell(self, row: int, column: int) -> str: ...

    def fault(self, row: int, problem: str) -> LineError: ...

"""The graph that `build` returns."""

import io
import os
from dataclasses import replace
from html import escape
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any

from browsegraph.api.result import Result
from browsegraph.api.writing import restyled, write_outputs
from browsegraph.core.arrays import Floats
from browsegraph.core.errors import BrowsegraphError, UsageError, missing_extra
from browsegraph.core.options import flags_of
from browsegraph.settings import PictureOptions
from browsegraph.write.formats import FORMATS, Output, plan_outputs
from browsegraph.write.suitable import check_outputs
from browsegraph.write.tables import node_columns, plain_edge_columns

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes

# Without allow-same-origin, a notebook's page can reach neither the notebook nor another map.
SANDBOX = "allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"


def _given(**keywords: Any) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


class Graph:
    """A built graph. Communities and positions are worked out when first needed.

    A notebook shows it as the page. It can be pickled, and then no longer needs its input.
    """

    def __init__(self, result: Result, group: str | None = None) -> None:
        self._result = result
        self._group = group

    def __repr__(self) -> str:
        measure = self._result.settings.measuring.measure
        return f"<browsegraph.Graph: {measure}, {self._result.scores[None].count} nodes>"

    def _repr_html_(self) -> str:
        page = io.BytesIO()
        title = escape(repr(self))
        try:
            if not self._result.settings.styling.positions:
                raise UsageError("It was built with positions=False.")
            output = Output("the page", FORMATS["html"], stream=page)
            write_outputs(self._result, [output], self._group)
        except BrowsegraphError as error:
            return f"<p><code>{title}</code> is not drawn. {escape(str(error))}</p>"
        return (
            f'<iframe sandbox="{SANDBOX}" title="{title}" width="100%" height="680" '
            f'style="border:1px solid #ccc;box-sizing:border-box" '
            f'srcdoc="{escape(page.getvalue().decode())}"></iframe>'
        )

    @property
    def matrix(self) -> Floats:
        """The measure's own values, unpruned, in the order of `nodes`. The row is the source."""
        return self._result.matrix(self._group)

    @property
    def nodes(self) -> "pd.DataFrame":
        """`id`, `label`, `prevalence` and the other node attributes."""
        import pandas as pd

        network = self._result.laid_out(self._result.nodes(self._group))
        return pd.DataFrame({"id": list(network.ids)} | node_columns(network))

    @property
    def edges(self) -> "pd.DataFrame":
        """The columns of the edge list, with `q` and `verdict` if the edges were tested."""
        import pandas as pd

        with_chance = self._result.settings.asks_for_test
        frames = [
            pd.DataFrame(plain_edge_columns(network, bool(self.groups), with_chance))
            for network in self._result.edge_lists(self._group)
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def groups(self) -> dict[str, "Graph"]:
        """With `split_by`, each group's graph."""
        names = self._result.groups if self._group is None else []
        return {name: Graph(self._result, name) for name in names}

    def to_networkx(self) -> "nx.Graph[str]":
        """A `DiGraph`, or a `Graph` for a symmetric measure."""
        from browsegraph.write.graphs import to_networkx

        return to_networkx(self._result.laid_out(self._result.network(self._group)))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        title: str | None = None,
        width: str | None = None,
        greyscale: bool | None = None,
        legend: bool | None = None,
    ) -> "Axes":
        """Draw the figure on these matplotlib axes, or on new ones, and return them.

        The keywords replace those that `build` was given. `width`, such as "85mm", is the printed
        width that the text is sized for; the figure is then scaled to fill `ax`.
        """
        from browsegraph.write.figure import draw_on

        if find_spec("matplotlib") is None:
            raise missing_extra("plot", "plot", "matplotlib")
        if ax is not None and not hasattr(ax, "transData"):
            raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        if not self._result.settings.styling.positions:
            raise UsageError("A figure needs positions. Build the graph without positions=False.")
        picture = _given(title=title, width=width, greyscale=greyscale, legend=legend)
        return draw_on(restyled(self._result, picture), self._group, ax)

    def write(
        self,
        path: str | os.PathLike[str] | IO[Any],
        format: str | None = None,
        *,
        node_table: str | os.PathLike[str] | None = None,
        title: str | None = None,
        width: str | None = None,
        dpi: int | None = None,
        greyscale: bool | None = None,
        legend: bool | None = None,
    ) -> None:
        """Write the file, whole or not at all. Its extension sets the format, unless `format` does.

        `path` may be an open file, which stays open. `node_table` names a CSV or TSV file for the
        nodes. The keywords, for a figure or a page, replace those that `build` was given.
        """
        picture = _given(title=title, width=width, dpi=dpi, greyscale=greyscale, legend=legend)
        table = None if node_table is None else os.fspath(node_table)
        if isinstance(path, str | os.PathLike):
            outputs = plan_outputs([os.fspath(path)], format, table)
        else:
            outputs = plan_outputs([str(getattr(path, "name", "the file"))], format, table)
            outputs[0] = replace(outputs[0], stream=path)
        flags = flags_of(PictureOptions, picture)
        check_outputs(outputs, self._result.settings, flags, bool(self.groups))
        write_outputs(self._result, outputs, self._group, picture)

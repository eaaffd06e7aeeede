"""The graph that `build` returns."""

import os
from typing import Any

from browsegraph.core.arrays import Floats
from browsegraph.graph.network import Network
from browsegraph.write import tables
from browsegraph.write.outputs import plan_outputs, write_outputs


class Graph:
    """A built graph. Communities and positions are worked out when first needed."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __repr__(self) -> str:
        network = self._network
        return f"<browsegraph.Graph: {network.measuring.measure}, {len(network.ids)} nodes>"

    @property
    def matrix(self) -> Floats:
        """The measure's own values, unpruned, in the order of `nodes`. The row is the source."""
        return self._network.matrix.copy()

    @property
    def nodes(self) -> Any:
        """A DataFrame: `id`, `label`, `prevalence` and the other node attributes."""
        import pandas as pd

        return pd.DataFrame({"id": list(self._network.ids)} | tables.node_columns(self._network))

    @property
    def edges(self) -> Any:
        """A DataFrame with the columns of the edge list."""
        import pandas as pd

        parts = self._network.parts
        frames = [
            pd.DataFrame(tables.plain_edge_columns(p, bool(self._network.groups))) for p in parts
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def groups(self) -> dict[str, "Graph"]:
        """With `split_by`, each group's graph."""
        return {name: Graph(network) for name, network in self._network.groups.items()}

    def to_networkx(self) -> Any:
        """A `DiGraph`, or a `Graph` for a symmetric measure."""
        from browsegraph.write.networkx import to_networkx

        return to_networkx(self._network)

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        node_table: str | os.PathLike[str] | None = None,
    ) -> None:
        """Write the file, whole or not at all. Its extension sets the format."""
        network = self._network
        table = None if node_table is None else os.fspath(node_table)
        outputs = plan_outputs(
            [os.fspath(path)], format, table, network.styling, bool(network.groups)
        )
        write_outputs(network, outputs, network.inputs)

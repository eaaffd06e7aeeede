"""The graph that `build` returns, and writing it."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from browsegraph.api.result import Result
from browsegraph.core.arrays import Floats
from browsegraph.core.errors import BrowsegraphError, UsageError, missing_extra, notice, refuse_if
from browsegraph.core.options import file_word, flags_of, options_from
from browsegraph.edges import Network
from browsegraph.evidence.options import Group
from browsegraph.map.map import Map
from browsegraph.metadata.conditions import BLANK_GROUP
from browsegraph.metadata.values import settled_dates
from browsegraph.settings import PictureOptions
from browsegraph.write import files
from browsegraph.write.files import FORMATS, GROUP, Output
from browsegraph.write.tables import edge_columns, node_columns, plain_edge_columns

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes

# Without allow-same-origin, a notebook's page can reach neither the notebook nor another map.
SANDBOX = "allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"
_ADDED_UP = (
    "One edge list holds all the groups, and Gephi would add them up. For Gephi, put {group} in "
    "the file's name, or write one .gexf for its timeline."
)


def write_outputs(
    result: Result,
    outputs: Sequence[Output],
    group: Group = None,
    picture: Mapping[str, Any] | None = None,
) -> list[Output]:
    """Write them all, or none. Gives the outputs with each group's name filled in.

    `picture` holds keywords that replace the build's own for a figure or a page.
    """
    outputs = files.by_group([replace(output, group=group) for output in outputs], result.groups)
    beside = {  # the picture of each Markdown file
        file: Output(f"{Path(file.name).with_suffix('')}-figure.png", FORMATS["png"], file.group)
        for file in outputs
        if file.format == FORMATS["md"] and not (file.stream or files.is_stream(file.name))
    }
    outputs += beside.values()
    files.check_places((file.name for file in outputs if not file.stream), result.inputs)
    for file in outputs:
        if limit := file.format.limit or "picture-edges" * file.format.is_picture:
            result.check_size(limit, result.covered(file.group))
    paged = [file.group for file in outputs if file.format.kind == "page"]
    pages = result.pages(paged) if paged else {}

    def content(file: Output) -> tuple[Any, ...]:
        group = file.group
        holds_groups = group is None and bool(result.groups)
        match file.format.kind:
            case "edge list":
                if holds_groups:
                    notice(_ADDED_UP)
                networks, asked = result.edge_lists(group), result.settings.asks_for_test
                tables = [edge_columns(own, holds_groups, asked) for own in networks]
                return tables, result.running.threads
            case "node table":
                return (result.with_communities(result.nodes(group)),)
            case "matrix":
                return result.scores[group].ids, result.matrix(group)
            case "graph" if file.format.has_timeline and holds_groups:
                return result.laid_out(result.nodes(None)), _periods(result, file)
            case "graph" if file.format.has_timeline:
                return result.laid_out(result.network(group)), {}
            case "graph":
                return (result.laid_out(result.network(group)),)
            case "figure" if file in beside.values():
                from browsegraph.write.findings import figure_of

                return figure_of(restyled(result, picture)), group
            case "figure":
                return restyled(result, picture), group
            case "report":
                from browsegraph.write.findings import report_of

                map_, name = restyled(result, picture), file_word(file.pattern or file.name)
                flags = [result.source, *map_.settings.flags.values(), "-o", name]
                command = f"browsegraph build {' '.join(flags)}"
                parts = report_of(map_, group, result.scores[group], result.finder, command)
                return parts, map_, group, Path(beside[file].name).name if file in beside else None
            case "page":
                from browsegraph.write.page import content_of

                map_ = restyled(result, picture)
                return (content_of(map_, pages[group], result.finder, result.topic_sums),)

    writers = [(file, partial(file.format.writer, *content(file))) for file in outputs]
    files.write_all([(file.name, write) for file, write in writers if not file.stream])
    for file, write in writers:
        if file.stream:
            files.write_open_file(file.stream, write)
    return outputs


def _periods(result: Result, file: Output) -> dict[tuple[float, float], Network]:
    """Each group's graph, by its span on Gephi's timeline."""
    grouping = result.settings.evidence.groupings["--split-by"]
    dated = [group for group in result.groups if group != BLANK_GROUP]
    plain = settled_dates(dated)
    spans = {span: group for group in dated if (span := grouping.span(plain.get(group, group)))}
    refuse_if(
        not dated or len(spans) < len(dated),
        f"One GEXF file shows the groups on a timeline, so {grouping.column} must hold numbers or "
        f'dates. For a file per group, write -o "map-{GROUP}.gexf".',
    )
    if len(dated) < len(result.groups):
        notice(f"{file.name} leaves out the documents with no {grouping.column}.")
    return {span: result.network(group) for span, group in sorted(spans.items())}


def restyled(result: Result, picture: Mapping[str, Any] | None) -> Map:
    """The build's map, with these keywords of a picture in place of its own."""
    if not picture:
        return result.map
    keywords = vars(result.settings.picture) | dict(picture)
    flags = {name: flag for name, flag in result.settings.flags.items() if name not in keywords}
    flags = dict(sorted((flags | flags_of(PictureOptions, keywords)).items()))
    settings = replace(result.settings, picture=options_from(PictureOptions, keywords), flags=flags)
    return replace(result.map, settings=settings)


def _given(**keywords: Any) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


class Graph:
    """A built graph. Communities and positions are worked out when first needed.

    A notebook shows it as the page. It can be pickled, and then no longer needs its input.
    """

    def __init__(self, result: Result, group: str | None = None) -> None:
        self._result, self._group = result, group

    def __repr__(self) -> str:
        measure, count = self._result.settings.measuring.measure, self._result.scores[None].count
        return f"<browsegraph.Graph: {measure}, {count} nodes>"

    def _repr_html_(self) -> str:
        page, title = io.BytesIO(), escape(repr(self))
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

        networks, with_group = self._result.edge_lists(self._group), bool(self.groups)
        asked = self._result.settings.asks_for_test
        frames = [pd.DataFrame(plain_edge_columns(own, with_group, asked)) for own in networks]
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
            outputs = files.plan_outputs([os.fspath(path)], format, table)
        else:
            outputs = files.plan_outputs([str(getattr(path, "name", "the file"))], format, table)
            outputs[0] = replace(outputs[0], stream=path)
        flags = flags_of(PictureOptions, picture)
        files.check_outputs(outputs, self._result.settings, flags, bool(self.groups))
        write_outputs(self._result, outputs, self._group, picture)

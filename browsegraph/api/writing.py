"""From a build's result to its files: what each format's writer is handed.

Everything is worked out first, so that an error or a notice comes before any byte is written.
Writers with heavy imports are loaded only when they are needed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from browsegraph.api.result import Result
from browsegraph.core.errors import notice, refuse_if
from browsegraph.core.options import file_word, flags_of, options_from
from browsegraph.edges import Network
from browsegraph.evidence.options import Group
from browsegraph.map.map import Map
from browsegraph.metadata.conditions import BLANK_GROUP
from browsegraph.metadata.values import settled_dates
from browsegraph.settings import PictureOptions
from browsegraph.write import files, tables
from browsegraph.write.files import Writer
from browsegraph.write.formats import FORMATS, GROUP, Output, one_for_each_group

if TYPE_CHECKING:
    from browsegraph.write.page.views import View

_DELIMITERS = {"csv": ",", "tsv": "\t"}


def write_outputs(
    result: Result,
    outputs: Sequence[Output],
    group: Group = None,
    picture: Mapping[str, Any] | None = None,
) -> list[Output]:
    """Write them all, or none. Give back what was written, with each group's name filled in.

    `picture` holds keywords that replace the build's own for a figure or a page.
    """
    outputs = one_for_each_group([replace(file, group=group) for file in outputs], result.groups)
    figures = {file: _figures_beside(result, file) for file in outputs}
    written = [*outputs, *(figure for beside in figures.values() for figure in beside.values())]
    files.check_places((file.name for file in written if not file.stream), result.inputs)
    for file in outputs:
        if file.format.limit:
            result.check_size(file.format.limit, result.covered(file.group))
    with_pages = [file.group for file in outputs if file.format.kind == "page"]
    pages = result.pages(with_pages) if with_pages else {}

    writers: dict[Output, Writer] = {}
    for file in outputs:
        match file.format.kind:
            case "edge list":
                writers[file] = _edge_list(result, file)
            case "node table":
                nodes = result.with_communities(result.nodes(file.group))
                writers[file] = partial(tables.write_nodes, nodes, _DELIMITERS[file.format.name])
            case "matrix":
                ids = result.scores[file.group].ids
                writers[file] = partial(tables.write_matrix, ids, result.matrix(file.group))
            case "graph":
                writers[file] = _graph_file(result, file)
            case "figure":
                writers[file] = _figure(restyled(result, picture), file)
            case "page":
                writers[file] = _page(result, restyled(result, picture), pages[file.group])
            case "report":
                writers |= _report(result, restyled(result, picture), file, figures[file])

    files.write_all([(file.name, write) for file, write in writers.items() if not file.stream])
    for file, write in writers.items():
        if file.stream:
            files.write_open_file(file.stream, write)
    return written


def restyled(result: Result, picture: Mapping[str, Any] | None) -> Map:
    """The build's map, with these keywords of a picture in place of its own."""
    if not picture:
        return result.map
    keywords = vars(result.settings.picture) | dict(picture)
    flags = {name: words for name, words in result.settings.flags.items() if name not in keywords}
    flags = dict(sorted((flags | flags_of(PictureOptions, keywords)).items()))
    settings = replace(result.settings, picture=options_from(PictureOptions, keywords), flags=flags)
    return replace(result.map, settings=settings)


def _holds_groups(result: Result, file: Output) -> bool:
    return file.group is None and bool(result.groups)


def _edge_list(result: Result, file: Output) -> Writer:
    with_group = _holds_groups(result, file)
    if with_group:
        notice(
            "One edge list holds all the groups, and Gephi would add them up. For Gephi, put "
            f"{GROUP} in the file's name, or write one .gexf for its timeline."
        )
    columns = [
        tables.edge_columns(network, with_group, with_chance=result.settings.asks_for_test)
        for network in result.edge_lists(file.group)
    ]
    delimiter = _DELIMITERS[file.format.name]
    return partial(tables.write_edges, columns, delimiter, result.running.threads)


def _graph_file(result: Result, file: Output) -> Writer:
    from browsegraph.write.gexf import write_gexf
    from browsegraph.write.graphs import write_graphml, write_json

    if _holds_groups(result, file):  # only GEXF can
        return partial(write_gexf, result.laid_out(result.nodes(None)), _periods(result, file))
    network = result.laid_out(result.network(file.group))
    if file.format.name == "gexf":
        return partial(write_gexf, network, {})
    if file.format.name == "json":
        return partial(write_json, network)
    return partial(write_graphml, network, show_progress=result.running.progress)


def _periods(result: Result, file: Output) -> dict[tuple[float, float], Network]:
    """Each group's graph, by its span on Gephi's timeline."""
    grouping = result.settings.evidence.groupings["--split-by"]
    dated = [group for group in result.groups if group != BLANK_GROUP]
    settled = settled_dates(dated)
    spans = {span: group for group in dated if (span := grouping.span(settled.get(group, group)))}
    refuse_if(
        not dated or len(spans) < len(dated),
        f"One GEXF file shows the groups on a timeline, so {grouping.column} must hold numbers or "
        f'dates. For a file per group, write -o "map-{GROUP}.gexf".',
    )
    if len(dated) < len(result.groups):
        notice(f"{file.name} leaves out the documents with no {grouping.column}.")
    return {span: result.network(group) for span, group in sorted(spans.items())}


def _figure(map_: Map, file: Output) -> Writer:
    from browsegraph.write.figure import write_pdf, write_png, write_svg

    write = {"svg": write_svg, "png": write_png, "pdf": write_pdf}[file.format.name]
    return partial(write, map_, file.group)


def _page(result: Result, map_: Map, views: list["View"]) -> Writer:
    from browsegraph.write.page import write_html
    from browsegraph.write.page.content import content_of

    return partial(write_html, content_of(map_, views, result.finder, result.topic_sums))


def _figures_beside(result: Result, file: Output) -> dict[str, Output]:
    """A Markdown file has its pictures beside it, unless it is a stream, which has no folder."""
    if file.format.name != "md" or file.stream or files.is_stream(file.name):
        return {}
    stem = Path(file.name).with_suffix("")
    names = ["figure", "groups"] if result.prevalences else ["figure"]
    return {name: Output(f"{stem}-{name}.png", FORMATS["png"], file.group) for name in names}


def _report(
    result: Result, map_: Map, file: Output, beside: Mapping[str, Output]
) -> dict[Output, Writer]:
    from browsegraph.write.report import report_of
    from browsegraph.write.report.markdown import write_markdown
    from browsegraph.write.report.parts import Figure

    name = file_word(file.pattern or file.name)
    command = [*map_.command, "-o", name]
    if Path(name).suffix[1:].lower() != file.format.name:
        command += ["--format", file.format.name]
    parts = report_of(map_, file.group, result.scores[file.group], result.finder, command)
    if file.format.name == "docx":
        from browsegraph.write.report.word import write_word

        return {file: partial(write_word, parts, file.group)}

    names = {name: Path(figure.name).name for name, figure in beside.items()}
    writers: dict[Output, Writer] = {file: partial(write_markdown, parts, file.group, names)}
    for part in parts:
        if isinstance(part, Figure) and beside:
            writers[beside[part.name]] = _figure(part.map, beside[part.name])
    return writers

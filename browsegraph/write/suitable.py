"""Which flags suit which outputs. A flag that would act on none of them is refused."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from browsegraph.core.errors import UsageError, missing_extra, refuse_if
from browsegraph.settings import Settings
from browsegraph.write.formats import GROUP, KINDS, PICTURES, Kind, Output


@dataclass(frozen=True)
class Need:
    """Some keywords, the kinds of output that they act on, and how an error says so."""

    keywords: str
    kinds: set[Kind]
    applies_to: str


_NEEDS = (
    Need(
        "backbone top min_weight min_lift max_q underwood one_way self_loops negative keys labels "
        "within significance contrast against",
        KINDS - {"matrix"},
        "edges or names, and --format matrix holds only the measure's values under the topics' ids",
    ),
    Need(
        "bootstrap",
        {"edge list", "graph", "page", "report"},
        "the edge list, a graph file, the page or a report. Add one",
    ),
    Need(
        "communities resolution",
        KINDS - {"edge list", "matrix"},
        "nodes, which this output does not list. Add --node-table FILE or a graph file",
    ),
    Need(
        "documents texts show link",
        {"page", "report"},
        "the HTML page or a report. Add -o FILE.html",
    ),
    Need(
        "width dpi greyscale legend",
        {"figure", "report"},
        "a figure. Add -o with .svg, .png or .pdf",
    ),
    Need("title", PICTURES, "a picture. Add -o with .html, .svg, .png or .pdf"),
    Need("positions_from", {"graph", *PICTURES}, "a graph file or a picture. Add one"),
    Need("positions", {"graph", *PICTURES}, "a graph file, and tables have no positions anyway"),
)


def check_outputs(
    outputs: Sequence[Output], settings: Settings, keywords: Collection[str], is_split: bool
) -> None:
    """Refuse what cannot be written, and any of the `keywords` that would act on no output."""
    kinds = {output.format.kind for output in outputs}
    if settings.styling.communities == "none":  # that is what a table has anyway
        keywords = set(keywords) - {"communities"}
    for need in _NEEDS:
        for keyword in need.keywords.split():
            if keyword in keywords and not kinds & need.kinds:
                raise UsageError(f"{_flag(keyword)} applies to {need.applies_to}.")
    refuse_if(
        "keys" in keywords and settings.noun == "document" and "page" not in kinds,
        "With --nodes documents, --keys names only the topics that a page lists. Add -o FILE.html.",
    )
    has_pixels = "report" in kinds or any(output.format.name == "png" for output in outputs)
    refuse_if(
        "dpi" in keywords and not has_pixels,
        "--dpi applies to a PNG; SVG and PDF are sharp at any size. Add -o FILE.png.",
    )
    for output in outputs:
        _check_output(output, settings, is_split)


def _flag(keyword: str) -> str:
    is_on_by_default = keyword in ("documents", "legend", "positions")
    return f"--no-{keyword}" if is_on_by_default else f"--{keyword.replace('_', '-')}"


def _check_output(output: Output, settings: Settings, is_split: bool) -> None:
    name = output.name
    format = output.format
    refuse_if(GROUP in name and not is_split, f"{GROUP} in {name} needs --split-by.")
    refuse_if(
        is_split and GROUP not in name and not format.holds_groups,
        f"--split-by writes a file per group: put {GROUP} in its name, as in "
        f'-o "map-{GROUP}{Path(name).suffix or ".csv"}".',
    )
    if format.is_picture and not settings.styling.positions:
        raise UsageError(f"{name} is a picture and needs positions. Leave out --no-positions.")
    if format.name == "docx" and find_spec("docx") is None:
        raise missing_extra(f"Writing {name}", "word", "python-docx")
    if format.kind in ("figure", "report") and find_spec("matplotlib") is None:
        raise missing_extra(f"Drawing {name}", "plot", "matplotlib")

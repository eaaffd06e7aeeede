"""From whatever the user gave to the parts of a corpus."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from browsegraph.core.arrays import is_sparse
from browsegraph.core.errors import InputError, listed, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.read.block import Wanted
from browsegraph.read.options import Reading
from browsegraph.read.parts import arrays, columnar
from browsegraph.read.parts.matrix_market import read_matrix_market
from browsegraph.read.parts.part import Part
from browsegraph.read.parts.text import TextPart, open_text
from browsegraph.read.source import Source, damaged, open_source


@dataclass(frozen=True)
class Opening:
    reading: Reading
    wanted: Wanted
    limits: Limits
    cleanup: ExitStack
    reread: bool = False
    reserved: str | None = None  # a column that is no topic


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_frame(given: object) -> bool:
    """A pandas DataFrame, or a table that speaks Arrow, as those of Polars do."""
    return hasattr(given, "columns") and (
        hasattr(given, "iloc") or hasattr(given, "__arrow_c_stream__")
    )


def inputs_of(source: Any) -> list[Any]:
    """A list is a list of shards, unless it is itself the rows of a matrix."""
    if not isinstance(source, list | tuple):
        return [source]
    refuse_if(not source, "Give at least one input.")
    first = source[0]
    shards = is_path(first) or hasattr(first, "read") or getattr(first, "ndim", 1) == 2
    return list(source) if shards else [source]


def open_parts(source: Any, how: Opening) -> list[Part]:
    inputs = inputs_of(source)
    paths = [Path(given).resolve() for given in inputs if is_path(given)]
    refuse_if(
        len(set(paths)) < len(paths), "The same input is given twice, which would count it twice."
    )
    return [part for given in inputs for part in _open(given, how)]


def _open(given: Any, how: Opening) -> Iterator[Part]:
    if is_frame(given):
        yield columnar.detected(columnar.frame_part(given), how.reading, how.limits, how.reserved)
    elif is_path(given) and str(given) != "-" and os.path.isdir(given):  # noqa: PTH112  (never raises)
        yield from _parquet_folder(Path(given), how)
    elif is_path(given) or hasattr(given, "read"):
        yield _open_file(*open_source(given, how.cleanup, how.reread), how)
    else:
        try:
            if hasattr(given, "mask") and hasattr(given, "filled"):
                given = given.astype(float).filled(np.nan)
            matrix = given if is_sparse(given) else np.asarray(given)
        except ValueError:
            raise InputError("The rows of the array differ in length.") from None
        yield arrays.matrix_part(matrix, "the array", "array", how.reading, how.wanted, how.limits)


def _open_file(source: Source, container: str, how: Opening) -> Part:
    if container == "text":
        how.reading.refuse(["sheet"], f"{source.name}, which is not a workbook")
        return open_text(source, how.reading, how.limits, how.reserved)
    if container == "parquet":
        part = columnar.parquet_part(source)
        return columnar.detected(part, how.reading, how.limits, how.reserved)
    if container == "matrix market":
        matrix = read_matrix_market(source, how.limits)
    else:
        file = source.seekable()
        container = zip_content(file, source.name) if container == "zip" else container
        if container == "workbook":
            return _open_workbook(file, source.name, how)
        matrix = arrays.load_matrix(source, container, file)
    return arrays.matrix_part(matrix, source.name, container, how.reading, how.wanted, how.limits)


def zip_content(file: Path | IO[bytes], name: str) -> str:
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise damaged(name, error) from None
    if not isinstance(file, Path):
        file.seek(0)
    if members and all(member.endswith(".npy") for member in members):
        return "npz"
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        return "workbook"
    raise InputError(f"{name} is a zip archive holding {listed(members)}. Unpack it first.")


def _open_workbook(file: Path | IO[bytes], name: str, how: Opening) -> Part:
    from browsegraph.read.parts.workbook import sheets_as_text

    how.reading.refuse(["delimiter", "encoding"], f"{name}, which is a workbook")
    reading = replace(how.reading, delimiter="tab", encoding="utf-8")
    sheets = sheets_as_text(file, name, reading.sheet)
    found: dict[str, TextPart] = {}
    faults: dict[int, InputError] = {}
    for title, text in sheets.items():
        try:
            source = Source(f"{name}, sheet {title}", data=text)
            found[title] = open_text(source, reading, how.limits, how.reserved)
        except InputError as error:
            faults[len(text)] = error
    if not found or max(faults, default=0) > max(len(sheets[title]) for title in found) * 20:
        raise faults[max(faults)]  # the largest sheet is the one that was meant
    if len(found) > 1:
        raise InputError(f"{name}: sheets {listed(found)} hold tables. Choose one with --sheet.")
    ((title, part),) = found.items()
    if len(sheets) > 1:
        notice(f"Read sheet {title} of {name}; --sheet chooses another.")
    return replace(part, layout=replace(part.layout, container="workbook", sheet=title))


def _parquet_folder(folder: Path, how: Opening) -> Iterator[Part]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p[0] in "._" for p in path.relative_to(folder).parts)
    )
    if not any(path.suffix in (".parquet", ".pq", "") for path in files):
        raise InputError(
            f"{folder} is a folder with no Parquet files in it. Name the files themselves, "
            f"as in {folder / '*.csv'}"
        )
    for path in files:
        if path.suffix in (".md", ".txt", ".json", ".crc"):
            continue
        source, container = open_source(path, how.cleanup)
        if container != "parquet":
            raise InputError(f"{path} is not a Parquet file. Move it out of {folder}.")
        part = columnar.parquet_part(source, folder)
        if len(files) == 1 or next(part.batches(1), None):  # Spark writes empty shards
            yield columnar.detected(part, how.reading, how.limits, how.reserved)

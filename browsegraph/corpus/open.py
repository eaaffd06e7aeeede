"""From whatever the user gave to a corpus: its shards and its metadata."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Matrix, is_sparse
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed
from browsegraph.core.titles import WORK, means
from browsegraph.core.workers import RunOptions, progress_bar
from browsegraph.corpus.corpus import (
    NOT_SHARDS,
    Corpus,
    has_names,
    no_shared_topic,
    note_graph_as_input,
    total_size,
)
from browsegraph.corpus.scan import parse_shard
from browsegraph.metadata.conditions import Grouping, SelectOptions
from browsegraph.metadata.join import INDEX, Metadata, joined, names_things, read_metadata
from browsegraph.metadata.select import captures
from browsegraph.metadata.values import Meaning, clues_in
from browsegraph.read import arrays, tables
from browsegraph.read.block import (
    Block,
    Layout,
    ReadOptions,
    ReadRequest,
    dominant_only,
    in_node_order,
)
from browsegraph.read.parsers import GATHERED, Entries, Parsed
from browsegraph.read.shards import (
    LoadedShard,
    Shard,
    TextShard,
    coded,
    from_blocks,
    from_entries,
    open_text,
    turned,
)
from browsegraph.read.source import Source, is_frame, is_path, open_source
from browsegraph.read.text import cell_texts


def inputs_of(source: Any) -> list[Any]:
    """A list is a list of shards, unless it is itself the rows of a matrix."""
    if not isinstance(source, list | tuple):
        return [source]
    refuse_if(not source, "Give at least one input.")
    first = source[0]
    are_shards = is_path(first) or hasattr(first, "read") or getattr(first, "ndim", 1) == 2
    return list(source) if are_shards else [source]


def open_shards(
    source: Any, reading: ReadOptions, request: ReadRequest, limits: Limits, cleanup: ExitStack
) -> list[Shard]:
    """Each input as a shard whose layout is known. A folder gives one for each of its files."""
    inputs = inputs_of(source)
    paths = [os.path.realpath(given) for given in inputs if is_path(given)]
    refuse_if(
        len(set(paths)) < len(paths), "The same input is given twice, which would count it twice."
    )
    shards: list[Shard] = []
    for given in inputs:
        previous = shards[-1] if shards else None
        if is_frame(given):
            shards.append(tables.with_layout(tables.frame_shard(given), reading, request, limits))
        elif is_path(given) and str(given) != "-" and os.path.isdir(given):  # noqa: PTH112  (never raises)
            for part in _parquet_folder(Path(given), cleanup, limits):
                previous = tables.with_layout(part, reading, request, limits, previous)
                shards.append(previous)
        elif is_path(given) or hasattr(given, "read"):
            file, container = open_source(given, cleanup, request.reread, limits)
            shards.append(_open_file(file, container, reading, request, limits, previous))
        else:
            values = _as_matrix(given)
            shard = arrays.matrix_shard(values, "the array", "array", reading, request, limits)
            shards.append(shard)
    return shards


def _as_matrix(given: Any) -> Matrix:
    try:
        if hasattr(given, "mask") and hasattr(given, "filled"):  # one of NumPy's masked arrays
            given = given.astype(float).filled(np.nan)
        return given if is_sparse(given) else np.asarray(given)
    except ValueError:
        raise InputError("The rows of the array differ in length.") from None


def _open_file(
    source: Source,
    container: str,
    reading: ReadOptions,
    request: ReadRequest,
    limits: Limits,
    previous: Shard | None,
) -> Shard:
    if container == "text" and arrays.is_json(source.start) and not reading.delimiter:
        container = "dfr-browser"
    if container == "text":
        reading.refuse(["sheet"], f"{source.name}, which is not a workbook")
        return open_text(source, reading, request, limits, previous)
    if container == "parquet":
        return tables.with_layout(
            tables.parquet_shard(source, limits), reading, request, limits, previous
        )
    if container == "matrix market":
        matrix = arrays.read_matrix_market(source, limits)
    elif container == "dfr-browser":
        matrix = arrays.read_dfr(source, limits)
    else:
        file = source.seekable(limits)
        if container == "workbook":
            return _open_workbook(file, source.name, reading, request, limits)
        matrix = arrays.load_matrix(source, container, file, limits)
    return arrays.matrix_shard(matrix, source.name, container, reading, request, limits)


def _open_workbook(
    file: Path | IO[bytes], name: str, reading: ReadOptions, request: ReadRequest, limits: Limits
) -> Shard:
    reading.refuse(["delimiter", "encoding"], f"{name}, which is a workbook")
    reading = replace(reading, delimiter="tab", encoding="utf-8")
    sheets = tables.sheets_as_text(file, name, reading.sheet, limits, "--sheet")
    shards: dict[str, TextShard] = {}
    faults: dict[int, InputError] = {}  # by the size of the sheet
    for title, text in sheets.items():
        try:
            source = Source(f"{name}, sheet {title}", data=text)
            shards[title] = open_text(source, reading, request, limits)
        except InputError as error:
            faults[len(text)] = error
    largest_read = max((len(sheets[title]) for title in shards), default=0)
    if max(faults, default=0) > 20 * largest_read:
        raise faults[max(faults)]  # the largest sheet is the one that was meant
    if len(shards) > 1:
        raise InputError(f"{name}: sheets {listed(shards)} hold tables. Choose one with --sheet.")
    ((title, shard),) = shards.items()
    if len(sheets) > 1:
        notice(f"Read sheet {title} of {name}; --sheet chooses another.")
    return replace(shard, layout=replace(shard.layout, container="workbook", sheet=title))


def _parquet_folder(
    folder: Path, cleanup: ExitStack, limits: Limits
) -> Iterator[tables.ColumnarShard]:
    def is_hidden(path: Path) -> bool:
        return any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)

    files = sorted(path for path in folder.rglob("*") if path.is_file() and not is_hidden(path))
    if not any(path.suffix in (".parquet", ".pq", "") for path in files):
        raise InputError(
            f"{folder} is one of several inputs, so it must hold Parquet shards. Give a "
            "model's folder by itself, or name the files, "
            f"as in {folder / '*.csv'}"
        )
    for path in files:
        if path.suffix in (".md", ".txt", ".json", ".crc"):
            continue
        source, container = open_source(path, cleanup)
        if container != "parquet":
            raise InputError(f"{path} is not a Parquet file. Move it out of {folder}.")
        shard = tables.parquet_shard(source, limits, folder)
        if len(files) == 1 or next(shard.batches(1), None):  # Spark writes empty shards
            yield shard


def with_selection(request: ReadRequest, selecting: SelectOptions) -> ReadRequest:
    """The request, widened to the names and the columns that the selection goes by."""
    key = [selecting.metadata_key] if selecting.metadata_key else []
    picked = selecting.picked
    return replace(
        request,
        names=selecting.by_name or bool(selecting.weight_column or (picked and picked.names)),
        columns=(*selecting.columns, *_grouped_columns(request), *request.columns, *key),
        reread=request.reread or selecting.metadata is not None or picked is not None,
        reserved=selecting.weight_column,
    )


def _groupings(request: ReadRequest) -> list[Grouping]:
    return [Grouping.parse(text, flag) for flag, text in request.groupings]


def _grouped_columns(request: ReadRequest) -> list[str]:
    """A grouping asks for two names, of which one will do."""
    names = [(grouping.column, grouping.whole_name) for grouping in _groupings(request)]
    return list(filter(None, chain.from_iterable(names)))


def _shared_ids(shards: list[Shard], table: Metadata, selecting: SelectOptions) -> list[str]:
    """The input's own columns that could be the key, since the table has them too."""
    if selecting.metadata_key or not selecting.by_name:
        return []
    # MALLET's index only counts the rows, so it is none of them.
    titles = (title for title in table.columns if names_things(title) and title != INDEX)
    return [
        title for title in titles if all(title in shard.layout.metadata_names for shard in shards)
    ]


def _joined(
    table: Metadata,
    shards: list[Shard],
    selecting: SelectOptions,
    request: ReadRequest,
    limits: Limits,
) -> Metadata:
    """The table with its key, which is chosen by trying it on the first documents."""
    key = selecting.metadata_key
    possible_keys = [key] if key else _shared_ids(shards, table, selecting)
    first = first_documents(shards[0], replace(request, names=True), limits)
    if first is None:
        raise InputError(f"{shards[0].name} has no documents. Export it again.")
    if not all(map(has_names, shards)):
        first = replace(first, names=None)
    input_columns = _with_captures(first, selecting)
    key_columns = {title: input_columns[title] for title in possible_keys if title in input_columns}
    table = joined(table, replace(first, columns=key_columns), shards[0].layout.id_title, selecting)
    return _titled_as_asked(table, [name for name in request.columns if name not in input_columns])


def _with_captures(block: Block, selecting: SelectOptions) -> dict[str, list[str]]:
    """The block's columns, and those that --name-pattern takes from its names."""
    if not selecting.pattern:
        return block.columns
    captured, _ = captures(selecting.pattern, block.names or [])
    return block.columns | captured


def _titled_as_asked(table: Metadata, asked: list[str]) -> Metadata:
    """--split-by year finds a column YEAR, if no other fits."""
    columns = dict(table.columns)
    for name in asked:
        alike = [title for title in table.columns if title.casefold() == name.casefold()]
        if name not in table.columns and len(alike) == 1:
            (title,) = alike
            columns[name] = table.columns[title]
            if title not in (*asked, table.key):
                columns.pop(title, None)
    return replace(table, columns=columns)


def first_documents(shard: Shard, request: ReadRequest, limits: Limits) -> Block | None:
    """The first block that has any documents, from which to learn how they are named."""
    return next(filter(len, _blocks([shard], request, limits)), None)


def _blocks(shards: list[Shard], request: ReadRequest, limits: Limits) -> Iterator[Block]:
    for shard in shards:
        for piece in parse_shard(shard, request, limits):
            yield from piece.blocks


def _clues(corpus: Corpus) -> Mapping[str, Mapping[str, str]]:
    """The clues that give each column one meaning in all blocks.

    The input is read ahead only as far as a cell such as 03/11/1787 is in doubt. `Selected`
    refuses what later rows overturn.
    """
    table = corpus.metadata
    selecting = corpus.selecting
    captured = selecting.pattern.groupindex if selecting.pattern else {}
    clues = {}
    input_columns = []
    for name in {*selecting.columns, *_grouped_columns(corpus.request)}:
        if table and name in table.columns and name not in captured:
            clues[name] = {**table.clues, **clues_in(table.columns[name])}
        else:
            clues[name] = _decimal_clues(corpus.layout, selecting)
            input_columns.append(name)
    is_piped = any(isinstance(shard, TextShard) and shard.source.stream for shard in corpus.shards)
    if not input_columns or is_piped:
        return clues
    for block in _blocks(corpus.shards, corpus.request, corpus.running.limits):
        columns = _with_captures(block, selecting)
        for name in input_columns:
            clues[name] |= clues_in(columns.get(name, ()))
        if not any(Meaning(name, clues[name]).is_open for name in input_columns):
            break
    return clues


def _decimal_clues(layout: Layout, selecting: SelectOptions) -> dict[str, str]:
    """What the input as a whole says of the decimal mark in its columns of metadata."""
    clues = {"file": layout.dialect.decimal} if layout.dialect else {}
    if selecting.decimal:
        clues["stated"] = selecting.decimal
    elif layout.container != "text":
        clues["stated"] = "."
    return clues


def note_taken_in_order(corpus: Corpus, keyword: str) -> None:
    """The caller's own table may well be in another order than a file, or than its metadata."""
    shard = corpus.shards[0]
    if has_names(shard) and (shard.path or corpus.selecting.by_name):
        notice(
            f"{keyword}= names no documents, so it is taken in the order of {corpus.name}. If it "
            "comes from another table, give a Series with the documents' names as its index.",
            f"{keyword}= names no documents, so it was taken in the order of the input.",
        )


def _check_columns(
    shards: list[Shard], metadata: Metadata | None, selecting: SelectOptions, request: ReadRequest
) -> list[str]:
    """Refuses a column that is asked for and absent. Gives the columns that all shards have."""
    added = list(metadata.columns) if metadata else []
    if selecting.pattern:
        added += selecting.pattern.groupindex
    known = [list(dict.fromkeys([*shard.layout.metadata_names, *added])) for shard in shards]
    optional = {selecting.metadata_key, *_grouped_columns(request)}  # the key may be a number
    needed = [name for name in request.columns if name not in optional]
    groupings = _groupings(request)
    for shard, columns in zip(shards, known, strict=True):
        grouped = [grouping.among(columns).column for grouping in groupings]
        for column in (*selecting.columns, *grouped, *needed):
            if column not in columns:
                raise InputError(
                    f"There is no column {column!r} for the documents of {shard.name}. "
                    f"The known columns are: {listed(columns, 30) or 'none'}. "
                    "More can come from --metadata FILE or --name-pattern."
                )
    return [column for column in known[0] if all(column in columns for columns in known)]


def open_corpus(
    source: Any,
    reading: ReadOptions,
    selecting: SelectOptions,
    running: RunOptions,
    request: ReadRequest,
) -> Corpus:
    """Opens the inputs and joins the metadata. The corpus must be closed, as `with` does."""
    request = replace(with_selection(request, selecting), missing_zero=reading.missing == "zero")
    selecting = replace(selecting, decimal=reading.decimal_mark)
    with ExitStack() as cleanup:
        shards = open_shards(source, reading, request, running.limits, cleanup)
        refuse_if(not shards, "The input holds no rows.")
        name = shards[0].name
        if len(shards) > 1:
            name += f" and {len(shards) - 1} more"
        must_load = reading.transpose or any(shard.layout.kind in GATHERED for shard in shards)
        refuse_if(
            running.scheduler and (must_load or not all(shard.path for shard in shards)),
            "--scheduler needs text or Parquet files with a document on each row, so that "
            "workers can read them and return sums.",
        )

        metadata = None
        with_keys = request  # this also asks for the columns that the metadata may be joined on
        if selecting.metadata is not None:
            id_title = "" if reading.transpose else shards[0].layout.id_title
            metadata = read_metadata(selecting, id_title, running.limits)
            shared = _shared_ids(shards, metadata, selecting)
            with_keys = replace(request, columns=(*request.columns, *shared))
        if must_load:
            shards = _loaded(shards, reading, running, with_keys)
            # Arrow would keep several times the matrix's own size.
            pa.default_memory_pool().release_unused()
        _check_shards(shards)
        if selecting.pattern and not all(map(has_names, shards)):
            raise InputError(
                f"The documents in {name} have no names for --name-pattern. Name their column "
                "with --id-column."
            )
        if metadata:
            metadata = _joined(metadata, shards, selecting, with_keys, running.limits)
            key_column = [title for title in with_keys.columns if title == metadata.via]
            names = request.names or metadata.by_name is not None
            request = replace(request, names=names, columns=(*request.columns, *key_column))
            # The table itself, which may be a DataFrame, need not travel to the workers.
            selecting = replace(selecting, metadata=metadata.name)

        columns = _check_columns(shards, metadata, selecting, request)
        corpus = Corpus(name, shards, reading, selecting, running, request, metadata, columns)
        corpus.request = replace(request, clues=_clues(corpus))
        if selecting.picked and not selecting.picked.names:
            note_taken_in_order(corpus, "where")
        return replace(corpus, cleanup=cleanup.pop_all())


def _loaded(
    shards: list[Shard], reading: ReadOptions, running: RunOptions, request: ReadRequest
) -> list[Shard]:
    """Long and transposed inputs have no document until they have been read to the end."""
    request = replace(request, names=True)
    with progress_bar(running.progress, total_size(shards)) as advance:
        if len(shards) > 1 and all(shard.layout.kind == "long" for shard in shards):
            files = _read_whole(shards, request, running, advance)
            loaded = _long_files(files, request, running.threads)
        else:
            loaded = [
                _gathered(_read_whole([shard], request, running, advance), request, running.threads)
                for shard in shards
            ]
    return [_turned(shard) if reading.transpose else shard for shard in loaded]


@dataclass(frozen=True)
class WholeFile:
    """A shard, and all its pieces as they were parsed."""

    shard: Shard
    pieces: list[Parsed]

    @property
    def entries(self) -> list[Entries]:
        return [piece.entries for piece in self.pieces if piece.entries]


def _long_files(files: list[WholeFile], request: ReadRequest, threads: int) -> list[LoadedShard]:
    """A document's rows may be spread over several long files, so they are gathered as one.

    Files that each hold whole documents stay apart if their names collide. They are two runs, or
    shards that number their rows alike, and are then judged as wide files would be.
    """
    files_with_rows = [file for file in files if file.entries]
    if len(files_with_rows) > 1:
        _check_long_files_meet(files_with_rows)
        if all(_holds_whole_documents(file) for file in files_with_rows) and _collide(files):
            return [_gathered([file], request, threads) for file in files_with_rows]
    return [_gathered(files, request, threads)]


def _check_long_files_meet(files: list[WholeFile]) -> None:
    """A file for each topic shares its documents, and a file for each year shares its topics."""
    topics = [_distinct(part.topics for part in file.entries) for file in files]
    apart = _with_nothing_in_common(topics)
    if not apart:
        return
    documents = [_distinct(part.documents for part in file.entries) for file in files]
    apart &= _with_nothing_in_common(documents)
    if apart:
        at = min(apart)
        neighbour = 1 if at == 0 else 0
        raise no_shared_topic(
            files[at].shard.name, topics[at], files[neighbour].shard.name, topics[neighbour]
        )


def _distinct(columns: Iterable[Any]) -> list[str]:
    """The texts in some dictionary-encoded parts of a column, each once."""
    texts = pa.chunked_array([column.dictionary for column in columns]).unique()
    return cell_texts(texts.to_pylist(), quoted=True)


def _with_nothing_in_common(lists: list[list[str]]) -> set[int]:
    """The places of those lists that share no text with any other."""
    counts = Counter(chain.from_iterable(map(set, lists)))
    return {at for at, texts in enumerate(lists) if all(counts[text] == 1 for text in texts)}


def _holds_whole_documents(file: WholeFile) -> bool:
    """Whether a typical document's shares add up to about 1, or 100, within this file."""
    if not any((part.values % 1).any() for part in file.entries):
        return False
    rows, _ = coded([part.documents for part in file.entries], quoted=True)
    sums = np.bincount(rows, np.concatenate([part.values for part in file.entries]))
    typical = float(np.median(sums))
    return any(0.7 * whole < typical < 1.05 * whole for whole in (1, 100))  # some are thresholded


def _collide(files: list[WholeFile]) -> bool:
    """Whether most documents of some file are also in another."""
    names = [_distinct(part.documents for part in file.entries) for file in files if file.entries]
    counts = Counter(chain.from_iterable(names))
    return any(2 * sum(counts[name] > 1 for name in part) > len(part) for part in names)


def _gathered(files: list[WholeFile], request: ReadRequest, threads: int) -> LoadedShard:
    """The files as one matrix in memory, under the name of the first."""
    name = files[0].shard.name
    layout = files[0].shard.layout
    if entries := [part for file in files for part in file.entries]:
        block, repeats = from_entries(entries, layout, request, threads)
        _note_repeats(repeats, name, request, pooled=len(files) > 1)
        note_graph_as_input(layout, block, name)
        _check_not_sentences(layout, block, name, request)
        return LoadedShard(name, layout, block)
    blocks = [block for file in files for piece in file.pieces for block in piece.blocks]
    if not blocks:
        raise InputError(f"{name} has no documents. Export it again.")
    topics = layout.topics or in_node_order(topic for block in blocks for topic in block.topics)
    return LoadedShard(name, layout, from_blocks(blocks, topics))


def _turned(shard: LoadedShard) -> LoadedShard:
    block = turned(shard.block, shard.name)
    topics = block.topics if shard.layout.topics else ()
    return LoadedShard(shard.name, replace(shard.layout, topics=topics, transposed=True), block)


def _read_whole(
    shards: list[Shard], request: ReadRequest, running: RunOptions, advance: Callable[[int], None]
) -> list[WholeFile]:
    files = []
    values_held = 0
    for shard in shards:
        way_out = f"{shard.name} is read whole. Save it with a row per document"
        pieces = []
        for piece in parse_shard(shard, request, running.limits, running.threads, advance):
            if piece.entries:
                values_held += len(piece.entries.values)
            values_held += sum(block.values.size for block in piece.blocks)
            running.limits.check("held-values", values_held, way_out)
            pieces.append(piece)
        files.append(WholeFile(shard, pieces))
    remarks = [piece.remark for file in files for piece in file.pieces if piece.remark]
    if remarks:
        notice(remarks[0])
    return files


def _check_not_sentences(layout: Layout, block: Block, name: str, request: ReadRequest) -> None:
    """Sentences have one topic each, but another column may name the documents that they form."""
    works = [
        title for title in layout.metadata_names if means(WORK, title) and title != layout.id_title
    ]
    if works and request.between_topics and np.diff(block.values.indptr).max() < 2:
        columns = f"{works[0]},{layout.names[layout.topic_columns[0]]}"
        raise InputError(
            f"{dominant_only(name)} Or, if the rows are parts of the documents in column "
            f'{works[0]!r}, count each document\'s topics with --columns "{columns}".'
        )


def _note_repeats(repeats: int, name: str, request: ReadRequest, pooled: bool) -> None:
    what = f"{name} repeats a document and topic on {counted(repeats, 'row')}"
    if repeats and not request.repeats:
        raise InputError(f"{what}, and --co-rated cannot sum ratings. Keep one row for each pair.")
    if repeats:
        warning = f" {NOT_SHARDS}" if pooled else ""
        notice(
            f"{what}; their values were summed.{warning}",
            f"The values of {counted(repeats, 'repeated row')} of the input were summed.",
        )


def _check_shards(shards: list[Shard]) -> None:
    """Pairs list only the topics that occur, so those are compared after the read."""
    complete = [shard for shard in shards if shard.layout.topics]
    for shard in complete[1:]:
        expected = complete[0].layout.topics
        topics = shard.layout.topics
        if topics is not expected and set(topics) != set(expected):
            raise InputError(
                f"Several inputs must be shards of one model, but {complete[0].name} has "
                f"{counted(len(expected), 'topic')} ({listed(expected, 5)}) and {shard.name} has "
                f"{len(topics)} ({listed(topics, 5)})."
            )

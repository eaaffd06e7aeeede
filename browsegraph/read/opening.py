"""Opening a corpus: its parts, the ones that must be read whole, and its metadata."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from browsegraph.core.errors import (
    InputError,
    counted,
    listed,
    notice,
    refuse_if,
)
from browsegraph.core.progress import progress_bar
from browsegraph.core.workers import Running
from browsegraph.read.about.metadata import Metadata, read_metadata
from browsegraph.read.about.selection import Selecting
from browsegraph.read.block import Block, Wanted
from browsegraph.read.corpus import Corpus, has_names, total_size
from browsegraph.read.gather import from_blocks, from_entries, turned
from browsegraph.read.options import Reading
from browsegraph.read.parts.inputs import Opening, open_parts
from browsegraph.read.parts.part import HeldPart, Part
from browsegraph.read.scan import first_names, parse_part
from browsegraph.read.topics import in_node_order


@dataclass(frozen=True)
class Purpose:
    """What the task at hand asks of the corpus."""

    columns: Sequence[str] = ()
    all_columns: bool = False
    negatives: bool = False
    repeats: bool = True  # repeated pairs in a long file may be summed
    between_topics: bool = True
    reread: bool = False


def open_corpus(
    source: Any, reading: Reading, selecting: Selecting, running: Running, purpose: Purpose
) -> Corpus:
    needed = (*selecting.columns, *purpose.columns)
    by_name = bool(selecting.pattern) or (
        selecting.metadata is not None and not selecting.metadata_by_row
    )
    wanted = Wanted(
        names=by_name or bool(selecting.weight_column),
        columns=None if purpose.all_columns else needed,
        negatives=purpose.negatives,
        missing_zero=reading.missing == "zero",
    )
    with ExitStack() as cleanup:
        reread = purpose.reread or selecting.metadata is not None
        how = Opening(reading, wanted, running.limits, cleanup, reread, selecting.weight_column)
        parts = open_parts(source, how)
        refuse_if(not parts, "The input holds no rows.")
        name = parts[0].name if len(parts) == 1 else f"{parts[0].name} and {len(parts) - 1} more"
        must_hold = reading.transpose or any(p.layout.kind in ("long", "state") for p in parts)
        refuse_if(
            running.scheduler and (must_hold or not all(part.path for part in parts)),
            "--scheduler needs text or Parquet files with a document on each row, so that "
            "workers can read them and return sums.",
        )
        if must_hold:
            parts = _held(parts, reading, running, wanted, purpose)
        _check_shards(parts)
        if by_name and not all(map(has_names, parts)):
            raise InputError(
                f"The documents in {name} have no names to match. Name their column with "
                "--id-column or, if the metadata is in the same order, add --metadata-by-row."
            )
        metadata = _metadata(parts[0], selecting, running, wanted)
        columns = _check_columns(parts, metadata, selecting, needed)
        # The table itself, which may be a DataFrame, need not travel to the workers.
        light = replace(selecting, metadata=metadata.name) if metadata else selecting
        return Corpus(
            name,
            parts,
            reading,
            light,
            running,
            wanted,
            metadata,
            columns,
            purpose.between_topics,
            cleanup.pop_all(),
        )


def _held(
    parts: list[Part], reading: Reading, running: Running, wanted: Wanted, purpose: Purpose
) -> list[Part]:
    """Long and transposed inputs have no document until they have been read to the end."""
    wanted = replace(wanted, names=True)
    # A document's rows may be spread over several long files.
    together = all(part.layout.kind == "long" for part in parts)
    held: list[Part] = []
    with progress_bar(running.progress, total_size(parts)) as advance:
        for group in [parts] if together else [[part] for part in parts]:
            name, layout = group[0].name, group[0].layout
            parsed = [
                piece
                for part in group
                for piece in parse_part(part, wanted, running.limits, running.threads, advance)
            ]
            block: Block
            if entries := [piece.entries for piece in parsed if piece.entries]:
                block, repeats = from_entries(entries, layout, wanted, running.threads)
                _note_repeats(repeats, name, purpose)
            elif blocks := [block for piece in parsed for block in piece.blocks]:
                topics = layout.topics or in_node_order(t for b in blocks for t in b.topics)
                block = from_blocks(blocks, topics)
            else:
                raise InputError(f"{name} has no documents. Export it again.")
            if reading.transpose:
                block = turned(block, name)
                layout = replace(
                    layout, topics=block.topics if layout.topics else (), transposed=True
                )
            held.append(HeldPart(name, layout, block))
    return held


def _note_repeats(repeats: int, name: str, purpose: Purpose) -> None:
    what = f"{name} repeats a document and topic on {counted(repeats, 'row')}"
    if repeats and not purpose.repeats:
        raise InputError(f"{what}, and --co-rated cannot sum ratings. Keep one row for each pair.")
    if repeats:
        notice(f"{what}; their values were summed.")


def _check_shards(parts: list[Part]) -> None:
    """Pairs list only the topics that occur, so those are compared after the read."""
    complete = [part for part in parts if part.layout.topics]
    for part in complete[1:]:
        ours, theirs = complete[0].layout.topics, part.layout.topics
        if set(ours) != set(theirs):
            raise InputError(
                f"Several inputs must be shards of one model, but {complete[0].name} has "
                f"{counted(len(ours), 'topic')} ({listed(ours, 5)}) and {part.name} has "
                f"{len(theirs)} ({listed(theirs, 5)})."
            )


def _metadata(
    part: Part, selecting: Selecting, running: Running, wanted: Wanted
) -> Metadata | None:
    if selecting.metadata is None:
        return None
    layout = part.layout
    id_name = "" if layout.id_column is None else layout.names[layout.id_column]
    return read_metadata(
        selecting.metadata,
        selecting.metadata_key,
        selecting.metadata_by_row,
        first_names(part, wanted, running.limits),
        id_name,
        running.limits,
    )


def _check_columns(
    parts: list[Part], metadata: Metadata | None, selecting: Selecting, needed: Sequence[str]
) -> list[str]:
    added = [
        *(metadata.columns if metadata else ()),
        *(selecting.pattern.groupindex if selecting.pattern else ()),
    ]
    known = [list(dict.fromkeys([*part.layout.metadata_names, *added])) for part in parts]
    for part, columns in zip(parts, known, strict=True):
        for column in needed:
            if column not in columns:
                raise InputError(
                    f"There is no column {column!r} for the documents of {part.name}. "
                    f"The known columns are: {listed(columns, 30) or 'none'}. "
                    "More can come from --metadata FILE or --name-pattern."
                )
    return [column for column in known[0] if all(column in columns for columns in known)]

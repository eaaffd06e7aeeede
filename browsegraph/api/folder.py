"""Finding a model in the folder that a program wrote: its matrix, and its topics' words.

Files are told by their content, with the same readers that read them in earnest. Only the start of
a file is looked at, and only so many files, since a whole corpus may lie beside the model.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from browsegraph.core.arrays import dense
from browsegraph.core.errors import BrowsegraphError, InputError, WrongInputs, quietly
from browsegraph.core.limits import Limits
from browsegraph.core.shell import for_bash
from browsegraph.core.text import and_list, listed
from browsegraph.core.titles import plain
from browsegraph.corpus.open import first_documents, open_shards
from browsegraph.metadata.side_files import Side, read_sheet
from browsegraph.names.keys import read_keys
from browsegraph.read.block import Block, Layout, ReadOptions, ReadRequest
from browsegraph.read.source import open_source

MOST_FILES = 300  # that are looked at
MOST_TEXTS = 20  # more files than this are a corpus, and are not each tried as topic words
HEAD_BYTES, SMALL_BYTES = 32_000, 2_000_000
SUBFOLDERS = ("output_csv", "data")  # where the Topic Modeling Tool and dfr-browser keep a model
DFR_COLUMNS = ("id", "title", "author", "journal", "volume", "issue", "date", "pages")

_NO_DATA = re.compile(
    r"(?i)\.(html?|svg|png|jpe?g|pdf|docx?|md|graphml|gexf|xml|py|r|ipynb|js|css)$"
)
_LIKELY_NAME = re.compile(r"(?i)topic|compos|keys|theta|gamma|state|words|terms|^(dt|tw|meta)\.")
_OUR_OUTPUT = re.compile(r'Source[,\t]Target[,\t]Type|Id[,\t]Label|\{"directed"')
_WORDS = {"word", "words", "term", "terms", "token", "tokens", "vocab", "vocabulary"}


@dataclass(frozen=True)
class Model:
    """What was found among some files."""

    matrix: Path
    words: Path | None = None
    metadata: Path | None = None  # dfr-browser's, which belongs to the matrix row by row
    rival_words: Sequence[Path] = ()  # if several disagree, none is taken
    offered: dict[str, list[Path]] = field(default_factory=dict)  # other tables, by their flag

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.matrix, self.words, self.metadata) if path]


@dataclass(frozen=True)
class _File:
    path: Path
    container: str
    head: str  # the start of a file of text

    @property
    def has_numbers(self) -> bool:
        """Whether it holds more digits than prose does, or is not text at all."""
        if self.head.startswith("{"):  # JSON is read whole, and only dfr-browser's is a matrix
            return bool(re.match(r'\{\s*"[ipx]"', self.head))
        return self.container != "text" or sum(map(str.isdigit, self.head)) > 0.03 * len(self.head)

    @property
    def has_numbered_lines(self) -> bool:
        """Whether nearly every line starts with a number, as in a list of topics."""
        lines = self.head.splitlines()[:20]
        return sum(bool(re.match(r'"?[0-9]+\b', line)) for line in lines) >= max(2, len(lines) - 1)

    @property
    def titles(self) -> list[str]:
        """The cells of its first line, in lower case."""
        return [plain(cell) for cell in re.split("[,;\t]", self.head.partition("\n")[0])]


@dataclass(frozen=True)
class _Matrix:
    path: Path
    layout: Layout
    first: Block  # its first documents


def find_model(folder: Path, reading: ReadOptions, limits: Limits) -> Model | None:
    """The one model in a folder. None stands for Parquet shards, which are read as they are."""
    parquet = list(islice(_parquet_files(folder), 2))
    if len(parquet) > 1 or any(path.parent != folder for path in parquet):
        return None
    for place in (folder, *(folder / name for name in SUBFOLDERS)):
        if place.is_dir() and (model := model_among(_likeliest_files(place), reading, limits)):
            return model
    if parquet:
        return None
    raise _no_model(folder, reading, limits)


def model_among(paths: Sequence[Path], reading: ReadOptions, limits: Limits) -> Model | None:
    with quietly():
        files = list(filter(None, map(_looked_at, paths)))
        matrices = _matrices(files, reading, limits)
        if not matrices:
            return None
        matrix = _fullest_of_one_model(matrices)
        others = [file for file in files if file.path not in {each.path for each in matrices}]
        metadata = None
        if matrix.layout.container == "dfr-browser":
            names = ("meta.csv", "meta.csv.zip")
            metadata = next((file.path for file in others if file.path.name in names), None)
        others = [file for file in others if file.path != metadata]
        word_files = _word_files(others, matrix, limits)
    are_alike = _agree(list(word_files.values()))
    return Model(
        matrix=matrix.path,
        words=next(iter(word_files), None) if are_alike else None,
        metadata=metadata,
        rival_words=[] if are_alike else list(word_files),
        offered=_offered([file for file in others if file.path not in word_files]),
    )


# --- Looking at the files.


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$"))


def _parquet_files(folder: Path) -> Iterator[Path]:
    """Those in the folder and below it. Of many files with no ending, a few are enough to tell."""
    unnamed = 0
    for place, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        for name in names:
            if _is_hidden(name):
                continue
            if name.endswith((".parquet", ".pq")):
                yield Path(place, name)
            elif "." not in name and unnamed < MOST_TEXTS:
                unnamed += 1
                file = _looked_at(Path(place, name))
                if file and file.container == "parquet":
                    yield file.path


def _likeliest_files(folder: Path) -> list[Path]:
    """Among very many files, a model's have a telling name, or an ending that few others have."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file()]
    names = [name for name in names if not (_is_hidden(name) or _NO_DATA.search(name))]
    endings = Counter(Path(name).suffix for name in names)
    names.sort(key=lambda name: (not _LIKELY_NAME.search(name), endings[Path(name).suffix], name))
    return [folder / name for name in sorted(names[:MOST_FILES])]


def _looked_at(path: Path) -> _File | None:
    """None for what holds no data, and for what browsegraph itself wrote."""
    try:
        with ExitStack() as cleanup:
            source, container = open_source(path, cleanup)
            head = source.peek(HEAD_BYTES)[0] if container == "text" else b""
    except BrowsegraphError:
        return None
    text = head.replace(b"\0", b"").decode("ascii", errors="ignore")  # enough to count digits in
    return None if _OUR_OUTPUT.match(text) else _File(path, container, text)


# --- The matrix.


def _opened(path: Path, reading: ReadOptions, limits: Limits) -> _Matrix | None:
    request = ReadRequest(names=True, negatives=True, missing_zero=reading.missing == "zero")
    with ExitStack() as cleanup:
        (shard,) = open_shards(path, reading, request, limits, cleanup)
        if shard.layout.kind in ("long", "state"):  # no document is whole before the end
            return _Matrix(path, shard.layout, Block(np.zeros((0, 0)), ()))
        first = first_documents(shard, request, limits)
    return None if first is None else _Matrix(path, shard.layout, first)


def _matrices(files: Sequence[_File], reading: ReadOptions, limits: Limits) -> list[_Matrix]:
    """The files that are beyond doubt matrices of documents and topics."""
    matrices = []
    for file in files:
        if file.has_numbers or reading.layout:
            with suppress(BrowsegraphError):
                matrix = _opened(file.path, reading, limits)
                if matrix and _is_of_documents(matrix, is_stated=bool(reading.layout)):
                    matrices.append(matrix)

    # The topics' words may be a matrix too, with a row for each topic and far more columns.
    fewest_topics = min((len(m.first.topics) for m in matrices if len(m.first)), default=0)
    matrices = [
        matrix
        for matrix in matrices
        if not (len(matrix.first) <= fewest_topics < len(matrix.first.topics) / 2)
    ]
    # MALLET's state and its lists of top documents hold the same model as its matrix, less well.
    return [matrix for matrix in matrices if len(matrix.first)] or matrices


def _is_of_documents(matrix: _Matrix, is_stated: bool) -> bool:
    """`is_stated` says that the user has given the layout with a flag."""
    layout = matrix.layout
    rows_are = "" if layout.id_column is None else plain(layout.names[layout.id_column])
    if rows_are in _WORDS and layout.kind != "state":
        return False
    if tuple(matrix.first.names or [""]) == matrix.first.topics:  # what --format matrix writes
        return False
    is_doubtful = layout.unconfirmed or (layout.kind == "long" and layout.value_column is None)
    return is_stated or not is_doubtful


def _fullest_of_one_model(matrices: Sequence[_Matrix]) -> _Matrix:
    """One program may write a model twice, once with every share and once with the largest."""
    fullest = min(matrices, key=lambda matrix: matrix.layout.kind != "wide")
    if not all(matrix is fullest or _are_one_model(fullest, matrix) for matrix in matrices):
        folder = fullest.path.parent
        raise InputError(
            f"{folder} holds several matrices that are not the same: "
            f"{listed(matrix.path.name for matrix in matrices)}. Name the one that you mean, as in "
            f"{for_bash(str(fullest.path))}. If they are parts of one corpus, name them all. If "
            "they are several training runs, name one, and give each of the others to --against."
        )
    return fullest


def _are_one_model(one: _Matrix, other: _Matrix) -> bool:
    """Whether their first documents have the same largest shares, up to rounding."""
    count = min(len(one.first), len(other.first), 100)
    if not count:
        return False
    peaks, other_peaks = (dense(m.first.values[:count]).max(axis=1) for m in (one, other))
    both_have_shares = (peaks > 0) & (other_peaks > 0)
    return bool(np.abs(peaks - other_peaks)[both_have_shares].max(initial=0) < 0.006)


def _no_model(folder: Path, reading: ReadOptions, limits: Limits) -> InputError:
    """If just one file is full of numbers, its own error says most."""
    paths = _likeliest_files(folder)
    message = f"{folder} holds no matrix of documents and topics that browsegraph can recognise."
    with quietly():
        numeric = [file.path for file in filter(None, map(_looked_at, paths)) if file.has_numbers]
        try:
            if len(numeric) == 1:
                _opened(numeric[0], reading, limits)
        except BrowsegraphError as error:
            return InputError(f"{message} {error}")
    if paths:
        message += f" It has {listed((path.name for path in paths), 8)}."
    return InputError(
        f"{message} Give the folder that your topic model wrote its results to, or name the "
        "matrix itself. In MALLET, that is the file of --output-doc-topics."
    )


# --- The topics' words.

TopWords = list[list[str]]  # the first few of each topic


def _word_files(files: Sequence[_File], matrix: _Matrix, limits: Limits) -> dict[Path, TopWords]:
    """The files that list words for the matrix's topics, the smallest first.

    A file with every word's weight is large, so it is read only if no small one will do.
    """
    is_corpus = len(files) > MOST_TEXTS
    small, large = [], []
    for file in sorted(files, key=lambda file: file.path.stat().st_size):
        if {"label", "rank"} & set(file.titles) and not _WORDS & set(file.titles):
            continue
        is_likely = bool(_LIKELY_NAME.search(file.path.name))
        if file.path.stat().st_size > SMALL_BYTES:
            if file.has_numbered_lines and is_likely:
                large.append(file.path)
        elif file.has_numbered_lines or is_likely or not is_corpus:
            small.append(file.path)
    for paths in (small, large):
        found = {path: words for path in paths if (words := _top_words(path, matrix, limits))}
        if found:
            return found
    return {}


def _top_words(path: Path, matrix: _Matrix, limits: Limits) -> TopWords:
    """Each topic's first words, if the file reads as the matrix's keys and not as labels."""
    layout = matrix.layout
    try:
        keys = read_keys(path, limits)
        topics = keys.topics(layout.topics or None, unnamed=only_counts_topics(layout))
    except BrowsegraphError:
        return []
    lengths = [len(topic.top) for topic in topics.values()]
    has_every_topic = len(topics) >= max(2, len(matrix.first.topics))
    are_lists = median(lengths or [0]) >= 5 or (len(set(lengths)) == 1 and lengths[0] >= 3)
    return [topic.top[:3] for topic in topics.values()] if has_every_topic and are_lists else []


def only_counts_topics(layout: Layout) -> bool:
    """Whether the topics' ids merely count the matrix's columns, so that keys may count from 1."""
    lacks_titles = not layout.header or layout.kind == "vector" or layout.transposed
    return bool(layout.topics) and not layout.mallet and lacks_titles


def _agree(files: Sequence[TopWords]) -> bool:
    """Whether all these files give nearly every topic some of the same first words."""
    for other in files[1:]:
        pairs = zip(files[0], other, strict=False)
        if sum(bool(set(ours) & set(theirs)) for ours, theirs in pairs) < 0.8 * len(files[0]):
            return False
    return True


# --- The other tables.


def _offered(files: Sequence[_File]) -> dict[str, list[Path]]:
    offered: dict[str, list[Path]] = {}
    for file in files:
        titles = set(file.titles)
        has_header = 1 < len(file.titles) < 100 and all(len(title) < 40 for title in titles)
        is_table = file.container == "workbook" or (has_header and any(map(str.isalpha, titles)))
        is_model_output = "rank" in titles or file.head.startswith(("#", "{"))
        if not is_table or is_model_output:
            continue
        if "label" in titles or "label" in file.path.name.lower():
            flag = "--labels"
        elif titles & {"text", "content", "body"}:
            flag = "--texts"
        else:
            flag = "--metadata"
        offered.setdefault(flag, []).append(file.path)
    return offered


def dfr_metadata(path: Path, limits: Limits) -> dict[str, list[str]]:
    """The columns of dfr-browser's meta.csv, which has no header. info.json may name later ones."""
    rows = list(read_sheet(Side(path, "--metadata"), limits).rows())
    if {"title", "date", "pubdate"} & {plain(cell) for cell in rows[0]}:
        titles, *rows = rows
    else:
        named = [*DFR_COLUMNS, *_extra_fields(path.with_name("info.json"))]
        width = max(map(len, rows))
        titles = [named[n] if n < len(named) else f"column{n + 1}" for n in range(width)]
    return {
        title: [row[column] if column < len(row) else "" for row in rows]
        for column, title in enumerate(titles)
    }


def _extra_fields(info: Path) -> list[str]:
    try:
        fields = json.loads(info.read_bytes())["VIS"]["metadata"]["spec"]["extra_fields"]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [str(name) for name in fields] if isinstance(fields, list) else []


# --- In words.


def what_was_taken(folder: Path, model: Model) -> str:
    """`model` holds only the files that no flag has replaced."""

    def name(path: Path) -> str:
        return path.relative_to(folder).as_posix()

    taken = [f"{name(model.matrix)} as the matrix"]
    if model.words:
        taken.append(f"{name(model.words)} as the topics' words")
    if model.metadata:
        taken.append(f"{name(model.metadata)} as the metadata")
    sentences = [f"In {folder}, took {and_list(taken)}."]
    if model.rival_words:
        names = listed(map(name, model.rival_words), 5)
        sentences.append(f"The words in {names} differ, so choose one with --keys.")
    offers = [
        f"{flag} {for_bash(str(path))}" for flag, paths in model.offered.items() for path in paths
    ]
    if offers:
        sentences.append(f"You could add {' or '.join(offers[:4])}.")
    return " ".join(sentences)


def check_not_one_model(paths: Sequence[Path], reading: ReadOptions, limits: Limits) -> None:
    """For inputs that failed as shards: if they are a model's several files, say what to type."""
    if len(paths) > MOST_FILES or not all(path.is_file() for path in paths):
        return
    try:
        model = model_among(paths, reading, limits)
    except BrowsegraphError:
        return
    if model and model.words:
        arguments = f"{for_bash(str(model.matrix))} --keys {for_bash(str(model.words))}"
        raise WrongInputs(
            f"{model.words} holds the topics' words, and is no further part of the matrix.",
            arguments,
        )

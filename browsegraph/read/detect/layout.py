"""From a sample of rows to a `Layout`: wide, long, vector, pairs or state."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.errors import InputError, UsageError
from browsegraph.core.text import listed, shown
from browsegraph.core.titles import means
from browsegraph.read.block import (
    HOW_TO_EXPORT,
    Dialect,
    Layout,
    ReadOptions,
    dominant_only,
    numbered,
)
from browsegraph.read.detect import traps
from browsegraph.read.detect.columns import (
    LongColumns,
    blank_neighbours,
    chosen_columns,
    confirmed_columns,
    find_column,
    long_columns,
    model_columns,
    remaining_columns,
    with_id,
)
from browsegraph.read.detect.sample import (
    Sample,
    Start,
    commonest,
    filled_width,
    find_start,
    is_vector,
)
from browsegraph.read.parsers import holds_pairs, items_of, name_end

_RANK_WORDS = ("rank", "ranking", "position", "order")


def named_columns(body: Sample, header: list[str], free: list[int]) -> LongColumns | None:
    """The columns of a long table, if the header says which they are."""
    ids = {c: header[c] for c in free if not body.fractional[c] and header[c]}
    topics = meaning.matching(meaning.TOPIC, ids)
    if not topics:
        return None
    topic = topics[0]
    is_of_topics = means(meaning.SAYS_TOPIC, ids.pop(topic))  # rather than of books or films
    documents = meaning.matching(meaning.DOCUMENT, ids)
    numeric = {c: header[c] for c in free if body.numeric[c] and c not in (*topics, *documents)}
    values = meaning.matching(meaning.VALUE, numeric)
    if not documents:
        if not values:
            return None
        documents = [c for c in ids if c not in values and not meaning.names_metadata(ids[c])]
        if len(documents) != 1:
            if body.is_unique(topic) and is_of_topics:
                raise traps.row_per_topic(body.name, header[topic])
            raise unclear_long_table(body.name, header)
    document = documents[0]

    # The titles of these columns of numbers say nothing of what they hold.
    unknown = [
        column
        for column, title in numeric.items()
        if column not in (*documents, *values) and not means(meaning.CIRCUMSTANCE, title)
    ]
    many_unknown = len(unknown) > (3 if values else 1)
    could_be_wide = (
        many_unknown
        or body.fractional[list(numeric)].sum() > 1
        or (unknown and not values and body.numeric[topic])
    )
    if could_be_wide and body.is_unique(document):
        return None  # this is a wide table, with a column that happens to have such a name

    value = next(iter(values or unknown), None)
    has_unknown_shares = any(body.fractional[c] and body.values[:, c].max() <= 1 for c in unknown)
    is_outdone = value is not None and not body.fractional[value] and has_unknown_shares
    if len(values) > 1 or (many_unknown and not values) or is_outdone:
        raise unclear_long_table(body.name, header)
    ranks = [c for c in numeric if meaning.plain(header[c]).rpartition(" ")[-1] in _RANK_WORDS]
    if ranks and value in (None, *ranks) and is_of_topics:
        raise InputError(
            f"{body.name} ranks documents and topics, in column {shown(header[ranks[0]])}, and "
            f"holds no shares. {HOW_TO_EXPORT} To count every row as 1 instead, add --columns "
            f"{document + 1},{topic + 1}"
        )
    links = set(zip(body.column(document), body.column(topic), strict=True))
    if value is not None and len(links) < 0.9 * len(body) and set(ids) - {document, value}:
        # Another column, perhaps the real id, tells the rows apart.
        raise unclear_long_table(body.name, header)
    return LongColumns(document, topic, value)


def shaped_columns(
    body: Sample, header: list[str] | None, free: list[int], forced: bool
) -> LongColumns | None:
    """The columns of a long table, if it cannot be wide. One that could be either is refused.

    It is `forced` to be long by --input-format.
    """
    if _has_row_index(body, header, free):
        free = free[1:]
    numeric = [column for column in free if body.numeric[column]]
    fractional = [column for column in free if body.fractional[column]]
    if not forced:
        if _has_two_ids(body, header, free):
            raise unclear_long_table(body.name, header)
        if len(fractional) > 1:
            return None
    if len(free) == 2 or (len(free) == 3 and free[2] in numeric):
        has_one_value = len(numeric) < 2 or (len(free) == 3 and fractional == [free[2]])
        ids_are_whole = set(fractional).isdisjoint(free[:2])
        if forced or (has_one_value and ids_are_whole):
            return LongColumns(*free)
    if forced or len(numeric) < 2:
        raise unclear_long_table(body.name, header)
    if len(free) == 3 and free[2] not in numeric and body.counts_up(free[0]):
        raise traps.unknown_table(body)  # each row has one number, as in MALLET's topic keys

    first = next((column for column in body.index if column in free), free[0])
    is_titled = header and meaning.names_a_document(header[first])
    has_named_rows = first not in numeric or body.index or is_titled
    first_repeats = not body.is_unique(first)
    if len(free) <= 4 and (first_repeats or not header or not has_named_rows):
        raise InputError(
            f"{body.name}: these {len(free)} columns could be a list of ratings or a small table "
            "of counts. For ratings add --columns DOC,TOPIC,VALUE (names, or positions such as "
            "1,2,3); for counts add --input-format wide."
        )
    if fractional and first_repeats:
        raise unclear_long_table(body.name, header)
    return None


def _has_row_index(body: Sample, header: list[str] | None, free: list[int]) -> bool:
    """Whether a column that only counts the rows stands in front of a long table."""
    if not header or len(free) < 3:
        return False
    first, second = free[:2]
    second_holds_ids = body.is_text[:, second].any() or not body.is_unique(second)
    return not header[first] and body.counts_up(first) and bool(second_holds_ids)


def _has_two_ids(body: Sample, header: list[str] | None, free: list[int]) -> bool:
    """Whether a table of many columns lists users and items, each several times."""
    if len(free) < 5 or len(body) < 10:
        return False
    if header is None:
        steps = np.diff(body.values[:, free[0]])
        rises_in_runs = (steps >= 0).all() and 2 < (steps > 0).sum() < len(steps) / 2
        return bool(rises_in_runs and not body.fractional[free[0]])
    ids = {c: header[c] for c in free if meaning.plain(header[c]).endswith(" id")}
    users = meaning.matching([meaning.PLAINLY_DOCUMENT], ids)
    return len(ids) > 1 and bool(users) and not body.is_unique(users[0])


def unclear_long_table(name: str, header: list[str] | None) -> InputError:
    known = f" Its columns are: {listed(filter(None, header))}." if header else ""
    return InputError(
        f"{name}: it is not clear which columns hold the document, the topic and the value. Name "
        f"them with --columns DOC,TOPIC,VALUE; for a column per topic, use --topic-columns.{known} "
        f"If it is neither kind of table: {HOW_TO_EXPORT}"
    )


def assign_columns(
    layout: Layout, body: Sample, header: list[str] | None, free: list[int], reading: ReadOptions
) -> Layout:
    """The layout with its kind and its topics, by the rules in docs/inputs.md, in their order.

    The `free` columns are those that nothing has claimed yet.
    """
    kind = reading.layout
    if reading.columns is not None:
        return _long(layout, long_columns(reading.long_columns, layout.names))
    given = chosen_columns(reading.topic_columns, layout.names) if reading.topic_columns else None
    if given and layout.id_column in given:
        raise UsageError("--id-column names one of the --topic-columns.")
    vectors = [c for c in given or free if _holds_vectors(body.column(c))]
    if vectors and (kind == "vector" or (given and len(given) == 1)):
        return _vector(layout, body, header, vectors)
    if kind == "vector":
        raise InputError(
            f"{body.name}: no column holds vectors such as [0.1, 0.9]. See --input-format."
        )
    if given:
        return _given(layout, body, header, free, given)

    no_index = [column for column in free if column not in body.index]
    can_be_confirmed = kind != "long" and not reading.transpose
    if can_be_confirmed and (confirmed := confirmed_columns(body, header, no_index)):
        return _wide(layout, body, header, confirmed)
    if vectors and kind is None:
        return _vector(layout, body, header, vectors)
    if kind is None and header and _holds_main_topic_only(body, header, free):
        raise dominant_only(body.name)
    if kind == "long" or (kind is None and layout.id_column is None):
        columns = named_columns(body, header, free) if header else None
        if columns is None and (kind or not reading.transpose):
            columns = shaped_columns(body, header, free, forced=kind == "long")
        if columns is not None:
            reading.refuse(["id_column"], "a long file; use --columns")
            return _long(layout, columns)
    topics = remaining_columns(body, header, no_index, reading.transpose)
    if len(topics) < (1 if kind else 2):
        raise unclear_long_table(body.name, header)
    return replace(_wide(layout, body, header, topics), unconfirmed=not reading.transpose)


def _holds_main_topic_only(body: Sample, header: list[str], free: list[int]) -> bool:
    titles = {column: header[column] for column in free}
    main = meaning.matching(meaning.MAIN_TOPIC, titles)
    if not main or meaning.matching([meaning.PLAINLY_TOPIC], titles):
        return False
    # A wide table that also notes the main topic has about a column for each topic it names.
    return bool(body.numeric[free].sum() <= max(3, len(set(body.column(main[0])))))


def _long(layout: Layout, columns: LongColumns) -> Layout:
    return replace(
        layout,
        kind="long",
        id_column=columns.document,
        topic_columns=(columns.topic,),
        value_column=columns.value,
    )


def _given(
    layout: Layout, body: Sample, header: list[str] | None, free: list[int], given: list[int]
) -> Layout:
    """Topics keep their numbers when --topic-columns leaves out others."""
    all_columns = model_columns(body, header, free, given)
    model = _wide(layout, body, header, all_columns)
    if all_columns == given:
        return model
    ids = dict(zip(all_columns, model.topics, strict=True))
    kept = set(given)
    return replace(
        model,
        topic_columns=tuple(given),
        topics=tuple(ids[column] for column in given),
        left_out=tuple(ids[column] for column in all_columns if column not in kept),
        complete_rows=False,
    )


def _wide(layout: Layout, body: Sample, header: list[str] | None, columns: list[int]) -> Layout:
    topics = numbered(len(columns))
    if header is not None:
        topics = tuple(header[c] or position for c, position in zip(columns, topics, strict=True))
    sums = body.values[: max(1, len(body) - 1), columns].sum(axis=1)  # the last may be cut short
    complete = bool((abs(sums[sums != 0] - 1) < 0.01).all())
    layout = replace(layout, topic_columns=tuple(columns), topics=topics, complete_rows=complete)
    return with_id(layout, body, header)


def _holds_vectors(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in ("", "[]")]
    return bool(filled) and 2 * sum(map(is_vector, filled)) >= len(filled)


def _vector(layout: Layout, body: Sample, header: list[str] | None, columns: list[int]) -> Layout:
    if any(cell.startswith("(") for cell in body.column(columns[0])):
        # Each pair has a cell, and later rows may fill the columns that are empty so far.
        rest = range(columns[-1] + 1, len(layout.names))
        columns = [*columns, *takewhile(lambda c: not any(body.column(c)), rest)]
        return with_id(replace(layout, kind="vector", topic_columns=tuple(columns)), body, header)
    if len(columns) > 1:
        columns = [c for c in columns if "topic" in layout.names[c].lower()] or columns
    if len(columns) > 1:
        raise InputError(
            f"{body.name}: columns {' and '.join(shown(layout.names[c]) for c in columns)} hold "
            "vectors. Choose one with --topic-columns."
        )
    cells = body.column(columns[0])
    first = next(filter(is_vector, cells))
    starts_with_a_share = re.match(r"\W*[0-9]*\.0*[1-9]", first)
    if holds_pairs(first) and first == cells[0] and starts_with_a_share:
        raise traps.unknown_table(body)  # this is the whole matrix, printed as a list of lists
    topics = () if holds_pairs(first) else numbered(len(items_of(first).split()))
    layout = replace(layout, kind="vector", topic_columns=tuple(columns), topics=topics)
    return with_id(layout, body, header)


_ANNOUNCES_PAIRS = re.compile(r"#doc|.*top ?topics", re.I)


def detect_state(head: bytes, reading: ReadOptions) -> Layout | None:
    """The layout of MALLET's --output-state, if the file is one."""
    is_state = reading.layout == "state" if reading.layout else b"#doc source pos" in head[:20]
    if not is_state:
        return None
    lines = head.splitlines()[:10]
    comments = next((i for i, line in enumerate(lines) if not line.startswith(b"#")), len(lines))
    alphas = next((line.split()[2:] for line in lines if line.startswith(b"#alpha :")), [])
    return Layout(
        "state",
        data_line=comments,
        header=comments > 0,
        names=("index", "name"),
        id_column=1,
        topics=numbered(len(alphas)),
    )


def detect_pairs(sample: Sample, dialect: Dialect | None, reading: ReadOptions) -> Layout | None:
    """Most rows must be distinct topic numbers with values, in an order that is no accident."""
    first = next((row for row in range(len(sample)) if _is_data(sample, row)), len(sample))
    if reading.header is not None and reading.skip_rows is not None:
        first = 1 if reading.header else 0
    above = sample.rows[:first]
    body = sample.after(first, most=100)
    if not len(body):
        return None
    forced = reading.layout == "pairs"
    announced = any(_ANNOUNCES_PAIRS.match(" ".join(row)) for row in above)
    if above and not (forced or announced) and _header_denies_pairs(above[-1], body):
        return None

    delimiter = dialect.delimiter if dialect else "\t"
    may_be_loose = delimiter == " " or (delimiter == "," and announced)
    lead, paired = _best_lead(body, delimiter if may_be_loose else None, forced, announced)
    rows_with_values = sum(filled_width(row) > lead for row in body.rows)
    if not paired or 2 * len(paired) <= rows_with_values:
        if forced:
            raise InputError(
                f"{sample.name}: the rows are not topic, value pairs. See --input-format."
            )
        return None

    header = above[-1] if above and not above[-1][0].startswith("#") else []
    totals = [row.total for row in paired if row.total]
    layout = Layout(
        "pairs",
        skip_rows=sample.lines[max(first - 1, 0)],
        data_line=sample.lines[first],
        header=first > 0,
        names=_titles_before_pairs(header, lead),
        id_column=min(lead, 2) - 1 if lead else None,
        loose_names=may_be_loose and lead == 2,
        complete_rows=bool(totals) and all(abs(total - 1) < 0.01 for total in totals),
    )
    if reading.id_column is not None:
        return replace(
            layout, id_column=find_column(reading.id_column, layout.names, "--id-column")
        )
    return layout


def _titles_before_pairs(header: list[str], lead: int) -> tuple[str, ...]:
    """The header's titles for the `lead` cells, or where it has none, those of MALLET's cells."""
    defaults = ["name"] if lead < 2 else ["index", "name"]
    defaults += [f"column{position}" for position in range(3, lead + 1)]
    titles = header + [""] * lead
    return tuple(titles[column] or defaults[column] for column in range(lead))


def _is_data(sample: Sample, row: int) -> bool:
    numbers = int(sample.is_number[row].sum())
    return bool(sample.is_number[row, 0] or numbers > 1 or (sample.values[row] % 1).any())


def _header_denies_pairs(header: list[str], body: Sample) -> bool:
    """A name for every cell means columns, unless they run `topic1,weight1,topic2,weight2`."""
    if filled_width(header) < max(map(filled_width, body.rows)) - 1:
        return False
    last = [meaning.around_number(name) for name in header[: filled_width(header)][-4:]]
    alternate = len(last) == 4 and last[0] == last[2] != last[1] == last[3]
    return None in last or not alternate


class _PairedRow(NamedTuple):
    pairs: int
    total: float  # the sum of its values, or 0 if its name took several cells


def _best_lead(
    body: Sample, loose_delimiter: str | None, forced: bool, announced: bool
) -> tuple[int, list[_PairedRow]]:
    """The number of cells before the pairs that fits most rows, and the rows that it fits.

    A `loose_delimiter` is one that MALLET's names may hold.
    """
    best_lead = 0
    best_rows: list[_PairedRow] = []
    for lead in (2, 1, 0, 3, 4, 5, 6):  # the usual ones first
        holds_values = body.fractional[:lead]
        if announced:  # then a fraction over 1 may be a name
            holds_values = holds_values & (body.values[:, :lead].max(axis=0) <= 1)
        if holds_values.any():
            continue  # those cells are a pair already
        rows = _paired_rows(body, lead, loose_delimiter if lead == 2 else None, forced)
        is_convincing = forced or announced or any(row.pairs > 1 for row in rows)
        if is_convincing and len(rows) > 1.2 * len(best_rows):
            best_lead = lead
            best_rows = rows
    return best_lead, best_rows


def _paired_rows(
    body: Sample, lead: int, loose_delimiter: str | None, forced: bool
) -> list[_PairedRow]:
    """The rows that are pairs after `lead` cells. There are none unless some value is a share."""
    paired = []
    has_fractions = False
    is_ragged = len(set(map(filled_width, body.rows))) > 2
    for at, row in enumerate(body.rows):
        stop = filled_width(row)
        start = name_end(row[:stop], lead, loose_delimiter) if loose_delimiter else lead
        if (stop - start) % 2 or not lead <= start < stop or body.is_text[at, start:stop].any():
            continue
        topics = body.values[at, start:stop:2]
        values = body.values[at, start + 1 : stop : 2]
        are_numbers = body.is_number[at, start:stop:2].all()
        if not are_numbers or (topics % 1).any() or topics.min() < 0:
            continue
        if len(set(topics)) < len(topics):
            continue
        is_ordered = (np.diff(values) <= 0).all() or (np.diff(topics) > 0).all()
        are_shares = values.min() >= 0 and 0 < values.sum() < 1.05
        if forced or (is_ordered and (are_shares or is_ragged)) or (are_shares and len(topics) > 2):
            paired.append(_PairedRow(len(topics), float(values.sum()) if start == lead else 0.0))
            if (values % 1).any() or row[start + 1] == "1.0":
                has_fractions = True
    return paired if has_fractions or forced else []


def detect_layout(
    sample: Sample, dialect: Dialect | None, reading: ReadOptions, reserved: str | None
) -> Layout:
    """`dialect` is None for a typed table. `reserved` names a column that is no topic."""
    if not len(sample):
        raise InputError(f"{sample.name} is empty. Export it again.")
    try:
        layout = None
        if reading.layout in (None, "pairs"):
            layout = detect_pairs(sample, dialect, reading)
        if layout is None:
            layout = _detect_table(sample, dialect, reading, reserved)
    except InputError:
        if not reading.layout and traps.hides_shares(sample):
            raise traps.unknown_table(sample) from None
        raise
    is_spaced = dialect is not None and dialect.delimiter == " "
    if not reading.layout and traps.is_home_made(layout, sample, is_spaced):
        raise traps.unknown_table(sample)
    return replace(layout, dialect=dialect, mallet=dialect is not None and not dialect.quoted)


def _detect_table(
    sample: Sample, dialect: Dialect | None, reading: ReadOptions, reserved: str | None
) -> Layout:
    """The layout of a table whose rows all have the same columns: wide, long or vector."""
    if sample.rows[0][0].startswith("#doc") and reading.header is None and len(sample) > 1:
        start = Start(1, is_header=False)  # MALLET's header says nothing about the rows under it
    elif dialect is None:
        start = Start(0, is_header=True)
    else:
        start = find_start(sample, reading)
    body = sample.after(start.row + 1 if start.is_header else start.row)
    if not len(body):
        raise InputError(f"{sample.name} has no rows of data. Export it again, or see --no-header.")

    layout, header = _outline(sample, start, body, reading)
    free = _free_columns(layout, body, header, reserved)
    layout = assign_columns(layout, body, header, free, reading)
    if layout.kind == "wide":
        if reading.topic_columns is None:
            blank = blank_neighbours(body, header, layout.topic_columns, len(layout.names))
            layout = replace(layout, blank_columns=blank)
        if not reading.transpose:
            if not reading.layout:
                traps.check_wide(layout, body, header)
            _check_names_differ(layout, sample.name)

    taken = {*layout.topic_columns, layout.id_column, layout.value_column}
    set_aside = [column for column in free if body.numeric[column] and column not in taken]
    if header is None and layout.id_column == 1 and body.counts_up(0):  # as MALLET writes it
        layout = replace(layout, names=("index", "name", *layout.names[2:]))
        set_aside = set_aside[1:]
    ids = [] if layout.id_column is None else body.column(layout.id_column)
    mirrored = layout.header and len(ids) > 4 and tuple(ids) == layout.topics[: len(ids)]
    return replace(layout, numeric_metadata=tuple(set_aside), mirrored=mirrored)


def _outline(
    sample: Sample, start: Start, body: Sample, reading: ReadOptions
) -> tuple[Layout, list[str] | None]:
    """A layout that has its lines and its columns' names but no topics yet, and any header."""
    row_width = commonest(map(len, body.rows))
    # Too long a row is left for the parser to report.
    width = max(filled_width(row) for row in body.rows if len(row) == row_width)
    header = None
    if start.is_header:
        header = _header(sample.rows[start.row], width, row_width)
        if len(header) > len(sample.rows[start.row]) and not reading.layout:
            traps.check_short_header(body, header, sample.lines[start.row])
        width = max(filled_width(header), min(width, len(header)))
        row_width = max(width, min(row_width, len(header)))
        header = header[:width]
    elif body.is_gappy:
        width = row_width
    titles = header or [""] * width
    names = tuple(title or f"column{position}" for position, title in enumerate(titles, start=1))
    id_column = None
    if reading.id_column is not None:
        id_column = find_column(reading.id_column, names, "--id-column")
    layout = Layout(
        "wide",
        skip_rows=sample.lines[start.row],
        data_line=body.lines[0],
        header=start.is_header,
        names=names,
        row_width=row_width,
        id_column=id_column,
    )
    return layout, header


def _free_columns(
    layout: Layout, body: Sample, header: list[str] | None, reserved: str | None
) -> list[int]:
    """The columns that no flag has claimed, and that are more than a margin."""

    def is_margin(column: int) -> bool:
        if any(body.column(column)):
            return False
        return not header[column] if header else column == 0 and not body.is_gappy

    free = [
        column
        for column, name in enumerate(layout.names)
        if column != layout.id_column and name != reserved and not is_margin(column)
    ]
    if header is None and body.has_index and not body.is_number[:, 1].any() and not body.is_gappy:
        return [column for column in free if column != 1]  # MALLET's names, even if all are empty
    return free


def _header(cells: list[str], width: int, row_width: int) -> list[str]:
    """R leaves out the header cell above its row names, and NumPy writes a # before its header."""
    if cells[0] == "#" and len(cells) == row_width + 1:
        return cells[1:]
    cells = [cells[0].removeprefix("# "), *cells[1:]]
    return ["", *cells] if len(cells) + 1 == width == row_width and cells[0] else cells


def _check_names_differ(layout: Layout, name: str) -> None:
    if twice := [topic for topic, count in Counter(layout.topics).items() if count > 1]:
        raise InputError(
            f"{name}, line {layout.skip_rows + 1}: two topic columns are named "
            f"{shown(twice[0])}. Rename one; if this row is no header, see --no-header and "
            "--skip-rows; if the columns are documents, add --transpose."
        )

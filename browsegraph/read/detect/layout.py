"""From a sample of rows to a `Layout`: wide, long, vector, pairs or state."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from browsegraph.core.errors import InputError, UsageError, listed, shown
from browsegraph.read.block import (
    HOW_TO_EXPORT,
    Dialect,
    Layout,
    ReadOptions,
    dominant_only,
    numbered,
)
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect import traps
from browsegraph.read.detect.columns import (
    blank_neighbours,
    chosen_columns,
    confirmed_columns,
    find_column,
    long_columns,
    model_columns,
    remaining_columns,
    with_id,
)
from browsegraph.read.detect.names import means
from browsegraph.read.detect.sample import Sample, filled_width, find_start, is_vector
from browsegraph.read.parsers import holds_pairs, items_of, name_end

LongColumns = tuple[int, int, int | None]
_RANKS = (["rank"], ["ranking"], ["position"], ["order"])


def named_columns(body: Sample, header: list[str], free: list[int]) -> LongColumns | None:
    """The columns, if the header says which they are."""
    ids = {c: header[c] for c in free if not body.fractional[c] and header[c]}
    topics = meaning.matching(meaning.TOPIC, ids)
    if not topics:
        return None
    is_of_topics = means(meaning.SAYS_TOPIC, ids.pop(topics[0]))
    documents = meaning.matching(meaning.DOCUMENT, ids)
    numeric = {c: header[c] for c in free if body.numeric[c] and c not in (*topics, *documents)}
    values = meaning.matching(meaning.VALUE, numeric)
    if not documents and values:
        documents = [c for c in ids if c not in values and not meaning.names_metadata(ids[c])]
        if len(documents) != 1:
            if body.is_unique(topics[0]) and is_of_topics:
                raise traps.row_per_topic(body.name, header[topics[0]])
            raise unclear_long_table(body.name, header)
    unknown = [c for c in numeric if not means(meaning.CIRCUMSTANCE, header[c])]
    unknown = [c for c in unknown if c not in (*documents, *values)]
    if not documents:
        return None
    several = len(unknown) > (3 if values else 1)
    if body.is_unique(documents[0]) and (
        several
        or body.fractional[list(numeric)].sum() > 1
        or (unknown and not values and body.numeric[topics[0]])
    ):
        return None  # a wide table with a column that happens to have such a name
    value = next(iter(values or unknown), None)
    shares = [c for c in unknown if body.fractional[c] and body.values[:, c].max() <= 1]
    outdone = value is not None and not body.fractional[value] and shares
    if len(values) > 1 or (several and not values) or outdone:
        raise unclear_long_table(body.name, header)
    ranks = [c for c in numeric if meaning.plain(header[c]).split()[-1:] in _RANKS]
    if ranks and value in (None, *ranks) and is_of_topics:
        raise InputError(
            f"{body.name} ranks documents and topics, in column {shown(header[ranks[0]])}, and "
            f"holds no shares. {HOW_TO_EXPORT} To count every row as 1 instead, add --columns "
            f"{documents[0] + 1},{topics[0] + 1}"
        )
    links = set(zip(body.column(documents[0]), body.column(topics[0]), strict=True))
    if value is not None and len(links) < 0.9 * len(body) and set(ids) - {documents[0], value}:
        # Another column, perhaps the real id, tells the rows apart.
        raise unclear_long_table(body.name, header)
    return documents[0], topics[0], value


def shaped_columns(
    body: Sample, header: list[str] | None, free: list[int], forced: bool
) -> LongColumns | None:
    """The columns, if the table cannot be wide. Refuses one that could be either."""
    indexed = header and len(free) > 2 and not header[free[0]] and body.counts_up(free[0])
    if indexed and (body.is_text[:, free[1]].any() or not body.is_unique(free[1])):
        free = free[1:]  # a row index in front of a long table
    numeric = [c for c in free if body.numeric[c]]
    fractional = [c for c in free if body.fractional[c]]
    if not forced and _has_two_ids(body, header, free):
        raise unclear_long_table(body.name, header)
    if len(fractional) > 1 and not forced:
        return None
    if len(free) in (2, 3) and (len(free) == 2 or free[2] in numeric):
        plain = len(numeric) < 2 or fractional == free[2:] != []
        if forced or (plain and not set(fractional) & set(free[:2])):
            return free[0], free[1], free[2] if len(free) == 3 else None
    if forced or len(numeric) < 2:
        raise unclear_long_table(body.name, header)
    if len(free) == 3 and free[2] not in numeric and body.counts_up(free[0]):
        raise traps.unknown_table(body)  # one number to a row, as in MALLET's topic keys
    first = next((column for column in body.index if column in free), free[0])
    is_titled = header and meaning.names_a_document(header[first])
    named_rows = first not in numeric or body.index or is_titled
    repeats = not body.is_unique(first)
    if len(free) <= 4 and (repeats or not header or not named_rows):
        raise InputError(
            f"{body.name}: these {len(free)} columns could be a list of ratings or a small table "
            "of counts. For ratings add --columns DOC,TOPIC,VALUE (names, or positions such as "
            "1,2,3); for counts add --input-format wide."
        )
    if fractional and repeats:
        raise unclear_long_table(body.name, header)
    return None


def _has_two_ids(body: Sample, header: list[str] | None, free: list[int]) -> bool:
    """Whether a table of many columns lists users and items, each several times."""
    if len(free) < 5 or len(body) < 10:
        return False
    if header is None:
        steps = np.diff(body.values[:, free[0]])
        rises = (steps >= 0).all() and 2 < (steps > 0).sum() < len(steps) / 2
        return bool(rises and not body.fractional[free[0]])
    ids = [c for c in free if meaning.plain(header[c]).endswith(" id")]
    users = meaning.matching(meaning.DOCUMENT[:1], {c: header[c] for c in ids})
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
    kind = reading.layout
    if reading.columns is not None:
        return _long(layout, *long_columns(reading.long_columns, layout.names))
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
    confirmed, no_index = [], [column for column in free if column not in body.index]
    if kind != "long" and not reading.transpose:
        confirmed = confirmed_columns(body, header, no_index)
    if confirmed:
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
            return _long(layout, *columns)
    topics = remaining_columns(body, header, no_index, reading.transpose)
    if len(topics) < (1 if kind else 2):
        raise unclear_long_table(body.name, header)
    return replace(_wide(layout, body, header, topics), unconfirmed=not reading.transpose)


def _holds_main_topic_only(body: Sample, header: list[str], free: list[int]) -> bool:
    named = {c: header[c] for c in free}
    main = meaning.matching(meaning.MAIN_TOPIC, named)
    if not main or meaning.matching(meaning.TOPIC[:1], named):
        return False
    # A wide table that also notes the main topic has about a column for each topic it names.
    return bool(body.numeric[free].sum() <= max(3, len(set(body.column(main[0])))))


def _long(layout: Layout, doc: int, topic: int, value: int | None) -> Layout:
    return replace(layout, kind="long", id_column=doc, topic_columns=(topic,), value_column=value)


def _given(
    layout: Layout, body: Sample, header: list[str] | None, free: list[int], given: list[int]
) -> Layout:
    """Topics keep their numbers when --topic-columns leaves out others."""
    every = model_columns(body, header, free, given)
    model = _wide(layout, body, header, every)
    if every == given:
        return model
    ids, kept = dict(zip(every, model.topics, strict=True)), set(given)
    return replace(
        model,
        topic_columns=tuple(given),
        topics=tuple(ids[column] for column in given),
        left_out=tuple(ids[column] for column in every if column not in kept),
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
    return 2 * sum(map(is_vector, cells)) >= sum(cell not in ("", "[]") for cell in cells) > 0


def _vector(layout: Layout, body: Sample, header: list[str] | None, columns: list[int]) -> Layout:
    if any(cell.startswith("(") for cell in body.column(columns[0])):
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
    first = next(filter(is_vector, body.column(columns[0])))
    is_top = body.rows[0][columns[0] :][:1] == [first]
    if holds_pairs(first) and is_top and re.match(r"\W*[0-9]*\.0*[1-9]", first):
        raise traps.unknown_table(body)  # the whole matrix, printed as a list of lists
    topics = () if holds_pairs(first) else numbered(len(items_of(first).split()))
    layout = replace(layout, kind="vector", topic_columns=tuple(columns), topics=topics)
    return with_id(layout, body, header)


_ANNOUNCES_PAIRS = re.compile(r"#doc|.*top ?topics", re.I)


def detect_state(head: bytes, reading: ReadOptions) -> Layout | None:
    lines = head.splitlines()[:10]
    if reading.layout != "state" and (reading.layout or b"#doc source pos" not in head[:20]):
        return None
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
    first = next((i for i in range(len(sample)) if _is_data(sample, i)), len(sample))
    if reading.header is not None and reading.skip_rows is not None:
        first = int(reading.header)
    above, body = sample.rows[:first], sample.after(first, most=100)
    forced = reading.layout == "pairs"
    announced = any(_ANNOUNCES_PAIRS.match(" ".join(row)) for row in above)
    is_denied = len(body) and above and _header_denies_pairs(above[-1], body)
    if not len(body) or (is_denied and not (forced or announced)):
        return None
    delimiter = dialect.delimiter if dialect else "\t"
    may_be_loose = delimiter == " " or (delimiter == "," and announced)
    best: tuple[int, int, list[float]] = (0, 0, [])
    for lead in (2, 1, 0, 3, 4, 5, 6):
        leading = body.values[:, :lead]
        if (body.fractional[:lead] & ((leading.max(axis=0) <= 1) | (not announced))).any():
            continue  # those cells are a pair already
        sums = _paired_rows(body, lead, delimiter if may_be_loose and lead == 2 else None, forced)
        paired = [count for count, _ in sums if count]
        if len(paired) > 1.2 * best[0] and (forced or announced or max(paired) > 1):
            best = (len(paired), lead, [total for _, total in sums])
    found, lead, totals = best
    bare = sum(filled_width(row) <= lead for row in body.rows)
    if 2 * found <= len(body) - bare or not found:
        if forced:
            raise InputError(
                f"{sample.name}: the rows are not topic, value pairs. See --input-format."
            )
        return None
    header = above[-1] if above and not above[-1][0].startswith("#") else []
    names = ["index", "name"][lead < 2 :] + [f"column{i}" for i in range(3, lead + 1)]
    layout = Layout(
        "pairs",
        skip_rows=sample.lines[max(first - 1, 0)],
        data_line=sample.lines[first],
        header=first > 0,
        names=tuple(header[i] if i < len(header) and header[i] else names[i] for i in range(lead)),
        id_column=min(lead, 2) - 1 if lead else None,
        loose_names=may_be_loose and lead == 2,
        complete_rows=any(totals) and all(abs(total - 1) < 0.01 for total in totals if total),
    )
    if reading.id_column is not None:
        return replace(
            layout, id_column=find_column(reading.id_column, layout.names, "--id-column")
        )
    return layout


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


def _paired_rows(
    body: Sample, lead: int, loose: str | None, forced: bool
) -> list[tuple[int, float]]:
    """For each row that is pairs after `lead` cells: its number of pairs, and their sum
    unless its name took more cells.
    """
    found, fractions = [], forced
    ragged = len(set(map(filled_width, body.rows))) > 2
    for i, row in enumerate(body.rows):
        stop = filled_width(row)
        start = name_end(row[:stop], lead, loose) if loose else lead
        cells = slice(start, stop)
        topics, values = body.values[i, cells][::2], body.values[i, cells][1::2]
        if (stop - start) % 2 or not lead <= start < stop or body.is_text[i, cells].any():
            continue
        whole = body.is_number[i, cells][::2].all() and not (topics % 1).any() and topics.min() >= 0
        if not whole or len(set(topics)) < len(topics):
            continue
        ordered = (np.diff(values) <= 0).all() or (np.diff(topics) > 0).all()
        shares = values.min() >= 0 and 0 < values.sum() < 1.05
        if forced or (ordered and (shares or ragged)) or (shares and len(topics) > 2):
            found.append((len(topics), float(values.sum()) if start == lead else 0.0))
            fractions = fractions or bool((values % 1).any()) or row[start + 1] == "1.0"
    return found if fractions else []


def detect_layout(
    sample: Sample, dialect: Dialect | None, reading: ReadOptions, reserved: str | None
) -> Layout:
    """`dialect` is None for a typed table. `reserved` names a column that is no topic."""
    if not len(sample):
        raise InputError(f"{sample.name} is empty. Export it again.")
    try:
        layout = (
            detect_pairs(sample, dialect, reading) if reading.layout in (None, "pairs") else None
        )
        layout = layout or _detect_table(sample, dialect, reading, reserved)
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
    if sample.rows[0][0].startswith("#doc") and reading.header is None and len(sample) > 1:
        first, has_header = 1, False  # MALLET's header says nothing about the rows under it
    else:
        first, has_header = find_start(sample, reading) if dialect else (0, True)
    if not len(body := sample.after(first + has_header)):
        raise InputError(f"{sample.name} has no rows of data. Export it again, or see --no-header.")
    row_width = Counter(map(len, body.rows)).most_common(1)[0][0]
    # Too long a row is left for the parser to report.
    width = max((filled_width(row) for row in body.rows if len(row) == row_width), default=0)
    header = _header(sample.rows[first], width, row_width) if has_header else None
    if header is not None:
        if len(header) > len(sample.rows[first]) and not reading.layout:
            traps.check_short_header(body, header, sample.lines[first])
        width = max(filled_width(header), min(width, len(header)))
        row_width = max(width, min(row_width, len(header)))
        header = header[:width]
    elif body.is_gappy:
        width = row_width
    names = tuple((header[i] if header else "") or f"column{i + 1}" for i in range(width))
    layout = Layout(
        "wide",
        skip_rows=sample.lines[first],
        data_line=body.lines[0],
        header=header is not None,
        names=names,
        row_width=row_width,
    )
    if reading.id_column is not None:
        layout = replace(layout, id_column=find_column(reading.id_column, names, "--id-column"))
    free = [
        column
        for column in range(width)
        if column != layout.id_column
        and names[column] != reserved
        and (any(body.column(column)) or (header[column] if header else column or body.is_gappy))
    ]
    if header is None and body.has_index and not body.is_number[:, 1].any() and not body.is_gappy:
        free = [column for column in free if column != 1]  # MALLET's names, even if all are empty
    layout = assign_columns(layout, body, header, free, reading)
    if layout.kind == "wide" and reading.topic_columns is None:
        blank = blank_neighbours(body, header, layout.topic_columns, width)
        layout = replace(layout, blank_columns=blank)
    if layout.kind == "wide" and not (reading.transpose or reading.layout):
        traps.check_wide(layout, body, header)
    if layout.kind == "wide" and not reading.transpose:
        _check_names_differ(layout, sample.name)
    taken = {*layout.topic_columns, layout.id_column, layout.value_column}
    aside = [c for c in free if body.numeric[c] and c not in taken]
    if header is None and layout.id_column == 1 and body.counts_up(0):
        layout, aside = replace(layout, names=("index", "name", *names[2:])), aside[1:]
    ids = [] if layout.id_column is None else body.column(layout.id_column)
    mirrored = len(ids) > 4 and tuple(ids) == layout.topics[: len(ids)]
    return replace(layout, numeric_metadata=tuple(aside), mirrored=mirrored and layout.header)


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

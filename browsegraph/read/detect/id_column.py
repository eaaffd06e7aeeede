"""Which column names the documents."""

from dataclasses import replace

from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import Sample
from browsegraph.read.layout import Layout


def with_id(layout: Layout, body: Sample, header: list[str] | None) -> Layout:
    """The documents' names: a column called so, else the first of text, else a number."""
    if layout.id_column is not None:
        return layout
    topics = set(layout.topic_columns)
    others = [c for c in range(len(layout.names)) if c not in topics and not body.fractional[c]]
    if header is None:
        before = [c for c in others if c < layout.topic_columns[0] and any(body.column(c))]
        if before[:2] == [0, 1] and body.numeric[0]:
            return replace(layout, id_column=1)  # MALLET: an index, then the name
        return replace(layout, id_column=next(iter(before or others), None))
    telling = meaning.matching(meaning.DOCUMENT[:2], {c: header[c] for c in others})

    def fitness(column: int) -> tuple[bool, ...]:
        return (
            body.is_unique(column),
            not body.counts_up(column),
            column in telling,
            meaning.names_a_document(header[column]),
            not body.numeric[column],
        )

    filled = [c for c in others if any(body.column(c))]
    likely = [c for c in filled if meaning.names_a_document(header[c]) or not body.numeric[c]]
    likely = likely or [c for c in others[:1] if c == 0 and body.is_unique(0)]
    return replace(layout, id_column=max(likely, key=fitness, default=None))

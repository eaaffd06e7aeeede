"""The answers of the commands that build no graph, as data and as text for people."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from math import isnan
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from browsegraph.core.shell import for_bash
from browsegraph.core.text import counted, listed
from browsegraph.evidence.documents import BY_NAMES
from browsegraph.evidence.runs import in_words
from browsegraph.evidence.verdict import FIGURES, QUESTIONS
from browsegraph.map.caption import capital
from browsegraph.map.trends import percent
from browsegraph.read.block import DELIMITERS

if TYPE_CHECKING:
    import pandas as pd

Facts = dict[str, Any]
Columns = dict[str, list[Any]]  # a table, as the cells under each title
WIDTH = 96
ARROWS = {"out": "->", "in": "<-", "both": "<->"}
MOST_TOPICS = 200  # that `inspect` prints
MOST_ROWS, MOST_CHARACTERS = 30, 400  # in a notebook


def for_terminal(text: str) -> str:
    """A name with a line break or an escape code in it must not disturb the terminal."""
    return "".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """The lines of a table. Floats are shown to four digits, and numbers are set flush right."""
    rows = list(rows)
    columns = []
    for place, title in enumerate(header):
        values = [row[place] for row in rows]
        cells = [title, *map(_text, values)]
        pad = str.rjust if all(map(_is_number, values)) else str.ljust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | None) or str(value).endswith("%")


def known(value: float) -> float | None:
    """A figure for JSON, which has no NaN."""
    return None if isnan(value) else float(value)


def titled(id_: str, label: str) -> str:
    """A topic's id, and its label if it has one."""
    return id_ if label == id_ else f"{id_} ({label})"


def _name(topic: Facts) -> str:
    """A topic's label. A bare number would be a riddle, so it gets its noun."""
    label: str = topic["label"] or topic["id"]
    return f"topic {label}" if label.isdecimal() else label


def rows_of(table: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*table.values(), strict=True)


def table_text(facts: Facts, table: Columns) -> list[str]:
    return aligned(list(table), rows_of(table))


def comparison(facts: Facts, table: Columns) -> Iterator[str]:
    """What `compare` prints: each topic's fate in the other runs, and then the totals."""
    first, *others = facts["runs"]
    match = facts["match"]
    rows = [dict(zip(table, row, strict=True)) for row in rows_of(table)]
    yield f"The topics of {first['run']}, from most to least stable:"
    for place, topic in enumerate(facts["topics"]):
        found = round(topic["recurrence"] * len(others))
        yield ""
        yield f"{titled(topic['id'], topic['label'])}: recurs in {found} of {len(others)}"
        width = max(len(run["run"]) for run in others)
        for row in rows[place * len(others) : (place + 1) * len(others)]:
            label = row.get("match_label", "")
            words = f": {label}" if label and label.replace(" ", "") != row["match"] else ""
            by_words = row.get("by_words")
            matched = in_words(row["verdict"], row["match"], row["similarity"], by_words, match)
            yield f"  {row['run']:<{width}}  {matched}{words}"
    yield ""
    counts = Counter((row["run"], row["verdict"]) for row in rows)
    verdicts = ("same", "split", "fused", "missing")
    totals = []
    for run in facts["runs"]:
        each = (None if run is first else counts[run["run"], verdict] for verdict in verdicts)
        totals.append([run["run"], run["topics"], *each, run["agreement"]])
    yield from aligned(["run", "topics", *verdicts, "agreement"], totals)
    yield ""
    topics = facts["topics"]
    always = sum(topic["recurrence"] == 1 for topic in topics)
    yield f"{always} of {len(topics)} topics recur in every run, at a match of {match:g} or more."
    if len(others) > 1:
        yield f"The run that agrees best with the others is {facts['best_run']}."


@dataclass(frozen=True)
class Passage:
    """What --show, --link and --texts add to a document."""

    metadata: list[str]
    link: str
    excerpt: str | None  # "" if its text is missing


def explanation(
    facts: Facts, table: Columns, passages: Sequence[Passage] = (), remark: str = ""
) -> Iterator[str]:
    """What `explain` prints. A pair opens with whether to believe it, and `remark` adds to that."""
    if "belief" in facts:
        first, second = map(_name, facts["topics"])
        yield f"The link between {first} and {second}:"
        yield from _indented(" ".join([facts["belief"], *facts["remarks"], remark]))
        yield ""
    for topic in facts["topics"]:
        yield from _about_topic(topic)
    if "stay" in facts:
        yield from _about_one(facts)
    if "lift" in facts:
        yield from _about_two(facts)
    yield ""
    if "not_tested" in facts:
        yield from wrap(f"Not tested against chance: {facts['not_tested']}.", WIDTH)
    yield from wrap(facts.get("taken_as", ""), WIDTH)
    yield from wrap(facts.get("counted", ""), WIDTH)
    for title, listing in (("supplied_by", "suppliers"), ("sources_by", "sources")):
        if listing in facts:
            yield from wrap(_about_suppliers(facts[title], facts[listing]), WIDTH)
    yield ""
    yield from _about_documents(table, passages)


def _indented(text: str) -> list[str]:
    return wrap(text, WIDTH, initial_indent="  ", subsequent_indent="  ")


def _about_topic(topic: Facts) -> Iterator[str]:
    yield f"Topic {titled(topic['id'], topic['label'])}: {topic['prevalence']:.2%} of the corpus"
    yield from _indented(" ".join(topic.get("words", ())))
    yield from (f"  In {sentence}" for sentence in topic.get("other_runs", ()))
    if "differs" in topic:
        first, second = topic["sides"]
        shares = f"{topic['prevalence_a']:.2%} in {first}, {topic['prevalence_b']:.2%} in {second}"
        yield f"  {shares}: {topic['differs']}"
    for side in topic.get("sides", ()):
        sources = [source for source in topic.get("sources", ()) if source["side"] == side]
        if sources:
            each = "; ".join(f"{source['name']} {source['prevalence']:.2%}" for source in sources)
            yield from _indented(f"{side}: {each}")
    if "varies" in topic:
        yield from _indented(topic["varies"])
        rows = map(_group_row, topic["groups"])
        yield from (f"  {line}" for line in aligned(["group", "share", "95% interval", ""], rows))


def _group_row(group: Facts) -> tuple[str, str, str, str]:
    interval = "" if group["low"] is None else f"{group['low']:.2%} to {group['high']:.2%}"
    remark = "" if group["tested"] else "too small to test"
    return group["group"], f"{group['prevalence']:.2%}", interval, remark


def _about_one(facts: Facts) -> Iterator[str]:
    yield f"A reader who looks for it stays with it {facts['stay']:.1%} of the time."
    linked = [
        (
            ARROWS[topic["direction"]],
            titled(topic["id"], topic["label"]),
            topic["lift"],
            topic["standing"],
        )
        for topic in facts["neighbours"]
    ]
    if linked:
        yield ""
        yield from aligned(["", "Linked on the map", "lift", ""], linked)
    for title, key in (("Readers go on to", "ways_out"), ("Readers come from", "ways_in")):
        rows = [
            (titled(way["id"], way["label"]), f"{way['weight']:.1%}", way["lift"])
            for way in facts[key]
        ]
        yield ""
        yield from aligned([title, "chance", "lift"], rows)
    yield ""
    yield "Lift is how many times as often that happens as for the average reader."


def _about_two(facts: Facts) -> Iterator[str]:
    first, second = map(_name, facts["topics"])
    yield ""
    yield from wrap(
        f"A reader who looks for {first} finds {second} {facts['weight']:.1%} of the time. The "
        f"other way round it is {facts['reverse_weight']:.1%}. Either is {facts['lift']:.3g} times "
        "as often as for the average reader, and that figure is the pair's lift.",
        WIDTH,
    )
    if facts.get("lift_within") is not None:
        yield f"Lift within groups: {facts['lift_within']:.4g}"
    for question, answer in facts["answers"].items():
        names = [name for name in FIGURES[question] if facts.get(name) is not None]
        figures = ", ".join(f"{name} {figure(facts[name])}" for name in names)
        yield f"  {QUESTIONS[question]} {capital(answer)}{f' ({figures})' if figures else ''}."
    if facts.get("q") is not None:
        yield "  Excess is how many times as often they meet as by chance. A small q or p passes."


def figure(value: float) -> str:
    """Three digits. An exponent, as in 3.4e-06, would stop most readers."""
    return "under 0.0001" if 0 <= value < 0.0001 else f"{value:.3g}"


def _about_suppliers(kind: str, suppliers: list[Facts]) -> str:
    parts = (
        f"{one['name']} {one['share']:.0%} ({percent(one['share_of_corpus'])} of the corpus)"
        for one in suppliers
    )
    by = "" if kind == BY_NAMES else f", by {kind}"
    return f"Its largest sources{by}: {'; '.join(parts)}."


def _about_documents(table: Columns, passages: Sequence[Passage]) -> Iterator[str]:
    if not table["document"]:
        yield "No document has all of these topics."
        return
    yield "The top documents. 'share' is each one's part of the whole, and a topic's number heads"
    yield "how much of the document is about that topic."
    shown = table | {"share": [f"{share:.2%}" for share in table["share"]]}
    if input_rows := shown.pop("input_row", []):
        shown["document"] = [
            f"{name} (row {row:,})" for name, row in zip(table["document"], input_rows, strict=True)
        ]
    if not passages:
        yield from aligned(list(shown), rows_of(shown))
        return
    for name, share, passage in zip(shown["document"], shown["share"], passages, strict=True):
        yield "  ".join(filter(None, [name, share, ", ".join(filter(None, passage.metadata))]))
        if passage.link:
            yield f"  {passage.link}"
        if passage.excerpt is not None:
            yield from _indented(passage.excerpt or "(no text found)")
            yield ""


def report_html(facts: Facts, table: Columns) -> str:
    """Any answer, as a notebook shows it."""
    lines = "".join(
        f'<tr><th style="text-align:left">{escape(name)}</th>{_cell(value, "left")}</tr>'
        for name, value in facts.items()
        if value is not None and value != []
    )
    count = len(next(iter(table.values()), ()))
    rows = _table(list(table), rows_of(table), count)
    # The classes keep MathJax from taking the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{lines}</table>{rows}</div>'


def _table(header: Sequence[str], rows: Iterable[Iterable[Any]], count: int) -> str:
    head = "".join(f'<th style="text-align:left">{escape(name)}</th>' for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in islice(rows, MOST_ROWS))
    rest = f"<p>The first {MOST_ROWS} of {count:,} rows.</p>" if count > MOST_ROWS else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}"


def _cell(value: Any, side: str | None = None) -> str:
    side = side or ("right" if isinstance(value, int | float) else "left")
    if isinstance(value, list) and value and isinstance(value[0], dict):
        content = _table(list(value[0]), (row.values() for row in value), len(value))
    else:
        text = _text(value)
        content = escape(text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "…")
    return f'<td style="text-align:{side}">{content}</td>'


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return listed(map(_text, value))
    if isinstance(value, dict):
        return listed(f"{name}: {_text(inner)}" for name, inner in value.items())
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else str(value)


def inspection(facts: Facts, table: Columns) -> Iterator[str]:
    """What `inspect` prints: how the input was read, and then its topics."""
    documents = f"{facts['documents']:,}"
    if facts["empty_documents"]:
        documents += f", {facts['empty_documents']:,} of them empty"
    if facts["selected_documents"] is not None:
        documents += f"; {facts['selected_documents']:,} selected"
    delimiter = facts["delimiter"]
    lines = {
        "Input": facts["input"],
        "Layout": f"{facts['layout']} ({facts['container']})",
        "Sheet": facts["sheet"],
        "Encoding": facts["encoding"],
        "Delimiter": next((word for word, c in DELIMITERS.items() if c == delimiter), delimiter),
        "Decimal mark": facts["decimal"],
        "Header": "yes" if facts["header"] else "no",
        "Documents": documents,
        "Tested as": facts["taken_as"],
        "Topics": f"{facts['topics']:,}",
        "Id column": facts["id_column"] or "none",
        "Metadata": listed(facts["metadata_columns"], 30) or "none",
        "Topic columns": listed(facts["topic_columns"], 8),
        "Value column": facts["value_column"],
        "Row sums": f"{facts['row_sum_min']:.6g} to {facts['row_sum_max']:.6g}",
        "Flags": " ".join(map(for_bash, facts["flags"])),
    }
    yield from (f"{name + ':':<15}{value}" for name, value in lines.items() if value)
    yield ""
    yield from _topics_by_size(table)


def _topics_by_size(table: Columns) -> Iterator[str]:
    columns = {
        "topic": table["topic"],
        "prevalence": ["" if share is None else f"{share:.2%}" for share in table["prevalence"]],
    }
    # A label that only repeats the topic's id, or its first words, says nothing new.
    words = table.get("words", table["topic"])
    labels = [
        "" if label == topic or its_words.startswith(label) else label
        for topic, label, its_words in zip(table["topic"], table["label"], words, strict=True)
    ]
    if any(labels):
        columns["label"] = labels
    if "words" in table:
        columns["words"] = words
    yield from aligned(list(columns), islice(rows_of(columns), MOST_TOPICS))
    if len(labels) > MOST_TOPICS:
        yield f"... and {len(labels) - MOST_TOPICS:,} more; --format csv lists them all."


def evaluation(facts: Facts, table: Columns) -> Iterator[str]:
    """What `recommend --evaluate` prints."""
    items = counted(facts["held_out"], "item")
    users = counted(facts["users"], "user")
    yield f"Held out {items} of {users}, with seed {facts['seed']}."
    yield ""
    header = ["method", *(f"{name}@{facts['n']}" for name in ("precision", "recall", "nDCG"))]
    yield from aligned(header, rows_of(table))


def simulation(facts: Facts, table: Columns) -> Iterator[str]:
    """What `simulate` prints."""
    yield "{steps:,} steps visited {topics_visited:,} of {topics:,} topics.".format(**facts)
    largest = f"Largest gap, {facts['largest_gap']:.4g}"
    for title, key in ((largest, "largest_gap_pair"), ("Least likely gap", "least_likely_pair")):
        pair = facts[key]
        source, target = (titled(pair[end], pair[f"{end}_label"]) for end in ("source", "target"))
        yield (
            f"{title}: {source} -> {target}, observed {pair['observed']:.4g} against "
            f"{pair['expected']:.4g} computed, in {pair['visits']:,} visits."
        )
    yield verdict(facts)


def verdict(facts: Facts) -> str:
    """Whether a simulation agrees with the formula, in one sentence."""
    p = f"(p = {facts['p_value']:.2g}, allowing for the number of pairs)"
    if facts["agrees"]:
        return f"The simulation agrees with the formula: every gap is within sampling error {p}."
    return f"The simulation DISAGREES with the formula: a gap is beyond sampling error {p}."


@dataclass(frozen=True, repr=False)
class Report:
    """`summary` holds the single facts, and `table` the rows. It prints as the command does."""

    summary: dict[str, Any]
    _name: str
    _columns: Columns
    _as_text: Callable[[Facts, Columns], Iterable[str]]

    def __repr__(self) -> str:
        return f"<browsegraph.Report: {self._name} ({', '.join(self._columns)})>"

    def __str__(self) -> str:
        return "\n".join(map(for_terminal, self._as_text(self.summary, self._columns)))

    def _repr_html_(self) -> str:
        return report_html(self.summary, self._columns)

    @property
    def table(self) -> "pd.DataFrame":
        """A DataFrame with the columns that `--format csv` prints."""
        import pandas as pd

        return pd.DataFrame(self._columns)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        rows = [dict(zip(self._columns, row, strict=True)) for row in rows_of(self._columns)]
        return self.summary | {self._name: rows}


def columns_of(report: Report) -> Columns:
    """The table without pandas, which is slow to load."""
    return report._columns

"""The report for an article, read back by a Markdown parser and by python-docx."""

import inspect
import io
import pickle
import re
import shlex
import zipfile
from functools import cache
from urllib.parse import unquote

import docx
import numpy as np
import pandas as pd
import pytest
from helpers import (
    KEYS,
    LABELS,
    MODEL,
    RUNS,
    THETA,
    by_row,
    example_theta,
    naive_browsing,
    random_theta,
    run,
)
from markdown_it import MarkdownIt
from noise import in_works, works_of
from PIL import Image

import browsegraph
from browsegraph.api.build import BuildOptions
from browsegraph.core.options import flags_of
from browsegraph.write.report.methods import IN_WORDS, PRESENTATION

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
QUICK = {"dpi": 30}


class Markdown:
    """What a reader sees: the paragraphs, the tables' cells, the pictures and the command."""

    def __init__(self, text):
        self.paragraphs, self.tables, self.pictures, self.kinds = [], [], [], set()
        into = self.paragraphs
        for token in PARSER.parse(text):
            self.kinds |= {
                part.type.removesuffix("_open") for part in (token, *(token.children or ()))
            }
            if token.type == "table_open":
                self.tables.append([])
            elif token.type == "tr_open":
                self.tables[-1].append(into := [])
            elif token.type == "table_close":
                into = self.paragraphs
            elif token.type == "code_block":
                into.append(token.content.strip())
            elif token.children and token.children[0].type == "image":
                self.pictures.append(token.children[0].attrs["src"])
            elif token.type == "inline":
                into.append("".join(own.content for own in token.children))

    def under(self, heading):
        return self.paragraphs[self.paragraphs.index(heading) + 1 :]

    def section(self, heading, following):
        paragraphs = self.under(heading)
        ends = (place for place, text in enumerate(paragraphs) if text.startswith(following))
        return " ".join(paragraphs[: next(ends)])

    @property
    def findings(self):
        return self.section("What was found", "Figure 1. ")

    @property
    def methods(self):
        return self.section("Methods", "This command makes")

    @property
    def pairs(self):
        """The rows of the last table, which has all the pairs."""
        header, *rows = self.tables[-1]
        return [dict(zip(header, row, strict=True)) for row in rows]

    @property
    def text(self):
        return " ".join(self.paragraphs + [c for t in self.tables for row in t for c in row])


def report(source, **options):
    browsegraph.build(source, **options).write(text := io.StringIO(), format="md", **QUICK)
    return Markdown(text.getvalue())


@pytest.fixture(scope="module")
def frame():
    """Topics 0 and 1 meet, most of all in work w3. Topic 5 is more common in the even works."""
    random = np.random.default_rng(0)
    frame = in_works(random, [20] * 24, 6, 3, 1).add_prefix("t")
    frame.loc[(random.random(480) < 0.1) | (frame.index.str[:5] == "w3_01"), ["t0", "t1"]] += 2
    frame.loc[works_of(frame) % 2 == 0, "t5"] *= 6
    return frame.div(frame.sum(axis=1), axis=0)


def sides(frame):
    work = works_of(frame)
    return by_row(side=np.where(work % 2, "odd", "even"), era=work // 12, author=work % 4)


def test_the_table_has_each_pair_once_with_its_figures_and_the_findings_first(frame):
    found, edges = report(frame), browsegraph.build(frame, backbone=True).edges
    header, *rows = found.tables[-1]
    assert header == [
        "Topic A",
        "Topic B",
        "A → B",
        "B → A",
        "Lift",
        "Verdict",
        "Most from (source)",
    ]
    ends = map(frozenset, zip(edges.Source, edges.Target, strict=True))
    verdicts = dict(zip(ends, edges.verdict, strict=True))
    assert {frozenset(row[:2]): row[5] for row in rows} == verdicts and len(rows) == len(verdicts)
    assert set(rows[0][:2]) == {"t0", "t1"}
    assert (rows[0][5], rows[-1][5]) == ("more than chance", "could be chance")
    for a, b, there, back, lift, _, supplier in rows:
        met = frame[a] * frame[b]
        expected = [100 * met.sum() / frame[topic].sum() for topic in (a, b)]
        assert [float(cell[:-1]) for cell in (there, back)] == pytest.approx(expected, abs=0.051)
        assert expected[0] >= expected[1]
        assert float(lift) == pytest.approx(
            met.mean() / frame[a].mean() / frame[b].mean(), abs=0.051
        )
        parts = met.groupby(works_of(frame)).sum() / met.sum()
        assert supplier == f"w{parts.idxmax()}, {parts.max():.0%} (4%)"
    a, b, there, *_ = rows[0]
    assert f"looks for “{a}” happens on “{b}” {there} of the time" in found.findings
    passed = list(verdicts.values()).count("more than chance")
    assert f"Of the {len(rows)} pairs on the map, {passed} meet" in found.findings


@pytest.fixture(scope="module")
def example():
    options = {"labels": LABELS, "keys": KEYS, "against": str(RUNS / "seed?.txt.gz")}
    return report(MODEL, **options), browsegraph.build(MODEL, backbone=True, **options)


def test_the_findings_name_the_clusters_and_what_not_to_rely_on(example):
    found, graph = example
    nodes = graph.nodes
    largest = nodes.groupby("community").prevalence.agg(["sum", "size"]).nlargest(1, "sum").iloc[0]
    assert nodes.community.nunique() == 6 and "fall into six clusters" in found.findings
    assert (
        f"with {largest['size']:.0f} topics and {largest['sum']:.0%} of the text" in found.findings
    )
    unstable = found.findings.partition("Build no argument on the rest: ")[2].partition("”. ")[0]
    assert set(re.findall("“([^”]*)", unstable)) == set(nodes.label[nodes.recurrence < 0.5])

    header, *rows = found.tables[0]
    assert header == [
        "Cluster",
        "Topic",
        "Top words",
        "Share of the text",
        "Other runs that have it",
    ]
    by_label = nodes.set_index("label")
    assert sorted(row[1] for row in rows) == sorted(nodes.label)
    for cluster, label, words, share, runs in rows:
        topic = by_label.loc[label]
        assert by_label.community[cluster] == topic.community
        assert topic.words.startswith(words.replace(",", ""))
        assert float(share[:-1]) == pytest.approx(100 * topic.prevalence, abs=0.051)
        assert runs == f"{4 * topic.recurrence:.0f} of 4"
    assert [len(table) - 1 for table in found.tables] == [40, 10, 76]


def test_a_pair_that_failed_two_checks_stands_below_those_that_failed_one(example):
    verdicts = [pair["Verdict"] for pair in example[0].pairs]
    failed = [
        (not words.startswith("more than chance")) + (not re.search("again in [234] of", words))
        for words in verdicts
    ]
    assert failed == sorted(failed) and set(failed) == {0, 1, 2}


def test_the_strongest_pair_goes_by_its_stronger_direction():
    browsing = naive_browsing(example_theta()[:300])
    np.fill_diagonal(browsing, 0)
    source, target = np.unravel_index(browsing.argmax(), browsing.shape)
    first = report(example_theta()[:300], top=3, max_q=1).pairs
    strongest = max(first, key=lambda pair: float(pair["A → B"][:-1]))
    assert (strongest["Topic A"], strongest["Topic B"]) == (f"Topic {source}", f"Topic {target}")
    assert "The closest pair that is more than chance is topic 7 with topic 4" in (
        report(MODEL, top=3).findings
    )


@pytest.mark.parametrize("options", [{}, {"max_q": 1}])
def test_noise_is_reported_as_nothing_found_and_gets_no_quotation(options):
    found = report(random_theta(100, 5), texts=["some words"] * 100, **options)
    assert "Nothing found" in found.findings and "none meets" in found.findings
    assert "closest pair" not in found.text and "some words" not in found.text


def test_a_link_that_is_one_document_says_so():
    theta = pd.DataFrame(
        random_theta(200, 6, alpha=1), [f"post {chr(0x4E00 + n)}" for n in range(200)]
    )
    theta.iloc[::2, 0] = theta.iloc[1::2, 1] = 1e-6
    theta.iloc[7, :2] = 5
    pairs = report(theta, top=5).pairs
    (pair,) = (p for p in pairs if {p["Topic A"], p["Topic B"]} == {"Topic 0", "Topic 1"})
    assert "100% of it is one document" in pair["Verdict"]


def test_ratings_are_not_called_topics_or_documents():
    random = np.random.default_rng(0)
    cells = random.permutation(200 * 12)[:1200]
    ratings = pd.DataFrame(
        {"user": cells // 12, "movie": cells % 12, "rating": random.integers(1, 6, 1200)}
    )
    found = report(ratings, measure="pearson", co_rated=True, shrink=10)
    assert "200 users and their 12 movies" in found.methods and "n / (n + 10)" in found.methods
    assert "only over the users that have both" in found.methods
    assert not re.search("(?i)topic|document|the text", found.text)


def test_with_a_contrast_the_topics_that_differ_come_first(frame):
    found = report(frame, contrast="side=even,odd", **sides(frame))
    header, first, *_ = found.tables[0]
    shares = [f"{frame.t5[works_of(frame) % 2 == side].mean():.1%}" for side in (0, 1)]
    assert header[:3] == ["Topic", "In even", "In odd"] and len(found.pictures) == 2
    assert [*first[:3], first[-1]] == ["t5", *shares, "more in even"]
    assert (
        f"More in even: “t5” ({shares[0]} against {shares[1]})" in found.under("What was found")[0]
    )
    assert "by a second t test" in found.methods and "pooled" in found.methods


USUAL = {"Enderle", "Goodman", "Benjamini", "Blondel", "Kamada"}
STEPS = [
    "within stretches",
    "within the same",
    "other training run",
    "We compared",
    "intervals of links",
]


@pytest.mark.parametrize(
    ("options", "steps", "authors"),
    [
        ({}, STEPS[:1], USUAL),
        ({"source": random_theta(60, 5), "communities": "none"}, [], USUAL - {"Blondel"}),
        ({"source": THETA, "communities": "mcl"}, [], {"Enderle", "Kamada", "van Dongen"}),
        (
            {"measure": "pearson", "bootstrap": 5},
            ["intervals of links"],
            {"Blondel", "Kamada", "Hanley"},
        ),
        ({"within": "era", "against": True}, STEPS[:3], USUAL),
        ({"contrast": "side=even,odd"}, STEPS[::3], USUAL | {"Welch", "Westfall"}),
        ({"contrast": "author"}, STEPS[::3], USUAL | {"Brown", "Westfall"}),
        # Too few works for either.
        (
            {"contrast": "side=even,odd", "bootstrap": 5, "resample_by": "author"},
            STEPS[::3],
            USUAL,
        ),
    ],
)
def test_the_methods_say_what_ran_and_the_references_are_those_cited(
    frame, options, steps, authors
):
    options = {"source": frame, **({} if "source" in options else sides(frame)), **options}
    found = report(**options | ({"against": frame} if "against" in options else {}))
    methods = found.methods
    references = [text for text in found.under("References") if re.match(r"[\w ]+, [A-Z]", text)]
    assert [step for step in STEPS if step in methods] == steps
    assert f"browsegraph {browsegraph.__version__}" in methods
    assert ("not itself published" in methods) == ("Goodman" in authors)
    cited = set(re.findall(r"\(((?:van )?[A-Z]\w+)[\w .]* (\d{4})\)", methods))
    listed = [re.match(r"([^,]+),.*?(\d{4})\.", entry).groups() for entry in references]
    assert sorted(cited) == sorted(listed) and {author for author, _ in listed} == authors


def test_every_option_is_said_in_the_methods_or_changes_no_result(frame, tmp_path, monkeypatch):
    """An option that the methods do not put into words is listed there as it was typed."""
    keywords = set(inspect.signature(browsegraph.build).parameters)
    assert keywords >= PRESENTATION | IN_WORDS and set(VALUES) == IN_WORDS
    monkeypatch.setattr("browsegraph.write.figure.write_png", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    frame = frame[::4].mul(100 + works_of(frame)[::4], axis=0).round()  # counts of words
    frame.to_csv("model.csv")
    (frame + 1).to_csv("again.csv")
    browsegraph.build(frame).write("other.graphml")
    about = sides(frame)["metadata"].set_axis(frame.index)
    about.assign(size=about.era + 1).to_csv("about.csv", index_label="name")

    @cache
    def methods(flags):
        name = "{group}.md" if "--split-by" in flags else "0.md"
        run("build", "model.csv", "-o", name, *flags.split())
        return Markdown((tmp_path / "0.md").read_text("utf-8")).methods

    for name, (base, flags) in VALUES.items():
        changed = methods(f"{base.partition(flags.split()[0] + ' ')[0]} {flags}")
        assert changed != methods(base) and "further settings" not in changed, name
    typed = methods("--seed 5 --missing zero --skip-rows 0")
    assert typed.endswith("further settings were --missing zero, --seed 5 and --skip-rows 0.")
    # What is left out of a report's record of flags must be only how fast it ran.
    recorded = flags_of(BuildOptions, dict.fromkeys(keywords, "x"))
    assert keywords - set(recorded) <= {"source", "jobs", "executor", "scheduler", "progress"}


ABOUT = "--metadata about.csv"
# For each option that the methods put into words: the flags that it needs, and a use of it.
VALUES = {
    "where": (ABOUT, "--where era=0"),
    "weight_column": (ABOUT, "--weight-column size"),
    "weight_by_length": ("", "--weight-by-length"),
    "drop": ("", "--drop t4"),
    "merge": ("", "--merge t3+t4"),
    "focus": ("", "--focus t0"),
    "metadata": ("", ABOUT),
    "measure": ("", "--measure cosine"),
    "nodes": ("--top 1", "--nodes documents"),
    "presence": ("--measure jaccard", "--presence 0.2"),
    "co_rated": ("--measure pearson", "--co-rated"),
    "shrink": ("--measure pearson --co-rated", "--shrink 10"),
    "minkowski_p": ("--measure minkowski --minkowski-p 3", "--minkowski-p 4"),
    "min_count": ("", "--min-count 2"),
    "backbone": ("--top 2", "--backbone"),
    "top": ("", "--top 2"),
    "rank_by": ("--top 2", "--rank-by lift"),
    "min_weight": ("", "--min-weight 0.1"),
    "min_lift": ("", "--min-lift 0.9"),
    "max_q": ("", "--max-q 0.01"),
    "min_replication": ("--against again.csv", "--min-replication 1"),
    "underwood": ("", "--underwood 0.1"),
    "one_way": ("", "--one-way"),
    "self_loops": ("", "--self-loops"),
    "negative": ("--measure pearson", "--negative"),
    "contrast": (ABOUT, "--contrast side"),
    "split_by": (ABOUT, "--split-by era"),
    "within": (ABOUT, "--within era"),
    "bootstrap": ("", "--bootstrap 5"),
    "against": ("", "--against again.csv"),
    "match": ("--against again.csv", "--match 0.9"),
    "communities": ("", "--communities mcl"),
    "resolution": ("", "--resolution 2"),
    "inflation": ("--communities mcl", "--inflation 3"),
    "positions_from": ("", "--positions-from other.graphml"),
}


def test_the_methods_say_what_was_drawn_again_even_with_a_focus(frame):
    assert (
        "24 units (by source), each drawn whole" in report(frame, bootstrap=5, focus="t0").methods
    )


ODD = [
    "*a* _b_ `c` ~~d~~",
    "[a](http://b.example) ![c](d) <b>e</b> <http://f.example>",
    r"a | b \| c \ &amp; &#65; $x$ d\\",
    "# 1. > - a ##",
    "snake_case __init__ 字*字",
    "===",
]


@pytest.mark.parametrize(
    "opening", ["1. ", "- ", "> ", "# ", "``` ", "<div> ", "    ", "+ ", "--- "]
)
def test_a_text_cannot_open_a_block(frame, opening, monkeypatch):
    monkeypatch.setattr("browsegraph.write.report.markdown.write_png", lambda *_: None)
    found = report(frame, texts=[f"{opening}call me"] * len(frame))
    assert found.under("Passages behind the leading pairs")[1] == f"{opening}call me".strip()


def test_users_text_stays_text_and_word_has_what_markdown_has(frame, tmp_path):
    title, texts = f"{ODD[0]} {ODD[3]}", [" ".join(ODD) + " war\x07."] * len(frame)
    keys = {topic: ["war", "peace"] for topic in frame}
    source = frame.set_axis("<i>*" + frame.index)
    graph = browsegraph.build(source, labels=ODD, keys=keys, texts=texts, title=title)
    for name in ("a.md", "a.docx"):
        graph.write(tmp_path / name, **QUICK)
    found = Markdown((tmp_path / "a.md").read_text("utf-8"))
    assert found.paragraphs[0] == title
    assert {pair[end] for pair in found.pairs for end in ("Topic A", "Topic B")} == set(ODD)
    assert all(pair["Most from (source)"].startswith("<i>*w") for pair in found.pairs)
    assert " ".join(ODD) in found.under("Passages behind the leading pairs")[1]
    assert not found.kinds & {"link", "html_inline", "html_block", "code_inline", "s", "strong"}
    word = docx.Document(tmp_path / "a.docx")
    paragraphs = [own.text.replace("a.docx", "a.md") for own in word.paragraphs if own.text]
    assert paragraphs == found.paragraphs and len(word.inline_shapes) == len(found.pictures) == 1
    assert [[[c.text for c in row.cells] for row in t.rows] for t in word.tables] == found.tables
    (quote, *_) = (own for own in word.paragraphs if own.style.name == "Quote")
    assert [own.text for own in quote.runs if own.italic] == ["war"]


def test_a_word_file_has_no_date_and_describes_its_picture(frame, tmp_path):
    browsegraph.build(frame).write(tmp_path / "a.docx", **QUICK)
    with zipfile.ZipFile(tmp_path / "a.docx") as archive:
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        assert b"2013" not in archive.read("docProps/core.xml")
        assert b'descr="A map of 6 topics' in archive.read("word/document.xml")


@pytest.mark.parametrize(
    "more", ["--resample-by patient --bootstrap 3", "--nodes documents --top 1"]
)
def test_no_documents_leaves_nothing_that_may_not_be_shared(frame, more, tmp_path):
    (folder := tmp_path / "secret-project").mkdir()
    table = frame[:60].set_axis("secret" + frame.index[:60]).rename_axis("doc")
    table.assign(patient=table.index.str[:-4]).to_csv(folder / "theta.csv")
    flags = ["--where", "doc not in secretw0_001,secretw0_99", "--dpi", 30, *more.split()]
    flags = ["build", folder / "theta.csv", *flags, "-o", folder / "a.md"]
    run(*flags)
    assert "secretw" in (folder / "a.md").read_text("utf-8")
    run(*flags, "--no-documents", "-o", folder / "a.docx")
    with zipfile.ZipFile(folder / "a.docx") as archive:
        parts = list(map(archive.read, archive.namelist()))
    parts += [(folder / name).read_bytes() for name in ("a.md", "a-figure.png")]
    assert not any(b"secret" in part for part in parts)


def test_the_printed_command_makes_the_same_report(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("my model.csv")
    about = sides(frame)["metadata"].set_axis(frame.index).assign(text="Call me  Ishmael.")
    about.to_csv("about.csv", index_label="name")
    options = {"metadata": "about.csv", "texts": "about.csv", "where": "era<2", "drop": ["t4"]}
    graph = browsegraph.build(tmp_path / "my model.csv", **options, bootstrap=3, seed=2, top=2)
    graph.write("my findings.md", title="It's a map", **QUICK)
    files = [tmp_path / name for name in ("my findings.md", "my findings-figure.png")]
    before = [path.read_bytes() for path in files]
    found = Markdown(before[0].decode())
    assert list(map(unquote, found.pictures)) == [files[1].name] and "Ishmael" in found.text
    with Image.open(files[1]) as picture:
        assert picture.width == round(160 / 25.4 * 30)
    for path in files:
        path.unlink()
    (command,) = (own for own in found.paragraphs if own.startswith("browsegraph build"))
    assert "my findings.md, my findings-figure.png" in run(*shlex.split(command)[1:]).stderr
    assert [path.read_bytes() for path in files] == before


def test_the_printed_command_keeps_the_format_the_limits_and_two_spaces(
    frame, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("model.csv")
    flags = ["--format", "md", "--limit", "report-edges=99", "--title", "War  & $5", "--dpi", "30"]
    run("build", "model.csv", *flags, "-o", "a.txt")
    before = (tmp_path / "a.txt").read_text("utf-8")
    in_bash, in_cmd = (
        text for text in Markdown(before).paragraphs if text.startswith("browsegraph b")
    )
    assert sorted(shlex.split(in_bash)[3:]) == sorted([*flags, "-o", "a.txt"])
    assert '--title "War  & $5"' in in_cmd
    run(*shlex.split(in_bash)[1:])
    assert (tmp_path / "a.txt").read_text("utf-8") == before


def test_the_caption_gives_each_side_the_colour_of_its_topics(tmp_path):
    values = np.random.default_rng(0).gamma(0.5, size=(200, 6))
    values[::2, 0] *= 8
    side = np.tile(["north", "south"], 100)
    graph = browsegraph.build(values, contrast="side=north,south", **by_row(side=side))
    graph.write(tmp_path / "a.md", **QUICK)
    assert (graph.nodes.color[0], graph.nodes.color[1]) == ("#0072b2", "#e69f00")  # blue, orange
    text = Markdown((tmp_path / "a.md").read_text("utf-8")).text
    assert "Blue topics are more common in north. Orange topics are more common in south." in text


def test_each_group_gets_a_report_and_a_picture(frame, tmp_path):
    graph = browsegraph.build(frame, split_by="era", **sides(frame))
    pickle.loads(pickle.dumps(graph)).write(tmp_path / "{group}.md", **QUICK)
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "0-figure.png",
        "0.md",
        "1-figure.png",
        "1.md",
    ]
    found = Markdown((tmp_path / "1.md").read_text("utf-8"))
    assert (
        found.paragraphs[0].endswith("era: 1")
        and "240 documents seem to come from 12 sources" in found.text
    )
    assert all(int(row[-1].split(",")[0][1:]) >= 12 for row in found.tables[-1][1:])


def test_a_stream_holds_its_picture():
    assert report(THETA).pictures[0].startswith("data:image/png;base64,iVBOR")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "w3"),
        ({"resample_by": "file"}, "w3.txt"),
        ({"nodes": "documents", "top": 1}, "w3_010.txt"),
    ],
)
def test_no_more_of_a_path_is_shown_than_tells_the_documents_apart(frame, options, name):
    paths = "file:/home/someone/interviews/" + frame.index[50:90]
    files = by_row(file=paths.str[:-4] + ".txt")
    source = frame[50:90].set_axis(paths + ".txt") + np.eye(6)[works_of(frame)[50:90]]
    graph = browsegraph.build(source, **files, **options)
    graph.write(text := io.StringIO(), format="md", **QUICK)
    assert name in Markdown(text.getvalue()).text
    graph.write(text, format="svg")
    assert "someone" not in text.getvalue() and "interviews" not in text.getvalue()

"""The report for an article, read back by a Markdown parser and by python-docx."""

import io
import pickle
import re
import shlex
import zipfile
from urllib.parse import unquote

import docx
import numpy as np
import pytest
from helpers import THETA, by_row, random_theta, run
from markdown_it import MarkdownIt
from noise import in_works, works_of
from PIL import Image

import browsegraph

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
QUICK = {"dpi": 30}


class Markdown:
    """What a reader sees: the paragraphs, the tables' cells, the pictures and the command."""

    def __init__(self, text):
        self.paragraphs, self.tables, self.pictures, self.kinds = [], [], [], set()
        into = self.paragraphs
        for token in PARSER.parse(text):
            self.kinds |= {
                own.type.removesuffix("_open") for own in (token, *(token.children or ()))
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
    ((header, *rows),) = found.tables
    assert header == ["Topic A", "Topic B", "A → B", "B → A", "Lift", "Verdict", "Most from"]
    ends = map(frozenset, zip(edges.Source, edges.Target, strict=True))
    verdicts = dict(zip(ends, edges.verdict, strict=True))
    assert {frozenset(row[:2]): row[5] for row in rows} == verdicts and len(rows) == len(verdicts)
    assert (rows[0][:2], rows[0][5], rows[-1][5]) == (
        ["t0", "t1"],
        "more than chance",
        "could be chance",
    )
    for a, b, there, back, lift, _, supplier in rows:
        met = frame[a] * frame[b]
        expected = [100 * met.sum() / frame[own].sum() for own in (a, b)]
        assert [float(own[:-1]) for own in (there, back)] == pytest.approx(expected, abs=0.051)
        assert float(lift) == pytest.approx(
            met.mean() / frame[a].mean() / frame[b].mean(), abs=0.051
        )
        parts = met.groupby(works_of(frame)).sum() / met.sum()
        assert supplier == f"w{parts.idxmax()} ({parts.max():.0%})"
    assert "strongest that passed: “t0” and “t1”" in found.under("What was found")[0]


def test_noise_is_reported_as_nothing_found_and_gets_no_quotation():
    found = report(random_theta(100, 5), texts=["some words"] * 100)
    assert found.under("What was found")[0].startswith("Nothing found")
    assert "None passed" in found.text and "some words" not in found.text


def test_with_a_contrast_the_topics_that_differ_come_first(frame):
    found = report(frame, contrast="side=even,odd", **sides(frame))
    (header, first, *_), pairs = found.tables
    shares = [f"{frame.t5[works_of(frame) % 2 == side].mean():.1%}" for side in (0, 1)]
    assert header[:3] == ["Topic", "even", "odd"] and pairs[0][0] == "Topic A"
    assert [*first[:3], first[-1]] == ["t5", *shares, "more in even"]
    assert f"More in even: t5 ({shares[0]} against {shares[1]})" in found.under("What was found")[0]


USUAL = {"Enderle", "Goodman", "Benjamini", "Blondel", "Kamada"}
STEPS = ["stretches", "within the same", "other training run", "We compared", "Intervals come"]


@pytest.mark.parametrize(
    ("options", "steps", "authors"),
    [
        ({}, ["stretches"], USUAL),
        ({"source": random_theta(60, 5), "communities": "none"}, [], USUAL - {"Blondel"}),
        ({"source": THETA, "communities": "mcl"}, [], {"Enderle", "Kamada", "van Dongen"}),
        (
            {"measure": "pearson", "bootstrap": 5},
            ["Intervals come"],
            {"Blondel", "Kamada", "Hanley"},
        ),
        ({"within": "era", "against": True}, STEPS[:3], USUAL),
        ({"contrast": "side=even,odd"}, STEPS[::3], USUAL - {"Blondel"} | {"Welch", "Westfall"}),
        # Too few works for either.
        (
            {"contrast": "side=even,odd", "bootstrap": 5, "resample_by": "author"},
            STEPS[::3],
            USUAL - {"Blondel"},
        ),
    ],
)
def test_the_methods_say_what_ran_and_the_references_are_those_cited(
    frame, options, steps, authors
):
    options = {"source": frame, **({} if "source" in options else sides(frame)), **options}
    found = report(**options | ({"against": frame} if "against" in options else {}))
    methods, references = found.under("Methods")[0], found.under("References")
    assert [step for step in STEPS if step in methods] == steps
    assert f"browsegraph {browsegraph.__version__}" in methods
    assert ("not itself published" in methods) == ("Goodman" in authors)
    cited = set(re.findall(r"\(((?:van )?[A-Z]\w+)[\w .]* (\d{4})\)", methods))
    listed = [re.match(r"([^,]+),.*?(\d{4})\.", entry).groups() for entry in references]
    assert sorted(cited) == sorted(listed) and {author for author, _ in listed} == authors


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
    monkeypatch.setattr("browsegraph.write.findings._png", lambda *_: io.BytesIO())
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
    assert found.paragraphs[0] == title and {
        c for row in found.tables[0][1:] for c in row[:2]
    } == set(ODD)
    assert all(row[-1].startswith("<i>*w") for row in found.tables[0][1:])
    assert " ".join(ODD) in found.under("Passages behind the leading pairs")[1]
    assert not found.kinds & {"link", "html_inline", "html_block", "code_inline", "s", "strong"}
    word = docx.Document(tmp_path / "a.docx")
    paragraphs = [own.text.replace("a.docx", "a.md") for own in word.paragraphs if own.text]
    assert paragraphs == found.paragraphs and len(word.inline_shapes) == len(found.pictures) == 1
    assert [[[c.text for c in row.cells] for row in t.rows] for t in word.tables] == found.tables
    (quote, *_) = (own for own in word.paragraphs if own.style.name == "Quote")
    assert [own.text for own in quote.runs if own.italic] == ["war"]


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


def test_the_caption_gives_each_side_the_colour_of_its_topics(tmp_path):
    values = np.random.default_rng(0).gamma(0.5, size=(200, 6))
    values[::2, 0] *= 8
    side = np.tile(["north", "south"], 100)
    graph = browsegraph.build(values, contrast="side=north,south", **by_row(side=side))
    graph.write(tmp_path / "a.md", **QUICK)
    assert (graph.nodes.color[0], graph.nodes.color[1]) == ("#0072b2", "#e69f00")  # blue, orange
    text = Markdown((tmp_path / "a.md").read_text("utf-8")).text
    assert "Blue topics are more prevalent in north, and orange ones in south." in text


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
    assert all(int(row[-1].split()[0][1:]) >= 12 for row in found.tables[0][1:])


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

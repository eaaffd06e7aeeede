"""Files that resemble a document-topic matrix: refused with advice that works, or pointed out."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import TOY_CSV, matrix_of, naive_browsing, random_theta, refused, run

SHARES = random_theta(30, 4, alpha=1).round(6)
MANY = random_theta(30, 80, alpha=1).round(8)
COUNTS = (SHARES * 40).round().astype(int)
WORDS = ["war", "trade", "faith", "law"]
RANDOM = np.random.default_rng(3)


def lines(form, values=SHARES):
    return "".join(form(i, row) + "\n" for i, row in enumerate(values.tolist()))


def joined(row, mark=",", form="{1}"):
    return mark.join(form.format(k, v) for k, v in enumerate(row))


def table(values=SHARES, **more):
    frame = pd.DataFrame(values, [f"d{i}" for i in range(len(values))], WORDS)
    return frame.rename_axis("doc").assign(**more)


def assert_reads(values, *arguments):
    np.testing.assert_allclose(matrix_of(*arguments)[1], naive_browsing(values), rtol=1e-10)


HOME_MADE = {
    "a tab, then commas": lines(lambda i, r: f"d{i}\t{joined(r)}"),
    "the same, where one share hardly counts": lines(lambda i, r: f"d{i}\t{joined(r)}", MANY),
    "the same, in counts": lines(lambda i, r: f"d{i}\t{joined(r)}", COUNTS),
    "a colon, then commas": lines(lambda i, r: f"d{i}: {joined(r, ', ')}"),
    "commas, then a tab": lines(lambda i, r: f"{joined(r)}\td{i}"),
    "a comma, then spaces": lines(lambda i, r: f"d{i},{joined(r, ' ')}"),
    "bars": lines(lambda i, r: f"d{i}\ta title\t" + joined(r, "\t", "{}|{}")),
    "colons": lines(lambda i, r: f"{i} " + joined(r, " ", "{}:{}")),
    "colons under a header": "doc,topics\n"
    + lines(lambda i, r: f"d{i}," + joined(r, " ", "{}:{}")),
    "a dict": "doc,topics\n" + lines(lambda i, r: f'd{i},"{dict(enumerate(r))}"'),
    "a print loop": lines(lambda i, r: f"Document {i} {np.array(r)}"),
    "printed pairs": lines(lambda i, r: f"Document {i}: {list(enumerate(r))}"),
    "tuples": lines(lambda i, r: str(tuple(r))),
    "per_word_topics": "doc,topics\n"
    + lines(lambda i, r: f'd{i},"{list(enumerate(r)), [(0, [1])]}"'),
    "a list of lists": str(SHARES.tolist()),
    "a printed matrix": str(SHARES),
    "a heading for each document": lines(
        lambda i, r: f"Document {i}\n" + joined(r, "\n", "Topic {}: {}")
    ),
    "topic keys": lines(lambda i, r: f"{i}\t{r[0]}\twar peace army{i}"),
}


@pytest.mark.parametrize("name", HOME_MADE)
def test_a_home_made_layout_is_called_that(name, write):
    message = refused("build", write(HOME_MADE[name]))
    assert "no table that browsegraph knows" in message and "to_csv" in message


RIGHT = {
    "names that end in numbers": table().rename(lambda name: f"Act 1.{name[1:]}"),
    "a note of the top share": table(note=[f"{row.max()} for the top one" for row in SHARES]),
    "a main topic that agrees": table(topic=SHARES.argmax(axis=1) + 1),
    "one that agrees but for outliers": table(
        topic=np.where(np.arange(30) % 2, -1, SHARES.argmax(axis=1))
    ),
    "one that is given by name": table(dominant_topic=np.array(WORDS)[SHARES.argmax(axis=1)]),
    "a catalogue's subject": table(topic=RANDOM.choice(["news", "sport"], 30)),
    "some words among zeros": table(genre=[0, 0, "poem"] * 10).iloc[:, [0, 1, 4, 2, 3]],
    "some zeros among words": table(genre=[0, "play", "poem"] * 10, pages=range(20, 50)).iloc[
        :, [5, 4, 0, 1, 2, 3]
    ],
}


@pytest.mark.parametrize("name", RIGHT)
def test_what_only_resembles_a_trap_is_read(name, write):
    assert_reads(SHARES, write(RIGHT[name].to_csv()))


def test_counts_beside_text_that_holds_fractions(write):
    assert_reads(COUNTS, write(table(COUNTS, words='0.05*"war" + 0.03*"law"').to_csv()))


ROWS = lines(lambda i, r: f"d{i},{joined(r)}")
# The file, what it holds, and the advice as a pattern or with what the user must fill in.
ADVISED = {
    "a header that is one short": ("id,t1,t2,t3\n" + ROWS, SHARES, r"--skip-rows.*"),
    "the same, under a title": ("Shares\n\nnovel,t1,t2,t3\n" + ROWS, SHARES, r"--skip-rows.*"),
    "three header rows": (
        "name,a,b,c,d\ntext,real,real,real,real\nkey,,,,\n" + ROWS,
        SHARES,
        r"--skip-rows.*",
    ),
    "rising ids": (
        lines(lambda i, r: f"{i * i + 1},{joined(r)}", COUNTS[:6]),
        COUNTS[:6],
        "--id-column 1",
    ),
    "shuffled ids": (
        lines(lambda i, r: f"{100 + i * 7 % 30},{joined(r)}", COUNTS),
        COUNTS,
        "--id-column 1",
    ),
    "a main topic that disagrees": (
        table(topic_id=RANDOM.integers(0, 3, 30)).to_csv(),
        SHARES,
        "--topic-columns war:law",
    ),
    "the same, by another name": (
        table(lda_topic=RANDOM.integers(0, 9, 30)).to_csv(),
        SHARES,
        "--topic-columns war:law",
    ),
    "the same, by its label": (
        table(topic=RANDOM.choice(["0_sea_ship", "1_tax_bank"], 30)).to_csv(),
        SHARES,
        "--topic-columns war:law",
    ),
    "counts under a short header": (
        "doc,t1,t2,t3\n" + lines(lambda i, r: f"d{i},{joined(r)}", COUNTS),
        COUNTS,
        r"--skip-rows.*",
    ),
    "topics as rows": (table(COUNTS).T.rename_axis("topic").to_csv(), COUNTS, "--transpose"),
    "the same, and ids that repeat": (
        pd.DataFrame(SHARES, np.arange(30) % 10, [f"topic_{k}" for k in range(4)]).T.to_csv(),
        SHARES,
        "--transpose",
    ),
    "ranks": (
        "topicId,rank,docId\n" + "".join(f"{k},{r},{r + k}\n" for k in range(2) for r in range(3)),
        [[1, 0], [1, 1], [1, 1], [0, 1]],
        r"--columns.*",
    ),
}


@pytest.mark.parametrize("name", ADVISED)
def test_the_advice_works(name, write):
    text, values, advice = ADVISED[name]
    path = write(text)
    message = refused("build", path)
    assert advice.split()[0].removesuffix(".*") in message
    flags = re.search(advice, message)[0] if advice.endswith(".*") else advice
    assert_reads(values, path, *flags.split())


def test_a_summary_of_the_topics(write):
    text = ",Topic,mentions,pct,ratio\n0,war,41,41.5,7.9\n1,law,30,30.5,9.1\n2,art,19,19.2,4.6\n"
    for summary in (text, "topic,1,2,3\n0,14,3,77\n1,5,9,21\n2,33,8,60\n3,1,2,45\n"):
        assert "a row for each topic" in refused("build", write(summary))
    refused("build", write("k,perplexity,coherence\n10,1200.5,0.41\n20,1100.2,0.45\n"))


@pytest.mark.parametrize("log", [np.log, np.log10])
def test_logarithms(log, write):
    frame = table(log(SHARES))
    for text in (
        frame.to_csv(),
        frame.stack().rename_axis(["doc", "topic"]).rename("value").to_csv(),
    ):
        message = refused("build", write(text))
        assert "like logarithms" in message and "numpy.exp" in message and "cosine" not in message
    assert "look like" not in refused(
        "build", write(table(SHARES - 0.1).to_csv()), "--topic-columns", "2:5"
    )


def test_our_own_edge_list(write):
    edges = write(run("build", write(TOY_CSV)).stdout, "edges.csv")
    assert "already a graph's edge list" in run("build", edges).stderr
    matrix = write(
        run(
            "build",
            write(table().assign(art=0.1).to_csv()),
            "--topic-columns",
            "2:6",
            "--format",
            "matrix",
        ).stdout,
        "matrix.csv",
    )
    assert "a graph's matrix already" in run("build", matrix).stderr
    two_kinds = write("Source,Target,Weight\nann,club,1\nann,choir,2\nbob,club,1\n")
    assert "edge list" not in run("build", two_kinds).stderr


def test_a_table_of_words(write):
    def said(frame, **settings):
        return "--keys" in run("build", write(frame.to_csv(**settings))).stderr

    vocabulary = [a + b for a in "abcdefghij" for b in "klmnopqr"]
    assert said(pd.DataFrame(random_theta(3, 300)), header=False, index=False)
    assert said(pd.DataFrame(MANY[:5], columns=vocabulary))
    assert said(pd.DataFrame(MANY[:5].T * 77, vocabulary).rename_axis("word"))
    assert not said(pd.DataFrame(MANY[:12]))


def test_the_summary_names_the_columns_taken(write):
    said = run("build", write(table(pages=range(20, 50)).to_csv())).stderr
    assert "taken from: war, trade, faith, law. Numeric columns set aside: pages." in said


@pytest.mark.parametrize(
    ("form", "values", "spec", "ids"),
    [
        (lambda i, r: f"{i}\td{i}\t" + joined(r, "\t"), SHARES, "3,5:6", [0, 2, 3]),
        (lambda i, r: f"{i}\td{i}\t" + joined(r, "\t"), COUNTS, "4:6", [1, 2, 3]),
        (lambda i, r: f"d{i},{1900 + i % 7},{joined(r)}", SHARES, "4:6", [1, 2, 3]),
        (lambda i, r: joined(r, " "), SHARES * 9, "1:2,4", [0, 1, 3]),
        (lambda i, r: f"{1900 + i % 7},{joined(r)}", COUNTS, "2:5", [0, 1, 2, 3]),
        (lambda i, r: f"{i % 7 / 10 + 0.2},{joined(r)}", SHARES, "2:5", [0, 1, 2, 3]),
    ],
)
def test_leaving_out_topics_keeps_the_numbers_of_the_others(form, values, spec, ids, write):
    found, matrix = matrix_of(write(lines(form, values)), "--topic-columns", spec)
    assert found == list(map(str, ids))
    np.testing.assert_allclose(matrix, naive_browsing(values[:, ids]))


@pytest.mark.parametrize(("gap", "flags"), [("", []), ("NA", ["--missing", "zero"])])
def test_a_blank_rating_is_no_rating(gap, flags, write):
    text = f"user,item,rating\na,A,5\na,B,5\nb,A,4\nb,B,4\nc,A,2\nc,B,2\nd,A,5\nd,B,{gap}\ne,A,3\n"
    arguments = write(text), "--measure", "pearson", "--co-rated", *flags
    assert matrix_of(*arguments)[1][0, 1] == pytest.approx(1)
    assert "Left out 1 row" in run("build", *arguments).stderr
    assert matrix_of(write(text.replace(f",{gap}\n", ",0\n")), *arguments[1:])[1][0, 1] < 0.5


def test_a_topics_number_is_no_topic(write):
    frame = pd.DataFrame({"topic_num": SHARES.argmax(axis=1), "topic_score": SHARES.max(axis=1)})
    frame = frame.assign(x=SHARES[:, 0] * 9, y=SHARES[:, 1] * 7).rename_axis("doc_id")
    assert "'topic_num'" in refused("build", write(frame.to_csv()))


TOP = np.argsort(-MANY[:12, :30], axis=1)[:, :5]
TITLES = [range(1, 6), [f"top{k}" for k in range(1, 6)], ["first", "b", "c", "d", "e"], "VWXYZ"]


@pytest.mark.parametrize("flags", [[], ["--header"]])
@pytest.mark.parametrize("titles", TITLES)
def test_each_documents_top_topics(titles, flags, write):
    frame = pd.DataFrame(TOP, [f"Speaker {c}" for c in "ABCDEFGHIJKL"], list(titles))
    path = write(frame.to_csv(index_label="speaker"))
    assert "top topics" in refused("build", path, *flags)
    assert_reads(TOP, path, "--header", "--topic-columns", ",".join(map(str, titles)))


def test_statistics_of_the_topics(write):
    for frame in (table().describe(), table().agg(["mean", "median", "std"])):
        assert "is a summary" in refused("build", write(frame.to_csv()))


def test_sentences_with_one_topic_each(write):
    topics, works = RANDOM.integers(0, 4, 60), np.arange(60) // 10
    frame = pd.DataFrame({"Document": [f"Sentence {i}." for i in range(60)], "Topic": topics})
    path = write(frame.assign(Probability=SHARES.ravel()[:60], doc_id=works).to_csv(index=False))
    assert '--columns "doc_id,Topic"' in refused("build", path)
    assert_reads(pd.crosstab(works, topics).to_numpy(), path, "--columns", "doc_id,Topic")


LARGEST = SHARES.argmax(axis=1)


def numbered_table(main, titles=range(4)):
    return pd.DataFrame(SHARES, columns=list(titles)).assign(Topic=main).to_csv()


@pytest.mark.parametrize(
    "main",
    [
        np.array([0, 2, 3, 1])[LARGEST],
        np.array([0, 1, 3, 2])[LARGEST],
        LARGEST - 1,  # the outliers have a column of their own
        np.arange(30) % 4,
        np.array(["1_sea_ship", "0_tax_bank", "3_god_hymn", "2_war_army"])[LARGEST],
    ],
)
def test_numbered_topics_that_disagree_with_the_main_topic(main, write):
    path = write(numbered_table(main))
    message = refused("build", path)
    assert "does not agree" in message and "--keys could mislabel" in message
    assert_reads(SHARES, path, "--topic-columns", "0,1,2,3")


@pytest.mark.parametrize("titles", [range(4), [f"Topic {k}" for k in range(1, 5)]])
@pytest.mark.parametrize(
    "main",
    [
        LARGEST,
        LARGEST + 1,
        np.where(np.arange(30) % 2, -1, LARGEST),
        np.where(np.arange(30) % 3, LARGEST, np.arange(30) % 4),  # from another method
    ],
)
def test_numbered_topics_that_agree_with_the_main_topic(main, titles, write):
    assert_reads(SHARES, write(numbered_table(main, titles)))


@pytest.mark.parametrize("rows", [5, 30])
@pytest.mark.parametrize(
    "figures",
    [
        {"n": COUNTS[:, 0] + 2, "scaled": SHARES[:, 1] * 9, "size": COUNTS[:, 2] + 2},
        {"n": COUNTS[:, 0] + 1, "era": 1800 + COUNTS[:, 1], "size": COUNTS[:, 2] + 1},
        {"gewicht": SHARES[:, 0], "mittel": 200 + SHARES[:, 1], "streuung": SHARES[:, 2] * 3},
    ],
)
def test_columns_of_unlike_scale(figures, rows, write):
    frame = pd.DataFrame(figures, [f"{WORDS[i % 4]} {i}" for i in range(30)])[:rows]
    path = write(frame.to_csv(index_label="name"))
    assert "--topic-columns" in refused("build", path)
    assert_reads(frame.to_numpy(), path, "--topic-columns", "2:4")


@pytest.mark.parametrize(
    "values",
    [
        COUNTS * [9, 1, 1, 0] + np.eye(30, 4, -20, int),
        np.column_stack([COUNTS[:, :2] % 5 + 0.5, COUNTS[:, 2] % 5 + 1, COUNTS[:, 3] % 5 + 0.5]),
        SHARES * [3, 0.01, 2, 2],
    ],
)
def test_rare_topics_and_half_stars_are_of_one_scale(values, write):
    assert_reads(values, write(table(values).to_csv()))

"""The folder that a program wrote, in place of its files."""

import gzip
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLES, naive_browsing, random_theta, refused, rows_of, run
from numpy.testing import assert_allclose
from scipy.sparse import csc_array

import browsegraph
from browsegraph.api import folder as folders

THETA = random_theta(40, 4, alpha=1)
WORDS = [
    "war army navy fleet troops",
    "tax bank gold coin silver",
    "god church faith hymn prayer",
    "court judge oath jury trial",
]
LABELS = [" ".join(words.split()[:3]) for words in WORDS]
PROSE = "It was the best of harvests, and the miller said so to all who came by.\n" * 30


def lines(rows, mark="\t"):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


def pairs(theta, first=0):
    """Each row's topics and shares, the largest first."""
    ranked = ([(topic + first, row[topic]) for topic in np.argsort(-row)] for row in theta)
    return [[cell for pair in row for cell in pair] for row in ranked]


def mallet(theta=THETA):
    return lines([n, f"file:/t/{n}.txt", *row] for n, row in enumerate(theta))


KEYS = lines([topic, 0.25, words] for topic, words in enumerate(WORDS))
TOKENS = [(topic, word) for topic, words in enumerate(WORDS) for word in words.split()]
MALLET = {
    "b": mallet(),
    "a.out": KEYS,
    "corpus.mallet": b"\xac\xed\x00\x05sr",
    "state.gz": gzip.compress(
        b"#doc source pos typeindex type topic\n#alpha : 0.1 0.1 0.1 0.1 \n#beta : 0.01\n"
        + lines(
            ([n // 5, "NA", n % 5, n, w, n % 4] for n, (_, w) in enumerate(TOKENS)), " "
        ).encode()
    ),
    "counts.txt": lines(([n, w, f"{t}:{90 - n}"] for n, (t, w) in enumerate(TOKENS)), " "),
    "weights.txt": lines([t, w, 90.01 - n] for n, (t, w) in enumerate(TOKENS)),
    "top-docs.txt": "#topic doc name proportion ...\n"
    + lines(([t, n, f"file:/t/{n}.txt", THETA[n, t]] for t in range(4) for n in range(9)), " "),
    "diagnostics.xml": "<model></model>",
}


def tool(first, names):
    """The Topic Modeling Tool's folder. Its older version counts from 1."""
    in_docs, words, in_topics = names
    rows = ([n + first, f"file:/t/{n}.txt", *row] for n, row in enumerate(pairs(THETA, first)))
    ranks = ([t + first, n, n, f"file:/t/{n}.txt"] for t in range(4) for n in range(40))
    return {
        in_docs: "docId,filename,toptopics...\n" + lines(rows, ","),
        words: "Topic Id,Top Words...\n" + lines(enumerate(WORDS, first), ","),
        in_topics: "topicId,rank,docId,filename\n" + lines(ranks, ","),
    }


TOOL = tool(0, ["topics-in-docs.csv", "topic-words.csv", "docs-in-topics.csv"]) | {
    "topics-metadata.csv": lines(
        [["docId", "filename", *(f"{n} {label}" for n, label in enumerate(LABELS))]]
        + [[n, f"{n}.txt", *row] for n, row in enumerate(THETA)],
        ",",
    )
}
COLUMNS = csc_array(THETA)
META = lines(
    ([f"10.1/{n}", f'"Essay, {n}"', "A. Writer", "Review", 5, 1, f"{1930 + n}-01-01T00:00:00Z", "1-9", n % 2]
     for n in range(40)), ",",
)  # fmt: skip
DFR = {
    "dt.json": json.dumps(
        {"i": COLUMNS.indices.tolist(), "p": COLUMNS.indptr.tolist(), "x": COLUMNS.data.tolist()}
    ),
    "tw.json": json.dumps(
        {"tw": [{"words": w.split(), "weights": [5, 4, 3, 2, 1]} for w in WORDS]}
    ),
    "meta.csv": META,
    "topic_scaled.csv": lines(np.random.default_rng(0).normal(size=(4, 2)), ","),
    "info.json": json.dumps({"VIS": {"metadata": {"spec": {"extra_fields": ["parity"]}}}}),
}
ANY = {
    "result.csv": pd.DataFrame(THETA).add_prefix("t").rename("d{}".format).to_csv(),
    "lists.txt": "\n".join(WORDS),
    "names.csv": "topic,label\n" + lines(([f"t{n}", f"My own name {n}"] for n in range(4)), ","),
    "about.csv": "name,year\n" + lines(([f"d{n}", 1900 + n] for n in range(40)), ","),
}
PROGRAMS = {
    "MALLET": (MALLET, "b", "a.out"),
    "the Topic Modeling Tool": (TOOL, "topics-metadata.csv", "topic-words.csv"),
    "its older version": (
        tool(1, ["TopicsInDocs.csv", "Topics_Words.csv", "DocsInTopics.csv"]),
        "TopicsInDocs.csv",
        "Topics_Words.csv",
    ),
    "dfr-browser": (DFR, "dt.json", "tw.json"),
    "any other": (ANY, "result.csv", "lists.txt"),
}


@pytest.fixture
def folder_of(tmp_path):
    def folder_of(files, name="out"):
        (folder := tmp_path / name).mkdir(parents=True)
        for file, content in files.items():
            (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder

    return folder_of


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_matrix_and_the_words_are_found_and_named(program, folder_of, caplog):
    files, matrix, words = PROGRAMS[program]
    graph = browsegraph.build(folder_of(files))
    order = [graph.nodes.label.tolist().index(label) for label in LABELS]
    assert_allclose(graph.matrix[np.ix_(order, order)], naive_browsing(THETA))
    assert re.search(
        f"took {matrix} as the matrix(,| and) {words} as the topics' words", caplog.text
    )
    assert "could add" not in caplog.text or program == "any other"


@pytest.mark.parametrize(
    "command",
    ["inspect", "explain 0", "simulate --steps 2000", "recommend --item 0", "compare OTHER"],
)
def test_every_command_takes_a_folder(command, folder_of):
    other = folder_of({"m.txt": mallet(THETA[:, ::-1]), "k.txt": KEYS}, "other")
    name, *rest = command.replace("OTHER", str(other)).split()
    result = run(name, folder_of(MALLET), *rest)
    assert "took b as the matrix" in result.stderr
    assert any(label in result.stdout for label in LABELS)


def test_a_mallet_folder_with_only_the_state_is_a_model_too(folder_of):
    graph = browsegraph.build(folder_of({"s.gz": MALLET["state.gz"], "k.txt": KEYS}))
    assert graph.nodes.label.tolist() == LABELS


def test_what_was_given_is_not_offered():
    folder = EXAMPLES / "federalist"
    assert "--texts" in run("explain", folder, 0).stderr
    assert "--texts" not in run("explain", folder, 0, "--texts", folder / "passages.csv.gz").stderr


def test_other_tables_are_offered_and_not_taken(folder_of):
    folder = folder_of(ANY)
    said = run("build", folder).stderr
    assert (
        f"--labels {folder / 'names.csv'}" in said and f"--metadata {folder / 'about.csv'}" in said
    )
    assert "no column 'year'" in refused("build", folder, "--where", "year>1910")


def test_flags_win(folder_of, write):
    folder = folder_of(DFR)
    keys = write(lines([n, f"a{n} b{n} c{n}"] for n in range(4)), "mine.txt")
    metadata = write("date\n" + "1999\n" * 40, "mine.csv")
    flags = ["--keys", keys, "--metadata", metadata, "--metadata-by-row", "--where", "date>=1950"]
    result = run("build", folder, *flags)
    assert rows_of(result.stdout)[0]["source_label"] == "a0 b0 c0"
    assert "took dt.json as the matrix." in result.stderr and "40 documents" in result.stderr


@pytest.mark.parametrize("is_zipped", [False, True])
def test_dfr_browsers_metadata_belongs_to_its_matrix(folder_of, is_zipped):
    folder = folder_of(DFR, "site/data")
    if is_zipped:
        with zipfile.ZipFile(folder / "meta.csv.zip", "w") as archive:
            archive.write(folder / "meta.csv", "meta.csv")
        (folder / "meta.csv").unlink()
    graph = browsegraph.build(folder, where="date>=1950")
    assert_allclose(graph.matrix, naive_browsing(THETA[20:]))
    graph = browsegraph.build(folder.parent, where=["parity=1", "title!=Essay, 1"])
    assert_allclose(graph.matrix, naive_browsing(THETA[3::2]))


def test_two_different_models_are_refused_with_their_files(folder_of):
    folder = folder_of({"one.txt": mallet(), "two.txt": mallet(random_theta(40, 4, 1)), "k": KEYS})
    assert "several matrices that are not the same: one.txt, two.txt." in refused("build", folder)


def test_words_that_disagree_are_left_to_the_user(folder_of):
    reordered = lines([topic, 0.25, words] for topic, words in enumerate(reversed(WORDS)))
    result = run("build", folder_of({"m.txt": mallet(), "k1.txt": KEYS, "k2.txt": reordered}))
    assert "The words in k1.txt, k2.txt differ, so choose one with --keys." in result.stderr
    assert "source_label" not in result.stdout


def test_a_table_of_topics_and_words_is_no_second_model(folder_of):
    folder = folder_of({})
    np.save(folder / "theta.npy", THETA)
    np.save(folder / "phi.npy", random_theta(4, 300))
    assert_allclose(browsegraph.build(folder).matrix, naive_browsing(THETA))


def test_a_corpus_beside_the_model_is_not_read_through(folder_of, monkeypatch):
    texts = {f"{number}.txt": PROSE for number in range(3 * folders.MOST_FILES)}
    opened, open_source = [], folders.open_source
    monkeypatch.setattr(folders, "open_source", lambda *a: opened.append(a) or open_source(*a))
    monkeypatch.setattr(folders, "read_keys", lambda *_: pytest.fail("a text was read whole"))
    assert "holds no matrix of documents and topics" in refused("build", folder_of(texts))
    assert 0 < len({path for path, _ in opened}) <= folders.MOST_FILES
    monkeypatch.undo()
    folder = folder_of(texts | {"composition.txt": mallet(), "keys.txt": KEYS}, "both")
    assert browsegraph.build(folder).nodes.label.tolist() == LABELS


def test_a_matrix_that_cannot_be_read_gives_its_own_error(folder_of):
    ranks = {"docs-in-topics.csv": TOOL["docs-in-topics.csv"]}
    assert "ranks documents and topics" in refused("build", folder_of(ranks))


def test_outputs_in_the_folder_can_be_written_again_and_its_model_cannot(folder_of, monkeypatch):
    monkeypatch.chdir(folder_of(ANY))
    outputs = ["-o", "e.csv", "-o", "g.json", "-o", "map.html", "--node-table", "n.csv"]
    run("build", ".", "--format", "matrix", "-o", "m.csv")
    assert run("build", ".", *outputs).stderr == run("build", ".", *outputs).stderr
    assert "is also an input" in refused("build", ".", "-o", "result.csv", exit_code=2)


@pytest.mark.parametrize("program", ["MALLET", "the Topic Modeling Tool"])
@pytest.mark.parametrize("command", ["build", "inspect"])
def test_files_side_by_side_get_the_right_command(program, command, folder_of, monkeypatch):
    files, matrix, words = PROGRAMS[program]
    monkeypatch.chdir(folder_of(files))
    said = refused(command, *sorted(files))
    assert said.endswith(f"Start with: browsegraph {command} {matrix} --keys {words}")


def test_rows_and_columns_that_are_both_only_numbered_are_a_matrix(folder_of):
    folder = folder_of({"theta.csv": pd.DataFrame(THETA).to_csv()})
    assert_allclose(browsegraph.build(folder).matrix, naive_browsing(THETA))


def test_one_parquet_file_beside_its_words(folder_of):
    folder = folder_of({"words.csv": lines(enumerate(WORDS), ",")})
    pd.DataFrame(THETA).rename(columns=str).to_parquet(folder / "theta.parquet")
    assert browsegraph.build(folder).nodes.label.tolist() == LABELS

"""What `build` and `inspect` tell a reader who knows no statistics."""

import re

import pytest
from helpers import EXAMPLES, KEYS, LABELS, METADATA, MODEL, run


def test_an_edge_list_gets_one_line():
    assert run("build", MODEL).stderr.splitlines() == [
        "Read 1,998 documents and 40 topics. Wrote all 780 pairs (1,560 edges, since each direction "
        "has its own). Add --backbone to keep each topic's three strongest."
    ]


@pytest.mark.parametrize(
    ("flags", "step"),
    [
        (["-o", "a.graphml"], "Add --keys .*topic-keys.txt.?, which lies beside the input"),
        (["--keys", KEYS, "-o", "a.graphml"], "-o map.html"),
        (["--keys", KEYS, "-o", "a.html"], "--metadata"),
        (["--keys", KEYS, "--metadata", METADATA, "-o", "a.html"], "-o findings.docx"),
    ],
)
def test_the_one_next_step_is_what_this_run_lacks(flags, step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = re.findall("^Next: .*", run("build", MODEL, *flags).stderr, re.M)
    assert re.search(step, line)


def test_the_summary_names_topics_and_uses_no_word_of_ours(tmp_path):
    said = run("build", MODEL, "--labels", LABELS, "-o", tmp_path / "a.html").stderr
    assert (
        '"Health & schools" with "Jobs & families": a reader of one meets the other 5.6 times'
        in said
    )
    assert not re.search(r"\b(backbone|works|neighbours|edges?|community|lift|q)\b", said)


def test_inspect_shows_ten_words_of_each_topic():
    words = KEYS.read_text("utf-8").splitlines()[39].split()[2:12]
    assert " ".join(words) in run("inspect", EXAMPLES / "doctopics.csv", "--keys", KEYS).stdout

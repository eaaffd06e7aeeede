"""Several inputs: detected once where they start alike, and pooled only with eyes open."""

import re
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import (
    TOY_CSV,
    assert_toy,
    block_size,
    matrix_of,
    naive_browsing,
    random_theta,
    refused,
    run,
)

import browsegraph
from browsegraph.corpus.corpus import Corpus
from browsegraph.read import shards, tables

FRAME = pd.DataFrame(random_theta(60, 3), [f"d{i}" for i in range(60)]).add_prefix("t")
SAVE = {
    "csv": lambda part, path: part.to_csv(path),
    "commas": lambda part, path: part.to_csv(path, sep=";", decimal=","),
    "mallet": lambda part, path: part.reset_index().to_csv(path, sep="\t", header=False),
    "long": lambda part, path: (
        part.stack().rename_axis(["doc", "topic"]).rename("gamma").to_csv(path)
    ),
    "parquet": lambda part, path: part.to_parquet(path),
}


@pytest.mark.parametrize("kind", SAVE)
def test_shards_that_start_alike_are_detected_once(kind, tmp_path):
    paths = [tmp_path / f"{i}.dat" for i in range(6)]
    for i, path in enumerate(paths):
        SAVE[kind](FRAME[10 * i : 10 * i + 10], path)
    module = tables if kind == "parquet" else shards
    with patch.object(module, "detect_layout", wraps=module.detect_layout) as detect:
        np.testing.assert_allclose(matrix_of(*paths)[1], naive_browsing(FRAME.to_numpy()))
    assert detect.call_count == 1
    assert "compare" not in run("build", *paths).stderr


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("doc;t0;t1;t2\na;.5;.5;0\nb;.8;0;.2\n", "doc;t0;t1;t2\nd;1;0;0\nc;0,2;0,2;0,6\n"),
        ("doc;t0;t1;t2\na;0,5;0,5;0\nb;0,8;0;0,2\n", "doc;t0;t1;t2\nc;0.2;0.2;0.6\nd;1;0;0\n"),
        ("doc,t0,t1,t2\na,.5,.5,0\nb,.8,0,.2\n", "doc,t2,t0,t1\nc,.6,.2,.2\nd,0,1,0\n"),
        ('"t0","t1","t2"\n.5,.5,0\n.8,0,.2\n', '"t0","t1","t2"\n"c",.2,.2,.6\n"d",1,0,0\n'),
        ("0.5,0.5,0\n0.8,0,0.2\n", "2,1,0\n0.6,0.2,0.2\n0,0,1\n"),
        ("a,0.5,0.5,0\nb,0.8,0,0.2\n", "0.2,0.2,0.6,c\n1,0,0,d\n"),
        ('0\t"a\t0.5\t0.5\t0\n1\tb\t0.8\t0\t0.2\n', '0\tc\t0.2\t0.2\t0.6\n1\t"d\te"\t1\t0\t0\n'),
    ],
)
def test_a_shard_that_differs_is_read_its_own_way(first, second, write):
    assert_toy(write(first, "a.csv"), write(second, "b.csv"))


def test_a_shard_with_a_small_topic_in_place_of_the_names(write):
    first, second = "7,0.5,0.5\n9,0.8,0.2\n", "0.0001,0.4999,0.5\n0.3,0.3,0.4\n"
    assert "shards of one model" in refused("build", write(first, "a.csv"), write(second, "b.csv"))


@pytest.mark.parametrize("names", [FRAME.index, pd.Index(np.arange(60) * 3 + 7000)])
@pytest.mark.parametrize("kind", SAVE)
def test_two_runs_are_refused(kind, names, tmp_path):
    other = pd.DataFrame(random_theta(60, 3, seed=1), names[::-1], FRAME.columns)
    SAVE[kind](FRAME.set_axis(names), tmp_path / "a")
    SAVE[kind](other, tmp_path / "b")
    command = ["build", tmp_path / "a", tmp_path / "b"]
    layout = ["--input-format", "long" if kind == "long" else "wide"]
    with block_size(600):
        message = refused(*command)
        assert message.count("browsegraph compare") == 1 and "--input-format" in message
        assert run(*command, *layout).stderr.count("browsegraph compare") == 1
    np.testing.assert_allclose(
        matrix_of(*command[1:], *layout)[1], naive_browsing(np.vstack([FRAME, other]))
    )


@pytest.mark.parametrize(("form", "first"), [("{}", 0), ("text{}", 1), ("Document {:03}", 1)])
@pytest.mark.parametrize("kind", SAVE)
def test_shards_that_only_number_their_rows_alike_are_pooled(kind, form, first, tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    for part, path in zip((FRAME[:35], FRAME[35:]), paths, strict=True):
        SAVE[kind](part.set_axis([form.format(first + i) for i in range(len(part))]), path)
    np.testing.assert_allclose(matrix_of(*paths)[1], naive_browsing(FRAME.to_numpy()))
    assert run("build", *paths).stderr.count("browsegraph compare") == 1


PAIRS = "docId,filename,toptopics...\n0,a,0,0.5,1,0.3,2,0.2\n1,b,2,0.6,0,0.3,1,0.1\n"
LONG = "doc,topic,gamma\na,0,0.5\na,1,0.5\nb,0,0.8\nb,1,0.2\n"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "texts",
    [
        (PAIRS, "docId,filename,0 war,1 tax,2 god\n0,c,0.5,0.3,0.2\n1,d,0.3,0.1,0.6\n"),
        (PAIRS, "docId,filename,toptopics...\n0,c,7,0.5,8,0.3,9,0.2\n1,d,9,0.6,7,0.3,8,0.1\n"),
        (LONG, TOY_CSV),
        (LONG, LONG.replace(",0,", ",war,").replace(",1,", ",tax,")),
        (LONG, "doc,topic,n\nc,war,5\nc,tax,2\nd,war,8\nd,tax,1\n"),
    ],
)
def test_inputs_that_share_no_topic_are_no_shards(texts, order, write):
    paths = [write(text, f"{i}.csv") for i, text in enumerate(texts[::order])]
    assert "shares no topic" in refused("build", *paths)


@pytest.mark.parametrize("order", [1, -1])
def test_pairs_with_a_topic_that_the_wide_shard_lacks(order, write):
    paths = [write(PAIRS, "pairs.csv"), write("doc,0,1\nc,0.5,0.5\nd,0.3,0.7\n", "wide.csv")]
    assert "the first lacks 2" in refused("build", *paths[::order])


def test_a_long_file_for_each_topic(tmp_path):
    for topic in FRAME:
        SAVE["long"](FRAME[[topic]], tmp_path / f"{topic}.csv")
    found = matrix_of(tmp_path / "*.csv", "--columns", "doc,topic,gamma")[1]
    np.testing.assert_allclose(found, naive_browsing(FRAME.to_numpy()))


@pytest.mark.parametrize(
    "changed",
    [TOY_CSV + "e,0.3,0.3,0.4\n" * 20, TOY_CSV[:-8], TOY_CSV.replace("0.8,0,", "0,0.8,")],
)
def test_a_file_that_changes_between_two_passes(changed, write):
    path, scan = write(TOY_CSV), Corpus.scan

    def scan_then_change(*arguments, **options):
        found = scan(*arguments, **options)
        write(changed)
        return found

    with block_size(len(TOY_CSV)), patch.object(Corpus, "scan", scan_then_change):
        assert "changed while it was being read" in refused("build", path, "--bootstrap", 5)


@pytest.fixture
def tiny_shards(write):
    """120 files of five documents, their paths, and the one file that holds the same."""
    theta = random_theta(600, 3)
    rows = [f"d{i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(theta.tolist())]
    header = "doc,t0,t1,t2\n"
    paths = [write(header + "".join(rows[i : i + 5]), f"{i}.csv") for i in range(0, 600, 5)]
    return theta, paths, write(header + "".join(rows))


def test_tiny_shards_give_what_one_file_gives(tiny_shards):
    theta, paths, whole = tiny_shards
    paths[3].write_bytes(paths[3].read_bytes().strip())
    paths[50].write_bytes(paths[50].read_bytes().replace(b"\n", b"\r\n\r\n"))
    np.testing.assert_allclose(matrix_of(*paths)[1], naive_browsing(theta))
    one, other = (browsegraph.build(source, bootstrap=5).edges for source in (paths, whole))
    pd.testing.assert_frame_equal(one, other)
    assert run("build", *paths, "--jobs", 1).stdout == run("build", *paths, "--jobs", 9).stdout
    assert "compare" not in run("build", *paths).stderr
    paths[90].write_bytes(paths[7].read_bytes())
    assert re.search("35.csv and .*450.csv both", refused("build", *paths))


@pytest.mark.parametrize("last", ["x,0.5,oops,0.5", "Mean,{mean}", "x,{total}"])
def test_a_fault_in_a_tiny_shard_is_placed(last, tiny_shards):
    theta, paths, _ = tiny_shards
    total, mean = (",".join(map(str, theta[35:40].sum(axis=0) / n)) for n in (1, 5))
    paths[7].write_text(paths[7].read_text() + last.format(total=total, mean=mean) + "\n")
    assert ("35.csv, line 7" if "oops" in last else "35.csv: the last row") in refused(
        "build", *paths
    )


def test_tiny_shards_are_parsed_together(tiny_shards):
    theta, paths, _ = tiny_shards
    with patch.object(shards, "split_cells", wraps=shards.split_cells) as split:
        np.testing.assert_allclose(matrix_of(*paths)[1], naive_browsing(theta))
    assert split.call_count == 1


def test_tiny_shards_keep_their_documents_in_order(tiny_shards, monkeypatch):
    theta, paths, _ = tiny_shards
    monkeypatch.setattr("browsegraph.corpus.scan.BUNDLE_BYTES", 4000)
    paths[50].write_bytes(paths[50].read_bytes().replace(b"\n", b"\n\n"))
    paths[70].write_bytes(paths[70].read_bytes().replace(b"d350,", b'"two\nlines",'))
    paths[90].write_bytes(paths[90].read_bytes().replace(b"d454,", b"All,"))
    kept = np.arange(600) % 7 < 2
    graph = browsegraph.build(paths, where=kept)
    np.testing.assert_allclose(graph.matrix, naive_browsing(theta[kept]))

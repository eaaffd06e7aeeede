"""--labels."""

import numpy as np
import pandas as pd
import pytest
from helpers import THETA, TOY_CSV, refused, rows_of, run

import browsegraph

WORDS = ["war army navy ship", "trade tax gold bank", "faith god church hymn"]
KEYS = "".join(f"{k}\t0.25\t{words} \n" for k, words in enumerate(WORDS))


def nodes(source=THETA, **options):
    return browsegraph.build(source, positions=False, **options).nodes


def test_numberings_that_disagree_are_refused(write):
    labels = write("topic,label\n1,a\n2,b\n3,c\n", "labels.csv")
    assert "numbered alike" in refused("build", write(TOY_CSV), "--labels", labels)


def test_labels_override_keys_and_add_attributes(write):
    table = "My labels;;;;\ntopic;label;era;size;code\n2;Église;new;3;007\n0;War, mostly;old;;010\n"
    found = nodes(keys=write(KEYS, "keys"), labels=write(table.encode("cp1252")))
    assert found.label.tolist() == ["War, mostly", "trade tax gold", "Église"]
    assert found.words[0] == WORDS[0]
    assert (found.era[2], found.user_size[2], found.code[2]) == ("new", 3, "007")


@pytest.mark.parametrize(
    "text",
    [
        "0,a\n1,b\n2,c\n",
        "id,topic\n0,a\n1,b\n2,c\n",
        ",Thema,count,topic_name\n0,2,9,c\n1,0,8,a\n2,1,7,b\n",
        "label\ttopic\na\t0\nb\t1\nc\t2\n",
        ",topic,label\n0,2,c\n1,0,a\n2,1,b\n",
    ],
)
def test_shapes_of_a_label_table(text, write):
    assert nodes(labels=write(text)).label.tolist() == ["a", "b", "c"]


def test_catalogue_may_list_more_items_than_the_ratings(write):
    ratings = write("user,item\nu,007\nu,7\nv,7\nv,NA\n")
    titles = write("item,title\n7,Seven\n007,Bond\nNA,Sodium\n8,Eight\n", "titles.csv")
    first = rows_of(run("build", ratings, "--labels", titles).stdout)[0]
    assert (first["Source"], first["source_label"], first["target_label"]) == (
        "007",
        "Bond",
        "Seven",
    )


def test_items_are_never_labelled_by_their_order(write):
    ratings, table = write("user,item\nu,A\nu,B\nv,B\n"), write("0,zero\n1,one\n", "labels.csv")
    assert "matches no topic" in refused("build", ratings, "--labels", table)


@pytest.mark.parametrize("nothing", [None, np.nan, pd.NA])
def test_none_is_no_label(nothing):
    some = ["a", nothing, "c"]
    for labels in (
        some,
        dict(enumerate(some)),
        pd.Series(some),
        pd.DataFrame({"topic": [0, 1, 2], "label": some}),
    ):
        assert nodes(labels=labels).label.tolist() == ["a", "1", "c"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("topic,label\n0,\n1,\n2,\n", ["0", "1", "2"]),
        ("topic,label\n0,\n1,b\n2\n", ["0", "b", "2"]),
        ("topic,label\n0\n1,b\n2\n", ["0", "b", "2"]),
        ("topic,label,match,words\n0,,,x y\n1,,,z\n2,c,4,w\n", ["0", "1", "c"]),
        ("topic,label\n0,'=a\n1,'tis\n2,''-c\n", ["=a", "'tis", "'-c"]),
    ],
)
def test_blank_and_guarded_labels_read_back(text, expected, write):
    assert nodes(labels=write(text)).label.tolist() == expected


@pytest.mark.parametrize("flag", ["--keys", "--labels"])
def test_another_encoding(flag, write):
    path = write("0,Война\n1,Мир\n2,Бог\n".encode("cp1251"), "names.csv")
    command = ["build", write(TOY_CSV), flag, path]
    assert f"{flag}-encoding" in run(*command).stderr
    assert rows_of(run(*command, f"{flag}-encoding", "cp1251").stdout)[0]["source_label"] == "Война"


def test_a_stray_row_is_named(write):
    matrix = write(TOY_CSV.replace("t0,t1,t2", "Topic_1,Topic_2,Topic_3"))
    labels = write("topic,label\n1,a\n2,b\n3,c\nchecked by AB,\n", "labels.csv")
    said = refused("build", matrix, "--labels", labels)
    assert "has topic 'checked by AB'" in said and "stray row" in said


@pytest.mark.parametrize("header", ["topic,label\n", ""])
def test_topics_labels_do_not_name_documents(header, write):
    matrix = write(pd.DataFrame(THETA, [f"d{i}" for i in range(4)]).add_prefix("t").to_csv())
    command = ["build", matrix, "--nodes", "documents", "--labels"]
    assert "seems to name topics" in refused(*command, write(header + "0,a\n1,b\n2,c\n", "l.csv"))
    assert "Letter" in run(*command, write("doc,label\nd1,Letter\n", "l.csv")).stdout

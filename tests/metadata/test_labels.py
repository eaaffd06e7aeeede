"""--labels."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import THETA, TOY_CSV, naive_browsing, random_theta, refused, rows_of, run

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


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("topic,private notes,theme\n0,secret,a\n", "'private notes' or 'theme'"),
        ("topic,asides,theme\n0,secret,\n", "'asides' or 'theme'"),
        ("topic,theme,coder name\n0,a,secret\n", "'theme' or 'coder name'"),
        ("topic,old label,new label\n0,secret,a\n", "'old label' or 'new label'"),
        ("topic,name,title\n0,secret,a\n", "'name' or 'title'"),
        ("topic,label,Label\n0,secret,a\n", "'label' or 'Label'"),
        ("topic,notes\n0,secret\n", "'notes'"),
        ("0,secret,a\n1,secret,b\n", "'column2' or 'column3'"),
        ('"topic","asides","theme"\r\n"0","secret","a"\r\n', "'asides' or 'theme'"),
    ],
)
def test_a_table_that_does_not_say_where_its_labels_are_is_refused(text, choices, write):
    said = refused("build", write(TOY_CSV), "--labels", write(text, "labels.csv"))
    assert f"It could be {choices}, and" in said and 'call the right column "label"' in said


def test_notes_are_not_taken_for_labels_where_the_titles_are_one_short(write):
    labels = write("topic,label\n0,a,secret\n1,b,secret\n2,c,secret\n", "labels.csv")
    assert "Give every column a title" in refused("build", write(TOY_CSV), "--labels", labels)


@pytest.mark.parametrize(
    "text",
    [
        "topic,old label,name,label\n0,x,x,a\n1,x,x,b\n2,x,x,c\n",
        "topic,coder name,Topic Name\n0,x,a\n1,x,b\n2,x,c\n",
        "topic,size,theme\n0,9,a\n1,8,b\n2,7,c\n",
        "topic,label,\n0,a,\n1,b,an untitled note\n2,c,\n",
        "topic,label,,\n0,a,x,y\n1,b,,\n2,c,,\n",
    ],
)
def test_the_labels_are_found_among_other_columns(text, write):
    assert nodes(labels=write(text)).label.tolist() == ["a", "b", "c"]


def test_a_label_with_no_topic_gets_a_notice(write):
    labels = write("topic,label\nt0,War\n,Trade\n", "labels.csv")
    assert "no topic for 'Trade'" in run("build", write(TOY_CSV), "--labels", labels).stderr


def test_the_later_table_wins_but_a_blank_erases_nothing(write, caplog):
    first = write("topic,label,era\n0,a,old\n1,b,old\n2,c,\n", "first.csv")
    second = write("topic,label,era,by\n1,B,,me\n2,,new,\n", "second.csv")
    found = nodes(labels=[first, second])
    assert found.label.tolist() == ["a", "B", "c"]
    assert (found.era.tolist(), found.by[1]) == (["old", "old", "new"], "me")
    assert "second.csv comes later and replaces 1 label: 1 is 'B' and not 'b'." in caplog.text
    assert nodes(labels=[second, first]).label.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "command",
    [
        ["build"],
        ["inspect"],
        ["explain", "New a", "New c"],
        ["simulate", "--steps", 100, "--format", "json"],
        ["recommend", "--item", "New a"],
        ["compare", "other.csv"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_takes_several_tables(command, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(TOY_CSV, "model.csv")
    write(TOY_CSV, "other.csv")
    write("topic,label\nt0,Old a\nt1,Old b\nt2,New c\n", "first")
    write("topic,label\nt0,New a\nt1,New b\n", "second")
    name, *rest = command
    flags = ["--labels", "first", "--labels", "second"]
    result = run(name, "model.csv", *rest, *flags)
    assert "New" in result.stdout and "Old" not in result.stdout
    assert "second comes later and replaces 2 labels" in result.stderr


def test_no_output_replaces_any_of_the_tables(write):
    first, second = write("t0,a\n", "first.csv"), write("t1,b\n", "second.csv")
    command = ["build", write(TOY_CSV), "--labels", first, "--labels", second]
    assert "also an input" in refused(*command, "-o", second, exit_code=2)


@pytest.mark.parametrize(
    "files", [["lost"], ["lost", "gone"], ["lost", "here.csv"], ["lost.csv"] * 3]
)
def test_a_mistyped_file_is_no_label(files, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t0,a\n", "here.csv")
    flags = [word for file in files for word in ("--labels", file)]
    assert "lost" in refused("build", write(TOY_CSV), *flags)


def test_a_list_holds_either_labels_or_tables(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("0,a\n1,b\n2,c\n", "first.csv")
    write("1,B\n", "second.csv")
    for labels in (["war", "first.csv", "robots.txt"], ("war", "trade", "faith")):
        assert nodes(labels=labels).label.tolist() == list(labels)
    assert nodes(labels=["war", "trade"]).label.tolist() == ["war", "trade", "2"]
    for tables in (
        ["first.csv", "second.csv"],
        [list("abc"), {1: "B"}],
        ("first.csv", pd.DataFrame({"topic": [1], "label": ["B"]})),
        [pd.Series(list("abc")), io.StringIO("1,B\n")],
    ):
        assert nodes(labels=tables).label.tolist() == ["a", "B", "c"]


def test_a_download_can_follow_a_file_that_needs_a_sheet_or_an_encoding(write, tmp_path):
    download = write('\ufeff"topic","label"\r\n"1","Мир"\r\n', "renamed-topics.csv")
    text = write("0,Война\n1,b\n2,Бог\n".encode("cp1251"))
    with pd.ExcelWriter(book := tmp_path / "labels.xlsx") as writer:
        for sheet, labels in (("draft", list("abc")), ("final", ["Война", "b", "Бог"])):
            table = pd.DataFrame({"topic": range(3), "label": labels})
            table.to_excel(writer, sheet_name=sheet, index=False)
    expected = ["Война", "Мир", "Бог"]
    assert nodes(labels=[text, download], labels_encoding="cp1251").label.tolist() == expected
    assert nodes(labels=[book, download], labels_sheet="final").label.tolist() == expected
    for labels, idle in (
        ([book, download], {"labels_encoding": "cp1251"}),
        ([text, download], {"labels_sheet": "final"}),
        (list("abc"), {"labels_encoding": "cp1251"}),
    ):
        with pytest.raises(browsegraph.UsageError, match="cannot apply"):
            nodes(labels=labels, **idle)


@pytest.mark.parametrize(
    "titles", ["label,notes", "Thema,Notizen", "old label,label", "Thema,", "label,column3"]
)
def test_what_a_page_of_0_3_downloaded_is_read(titles, write):
    """It kept the user's columns, with the labels second, and could list a merged topic twice."""
    lines = [f"topic,{titles}", "0,War,x", "1,,", "2,Tax,y", "2+1,Money,z", "1+2,Cash,"]
    quoted = "".join('"' + line.replace(",", '","') + '"\r\n' for line in lines)
    download = write("\ufeff" + quoted, "labels.csv")
    assert nodes(labels=download).label.tolist() == ["War", "1", "Tax"]
    assert nodes(labels=download, merge="2+1").label.tolist() == ["War", "Cash"]


@pytest.mark.parametrize("name", ["Money", "money", "1+3"])
@pytest.mark.parametrize("members", [["b", "d"], ["Money", "Money"]])
def test_a_merged_topic_is_found_by_its_label(name, members, tmp_path):
    theta = random_theta(40, 4)
    expected = naive_browsing(np.c_[theta[:, 0], theta[:, 1] + theta[:, 3], theta[:, 2]])
    labels = {0: "a", 1: members[0], 2: "c", 3: members[1], "3 + 1": "Money"}
    options = {"labels": labels, "merge": "1+3"}

    pair = browsegraph.explain(theta, name, "c", **options)
    assert pair.summary["weight"] == pytest.approx(expected[1, 2])
    browsegraph.build(theta, focus=name, **options).write(page := tmp_path / "page.html")
    assert "Shown: Money, with" in page.read_text("utf-8")
    rest = browsegraph.build(theta, drop=name, **options)
    np.testing.assert_allclose(rest.matrix, expected[::2, ::2])
    rest.write(page)
    assert f"Left out: {members[0]} (1) + {members[1]} (3)." in page.read_text("utf-8")
    with pytest.raises(browsegraph.UsageError, match="3 is left out by --drop"):
        browsegraph.explain(theta, 3, drop=name, **options)


def test_a_merged_topic_that_shares_a_label_with_another_needs_an_id():
    with pytest.raises(browsegraph.InputError, match=r"called 'Money': 0, 1\+2\. Use an id"):
        nodes(labels={0: "Money", "1+2": "Money"}, merge="1+2", focus="Money")

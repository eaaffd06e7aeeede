"""--texts: finding each document's text, and cutting an excerpt from it."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import THETA, TOY_CSV, random_theta, refused, rows_of, run

import browsegraph
from browsegraph.core.errors import InputError
from browsegraph.metadata.texts import Text

TEXTS = {
    "d": '"War, she said; and left.',
    "b": "Trade in café goods, mostly",
    "a": "Peace at last",
    "c": "Of war, peace and trade",
}
FRAME = pd.DataFrame({"year": 1790, "name": list(TEXTS), "text": list(TEXTS.values())})
NAMED = pd.DataFrame(THETA, index=list("abcd"))


def excerpts(source, texts, **options):
    table = browsegraph.explain(source, 0, texts=texts, **options).table
    return dict(zip(table.document, table.excerpt, strict=True))


def lines(pattern):
    return "".join(pattern.format(*entry) for entry in TEXTS.items())


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False, sep=";").encode("cp1252"),
        FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
        "My corpus,,\n\n" + FRAME.to_csv(index=False),
        FRAME.set_axis(["Jahr", "Datei", "Inhalt"], axis=1).to_csv(index=False),
        FRAME.assign(name="texts/" + FRAME.name + ".txt").to_csv(index=False),
        FRAME.to_csv(index=False, header=False),
        gzip.compress(FRAME.to_csv(index=False).encode()),
        FRAME.to_parquet(),
        lines("{}\tX\t{}\r\n"),
        lines("{} X {}\n"),
        lines("{}\t{}\n"),
    ],
    ids=range(12),
)
def test_a_table_or_mallets_import_file(write, content):
    assert excerpts(NAMED, write(content, "texts")) == TEXTS


def test_a_workbook(tmp_path):
    pytest.importorskip("openpyxl")
    FRAME.to_excel(tmp_path / "texts.xlsx", index=False)
    assert excerpts(NAMED, tmp_path / "texts.xlsx") == TEXTS


def test_a_folder_and_the_texts_that_it_lacks(tmp_path, write):
    (folder := tmp_path / "texts" / "1790").mkdir(parents=True)
    (folder / "a.txt").write_text(TEXTS["a"], "utf-16")
    (folder / "b.txt").write_text(TEXTS["b"], "cp1252")
    (folder / "c.pdf").write_text("%PDF-1.4")
    flags = [write(TOY_CSV), "t0", "--texts", folder.parent]
    result = run("explain", *flags, "--format", "csv")
    found = {row["document"]: row["excerpt"] for row in rows_of(result.stdout)}
    assert found == TEXTS | {"c": "", "d": ""}
    assert "for 2 of the 4 listed documents" in result.stderr
    moved = NAMED.set_axis([f"file:/old/1790/{name}.txt" for name in "abcd"])
    assert excerpts(moved, folder)["file:/old/1790/b.txt"] == TEXTS["b"]


def test_a_list_goes_by_row_and_a_series_by_name():
    in_order = [TEXTS[name] for name in "abcd"]
    assert excerpts(NAMED, in_order) == excerpts(NAMED, pd.Series(TEXTS)) == TEXTS
    assert excerpts(NAMED, FRAME) == TEXTS
    late = NAMED.assign(year=[1790, 1800, 1790, 1800])
    assert excerpts(late, in_order, where="year=1800") == {name: TEXTS[name] for name in "bd"}
    # An array's rows have no names, so an index left over from a filter must not be read as such.
    by_row = dict(zip("0123", in_order, strict=True))
    assert excerpts(THETA, pd.Series(in_order, index=[1, 2, 3, 7])) == by_row


@pytest.mark.parametrize(
    ("source", "texts", "cause"),
    [
        (NAMED, ["one", "two"], "2 texts and the matrix has 4 documents"),
        (NAMED, {"x": "one"}, "no single text for any"),
        (NAMED.set_axis(["n0", "n1", "n2", "n3"]), {f"n{i}": "x" for i in range(1, 5)}, "from 0"),
        (NAMED.set_axis(list("1234")).rename_axis("doc"), pd.Series(list("wxyz")), "from 0"),
        (NAMED, FRAME.rename(columns={"name": "one"}).assign(other=list("abcd")), "equally well"),
    ],
)
def test_a_join_that_could_show_the_wrong_text_is_refused(source, texts, cause):
    with pytest.raises(InputError, match=cause):
        excerpts(source, texts)


def test_a_repeated_name_has_no_text():
    assert excerpts(NAMED, pd.concat([FRAME, FRAME[:1]])) == TEXTS | {"d": ""}


def test_a_missing_file_or_column(write):
    assert "no such file" in refused("explain", write(TOY_CSV), "t0", "--texts", "nowhere")
    assert "no column 'author'" in refused("explain", write(TOY_CSV), "t0", "--show", "author")


def test_only_the_listed_texts_are_held(write, monkeypatch):
    monkeypatch.setattr("browsegraph.metadata.side_files.CHUNK_BYTES", 50_000)
    path = write("".join(f"n{d}\tX\t{'word ' * 2000}{d}\n" for d in range(1500)), "texts.txt")
    frame = pd.DataFrame(random_theta(1500, 3), index=[f"n{d}" for d in range(1500)])
    excerpts(frame, path)  # so that imports do not count
    tracemalloc.start()
    found = excerpts(frame, path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(found.values()) and peak < path.stat().st_size / 2


def test_the_excerpt_is_where_the_words_of_every_topic_meet():
    filler = "Nothing of note happened here. " * 40
    text = f"{filler}War, navy, army and war. {filler}The navy guards New York trade. {filler}"
    war, trade = ["war", "navy", "army"], ["trade", "new_york"]
    assert "*War*, *navy*, *army* and *war*." in str(Text(text).excerpt([war]))
    both = Text(text).excerpt([war, trade])
    assert (both.parts[1::2], both.topics) == (("navy", "New York", "trade"), (0, 1, 1))
    assert str(both).startswith("… Nothing of") and str(both).endswith(" …")


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("Warrant for postwar WAR", "war", "Warrant for postwar *WAR*"),
        ("İstanbul cafe\u0301", "café", "İstanbul *café*"),
        ("日本の戦争と平和", "戦争", "日本の*戦争*と平和"),
        ("भारती भारत", "भारत", "भारती *भारत*"),
        ("a (c++)\n b", "c++", "a (*c++*) b"),
    ],
)
def test_whole_words_are_marked(text, word, expected):
    assert str(Text(text).excerpt([[word]])) == expected


def test_an_excerpt_is_a_short_run_of_whole_words():
    random = np.random.default_rng(0)
    vocabulary = [f"w{i}" + "x" * (i % 9) + "." * (i % 17 == 0) for i in range(300)]
    for length in random.integers(1, 400, 200):
        text = " ".join(random.choice(vocabulary, length))
        words = [word for word in random.choice(vocabulary, 5) if "." not in word]
        excerpt = Text(text).excerpt([words])
        plain = "".join(excerpt.parts).removeprefix("… ").removesuffix(" …")
        assert f" {plain} " in f" {text} " and min(len(text), 150) <= len(plain) <= 320
        assert bool(excerpt.topics) == bool(set(words) & set(text.split()))


def test_texts_are_opened_like_any_side_file(write, tmp_path, caplog):
    russian = dict.fromkeys("abcd", "Война и мир")
    path = write(pd.Series(russian, name="text").to_csv().encode("cp1251"))
    (folder := tmp_path / "texts").mkdir()
    for name, text in russian.items():
        (folder / f"{name}.txt").write_text(text, "cp1251")
    for given in (path, folder):
        caplog.clear()
        excerpts(NAMED, given)
        assert caplog.text.count("--texts-encoding cp1251") == 1
        assert excerpts(NAMED, given, texts_encoding="cp1251") == russian
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        FRAME.assign(text="An old draft " * 9)[:2].to_excel(writer, sheet_name="draft")
        FRAME.to_excel(writer, sheet_name="final")
    assert excerpts(NAMED, book) == TEXTS and "--texts-sheet" in caplog.text
    assert "old draft" in excerpts(NAMED, book, texts_sheet="draft")["d"]


@pytest.mark.parametrize("titles", [("speech", "comment"), ("abstract", "body")])
def test_two_columns_that_could_be_the_text(titles):
    table = FRAME.rename(columns={"text": titles[0]}).assign(**{titles[1]: "A private note " * 9})
    with pytest.raises(InputError, match="--texts-column"):
        excerpts(NAMED, table)
    assert excerpts(NAMED, table, texts_column=titles[0]) == TEXTS


def test_row_numbers_do_not_find_texts_once_some_were_dropped():
    numbered = NAMED.set_axis(pd.Index([1, 2, 3, 4], name="doc"))
    with pytest.raises(InputError, match="wrong documents"):
        excerpts(numbered, pd.DataFrame({"doc": range(1, 6), "text": "Some of the words"}))
    assert excerpts(numbered, {1: "one", 4: "four"}) == {"1": "one", "2": "", "3": "", "4": "four"}


def test_a_file_of_a_folder_that_is_not_in_the_named_encoding(tmp_path, caplog):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text("Un café", "utf-8")
    (tmp_path / "d.txt").write_bytes("Un café\net un ".encode() + b"th\xe9 vert")
    found = excerpts(NAMED, tmp_path, texts_encoding="utf-8")
    assert found == {"a": "Un café", "b": "Un café", "c": "Un café", "d": ""}
    assert "d.txt, line 2: the character after 'et un th'" in caplog.text

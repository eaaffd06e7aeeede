"""Renaming, the browser's store and right-to-left text, in Chromium and in Firefox."""

import csv
import io

import numpy as np
import pytest
from helpers import THETA, TOY_CSV, random_theta, run

import browsegraph

# What version 0.2.0 stored and downloaded for TOY_CSV, after two topics were renamed.
RELEASED_STORE = (
    "browsegraph names 038df233e4185890",
    '[["t0","t0","War, \\"peace\\""],["t2","t2","=1+1"]]',
)
RELEASED_FILE = (
    b'\xef\xbb\xbftopic,label\r\n"t0","War, ""peace"""\r\n"t1","t1"\r\n"t2","\'=1+1"\r\n'
)
FIVE = random_theta(20, 5)
WORDS = [[f"word{topic}"] for topic in range(5)]


@pytest.fixture
def show(driver, tmp_path):
    """Every build goes to one path, since Firefox keeps a store for each file."""

    def show(source=FIVE, **options):
        browsegraph.build(source, **options).write(tmp_path / "page.html")
        driver.open(tmp_path / "page.html")
        return labels(driver)

    yield show
    driver.run("localStorage.clear()")


def labels(driver):
    script = "[...document.querySelectorAll('#map .label')].map(e => [e.dataset.node, [...e.children].map(t => t.textContent).join(' ')])"
    return [text for _, text in sorted(driver.run(script))]


def text(driver, selector):
    return driver.run(f"document.querySelector('{selector}').textContent")


def choose(driver, node):
    driver.click(f'#map .node[data-node="{node}"]')


def rename(driver, node, name, then="Enter"):
    choose(driver, node)
    driver.click("#rename")
    driver.type(name, then)


def table(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


def test_new_names_survive_a_reload_and_read_back(driver, show):
    names = ['War, "peace"', "=SUM(A1)", "Éco 戦争", "'-quoted", "4"]
    show()
    for node, name in enumerate(names[:4]):
        rename(driver, node, name)
    assert show() == names
    saved = driver.download("#download-labels")
    assert browsegraph.build(FIVE, labels=saved).nodes.label.tolist() == names
    assert saved.read_bytes().startswith(b"\xef\xbb\xbf") and b"\"'=SUM" in saved.read_bytes()
    assert show(random_theta(20, 5, seed=1)) == list("01234")


def test_a_typed_name_is_kept_whatever_comes_next(driver, show):
    show()
    rename(driver, 0, "War", then=None)
    rename(driver, 1, "Peace", then=None)
    assert table(driver.download("#download-labels"))[1:3] == [["0", "War"], ["1", "Peace"]]
    rename(driver, 0, "A slip", then="Escape")
    rename(driver, 2, "Tax", then=None)
    assert show() == ["War", "Peace", "Tax", "3", "4"]


def test_discard_can_be_undone(driver, show):
    show()
    rename(driver, 0, "War")
    driver.click("#forget-names", times=2)
    assert labels(driver)[0] == show()[0] == "0"
    rename(driver, 1, "Peace")
    driver.click("#undo-discard", times=2)
    assert labels(driver)[:2] == show()[:2] == ["War", "Peace"]
    driver.click("#forget-names")
    driver.click("#delete-names")
    assert show() == list("01234") and text(driver, "#names") == ""


def test_names_belong_to_the_topics_whatever_the_flags(driver, show):
    show()
    rename(driver, 1, "War")
    assert show(keys=WORDS)[:2] == ["word0", "War"]
    assert show(labels=list("abcde"))[:2] == ["a", "War"]
    assert "1 in place of a label from the file" in text(driver, "#names")
    rename(driver, 4, "Tax")
    assert show(merge="1+2", drop=4, where=np.arange(20) > 3) == ["0", "War", "3"]
    rename(driver, 1, "Both")
    saved = driver.download("#download-labels")
    assert show() == ["0", "War", "2", "3", "Tax"]
    assert show(merge="2+1") == ["0", "Both", "3", "Tax"]
    for merge, expected in (((), ["0", "War", "2", "3"]), ("1+2", ["0", "Both", "3", "Tax"])):
        assert (
            browsegraph.build(FIVE, labels=saved, merge=merge).nodes.label.tolist()[:4] == expected
        )


def test_the_download_keeps_other_columns_blanks_and_hidden_topics(driver, show, write):
    given = write('note,topic,label,score\n"a, b",0,War,-1.5\nunsure,1,,2\n,2,Tax,\nx,4,Junk,7\n')
    show(labels=given, keys=WORDS, drop=4)
    rename(driver, 2, "Duties")
    assert table(driver.download("#download-labels")) == [
        ["topic", "label", "note", "score"],
        ["0", "War", "a, b", "-1.5"],
        ["1", "", "unsure", "2"],
        ["2", "Duties", "", ""],
        ["3", "", "", ""],
        ["4", "Junk", "x", "7"],
    ]
    show(labels=given, documents=False)
    saved = driver.download("#download-labels")
    assert (saved.name, table(saved)[3]) == ("labels-only.csv", ["2", "Duties"])


def test_what_the_released_version_kept_is_read(driver, show, write):
    model, names = write(TOY_CSV), ['War, "peace"', "t1", "=1+1"]
    assert show(model, labels=write(RELEASED_FILE, "labels.csv")) == names
    driver.run("localStorage.setItem({!r}, {!r})".format(*RELEASED_STORE))
    assert show(model) == names
    assert show(model, keys=WORDS[:3]) == [names[0], "word1", names[2]]


def test_arrows_point_from_source_to_target_in_any_script(driver, show, tmp_path):
    names = ["الحرب", "السلام", "التجارة"]
    show(THETA, labels=["a", *names[1:]], top=1)
    rename(driver, 0, names[0])
    driver.open(tmp_path / "page.html", "#from=2&to=0")
    for selector in ("#details h2", "#details .facts .name"):
        places = driver.run(
            f"""{[names[2], "→", names[0]]}.map((word) => {{
              const walk = document.createTreeWalker(document.querySelector("{selector}"), 4), range = new Range();
              while (!walk.nextNode().data.includes(word));
              range.setStart(walk.currentNode, walk.currentNode.data.indexOf(word));
              range.setEnd(walk.currentNode, range.startOffset + word.length);
              return range.getBoundingClientRect().left;
            }})"""
        )
        assert places[0] < places[1] < places[2]


def test_search_passes_over_marks_and_puts_whole_words_first(driver, show):
    keys = [["award"], ["software"], ["warfare"], ["army", "war"], ["الْحَرْبُ", "أمير"]]
    show(keys=keys, labels=["award", "b", "c", "d", "e"])
    driver.click("#search")
    script = "[...document.querySelectorAll('#results .name')].map(e => e.textContent)"
    for query, expected in (("war", ["d", "c", "award", "b"]), ("الحرب", ["e"]), ("امير", ["e"])):
        driver.type(query)
        assert driver.run(script) == expected
        driver.type("", "Escape")


def test_other_columns_enter_the_page_only_with_a_notice(write):
    flags = [write(TOY_CSV), "--labels", write("topic,label,note\nt0,War,see secret1\n", "l.csv")]
    named = run("build", *flags, "--format", "html")
    assert "secret1" in named.stdout and "other columns of --labels (note)" in named.stderr
    assert "secret1" not in run("build", *flags, "--no-documents", "--format", "html").stdout

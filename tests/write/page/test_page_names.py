"""Renaming, the browser's store and right-to-left text, in Chromium and in Firefox."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import THETA, TOY_CSV, random_theta, run
from page_helpers import boxes

import browsegraph

# What version 0.2.0 stored and downloaded for TOY_CSV, after two topics were renamed.
RELEASED_STORE = (
    "browsegraph names 038df233e4185890",
    '[["t0","t0","War, \\"peace\\""],["t2","t2","=1+1"]]',
)
RELEASED_FILE = (
    b'\xef\xbb\xbftopic,label\r\n"t0","War, ""peace"""\r\n"t1","t1"\r\n"t2","\'=1+1"\r\n'
)
# What version 0.3.0 stored for TOY_CSV with the labels War, Trade and Faith, after "Creed" was
# discarded, and t0 and the merged topic t2+t1 were renamed.
STORE_OF_0_3 = {
    "browsegraph names 038df233e4185890": '[["t0","War","Army"],["t1+t2","Faith","Both"]]',
    "browsegraph names 038df233e4185890 discarded": '[["t2","Faith","Creed"]]',
}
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
    assert show(labels={0: "a"})[:2] == ["a", "War"]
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


def test_the_download_holds_only_new_names_and_follows_the_users_file(driver, show, write):
    given = write('note,topic,label\n"a, b",0,War\nunsure,1,\n,2,Tax\nto do,,\nx,4,Junk\n')
    show(labels=given, keys=WORDS, drop=4)
    rename(driver, 2, "Duties; tolls; fees")
    assert "add --labels renamed-topics.csv to the end of your command" in text(driver, "#names")
    saved = driver.download("#download-labels")
    assert saved.name == "renamed-topics.csv"
    assert table(saved) == [["topic", "label"], ["2", "Duties; tolls; fees"]]
    nodes = browsegraph.build(FIVE, labels=[given, saved], keys=WORDS).nodes
    assert nodes.label.tolist() == ["War", "word1", "Duties; tolls; fees", "word3", "Junk"]
    assert nodes.note.fillna("").tolist() == ["a, b", "unsure", "", "", "x"]
    show(labels=[given, saved])
    assert text(driver, "#names") == ""


@pytest.mark.parametrize("correction", ["Wars", "a"], ids=["a new label", "the first label"])
def test_a_label_corrected_in_the_download_beats_the_browser(driver, show, write, correction):
    show(labels=list("abcde"))
    rename(driver, 0, "Warr")
    first = driver.download("#download-labels")
    corrected = write(first.read_bytes().replace(b"Warr", correction.encode()), first.name)
    assert show(labels=[list("abcde"), corrected])[0] == correction
    rename(driver, 1, "Peace")
    # It may be saved over the first download, so it holds that one's names too.
    assert table(driver.download("#download-labels"))[1:] == [["0", correction], ["1", "Peace"]]
    assert "“Warr” (0)" in text(driver, "#overruled-names")
    driver.click("#use-overruled")
    assert labels(driver)[:2] == show(labels=[list("abcde"), corrected])[:2] == ["Warr", "Peace"]


def test_the_users_own_file_decides_once_a_name_has_reached_it(driver, show):
    show(labels=list("abcde"))
    rename(driver, 0, "War")
    assert show(labels=list("abcde"))[0] == show(labels=["War", *"bcde"])[0] == "War"
    assert show(labels=list("abcde"))[0] == "a"
    driver.click("#delete-overruled")
    assert show()[0] == "0" and text(driver, "#names") == ""


def test_a_correction_counts_for_a_topic_that_is_off_the_map(driver, show):
    show()
    rename(driver, 4, "Junck")
    show(labels={4: "Junk"}, drop=4)
    rename(driver, 0, "War")
    assert table(driver.download("#download-labels"))[1:] == [["0", "War"]]


def test_renaming_keeps_a_name_that_the_file_replaced(driver, show):
    show()
    rename(driver, 0, "War")
    show(labels=list("abcde"))
    rename(driver, 0, "A slip", then="Escape")
    assert labels(driver)[0] == "a" and "War" in text(driver, "#overruled-names")
    assert "discarded" not in text(driver, "#names")
    rename(driver, 0, "Army")
    driver.click("#details .use-name")
    assert labels(driver)[0] == "War" and "Army" in text(driver, "#discarded-names")


def test_no_name_is_lost_between_discard_and_undo(driver, show):
    show()
    for name in ("War", "Army"):
        rename(driver, 0, name)
        driver.click("#forget-names")
    rename(driver, 0, "Navy")
    seen = []
    for _ in range(3):
        driver.click("#undo-discard")
        seen.append(show()[0])
    assert seen == ["Army", "War", "Navy"]


@pytest.mark.parametrize("ids", [["0", "1", "2"], ["war", "C++", "x + y"]])
def test_a_merged_topic_has_one_row_however_it_is_spelled(driver, show, write, ids):
    model, members = pd.DataFrame(THETA, columns=ids), f"{ids[2]}+{ids[1]}"
    given = write(f"topic,label\n{ids[0]},a\n{members},Money\n")
    assert show(model, labels=given, merge=[ids[1:]]) == ["a", "Money"]
    rename(driver, 1, "7")
    saved = write(driver.download("#download-labels").read_bytes(), "renamed-topics.csv")
    assert show(model, labels=[given, saved], merge=[ids[1:]]) == ["a", "7"]
    assert text(driver, "#names") == ""
    rename(driver, 1, "Cash")
    assert [label for _, label in table(driver.download("#download-labels"))] == ["label", "Cash"]


def test_the_names_that_0_3_kept_are_shown_or_can_be_brought_back(driver, show, write):
    model, given = write(TOY_CSV), ["War", "Trade", "Faith"]
    show(model)
    for key, rows in STORE_OF_0_3.items():
        driver.run(f"localStorage.setItem({key!r}, {rows!r})")
    assert show(model) == ["Army", "t1", "t2"]
    assert show(model, labels=given, merge="t2+t1") == ["Army", "Both"]
    assert show(model, labels=["Wars", *given[1:]]) == ["Wars", "Trade", "Faith"]
    driver.click("#use-overruled")
    driver.click("#undo-discard")
    assert labels(driver) == ["Army", "Trade", "Creed"]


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


@pytest.mark.parametrize("screen", [(1300, 850), (375, 667), (667, 375)])
def test_the_banner_can_be_read_and_tab_leads_to_undo(visit, tmp_path, screen):
    browsegraph.build(FIVE).write(tmp_path / "page.html")
    page = visit(tmp_path / "page.html", "#topic=0", screen)
    try:
        page.click("#rename")
        page.fill("#new-name", "War")
        assert "--labels renamed-topics.csv" in page.inner_text("#names")
        (banner,), (button,) = boxes(page, "#names"), boxes(page, "#download-labels")
        assert button["bottom"] <= banner["bottom"] and boxes(page, "#stage")[0]["height"] > 140
        page.press("#forget-names", "Enter")
        assert "1 name discarded" in page.inner_text("#names")
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.textContent") == "Undo"
    finally:
        page.evaluate("localStorage.clear()")


@pytest.mark.parametrize("flags", [[], ["--merge", "t0+t1"], ["--focus", "t0"], ["--drop", "t0"]])
def test_a_page_holds_nothing_of_the_labels_file_but_the_labels(write, flags):
    rows = "topic,label,secret title,members\nt0,War,secret1,secret2\nt0+t1,Both,secret3,\n,,secret4,\n"
    command = ["build", write(TOY_CSV), "--labels", write(rows, "labels.csv"), *flags]
    page = run(*command, "--format", "html").stdout
    assert "War" in page and "secret" not in page

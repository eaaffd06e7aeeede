"""The page says of each pair and topic what the edge list, `explain` and the figure say."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLES, random_theta
from noise import in_works
from page_helpers import centre, drawn, facts, legend, texts
from pictures import Picture

import browsegraph


def corpus():
    """60 works of 20 passages, in two periods and on two sides, with one finding of each kind."""
    random = np.random.default_rng(3)
    frame = in_works(random, [20] * 60, topics=12, of_works=4)
    values, work = frame.to_numpy(copy=True), np.arange(1200) // 20
    values[random.random(1200) < 0.1, 0:2] += 0.4  # everywhere
    values[(random.random(1200) < 0.2) & (work % 2 == 0), 2:4] += 0.4  # on side a
    for topic in (2, 3):  # and as common on side b, but apart
        values[(np.arange(1200) % 5 == topic) & (work % 2 == 1), topic] += 0.4
    values[work >= 30, 4:6] *= 8  # only in the same period
    values[work % 2 == 1, 6] *= 3  # a topic of side b
    values[random.random(1200) < 0.1, 7:9] += 0.4
    values /= values.sum(axis=1, keepdims=True)
    other = values.copy()
    other[:, 8] = random.permutation(other[:, 8])
    about = {"doc": frame.index, "side": np.array(["a", "b"])[work % 2], "period": work // 30}
    return *(pd.DataFrame(own, frame.index) for own in (values, other)), pd.DataFrame(about)


MODEL, OTHER, ABOUT = corpus()
CHECKS = {
    "within": {"within": "period"},
    "against": {"against": [OTHER]},
    "contrast": {"contrast": "side=a,b"},
    "split": {"split_by": "side"},
}
EVERY_PANEL = """() => nodes.flatMap((a) => nodes.filter((b) => a.index < b.index).map((b) => {
  state.selection = {source: a.index, target: b.index};
  showDetails();
  const all = (selector) => [...document.querySelectorAll(`#details ${selector}`)].map((e) => e.textContent);
  return [a.id, b.id, all(".verdict")[0] + " " + all(".reason")[0], all(".question p")];
}))"""


def go_to(page, address):
    page.evaluate("address => { location.hash = address; followAddress(); }", address)


def belief_in(verdict):
    """The opening of a pair's panel, from the `verdict` column and the manual's rules."""
    if verdict.startswith("stronger in"):
        return "S" + verdict.partition(";")[0][1:]
    if not verdict.startswith("more than chance"):
        return "Not established"
    return "Established only in part" if re.search("not|only", verdict) else "More than chance"


@pytest.mark.parametrize(
    "checks",
    ["", "against contrast", "within contrast", "within against split"],
)
def test_every_output_gives_the_same_verdict(visit, tmp_path, checks):
    options = {"metadata": ABOUT} | {k: v for own in checks.split() for k, v in CHECKS[own].items()}
    graph = browsegraph.build(MODEL, significance=True, **options)
    graph.write(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    if "split" in checks:
        page.select_option("#group", label="b")
        graph = graph.groups["b"]
    graph.write(tmp_path / "map.svg", width="400mm")
    lines = [own for own in legend(page) if re.match(r"[\w -]+, \d+ (edge|pair)s?: ", own)]
    figure = Picture(tmp_path / "map.svg").text("legend")
    assert len(lines) == len(re.findall(r", \d+ (?:edge|pair)s?: ", figure)) >= 3
    assert all(line in figure for line in lines)

    expected = graph.edges.set_index(["Source", "Target"]).verdict
    panels = {(a, b): rest for a, b, *rest in page.evaluate(EVERY_PANEL)}
    for pair, (belief, _) in panels.items():
        assert belief.partition(".")[0] == belief_in(expected[pair]), expected[pair]
    assert len(panels) == 66
    if options.pop("split_by", None):
        options["where"] = "side=b"
    pair = ("7", "8") if "against" in checks else ("2", "3")
    report = browsegraph.explain(MODEL, *pair, **options)
    asked = re.findall(r"^  (.+\? .+?)(?: \([a-z_]+ (?:under )?[0-9].*\))?\.$", str(report), re.M)
    assert panels[pair][0].startswith(report.summary["belief"])
    assert sorted(panels[pair][1]) == sorted(asked)

    page.click("#show-heat")
    cells = [re.match(r"(\w+), (\d+) pairs?: ", own) for own in legend(page)]
    counts = {found[1]: int(found[2]) for found in cells if found}
    assert counts["Small"] == sum(expected[pair] == "could be chance" for pair in panels)
    assert sum(counts.values()) == 66


def test_a_contrast_keeps_its_answer_whatever_the_controls(visit_built):
    options = {"metadata": ABOUT, "contrast": "side=a,b"}
    page = visit_built(MODEL, bootstrap=20, **options)
    headline = page.inner_text("#headline")
    assert re.fullmatch(r"\d topics? and 1 pair differ between a and b \(side\)", headline)
    for ranking, top in (("weight", 1), ("lift", 2)):
        page.select_option("#ranking", ranking)
        page.fill("#top", str(top))
        edges = browsegraph.build(MODEL, backbone=True, top=top, rank_by=ranking, **options).edges
        assert drawn(page) == sorted(zip(edges.Source, edges.Target, strict=True))
        assert drawn(page, ".edge.first") == [("2", "3"), ("3", "2")]
        assert page.locator("#map .edge.first path").count() == 1  # one line, and no arrow
        assert page.locator("#map .edge").last.get_attribute("class") == "edge first"
        assert page.inner_text("#headline") == headline

    means = MODEL.groupby(ABOUT.side.to_numpy()).mean()
    for topic, answer, color in ((6, "More in b", "#e69f00"), (9, "Not shown", "#bbbbbb")):
        assert page.get_attribute(f'#map .node[data-node="{topic}"]', "fill") == color
        page.mouse.click(*centre(page, topic))
        assert page.inner_text("#details .question").startswith(f"Does it differ? {answer}")
        shown = float(facts(page, "question")["Share of the text in b"][:-1])
        assert shown == float(f"{100 * means[topic]['b']:.3g}")
    for pair, answer in (("2&to=3", "Stronger in a"), ("0&to=1", "Not shown to differ")):
        go_to(page, f"view=heat&from={pair}")
        assert texts(page, "#details .question p")[0] == f"Does it differ? {answer}"
        assert ("Stability" in page.inner_text("#details")) == (answer != "Stronger in a")
        assert "does not contradict" not in page.inner_text("#details")
    assert page.inner_text("#headline") == headline
    assert page.get_attribute('#heat .cells[fill="#0072b2"]', "d").count("h1v1") == 2
    symbols = page.locator("#legend li", has_text=re.compile(r"\d pairs?: ")).locator("svg")
    assert len(set(symbols.evaluate_all("all => all.map(e => e.innerHTML)"))) == symbols.count() > 2


def test_noise_says_that_nothing_was_found(visit_built):
    theta = random_theta(150, 12)
    page = visit_built(theta, bootstrap=20)
    assert page.inner_text("#headline").startswith("Nothing found")
    assert page.locator("#map .edge:not(.faint)").count() == 0
    lines = page.locator("#map .edge").count()
    assert {f"Faint, {lines} pairs: could be chance", "12 topics in no cluster"} < set(legend(page))
    assert f"{lines} pairs" in page.inner_text("#summary")
    page.fill("#top", "5")
    assert page.inner_text("#headline").startswith("Nothing found")
    page.click("#show-heat")
    assert "h1v1" not in page.inner_html("#heat")
    lifts = 150 * theta.T @ theta / np.outer(*[theta.sum(axis=0)] * 2)
    best = np.sort(lifts[np.triu_indices(12, 1)])[::-1][:5]
    strongest = [own.split(": ")[1] for own in legend(page) if "↔" in own]
    assert strongest == [f"{lift:.2f}×. Could be chance" for lift in best]
    page.locator("#legend button", has_text="↔").first.click()
    assert page.inner_text("#details .verdict") == "Not established."
    low = float(facts(page, "uncertainty")["Lift"].split("×")[0])
    assert low < 1 and "does not contradict" not in page.inner_text("#details")


def test_an_interval_above_one_is_explained_where_the_pair_did_not_pass(visit_built):
    page = visit_built(EXAMPLES / "doctopics.csv", bootstrap=20)
    go_to(page, "from=4&to=16")
    assert page.inner_text("#details .verdict") == "Not established."
    assert float(facts(page, "uncertainty")["Lift"].split("×")[0]) > 1
    assert "interval above 1 does not contradict" in page.inner_text("#details")


def test_a_negative_pair_has_no_q_no_documents_and_no_full_cell(visit_built):
    page = visit_built(MODEL, measure="pearson", negative=True, significance=True)
    page.fill("#top", "10")
    correlations = np.corrcoef(MODEL.T)
    negative = set(map(tuple, np.argwhere(np.triu(correlations < 0)).astype(str)))
    assert set(drawn(page, ".edge.negative")) == negative & set(drawn(page)) != set()
    assert "--negative" in page.inner_text("#flags") and "±0." in page.inner_text("#scale")
    go_to(page, "view=heat&from=0&to=4")
    assert correlations[0, 4] < 0 and page.inner_text("#details .verdict") == "Not tested."
    assert facts(page, "question") == facts(page, "documents") == {}
    assert f"Bar, {len(negative)} pairs: negative, not tested" in legend(page)
    assert page.inner_html("#heat").count("h1v1") <= 2 * (66 - len(negative))


def test_the_focus_is_ringed_and_no_line_fades(visit_built):
    page = visit_built(MODEL, focus=7)
    (ring,) = page.locator("#map .focal").evaluate_all("all => all.map(e => e.getAttribute('cx'))")
    node = page.locator("#map .label", has_text=re.compile("^7$")).get_attribute("data-node")
    assert ring == page.get_attribute(f'#map .node[data-node="{node}"]', "cx")
    assert "Ringed: the focus" in legend(page)
    lines = page.locator("#map .edge")
    before = lines.evaluate_all("all => all.map(e => e.outerHTML)")
    page.mouse.click(*centre(page, 0))
    assert page.is_visible("#details") and before == lines.evaluate_all(
        "all => all.map(e => e.outerHTML)"
    )

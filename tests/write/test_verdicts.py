"""Each pair has one verdict, whatever the checks and wherever it is printed."""

import json
import re
import xml.etree.ElementTree as ET
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, colour_of, rows_of, run
from noise import in_works, works_of
from pictures import Picture

import browsegraph

SOLID, DASHED, FAINT = "Solid", "Dashed", "Faint"
CHECKS = {
    "within": {"within": "era"},
    "runs": {"against": "other.csv"},
    "sides": {"contrast": "side=a,b"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Topics 0 and 1 meet everywhere, 2 and 3 on side a, 4 and 5 in whole works, 6 and 7 in this
    run alone, and 8 and 9 too, but the other run has lost 9."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("verdicts")
    frame = in_works(random, [40] * 40, 14, of_works=20).add_prefix("t")
    work, turn = works_of(frame), random.integers(12, size=len(frame))
    frame.loc[work % 8 < 2, ["t4", "t5"]] *= 5
    frame.loc[turn == 0, ["t0", "t1"]] += 0.5
    frame.loc[turn == 1, "t2"] += 0.5
    frame.loc[turn == 1 + work % 2, "t3"] += 0.5
    frame.loc[turn == 3, ["t8", "t9"]] += 0.5
    other = frame.assign(t9=random.permutation(frame.t9))
    frame.loc[turn == 4, ["t6", "t7"]] += 0.15
    frame.to_csv(path / "theta.csv")
    other.to_csv(path / "other.csv")
    columns = {"era": work // 20, "side": np.where(work % 2, "b", "a")}
    pd.DataFrame(columns, frame.index).to_csv(path / "about.csv", index_label="name")
    return path


def look_of(edge):
    """From the edge list's figures and the rules in the manual."""
    if edge.get("p_contrast", 1) <= 0.05:
        return "Bold blue" if edge["lift_a"] > edge["lift_b"] else "Bold orange"
    passes = [edge[q] <= 0.05 for q in ("q", "q_within") if q in edge]
    if all(passes) and edge.get("replication", 1) >= 0.5:
        return SOLID
    return DASHED if any(passes) or "works or years" in edge["verdict"] else FAINT


@pytest.mark.parametrize("checks", ["", "within", "runs sides", "within runs sides"])
def test_every_output_gives_the_same_verdict(checks, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    options = {"metadata": "about.csv"}
    options |= {key: value for name in checks.split() for key, value in CHECKS[name].items()}
    files = {kind: tmp_path / f"map.{kind}" for kind in ("graphml", "gexf", "json", "svg")}
    flags = [*(f"--{key}={value}" for key, value in options.items()), "--backbone"]
    outputs = [f"-o{path}" for path in ("-", *files.values())]
    result = run("build", "theta.csv", *flags, "--significance", *outputs)
    listed = {(row["Source"], row["Target"]): row["verdict"] for row in rows_of(result.stdout)}

    graphs = (
        nx.read_graphml(files["graphml"]),
        nx.read_gexf(files["gexf"], version="1.3"),
        nx.node_link_graph(json.loads(files["json"].read_text("utf-8")), edges="edges"),
    )
    assert all(nx.get_edge_attributes(graph, "verdict") == listed for graph in graphs)
    edges = browsegraph.build("theta.csv", backbone=True, **options).edges
    edges = edges.set_index(["Source", "Target"])
    assert edges.verdict.to_dict() == listed
    tally = re.findall(r"^ +(\d+)  (.*)$", result.stderr, re.M)
    looks = edges.apply(look_of, axis=1)
    looks_of_pairs = Counter({frozenset(pair): look for pair, look in looks.items()}.values())
    assert sorted(int(count) for count, _ in tally) == sorted(looks_of_pairs.values())

    for pair in {words: pair for pair, words in listed.items()}.values():
        report = browsegraph.explain("theta.csv", *pair, **options)
        assert report.summary["verdict"] == listed[pair]
        assert " ".join(str(report).split()).startswith(
            f"The link between {pair[0]} and {pair[1]}: {report.summary['belief']}"
        )
        assert list(report.summary["answers"]) == ["chance", *checks.split()]
    for own in browsegraph.explain("theta.csv", "t2", **options).summary["neighbours"]:
        assert own["verdict"] == listed.get(("t2", own["id"]), listed.get((own["id"], "t2")))

    picture = Picture(files["svg"])
    legend = re.findall(r"(Solid|Dashed|Faint|Bold \w+), (\d+) pair", picture.text("legend"))
    assert {look: int(count) for look, count in legend} == looks_of_pairs
    assert all(
        f"{count} pair{'s' * (count != '1')}: {words}" in picture.text("legend")
        for count, words in tally
    )
    assert {SOLID, DASHED, FAINT} <= set(looks) and ("Bold blue" in set(looks)) == (
        "sides" in checks
    )
    assert re.search(r"Solid, \d+ pairs?: more than chance", picture.text("legend"))
    assert re.search(r"Faint, \d+ pairs: could be chance", picture.text("legend"))
    colours = nx.get_edge_attributes(graphs[0], "color")
    assert len({(looks[pair], colours[pair]) for pair in listed}) == len(set(colours.values()))
    assert len(set(colours.values())) == looks.nunique()
    in_gexf = ET.parse(files["gexf"]).iterfind(".//{*}edge")
    assert {(e.get("source"), e.get("target")): colour_of(e) for e in in_gexf} == colours
    # Under a contrast the picture pales the usual lines, so that what differs stands out.
    paler = {"#33383d": "#83898f", "#9298a0": "#b4b9bf"} if "sides" in checks else {}
    for (a, b), line in zip(picture.ends(), picture.paths("edges"), strict=True):
        colour = colours.get((f"t{a}", f"t{b}"), colours.get((f"t{b}", f"t{a}")))
        assert paler.get(colour, colour) in line.get("style")


def test_the_words_of_each_planted_pair(folder):
    options = {"metadata": folder / "about.csv", "against": folder / "other.csv"}
    edges = browsegraph.build(folder / "theta.csv", **options, **CHECKS["sides"]).edges
    verdicts = edges.set_index(["Source", "Target"]).verdict
    assert [verdicts[f"t{first}", f"t{first + 1}"] for first in range(0, 12, 2)] == [
        "more than chance; found again in 1 of 1 other run",
        "stronger in a; in both together, more than chance; found again in 1 of 1 other run",
        "only the same works or years; not found again in other runs",
        "more than chance; not found again in other runs",
        "more than chance; could not be checked in other runs",
        "could be chance",
    ]


def test_each_question_gets_its_own_answer(folder):
    options = {"metadata": folder / "about.csv", "against": folder / "other.csv"}
    options |= CHECKS["sides"] | CHECKS["within"]
    text = str(browsegraph.explain(folder / "theta.csv", "t6", "t7", **options))
    assert re.findall(r"^  (.*\?.*?)(?: \(|\.$)", text, re.M) == [
        "Could it be chance? More than chance",
        "Does it hold within groups? More than chance within the same era",
        "Do other training runs have it? Not found again in other runs",
        "Does it differ? Not shown to differ",
    ]


def test_a_pair_that_passes_with_a_lift_under_one_says_what_that_means():
    apart, together = (browsegraph.explain(MODEL, *pair) for pair in ((26, 17), (39, 2)))
    assert apart.summary["verdict"] == together.summary["verdict"] == "more than chance"
    assert apart.summary["lift"] < 1 < together.summary["lift"]
    assert "mostly occur apart" in str(apart) and "apart" not in str(together)


def test_the_summary_of_an_unpruned_graph_says_that_it_counts_the_backbone():
    assert (
        "The map has 76 pairs, which are each topic's three"
        in run("build", MODEL, "--significance").stderr
    )


def test_widths_show_lift_with_max_q_too(drawn):
    assert "Width: lift" in drawn(MODEL, max_q=1e-9).text("legend")

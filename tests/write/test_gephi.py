"""Gephi's timeline, and positions that come back from Gephi."""

import re
import xml.etree.ElementTree as ET

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import (
    METADATA,
    MODEL,
    ROOT,
    THETA,
    by_row,
    colour_of,
    random_theta,
    refused,
    rows_of,
    run,
)

import browsegraph
from browsegraph.map.map import PENS

SPLIT = [MODEL, "--metadata", METADATA, "--backbone", "--split-by"]


def test_one_gexf_of_periods_is_a_timeline(tmp_path):
    result = run("build", *SPLIT, "year:50", "-o", tmp_path / "map.gexf", "-o", "-")
    assert "Gephi would add them up" in result.stderr
    graph = ET.parse(tmp_path / "map.gexf").find("{*}graph")
    assert (graph.get("mode"), graph.get("timeformat")) == ("dynamic", "double")
    assert [block.get("mode") for block in graph.findall("{*}attributes")] == ["dynamic"] * 2
    found = {}
    for edge in graph.iterfind(".//{*}edge"):
        weights = edge.findall(".//{*}attvalue[@for='weight']")
        assert [w.get("start") for w in weights] == [
            s.get("start") for s in edge.iterfind(".//{*}spell")
        ]
        found |= {
            (edge.get("source"), edge.get("target"), w.get("start"), w.get("end")): w.get("value")
            for w in weights
        }
    assert {key: float(value) for key, value in found.items()} == {
        (r["Source"], r["Target"], f"{r['group']}.0", f"{int(r['group']) + 49}.999"): float(
            r["Weight"]
        )
        for r in rows_of(result.stdout)
    }
    late = browsegraph.build(MODEL, metadata=METADATA, where="year>=2000").nodes.prevalence[0]
    assert float(
        graph.find(".//{*}node//{*}attvalue[@start='2000.0']").get("value")
    ) == pytest.approx(late)
    assert "{group}" in refused("build", *SPLIT, "party", "-o", tmp_path / "map.gexf", exit_code=2)


@pytest.mark.parametrize(
    ("values", "grouping"),
    [
        (["1900", "1901", "1902"], "when"),
        (["1900-01-31", "1900-02-01", "1900-02-02"], "when:day"),
        (["1900-11-30", "1900-12-01", "1901-01-01"], "when:month"),
        (["0.0001", "0.0002", "0.0003"], "when:0.0001"),
    ],
)
def test_the_periods_of_a_timeline_follow_each_other_and_do_not_overlap(values, grouping, tmp_path):
    graph = browsegraph.build(random_theta(30, 3), split_by=grouping, **by_row(when=values * 10))
    graph.write(tmp_path / "a.gexf")
    spells = ET.parse(tmp_path / "a.gexf").find(".//{*}spells")
    times = [float(spell.get(end)) for spell in spells for end in ("start", "end")]
    lengths, gaps = np.diff(times)[::2], np.diff(times)[1::2]
    assert len(times) == 6 and 0 < gaps.min() <= gaps.max() < lengths.min() / 50


def test_an_edge_of_a_timeline_has_the_colour_of_its_least_sure_period(tmp_path):
    graph = browsegraph.build(MODEL, metadata=METADATA, split_by="year:100", where="year>=1800")
    graph.write(tmp_path / "a.gexf")
    each = [own.to_networkx() for own in graph.groups.values()]
    found = {
        (edge.get("source"), edge.get("target")): colour_of(edge)
        for edge in ET.parse(tmp_path / "a.gexf").iterfind(".//{*}edge")
    }
    least_sure_first = ["#dcdfe2", "#8496a8", "#9298a0", "#33383d"]
    assert found == {
        pair: min((period.edges[pair]["color"] for period in each), key=least_sure_first.index)
        for pair in found
    }
    assert sum(len({period.edges[pair]["color"] for period in each}) > 1 for pair in found) > 100


def test_the_manual_names_the_colour_of_every_kind_of_edge_whatever_was_asked():
    manual = (ROOT / "docs" / "outputs.md").read_text("utf-8")
    named = dict(re.findall(r"^\| .*`(#[0-9a-f]{6})` \| (.*) \|$", manual, re.M))
    assert set(named) == {pen.color for pen in PENS.values()}
    options = {"metadata": METADATA, "contrast": "year=..1899,1900..", "backbone": True}
    edges = browsegraph.build(MODEL, self_loops=True, **options).to_networkx().edges(data=True)
    meanings = {edge["verdict"]: named[edge["color"]] for *_, edge in edges}
    assert meanings["more than chance"] == "It passed every check."
    assert meanings["only the same works or years"].startswith("It passed some")
    assert meanings["a loop, not tested"] == "It was not tested."


def test_gexf_holds_what_graphml_does_and_only_what_the_schema_allows(tmp_path):
    labels = pd.DataFrame(
        {"topic": range(5), "label": ['<&"', "b\tc", *"cde"], "p": ["x", "", *"xyz"]}
    )
    graph = browsegraph.build(random_theta(50, 5), labels=labels)
    for name in ("a.gexf", "a.graphml"):
        graph.write(tmp_path / name)
    root = ET.parse(tmp_path / "a.gexf").getroot()
    assert set(root.attrib) == {"version"}
    assert set(root.find("{*}graph").attrib) == {"defaultedgetype", "mode"}
    expected = graph.to_networkx()
    from_graphml, from_gexf = (
        nx.read_graphml(tmp_path / "a.graphml"),
        nx.read_gexf(tmp_path / "a.gexf", version="1.3"),
    )
    assert dict(from_graphml.nodes.items()) == dict(expected.nodes.items())
    for a, b, own in expected.edges(data=True):
        assert from_graphml[a][b] == own
        assert own | {"id": 0} == from_gexf[a][b] | {"id": 0, "color": own["color"]}
    assert [from_gexf.nodes[n].get(k) for n in "01" for k in ("label", "p")] == [
        '<&"',
        "x",
        "b\tc",
        None,
    ]
    read = igraph.Graph.Read_GraphML(str(tmp_path / "a.graphml"))
    assert read.vs["p"][0] == "x" and 0 <= read.es["p"][0] <= 1


@pytest.mark.parametrize("kind", ["graphml", "gexf"])
def test_positions_come_back_from_our_own_files(kind, tmp_path):
    first = browsegraph.build(MODEL, seed=3)
    first.write(tmp_path / f"a.{kind}")
    again = browsegraph.build(MODEL, "cosine", positions_from=tmp_path / f"a.{kind}")
    assert again.nodes[["x", "y"]].equals(first.nodes[["x", "y"]])


GEPHI = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key attr.name="x" attr.type="float" for="node" id="d1"/><key attr.name="y" attr.type="float" for="node" id="d2"/>
<graph><node id="0"><data key="d1">-1.5E1</data><data key="d2">2</data></node>
<node id="2"><data key="d1">3.0</data><data key="d2">4.0</data></node></graph></graphml>"""


def test_a_node_deleted_in_gephi_stands_below_the_rest(write, tmp_path, caplog):
    graph = browsegraph.build(THETA, positions_from=write(GEPHI, "moved.graphml"))
    assert graph.nodes[["x", "y"]].to_numpy()[[0, 2]].tolist() == [[-15, 2], [3, 4]]
    assert graph.nodes.y[1] < 2 and "no position for 1 node" in caplog.text
    graph.write(tmp_path / "small.svg")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GEPHI[:200], "not a whole GraphML"),
        (GEPHI.replace('node id="', 'node id="n'), "same model"),
        ("<gexf/>", "holds no positions"),
    ],
)
def test_a_file_without_usable_positions(text, message, write):
    assert message in refused(
        "build", MODEL, "--format", "json", "--positions-from", write(text, "a.graphml")
    )

"""What each data format holds, read back by other readers."""

import csv
import io
import json
import xml.etree.ElementTree as ET

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import BROWSING, KEYS, METADATA, MODEL, THETA, TOY_CSV, rows_of, run
from networkx.readwrite.graphml import GraphMLWriterLxml

import browsegraph
from browsegraph.core.limits import Limits


def test_networkxs_writer_still_has_the_fields_that_we_set():
    """They are not documented, so a new networkx could change them without a word."""
    writer = GraphMLWriterLxml(io.BytesIO(), named_key_ids=True)
    assert writer.xml_type[bool] == "boolean"
    assert writer.get_key("a", "string", "edge", None) == writer.keys["a", "string", "edge"] == "a"
    assert writer.xml[0].get("attr.name") == "a"


def test_graphml_takes_every_edge_of_a_thousand_topics():
    assert Limits()["file-edges"] >= 1000 * 999


def from_networkx(graph):
    assert graph.is_directed()
    return {(s, t): weight for s, t, weight in graph.edges(data="weight")}


def from_igraph(path):
    graph = igraph.Graph.Read_GraphML(str(path))
    assert graph.is_directed()
    return {(e.source_vertex["id"], e.target_vertex["id"]): e["weight"] for e in graph.es}


def from_list(path, delimiter):
    return {
        (r["Source"], r["Target"]): float(r["Weight"])
        for r in rows_of(path.read_text(encoding="utf-8"), delimiter)
    }


READERS = {
    "graphml": from_igraph,
    "gexf": lambda path: from_networkx(nx.read_gexf(path, version="1.3")),
    "json": lambda path: from_networkx(
        nx.node_link_graph(json.loads(path.read_text(encoding="utf-8")), edges="edges")
    ),
    "csv": lambda path: from_list(path, ","),
    "tsv": lambda path: from_list(path, "\t"),
    "matrix": lambda path: pd.read_csv(path, index_col=0).stack().to_dict(),
}


@pytest.mark.parametrize("format", READERS)
def test_direction_survives(format, write, tmp_path):
    path = tmp_path / "out"
    loops = [] if format == "matrix" else ["--self-loops"]  # a matrix always has its diagonal
    run("build", write(TOY_CSV), *loops, "--format", format, "-o", path)
    expected = {(f"t{i}", f"t{j}"): BROWSING[i, j] for i in range(3) for j in range(3)}
    assert READERS[format](path) == pytest.approx(expected, rel=1e-14)


def test_graphml_is_what_gephi_needs(tmp_path):
    path = tmp_path / "graph.graphml"
    run("build", MODEL, "--keys", KEYS, "-o", path)
    root = ET.parse(path).getroot()
    keys = [(key.get("id"), key.get("attr.type")) for key in root.iterfind("{*}key")]
    assert sorted(keys) == sorted(
        [
            (name, "double")
            for name in (
                "weight",
                "lift",
                "excess",
                "p",
                "q",
                "prevalence",
                "stay",
                "x",
                "y",
                "size",
            )
        ]
        + [(name, "string") for name in ("label", "words", "color", "edge_color", "verdict")]
        + [("rank", "long"), ("community", "long"), ("backbone", "boolean")]
    )
    assert root.find("{*}graph/{*}data") is None
    graph = igraph.Graph.Read_GraphML(str(path))
    assert (graph.vcount(), graph.ecount(), sum(graph.es["backbone"])) == (40, 1560, 120)
    assert (min(graph.vs["size"]), max(graph.vs["size"])) == (4, 100)
    assert np.argsort(graph.vs["size"]).tolist() == np.argsort(graph.vs["prevalence"]).tolist()
    assert graph.vs[0]["label"] == "energy oil years"


def test_gexf_is_drawn_and_undated(tmp_path):
    browsegraph.build(THETA, "cosine").write(tmp_path / "graph.gexf")
    root = ET.parse(tmp_path / "graph.gexf").getroot()
    assert root.get("version") == "1.3" and not root.find("{*}meta").attrib
    assert root.find("{*}graph").get("defaultedgetype") == "undirected"
    assert len(root.findall(".//{*}edge")) == 3
    assert set(root.find(".//{*}position").attrib) == {"x", "y", "z"}
    assert root.find(".//{*}color") is not None and root.find(".//{*}size") is not None


def test_edge_list_columns():
    flags = ["--metadata", METADATA, "--within", "year:20", "--split-by", "party", "--bootstrap", 2]
    header = run("build", MODEL, "--keys", KEYS, "--one-way", *flags).stdout.splitlines()[0]
    assert header == (
        "Source,Target,Type,Weight,lift,rank,reverse_weight,lift_within,weight_low,weight_high,"
        "lift_low,lift_high,stability,group,source_label,target_label"
    )
    header = run("build", MODEL, "--measure", "euclidean").stdout.splitlines()[0]
    assert header == "Source,Target,Type,Weight,backbone,distance"


def test_numbers_keep_full_precision_and_look_like_floats(write):
    rows = rows_of(run("build", MODEL).stdout)
    assert [float(row["Weight"]) for row in rows] == browsegraph.build(MODEL).edges.Weight.tolist()
    twins = write("doc,t0,t1,t2\na,3,3,0\nb,0,0,1\n")
    assert run("build", twins, "--measure", "jaccard").stdout.endswith(
        "t0,t1,Undirected,1.0,true\n"
    )


ODD = ["=SUM(A1)", "'=SUM(A1)", '<a href="x">&', "-1", "two\nlines, \\", "bell\x07"]


def test_text_stays_text(write, tmp_path):
    text = io.StringIO()
    csv.writer(text).writerows([["doc", *ODD], ["a", *[1] * 6], ["b", *range(6)]])
    files = [tmp_path / name for name in ("edges.csv", "nodes.csv", "graph.graphml", "graph.json")]
    result = run(
        "build",
        write(text.getvalue()),
        "--topic-columns",
        "2:7",
        "-o",
        files[0],
        "--node-table",
        files[1],
        "-o",
        files[2],
        "-o",
        files[3],
    )
    safe = ["'=SUM(A1)", "''=SUM(A1)", *ODD[2:]]
    assert [row["Id"] for row in rows_of(files[1].read_text(encoding="utf-8"))] == safe
    assert {row["Source"] for row in rows_of(files[0].read_text(encoding="utf-8"))} == set(safe)
    assert list(nx.read_graphml(files[2])) == [*ODD[:-1], "bell"]
    assert [node["id"] for node in json.loads(files[3].read_text(encoding="utf-8"))["nodes"]] == ODD
    assert "backslash" in result.stderr


def test_weights_that_gephi_would_read_as_zero_stay_out_of_xml(tmp_path):
    graph = browsegraph.build([[1, 1e-60, 0], [0, 0.5, 0.5], [0.7, 0, 0.3]])
    graph.write(tmp_path / "graph.graphml")
    assert (len(graph.edges), len(from_igraph(tmp_path / "graph.graphml"))) == (6, 4)


def test_node_table_lists_isolated_nodes(tmp_path):
    browsegraph.build(np.pad(THETA, ((0, 0), (0, 1)))).write(
        tmp_path / "e.csv", node_table=tmp_path / "n.tsv"
    )
    lines = (tmp_path / "n.tsv").read_text(encoding="utf-8").splitlines()
    assert (lines[0], lines[-1]) == ("Id\tLabel\tprevalence\tstay\tcommunity", "3\t3\t0.0\t0.0\t1")


def test_graphml_is_the_graph_that_the_library_returns(tmp_path):
    labels = pd.DataFrame({"topic": range(40), "label": "é", "q": "mine", "color": "red"})
    graph = browsegraph.build(MODEL, labels=labels, metadata=METADATA, within="party", top=4)
    graph.write(path := tmp_path / "a.graphml")
    read, expected = nx.read_graphml(path), graph.to_networkx()
    assert dict(read.nodes.items()) == dict(expected.nodes.items())
    assert dict(read.edges.items()) == dict(expected.edges.items())
    keys = [key.attrib for key in ET.parse(path).iterfind("{*}key")]
    assert len({key["id"] for key in keys}) == len(keys)
    assert {(k["for"], k["id"]) for k in keys if k["attr.name"] == "color"} == {
        ("node", "color"),
        ("edge", "edge_color"),
    }
    assert ">True<" not in (text := path.read_text("utf-8")) and ">False<" not in text


@pytest.mark.parametrize("kind", ["graphml", "gexf"])
def test_control_characters_stay_out_of_xml(kind, tmp_path):
    table = pd.DataFrame({"topic": range(3), "label": ["a\x00b", "c\x0bd", "e"], "n\x01o": "\x1bp"})
    browsegraph.build(THETA, labels=table).write(path := tmp_path / f"a.{kind}")
    nodes = (
        nx.read_graphml(path) if kind == "graphml" else nx.read_gexf(path, version="1.3")
    ).nodes
    assert [nodes[n]["label"] for n in "012"] == ["ab", "cd", "e"] and nodes["0"]["no"] == "p"
    twins = browsegraph.build(pd.DataFrame(THETA, columns=["a", "a\x07", "b"]))
    with pytest.raises(browsegraph.InputError, match="control characters"):
        twins.write(path)

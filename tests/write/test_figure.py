"""The static figure, checked on the SVG that a reader would get."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import KEYS, LABELS, METADATA, MODEL, RUNS, THETA, run
from pictures import Picture, assert_legible, colours, corpus

import browsegraph
from browsegraph.map.map import PENS, THICKEST, THINNEST, Widths
from browsegraph.write.figure import write_svg


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    path = tmp_path_factory.mktemp("figure") / "map.svg"
    graph = browsegraph.build(
        MODEL, labels=LABELS, metadata=METADATA, within="year:20", backbone=True
    )
    graph.write(path)
    return graph, Picture(path)


def pairs_of(edges):
    return list(zip(edges["Source"].astype(int), edges["Target"].astype(int), strict=True))


def test_every_topic_of_the_example_has_a_label_that_touches_nothing(example):
    graph, picture = example
    by_prevalence = graph.nodes.sort_values("prevalence", ascending=False)
    assert picture.text("label") == " ".join(by_prevalence["label"])
    assert_legible(picture)


def test_labels_around_a_hub_touch_nothing(drawn):
    picture = drawn(MODEL, keys=KEYS, top=2)
    assert len(picture.text("label").split()) == 3 * 40
    assert_legible(picture)


def test_area_is_prevalence_and_colour_is_community(example):
    graph, picture = example
    areas = picture.radii**2
    assert areas / areas.sum() == pytest.approx(graph.nodes["prevalence"].tolist(), rel=1e-4)
    fills = [re.search("fill: (#.{6})", p.get("style"))[1] for p in picture.paths("nodes")]
    assert fills == graph.nodes["color"].tolist()


def test_each_edge_has_an_arrowhead_at_the_rim_of_its_target(example):
    graph, picture = example
    pairs = pairs_of(graph.edges)
    assert sorted(map(sorted, picture.ends())) == sorted(map(sorted, set(map(frozenset, pairs))))
    tips = np.array([head[0] for head in picture.shapes("arrowheads")])
    targets = [picture.node_at(tip) for tip in tips]
    assert sorted(targets) == sorted(target for _, target in pairs)
    gaps = np.abs(tips - picture.centres[targets]) - picture.radii[targets]
    assert ((gaps > 0) & (gaps < 2)).all()


def test_width_grows_with_lift(example):
    graph, picture = example
    lifts = dict(zip(pairs_of(graph.edges), graph.edges["lift"], strict=True))
    found = [re.search("stroke-width: ([0-9.]+)", p.get("style")) for p in picture.paths("edges")]
    widths = np.array([float(match[1]) if match else 1 for match in found])
    order = np.argsort([lifts[pair] for pair in picture.ends()])
    is_dashed = np.array([frozenset(pair) in dashed(picture) for pair in picture.ends()])[order]
    solid, lesser = widths[order][~is_dashed], widths[order][is_dashed]
    assert (np.diff(solid) >= 0).all() and (np.diff(lesser) >= 0).all()
    assert solid[-1] > 3 * solid[0] and solid[-1] > 1.5 * lesser[-1]


def dashed(picture):
    lines = zip(picture.ends(), picture.paths("edges"), strict=True)
    return {frozenset(ends) for ends, path in lines if "dasharray" in path.get("style")}


def test_edges_that_passed_only_some_checks_are_dashed_and_lie_behind(example):
    graph, picture = example
    failed = graph.edges.query("q > 0.05 or q_within > 0.05")
    assert dashed(picture) == set(map(frozenset, pairs_of(failed))) != set()
    is_dashed = [frozenset(pair) in dashed(picture) for pair in picture.ends()]
    assert is_dashed == sorted(is_dashed, reverse=True)
    legend = picture.text("legend")
    solid = {frozenset(ends) for ends in picture.ends()} - dashed(picture)
    assert f"Dashed, {len(dashed(picture))} pairs" in legend and f"Solid, {len(solid)} p" in legend
    assert "within the same year (in spans of 20)" in legend


def test_a_map_of_noise_looks_like_nothing_was_found_and_says_so(drawn):
    picture = drawn(corpus(12))
    assert colours(picture, "edges", "stroke") == {"#dcdfe2"}
    assert colours(picture, "nodes", "fill") == {"#bbbbbb"}
    assert picture.text("title").startswith("Nothing found")
    pairs = {frozenset(ends) for ends in picture.ends()}
    assert f"Faint, {len(pairs)} pairs: could be chance" in picture.text("legend")
    accepted = drawn(corpus(12), max_q=1, backbone=True)
    assert colours(accepted, "edges", "stroke") == {"#dcdfe2"}
    assert accepted.text("title").startswith("Nothing found")


@pytest.mark.parametrize(
    ("documents", "options"),
    [(20, {}), (150, {"measure": "tanimoto"}), (150, {"self_loops": True, "backbone": True})],
)
def test_no_line_is_solid_that_was_not_tested(drawn, documents, options):
    picture = drawn(corpus(12)[:documents], **options)
    untested = [(a, b) for a, b in picture.ends() if a == b or "self_loops" not in options]
    assert untested and dashed(picture) == set(map(frozenset, untested))
    assert "Solid" not in picture.text("legend") and "Dotted" in picture.text("legend")


def test_the_map_draws_each_nodes_strongest_negative_edge(drawn):
    correlations = np.corrcoef(corpus(12).T)
    expected = {frozenset((node, row.argmin())) for node, row in enumerate(correlations)}
    for rule in ({}, {"top": 2}):
        picture = drawn(corpus(12), measure="pearson", negative=True, **rule)
        assert {frozenset(pair) for pair in picture.ends() if correlations[pair] < 0} >= expected


def test_a_contrast_is_the_usual_map_with_what_differs_on_top(drawn):
    counts = np.random.default_rng(0).gamma(0.4, size=(800, 6))
    table = pd.DataFrame(counts).add_prefix("t").assign(side=["old", "new"] * 400)
    nothing = drawn(table, contrast="side=old,new")
    assert sorted(nothing.ends()) == sorted(drawn(table).ends())
    assert nothing.text("title").startswith("No difference between old and new")
    assert colours(nothing, "nodes", "fill") == {"#bbbbbb"} and "Bold" not in nothing.text("legend")
    table.iloc[1::4, :2] += 2
    table.iloc[::4, 0] += 2
    table.iloc[2::4, 1] += 2
    table.iloc[::2, 5] *= 3
    picture = drawn(table, contrast="side=old,new", top=1)
    strokes = [re.search("stroke: (#.{6})", p.get("style"))[1] for p in picture.paths("edges")]
    assert strokes[picture.ends().index((0, 1))] == "#e69f00"
    is_bold = [stroke in ("#e69f00", "#0072b2") for stroke in strokes]
    assert is_bold == sorted(is_bold) and not is_bold[0]
    assert "Bold orange, 1 pair: stronger in new" in picture.text("legend")
    assert "fill: #0072b2" in picture.paths("nodes")[5].get("style")
    assert "More in old: t5" in picture.text("legend")


def test_the_legend_explains_every_channel(example):
    legend = example[1].text("legend")
    for words in (
        "Colour: cluster",
        "Area: share of the text",
        "Width: lift",
        "three strongest links, by lift",
    ):
        assert words in legend
    assert "Labels:" not in legend


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"top": 1}, "each topic's strongest link, by browsing similarity."),
        ({"underwood": 0.2}, "≥ (r − 1) × 0.2"),
        ({"min_lift": 0.5, "one_way": True}, "every link with lift ≥ 0.5; of two directions"),
        ({"measure": "euclidean"}, "Width: 1 / (1 + Euclidean distance)"),
        ({"nodes": "documents"}, "each document's"),
    ],
)
def test_the_legend_names_the_rule(drawn, options, words):
    assert words in drawn(THETA, **options).text("legend")


def test_directions_of_unequal_weight_are_drawn_apart_and_loops_return(drawn):
    picture = drawn(THETA, min_weight=0.01, self_loops=True)
    curves = dict(zip(picture.ends(), picture.shapes("edges"), strict=True))
    assert sorted(curves) == [(i, j) for i in range(3) for j in range(3)]
    for i, j in combinations(range(3), 2):
        there, back = (curves[pair] @ [1, 3, 3, 1] / 8 for pair in ((i, j), (j, i)))
        assert abs(there - back) > 4


def test_a_symmetric_measure_has_no_arrows_and_its_negative_edges_have_their_own_pen(drawn):
    values = np.random.default_rng(0).normal(size=(30, 5))
    picture = drawn(values, measure="pearson", negative=True, min_weight=0, communities="none")
    correlations = np.corrcoef(values.T)
    assert len(picture.ends()) == 10
    lines = zip(picture.ends(), picture.paths("edges"), strict=True)
    blue = {frozenset(pair) for pair, line in lines if PENS["negative"].color in line.get("style")}
    assert blue == {frozenset(p) for p in combinations(range(5), 2) if correlations[p] < 0}
    assert picture.paths("arrowheads") == []
    legend = picture.text("legend")
    assert "negative" in legend and "community" not in legend and "prevalence" not in legend


def test_a_graph_with_no_edges_and_an_unused_topic_is_drawn(drawn):
    picture = drawn(np.column_stack([THETA, np.zeros(4)]), min_weight=0.99)
    assert picture.ends() == []
    assert sorted(picture.text("label").split()) == list("0123")
    assert picture.radii.min() > 1


def test_groups_share_the_frame_the_places_and_the_scales(tmp_path):
    values = corpus(8)
    values[:75, 0] /= 100
    table = pd.DataFrame(values).add_prefix("topic").assign(era=np.repeat(["$old$", "new"], 75))
    browsegraph.build(table, "cosine-normed", split_by="era").write(tmp_path / "{group}.svg")
    old, new = Picture(tmp_path / "old.svg"), Picture(tmp_path / "new.svg")
    assert (old.text("title"), new.text("title")) == ("era: $old$", "era: new")
    assert old.root.get("viewBox") == new.root.get("viewBox")
    assert old.centres == pytest.approx(new.centres, abs=1e-4)
    scales = [re.search("Colour.*The lines", one.text("legend"))[0] for one in (old, new)]
    assert scales[0] == scales[1]
    assert "largely sampling; only a test (--contrast)" in old.text("legend")
    assert (old.radii[1:] ** 2).sum() == pytest.approx((new.radii**2).sum(), rel=0.05)
    assert_legible(old)


def test_of_very_many_nodes_the_most_prevalent_are_labelled(drawn, monkeypatch):
    monkeypatch.setattr("browsegraph.write.figure.scene.MOST_LABELLED", 10)
    monkeypatch.setattr("browsegraph.write.figure.scene.FEW_LABELS", 4)
    values = corpus(12)
    picture = drawn(values)
    assert picture.text("label").split() == list(map(str, np.argsort(-values.sum(axis=0))[:4]))
    assert "Labels: 4 of 12 topics, the largest" in picture.text("legend")


def test_an_edge_between_communities_has_no_look_of_its_own(example):
    graph, picture = example
    community = graph.nodes["community"].tolist()
    assert any(community[a] != community[b] for a, b in picture.ends())
    assert colours(picture, "edges", "stroke") == {PENS[look].color for look in ("strong", "some")}


def test_the_focal_topic_is_ringed(drawn, example):
    picture = drawn(MODEL, labels=LABELS, focus="Tariffs")
    nodes = browsegraph.build(MODEL, labels=LABELS, focus="Tariffs").nodes
    (ring,) = picture.shapes("rings")
    assert nodes.label[picture.node_at(ring.mean())] == "Tariffs"
    assert "Ringed: the focus" in picture.text("legend") and not example[1].shapes("rings")


def test_without_a_legend_the_figure_is_the_map_and_its_title(write, tmp_path):
    pictures, source = [], write(pd.DataFrame(corpus(6)).add_prefix("t").to_csv())
    for flags in ([], ["--no-legend"]):
        run("build", source, "--width", "85mm", "-o", tmp_path / "map.svg", *flags)
        pictures.append(Picture(tmp_path / "map.svg"))
    usual, bare = pictures
    assert usual.text("legend") and not bare.text("legend") and not bare.paths("legend-lines")
    assert (bare.text("label"), bare.text("title")) == (usual.text("label"), usual.text("title"))
    assert float(bare.root.get("height")[:-2]) < 0.85 * float(usual.root.get("height")[:-2])


def test_the_legend_names_each_cluster_by_its_most_linked_topics(example):
    graph, picture = example
    nodes = graph.nodes.set_index(graph.nodes.id.astype(int))
    edges = graph.edges[graph.edges.verdict != "could be chance"]
    lifts = dict(zip(map(frozenset, pairs_of(edges)), edges.lift, strict=True))
    for _, members in nodes.groupby("community"):
        inside = {pair: lift for pair, lift in lifts.items() if pair <= set(members.index)}
        linked = {t: sum(lift for pair, lift in inside.items() if t in pair) for t in members.index}
        first, second = members.label[sorted(linked, key=linked.get, reverse=True)[:2]]
        assert f"{first}; {second}; and {len(members) - 2}\xa0more" in picture.text("legend")


def test_a_figure_declares_its_selection_and_marks_unstable_topics(example, tmp_path):
    map_ = example[0]._result.map
    recurrence = np.ones(40)
    recurrence[[3, 7, 9]] = 0.25, 0, 0.5
    map_ = replace(
        map_,
        networks={None: replace(map_.whole, findings={"recurrence": recurrence})},
        selection=("Documents: year < 1900.", "Dropped: $5 & <b>."),
    )
    with (tmp_path / "map.svg").open("wb") as file:
        write_svg(map_, None, file)
    picture = Picture(tmp_path / "map.svg")
    assert [picture.node_at(hole.mean()) for hole in picture.shapes("holes")] == [3, 7]
    assert "Hollow (2 topics)" in picture.text("legend")
    assert "Documents: year < 1900. Dropped: $5 & <b>." in picture.text("legend")
    assert "Hollow" not in example[1].text("legend")


@pytest.mark.parametrize("unit", [0.01, 100])
def test_the_unit_of_the_positions_does_not_matter(example, tmp_path, unit):
    map_ = example[0]._result.map
    with (tmp_path / "map.svg").open("wb") as file:
        write_svg(replace(map_, positions=unit * map_.positions), None, file)
    assert Picture(tmp_path / "map.svg").radii == pytest.approx(example[1].radii, abs=1e-3)
    assert Picture(tmp_path / "map.svg").text("label") == example[1].text("label")


def test_a_group_of_years_is_titled_with_its_span(tmp_path):
    table = pd.DataFrame(corpus(4)).add_prefix("t").assign(year=np.repeat([1790, 1850], 75))
    graph = browsegraph.build(table, split_by="year:100", title="Messages")
    graph.write(tmp_path / "{group}.svg")
    assert Picture(tmp_path / "1700.svg").text("title").startswith("Messages year: 1700-1799")


def test_a_loop_is_not_passed_off_as_more_than_chance(drawn):
    picture = drawn(corpus(5), self_loops=True, min_weight=0.01)
    assert picture.text("title").startswith("Nothing found")
    assert "5 pairs: a loop, not tested" in picture.text("legend")


def test_a_group_too_small_to_test_is_not_solid_beside_tested_ones(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).gamma(2, size=(220, 6))).add_prefix("t")
    table["era"] = ["large"] * 200 + ["small"] * 20
    browsegraph.build(table, split_by="era").write(tmp_path / "{group}.svg")
    small = Picture(tmp_path / "small.svg")
    assert "Not tested against chance" in small.text("title") and "Solid" not in small.text(
        "legend"
    )
    assert dashed(small) == set(map(frozenset, small.ends())) != set()


def test_the_caption_names_every_threshold_and_no_check_that_was_not_run(drawn, tmp_path):
    other = RUNS / "seed2.txt.gz"
    legend = drawn(MODEL, against=other, min_replication=1, backbone=True).text("legend")
    assert "with replication ≥ 1" in legend
    options = {"metadata": METADATA, "split_by": "year:100", "measure": "pearson"}
    browsegraph.build(MODEL, against=other, **options).groups["1700"].write(tmp_path / "few.svg")
    assert "found again" not in Picture(tmp_path / "few.svg").text("legend")


def test_nearly_equal_strengths_get_nearly_equal_widths():
    thin, thick = Widths("lift", 1.4, 1.5).of(np.array([1.4, 1.5]), pens := [PENS["strong"]] * 2)
    assert 1 < thick / thin < 1.25
    assert Widths("lift", 1, 9).of(np.array([1, 9]), pens) == pytest.approx([THINNEST, THICKEST])

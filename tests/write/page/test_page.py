"""What the HTML page holds. test_page_browser.py tests what it does."""

import base64
import hashlib
import json
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FEDERALIST,
    KEYS,
    LABELS,
    METADATA,
    MODEL,
    THETA,
    example_theta,
    process,
    random_theta,
    rows_of,
    run,
)
from noise import in_works
from scipy import sparse
from scipy.spatial.distance import cdist

import browsegraph
from browsegraph.evidence.documents import Finder
from browsegraph.measures import scores as scores_module
from browsegraph.measures.scores import Scores
from browsegraph.write.page import content
from browsegraph.write.page.behind import NO_ROOM


class Parts(HTMLParser):
    """Each element as [tag, attributes, text]."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.is_open = [], False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])
        self.is_open = True

    def handle_endtag(self, tag):
        self.is_open = False

    def handle_data(self, text):
        if self.is_open:
            self.elements[-1][2] += text

    def texts(self, wanted):
        return [text for tag, _, text in self.elements if tag == wanted]


def data_of(text):
    return json.loads(Parts(text).texts("script")[0], parse_constant=pytest.fail)


def page_of(*arguments):
    return run("build", *arguments, "--format", "html").stdout


@pytest.fixture
def written(tmp_path):
    def written(source, **options):
        browsegraph.build(source, **options).write(tmp_path / "page.html")
        return data_of((tmp_path / "page.html").read_text(encoding="utf-8"))

    return written


def ends(view, code):
    pair = view["pairs"]["low"][code // 2], view["pairs"]["high"][code // 2]
    return pair[::-1] if code % 2 else pair


def edges_of(data, view, codes):
    return sorted(tuple(data["ids"][node] for node in ends(view, code)) for code in codes)


def offered(data, view, ranking, top):
    choice = view["choices"][ranking]
    codes = [c for c, step in zip(choice["edges"], choice["steps"], strict=True) if step <= top]
    return edges_of(data, view, codes)


def built(source, **options):
    edges = browsegraph.build(source, **options).edges
    return sorted(zip(edges.Source, edges.Target, strict=True))


def place_of(view, low, high):
    return list(zip(view["pairs"]["low"], view["pairs"]["high"], strict=True)).index((low, high))


def opening(view):
    return view["choices"]["opening"]["edges"]


def behind(data, view, kind, place):
    return data["behind"]["views"][data["views"].index(view)][kind][str(place)][0]


def documents(data, *where):
    return [(data["behind"]["names"][row[0]], row[1]) for row in behind(data, *where)]


def rounded(values):
    return [float(f"{float(value):.3g}") for value in values]


def tied_counts(nodes=25):
    """Small whole numbers, a repeated column and an empty one: many ties, and a NaN."""
    counts = np.random.default_rng(1).poisson(0.3, (40, nodes)).astype(float)
    counts[:, 7], counts[:, 3] = counts[:, 2], 0
    return counts


@pytest.mark.parametrize(
    ("measure", "held_as"),
    [
        *((name, np.asarray) for name in ("browsing", "cosine-normed", "pearson", "manhattan")),
        *((name, sparse.csr_array) for name in ("browsing", "cosine", "jaccard")),
    ],
)
def test_the_controls_equal_the_flags(written, measure, held_as):
    source = held_as(tied_counts())
    data = written(source, measure=measure)
    (view,) = data["views"]
    assert list(data["rankings"]) == (["lift", "weight"] if measure == "browsing" else ["weight"])
    assert data["most"] == 10
    for ranking in data["rankings"]:
        for top in (1, 4, 10):
            expected = built(source, measure=measure, backbone=True, top=top, rank_by=ranking)
            assert offered(data, view, ranking, top) == expected


def test_the_controls_equal_the_flags_in_every_group():
    ranking = "lift_within"
    flags = [MODEL, "--metadata", METADATA, "--within", "year:20", "--split-by", "party"]
    data = data_of(page_of(*flags))
    rows = rows_of(run("build", *flags, "--backbone", "--top", 4, "--rank-by", ranking).stdout)
    assert {view["group"] for view in data["views"]} == {None, *(row["group"] for row in rows)}
    for view in data["views"][1:]:
        expected = [(r["Source"], r["Target"]) for r in rows if r["group"] == view["group"]]
        assert offered(data, view, ranking, 4) == sorted(expected)


@pytest.mark.parametrize(
    ("flags", "is_backbone"),
    [
        ("", True),
        ("--backbone --top 2 --rank-by weight", True),
        ("--backbone --top 12", False),
        ("--top 2", False),
        ("--min-weight 0.08 --one-way", False),
        ("--backbone --self-loops", True),
        ("--min-weight 0.99", False),
    ],
)
def test_the_page_opens_with_the_users_pruning_or_the_backbone(tmp_path, flags, is_backbone):
    np.savetxt(model := tmp_path / "model.txt", random_theta(20, 14))
    data = data_of(page_of(model, *flags.split()))
    rows = rows_of(run("build", model, *(flags or "--backbone").split()).stdout)
    (view,) = data["views"]
    assert edges_of(data, view, opening(view)) == sorted((r["Source"], r["Target"]) for r in rows)
    assert data["start"]["isBackbone"] == is_backbone
    assert data["rules"]["opening"][0]["flags"] == (flags or "--backbone")


def test_known_values_of_the_example():
    data = data_of(page_of(MODEL, "--metadata", METADATA, "--within", "year:20"))
    (view,) = data["views"]
    pairs, money, terror = view["pairs"], place_of(view, 2, 39), place_of(view, 16, 26)
    assert view["ways"]["weight"][2 * money : 2 * money + 2] == [0.0432, 0.0839]
    assert (pairs["lift"][money], pairs["lift_within"][terror]) == (2.44, 0.643)
    assert documents(data, view, "pairs", place_of(view, 8, 38))[:2] == [
        ("1898_McKinley_007", 0.1),
        ("1898_McKinley_005", 0.0770),
    ]
    assert len(view["verdicts"]) == len({*pairs["verdict"], *view["heat"]["cells"]["verdict"]})


def test_each_number_is_rounded_once(written):
    theta = example_theta()
    (view,) = written(theta, documents=False)["views"]
    order = view["heat"]["nodes"]
    chances = (theta.T @ theta / theta.sum(axis=0)[:, None])[np.ix_(order, order)]
    assert view["heat"]["cells"]["weight"] == rounded(chances.ravel())
    assert view["heat"]["cells"]["lift"] == rounded((chances / theta.mean(axis=0)[order]).ravel())


@pytest.mark.parametrize("held_as", [np.asarray, sparse.csr_array])
def test_where_readers_go_and_come_from(written, monkeypatch, held_as):
    monkeypatch.setattr(scores_module, "VALUES_PER_BATCH", 120)  # three rows at a time
    theta = example_theta()[::5]
    chances = theta.T @ theta / theta.sum(axis=0)[:, None]
    np.fill_diagonal(chances, 0)
    (view,) = written(held_as(theta))["views"]
    assert {ends(view, code) for code in view["near"]} == {
        (i, j) for i in range(40) for j in np.argsort(-chances[i])[:5]
    }
    assert {ends(view, code) for code in view["into"]} == {
        (i, j) for j in range(40) for i in np.argsort(-chances[:, j])[:5]
    }


def test_the_heat_map_holds_the_measures_own_values_by_community(written):
    theta = example_theta()
    data = written(theta, measure="euclidean")
    order = data["views"][0]["heat"]["nodes"]
    assert sorted(order) == list(range(40))
    assert [data["communities"][node] for node in order] == sorted(data["communities"])
    expected = cdist(theta.T[order], theta.T[order]).ravel()
    assert data["views"][0]["heat"]["cells"]["weight"] == pytest.approx(rounded(expected), abs=1e-6)


def test_a_large_sparse_graph_is_never_made_dense(written, monkeypatch):
    monkeypatch.setattr(Scores, "matrix", lambda self: pytest.fail("made dense"))
    random = np.random.default_rng(0)
    cells = random.integers(0, 2000, (2, 8000))
    counts = sparse.csr_array((random.random(8000), cells), shape=(2000, 2000))
    data = written(counts, measure="cosine", backbone=True, documents=False)
    chosen = counts[:, data["views"][0]["heat"]["nodes"]].toarray().T
    assert (len(data["ids"]), len(chosen), data["most"]) == (2000, 200, 3)
    expected = 1 - cdist(chosen, chosen, "cosine").ravel()
    np.testing.assert_allclose(data["views"][0]["heat"]["cells"]["weight"], expected, atol=5e-4)


def test_intervals_are_those_of_the_edge_list():
    flags = [MODEL, "--bootstrap", 20]
    (view,) = data_of(page_of(*flags))["views"]
    rows = {(int(r["Source"]), int(r["Target"])): r for r in rows_of(run("build", *flags).stdout)}
    for name in ("weight_low", "weight_high", "lift_low", "lift_high", "stability"):
        assert [view["ways"][name][code] for code in opening(view)] == rounded(
            rows[ends(view, code)][name] for code in opening(view)
        )


def test_a_group_has_its_own_numbers_alone_or_in_the_selector(tmp_path):
    flags = [MODEL, "--metadata", METADATA, "--where", "party in Whig,Democratic"]
    pages = ["-o", tmp_path / "all.html", "-o", tmp_path / "{group}.html"]
    run("build", *flags, "--split-by", "party", *pages)
    together, alone = (
        data_of((tmp_path / f"{name}.html").read_text(encoding="utf-8")) for name in ("all", "Whig")
    )
    selected = data_of(page_of(*flags, "--where", "party=Whig"))
    (expected,) = selected["views"]
    assert all(together[key] == alone[key] for key in ("x", "y", "colors"))
    for data in (together, alone):
        (view,) = (view for view in data["views"] if view["group"] == "Whig")
        assert view["sizes"] == pytest.approx(expected["sizes"])
        own, wanted = (
            [one["ways"]["weight"][code] for code in opening(one)] for one in (view, expected)
        )
        assert own == pytest.approx(wanted, rel=1e-5)
        assert documents(data, view, "nodes", 5) == documents(selected, expected, "nodes", 5)


def test_the_corpus_is_searched_once_for_all_groups(monkeypatch):
    searches, search = [], Finder.search
    monkeypatch.setattr(Finder, "search", lambda *given: searches.append(1) or search(*given))
    browsegraph.build(
        THETA, metadata=pd.DataFrame({"by": list("aabb")}), metadata_by_row=True, split_by="by"
    )._repr_html_()
    assert len(searches) == 1


@pytest.mark.parametrize("nodes", ["topics", "documents"])
def test_no_documents_leaves_every_name_out(write, nodes):
    path = write("doc,a,b,c\nsecret1,.5,.5,0\nsecret2,.8,0,.2\nsecret3,.2,.2,.6\n", "private.csv")
    flags = [path, "--nodes", nodes]
    if nodes == "documents":
        flags += ["--labels", write("id,label\nsecret1,A secret diary\n", "labels.csv")]
    named, unnamed = page_of(*flags), page_of(*flags, "--no-documents")
    assert "secret2" in named
    assert "secret" not in unnamed
    assert "browsegraph build private.csv" in named and "private" not in unnamed
    assert path.parent.name not in named


@pytest.mark.parametrize("nodes", ["topics", "documents"])
@pytest.mark.parametrize(
    "folder", ["file:/home/me/diary/", "home/me/diary/", "C:\\me\\diary\\", "diary/"]
)
def test_no_more_of_a_path_than_tells_documents_apart(written, nodes, folder):
    frame = in_works(np.random.default_rng(0), [10] * 6, topics=8, of_passages=5)
    data = written(frame.rename(lambda name: f"{folder}{name}.txt"), nodes=nodes)
    assert "diary" not in json.dumps(data)
    assert "w3_001.txt" in data["ids"] or "w3" in data["behind"]["suppliers"]


@pytest.mark.parametrize(
    "flags",
    ["", "--resample-by patient", "--where doc!=secret0_001", "--contrast side=a,b --bootstrap 5"],
)
def test_no_documents_leaves_out_the_names_of_works(tmp_path, flags):
    frame = in_works(np.random.default_rng(0), [10] * 12, topics=5, of_passages=5)
    frame = frame.rename(lambda name: name.replace("w", "secret")).add_prefix("topic")
    frame = frame.assign(patient=frame.index.str[:-4], side=np.repeat(["a", "b"], 60))
    frame.to_csv(path := tmp_path / "model.csv", index_label="doc")
    assert "secret" not in page_of(path, "--no-documents", *flags.split())


def test_text_cannot_leave_the_data(tmp_path):
    texts = ["</script><script>alert(1)", "<!--<script>", "$data ${script} \\1", "a\u2028'\"é"]
    frame = pd.DataFrame(np.eye(4) + 1, index=texts, columns=texts)
    browsegraph.build(frame).write(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert len(Parts(text).texts("script")) == 2
    assert data_of(text)["ids"] == texts
    assert sorted(data_of(text)["behind"]["names"]) == sorted(texts)


def test_the_policy_allows_the_pages_own_script_and_style_only():
    parts = Parts(page_of(MODEL))
    (policy,) = (found["content"] for _, found, _ in parts.elements if "http-equiv" in found)
    script, style = (
        base64.b64encode(hashlib.sha256(parts.texts(tag)[-1].encode()).digest()).decode()
        for tag in ("script", "style")
    )
    assert policy.startswith(
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}';"
    )
    links = [found[key] for _, found, _ in parts.elements for key in {"src", "href"} & set(found)]
    assert links == ["data:,"]
    assert re.findall(r"https?://[^\"]*", parts.texts("script")[1]) == [
        "http://www.w3.org/2000/svg"
    ]


def test_the_same_input_gives_the_same_bytes():
    flags = ["build", MODEL, "--labels", LABELS, "--keys", KEYS, "--format", "html"]
    first, second = run(*flags, "--jobs", 1).stdout_bytes, process(*flags, "--jobs", 2).stdout
    assert first == second
    assert 100_000 < len(first) < 400_000


def test_up_in_gephi_is_up_on_the_page(written):
    nodes, data = browsegraph.build(THETA).nodes, written(THETA)
    assert data["x"] == pytest.approx(list(nodes.x), rel=1e-5)
    assert data["y"] == pytest.approx(list(-nodes.y), rel=1e-5)


def test_a_pair_drawn_in_any_view_is_held_in_all(written, monkeypatch):
    about = {"metadata": pd.DataFrame({"by": ["a", "b"] * 10}), "metadata_by_row": True}
    for budget in (30_000, 0):
        monkeypatch.setattr(content, "SHARED_PAIR_BUDGET", budget)
        data = written(random_theta(20, 40), split_by="by", **about)
        views = data["views"]
        drawn = {
            tuple(sorted(ends(view, code)))
            for view in views
            for code in opening(view) + view["choices"]["weight"]["edges"]
        }
        for view in views:
            places = [place_of(view, *pair) for pair in drawn]
            assert not budget or all(documents(data, view, "pairs", place) for place in places)


@pytest.mark.parametrize("measure", ["browsing", "cosine", "pearson", "euclidean"])
def test_the_strongest_pair_has_the_darkest_colour_to_itself(written, measure):
    theta = random_theta(300, 100, alpha=0.01)
    data = written(theta, measure=measure, documents=False)
    name = "lift" if measure == "browsing" else "weight"
    shading = data["views"][0]["heat"]["shadings"][name]
    expected = {
        "browsing": theta.T @ theta / np.outer(*[theta.sum(axis=0)] * 2),
        "cosine": -cdist(theta.T, theta.T, "cosine"),
        "pearson": np.corrcoef(theta.T),
        "euclidean": -cdist(theta.T, theta.T),
    }[measure]
    np.fill_diagonal(expected, -np.inf)
    colors = np.array([shading["colors"][shade] for shade in shading["shades"]]).reshape(100, 100)
    darkest = np.argwhere(colors == shading["legend"][0][0])
    best = np.unravel_index(expected.argmax(), expected.shape)
    assert {data["views"][0]["heat"]["nodes"][place] for place in darkest.ravel()} == set(best)


def test_notices_reach_the_page_without_names(write):
    model = write("A title\n\ndoc,a,b\nsecret1,5,5\nsecret2,8,0\nsecret3,2,\n", "No private, x")
    metadata = write("doc,by\nsecret1,Zoë\n".encode("cp1252"), "private notes.csv")
    labels = write("topic,label\na,War\n", "private labels.csv")
    flags = [model, "--metadata", metadata, "--labels", labels, "--no-documents"]
    result = run("build", *flags, "--format", "html")
    warnings = " ".join(data_of(result.stdout)["views"][0]["warnings"])
    assert "2 documents" in warnings
    assert not re.search(f"secret|private|Zoë|{model.parent.name}", warnings)
    # The command that made the page names its side files, without their folder.
    rest = re.sub(r'--(labels|metadata) \\"private \w+\.csv', "", result.stdout)
    assert not re.search(f"secret|private|Zoë|{model.parent.name}", rest)


def test_the_federalist_with_its_texts(tmp_path):
    passages, path = FEDERALIST / "passages.csv.gz", tmp_path / "page.html"
    with passages.open("rb") as texts:
        graph = browsegraph.build(
            FEDERALIST / "doc-topics.txt.gz",
            keys=FEDERALIST / "topic-keys.txt",
            texts=texts,
            metadata=passages,
            show="author,date",
        )
    pickle.loads(pickle.dumps(graph)).write(path)
    data, table = data_of(path.read_text("utf-8")), pd.read_csv(passages, index_col="name")
    found = data["behind"]
    in_passages = sum(len(text.encode()) for text in found["passages"].values())
    assert path.stat().st_size - in_passages < 1_500_000 and in_passages < 1_050_000
    for topic in range(30):
        for place, _, _, quoted in behind(data, data["views"][0], "nodes", topic):
            row, (_, *parts) = table.loc[found["names"][place]], found["excerpts"][quoted]
            assert "".join(parts).strip("… ") in row.text
            assert {word.lower() for word in parts[1::2]} <= set(data["words"][topic])
            has_words = set(re.findall("[a-z]+", row.text.lower())) & set(data["words"][topic])
            assert bool(parts[1::2]) == bool(has_words)
            assert found["facts"][place] == f"{row.author} · {row.date}"
            assert found["passages"][str(place)] == row.text.strip()


def test_excerpts_that_run_out_are_those_of_the_weak_pairs(written, monkeypatch):
    monkeypatch.setattr("browsegraph.write.page.behind.EXCERPT_BUDGET", 150)
    data = written(random_theta(2000, 12), texts=[f"text {d}" for d in range(2000)], top=1)
    (view,) = data["views"]
    first = [*(("nodes", node) for node in range(12)), *(("pairs", c // 2) for c in opening(view))]
    assert all(row[3] >= 0 for where in first for row in behind(data, view, *where))
    assert any(behind(data, view, "pairs", place)[0][3] == NO_ROOM for place in range(66))
    assert len(data["behind"]["excerpts"]) < 155


def test_the_controls_of_a_focus_rank_among_all_topics(written):
    data = written(MODEL, focus=39)
    for top in (1, 4):
        edges = built(MODEL, backbone=True, top=top)
        expected = [edge for edge in edges if set(edge) <= set(data["ids"])]
        assert offered(data, data["views"][0], "lift", top) == expected


def test_documents_that_share_a_name_or_are_the_focus(write):
    path = write("doc,a,b,c\nsame,.5,.5,0\nsame,.8,0,.2\nsecret,.2,.2,.6\n")
    data = data_of(page_of(path, "--nodes", "documents", "--id-column", "doc"))
    place = data["ids"].index("same #2")
    assert documents(data, data["views"][0], "nodes", place) == [("a", 0.8), ("c", 0.2)]
    data = data_of(page_of(path, "--id-column", "doc"))
    names = [name for name, _ in documents(data, data["views"][0], "nodes", 0)]
    assert names == ["same (row 2)", "same (row 1)", "secret"]
    flags = ["--nodes", "documents", "--id-column", "doc", "--focus", "secret", "--no-documents"]
    assert "secret" not in page_of(path, *flags)

"""--keys: the same three topics, written in every way."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import KEYS, MODEL, THETA, TOY_CSV, refused, rows_of, run

import browsegraph
from browsegraph.core.limits import Limits
from browsegraph.names.keys import read_keys

LISTS = [
    ["war", "army", "navy", "ship"],
    ["trade", "tax", "gold", "bank"],
    ["faith", "god", "church", "hymn"],
]
WEIGHTS = [0.4, 0.3, 0.2, 0.1]
PAIRS = [list(zip(words, WEIGHTS, strict=True)) for words in LISTS]
LABELS = ["war army navy", "trade tax gold", "faith god church"]
FRAME = pd.DataFrame(LISTS)
LONG = pd.DataFrame(
    [(k, rank, *pair) for k, pairs in enumerate(PAIRS) for rank, pair in enumerate(pairs)],
    columns=["topic", "rank", "term", "beta"],
).sort_values("term")
PHI = LONG.pivot_table("beta", "topic", "term", fill_value=0)


def each(template, word="{w}", between=" ", top=""):
    """`template` for each topic, with `word` for each of its words."""
    return top + "".join(
        template.format(
            k=k,
            words=between.join(word.format(w=w, p=p, n=round(p * 10), k=k) for w, p in pairs),
            list=LISTS[k],
            pairs=pairs,
        )
        + "\n"
        for k, pairs in enumerate(PAIRS)
    )


GENSIM = {"word": '{p}*"{w}"', "between": " + "}
PLAIN = {
    "MALLET": each("{k}\t0.25\t{words} "),
    "decimal comma, out of order": "".join(each("{k}\t0,8{k}\t{words} \r").splitlines(True)[::-1]),
    "a blank alpha": each("{k}\t0.25\t{words}").replace("1\t0.25", "1\t"),
    "a spoilt alpha": each("{k}\t0.25\t{words}").replace("1\t0.25", "1\t#DIV/0!"),
    "no-break spaces": each("{k}\t0.25\t{words}", between="\xa0"),
    "Topic Modeling Tool": each("{k},{words}", top="Topic Id,Top Words...\n"),
    "jsLDA": each('{k},24{k},"{words}"', top="Topic,TokenCount,Words\n"),
    "a word per column": each("{k};0,25;{words}", between=";"),
    "BERTopic": each(
        '1{k},{k},5,{k}_x,"{list}",a b c d e f',
        top=",Topic,Count,Name,Representation,Representative_Docs\n9,-1,9,x,['the'],a\n",
    ),
    "spaces": each("{k} 0.25 {words}"),
    "polylingual": each("{k}\t8.3\n 0\t21\t0.01\t{words} \n 1\t9\t0.01\tun deux "),
    "prefixed ids and a total": each("T0{k},{words},1.5", top="topic_id,top_terms,total\n"),
    "a name and a list": each('{k},Some name,"{words}"', between=", ", top="id,name,x\n"),
    "a title above": each("{k},{words}", top="My model\n\ntopic,words\n"),
    "printed": each("Topic {k}: {words}"),
    "printed with commas": each("Topic #{k}: {words}", between=", ", top="Topics in 3 runs:\n"),
    "printed with a share": each("Topic {k} (12.5%): {words}"),
    "printed and saved by Excel": each('"Topic {k}: {words}",,', between=", "),
    "a colon before the id": each("Topic:{k}\t{words} "),
    "numbered lines": each("{k}. {words}", between=" | "),
    "tomotopy's summary": each("| #{k} (1234) : {words}"),
    "headings": each("Top 10 words for topic #{k}:\n{list}\n"),
    "headings with names": each("Topic {k}: Some name\n=====\n{words}"),
    "a word on each line": each("Topic {k}\n{words}\n", between="\n"),
    "stm": each(
        "Topic {k} Top Words:\n \t Highest Prob: {words} \n \t FREX: a, b, c", between=", "
    ),
    "rows": FRAME.to_csv(),
    "rows, no index": FRAME.to_csv(index=False),
    "rows, named": FRAME.add_prefix("Word ").rename("Topic {}".format).to_csv(),
    "columns": FRAME.T.to_csv(),
    "columns, no index": FRAME.T.to_csv(index=False),
    "columns, R": FRAME.T.add_prefix("Topic ").to_csv(sep=" ", quoting=1, index_label=False),
    "columns, printed": FRAME.T.add_prefix("Topic ").to_string(),
    "columns that wrap": FRAME.T.add_prefix("Topic ").map('"{}"'.format).to_string(line_width=24),
    "Markdown": each("| {k} | {words} |", between=", ", top="| Topic | Words |\n|---|---|\n"),
    "ranks": LONG.drop(columns="beta").to_csv(),
    "bare lines": each("{words}"),
    "bare cells": each("{words}", between=","),
    "bare lists": each("{list}"),
    "NumPy's lists": each("[{words}]", word="'{w}'"),
    "NumPy's array, wrapped": np.array2string(np.array(LISTS), max_line_width=20),
    "ranks in the corner": FRAME.T.add_prefix("Topic ").to_csv(index_label="Rank"),
    "ranks by another name": LONG.sort_values("rank").to_csv(
        columns=["topic", "rank", "term"], header=["topic", "n", "word"], index=False
    ),
    "numbered words": FRAME.T.rename("Word {}".format).to_csv(index_label="Topic"),
    "names in front": each("Some name: {words}", between=", "),
    "shares in front": each("0.{k}5\t{words}", top="p(z)\t\tTop words\n"),
    "a title over bare lines": each("{words}", top="topic\n"),
    "BERTopic's names": each("{k},5,{k}_{words}", between="_", top="Topic,Count,Name\n"),
    "a description": each('{k},It is all about one thing,"{words}"', between=", ", top="id,a,b\n"),
    "German titles": each("{k};Ein Name;{words}", top="Thema;Titel;Wörter\n"),
    "word numbers": each('{k},"[4, 7]",{words}', top="topic,a,b\n"),
    "notes below": each('{k},9,"{words}"', between=", ", top="topic,n,words\n") + "Total,27\nMay\n",
    "Chinese marks": each("主题{k}\uff1a{words}", between="\u3001"),
    "slashes": each("{k},{words}", between="/", top="topic,words\n"),
    "a figure and a title": each("Topic {k} | Coherence=-1.5 | Top words= {words}"),
    "their number above": each("Topic {k}: {words}", top="Number of topics: 3\n"),
    "bold titles": each("## Topic {k}\n**Top words:** {words}", between=", "),
    "R's list": each("[[{k}]]\n[1] {words}\n", word='"{w}"').replace(' "ship', '\n[4] "ship'),
    "R's texts": each('[1] "Topic {k}: {words}"', between=", "),
    "JSON": json.dumps({f"topic_{k}": words for k, words in enumerate(LISTS)}),
    "JSON records": json.dumps({"topics": [{"id": k, "words": LISTS[k]} for k in (2, 0, 1)]}),
    "pandas' JSON": FRAME.to_json(),
}
WEIGHTED = {
    "gensim": each("({k}, '{words}')", **GENSIM),
    "gensim, one list": "[" + each("({k}, '{words}'),", **GENSIM) + "]",
    "gensim, a loop": each("Topic: {k} \nWords: {words}", **GENSIM),
    "gensim's log": each("2020-01-01 : INFO : topic #{k} (0.333): {words}", **GENSIM),
    "gensim, under a title": "LDA\n["
    + each("({k}, '{words}'), ", **GENSIM).replace("\n", "")
    + "]",
    "gensim, wrapped": each("({k},\n '{words}'),", GENSIM["word"], " + '\n '", top="LDA\n"),
    "gensim, a cell each": each("{k},{words}", '{p}*"{w}"', ",", top="topic,w1,w2,w3,w4\n"),
    "long, with a topic's share": LONG.assign(topic_prob=0.5)[
        ["topic", "topic_prob", "term", "beta"]
    ].to_csv(index=False),
    "long, printed": LONG[["topic", "term", "beta"]].reset_index(drop=True).to_string(),
    "old gensim": each("{words}", word="{p}*{w}", between=" + "),
    "gensim, a table": pd.DataFrame(enumerate(PAIRS)).to_csv(index=False),
    "tomotopy": each("{k}\t{pairs}"),
    "NumPy's numbers": each("Topic {k}: [{words}]", "('{w}', np.float32({p}))", ", "),
    "pairs in columns": pd.DataFrame(dict(enumerate(PAIRS))).to_csv(),
    "word:weight": each("{k},{words}", word="{w}:{p}", top="topic_id,words\n"),
    "word (weight)": each("Topic {k}: {words}", word="{w} ({p})", between=", "),
    "word, weight": each("{k},{words}", word="{w},{p}", between=","),
    "GibbsLDA": each("Topic {k}th:\n{words}", word="\t{w}   {p}", between="\n"),
    "weights first": each("Topic {k}\n{words}", word="{p} {w}", between="\n"),
    "long": LONG.to_csv(),
    "long, decimal commas": LONG.drop(columns="rank").to_csv(sep=";", decimal=",", index=False),
    "long, word first": LONG[["term", "beta", "topic"]].to_csv(index=False),
    "long, no header": LONG.drop(columns="rank").to_csv(sep="\t", header=False, index=False),
    "long, spaces": LONG.drop(columns="rank").to_csv(sep=" ", header=False, index=False),
    "long, JSON": LONG.to_json(orient="records"),
    "two columns a topic": pd.concat(
        [
            pd.DataFrame(p, columns=[f"Topic {k} words", f"Topic {k} weights"])
            for k, p in enumerate(PAIRS)
        ],
        axis=1,
    ).to_csv(),
    "phi": PHI.to_csv(),
    "phi, no index": PHI.to_csv(index=False),
    "phi, turned": PHI.T.to_csv(),
    "phi, turned, with an index": PHI.T.reset_index().to_csv(),
    "dfr-browser": json.dumps(
        {"alpha": [1, 1, 1], "tw": [{"words": w[::-1], "weights": WEIGHTS[::-1]} for w in LISTS]}
    ),
    "MALLET's XML": each(
        '<topic id="{k}">{words}</topic>', '<word weight="{p}">{w}</word>', top="<model>"
    )
    + "</model>",
}


def labels(keys, source=None):
    nodes = browsegraph.build(source or io.StringIO(TOY_CSV), keys=keys, positions=False).nodes
    return nodes.label.tolist()


@pytest.mark.parametrize("name", PLAIN | WEIGHTED)
@pytest.mark.parametrize("ids", [["t0", "t1", "t2"], None])
def test_every_way_to_write_them(name, ids, caplog):
    topics = read_keys(io.StringIO((PLAIN | WEIGHTED)[name]), Limits()).topics(ids)
    if ids is None and name in ("columns", "columns, no index", "pairs in columns"):
        assert "which way" in caplog.text
        return
    found = [topics[id_] for id_ in ids or "012"]
    assert [topic.words for topic in found] == LISTS
    assert [topic.weights for topic in found] == [WEIGHTS if name in WEIGHTED else None] * 3
    assert ids is None or not caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        LISTS,
        [pairs[::-1] for pairs in PAIRS],
        [np.array(words) for words in LISTS],
        np.array(LISTS),
        list(enumerate(PAIRS)),
        {2: LISTS[2], 0: LISTS[0], 1: LISTS[1], -1: ["the"]},
        {f"t{k}": dict(pairs) for k, pairs in enumerate(PAIRS)},
        pd.Series(LISTS),
        pd.DataFrame({"topic": [0, 1, 2], "words": LISTS}),
        FRAME,
        FRAME.T,
        LONG,
        PHI,
    ],
)
def test_the_librarys_own_values(keys):
    assert labels(keys) == LABELS


def test_mallets_word_counts():
    topics = read_keys(io.StringIO('0 war 1:2 0:7\n1 "tax 1:5\n2 rare\n3 12:30 0:9\n'), Limits())
    found = {id_: (t.words, t.weights) for id_, t in topics.topics(None).items()}
    assert found == {"0": (["12:30", "war"], [9, 7]), "1": (['"tax', "war"], [5, 2])}


def test_a_node_keeps_the_top_of_a_vocabulary_but_all_of_a_list():
    vocabulary = [f"w{i}x" for i in range(200)]
    phi = pd.DataFrame(np.arange(600, 0, -1).reshape(3, 200), columns=vocabulary)
    lists = io.StringIO("".join(f"{k}\t0.1\t{' '.join(vocabulary)}\n" for k in range(3)))
    for keys, last in ((phi, 50), (lists, 200)):
        nodes = browsegraph.build(THETA, keys=keys, positions=False).nodes
        assert nodes.words[0].split() == vocabulary[3:last]
    assert len(read_keys(phi, Limits()).topics(None)["2"].weights) == 200


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
def test_a_square_table_is_settled_by_repeats_or_gets_a_notice(index, header, write, caplog):
    shared = pd.DataFrame([["war", "army", "navy"], ["war", "tax", "gold"], ["war", "god", "sin"]])
    for table in (shared, shared.T):
        keys = write(table.to_csv(index=index, header=header), "keys")
        assert labels(keys) == ["war army navy", "war tax gold", "war god sin"]
    caplog.clear()
    assert labels(write(FRAME.iloc[:, :3].to_csv(index=index, header=header), "keys")) == LABELS
    assert "Took each row as a topic" in caplog.text


def test_labeled_lda_omits_unused_topics(write):
    keys = write("0\tconflict\t52\twar army \n2\t1914\t7\tfaith \n", "keys")
    found = browsegraph.build(THETA, keys=keys, positions=False).nodes
    assert found.label.tolist() == ["conflict", "1", "1914"]
    assert found.words.tolist() == ["war army", "", "faith"]


def test_topics_may_have_names(write):
    matrix = write(TOY_CSV.replace("t0,t1,t2", "arms,money,creed"))
    table = FRAME.set_axis(["arms", "money", "creed"])[::-1]
    assert labels(table, matrix) == labels(table.T, matrix) == labels(LISTS, matrix) == LABELS


def test_keys_from_1_suit_only_a_matrix_that_does_not_number_its_topics(write):
    keys = write(FRAME.rename(lambda k: f"Topic {k + 1}").to_csv(), "keys")
    rows = ["\t".join(map(str, row)) for row in THETA]
    result = run("inspect", write("\n".join(rows) + "\n"), "--keys", keys, "--format", "csv")
    assert {row["topic"]: row["label"] for row in rows_of(result.stdout)} == dict(
        zip("012", LABELS, strict=True)
    )
    assert "numbers the topics from 1" in result.stderr
    mallet = "".join(f"{i}\tdoc{i}\t{row}\n" for i, row in enumerate(rows))
    for matrix in (mallet, TOY_CSV):
        assert "numbered alike" in refused("build", write(matrix), "--keys", keys)


def test_what_does_not_fit_is_refused(write):
    def problem(keys, matrix=TOY_CSV):
        return refused("build", write(matrix), "--keys", write(keys, "keys"))

    assert "numbered alike" in problem(PLAIN["MALLET"], TOY_CSV.replace("t0,t1,t2", "V1,V2,V3"))
    assert "numbered alike" in refused("build", MODEL, "--keys", write(PLAIN["MALLET"]))
    assert "numbered alike" in problem(KEYS.read_text())
    assert "4 lists of words" in problem("a b c d e\nf g h i j\nk l m n o\np q r s t\n")
    assert "1 list of words" in problem("topic,term,weight\n")
    for text in (
        MODEL.read_text(),
        TOY_CSV,
        PLAIN["MALLET"] * 2,
        PLAIN["printed"] * 2,
        "topic,count,share\n0,5,0.1\n1,6,0.2\n2,7,0.7\n",
        '{"a": [1, 2, 3]}',
    ):
        assert "no topic words" in problem(text)


def test_topics_that_were_left_out_may_be_listed(write):
    matrix = write(
        "".join(f"{i}\td{i}\t" + "\t".join(map(str, r)) + "\n" for i, r in enumerate(THETA))
    )
    for option in ({"keys": LISTS}, {"keys": write(PLAIN["MALLET"], "keys")}, {"labels": LABELS}):
        nodes = browsegraph.build(matrix, topic_columns="3,5", positions=False, **option).nodes
        assert nodes.label.tolist() == [LABELS[0], LABELS[2]]


def words_read(tmp_path, text, count):
    path = tmp_path / "keys.txt"
    path.write_text(text, encoding="utf-8")
    topics = read_keys(path, Limits()).topics([str(k) for k in range(count)])
    return [" ".join(words.words) for words in topics.values()]


@pytest.mark.parametrize(
    "lists",
    [
        ["1914 1918 war", "1939 1945 1941"],
        ["war 1914 army 1918", "ship 12 oar 40"],
        ["topic model word", "words topic 2"],
        ["don't u.s", "c++ - x", '"hi said, ok:'],
    ],
)
def test_mallet_words_are_taken_as_they_stand(tmp_path, lists):
    text = "".join(f"{k}\t0.5\t{words} \n" for k, words in enumerate(lists))
    assert words_read(tmp_path, text, len(lists)) == lists


def test_quote_marks_around_every_word_are_dropped(tmp_path):
    text = each("{words}", '{k},"""{w}""",{p}', "\n", "topic,word,weight\n")
    assert words_read(tmp_path, text, 3) == [" ".join(words) for words in LISTS]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("war,0.4,tax,0.5\narmy,0.3,gold,0.1\n", ["war army", "tax gold"]),
        ("war,0.4,army,0.3\ntax,0.5,gold,0.1\n", ["war army", "tax gold"]),
    ],
)
def test_falling_weights_tell_which_way_topics_run(tmp_path, rows, expected):
    assert words_read(tmp_path, "Word_0,Prob_0,Word_1,Prob_1\n" + rows, 2) == expected


@pytest.mark.parametrize(
    "text",
    [
        "0,civil war;army;navy\n1,tax;gold coin;bank\n",
        "0.3*civil war + 0.2*army + 0.1*navy\n0.3*tax + 0.2*gold coin + 0.1*bank\n",
        "Arms,Money\ncivil,tax\nwar,gold\narmy,coin\nnavy,bank\n",
        '     [,1]  [,2]   [,3]   [,4]\n[1,] "civil" "war" "army" "navy"\n'
        '[2,] "tax" "gold" "coin" "bank"\n',
    ],
)
def test_no_word_is_lost_or_glued_on(tmp_path, text):
    assert words_read(tmp_path, text, 2) == ["civil war army navy", "tax gold coin bank"]


def test_bertopics_outliers_do_not_count_as_a_topic():
    table = pd.DataFrame({-1: ["the", "of", "a", "to"], **dict(enumerate(LISTS))})[:3]
    assert labels(io.StringIO(table.to_csv())) == LABELS


def test_the_lists_of_two_models_are_not_mixed(caplog):
    table = pd.concat([LONG.assign(model="LDA"), LONG.assign(model="NMF", term=LONG.term + "s")])
    assert labels(table) == LABELS
    assert "Took those for LDA" in caplog.text


def test_a_spoilt_weight_gets_a_notice(caplog):
    text = (
        LONG.sort_values("rank")
        .to_csv(index=False, lineterminator="\n")
        .replace("0.1\n", "#DIV/0!\n", 1)
    )
    assert labels(io.StringIO(text)) == LABELS
    assert "'#DIV/0!' in a column of numbers" in caplog.text


def test_a_row_of_column_types_holds_no_words(write):
    keys = "Word,Topic 0,Topic 1,Topic 2\nstring,real,real,real\nwar,0.5,0.1,0\ntax,0.1,0.5,0\n"
    assert "no topic words" in refused("build", write(TOY_CSV), "--keys", write(keys, "keys"))


def test_keyatms_named_topics_and_marks(write):
    names = ["1_War", "2_Trade", "Other_1"]
    table = FRAME.T.set_axis(names, axis=1).replace({"war": "war [✓]", "tax": "tax [1]"})
    matrix = write(TOY_CSV.replace("t0,t1,t2", ",".join(names)))
    assert labels(write(table[names[::-1]].to_csv(), "keys"), matrix) == LABELS


def test_stms_words_under_a_covariate(write):
    text = each(" Topic {k}: {words} ", between=", ", top="Topic Words:\n")
    text += " \n Covariate Words:\n Group A: gift, care \n \n Topic-Covariate Interactions:\n"
    assert labels(write(text + each(" Topic {k}, Group A: x, y"), "keys")) == LABELS


def test_a_cell_or_an_item_is_one_phrase():
    phrases = [[f"old {words[0]}", *words[1:]] for words in LISTS]
    frame = pd.DataFrame(phrases)
    listed = pd.DataFrame({"topic": range(3), "words": map(", ".join, phrases)})
    for text in (frame.to_csv(index_label="topic_id"), frame.T.to_csv(), listed.to_csv()):
        topics = read_keys(io.StringIO(text), Limits()).topics(list("012"))
        assert [topic.words for topic in topics.values()] == phrases


def as_orange(frame, metas):
    types = ["continuous" if kind.kind == "f" else "string" for kind in frame.dtypes]
    roles = ["meta" if title in metas else "" for title in frame]
    header = "".join(",".join(row) + "\n" for row in (frame.columns, types, roles))
    return header + frame.to_csv(index=False, header=False)


@pytest.mark.parametrize("metas_first", [False, True])
@pytest.mark.parametrize("by_word", [False, True])
def test_the_topics_of_orange(metas_first, by_word, write):
    titles = ["Topic 1", "Topic 2", "Topic 3"]
    weights = PHI.set_axis(titles)
    if by_word:
        weights, metas = weights.T, {"Word": list(weights.columns)}
    else:
        metas = {"Topics": titles, "Marginal Topic Probability": [0.5, 0.3, 0.2]}
    parts = [weights.reset_index(drop=True), pd.DataFrame(metas)]
    keys = as_orange(pd.concat(parts[::-1] if metas_first else parts, axis=1), metas)
    matrix = as_orange(pd.DataFrame(THETA, columns=titles).assign(Title=list("abcd")), ["Title"])
    texts = [keys]
    if not by_word:
        noted = "".join(f"{line},{'note' * (i == 0)}\n" for i, line in enumerate(keys.splitlines()))
        texts += ["My topics\n\n" + keys, keys.replace("Marginal Topic", "MARGINAL TOPIC"), noted]
    for text in texts:
        graph = browsegraph.build(write(matrix), keys=write(text, "topics.csv"))
        assert graph.nodes.label.tolist() == LABELS

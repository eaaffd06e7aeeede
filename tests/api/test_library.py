"""The library as `help()`, a type checker and `pickle` see it."""

import doctest
import inspect
import io
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args, get_origin

import click
import numpy as np
import pandas as pd
import pytest
from helpers import LABELS, METADATA, MODEL, ROOT, THETA, random_theta, run
from scipy.sparse import csr_array, random_array

import browsegraph
from browsegraph.cli import cli

# Where and how the command writes, which in the library is up to `Graph.write` or the caller.
COMMAND_ONLY = {"output", "format", "node_table", "open", "quiet", "h"}
LIBRARY_ONLY = {"executor", "progress"}


def keywords_of(name):
    return inspect.signature(getattr(browsegraph, name)).parameters


def options_of(name):
    return {
        option.name.removeprefix("no_"): option
        for option in cli.commands[name].params
        if isinstance(option, click.Option) and option.name not in COMMAND_ONLY
    }


@pytest.mark.parametrize("name", cli.commands)
def test_each_flag_is_a_keyword_of_the_same_type_and_has_a_description(name):
    keywords, options = keywords_of(name), options_of(name)
    named = {key for key, own in keywords.items() if own.default is not own.empty}
    assert named - LIBRARY_ONLY == set(options)
    for key, option in options.items():
        annotation = keywords[key].annotation
        kinds = [annotation] if get_origin(annotation) is Literal else get_args(annotation)
        plain = {click.INT: int, click.FLOAT: float, click.BOOL: bool}.get(option.type)
        assert plain is None or plain in (annotation, *kinds), key
        if isinstance(option.type, click.Choice) and key != "measure":
            literals = {word for k in kinds if get_origin(k) is Literal for word in get_args(k)}
            assert literals == set(option.type.choices), key
        described = getattr(browsegraph, name).__doc__
        assert re.search(rf"    {key}(=False)?: ", described) or f"`{key}`" in described


def test_the_signature_shows_the_defaults():
    defaults = {name: own.default for name, own in keywords_of("build").items()}
    assert (defaults["backbone"], defaults["positions"], defaults["top"]) == (False, True, None)


@pytest.mark.parametrize("name", cli.commands)
def test_a_misspelt_keyword_is_reported_before_anything_else(name):
    with pytest.raises(TypeError, match=r"no option 'lables'.*'labels'"):
        getattr(browsegraph, name)("no such file", jobs=0, lables="nor this")


@pytest.mark.parametrize("options", [{"backbone": "no"}, {"top": "3"}, {"min_weight": "0.1"}])
def test_a_value_of_the_wrong_type_is_refused(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        browsegraph.build(THETA, **options)


def test_mypy_checks_a_users_calls(tmp_path):
    pytest.importorskip("mypy")
    program = (
        "import browsegraph\n"
        'browsegraph.build("a.csv", backbon=True)\n'
        'browsegraph.build("a.csv", top="3")\n'
        'browsegraph.build("a.csv").wirte("a.gexf")\n'
        "browsegraph.biuld\n"
        'browsegraph.build(["a.csv"], backbone=True, labels={0: "war"}).write("a.gexf")\n'
        'browsegraph.explain([[0.5, 0.5]], 0, where=["year>1900"]).summary["lift"]\n'
    )
    (tmp_path / "calls.py").write_text(program)
    command = [sys.executable, "-m", "mypy", tmp_path / "calls.py"]
    # From the root, mypy finds the cache that `make lint` leaves.
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = [
        line.split("calls.py:")[1][0] for line in result.stdout.splitlines() if ": error:" in line
    ]
    assert errors == ["2", "3", "4", "5"], result.stdout


@pytest.mark.parametrize("name", cli.commands)
def test_the_docstring_example_runs(name):
    function = getattr(browsegraph, name)
    example = doctest.DocTestParser().get_doctest(function.__doc__, {name: function}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (MODEL, {"labels": LABELS, "metadata": METADATA, "split_by": "year:100", "bootstrap": 5}),
        (random_theta(30, 4), {"nodes": "documents"}),
        (random_array((300, 600), density=0.02, random_state=0), {"measure": "pearson"}),
    ],
    ids=["groups", "documents", "sparse"],
)
def test_a_pickled_graph_writes_the_same_files_without_its_input(source, options, write, tmp_path):
    source = write(MODEL.read_bytes()) if source is MODEL else source
    with ThreadPoolExecutor(1) as pool:
        graph = browsegraph.build(source, top=2, executor=pool, **options)
    data = pickle.dumps(graph)

    def files(graph, folder):
        folder.mkdir()
        for name in ("a.csv", "a.html"):
            graph.write(folder / name)
        for name in ("b.graphml", "b.html"):
            next(iter(graph.groups.values()), graph).write(folder / name)
        return {path.name: path.read_bytes() for path in folder.iterdir()}, graph.matrix.tobytes()

    before = files(graph, tmp_path / "before")
    (tmp_path / "input.csv").unlink(missing_ok=True)
    assert files(pickle.loads(data), tmp_path / "after") == before


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, csr_array])
@pytest.mark.parametrize(
    "options", [{"bootstrap": 5}, {"measure": "spearman"}, {"nodes": "documents"}]
)
def test_a_result_never_looks_at_its_input_again(kind, options):
    def outputs(graph):
        graph.write(page := io.StringIO(), format="html")
        return page.getvalue(), graph.edges.to_csv(), list(graph.to_networkx().edges.items())

    source = kind(random_theta(40, 5))
    graph = browsegraph.build(source, **options)
    values = source.data if kind is csr_array else getattr(source, "iloc", source)
    values[:20] = 0.5
    assert outputs(graph) == outputs(browsegraph.build(kind(random_theta(40, 5)), **options))


def test_a_report_pickles_and_prints_what_the_command_prints():
    report = pickle.loads(pickle.dumps(browsegraph.explain(MODEL, 8, 38)))
    assert f"{report}\n" == run("explain", MODEL, 8, 38).stdout
    assert report.table.document[0] == "1898_McKinley_007"

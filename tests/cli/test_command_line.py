"""The conventions that every command keeps."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
import pytest
from helpers import (
    COMMAND,
    KEYS,
    METADATA,
    MODEL,
    TOY_CSV,
    block_size,
    process,
    refused,
    rows_of,
    run,
)

import browsegraph
from browsegraph.cli import cli
from browsegraph.measures.registry import MEASURES

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def test_data_on_stdout_and_a_short_summary_on_stderr():
    result = run("build", MODEL)
    assert len(rows_of(result.stdout)) == 1560
    assert result.stderr.count("\n") == 1 and "--backbone" in result.stderr
    assert run("build", MODEL, "-q").stderr == ""


@pytest.mark.parametrize(
    "flags", ["", "--measure pearson", "--bootstrap 5 --top 2", "--nodes documents --top 2"]
)
def test_same_bytes_whatever_the_jobs_or_the_source(flags):
    with block_size(100_000):
        results = {run("build", MODEL, "--jobs", jobs, *flags.split()).stdout for jobs in (1, 2, 5)}
        results.add(run("build", "-", *flags.split(), input=MODEL.read_bytes()).stdout)
    assert len(results) == 1


def test_many_shards_give_the_same_bytes_by_shard_or_by_piece(write):
    lines = MODEL.read_text(encoding="utf-8").splitlines(keepends=True)
    shards = [write("".join(lines[i::16]), f"{i}.txt") for i in range(16)]
    assert len({run("build", *shards, "--jobs", jobs).stdout for jobs in (1, 2, 3)}) == 1


def test_same_files_from_one_process_to_the_next(tmp_path):
    found = []
    for seed in "12":
        files = [tmp_path / f"{seed}.{kind}" for kind in ("graphml", "gexf", "json")]
        process(
            "build",
            MODEL,
            "--backbone",
            *(f"-o{f}" for f in files),
            env=os.environ | {"PYTHONHASHSEED": seed},
            check=True,
        )
        found.append([file.read_bytes() for file in files])
    assert found[0] == found[1]


def test_any_executor_gives_the_same_numbers(write):
    lines = MODEL.read_text(encoding="utf-8").splitlines(keepends=True)
    shards = [write("".join(lines[i::2]), f"{i}.txt") for i in range(2)]
    for pool in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, get_context("spawn"))):
        with pool:
            for source in (shards, MODEL):
                assert np.array_equal(
                    browsegraph.build(source, executor=pool).matrix,
                    browsegraph.build(source).matrix,
                )


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--top 0", "--top"),
        ("--min-weight nan", "--min-weight"),
        ("--jobs 0", "--jobs"),
        ("--measure cosine --min-lift 1", "--min-lift"),
        ("--measure cosine --one-way", "--one-way"),
        ("--measure cosine --weight-by-length", "--weight-by-length"),
        ("--measure cosine --co-rated", "--co-rated"),
        ("--measure cosine --within year", "--within"),
        ("--measure minkowski", "--minkowski-p"),
        ("--measure minkowski --minkowski-p 0.5", "--minkowski-p"),
        ("--weight-column=", "empty"),
        ("--measure chebyshev --bootstrap 9", "--bootstrap"),
        ("--measure cosine-normed --min-count 2", "--min-count"),
        ("--minkowski-p 2", "--minkowski-p"),
        ("--shrink 5", "--shrink"),
        ("--presence 0.1", "--presence"),
        ("--negative", "--negative"),
        ("--rank-by lift", "--rank-by"),
        ("--top 2 --rank-by lift_within", "--within"),
        ("--underwood 0.1 --top 2", "--underwood"),
        ("--format matrix --top 2", "matrix"),
        ("--communities mcl", "--node-table"),
        ("--inflation 3 -o x.graphml", "--inflation"),
        ("--no-documents", "--no-documents"),
        ("--no-legend -o x.html", "--no-legend"),
        ("--dpi 300 -o x.svg", "--dpi"),
        ("--bootstrap 9 -o x.svg", "--bootstrap"),
        ("--match 0.5", "--against"),
        ("--no-positions -o x.html", "--no-positions"),
        ("--no-positions", "--no-positions applies"),
        ("--no-positions --node-table n.csv", "--no-positions applies"),
        ("--format matrix --self-loops", "--self-loops"),
        ("--format matrix --measure pearson --negative", "--negative"),
        ("--resample-by year", "--bootstrap"),
        ("--split-by name -o x.graphml", "{group}"),
        ("-o x-{group}.csv", "--split-by"),
        ("-o x.doc", "--format"),
        ("-o x.csv -o y.csv --format tsv", "--format"),
        ("-o x.csv -o ./x.csv", "twice"),
        ("--open", "--open"),
        ("--sheet 1", "--sheet"),
        ("--encoding klingon", "--encoding"),
        ("--limit speed=3", "--limit"),
        ("--where year", "--where"),
        ("--name-pattern [0-9]", "named group"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(flags, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert named in refused("build", MODEL, *flags.split(), exit_code=2)
    assert not list(tmp_path.iterdir())


@posix
def test_an_input_is_never_overwritten(write, tmp_path):
    path, labels = write(TOY_CSV), write("t0,a\nt1,b\nt2,c\n", "labels.csv")
    (tmp_path / "link.csv").symlink_to(path)
    for output in (path, tmp_path / "link.csv", labels):
        assert "also an input" in refused(
            "build", path, "--labels", labels, "-o", output, exit_code=2
        )
    with pytest.raises(browsegraph.UsageError):
        browsegraph.build(path).write(path)
    with path.open() as stream:
        assert process("build", "-", "-o", path, stdin=stream).returncode == 2
    assert path.read_text(encoding="utf-8") == TOY_CSV


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("a.svg", "dpi", 300),
        ("a.html", "width", "85mm"),
        ("a.graphml", "title", "Map"),
        ("a.csv", "greyscale", True),
    ],
)
def test_an_idle_flag_is_refused_alike_in_the_library(name, keyword, value, write, tmp_path):
    source, flag = write(TOY_CSV), [f"--{keyword}", *[value] * (value is not True)]
    with pytest.raises(browsegraph.UsageError, match=f"--{keyword} applies to") as error:
        browsegraph.build(source).write(tmp_path / name, **{keyword: value})
    assert str(error.value) in refused("build", source, *flag, "-o", tmp_path / name, exit_code=2)
    assert list(tmp_path.iterdir()) == [source]


def test_a_source_text_is_never_overwritten(write, tmp_path):
    (tmp_path / "txt").mkdir()
    source, text = write(TOY_CSV), write("precious", "txt/a.html")
    assert "one of the texts" in refused(
        "build", source, "--texts", text.parent, "-o", text, exit_code=2
    )
    assert text.read_text("utf-8") == "precious"


def shard(number):
    return re.sub(r"\n(?=[a-d],)", f"\n{number}_", TOY_CSV)


def test_a_shard_is_not_taken_for_the_output_whose_name_was_forgotten(write):
    first, *others = (write(shard(number), f"s{number}.csv") for number in (1, 2, 10))
    assert "looks like one of the inputs" in refused("build", "-o", first, *others, exit_code=2)
    assert first.read_text("utf-8") == shard(1)
    first.unlink()
    for _ in range(2):  # an earlier output may be replaced
        run("build", "-o", first, *others)
    assert first.read_text("utf-8").startswith("Source,")


def test_a_group_for_each_document_is_refused_before_the_rest_is_read(write, tmp_path):
    rows = "".join(f"d{number},0.2,0.3,0.5\n" for number in range(200_000))
    source = write(f"name,t0,t1,t2\n{rows}last,0.2,oops,0.5\n")
    with block_size(100_000, 100_000):
        message = refused(
            "build", source, "--split-by=name", "-o", tmp_path / "a.html", exit_code=2
        )
    assert "a group of each document" in message


def test_unwritable_output_costs_no_other(write, tmp_path):
    first = write("precious", "first.csv")
    assert "does not exist" in refused("build", MODEL, "-o", first, "-o", tmp_path / "no" / "x.csv")
    assert "folder" in refused("build", MODEL, "-o", tmp_path)
    assert first.read_text(encoding="utf-8") == "precious"


@posix
def test_failed_write_leaves_everything_as_it_was(write, tmp_path):
    import resource

    small, large = write("one", "small.csv"), write("two", "large.graphml")
    result = process(
        "build",
        MODEL,
        "--top",
        9,
        "-o",
        small,
        "-o",
        large,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
    )
    assert (
        result.returncode == 1
        and "Cannot write" in result.stderr
        and "Traceback" not in result.stderr
    )
    assert {path.read_text(encoding="utf-8") for path in tmp_path.iterdir()} == {"one", "two"}


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("the command never got that far")


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("stage", ["reading", "writing"])
def test_a_signal_leaves_no_partial_or_temporary_file(name, stage, write, tmp_path):
    output = write("precious", "out.graphml")
    if stage == "reading":  # standard input stays open, and is being spooled
        arguments = ["-", "--bootstrap", "5"]
    else:
        arguments = [
            MODEL,
            "--nodes",
            "documents",
            "--top",
            "150",
            "--no-positions",
            "--communities",
            "none",
        ]
    child = subprocess.Popen(
        [*COMMAND, "build", *arguments, "-o", output],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with child:
        wait_for(
            lambda: list(tmp_path.glob("browsegraph-*/input" if stage == "reading" else ".*.tmp"))
        )
        child.send_signal(getattr(signal, name))
        assert child.wait(60) == 128 + getattr(signal, name)
        assert b"Traceback" not in child.stderr.read()
    assert list(tmp_path.iterdir()) == [output] and output.read_text(encoding="utf-8") == "precious"


def test_a_signal_that_lands_in_a_finalizer_still_stops_the_command(write, tmp_path):
    script = """
import signal, time, weakref
from browsegraph import cli
from browsegraph.write import graphs

def write_graphml(network, stream, show_progress):
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    for _ in range(2000):
        time.sleep(0.01)

graphs.write_graphml = write_graphml
cli.main()
"""
    output = write("precious", "out.graphml")
    command = [COMMAND[0], "-c", script, "build", MODEL, "-o", output]
    child = subprocess.run(command, capture_output=True)
    assert (child.returncode, child.stderr) == (128 + signal.SIGTERM, b"")
    assert list(tmp_path.iterdir()) == [output] and output.read_text(encoding="utf-8") == "precious"


@posix
def test_dev_stdout_and_named_pipes(write, tmp_path):
    path = write(TOY_CSV)
    expected = run("build", path).stdout
    assert process("build", path, "-o", "/dev/stdout", text=True).stdout == expected
    source, sink = tmp_path / "source", tmp_path / "sink"
    os.mkfifo(source)
    os.mkfifo(sink)
    with subprocess.Popen([*COMMAND, "build", source, "-o", sink, "-q"]):
        source.write_text(TOY_CSV)
        assert sink.read_text(encoding="utf-8") == expected
    assert sink.is_fifo()


@posix
def test_replacing_a_file_keeps_its_link_and_mode(write, tmp_path):
    target, link = write("old", "target.csv"), tmp_path / "link.csv"
    target.chmod(0o600)
    link.symlink_to(target)
    run("build", MODEL, "-o", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert target.read_text(encoding="utf-8").startswith("Source")


def test_a_pattern_that_the_shell_left_alone_is_expanded(write, tmp_path):
    shards = [write(shard(i), f"shard{i}.csv") for i in range(2)]
    assert run("build", tmp_path / "shard*.csv").stderr == run("build", *shards).stderr


def test_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr("browsegraph.core.workers.PATIENCE", 0)
    browsegraph.build(MODEL, progress=True)
    assert "Reading" in capsys.readouterr().err
    assert "Reading" not in run("build", MODEL).stderr  # not a terminal


@posix
@pytest.mark.parametrize(("program", "name"), [("gephi", "a; b.graphml"), ("xdg-open", "-x.html")])
def test_open(program, name, write, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("BROWSEGRAPH_GEPHI", raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("browsegraph.cli.opening._usual_places", list)
    arguments = ["build", write(TOY_CSV), "-o", tmp_path / name, "--open"]
    assert "Wrote" in refused(*arguments)
    write('#!/bin/sh\necho "$1" > "$0.got"\n', program).chmod(0o755)
    run(*arguments)
    got = tmp_path / f"{program}.got"
    wait_for(lambda: got.exists() and got.read_text(encoding="utf-8"))
    assert got.read_text(encoding="utf-8") == f"{tmp_path / name}\n"


@pytest.mark.parametrize(
    ("names", "opened"),
    [
        (["x.graphml", "y.graphml"], ["x.graphml", "y.graphml"]),
        (["-", "x.csv"], ["x.csv"]),
        (["x.json", "{group}.gexf"], ["a.gexf"]),
    ],
)
def test_open_takes_each_file_that_was_named_once(names, opened, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = []
    monkeypatch.setattr("browsegraph.cli.build.open_output", lambda file: seen.append(file.name))
    split = ["--split-by", "doc"] if "{group}.gexf" in names else []
    names = [name.replace("x.json", "x{group}.json") for name in names]
    run("build", write(TOY_CSV), *split, *(f"-o{name}" for name in names), "--open")
    assert seen == opened


def in_python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )


def test_the_plain_command_loads_no_heavy_library():
    code = (
        "import sys, atexit; from browsegraph.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    loaded = set(
        in_python(code, "build", MODEL, "--keys", KEYS, "--metadata", METADATA).stderr.split()
    )
    assert "numpy" in loaded and not loaded & {"pandas", "networkx", "scipy", "matplotlib", "tqdm"}
    assert not loaded & {"lxml", "docx", "chardet", "distributed"}
    unused = "cli.answers recommender map.layout write.page write.figure write.report write.graphs"
    for name in unused.split():
        assert find_spec(f"browsegraph.{name}") and f"browsegraph.{name}" not in loaded


def test_without_extras_the_main_job_runs_and_each_says_what_to_install(write, tmp_path):
    code = """
import json, sys
sys.modules.update(matplotlib=None, python_calamine=None, distributed=None, docx=None)
from click.testing import CliRunner
from browsegraph.cli import cli
results = (CliRunner().invoke(cli, ["build", *own]) for own in json.loads(sys.argv[1]))
print(json.dumps([(own.exit_code, own.stderr) for own in results]))"""
    main = [MODEL, "--backbone", "-o", tmp_path / "a.graphml", "-o", tmp_path / "a.html"]
    extras = {
        "plot": [MODEL, "-o", tmp_path / "a.svg"],
        "word": [MODEL, "-o", tmp_path / "a.docx"],
        "excel": [write(b"\xd0\xcf\x11\xe0", "old.xls")],
        "cluster": [MODEL, "--scheduler", "127.0.0.1:1"],
    }
    printed = in_python(code, json.dumps([main, *extras.values()], default=str)).stdout
    (status, _), *others = json.loads(printed)
    assert status == 0
    for extra, (status, message) in zip(extras, others, strict=True):
        assert status == 1 and f'pip install ".[{extra}]"' in message


def test_version_help_and_completion():
    assert process("--version", text=True).stdout == f"browsegraph {browsegraph.__version__}\n"
    for name in cli.commands:
        assert f"  browsegraph {name} " in run(name, "--help").stdout
    assert all(f"{measure}: " in run("build", "--help").stdout for measure in MEASURES)
    asked = {
        "_BROWSEGRAPH_COMPLETE": "bash_complete",
        "COMP_WORDS": "browsegraph build --measure ta",
        "COMP_CWORD": "3",
    }
    assert process(env=os.environ | asked, text=True).stdout == "plain,tanimoto\n"


@pytest.mark.parametrize("name", cli.commands)
def test_short_help_fits_one_screen_and_long_help_has_every_option(name):
    short, long = (run(name, flag).stdout for flag in ("-h", "--help"))
    assert len(short.splitlines()) <= 24 and "--labels" in short
    assert "--scheduler" not in short and "--help lists them all" in short
    assert all(p.opts[-1] in long for p in cli.commands[name].params if p.opts[0][0] == "-")


def test_inspect(write):
    path = write(
        "Shares;;;;\nname;year;t0;t1;t2\né;1990;0,5;0,5;0\nb;1991;0,1;0;0,4\nc;1991;0;0;0\n".encode(
            "cp1252"
        )
    )
    facts = json.loads(run("inspect", path, "--format", "json").stdout)
    expected = {
        "layout": "wide",
        "encoding": "windows-1252",
        "delimiter": ";",
        "decimal": ",",
        "skip_rows": 1,
        "documents": 3,
        "empty_documents": 1,
        "topics": 3,
        "id_column": "name",
        "metadata_columns": ["year"],
        "topic_columns": ["t0", "t1", "t2"],
        "row_sum_min": 0.5,
        "row_sum_max": 1,
    }
    assert {name: facts[name] for name in expected} == expected
    assert [(row["topic"], round(row["prevalence"], 9)) for row in facts["by_prevalence"]] == [
        ("t2", 0.4),
        ("t0", 0.35),
        ("t1", 0.25),
    ]
    assert "--topic-columns t0:t2" in run("inspect", path).stdout
    assert (
        rows_of(run("inspect", MODEL, "--keys", KEYS, "--format", "csv").stdout)[0]["topic"] == "12"
    )

"""Streams, folders and files that fail, and what Windows does differently."""

import errno
import gzip
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, TOY_CSV, assert_toy, block_size, process, random_theta, refused, run

from browsegraph.cli.opening import _usual_places

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and descriptors")
has_full_device = pytest.mark.skipif(
    os.name != "posix" or not Path("/dev/full").exists(), reason="needs /dev/full"
)
# One of each way in which something reaches standard output.
PRINTING = [
    "--version",
    "build --help",
    "explain -h",
    "build {}",
    "inspect {}",
    "explain {} t0 --format json",
    "recommend {} --all-users --format text",
]


def printing_to(stdout, line, path="", **settings):
    arguments = [part.format(path) for part in line.split()]
    result = process(
        *arguments, stdout=stdout, stderr=subprocess.PIPE, capture_output=False, **settings
    )
    return result.returncode, result.stderr.decode().splitlines()


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@has_full_device
@pytest.mark.parametrize("line", PRINTING)
def test_full_or_closed_standard_output_is_one_line(line, write):
    path, start = write(TOY_CSV), "Error: Cannot write to standard output: "
    with Path("/dev/full").open("wb") as full:
        assert printing_to(full, line, path) == (1, [f"{start}{os.strerror(errno.ENOSPC)}."])
    if line in ("--version", "build {}"):  # as text and as bytes; from there on, it is as above
        closed = printing_to(None, line, path, preexec_fn=lambda: os.close(1))
        assert closed == (1, [f"{start}it is closed."])


@pytest.mark.parametrize("line", ["--help", "build {}", "inspect {}"])
def test_closed_pipe_is_quiet(line, closed_pipe, write):
    assert printing_to(closed_pipe, line, write(TOY_CSV)) == (0, [])


@posix
def test_a_stream_that_is_not_needed_may_be_closed(tmp_path):
    result = process(
        "build", MODEL, "-o", tmp_path / "x.csv", preexec_fn=lambda: os.closerange(0, 3)
    )
    assert result.returncode == 0
    assert (tmp_path / "x.csv").read_text("utf-8") == run("build", MODEL).stdout


@has_full_device
def test_full_standard_output_leaves_the_files_as_they_were(write, tmp_path):
    model, old = write(TOY_CSV), write("precious", "x.graphml")
    with Path("/dev/full").open("wb") as full:
        assert printing_to(full, "build {} -o x.graphml -o -", model, cwd=tmp_path)[0] == 1
    assert old.read_text("utf-8") == "precious" and set(tmp_path.iterdir()) == {model, old}


def test_a_reader_that_leaves_early_costs_no_file(closed_pipe, write, tmp_path):
    line = "build {} -o - -o x.graphml"
    assert printing_to(closed_pipe, line, write(TOY_CSV), cwd=tmp_path) == (0, [])
    assert (tmp_path / "x.graphml").read_text("utf-8").rstrip().endswith("</graphml>")


def test_piped_text_is_utf8_whatever_the_code_page(write):
    path, western = write(TOY_CSV.replace("t0", "中é")), os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "中é".encode() in process("inspect", path, env=western).stdout
    assert "中é".encode() in process("explain", path, "nothing", env=western).stderr


@posix
@pytest.mark.parametrize("module", ["numpy", "scipy"])  # at the start, and on first use
def test_ctrl_c_while_a_library_loads(module, write):
    code = f"""
import signal, sys
class Interrupted:
    def find_spec(self, name, *rest):
        if name == "{module}":
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException:
                raise ImportError("as compiled modules do")
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupted())
from browsegraph.cli import main
main()"""
    sparse = write("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 1\n", "m.mtx")
    result = subprocess.run([sys.executable, "-c", code, "build", sparse], capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs a folder to be denied")
def test_a_read_only_folder_or_file_is_named_as_the_cause(write, tmp_path):
    old = write("precious", "x.csv")
    tmp_path.chmod(0o555)
    messages = [refused("build", MODEL, "-o", path) for path in (old, tmp_path / "new.csv")]
    tmp_path.chmod(0o755)
    assert all("folder is read-only" in message for message in messages)
    old.chmod(0o444)
    assert "file is read-only" in refused("build", MODEL, "-o", old)


@pytest.mark.parametrize("held", ["a.csv", "c.json", "d.gexf"])
def test_an_output_held_open_keeps_all_the_others_out(held, write, tmp_path, monkeypatch):
    model, replace = write(TOY_CSV), Path.replace
    old = [write("precious", name) for name in ("a.csv", "c.json", "d.gexf")]

    def as_on_windows(source, target):
        if held in (source.name, target.name):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", as_on_windows)
    outputs = [f"-o{path}" for path in sorted([*old, tmp_path / "b.graphml"])]
    with (tmp_path / held).open("rb"):
        message = refused("build", model, *outputs)
    assert held in message and "open in another program" in message
    assert set(tmp_path.iterdir()) == {model, *old}
    assert {path.read_text("utf-8") for path in old} == {"precious"}
    monkeypatch.undo()
    run("build", model, *outputs)
    assert set(tmp_path.iterdir()) == {model, *old, tmp_path / "b.graphml"}
    assert "precious" not in {path.read_text("utf-8") for path in old}


def test_the_newest_gephi_comes_first(tmp_path, monkeypatch):
    names = ["0.10.1/bin/gephi64", "0.10.1/bin/gephi", "0.9.7/bin/gephi64", "0.9.2/bin/gephi"]
    programs = [tmp_path / f"Gephi-{name}.exe" for name in names]
    for program in programs:
        program.parent.mkdir(parents=True, exist_ok=True)
        program.touch()
    monkeypatch.setenv("ProgramFiles", str(tmp_path))
    assert [path for path in _usual_places() if tmp_path in path.parents] == programs


@pytest.mark.parametrize(
    "pattern", ["s?.csv", "s[12].csv", "s[!3].c*", "old [[]1]/s?.csv", "old [1]/s?.csv"]
)
def test_every_kind_of_pattern_that_the_shell_left_alone(pattern, write, tmp_path):
    header, *rows = TOY_CSV.splitlines(keepends=True)
    (tmp_path / "old [1]").mkdir()
    for folder in (".", "old [1]"):
        write("".join([header, *rows[:2]]), f"{folder}/s1.csv")
        write("".join([header, *rows[2:]]), f"{folder}/s2.csv")
    assert_toy(tmp_path / pattern)


def test_a_file_whose_name_looks_like_a_pattern(write):
    write("not this one", "s1.csv")
    assert_toy(write(TOY_CSV, "s[1].csv"))


@pytest.fixture
def held_when_deleted(monkeypatch):
    """For each temporary folder that is deleted, its files that were still open or mapped."""
    psutil = pytest.importorskip("psutil")
    held, cleanup = [], tempfile.TemporaryDirectory.cleanup

    def checked_cleanup(folder):
        this = psutil.Process()
        files = [*this.open_files(), *getattr(this, "memory_maps", list)()]
        held.append([file.path for file in files if Path(folder.name).name in file.path])
        cleanup(folder)

    monkeypatch.setattr(tempfile.TemporaryDirectory, "cleanup", checked_cleanup)
    monkeypatch.setattr("browsegraph.read.arrays.MAPPED_FROM_BYTES", 0)
    return held


def as_npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


SHARES = random_theta(3000, 3)
SPOILT = np.where(np.arange(3000)[:, None] == 1500, [0.5, -1, 0.5], SHARES)
PIPED = {
    "text": lambda values: pd.DataFrame(values).add_prefix("t").to_csv().encode(),
    "gzip": lambda values: gzip.compress(PIPED["text"](values)),
    "long": lambda values: (
        pd.DataFrame(values).stack().rename_axis(["doc", "topic"]).rename("gamma").to_csv()
    ),
    "parquet": lambda values: pd.DataFrame(values).add_prefix("t").to_parquet(),
    "npy": as_npy,
}


@pytest.mark.parametrize("is_sound", [True, False])
@pytest.mark.parametrize("kind", PIPED)
def test_the_copy_of_piped_input_is_closed_before_it_is_deleted(kind, is_sound, held_when_deleted):
    piped = PIPED[kind](SHARES if is_sound else SPOILT)
    with block_size(5000, 300):
        run("build", "-", "--bootstrap", 2, input=piped, exit_code=int(not is_sound))
    assert held_when_deleted and not any(held_when_deleted)

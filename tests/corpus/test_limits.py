"""Past each default limit, the refusal comes before the allocation and names the way out."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.sparse
from helpers import MODEL, process, random_theta, refused, run

from browsegraph.core.limits import LIMITS

CAP = 900_000_000


def npy(values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()


def npz(size):
    buffer = io.BytesIO()
    scipy.sparse.save_npz(
        buffer, scipy.sparse.eye(size, format="csr") + scipy.sparse.eye(size, k=1)
    )
    return buffer.getvalue()


def grouped(documents, topics):
    header = "doc," + ",".join(f"t{k}" for k in range(topics)) + "\n"
    return (
        header + "".join(f"d{i}," + "1,2," * (topics // 2 - 1) + "3,4\n" for i in range(documents))
    ).encode()


def endless(start=b""):
    return gzip.compress(start) + gzip.compress(b"0.5," * 5_000_000) * 200  # 4 GB unpacked


def zipped(name, start, megabytes, others=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for other in others:
            archive.writestr(other, "")
        with archive.open(name, "w") as file:
            file.writelines([start, *[b"0," * 500_000] * megabytes])
    return buffer.getvalue()


def npy_header(*shape):
    buffer = io.BytesIO()
    header = {"shape": shape, "descr": "<f8", "fortran_order": False}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


def stray_cell():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["AO1048576"] = "x"
    book.save(buffer)
    return buffer.getvalue()


MARKET = b"%%MatrixMarket matrix coordinate real general\n"
CASES = [
    ("line-bytes", lambda: zipped("a.csv", b"", 60), "", "line ends"),
    ("columns", lambda: npy(np.ones((2, 10_000_000), np.int8)), "", "--transpose"),
    ("empty-columns", lambda: MARKET + b"3 4000000 2\n1 1 1\n1 2 1\n", "--top 1", "unused"),
    ("unpacked-bytes", lambda: endless(b"PAR1\x15"), "", "unpacked file"),
    (
        "unpacked-bytes",
        lambda: zipped("xl/sharedStrings.xml", b"", 3, ["xl/workbook.xml"]),
        "--limit unpacked-bytes=2000000",
        "as CSV",
    ),
    ("json-bytes", lambda: endless(b'{"i":['), "", "as CSV"),
    ("json-bytes", lambda: zipped("dt.json", b'{"i":[', 55), "", "as CSV"),
    ("sheet-cells", stray_cell, "", "row 1,048,576 and column 41"),
    ("held-values", lambda: zipped("a.npy", npy_header(10**7, 100), 1), "", "numpy.save"),
    ("held-values", lambda: endless(MARKET + b"900000 1000 900000000\n"), "", "Parquet"),
    ("line-bytes", endless, "", "line ends"),
    ("line-bytes", lambda: endless(b"0.25,0.75\n" * 50_000), "", "line 50001"),
    ("columns", lambda: (b"0.5," * 600_000 + b"\n") * 3, "", "long file"),
    ("dense-nodes", lambda: npy(np.ones((3, 40_000))), "", "--transpose"),
    (
        "dense-nodes",
        lambda: npy(random_theta(40_000, 3)),
        "--nodes documents --format matrix",
        "--top",
    ),
    ("held-values", lambda: npz(30_000), "--measure spearman --top 2", "cosine"),
    ("group-values", lambda: grouped(400, 1000), "--split-by doc", "groups"),
    ("resample-values", lambda: grouped(10, 1000), "--bootstrap 1000", "--bootstrap"),
    ("edges", lambda: npy(random_theta(40_000, 3)), "--nodes documents", "--top"),
    (
        "file-edges",
        lambda: npy(random_theta(6000, 3)),
        "--nodes documents --format json",
        ".gexf",
    ),
    (
        "report-edges",
        lambda: npy(random_theta(100, 60)),
        "--min-weight 0 --format md",
        "--backbone",
    ),
    (
        "picture-edges",
        lambda: npy(random_theta(6000, 3)),
        "--nodes documents --min-weight 0 --format html",
        "--backbone",
    ),
]


def test_every_limit_is_tried():
    assert {case[0] for case in CASES} == set(LIMITS)


# A line of arguments in, and a line with the outcome out. A fork spares each case the imports.
CAPPED = f"""
import json, os, resource, signal, sys
from click.testing import CliRunner
from browsegraph.cli import cli

cli.commands["build"]
for line in sys.stdin:
    if not os.fork():
        resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
        signal.alarm(30)
        result = CliRunner().invoke(cli, json.loads(line))
        print(json.dumps([result.exit_code, result.stdout, result.stderr]), end="", flush=True)
        os._exit(0)
    os.wait()
    print(flush=True)
"""


@pytest.fixture(scope="module")
def capped():
    with subprocess.Popen(
        [sys.executable, "-c", CAPPED],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as server:

        def capped(*arguments):
            print(json.dumps(list(map(str, arguments))), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline().strip() or '[-1, "", "It was killed."]')

        yield capped


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
@pytest.mark.parametrize(("limit", "content", "flags", "way_out"), CASES)
def test_refused_under_a_memory_cap(limit, content, flags, way_out, write, capped):
    status, printed, message = capped("build", write(content()), "--jobs", 2, *flags.split())
    assert (status, printed) == (1, "")
    assert f"--limit {limit}=N" in message and way_out in message


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on the size of files")
def test_a_full_temporary_folder_is_named_as_the_cause():
    import resource

    result = process(
        *["build", "-", "--bootstrap", 5],
        input=MODEL.read_bytes(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert result.returncode == 1 and b"temporary folder" in result.stderr


def test_the_flag_moves_a_limit():
    assert "limit of 39" in refused("build", MODEL, "--limit", "dense-nodes=39")
    assert run("build", MODEL, "--limit", "dense-nodes=40").stdout

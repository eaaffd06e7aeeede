"""A real Dask cluster, with worker processes on loopback."""

import os
import signal
import socket
import time
from pathlib import Path

import dask
import distributed
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import EXAMPLES, METADATA, MODEL, edges_of, refused, rows_of, run

import browsegraph.core.cluster

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


def shards(source, folder, count=8):
    lines = [
        line
        for line in source.read_text(encoding="utf-8").splitlines(keepends=True)
        if line[0] != "#"
    ]
    paths = [folder / f"shard{i}.txt" for i in range(count)]
    for i, path in enumerate(paths):
        path.write_text("".join(lines[i::count]))
    return paths


def assert_same_bytes(client, *arguments):
    assert run(*arguments, "--scheduler", client.scheduler.address).stdout == run(*arguments).stdout


def test_text_shards(client, tmp_path):
    paths = shards(EXAMPLES / "doc-topics-sparse.txt", tmp_path)
    assert_same_bytes(client, "build", *paths, "--measure", "pearson")
    assert_same_bytes(
        client,
        "build",
        *paths,
        "--metadata",
        METADATA,
        "--split-by",
        "party",
        "--bootstrap",
        3,
        "--top",
        2,
    )
    assert_same_bytes(
        client, "build", *paths, "--metadata", METADATA, "--within", "party", "--format", "json"
    )
    remote = run("build", *paths, "--significance", "--scheduler", client.scheduler.address)
    whole = edges_of(EXAMPLES / "doc-topics-sparse.txt")
    assert [float(row["q"]) for row in rows_of(remote.stdout)] == pytest.approx(list(whole.q))
    assert "1,998 documents seem to come from 232 sources" in remote.stderr
    assert_same_bytes(client, "explain", *paths, "8", "38")


def test_parquet_shards(client, tmp_path):
    frame = pd.read_csv(EXAMPLES / "doctopics.csv")
    for i in range(3):
        frame[i::3].to_parquet(tmp_path / f"shard{i}.parquet", index=False)
    assert_same_bytes(client, "build", tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_killed_midway(client, tmp_path):
    marker = tmp_path / "killed"

    def die_once_at_the_fourth_shard():
        from browsegraph.corpus import corpus

        scan_shard = corpus.scan_shard

        def dying(job, shard, *rest):
            if shard.name.endswith("shard3.txt") and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return scan_shard(job, shard, *rest)

        corpus.scan_shard = dying

    client.run(die_once_at_the_fourth_shard)
    assert_same_bytes(client, "build", *shards(MODEL, tmp_path))
    assert marker.exists()
    client.wait_for_workers(2)


def test_a_bad_cell_is_placed_in_its_shard(client, tmp_path):
    paths = shards(MODEL, tmp_path, 2)
    paths[1].write_text(paths[1].read_text(encoding="utf-8") + "short\trow\n")
    assert "shard1.txt, line 1000" in refused(
        "build", *paths, "--scheduler", client.scheduler.address
    )


@pytest.mark.skipif(
    not Path("/proc/self/fd").exists(), reason="needs a path that only this process has"
)
def test_a_file_that_workers_cannot_see(client):
    with MODEL.open() as file:
        own = os.dup2(file.fileno(), 900)
        message = refused("build", f"/proc/self/fd/{own}", "--scheduler", client.scheduler.address)
        os.close(own)
    assert "cannot see" in message


def test_what_needs_the_whole_matrix_is_refused(client):
    for flags in (["--measure", "spearman"], ["--transpose"]):
        assert "--scheduler" in refused(
            "build", MODEL, *flags, "--scheduler", client.scheduler.address, exit_code=2
        )


def test_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("browsegraph.core.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so nothing else can be listening there
        assert "No Dask scheduler" in refused(
            "build", MODEL, "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}"
        )


@pytest.mark.parametrize("scheme", ["", "tcp://", "http://"])
def test_the_port_of_the_dashboard(scheme, client, monkeypatch):
    monkeypatch.setattr("browsegraph.core.cluster.CONNECT_SECONDS", 0.5)
    address = f"{scheme}127.0.0.1:{client.cluster.scheduler.http_server.port}"
    assert "not the dashboard's" in refused("build", MODEL, "--scheduler", address)


def test_the_address_of_a_worker(client):
    worker, about = next(iter(client.scheduler_info()["workers"].items()))
    message = refused("build", MODEL, "--scheduler", worker)
    assert message.endswith(
        f"worker, not the scheduler. Give --scheduler {client.scheduler.address}"
    )
    assert "not the scheduler" in refused("build", MODEL, "--scheduler", about["nanny"])


def test_tls_with_no_certificates(client):
    address = client.scheduler.address.replace("tcp://", "tls://")
    assert "distributed.comm.tls" in refused("build", MODEL, "--scheduler", address)


def test_certificates_that_are_not_there(client):
    address = client.scheduler.address.replace("tcp://", "tls://")
    files = {"distributed.comm.tls.ca-file": "no.pem", "distributed.comm.tls.client.cert": "no.pem"}
    with dask.config.set(files):
        assert "certificates" in refused("build", MODEL, "--scheduler", address)


@pytest.fixture
def lone_worker(monkeypatch):
    """A cluster in this process, whose one worker nothing restarts."""
    monkeypatch.setattr("browsegraph.core.cluster.POLL_SECONDS", 0.05)
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **LOOPBACK
    ) as cluster:
        yield cluster


def lose_every_worker(cluster, monkeypatch):
    """Just after the workers have been checked, so that the work is accepted and never done."""
    check = browsegraph.core.cluster._check_workers

    def check_and_lose(client, *rest):
        check(client, *rest)
        cluster.scale(0)
        while client.nthreads():
            time.sleep(0.01)

    monkeypatch.setattr("browsegraph.core.cluster._check_workers", check_and_lose)


def test_every_worker_lost(lone_worker, monkeypatch):
    lose_every_worker(lone_worker, monkeypatch)
    monkeypatch.setattr("browsegraph.core.cluster.RETURN_SECONDS", 0.3)
    message = refused("build", MODEL, "--scheduler", lone_worker.scheduler_address)
    assert "Waiting 0.3 seconds" in message and "none came back in 0.3 seconds" in message


def test_a_worker_that_comes_back_finishes_the_job(lone_worker, monkeypatch):
    lose_every_worker(lone_worker, monkeypatch)
    monkeypatch.setattr("browsegraph.core.cluster.notice", lambda _: lone_worker.scale(1))
    remote = run("build", MODEL, "--scheduler", lone_worker.scheduler_address)
    assert remote.stdout == run("build", MODEL).stdout


def test_a_scheduler_of_another_version(lone_worker, monkeypatch):
    def identity(**arguments):  # as 2024.8 answers a later client
        raise TypeError("unexpected keyword argument")

    handlers = lone_worker.scheduler.handlers
    monkeypatch.setitem(handlers, "identity", identity)
    monkeypatch.setitem(handlers, "versions", lambda: {"packages": {"distributed": "2023.1.0"}})
    message = refused("build", MODEL, "--scheduler", lone_worker.scheduler_address)
    assert f"distributed 2023.1.0, and this computer has {distributed.__version__}." in message

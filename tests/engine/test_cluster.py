"""The same passes on a real cluster of two worker processes, on loopback."""

import os
from contextlib import contextmanager

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster
from support import assert_same, design, refusal

import reportgen
from reportgen import progress
from reportgen.engine.rows import dask_runner as cluster_module

FORMULA, OPTIONS = "y ~ a + b + center(c) * g", {"by": "site"}


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(
        **options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, silence_logs=50
    ) as running:
        yield running


def same(found, expected):
    assert_same(found, expected)
    assert found.record.provenance.data_hash == expected.record.provenance.data_hash


def test_a_scheduler_runs_a_folder_of_parquet(cluster, tmp_path, in_small_pieces):
    data = design(400)
    for k in range(4):
        data[100 * k : 100 * k + 100].to_parquet(tmp_path / f"part-{k}.parquet")
    expected = reportgen.audit(data, FORMULA, **OPTIONS)
    in_small_pieces()
    before = cluster.scheduler.n_tasks
    same(reportgen.audit(tmp_path, FORMULA, scheduler=cluster.scheduler_address, **OPTIONS), expected)
    assert cluster.scheduler.n_tasks > before + 20


def test_a_dask_frame_survives_the_loss_of_a_worker(cluster):
    data, stopped = design(400).sort_values("g", ignore_index=True), []

    @contextmanager
    def stop_a_worker_midway(label, total):
        def advance(amount):
            if label == "Fitting" and not stopped:
                stopped.append(next(iter(client.run(os.getpid).values())))
                os.kill(stopped[0], 9)

        yield advance

    with Client(cluster) as client, progress.shown_by(stop_a_worker_midway):
        found = reportgen.audit(dd.from_pandas(data, npartitions=12), FORMULA, **OPTIONS)
    assert stopped
    same(found, reportgen.audit(data, FORMULA, **OPTIONS))


def test_bad_rows_on_a_worker_are_named(cluster):
    assert "row 1," in refusal(design().assign(a=-1.0), "y ~ log(a)", scheduler=cluster.scheduler_address)


def test_a_dask_frame_needs_no_cluster():
    data = design(200)
    found = reportgen.audit(dd.from_pandas(data, npartitions=3), "event ~ a + g", family="binomial")
    same(found, reportgen.audit(data, "event ~ a + g", family="binomial"))


def test_an_address_that_does_not_answer(monkeypatch):
    import socket

    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "No Dask scheduler" in refusal(
            design(), "y ~ a", scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        )

"""Refits on a real two-worker Dask cluster, on loopback."""

import json
import os

import joblib
import pytest
from cases import sprinkler_data

import dagwright as dw
from dagwright.cli import main

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_threads_and_a_cluster_that_loses_a_worker_agree(client, tmp_path):
    data, home = sprinkler_data()[:150], os.getpid()

    def fatal_once(rows):
        if os.getpid() != home:
            with (tmp_path / "calls").open("a") as calls:
                calls.write(".")
            if (tmp_path / "calls").stat().st_size >= 10:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
        return dw.pc(rows)

    one, two = (dw.bootstrap(dw.pc, data, 40, n_jobs=n_jobs) for n_jobs in (1, 2))
    with joblib.parallel_config(backend="dask"):
        remote = dw.bootstrap(fatal_once, data, 40)
    assert (tmp_path / "killed").exists()
    assert one.metadata == two.metadata == remote.metadata
    assert one.structure == two.structure == remote.structure


def test_the_command_line_uses_a_scheduler(client, tmp_path, capsys):
    sprinkler_data().to_csv(tmp_path / "data.csv", index=False)
    command = ["run", "pc", str(tmp_path / "data.csv"), "--bootstrap", "10", "--json"]
    main(command)
    local = json.loads(capsys.readouterr().out)
    client.wait_for_workers(2)  # with one thread in all, joblib would stay at home
    tasks = client.cluster.scheduler.n_tasks
    main([*command, "--scheduler", client.scheduler.address])
    assert json.loads(capsys.readouterr().out) == local
    assert client.cluster.scheduler.n_tasks > tasks

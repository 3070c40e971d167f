"""`--ray`, on a real local cluster whose workers get killed."""

import json
import os
import socket
import threading

import pytest

from autoseq._tables.writing import write_table
from autoseq._workflows import bulk
from tiny import LABELS, TEXTS, records

pytestmark = pytest.mark.xdist_group("ray")  # one cluster serves both


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it to the loopback interface
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 2, "object_store_memory": 10**8, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        yield cluster.address
        cluster.shutdown()


def kill_a_worker(task, killed, finished):
    """Kills the first of our own descendants that shows `task` in its title."""
    import psutil

    while not killed and not finished.wait(0.02):
        for process in psutil.Process().children(recursive=True):
            try:
                if task in " ".join(process.cmdline()):
                    os.kill(process.pid, 9)
                    return killed.append(process.pid)
            except psutil.Error:
                continue
    return None


@pytest.mark.filterwarnings("ignore:.*that the test rows have too")
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_grid_equals_a_serial_one_although_a_worker_is_killed(cli, address, checkpoint, tmp_path):
    for name in ("train", "test"):
        rows = zip(TEXTS, LABELS, strict=True)
        write_table(tmp_path / f"toy/{name}.jsonl", ["text", "label"], rows)

    def bench(name, *flags):
        grid = ["--task", "toy:4", "--method", "autoseq:fast", "--model", checkpoint, "--steps", 3]
        assert cli("bench", tmp_path, *grid, "--results", tmp_path / name, *flags)[0] == 0
        found = {
            f.name: json.loads(f.read_bytes())["measured"] for f in (tmp_path / name).iterdir()
        }
        return {f: {k: v for k, v in r.items() if "second" not in k} for f, r in found.items()}

    killed, finished = [], threading.Event()
    threading.Thread(target=kill_a_worker, args=("_run_remotely", killed, finished)).start()
    try:
        spread = bench("spread", "--ray", address)
    finally:
        finished.set()
    assert len(killed) == 1
    assert len(spread) == 2
    assert spread == bench("serial")


@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
@pytest.mark.filterwarnings("ignore:Shortened 1 row", "ignore:No answer for")
def test_predict_gives_the_same_rows_in_the_same_order(cli, address, saved, table, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_ROWS", 2)
    data = table("t.csv", id=range(18), text=[*TEXTS[:5], "", "bad " * 4100, *TEXTS[5:]])
    code, _, err = cli("predict", saved, data, "--ray", address, "-o", data.with_name("p.csv"))
    assert code == 0, err
    assert "Shortened 1 row" in err
    assert records(data.with_name("p.csv").read_text()) == records(cli("predict", saved, data)[1])


def test_an_address_with_no_cluster_is_refused(cli, saved, train):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code, _, err = cli("predict", saved, train, "--ray", f"127.0.0.1:{closed.getsockname()[1]}")
    assert "Cannot reach a Ray cluster" in err
    assert code == 2

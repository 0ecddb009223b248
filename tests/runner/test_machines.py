"""Quotas, network file systems, adaptive clusters, and refusals that do no harm."""

import errno
import os
import pickle
import stat
from types import SimpleNamespace

import pytest
from support import snapshot

import polebench
from polebench.api.arguments import worker_count
from polebench.runner.workers.cluster import run_on_cluster

SMALL = ["--steps", 2, "--trials", 1, "--parameters", 200, "--methods", "mlp", "--out", "new/run"]
RUN = ["run", "dose", "--samples", 120, *SMALL]

TASK = """
import polebench

class Line(polebench.Task):
    name = "line"

    def sample(self, count, rng):
        x = rng.random(count)
        return polebench.Dataset(x, x, x)

    def metrics(self, data, prediction):
        return {"steps": 1.0}
"""


def test_a_seed_that_is_refused_changes_nothing(cli, tmp_path):
    command = [*RUN, "--set", "claim.bucket=B1", "--seeds"]
    assert cli(*command, 10)[0] == 2
    assert not list(tmp_path.iterdir())
    assert cli(*command, 1)[0] == 0
    before = snapshot(tmp_path)
    status, _, errors = cli(*command, 10)
    assert (status, "wider bucket" in errors) == (2, True)
    assert snapshot(tmp_path) == before
    assert cli(*command, 1)[0] == 0


def test_a_metric_named_like_a_budget_is_refused_before_training(cli, in_process, tmp_path):
    (tmp_path / "line.py").write_text(TASK)
    status, _, errors = cli("run", "line.py:Line", "--samples", 50, *SMALL)
    assert (status, "the metric 'steps' is the protocol's" in errors) == (2, True)
    assert (in_process, (tmp_path / "new").exists()) == ([], False)


def test_large_batches_of_wide_networks_count_toward_the_memory_limit(tmp_path):
    study = {"samples": 100_000, "parameters": 5_000_000, "ground": {"batch_size": 65_536}}
    with pytest.raises(polebench.InputError, match=r"smaller ground\.batch_size"):
        polebench.run("dose", out=tmp_path, trials=8, dry_run=True, **study)


def test_the_default_workers_keep_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert worker_count(None, "cpu") == 1


@pytest.mark.skipif(os.name != "posix", reason="it needs fcntl")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_is_named_as_the_cause(cli, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    status, _, errors = cli(*RUN)
    assert (status, f"cannot be locked ({os.strerror(code)})" in errors) == (2, True)


@pytest.mark.parametrize(("code", "status"), [(errno.EINVAL, 0), (errno.EIO, 1)])
def test_a_file_system_that_cannot_sync_folders_is_no_obstacle(cli, monkeypatch, code, status):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", sync)
    assert cli(*RUN)[0] == status


class OneWorker:
    """Stands for a Dask client, and finishes each cell as soon as it is asked."""

    status = "running"

    def __init__(self):
        self.submitted = 0

    def nthreads(self):
        return {"worker": 1}

    def submit(self, *arguments, key):
        self.submitted += 1
        return Finished()


class Finished:
    def done(self):
        return True

    def result(self):
        return pickle.dumps(None)


@pytest.mark.parametrize(("room", "sent"), [(2**28, 20), (0, 3)])
def test_a_cluster_is_shown_more_cells_than_it_has_workers(monkeypatch, room, sent):
    monkeypatch.setattr("polebench.runner.workers.cluster._QUEUED_BYTES", room)
    client = OneWorker()
    next(run_on_cluster([SimpleNamespace()] * 20, pickle.dumps, client, None))
    assert client.submitted == sent


@pytest.mark.parametrize("noticed", [True, False])
def test_a_lost_scheduler_fails_no_cell(noticed):
    """Dask ends all futures once it notices the loss. Until then, its calls fail."""

    class Lost(OneWorker):
        def submit(self, *arguments, key):
            if noticed:
                self.status = "connecting"
            return super().submit(key=key)

        def nthreads(self):
            if self.submitted and not noticed:
                raise OSError("Connection reset by peer")
            return super().nthreads()

    with pytest.raises(ConnectionError, match="the Dask scheduler was lost"):
        next(run_on_cluster([SimpleNamespace()], pickle.dumps, Lost(), None))

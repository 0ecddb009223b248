"""Real worker processes, local and under Dask, and what happens when one is killed."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
from support import TINY, TINY_FLAGS, repeatable_rows, run_in_process, strict_json, write_net

import polebench
from polebench.runner.workers.local import LocalPool

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these tests send POSIX signals")

# While the file `hold` exists, a worker that trains this module says who it is, and waits.
PRELUDE = """
import ctypes, os, pathlib, time, traceback
from gain import GAIN

def pause():
    folder = pathlib.Path(os.environ.get("PAUSE_IN", "nowhere"))
    in_a_cell = any(frame.name == "_compute" for frame in traceback.extract_stack())
    if in_a_cell and (folder / "hold").exists():
        (folder / f"waiting-{os.getpid()}").touch()
        while (folder / "hold").exists():
            time.sleep(0.05)
            if (folder / "native").exists():
                (folder / "stuck").touch()
                ctypes.PyDLL(None).sleep(600)  # It keeps the GIL.
"""
BODY = "pause(); print('noise'); return GAIN * self.layers(x)"


def write_method(folder):
    folder.mkdir(exist_ok=True)
    (folder / "gain.py").write_text("GAIN = 2")
    return write_net(folder, BODY, PRELUDE)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        polebench.run(out=folder / "run", methods=["scm-full", write_method(folder)], **TINY)
    return repeatable_rows(folder / "run")


@pytest.fixture
def start(tmp_path):
    """Starts Python processes, and ends those that are left."""
    started = []
    (tmp_path / "hold").touch()

    def launch(*arguments, **options):
        env = os.environ | {"PAUSE_IN": str(tmp_path)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
        # A shell that starts the tests in the background makes all their children ignore Ctrl-C.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        started.append(subprocess.Popen([sys.executable, *arguments], env=env, **quiet | options))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def start_run(start, tmp_path, *flags):
    method = write_method(tmp_path / "code")
    command = ["run", "--out", "run", "--methods", "scm-full", "--method", method, *TINY_FLAGS]
    return start("-m", "polebench", *command, *flags, stderr=subprocess.PIPE, text=True)


def paused_worker(tmp_path):
    marker = eventually(lambda: next(tmp_path.glob("waiting-*"), None))
    return psutil.Process(int(marker.name.partition("-")[2]))


def gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.slow
def test_a_killed_worker_is_replaced(start, tmp_path, undisturbed):
    run = start_run(start, tmp_path, "--workers", "2")
    paused_worker(tmp_path).kill()
    (tmp_path / "hold").unlink()
    assert run.wait(180) == 0, run.stderr.read()
    assert repeatable_rows(tmp_path / "run") == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (9, -9)])
def test_a_stopped_parent_leaves_whole_cells_and_no_worker(
    start, tmp_path, undisturbed, in_process, sent, status
):
    run = start_run(start, tmp_path, "--workers", "1")
    worker = paused_worker(tmp_path)
    eventually((tmp_path / "run/seed-0/cells/scm-full").exists)
    if sys.platform == "linux":
        (tmp_path / "native").touch()
        eventually((tmp_path / "stuck").exists)
    run.send_signal(sent)
    assert run.wait(60) == status
    eventually(lambda: gone(worker))
    assert "Traceback" not in run.stderr.read()
    assert (0, "Net") in polebench.load(tmp_path / "run").unfinished
    polebench.run(
        out=tmp_path / "run", methods=["scm-full", write_method(tmp_path / "code")], **TINY
    )
    assert in_process == [(0, "Net")]
    assert repeatable_rows(tmp_path / "run") == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "cause"),
    [("os._exit(0)", "with exit status 0"), ("os.kill(os.getpid(), 11)", "Segmentation fault")],
)
def test_a_model_that_ends_its_process_fails_its_own_cell_alone(tmp_path, ending, cause):
    methods = [write_net(tmp_path, ending, "import os"), "dls"]
    results = polebench.run(out=tmp_path / "run", methods=methods, workers=2, **TINY)
    assert results.unfinished == [(0, "Net")]
    assert cause in results.records[0].cells["Net"].cause


class Misbehaving:
    """Work for a real worker: it runs a statement there, and gives the worker's id."""

    spec = SimpleNamespace(label="Net")

    def __init__(self, statement):
        self.statement = statement

    def __reduce__(self):  # A worker cannot import this module.
        perform = f"lambda progress: exec({self.statement!r}) or __import__('os').getpid()"
        return eval, (f"__import__('types').SimpleNamespace(perform={perform})",)

    def failed(self, cause):
        return cause


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a worker's memory")
def test_a_worker_that_leaks_is_replaced_and_one_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr("polebench.runner.workers.local.STALL_SECONDS", 0)
    leak = "import sys; sys.kept = b'x' * 2**27"
    statements = ["", leak, "", "import time; time.sleep(600)"]
    warnings = []

    def warn(warning):
        warnings.append(warning)
        if len(found) == 3:
            pool.timeout = 1e-3

    found = []
    with LocalPool(1, warn=warn) as pool:
        for statement in statements:
            found += [result for _, result in pool.run([Misbehaving(statement)])]
    assert found[0] == found[1] != found[2]
    assert "ran past --cell-timeout" in found[3]
    assert warnings[-1].startswith("Net has made no progress")


@pytest.mark.slow
def test_a_model_that_ends_its_process_fails_a_rerun(tmp_path, monkeypatch):
    method = write_net(
        tmp_path, "'END' in os.environ and os._exit(0); return self.layers(x)", "import os"
    )
    with monkeypatch.context() as patch:
        run_in_process(patch)
        polebench.run("dose", out=tmp_path / "run", methods=method, **TINY)
    monkeypatch.setenv("END", "")
    monkeypatch.setattr("polebench.runner.workers.local.ATTEMPTS", 1)
    checks = polebench.verify(tmp_path / "run", rerun=True, methods=method, workers=1).checks
    assert any("cannot predict: its worker died" in str(check.problems) for check in checks)


def start_cluster(start, tmp_path, workers):
    """Start a Dask cluster on this machine, and return its scheduler and its address."""
    pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = start("-m", "dask", "scheduler", *loopback, "--port", "0", "--scheduler-file", file)
    eventually(lambda: file.exists() and file.stat().st_size)
    address = strict_json(file)["address"]
    for _ in range(workers):
        start("-m", "dask", "worker", address, *loopback, "--no-nanny", "--nthreads", "1")
    return scheduler, address


@pytest.mark.slow
def test_a_dead_dask_scheduler_is_told_in_one_line(start, tmp_path):
    scheduler, address = start_cluster(start, tmp_path, workers=0)
    command = ["run", "slit", "--methods", "mlp", *TINY_FLAGS, "--workers", "1"]
    command += ["--scheduler", address]
    run = start("-m", "polebench", *command, stderr=subprocess.PIPE, text=True)
    with pytest.importorskip("distributed").Client(address, set_as_default=False) as client:
        eventually(client.who_has)  # The cell has reached the scheduler, and waits for a worker.
    scheduler.kill()
    _, errors = run.communicate(timeout=180)
    _, announcement, *rest = errors.splitlines()
    assert "1 of 1 cells to run on the cluster" in announcement
    assert (run.returncode, len(rest)) == (1, 1), errors
    assert rest[0].startswith("error: the connection to the Dask scheduler was lost")


@pytest.mark.slow
def test_dask_with_a_worker_killed_midway(start, tmp_path, undisturbed):
    _, address = start_cluster(start, tmp_path, workers=2)
    run = start_run(start, tmp_path, "--scheduler", address, "--workers", "1")
    worker = paused_worker(tmp_path)
    shutil.rmtree(tmp_path / "code")  # The other worker has only what the job carries.
    worker.kill()
    (tmp_path / "hold").unlink()
    assert run.wait(180) == 0, run.stderr.read()
    assert repeatable_rows(tmp_path / "run") == undisturbed
    assert polebench.verify(tmp_path / "run").ok


def test_a_worker_with_other_code_refuses_the_cell(tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(
        "polebench.runner.cells.cell.local_code", lambda plan, row: {"code": "older"}
    )
    results = polebench.run("dose", out=tmp_path, methods="mlp", **TINY)
    assert "training code differs on the worker" in results.records[0].cells["mlp"].cause

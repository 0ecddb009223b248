import os

os.environ.setdefault("OMP_NUM_THREADS", "1")

import gc
import re
import shutil

import pytest
from hypothesis import settings
from support import SHARED, TINY, run_in_process

import polebench

# With this set, even to a folder that is absent, no test can download from the public addresses.
os.environ["POLEBENCH_DATA"] = str(SHARED / "measured")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Else every full collection searches all of torch for garbage.


@pytest.fixture(scope="session", autouse=True)
def few_timings():
    """Time each model on a few calls. No test reads a real time, and timing is slow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("polebench.runner.cells.resources._WARM_UP", 1)
        patch.setattr("polebench.runner.cells.resources._REPEATS", 1)
        patch.setattr("polebench.robots.rollouts.following.TIMED_STEPS", 2)
        yield


@pytest.fixture
def compiler():
    """Skips a test where nothing can be compiled, unless the environment says that it must be."""
    from polebench.neural.fused.compiler import CompileError, find_compiler

    if isinstance(found := find_compiler(), CompileError):
        stop = pytest.fail if os.environ.get("POLEBENCH_REQUIRE_COMPILER") else pytest.skip
        stop(str(found))
    return found


@pytest.fixture
def in_process(monkeypatch):
    """Compute cells without starting workers, which takes seconds. Gives the cells computed."""
    return run_in_process(monkeypatch)


@pytest.fixture
def no_figures(monkeypatch):
    """Report a study without its figures, which take nearly all of a report's time."""
    monkeypatch.setattr("polebench.reporting.document.draw_all", lambda *_: {})


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A tiny run of the ten methods. Copy it before changing it."""
    out = tmp_path_factory.mktemp("finished") / "run"
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        polebench.run(out=out, **TINY)
    return out


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "copy")


@pytest.fixture
def cli(capsys, in_process, monkeypatch, tmp_path):
    """Runs the command in a scratch folder, and gives its exit status, stdout and stderr."""
    from polebench.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed, errors = capsys.readouterr()
        # Every run opens with this line, which is no part of any message that a test looks at.
        return stopped.value.code, printed, re.sub(r"^Preparing .*…\n", "", errors)

    return call

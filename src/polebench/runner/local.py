"""Long-lived worker processes on this machine.

The standard pools hang or leave orphans when a process is killed, so each worker here is a plain
child on a pair of pipes, served by one thread.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from functools import partial

from polebench.runner.cell import Computed, Job, Progress
from polebench.runner.worker import send

ATTEMPTS = 2
"""A cell whose worker is killed is tried once more."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Pack = Callable[[Job], bytes]
"""Adds the seed's arrays to a job, and pickles it."""
OnProgress = Callable[[Job, float], None]


class _Worker:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.closed = False
        self._guard = threading.Lock()

    def compute(self, job: Job, pack: Pack, progress: Progress) -> Computed:
        for _ in range(ATTEMPTS):
            process, packed = self._started(), pack(job)
            assert process.stdin and process.stdout
            try:
                send(process.stdin, packed)
                while not isinstance(message := pickle.load(process.stdout), Computed):
                    progress(message)
                return message
            except (OSError, EOFError, pickle.UnpicklingError):
                self._stop()
        cause = f"its worker died twice, last with exit status {process.returncode}"
        return Computed.crashed(job, f"{cause}; is there enough memory?")

    def close(self) -> None:
        self.closed = True
        self._stop()

    def _started(self) -> subprocess.Popen[bytes]:
        with self._guard:
            if self.closed:
                raise InterruptedError
            if self.process is None:
                # The child finds modules where this process does. A job adds its own folder.
                paths = {"PYTHONPATH": os.pathsep.join(p for p in sys.path if p and type(p) is str)}
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", send.__module__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _ONE_THREAD | paths,
                    start_new_session=True,
                )
            return self.process

    def _stop(self) -> None:
        with self._guard:
            process, self.process = self.process, None
        if process:
            process.kill()
            with contextlib.suppress(OSError), process:  # Leaving closes its pipes and reaps it.
                pass


def run_locally(
    jobs: Sequence[Job], pack: Pack, on_progress: OnProgress, workers: int
) -> Generator[Computed]:
    """The jobs' cells as they finish. Closing the generator stops every worker."""
    waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Computed | Exception] = queue.SimpleQueue()
    for job in jobs:
        waiting.put(job)

    def serve(worker: _Worker) -> None:
        try:
            while True:
                job = waiting.get_nowait()
                finished.put(worker.compute(job, pack, partial(on_progress, job)))
        except queue.Empty:
            worker.close()
        except Exception as error:
            finished.put(error)

    pool = [_Worker() for _ in range(min(workers, len(jobs)))]
    try:
        for worker in pool:
            threading.Thread(target=serve, args=(worker,), daemon=True).start()
        for _ in jobs:
            if isinstance(result := _next(finished), Exception):
                raise result
            yield result
    finally:
        for worker in pool:
            worker.close()


def _next(finished: queue.SimpleQueue[Computed | Exception]) -> Computed | Exception:
    while True:  # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
        with contextlib.suppress(queue.Empty):
            return finished.get(timeout=0.5)

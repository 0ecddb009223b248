"""Long-lived worker processes on this machine.

The standard pools hang or leave orphans when a process is killed, so each worker here is a plain
child on a pair of pipes, served by one thread.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, Self, TypeVar

from polebench.runner.work import Progress, Work
from polebench.runner.worker import send

ATTEMPTS = 2
"""Work whose worker dies is tried once more."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Result = TypeVar("Result")
Pack = Callable[[Any], bytes]
"""Pickles a piece of work, with any data that is added to it at the last moment."""
OnProgress = Callable[[Any, float], None]


class _Worker:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.closed = False
        self._guard = threading.Lock()

    def perform(self, work: Work[Result], pack: Pack, progress: Progress) -> Result:
        for _ in range(ATTEMPTS):
            process, packed = self.started(), pack(work)
            assert process.stdin and process.stdout
            try:
                send(process.stdin, packed)
                while isinstance(message := pickle.load(process.stdout), float):
                    progress(message)
                return message
            except (OSError, EOFError, pickle.UnpicklingError):
                self._stop()
        return work.failed(f"its worker died twice, last {_death(process.returncode)}")

    def close(self) -> None:
        self.closed = True
        self._stop()

    def started(self) -> subprocess.Popen[bytes]:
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


def _death(status: int) -> str:
    if status >= 0:
        return f"with exit status {status}; does the method's code end its process?"
    name = signal.strsignal(-status) or f"signal {-status}"
    hint = "is there enough memory?" if name == "Killed" else "does the method call native code?"
    return f"by a signal ({name}); {hint}"


class LocalPool:
    """Up to `size` workers, which start when they are first needed and stop when it is left."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers = [_Worker() for _ in range(size)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def run(
        self,
        works: Sequence[Work[Result]],
        pack: Pack = pickle.dumps,
        on_progress: OnProgress = lambda work, share: None,
    ) -> Generator[tuple[int, Result]]:
        """Yield each piece of work's place in `works` and its result, as they finish."""
        waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        finished: queue.SimpleQueue[tuple[int, Result] | Exception] = queue.SimpleQueue()
        for place in range(len(works)):
            waiting.put(place)

        def serve(worker: _Worker) -> None:
            try:
                while True:
                    work = works[place := waiting.get_nowait()]
                    finished.put((place, worker.perform(work, pack, partial(on_progress, work))))
            except queue.Empty:
                pass
            except Exception as error:
                finished.put(error)

        for worker in self._workers[: len(works)]:
            threading.Thread(target=serve, args=(worker,), daemon=True).start()
        for _ in works:
            if isinstance(result := _next(finished), Exception):
                raise result
            yield result


def _next(finished: queue.SimpleQueue[Result]) -> Result:
    while True:  # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
        with contextlib.suppress(queue.Empty):
            return finished.get(timeout=0.5)

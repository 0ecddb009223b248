"""A local worker process, which performs the work that arrives on its standard input."""

import ctypes
import gc
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
from typing import IO, Any, NoReturn

from polebench.limits import MIB
from polebench.runner.cells.work import Done

_LARGEST_LEAK = 64 * MIB
"""A worker that has grown by more than this is replaced. Ordinary cells leave less behind."""
_PR_SET_PDEATHSIG = 1


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, protocol=pickle.HIGHEST_PROTOCOL)
    stream.flush()


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    if sys.platform == "linux":  # Native code that holds the GIL would keep `_listen` from running.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # The pipes get descriptors of their own, so that a model's print() cannot write into them.
    from_parent, to_parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(from_parent, inbox), daemon=True).start()

    gc.disable()  # The import makes no garbage worth looking for.
    importlib.import_module("polebench.runner.cells.cell")  # Slow, so it does not wait for a job.
    from polebench.runner.cells.resources import memory_in_use

    gc.freeze()  # Otherwise each memory check would scan all of torch's objects for garbage.
    gc.enable()
    at_start = memory_in_use()

    def report(message: Any) -> None:
        try:
            send(to_parent, message)
        except OSError:
            os._exit(1)

    while True:
        work = pickle.loads(inbox.get())
        report(0.0)  # The parent's clock starts now, and not while this process imports.
        result = work.perform(report)
        del work
        report(Done(result, leaked=memory_in_use() - at_start > _LARGEST_LEAK))
        del result


def _listen(stream: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    """Queue incoming work, and exit when the pipe closes, as it does if the parent dies."""
    try:
        while True:
            inbox.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()

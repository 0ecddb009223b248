"""A local worker: `python -m polebench.runner.worker` performs the work that arrives on stdin."""

import importlib
import os
import pickle
import queue
import signal
import sys
import threading
from typing import IO, Any, NoReturn


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, protocol=pickle.HIGHEST_PROTOCOL)
    stream.flush()


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    # The pipes get descriptors of their own, so that a model's print() cannot write into them.
    from_parent, to_parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(from_parent, inbox), daemon=True).start()

    importlib.import_module("polebench.runner.cell")  # Slow, so it does not wait for a job.

    def report(message: Any) -> None:
        try:
            send(to_parent, message)
        except OSError:
            os._exit(1)

    while True:
        report(pickle.loads(inbox.get()).perform(report))


def _listen(stream: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent dies, however it dies, and the worker follows at once."""
    try:
        while True:
            inbox.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()

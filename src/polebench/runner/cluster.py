"""The same cells on a Dask cluster. Jobs and results travel as bytes, so no files are shared."""

import collections
import contextlib
import pickle
import time
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from polebench.errors import InputError, describe, import_extra
from polebench.runner.cell import Computed, Job
from polebench.runner.local import Pack

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1


def compute_packed(packed: bytes) -> bytes:
    return pickle.dumps(pickle.loads(packed).perform(lambda share: None))


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); check it") from None
    with client:
        yield client


def run_on_cluster(jobs: Sequence[Job], pack: Pack, client: Any) -> Generator[Computed]:
    """The jobs' cells as they finish. Dask itself reruns the cell of a worker that dies."""
    waiting = collections.deque(jobs)
    running: dict[Any, Job] = {}
    try:
        while waiting or running:
            if client.status != "running":
                raise ConnectionError("the connection to the Dask scheduler was lost")
            # A job carries its dataset, so only as many are sent as there are workers just now.
            while waiting and len(running) < max(1, len(client.nthreads())):
                job = waiting.popleft()
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    key = f"polebench-{uuid.uuid4().hex}"
                    running[client.submit(compute_packed, pack(job), key=key)] = job
            time.sleep(_POLL_SECONDS)
            for future in [future for future in running if future.done()]:
                yield _outcome(future, running.pop(future))
    finally:
        with contextlib.suppress(Exception):
            client.cancel(list(running))


def _outcome(future: Any, job: Job) -> Computed:
    try:
        return pickle.loads(future.result())
    except Exception as error:
        # Dask's own messages name hosts, which a run folder must not.
        ours = isinstance(error, ImportError)
        detail = describe(error) if ours else type(error).__name__
        return job.failed(f"the cluster could not compute it ({detail}); see its logs")

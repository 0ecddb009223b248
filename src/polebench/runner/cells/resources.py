"""What a method costs: time, latency and peak memory."""

import contextlib
import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

_STATUS = Path("/proc/self/status")
_CLEAR_REFS = Path("/proc/self/clear_refs")
_RESET_PEAK = "5"
_WARM_UP, _REPEATS = 3, 15


class MemoryMeter:
    """Measures peak memory since the meter was created, so that earlier methods do not count."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.unavailable: dict[str, str] = {}
        self.start: int | None = None
        _release_free_memory()
        try:
            _CLEAR_REFS.write_text(_RESET_PEAK)
            self.start = _status_bytes("VmRSS")
        except OSError:
            reason = "this system cannot reset a process's peak memory"
            self.unavailable |= dict.fromkeys(("start_rss_bytes", "peak_rss_bytes"), reason)
        if device.type == "cuda":
            _allocate_workspaces(device)
            torch.cuda.reset_peak_memory_stats(device)
            self._cuda_start = torch.cuda.memory_allocated(device)
        else:
            self.unavailable["peak_cuda_bytes"] = "no GPU was used"

    def peak_rss(self) -> int | None:
        return None if self.start is None else max(self.start, _status_bytes("VmHWM"))

    def peak_cuda(self) -> int | None:
        if self.device.type != "cuda":
            return None
        return torch.cuda.max_memory_allocated(self.device) - self._cuda_start


def _allocate_workspaces(device: torch.device) -> None:
    """Make cuBLAS allocate its workspaces now, so that they do not count toward the peak.

    The workspaces are far larger than our networks. Each thread has one, including autograd's.
    """
    matrix = torch.ones(32, 32, device=device, requires_grad=True)
    (torch.addmm(matrix[0], matrix, matrix) @ matrix[None]).sum().backward()


def memory_in_use() -> int:
    """Return this process's resident bytes without mapped files, or 0 if that is unknown."""
    gc.collect()
    _release_free_memory()
    try:
        return _status_bytes("RssAnon")
    except OSError:
        return 0


def latency(call: Callable[[], object]) -> float:
    """Return the median time of a call after warm-up. On a GPU, the call must synchronise."""
    times = []
    for _ in range(_WARM_UP + _REPEATS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[_WARM_UP:])


def _status_bytes(field: str) -> int:
    if not (found := re.search(rf"^{field}:\s+(\d+) kB", _STATUS.read_text(), re.MULTILINE)):
        raise OSError(f"{_STATUS} has no {field}")
    return int(found[1]) * 1024


def _release_free_memory() -> None:
    """Make glibc release freed memory, which would otherwise be charged to the next method."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)

"""Choosing the device and the engine, and making training repeatable bit for bit."""

import contextlib
import functools
import importlib.metadata
import platform
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from polebench._version import __version__
from polebench.errors import InputError, choices
from polebench.neural.fused.compiler import Compiler, find_compiler

ENGINES = ("auto", "fused", "torch")
_ONE_CELL_AT_A_TIME = threading.Lock()


def check_device(name: str, here: bool = True) -> torch.device:
    """Return the named device.

    If `here` is set, the device must exist on the local machine. `here` is false for the device of
    a cluster.
    """
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InputError(f"There is no device {name!r}. Choose from: cpu, cuda, cuda:N.")
    device = torch.device(name)
    if here and device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count() or "no"
        raise InputError(
            f"--device {name}: torch {torch.__version__} finds {found} CUDA device(s) here; "
            "use --device cpu, or a machine with a GPU and a CUDA build of torch"
        )
    return device


def choose_engine(
    name: str, device: torch.device, tell: Callable[[str], None] | None = None
) -> str:
    """Return the engine to use, and pass any notice for the user to `tell`.

    `auto` chooses `fused` on a CPU with a C compiler, and `torch` otherwise.
    """
    if name not in ENGINES:
        raise InputError(f"There is no engine {name!r}. {choices(name, ENGINES)}")
    if name == "fused" and device.type != "cpu":
        raise InputError("--engine fused needs --device cpu")
    if name == "torch" or device.type != "cpu":
        return "torch"
    if (problem := compiler_problem()) is None:
        return "fused"
    if name == "fused":
        raise InputError(f"--engine fused needs a C compiler, but {problem}")
    if tell:
        tell(f"Training is slower without the fused engine: {problem}.")
    return "torch"


def compiler_problem() -> str | None:
    """Return why C cannot be compiled here and how to fix that, or None if it can."""
    found = find_compiler()
    return None if isinstance(found, Compiler) else str(found)


def environment(device: torch.device, engine: str) -> dict[str, str]:
    """Return the versions and the type of machine for the record, but never the host's name."""
    found = {
        "polebench": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": f"{_cpu_model()} ({torch.backends.cpu.get_cpu_capability()})",
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
    }
    compiler = find_compiler() if engine == "fused" else None
    return found | ({"compiler": compiler.version} if isinstance(compiler, Compiler) else {})


def package_versions(modules: Iterable[str]) -> dict[str, str]:
    """Return the versions of the packages that provide these modules.

    Packages that `environment` already records are left out.
    """
    others = set(modules) - {"numpy", "polebench", "torch", *sys.stdlib_module_names}
    names = {name for module in others for name in _packages_by_module().get(module, [])}
    return {name: importlib.metadata.version(name) for name in sorted(names)}


_packages_by_module = functools.cache(importlib.metadata.packages_distributions)


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """Make training repeatable: one thread, and a private state of torch's random generator.

    Denormal numbers are flushed to zero, as they can slow a step tenfold. The lock is for Dask
    workers with several threads, which share the generator and the measure of peak memory.
    """
    with _ONE_CELL_AT_A_TIME, torch.random.fork_rng(devices=[]), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def _cpu_model() -> str:
    with contextlib.suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
        fields = re.findall(r"^(?:model name|model|CPU part)\s*:\s*(.+)$", text, re.MULTILINE)
        return ", model ".join(reversed(dict.fromkeys(fields)))
    return platform.processor()

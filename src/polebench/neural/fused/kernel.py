"""Compiling `kernel.c` for this CPU, once per process, where there is a C compiler."""

import ctypes
import functools
import os
import platform
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).with_name("kernel.c")
_FLAGS = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast", "-shared", "-fPIC"]
_X86_FLAGS = ["-march=native", "-mprefer-vector-width=512"]


@dataclass(frozen=True)
class Kernel:
    library: ctypes.CDLL
    compiler: str
    """Its version, for the record."""


@functools.cache
def load_kernel() -> Kernel | None:
    """The kernel, or None where it cannot be built. It needs GCC 12 or Clang, as `$CC` or `cc`."""
    return compile_kernel(_X86_FLAGS if platform.machine() == "x86_64" else [])


def compile_kernel(cpu_flags: list[str]) -> Kernel | None:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    # Compiling takes a second or two, so there is no cache to go stale or to be tampered with.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = str(Path(folder, "kernel.so"))
        try:
            _output([*compiler, *_FLAGS, *cpu_flags, str(SOURCE), "-o", built, "-lm"])
            version = _output([*compiler, "-dumpfullversion", "-dumpversion"])
            library = ctypes.CDLL(built)
        except (OSError, subprocess.SubprocessError):
            return None
    pointer, integer = ctypes.c_void_p, ctypes.c_int64
    library.tile_samples.restype = integer
    library.differentiate.argtypes = [pointer] * 2
    library.adam.argtypes = [integer] * 2 + [pointer] * 5 + [ctypes.c_float] * 7
    return Kernel(library, f"{Path(compiler[0]).name} {version}")


def _output(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120)
    return done.stdout.strip()

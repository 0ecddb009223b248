"""Finding a C compiler, and building libraries with it for this very CPU.

Building takes a fraction of a second, so nothing is cached on disk to go stale or be tampered with.
"""

import ctypes
import functools
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from polebench.errors import describe

HERE = Path(__file__).parent
# The code is already in vectors, so a low level with these two builds faster and runs as fast.
_FLAGS = (
    "-fexpensive-optimizations",
    "-ftree-vectorize",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=fast",
    "-shared",
    "-fPIC",
    "-w",
)
_X86_FLAGS = ("-march=native", "-mprefer-vector-width=512")
_TRIAL = """
typedef float Vector __attribute__((vector_size(16)));
Vector reversed(Vector a) { return __builtin_shufflevector(a, a, 3, 2, 1, 0); }
"""
"""Only GCC 12, Clang and their successors take this."""
_SECONDS = 300
_CURE = 'install GCC 12 or Clang, or in a clone of polebench run pip install ".[compiler]"'


class CompileError(Exception):
    """A library could not be built or loaded. The text says why, and what to do."""


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]
    cpu_flags: tuple[str, ...]

    @functools.cached_property
    def version(self) -> str:
        """Its name and version, for the record."""
        return f"{self.name} {self._run('-dumpfullversion', '-dumpversion')}"

    def build(self, source: str, level: str = "-O1") -> ctypes.CDLL:
        # Nothing of the C library is linked in, which saves Zig from building one.
        bare = ["-nostdlib"] if sys.platform == "linux" else []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            code, built = Path(folder, "step.c"), Path(folder, "step.so")
            code.write_text(source, "utf-8")
            flags = [level, *_FLAGS, *self.cpu_flags, *bare, f"-I{HERE}"]
            self._run(*flags, str(code), "-o", str(built))
            try:
                return ctypes.CDLL(str(built))
            except OSError as error:
                raise CompileError(
                    f"what {self.name} built cannot be loaded ({describe(error)}); if the "
                    "temporary folder is mounted noexec, set TMPDIR to another"
                ) from error

    def _run(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [*self.command, *arguments], capture_output=True, timeout=_SECONDS, errors="replace"
            )
        except (OSError, subprocess.SubprocessError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise CompileError(f"{self.name} cannot be run ({cause}); {_CURE}") from error
        if done.returncode:
            lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
            first = next((line for line in lines if "error" in line), lines[0])
            cause = describe(CompileError(first)).partition(": ")[2]
            raise CompileError(f"{self.name} failed ({cause}); {_CURE}")
        return done.stdout.strip()


def candidates() -> list[Compiler]:
    """Return the compilers to try: the one that `CC` names, or else the system's and Zig's."""
    flags = _X86_FLAGS if platform.machine().lower() in ("x86_64", "amd64") else ()
    if named := os.environ.get("CC", "").strip():
        # On Windows a backslash is part of a path, and no escape.
        is_windows = platform.system() == "Windows"
        words = [word.strip('"') for word in shlex.split(named, posix=not is_windows)]
        return [Compiler(Path(words[0]).name, tuple(words), flags)]
    found = [Compiler(name, (name,), flags) for name in ("cc", "gcc", "clang")]
    if importlib.util.find_spec("ziglang"):
        found.append(Compiler("zig", (sys.executable, "-m", "ziglang", "cc"), flags))
    return found


@functools.cache
def find_compiler() -> Compiler | CompileError:
    """Return the first compiler that works, or else why the likeliest one did not."""
    errors = []
    for compiler in candidates():
        try:
            compiler.build(_TRIAL)
        except CompileError as error:
            errors.append(error)
        else:
            return compiler
    present = [error for error in errors if not isinstance(error.__cause__, FileNotFoundError)]
    return (present or errors)[0]

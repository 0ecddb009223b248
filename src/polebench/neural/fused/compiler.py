"""Finding a C compiler, and building libraries that are tuned to the CPU that runs them."""

import ctypes
import functools
import hashlib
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
from polebench.neural.fused import build_cache

HERE = Path(__file__).parent
# Generated steps are written in vectors. So -O1 with the first two flags gives code as fast as
# -O2 does, and gives it sooner.
_FLAGS = (
    "-fexpensive-optimizations",
    "-ftree-vectorize",
    "-fno-math-errno",
    "-fno-strict-aliasing",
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
"""A test program, which compiles only with Clang or with GCC 12 or later."""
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
        """The compiler's name and version, for the record."""
        return f"{self.name} {self._run('-dumpfullversion', '-dumpversion')}"

    def build(self, source: str, optimised: bool = False) -> ctypes.CDLL:
        """Return a library, from the cache if it has been built before.

        Args:
            source: C, which may include the files of this package.
            optimised: whether to compile with -O2 instead of -O1. That takes longer, and is worth
                it for code with plain loops.
        """
        flags = ["-O2" if optimised else "-O1", *_FLAGS, *self.cpu_flags]
        key = hashlib.sha256(repr((self._fingerprint, flags, source)).encode()).hexdigest()
        if (library := build_cache.load(key)) is None:
            library = self._compiled(source, flags)
            build_cache.save(key, library)
        return self._loaded(library)

    def try_out(self) -> None:
        """Raise a `CompileError` unless this compiler can build and load a test program."""
        self._loaded(self._compiled(_TRIAL, [*_FLAGS, *self.cpu_flags]))

    @functools.cached_property
    def _fingerprint(self) -> str:
        """Everything that a build depends on, apart from its source and flags.

        The predefined macros identify the compiler's version and the CPU's features.
        """
        macros = self._run(*self.cpu_flags, "-E", "-dM", str(HERE / "vectors.h"))
        included = [file.read_text("utf-8") for file in sorted(HERE.glob("*.[ch]"))]
        return repr((self.command, sorted(macros.splitlines()), included))

    def _compiled(self, source: str, flags: list[str]) -> bytes:
        # Nothing of the C library is linked in, which saves Zig from building one.
        bare = ["-nostdlib"] if sys.platform == "linux" else []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            code, built = Path(folder, "step.c"), Path(folder, "step.so")
            code.write_text(source, "utf-8")
            self._run(*flags, *bare, f"-I{HERE}", str(code), "-o", str(built))
            return built.read_bytes() if built.exists() else b""

    def _loaded(self, library: bytes) -> ctypes.CDLL:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (file := Path(folder, "step.so")).write_bytes(library)
            try:
                return ctypes.CDLL(str(file))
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
    """Return the first compiler that works, or else the first installed compiler's error."""
    errors = []
    for compiler in candidates():
        try:
            compiler.try_out()
        except CompileError as error:
            errors.append(error)
        else:
            return compiler
    present = [error for error in errors if not isinstance(error.__cause__, FileNotFoundError)]
    return (present or errors)[0]

"""Finding a compiler, and saying why none works."""

import ctypes
import os
import shutil
from dataclasses import replace

import pytest
from bench import Bench
from support import TINY_FLAGS, needs_compiler

import polebench
from polebench.neural.fused import build_cache
from polebench.neural.fused import compiler as compilers

RUN = ["run", "dose", "--out", "run", "--methods", "mlp", *TINY_FLAGS]


@pytest.fixture
def searching_anew(monkeypatch):
    """Makes the search for a compiler start again whenever it is called, and after the test."""
    yield compilers.find_compiler.cache_clear
    monkeypatch.undo()
    compilers.find_compiler.cache_clear()


@needs_compiler
@pytest.mark.skipif(os.name != "posix", reason="it needs the command `false`")
def test_a_lost_compiler_is_explained_and_retrains_nothing(
    cli, in_process, monkeypatch, searching_anew
):
    cli(*RUN)
    monkeypatch.setenv("CC", "false")
    searching_anew()
    status, _, log = cli(*RUN)
    assert (status, len(in_process)) == (0, 1)
    assert "false failed (exit status 1)" in log
    status, _, errors = cli(*RUN, "--engine", "fused")
    assert (status, ".[compiler]" in errors) == (2, True)


def test_without_a_compiler_the_torch_engine_trains(cli, monkeypatch, searching_anew):
    monkeypatch.setenv("CC", "no-such-compiler")
    searching_anew()
    status, _, log = cli(*RUN)
    assert (status, "no-such-compiler cannot be run" in log) == (0, True)
    assert polebench.load("run").records[0].cells["mlp"].search.engine == "torch"


@needs_compiler
def test_a_folder_that_cannot_run_code_is_named(monkeypatch, searching_anew):
    def refuse(path):
        raise OSError(f"{path}: failed to map segment from shared object")

    monkeypatch.setattr(ctypes, "CDLL", refuse)
    searching_anew()
    assert "noexec, set TMPDIR" in str(compilers.find_compiler())


def test_a_build_is_kept_for_later_and_made_again_if_it_cannot_be_trusted(
    compiler, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(build_cache, "MOST_FILES", 2)
    builds, real = [], compilers.Compiler._compiled
    monkeypatch.setattr(
        compilers.Compiler, "_compiled", lambda *given: builds.append(1) or real(*given)
    )

    def is_built(number, using=compiler):
        before = len(builds)
        assert using.build(f"int answer(void) {{ return {number}; }}").answer() == number
        return len(builds) > before

    assert [is_built(1), is_built(1)] == [True, False]
    (file,) = (folder := tmp_path / "polebench" / "builds").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert [is_built(1), is_built(1)] == [True, False]
    assert is_built(1, replace(compiler, cpu_flags=("-DANOTHER_CPU",)))
    assert (is_built(2), len(list(folder.iterdir()))) == (True, 2)
    if os.name == "posix":
        folder.chmod(0o777)
        assert is_built(2)
    shutil.rmtree(folder)
    folder.touch()  # Now the folder cannot be made.
    assert is_built(2)


def test_windows_gets_vector_flags_and_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(compilers.platform, "machine", lambda: "AMD64")
    monkeypatch.setattr(compilers.platform, "system", lambda: "Windows")
    monkeypatch.setenv("CC", r'"C:\Program Files\LLVM\clang.exe" -B C:\tools')
    (found,) = compilers.candidates()
    assert found.command == (r"C:\Program Files\LLVM\clang.exe", "-B", r"C:\tools")
    assert "-march=native" in found.cpu_flags


def test_zig_is_found_without_any_setting(monkeypatch, searching_anew):
    pytest.importorskip("ziglang", reason="the extra `compiler` is not installed")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    searching_anew()
    assert compilers.find_compiler().name == "zig"
    assert Bench("scm-full").engine("fused").name == "fused"


def test_a_device_with_a_leading_zero_is_refused(cli):
    status, _, errors = cli(*RUN, "--device", "cuda:01")
    assert (status, "There is no device 'cuda:01'" in errors) == (2, True)

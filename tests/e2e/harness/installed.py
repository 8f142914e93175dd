"""Tunefleet installed into a folder, and programs that are built against it."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest

from harness.processes import BIN_DIR, PATIENCE_S

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="this machine has no nvcc")


def run(*argv: object, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """The output of a command that must succeed."""
    words = [str(word) for word in argv]
    done = subprocess.run(
        words, env=env, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )
    assert done.returncode == 0, f"{' '.join(words)}:\n{done.stdout}{done.stderr}"
    return done.stdout


def skip_under_sanitizers() -> None:
    if re.search(r"TUNEFLEET_SANITIZE:STRING=\w", (BIN_DIR.parent / "CMakeCache.txt").read_text()):
        pytest.skip("a library with a sanitizer cannot be loaded by a program without it")


class Installed:
    def __init__(self, folder: Path) -> None:
        skip_under_sanitizers()
        self.folder = folder
        self.prefix = folder / "moved"
        run("cmake", "--install", BIN_DIR.parent / "client", "--prefix", folder / "prefix")
        (folder / "prefix").rename(self.prefix)

    def build_with_cmake(self, project: Path) -> Path:
        """Builds a copy of `project`, and returns the copy. The programs are in its build/."""
        copy = Path(shutil.copytree(project, self.folder / project.name))
        run(
            "cmake",
            "-GNinja",
            "-S",
            copy,
            "-B",
            copy / "build",
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
        )
        run("cmake", "--build", copy / "build")
        return copy

    def pkg_config(self, *flags: str) -> list[str]:
        (file,) = self.prefix.rglob("tunefleet.pc")
        env = os.environ | {"PKG_CONFIG_PATH": str(file.parent)}
        return run("pkg-config", *flags, "tunefleet", env=env).split()

    def build_with_pkg_config(self, compiler: str, *arguments: object) -> Path:
        """Returns the program, which is named after its compiler."""
        (libdir,) = self.pkg_config("--variable=libdir")
        program = self.folder / f"made_by_{compiler}"
        flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", *self.pkg_config("--cflags", "--libs")]
        run(compiler, *arguments, *flags, f"-Wl,-rpath,{libdir}", "-o", program, cwd=self.folder)
        return program

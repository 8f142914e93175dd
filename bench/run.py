#!/usr/bin/env python3
"""Measures Tunefleet beside Kernel Tuner. See docs/benchmarks.md, or run this with --help."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from beside.settings import Settings, parse_settings

PACKAGES = ["kernel-tuner[opencl]", "pyyaml"]


def enter_venv(settings: Settings) -> None:
    """Returns only in the benchmark's own venv; elsewhere, starts this program again there."""
    venv = settings.cache_dir / "venv"
    if Path(sys.prefix).resolve() == venv.resolve():
        return
    python = venv / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    if not settings.keep_packages:
        print(f"Installing the latest Kernel Tuner in {venv}", file=sys.stderr, flush=True)
        pip = [str(python), "-m", "pip", "--disable-pip-version-check", "--quiet"]
        subprocess.run([*pip, "install", "--upgrade", *PACKAGES], check=True)
    os.execv(python, [str(python), *sys.argv])


def main() -> int:
    settings = parse_settings()
    if settings.rows != ["gpu"]:  # GPU nodes often have no network.
        enter_venv(settings)
    from beside.rows import run_rows

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that servers are stopped.
    return run_rows(settings)


if __name__ == "__main__":
    sys.exit(main())

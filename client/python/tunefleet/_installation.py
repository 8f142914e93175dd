"""Finds the Tunefleet installation that does the work."""

import os
import shutil
from pathlib import Path

ADVICE = "install Tunefleet, and put the folder of tunectl on PATH or in TUNEFLEET_BIN_DIR"

_LIBRARY = "libtunefleet.so.1"


def find_tunectl() -> Path | None:
    found = shutil.which("tunectl", path=os.environ.get("TUNEFLEET_BIN_DIR") or None)
    return Path(found).resolve() if found else None


def find_library() -> str:
    """The library that came with tunectl, or else a name for the system's loader to look for."""
    if tunectl := find_tunectl():
        for folder in ("lib", "lib64", "lib/*-linux-*"):
            for path in sorted(tunectl.parent.parent.glob(f"{folder}/{_LIBRARY}")):
                return str(path)
    return _LIBRARY

"""Finds the Tunefleet installation that does the work."""

import importlib.machinery
import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

# Only the wheel of scripts/package has it.
BUNDLE = Path(__file__).parent / "_bundle"

_LIBRARY = "libtunefleet.so.1"


def find_tunectl() -> Path | None:
    folder = os.environ.get("TUNEFLEET_BIN_DIR") or (BUNDLE / "bin" if BUNDLE.is_dir() else None)
    found = shutil.which("tunectl", path=folder)
    return Path(found).resolve() if found else None


def find_library() -> str:
    """The library that came with tunectl, or else a name for the system's loader to look for."""
    if tunectl := find_tunectl():
        for folder in ("lib", "lib64", "lib/*-linux-*"):
            for path in sorted(tunectl.parent.parent.glob(f"{folder}/{_LIBRARY}")):
                return str(path)
    return _LIBRARY


def announce_packages() -> None:
    """Tells the library and the programs where this Python has NVRTC, and if it has Triton."""
    if importlib.machinery.PathFinder.find_spec("triton"):
        os.environ.setdefault("TUNEFLEET_PYTHON", sys.executable)
    spec = importlib.machinery.PathFinder.find_spec("nvidia")
    if spec and spec.submodule_search_locations:
        folders = map(os.path.abspath, spec.submodule_search_locations)
        os.environ.setdefault("TUNEFLEET_NVIDIA_PATH", ":".join(folders))


def advice() -> str:
    """What to do when the programs or the library are missing."""
    if folder := os.environ.get("TUNEFLEET_BIN_DIR"):
        return f"TUNEFLEET_BIN_DIR is {folder}; unset it, or set it to the folder of tunectl"
    fetch, checkout = _source()
    return (
        "this Python package was installed without Tunefleet's programs. If you have them, put the "
        "folder of tunectl on PATH or in TUNEFLEET_BIN_DIR. Otherwise, on Debian 12, run\n"
        f"  {fetch}{checkout}/scripts/build && export TUNEFLEET_BIN_DIR={checkout}/build/bin\n"
        "or, for any Linux, install the whole wheel, which is made with micromamba:\n"
        f"  {fetch}{checkout}/scripts/package && "
        f"pip install --force-reinstall --no-deps {checkout}/dist/tunefleet-*.whl"
    )


def _source() -> tuple[str, str]:
    """The commands that fetch what pip installed this from, and the checkout, for a shell."""
    from importlib import metadata  # Slow to import, and seldom needed.

    try:
        origin = json.loads(metadata.distribution("tunefleet").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "vcs_info" in origin:
        url, commit = map(shlex.quote, (origin["url"], origin["vcs_info"]["commit_id"]))
        clone = f"git clone {url} tunefleet-source && git -C tunefleet-source checkout -q {commit}"
        return f"{clone} && ", '"$PWD"/tunefleet-source'
    folder = Path(unquote(urlparse(origin["url"]).path) if "dir_info" in origin else __file__)
    checkout = next((each for each in folder.parents if (each / "scripts/package").exists()), None)
    return "", shlex.quote(str(checkout or "YOUR_CLONE_OF_TUNEFLEET"))

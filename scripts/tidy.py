"""Runs clang-tidy on the units of build/, except those that have passed with the same inputs.

The default preset compiles a folder as one unit, so the libraries' headers, which take most of the
time, are read once for each folder. scripts/lint calls this from the repository's root.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
# The commands are GCC's, and warnings are its job. Only Clang can check the use of mutexes.
WARNINGS = ["--extra-arg=-Wno-everything", "--extra-arg=-Wthread-safety"]
TIDY = ["clang-tidy-19", "--quiet", "-p", str(BUILD), *WARNINGS]


@dataclass(frozen=True)
class Unit:
    file: Path
    folder: Path  # Of its sources, from the root.
    command: str
    inputs: tuple[Path, ...]


@functools.cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(portable(file.read_bytes())).hexdigest()


@functools.cache
def real_path(path: str) -> Path:
    return Path(path).resolve()


def portable(text: bytes) -> bytes:
    """The same in every checkout."""
    return text.replace(os.fsencode(ROOT), b"")


def is_source(file: Path) -> bool:
    return file.suffix == ".cc" and file.is_relative_to(ROOT) and not file.is_relative_to(BUILD)


def find_units(folders: list[Path], jobs: int) -> list[Unit]:
    """Those under `folders` that hold sources of ours, rather than generated ones alone."""
    entries = {
        entry["file"]: entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        for folder in folders
        if any(Path(entry["file"]).is_relative_to(top / folder) for top in (ROOT, BUILD))
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(list(entries.values()), database)
        database.flush()
        scan = ["clang-scan-deps-19", "-format=experimental-full", "-j", str(jobs)]
        found = json.loads(subprocess.check_output([*scan, "-compilation-database", database.name]))
    units = []
    for scanned in (unit["commands"][0] for unit in found["translation-units"]):
        file = scanned["input-file"]
        inputs = tuple(map(real_path, scanned["file-deps"]))
        if homes := [path.parent.relative_to(ROOT) for path in inputs if is_source(path)]:
            units.append(Unit(Path(file), min(homes), entries[file]["command"], inputs))
    return units


def fingerprint(unit: Unit, version: str) -> str:
    files = (Path(".clang-tidy"), *unit.inputs)
    parts = [version, *TIDY, unit.command, *(f"{file} {digest_of(file)}" for file in files)]
    return hashlib.sha256(portable("\n".join(parts).encode())).hexdigest()


def passes(unit: Unit, receipt: Path) -> bool:
    start = time.monotonic()
    tidy = subprocess.run([*TIDY, unit.file], capture_output=True, text=True, check=False)
    passed = tidy.returncode == 0
    findings = "" if passed else tidy.stdout or tidy.stderr
    took_s = time.monotonic() - start
    print(f"clang-tidy {unit.folder}: {took_s:.0f} s\n{findings}", end="", flush=True)
    if passed:
        receipt.touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("folders", type=Path, nargs="*")
    options = parser.parse_args()

    options.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"], text=True).partition("\n")[0]
    units = find_units(options.folders or [Path()], options.jobs)
    receipts = {unit: options.cache / fingerprint(unit, version) for unit in units}
    stale = [unit for unit, receipt in receipts.items() if not receipt.exists()]
    stale.sort(key=lambda unit: -len(unit.inputs))  # The slowest first, so that no core idles.
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda unit: passes(unit, receipts[unit]), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

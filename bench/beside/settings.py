"""The command line."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ROWS = {
    "gemm": "all 48 configs of an OpenCL matrix product",
    "openmp": "all 64 configs of a C/OpenMP kernel",
    "search": "time to within 5% of the optimum of a large OpenCL space",
    "replay": "time to Kernel Tuner's 200-trial score on recorded GPUs (simulated)",
    "nvrtc": "NVRTC compilations a second, beside NVRTC alone",
    "overhead": "the cost of a trial of an empty kernel",
    "again": "a job that is submitted again",
    "memory": "the agent's and the server's memory over many trials",
}


@dataclass(frozen=True)
class Settings:
    rows: list[str]
    bin_dir: Path
    cache_dir: Path
    recordings: Path | None
    pairs: int
    seeds: int
    overhead_trials: int
    memory_trials: int
    alone: bool
    keep_packages: bool
    journal: Path | None
    pause_after: float


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_settings() -> Settings:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(
        description="Measures Tunefleet beside the latest Kernel Tuner. Use an idle machine.",
        epilog="rows:\n"
        + "\n".join(f"  {name:10}{work}" for name, work in ROWS.items())
        + "\n\nexit status: 0 every goal is met, 1 one is not, 2 bad input, 3 paused",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all; replay only with --recordings")
    add("--recordings", type=absolute, metavar="DIR", help="Kernel Tuner caches, for replay")
    add("--pairs", type=count, default=3, metavar="N", help="runs of each tool (default: 3)")
    add("--seeds", type=count, default=20, metavar="N", help="of a simulation (default: 20)")
    add("--overhead-trials", type=count, default=2000, metavar="N", help="default: 2000")
    add("--memory-trials", type=count, default=100_000, metavar="N", help="default: 100000")
    add("--alone", action="store_true", help="run only Tunefleet in gemm, openmp and search")
    add("--bin-dir", type=absolute, default=ROOT / "build/bin", metavar="DIR", help="our programs")
    add(
        "--cache-dir",
        type=absolute,
        default=cache / "tunefleet-dev/bench",
        metavar="DIR",
        help="keeps the venv, the large space's record and Kernel Tuner's simulations",
    )
    add("--keep-packages", action="store_true", help="do not look for a newer Kernel Tuner")
    add("--journal", type=absolute, metavar="FILE", help="keep results here, and resume from it")
    add(
        "--pause-after",
        type=float,
        default=float("inf"),
        metavar="SECONDS",
        help="start no new step after this time; the same command then resumes",
    )
    flags = parser.parse_args()
    for row in flags.rows:
        if row not in ROWS:
            parser.error(f'unknown row "{row}"; choose from {", ".join(ROWS)}')
    flags.rows = flags.rows or [row for row in ROWS if row != "replay" or flags.recordings]
    if "replay" in flags.rows and not (flags.recordings and flags.recordings.is_dir()):
        parser.error("replay needs --recordings with a folder of Kernel Tuner caches")
    if flags.pause_after < float("inf") and not flags.journal:
        parser.error("--pause-after needs --journal")
    if not (flags.bin_dir / "tunectl").exists():
        parser.error(f"{flags.bin_dir} has no tunectl; run scripts/build --tests")
    return Settings(**vars(flags))

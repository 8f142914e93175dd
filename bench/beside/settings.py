"""The command line."""

import argparse
import importlib
import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ROWS = {
    "gemm": "all 48 configs of an OpenCL matrix product, without and with PoCL 3.1's shortcut",
    "openmp": "all 64 configs of a C/OpenMP kernel",
    "search": "time to within 5% of the optimum of a large OpenCL space",
    "sizes": "an OpenCL GEMM on 12 sizes, beside 100 trials of Kernel Tuner on each; one run",
    "replay": "time to Kernel Tuner's 200-trial score on recorded GPUs (simulated)",
    "nvrtc": "NVRTC compilations a second, beside NVRTC alone",
    "overhead": "the cost of a trial of an empty kernel",
    "again": "a job that is submitted again",
    "memory": "the agent's and the server's memory over many trials",
    "types": "a job with 128 MiB of output, in 32 and 16 bits",
    "gpu": "a CUDA GEMM and a convolution on an NVIDIA card; by itself, and with no network",
}

# The row `gpu` installs nothing. It imports these, and with --alone only the first two.
GPU_PACKAGES = {
    "numpy": "numpy",
    "yaml": "pyyaml",
    "kernel_tuner": "kernel-tuner",
    "cuda.bindings": "cuda-bindings",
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
    sizes: int
    sizes_trials: int | None
    gpu_size: int | None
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


def check_gpu_row(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    if flags.rows != ["gpu"]:
        parser.error("gpu runs by itself")
    if flags.gpu_size and flags.gpu_size % 16 != 0:
        parser.error("--gpu-size must be a multiple of 16")
    for module, package in list(GPU_PACKAGES.items())[: 2 if flags.alone else None]:
        try:
            importlib.import_module(module)
        except ImportError:
            parser.error(f"gpu installs nothing, and needs {package}; see docs/benchmarks.md")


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
    add("rows", nargs="*", metavar="ROW", help="default: all but gpu; replay needs --recordings")
    add("--recordings", type=absolute, metavar="DIR", help="Kernel Tuner caches, for replay")
    add("--pairs", type=count, default=3, metavar="N", help="runs of each tool (default: 3)")
    add("--seeds", type=count, default=20, metavar="N", help="of a simulation (default: 20)")
    add("--overhead-trials", type=count, default=2000, metavar="N", help="default: 2000")
    add("--memory-trials", type=count, default=100_000, metavar="N", help="default: 100000")
    add("--sizes", type=count, default=12, metavar="N", help="only the N smallest, in sizes")
    add("--sizes-trials", type=count, metavar="N", help="both tools' trials on each of them")
    add("--gpu-size", type=count, metavar="N", help="n of both kernels in gpu: a multiple of 16")
    add("--alone", action="store_true", help="leave Kernel Tuner out of the rows that run kernels")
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
    left_out = {"gpu"} if flags.recordings else {"gpu", "replay"}
    flags.rows = flags.rows or [row for row in ROWS if row not in left_out]
    if "gpu" in flags.rows:
        check_gpu_row(parser, flags)
    if "replay" in flags.rows and not (flags.recordings and flags.recordings.is_dir()):
        parser.error("replay needs --recordings with a folder of Kernel Tuner caches")
    if flags.pause_after < float("inf") and not flags.journal:
        parser.error("--pause-after needs --journal")
    if not (flags.bin_dir / "tunectl").exists():
        parser.error(f"{flags.bin_dir} has no tunectl; run scripts/build --tests")
    return Settings(**vars(flags))

"""NVRTC through the agent, and NVRTC alone. The agent's GPU is the double of the driver."""

import ctypes
import functools
import os
import time
from pathlib import Path
from statistics import median

from beside import ours
from beside.cases import CUDA_GEMM, Config
from beside.findings import Findings, Line, shares, spread
from beside.journal import Journal
from beside.processes import CORES, fresh_processes
from beside.settings import Settings
from beside.whole_space import in_turn

GOAL = 0.9
CUDA = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")
LIBRARY = CUDA / "lib64/libnvrtc.so"

# The double is an A100, and runs the PTX that line information leaves in a cubin.
OPTIONS = ["--gpu-architecture=sm_80", "-lineinfo", f"-I{CUDA / 'include'}"]


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARY))


def compile_config(config: Config) -> float:
    """Gives the time at which it began."""
    start = time.monotonic()
    nvrtc = library()
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    source = CUDA_GEMM.source(config).encode()
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    if (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"gemm.cu", 0, None, None)
        or nvrtc.nvrtcCompileProgram(program, len(options), options)
        or nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
        or nvrtc.nvrtcGetCUBIN(program, ctypes.create_string_buffer(size.value))
        or nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    ):
        raise RuntimeError(f"NVRTC failed on {config}")
    return start


def seconds_alone() -> float:
    """One process on each core. Python's start is not counted."""
    with fresh_processes(CORES) as pool:
        start = min(pool.map(compile_config, CUDA_GEMM.configs()))
        return time.monotonic() - start


def run_pair(settings: Settings, doubles: Path, pair: int) -> tuple[ours.Run, float | None]:
    environment = {
        "LD_LIBRARY_PATH": str(doubles),
        "TUNEFLEET_CUDA_LINEINFO": "1",
        "CUDA_VISIBLE_DEVICES": "0",
    }
    return in_turn(
        pair,
        lambda: ours.tune(settings.bin_dir, CUDA_GEMM.job_file, environment),
        lambda: None if settings.alone else seconds_alone(),
    )


def measure(settings: Settings, journal: Journal) -> Findings:
    doubles = settings.bin_dir.parent / "tests/doubles"
    for needed in (LIBRARY, doubles / "libcuda.so.1"):
        if not needed.exists():
            return Findings([Line("NVRTC", f"not run: {needed} is missing", met=False)])
    step = "run" if settings.alone else "pair"
    pairs = [
        journal.step(f"nvrtc, {step} {i + 1}", run_pair, settings, doubles, i)
        for i in range(settings.pairs)
    ]
    count = len(CUDA_GEMM.configs())
    work = f"NVRTC, {count} compilations"
    our_rate = f"{median(run['measured'] / run['seconds'] for run, _ in pairs):.2f} a second"
    notes = [f"our seconds: {shares([run['parts'] for run, _ in pairs])}"]
    if settings.alone:
        return Findings([Line(work, our_rate)], notes)
    percents = [100 * alone / run["seconds"] for run, alone in pairs if alone]
    line = Line(
        work,
        our_rate,
        f"{median(count / alone for _, alone in pairs if alone):.2f} a second",
        f"{spread(percents, 1)}%",
        f"{GOAL:.0%}",
        median(percents) >= 100 * GOAL,
    )
    return Findings([line], notes)

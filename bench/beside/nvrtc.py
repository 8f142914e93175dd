"""NVRTC through the agent, and NVRTC alone. The agent's GPU is the double of the driver."""

import ctypes
import functools
import os
import time
from pathlib import Path
from statistics import median

from beside import ours
from beside.cases import CUDA_HALF, CUDA_PLAIN, Case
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


def compile_source(source: str) -> None:
    nvrtc = library()
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    if (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k.cu", 0, None, None)
        or nvrtc.nvrtcCompileProgram(program, len(options), options)
        or nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
        or nvrtc.nvrtcGetCUBIN(program, ctypes.create_string_buffer(size.value))
        or nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    ):
        raise RuntimeError(f"NVRTC failed on:\n{source}")


def get_ready(_core: int) -> None:
    library()
    time.sleep(1)  # So that each process gets one of these calls.


def seconds_alone(case: Case) -> float:
    """One process on each core. Their start is not counted."""
    sources = list(map(case.source, case.configs()))
    with fresh_processes(CORES) as pool:
        list(pool.map(get_ready, range(CORES)))
        start = time.monotonic()
        list(pool.map(compile_source, sources))
        return time.monotonic() - start


def run_pair(settings: Settings, case: Case, doubles: Path, pair: int) -> tuple[ours.Run, float]:
    environment = {
        "LD_LIBRARY_PATH": str(doubles),
        "TUNEFLEET_CUDA_LINEINFO": "1",
        "CUDA_VISIBLE_DEVICES": "0",
    }
    return in_turn(
        pair,
        lambda: ours.tune(settings.bin_dir, case.job_file, environment),
        lambda: seconds_alone(case),
    )


def measure(settings: Settings, journal: Journal) -> Findings:
    doubles = settings.bin_dir.parent / "tests/doubles"
    for needed in (LIBRARY, doubles / "libcuda.so.1"):
        if not needed.exists():
            return Findings([Line("NVRTC", f"not run: {needed} is missing", met=False)])
    findings = Findings()
    # The agent precompiles the header, and NVRTC alone does not: only the first shows our overhead.
    for name, case in [("no header", CUDA_PLAIN), ("cuda_fp16.h", CUDA_HALF)]:
        pairs = [
            journal.step(f"NVRTC, {name}, pair {i + 1}", run_pair, settings, case, doubles, i)
            for i in range(settings.pairs)
        ]
        count = len(case.configs())
        percents = [100 * alone / run["seconds"] for run, alone in pairs]
        findings.lines.append(
            Line(
                f"NVRTC, {count} configs, {name}",
                f"{median(count / run['seconds'] for run, _ in pairs):.1f} a second",
                f"{median(count / alone for _, alone in pairs):.1f} a second",
                f"{spread(percents, 1)}%",
                f"{GOAL:.0%}" if case is CUDA_PLAIN else "",
                median(percents) >= 100 * GOAL if case is CUDA_PLAIN else None,
            )
        )
        findings.notes.append(f"our seconds, {name}: {shares([run['parts'] for run, _ in pairs])}")
    return findings

"""Runs the chosen rows, and prints what they find."""

import hashlib
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import PackageNotFoundError, version

from beside import gpu, large_outputs, nvrtc, own_cost, replay, search, sizes, whole_space
from beside.cases import GEMM, OPENMP
from beside.findings import Findings, Line, table
from beside.journal import Journal, PausedError
from beside.processes import CORES
from beside.settings import Settings

MEASURES: dict[str, Callable[[Settings, Journal], Findings]] = {
    "gemm": partial(whole_space.measure, "gemm", GEMM),
    "openmp": partial(whole_space.measure, "OpenMP", OPENMP),
    "search": search.measure,
    "sizes": sizes.measure,
    "replay": replay.measure,
    "nvrtc": nvrtc.measure,
    "overhead": own_cost.measure_overhead,
    "again": own_cost.measure_again,
    "memory": own_cost.measure_memory,
    "types": large_outputs.measure,
    "gpu": gpu.measure,
}


def describe_rival() -> str:
    try:
        return f"Kernel Tuner {version('kernel-tuner')}"
    except PackageNotFoundError:
        return "no Kernel Tuner"


def describe_subject(settings: Settings) -> str:
    digest = hashlib.sha256()
    for program in sorted(settings.bin_dir.iterdir()):
        if program.is_file():
            digest.update(program.read_bytes())
    return f"{digest.hexdigest()}, {describe_rival()}, {CORES} cores"


def run_rows(settings: Settings) -> int:
    """Gives the exit status."""
    subject = describe_subject(settings)
    journal = Journal(settings.journal, float("inf"))
    if journal.step("what is measured", lambda: subject) != subject:
        print(f"{settings.journal} is of other programs or cores; remove it", file=sys.stderr)
        return 2
    journal.deadline = time.monotonic() + settings.pause_after
    print(f"{describe_rival()}, {CORES} cores, medians of {settings.pairs}")
    lines: list[Line] = []
    status = 0
    try:
        for row in settings.rows:
            findings = MEASURES[row](settings, journal)
            lines += findings.lines
            for note in findings.notes:
                print(f"{row}: {note}", flush=True)
    except PausedError as step:
        print(f'Paused before "{step}". The same command resumes.', file=sys.stderr)
        status = 3
    if lines:
        print(f"\n{table(lines)}")
    return status or int(any(line.met is False for line in lines))

"""The row for a real NVIDIA card: both tools try every config of two CUDA kernels on it."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from beside import ours, theirs
from beside.cases import GPU_CONVOLUTION, GPU_GEMM, Case
from beside.findings import Findings, Line, shares, spread
from beside.journal import Journal
from beside.processes import in_fresh_process
from beside.settings import Settings
from beside.utilization import Utilization
from beside.whole_space import in_turn, require_every_config, speed_line, winners_line

# For the pairs of each kernel. With the timing of the winners, the row takes under eight minutes.
SECONDS_FOR_PAIRS = 200

Runs = dict[str, Any]  # By tool: a Run of its module, with "busy".


def our_environment() -> dict[str, str]:
    """One card, as Kernel Tuner has, and those of our variables that describe the machine."""
    kept = ("TUNEFLEET_POSTGRES_", "TUNEFLEET_NVIDIA_", "TUNEFLEET_CUDA_", "TUNEFLEET_DOUBLE_")
    variables = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    return variables | {"TUNEFLEET_DEVICES": "cuda:0"}


def run_pair(settings: Settings, case: Case, uuid: str, pair: int) -> Runs:
    runs: Runs = {}

    def run_ours() -> None:
        runs["ours"] = ours.tune(settings.bin_dir, case.job_file, our_environment())

    def run_theirs() -> None:
        if not settings.alone:
            runs["theirs"] = in_fresh_process(theirs.tune, case)

    with Utilization(uuid) as card:
        in_turn(pair, run_ours, run_theirs)
    require_every_config(case, *runs.values())
    for run in runs.values():
        run["busy"] = card.percent(run["start"], run["seconds"])
    return runs


def busy_text(runs: list[Any]) -> str:
    percents = [run["busy"] for run in runs]
    return "NVML does not tell" if None in percents else f"{spread(percents, 0)}%"


def measure_kernel(
    name: str, case: Case, uuid: str, settings: Settings, journal: Journal
) -> Findings:
    start = time.monotonic()
    pairs: list[Runs] = []
    for i in range(settings.pairs):
        if pairs and (time.monotonic() - start) * (i + 1) / i > SECONDS_FOR_PAIRS:
            break
        pairs.append(journal.step(f"{name}, pair {i + 1}", run_pair, settings, case, uuid, i))
    our_runs = [pair["ours"] for pair in pairs]
    notes = [f"{name}, our seconds in {len(pairs)} runs: {shares([r['parts'] for r in our_runs])}"]
    busy = "  the card is busy"
    if settings.alone:
        seconds = f"{median(run['seconds'] for run in our_runs):.2f} s"
        work = f"{name}, all {len(case.configs())} configs"
        return Findings([Line(work, seconds), Line(busy, busy_text(our_runs))], notes)

    their_runs = [pair["theirs"] for pair in pairs]
    both = list(zip(our_runs, their_runs, strict=True))
    notes.append(f"{name}, Kernel Tuner's seconds: {shares([r['parts'] for r in their_runs])}")
    lines = [
        speed_line(name, case, both),
        Line(busy, busy_text(our_runs), busy_text(their_runs)),
        winners_line(name, case, both, journal),
    ]
    return Findings(lines, notes)


def measure(settings: Settings, journal: Journal) -> Findings:
    with tempfile.TemporaryDirectory(prefix="tunefleet-bench-") as folder:
        machine = ours.LocalServer(settings.bin_dir, Path(folder), our_environment()).ask("doctor")
        card = next((each for each in machine["devices"] if each["backend"] == "cuda"), None)
        if card is None:
            reason = next(
                each["reason"] for each in machine["missing"] if each["backend"] == "cuda"
            )
            return Findings([Line("GPU", f"not run: {reason}", met=False)])
        findings = Findings(notes=[f"{card['device']}, {card['toolkit']}, driver {card['driver']}"])
        for name, case in [("CUDA GEMM", GPU_GEMM), ("CUDA convolution", GPU_CONVOLUTION)]:
            resizing = {"workloads": {"n": [settings.gpu_size]}}
            sized = case.changed(resizing, Path(folder)) if settings.gpu_size else case
            found = measure_kernel(name, sized, card["uuid"], settings, journal)
            findings.lines += found.lines
            findings.notes += found.notes
    return findings

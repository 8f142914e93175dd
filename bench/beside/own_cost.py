"""The rows that measure Tunefleet by itself: a trial's cost, a repeated job, and memory."""

import json
import re
import time
from pathlib import Path
from statistics import median

from beside import ours
from beside.cases import GEMM
from beside.findings import Findings, Line, shares, spread
from beside.journal import Journal
from beside.settings import Settings

GOAL_TRIAL_MS = 2
GOAL_AGAIN_SECONDS = 1

# Flat means that the last nine tenths of the trials add less than this for each.
GOAL_BYTES_A_TRIAL = 100
MEMORY_JOBS = 20

# Each writes one element, so that there is something to verify.
EMPTY_KERNELS = {
    "c": "void empty(int* y) { y[0] = 1; }",
    "opencl": "__kernel void empty(__global int* y) { y[0] = 1; }",
}


def write_empty_job(folder: Path, language: str, trials: int, first: int = 0) -> Path:
    """Its parameters are hidden from the source, which is therefore compiled once."""
    inner = 100 if trials % 100 == 0 else 1
    job = {
        "kernel": {"source": EMPTY_KERNELS[language], "language": language, "entry": "empty"},
        "parameters": {
            "outer": {"values": f"range({first}, {first + trials // inner})", "as": "none"},
            "inner": {"values": f"range({inner})", "as": "none"},
        },
        "arguments": [{"name": "y", "type": "int32", "size": 1, "access": "write"}],
        "search": {"strategy": "brute_force"},
    }
    if language == "opencl":
        job["launch"] = {"block": [1], "threads": [1]}
    path = folder / "empty.json"
    path.write_text(json.dumps(job))
    return path


def run_empty(settings: Settings, language: str) -> ours.Run:
    with ours.local_server(settings.bin_dir) as server:
        return server.submit(write_empty_job(server.folder, language, settings.overhead_trials))


def measure_overhead(settings: Settings, journal: Journal) -> Findings:
    findings = Findings()
    trials = settings.overhead_trials
    for language in EMPTY_KERNELS:
        runs = [
            journal.step(
                f"{trials} empty trials, {language}, run {i + 1}", run_empty, settings, language
            )
            for i in range(settings.pairs)
        ]
        each_ms = [run["seconds"] / run["measured"] * 1e3 for run in runs]
        findings.lines.append(
            Line(
                f"a trial of an empty kernel, {language}",
                f"{spread(each_ms)} ms",
                goal=f"under {GOAL_TRIAL_MS} ms",
                met=median(each_ms) < GOAL_TRIAL_MS,
            )
        )
        parts = shares([run["parts"] for run in runs], 1e3 / trials)
        findings.notes.append(f"ms for each of {trials} trials, {language}: {parts}")
    return findings


def run_again(settings: Settings, empty: bool) -> list[ours.Run]:
    with ours.local_server(settings.bin_dir) as server:
        job = GEMM.job_file
        if empty:
            job = write_empty_job(server.folder, "c", settings.overhead_trials)
        first = server.submit(job)
        runs = [server.submit(job) for _ in range(settings.pairs)]
    if any(run["measured"] > 0 or run["winner"] != first["winner"] for run in runs):
        raise RuntimeError(f"the job was not wholly reused: {runs}")
    return runs


def measure_again(settings: Settings, journal: Journal) -> Findings:
    findings = Findings()
    for name, empty in [("gemm", False), ("the empty kernel", True)]:
        runs = journal.step(f"{name} again, {settings.pairs} times", run_again, settings, empty)
        seconds = [run["seconds"] for run in runs]
        findings.lines.append(
            Line(
                f"{name} again, {runs[0]['reused']} trials",
                f"{spread(seconds, 3)} s",
                goal=f"under {GOAL_AGAIN_SECONDS} s",
                met=median(seconds) < GOAL_AGAIN_SECONDS,
            )
        )
    return findings


def resident_mib(pid: int) -> float:
    resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert resident
    return int(resident[1]) / 1024


def watch_memory(settings: Settings, jobs: int) -> list[dict[str, float]]:
    """Readings, twice a second, while one server and one agent work through all the trials."""
    readings: list[dict[str, float]] = []
    each = -(-settings.memory_trials // jobs)
    with ours.local_server(settings.bin_dir, {"TUNEFLEET_TIMELINE": ""}) as server:
        pids = server.ask("local", "status")["pids"]
        for done in range(0, each * jobs, each):
            job_file = write_empty_job(server.folder, "c", each, first=done)
            [job] = server.ask("submit", "--detach", job_file)
            while job["state"] in ("queued", "running"):
                time.sleep(0.5)
                job = server.ask("status", job["id"])
                reading = {part: resident_mib(pids[part]) for part in ("agent", "server")}
                readings.append(reading | {"trials": done + job["trials"]["measured"]})
            if job["state"] != "succeeded" or job["trials"]["measured"] != each:
                raise RuntimeError(f"the job did not measure {each} trials: {job}")
    return readings


def measure_memory(settings: Settings, journal: Journal) -> Findings:
    findings = Findings()
    trials = settings.memory_trials
    for jobs, name in [(1, "one job"), (MEMORY_JOBS, f"{MEMORY_JOBS} jobs")]:
        readings = journal.step(f"{trials} trials in {name}", watch_memory, settings, jobs)
        for part in ("agent", "server"):
            # The most so far, at each tenth of the trials.
            peaks = [
                max(
                    [readings[0][part]]
                    + [each[part] for each in readings if each["trials"] <= trials * tenth / 10]
                )
                for tenth in range(1, 11)
            ]
            growth = (peaks[-1] - peaks[0]) * 2**20 / (0.9 * trials)
            findings.lines.append(
                Line(
                    f"the {part}'s memory, {trials} trials in {name}",
                    f"{peaks[0]:.1f} to {peaks[-1]:.1f} MiB",
                    result=f"{growth:.0f} bytes a trial",
                    goal=f"under {GOAL_BYTES_A_TRIAL}",
                    met=growth < GOAL_BYTES_A_TRIAL,
                )
            )
            steps = " ".join(f"{peak:.1f}" for peak in peaks)
            findings.notes.append(f"the {part}'s MiB at each tenth, {name}: {steps}")
    return findings

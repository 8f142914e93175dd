"""Measures every config of a large OpenCL space once, with no tuner, and keeps the result."""

import hashlib
import platform
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypedDict

import numpy as np  # type: ignore[import-not-found, unused-ignore]

from beside import bare
from beside.cases import Case, Config, key_of
from beside.journal import Journal
from beside.processes import CORES, fresh_processes
from beside.theirs import ATOL

PARTS = 32  # Each is a step of the journal.
MOST_RUNS = 7
MOST_MS = 20  # Of one config's runs in the sweep.

LEADERS = 120  # PoCL keeps 128 kernels loaded.
HEATS = 5
SECONDS_IN_TURNS = 7
ROUNDS_FOR_LEADERS = 3


class Entry(TypedDict):
    config: Config
    compile_ms: float
    time_ms: float


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()


def folder_of(case: Case, cache_dir: Path) -> Path:
    """Another kernel, space or machine gets another record."""
    identity = f"{case.job}{case.source_file.read_text()}{processor()}{CORES}"
    return cache_dir / f"record-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def compile_and_verify(case: Case, configs: list[Config]) -> list[float]:
    """Each config's compile time, in CPU milliseconds, as if it shared nothing with the others."""
    rig = bare.OpenClRig(case)
    rig.load_compiler()
    answer = case.answer(rig.arguments)
    build_seconds: dict[str, float] = {}
    times_ms = []
    for config in configs:
        start = bare.all_cpu_seconds()
        launch = rig.build(config)
        built = bare.all_cpu_seconds()
        launch()
        seconds = build_seconds.setdefault(case.source(config), built - start)
        times_ms.append((seconds + bare.all_cpu_seconds() - built) * 1e3)
        if not np.allclose(rig.take_output(), answer, atol=ATOL):
            raise RuntimeError(f"the output is wrong for {config}")
    return times_ms


def sweep(case: Case, configs: list[Config]) -> list[float]:
    """Each config's time as a multiple of one other's. They take turns, which cancels drift."""
    rig = bare.OpenClRig(case)
    every = case.configs()
    yardstick = rig.build(every[len(every) // 2])
    multiples = []
    for config in configs:
        launch = rig.build(config)
        runs: list[float] = []
        beside = [yardstick()]
        while len(runs) < MOST_RUNS and sum(runs) < MOST_MS:
            runs.append(launch())
            beside.append(yardstick())
        multiples.append(statistics.median_low(runs) / statistics.median_low(beside))
    return multiples


def in_parts(case: Case) -> list[list[Config]]:
    """Configs that share a source stay together."""
    configs = sorted(case.configs(), key=case.source)
    sources = {source: i for i, source in enumerate(dict.fromkeys(map(case.source, configs)))}
    parts: list[list[Config]] = [[] for _ in range(PARTS)]
    for config in configs:
        parts[sources[case.source(config)] % PARTS].append(config)
    return parts


def record(case: Case, cache_dir: Path, deadline: float) -> list[Entry]:
    """Every config, fastest first."""
    folder = folder_of(case, cache_dir)
    journal = Journal(folder / "journal.jsonl", deadline)
    parts = in_parts(case)

    def step(name: str, pool: ProcessPoolExecutor, *call: Any) -> Any:
        return journal.step(f"the record, {name}", lambda: pool.submit(*call).result())

    with fresh_processes(1, folder / "pocl") as pool:
        compile_ms = [
            step(f"compiling part {i + 1}", pool, compile_and_verify, case, part)
            for i, part in enumerate(parts)
        ]
        multiples = [
            step(f"timing part {i + 1}", pool, sweep, case, part) for i, part in enumerate(parts)
        ]
    entries: list[Entry] = [
        {"config": config, "compile_ms": compiled, "time_ms": swept}
        for columns in zip(parts, compile_ms, multiples, strict=True)
        for config, compiled, swept in zip(*columns, strict=True)
    ]
    entries.sort(key=lambda entry: entry["time_ms"])

    def in_turns(name: str, chosen: list[Entry]) -> list[float]:
        configs = [entry["config"] for entry in chosen]
        with fresh_processes(1, folder / "pocl") as pool:
            samples = step(name, pool, bare.sample_in_turns, case, configs, SECONDS_IN_TURNS)
        # The lower quartile, since a disturbance only ever adds time.
        return [statistics.quantiles(samples[key_of(config)])[0] for config in configs]

    # The heats are dealt out in turn, so each has the same median, whatever the machine's drift.
    contenders = entries[: HEATS * LEADERS]
    middle = statistics.median(entry["time_ms"] for entry in contenders)
    for heat in range(HEATS):
        times_ms = in_turns(f"heat {heat + 1}", contenders[heat::HEATS])
        for entry, time_ms in zip(contenders[heat::HEATS], times_ms, strict=True):
            entry["time_ms"] = time_ms * middle / statistics.median(times_ms)
    entries.sort(key=lambda entry: entry["time_ms"])

    # The leaders also tell what the unit so far is in milliseconds.
    leaders = entries[:LEADERS]
    rounds = [in_turns(f"leaders, round {i + 1}", leaders) for i in range(ROUNDS_FOR_LEADERS)]
    again = list(map(statistics.fmean, zip(*rounds, strict=True)))
    scale = statistics.median(again) / statistics.median(entry["time_ms"] for entry in leaders)
    for rank, entry in enumerate(entries):
        entry["time_ms"] = again[rank] if rank < LEADERS else entry["time_ms"] * scale
    return sorted(entries, key=lambda entry: entry["time_ms"])

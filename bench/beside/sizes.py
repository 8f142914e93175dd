"""One kernel on many sizes: one job of ours, beside a search of Kernel Tuner's for each size."""

import importlib
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import TypedDict

from beside import bare, ours, theirs
from beside.cases import BATCH_GEMM, Case, Config, key_of
from beside.findings import Findings, Line, shares
from beside.journal import Journal
from beside.processes import in_fresh_process
from beside.settings import Settings
from beside.simulation import seed_strategies
from beside.whole_space import TIE

GOAL = 5
THEIR_TRIALS = 100
THEIR_STRATEGY = "adaptive_tabu_greywolf"  # Its best at 100 trials on the recorded GPUs.
SECONDS_FOR_WINNERS = 2  # Of each size.


class Run(TypedDict):
    seconds: float
    trials: int
    configs: int
    winners: list[Config]  # For each size.
    parts: dict[str, float]


def our_run(settings: Settings, case: Case) -> Run:
    with ours.local_server(settings.bin_dir) as server:
        start = time.monotonic()
        [job] = server.ask("submit", case.job_file)
        end = time.monotonic()
        results = sorted(job["results"], key=lambda result: result["workload"]["m"])
        if job["trials"]["failed"] or any(result["verified"] == "none" for result in results):
            raise RuntimeError(f"not every trial was run and verified: {job}")
        return {
            "seconds": end - start,
            "trials": job["trials"]["measured"],
            "configs": len({key_of(trial["config"]) for trial in server.ask("trials", job["id"])}),
            "winners": [result["config"] for result in results],
            "parts": server.parts(start, end),
        }


def their_run(cases: list[Case], trials: int) -> Run:
    """All in one process, so that PoCL's cache serves a config that comes up again."""
    kernel_tuner = theirs.load(cases[0])
    importlib.import_module(kernel_tuner.interface._STRATEGY_IMPORTS[THEIR_STRATEGY])
    seconds = 0.0
    tried: list[str] = []
    winners: list[Config] = []
    for seed, case in enumerate(cases):
        call = theirs.call_for(case)
        seed_strategies(seed)
        start = time.monotonic()
        results, environment = kernel_tuner.tune_kernel(
            **call, strategy=THEIR_STRATEGY, strategy_options={"max_fevals": trials}
        )
        seconds += time.monotonic() - start
        tried += {key_of({name: each[name] for name in case.parameters}) for each in results}
        winners.append({name: int(environment["best_config"][name]) for name in case.parameters})
    return {
        "seconds": seconds,
        "trials": len(tried),
        "configs": len(set(tried)),
        "winners": winners,
        "parts": {},
    }


def time_winners(cases: list[Case], our: Run, their: Run) -> list[float]:
    """For each size, our winner's time over theirs. They take turns, with no tuner."""
    slowdowns = []
    for case, *pair in zip(cases, our["winners"], their["winners"], strict=True):
        times_ms = bare.time_in_turns(case, pair, SECONDS_FOR_WINNERS)
        slowdowns.append(times_ms[key_of(pair[0])] / times_ms[key_of(pair[1])])
    return slowdowns


def describe(run: Run) -> str:
    return f"{run['trials']} trials of {run['configs']} different configs"


def compare(work: str, our: Run, their: Run, slowdowns: list[float]) -> list[Line]:
    ratio = their["seconds"] / our["seconds"]
    slowdown = geometric_mean(slowdowns)
    seconds = f"{our['seconds']:.0f} s", f"{their['seconds']:.0f} s"
    return [
        Line(work, *seconds, f"{ratio:.1f} times as fast", f"{GOAL} times", ratio >= GOAL),
        Line(
            "  the winners, timed again",
            "",
            "",
            f"{slowdown:.2f} ({min(slowdowns):.2f} to {max(slowdowns):.2f}) times as long",
            f"at most {TIE}",
            slowdown <= TIE,
        ),
    ]


def measure(settings: Settings, journal: Journal) -> Findings:
    workloads = BATCH_GEMM.job["workloads"]
    sizes = workloads["m"][: settings.sizes]
    trials = settings.sizes_trials or THEIR_TRIALS
    space = f"{len(BATCH_GEMM.configs())} configs on {len(sizes)} sizes"
    searches = {
        space: {"max_trials": trials} if settings.sizes_trials else {},
        f"the same with max_configs: {trials}": {"max_configs": trials},
    }
    with tempfile.TemporaryDirectory(prefix="tunefleet-bench-") as folder:

        def on(name: str, batches: list[int], search: dict[str, int]) -> Case:
            changes = {"workloads": workloads | {"m": batches}, "search": search}
            return BATCH_GEMM.changed(changes, Path(folder, name))

        runs = {
            work: journal.step(f"{work}, ours", our_run, settings, on(f"all{i}", sizes, search))
            for i, (work, search) in enumerate(searches.items())
        }
        notes = [
            f"{work}: {describe(our)}; seconds: {shares([our['parts']])}"
            for work, our in runs.items()
        ]
        if settings.alone:
            return Findings([Line(work, f"{runs[work]['seconds']:.0f} s") for work in runs], notes)
        cases = [on(str(size), [size], {}) for size in sizes]
        their = journal.step(f"{space}, theirs", in_fresh_process, their_run, cases, trials)
        notes.append(f"its {THEIR_STRATEGY}: {describe(their)}")
        lines: list[Line] = []
        for work, our in runs.items():
            slowdowns = journal.step(
                f"{work}, winners", in_fresh_process, time_winners, cases, our, their
            )
            lines += compare(work, our, their, slowdowns)
    return Findings(lines, notes)

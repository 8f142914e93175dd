"""Wall time until a tool has measured a config within 5% of a large space's optimum."""

import importlib
import json
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

from beside import ours, theirs
from beside.cases import CONVOLUTION, key_of
from beside.findings import Findings, Line, shares, spread
from beside.journal import Journal
from beside.processes import in_fresh_process
from beside.record import Entry, folder_of, record
from beside.settings import Settings
from beside.simulation import ReachedError, Simulator, cost_seconds, seed_strategies
from beside.whole_space import in_turn

GOAL = 5
WITHIN = 1.05
BUDGET = 400
POLL_SECONDS = 0.25

# All that it has for one objective, except brute force and those that need other packages.
STRATEGIES = [
    "adaptive_tabu_greywolf",
    "basinhopping",
    "bayes_opt",
    "diff_evo",
    "dual_annealing",
    "firefly_algorithm",
    "genetic_algorithm",
    "greedy_ils",
    "greedy_mls",
    "hybrid_vndx",
    "minimize",
    "mls",
    "ordered_greedy_mls",
    "pso",
    "random_sample",
    "simulated_annealing",
]


class Run(TypedDict):
    seconds: float
    trials: int
    reached: bool  # If not, the search ended first.
    parts: dict[str, float]


def write_cache_file(entries: list[Entry], path: Path) -> None:
    """The record, in Kernel Tuner's format."""
    names = list(CONVOLUTION.parameters)
    cache = {
        ",".join(str(entry["config"][name]) for name in names): {
            **entry["config"],
            "time": entry["time_ms"],
            "compile_time": entry["compile_ms"],
        }
        for entry in entries
    }
    header = {"tune_params_keys": names, "tune_params": CONVOLUTION.parameters}
    path.write_text(json.dumps({**header, "cache": cache}))


def simulate(cache_file: Path, strategy: str, seeds: int) -> list[tuple[float, int]]:
    """Each search's seconds and trials. One that ends short of the goal takes for ever."""
    simulator = Simulator(cache_file)
    enough_ms = WITHIN * simulator.optimum_ms
    searches = []
    # The real runs take the seeds from 0 on, so the choice is not fitted to them.
    for seed in range(1000, 1000 + seeds):
        tried, choosing = simulator.search(strategy, BUDGET, seed, enough_ms=enough_ms)
        reached = tried[-1]["time"] <= enough_ms
        seconds = sum(map(cost_seconds, tried)) + choosing if reached else float("inf")
        searches.append((seconds, len(tried)))
    return searches


def their_run(strategy: str, seed: int, good: set[str]) -> Run:
    call = theirs.call_for(CONVOLUTION)
    kernel_tuner = theirs.load(CONVOLUTION)
    importlib.import_module(kernel_tuner.interface._STRATEGY_IMPORTS[strategy])
    tried: set[str] = set()

    def note(result: dict[str, Any]) -> int:
        key = key_of({name: int(result[name]) for name in CONVOLUTION.parameters})
        tried.add(key)
        if key in good:
            raise ReachedError
        return 0

    seed_strategies(seed)
    start = time.monotonic()
    reached = False
    try:
        options = {"max_fevals": BUDGET}
        kernel_tuner.tune_kernel(
            **call, strategy=strategy, strategy_options=options, metrics={"noted": note}
        )
    except ReachedError:
        reached = True
    seconds = time.monotonic() - start
    return {"seconds": seconds, "trials": len(tried), "reached": reached, "parts": {}}


def our_run(settings: Settings, seed: int, good: set[str]) -> Run:
    """The time is that at which a client first sees such a trial."""
    with ours.local_server(settings.bin_dir) as server:
        job_file = server.folder / "job.json"
        kernel = {"source": CONVOLUTION.source_file.read_text(), "language": "opencl"}
        changes = {
            "kernel": kernel | {"entry": CONVOLUTION.entry},
            "search": {"seed": seed, "max_trials": BUDGET},
        }
        job_file.write_text(json.dumps(CONVOLUTION.job | changes))
        start = time.monotonic()
        [job] = server.ask("submit", "--detach", job_file)
        trials: list[Any] = []
        reached = False
        while not reached and len(trials) < BUDGET:
            time.sleep(POLL_SECONDS)
            before, trials = trials, server.ask("trials", job["id"])
            reached = any(t["status"] == "ok" and key_of(t["config"]) in good for t in trials)
            if trials == before and server.ask("status", job["id"])["state"] == "failed":
                raise RuntimeError(f"the search failed: {trials}")
        end = time.monotonic()
        return {
            "seconds": end - start,
            "trials": len(trials),
            "reached": reached,
            "parts": server.parts(start, end),
        }


def run_pair(settings: Settings, strategy: str, seed: int, good: set[str]) -> tuple[Run, Run]:
    return in_turn(
        seed,
        lambda: our_run(settings, seed, good),
        lambda: in_fresh_process(their_run, strategy, seed, good),
    )


def choose_strategy(settings: Settings, entries: list[Entry], deadline: float) -> tuple[str, str]:
    """Kernel Tuner's best for this space, and a remark on how the others do."""
    folder = folder_of(CONVOLUTION, settings.cache_dir)
    cache_file = folder / "convolution.json"
    write_cache_file(entries, cache_file)
    kept = Journal(folder / f"strategies-{version('kernel-tuner')}.jsonl", deadline)
    medians = []
    for name in STRATEGIES:
        step = f"simulating {name}, {settings.seeds} seeds"
        searches: list[tuple[float, int]] = kept.step(
            step, in_fresh_process, simulate, cache_file, name, settings.seeds
        )
        medians.append((median(s[0] for s in searches), median(s[1] for s in searches), name))
    medians.sort()
    ranking = ", ".join(
        f"{name} {s:.0f} s ({trials:.0f} trials)" for s, trials, name in medians[:4]
    )
    return medians[0][2], f"Kernel Tuner's best strategies, simulated on the record: {ranking}"


def describe(runs: list[Run]) -> str:
    endings = {True: "", False: ", not reached"}
    return ", ".join(
        f"{run['seconds']:.1f} s ({run['trials']} trials{endings[run['reached']]})" for run in runs
    )


def measure(settings: Settings, journal: Journal) -> Findings:
    entries = record(CONVOLUTION, settings.cache_dir, journal.deadline)
    optimum_ms = entries[0]["time_ms"]
    good = {key_of(e["config"]) for e in entries if e["time_ms"] <= WITHIN * optimum_ms}
    work = f"to within 5% of the best of {len(entries)}, no final"
    notes = [
        f"{len(good)} configs are within 5% of the optimum's {optimum_ms:.3f} ms; the median takes"
        f" {median(e['time_ms'] for e in entries):.2f} ms, the slowest {entries[-1]['time_ms']:.0f}"
    ]
    seeds = range(settings.pairs)
    if settings.alone:
        runs = [journal.step(f"search, run {i + 1}", our_run, settings, i, good) for i in seeds]
        line = Line(work, f"{spread((run['seconds'] for run in runs), 1)} s")
    else:
        strategy, ranking = choose_strategy(settings, entries, journal.deadline)
        pairs = [
            journal.step(f"search, pair {i + 1}", run_pair, settings, strategy, i, good)
            for i in seeds
        ]
        runs, their_runs = [our for our, _ in pairs], [their for _, their in pairs]
        # A search of theirs that ends short counts as if it had arrived, and one of ours as never.
        our_seconds = median(run["seconds"] if run["reached"] else float("inf") for run in runs)
        their_seconds = median(run["seconds"] for run in their_runs)
        ratio = their_seconds / our_seconds
        figures = f"{our_seconds:.1f} s", f"{their_seconds:.1f} s", f"{ratio:.1f} times sooner"
        line = Line(work, *figures, f"{GOAL} times", ratio >= GOAL)
        notes += [ranking, f"its {strategy}: {describe(their_runs)}"]
    notes += [f"ours: {describe(runs)}", f"our seconds: {shares([run['parts'] for run in runs])}"]
    return Findings([line], notes)

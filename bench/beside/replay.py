"""Simulated: recorded GPUs, with Kernel Tuner's loop and with eight compile processes of ours."""

import subprocess
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, geometric_mean

from beside.findings import Findings, Line
from beside.journal import Journal
from beside.processes import in_fresh_process
from beside.settings import Settings
from beside.simulation import Simulator, cost_seconds

GOALS = {"cold": 10, "warm": 40}
TRIALS = 200
SEEDS_IN_A_STEP = 4
BUDGET = 400  # It sets the pace of some strategies. Only the first 200 trials count.

# The five of its strategies with the highest scores at 200 trials (docs/benchmarks.md).
STRATEGIES = [
    "adaptive_tabu_greywolf",
    "genetic_algorithm",
    "hybrid_vndx",
    "pso",
    "simulated_annealing",
]

Gains = list[tuple[float, float]]  # Seconds, and the score from then on.


def their_searches(recording: Path, seeds: int) -> dict[str, tuple[float, float]]:
    """For each strategy, the mean score and seconds at 200 trials."""
    simulator = Simulator(recording)
    means = {}
    for strategy in STRATEGIES:
        scores, seconds = [], []
        for seed in range(seeds):
            tried = simulator.search(strategy, BUDGET, seed, most=TRIALS)[0]
            times = [result["time"] for result in tried if "__error__" not in result]
            scores.append(simulator.optimum_ms / min(times, default=float("inf")))
            seconds.append(sum(map(cost_seconds, tried)))
        means[strategy] = (fmean(scores), fmean(seconds))
    return means


def our_searches(settings: Settings, recordings: list[Path], seeds: range) -> str:
    program = settings.bin_dir / "replay_bench"
    command = [program, "--first-seed", seeds.start, "--seeds", len(seeds), *recordings]
    return subprocess.check_output(list(map(str, command)), text=True)


def seconds_to(score: float, searches: list[Gains]) -> float:
    """When the mean score of these searches reaches `score`."""
    rises = sorted(
        (seconds, after - before)
        for gains in searches
        for (_, before), (seconds, after) in zip([(0.0, 0.0), *gains], gains, strict=False)
    )
    total = 0.0
    for seconds, rise in rises:
        total += rise
        if total / len(searches) >= score - 1e-6:  # Scores are printed to six places.
            return seconds
    return float("inf")


def measure(settings: Settings, journal: Journal) -> Findings:
    assert settings.recordings
    recordings = sorted(settings.recordings.glob("*.json*"))
    if not recordings:
        return Findings([Line("replay", f"not run: {settings.recordings} is empty", met=False)])
    kept = Journal(settings.cache_dir / f"replay-{version('kernel-tuner')}.jsonl", journal.deadline)
    theirs: dict[Path, dict[str, tuple[float, float]]] = {
        path: kept.step(
            f"Kernel Tuner on {path.name} ({path.stat().st_size} bytes), {settings.seeds} seeds",
            in_fresh_process,
            their_searches,
            path,
            settings.seeds,
        )
        for path in recordings
    }
    rival = max(STRATEGIES, key=lambda name: fmean(each[name][0] for each in theirs.values()))

    ours: dict[tuple[str, Path], dict[str, Gains]] = defaultdict(lambda: defaultdict(list))
    printed = ""
    for first in range(0, settings.seeds, SEEDS_IN_A_STEP):
        seeds = range(first, min(first + SEEDS_IN_A_STEP, settings.seeds))
        step = f"replay, seeds {seeds[0]} to {seeds[-1]}"
        printed += journal.step(step, our_searches, settings, recordings, seeds)
    for line in printed.splitlines():
        name, start, seed, at, reached, _ = line.split("\t")
        ours[start, Path(name)][seed].append((float(at), float(reached)))

    def compare(start: str, paths: list[Path]) -> tuple[float, float, float]:
        score, seconds = (fmean(theirs[path][rival][i] for path in paths) for i in (0, 1))
        searches = [gains for path in paths for gains in ours[start, path].values()]
        return score, seconds, seconds_to(score, searches)

    findings = Findings(notes=[f"Kernel Tuner's best strategy at {TRIALS} trials is {rival}"])
    sooner: dict[str, list[float]] = defaultdict(list)
    for path in recordings:
        results = []
        for start in GOALS:
            score, seconds, our_seconds = compare(start, [path])
            sooner[start].append(seconds / our_seconds)
            results.append(f"{our_seconds:.1f} s {start} ({sooner[start][-1]:.1f} times sooner)")
        findings.notes.append(
            f"{path.name}: it scores {score:.3f} in {seconds:.0f} s; "
            f"we do in {' and '.join(results)}"
        )
    for start, goal in GOALS.items():
        score, seconds, our_seconds = compare(start, recordings)
        last = [gains[-1][1] for path in recordings for gains in ours[start, path].values()]
        findings.notes.append(f"our score after {TRIALS} trials, {start}: {fmean(last):.3f}")
        findings.lines.append(
            Line(
                f"simulated, no final: to a score of {score:.3f}, {start}",
                f"{our_seconds:.1f} s",
                f"{seconds:.1f} s",
                f"{seconds / our_seconds:.1f} times sooner",
                f"{goal} times",
                seconds / our_seconds >= goal,
            )
        )
        # In the mean score, a lead on one recording makes up for a lag on another.
        ratios = sooner[start]
        typical = geometric_mean(ratios) if min(ratios) > 0 else 0
        findings.lines.append(
            Line(
                "  to its score on each recording, geometric mean",
                "",
                result=f"{typical:.1f} times sooner ({min(ratios):.1f} to {max(ratios):.1f})",
            )
        )
    return findings

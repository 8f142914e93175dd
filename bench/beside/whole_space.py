"""The rows in which both tools try every config."""

from collections.abc import Callable
from statistics import median
from typing import TypeVar

from beside import bare, ours, theirs
from beside.cases import Case, key_of
from beside.findings import Findings, Line, shares, spread
from beside.journal import Journal
from beside.processes import CORES, in_fresh_process
from beside.settings import Settings

First = TypeVar("First")
Second = TypeVar("Second")
Pair = tuple[ours.Run, theirs.Run]

GOAL = 2
SECONDS_FOR_WINNERS = 4
TIE = 1.02  # The independent timing tells no closer times apart.

# On PoCL 3.1 the agent skips most of the builtins' header, which no GPU's driver gains from.
NO_SHORTCUT = {"TUNEFLEET_POCL_ALL_BUILTINS": "1"}


def in_turn(
    pair: int, first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """Every other pair runs in the other order."""
    if pair % 2 == 0:
        return first(), second()
    earlier = second()
    return first(), earlier


def require_every_config(case: Case, *runs: ours.Run | theirs.Run) -> None:
    if any(run["measured"] != len(case.configs()) for run in runs):
        raise RuntimeError(f"a tool did not measure every config: {runs}")


def run_pair(settings: Settings, case: Case, pair: int) -> Pair:
    runs = in_turn(
        pair,
        lambda: ours.tune(settings.bin_dir, case.job_file, NO_SHORTCUT),
        lambda: in_fresh_process(theirs.tune, case),
    )
    require_every_config(case, *runs)
    return runs


def run_with_shortcut(settings: Settings, case: Case) -> ours.Run:
    run = ours.tune(settings.bin_dir, case.job_file)
    require_every_config(case, run)
    return run


def speed_line(name: str, case: Case, pairs: list[Pair]) -> Line:
    ratios = [their["seconds"] / our["seconds"] for our, their in pairs]
    return Line(
        f"{name}, all {len(case.configs())} configs",
        f"{median(our['seconds'] for our, _ in pairs):.2f} s",
        f"{median(their['seconds'] for _, their in pairs):.2f} s",
        f"{spread(ratios)} times as fast",
        f"{GOAL} times",
        median(ratios) >= GOAL,
    )


def winners_line(name: str, case: Case, pairs: list[Pair], journal: Journal) -> Line:
    """Times them in turns, with no tuner."""
    winners = {key_of(run["winner"]): run["winner"] for pair in pairs for run in pair}
    times_ms: dict[str, float] = journal.step(
        f"{name}, winners of {len(pairs)} pairs",
        in_fresh_process,
        bare.time_in_turns,
        case,
        list(winners.values()),
        SECONDS_FOR_WINNERS,
    )
    our_ms = [times_ms[key_of(our["winner"])] for our, _ in pairs]
    their_ms = [times_ms[key_of(their["winner"])] for _, their in pairs]
    slowdowns = [our / their for our, their in zip(our_ms, their_ms, strict=True)]
    return Line(
        "  the winners, timed again",
        f"{median(our_ms):.3f} ms",
        f"{median(their_ms):.3f} ms",
        f"{spread(slowdowns)} times as long",
        f"at most {TIE}",
        median(slowdowns) <= TIE,
    )


def measure_alone(name: str, case: Case, settings: Settings, journal: Journal) -> Findings:
    runs = [
        journal.step(
            f"{name}, run {i + 1}", ours.tune, settings.bin_dir, case.job_file, NO_SHORTCUT
        )
        for i in range(settings.pairs)
    ]
    return Findings(
        [Line(name, f"{spread(run['seconds'] for run in runs)} s")],
        [f"our seconds: {shares([run['parts'] for run in runs])}"],
    )


def measure(name: str, case: Case, settings: Settings, journal: Journal) -> Findings:
    if settings.alone:
        return measure_alone(name, case, settings, journal)
    pairs: list[Pair] = []
    shortcut_pairs: list[Pair] = []
    for i in range(settings.pairs):
        pairs.append(journal.step(f"{name}, pair {i + 1}", run_pair, settings, case, i))
        if case.is_opencl:
            run = journal.step(f"{name}, shortcut {i + 1}", run_with_shortcut, settings, case)
            shortcut_pairs.append((run, pairs[-1][1]))
    cost = journal.step(f"{name}, floor", in_fresh_process, bare.bare_cost, case)
    our_seconds = median(our["seconds"] for our, _ in pairs)
    our_compiling = median(our["compile_seconds"] for our, _ in pairs)
    floors = {
        "the floor": cost["compile_cpu_seconds"] / CORES + cost["run_seconds"],
        "the same with our compile times": our_compiling / CORES + cost["run_seconds"],
    }
    lines = [
        speed_line(name, case, pairs),
        *(
            Line(
                f"  {how}",
                "",
                f"{floor:.2f} s",
                f"we take {our_seconds / floor:.2f} times that",
            )
            for how, floor in floors.items()
        ),
        winners_line(name, case, pairs, journal),
    ]
    if shortcut_pairs:
        lines.append(speed_line(f"{name} with PoCL 3.1's shortcut", case, shortcut_pairs))
    notes = [
        f"our seconds: {shares([our['parts'] for our, _ in pairs])}",
        f"Kernel Tuner's seconds: {shares([their['parts'] for _, their in pairs])}",
        f"its import, not counted: {median(their['import_seconds'] for _, their in pairs):.2f} s",
        f"compilers need {cost['compile_cpu_seconds']:.2f} s of a core plainly, and"
        f" {our_compiling:.2f} s with us; one run of each config takes {cost['run_seconds']:.2f} s",
    ]
    return Findings(lines, notes)

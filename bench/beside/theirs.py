"""Kernel Tuner's side, with its defaults and verification. Call these in a fresh process."""

import importlib
import time
import warnings
from typing import Any, TypedDict

from beside.cases import Case, Config

# Its default of 1e-6 would reject a float32 sum that is taken in another order.
ATOL = 1e-2


class Run(TypedDict):
    start: float  # By time.monotonic().
    seconds: float  # Of the call of tune_kernel alone.
    import_seconds: float
    measured: int
    winner: Config
    parts: dict[str, float]


def load(case: Case) -> Any:
    """Imports all that tune_kernel would, so that this is not counted."""
    warnings.filterwarnings("ignore", message="None of the tunable parameters specify thread block")
    warnings.filterwarnings("ignore", message="Non-empty compiler output")
    kernel_tuner = importlib.import_module("kernel_tuner")
    backend = "opencl" if case.is_opencl else "nvcuda" if case.is_cuda else "compiler"
    for module in (f"backends.{backend}", "runners.sequential", "strategies.brute_force"):
        importlib.import_module(f"kernel_tuner.{module}")
    return kernel_tuner


def call_for(case: Case) -> dict[str, Any]:
    """The arguments of tune_kernel."""
    arguments = case.arguments()
    call = {
        "kernel_name": case.entry,
        "kernel_source": case.source_file.read_text(),
        "arguments": arguments,
        "tune_params": case.parameters,
        "answer": [case.answer(arguments)] + [None] * (len(arguments) - 1),
        "atol": ATOL,
        "quiet": True,
    }
    if not (case.is_opencl or case.is_cuda):
        return call | {"lang": "C", "problem_size": 1, "compiler_options": ["-O3", "-fopenmp"]}
    names = list(case.parameters)
    return call | {
        "lang": "NVCUDA" if case.is_cuda else "OpenCL",
        "problem_size": lambda config: case.launch("threads", {n: config[n] for n in names}),
        "block_size_names": list(case.job["launch"]["block"]),
        "restrictions": case.restrictions(),
    }


def tune(case: Case) -> Run:
    call = call_for(case)
    before_import = time.monotonic()
    kernel_tuner = load(case)
    start = time.monotonic()
    results, environment = kernel_tuner.tune_kernel(**call)
    seconds = time.monotonic() - start
    parts = {
        part: sum(result[f"{field}_time"] for result in results) / 1e3
        for part, field in [
            ("compiling", "compile"),
            ("first launch and verifying", "verification"),
            ("timing", "benchmark"),
        ]
    }
    return {
        "start": start,
        "seconds": seconds,
        "import_seconds": start - before_import,
        "measured": sum("__error__" not in result for result in results),
        "winner": {name: int(environment["best_config"][name]) for name in case.parameters},
        "parts": parts | {"the rest": seconds - sum(parts.values())},
    }

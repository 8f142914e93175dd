"""Kernel Tuner's own simulation mode, on one of its cache files."""

import contextlib
import functools
import gzip
import importlib
import io
import json
import random
import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np  # type: ignore[import-not-found, unused-ignore]

Result = dict[str, Any]

RUNS = 8  # Of each config: one to verify it, and seven to time it.


class ReachedError(BaseException):
    """Ends a search from inside. Strategies catch what derives from Exception."""


def seed_strategies(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def cost_seconds(result: Result) -> float:
    """Of compiling a config and running it as often as Kernel Tuner does by default."""
    if "__error__" in result:
        return float(result.get("compile_time", 0)) / 1e3
    samples = result.get("times") or [result["time"]]
    return float(result["compile_time"] + sum(samples[i % len(samples)] for i in range(RUNS))) / 1e3


class Simulator:
    """The space is the configs that the file holds."""

    def __init__(self, cache_file: Path) -> None:
        opener = gzip.open if cache_file.suffix == ".gz" else open
        with opener(cache_file, "rt") as file:
            recording = json.load(file)
        self._kernel_tuner = importlib.import_module("kernel_tuner")
        self._parameters = {n: recording["tune_params"][n] for n in recording["tune_params_keys"]}
        self._cache: dict[str, Result] = recording["cache"]
        for result in self._cache.values():
            if not isinstance(result.get("time"), float | int):
                result["__error__"] = self._kernel_tuner.util.RuntimeFailedConfig()
        self.optimum_ms = min(r["time"] for r in self._cache.values() if "__error__" not in r)

    def _key(self, config: Result) -> str:
        return ",".join(str(config[name]) for name in self._parameters)

    @functools.cached_property
    def _space(self) -> Any:
        def holds(*values: object) -> bool:
            return ",".join(map(str, values)) in self._cache

        restriction = importlib.import_module("constraint").FunctionConstraint(holds)
        return self._kernel_tuner.searchspace.Searchspace(self._parameters, [restriction], 2**31)

    def search(
        self, strategy: str, budget: int, seed: int, most: int | None = None, enough_ms: float = 0
    ) -> tuple[list[Result], float]:
        """The distinct configs that it tried, in order, and the CPU seconds that choosing took.

        It ends early after `most` configs, or at one that takes at most `enough_ms`.
        """
        tried: dict[str, Result] = {}
        runner = importlib.import_module("kernel_tuner.runners.simulation")

        def note(_names: object, result: Result, *_rest: object) -> None:
            tried[self._key(result)] = result
            if len(tried) == most or ("__error__" not in result and result["time"] <= enough_ms):
                raise ReachedError

        space = self._space
        seed_strategies(seed)
        start = time.process_time()
        # The file is read and its space is listed once, not for every search. The runner prints
        # each config at its first visit, which is where they are noted.
        with (
            mock.patch("kernel_tuner.interface.Searchspace", return_value=space),
            mock.patch("kernel_tuner.util.process_cache", return_value=self._cache),
            mock.patch("kernel_tuner.util.close_cache"),
            mock.patch.object(runner.util, "print_config_output", note),
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(),
            contextlib.suppress(ReachedError),
        ):
            warnings.simplefilter("ignore")
            self._kernel_tuner.tune_kernel(
                "recorded",
                "__kernel void recorded() {}",
                1,
                [],
                self._parameters,
                lang="OpenCL",
                strategy=strategy,
                strategy_options={"max_fevals": budget},
                cache="recorded.json",
                simulation_mode=True,
                quiet=True,
            )
        return list(tried.values()), time.process_time() - start

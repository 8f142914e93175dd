"""Tunes GPU kernels with Tunefleet, and looks up their best configs.

rows = tunefleet.tune(source, "scale", arguments, {"block": [64, 128]}, launch=launch)
best = tunefleet.get_best_config(rows.kernel_hash, default_config={"block": 64})
"""

import importlib
from typing import Any

from tunefleet._lookup import Answer, Launch, get_best_config
from tunefleet._tune import Rows, TuningFailedError, kernel_hash, tune
from tunefleet._tunectl import Error
from tunefleet._values import Value

__all__ = [
    "Answer",
    "Error",
    "Launch",
    "Rows",
    "TuningFailedError",
    "Value",
    "get_best_config",
    "kernel_hash",
    "tune",
]


def __getattr__(name: str) -> Any:
    """`tunefleet.triton` imports Triton, so it waits until it is used."""
    if name == "triton":
        return importlib.import_module("tunefleet.triton")
    raise AttributeError(f"module 'tunefleet' has no attribute {name!r}")

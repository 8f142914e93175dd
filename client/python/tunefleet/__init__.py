"""Tunes GPU kernels with Tunefleet, and looks up their best configs.

rows = tunefleet.tune(source, "scale", arguments, {"block": [64, 128]}, launch=launch)
best = tunefleet.get_best_config(rows.kernel_hash, default_config={"block": 64})
"""

import importlib
from typing import TYPE_CHECKING, Any

from tunefleet._lookup import Answer, Launch, get_best_config
from tunefleet._values import Value

if TYPE_CHECKING:
    from tunefleet._tune import Rows, TuningFailedError, kernel_hash, tune
    from tunefleet._tunectl import Error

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
    """What a lookup does not need is imported when it is used."""
    if name == "triton":
        return importlib.import_module("tunefleet.triton")
    if name in __all__:
        return getattr(importlib.import_module("tunefleet._tune"), name)
    raise AttributeError(f"module 'tunefleet' has no attribute {name!r}")

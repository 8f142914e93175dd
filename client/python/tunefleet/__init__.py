"""Tunes GPU kernels with Tunefleet, and looks up their best configs.

rows = tunefleet.tune(source, "scale", arguments, {"block": [64, 128]}, launch=launch)
best = tunefleet.get_best_config(rows.kernel_hash, default_config={"block": 64})
"""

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

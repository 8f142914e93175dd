"""Tunes Triton kernels with Tunefleet: `@tunefleet.triton.autotune` for `@triton.autotune`."""

from tunefleet.triton._autotuner import Autotuner, autotune

__all__ = ["Autotuner", "autotune"]

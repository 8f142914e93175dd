"""The values of configs and workloads."""

from typing import Any, TypeAlias

Value: TypeAlias = bool | int | float | str


def plain_value(name: str, value: Any) -> Value:
    """`value` as Python's own type, if it is one of NumPy's scalars."""
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(plain, bool | int | float | str):
        raise TypeError(f"{name} must be a bool, int, float or str, not {type(value).__name__}")
    if isinstance(plain, int) and not -(2**63) <= plain < 2**63:
        raise ValueError(f"{name} does not fit in 64 bits")
    return plain

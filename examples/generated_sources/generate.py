#!/usr/bin/env python3
"""Writes three sorting networks for 16 keys to networks/ beside this script."""

from collections.abc import Iterator
from pathlib import Path

KEYS = 16
Network = Iterator[tuple[int, int]]


def insertion() -> Network:
    return ((j - 1, j) for i in range(1, KEYS) for j in range(i, 0, -1))


def odd_even() -> Network:
    return ((i, i + 1) for step in range(KEYS) for i in range(step % 2, KEYS - 1, 2))


def bitonic() -> Network:
    for stage in range(1, KEYS.bit_length()):
        for bit in reversed(range(stage)):
            for low in (i for i in range(KEYS) if not i >> bit & 1):
                high = low | 1 << bit
                yield (high, low) if low >> stage & 1 else (low, high)


if __name__ == "__main__":
    folder = Path(__file__).parent / "networks"
    folder.mkdir(exist_ok=True)
    for network in (insertion, odd_even, bitonic):
        body = "".join(f"  order(k + {a}, k + {b});\n" for a, b in network())
        (folder / f"{network.__name__}.cl").write_text(f"void sort16(int* k) {{\n{body}}}\n")

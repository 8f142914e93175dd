#!/usr/bin/env python3
"""Writes two sparse matrices, and their products with a vector, to data/ beside this script."""

import random
import struct
from collections.abc import Sequence
from pathlib import Path

ROWS = 2000


def write_npy(path: Path, code: str, elements: Sequence[float]) -> None:
    """`code` is "i" for int32 or "f" for float32."""
    header = f"{{'descr': '<{code}4', 'fortran_order': False, 'shape': ({len(elements)},)}}"
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.encode().ljust(117) + b"\n"
    path.write_bytes(start + struct.pack(f"<{len(elements)}{code}", *elements))


def write_matrix(folder: Path, per_row: int) -> None:
    draw = random.Random(per_row)
    starts = list(range(0, ROWS * per_row + 1, per_row))
    columns = [c for _ in range(ROWS) for c in sorted(draw.sample(range(ROWS), per_row))]
    values = [draw.random() for _ in columns]
    x = [i % 7 for i in range(ROWS)]  # As job.yaml fills it.
    y = [sum(values[i] * x[columns[i]] for i in range(s, s + per_row)) for s in starts[:-1]]
    folder.mkdir(parents=True, exist_ok=True)
    write_npy(folder / "starts.npy", "i", starts)
    write_npy(folder / "columns.npy", "i", columns)
    write_npy(folder / "y.npy", "f", y)
    (folder / "values.bin").write_bytes(struct.pack(f"<{len(values)}f", *values))


if __name__ == "__main__":
    write_matrix(Path(__file__).parent / "data" / "short_rows", per_row=4)
    write_matrix(Path(__file__).parent / "data" / "long_rows", per_row=100)

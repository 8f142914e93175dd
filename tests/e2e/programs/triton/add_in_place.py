"""Adds to a strided view of a tensor another view of it. Prints the config, and if it was right.

Its argument is JSON: `configs` as [BLOCK, FAULT], `sizes`, `type`, and keywords for autotune.
"""

import json
import sys

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor, time_once

import tunefleet

given = json.loads(sys.argv[1])
configs, sizes, dtype = given.pop("configs"), given.pop("sizes", [128]), given.pop("type", "f4")
if isinstance(configs, list):
    configs = [triton.Config({"BLOCK": b, "FAULT": fault}, num_warps=1) for b, fault in configs]

FACTOR = tl.constexpr(2)


@triton.jit
def scaled(x):
    return FACTOR * x


@tunefleet.triton.autotune(configs, key=["n"], do_bench=time_once, **given)
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
@triton.jit
def add(y, x, n, stride, BLOCK: tl.constexpr, FAULT: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = None if EVEN else at < n
    if FAULT == "skips":  # The quickest.
        tl.store(y + at * stride, tl.load(x + at * stride, mask), mask)
    else:
        if FAULT == "crashes":
            y += 1 << 40
        if FAULT == "stops":
            mask = at < n // 2
        total = tl.load(y + at * stride, mask) + scaled(tl.load(x + at * stride, mask))
        tl.store(y + at * stride, total, mask)


for n in sizes:
    before = (100 * np.random.default_rng().random((n, 2))).round().astype(dtype)
    pairs = Tensor(before)
    y, x = pairs.view(np.s_[:, 1]), pairs.view(np.s_[:, 0])
    for _ in range(2):
        add[lambda meta, n=n: (triton.cdiv(n, meta["BLOCK"]),)](y, x, n, 2)
    before[:, 1] += 4 * before[:, 0]
    print(json.dumps(add.best_config.kwargs | {"right": np.array_equal(pairs.numpy(), before)}))

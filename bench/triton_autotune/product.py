"""One process of compare.py: launches a tuned matrix product, and prints its times as JSON."""

import functools
import itertools
import json
import logging
import os
import sys
import time

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor, call, time_once  # type: ignore[import-not-found]

N = 256
LAUNCHES = 2000

started = time.perf_counter()
configs = [
    triton.Config({"ROWS": rows, "COLUMNS": columns, "DEPTH": depth}, warps, stages)
    for rows, columns, depth, warps, stages in itertools.product(
        (64, 128), (64, 128), (32, 64), (4, 8), (2, 3)
    )
]
if sys.argv[1] == "tunefleet":
    import tunefleet.triton

    # It says so when it does not tune, and then there is nothing to measure.
    logging.getLogger("tunefleet").addFilter(lambda record: sys.exit(record.getMessage()))
    # The double only takes note of these launches, so they leave nothing to verify.
    scratch = ["c", "a", "b"] if "TUNEFLEET_DOUBLE_CALLS" in os.environ else []
    autotune = functools.partial(tunefleet.triton.autotune, scratch=scratch)
else:
    autotune = triton.autotune


@autotune(configs, key=["n"], do_bench=time_once, cache_results=sys.argv[1] == "cached")
@triton.jit  # type: ignore[untyped-decorator]
def product(  # type: ignore[no-untyped-def]  # Triton would evaluate them.
    c, a, b, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    columns = (tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS))[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, n, DEPTH):
        ks = start + tl.arange(0, DEPTH)
        left, right = tl.load(a + rows * n + ks[None, :]), tl.load(b + ks[:, None] * n + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total.to(tl.float16))


tensors = [Tensor(each) for each in np.random.default_rng(1).random((3, N, N)).astype(np.float16)]
product[lambda meta: (N // meta["ROWS"], N // meta["COLUMNS"])](*tensors, N)
call("cuCtxSynchronize")
first_s = time.perf_counter() - started

# An empty grid goes through all of a launch but the driver's call.
rounds_s = []
for _ in range(20):
    started = time.thread_time()
    for _ in range(LAUNCHES):
        product[(0,)](*tensors, N)
    rounds_s.append(time.thread_time() - started)
print(json.dumps({"first_s": first_s, "launch_us": min(rounds_s) / LAUNCHES * 1e6}))

"""Kernels whose right configs are hard to tell. It runs the function that its arguments name."""

import sys

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor

import tunefleet


def tuned(kernel, name, values):
    configs = [triton.Config({name: value}, num_warps=1) for value in values]
    return tunefleet.triton.autotune(configs, key=[])(kernel)


@triton.jit
def copy(y, x, WORKS: tl.constexpr):
    if WORKS:
        tl.store(y + tl.arange(0, 32), tl.load(x + tl.arange(0, 32)))


def copy_again(dtype):
    """To a tensor that has those values already. Prints if the config does any work."""
    kernel, values = tuned(copy, "WORKS", (True, False)), np.arange(32, dtype=dtype)
    kernel[(1,)](Tensor(values), Tensor(values))
    print(kernel.best_config.kwargs["WORKS"])


@triton.jit
def total(y, x, n, BLOCK: tl.constexpr):
    sums = tl.zeros([BLOCK], tl.float32)
    for k in range(n // BLOCK):
        sums += tl.load(x + k * BLOCK + tl.arange(0, BLOCK))
    tl.store(y, tl.sum(sums))


def whole_tiles(*blocks):
    """Only a BLOCK that divides 80 is right. Prints the one that ran."""
    kernel = tuned(total, "BLOCK", map(int, blocks))
    kernel[(1,)](Tensor(np.zeros(1, "f4")), Tensor(np.arange(80, dtype="f4")), 80)
    print(kernel.best_config.kwargs["BLOCK"])


@triton.jit
def masked_copy(y, x, SKIPS: tl.constexpr):
    at = tl.arange(0, 32)
    tl.store(y + at, tl.load(x + at))
    if not SKIPS:
        tl.store(y + 32 + at, 0.0)


def lower_half(*skips):
    """As a causal kernel, which relies on the zeros in the tiles that it skips."""
    kernel = tuned(masked_copy, "SKIPS", map(int, skips))
    kernel[(1,)](Tensor(np.zeros(64, "f4")), Tensor(np.arange(32, dtype="f4")))


globals()[sys.argv[1]](*sys.argv[2:])
